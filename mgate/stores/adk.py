"""A memory service of Google's Agent Development Kit. `docs/stores/adk.md` is the guide."""

from __future__ import annotations

import uuid
from pathlib import Path
from typing import Any, Callable

from mgate.adapters.base import Hit, Message, SetupError
from mgate.stores.tabled import Caller, Calls, TabledAdapter, each_call

_APP = "mgate"


class AdkAdapter(TabledAdapter):
    name, distribution = "adk", "google-adk"
    product = "a BaseMemoryService"
    variants = {"service": ("memory", "sqlite")}
    promises = ("concurrent",)
    scopes = ("app",)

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
        if hasattr(made, "close"):
            self.on_close(made.close)
        #: For each application and user, the session that is added again whenever it has grown.
        self.running: dict[tuple[str, str], Any] = {}
        self.offer(CALLS, lambda name: self._has(made, name))
        self.checks_owner = self._has(made, "delete_memory")
        return {"service": service}

    def _has(self, made: Any, name: str) -> bool:
        """Whether the service implements the call that a way ends in. The base class only raises."""
        call = "search_memory" if name == "load_memory tool" else name.partition("(")[0].removeprefix("Context.")
        base = self.sdk("google.adk.memory").BaseMemoryService
        return getattr(type(made), call, None) is not getattr(base, call, None)


def _owner(c: Caller) -> dict[str, str]:
    return {"app_name": c.within.get("app", _APP), "user_id": c.user}


def _content(c: Caller, message: Message) -> Any:
    types = c.adapter.sdk("google.genai.types")
    role = "model" if message["role"] == "assistant" else "user"
    return types.Content(role=role, parts=[types.Part(text=message["content"])])


def _events(c: Caller, messages: list[Message]) -> list[Any]:
    new = c.adapter.sdk("google.adk.events").Event
    return [new(author=message["role"], content=_content(c, message)) for message in messages]


def _session(c: Caller, messages: list[Message]) -> Any:
    return c.adapter.sdk("google.adk.sessions").Session(id=str(uuid.uuid4()), events=_events(c, messages), **_owner(c))


def _running(c: Caller, messages: list[Message]) -> Any:
    session = c.adapter.running.setdefault(tuple(_owner(c).values()), _session(c, []))
    session.events += _events(c, messages)
    return session


def _context(c: Caller, messages: list[Message]) -> Any:
    """What a tool or a callback is given during a session that holds these messages."""
    sdk = c.adapter.sdk
    invocation = sdk("google.adk.agents").InvocationContext(
        invocation_id=str(uuid.uuid4()),
        agent=sdk("google.adk.agents").BaseAgent(name="assistant"),
        session=_session(c, messages),
        session_service=sdk("google.adk.sessions").InMemorySessionService(),
        memory_service=c.store,
    )
    return sdk("google.adk.tools").ToolContext(invocation)


def _entries(c: Caller, messages: list[Message]) -> list[Any]:
    new = c.adapter.sdk("google.adk.memory.memory_entry").MemoryEntry
    return [new(author=message["role"], content=_content(c, message)) for message in messages]


_WRITES: dict[str, Callable[[Caller, list[Message]], Any]] = {
    "add_session_to_memory": lambda c, said: c.store.add_session_to_memory(_session(c, said)),
    "add_session_to_memory(the same session)": lambda c, said: c.store.add_session_to_memory(_running(c, said)),
    "add_events_to_memory": lambda c, said: c.store.add_events_to_memory(events=_events(c, said), **_owner(c)),
    "add_events_to_memory(session_id)": lambda c, said: c.store.add_events_to_memory(
        events=_events(c, said), session_id="session", **_owner(c)
    ),
    "add_memory": lambda c, said: c.store.add_memory(memories=_entries(c, said), **_owner(c)),
    "Context.add_session_to_memory": lambda c, said: _context(c, said).add_session_to_memory(),
    "Context.add_events_to_memory": lambda c, said: _context(c, []).add_events_to_memory(events=_events(c, said)),
}


def _add(c: Caller, name: str, messages: list[Message]) -> list[str]:
    """ADK tells no ids here, so mgate takes them from the hits."""
    c.wait(_WRITES[name](c, messages))
    return []


def _load_by_tool(c: Caller, query: str) -> Any:
    return c.adapter.sdk("google.adk.tools.load_memory_tool").load_memory(query, _context(c, []))


def _search(c: Caller, query: str) -> Any:
    return c.store.search_memory(query=query, **_owner(c))


def _search_after_editing(c: Caller, query: str) -> Any:
    """A caller may change what it was given, as in cutting a hit down for a prompt."""
    for entry in c.wait(_search(c, query)).memories:
        entry.content.parts.clear()
    return _search(c, query)


def _hits(c: Caller, search: Any) -> list[Hit]:
    return [_hit(entry, _owner(c)["app_name"]) for entry in c.wait(search).memories]


def _hit(entry: Any, app: str) -> Hit:
    text = " ".join(part.text for part in entry.content.parts or () if part.text)
    # A service that gives no ids has only the time to tell its entries apart.
    key = entry.id or entry.timestamp
    return {"id": f"{app}/{key}", "text": text, "source": entry.author, "created_at": entry.timestamp}


def _delete(c: Caller, name: str, memory_id: str) -> Any:
    app, _, key = memory_id.rpartition("/")
    c.within = c.within or {"app": app}
    if name == "delete_memory":
        return c.store.delete_memory(memory_id=key, **_owner(c))
    return _context(c, []).delete_memory(key)


CALLS: Calls = {
    "add": each_call(_add, *_WRITES),
    "retrieve": {
        "search_memory": lambda c, query, _: _hits(c, _search(c, query)),
        "load_memory tool": lambda c, query, _: _hits(c, _load_by_tool(c, query)),
        "search_memory(after editing the hits)": lambda c, query, _: _hits(c, _search_after_editing(c, query)),
    },
    "erase_record": each_call(_delete, "delete_memory", "Context.delete_memory"),
}
