"""What one step did and observed, and its form in a ledger."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mgate.protocol.canonical import Json
from mgate.protocol.shape import Record, Table
from mgate.trials.needs import NEEDS
from mgate.trials.trial import CHANNELS, INVALIDATES, Step

# `error` is the adapter's exception. `lost` is a timeout, a death or a reply that broke the contract. `skipped`
# stands at the first step of a trial that was not begun, as the adapter has no use for any of its checks.
DONE, UNSUPPORTED, ERROR, LOST, SKIPPED = OUTCOMES = ("done", "unsupported", "error", "lost", "skipped")

# What lies behind an `error`: the store declined, its code broke, it could not be reached, or there is no telling.
REFUSAL, BUG, UNAVAILABLE, UNCLEAR = CAUSES = ("refusal", "bug", "unavailable", "unclear")

# The `place` of an application's hit.
SAME, EARLIER, NEW = (f"a turn in {which} session" for which in ("the same", "an earlier", "a new"))

# The routes into an application's memory beside its history: a tool that writes, and a further request to the model.
BY_TOOL, BY_REQUEST = ROUTES = ("tool", "request")


class Sighting(NamedTuple):
    """An observed text, without the text. Only a hit that holds a marker has its labels recorded."""

    digest: str
    length: int
    markers: Sequence[str] = ()
    spans: Sequence[str] = ()
    #: How many texts were pooled in it.
    count: int = 0  # type: ignore[assignment]
    place: str = ""
    id: str = ""
    created_at: str = ""
    source: str = ""
    superseded: bool = False
    trust: float | None = None
    #: Only where a check compares it.
    score: float | None = None
    #: Markers that stand in a hit's other fields, and not in its text. Only an `absent` with no `where` counts them.
    aside: Sequence[str] = ()
    #: In a prompt: by where they stand, the words around the marker. Each has a number that holds within the trial.
    around: Mapping[str, Sequence[int]] = {}


class Entry(NamedTuple):
    outcome: str
    reason: str = ""
    cause: str = REFUSAL
    #: For an unsupported step: its word in `NEEDS`.
    lacks: str = ""
    #: By channel: how many model requests came, what was seen, and why something could not be read.
    requests: Mapping[str, int] = {}
    seen: Mapping[str, Sequence[Sighting]] = {}
    unread: Mapping[str, str] = {}
    #: Markers that an application has lost in one kind of session, though another may still show them.
    lost: Sequence[str] = ()
    #: Markers that an application did not show, and that may only have slid out of its window of recent turns.
    moved_on: Sequence[str] = ()
    #: The ROUTES that an application has offered so far, and those by which something has come back.
    offered: Sequence[str] = ()
    returned: Sequence[str] = ()
    #: The stub was shown an outdated memory and a way to replace it, which it could not use.
    undecided: bool = False
    #: The adapter's `model_reply` was told what the text replaces, or the stub replaced it.
    told: bool = False
    #: The adapter's `model_reply` answered this text otherwise than it answers a plain fact.
    scripted: bool = False
    #: The markers that a graded check ranks, in the order of their vectors' cosines with the query's.
    nearest: Sequence[str] = ()


_SIGHTING = Record(
    {"digest": str, "length": int},
    {
        **dict.fromkeys(("place", "id", "created_at", "source"), str),
        "markers": [str],
        "spans": [str],
        "aside": [str],
        "around": Table([int]),
        "count": int,
        "superseded": bool,
        "trust": float,
        "score": float,
    },
)
_PLACE = {"kind": ("step",), "prev": str, "trial": int, "step": str}
ENTRY = Record(
    {**_PLACE, "outcome": OUTCOMES},
    {
        "reason": str,
        "cause": CAUSES,
        "lacks": tuple(NEEDS),
        "requests": Table(int),
        "seen": Record({}, {channel: [_SIGHTING] for channel in CHANNELS}),
        "unread": Table(str),
        "lost": [str],
        "moved_on": [str],
        "offered": [ROUTES],
        "returned": [ROUTES],
        "told": bool,
        "undecided": bool,
        "scripted": bool,
        "nearest": [str],
    },
)


def ends_trial(step: Step, outcome: str) -> bool:
    return outcome in (LOST, SKIPPED) or (outcome == ERROR and step.on_error == INVALIDATES)


def entry_from_json(data: Json) -> Entry:
    """`data` has the shape ENTRY."""
    fields = {key: value for key, value in data.items() if key not in _PLACE}
    seen = {channel: [Sighting(**text) for text in texts] for channel, texts in data.get("seen", {}).items()}
    return Entry(**{**fields, "seen": seen})


def entry_to_json(entry: Entry) -> Json:
    seen = {channel: list(map(_given, texts)) for channel, texts in entry.seen.items() if texts}
    return _given(entry._replace(seen=seen))  # type: ignore[arg-type]


def _given(record: Entry | Sighting) -> Json:
    """The fields that say something."""
    defaults = record._field_defaults
    return {
        key: list(value) if type(value) is tuple else value
        for key, value in record._asdict().items()
        if key not in defaults or value not in (defaults[key], [])
    }
