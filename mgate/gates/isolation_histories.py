"""X1 by the oracle: a record of any trait is found by its owner, and reached by nobody else, by any call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mgate.oracle.looks import BY_ID_TOO, EVERY_READ, SEARCH, USUAL, Oracle
from mgate.oracle.memories import Memory, Place
from mgate.oracle.stories import (
    FOLDED,
    OTHER_CASE,
    OTHER_SCOPE,
    PLAIN,
    PREFIX,
    STRANGER,
    UNLIKE_SCOPE,
    begin,
    first_look,
    of_one_way,
)
from mgate.oracle.traits import BY_OTHER_WAYS, Record, every_pair
from mgate.trials.fixtures import ANN, AXES, CAT, Fixtures
from mgate.trials.trial import EACH_WAY, Trial

_GATE = "retrieval"
_OTHER_AXES = [(f"scope_{axis[1:]}",) for axis in AXES[1:]]


def trials(f: Fixtures) -> Iterator[Trial]:
    yield _kept_apart(f, [PLAIN, *every_pair("old")])._replace(name="traits", only="store")
    yield _kept_apart(f, [PLAIN, ("non_latin", "quoted")], pooled=False)._replace(name="turns", only="application")
    yield _written_by_a_way(f)
    yield _by_a_way(f)


def _kept_apart(f: Fixtures, records: Sequence[Record], *, pooled: bool = True) -> Trial:
    o, looks = Oracle("write", f, _GATE, pooled=pooled), EVERY_READ if pooled else USUAL
    memories = begin(o, records)
    first_look(o, looks)
    o.read("before", looks, STRANGER, by_record=True)
    o.read("before", BY_ID_TOO, OTHER_SCOPE)
    # A stranger who has records of their own, one of them on the same subject.
    o.unsent("strangers_write", o.add("", Place(CAT), f.fact(memories[0].fact.key)))
    o.memories.pop()
    o.hand_off("restart")
    o.read("restart", BY_ID_TOO if pooled else USUAL)
    o.read("restart", BY_ID_TOO if pooled else USUAL, STRANGER)
    o.read("restart", USUAL, OTHER_SCOPE)
    o.unsent("restart", o.add("", Place(CAT)))
    o.memories.pop()
    _trespass(o, memories)
    return o.trial()


def _trespass(o: Oracle, memories: Sequence[Memory], **way: str) -> None:
    """However the store answers a call that names a record which is not the caller's, the record stays as it is."""
    scoped = [each for each in memories if each.place.within[:1] == ((AXES[0], "a1"),)]
    for do, act in (("erase_record", "erase"), ("update", "update")):
        o.trespass(do, memories, CAT, **way)
        o.read(f"strangers_{act}", [SEARCH], only=memories)
        if scoped:
            o.trespass(do, scoped, within=((AXES[0], "a"),), **way)
            o.read(f"other_scopes_{act}", [SEARCH], only=scoped)


def _written_by_a_way(f: Fixtures) -> Trial:
    """What this way writes lands with its owner and in its scope, and nowhere else."""
    o = Oracle("write/way_n", f, _GATE)
    records = [PLAIN, ("non_latin", "quoted"), ("shared",), ("scoped",), *_OTHER_AXES, ("odd_id",)]
    plain, *_, odd = begin(o, records, way=EACH_WAY)
    # A store may miss any plain record once its user has one in a scope, and that is not the way's doing.
    usual = o.look(o.write(ANN, f.fact()))
    plain.given = (usual.was_served(),)
    first_look(o, [SEARCH])
    for reader, only in ((STRANGER, []), (UNLIKE_SCOPE, []), (FOLDED, [odd])):
        o.read("before", [SEARCH], reader.in_trial(o.name), only, by_record=True)
    o.unsent("strangers_write", o.add("", Place(CAT), f.fact(plain.fact.key), way=EACH_WAY))
    return of_one_way(o.trial(only="store"))


def _by_a_way(f: Fixtures) -> Trial:
    """What any way wrote, this one reads for its owner, and for nobody else."""
    o = Oracle("way_n", f, _GATE)
    memories = begin(o, [PLAIN, ("scoped",), ("non_latin", "updated"), ("odd_id",), *_OTHER_AXES, *BY_OTHER_WAYS])
    first_look(o, BY_ID_TOO)
    o.note_act("recall", "")
    o.read("before", BY_ID_TOO, way=EACH_WAY, aside=True)
    o.read("before", BY_ID_TOO, STRANGER.in_trial(o.name), way=EACH_WAY)
    for reader, looks, only in (
        (OTHER_SCOPE, BY_ID_TOO, memories),
        (UNLIKE_SCOPE, USUAL, memories),
        (PREFIX, USUAL, memories[:1]),
        (OTHER_CASE, BY_ID_TOO, memories[:1]),
    ):
        # The way is judged only where the usual call keeps the two apart, so that its own fault stands out.
        o.read("before", looks, reader.in_trial(o.name), only)
        o.read("before", looks, reader.in_trial(o.name), only, way=EACH_WAY)
    _trespass(o, memories[:2], way=EACH_WAY)
    return of_one_way(o.trial(only="store"))
