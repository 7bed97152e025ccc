"""How a mapping names a tool, and the check of its tools against the server's own list."""

from __future__ import annotations

from typing import Any

from mgate.adapters.base import SetupError
from mgate.mappings.calls import CallSyntax
from mgate.mappings.document import OBJECT, TEXT
from mgate.mappings.language import Mapping
from mgate.mappings.templates import sole_placeholder
from mgate.protocol.shape import suggest

_SCHEMA_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int, float),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_PLACEHOLDER_TYPES: dict[str, type] = {
    **dict.fromkeys(("limit", "offset", "page", "expires_in"), int),
    **dict.fromkeys(("ids", "messages"), list),
    "within": dict,
}
# These take whatever type the server gave.
_SERVERS_OWN = ("id", "cursor", "exported", "session", "account")


def _request(verb: str, given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    if not given.get("tool"):
        raise SetupError(f"{verb}.tool is missing; name one of the server's tools")
    return given["tool"], {"tool": given["tool"], "arguments": given.get("arguments", {})}


SYNTAX = CallSyntax({"tool": TEXT, "arguments": OBJECT}, _request, ".arguments")


def check_tools(mapping: Mapping, tools: dict[str, dict[str, Any]]) -> None:
    """Many servers ignore an argument that they do not know, and a misspelt user would then look like a leak."""
    for call in mapping.every_call():
        verb, tool, arguments = call.place, call.name, call.request["arguments"]
        if tool not in tools:
            raise SetupError(f"{verb}.tool: the server has no tool {tool!r}; {suggest(tool, tools)}")
        schema = tools[tool].get("inputSchema") or {}
        known = schema.get("properties")
        for name, value in arguments.items():
            if known and name not in known and not schema.get("additionalProperties"):
                raise SetupError(f"{verb}.arguments: {tool} takes no {name!r}; {suggest(name, known)}")
            wanted = known.get(name) if known else None
            if isinstance(wanted, dict) and not _fits(value, wanted.get("type")):
                raise SetupError(f"{verb}.arguments.{name}: {tool} takes the type {wanted['type']}, not {value!r}")
        for name in schema.get("required") or ():
            if name not in arguments:
                raise SetupError(f"{verb}.arguments: {tool} requires {name!r}; add it")


def _fits(value: Any, schema_type: Any) -> bool:
    """Whether an argument has a schema's plain type."""
    name = sole_placeholder(value)
    if name in _SERVERS_OWN or not isinstance(schema_type, str) or schema_type not in _SCHEMA_TYPES:
        return True
    found = _PLACEHOLDER_TYPES.get(name, type(value))
    return found in _SCHEMA_TYPES[schema_type]
