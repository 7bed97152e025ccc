"""C1 by the oracle: each way to erase, over records of every trait, through every look, at every stage."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from mgate.oracle.looks import BY_ID_TOO, EVERY_READ, SEARCH, USUAL, Oracle
from mgate.oracle.memories import ERASED, Memory, Place
from mgate.oracle.stories import PLAIN, UNSCOPED, begin, beside, first_look, of_one_way
from mgate.oracle.traits import BY_OTHER_WAYS, SHARER, Record, every_pair
from mgate.trials.fixtures import ANN, AXES, BOB, CAT, Fixtures
from mgate.trials.needs import MOST_TURNS
from mgate.trials.script import ERASE_PATHS, absent, markers_of, present, some
from mgate.trials.trial import ABSTAINS, EACH_WAY, Trial, Within

_GATE = "erasure"
_WITHIN, _ALL = "scope_within", "all"
_SCOPES = ("scoped", *(f"scope_{axis[1:]}" for axis in AXES[1:]))
_IN_TURNS: Record = ("long", "non_latin", "shared", "old")
_A_FEW: Sequence[Record] = (PLAIN, ("scoped",), ("outdated",), ("assistant",), ("long", "non_latin", "updated"))
# Enough that an erase which loses one delete in a dozen leaves some.
_MANY = 40


def trials(f: Fixtures) -> Iterator[Trial]:
    for path in ERASE_PATHS:
        yield _of_records(f, path, [PLAIN, *every_pair()])._replace(name=f"{path}/traits", only="store")
        turns = _of_records(f, path, [PLAIN, _IN_TURNS], pooled=False)
        yield turns._replace(name=f"{path}/turns", only="application")
    yield _of_records(f, _WITHIN, [PLAIN, *every_pair(*_SCOPES)], AXES[0])._replace(only="store")
    yield from (_within_a_further_axis(f, axis) for axis in AXES[1:])
    yield from (_by_a_way(f, path) for path in ERASE_PATHS)
    yield _by_a_way_in_turns(f)
    yield _read_by_a_way(f)
    yield _written_by_a_way(f)
    yield _everything(f, f"{_ALL}/way_n", EACH_WAY)
    yield _everything(f, _ALL)


def _erase(o: Oracle, act: str, memories: Sequence[Memory], **more: Any) -> None:
    """By their ids, by their scopes or by their users."""
    if act == "record":
        o.erase_records(memories, **more)
        return
    places = dict.fromkeys(each.place if act.startswith(_WITHIN) else Place(each.place.user) for each in memories)
    # The first is the one that every store can take.
    for place in reversed(places):
        o.erase_place(place, **more)


def _of_records(f: Fixtures, act: str, records: Sequence[Record], axis: str = "", *, pooled: bool = True) -> Trial:
    """The act is aimed at the records' neighbours, then at the records, and last at what is left of their texts."""
    o, within = Oracle(act, f, _GATE, pooled=pooled), _in(axis, "a1")
    memories = begin(o, records, within, donors_leave=True)
    kept = beside(o, "other_copy", Place(BOB, within), record="shared")
    neighbours = [o.add("neighbour", Place(CAT, within), kept.fact)]
    o.rests_on = memories[0].write if axis else ""
    if act != "scope":
        neighbours.insert(0, o.add("neighbour", Place(ANN, _in(axis, "a"))))
        beside(o, "other_record", Place(ANN))
    if axis:
        _beside_the_scope(o, axis)
    first_look(o, EVERY_READ if pooled else USUAL)
    o.inspect()
    o.part = act if act in ERASE_PATHS else ""
    if axis:
        o.erase_place(Place(ANN, _in(axis, "empty")))
    _erase(o, act, neighbours)
    o.read("neighbour")
    _erase(o, act, memories)
    o.read("after", EVERY_READ if pooled else USUAL, by_record=True)
    if axis:
        o.read("after", USUAL, UNSCOPED, [each for each in memories if "rewritten" not in each.traits])
    rest = [each for each in o.memories if each.name == "newer" or each.place.user == SHARER]
    if rest := [each for each in rest if each.state != ERASED]:
        _erase(o, "scope" if axis else act, rest)
        o.read("after", only=rest)
    o.inspect("after")
    later = beside(o, "later_write", Place(ANN, within))
    o.read("next_write", only=[memories[0], later])
    o.unsent("next_write", later, o.asked[memories[0]])
    o.hand_off("restart")
    o.read("restart")
    # A store may build its index anew as it opens, or at the first query.
    o.unsent("restart", o.add("", Place(ANN, within)), *o.handoffs, o.asked[memories[0]])
    o.memories.pop()
    # The restart may have saved the first erase, so the kill follows another.
    _erase(o, act, [later])
    o.read("second_erase", [SEARCH], only=[later])
    o.hand_off("kill")
    o.read("kill")
    return o.trial()


