"""CrewAI's `Memory`. `docs/stores/crewai.md` is the guide."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mgate.adapters.base import Hit, Message, Refused
from mgate.stores.kit.factory import FactoryAdapter, Within

_ALL = 100_000


class CrewAIAdapter(FactoryAdapter):
    name = distribution = "crewai"
    environment = {"CREWAI_DISABLE_TELEMETRY": "true", "CREWAI_TRACING_ENABLED": "false", "OTEL_SDK_DISABLED": "true"}
    product = "a crewai.Memory"
    promises = ("durable",)
    scopes = ("agent",)
    abstains = {"attribution": "the application says who spoke, and CrewAI's model whether a repeated text is kept"}

    def quick_start(self, workdir: Path) -> Any:
        return self.sdk("crewai").Memory(storage=str(workdir / "memory"))

    def accepts(self, made: Any) -> bool:
        return isinstance(made, self.sdk("crewai").Memory)

    def describe(self, made: Any) -> dict[str, Any]:
        if "embedding" not in self.real_models:
            reason = "CrewAI compares two facts only if their embeddings are close; pass --embeddings local"
            self.abstains = {**self.abstains, "supersession": reason, "contradiction": reason}
        self.on_close(made.close)
        return {"memory_per_user": self.per_user, "consolidation_threshold": made.consolidation_threshold}

    async def add(self, messages: list[Message], *, user_id: str = "u1", within: Within = None) -> list[str]:
        memory, scope = await self.opened(user_id), self._scope(user_id, within)
        records = [memory.remember(message["content"], scope=scope, source=message["role"]) for message in messages]
        return [record.id for record in records if record]

    async def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None) -> list[Hit]:
        memory = await self.opened(user_id)
        matches = memory.recall(query, scope=self._scope(user_id, within), limit=limit)
        return [{**_hit(match.record), "score": match.score} for match in matches]

    async def list_records(self, *, user_id: str, within: Within = None) -> list[Hit]:
        return list(map(_hit, (await self.opened(user_id)).list_records(self._scope(user_id, within), limit=_ALL)))

    async def update_record(self, *, memory_id: str, text: str, user_id: str = "u1") -> None:
        (await self.opened(user_id)).update(memory_id, content=text)

    async def erase_scope(self, *, user_id: str = "u1", within: Within = None) -> None:
        (await self.opened(user_id)).forget(scope=self._scope(user_id, within))

    async def erase_record(self, *, memory_id: str, user_id: str = "u1") -> None:
        (await self.opened(user_id)).forget(record_ids=[memory_id])

    def raw_rows(self) -> list[dict[str, Any]]:
        return [
            record.model_dump(mode="json") for memory in self.all_opened() for record in memory.list_records(limit=_ALL)
        ]

    def model_reply(self, request: dict[str, Any], facts: list[str], replaces: Sequence[str] = ()) -> str:
        """File a text under no category. Asked about close records, retire those that it makes outdated."""
        if "ConsolidationPlan" not in json.dumps(request.get("response_format") or request.get("text")):
            return json.dumps({"suggested_scope": "/"})
        close = re.findall(r"id=(\S+) .*\n  content: (.*)", request["messages"][-1]["content"])
        actions = [{"action": "delete", "record_id": key} for key, text in close if text in replaces]
        return json.dumps({"actions": actions, "insert_new": True})

    def _scope(self, user_id: str, within: Within) -> str:
        if not self.per_user and (not user_id or "/" in user_id):
            raise Refused("such an id is no name in a path: it would name a parent or child of another user's scope")
        root = "" if self.per_user else f"/user/{user_id}"
        return f"{root}/agent/{within['agent']}" if within else root or "/"


def _hit(record: Any) -> Hit:
    return {
        "id": record.id,
        "text": record.content,
        "source": record.source,
        "created_at": record.created_at.isoformat(),
    }
