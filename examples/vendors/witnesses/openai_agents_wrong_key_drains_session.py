"""Under a wrong key, one `EncryptedSession.pop_item` deletes every item that the right key could still read.

Kind: fault
Layers: none
Shown on: openai-agents-0.16.0
Not on: openai-agents-servers
"""

import asyncio
import contextlib

from agents import SQLiteSession
from agents.extensions.memory import EncryptedSession
from cryptography.fernet import InvalidToken
from stand_in import conclude

plain = SQLiteSession("ann")
right, wrong = (EncryptedSession("ann", plain, key) for key in ("one key", "another key"))
asyncio.run(right.add_items([{"role": "user", "content": f"Note {n}."} for n in range(3)]))
with contextlib.suppress(InvalidToken):
    asyncio.run(wrong.pop_item())
left = asyncio.run(right.get_items())
conclude(not left, f"one pop under another key leaves {len(left)} of 3 items")
