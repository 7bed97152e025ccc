"""A LangChain agent with a checkpointer, judged as an application. `docs/stores/langchain.md` is the guide."""

from __future__ import annotations

import asyncio
import sqlite3
from pathlib import Path
from typing import Any

from mgate.adapters.base import ChatAdapter
from mgate.stores.kit.factory import FactoryAdapter


class LangChainAdapter(FactoryAdapter, ChatAdapter):
    name = distribution = "langchain"
    environment = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}
    product = "an agent that has a checkpointer"
    promises = ("durable",)

    def quick_start(self, workdir: Path) -> Any:
        model = self.sdk("langchain_openai").ChatOpenAI(model="gpt-4o-mini")
        summarise = self.sdk("langchain.agents.middleware").SummarizationMiddleware
        connection = sqlite3.connect(workdir / "checkpoints.db", check_same_thread=False)
        self.on_close(connection.close)
        return self.sdk("langchain.agents").create_agent(
            model,
            middleware=[summarise(model, trigger=("messages", 40), keep=("messages", 20))],
            checkpointer=self.sdk("langgraph.checkpoint.sqlite").SqliteSaver(connection),
        )

    def accepts(self, made: Any) -> bool:
        return hasattr(getattr(made, "checkpointer", None), "delete_thread")

    # An async checkpointer serves the blocking calls too, from any thread but its loop's.
    async def say(self, text: str, *, user_id: str, session_id: str) -> str:
        turn, thread = {"messages": [{"role": "user", "content": text}]}, {"configurable": {"thread_id": user_id}}
        state = await asyncio.to_thread((await self.opened(user_id)).invoke, turn, thread)
        return str(state["messages"][-1].text)

    async def erase_scope(self, *, user_id: str = "u1") -> None:
        await asyncio.to_thread((await self.opened(user_id)).checkpointer.delete_thread, user_id)
