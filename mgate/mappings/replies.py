"""Reads a reply as the mapping describes it. A reply that does not fit is an error, never an empty store."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mgate.mappings.calls import Call
from mgate.mappings.failures import Failure
from mgate.stores.kit.web import ServerError

_ABSENT = object()
_REQUIRED = ("id", "text")


@dataclass(frozen=True)
class Reply:
    """`parts` holds the reply as JSON, or as words if it is none. A stream has one part for each event."""

    text: str
    parts: list[Any]
    #: The protocol says that the call failed.
    failed: bool = False
    #: If it did, the input may be to blame.
    may_be_refusal: bool = True
    status: int | None = None
    #: What came beside the answer and a model would be shown too, such as an embedded resource.
    attached: tuple[Any, ...] = ()


def is_empty(call: Call, reply: Reply) -> bool:
    """Whether the reply says that nothing is stored. Raises Failure if it reports any other failure."""
    failure = _failure(call, reply)
    phrases = [sign for sign in call.empty_if if isinstance(sign, str)]
    # Only in a failure or at the start of plain words: a memory that quotes the phrase must not hide the others.
    says_so = any(phrase in reply.text if failure else _words(reply).startswith(phrase) for phrase in phrases)
    if says_so or reply.status in call.empty_if:
        return True
    if failure:
        raise Failure(f"{call.name} failed", failure, reply.may_be_refusal, reply.status or 0)
    return False


def read_items(call: Call, reply: Reply) -> list[dict[str, Any]]:
    """The fields of each item in a reply."""
    if is_empty(call, reply):
        return []
    if call.pattern:
        return [_typed(call, found.groupdict()) for found in call.pattern.finditer(reply.text)]
    return [_fields(call, item) for item in _items(call, reply)] if call.fields else []


def read_new_ids(call: Call, reply: Reply) -> list[dict[str, Any]]:
    """A write is acknowledged by an id, or by an empty list of them. Any other reply says that it was not made."""
    if is_empty(call, reply):
        return []
    try:
        ids = read_items(call, reply)
        if ids or (not call.pattern and any(unwrapped(_at(part, call.items)) == [] for part in reply.parts)):
            return ids
        problem = f"the reply of {call.name} holds no id"
    except ServerError as error:
        problem = str(error)
    raise Failure(problem, reply.text, True)


def acknowledged(offered: Any) -> Callable[[Call, Reply], list[dict[str, Any]]]:
    """Reads the reply to a write. If it is not read for an id, the one that the call passed stands."""

    def read(call: Call, reply: Reply) -> list[dict[str, Any]]:
        if call.reads("id"):
            return read_new_ids(call, reply)
        return [{"id": offered}] if not is_empty(call, reply) and call.uses("id") else []

    return read


def read_values(call: Call, reply: Reply) -> list[Any]:
    """The items of a reply, whatever their shape."""
    return [] if is_empty(call, reply) else _items(call, reply)


def read_whole(call: Call, reply: Reply) -> Any:
    """What stands at `items`, be it a list or not."""
    if is_empty(call, reply):
        return []
    return unwrapped(_needed(call, reply.parts[0] if len(reply.parts) == 1 else reply.parts, call.items))


def read_speech(call: Call, reply: Reply) -> str:
    """A chat reply. Of a stream, the pieces are joined, and the events that hold no piece are passed over."""
    if call.pattern or is_empty(call, reply):
        return "".join(item["text"] for item in read_items(call, reply))
    path = call.fields["text"]
    pieces = [piece for part in reply.parts if (piece := _at(part, path)) is not _ABSENT]
    if not pieces:
        _needed(call, reply.parts[0] if reply.parts else "", path)
    return "".join(_text(piece) for piece in pieces if piece is not None)


def read_cursor(call: Call, reply: Reply) -> Any:
    cursor = _at(reply.parts[-1], call.next) if call.next and reply.parts else None
    return None if cursor is _ABSENT else cursor


def unwrapped(value: Any) -> Any:
    """Servers often send JSON inside a string."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _words(reply: Reply) -> str:
    """The text serves where MCP's Python SDK has wrapped a tool's words in an object. No phrase starts as JSON does."""
    return (reply.parts[0] if reply.parts and isinstance(reply.parts[0], str) else reply.text).lstrip()


def _failure(call: Call, reply: Reply) -> str:
    """The server's words if the call failed, and otherwise the empty string."""
    # MCP's Python SDK wraps what a tool returns, and leaves it bare in the text.
    for part in (*reply.parts, reply.text) if call.error else ():
        if (error := _at(part, call.error)) and error is not _ABSENT:
            return _text(error)
    if reply.failed or _words(reply).startswith(call.error_if):
        return reply.text or "it gave no reason"
    return ""


def _items(call: Call, reply: Reply) -> list[Any]:
    items: list[Any] = []
    for part in (*reply.parts, *(reply.attached if call.reads("text") else ())):
        found = unwrapped(_needed(call, part, call.items))
        items += found if isinstance(found, list) else [] if found is None else [found]
    return items


def _fields(call: Call, item: Any) -> dict[str, Any]:
    found = {
        field: _needed(call, item, path) if field in _REQUIRED else _at(item, path)
        for field, path in call.fields.items()
    }
    return _typed(call, found)


def _typed(call: Call, found: dict[str, Any]) -> dict[str, Any]:
    fields = {field: value for field, value in found.items() if value is not None and value is not _ABSENT}
    for field in _REQUIRED:
        if field in found and field not in fields:
            raise ServerError(f"an item in the reply of {call.name} has a null {field}; check the mapping")
    for field, value in fields.items():
        if field == "text":
            fields[field] = _text(value)
        elif field in ("score", "trust"):
            try:
                fields[field] = float(value)
            except (TypeError, ValueError):
                raise ServerError(f"the {field} in the reply of {call.name} is no number; check the mapping") from None
        elif field == "superseded":
            fields[field] = bool(value) and str(value).lower() not in ("false", "0")
        elif field != "id":
            fields[field] = str(value)
        elif value == "":
            raise ServerError(f"an item in the reply of {call.name} has an empty id; check the mapping")
    return fields


def _text(value: Any) -> str:
    parts = value if isinstance(value, list) else [value]
    return "\n".join(part if isinstance(part, str) else json.dumps(part, ensure_ascii=False) for part in parts)


def _needed(call: Call, value: Any, path: str) -> Any:
    found = _at(value, path)
    if found is _ABSENT:
        value = unwrapped(value)
        if isinstance(value, dict):
            holds = f"it has {', '.join(value) or 'no keys'}"
        else:
            holds = "it is a list" if isinstance(value, list) else "it is not a JSON object, so it needs a pattern"
        raise ServerError(f"the mapping looks for {path!r} in the reply of {call.name}, but {holds}")
    return found


def _at(value: Any, path: str) -> Any:
    """Follow keys and list positions joined by dots. The empty path is the value itself, and -1 the last item.

    `*` is every position or key, and what is found there makes one list.
    """
    if not path:
        return value
    (step, _, rest), value = path.partition("."), unwrapped(value)
    if isinstance(value, dict) and step in value:
        return _at(value[step], rest)
    if isinstance(value, dict) and step == "*":
        value = list(value.values())
    if not isinstance(value, list):
        return _ABSENT
    if step == "*":
        found = [part for item in value if (part := _at(item, rest)) is not _ABSENT]
        return (
            [each for part in found for each in (part if isinstance(part, list) else [part])]
            if found or not value
            else _ABSENT
        )
    is_position = step.removeprefix("-").isdecimal() and -len(value) <= int(step) < len(value)
    return _at(value[int(step)], rest) if is_position else _ABSENT
