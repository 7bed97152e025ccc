"""One store's life: a fresh folder, tap and process, some trials, and the clean-up."""

from __future__ import annotations

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Callable, NamedTuple

from mgate.adapters.contract import ATTRIBUTES, VERBS
from mgate.driver.faults import CannotStart
from mgate.driver.interrupts import Stop, deferred_signals
from mgate.driver.launcher import Launcher
from mgate.driver.redaction import Redactor
from mgate.driver.store import Losses, Place, Store
from mgate.harness.admission import Admission, is_self_contained
from mgate.harness.jobs import Jobs
from mgate.harness.learning import Learner
from mgate.harness.options import Target
from mgate.harness.runner import Taken, take_trials
from mgate.harness.steps import Bench
from mgate.protocol.canonical import Json
from mgate.protocol.errors import InputError
from mgate.tap.tap import Tap
from mgate.tap.upstream import check_endpoints
from mgate.trials.needs import Abilities
from mgate.trials.trial import Trial


class Listener(NamedTuple):
    """Where a run tells of its progress, and of what the user must know even if no report comes of it."""

    progress: Callable[[str], None] = lambda _: None
    warn: Callable[[str], None] = lambda _: None
    #: Hears of each failure as it is seen, by its layer and its sample.
    found: Callable[[str, Json], None] | None = None


class Rig(NamedTuple):
    """What the sessions of one run share."""

    target: Target
    listener: Listener
    run_id: str
    launcher: Launcher
    stop: Stop
    losses: Losses
    #: Numbers the sets of trials that are taken, so that no two have a user in common.
    batches: Iterator[int]
    learner: Learner
    jobs: Jobs
    admission: Admission


@contextmanager
def rig(target: Target, listener: Listener, *, is_risky: bool = True) -> Iterator[Rig]:
    launcher = Launcher(target.adapter, target.python, target.verbose)
    if target.python_before and not launcher.is_python:
        raise InputError("--python-before does not apply to an exec: adapter")
    if target.python_before and not shutil.which(target.python_before):
        raise InputError(f"cannot start {target.python_before}: it is no program; check --python-before")
    try:
        check_endpoints(target)
    except InputError as error:
        raise InputError(Redactor.of(target).text(str(error))) from None
    with deferred_signals() as stop:
        try:
            launcher.warm_up()
            losses = Losses(lambda line: listener.warn(Redactor.of(target).text(line)))
            run_id, batches = os.urandom(8).hex(), itertools.count()
            admission = Admission(target, run_id, listener.warn, is_risky=is_risky)
            yield Rig(target, listener, run_id, launcher, stop, losses, batches, Learner(), Jobs(stop), admission)
        finally:
            launcher.close()
            listener.progress("")


class Session:
    """Leaving the `with` block cleans up, whatever happened in it. `uncleaned` then lists what is left.

    With `before`, the store starts under its earlier release and stays so until a trial upgrades it.
    """

    def __init__(self, shared: Rig, name: str, *, time_zone: str = "", before: bool = False):
        self.name = name
        self.uncleaned: list[str] = []
        self._rig = shared
        self._time_zone = time_zone
        self._before = before

    def __enter__(self) -> Session:
        shared, target = self._rig, self._rig.target
        shared.listener.progress(f"{self.name}: starting the store")
        with ExitStack() as stack:
            workdir = os.path.realpath(tempfile.mkdtemp(prefix="mgate-"))
            stack.callback(shutil.rmtree, workdir, ignore_errors=True)
            self.redactor = Redactor.of(target, workdir)
            self.tap = Tap(target, workdir)
            stack.callback(self.tap.close)
            launcher = Launcher(target.adapter, target.python_before, target.verbose) if self._before else None
            stack.callback(launcher.close) if launcher else None
            place = Place(workdir, self.tap.url, self._time_zone)
            self.store = Store(target, launcher or shared.launcher, place, shared.stop, shared.losses)
            stack.callback(self.store.end)
            self.tap.shape_reply = self.store.model_reply
            try:
                self.store.open(lambda: shared.admission.before_the_reset(self.store, workdir))
            except CannotStart as refusal:
                under = "under --python-before: " if self._before else ""
                raise InputError(under + self.redactor.secrets(str(refusal))) from None
            self.redactor.publish(self.store.declared.settings)
            self.bench = Bench(self.store, self.tap, workdir, self.redactor, self._abilities())
            shared.admission.admit(self)
            self.bench.has = self._abilities()
            # What the store asked of its models as it opened belongs to no trial.
            self.tap.collect()
            stack.callback(self.clean)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def take(self, trials: Mapping[int, Trial]) -> Iterator[Taken]:
        """Each step of the trials, with the stub's replies in the shape that the store wants."""
        return self._rig.learner.take(self, trials)

    def reopen(self) -> None:
        """Clean up, and go on with a fresh store."""
        self._stack.close()
        self.__enter__()

    def steps(self, trials: Mapping[int, Trial], hand_off: Callable[[str], None] | None = None) -> Iterator[Taken]:
        """Each step of the trials, as it is taken."""
        # Letters and digits alone, so that no store finds a pattern in it.
        prefix = f"mg{self._rig.run_id[:8]}{self.name[0]}{next(self._rig.batches)}t"
        begun: set[int] = set()
        for taken in take_trials(self.bench, trials, prefix, hand_off or self._hand_off):
            if taken.trial not in begun:
                begun.add(taken.trial)
                count = f"{len(begun)} of {len(trials)}"
                self._rig.listener.progress(f"{self.name}: trial {count}, {trials[taken.trial].name}")
            yield taken

    def _abilities(self) -> Abilities:
        declared, target, distrusted = self.store.declared, self._rig.target, self._rig.admission.distrusted
        given = {name: getattr(declared, name) for name in Abilities._fields if name in (*ATTRIBUTES, "scoped")}
        given["disposable"] &= "disposable" not in distrusted
        return Abilities(
            **given,
            methods=[name for name in VERBS if name in declared.methods and name not in distrusted],
            callers=[name for name in declared.callers if name in declared.methods],
            throwaway=target.disposable,
            python_before=bool(target.python_before),
        )

    def _hand_off(self, how: str) -> None:
        if how == "upgrade":
            self.store.launcher = self._rig.launcher
        self.store.kill() if how == "kill" else self.store.restart()

    def clean(self) -> None:
        self._rig.listener.progress(f"{self.name}: cleaning up")
        declared = self.store.declared
        own = declared.disposable and (declared.store_per_user or is_self_contained(self._rig.target))
        left = self.bench.footprint.erase(self.store, goes_with_its_folder=own)
        self.uncleaned += [self.redactor.text(line) for line in left]
        # With no report to list them in, this is the user's only chance to learn of them.
        for line in self.uncleaned if self._rig.stop.requests else ():
            self._rig.listener.warn(f"not cleaned: {line}")
