"""One decision from a baseline, accepted failures, requirements and strictness. `docs/ci.md` gives the rules."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence, Set
from datetime import date, datetime, timezone
from typing import NamedTuple

from mgate.policy.accepted import Entry, covering, what_replaced, why_unmatched
from mgate.policy.comparison import REGRESSED, REVIEW, Change, Comparison, compare
from mgate.policy.requirements import Requirement, require
from mgate.protocol.canonical import Json
from mgate.protocol.judged import FLAG, JudgedLayer, Key, Unsent, judged_layers
from mgate.protocol.verdicts import ABSTAIN, FAIL, INVALID, OBSERVATIONAL, PASS, conjoin

# How a failed or flagged check stands. Those of the first row fail the policy, and REVIEW keeps it from passing.
NEW, EXPIRED, REQUIRED, UNACCEPTED, FAILED = FAILING = ("new", "expired", "required", "unaccepted", "failed")
ACCEPTED, KNOWN, UNCOVERED, TOLERATED, FLAGGED = ("accepted", "known", "uncovered", "tolerated", "flagged")
# Each one's badge and meaning, the most urgent first.
_TOLD = {
    NEW: ("NEW", "new or worse since the baseline"),
    EXPIRED: ("EXPIRED", "no longer accepted"),
    REQUIRED: ("FAIL", "required to pass"),
    UNACCEPTED: ("FAIL", "not accepted"),
    FAILED: ("FAIL", "failed"),
    REVIEW: ("NEW", "found by a check that the baseline did not ask; review it, and save a new baseline"),
    UNCOVERED: ("ALLOWED", "found by a check that the baseline did not ask, in a layer that failed there too"),
    TOLERATED: ("ALLOWED", "not required to pass"),
    FLAGGED: ("FLAG", "flagged, which is neither a pass nor a failure"),
    KNOWN: ("KNOWN", "already in the baseline"),
    ACCEPTED: ("ACCEPTED", "accepted"),
}


class Policy(NamedTuple):
    """The arguments of `decide`, once they have been read and checked."""

    baseline: Json | None = None
    required: Sequence[str] = ()
    accepted: Sequence[Entry] | None = None
    strict: bool = False

    @property
    def given(self) -> bool:
        return self.baseline is not None or bool(self.required) or self.accepted is not None or self.strict

    def apply(self, report: Json) -> Decision | None:
        return decide(report, *self) if self.given else None


class Standing(NamedTuple):
    """What the policy makes of one failed or flagged check. `entry` is the one that accepts it, or used to."""

    word: str
    entry: Entry | None = None

    @property
    def blocks(self) -> bool:
        return self.word in (*FAILING, REVIEW)

    @property
    def urgency(self) -> int:
        return list(_TOLD).index(self.word)

    @property
    def badge(self) -> str:
        return _TOLD[self.word][0]

    def __str__(self) -> str:
        return _TOLD[self.word][1] + (f": {self.entry}" if self.entry else "")


class Decision(NamedTuple):
    """`outcome` is a verdict, and the exit status follows from it. `invalid` lists the run's invalid gates.

    `verdict` is the report's own where that counts: with no baseline and no requirement. `unmatched` gives the reason
    for each entry that matches no failure. `unsent` is of the layers that the policy looks at. `excused` counts the
    regressions that are accepted, which `comparison` leaves out. `replaced` says, of each entry that names checks
    which are gone, what took their place.
    """

    outcome: str
    invalid: list[str]
    comparison: Comparison | None
    requirements: list[Requirement]
    standings: Mapping[Key, Standing] = {}
    unmatched: Mapping[Entry, str] = {}
    unsent: Sequence[Unsent] = ()
    strict: bool = False
    verdict: str = ""
    excused: int = 0
    replaced: Mapping[Entry, str] = {}

    def standing(self, *words: str) -> list[Key]:
        return [key for key, standing in self.standings.items() if standing.word in words]


def decide(
    report: Json,
    baseline: Json | None = None,
    required: Sequence[str] = (),
    accepted: Sequence[Entry] | None = None,
    strict: bool = False,
    today: date | None = None,
) -> Decision:
    """Every policy that is given must be met, by a run that is valid. With none, nothing is decided."""
    layers, today = judged_layers(report), today or datetime.now(timezone.utc).date()
    broken = {(layer.name, check.name): check.state for layer in layers.values() for check in layer.having(FAIL, FLAG)}
    matching = {key: covering(key, accepted or (), report, today) for key in broken}
    listed = {key: _by_entries(entries, today) for key, entries in matching.items() if entries}
    waived = {key for key, standing in listed.items() if standing.word == ACCEPTED}
    used = {entry for entries in matching.values() for entry in entries}

    whole = None if baseline is None else compare(baseline, report)
    lapsed = _lapsed(whole, broken, [entry for entry in accepted or () if not entry.expired(today)])
    used |= set(lapsed.values())
    comparison = whole and _without(whole, waived | lapsed.keys(), {layer for layer, _ in broken.keys() - waived})
    if comparison:
        told = (f"{entry.check} is no longer judged, which is accepted: {entry}" for entry in lapsed.values())
        comparison = comparison._replace(notes=[*comparison.notes, *told])
    changed = {(each.layer, each.check): each.kind for each in comparison.changes} if comparison else {}
    requirements = [require(layers, name, waived) for name in required]
    demanded = {key for each in requirements for key in each.failures}
    looked_at = {name for each in requirements for name in each.layers} or layers
    # With no baseline and no requirement to say what must pass, the report's own verdict does.
    by_verdict = not (comparison or required) and (strict or accepted is not None)

    def unlisted(key: Key) -> str:
        if changed.get(key) == REGRESSED:
            return NEW
        if key in demanded and broken[key] == FAIL:
            return REQUIRED
        if comparison and not comparison.obstacles:
            return REVIEW if changed.get(key) == REVIEW else UNCOVERED if key in changed else KNOWN
        if broken[key] == FLAG:
            return FLAGGED
        return UNACCEPTED if accepted is not None else FAILED if by_verdict else TOLERATED

    decision = Decision(
        outcome=ABSTAIN,
        invalid=_invalid_gates(layers, waived),
        comparison=comparison,
        requirements=requirements,
        standings={key: listed.get(key) or Standing(unlisted(key)) for key in broken},
        unmatched={entry: why_unmatched(entry, layers.values()) for entry in accepted or () if entry not in used},
        replaced={entry: by for entry in accepted or () if (by := what_replaced(entry, layers.values()))},
        unsent=_unsent([layer for name, layer in layers.items() if name in looked_at]),
        strict=strict,
        verdict=_verdict(report, layers) if by_verdict else "",
        excused=len(whole.changes) - len(comparison.changes) if whole and comparison else 0,
    )
    return decision._replace(outcome=conjoin(_outcomes(decision)))


def _verdict(report: Json, layers: Mapping[str, JudgedLayer]) -> str:
    """The report's; but its failures are no sign that anything was judged in full if each stands beside a gap."""
    verdict = str(report["aggregate"]["verdict"])
    deciding = [each for each in layers.values() if each.confidence != OBSERVATIONAL and each.name != "spec_drift"]
    judged = any(layer.verdict in (PASS, FAIL) and not layer.blocked_by for layer in deciding)
    return ABSTAIN if verdict == FAIL and not judged else verdict


