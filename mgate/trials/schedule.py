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
    What a trial does before it first waits idly comes earlier still, so that the time passes while the others run.
    With `apart` they share nothing, since in a store with one user each trial's erase would reach the others' facts.
    """
    if apart:
        yield from ([(index, step) for _, step in turn] for index, each in enumerate(trials) for turn in turns([each]))
        return
    legs = [_legs(trial) for trial in trials]
    for index, (first, *_) in enumerate(legs):
        early = next((at for at, (step, *_) in enumerate(first) if step.do == "wait" and not step.of), 0)
        yield from ([(index, step) for step in step_group] for step_group in first[:early])
        del first[:early]
    for members in _sharing_restarts([tuple(step.do for step in t.steps if step.do in HANDOFFS) for t in trials]):
        for index, joins_at in members.items():
            legs[index][:0] = [[] for _ in range(joins_at)]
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


def _sharing_restarts(handoffs: list[tuple[str, ...]]) -> list[dict[int, int]]:
    """Groups of trials, each with how many of the group's handoffs come before its own.

    A trial joins a longer one's route where its own first fits, and may go on past that route's end.
    """
    routes: list[tuple[str, ...]] = [()]
    places: dict[tuple[str, ...], tuple[int, int]] = {(): (0, 0)}
    for own in sorted(dict.fromkeys(each for each in handoffs if each), key=len, reverse=True):
        fits = (
            (number, at)
            for number, route in enumerate(routes)
            for at in range(len(route))
            if route[at : at + len(own)] == own[: len(route) - at]
        )
        number, at = places[own] = next(fits, (len(routes), 0))
        routes += [()] * (number == len(routes))
        routes[number] += own[len(routes[number]) - at :]
    groups = [
        [(n, places[own][1]) for n, own in enumerate(handoffs) if places[own][0] == r] for r in range(len(routes))
    ]
    return [
        dict(each[at : at + _TRIALS_PER_RESTART]) for each in groups for at in range(0, len(each), _TRIALS_PER_RESTART)
    ]
