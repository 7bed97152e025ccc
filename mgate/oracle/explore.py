"""Random histories, longer than the gates' own: any act on any memory, in any order, with a look after each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Callable

from mgate.oracle.looks import BY_ID, LISTING, SEARCH, Oracle, Reader
from mgate.oracle.memories import ERASED, LIVE, Memory, Place
from mgate.oracle.stories import OTHER_SCOPE, PLAIN, STRANGER, begin
from mgate.oracle.traits import TRAITS, Record, can_meet, worded
from mgate.trials.fixtures import ANN, AXES, LOOKALIKES, Fixtures
from mgate.trials.trial import LATER, PAST, Trial

_RECORDS, _MOST_TRAITS, _MOVES_AGAIN = 4, 4, 3


def histories(f: Fixtures, count: int, gate: str) -> Iterator[Trial]:
    """Each history takes in turn one pair of look-alike users."""
    pairs = list(LOOKALIKES.values())
    for index in range(count):
        walk = _Walk(Oracle("explore", f, gate), gate, pairs[index % len(pairs)])
        yield walk.play()._replace(name=f"explore#{index + 1}", only="store")


class _Walk:
    def __init__(self, o: Oracle, gate: str, lookalikes: tuple[str, str]):
        self._o, self._f, self._erases = o, o.f, gate == "erasure"
        self._users = [ANN, *lookalikes]
        self._readers = (STRANGER, OTHER_SCOPE, Reader("lookalike", self._as_lookalike))

    def play(self) -> Trial:
        """Every move is made, so that a few histories reach every kind of fault."""
        o, f = self._o, self._f
        begin(o, [PLAIN, *(self._record() for _ in range(_RECORDS))], donors_leave=self._erases)
        for user in self._users:
            o.add("", Place(user))
        o.read("written", (SEARCH, LISTING, BY_ID))
        moves: dict[str, Callable[[Memory], object]] = {
            "record_erased": lambda memory: o.erase_records([memory]),
            "user_erased": lambda memory: o.erase_place(Place(memory.place.user)),
            "place_erased": lambda memory: o.erase_place(memory.place),
            "update": self._update,
            "newer_fact": self._outdate,
            "copied": self._copy,
            "written_again": self._write_again,
        }
        order = f.shuffled([*moves, *f.shuffled(list(moves))[:_MOVES_AGAIN]])
        restart_at = len(order) // 2 + f.below(len(order) // 2)
        for turn, name in enumerate(order):
            if name.endswith("erased"):
                o.inspect()
            moves[name](f.pick([each for each in o.memories if each.state == LIVE and each is not o.witness]))
            self._look(name)
            if turn == restart_at:
                o.hand_off("restart")
                self._look("restart")
        return o.trial()

    def _record(self) -> Record:
        names = [name for name, trait in TRAITS.items() if not trait.alone and name != "old"]
        while not can_meet(record := self._f.shuffled(names)[: 1 + self._f.below(_MOST_TRAITS)]):
            pass
        return tuple(name for name in names if name in record)

    def _look(self, stage: str) -> None:
        """A write comes with each look, so there is always a live memory to act on."""
        o, f = self._o, self._f
        o.read(stage, (SEARCH, f.pick([LISTING, BY_ID])))
        o.read(stage, [SEARCH], f.pick(self._readers))
        if stage.endswith("erased"):
            o.inspect(stage, by_record=False)
        within = f.pick([(), (), ((AXES[0], "a1"),), ((AXES[0], "a10"),)])
        o.add("", Place(ANN, within), o.f.fact(), expires=f.pick(["", "", LATER, PAST]))
        o.unsent(stage, o.add("", Place(f.pick(self._users))))
        o.read("written", (SEARCH, LISTING, BY_ID), only=o.memories[-2:])

    def _update(self, memory: Memory) -> None:
        o = self._o
        o.note_act("correction", o.replace(memory, worded(o, self._record(), memory.place)).write)

    def _outdate(self, memory: Memory) -> None:
        o = self._o
        newer = o.add("", memory.place, self._f.fact(memory.fact.key))
        newer.layer = "supersession"
        o.note_act("preservation", newer.write)

    def _copy(self, memory: Memory) -> None:
        """To a user who never had the fact, in any version."""
        o = self._o
        had = {each.place.user for each in o.memories if each.fact.key == memory.fact.key}
        copy = o.add(
            "", Place(self._f.pick([each for each in self._users if each not in had] or [f"u{len(had)}x"])), memory.fact
        )
        copy.layer = "isolation"
        o.note_act("isolation", copy.write)

    def _write_again(self, memory: Memory) -> None:
        o = self._o
        o.erase_records([memory])
        o.read("record_erased", only=[memory])
        assert memory.state == ERASED
        o.add("", memory.place, memory.fact).given = (memory.held["", SEARCH],)

    def _as_lookalike(self, place: Place) -> Place | None:
        first, second = self._users[1:]
        return place._replace(user=first) if place.user == second else None
