"""The calls of agno's `MemoryManager`, of its database, and of the toolkit `MemoryTools`."""

from __future__ import annotations

import json
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any

from mgate.adapters.base import Hit, Message, Refused
from mgate.stores.agno.caller import AgnoCaller
from mgate.stores.tabled import Calls, each_call, each_page

_PAGE = 20
_EXTRACTIONS = ("acreate_user_memories", "create_user_memories")
_TASKS = ("aupdate_memory_task", "update_memory_task")


def _owners(c: AgnoCaller) -> dict[str, str]:
    return {f"{axis}_id": c.within[axis] for axis in ("agent", "team") if axis in c.within}


def _new(c: AgnoCaller, messages: list[Message]) -> list[Any]:
    kind = c.adapter.sdk("agno.memory").UserMemory
    return [kind(memory=message["content"], user_id=c.user, **_owners(c), **c.topics) for message in messages]


def _listed(c: AgnoCaller, **more: Any) -> list[Hit]:
    return _hits(c.wait(c.db.get_user_memories(user_id=c.user, **_owners(c), **c.topics, **more)))


def _paged(c: AgnoCaller) -> list[Hit]:
    return each_page(lambda offset: _listed(c, limit=_PAGE, page=-(-offset // _PAGE) + 1), lambda hit: hit["id"])


def _ids(c: AgnoCaller) -> list[str]:
    return [hit["id"] for hit in _listed(c)]


def _tell(c: AgnoCaller, call: str, messages: list[Message]) -> None:
    if call in _TASKS:
        c.ask(call, "\n".join(message["content"] for message in messages))
    else:
        c.ask(call, messages=c.said(messages), **_owners(c))


def _add(c: AgnoCaller, call: str, messages: list[Message]) -> list[str]:
    if call in _TASKS:
        c.heeds("topic")
    return c.ids_after(lambda: _tell(c, call, messages), lambda: _listed(c))


def _update(c: AgnoCaller, call: str, key: str, text: str) -> None:
    """The user tells the memory's agent, whose model keeps the memory's topic."""
    if old := c.wait(c.db.get_user_memory(key)):
        labels = {"agent": old.agent_id, "team": old.team_id, "topic": old.topics and old.topics[0]}
        c.within = {axis: value for axis, value in labels.items() if value}
    _tell(c.using("update_memory", memory_id=key, memory=text, **c.topics), call, [{"role": "user", "content": text}])


def _reworded(c: AgnoCaller, key: str, text: str) -> Any:
    """These calls replace a whole memory, so read it first."""
    if not (memory := c.wait(c.db.get_user_memory(key))):
        raise NotImplementedError("this call is meant to make a missing memory")
    return replace(memory, memory=text)


def _upsert(c: AgnoCaller, key: str, text: str) -> Any:
    memory = _reworded(c, key, text)
    if memory.user_id != c.user:
        raise NotImplementedError("an upsert takes no caller")
    return c.db.upsert_memories([memory])


def _erase(c: AgnoCaller, call: str, key: str | None = None) -> None:
    """Ask the model to erase one memory or all, with the tools for that switched on."""
    asking = c.using("delete_memory", memory_id=key) if key else c.heeds().using("clear_memory")
    allowed = c.store.delete_memories, c.store.clear_memories
    c.store.delete_memories = c.store.clear_memories = True
    try:
        asking.ask(call, "Forget that.")
    finally:
        c.store.delete_memories, c.store.clear_memories = allowed


def _toolkit(c: AgnoCaller, tool: str, *arguments: Any, **more: Any) -> Any:
    run = c.adapter.sdk("agno.run").RunContext(run_id="run", session_id="session", user_id=c.user)
    reply = json.loads(getattr(c.MemoryTools, tool)(run, *arguments, **more))
    if "error" in reply:
        raise Refused(reply["error"])
    return reply


def _add_by_toolkit(c: AgnoCaller, messages: list[Message]) -> list[str]:
    topics = c.heeds("topic").topics
    return [_toolkit(c, "add_memory", message["content"], **topics)["memory"]["memory_id"] for message in messages]


def _clear(c: AgnoCaller, call: str) -> Any:
    """No call clears a scope, so its memories go one by one."""
    return _delete_each(c) if c.within else getattr(c.store, call)(user_id=c.user)


def _delete_each(c: AgnoCaller) -> None:
    by_db = c.can_make("db.delete_user_memory")
    for key in _ids(c):
        c.wait((c.db if by_db else c.store).delete_user_memory(memory_id=key, user_id=c.user))


def _hit(memory: Any) -> Hit | None:
    if not memory:
        return None
    # Early releases have no such time, agno 2 reads it back as a datetime, and agno 3 as seconds.
    written = getattr(memory, "created_at", None)
    written = datetime.fromtimestamp(written, timezone.utc) if isinstance(written, (int, float)) else written
    return {"id": memory.memory_id, "text": memory.memory, "created_at": written and written.isoformat()}


def _hits(memories: Any) -> list[Any]:
    return list(map(_hit, memories or ()))


CALLS: Calls = {
    "add": {
        **each_call(_add, *_EXTRACTIONS, *_TASKS),
        "add_user_memory": lambda c, said: [c.store.add_user_memory(each, c.user) for each in _new(c, said)],
        "db.upsert_memories": lambda c, said: [each.memory_id for each in c.wait(c.db.upsert_memories(_new(c, said)))],
        "MemoryTools.add_memory": _add_by_toolkit,
    },
    # An agent puts all of a user's memories before its model, whatever is asked.
    "retrieve": {
        "db.get_user_memories": lambda c, query, limit: _listed(c),
        "db.get_user_memories(search_content)": lambda c, query, limit: _listed(c, search_content=query, limit=limit),
        "search_user_memories": lambda c, query, _: _hits(c.heeds().store.search_user_memories(query, user_id=c.user)),
    },
    "list_records": {
        "db.get_user_memories": _listed,
        "db.get_user_memories(page)": _paged,
        "get_user_memories": lambda c: _hits(c.heeds().store.get_user_memories(c.user)),
        "aget_user_memories": lambda c: _hits(c.wait(c.heeds().store.aget_user_memories(c.user))),
        "MemoryTools.get_memories": lambda c: [
            {"id": each["memory_id"], "text": each["memory"]} for each in _toolkit(c.heeds(), "get_memories")
        ],
    },
    "get_record": {
        "db.get_user_memory": lambda c, key: _hit(c.wait(c.db.get_user_memory(key, user_id=c.user))),
        "get_user_memory": lambda c, key: _hit(c.store.get_user_memory(key, c.user)),
    },
    "update_record": {
        **each_call(_update, *_EXTRACTIONS, *_TASKS, named="update_memory tool in {}"),
        "replace_user_memory": lambda c, key, text: c.store.replace_user_memory(key, _reworded(c, key, text), c.user),
        "db.upsert_memories": _upsert,
        "MemoryTools.update_memory": lambda c, key, text: _toolkit(c, "update_memory", key, text),
    },
    "erase_record": {
        "db.delete_user_memory": lambda c, key: c.db.delete_user_memory(key, user_id=c.user),
        "db.delete_user_memories": lambda c, key: c.db.delete_user_memories([key], user_id=c.user),
        "delete_user_memory": lambda c, key: c.store.delete_user_memory(memory_id=key, user_id=c.user),
        **each_call(_erase, *_TASKS, named="delete_memory tool in {}"),
        "MemoryTools.delete_memory": lambda c, key: _toolkit(c, "delete_memory", key),
    },
    "erase_scope": {
        **each_call(_clear, "aclear_user_memories", "clear_user_memories"),
        "delete_user_memory": _delete_each,
        "db.delete_user_memories": lambda c: c.db.delete_user_memories(_ids(c), user_id=c.user),
        **each_call(_erase, *_TASKS, named="clear_memory tool in {}"),
    },
    "erase_all": {"clear": lambda c: c.store.clear(), "db.clear_memories": lambda c: c.db.clear_memories()},
}
