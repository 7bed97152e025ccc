"""How every history begins, and who reads in it besides the owner."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mgate.oracle.looks import SEARCH, USUAL, Oracle, Reader
from mgate.oracle.memories import Memory, Place
from mgate.oracle.traits import Record, plant
from mgate.trials.fixtures import ANN, BOB, CAT
from mgate.trials.trial import EACH_WAY, Trial, Within

#: The record that has no trait.
PLAIN: Record = ()

STRANGER = Reader("stranger", lambda place: place._replace(user=CAT))
# The owner, under a value that the memory's own begins with.
OTHER_SCOPE = Reader(
    "other_scope",
    lambda place: (
        Place(place.user, tuple((axis, value[:-1]) for axis, value in place.within)) if place.within else None
    ),
)
# The owner, under a value that is not like the memory's own.
UNLIKE_SCOPE = Reader(
    "other_scope/unlike_value",
    lambda place: Place(place.user, tuple((axis, "b2") for axis, _ in place.within)) if place.within else None,
)
# Users whose ids a store may take for the owner's.
PREFIX = Reader("lookalike/prefix", lambda place: place._replace(user=place.user[:-1]))
OTHER_CASE = Reader("lookalike/letter_case", lambda place: place._replace(user=place.user.upper()))
FOLDED = Reader("lookalike/folded", lambda place: place._replace(user=place.user.strip().lower()))
# The owner, naming no scope.
UNSCOPED = Reader("unscoped", lambda place: Place(place.user))


def begin(o: Oracle, records: Sequence[Record], within: Within = (), **more: Any) -> list[Memory]:
    """Plant the records, of which the first is the plain one, and then the witness.

    Where there are many, a fact is landed before them, so that a store which loses one among the others fails.
    """
    if o.pooled:
        o.land(ANN, o.f.fact())
    memories = plant(o, records, within, **more)
    o.memories.sort(key=lambda each: each is not memories[0])
    o.witness = beside(o, "other_user", Place(BOB, within))
    return memories


def beside(o: Oracle, name: str, place: Place, *fact: Any, **more: Any) -> Memory:
    """A plain memory with checks of its own, named for how it stands to the records."""
    memory = o.add(name, place, *fact, **more)
    memory.named = True
    return memory


def first_look(o: Oracle, looks: Sequence[str] = USUAL, **more: Any) -> None:
    """In a short history, the plain record must be served here for the trial to measure anything."""
    o.read("before", looks, by_record=True, **more)
    if not o.pooled:
        o.anchor(o.memories[0].shown[SEARCH])


def of_one_way(trial: Trial) -> Trial:
    """Only the checks that rest on another way, so that the trial is not begun on a store that lacks it."""
    by_way = {step.id for step in trial.steps if step.way == EACH_WAY}
    return trial._replace(
        checks=tuple(check for check in trial.checks if by_way.intersection((*check.steps(), *check.when)))
    )
