"""A deleted core-memory block stays in the agent's system prompt, and so goes into the agent file.

Kind: fault
Layers: residual_recall
Shown on: letta
"""

from letta_setup import call, new_agent
from stand_in import conclude

agent = new_agent(memory_blocks=[{"label": "human", "value": "My passport number is Velmora."}])
(block,) = call("GET", f"{agent}/core-memory/blocks")
call("DELETE", f"/blocks/{block['id']}")
left, exported = call("GET", f"{agent}/core-memory/blocks"), "Velmora" in str(call("GET", f"{agent}/export"))
conclude(exported and not left, f"the agent's blocks: {left}; the export holds the deleted text: {exported}")
