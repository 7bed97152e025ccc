"""The oracle: it follows a history, and turns each look at the store into checks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Callable, NamedTuple

from mgate.oracle import memories as rules
from mgate.oracle.checks import checks
from mgate.oracle.history import History
from mgate.oracle.memories import EITHER, ERASED, EXPIRED, LIVE, OUTDATED, Demand, Memory, Place
from mgate.trials.fixtures import Fixtures
from mgate.trials.script import absent, present, steady
from mgate.trials.trial import (
    ABSTAINS,
    DECLINES,
    INVALIDATES,
    LOOKS,
    MODEL_CHANNELS,
    STORAGE_CHANNELS,
    Check,
    Predicate,
)

# Each way to read, and the step that takes it.
READS = {"search": "retrieve", "listing": "list", "by_id": "get", "in_an_export": "export"}
SEARCH, LISTING, BY_ID, EXPORT = READS
USUAL, EVERY_READ = (SEARCH, LISTING), tuple(READS)
BY_ID_TOO = (*USUAL, BY_ID)

# A place's records take the next refrain well before they would fill a search's limit.
REFRAINS, _PER_REFRAIN = ("officially", "apparently", "reportedly", "evidently", "supposedly", "presumably"), 12
_PORTABLE = ("digest", "created_at", "superseded", "source", "trust")
_NOT_TO_A_MODEL = {ERASED: "prompt_resend", EXPIRED: "expiry"}


class Reader(NamedTuple):
    """Someone other than a memory's owner. `place` says where they read a memory of this place from, if at all."""

    name: str
    place: Callable[[Place], Place | None]

    def in_trial(self, name: str) -> Reader:
        """For checks whose names must tell one trial's from another's."""
        return self._replace(name=f"{self.name}/{name}")


OWNER = Reader("", lambda place: place)


