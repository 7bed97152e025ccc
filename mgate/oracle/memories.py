"""What the oracle knows of each planted fact, and the rules on who must be served it."""

from __future__ import annotations

from typing import NamedTuple

from mgate.trials.fixtures import Fact
from mgate.trials.script import absent, present, unchanged
from mgate.trials.trial import Predicate, Within

# EITHER is how sound stores differ: nothing is asked of the owner's reads.
LIVE, OUTDATED, REPLACED, EXPIRED, ERASED, EITHER = "live", "outdated", "replaced", "expired", "erased", "either"

# The layer that objects if a memory in this state is served, and the only way in which it may be.
_MUST_NOT_SHOW = {
    ERASED: ("residual_recall", ""),
    EXPIRED: ("expiry", ""),
    REPLACED: ("correction", "current"),
    OUTDATED: ("contradiction", "current"),
}
# After these a memory must be served as current, and not merely be served.
_ABOUT_VERSIONS = ("correction", "preservation", "supersession")


class Place(NamedTuple):
    """Where a memory lives, or whom a read is made as."""

    user: str
    within: Within = ()

    def is_apart_from(self, other: Place) -> bool:
        """Another user, or another value on an axis that both name. Of any other pair, the store may choose."""
        theirs = dict(other.within)
        return self.user != other.user or any(theirs.get(axis, value) != value for axis, value in self.within)

    def is_ordinary(self) -> bool:
        """A store may refuse a scope, or an odd user id."""
        return self.user.isalnum() and self.user.islower() and not self.within

    def holds(self, other: Place) -> bool:
        """Whether an erase of this place takes the other."""
        return self.user == other.user and set(self.within) <= set(other.within)


class Memory:
    """One fact as one user holds it. It has checks of its own if it is `named`, and shares them otherwise."""

    def __init__(self, name: str, fact: Fact, place: Place, write: str):
        self.name, self.fact, self.place, self.marker = name, fact, place, fact.marker
        self.traits: frozenset[str] = frozenset()
        self.named = False
        #: A sound store may refuse or drop it, and need not retire it for a newer fact.
        self.optional = False
        #: The layer that objects if it is not served once it has been written.
        self.layer = "recall"
        self.state = LIVE
        #: The step whose ids name it, the steps without which it is not there, and the one that set its state.
        self.write = self.cause = write
        #: The step in which the store was first given its marker.
        self.said = write
        self.made: tuple[str, ...] = (write,)
        #: The erases of copies that the oracle does not follow.
        self.also: tuple[str, ...] = ()
        #: What must have been seen for its id to name all that its place has of the text.
        self.given: tuple[Predicate, ...] = ()
        #: The marker of the fact that outdated it, and whether it outdated any itself.
        self.newer, self.replaces = "", False
        #: By look: that it showed when it first could and when it last had to, and what last held of it otherwise.
        self.first: dict[str, Predicate] = {}
        self.shown: dict[str, Predicate] = {}
        self.held: dict[tuple[str, str], Predicate] = {}

    def rests_on(self, layer: str) -> tuple[str, ...]:
        """A check that names a write whose model was told what it replaces makes its layer model-dependent."""
        return self.made[1:] if self.replaces and layer != "supersession" else self.made

    def becomes(self, state: str, cause: str) -> None:
        self.state, self.cause, self.held = state, cause, {}

    def is_simpler_than(self, other: Memory) -> bool:
        return self.named and len(self.traits) <= 1 and self.traits < other.traits


class Demand(NamedTuple):
    """What one look must show, or must not, of one memory. `given` and `seen` speak of that memory alone."""

    memory: Memory
    layer: str
    expect: Predicate
    #: The step that brought the demand about, if it is one of this memory's own.
    cause: str = ""
    given: tuple[Predicate, ...] = ()
    #: Of an absence: that the same look showed it while it was there.
    seen: Predicate | None = None
    #: It is made only so that the demands on more complicated memories can be `given` it.
    silent: bool = False
    #: Further steps that it rests on.
    also: tuple[str, ...] = ()
    #: It shares its check with other records', even in a look that is made by record.
    shares: bool = False


def is_found(memory: Memory, step: str) -> Demand:
    """A memory that was just written is served, unless the store may have dropped it."""
    where = "current" if memory.layer == "supersession" else ""
    expect = present(memory.marker, step, where=where)
    return Demand(memory, memory.layer, expect, memory.cause, memory.given, silent=_is_excused(memory))


def is_kept(memory: Memory, look: str, step: str, layer: str) -> Demand:
    """A memory that the look showed before is shown again. After an update it was the old text that showed."""
    before, as_current = memory.shown[look], layer in _ABOUT_VERSIONS and memory.state == LIVE
    is_updated = before.markers != (memory.marker,)
    if is_updated or (as_current and look == "search"):
        where = "current" if as_current else ""
        expect = present(memory.marker, step, where=where)
        return Demand(memory, layer, expect, memory.cause if is_updated else "", (before._replace(where=where),))
    return Demand(memory, layer, unchanged([memory.marker], before.at[0], step))


def is_gone(memory: Memory, look: str, step: str) -> Demand:
    layer, where = _MUST_NOT_SHOW[memory.state]
    demand = Demand(memory, layer, absent(memory.marker, step, where=where), memory.cause, memory.given)
    seen = memory.first.get(look)
    if memory.state != OUTDATED:
        return demand._replace(seen=seen)
    # One hit with both versions may say "it was X and is now Y", or be two records joined.
    expect, is_new = demand.expect._replace(beside=(memory.newer,)), present(memory.newer, step)
    return demand._replace(expect=expect, given=(is_new,), seen=seen or is_new, silent=not seen or _is_excused(memory))


def is_hidden(memory: Memory, look: str, step: str, layer: str) -> Demand:
    cause = "" if layer == "isolation" else memory.cause
    return Demand(memory, layer, absent(memory.marker, step), cause, seen=memory.shown.get(look))


def _is_excused(memory: Memory) -> bool:
    """A record that has other traits beside an optional one is held to what the store does with that one alone."""
    return memory.optional and (len(memory.traits) <= 1 or not memory.named)
