"""Whether a store may be written to and erased at all, and which of the risky calls it may be sent."""

from __future__ import annotations

import os
import shutil
from typing import TYPE_CHECKING, Callable

from mgate.driver.built_in import BUILT_IN
from mgate.driver.interrupts import Stopped
from mgate.driver.store import Store
from mgate.driver.target import Target
from mgate.harness.strangers import is_in_a_file, require_no_strangers, shows_rows
from mgate.harness.turns import turns_in
from mgate.protocol.errors import InputError
from mgate.trials.fixtures import ANN, Fixtures
from mgate.trials.script import Script

if TYPE_CHECKING:
    from mgate.harness.session import Session


def has_consent(store: Store, target: Target) -> bool:
    """Whether the adapter or the user says that the store may be put at risk."""
    return store.is_throwaway or (target.allow_shared_store and not store.declared.single_user)


def require_consent(store: Store, target: Target) -> None:
    if has_consent(store, target):
        return
    line = '"disposable": true to its reply to hello' if not store.launcher.is_python else "disposable = True to it"
    if store.declared.single_user:
        risk, flags = "it has one user, whose memories every erase would take", "--disposable"
    else:
        risk, flags = "a faulty erase could destroy all that is in it", "--disposable or --allow-shared-store"
    raise InputError(
        f"the adapter does not say that its store is disposable, and {risk}. If the store holds this run's data "
        f"alone, as in workdir or in memory, add {line}. Otherwise point it at a copy, never at production, and pass "
        f"{flags}"
    )


def is_self_contained(target: Target) -> bool:
    """Whether a store that is declared disposable surely lies in its folder: none of the user's own has a say in it."""
    return target.adapter in BUILT_IN and {"mapping", "factory", "config", "url"}.isdisjoint(target.options)


def _empty(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    os.makedirs(folder, mode=0o700, exist_ok=True)


class Admission:
    """Of one run. `is_risky` says whether it may send a call that only a disposable store gets."""

    def __init__(self, target: Target, run_id: str, warn: Callable[[str], None], *, is_risky: bool):
        self._target, self._run_id, self._warn, self._is_risky = target, run_id, warn, is_risky
        #: Only the first store is searched for other people's memories. A later one may hold what this run left.
        self._searched = False
        #: Of `disposable` and `erase_all`, what the adapter offers and that search found too risky to use.
        self.distrusted: set[str] = set()
        #: The turns that an application has taken before any trial.
        self.turns_spent = 0

    def before_the_reset(self, store: Store, workdir: str) -> None:
        """A user's `setup(reset=True)` may wipe, so a store that is in doubt is first opened as it stands.

        One that is disposable and not durable has said twice that nothing is there, and cannot be reopened.
        """
        target = self._target
        if target.adapter in BUILT_IN or target.disposable or self._searched:
            return

        def look() -> None:
            require_consent(store, target)
            if store.declared.disposable and store.declared.durable:
                require_no_strangers(store, workdir)

        if not has_consent(store, target) or (store.declared.disposable and store.declared.durable):
            store.glance(look)
            _empty(workdir)

    def admit(self, session: Session) -> None:
        """Every command comes this way first. The clean-up is not armed yet, so no erase follows a stop."""
        store, target = session.store, self._target
        if not store.is_running():
            return
        try:
            require_consent(store, target)
            if store.declared.disposable and not (target.disposable or is_self_contained(target) or self._searched):
                require_no_strangers(store, session.bench.workdir, lambda: self._plant(session))
                self._find_where_it_keeps(session)
            self._searched = True
        except InputError:
            store.close()
            raise

    def _find_where_it_keeps(self, session: Session) -> None:
        """For a subject in which nobody else's memories would show: does a fact outlive the emptying of its folder?"""
        store, has, workdir, target = session.store, session.bench.has, session.bench.workdir, self._target
        is_mapped = target.adapter in BUILT_IN
        if is_mapped:
            # A mapped store tests this itself, unless it may be shared. Only the tap shows what an application keeps.
            is_blind = "mapping" in target.options and (has.is_application or target.allow_shared_store)
        else:
            is_blind = self._is_risky and not shows_rows(store)
        if not is_blind or {"erase_scope", "erase_all"}.isdisjoint(store.methods):
            return
        t = Script("where a fact is kept")
        fact = t.write(ANN, Fixtures(self._run_id).fact())
        t.step("restart")
        t.anchor(served := t.look(fact).was_served())
        t.check("recall", "served", served)

        def start_anew(_: str) -> None:
            store.close()
            if has.durable and "erase_all" in has.methods and not (is_mapped or is_in_a_file(fact.marker, workdir)):
                self.distrusted.add("erase_all")
            _empty(workdir)
            store.open()

        self.turns_spent = turns_in(t.trial(), has)
        try:
            entries = [taken.entry for taken in session.steps({0: t.trial()}, start_anew)]
        except Stopped:
            if not is_mapped:
                session.clean()
            raise
        if any(fact.marker in hit.markers for entry in entries for hit in entry.seen.get("hits", ())):
            if is_mapped and (has.single_user or has.store_per_user or not target.allow_shared_store):
                raise InputError(
                    'the mapping says "disposable": true, but the server keeps its data elsewhere: it remembered '
                    "a test fact after {dir} was emptied. Nothing was erased, and that fact is still there. Keep all "
                    "of its data in {dir}, or pass --disposable if the other place is a throwaway"
                )
            self.distrusted.add("disposable")
        if self.distrusted:
            wildcards = "no wildcard user is erased, and " if "disposable" in self.distrusted else ""
            self._warn(
                f"{wildcards}erase_all() is not called: the store keeps its data outside the run's folder, and mgate "
                "cannot see whose it is. Pass --disposable if it is a throwaway"
            )

    def _plant(self, session: Session) -> str:
        t = Script("a first fact")
        fact = t.land(ANN, Fixtures(self._run_id).fact())
        t.check("recall", "served", fact.was_served())
        list(session.steps({0: t.trial()}))
        return fact.marker