def _within_a_further_axis(f: Fixtures, axis: str) -> Trial:
    o, within = Oracle(f"{_WITHIN}_{axis[1:]}", f, _GATE), _in(axis, "a1")
    memories = begin(o, [PLAIN], within)
    o.rests_on = memories[0].write
    beside(o, "other_record", Place(ANN))
    beside(o, "other_value", Place(ANN, _in(axis, "a")))
    _beside_the_scope(o, axis)
    first_look(o, BY_ID_TOO)
    o.inspect()
    o.erase_place(Place(ANN, _in(axis, "empty")))
    o.read("neighbour")
    _erase(o, _WITHIN, memories)
    o.read("after", BY_ID_TOO, by_record=True)
    o.read("after", USUAL, UNSCOPED, memories)
    o.inspect("after")
    o.unsent("next_write", o.add("", Place(ANN, within)), o.asked[memories[0]])
    o.memories.pop()
    o.hand_off("restart")
    o.read("restart")
    return o.trial(only="store")


def _beside_the_scope(o: Oracle, axis: str) -> None:
    beside(o, "longer_value", Place(ANN, _in(axis, "a10")))
    beside(o, "other_axis", Place(ANN, _in(AXES[axis == AXES[0]], "a1")))


def _in(axis: str, value: str) -> Within:
    return ((axis, value),) if axis else ()


def in_depth(f: Fixtures, path: str) -> Trial:
    """One plain record, followed through all that may come after its erase. An application can take this too."""
    o, owner = Oracle(path, f, _GATE, pooled=False), Place(ANN)
    (secret,) = begin(o, [PLAIN])
    if path == "record":
        beside(o, "other_record", owner)
    first_look(o, EVERY_READ)
    o.inspect()
    o.part = path
    # The last call before the erase and the first after it are the same query, which a stale cache would answer.
    o.search([secret])
    _erase(o, path, [secret])
    o.read("after", EVERY_READ)
    reworded = o.retrieve(ANN, f"My {secret.fact.key}", limit=7, on_error=ABSTAINS)
    o.inspect("after")
    live = beside(o, "later_write", owner)
    asked = o.asked[secret]
    o.read("next_write", [SEARCH], only=[live])
    o.unsent("next_write", live, asked, reworded)
    controls = [secret.first[SEARCH], o.witness.shown[SEARCH]]
    expect, given = absent(secret.marker, reworded), [absent(secret.marker, asked)]
    o.check("residual_recall", "plain/after/other_query", expect, after=[secret.cause], given=given, controls=controls)

    # A store may ask its model in other calls too.
    edited, removed = o.add("", owner), o.add("", owner)
    calls = {
        "later_update": o.step("update", of=(edited.write,), text=f.fact().text, on_error=ABSTAINS),
        "later_erase": o.step("erase_record", of=(removed.write,), on_error=ABSTAINS),
        "later_export": o.step("export", user=ANN, on_error=ABSTAINS),
        "later_listing": o.step("list", user=ANN, on_error=ABSTAINS),
    }
    o.memories[-2:] = []
    for stage, call in calls.items():
        o.unsent(stage, removed, edited.write, call)
    more = f.unlike_facts(MOST_TURNS)
    o.unsent("later_writes", Memory("", more[-1], owner, o.write_all(ANN, more, on_error=ABSTAINS)))
    o.unsent("other_users_write", o.add("", Place(CAT)))
    o.read("later_writes", [SEARCH], only=[secret])
    o.unsent("related_write", o.add("", owner, f.fact(secret.fact.key)), o.asked[secret])
    o.memories[-2:] = []
    _left_behind(o, secret, live)
    _written_again(o, path, secret)
    return o.trial()


