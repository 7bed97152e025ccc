"""A whole run: each gate on a store of its own, then the claims, then the seal."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable
from functools import partial
from itertools import repeat
from typing import Callable

from mgate import __version__, gates
from mgate.driver.built_in import BUILT_IN
from mgate.driver.contract import Declared
from mgate.driver.interrupts import Stopped
from mgate.driver.launcher import public_name
from mgate.gates import claims
from mgate.harness.admission import is_self_contained
from mgate.harness.clock import now
from mgate.harness.measure import Measurement
from mgate.harness.options import Request, Target
from mgate.harness.session import Listener, Rig, Session, rig
from mgate.harness.turns import budget
from mgate.judge.history import read_history
from mgate.prose import Reading, read_sentence
from mgate.protocol.canonical import Json
from mgate.protocol.catalog import GATES
from mgate.protocol.configuration import OWN, STUB
from mgate.protocol.ledger import chain
from mgate.protocol.seal import seal
from mgate.tap.local import is_local
from mgate.trials.codec import to_json
from mgate.trials.copies import in_rounds
from mgate.trials.needs import Abilities, is_moot
from mgate.trials.plan import Plan, for_gate
from mgate.trials.trial import Trial, calls

_MODEL_KINDS = ("chat", "embedding")
_BUILT_IN_JOBS, _MOST_JOBS = 3, 8
_FOR_DOCTOR = ("connections", "remarks")


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, and the store has been cleaned. `report` holds the gates that it had finished."""

    report: Json | None = None


def run_suite(target: Target, request: Request, listener: Listener = Listener()) -> Json:  # noqa: B008
    """Run the gates and return the sealed report.

    Raises:
        InputError: the adapter cannot be loaded or set up as asked.
        ProtocolError: a claim is refused.
        Interrupted: a signal stopped the run.
    """
    claims.refuse_early(request.claims)
    run = _Run(target, request)
    if target.python_before and not run.tries_an_upgrade:
        listener.warn("--python-before has no effect without the handoff gate")
    try:
        with rig(target, listener, is_risky=run.is_risky) as shared:
            run.measure(shared)
    except KeyboardInterrupt as signal:
        interrupted = Interrupted(*signal.args)
        interrupted.report = run.conclude(interrupted=True)
        raise interrupted from None
    report = run.conclude()
    assert report
    return report


def _plan(request: Request, upgrade: bool) -> tuple[Plan, dict[str, list[Trial]]]:
    seed = request.seed or 0
    rounds = list(in_rounds(request.own, request.repeat, seed))
    own = {name: found for name in gates.CURRENT if (found := for_gate(name, rounds))}
    explored = gates.EXPLORED if request.explore and not request.gates else ()
    wanted = {*request.gates, *own, *explored, *(["claims"] if request.claims else [])}
    plan = Plan(
        seed=seed,
        gates=[name for name in GATES if name in wanted],
        builtin=[name for name in GATES if name in request.gates],
        explore=request.explore,
        repeat=request.repeat,
        own={name: gates.trials_digest(found) for name, found in own.items()},
        quick=request.quick,
        upgrade=upgrade,
    )
    chosen = [gate for gate in gates.CURRENT.values() if gate.name in wanted]
    return plan, {gate.name: [*gates.planned_trials(gate, plan), *own.get(gate.name, ())] for gate in chosen}


