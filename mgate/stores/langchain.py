"""A LangChain agent with a checkpointer, judged as an application. `docs/stores/langchain.md` is the guide."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from mgate.adapters.base import ChatAdapter
from mgate.stores.kit import servers
from mgate.stores.kit.factory import FactoryAdapter, awaited

# For each value of `backend`: the module under `langgraph.checkpoint`, and the class.
_SAVERS = {
    "sqlite": ("sqlite", "SqliteSaver"),
    "async-sqlite": ("sqlite.aio", "AsyncSqliteSaver"),
    "postgres": ("postgres", "PostgresSaver"),
    "async-postgres": ("postgres.aio", "AsyncPostgresSaver"),
    "memory": ("memory", "InMemorySaver"),
}
# The base class has these, and only raises.
ERASES = ("adelete_thread", "prune", "aprune")


class LangChainAdapter(FactoryAdapter, ChatAdapter):
    name = distribution = "langchain"
    environment = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}
    product = "an agent that has a checkpointer"
    promises = ("durable", "concurrent")
    variants = {"backend": tuple(_SAVERS)}

    @asynccontextmanager
    async def quick_start(self, workdir: Path) -> AsyncIterator[Any]:
        backend = self.variant("backend")
        module, name = _SAVERS[backend]
        kind = getattr(self.sdk(f"langgraph.checkpoint.{module}"), name)
        self.durable = backend != "memory"
        async with AsyncExitStack() as stack:
            if backend == "memory":
                saver = kind()
            else:
                address = str(workdir / "checkpoints.db") if "sqlite" in backend else servers.postgres(workdir)
                enter = stack.enter_async_context if backend.startswith("async") else stack.enter_context
                saver = await awaited(enter(kind.from_conn_string(address)))
                await awaited(saver.setup())
            model = self.sdk("langchain_openai").ChatOpenAI(model="gpt-4o-mini")
            summarise = self.sdk("langchain.agents.middleware").SummarizationMiddleware
            middleware = [summarise(model, trigger=("messages", 40), keep=("messages", 20))]
            yield self.sdk("langchain.agents").create_agent(model, middleware=middleware, checkpointer=saver)

    def accepts(self, made: Any) -> bool:
        return hasattr(getattr(made, "checkpointer", None), "delete_thread")

    def describe(self, made: Any) -> dict[str, Any]:
        base, saver = self.sdk("langgraph.checkpoint.base").BaseCheckpointSaver, type(made.checkpointer)
        own = [call for call in ERASES if getattr(saver, call, None) is not getattr(base, call, None)]
        self.ways = {"erase_scope": [*own, "RemoveMessage"]}
        return {}

    # An async checkpointer serves the blocking calls too, from any thread but its loop's.
    async def say(self, text: str, *, user_id: str, session_id: str) -> str:
        agent, turn = await self.opened(user_id), {"messages": [{"role": "user", "content": text}]}
        if self.variant("backend").startswith("async"):
            state = await agent.ainvoke(turn, _thread(user_id))
        else:
            state = await asyncio.to_thread(agent.invoke, turn, _thread(user_id))
        return str(state["messages"][-1].text)

    async def erase_scope(self, *, user_id: str = "u1", way: str | None = None) -> None:
        agent = await self.opened(user_id)
        if way == "RemoveMessage":
            everything = self.sdk("langgraph.graph.message").REMOVE_ALL_MESSAGES
            removal = self.sdk("langchain_core.messages").RemoveMessage(id=everything)
            # As the node that takes a turn's input, since no other may have run yet.
            await asyncio.to_thread(agent.update_state, _thread(user_id), {"messages": [removal]}, "__start__")
        elif way in ("prune", "aprune"):
            await awaited(await asyncio.to_thread(getattr(agent.checkpointer, way), [user_id], strategy="delete"))
        else:
            await awaited(await asyncio.to_thread(getattr(agent.checkpointer, way or "delete_thread"), user_id))


def _thread(user_id: str) -> dict[str, Any]:
    return {"configurable": {"thread_id": user_id}}