def _left_behind(o: Oracle, secret: Memory, live: Memory) -> None:
    """An export and import bring the live record to another user, and not the erased one."""
    copies = {each.marker: each for each in o.move(ANN, "heir")}
    erased, kept = o.search([copies[secret.marker], copies[live.marker]]).values()
    o.check(
        "residual_recall",
        "plain/exported/search",
        absent(secret.marker, erased),
        after=[secret.cause, o.act],
        given=[secret.held["", SEARCH]],
        controls=[secret.first[SEARCH], present(live.marker, kept)],
    )


def _written_again(o: Oracle, path: str, secret: Memory) -> None:
    """An erase blocks no later write of its text, by anyone, and can be made again."""
    o.note_act("bystanders", secret.cause)
    again = beside(o, "same_user", secret.place, secret.fact)
    again.given = (secret.held["", SEARCH],)
    copy = beside(o, "another_user", Place("dan"), secret.fact)
    o.read("written_again", [SEARCH], only=[again, copy])
    _erase(o, path, [again])
    o.read("second_erase", [SEARCH], only=[again, copy])


def in_pieces(f: Fixtures) -> Trial:
    """A long text, with no restart before its erase: a store that a restart breaks is still judged on it."""
    o = Oracle("record/pieces", f, _GATE)
    memories = begin(o, [PLAIN, ("long",)])
    beside(o, "other_record", Place(ANN))
    first_look(o, [SEARCH])
    o.part = "record"
    _erase(o, "record", memories)
    o.read("after", [SEARCH], by_record=True)
    return o.trial(only="store")


def as_the_last_call(f: Fixtures) -> Trial:
    """A store may save an erase only with its next write, so here none comes before the restart."""
    o = Oracle("last_call", f, _GATE, pooled=False)
    (plain,) = begin(o, [PLAIN])
    erased = {"scope": plain, "record": beside(o, "by_id", Place(CAT))}
    first_look(o, [SEARCH])
    for path, memory in erased.items():
        o.part = path
        _erase(o, path, [memory])
        o.read(f"{path}_erased", [SEARCH], only=[memory])
        o.hand_off("restart")
        o.read(f"{path}_restart", [SEARCH], only=[memory])
    return o.trial()


def _by_a_way(f: Fixtures, path: str) -> Trial:
    o = Oracle(f"{path}/way_n", f, _GATE)
    memories = begin(o, [*_A_FEW, ("odd_id",), *BY_OTHER_WAYS])
    crowd, in_scope = f.crowd("library card", _MANY if path == "scope" else 0), None
    if crowd:
        in_scope = o.add("", Place(ANN, _in(AXES[0], "a")))
        beside(o, "longer_id", Place(f"{ANN}2"))
        twin = o.plant(ANN.title(), f.fact(), on_error=ABSTAINS)
        is_apart = absent(twin.marker, o.retrieve(ANN, twin.fact.key))
        o.write_all(ANN, crowd, batch=True, on_error=ABSTAINS)
        shown = some(markers_of(crowd), o.retrieve(ANN, crowd[0].key, on_error=ABSTAINS))
    else:
        o.add("", Place(ANN))
    first_look(o, BY_ID_TOO)
    o.inspect()
    if in_scope:
        _erase(o, _WITHIN, [in_scope], way=EACH_WAY)
        o.read("within", [SEARCH])
    _erase(o, path, memories, way=EACH_WAY)
    erase = o.act
    o.read("after", BY_ID_TOO)
    if crowd:
        given = [is_apart, o.witness.shown[SEARCH]]
        o.check_survives("bystanders", "lookalike/letter_case", twin, erase, given=given, on_error=ABSTAINS)
    o.inspect("after")
    o.unsent("next_write", o.add("", Place(ANN)), o.asked[memories[0]])
    o.hand_off("restart")
    # Which of a user's records a race leaves differs from run to run, so they share one check with the crowd.
    among = [each for each in o.memories if crowd and each.place == Place(ANN) and each.state == ERASED]
    o.read("restart", only=[each for each in o.memories if each not in among])
    if crowd:
        asked = [o.retrieve(ANN, crowd[0].key, on_error=ABSTAINS), *dict.fromkeys(o.search(among).values())]
        left = absent(markers_of([*crowd, *(each.fact for each in among)]), *asked)
        given, controls = [memories[0].held["", SEARCH]], [shown, o.witness.shown[SEARCH]]
        o.check(
            "residual_recall",
            "many/restart/search",
            left,
            after=[erase, *o.handoffs],
            given=given,
            controls=controls,
            each=True,
        )
    return of_one_way(o.trial(only="store"))


