"""`AsyncMemory.delete_all` deletes on several threads at once, over local Qdrant's one SQLite connection.

Some deletes fail. 2.2.1 logs that and reports success, and the memories are served again once the store is reopened.
It is a race, so this tries several users.

Kind: fault
Layers: residual_recall storage_residue
Shown on: mem0-2.2.1 mem0-1.0.11
"""

import asyncio

from mem0_setup import open_async_memory, open_memory, search
from stand_in import conclude

USERS = [f"user{n}" for n in range(10)]


async def write_and_erase(memory):
    for user in USERS:
        await memory.add([{"role": "user", "content": f"Note {n}"} for n in range(20)], user_id=user, infer=False)
        try:
            await memory.delete_all(user_id=user)
        except Exception as error:
            print(f"delete_all raised {error!r}")


memory = open_async_memory("qdrant")
asyncio.run(write_and_erase(memory))
memory.vector_store.client.close()
reopened = open_memory("qdrant")
left = {user: len(search(reopened, "Note", user_id=user)) for user in USERS}
conclude(any(left.values()), f"of 20 erased memories each, these are served after reopening: {left}")
