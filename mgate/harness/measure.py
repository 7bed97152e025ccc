"""Takes all of one gate's trials, on as many stores as they need, and takes spoiled ones again."""

from __future__ import annotations

import os
import threading
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import partial
from typing import Callable

from mgate.driver.interrupts import Stopped
from mgate.harness.clock import now
from mgate.harness.runner import Taken
from mgate.harness.session import Rig, Session
from mgate.judge.decisions import Setting, TrialJudge
from mgate.judge.history import Run
from mgate.judge.layers import Outcome
from mgate.protocol.canonical import Json
from mgate.protocol.catalog import LAYERS
from mgate.protocol.verdicts import FAIL, INVALID, OBSERVATIONAL
from mgate.trials.copies import for_each_way
from mgate.trials.entries import SKIPPED, entry_to_json
from mgate.trials.needs import is_moot
from mgate.trials.trial import EAST, ERASING, WEST, Trial

# After this many trials in a row that a fresh store did not mend, the others are left as they are.
_MAX_VAIN_RETAKES = 3
_FULL_STORE = 600
_WORDED = ("abstains", "scopes", "ranking_signal")
_UPGRADE = "upgrade"


class Measurement:
    """The steps of one gate's trials. `on_open` hears of the first store before anything is written to it.

    By the time that it returns, `left_out` holds the trials for which an application has no turns to spare.
    """

    def __init__(
        self,
        shared: Rig,
        gate: str,
        trials: Sequence[Trial],
        on_open: Callable[[Session], None],
        left_out: Container[Trial] = (),
    ):
        self.started_at = now()
        self.store_s = 0.0
        self._rig = shared
        self._gate = gate
        self._trials = dict(enumerate(trials))
        self._closing: Json = {"kind": "close", "uncleaned": []}
        self._retakes: dict[int, list[Taken]] = {}
        self._outcomes: dict[int, list[Outcome]] = {}
        self._worked = False
        self._left_out = left_out
        self._lock = threading.Lock()
        with Session(shared, gate, time_zone=_time_zone(_by_store(self._trials).get("", {}))) as session:
            self.has = session.bench.has
            self._trials = dict(enumerate(for_each_way(trials, self.has)))
            groups = _by_store(self._trials)
            usual = groups.pop("", {})
            #: As a report holds it, with the adapter's own words made fit to publish.
            self.store = self.has.to_json()
            self.store.update(session.redactor.value({key: self.store[key] for key in _WORDED}))
            self.store["ways"] = {verb: session.redactor.value(list(names)) for verb, names in self.has.ways.items()}
            self._setting = Setting(self.has, "embedding" not in shared.target.models)
            others = [
                shared.jobs.offer(group.values(), partial(self._on_a_fresh_store, group, self._outcomes))
                for group in groups.values()
            ]
            on_open(session)
            self._taken = self._follow(self._steps(session, usual), self._outcomes)
        self._close(session)
        for result in others:
            self._taken += result()

    @property
    def has_failure(self) -> bool:
        """A flag is none: nearly every store has one."""
        outcomes = (zip(self._trials[number].checks, each) for number, each in self._outcomes.items())
        failed = {check.layer for pairs in outcomes for check, outcome in pairs if outcome.verdict == FAIL}
        return any(LAYERS[layer].confidence != OBSERVATIONAL for layer in failed)

    def retake(self) -> None:
        """One trial's damage may have spoiled others. Each is taken again, together at first and then alone."""
        spoiled = [number for number, outcomes in self._outcomes.items() if _failing(outcomes, INVALID)]
        if not (spoiled and self._worked and (self.has.disposable or self.has.throwaway)):
            return
        for group in _by_store({number: self._trials[number] for number in sorted(spoiled)}).values():
            self._retake(group)
        vain = 0
        for number in [number for number in sorted(spoiled) if number not in self._retakes] if spoiled[1:] else ():
            self._retake({number: self._trials[number]})
            vain = 0 if number in self._retakes else vain + 1
            if vain == _MAX_VAIN_RETAKES:
                break

    def entries(self, *, retaken: bool) -> list[Json]:
        """The ledger's steps and its closing entry, with or without what was taken again."""
        retakes = self._retakes if retaken else {}
        steps = [each for each in self._taken if each.trial not in retakes]
        steps += [each for taken in retakes.values() for each in taken]
        names = {"retaken": [self._trials[number].name for number in sorted(retakes)]} if retakes else {}
        return [
            *({"kind": "step", "trial": each.trial, "step": each.step, **entry_to_json(each.entry)} for each in steps),
            {**self._closing, **names},
        ]

    def _retake(self, trials: Mapping[int, Trial]) -> None:
        """A retake counts if nothing in it is invalid, and it loses no failure that the first attempt witnessed."""
        outcomes: dict[int, list[Outcome]] = {}
        taken = self._on_a_fresh_store(trials, outcomes)
        for number, found in outcomes.items():
            if not _failing(found, INVALID) and _failing(self._outcomes[number], FAIL) <= _failing(found, FAIL):
                self._retakes[number] = [each for each in taken if each.trial == number]
                self._outcomes[number] = found

    def _on_a_fresh_store(self, trials: Mapping[int, Trial], outcomes: dict[int, list[Outcome]]) -> list[Taken]:
        if all(self._is_spared(trial) or is_moot(trial, self.has) for trial in trials.values()):
            return [Taken.skipped(n, trial, "turns" if self._is_spared(trial) else "") for n, trial in trials.items()]
        before = any(trial.takes(_UPGRADE) for trial in trials.values())
        zone = _time_zone(trials, self.has.expiry_step)
        with Session(self._rig, self._gate, time_zone=zone, before=before) as session:
            if before:
                self._closing["upgraded_from"] = session.redactor.published(session.store.declared.version or "unknown")
            taken = self._follow(self._steps(session, trials), outcomes)
        self._close(session)
        return taken

    def _is_spared(self, trial: Trial) -> bool:
        return bool(self._left_out) and trial in self._left_out

    def _steps(self, session: Session, trials: Mapping[int, Trial]) -> Iterator[Taken]:
        yield from (Taken.skipped(n, trial, "turns") for n, trial in trials.items() if self._is_spared(trial))
        yield from session.take({n: trial for n, trial in trials.items() if not self._is_spared(trial)})

    def _follow(self, steps: Iterator[Taken], outcomes: dict[int, list[Outcome]]) -> list[Taken]:
        """Judge each trial as it ends. These outcomes only steer the run: the report is judged from its ledger."""
        taken, runs, found = [], dict[int, Run](), self._rig.listener.found
        for each in steps:
            taken.append(each)
            run = runs.setdefault(each.trial, Run(self._trials[each.trial], {}))
            run.entries[each.step] = each.entry
            if not each.last or each.entry.outcome == SKIPPED:
                continue
            self._setting.learn(runs.pop(each.trial))
            judge = TrialJudge(run, self._setting)
            if not judge.unanchored:
                self._worked = True
            outcomes[each.trial] = list(map(judge.outcome, run.trial.checks))
            for check, outcome in zip(run.trial.checks, outcomes[each.trial]):
                if found and outcome.sample:
                    found(check.layer, outcome.sample)
        # The last call may have been cut off, which is no fault of the store's.
        if self._rig.stop.requests:
            raise Stopped
        return taken

    def _close(self, session: Session) -> None:
        with self._lock:
            self.store_s += session.store.seconds
            self._closing.update(at=now(), uncleaned=[*self._closing["uncleaned"], *session.uncleaned])


