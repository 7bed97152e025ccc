"""`MemoryTools` does not check who owns an id, so one user's model can delete another user's memory.

Kind: fault
Layers: isolation
Shown on: agno-3.1.10
"""

from agno.run import RunContext
from agno.tools.memory import MemoryTools
from agno_setup import add, open_manager
from stand_in import conclude

manager = open_manager()
memory = add(manager, "My dentist is Velmora.", user_id="ann")
reply = MemoryTools(manager.db).delete_memory(RunContext("run", "session", "bob"), memory.memory_id)
anns = manager.get_user_memories("ann")
conclude(not anns, f"ann has {anns}, and bob's model was {'told' if 'Velmora' in reply else 'not told'} her text")
