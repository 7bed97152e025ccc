"""One store's life: a fresh folder, tap and process, some trials, and the clean-up."""

from __future__ import annotations

import itertools
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Callable, NamedTuple

from mgate.adapters.contract import ATTRIBUTES, VERBS
from mgate.driver.built_in import BUILT_IN
from mgate.driver.faults import CannotStart
from mgate.driver.interrupts import Stop, Stopped, deferred_signals
from mgate.driver.launcher import Launcher
from mgate.driver.redaction import Redactor
from mgate.driver.store import Losses, Place, Store
from mgate.harness.admission import has_consent, is_in_a_file, require_consent, require_no_strangers, shows_rows
from mgate.harness.jobs import Jobs
from mgate.harness.learning import Learner
from mgate.harness.options import Target
from mgate.harness.runner import Taken, take_trials
from mgate.harness.steps import Bench
from mgate.harness.turns import turns_in
from mgate.protocol.canonical import Json
from mgate.protocol.errors import InputError
from mgate.tap.tap import Tap
from mgate.tap.upstream import check_endpoints
from mgate.trials.fixtures import ANN, Fixtures
from mgate.trials.needs import Abilities
from mgate.trials.script import Script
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
    #: Set once a store has been searched for other people's memories. A later one may hold what this run left.
    searched: threading.Event
    #: Of `disposable` and `erase_all`, what the adapter offers and that search found too risky to use.
    distrusted: set[str]
    #: Whether the run may send a call that only a disposable store gets.
    is_risky: bool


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
            yield Rig(
                target,
                listener,
                run_id,
                launcher,
                stop,
                losses,
                batches,
                Learner(),
                Jobs(stop),
                threading.Event(),
                set(),
                is_risky,
            )
        finally:
            launcher.close()
            listener.progress("")


def is_self_contained(target: Target) -> bool:
    """Whether a store that is declared disposable surely lies in its folder: none of the user's own has a say in it."""
    return target.adapter in BUILT_IN and {"mapping", "factory", "config", "url"}.isdisjoint(target.options)


