"""How many turns an application's trials take, and which of them tell most within a number of turns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from mgate import gates
from mgate.adapters.contract import ERASES, STEP_VERBS
from mgate.protocol.catalog import LAYERS
from mgate.trials.copies import for_each_way
from mgate.trials.index import Index
from mgate.trials.needs import Abilities, check_lacks, is_moot, step_lacks
from mgate.trials.trial import Trial

# Unless the user says otherwise, an application that declares its pace gets as many turns as fit in this time.
FIRST_VERDICT_SECONDS = 240
_GATES_BY_WORTH = ("erasure", "poisoning", "retrieval", "handoff", "staleness")


class Budget(NamedTuple):
    """`turns` are those of the trials that are taken, and `wanted` those of all."""

    turns: int
    wanted: int
    left_out: Sequence[Trial]

    def describe(self, turn_seconds: float) -> str:
        pace = turn_seconds or 1
        minutes = max(1, round(self.turns * pace / 60))
        said = f"this run takes up to {self.turns} turns, which is about {minutes} min at {pace:g} s a turn"
        if not self.left_out:
            return f"{said}; --turns N takes fewer"
        return f"{said}. It leaves out {len(self.left_out)} trials, which --turns {self.wanted} would take too"


def budget(trials: Sequence[Trial], has: Abilities, most: int | None, turn_seconds: float, spent: int = 0) -> Budget:
    """`most` is 0 for no limit. A trial that is too long for what remains gives way to a shorter one."""
    if most is None:
        most = max(1, int(FIRST_VERDICT_SECONDS / turn_seconds)) if turn_seconds else 0
    due = [(trial, turns_in(trial, has)) for trial in for_each_way(trials, has) if not is_moot(trial, has)]
    turns, left_out = spent, []
    for trial, cost in sorted(due, key=lambda each: _rank(each[0], each[1], has)):
        if most and turns + cost > most:
            left_out.append(trial)
        else:
            turns += cost
    return Budget(turns, spent + sum(cost for _, cost in due), left_out)


def turns_in(trial: Trial, has: Abilities) -> int:
    """At most. Ending a session and consolidating ask the model too, so each counts as a turn."""
    index, turns = Index(trial), 0
    # A read after an erase goes back to one more session, and each text is shown in a session of its own.
    asked, to_revisit, shown = set[str](), set[str](), 0
    for step in (step for step in trial.steps if not step_lacks(step, index, has)):
        if step.do == "retrieve":
            turns += 1 if step.apart else 2 + (step.user in to_revisit)
            to_revisit -= set() if step.apart else {step.user}
            asked.add(step.user)
        elif step.do == "end_session":
            turns, shown = turns + (1 + shown) * ("end_session" in has.methods), 0
        elif step.do in ("add", "show", "consolidate") or step.asks:
            turns, shown = turns + (len(step.texts) or 1), shown + (step.do == "show")
        elif step.do in STEP_VERBS and STEP_VERBS[step.do].effect == ERASES:
            to_revisit |= asked
    return turns


def _rank(trial: Trial, cost: int, has: Abilities) -> tuple[int, bool, int, float]:
    """The quick trials come first. Then one gate is finished before the next, since only a whole layer can pass."""
    index = Index(trial)
    layers = {check.layer for check in trial.checks if not check_lacks(check, index, has)}
    is_telling = any(trial.name in gate.quick for gate in gates.CURRENT.values())
    gate = min(_GATES_BY_WORTH.index(LAYERS[layer].gate) for layer in layers)
    return trial.round, not is_telling, gate, cost / len(layers)