def _outcomes(decision: Decision) -> Iterator[str]:
    yield from (each.outcome for each in (*decision.requirements, decision.comparison) if each)
    if decision.verdict:
        # Each failure speaks through its standing.
        yield PASS if decision.verdict == FAIL else decision.verdict
    if decision.invalid:
        yield INVALID
    if decision.standing(*FAILING):
        yield FAIL
    if decision.strict and decision.unsent:
        yield ABSTAIN


def _unsent(layers: Sequence[JudgedLayer]) -> list[Unsent]:
    by_quick = [Unsent("most trials", "a run without --quick")] if any(layer.quick for layer in layers) else []
    return [*by_quick, *dict.fromkeys(each for layer in layers for each in layer.unsent)]


def _by_entries(entries: list[Entry], today: date) -> Standing:
    live = [entry for entry in entries if not entry.expired(today)]
    return Standing(ACCEPTED, live[0]) if live else Standing(EXPIRED, entries[0])


def _lapsed(comparison: Comparison | None, broken: Container[Key], entries: Sequence[Entry]) -> dict[Key, Entry]:
    """The checks that passed and are not judged now, if an entry names them. A pattern must not hide such a gap."""
    named = {entry.check: entry for entry in entries if "*" not in entry.check}
    keys = [(each.layer, each.check) for each in comparison.of_kind(REGRESSED)] if comparison else []
    return {key: named[name] for key in keys if key not in broken and (name := ":".join(key)) in named}


def _without(comparison: Comparison, waived: Container[Key], failing: Container[str]) -> Comparison:
    """A new failure that is accepted is no regression. `failing` has the layers with a failure that is not accepted."""

    def is_excused(change: Change) -> bool:
        if change.check:
            return change.kind in (REGRESSED, REVIEW) and (change.layer, change.check) in waived
        # A layer's own rate is accepted with all of the layer's failures. Its gap never is.
        return change.now == FAIL and change.layer not in failing

    return comparison._replace(changes=[each for each in comparison.changes if not is_excused(each)]).settled()


def _invalid_gates(layers: Mapping[str, JudgedLayer], waived: Set[Key]) -> list[str]:
    """A failure outranks an invalid check beside it, and must not go on hiding that check once it is accepted."""
    gates = []
    for layer in layers.values():
        failed = {(layer.name, check.name) for check in layer.having(FAIL)}
        if layer.verdict == INVALID or (failed and failed <= waived and layer.having(INVALID)):
            gates.append(layer.gate)
    return list(dict.fromkeys(gates))
