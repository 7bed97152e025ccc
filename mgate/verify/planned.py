"""Shows that a ledger's trials are those that its run planned, so that none was dropped or altered.

The current version's trials are derived from the seed. An earlier version's are held to its row of data.
"""

from __future__ import annotations

from itertools import takewhile

from mgate import gates
from mgate.gates.released import Release, blanked_digest, selection
from mgate.judge.history import History, Run, parse_trials
from mgate.protocol.canonical import Json, digest
from mgate.protocol.errors import ProtocolError
from mgate.protocol.rules import require
from mgate.trials.codec import to_json
from mgate.trials.plan import Plan
from mgate.trials.trial import Trial


def planned_trials(opening: Json, recorded: list[Json], release: Release) -> list[Trial]:
    """The ledger's trials: in each round the built-in ones and the random histories, and then the user's own.

    Raises:
        ProtocolError: they are not the ones that were planned.
        UnknownWord: one of them has a word that this mgate does not know.
    """
    name, plan = opening["gate"], Plan(**opening["plan"])
    # Checked first, so that a forged plan cannot ask for more work than the file's size allows.
    least = plan.repeat * max(_histories(plan, release) + (name in plan.builtin), 1)
    require(plan.repeat > 0 and plan.explore >= 0 and least <= len(recorded), "trials were left out of the ledger")
    if opening["gate_version"] == gates.VERSION:
        trials, planned = _derived_from_the_seed(gates.CURRENT[name], plan, recorded)
    else:
        trials, planned = parse_trials(recorded, name), _held_to_the_row(opening, release, recorded)
    own = recorded[planned:]
    require(plan.own.get(name) == (digest(own) if own else None), "its own trials are not the ones planned")
    wanted = release.pin if "spec_drift" in release.layers else None
    require(opening.get("spec", {}).get("pinned") == wanted, "the pin for spec_drift is not this gate version's")
    return trials


def require_evidence_fits(history: History, release: Release) -> None:
    """What stands in for the seed where an earlier version's trials cannot be derived from it.

    The harness records only the markers that a trial names, on the channels that its checks read. So a check that was
    removed, or given another marker, leaves evidence behind that nothing asks for.
    """
    for run in history.runs:
        trial, markers = run.trial, set(run.trial.markers())
        read = trial.watched()
        for step, entry in run.entries.items():
            for channel, texts in entry.seen.items():
                fits = (step, channel) in read and all(markers.issuperset(text.markers) for text in texts)
                require(fits, f"the trial {trial.name!r} was altered: no check asks for what step {step} observed")
    for run in _random_histories(history, release):
        planted = "\n".join(text for step in run.trial.steps for text in step.planted())
        for marker in run.trial.markers():
            require(marker in planted, f"the trial {run.trial.name!r} was altered: it never plants {marker!r}")


def _histories(plan: Plan, release: Release) -> int:
    return plan.explore if release.explored else 0


def _builtin(opening: Json, release: Release) -> Json:
    if opening["gate"] not in opening["plan"]["builtin"]:
        return {"count": 0}
    chosen = selection(opening["plan"])
    require(chosen in release.trials, f"its plan says {chosen}, which version {opening['gate_version']} did not offer")
    return release.trials[chosen]


def _random_histories(history: History, release: Release) -> list[Run]:
    plan, builtin = Plan(**history.opening["plan"]), _builtin(history.opening, release)["count"]
    size = builtin + _histories(plan, release)
    return [run for index, run in enumerate(history.runs[: size * plan.repeat]) if index % size >= builtin]


def _derived_from_the_seed(gate: gates.Gate, plan: Plan, recorded: list[Json]) -> tuple[list[Trial], int]:
    """The recorded trials, and how many of them the seed gives."""
    planned = gates.planned_trials(gate, plan, at_most=len(recorded))
    same = [trial for trial, _ in takewhile(lambda pair: to_json(pair[0]) == pair[1], zip(planned, recorded))]
    # The rest is read before it is blamed, since it may have a word from a later mgate.
    rest = parse_trials(recorded[len(same) :], gate.name)
    if len(same) < len(planned):
        name = planned[len(same)].name
        raise ProtocolError(f"the trial {name!r} was left out or altered: seed {plan.seed} gives another")
    return [*same, *rest], len(same)


def _held_to_the_row(opening: Json, release: Release, recorded: list[Json]) -> int:
    plan, builtin = Plan(**opening["plan"]), _builtin(opening, release)
    count, histories = int(builtin["count"]), _histories(plan, release)
    size = count + histories
    for number in range(1, plan.repeat + 1):
        trials = recorded[(number - 1) * size : number * size]
        same = not count or blanked_digest(trials[:count], release.names, release.fillers) == builtin["digest"]
        require(same, f"a built-in trial was left out or altered: version {opening['gate_version']} has others")
        names = [trial["name"] for trial in trials[count:]]
        require(names == [f"explore#{n + 1}" for n in range(histories)], "a random history was left out or altered")
        require(all(trial.get("round", 1) == number for trial in trials), f"round {number} was left out or altered")
    return size * plan.repeat