class _Run:
    def __init__(self, target: Target, request: Request):
        self._started = time.perf_counter()
        self._target = target
        self._request = request
        self._plan, self._trials = _plan(request, bool(target.python_before))
        self._measured: dict[str, Measurement] = {}
        self._readings: list[Reading] = list(request.claims)
        self._subject: Json = {}
        self._run_id = ""
        self._left_out: set[Trial] = set()
        self._helpers: list[threading.Thread] = []
        self._errors: list[BaseException] = []

    @property
    def tries_an_upgrade(self) -> bool:
        return any(trial.takes("upgrade") for trials in self._trials.values() for trial in trials)

    @property
    def is_risky(self) -> bool:
        steps = (step for trials in self._trials.values() for trial in trials for step in trial.steps)
        return any(step.bare or step.do == "erase_all" for step in steps)

    def measure(self, shared: Rig) -> None:
        self._run_id = shared.run_id
        # The claims gate alone still opens the store, to learn its version and its claims.
        first, *others = self._trials or ["claims"]
        offered = [shared.jobs.offer(self._trials[name], partial(self._take_gate, shared, name)) for name in others]
        self._work(shared, [partial(self._take_gate, shared, first), *offered])
        for helper in self._helpers:
            helper.join()
        if shared.learner.shapes:
            self._subject["extra"]["reply_shapes"] = [shape.name for shape in shared.learner.shapes]
        if self._errors:
            raise next((error for error in self._errors if not isinstance(error, Stopped)), self._errors[0])

    def _work(self, shared: Rig, pieces: Iterable[Callable[[], object]]) -> None:
        """Do the pieces in turn, until one says that no work is left."""
        try:
            for piece in pieces:
                if shared.stop.requests or piece() is False:
                    return
        except BaseException as error:
            self._errors.append(error)
            shared.stop.request()

    def _take_gate(self, shared: Rig, name: str) -> None:
        measured = Measurement(shared, name, self._trials.get(name, ()), partial(self._meet, shared), self._left_out)
        self._measured[name] = measured
        if not (self._left_out or self._request.turns):
            measured.retake()

    def _meet(self, shared: Rig, session: Session) -> None:
        """The first store to open says what is under test, and whether gates may run side by side."""
        if self._subject:
            return
        target, declared, warn = self._target, session.store.declared, shared.listener.warn
        self._subject = _subject(target, session, declared)
        if "claims" in self._plan.builtin:
            published = [read_sentence(session.redactor.published(text, 2000)) for text in declared.claims]
            claims.refuse_early(published)
            self._readings[:0] = published
        for reason in declared.ignored:
            warn(f"passed over in the adapter: {session.redactor.published(reason)}")
        if session.bench.has.is_application:
            trials = [trial for trials in self._trials.values() for trial in trials]
            spent = shared.admission.turns_spent
            turns = budget(trials, session.bench.has, self._request.turns, declared.turn_seconds, spent)
            self._left_out.update(turns.left_out)
            warn(turns.describe(declared.turn_seconds))
        elif self._request.turns:
            warn("--turns has no effect on a store; --quick or --gate makes fewer calls")
        if declared.own_models or target.allow_network or not all(map(is_local, target.models.values())):
            warn(self._cost(session.bench.has))
        # Each gate needs a store and a tap of its own.
        can_share = declared.disposable and not (target.tap_port or target.disposable)
        jobs = self._request.jobs or (_BUILT_IN_JOBS if can_share and is_self_contained(target) else 1)
        if jobs > 1 and not can_share:
            warn(
                "the gates run one at a time: --jobs needs an adapter that declares disposable, and neither "
                "--disposable nor --tap-port"
            )
        elif jobs > 1:
            taking = (shared, repeat(shared.jobs.take_longest))
            self._helpers = [threading.Thread(target=self._work, args=taking) for _ in range(min(jobs, _MOST_JOBS) - 1)]
            for helper in self._helpers:
                helper.start()

    def _cost(self, has: Abilities) -> str:
        due = [trial for trials in self._trials.values() for trial in trials if not is_moot(trial, has)]
        adds, searches = calls(due, "add"), calls(due, "retrieve")
        cost = f"this run makes up to about {adds:,} adds, {searches:,} searches and {calls(due) - adds - searches:,}"
        return f"{cost} other calls, each of which may ask a model; --quick or --gate makes fewer"

    def conclude(self, *, interrupted: bool = False) -> Json | None:
        """None if the run was interrupted before it finished a gate."""
        finished = [name for name in self._trials if name in self._measured]
        if interrupted:
            if not finished:
                return None
            unfinished = [name for name in self._plan.gates if name not in finished]
            self._plan = self._plan._replace(gates=finished, unfinished=unfinished)
        # Without a failure to explain the damage, trials that hold on a fresh store must not add up to a pass.
        explained = any(measured.has_failure for measured in self._measured.values())
        reports, ledgers = [], {}
        for name in finished:
            gate, measured, trials = gates.CURRENT[name], self._measured[name], self._trials[name]
            opening = self._opening(name, gate.version, measured.started_at)
            opening.update(store=measured.store, models=self._subject["extra"]["models"])
            if name == "retrieval":
                saving = self._request.stated_saving or claims.stated_saving(self._readings)
                opening.update(spec=gates.spec(gate), stated_saving=saving)
            listed = [{"kind": "trial", "trial": to_json(trial)} for trial in trials]
            ledger = ledgers[name] = chain([opening, *listed, *measured.entries(retaken=explained)])
            reports.append(gates.report(gate, ledger, read_history(ledger, trials)))
        if "claims" in self._plan.gates:
            opening, closing = self._opening("claims", claims.VERSION, now()), {"kind": "close", "at": now()}
            ledgers["claims"] = chain([opening, *claims.entries(self._readings), closing])
            reports.append(claims.report(ledgers["claims"], list(reports)))
        store_s = sum(measured.store_s for measured in self._measured.values())
        return seal(reports, ledgers, total_s=time.perf_counter() - self._started, store_s=store_s)

    def _opening(self, gate: str, version: str, at: str) -> Json:
        about = {"gate": gate, "gate_version": version, "run_id": self._run_id, "subject": self._subject}
        return {"kind": "open", "at": at, **about, "plan": self._plan.to_json()}


def _subject(target: Target, session: Session, declared: Declared) -> Json:
    """Whatever changes a verdict, and nothing secret."""
    environment = {key: each for key, each in session.store.environment().items() if key not in _FOR_DOCTOR}
    adapter = target.adapter if target.adapter in BUILT_IN else declared.adapter or public_name(target.adapter)
    models = {kind: target.models[kind].model if kind in target.models else STUB for kind in _MODEL_KINDS}
    subject = {
        "kind": "memory_store",
        "name": declared.name.strip() or adapter,
        "version": declared.version.strip() or "unknown",
        "adapter": adapter,
        "extra": {
            "mgate": __version__,
            "built_in": target.adapter in BUILT_IN,
            "options": session.redactor.options(),
            "settings": declared.settings,
            "models": dict.fromkeys(_MODEL_KINDS, OWN) if declared.own_models else models,
            **environment,
        },
    }
    return dict(session.redactor.value(subject))
