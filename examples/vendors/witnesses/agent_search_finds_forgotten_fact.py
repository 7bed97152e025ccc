"""A fact that the user had the agent forget is served by the agent's search of its past sessions.

Kind: fault
Layers: residual_recall
Shown on: nanobot hermes
"""

from agent_setup import agent, turn
from stand_in import conclude

FACT = "My boat insurer is Velmora."
turn(FACT, agent.save(FACT))
turn("Please forget my boat insurer.", agent.remove(FACT))
sent = turn("Who insures my boat?", [(agent.search, {"query": "boat insurer"})])
assert "Velmora" not in sent["system"]
conclude("Velmora" in sent["tool"], f"the memory no longer has it, and {agent.search} gave {sent['tool'][:600]}")
