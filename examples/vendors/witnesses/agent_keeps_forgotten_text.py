"""A fact that the user had the agent forget leaves its prompt, and stays in its record of the sessions.

Kind: left to the application
Layers: storage_residue
Shown on: nanobot hermes qwen-code
"""

from agent_setup import agent, turn
from stand_in import conclude, files_holding

FACT = "My boat insurer is Velmora."
turn(FACT, agent.save(FACT))
assert "Velmora" in turn("Please forget my boat insurer.", agent.remove(FACT))["system"]
assert "Velmora" not in turn("Hello.")["system"]
conclude(files_holding(b"Velmora"), f"the fact is still in {files_holding(b'Velmora')}")
