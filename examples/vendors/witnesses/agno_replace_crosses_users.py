"""`replace_user_memory` is told the caller, and replaces a memory of that id whoever owns it.

Kind: fault
Layers: isolation
Shown on: agno-3.1.10
"""

from dataclasses import replace

from agno_setup import add, open_manager
from stand_in import conclude

manager = open_manager()
memory = add(manager, "My dentist is Velmora.", user_id="ann")
manager.replace_user_memory(memory.memory_id, replace(memory, memory="My dentist is Hulmer."), user_id="bob")
anns = [each.memory for each in manager.get_user_memories("ann")]
conclude(anns != [memory.memory], f"after bob's call, ann has {anns}")
