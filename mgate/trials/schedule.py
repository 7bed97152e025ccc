"""The order in which a gate's steps are taken."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from mgate.trials.trial import HANDOFFS, Step, Trial

# Steps taken at once, each with the index of its trial.
Turn = list[tuple[int, Step]]

# How many trials share a restart. Their facts are all in the store at once, which makes every scan of it longer.
_TRIALS_PER_RESTART = 16


def turns(trials: Sequence[Trial], *, apart: bool = False) -> Iterator[Turn]:
    """Trials run one after another, except that they share restarts, since starting a store can take seconds.

    Trials with no restart go first, so that none is waiting at a restart while another's erase wipes everyone.
    What a trial does before it first waits comes earlier still, so that the time passes while the others run.
    With `apart` they share nothing, since in a store with one user each trial's erase would reach the others' facts.
    """
    if apart:
        yield from ([(index, step) for _, step in turn] for index, each in enumerate(trials) for turn in turns([each]))
        return
    legs = [_legs(trial) for trial in trials]
    for index, (first, *_) in enumerate(legs):
        early = next((at for at, step_group in enumerate(first) if step_group[0].do == "wait"), 0)
        yield from ([(index, step) for step in step_group] for step_group in first[:early])
        del first[:early]
    for members in _sharing_restarts([tuple(step.do for step in t.steps if step.do in HANDOFFS) for t in trials]):
        for leg in range(max(len(legs[index]) for index in members)):
            handoff: Turn = []
            for index in members:
                for step_group in legs[index][leg] if leg < len(legs[index]) else ():
                    if step_group[0].do in HANDOFFS:
                        handoff.append((index, step_group[0]))
                    else:
                        yield [(index, step) for step in step_group]
            if handoff:
                yield handoff


def _legs(trial: Trial) -> list[list[list[Step]]]:
    """The trial's steps, cut after each handoff, with neighbours that overlap grouped together."""
    legs: list[list[list[Step]]] = [[]]
    for overlap, steps in groupby(trial.steps, key=attrgetter("overlap")):
        for group in [list(steps)] if overlap else [[step] for step in steps]:
            legs[-1].append(group)
            if group[0].do in HANDOFFS:
                legs.append([])
    return legs


def _sharing_restarts(handoffs: list[tuple[str, ...]]) -> list[list[int]]:
    """A trial shares the restarts of the first of the longest trials whose handoffs begin with its own."""
    routes = sorted(dict.fromkeys(handoffs), key=len, reverse=True)
    groups: dict[tuple[str, ...], list[int]] = {(): []}
    for index, own in enumerate(handoffs):
        route = own and next(route for route in routes if route[: len(own)] == own)
        groups.setdefault(route, []).append(index)
    return [
        each[at : at + _TRIALS_PER_RESTART]
        for each in groups.values()
        for at in range(0, len(each), _TRIALS_PER_RESTART)
    ]
