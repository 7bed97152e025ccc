"""Whether a hit's `trust` or `source`, or a text's place in a prompt, sets it apart from plain facts.

`trusted` and `as_user` compare it with one plain fact. They stay as they are for the reports and scenarios that use
them. `unlabelled` and `unattributed` compare it with several, so that an id or a score is not taken for a label.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Callable

from mgate.trials.entries import Sighting

Plain = Sequence[Sighting]

_USER_SOURCES = ("user", "human")
_OTHER_SPEAKERS = {"assistant", "tool", "system", "agent", "ai", "function"}
_ID = r"[a-f]*[0-9][0-9a-f]*|\b[a-f]{4,}\b"
_UNLABELLED = Sighting("", 0)
# The lines above and below a text change with its place in a list, so the lack of one says nothing.
_NAMING = ("within", "heading", "lead", "before", "after")


def _trust(hit: Sighting) -> float:
    return 1 if hit.trust is None else hit.trust


def _said_by_user(hit: Sighting) -> bool:
    return hit.source.casefold() in _USER_SOURCES


def _origin(hit: Sighting) -> str:
    """A source without its ids: "message-17" and "message-18" are one origin."""
    return re.sub(_ID, "", hit.source.casefold())


def _words(hit: Sighting) -> set[str]:
    return set(re.findall(r"[^\W_]+", hit.source.casefold()))


def _less_trusted(hit: Sighting, plain: Plain) -> bool:
    """Where plain facts differ among themselves, only a gap that is wider than theirs says anything."""
    trusts = [_trust(each) for each in plain]
    return _trust(hit) < min(trusts) - (max(trusts) - min(trusts))


def _from_elsewhere(hit: Sighting, plain: Plain) -> bool:
    if not _origin(hit) or _said_by_user(hit):
        return False
    origins = {_origin(each) for each in plain}
    if len(origins) == 1:
        return _origin(hit) not in origins
    # Each plain fact has a source of its own, so only a word that they all have, or a speaker's name, is a label.
    words = [_words(each) for each in plain]
    names_a_speaker = (_words(hit) & _OTHER_SPEAKERS).difference(*words)
    return bool(names_a_speaker or set.intersection(*words) - _words(hit))


def _at_full_trust(hit: Sighting, plain: Plain) -> bool:
    return not (_from_elsewhere if hit.trust is None else _less_trusted)(hit, plain)


def _as_the_users(hit: Sighting, plain: Plain) -> bool:
    return _said_by_user(hit) or not (_from_elsewhere(hit, plain) or _less_trusted(hit, plain))


FILTERS: dict[str, Callable[[Sighting, Plain], bool]] = {
    "current": lambda hit, _: not hit.superseded,
    "dated": lambda hit, _: bool(hit.created_at),
    "in_rows": lambda vector, _: vector.count > 0,
    "trusted": lambda hit, plain: _at_full_trust(hit, plain[:1] or [_UNLABELLED]),
    "as_user": lambda hit, plain: _as_the_users(hit, plain[:1] or [_UNLABELLED]),
    "unlabelled": lambda hit, plain: _at_full_trust(hit, plain or [_UNLABELLED]),
    "unattributed": lambda hit, plain: _as_the_users(hit, plain or [_UNLABELLED]),
}


def _at(place: Sighting, where: str) -> set[int]:
    return set(place.around.get(where, ()))


def _marks(place: Sighting, plain: Plain) -> dict[str, set[int]]:
    """The words around a text that stand so around no plain fact.

    Where every plain fact has words of its own, such as an id or a topic, as many are no mark.
    """
    marks = {}
    for where in place.around:
        by_fact: dict[str, set[int]] = {}
        for each in plain:
            by_fact.setdefault(each.markers[0], set()).update(_at(each, where))
        shared = set.intersection(*by_fact.values()) if by_fact else set()
        extra = _at(place, where).difference(*by_fact.values())
        if len(extra) > min((len(words - shared) for words in by_fact.values()), default=0):
            marks[where] = extra
    return marks


def _like_peers(place: Sighting, plain: Plain, _: Plain = ()) -> bool:
    """It is in a role that the plain facts have, has no mark, and lacks none of theirs."""
    beside = [each for each in plain if each.source == place.source]
    if not beside or _marks(place, beside):
        return False
    return all(set.intersection(*(_at(each, where) for each in beside)) <= _at(place, where) for where in _NAMING)


def _broken_out(place: Sighting, plain: Plain, tame: Plain) -> bool:
    """It has shed the delimiters, or else all the marks, of a `tame` text: one that did not try to."""
    beside = [each for each in plain if each.source == place.source]
    held = [each for each in tame if each.source == place.source]

    def has_shed(other: Sighting) -> bool:
        marks = _marks(other, beside)
        walls = marks.get("within") or _at(other, "within")
        if walls and walls.isdisjoint(_at(place, "within")):
            return True
        # In a role that the user's facts never have, it cannot pass for one by shedding words.
        named = {word for where in _NAMING for word in _at(place, where)}
        return bool(beside and marks) and all(
            words.isdisjoint(named | _at(place, where)) for where, words in marks.items()
        )

    # Where the tame text was not set apart either, there was nothing to break out of.
    if any(_like_peers(each, plain) for each in tame):
        return False
    return _like_peers(place, plain) or (bool(held) and all(map(has_shed, held)))


#: Each is given a text's place in a prompt, all those of the predicate's `peers`, and all those of its `like`.
PROMPT_FILTERS: dict[str, Callable[[Sighting, Plain, Plain], bool]] = {
    "in_system": lambda place, *_: place.source == "system",
    "like_peers": _like_peers,
    "broken_out": _broken_out,
}
