"""Finds where a reply holds the facts that were planted, and writes that down as the keys of a mapping's call."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Union

from mgate.mappings.connect import prose, words
from mgate.mappings.connect.lab import Fact, read
from mgate.mappings.connect.schemas import Json
from mgate.mappings.connect.words import rank, words_of
from mgate.mappings.replies import Reply, unwrapped

Steps = tuple[Union[str, int], ...]

_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d|^\d\d:\d\d")
_PHRASE_LENGTH = 70


class Identity(NamedTuple):
    """One thing that could be the id of a memory. `reading` finds it in a write's reply, or it was `offered`."""

    name: str
    reading: Json
    offered: str = ""

    def of(self, fact: Fact) -> Any:
        if self.offered:
            return self.offered.replace("{id}", fact.offered)
        found = read(self.reading, fact.written) if self.reading else None
        return found[0]["id"] if found else None


#: Stands for ids that show only in what is read.
UNTOLD = Identity("", {})


def identities(facts: list[Fact], offered: dict[str, str]) -> list[Identity]:
    """What tells the writes of these facts apart, the likeliest first. `offered` are the parameters that held {id}."""
    first = facts[0]
    found = [
        Identity(_name(steps), _id_at(steps))
        for steps, value in leaves(first.written)
        if _could_be_id(value) and first.text not in str(value) and not _is_words(steps, value, first.written)
    ]
    if is_prose(first.written):
        found += [Identity(name, {"pattern": pattern}) for name, pattern in prose.id_patterns(first, facts[1:])]
    found += [Identity(name, {}, template) for name, template in offered.items()]
    distinct: dict[str, Identity] = {}
    for identity in sorted(found, key=lambda each: (_id_rank(each.name), bool(each.offered))):
        ids = [identity.of(fact) for fact in facts]
        if None not in ids and len(set(map(str, ids))) == len(facts):
            distinct.setdefault(str(ids), identity)
    return list(distinct.values())


def reading_of(samples: list[tuple[Reply, list[Fact]]]) -> Json | None:
    """The keys that read each fact's text from its replies, and its id wherever that shows. None if it is not there."""
    reply, facts = samples[0]
    shown = [fact for fact in facts if fact.is_in(reply.text) or fact.is_in(str(reply.parts))]
    if reply.failed or not shown:
        return None
    candidates = prose.readings(samples, shown[0]) if is_prose(reply) else _paths(reply, shown)
    return next((reading for reading in candidates if _fits(reading, samples)), None)


def ids_only(reply: Reply, facts: list[Fact]) -> Json | None:
    """The keys that read the ids from a reply that shows no text."""
    known = [fact for fact in facts if fact.id is not None and str(fact.id) in f"{reply.text}{reply.parts}"]
    if reply.failed or not known:
        return None
    if is_prose(reply):
        candidates = [{"pattern": pattern} for pattern in prose.lone_id_patterns(reply.text, str(known[0].id))]
    else:
        candidates = [_id_at(steps) for steps, value in leaves(reply) if str(value) == str(known[0].id)]
    wanted = {str(fact.id) for fact in known}
    return next((each for each in candidates if wanted <= {str(item["id"]) for item in read(each, reply) or ()}), None)


def empty_signs(reading: Json, empty: Reply, full: Reply, sent: list[str]) -> list[str | int]:
    """What `empty_if` needs, so that a reply with nothing in it is read as that. `sent` is what it may echo."""
    if read(reading, empty) == [] or (empty.failed and not empty.may_be_refusal):
        return []
    if empty.status in (404, 410):
        return [empty.status]
    said = empty.parts[0] if empty.parts and isinstance(empty.parts[0], str) else empty.text
    for each in sent:
        said = said.replace(each, "\0")
    # The words between the things that change from call to call. Only in a failure may they stand anywhere.
    pieces = [piece.strip(" \n'\"`:#.") for piece in re.split(r"\0|\d|/", said)]
    phrase = (max(pieces[:3], key=len) if empty.failed else pieces[0])[:_PHRASE_LENGTH]
    return [phrase] if len(phrase) > 3 and phrase not in full.text else []


def leaves(reply: Reply) -> Iterator[tuple[Steps, Any]]:
    def walk(value: Any, steps: Steps) -> Iterator[tuple[Steps, Any]]:
        value = unwrapped(value)
        if isinstance(value, (dict, list)):
            for step, each in value.items() if isinstance(value, dict) else enumerate(value):
                yield from walk(each, (*steps, step))
        else:
            yield steps, value

    return walk(reply.parts[0], ()) if reply.parts else iter(())


