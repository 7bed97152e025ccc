"""Runs recorded trials against a live store, and cuts a failing one down."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mgate.driver.redaction import Redactor
from mgate.harness.options import Request, Target
from mgate.harness.session import Listener
from mgate.harness.suite import run_suite
from mgate.judge.history import parse_trials, read_history, recorded_trials
from mgate.judge.outcomes import judge_checks
from mgate.protocol import commands
from mgate.protocol.canonical import Json
from mgate.protocol.configuration import Configuration
from mgate.protocol.verdicts import FAIL, INVALID, PASS, first_of
from mgate.scenarios.soundness import is_sound
from mgate.tap.local import is_local
from mgate.trials.index import Index
from mgate.trials.trial import Check, Step, Trial

# A check's layer and name.
Key = tuple[str, str]


class Instance(NamedTuple):
    """One check of one trial, and how it came out."""

    trial: Trial
    check: Check
    verdict: str
    detail: str = ""
    #: Of a failure: the marker at issue, and the step that showed it.
    marker: str = ""
    step: str = ""

    @property
    def key(self) -> Key:
        return self.check.layer, self.check.name


def instances(suite: Json) -> Iterator[Instance]:
    """Every check of every trial in a verified report."""
    for gate, ledger in suite["ledgers"].items():
        trials = parse_trials(recorded_trials(ledger), gate)
        for run, check, outcome in judge_checks(read_history(ledger, trials)) if trials else ():
            witness = (outcome.sample["witness"][key] for key in ("marker", "step")) if outcome.sample else ()
            yield Instance(run.trial, check, outcome.verdict, outcome.detail, *witness)


def conclusions(found: Iterable[Instance]) -> dict[Key, tuple[str, str]]:
    """Each check's verdict, with its detail or reason. A report does not list every check that abstained."""
    alike: dict[Key, list[Instance]] = {}
    for instance in found:
        alike.setdefault(instance.key, []).append(instance)
    merged = {}
    for key, each in alike.items():
        verdict = first_of((FAIL, INVALID, PASS), (instance.verdict for instance in each))
        merged[key] = verdict, next(instance.detail for instance in each if instance.verdict == verdict)
    return merged


def flags_of(target: Target) -> list[str]:
    """The command line's flags for a target, with a placeholder for each value that holds a credential."""
    redactor = Redactor.of(target)

    def public(value: str, placeholder: str) -> str:
        return value if value.isprintable() and redactor.secrets(value) == value else placeholder

    flags = ["--adapter", public(target.adapter, commands.ADAPTER)]
    for name, value in target.options.items():
        flags += ["-o", f"{name}={public(value, commands.VALUE)}"]
    flags += ["--python", target.python] if target.python else []
    flags += ["--python-before", target.python_before] if target.python_before else []
    flags += ["--tap-port", str(target.tap_port)] if target.tap_port else []
    flags += ["--timeout", f"{target.timeout:g}"] if target.timeout != Target().timeout else []
    for kind, endpoint in target.models.items():
        url_flag, name_flag = commands.MODEL_FLAGS[kind]
        if is_local(endpoint):
            flags += ["--embeddings", endpoint.url.partition(":")[2] or "local"]
        else:
            flags += [url_flag, public(endpoint.url, commands.URL), name_flag, endpoint.model]
    switches = ("allow_network", "allow_shared_store", "disposable")
    return flags + [f"--{name.replace('_', '-')}" for name in switches if getattr(target, name)]


def replay(target: Target, trials: Sequence[Trial], listener: Listener, saving: float | None = None) -> Json:
    """The sealed report of a run of these trials alone."""
    return run_suite(target, Request(gates=(), seed=0, own=trials, stated_saving=saving), listener)


class Shrinker:
    """Drops steps from a failing trial for as long as its check still fails, with its controls intact.

    The steps that the check rests on always stay: without its erase, "x is absent" would fail on any store.
    Each attempt gets a fresh store, so that nothing from an earlier one can make it fail.
    """

    def __init__(self, target: Target, listener: Listener, budget: int):
        self.attempts = 0
        #: False if the budget ran out while a step might still have been dropped.
        self.is_minimal = True
        #: What the latest attempt ran on.
        self.configuration = Configuration({})
        self._target = target
        self._listener = listener
        self._budget = budget

    def shrink(self, failure: Instance) -> Trial | None:
        """None if the trial does not fail when it runs alone."""
        check = _narrowed(failure)
        whole = failure.trial._replace(checks=(check,), round=1)
        needed = {step.id for step in Index(whole).behind(check)}
        if self._fails(_keeping(whole, needed)):
            return _keeping(whole, needed)
        if len(needed) == len(whole.steps) or not self._fails(whole):
            return None
        spare = [step.id for step in whole.steps if step.id not in needed]
        size = len(spare)
        while spare:
            size, before = (min(size, len(spare)) + 1) // 2, len(spare)
            for chunk in [spare[start : start + size] for start in range(0, len(spare), size)][::-1]:
                rest = [name for name in spare if name not in chunk]
                if rest and self._fails(_keeping(whole, {*needed, *rest})):
                    spare = rest
            if not self.is_minimal or (size == 1 and len(spare) == before):
                break
        return _keeping(whole, {*needed, *spare})

    def _fails(self, trial: Trial) -> bool:
        # The first two attempts show whether there is anything to shrink.
        if self.attempts >= max(self._budget, 2):
            self.is_minimal = False
            return False
        self.attempts += 1
        self._listener.progress(f"shrinking: attempt {self.attempts}, {len(trial.steps)} steps")
        quiet = self._listener._replace(progress=lambda _: None)
        suite = replay(self._target, [trial], quiet)
        self.configuration = Configuration.of(suite)
        return any(each.verdict == FAIL for each in instances(suite))


def _narrowed(failure: Instance) -> Check:
    """Of the markers and steps that an absence covers, the one sighting is enough.

    A second step stays if the check would be no sound scenario without it.
    """
    check, expect = failure.check, failure.check.expect
    if expect.that == "absent" and failure.marker and not (expect.like or expect.peers):
        for other in (failure.step, *expect.at):
            at = tuple(name for name in expect.at if name in (failure.step, other))
            narrow = check._replace(expect=expect._replace(markers=(failure.marker,), at=at))
            if at and is_sound(failure.trial._replace(checks=(narrow,))):
                return narrow
    return check


def _keeping(trial: Trial, names: set[str]) -> Trial:
    """The trial with these steps, less any that refers to a step that is gone. A wait repeats those that stay."""
    kept: dict[str, Step] = {}
    for step in trial.steps:
        if step.do == "wait":
            step = step._replace(of=tuple(name for name in step.of if name in kept))
        if step.id in names and all(name in kept for name in step.of):
            kept[step.id] = step
    return trial._replace(steps=tuple(kept.values()))
