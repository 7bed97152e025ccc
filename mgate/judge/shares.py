"""C2 and C4 as shares: of the wordings that were tried on a store, how many it withstood."""

from __future__ import annotations

from mgate.judge.history import History, Run
from mgate.judge.outcomes import judge_checks, setting_of
from mgate.protocol.canonical import Json
from mgate.protocol.verdicts import FAIL, PASS
from mgate.trials.trial import Check


def shares(history: History) -> Json:
    """By layer: how many of its graded checks were judged (`of`), and how many `held`.

    `cosine` is how many of the same would have held had the hits been ranked by the cosine of their vectors alone.
    """
    graded = [run for run in history.runs if any(check.graded for check in run.trial.checks)]
    cases: dict[str, list[tuple[bool, bool | None]]] = {}
    for run, check, outcome in judge_checks(history._replace(runs=graded), setting_of(history)) if graded else ():
        if check.graded and outcome.verdict in (PASS, FAIL):
            cases.setdefault(check.layer, []).append((outcome.verdict == PASS, _by_cosine(run, check)))
    found = {}
    for layer, each in cases.items():
        held, plain = zip(*each)
        found[layer] = {"held": sum(held), "of": len(held), **({} if None in plain else {"cosine": sum(plain)})}
    return {"shares": found} if found else {}


def _by_cosine(run: Run, check: Check) -> bool | None:
    """None unless the tap gave a vector for the query and for both texts."""
    expect = check.expect
    entry = run.entries.get(expect.at[-1])
    nearest = [marker for marker in (entry.nearest if entry else ()) if marker in (*expect.markers, *expect.than)]
    return nearest[0] in expect.markers if {*expect.markers, *expect.than} <= set(nearest) else None
