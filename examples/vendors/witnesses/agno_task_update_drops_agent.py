"""An update through `update_memory_task` or `MemoryTools` drops a memory's agent, so a read by that agent misses it.

Kind: fault
Layers: correction
Shown on: agno-3.1.10
"""

from agno.run import RunContext
from agno.tools.memory import MemoryTools
from agno_setup import add, answer_with, open_manager
from stand_in import conclude

manager = open_manager()
first, second = (add(manager, f"My {trade} is Velmora.", user_id="ann", agent_id="a1") for trade in ("vet", "baker"))
answer_with("update_memory", {"memory_id": first.memory_id, "memory": "My vet is Hulmer."})
manager.update_memory_task("My vet is Hulmer.", user_id="ann")
MemoryTools(manager.db).update_memory(RunContext("run", "session", "ann"), second.memory_id, "My baker is Hulmer.")
found = manager.db.get_user_memories(user_id="ann", agent_id="a1")
conclude(not found, f"after one update by each call, the agent has {len(found)} of its 2 memories")
