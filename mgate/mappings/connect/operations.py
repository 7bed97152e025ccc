"""A tool or an endpoint as `connect` sees it: a name, a description and a JSON Schema of its parameters."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from mgate.mappings.connect import words
from mgate.mappings.connect.schemas import Json, Place, Slot, filled, plain_schema, slots_of, with_examples
from mgate.mappings.connect.words import rank, words_of

_SWITCHES = ("action", "operation", "op", "command")


@dataclass(frozen=True)
class Operation:
    """`request` turns arguments into the keys of a mapping's call. `fixed` are arguments that are always sent."""

    name: str
    words: list[str]
    description: str
    schema: Json
    request: Callable[[Json], Json]
    fixed: dict[Place, Any] = field(default_factory=dict)
    #: The server marks it as one that reaches beyond the server.
    is_outward: bool = False

    @property
    def slots(self) -> list[Slot]:
        """Without those that would turn the call to another machine."""
        every = (slot for slot in slots_of(self.schema) if slot.place not in self.fixed)
        return [slot for slot in every if slot.required or not words.SAYS_REMOTE.search(slot.description)]

    @property
    def subject(self) -> set[str]:
        """What it works on, by its name."""
        return set(self.words) - words.ACTIONS - words.MANNER

    @property
    def head(self) -> str:
        """The last word of that: `create_memory_project` makes a project."""
        return next((word for word in reversed(self.words) if word in self.subject), "")

    @property
    def is_unsafe(self) -> bool:
        required = [slot.name for slot in self.slots if slot.required]
        return self.is_outward or words.is_unsafe(self.words, self.description, required)

    def says(self, action: frozenset[str]) -> bool:
        return not action.isdisjoint(self.words)

    def likely(self, names: tuple[str, ...], among: list[Slot] | None = None) -> list[Slot]:
        """The slots whose names fit, the required ones and the best fits first."""
        fitting = [(slot, rank(slot.name, names)) for slot in (self.slots if among is None else among)]
        order = {
            slot.place: (fit >= len(names), not slot.required, fit, len(slot.place))
            for slot, fit in fitting
            if fit is not None
        }
        return sorted((slot for slot, fit in fitting if fit is not None), key=lambda slot: order[slot.place])

    def named(self, names: frozenset[str]) -> Slot | None:
        return next((slot for slot in self.slots if slot.word in names), None)

    def arguments(self, chosen: dict[Place, Any]) -> Json:
        """The chosen values, and a plain one for whatever else is required."""
        return dict(filled(self.schema, (), {**self.fixed, **chosen}))


def of_tools(tools: dict[str, Json]) -> list[Operation]:
    """A tool that takes the action as a parameter is one operation for each action."""
    counts = Counter(tuple(words_of(name)[:length]) for name in tools for length in range(1, len(words_of(name))))
    # The first words of most tools are the server's name.
    shared = [start for start, count in counts.items() if count > max(1, len(tools) / 2)]
    prefixes = {word for start in shared if words.ACTIONS.isdisjoint(start) for word in start}
    outward = {name for name, tool in tools.items() if (tool.get("annotations") or {}).get("openWorldHint")}
    operations = []
    for name, tool in tools.items():
        given = tool.get("inputSchema") or {}
        description, schema = str(tool.get("description") or ""), {**plain_schema(given, given), "type": "object"}
        # Tools that are made from a Python function often describe their parameters in its docstring alone.
        for parameter, said in re.findall(r"^\s*(\w+)(?: \(.*\))?: (.+)", description, re.M):
            schema.get("properties", {}).get(parameter, {}).setdefault("description", said)
        whole = Operation(
            name,
            [word for word in words_of(name) if word not in prefixes],
            description,
            with_examples(schema, description),
            _tool_call(name),
            # The hint is true by default, so where every tool has it, it tells nothing.
            is_outward=name in outward and len(outward) < len(tools),
        )
        switch = next((slot for slot in whole.slots if slot.name in _SWITCHES and slot.schema.get("enum")), None)
        if switch and not whole.says(words.ACTIONS):
            for action in switch.schema["enum"]:
                named = [*whole.words, *words_of(str(action))]
                operations.append(replace(whole, name=f"{name} {action}", words=named, fixed={switch.place: action}))
        else:
            # Where the name says no action, the description's first word may.
            said = [] if whole.says(words.ACTIONS) else words.action_in(description)
            operations.append(replace(whole, words=[*whole.words, *said]))
    return operations


def _tool_call(name: str) -> Callable[[Json], Json]:
    return lambda arguments: {"tool": name, **({"arguments": arguments} if arguments else {})}
