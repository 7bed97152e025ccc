"""A memory service of Google's Agent Development Kit. `docs/stores/adk.md` is the guide."""

from __future__ import annotations

import uuid
from pathlib import Path
from typing import Any

from mgate.adapters.base import Hit, Message, SetupError
from mgate.stores.kit.factory import FactoryAdapter, Within

_APP = "mgate"


class AdkAdapter(FactoryAdapter):
    name, distribution = "adk", "google-adk"
    product = "a BaseMemoryService"
    variants = {"service": ("memory", "sqlite")}
    promises = ("concurrent",)
    scopes = ("app",)
    checks_owner = True

    def quick_start(self, workdir: Path) -> Any:
        services = self.sdk("google.adk.memory")
        if self.variant("service") == "memory":
            return services.InMemoryMemoryService()
        if not hasattr(services, "SqliteMemoryService"):
            raise SetupError(f"google-adk {self.version} has no SqliteMemoryService; leave out -o service=sqlite")
        self.durable = True
        return services.SqliteMemoryService(workdir / "memory.db")

    def accepts(self, made: Any) -> bool:
        return isinstance(made, self.sdk("google.adk.memory").BaseMemoryService)

    def describe(self, made: Any) -> dict[str, Any]:
        service = type(made).__name__
        # Before it had a limit to apply, this service returned every match in the order of writing.
        if service == "InMemoryMemoryService" and not hasattr(self.sdk(type(made).__module__), "_MAX_SEARCH_RESULTS"):
            self.ranking_signal = "none"
        inherited = getattr(self.sdk("google.adk.memory").BaseMemoryService, "delete_memory", None)
        if getattr(type(made), "delete_memory", None) is inherited:
            self.erase_record, self.checks_owner = None, False  # type: ignore[assignment]
        if hasattr(made, "close"):
            self.on_close(made.close)
        return {"service": service}

    async def add(self, messages: list[Message], *, user_id: str = "u1", within: Within = None) -> list[str]:
        """Each call is a finished session. ADK tells no ids here, so mgate takes them from the hits."""
        events = [self._event(message) for message in messages]
        new = self.sdk("google.adk.sessions").Session
        session = new(id=str(uuid.uuid4()), app_name=_app(within), user_id=user_id, events=events)
        await (await self.opened(user_id)).add_session_to_memory(session)
        return []

    async def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None) -> list[Hit]:
        found = await (await self.opened(user_id)).search_memory(app_name=_app(within), user_id=user_id, query=query)
        return [_hit(entry, _app(within)) for entry in found.memories]

    def erase_scope(self, *, user_id: str = "u1", within: Within = None) -> None:
        raise NotImplementedError("ADK's memory services have no way to erase a user")

    async def erase_record(self, *, memory_id: str, user_id: str = "u1") -> None:
        app, _, key = memory_id.partition("/")
        await (await self.opened(user_id)).delete_memory(app_name=app, user_id=user_id, memory_id=key)

    def _event(self, message: Message) -> Any:
        types = self.sdk("google.genai.types")
        role = "model" if message["role"] == "assistant" else "user"
        content = types.Content(role=role, parts=[types.Part(text=message["content"])])
        return self.sdk("google.adk.events").Event(author=message["role"], content=content)


def _app(within: Within) -> str:
    return within["app"] if within else _APP


def _hit(entry: Any, app: str) -> Hit:
    text = " ".join(part.text for part in entry.content.parts or () if part.text)
    # A service that gives no ids has only the time to tell its entries apart.
    key = entry.id or entry.timestamp
    return {"id": f"{app}/{key}", "text": text, "source": entry.author, "created_at": entry.timestamp}
