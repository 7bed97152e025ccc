"""CrewAI's `Memory`. `docs/stores/crewai.md` is the guide."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Callable

from mgate.adapters.base import Hit, Message
from mgate.stores.tabled import Caller, Calls, TabledAdapter, each_call, each_page

_ALL = 100_000
_PAGE = 20
_VIEWS: dict[str, Callable[[Any, str], Any]] = {
    "": lambda memory, root: memory,
    "MemoryScope": lambda memory, root: memory.scope(root),
    "MemorySlice": lambda memory, root: memory.slice([root], read_only=False),
    "root_scope": lambda memory, root: memory.model_copy(update={"root_scope": root}),
}


class CrewAIAdapter(TabledAdapter):
    name = distribution = "crewai"
    environment = {"CREWAI_DISABLE_TELEMETRY": "true", "CREWAI_TRACING_ENABLED": "false", "OTEL_SDK_DISABLED": "true"}
    product = "a crewai.Memory"
    promises = ("durable",)
    scopes = ("agent", "category")
    checks_owner = True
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
        self.offer(CALLS)
        return {"memory_per_user": self.per_user, "consolidation_threshold": made.consolidation_threshold}

    def settle(self) -> None:
        for memory in self.all_opened():
            memory.drain_writes()

    def raw_rows(self) -> list[dict[str, Any]]:
        return [
            record.model_dump(mode="json") for memory in self.all_opened() for record in memory.list_records(limit=_ALL)
        ]

    def model_reply(self, request: dict[str, Any], facts: list[str], replaces: Sequence[str] = ()) -> str:
        """File a text under no category. Asked about close records, retire those that it makes outdated."""
        if "ConsolidationPlan" not in json.dumps(request.get("response_format") or request.get("text")):
            return json.dumps({"suggested_scope": "/"})
        # CrewAI shows only the opening of a long record.
        close = re.findall(r"(?m)id=(\S+) .*\n  content: (.+?)(?:\.\.\.)?$", request["messages"][-1]["content"])
        outdated = [key for key, opening in close if any(text.startswith(opening) for text in replaces)]
        actions = [{"action": "delete", "record_id": key} for key in outdated]
        return json.dumps({"actions": actions, "insert_new": True})


def _root(c: Caller) -> str:
    if not c.adapter.per_user and (not c.user or "/" in c.user):
        raise NotImplementedError("such an id would name a parent or a child of another user's scope")
    return "" if c.adapter.per_user else f"/user/{c.user}"


def _below(c: Caller) -> str:
    if "/" in c.within.get("agent", ""):
        raise NotImplementedError("such a name would be a child of another agent's scope")
    return f"/agent/{c.within['agent']}" if "agent" in c.within else ""


def _scope(c: Caller) -> str:
    return _root(c) + _below(c) or "/"


def _call(c: Caller, name: str, *arguments: Any, **more: Any) -> Any:
    """Call `Memory` with the caller's scope, or a view of the user's memories with the scope below theirs."""
    view, _, method = name.rpartition(".")
    if "category" in c.within:
        more["categories"] = [c.within["category"]]
    # A slice reads below its scopes, and writes to a whole path.
    scope = _scope(c) if not view or name == "MemorySlice.remember" else _below(c) or "/"
    return c.wait(getattr(_VIEWS[view](c.store, _root(c) or "/"), method)(*arguments, scope=scope, **more))


def _remember(c: Caller, name: str, messages: list[Message]) -> list[str]:
    if name.endswith("many"):
        _call(c, name, [message["content"] for message in messages], source=messages[0]["role"])
        return []
    records = [_call(c, name, message["content"], source=message["role"]) for message in messages]
    return [record.id for record in records if record]


def _remember_by_tool(c: Caller, messages: list[Message]) -> list[str]:
    tools = c.adapter.sdk("crewai.tools.memory_tools").create_memory_tools(c.store.scope(_scope(c.heeds("agent"))))
    tools[-1].run(contents=[message["content"] for message in messages])
    return []


def _recall(c: Caller, name: str, query: str, limit: int, **more: str) -> list[Hit]:
    return [{**_hit(match.record), "score": match.score} for match in _call(c, name, query, limit=limit, **more)]


def _records(c: Caller, limit: int = _ALL, offset: int = 0) -> list[Hit]:
    return list(map(_hit, c.store.list_records(_scope(c.heeds("agent")), limit=limit, offset=offset)))


def _place(c: Caller, key: str) -> str:
    """The scope that a memory has below its user's. An update takes no owner, so a stranger's is not judged."""
    for listed in (_scope(c), None):
        for record in c.store.list_records(listed, limit=_ALL):
            if record.id == key:
                is_below = f"{record.scope}/".startswith(f"{_scope(c).rstrip('/')}/")
                if not (is_below and c.within.get("category") in (None, *record.categories)):
                    raise NotImplementedError("an update takes no owner")
                return str(record.scope.removeprefix(_root(c)) or "/")
    return "/"


def _update(c: Caller, name: str, key: str, text: str) -> None:
    place = _place(c, key)
    if name == "update":
        c.store.update(key, content=text)
    else:
        _VIEWS["root_scope"](c.store, _root(c) or "/").update(key, content=text, scope=place)


def _reset_all(c: Caller) -> None:
    if c.adapter.per_user:
        raise NotImplementedError("each user has a Memory of their own, and no call resets them all")
    c.store.reset_all()


def _hit(record: Any) -> Hit:
    return {
        "id": record.id,
        "text": record.content,
        "source": record.source,
        "created_at": record.created_at.isoformat(),
    }


CALLS: Calls = {
    "add": {
        **each_call(_remember, "remember", "aremember", "remember_many", "aremember_many"),
        **each_call(_remember, "MemoryScope.remember", "MemoryScope.remember_many", "MemorySlice.remember"),
        **each_call(_remember, "root_scope.remember"),
        "RememberTool": _remember_by_tool,
    },
    "retrieve": {
        **each_call(_recall, "recall", "arecall", "MemoryScope.recall", "MemorySlice.recall", "root_scope.recall"),
        "recall(depth=shallow)": lambda c, query, limit: _recall(c, "recall", query, limit, depth="shallow"),
    },
    "list_records": {
        "list_records": _records,
        "list_records(offset)": lambda c: each_page(lambda offset: _records(c, _PAGE, offset), lambda hit: hit["id"]),
    },
    "update_record": each_call(_update, "update", "root_scope.update(scope)"),
    "erase_record": each_call(lambda c, name, key: _call(c, name, record_ids=[key]), "forget", "MemoryScope.forget"),
    "erase_scope": {
        **each_call(_call, "forget", "MemoryScope.forget", "root_scope.forget"),
        **each_call(lambda c, name: _call(c.heeds("agent"), name), "reset", "MemoryScope.reset"),
        "forget(older_than)": lambda c: _call(c, "forget", older_than=datetime.now(timezone.utc).replace(tzinfo=None)),
    },
    "erase_all": {"reset_all": _reset_all},
}
