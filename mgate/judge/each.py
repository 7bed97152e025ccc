"""A check that stands for one check of each of its markers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Callable

from mgate.judge.history import Run
from mgate.judge.predicates import evaluate
from mgate.trials.trial import Check, Predicate


def deciding_part(check: Check, run: Run, was_done: Callable[[str], bool]) -> Check:
    """An ordinary check: of the first marker that fails, or else of all that count.

    A marker counts if its step in `when` was done, and what is given of it holds. If none does, the first says why.
    """
    size = len(check.expect.markers)
    counting = [at for at in range(size) if not check.when or was_done(check.when[at])]
    for given in (each for each in check.given if check.each and len(each.markers) == size):
        if all(map(was_done, given.steps())) and not evaluate(_of(given, counting or [0]), run).holds:
            counting = [at for at in counting if evaluate(_of(given, [at]), run).holds]
    counting = counting or [0]
    if all(map(was_done, check.expect.steps())) and evaluate(_of(check.expect, counting), run).holds is False:
        counting = [next(at for at in counting if evaluate(_of(check.expect, [at]), run).holds is False)]
    given_, controls = (
        tuple(_of(each, counting) if len(each.markers) == size else each for each in predicates)
        for predicates in (check.given, check.controls)
    )
    after = (*check.when[counting[0] :][:1], *check.after)
    return check._replace(
        expect=_of(check.expect, counting), after=after, given=given_, controls=controls, when=(), each=False
    )


def _of(predicate: Predicate, positions: Sequence[int]) -> Predicate:
    return predicate._replace(markers=tuple(predicate.markers[at] for at in positions))