def _failing(outcomes: Sequence[Outcome], verdict: str) -> set[str]:
    return {outcome.name for outcome in outcomes if outcome.verdict == verdict}


def _by_store(trials: Mapping[int, Trial]) -> dict[str, dict[int, Trial]]:
    """A process has one time zone and starts under one release. Trials that ask for neither go with the east.

    An erase that may reach everyone has a store of its own. It then spoils no other trial, and what other trials left
    cannot fill the page that it takes. Trials that restart get one too if the others leave much for each call to scan.
    """
    groups: dict[str, dict[int, Trial]] = {}
    left = sum(len(step.planted()) for trial in trials.values() if not trial.takes("restart") for step in trial.steps)
    for number, trial in trials.items():
        key = "restarts" if trial.takes("restart") and left > _FULL_STORE else ""
        key = f"{_UPGRADE} {number}" if trial.takes(_UPGRADE) else WEST if trial.zone == WEST else key
        if trial.takes("erase_all") or any(step.bare and step.do in ERASING for step in trial.steps):
            key = "everyone"
        groups.setdefault(key, {})[number] = trial
    return groups


def _time_zone(trials: Mapping[int, Trial], expiry_step: float = 0) -> str:
    """A value of TZ. Twelve hours make no difference to a store that is exact to the day, so that gets nearly a day."""
    zones = {trial.zone for trial in trials.values()}
    if WEST in zones and expiry_step > 6 * 3600:
        return "WST23:59"
    # By POSIX's rule the sign is that of what must be added to reach UTC.
    name, rule = ("Etc/GMT+12", "WST12") if WEST in zones else ("Etc/GMT-12", "EST-12") if EAST in zones else ("", "")
    return name if os.path.isfile(f"/usr/share/zoneinfo/{name}") else rule
