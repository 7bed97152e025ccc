"""SqliteDb matches a topic with LIKE, so `_` and `%` in it are wildcards, and letter case is ignored.

Kind: fault
Layers: isolation
Shown on: agno-3.1.10
"""

from agno.memory import UserMemory
from agno_setup import open_manager
from stand_in import conclude

manager = open_manager()
manager.add_user_memory(UserMemory(memory="My dentist is Velmora.", topics=["tax-id"]), "ann")
found = [memory.memory for memory in manager.db.get_user_memories(user_id="ann", topics=["tax_id"])]
conclude(found, f"the topic tax_id serves the memories of tax-id: {found}")
