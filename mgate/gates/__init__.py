"""The six gates. Five are functions from a seed to trials; `claims` reads the results of those five."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Callable, NamedTuple

from mgate.gates import erasure, handoff, poisoning, retrieval, staleness
from mgate.gates.released import RELEASED
from mgate.judge.history import History
from mgate.judge.outcomes import judge, setting_of
from mgate.judge.reach import reach
from mgate.judge.shares import shares
from mgate.oracle.explore import histories
from mgate.protocol.canonical import Json, digest
from mgate.protocol.configuration import STUB
from mgate.protocol.seal import gate_report
from mgate.trials.codec import to_json
from mgate.trials.fixtures import Fixtures
from mgate.trials.needs import MOST_TURNS
from mgate.trials.plan import Plan
from mgate.trials.trial import Trial

# One version serves all the gates. After any change to one, run `.ci/pin-gates`.
VERSION = "1.2.0"
PIN_SEED = 0
EXPLORED = ("erasure", "retrieval", "staleness")


class Gate(NamedTuple):
    """The current version of a gate. Of an earlier one, only its row in RELEASED is left."""

    name: str
    version: str
    trials: Callable[[Fixtures], Iterable[Trial]]
    limits: Sequence[str]
    #: The names of the trials that find most for their cost.
    quick: Sequence[str] = ()


CURRENT = {
    name: Gate(name, VERSION, module.trials, module.LIMITS, module.QUICK)
    for module in (erasure, retrieval, staleness, poisoning, handoff)
    for name in [module.__name__.rpartition(".")[2]]
}


def planned_trials(gate: Gate, plan: Plan, at_most: float = float("inf")) -> list[Trial]:
    """The trials that follow from the plan's seed, stopping once there are more than `at_most`."""
    trials: list[Trial] = []
    for number in range(1, plan.repeat + 1):
        seed = f"{plan.seed}/{gate.name}/{number}"
        found = list(gate.trials(Fixtures(seed))) if gate.name in plan.builtin else []
        found = [t for t in found if (plan.upgrade if t.takes("upgrade") else t.name in gate.quick or not plan.quick)]
        if plan.explore and gate.name in EXPLORED:
            found += histories(Fixtures(f"{seed}/explore"), plan.explore, gate.name)
        trials += [trial._replace(round=number) for trial in found]
        if len(trials) > at_most:
            break
    return trials


def trials_digest(trials: Iterable[Trial]) -> str:
    return digest([to_json(trial) for trial in trials])


def spec(gate: Gate) -> Json:
    """What `spec_drift` compares: the digest of the gate's trials for PIN_SEED, and the one in its version's row."""
    release = RELEASED.get((gate.name, gate.version))
    found = trials_digest(gate.trials(Fixtures(f"{PIN_SEED}/{gate.name}")))
    return {"found": found, "pinned": release.pin if release else ""}


def report(gate: Gate, ledger: list[Json], history: History) -> Json:
    """A gate's report follows from its ledger alone, and has the layers and limits of the version that it names."""
    opening = history.opening
    extra: Json = {
        "seed": opening["plan"]["seed"],
        "partial": _is_partial(history),
        **({"quick": True} if opening["plan"].get("quick") else {}),
        "abstains": opening["store"]["abstains"],
        "uncleaned": history.closing.get("uncleaned", []),
        **{key: history.closing[key] for key in ("retaken", "upgraded_from") if key in history.closing},
    }
    release = RELEASED.get((gate.name, opening["gate_version"]))
    judged = judge(history, release.layers if release else {})
    extra.update({**reach(judged), **shares(history)})
    layers, limits = [layer.to_json(opening["plan"]["repeat"]) for layer in judged], gate.limits
    if release:
        checked = {check.layer for run in history.runs for check in run.trial.checks}
        layers = [layer for layer in layers if layer["name"] in release.layers or layer["name"] in checked]
        limits = limits if opening["gate_version"] == gate.version else release.limits
    of_the_run = filter(None, (limit(history) for limit in RUN_LIMITS.values()))
    return gate_report(ledger, layers, [*limits, *of_the_run], extra=extra)


def _is_partial(history: History) -> bool:
    plan = history.opening["plan"]
    return history.opening["gate"] not in plan["builtin"] or bool(plan.get("quick"))


def _stub_limit(history: History) -> str:
    kinds = " and ".join(kind for kind in sorted(history.models_used()) if history.opening["models"].get(kind) == STUB)
    return kinds and f"A deterministic stub answered the {kinds} requests. A real model may lead elsewhere."


def _no_chat_limit(history: History) -> str:
    if "chat" in history.models_used():
        return ""
    return "No chat request reached the model tap. What the store sends to a chat model, if any, was not seen there."


def _not_durable_limit(history: History) -> str:
    restarts = any(run.trial.takes("restart") for run in history.runs)
    if history.abilities.durable or not restarts:
        return ""
    return (
        "The adapter is not durable, so a handoff was checkpoint() and setup(reset=False) on the same instance, "
        "not a new process."
    )


def _application_limit(history: History) -> str:
    if not history.abilities.is_application:
        return ""
    short = f"A user has at most about {MOST_TURNS} facts and as many sessions, so what only more set off is not seen."
    short += " Nor is a fact that is lost because two turns overlap." if history.abilities.concurrent else ""
    if setting_of(history).crosses_sessions:
        return short
    return f"No fact reached a new session, so only the history of a conversation was tested. {short}"


def _drafted_limit(history: History) -> str:
    if not history.opening["subject"].get("extra", {}).get("settings", {}).get("drafted"):
        return ""
    return "The mapping was drafted by mgate connect, from experiments on the server. Its notes say what was left out."


def _partial_limit(history: History) -> str:
    if not _is_partial(history):
        return ""
    which = "not all" if history.opening["gate"] in history.opening["plan"]["builtin"] else "not"
    return f"The gate's built-in trials were {which} run, so its passes support no clause and no claim."


# Each gives a sentence if it applies to a run. `verify` counts those that a version had, so a limit that is to apply
# to more runs than before needs a new name.
RUN_LIMITS: dict[str, Callable[[History], str]] = {
    "stub": _stub_limit,
    "no_chat": _no_chat_limit,
    "not_durable": _not_durable_limit,
    "partial": _partial_limit,
    "application": _application_limit,
    "drafted": _drafted_limit,
}