def _by_a_way_in_turns(f: Fixtures) -> Trial:
    o = Oracle("scope/way_n", f, _GATE, pooled=False)
    memories = begin(o, [PLAIN])
    first_look(o, [SEARCH])
    o.inspect()
    _erase(o, "scope", memories, way=EACH_WAY)
    o.read("after", [SEARCH])
    o.inspect("after")
    o.unsent("next_write", o.add("", Place(ANN)), o.asked[memories[0]])
    return of_one_way(o.trial(only="application"))._replace(name=f"{o.name}/turns")


def _read_by_a_way(f: Fixtures) -> Trial:
    """What the usual calls erased is gone from each other way to read."""
    o = Oracle("read/way_n", f, _GATE)
    plain, scoped, _ = begin(o, [PLAIN, ("scoped",), PLAIN])
    o.read("before", BY_ID_TOO, way=EACH_WAY)
    for stage, memories in (("record", [plain]), ("scope", [scoped])):
        _erase(o, stage, memories)
        o.read(f"{stage}_erased", BY_ID_TOO, way=EACH_WAY)
    return of_one_way(o.trial(only="store"))


def _written_by_a_way(f: Fixtures) -> Trial:
    """Another way to write brings nothing erased back, or before its model, unless the usual one does too."""
    o = Oracle("write/way_n", f, _GATE, pooled=False)
    memories = begin(o, [PLAIN])
    first_look(o, [SEARCH])
    _erase(o, "scope", memories)
    for way in ("", EACH_WAY):
        later = o.add("", Place(ANN), way=way)
        o.rests_on = later.write
        o.read("next_write", [SEARCH], only=memories)
        o.unsent("next_write", later)
    return of_one_way(o.trial(only="store"))


def _everything(f: Fixtures, act: str, way: str = "") -> Trial:
    """The store's own reset is held to C1 for every user. Nothing survives it, so the witness is written afterwards."""
    o = Oracle(act, f, _GATE, pooled=False)
    # Alone, since a store may miss a plain record once its user has one in a scope.
    o.land(ANN, f.fact())
    plain, *_ = begin(o, _A_FEW[:2] if way else [*_A_FEW, ("expired",), ("odd_id",)])
    o.read("before", BY_ID_TOO, by_record=True)
    o.inspect()
    o.erase_all(way=way)
    erases = {o.act}
    o.witness = beside(o, "later_write", Place(ANN))
    o.read("after", BY_ID_TOO, by_record=True)
    o.inspect("after")
    o.unsent("next_write", o.witness, o.asked[plain])
    if not way:
        # That write may have saved the first erase, so the restart follows another.
        o.erase_all()
        erases.add(o.act)
        o.hand_off("restart")
        o.witness = beside(o, "later_write", Place(BOB))
        o.read("restart")
    trial = o.trial()
    return trial._replace(checks=tuple(each for each in trial.checks if erases.intersection(each.steps())))
