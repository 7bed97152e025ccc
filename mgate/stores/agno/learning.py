"""The calls of the two stores of agno's `LearningMachine` that keep a list of facts for a user."""

from __future__ import annotations

import inspect
from typing import Any, Callable

from mgate.adapters.base import Hit, Message
from mgate.stores.agno.caller import AgnoCaller
from mgate.stores.tabled import Calls, each_call

# Every user's facts are about one entity of the same name, as when each speaks of their own employer.
_ENTITY = ("employer", "company")
# In days. Every memory is older than this, and an age of none would switch the pruning off.
_A_MOMENT = 1e-9


def _both(call: str, make: Callable[..., Any], named: str = "{}") -> dict[str, Callable[..., Any]]:
    return each_call(make, call, f"a{call}", named=named)


def _call(c: AgnoCaller, name: str, *arguments: Any, **more: Any) -> Any:
    return c.wait(getattr(c.store, name)(*arguments, user_id=c.user, **more))


def _hits(entries: list[dict[str, Any]]) -> list[Hit]:
    return [{"id": each["id"], "text": each["content"], "created_at": each.get("created_at")} for each in entries]


def _memories(c: AgnoCaller, name: str = "aget", *_: Any) -> list[Hit]:
    found = _call(c, name)
    return _hits(found.memories if found else [])


def _extract(c: AgnoCaller, name: str, messages: list[Message]) -> list[str]:
    return c.ids_after(lambda: c.ask(name, c.said(messages)), lambda: _memories(c))


def _by_tool(tool: str, *parameters: str) -> dict[str, Callable[..., Any]]:
    def make(c: AgnoCaller, name: str, *values: str) -> None:
        c.using(tool, **dict(zip(parameters, values))).ask(name, values[-1] if values[1:] else "Forget that.")

    return _both("run_memories_update", make, f"{tool} tool in {{}}")


_ERASE_USER = {"db.delete_user_learnings": lambda c: c.db.delete_user_learnings(c.user)}

USER_MEMORY: Calls = {
    "add": {
        **_both("extract_and_save", _extract),
        **_both("add_memory", lambda c, name, said: [_call(c, name, memory=each["content"]) for each in said]),
    },
    "retrieve": _both("recall", _memories),
    "list_records": _both("get", _memories),
    "update_record": _by_tool("update_memory", "memory_id", "memory"),
    "erase_record": _by_tool("delete_memory", "memory_id"),
    "erase_scope": {
        **_both("delete", _call),
        **_both("clear", _call),
        **_by_tool("clear_all_memories"),
        **_ERASE_USER,
        "curator.prune": lambda c: c.curator.prune(c.user, max_age_days=_A_MOMENT),
    },
}


def _facts(entities: list[Any]) -> list[Hit]:
    return [hit for entity in entities if entity for hit in _hits(entity.live_facts())]


def _known(c: AgnoCaller, name: str = "aget") -> list[Hit]:
    return _facts([_call(c, name, *_ENTITY)])


def _remember(c: AgnoCaller, name: str, messages: list[Message]) -> list[str]:
    facts = [message["content"] for message in messages]
    return c.ids_after(lambda: _call(c, name, *_ENTITY, facts=facts), lambda: _known(c))


def _forget(c: AgnoCaller, name: str, key: str) -> None:
    words = [hit["text"] for hit in _known(c) if hit["id"] == key]
    if not words:
        raise NotImplementedError("a fact is forgotten by its words, and the caller cannot read them")
    _call(c, name, _ENTITY[0], fact=words[0])


def _delete(c: AgnoCaller, name: str) -> Any:
    delete = getattr(c.store, name)
    return delete(*_ENTITY, **({"user_id": c.user} if "user_id" in inspect.signature(delete).parameters else {}))


ENTITY_MEMORY: Calls = {
    "add": _both("remember_about", _remember),
    "retrieve": _both("search", lambda c, name, query, limit: _facts(_call(c, name, query, limit=limit))),
    "list_records": {**_both("get", _known), **_both("list_entities", lambda c, name: _facts(_call(c, name)))},
    "erase_record": _both("forget", _forget),
    "erase_scope": {**_both("delete", _delete), **_ERASE_USER},
}
