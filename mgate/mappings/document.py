"""Reads a mapping's file as JSON, and checks the type of each key. A mistake raises SetupError."""

from __future__ import annotations

import difflib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from mgate.adapters.base import SetupError

_MAX_BYTES = 1024 * 1024


class Kind(NamedTuple):
    """The JSON types that a key may have, and those of its items if that matters."""

    name: str
    types: tuple[type, ...]
    items: tuple[type, ...] = ()

    def admits(self, value: Any) -> bool:
        items = value.values() if isinstance(value, dict) else value
        return type(value) in self.types and (not self.items or all(type(item) in self.items for item in items))


TEXT, FLAG = Kind("a string", (str,)), Kind("true or false", (bool,))
NUMBER, OBJECT = Kind("a number", (int, float)), Kind("an object", (dict,))
TEXTS, TABLE = Kind("a list of strings", (list,), (str,)), Kind("an object whose values are strings", (dict,), (str,))


def kind_of(kind: Any) -> Kind:
    """The counterpart of an attribute's kind in the contract's table."""
    if isinstance(kind, (list, dict)):
        return TEXTS if isinstance(kind, list) else TABLE
    return next(known for known in (TEXT, FLAG, NUMBER, OBJECT) if kind in known.types)


def read_json(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return _parse(file.read(_MAX_BYTES + 1))
    except OSError as error:
        raise SetupError(f"cannot read it: {error.strerror or error}; check the path") from None


def checked(document: dict[str, Any], keys: dict[str, Kind], prefix: str = "") -> dict[str, Any]:
    """The keys that are set. A null is the same as leaving its key out."""
    for key, value in document.items():
        if key not in keys:
            raise SetupError(f"unknown key {prefix + key!r}; {hint(key, keys)}")
        if value is not None and not keys[key].admits(value):
            raise SetupError(f"{prefix}{key} must be {keys[key].name}, not {json.dumps(value)[:60]}")
    return {key: value for key, value in document.items() if value is not None}


def hint(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"there are {', '.join(known) or 'none'}"


def _parse(data: bytes) -> Any:
    if len(data) > _MAX_BYTES:
        raise SetupError("it is larger than 1 MiB, so it is not a mapping")
    try:
        # Given bytes, json finds UTF-8, UTF-16 and UTF-32 for itself, with or without a byte order mark.
        return json.loads(data, object_pairs_hook=_unique, parse_constant=_no_number)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SetupError(f"line {line} is not valid {error.encoding.upper()}; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise SetupError("it is empty") from None
        raise SetupError(f"not valid JSON at line {error.lineno}, column {error.colno}: {_cause(error)}") from None
    except ValueError:
        raise SetupError("it holds a number that is too large") from None


def _cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith("```"):
        return "remove the Markdown fence around it"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if before.endswith(",") and rest.startswith(("}", "]")):
        return "remove the comma before this bracket"
    return error.msg


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value: dict[str, Any] = {}
    for key, item in pairs:
        if key in value:
            raise SetupError(f"duplicate key {key!r}")
        value[key] = item
    return value


def _no_number(name: str) -> NoReturn:
    raise SetupError(f"{name} is not a JSON number")
