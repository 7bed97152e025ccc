"""Checks the type of each key of a mapping. A mistake raises SetupError."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from mgate.adapters.base import SetupError
from mgate.protocol.shape import suggest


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


def checked(document: dict[str, Any], keys: dict[str, Kind], prefix: str = "") -> dict[str, Any]:
    """The keys that are set. A null is the same as leaving its key out."""
    for key, value in document.items():
        if key not in keys:
            raise SetupError(f"unknown key {prefix + key!r}; {suggest(key, keys)}")
        if value is not None and not keys[key].admits(value):
            raise SetupError(f"{prefix}{key} must be {keys[key].name}, not {json.dumps(value)[:60]}")
    return {key: value for key, value in document.items() if value is not None}