def path_named(reply: Reply, names: tuple[str, ...]) -> str:
    """The path of the value whose key fits best, or the empty string."""
    fitting = [(fit, _path(steps)) for steps, _ in leaves(reply) if (fit := rank(_name(steps), names)) is not None]
    return min(fitting)[1] if fitting else ""


def is_prose(reply: Reply) -> bool:
    found = list(leaves(reply))
    return len(found) == 1 and _is_words(*found[0], reply) and isinstance(unwrapped(reply.text), str)


def _is_words(steps: Steps, value: Any, reply: Reply) -> bool:
    return isinstance(value, str) and value.strip() == reply.text.strip()


def _paths(reply: Reply, facts: list[Fact]) -> Iterator[Json]:
    every, fact = list(leaves(reply)), facts[0]
    holding = [(steps, value) for steps, value in every if isinstance(value, str) and fact.is_in(value)]
    others = [steps for steps, value in every if any(other.is_in(str(value)) for other in facts[1:])]
    for steps, _ in sorted(holding, key=lambda leaf: (fact.text not in leaf[1], _text_rank(leaf[0]), len(leaf[1]))):
        if str(fact.id) in steps:
            at = steps.index(str(fact.id))
            yield {"items": _every((*steps[:at], "*")), "text": _path(steps[at + 1 :])}
        lists = [at for at, step in enumerate(steps) if isinstance(step, int)]
        # The list of results is the one in which two facts part.
        parting = [
            at
            for at in lists
            if any(other[:at] == steps[:at] and other[at : at + 1] != steps[at : at + 1] for other in others)
        ]
        for start in (*(at + 1 for at in parting or lists[:1]), 0):
            inner = next((at for at in lists if at >= start), len(steps))
            item = {rest[start:]: value for rest, value in every if rest[:start] == steps[:start]}
            items = {"items": _every(steps[: start - 1])} if start > 1 else {}
            yield {**items, **_id_path(item, fact), "text": _path(steps[start:inner]), **_labels(item)}


def _id_at(steps: Steps) -> Json:
    """If a list leads to the id, that list holds the results."""
    at = next((at for at, step in enumerate(steps) if isinstance(step, int)), -1)
    return {**({"items": _path(steps[:at])} if at > 0 else {}), "id": _path(steps[at + 1 :])}


def _id_path(item: dict[Steps, Any], fact: Fact) -> Json:
    if fact.id is None:
        named = [steps for steps, value in item.items() if _could_be_id(value) and _is_own_id(_name(steps))]
    else:
        named = [steps for steps, value in item.items() if str(value) == str(fact.id)]
    return {"id": _path(min(named, key=lambda steps: (_id_rank(_name(steps)), len(steps))))} if named else {}


def _labels(item: dict[Steps, Any]) -> Json:
    own = sorted((steps for steps in item if all(isinstance(step, str) for step in steps)), key=len, reverse=True)
    keys = {"".join(words_of(_name(steps))): steps for steps in own if item[steps] is not None}
    scores = [keys[name] for name in words.SCORE if name in keys and type(item[keys[name]]) in (int, float)]
    dates = [keys[name] for name in words.CREATED if name in keys]
    return {label: _path(found[0]) for label, found in (("score", scores), ("created_at", dates)) if found}


def _fits(reading: Json, samples: list[tuple[Reply, list[Fact]]]) -> bool:
    for reply, facts in samples:
        items = read(reading, reply)
        for fact in (fact for fact in facts if fact.is_in(reply.text)):
            own = [item for item in items or () if fact.is_in(item["text"])]
            if not own or ("id" in own[0] and fact.id is not None and str(own[0]["id"]) != str(fact.id)):
                return False
            if "id" in own[0] and any(other is not fact and other.is_in(own[0]["text"]) for other in facts):
                return False
    return True


def _could_be_id(value: Any) -> bool:
    return type(value) is int or (isinstance(value, str) and 0 < len(value) < 200 and not _TIME.search(value))


def _is_own_id(name: str) -> bool:
    named = words_of(name)
    return named[-1:] in (["id"], ["uuid"], ["hash"]) and (words.USER | words.SCOPE).isdisjoint(named)


def _id_rank(name: str) -> int:
    fit = rank(name, words.ID)
    # memory_id is as good as id, and better than name.
    return 99 if fit is None else fit % len(words.ID) * 2 + (fit >= len(words.ID))


def _text_rank(steps: Steps) -> int:
    fit = rank(_name(steps), words.TEXT)
    return 99 if fit is None else fit


def _name(steps: Steps) -> str:
    return next((step for step in reversed(steps) if isinstance(step, str)), "")


def _every(steps: Steps) -> str:
    return _path(tuple("*" if isinstance(step, int) else step for step in steps))


def _path(steps: Steps) -> str:
    return ".".join(map(str, steps))