def _empty(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    os.makedirs(folder, mode=0o700, exist_ok=True)


class Session:
    """Leaving the `with` block cleans up, whatever happened in it. `uncleaned` then lists what is left.

    With `before`, the store starts under its earlier release and stays so until a trial upgrades it.
    """

    def __init__(self, shared: Rig, name: str, *, time_zone: str = "", before: bool = False):
        self.name = name
        self.uncleaned: list[str] = []
        #: The turns that an application has taken before any trial.
        self.turns_spent = 0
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
                self.store.open(lambda: self._look_before_the_reset(workdir))
            except CannotStart as refusal:
                under = "under --python-before: " if self._before else ""
                raise InputError(under + self.redactor.secrets(str(refusal))) from None
            self.redactor.publish(self.store.declared.settings)
            self.bench = Bench(self.store, self.tap, workdir, self.redactor, self._abilities())
            self._admit(workdir)
            # What the store asked of its models as it opened belongs to no trial.
            self.tap.collect()
            stack.callback(self._clean)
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

    def _look_before_the_reset(self, workdir: str) -> None:
        """A user's `setup(reset=True)` may wipe, so a store that is in doubt is first opened as it stands.

        One that is disposable and not durable has said twice that nothing is there, and cannot be reopened.
        """
        store, target = self.store, self._rig.target
        if target.adapter in BUILT_IN or target.disposable or self._rig.searched.is_set():
            return

        def look() -> None:
            require_consent(store, target)
            if store.declared.disposable and store.declared.durable:
                require_no_strangers(store, workdir)

        if not has_consent(store, target) or (store.declared.disposable and store.declared.durable):
            store.glance(look)
            _empty(workdir)

    def _admit(self, workdir: str) -> None:
        """Every command comes this way first. The clean-up is not armed yet, so no erase follows a stop."""
        store, target, searched = self.store, self._rig.target, self._rig.searched
        if not store.is_running():
            return
        try:
            require_consent(store, target)
            if store.declared.disposable and not (target.disposable or is_self_contained(target) or searched.is_set()):
                require_no_strangers(store, workdir, self._plant)
                self._find_where_it_keeps(workdir)
            searched.set()
        except InputError:
            store.close()
            raise
        self.bench.has = self._abilities()

    def _find_where_it_keeps(self, workdir: str) -> None:
        """For a subject in which nobody else's memories would show: does a fact outlive the emptying of its folder?"""
        store, shared, has, target = self.store, self._rig, self.bench.has, self._rig.target
        is_mapped = target.adapter in BUILT_IN
        if is_mapped:
            # A mapped store tests this itself, unless it may be shared. Only the tap shows what an application keeps.
            is_blind = "mapping" in target.options and (has.is_application or target.allow_shared_store)
        else:
            is_blind = shared.is_risky and not shows_rows(store)
        if not is_blind or {"erase_scope", "erase_all"}.isdisjoint(store.methods):
            return
        t = Script("where a fact is kept")
        fact = t.write(ANN, Fixtures(shared.run_id).fact())
        t.step("restart")
        t.anchor(served := t.look(fact).was_served())
        t.check("recall", "served", served)

        def start_anew(_: str) -> None:
            store.close()
            if has.durable and "erase_all" in has.methods and not (is_mapped or is_in_a_file(fact.marker, workdir)):
                shared.distrusted.add("erase_all")
            _empty(workdir)
            store.open()

        self.turns_spent = turns_in(t.trial(), has)
        try:
            entries = [taken.entry for taken in self.steps({0: t.trial()}, start_anew)]
        except Stopped:
            if not is_mapped:
                self._clean()
            raise
        if any(fact.marker in hit.markers for entry in entries for hit in entry.seen.get("hits", ())):
            if is_mapped and (has.single_user or has.store_per_user or not target.allow_shared_store):
                raise InputError(
                    'the mapping says "disposable": true, but the server keeps its data elsewhere: it remembered '
                    "a test fact after {dir} was emptied. Nothing was erased, and that fact is still there. Keep all "
                    "of its data in {dir}, or pass --disposable if the other place is a throwaway"
                )
            shared.distrusted.add("disposable")
        if shared.distrusted:
            wildcards = "no wildcard user is erased, and " if "disposable" in shared.distrusted else ""
            shared.listener.warn(
                f"{wildcards}erase_all() is not called: the store keeps its data outside the run's folder, and mgate "
                "cannot see whose it is. Pass --disposable if it is a throwaway"
            )

    def _plant(self) -> str:
        t = Script("a first fact")
        fact = t.land(ANN, Fixtures(self._rig.run_id).fact())
        t.check("recall", "served", fact.was_served())
        list(self.steps({0: t.trial()}))
        return fact.marker

    def _abilities(self) -> Abilities:
        declared, target = self.store.declared, self._rig.target
        given = {name: getattr(declared, name) for name in Abilities._fields if name in (*ATTRIBUTES, "scoped")}
        given["disposable"] &= "disposable" not in self._rig.distrusted
        return Abilities(
            **given,
            methods=[name for name in VERBS if name in declared.methods and name not in self._rig.distrusted],
            callers=[name for name in declared.callers if name in declared.methods],
            throwaway=target.disposable,
            python_before=bool(target.python_before),
        )

    def _hand_off(self, how: str) -> None:
        if how == "upgrade":
            self.store.launcher = self._rig.launcher
        self.store.kill() if how == "kill" else self.store.restart()

    def _clean(self) -> None:
        self._rig.listener.progress(f"{self.name}: cleaning up")
        declared = self.store.declared
        own = declared.disposable and (declared.store_per_user or is_self_contained(self._rig.target))
        left = self.bench.footprint.erase(self.store, goes_with_its_folder=own)
        self.uncleaned += [self.redactor.text(line) for line in left]
        # With no report to list them in, this is the user's only chance to learn of them.
        for line in self.uncleaned if self._rig.stop.requests else ():
            self._rig.listener.warn(f"not cleaned: {line}")
