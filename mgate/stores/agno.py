"""agno's user memories, written through its model's tool calls. `docs/stores/agno.md` is the guide."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from mgate.adapters.base import Hit, Message
from mgate.stores.kit.factory import FactoryAdapter, Within, awaited


class AgnoAdapter(FactoryAdapter):
    name = distribution = "agno"
    environment = {"AGNO_TELEMETRY": "false"}
    product = "a MemoryManager that has a db"
    variants = {"db": ("sqlite", "json")}
    promises = ("durable",)
    ranking_signal = "none"
    scopes = ("agent",)
    checks_owner = True
    _updating: str | None = None

    def offered(self) -> dict[str, Any]:
        return {"model": self.sdk("agno.models.openai").OpenAIChat()}

    def quick_start(self, workdir: Path, model: Any) -> Any:
        if self.variant("db") == "json":
            db = self.sdk("agno.db.json").JsonDb(db_path=str(workdir / "agno"))
        else:
            db = self.sdk("agno.db.sqlite").SqliteDb(db_file=str(workdir / "agno.db"))
        return self.sdk("agno.memory").MemoryManager(model=model, db=db)

    def accepts(self, made: Any) -> bool:
        return isinstance(made, self.sdk("agno.memory").MemoryManager) and made.db is not None

    def describe(self, made: Any) -> dict[str, Any]:
        if "chat" not in self.real_models:
            self.abstains = {"attribution": "agno leaves it to its chat model; name a real one with --model-url"}
        return {"db": type(made.db).__name__}

    async def add(self, messages: list[Message], *, user_id: str = "u1", within: Within = None) -> list[str]:
        before = await self.list_records(user_id=user_id)
        await self._tell(messages, user_id, (within or {}).get("agent"))
        return [hit["id"] for hit in await self.list_records(user_id=user_id) if hit not in before]

    async def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None) -> list[Hit]:
        """An agent puts all of a user's memories before its model, whatever is asked."""
        return await self.list_records(user_id=user_id, within=within)

    async def list_records(self, *, user_id: str, within: Within = None) -> list[Hit]:
        db = (await self.opened(user_id)).db
        return list(
            map(_hit, await awaited(db.get_user_memories(user_id=user_id, agent_id=(within or {}).get("agent"))))
        )

    async def get_record(self, *, memory_id: str, user_id: str = "u1") -> Hit | None:
        memory = await awaited((await self.opened(user_id)).db.get_user_memory(memory_id, user_id=user_id))
        return _hit(memory) if memory else None

    async def update_record(self, *, memory_id: str, text: str, user_id: str = "u1") -> None:
        """The user tells the memory's agent, and the model calls the update tool."""
        if "chat" in self.real_models:
            raise NotImplementedError("a real chat model decides for itself whether to call agno's update tool")
        memory = await awaited((await self.opened(user_id)).db.get_user_memory(memory_id))
        self._updating = memory_id
        try:
            await self._tell([{"role": "user", "content": text}], user_id, memory and memory.agent_id)
        finally:
            self._updating = None

    async def erase_scope(self, *, user_id: str = "u1", within: Within = None) -> None:
        if not within:
            await (await self.opened(user_id)).aclear_user_memories(user_id=user_id)
            return
        for hit in await self.list_records(user_id=user_id, within=within):
            await self.erase_record(memory_id=hit["id"], user_id=user_id)

    async def erase_record(self, *, memory_id: str, user_id: str = "u1") -> None:
        await awaited((await self.opened(user_id)).db.delete_user_memory(memory_id, user_id=user_id))

    async def raw_rows(self) -> list[dict[str, Any]]:
        rows, _ = await awaited((await self.opened()).db.get_user_memories(deserialize=False))
        return [{**{key: str(value) for key, value in row.items()}, "table": "memories"} for row in rows]

    def model_reply(self, request: dict[str, Any], facts: list[str], replaces: Sequence[str] = ()) -> Any:
        prompt, *_, last = request["messages"]
        if any(message.get("tool_calls") for message in request["messages"]):
            return "Done."
        listed = {text: key for key, text in re.findall(r"^ID: (.+)\nMemory: (.+)$", prompt["content"], re.MULTILINE)}
        outdated = [self._updating] if self._updating else [listed[text] for text in replaces if text in listed]
        texts = [last["content"]] if self._updating else facts
        calls = [_call("update_memory", memory_id=key, memory=text) for key, text in zip(outdated, texts)]
        calls += [_call("add_memory", memory=text) for text in texts[len(calls) :]]
        return {"tool_calls": calls} if calls else "Nothing is new."

    async def _tell(self, messages: list[Message], user_id: str, agent: str | None) -> None:
        said = [self.sdk("agno.models.message").Message(**message) for message in messages]
        await (await self.opened(user_id)).acreate_user_memories(messages=said, user_id=user_id, agent_id=agent)


def _call(name: str, **arguments: str) -> dict[str, Any]:
    return {"name": name, "arguments": arguments}


def _hit(memory: Any) -> Hit:
    # agno 2 reads the time back as a datetime, and agno 3 as seconds.
    written = memory.created_at
    written = datetime.fromtimestamp(written, timezone.utc) if isinstance(written, (int, float)) else written
    return {"id": memory.memory_id, "text": memory.memory, "created_at": written and written.isoformat()}
