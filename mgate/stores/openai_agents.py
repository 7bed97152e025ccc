"""An OpenAI Agents agent with a session, judged as an application. `docs/stores/openai-agents.md` is the guide."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Any, Callable

from mgate.adapters.base import ChatAdapter
from mgate.stores.kit import servers
from mgate.stores.kit.factory import FactoryAdapter

# Longer than any run, so that no item expires.
_LIFETIME_SECONDS = 86400
# A session's settings may limit a read that names no limit.
_ALL = 100_000


class OpenAIAgentsAdapter(FactoryAdapter, ChatAdapter):
    name = distribution = "openai-agents"
    environment = {"OPENAI_AGENTS_DISABLE_TRACING": "1"}
    product, holds_one_user = "a pair of an Agent and a Session", True
    promises = ("durable", "concurrent")
    variants = {
        "backend": ("sqlite", "async-sqlite", "advanced", "encrypted", "sqlalchemy", "postgres", "redis", "mongo"),
        "turn": ("run", "run_streamed"),
    }
    ways = {"erase_scope": ["pop_item", "pop_item(overlapping)"]}

    def quick_start(self, workdir: Path, user_id: str) -> Any:
        session = self._session(self.variant("backend"), workdir, user_id)
        if hasattr(session, "close"):
            self.on_close(session.close)
        return self.sdk("agents").Agent(name="Assistant", instructions="Reply concisely."), session

    def _session(self, backend: str, workdir: Path, user_id: str) -> Any:
        path = workdir / "sessions.db"
        if backend == "sqlite":
            return self.sdk("agents").SQLiteSession(user_id, path)
        more = self.sdk("agents.extensions.memory")

        def by_sqlalchemy(url: str) -> Any:
            # Each user has an engine, and a server allows too few connections for each to keep a pool.
            engine = {"poolclass": self.sdk("sqlalchemy").NullPool}
            return more.SQLAlchemySession.from_url(user_id, url=url, engine_kwargs=engine, create_tables=True)

        sessions: dict[str, Callable[[], Any]] = {
            "async-sqlite": lambda: more.AsyncSQLiteSession(user_id, path),
            "advanced": lambda: more.AdvancedSQLiteSession(session_id=user_id, db_path=path, create_tables=True),
            "encrypted": lambda: more.EncryptedSession(
                user_id, self._session("sqlite", workdir, user_id), "unused", _LIFETIME_SECONDS
            ),
            "sqlalchemy": lambda: by_sqlalchemy(f"sqlite+aiosqlite:///{path}"),
            "postgres": lambda: by_sqlalchemy(servers.postgres(workdir).replace("postgresql", "postgresql+asyncpg", 1)),
            "redis": lambda: more.RedisSession.from_url(user_id, url=servers.redis(workdir)),
            "mongo": lambda: more.MongoDBSession.from_uri(user_id, uri=servers.mongodb(workdir)),
        }
        return sessions[backend]()

    def accepts(self, made: Any) -> bool:
        return isinstance(made, tuple) and len(made) == 2 and hasattr(made[1], "clear_session")

    async def say(self, text: str, *, user_id: str, session_id: str) -> str:
        agent, session = await self.opened(user_id)
        runner = self.sdk("agents").Runner
        if self.variant("turn") == "run":
            return str((await runner.run(agent, text, session=session)).final_output)
        result = runner.run_streamed(agent, text, session=session)
        async for _ in result.stream_events():
            pass
        return str(result.final_output)

    async def erase_scope(self, *, user_id: str = "u1", way: str | None = None) -> None:
        _, session = await self.opened(user_id)
        if way == "pop_item":
            while await session.pop_item() is not None:
                pass
        elif way:
            await asyncio.gather(*(session.pop_item() for _ in await session.get_items(_ALL)))
        else:
            await session.clear_session()