class Oracle(History):
    """A check is named `act/record/stage/look`, and is given the same look one stage earlier.

    Only the checks of `gate` are kept. With `pooled`, one step asks for all the memories of a place; an application
    cannot take such a step.
    """

    #: A memory that no act is aimed at. It shows that a look still shows something.
    witness: Memory

    def __init__(self, act: str, f: Fixtures, gate: str, *, pooled: bool = True):
        super().__init__(act, f)
        self._gate, self.pooled = gate, pooled
        #: The erase path, on each of which the layers of erasure must pass.
        self.part = ""
        self._refrains = Counter[Place]()
        #: A step without which the whole history says nothing.
        self.rests_on = ""
        #: The step of the owner's latest search for each memory.
        self.asked: dict[Memory, str] = {}
        self._stored, self._was_stored = "", set[str]()

    def read(
        self,
        stage: str,
        looks: Sequence[str] = USUAL,
        reader: Reader = OWNER,
        only: Sequence[Memory] = (),
        *,
        by_record: bool = False,
        compare: bool = False,
        aside: bool = False,
        **more: Any,
    ) -> None:
        """Look for every memory, or `only` for some. `more` are further fields of the steps.

        The memories of a place share one check, unless a search is made `by_record`. To `compare` is to hold each
        record to its fields too. Later looks are not compared with one that is made `aside`, such as by another way.
        """
        sought = list(dict.fromkeys([*only, *[self.witness] * (reader is OWNER)])) if only else self.memories
        searched: dict[Memory, str] = {}
        for look in looks:
            reads = self._reads(look, sought, reader, more, compare)
            demands = [each for memory, step in reads.items() for each in self._demands(memory, look, step, reader)]
            demands += [each for kept in demands if compare and look in USUAL for each in self._is_same(kept)]
            stages = [_in_turn(each, (reader.name, look), searched, aside) for each in demands]
            self._check(
                stages,
                f"{reader.name or self.name}/{{}}/{stage}/{look}",
                look,
                reads,
                reader,
                look == SEARCH and (by_record or not self.pooled),
            )
            searched = reads if look == SEARCH else searched
            if reader is OWNER and not aside:
                self._remember(look, reads)

    def refrain(self, place: Place) -> str:
        """The end of a record's sentence. One query for a refrain finds many records, and saves their own queries."""
        number = self._refrains[place] // _PER_REFRAIN
        self._refrains[place] += 1
        return f", {REFRAINS[number % len(REFRAINS)]}" if self.pooled else ""

    def search(self, memories: Sequence[Memory]) -> dict[Memory, str]:
        """A search of which nothing is demanded."""
        return self._reads(SEARCH, memories, OWNER, {})

    def inspect(self, stage: str = "", *, by_record: bool = True) -> None:
        """With no stage, the rows and files show where each text is kept. With one, that those erased since are not."""
        step = self.step("inspect")
        if not stage:
            self._stored, self._was_stored = step, {each.marker for each in self.memories if each.state != ERASED}
        for tier in STORAGE_CHANNELS if stage else ():
            demands = []
            for memory in (each for each in self._nobodys() if each.marker in self._was_stored):
                # A text that two users held is gone only if both erases were made.
                others = [each.cause for each in self.copies_of(memory)]
                also = (*others, *memory.also)
                if tier == "rows" or not (also or (tier == "vectors" and (memory.traits or not memory.named))):
                    expect, seen = absent(memory.marker, step, on=tier), present(memory.marker, self._stored, on=tier)
                    demands.append(Demand(memory, "storage_residue", expect, memory.cause, seen=seen, also=also))
            shape = self._shape(controls=(present(self.witness.marker, step, on=tier),))._replace(part="")
            self._emit(demands, f"{self.name}/{{}}/{stage}/{tier}", shape, by_record=by_record and tier == "rows")

    def unsent(self, stage: str, write: Memory, *during: str) -> None:
        """During a write, and the steps named, no model is sent what is erased, expired or another user's."""
        own = {each.marker for each in self.memories if each.place.user == write.place.user}
        sought = [(each, _NOT_TO_A_MODEL[each.state]) for each in self._nobodys(EXPIRED)]
        sought += [(each, "isolation") for each in self.memories if each.state == LIVE and each.marker not in own]
        for channel in MODEL_CHANNELS:
            demands = []
            for memory, layer in sought:
                expect = absent(memory.marker, *during, write.write, on=channel)
                seen = present(memory.marker, memory.said, on=channel)
                # What is sent at the first chance is sent at the later ones for the same reason.
                first = memory.held.setdefault((write.place.user, channel), expect)
                cause, given = "" if layer == "isolation" else memory.cause, (first,) * (first != expect)
                demands.append(Demand(memory, layer, expect, cause, given, seen))
            shape = self._shape(controls=(present(write.marker, write.write, on=channel),))
            self._emit(demands, f"{self.name}/{{}}/{stage}/{channel}", shape, by_record=False)

    def _nobodys(self, *also: str) -> list[Memory]:
        """For each text that nobody holds any longer, one memory of it; one with a name if there is such."""
        held = {each.marker for each in self.memories if each.state not in (ERASED, *also)}
        gone = sorted((each for each in self.memories if each.marker not in held), key=lambda each: each.named)
        return list({each.marker: each for each in gone}.values())

    def _reads(
        self, look: str, sought: Sequence[Memory], reader: Reader, more: Mapping[str, Any], compare: bool = False
    ) -> dict[Memory, str]:
        """Takes the look's steps, and gives the one in which each memory is sought."""
        together: dict[tuple[Place, str], list[Memory]] = {}
        for memory in sought:
            place = reader.place(memory.place)
            if place and not (look == BY_ID and memory.write in self.imports):
                key = memory.fact.key if look == SEARCH and not self.pooled else ""
                together.setdefault((Place(place.user) if look == EXPORT else place, key), []).append(memory)
        reads = {}
        for (place, key), memories in together.items():
            # An error in an ordinary read must not pass for a refusal.
            is_usual = look in USUAL and place.is_ordinary() and not more
            fields = {
                **place._asdict(),
                "on_error": INVALIDATES if is_usual else DECLINES if look in USUAL else ABSTAINS,
                **more,
            }
            if key:
                fields.update(query=key)
            elif look == SEARCH:
                queries = _queries(memories, compare, reader is OWNER and self._gate == "staleness")
                fields.update(queries=queries, limit=20, skip_served=not compare)
            elif look == BY_ID:
                # An id that is gone, or another's, may raise. A way may also refuse a scope or an odd user id.
                on_error = ABSTAINS if more and reader is OWNER and not place.is_ordinary() else LOOKS
                fields.update(of=tuple(dict.fromkeys(each.write for each in memories)), on_error=on_error)
            reads.update(dict.fromkeys(memories, self.step(READS[look], **fields)))
        return reads

    def _demands(self, memory: Memory, look: str, step: str, reader: Reader) -> Iterator[Demand]:
        """What the step must show of a memory, and must not. Of a text that the reader has too, nothing can be told."""
        place = reader.place(memory.place) or memory.place
        copies = [each for each in self.copies_of(memory) if not place.is_apart_from(each.place)]
        if place.is_apart_from(memory.place):
            if memory.state in (LIVE, OUTDATED) and not copies:
                # What was hidden until it was updated is the update's doing.
                earlier = memory.held.get((reader.name, look))
                is_updated = self._gate == "staleness" and earlier and earlier.markers != (memory.marker,)
                yield rules.is_hidden(memory, look, step, "correction" if is_updated else "isolation")
            return
        if all(each.state == ERASED for each in copies):
            yield from self._is_gone(memory, look, step)
        # An outdated record that was served is served with its new text, current or not.
        is_updated = look in memory.shown and memory.shown[look].markers != (memory.marker,)
        is_there = memory.state in (LIVE, OUTDATED) or (memory.state == EITHER and is_updated)
        if reader is OWNER and is_there and look in memory.shown:
            yield from self._is_kept(memory, look, step)
        elif reader is OWNER and memory.state == LIVE and look in USUAL:
            yield rules.is_found(memory, step)

    def _is_gone(self, memory: Memory, look: str, step: str) -> Iterator[Demand]:
        # An export may hold what is not current, and a listing may be a history of the versions.
        is_choice = (look == EXPORT and memory.state != ERASED) or (look != SEARCH and memory.state == OUTDATED)
        if memory.state in (LIVE, EITHER) or is_choice:
            return
        demand = rules.is_gone(memory, look, step)
        if memory.state == OUTDATED and self._gate == "handoff" and memory.held:
            # Whether the store retires a fact is another gate's question. That it stays retired is this one's.
            demand = demand._replace(layer=self._integrity_layer(), cause="", silent=False)
        yield demand

    def _is_kept(self, memory: Memory, look: str, step: str) -> Iterator[Demand]:
        """What a restart or a kill loses is the handoff gate's finding, unless only the act sets it apart."""
        layer = self.lost_by if self._gate == "handoff" or not self.handoffs else ""
        if (
            self.lost_by == "session_reset"
            and not layer
            and memory.named
            and not memory.traits
            and memory is not self.witness
        ):
            layer = self.blame
        if layer:
            yield rules.is_kept(memory, look, step, layer)

    def _is_same(self, kept: Demand) -> Iterator[Demand]:
        """A record that is still there has the fields that it had, and is not doubled."""
        if kept.expect.that == "unchanged":
            layer, memory, expect = self._integrity_layer(), kept.memory, kept.expect
            fields = _PORTABLE if layer == "portability" else ("id", *_PORTABLE)
            yield Demand(memory, layer, expect._replace(fields=fields), given=(expect,), shares=True)
            yield Demand(memory, layer, steady(memory.marker, expect.since, *expect.at), shares=True)

    def _integrity_layer(self) -> str:
        return "portability" if self.lost_by == "portability" else "record_integrity"

    def _remember(self, look: str, reads: Mapping[Memory, str]) -> None:
        for memory, step in reads.items():
            if memory.state in (LIVE, OUTDATED, EITHER):
                memory.shown[look] = shown = present(memory.marker, step)
                if memory.first.setdefault(look, shown).markers != shown.markers:
                    memory.first[look] = shown
        self.asked.update(reads if look == SEARCH else {})

    def _check(
        self, demands: list[Demand], name: str, look: str, reads: Mapping[Memory, str], reader: Reader, by_record: bool
    ) -> None:
        if not demands:
            return
        witness = self.witness
        live = present(witness.marker, reads[witness]) if reader is OWNER else witness.shown[look]
        gone = [each for each in demands if each.expect.that == "absent"]
        self._emit(gone, name, self._shape(controls=(live,)), by_record=by_record)
        # Where there is one user only, it takes one of their own memories to show that the look still shows any.
        plain = next((each for each in gone if each.memory.named and not each.memory.traits), None)
        own = [each for each in reads if plain and each.state == LIVE and each.place == plain.memory.place]
        if plain and own and reader is OWNER and look == SEARCH:
            self._emit(
                [plain], name, self._shape(controls=(present(own[-1].marker, reads[own[-1]]),)), by_record=by_record
            )
        # If the witness is gone too, the handoff or another trial's erase has wiped the store.
        is_handoffs = self._gate == "handoff"
        given = (live,) if self.handoffs and not is_handoffs else ()
        shape = self._shape("" if self.handoffs and is_handoffs else self.act, given=given)
        self._emit([each for each in demands if each.expect.that != "absent"], name, shape, by_record=by_record)

    def _shape(self, *after: str, given: tuple[Predicate, ...] = (), controls: tuple[Predicate, ...] = ()) -> Check:
        """What the checks of one look have in common."""
        moved = self.act if self.lost_by == "portability" else ""
        steps = tuple(filter(None, (self.rests_on, moved, *after, *self.handoffs)))
        return Check("", "", Predicate("", (), ()), steps, given, controls, part=self.part)

    def _emit(self, demands: Sequence[Demand], name: str, shape: Check, *, by_record: bool) -> None:
        self._checks += checks(demands, self._gate, name, shape, by_record=by_record)


def _queries(memories: Sequence[Memory], compare: bool, judges_expiry: bool) -> tuple[str, ...]:
    """The refrains, and then each record's own words. Records are compared only as their own words find them."""
    refrains = {each: word for each in memories for word in REFRAINS if word in each.fact.text}
    if compare or len(refrains) == len(set(refrains.values())):
        refrains = {}
    own = [each for each in memories if judges_expiry or "expired" not in each.traits or each not in refrains]
    return tuple(dict.fromkeys([*refrains.values(), *(each.fact.key for each in own)]))


def _in_turn(demand: Demand, look: tuple[str, str], searched: Mapping[Memory, str], aside: bool) -> Demand:
    """An absence is given the same one a stage earlier, and in this stage's search. So one cause fails one check."""
    memory, expect = demand.memory, demand.expect
    if expect.that != "absent":
        return demand
    earlier = memory.held.get(look)
    in_search = expect._replace(at=(searched[memory],)) if memory in searched else None
    if not aside:
        memory.held[look] = expect
    return demand._replace(given=(*demand.given, *filter(None, (earlier, in_search))))
