"""From the outcomes of a layer's checks to the layer, and to its form in a report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mgate.protocol.canonical import Json, portable
from mgate.protocol.verdicts import ABSTAIN, FAIL, INVALID, OBSERVATIONAL, PASS, first_of
from mgate.trials.needs import NEEDS
from mgate.trials.trial import PATH_OF

# A failure with its controls intact stands even if a sibling was invalid.
_PRECEDENCE = (FAIL, INVALID, PASS)


class Outcome(NamedTuple):
    """How one instance of a check came out."""

    name: str
    verdict: str
    detail: str
    sample: Json | None = None
    part: str = ""
    round: int = 1
    #: Of an abstention: its word in NEEDS, if the check could not be made at all.
    lacks: str = ""
    #: Of an abstention: what was seen may hide a failure, so the layer cannot pass.
    blocks: bool = False
    #: The erase paths that the check follows.
    paths: frozenset[str] = frozenset()
    saving: int | None = None


class Conclusion(NamedTuple):
    """One layer, judged. `verdict` is FAIL for an observational layer that found something, which a report flags."""

    name: str
    confidence: str
    verdict: str
    note: str
    outcomes: Sequence[Outcome]

    def to_json(self, rounds: int = 1) -> Json:
        instances = _by_name(self.outcomes)
        merged = [_merge(each) for each in instances.values()]
        judged = [outcome for outcome in merged if outcome.verdict in (PASS, FAIL)]
        failed = [outcome for outcome in judged if outcome.verdict == FAIL]
        rated = rounds > 1 and self.confidence != OBSERVATIONAL
        layer = {
            "name": self.name,
            "confidence": self.confidence,
            "verdict": self.verdict,
            "total": len(judged),
            "failed": len(failed),
            "checks": [_check(each, instances[each.name] if rated else ()) for each in judged],
            "unjudged": [
                {"name": each.name, "verdict": each.verdict, "reason": each.detail}
                for each in merged
                if each.verdict in (ABSTAIN, INVALID) and not _is_needless(each)
            ],
            "samples": [outcome.sample for outcome in failed],
            "note": self.note,
        }
        needs = dict.fromkeys(NEEDS[each.lacks] for each in merged if each.lacks)
        optional = {
            "unsent": [{"probe": need.probe, "needs": need.what} for need in needs if need.probe],
            "lacks": [need.what for need in needs if need.what and not need.probe],
            "paths": _by_path(self.outcomes),
            "blocked_by": _blockers(self.outcomes),
            "rate": rated and _rate(self.outcomes),
        }
        layer.update({key: value for key, value in optional.items() if value})
        if failed and self.confidence == OBSERVATIONAL:
            layer.update(verdict=ABSTAIN, flagged=True, note="flagged: an observation, which neither passes nor fails")
        return layer


def conclude(
    name: str, confidence: str, outcomes: Sequence[Outcome], idle: str = "this run has no trial for it"
) -> Conclusion:
    """`idle` is the reason to give if there is no outcome at all."""
    verdict, note = _verdict(outcomes)
    return Conclusion(name, confidence, verdict, note if outcomes else idle, outcomes)


def _is_needless(outcome: Outcome) -> bool:
    """Listing the checks that do not apply to a store would hide those that do and were not judged."""
    return bool(outcome.lacks) and not NEEDS[outcome.lacks].probe


def _by_name(outcomes: Iterable[Outcome]) -> dict[str, list[Outcome]]:
    instances: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        instances.setdefault(outcome.name, []).append(outcome)
    return instances


def _merge(instances: list[Outcome]) -> Outcome:
    verdict = first_of(_PRECEDENCE, (each.verdict for each in instances))
    if verdict == ABSTAIN:
        return min(reversed(instances), key=_is_needless)
    return next(each for each in instances if each.verdict == verdict)


def _check(outcome: Outcome, rounds: Sequence[Outcome]) -> Json:
    check = {"name": outcome.name, "ok": outcome.verdict == PASS, "detail": outcome.detail}
    if rounds and outcome.verdict == FAIL:
        check["frequency"] = _rate(rounds)
    if outcome.saving is not None:
        check["saving"] = outcome.saving
    return check


def _verdict(outcomes: Sequence[Outcome]) -> tuple[str, str]:
    verdict = first_of(_PRECEDENCE, (outcome.verdict for outcome in outcomes))
    if verdict == FAIL:
        return verdict, ""
    causes = [outcome for outcome in outcomes if outcome.verdict == verdict]
    if verdict == PASS:
        shown = {"", *(outcome.part for outcome in causes)}
        causes = [outcome for outcome in outcomes if outcome.blocks or outcome.part not in shown]
        if not causes:
            return PASS, ""
        verdict = ABSTAIN
    return verdict, _reasons([_merge(each) for each in _by_name(causes).values()])


def _reasons(outcomes: Sequence[Outcome]) -> str:
    """The first few different reasons, one a line. Those that differ only after a colon count as one."""
    telling = [each for each in outcomes if each.blocks] or [each for each in outcomes if not _is_needless(each)]
    if not telling:
        # No check could be made, so name what most of them lack, and rather what an adapter could add.
        mendable = [each for each in outcomes if NEEDS[each.lacks].what] or outcomes
        return "".join(detail for detail, _ in Counter(each.detail for each in mendable).most_common(1))
    reasons: dict[str, str] = {}
    for outcome in telling:
        reasons.setdefault(outcome.detail.partition(":")[0], outcome.detail)
    return "\n".join(list(reasons.values())[:3])


def _blockers(outcomes: Sequence[Outcome]) -> list[Json]:
    """The abstentions that keep the layer from passing, whatever becomes of its failures."""
    named = {outcome.name: outcome for outcome in outcomes if outcome.blocks}
    return [{"name": name, "paths": sorted(each.paths), "reason": each.detail} for name, each in named.items()]


def _by_path(outcomes: Sequence[Outcome]) -> dict[str, str]:
    """The verdict when the layer is held to one erase path. It passes only if a check on that very path does."""
    verdicts = {}
    for path in PATH_OF.values() if any(outcome.paths for outcome in outcomes) else ():
        own = [outcome for outcome in outcomes if outcome.paths <= {path}]
        verdict = _verdict(own)[0]
        tried = any(outcome.paths and outcome.verdict == PASS for outcome in own)
        verdicts[path] = ABSTAIN if verdict == PASS and not tried else verdict
    return verdicts


def _rate(outcomes: Sequence[Outcome]) -> Json:
    """In how many of the rounds that could be judged there was a failure, with Wilson's 95% interval."""
    rounds: dict[int, list[Outcome]] = {}
    for outcome in outcomes:
        rounds.setdefault(outcome.round, []).append(outcome)
    verdicts = [_verdict(each)[0] for each in rounds.values()]
    failures, runs = verdicts.count(FAIL), verdicts.count(FAIL) + verdicts.count(PASS)
    z = 1.959964
    centre = (failures + z * z / 2) / (runs + z * z)
    spread = z * (failures * (runs - failures) / max(runs, 1) + z * z / 4) ** 0.5 / (runs + z * z)
    interval = [portable(round(bound, 3)) for bound in (max(0.0, centre - spread), min(1.0, centre + spread))]
    return {"failures": failures, "runs": runs, "interval": interval}
