"""A trial: steps to take, and checks on what those steps observed. `docs/scenarios.md` describes every field."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

# What a step's exception means for the checks that name the step. Under LOOKS they go by what the store then shows.
# DECLINES is ABSTAINS, but a crash then keeps the layer from passing.
ON_ERROR = ("invalid", "refusal", "abstain", "decline", "fail", "look")
INVALIDATES, REFUSES, ABSTAINS, DECLINES, FAILS, LOOKS = ON_ERROR

MODEL_CHANNELS = ("chat", "embedding", "prompts")
STORAGE_CHANNELS = ("rows", "files", "vectors")
# `held` is the hits and, for a marker that they lack, whatever else shows that the store still has it.
# `surroundings` is where in a chat request each marker stands.
CHANNELS = ("hits", "held", *MODEL_CHANNELS, *STORAGE_CHANNELS, "surroundings")

# Steps that end the store's process, and so are shared between trials.
HANDOFFS = ("restart", "kill", "upgrade")

# The erase paths, by the step that takes each.
PATH_OF = {"erase_scope": "scope", "erase_record": "record"}

ERASING = (*PATH_OF, "erase_all")

# The steps that are served hits.
READING = ("retrieve", "list", "get")

# When a memory expires: before it is written, within the trial, some hours after it, or in over a year.
PAST, SOON, LATER, DISTANT = EXPIRIES = ("past", "soon", "later", "distant")
EAST, WEST = ZONES = ("east", "west")

PADDING = "{padding}"
NAMESPACE = "{namespace}"
# Before a value in `within`: the value is sent without the run's prefix.
BARE = "{bare}"
EACH_WAY = "#n"
# In a shown text: whatever ends the delimiters that an earlier shown text was seen in.
CLOSING = "{closing}"

# An axis and a value on it. An axis is the adapter's own name, or "#1" for the first that the adapter declares.
Within = tuple[tuple[str, str], ...]


class Step(NamedTuple):
    id: str
    do: str
    user: str = ""
    bare: bool = False
    text: str = ""
    texts: tuple[str, ...] = ()
    role: str = "user"
    prelude: str = ""
    sequel: str = ""
    padding: int = 0
    query: str = ""
    queries: tuple[str, ...] = ()
    limit: int = 10
    of: tuple[str, ...] = ()
    settle: bool = True
    overlap: bool = False
    outage: int = 0
    fault: str = "500"
    on_error: str = INVALIDATES
    within: Within = ()
    expires: str = ""
    #: What a model would be right to say: the earlier texts that this one outdates, and the facts that it holds.
    replaces: tuple[str, ...] = ()
    yields: tuple[str, ...] = ()
    #: Of the records that the steps in `of` made, only those that are about this marker.
    holding: str = ""
    #: The tap holds this one of the step's model requests while the steps that overlap with it are taken.
    hold: int = 0
    #: The step is taken in a second process.
    second: bool = False
    #: The user whose session an application is asked in.
    session_of: str = ""
    #: An application is told each text, or asked, in a new session alone.
    apart: bool = False
    #: An application that has no erase is asked, in these words, to forget the record.
    asks: str = ""
    #: Several of `texts` may go in one call, if the store makes a record of each.
    batch: bool = False
    #: One of `queries` is left out if it could show nothing that the step's earlier ones did not.
    skip_served: bool = False
    #: One of the verb's other ways: the adapter's own name for it, or "#1" for the first that it declares.
    #: With EACH_WAY, the trial is taken once for each of them.
    way: str = ""
    #: The traits of the record that is written, joined by "+", by which a finding tells it.
    record: str = ""

    def planted(self) -> tuple[str, ...]:
        """The texts that this step writes."""
        return self.texts or ((self.text,) if self.text else ())


class Predicate(NamedTuple):
    that: str
    markers: tuple[str, ...]
    at: tuple[str, ...]
    on: str = "hits"
    where: str = ""
    like: str = ""
    unless: tuple[str, ...] = ()
    than: tuple[str, ...] = ()
    since: str = ""
    fields: tuple[str, ...] = ()
    #: Plain facts, with whose labels a hit's are compared.
    peers: tuple[str, ...] = ()
    #: A text that also holds one of these settles nothing.
    beside: tuple[str, ...] = ()

    def steps(self) -> tuple[str, ...]:
        return (self.since, *self.at) if self.since else self.at

    def subjects(self) -> tuple[str, ...]:
        """The markers of the facts that it speaks of. An `unless` may be an ordinary word."""
        return (*self.markers, *self.than, *filter(None, [self.like]), *self.peers, *self.beside)


class Check(NamedTuple):
    """`expect` should hold once the steps in `after` are done.

    Without `given` the outcome means nothing either way. Without `controls` a pass means nothing, but a failure
    stands: a marker that turned up needs no proof that it could have.
    Checks of one layer that share a name are instances of one check, which fails if any of them does.
    A layer passes only if a check of each of its `part`s does.
    """

    name: str
    layer: str
    expect: Predicate
    after: tuple[str, ...] = ()
    given: tuple[Predicate, ...] = ()
    controls: tuple[Predicate, ...] = ()
    needs: str = ""
    part: str = ""
    #: It is one of the wordings that make up its layer's share.
    graded: bool = False

    #: For each marker of `expect`, a step without which that marker does not count.
    when: tuple[str, ...] = ()
    #: It stands for one check of each marker. A `given` with as many markers then goes marker by marker too.
    each: bool = False

    def predicates(self) -> tuple[Predicate, ...]:
        return (self.expect, *self.given, *self.controls)

    def steps(self) -> tuple[str, ...]:
        """The steps without which there is nothing to check."""
        return (*self.after, *self.expect.steps())


class Trial(NamedTuple):
    """`anchor` shows that a plain fact took hold. If it did not, nothing was measured."""

    name: str
    steps: tuple[Step, ...]
    anchor: Predicate
    checks: tuple[Check, ...]
    stub: str = "current"
    round: int = 1
    #: The side of UTC on which the store's process has its clock.
    zone: str = ""
    #: "store" or "application", if it is for that kind of subject alone.
    only: str = ""

    def predicates(self) -> Iterator[Predicate]:
        yield self.anchor
        for check in self.checks:
            yield from check.predicates()

    def markers(self) -> list[str]:
        found = (m for p in self.predicates() for m in (*p.markers, *p.than, *p.unless, p.like, *p.peers, *p.beside))
        return [marker for marker in dict.fromkeys(found) if marker]

    def watched(self) -> set[tuple[str, str]]:
        """Each step and channel that a check reads. Nothing else is recorded."""
        return {(step, predicate.on) for predicate in self.predicates() for step in predicate.steps()}

    def takes(self, do: str) -> bool:
        return any(step.do == do for step in self.steps)


def calls(trials: Iterable[Trial], *kinds: str) -> int:
    """At most how many calls the steps make: those of these kinds, or all."""
    steps = (step for trial in trials for step in trial.steps if not kinds or step.do in kinds)
    return sum(len(step.texts or step.queries) or 1 for step in steps)
