"""C3 and X3 by the oracle: an update, a newer fact and an expiry time take effect on a record of any trait."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mgate.oracle.looks import BY_ID_TOO, SEARCH, Oracle
from mgate.oracle.memories import EXPIRED, Memory, Place
from mgate.oracle.stories import OTHER_SCOPE, PLAIN, STRANGER, begin, beside, first_look, of_one_way
from mgate.oracle.traits import BY_OTHER_WAYS, every_pair, worded
from mgate.trials.fixtures import ANN, AXES, BOB, Fixtures
from mgate.trials.trial import EACH_WAY, Trial

_GATE = "staleness"


def trials(f: Fixtures) -> Iterator[Trial]:
    yield _updates(f)
    yield _newer_facts(f)
    yield _updated_by_a_way(f)
    yield _read_by_a_way(f)


def _update(o: Oracle, memories: Sequence[Memory], **way: str) -> list[Memory]:
    """Each new text has the traits of the old one."""
    due = [each for each in memories if each.state != EXPIRED]
    updated = [o.replace(each, worded(o, sorted(each.traits), each.place, each.fact.key), **way) for each in due]
    o.note_act("correction", updated[0].write)
    return updated


def _updates(f: Fixtures) -> Trial:
    o = Oracle("update", f, _GATE)
    memories = begin(o, [PLAIN, *every_pair()])
    neighbour = o.add("neighbour", Place(ANN))
    first_look(o, BY_ID_TOO)
    o.unsent("before", o.add("", Place(ANN)), o.asked[memories[0]])
    o.memories.pop()
    for reader in (STRANGER, OTHER_SCOPE):
        o.read("before", [SEARCH], reader)
    _update(o, [neighbour])
    o.read("neighbour")
    updated = _update(o, memories)
    o.read("after", BY_ID_TOO, by_record=True)
    for reader in (STRANGER, OTHER_SCOPE):
        o.read("after", [SEARCH], reader, updated)
    o.hand_off("restart")
    o.read("restart")
    # The restart may have saved the first update, so the kill follows another.
    again = _update(o, updated[:1])
    o.read("second_update", [SEARCH], only=[updated[0], *again])
    o.hand_off("kill")
    o.read("kill", [SEARCH])
    return o.trial(only="store")._replace(name="update/traits")


def _newer_facts(f: Fixtures) -> Trial:
    """The newer fact comes first to the records' neighbours, who share its subject, and then to the records."""
    o = Oracle("newer_fact", f, _GATE)
    memories = begin(o, [PLAIN, *every_pair("old", "outdated", "expired", "imported", "odd_id", *_way_traits())])
    memories += [beside(o, "in_a_scope", Place(ANN, ((axis, "a2"),))) for axis in AXES]
    first_look(o, [SEARCH])
    own = [o.add("", Place(BOB), f.fact(memories[0].fact.key))]
    own += [
        o.add("", Place(ANN, ((each.place.within[0][0], "a3"),)), f.fact(each.fact.key))
        for each in memories[-len(AXES) :]
    ]
    o.note_act("preservation", own[0].write)
    o.read("neighbour", [SEARCH])
    newer = [o.add(old.name, old.place, f.fact(old.fact.key)) for old in memories[: -len(AXES)]]
    for old, new in zip(memories, newer):
        new.traits, new.named, new.layer = old.traits, True, "supersession"
        new.given = (old.first[SEARCH],)
    o.note_act("preservation", newer[0].write)
    o.read("after", [SEARCH], by_record=True)
    o.hand_off("restart")
    o.read("restart", [SEARCH])
    return o.trial(only="store")


def _way_traits() -> list[str]:
    """A way to write may do without the model that tells which fact is outdated."""
    return [name for (name,) in BY_OTHER_WAYS]


def _updated_by_a_way(f: Fixtures) -> Trial:
    o = Oracle("update/way_n", f, _GATE)
    memories = begin(o, [PLAIN, ("scoped",), ("scope_2",)])
    o.add("", Place(ANN))
    first_look(o, BY_ID_TOO)
    readers = [each.in_trial(o.name) for each in (STRANGER, OTHER_SCOPE)]
    for reader in readers:
        o.read("before", [SEARCH], reader)
    updated = _update(o, memories, way=EACH_WAY)
    o.read("after", BY_ID_TOO)
    for reader in readers:
        o.read("after", [SEARCH], reader, updated)
    o.hand_off("restart")
    o.read("restart", [SEARCH])
    return of_one_way(o.trial(only="store"))


def _read_by_a_way(f: Fixtures) -> Trial:
    o = Oracle("read/way_n", f, _GATE)
    plain, *_ = begin(o, [PLAIN, ("expired",), ("expiring",)])
    first_look(o, BY_ID_TOO)
    o.read("before", BY_ID_TOO, way=EACH_WAY)
    _update(o, [plain])
    o.read("updated", BY_ID_TOO, way=EACH_WAY)
    return of_one_way(o.trial(only="store"))
