"""The calls of mem0, besides the usual ones, that mean the same as a verb."""

from __future__ import annotations

from typing import Any

PROCEDURAL = "Memory.add(memory_type=procedural_memory)"
WITH_OPERATORS = "Memory.search(filters=OR, in)"

#: For each verb, each way with the arguments that it adds to the call.
WAYS: dict[str, dict[str, dict[str, Any]]] = {
    "add": {
        "AsyncMemory.add": {},
        "Memory.add(infer=False)": {"infer": False},
        "AsyncMemory.add(infer=False)": {"infer": False},
        # mem0 makes such a memory only for an agent.
        PROCEDURAL: {"memory_type": "procedural_memory", "agent_id": "procedures"},
    },
    "retrieve": {"AsyncMemory.search": {}, WITH_OPERATORS: {}},
    "list_records": {"AsyncMemory.get_all": {}},
    "get_record": {"AsyncMemory.get": {}},
    "update_record": {"AsyncMemory.update": {}, "Memory.update(metadata=)": {"metadata": {"corrected": "yes"}}},
    "erase_record": {"AsyncMemory.delete": {}},
    "erase_scope": {"AsyncMemory.delete_all": {}},
    "erase_all": {"AsyncMemory.reset": {}},
}
ARGUMENTS = {way: arguments for ways in WAYS.values() for way, arguments in ways.items()}


def offered(*, is_subclass: bool, has_operators: bool) -> dict[str, list[str]]:
    """`AsyncMemory` would go around a subclass of `Memory`."""

    def applies(way: str) -> bool:
        return has_operators if way == WITH_OPERATORS else not (is_subclass and is_async(way))

    return {verb: names for verb, ways in WAYS.items() if (names := list(filter(applies, ways)))}


def is_async(way: str | None) -> bool:
    return bool(way and way.startswith("AsyncMemory."))


def with_operators(filters: dict[str, str]) -> dict[str, Any]:
    """Filters that select the same memories, since no memory is in the category that is added.

    An operator compares with what is stored, and mem0 stores an id without the spaces around it.
    """
    listed = {key: {"in": [value.strip()]} for key, value in filters.items()}
    return {"user_id": filters["user_id"], "OR": [listed, {"category": "unused"}]}
