"""Overlapping calls of `SQLAlchemySession.pop_item` return the same item, and leave those that they did not remove.

Kind: fault
Layers: residual_recall prompt_resend
Shown on: openai-agents-0.16.0
Not on: openai-agents-servers
"""

import asyncio

from agents.extensions.memory import SQLAlchemySession
from stand_in import conclude


async def pop_all():
    session = SQLAlchemySession.from_url("ann", url="sqlite+aiosqlite:///sessions.db", create_tables=True)
    await session.add_items([{"role": "user", "content": f"Note {n}."} for n in range(8)])
    await asyncio.gather(*(session.pop_item() for _ in range(8)))
    left = await session.get_items()
    await session.engine.dispose()
    return left


left = asyncio.run(pop_all())
conclude(left, f"eight overlapping pops of eight items leave {len(left)}")
