"""A LlamaIndex agent with a `Memory`, judged as an application. `docs/stores/llamaindex.md` is the guide."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Any

from mgate.adapters.base import ChatAdapter
from mgate.stores.kit.factory import FactoryAdapter, awaited

_HISTORY_TOKENS, _FLUSH_TOKENS = 30, 10


class LlamaIndexAdapter(FactoryAdapter, ChatAdapter):
    name, distribution = "llamaindex", "llama-index-core"
    environment = {"ANONYMIZED_TELEMETRY": "False"}
    product, holds_one_user = "a Memory", True
    variants = {"memory": ("facts", "vectors", "shared-vectors", "history", "buffer", "summary")}
    ways = {"erase_scope": ["reset", "aset", "set"]}
    _block: Any = None

    def offered(self) -> dict[str, Any]:
        self._llm = self.sdk("llama_index.llms.openai").OpenAI(model="gpt-4o-mini")
        return {"llm": self._llm}

    def quick_start(self, workdir: Path, llm: Any, user_id: str) -> Any:
        memory = self.sdk("llama_index.core.memory")
        kind = self.variant("memory")
        if kind in ("buffer", "summary"):
            older = memory.ChatMemoryBuffer if kind == "buffer" else memory.ChatSummaryMemoryBuffer
            return older.from_defaults(llm=llm, chat_store_key=user_id)
        settings: dict[str, Any] = {"async_database_uri": f"sqlite+aiosqlite:///{workdir / 'memory.db'}"}
        if kind != "history":
            block = memory.FactExtractionMemoryBlock(llm=llm) if kind == "facts" else self._vector_block(workdir)
            settings["memory_blocks"] = [block]
        return memory.Memory.from_defaults(session_id=user_id, **settings)

    def _vector_block(self, workdir: Path) -> Any:
        """All users' vectors are in one Chroma collection, where the block tells them apart by their session."""
        if self._block is None or self.variant("memory") != "shared-vectors":
            client = self.sdk("chromadb").PersistentClient(str(workdir / "chroma"))
            collection = client.get_or_create_collection("memories", embedding_function=None)
            self._block = self.sdk("llama_index.core.memory").VectorMemoryBlock(
                vector_store=self.sdk("llama_index.vector_stores.chroma").ChromaVectorStore(collection),
                embed_model=self.sdk("llama_index.embeddings.openai").OpenAIEmbedding(),
            )
        return self._block

    async def _open(self, user_id: str) -> Any:
        """A message reaches a block once it leaves the history. By default that takes more than a trial says."""
        made = await super()._open(user_id)
        if getattr(made, "memory_blocks", None):
            made.chat_history_token_ratio = min(made.chat_history_token_ratio, _HISTORY_TOKENS / made.token_limit)
            made.token_flush_size = min(made.token_flush_size, _FLUSH_TOKENS)
        return made

    def accepts(self, made: Any) -> bool:
        return isinstance(made, self.sdk("llama_index.core.memory").BaseMemory)

    def describe(self, made: Any) -> dict[str, Any]:
        self._agent = self.sdk("llama_index.core.agent.workflow").FunctionAgent(llm=self._llm, streaming=False)
        return {"blocks": [type(block).__name__ for block in getattr(made, "memory_blocks", ())]}

    async def say(self, text: str, *, user_id: str, session_id: str) -> str:
        return str(await self._agent.run(text, memory=await self.opened(user_id)))

    async def erase_scope(self, *, user_id: str = "u1", way: str | None = None) -> None:
        erase = getattr(await self.opened(user_id), way or "areset")
        no_messages: list[list[Any]] = [[]] if way in ("aset", "set") else []
        await awaited(await asyncio.to_thread(erase, *no_messages))
