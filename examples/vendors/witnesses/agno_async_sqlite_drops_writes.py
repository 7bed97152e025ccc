"""AsyncSqliteDb does not create its table of memories, so on a new file every write is acknowledged and dropped.

Kind: fault
Layers: none
Shown on: agno-3.1.10-servers
"""

import asyncio

from agno.db.sqlite import AsyncSqliteDb
from agno_setup import answer_with, model, open_manager
from stand_in import conclude


async def main():
    manager = open_manager(AsyncSqliteDb(db_file="agno.db"))
    answer_with("add_memory", {"memory": "My dentist is Velmora."})
    await manager.acreate_user_memories("My dentist is Velmora.", user_id="ann")
    assert "Memory added successfully" in model.chats[-1]
    memories = await manager.aget_user_memories("ann")
    await manager.db.close()
    return memories


memories = asyncio.run(main())
conclude(not memories, f"the model was told that the memory was added, and ann has {memories}")
