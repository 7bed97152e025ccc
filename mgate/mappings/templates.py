"""The `{name}` placeholders of a mapping, in strings at any depth."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

# {text}, {env.NAME}, {within.axis} or {within.axis|default}. Other braces are ordinary text.
_NAME = r"\w+|env\.\w+|within\.[\w-]+(?:\|[^{}]*)?"
# Other tools' {{text}} and ${text} mean the same. Sent with their stray characters, they would name another user.
_PLACEHOLDER = re.compile(rf"\$?\{{(?P<twice>\{{)? *(?P<name>{_NAME}) *\}}(?(twice)\}})")
# A mapping may write the contract's names for these parameters, or the short ones.
_SHORT = {"user_id": "user", "memory_id": "id", "session_id": "session"}
_LEFT_OUT = object()


def short_name(parameter: str) -> str:
    return _SHORT.get(parameter, parameter)


def placeholders(template: Any, *, with_default: bool = True) -> set[str]:
    found = (match["name"] for text in _strings(template) for match in _PLACEHOLDER.finditer(text))
    return {short_name(written.partition("|")[0]) for written in found if with_default or "|" not in written}


def sole_placeholder(template: Any) -> str:
    """The name of the placeholder that is the whole template, if one is."""
    whole = _PLACEHOLDER.fullmatch(template) if isinstance(template, str) else None
    return short_name(whole["name"]) if whole else ""


def fill(template: Any, values: dict[str, Any], escape: Callable[[str], str] | None = None) -> Any:
    """A string that is one placeholder takes the value's type. What is filled in is not searched again.

    A string whose placeholder has no value is left out, and so is an inner list or object which that leaves empty.
    With `escape`, each value is made text and passed through it.
    """
    filled = _filled(template, values, escape)
    return type(template)() if filled is _LEFT_OUT else filled


def _filled(template: Any, values: dict[str, Any], escape: Callable[[str], str] | None) -> Any:
    if isinstance(template, dict):
        pairs = ((_filled(key, values, None), _filled(item, values, escape)) for key, item in template.items())
        kept = {key: item for key, item in pairs if key is not _LEFT_OUT and item is not _LEFT_OUT}
        return kept if kept or not template else _LEFT_OUT
    if isinstance(template, list):
        items = (_filled(item, each, escape) for item in template for each in _repeats(item, values))
        return [item for item in items if item is not _LEFT_OUT] or (_LEFT_OUT if _optional(template) else [])
    if not isinstance(template, str):
        return template
    found = {match["name"]: _value(match["name"], values) for match in _PLACEHOLDER.finditer(template)}
    if any(value is None for value in found.values()):
        return _LEFT_OUT
    if not escape and (whole := _PLACEHOLDER.fullmatch(template)):
        return found[whole["name"]]
    return _PLACEHOLDER.sub(lambda match: (escape or str)(str(found[match["name"]])), template)


def _repeats(item: Any, values: dict[str, Any]) -> list[dict[str, Any]]:
    """An item of a list that holds `{fact}` stands once for each fact. The innermost such list repeats."""
    if "facts" in values and _holds_fact(item):
        return [{**values, "fact": fact} for fact in values["facts"]]
    return [values]


def _holds_fact(item: Any) -> bool:
    if isinstance(item, dict):
        return any(map(_holds_fact, item.values()))
    return isinstance(item, str) and "fact" in placeholders(item)


def _optional(items: list[Any]) -> bool:
    """An empty list is meant if it was written so, or if there are no facts to repeat."""
    return bool(items) and not any(map(_holds_fact, items))


def _value(written: str, values: dict[str, Any]) -> Any:
    name, has_default, default = written.partition("|")
    value = values.get(short_name(name))
    return default if value is None and has_default else value


def _strings(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, (dict, list)):
        for part in [*template, *template.values()] if isinstance(template, dict) else template:
            yield from _strings(part)
