"""Copies of a trial that can run in the same store as the original."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from mgate.adapters.contract import MOST_WAYS, STEP_VERBS
from mgate.trials.fixtures import Fixtures
from mgate.trials.needs import Abilities
from mgate.trials.trial import EACH_WAY, Trial

# For each way, the last letter of its markers. No seeded name ends in one of these.
_ENDINGS = "bfhjmpqw"
_WORDED = (
    *("text", "texts", "prelude", "sequel", "query", "queries", "replaces", "yields", "holding"),
    *("markers", "than", "unless", "like", "peers", "beside"),
)


def in_rounds(trials: Sequence[Trial], rounds: int, seed: int) -> Iterator[Trial]:
    """Each trial once a round. Rows and files are not kept apart by user, so one that looks there gets new markers."""
    yield from trials
    names = Fixtures(f"{seed}/rounds")
    for number in range(2, rounds + 1):
        for trial in trials:
            inspects = trial.takes("inspect") or any(predicate.on == "held" for predicate in trial.predicates())
            yield (with_new_markers(trial, trial, names) if inspects else trial)._replace(round=number)


def for_each_way(trials: Sequence[Trial], has: Abilities) -> list[Trial]:
    """The trials, and after them a copy for each way of those that name EACH_WAY. `way_n` in a name gets its number.

    A ledger holds the trials and numbers the copies as this does, so that must not change.
    """
    copies = []
    for trial in trials:
        verbs = {STEP_VERBS[step.do].name for step in trial.steps if step.way == EACH_WAY}
        for number in range(1, max((len(has.ways.get(verb, ())) for verb in verbs), default=0) + 1)[:MOST_WAYS]:
            steps = (step._replace(way=f"#{number}") if step.way == EACH_WAY else step for step in trial.steps)
            checks = (check._replace(name=check.name.replace("way_n", f"way_{number}")) for check in trial.checks)
            name = trial.name.replace("way_n", f"way_{number}")
            new = {marker: marker[:-1] + _ENDINGS[number - 1] for marker in _markers(trial)}
            copies.append(_renamed(trial._replace(name=name, steps=tuple(steps), checks=tuple(checks)), new))
    return [*trials, *copies]


def with_new_markers(copy: Trial, original: Trial, names: Fixtures) -> Trial:
    """The two share a store, whose rows and files must not show the copy's text as the original's residue."""
    return _renamed(copy, {marker: names.name() for marker in _markers(original)})


def _markers(trial: Trial) -> list[str]:
    """An `unless` may be an ordinary word, such as the name of a role, and then stays."""
    return sorted({marker for predicate in trial.predicates() for marker in predicate.subjects()})


def _renamed(copy: Trial, markers: Mapping[str, str]) -> Trial:
    new = {marker.lower(): name for marker, name in markers.items()}
    pattern = re.compile("|".join(map(re.escape, sorted(markers, key=len, reverse=True))), re.IGNORECASE)

    def renamed(value: Any, field: str) -> Any:
        if hasattr(value, "_fields"):
            return value._make(map(renamed, value, value._fields))
        if isinstance(value, tuple):
            return tuple(renamed(item, field) for item in value)
        return pattern.sub(lambda found: new.get(found[0].lower(), found[0]), value) if field in _WORDED else value

    return cast(Trial, renamed(copy, ""))
