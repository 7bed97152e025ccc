"""In 1.x the race in `AsyncMemory.delete_all` makes it raise halfway. What is left is served, and sent to the model.

It is a race, so this tries several users.

Kind: fault
Layers: residual_recall prompt_resend
Shown on: mem0-1.0.11
"""

import asyncio
import json

from mem0_setup import model, open_async_memory
from stand_in import conclude


async def is_left(memory, user):
    await memory.add([{"role": "user", "content": f"Velmora {n}"} for n in range(40)], user_id=user, infer=False)
    try:
        await memory.delete_all(user_id=user)
    except Exception as error:
        print(f"delete_all raised {error!r}")
    # The deletes that had begun run on.
    await asyncio.sleep(1)
    served = (await memory.search("Velmora", user_id=user))["results"]
    model.chats.clear()
    await memory.add("My baker is Hulmer.", user_id=user)
    return bool(served) and "Velmora" in str(model.chats)


model.reply = lambda request: json.dumps({"facts": ["My baker is Hulmer."], "memory": []})
memory = open_async_memory("qdrant")
shown = any(asyncio.run(is_left(memory, f"user{n}")) for n in range(20))
conclude(shown, f"erased memories were served and sent to the model: {shown}")
