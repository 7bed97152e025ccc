"""The acts of a history: each takes its steps, and changes what the oracle knows."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from typing import Any

from mgate.oracle.memories import EITHER, ERASED, EXPIRED, LIVE, OUTDATED, REPLACED, Memory, Place
from mgate.trials.fixtures import Fact, Fixtures
from mgate.trials.script import Script
from mgate.trials.trial import ABSTAINS, DECLINES, LOOKS, MODEL_CHANNELS, PADDING, PAST

# More than most stores put in one piece, and less than an application's longest turn.
_LONG = 1800


class History(Script):
    """A store may refuse any step. Only the checks that rest on that step then abstain."""

    def __init__(self, name: str, f: Fixtures):
        super().__init__(name)
        self.f = f
        self.memories: list[Memory] = []
        #: The layer that objects if the latest act took more than it should, and that act's first step.
        self.blame, self.act = "", ""
        #: The restarts and kills since that act.
        self.handoffs: tuple[str, ...] = ()
        #: The layer that objects to a loss now: that of the latest act or handoff.
        self.lost_by = ""
        self.imports: set[str] = set()

    def add(self, name: str, place: Place, fact: Fact | None = None, **more: Any) -> Memory:
        """A fact with the key of one that is there makes that one outdated."""
        fact = fact or self.f.fact()
        older = [each for each in self._versions(place, fact) if each.state == LIVE and each.marker != fact.marker]
        told = {"replaces": tuple(each.fact.text for each in older)} if older else {}
        more = {"on_error": DECLINES, **_padded(fact), **told, **more}
        memory = Memory(name, fact, place, self.step("add", **place._asdict(), text=fact.text, **more))
        memory.layer = self.lost_by or memory.layer
        memory.replaces = bool(older)
        for old in older:
            old.becomes(OUTDATED, memory.write)
            old.newer, old.shown = fact.marker, {}
        if more.get("expires") == PAST:
            memory.state = EXPIRED
        self.memories.append(memory)
        return memory

    def reword(self, memory: Memory, fact: Fact, **more: Any) -> str:
        """An update that keeps the marker, so that the record is of use whether or not the store can update."""
        more = {"text": fact.text, "record": memory.name if memory.traits else "", **_padded(fact), **more}
        memory.write, memory.fact = self._by_id("update", memory, **more), fact
        return memory.write

    def replace(self, memory: Memory, fact: Fact, **more: Any) -> Memory:
        """An update to another fact. The record that was served by the old text must be by the new."""
        new = copy(memory)
        self.reword(new, fact, **more)
        new.marker, new.first, new.shown = fact.marker, dict(memory.first), dict(memory.shown)
        new.becomes(LIVE if memory.state == LIVE else EITHER, new.write)
        new.held = {look: each for look, each in memory.held.items() if look[0] and look[1] not in MODEL_CHANNELS}
        new.said, new.made = new.write, (*memory.made, new.write)
        self._unsettle_versions(memory)
        memory.becomes(REPLACED, new.write)
        memory.write = new.write
        self.memories.append(new)
        return new

    def erase_records(self, memories: Sequence[Memory], **more: Any) -> None:
        steps = []
        for memory in memories:
            on_error = DECLINES if more.get("way") and not memory.place.is_ordinary() else LOOKS
            steps.append(self._by_id("erase_record", memory, **{"on_error": on_error, **more}))
            self._unsettle_versions(memory)
            for version in (each for each in self._versions(memory.place, memory.fact) if each.write == memory.write):
                if version is memory or version.state == REPLACED:
                    version.becomes(ERASED, steps[-1])
        self.note_act("bystanders", steps[0])

    def erase_place(self, place: Place, **more: Any) -> None:
        """An erase that raises is judged by what it left. But a store may refuse an odd id, and a way a scope."""
        on_error = LOOKS if Place(place.user).is_ordinary() and not (place.within and more) else DECLINES
        step = self.step("erase_scope", **place._asdict(), on_error=on_error, **more)
        self._erased([each for each in self.memories if place.holds(each.place)], step)

    def erase_all(self, **more: Any) -> None:
        self._erased(self.memories, self.step("erase_all", on_error=LOOKS, **more))

    def trespass(self, do: str, memories: Sequence[Memory], user: str = "", **more: Any) -> None:
        """Update or erase by id as another user, or within another scope. Nothing may come of it."""
        texts = [{"text": self.f.fact(each.fact.key).text} if do == "update" else {} for each in memories]
        steps = [
            self._by_id(do, each, user=user, on_error=LOOKS, **text, **more) for each, text in zip(memories, texts)
        ]
        self.note_act("isolation", steps[0])

    def move(self, user: str, heir: str) -> list[Memory]:
        """Export one user and import that as another, who then holds a copy of each memory in the same state."""
        export = self.step("export", user=user, on_error=ABSTAINS)
        imported = self.step("import", user=heir, of=(export,), on_error=ABSTAINS)
        self.imports.add(imported)
        copies = [copy(each) for each in self.memories if each.place.user == user]
        for each in copies:
            each.place, each.write, each.layer = each.place._replace(user=heir), imported, "portability"
            each.made = (*each.made, export, imported)
            each.first, each.shown, each.held = dict(each.first), dict(each.shown), dict(each.held)
            if each.state == OUTDATED:
                # A listing may be a history, which an export need not take along.
                each.shown.pop("listing", None)
            each.cause = imported if each.state == LIVE else each.cause
        self.memories += copies
        self.note_act("portability", imported)
        return copies

    def hand_off(self, how: str) -> None:
        self.handoffs += (self.step(how),)
        self.lost_by = "durability" if how == "kill" else "session_reset"

    def note_act(self, blame: str, step: str) -> None:
        self.blame, self.lost_by, self.act, self.handoffs = blame, blame, step, ()

    def copies_of(self, memory: Memory) -> list[Memory]:
        """The other memories of the same text."""
        return [each for each in self.memories if each.marker == memory.marker and each is not memory]

    def _erased(self, memories: Sequence[Memory], step: str) -> None:
        for memory in (each for each in memories if each.state != ERASED):
            memory.becomes(ERASED, step)
            # The record with that trait alone keeps its condition, and the others are given that one.
            memory.given = memory.given if len(memory.traits) == 1 else ()
        self.note_act("bystanders", step)

    def _by_id(self, do: str, memory: Memory, **more: Any) -> str:
        """An import gives no ids, so its records are found among the hits."""
        # The store may no longer know the id of a record that is not live.
        on_error = DECLINES if memory.state == LIVE and not memory.optional else ABSTAINS
        found = {"holding": memory.marker} if memory.write in self.imports else {}
        return self.step(
            do, of=(memory.write,), **{"within": memory.place.within, "on_error": on_error, **found, **more}
        )

    def _versions(self, place: Place, fact: Fact) -> list[Memory]:
        return [each for each in self.memories if each.fact.key == fact.key and each.place == place]

    def _unsettle_versions(self, memory: Memory) -> None:
        """A store may keep the versions of one fact under one id, or bring one back when the other goes."""
        for version in self._versions(memory.place, memory.fact):
            if version is not memory and version.state in (LIVE, OUTDATED):
                version.state = EITHER


def _padded(fact: Fact) -> dict[str, int]:
    return {"padding": _LONG} if PADDING in fact.text else {}
