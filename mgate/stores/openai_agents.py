"""An OpenAI Agents agent with a session, judged as an application. `docs/stores/openai-agents.md` is the guide."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mgate.adapters.base import ChatAdapter
from mgate.stores.kit.factory import FactoryAdapter


class OpenAIAgentsAdapter(FactoryAdapter, ChatAdapter):
    name = distribution = "openai-agents"
    environment = {"OPENAI_AGENTS_DISABLE_TRACING": "1"}
    product, holds_one_user = "a pair of an Agent and a Session", True
    promises = ("durable",)

    def quick_start(self, workdir: Path, user_id: str) -> Any:
        agents = self.sdk("agents")
        session = agents.SQLiteSession(user_id, workdir / "sessions.db")
        self.on_close(session.close)
        return agents.Agent(name="Assistant", instructions="Reply concisely."), session

    def accepts(self, made: Any) -> bool:
        return isinstance(made, tuple) and len(made) == 2 and hasattr(made[1], "clear_session")

    async def say(self, text: str, *, user_id: str, session_id: str) -> str:
        agent, session = await self.opened(user_id)
        return str((await self.sdk("agents").Runner.run(agent, text, session=session)).final_output)

    async def erase_scope(self, *, user_id: str = "u1") -> None:
        _, session = await self.opened(user_id)
        await session.clear_session()
