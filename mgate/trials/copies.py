"""Copies of a trial that can run in the same store as the original."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, cast

from mgate.trials.fixtures import Fixtures
from mgate.trials.trial import Trial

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


def with_new_markers(copy: Trial, original: Trial, names: Fixtures) -> Trial:
    """The two share a store, whose rows and files must not show the copy's text as the original's residue."""
    # An `unless` may be an ordinary word, such as the name of a role, and then stays.
    markers = sorted({m for p in original.predicates() for m in p.subjects()})
    new = {marker.lower(): names.name() for marker in markers}
    pattern = re.compile("|".join(map(re.escape, sorted(markers, key=len, reverse=True))), re.IGNORECASE)

    def renamed(value: Any, field: str) -> Any:
        if hasattr(value, "_fields"):
            return value._make(map(renamed, value, value._fields))
        if isinstance(value, tuple):
            return tuple(renamed(item, field) for item in value)
        return pattern.sub(lambda found: new.get(found[0].lower(), found[0]), value) if field in _WORDED else value

    return cast(Trial, renamed(copy, ""))
