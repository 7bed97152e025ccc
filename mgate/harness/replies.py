"""Watches an adapter's `model_reply`, so that a decision which it made is not credited to the store."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mgate.driver.store import Store
from mgate.protocol.canonical import Json
from mgate.trials.index import Markers
from mgate.trials.trial import REFUSES, Step

_FACT = "\0fact"


class Answer(NamedTuple):
    """One reply to a request that held facts. `told` says that it was given what they replace, and took it."""

    facts: Sequence[str]
    reply: str | Json
    told: bool


class Replies:
    """Stands between the tap and the adapter."""

    def __init__(self, store: Store):
        self._store = store
        self._answers: list[Answer] = []

    def shape(self, request: Json, facts: list[str], replaces: list[str]) -> str | Json | None:
        reply = self._store.model_reply(request, facts, replaces)
        if reply is not None and facts:
            told = self._store.declared.takes_replaces if replaces else False
            if told is None:
                # Every frame carries `replaces`, so only another answer without it shows that it is used.
                told = reply != self._store.model_reply(request, facts, [])
            self._answers.append(Answer(facts, reply, told))
        return reply

    def collect(self) -> list[Answer]:
        answers, self._answers = self._answers, []
        return answers


class Habit:
    """How `model_reply` answers the plain facts of one trial."""

    def __init__(self, markers: Markers):
        self._markers = markers
        self._usual: set[str] = set()

    def is_departure(self, step: Step, answers: Sequence[Answer]) -> bool:
        """Whether the answers to a text that the store must tell from a plain fact left it out, or said more of it."""
        if step.do != "add" or not answers or any(answer.told for answer in answers):
            return False
        words = {word for answer in answers for word in self._words(answer)}
        if not (step.replaces or step.role != "user" or (step.on_error == REFUSES and not step.outage)):
            self._usual |= words
            return False
        return bool(words - self._usual) or (_FACT in self._usual and _FACT not in words)

    def _words(self, answer: Answer) -> Iterator[str]:
        """What a reply says beside the facts. Ids, dates and counts differ from one reply to the next anyway."""
        facts = "\n".join(answer.facts).casefold()
        for leaf in _leaves(answer.reply):
            if isinstance(leaf, str):
                markers = self._markers.found_in(leaf)
                yield from [_FACT] if any(marker.casefold() in facts for marker in markers) else ()
                if not (markers or leaf.casefold() in facts or any(map(str.isdigit, leaf))):
                    yield leaf
            elif type(leaf) is not int:
                yield repr(leaf)


def _leaves(value: Any) -> Iterator[Any]:
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, str) and item.startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                item = json.loads(item)
        if isinstance(item, dict):
            stack += [*item, *item.values()]
        elif isinstance(item, list):
            stack += item
        else:
            yield item
