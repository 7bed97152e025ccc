"""What a request asks for and what a model says, in terms that every dialect shares."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from mgate.protocol.canonical import Json

Vector = Sequence[float]

# Who speaks in a turn: the developer, the user, the model by its calls, a tool by its result, or the model in words.
SYSTEM, USER, CALL, RESULT, MODEL = "system", "user", "call", "result", "model"
# These members of a message say what it is, and are no part of what it says.
_FRAMING = ("type", "role", "id", "call_id", "tool_call_id", "tool_use_id", "status", "cache_control")


class Tool(NamedTuple):
    name: str
    description: str
    schema: Json
    namespace: str = ""

    def call(self, arguments: Any) -> Call:
        return Call(self.name, json.dumps(arguments), self.namespace)


class Turn(NamedTuple):
    kind: str
    content: Any


class Ask(NamedTuple):
    """A chat request. `tools` are those that the model may call; with `forced` it must call one."""

    turns: Sequence[Turn] = ()
    tools: Sequence[Tool] = ()
    forced: bool = False
    parallel: bool = True
    schema: Json | None = None

    def said(self, *kinds: str) -> list[str]:
        """The text of each turn of these kinds, one kind after another."""
        return [_text(turn.content) for kind in kinds for turn in self.turns if turn.kind == kind]

    def last_said(self) -> str:
        """The user's latest turn."""
        return next((_text(turn.content) for turn in reversed(self.turns) if turn.kind == USER), "")

    def since_the_user(self) -> list[Turn]:
        return list(takewhile(lambda turn: turn.kind != USER, reversed(self.turns)))[::-1]

    @property
    def is_answered(self) -> bool:
        """Whether it brings a tool's result back."""
        return bool(self.turns) and self.turns[-1].kind == RESULT

    def describe(self) -> str:
        wants = []
        if self.tools:
            names = _some([tool.name for tool in self.tools])
            one = len(self.tools) == 1
            wants.append(f"{'a call of ' if self.forced else ''}{'the tool' if one else 'one of the tools'} {names}")
        if self.schema is not None:
            title, fields = self.schema.get("title"), self.schema.get("properties")
            named = f"the schema {str(title)[:60]}" if title else "a schema"
            wants.append(f"JSON in {named}" + (f" with {_some(list(fields))}" if isinstance(fields, dict) else ""))
        return ", or ".join(wants)


def _text(content: Any) -> str:
    if isinstance(content, dict):
        if isinstance(content.get("response"), dict):
            return json.dumps(content["response"], ensure_ascii=False)
        content = [value for key, value in content.items() if key not in _FRAMING]
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    return content if isinstance(content, str) else ""


def _some(names: Sequence[str]) -> str:
    return ", ".join(name[:60] for name in names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


class Call(NamedTuple):
    """`arguments` is JSON text, as some dialects send it."""

    name: str
    arguments: str
    namespace: str = ""

    def parsed(self) -> Any:
        return json.loads(self.arguments)


class Reply(NamedTuple):
    text: str = ""
    calls: Sequence[Call] = ()


class Inputs(NamedTuple):
    """An embedding request, as the client gave it."""

    texts: Sequence[Any]
    dimensions: Any = None


def tools_of(declared: Sequence[Json], *schema_keys: str, only: Sequence[Any] = ()) -> list[Tool]:
    """The declarations that have a name, and one of the names in `only` if there are any."""
    tools = []
    for each in declared:
        schema: Json = next((each[key] for key in schema_keys if isinstance(each.get(key), dict)), {})
        if isinstance(each.get("name"), str) and (not any(only) or each["name"] in only):
            tools.append(Tool(each["name"], str(each.get("description") or ""), schema, each.get("namespace") or ""))
    return tools


def system_turn(content: Any) -> list[Turn]:
    return [Turn(SYSTEM, content)] if content else []


def schema_of(*candidates: Any) -> Json | None:
    return next((each for each in candidates if isinstance(each, dict)), None)


def new_id(prefix: str) -> str:
    return prefix + os.urandom(12).hex()
