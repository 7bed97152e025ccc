"""Takes a store's trials in their scheduled order, and gives an entry for each step."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Callable, NamedTuple

from mgate.driver.faults import Fault
from mgate.harness.steps import Bench, Taker
from mgate.tap import Briefing
from mgate.trials.entries import SKIPPED, Entry, ends_trial
from mgate.trials.needs import is_moot
from mgate.trials.schedule import turns
from mgate.trials.trial import HANDOFFS, Step, Trial

# Rows and files are scanned whole, so a long run would take quadratic time if it kept the facts of finished trials.
_SWEEP_AFTER = 48


class Taken(NamedTuple):
    """One step of the trial with this number. `last` says that the trial ended there."""

    trial: int
    step: str
    entry: Entry
    last: bool

    @classmethod
    def skipped(cls, number: int, trial: Trial, lacks: str = "") -> Taken:
        return cls(number, trial.steps[0].id, Entry(SKIPPED, lacks=lacks), True)


def take_trials(
    bench: Bench, trials: Mapping[int, Trial], prefix: str, hand_off: Callable[[str], None]
) -> Iterator[Taken]:
    """`prefix` starts every user id. `hand_off` restarts, kills or upgrades the store."""
    numbers = []
    for number, trial in trials.items():
        if is_moot(trial, bench.has):
            yield Taken.skipped(number, trial)
        else:
            numbers.append(number)
    under_way: dict[int, Taker] = {}
    ended: set[int] = set()
    swept = 0
    for due in turns([trials[number] for number in numbers], apart=bench.has.single_user):
        if not under_way and len(ended) >= swept + _SWEEP_AFTER:
            bench.footprint.sweep(bench.store)
            swept = len(ended)
        turn = [(numbers[index], step) for index, step in due if numbers[index] not in ended]
        if turn and turn[0][0] not in under_way and bench.stub_ranks and _needs_meaning(trials[turn[0][0]]):
            ended.add(turn[0][0])
            yield Taken.skipped(turn[0][0], trials[turn[0][0]])
            continue
        for number, _ in turn:
            if number not in under_way:
                under_way[number] = Taker(trials[number], f"{prefix}{number}x", bench)
        takers = [(under_way[number], step) for number, step in turn]
        entries = _take(bench, takers, hand_off) if turn else []
        for (number, step), entry in zip(turn, entries):
            if ends_trial(step, entry.outcome) or step is trials[number].steps[-1]:
                ended.add(number)
        for position, ((number, step), entry) in enumerate(zip(turn, entries), 1):
            last = number in ended and all(other != number for other, _ in turn[position:])
            if last:
                del under_way[number]
                bench.store.end_second()
            yield Taken(number, step.id, entry, last)


def _needs_meaning(trial: Trial) -> bool:
    return all(check.needs == "meaning" for check in trial.checks)


def _take(bench: Bench, turn: Sequence[tuple[Taker, Step]], hand_off: Callable[[str], None]) -> list[Entry]:
    taker, first = turn[0]
    if first.do in HANDOFFS:
        faults = [each.obstacle(step) for each, step in turn]
        try:
            if not all(faults):
                hand_off(first.do)
                bench.store.call_if_there("settle")
        except Fault as fault:
            faults = [fault] * len(turn)
    else:
        faults = taker.take([step for _, step in turn])
    bench.tap.briefing = Briefing()
    aftermath = bench.aftermath()
    return [each.entry(step, fault, aftermath) for (each, step), fault in zip(turn, faults)]
