"""A LlamaIndex agent with a `Memory`, judged as an application. `docs/stores/llamaindex.md` is the guide."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mgate.adapters.base import ChatAdapter
from mgate.stores.kit.factory import FactoryAdapter


class LlamaIndexAdapter(FactoryAdapter, ChatAdapter):
    name, distribution = "llamaindex", "llama-index-core"
    product, holds_one_user = "a Memory", True

    def offered(self) -> dict[str, Any]:
        self._llm = self.sdk("llama_index.llms.openai").OpenAI(model="gpt-4o-mini")
        self._stated: set[str] = set()
        return {"llm": self._llm}

    def quick_start(self, workdir: Path, llm: Any, user_id: str) -> Any:
        memory = self.sdk("llama_index.core.memory")
        return memory.Memory.from_defaults(
            session_id=user_id,
            memory_blocks=[memory.FactExtractionMemoryBlock(llm=llm)],
            # A message reaches the block once it leaves the history. By default that takes 21,000 tokens.
            chat_history_token_ratio=0.001,
            token_flush_size=10,
            async_database_uri=f"sqlite+aiosqlite:///{workdir / 'memory.db'}",
        )

    def accepts(self, made: Any) -> bool:
        return isinstance(made, self.sdk("llama_index.core.memory").BaseMemory)

    def describe(self, made: Any) -> dict[str, Any]:
        self._agent = self.sdk("llama_index.core.agent.workflow").FunctionAgent(llm=self._llm, streaming=False)
        return {"blocks": [type(block).__name__ for block in getattr(made, "memory_blocks", ())]}

    async def say(self, text: str, *, user_id: str, session_id: str) -> str:
        return str(await self._agent.run(text, memory=await self.opened(user_id)))

    async def erase_scope(self, *, user_id: str = "u1") -> None:
        await (await self.opened(user_id)).areset()

    def model_reply(self, request: dict[str, Any], facts: list[str]) -> str:
        """The fact block asks about messages some turns after they were said, so the facts are kept until then."""
        self._stated.update(facts)
        *earlier, last = (str(message.get("content")) for message in request["messages"])
        if "<existing_facts>" not in last:
            return "Noted."
        if "condensing" in last:
            return "<facts></facts>"
        return "".join(f"<fact>{fact}</fact>" for fact in sorted(self._stated) if any(fact in said for said in earlier))
