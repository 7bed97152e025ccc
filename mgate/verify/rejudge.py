"""Judges each gate again from its ledger, so that an edit which was hashed anew contradicts its evidence."""

from __future__ import annotations

from typing import NamedTuple

from mgate import gates
from mgate.gates import claims
from mgate.gates.released import RELEASED, Release
from mgate.judge.history import History, frame, parse_trials, read_history, recorded_trials
from mgate.protocol.canonical import Json
from mgate.protocol.catalog import LAYERS
from mgate.protocol.errors import ProtocolError, UnknownWord
from mgate.protocol.rules import require, within
from mgate.verify.conclusions import require_same, require_same_outcomes
from mgate.verify.planned import planned_trials, require_evidence_fits


class Rejudged(NamedTuple):
    """`reports` are the gates' reports in today's words, and `histories` the ledgers of those that have trials."""

    reports: list[Json]
    histories: list[History]
    established: list[str]
    unchecked: list[str]


def rejudge(suite: Json) -> Rejudged:
    """Raises ProtocolError on a contradiction. A gate that could not be judged again keeps its stated report."""
    _require_one_whole_run(suite)
    result = Rejudged([], [], [], [])
    for stated in suite["reports"]:
        name, version, ledger = stated["gate"], stated["gate_version"], suite["ledgers"][stated["gate"]]
        release, derived = RELEASED.get((name, version)), stated
        try:
            with within(f"gate {name}"):
                if release is None:
                    result.unchecked.append(_judge_unknown_version(stated, ledger))
                elif name == "claims":
                    derived = _judge_claims(stated, ledger, release, result)
                else:
                    derived = _judge_trials(stated, ledger, release, result)
        except UnknownWord as error:
            result.unchecked.append(unknown_word(f"The gate {name}", error))
        result.reports.append({**stated, **{field: derived[field] for field in ("layers", "claims", "limits")}})
    if not result.unchecked:
        result.established.append("Judged again, the ledgers give the same verdicts, checks and witnesses.")
        result.established.append(_nothing_is_missing(suite))
    return result


def unknown_word(where: str, error: UnknownWord) -> str:
    # What follows the semicolon is a guess at a slip of the pen.
    return f"{where} uses a word that is unknown here ({str(error).partition('; ')[0]}); try a newer mgate."


def _nothing_is_missing(suite: Json) -> str:
    opening = next(iter(suite["ledgers"].values()))[0]
    if opening["gate_version"] == gates.VERSION:
        return f"No gate and no trial is missing from the run that was planned, with seed {opening['plan']['seed']}."
    return f"No gate and no trial is missing from the run that was planned, at gate version {opening['gate_version']}."


def _require_one_whole_run(suite: Json) -> None:
    """A later mgate's opening entries have these fields too, so words that are unknown here do not get in the way."""
    openings = []
    for report in suite["reports"]:
        with within(f"gate {report['gate']}"):
            ledger = suite["ledgers"][report["gate"]]
            try:
                frame(ledger)
            except UnknownWord:
                plan = ledger[0].get("plan")
                require(type(plan) is dict and type(plan.get("gates")) is list, "its ledger opens with no plan")
            openings.append(ledger[0])
            for field in ("gate", "run_id", "subject", "gate_version"):
                require(ledger[0].get(field) == report[field], f"its {field} is not the one in its ledger")
            require(ledger[0]["plan"] == openings[0]["plan"], "it comes from another run: its plan differs")
    planned, found = list(map(str, openings[0]["plan"]["gates"])), [report["gate"] for report in suite["reports"]]
    dropped = [name for name in planned if name not in found]
    require(not dropped, f"the run included the gate {', '.join(dropped)}, which was dropped from the file")
    # Claims are judged on the gates before them, so an earlier place would hide a refutation.
    require("claims" not in found[:-1], "the claims gate is not the last")
    require(found == planned, f"the run's gates were {', '.join(planned)}, but the file has {', '.join(found)}")


def _judge_trials(stated: Json, ledger: list[Json], release: Release, result: Rejudged) -> Json:
    opening, recorded = ledger[0], recorded_trials(ledger)
    _require_known_names(stated, opening)
    history = read_history(ledger, planned_trials(opening, recorded, release))
    if stated["gate_version"] != gates.VERSION:
        require_evidence_fits(history, release)
    require(opening["models"] == opening["subject"].get("extra", {}).get("models"), "it names two sets of models")
    derived = gates.report(gates.CURRENT[stated["gate"]], ledger, history)
    require_same(stated, derived, release.unstated)
    of_the_run = [name for name in release.run_limits if gates.RUN_LIMITS[name](history)]
    _require_limits(stated, derived, len(release.limits) + len(of_the_run))
    result.histories.append(history)
    return derived


def _judge_claims(stated: Json, ledger: list[Json], release: Release, result: Rejudged) -> Json:
    if result.unchecked:
        # Claims rest on the other gates, so they cannot be judged on reports that were not.
        result.unchecked.append("The claims were not judged again.")
        return stated
    _require_known_names(stated, frame(ledger)[0])
    derived = claims.report(ledger, result.reports)
    require_same(stated, derived, release.unstated)
    _require_limits(stated, derived, len(release.limits))
    return derived


def _require_known_names(stated: Json, opening: Json) -> None:
    for layer in stated["layers"]:
        if layer["name"] not in LAYERS:
            raise UnknownWord(f"the layer {layer['name'][:60]!r}")
    plan = opening["plan"]
    finished, unfinished = set(plan["gates"]), set(plan.get("unfinished", ()))
    named = {*plan["builtin"], *plan["own"]}
    require(named <= finished | unfinished, "the run's plan names a gate that was dropped from the file")
    require(finished.isdisjoint(unfinished), "the run's plan calls a gate both finished and unfinished")


def _require_limits(stated: Json, derived: Json, released: int) -> None:
    """Limits are prose, so they are counted and not compared."""
    found, due = len(set(stated["limits"])), min(released, len(derived["limits"]))
    require(found >= due, f"it states {found} limits, but the ledger gives {due}")


def _judge_unknown_version(stated: Json, ledger: list[Json]) -> str:
    """Says what is left unchecked."""
    name = stated["gate"]
    unknown = f"Version {stated['gate_version']} of the gate {name} is unknown here"
    if name not in gates.CURRENT:
        return f"{unknown}, so it was not judged again."
    try:
        history = read_history(ledger, parse_trials(recorded_trials(ledger), name))
    except ProtocolError:
        # A later version may put known words together in a way that is malformed today.
        return f"{unknown}, and so is the form of its ledger, so it was not judged again."
    require_same_outcomes(stated, gates.report(gates.CURRENT[name], ledger, history))
    return f"{unknown}, so a trial may have been left out."
