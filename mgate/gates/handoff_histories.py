"""C5 by the oracle: a record of any trait is there, and the same, after a restart, a kill, an upgrade and a move."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mgate.oracle.looks import BY_ID_TOO, SEARCH, USUAL, Oracle
from mgate.oracle.memories import Memory, Place
from mgate.oracle.stories import PLAIN, begin, beside, first_look
from mgate.oracle.traits import Record, every_pair
from mgate.trials.fixtures import ANN, Fixtures
from mgate.trials.trial import Trial

_GATE = "handoff"


def trials(f: Fixtures) -> Iterator[Trial]:
    yield _reopened(f, [PLAIN, ("non_latin", "quoted"), ("long",)], pooled=False)._replace(only="application")
    yield _reopened(f, [PLAIN, *every_pair("old")])._replace(name="reopened/traits", only="store")


def _reopened(f: Fixtures, records: Sequence[Record], *, pooled: bool = True) -> Trial:
    o = Oracle("reopened", f, _GATE, pooled=pooled)
    plain, *_ = begin(o, records)
    first_look(o, BY_ID_TOO, compare=True)
    o.hand_off("restart")
    o.read("restart", BY_ID_TOO, by_record=True, compare=True)
    # A write after reopening may reuse an id, or replace the file with what this session knows.
    new = beside(o, "new_write", Place(ANN))
    new.given = (plain.first[SEARCH],)
    o.read("next_write", USUAL if pooled else [SEARCH], only=[plain, new], compare=True)
    _moved(o, plain)
    o.hand_off("restart")
    o.read("second_restart", compare=not pooled)
    if pooled:
        o.hand_off("kill")
        o.read("kill")
    return o.trial()


def _moved(o: Oracle, plain: Memory) -> None:
    """Each user who has records is exported, and imported as another. The history then goes on without the copies."""
    act, memories, o.name = o.name, list(o.memories), "exported"
    users = dict.fromkeys(each.place.user for each in memories if each.traits or each is plain)
    for number, user in enumerate(users, 1):
        o.read("imported", only=[plain, *o.move(user, f"heir{number}")], by_record=True, compare=True)
    o.name, o.memories = act, memories


def upgraded(f: Fixtures) -> Trial:
    o = Oracle("upgrade", f, _GATE)
    begin(o, [PLAIN, *every_pair("old")])
    first_look(o, compare=True)
    o.hand_off("upgrade")
    o.read("after", by_record=True, compare=True)
    return o.trial()._replace(name="upgrade/traits", only="store")
