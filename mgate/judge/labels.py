"""Whether a hit's `trust` or `source` sets it apart from plain facts.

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
