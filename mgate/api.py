"""The Python entry point. `mgate run` and `mgate diff` go through it too. `docs/ci.md` is the guide."""

from __future__ import annotations

import os
import site
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mgate import gates as all_gates
from mgate.harness.options import Endpoint, Path, Request, Target, named_as_in, random_seed
from mgate.harness.paraphrase import expand_probes
from mgate.harness.session import Listener
from mgate.harness.suite import run_suite
from mgate.policy import Decision, Policy, check_comparable, parse_accepted, parse_required
from mgate.prose import read_sentence
from mgate.protocol.canonical import Json
from mgate.protocol.catalog import GATES
from mgate.protocol.errors import InputError
from mgate.protocol.report import shown
from mgate.protocol.shape import suggest
from mgate.protocol.verdicts import PASS
from mgate.reading import naming, read_json, read_text
from mgate.render.summary import title
from mgate.render.terminal import render_decision, render_text
from mgate.render.view import View
from mgate.saving import write_json
from mgate.scenarios import keep_apart, parse_document, read_scenario
from mgate.tap.local import local_endpoint
from mgate.trials.plan import Plan
from mgate.trials.trial import Trial
from mgate.verify.suite import load_report

__all__ = ["Endpoint", "LayerResult", "Request", "Result", "diff", "load", "perform", "prepared", "run"]


class LayerResult(NamedTuple):
    """`failures` has the detail of each check that failed or was flagged, by the check's name."""

    gate: str
    name: str
    verdict: str
    confidence: str
    flagged: bool
    total: int
    failures: dict[str, str]
    note: str


class Result(NamedTuple):
    """A sealed report, and what the policy, if there was one, made of it. It is true only if `ok`."""

    report: Json
    decision: Decision | None = None

    @property
    def verdict(self) -> str:
        """The report's own, which no policy changes."""
        return str(self.report["aggregate"]["verdict"])

    @property
    def outcome(self) -> str:
        """The policy's verdict, or else the report's. The exit status follows from it."""
        return self.decision.outcome if self.decision else self.verdict

    @property
    def ok(self) -> bool:
        return self.outcome == PASS

    @property
    def clauses(self) -> dict[str, str]:
        return {name: clause["verdict"] for name, clause in self.report["clauses"].items()}

    @property
    def layers(self) -> dict[str, LayerResult]:
        return {
            layer["name"]: _layer_result(gate["gate"], layer)
            for gate in shown(self.report)["reports"]
            for layer in gate["layers"]
        }

    def summary(self, *, colour: bool = False, saved_as: Path | None = None, store: Sequence[str] | None = None) -> str:
        """What `mgate run` prints. Its replay commands name the file `saved_as`, and the store by the flags `store`."""
        return render_text([View(self.report, os.fspath(saved_as or ""), self.decision, store)], colour=colour)

    def explanation(self) -> str:
        """Why the policy passed or did not; empty without one."""
        return render_decision(self.decision) if self.decision else ""

    def assert_ok(self) -> None:
        """Raise AssertionError, with the summary, unless the outcome is a pass."""
        if not self.ok:
            raise AssertionError(self.summary())

    def save(self, path: Path) -> None:
        """Write the report, whole or not at all."""
        write_json(os.fspath(path), self.report)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<Result of {title(self.report)}: verdict {self.verdict}, outcome {self.outcome}>"


def _layer_result(gate: str, layer: Json) -> LayerResult:
    failures = {check["name"]: check.get("detail", "") for check in layer.get("checks", ()) if not check["ok"]}
    named = {key: layer[key] for key in ("name", "verdict", "confidence")}
    flagged, total, note = layer.get("flagged", False), layer.get("total", 0), layer.get("note", "")
    return LayerResult(gate, flagged=flagged, total=total, failures=failures, note=note, **named)


def run(
    adapter: str | type = "reference",
    *,
    options: Mapping[str, str] | None = None,
    python: Path | None = None,
    gates: Sequence[str] = (),
    scenarios: Path | Json | Sequence[Path | Json] = (),
    claims: Sequence[str] = (),
    baseline: Path | Result | None = None,
    require: Sequence[str] = (),
    accept: Path | Json | None = None,
    strict: bool = False,
    seed: int | None = None,
    explore: int = 0,
    builtin: bool = True,
    expand_probes: bool = False,
    repeat: int = 1,
    jobs: int | None = None,
    quick: bool = False,
    turns: int | None = None,
    timeout: float = Target().timeout,
    model: Endpoint | None = None,
    embeddings: Endpoint | Path | None = None,
    allow_network: bool = False,
    allow_shared_store: bool = False,
    disposable: bool = False,
    python_before: Path | None = None,
    tap_port: int = 0,
    verbose: bool = False,
) -> Result:
    """Run the gates against a store, as `mgate run` does with the flags of the same names.

    `adapter` is what `--adapter` takes, or a class at the top level of a file. A store that fails raises nothing.

    Raises:
        InputError: an argument or a file cannot be used, or the store cannot be started.
        ProtocolError: the baseline does not verify, or a claim is refused.
    """
    given = dict(locals())
    # The adapter's process makes the package by hand, with no spec.
    if sys.modules[__package__].__spec__ is None:
        raise InputError('loading the adapter called mgate.run again; put that call under if __name__ == "__main__"')
    for name, number, least in (
        ("explore", explore, 0),
        ("repeat", repeat, 1),
        ("jobs", 1 if jobs is None else jobs, 1),
        ("turns", 0 if turns is None else turns, 0),
    ):
        if type(number) is not int or number < least:
            raise InputError(f"{name} must be a whole number, {least} or more")
    if not (seed is None or type(seed) is int):
        raise InputError("seed must be a whole number")
    if not 0 < timeout < 1e6:
        raise InputError("timeout must be a positive number of seconds, below a million")
    if isinstance(embeddings, (str, os.PathLike)):
        embeddings = local_endpoint(os.fspath(embeddings))
    target = named_as_in(
        Target,
        given,
        adapter=adapter if isinstance(adapter, str) else _spec_of(adapter),
        options={key: str(value) for key, value in (options or {}).items()},
        models={kind: Endpoint(*named) for kind, named in (("chat", model), ("embedding", embeddings)) if named},
        **{name: os.fspath(given[name]) for name in ("python", "python_before") if given[name] is not None},
    )
    request = named_as_in(
        Request,
        given,
        claims=[read_sentence(text) for text in _listed(claims)],
        jobs=jobs or 0,
        **{name: _listed(given[name]) for name in ("gates", "scenarios", "require")},
    )
    store, listener = Target(**target), Listener(warn=_warn)
    return perform(store, *prepared(store, Request(**request), listener), listener)


def load(path: Path) -> Result:
    """The result in a saved report. Raises ProtocolError unless it verifies in full."""
    if not os.fspath(path):
        raise InputError("the name of a report is empty; give the file that mgate run --out wrote")
    report = load_report(os.fspath(path))
    with naming(os.fspath(path)):
        check_comparable(report)
    return Result(report)


def diff(old: Path | Result, new: Path | Result) -> Result:
    """The new report, held to the old one as its baseline."""
    policy, report = read_policy(old), _report_of(new)
    return Result(report, policy.apply(report))


def prepared(target: Target, request: Request, listener: Listener) -> tuple[Request, Policy]:
    """Every input is read and checked before the store is started or a model is asked."""
    seed = random_seed() if request.seed is None else request.seed
    request = request._replace(gates=_gates(request), seed=seed)
    policy = read_policy(request.baseline, request.require, request.accept, request.strict)
    if request.scenarios or request.expand_probes:
        request = request._replace(own=_own_trials(target, request, seed, listener))
    return request, policy


def perform(target: Target, request: Request, policy: Policy, listener: Listener) -> Result:
    report = run_suite(target, request, listener)
    return Result(report, policy.apply(report))


def read_policy(
    baseline: Path | Result | None, require: Sequence[str] = (), accept: Path | Json | None = None, strict: bool = False
) -> Policy:
    """`accept` is a path or parsed content."""
    required, accepted = parse_required(require), None
    if accept is not None:
        name = "accept" if isinstance(accept, (dict, list)) else os.fspath(accept)
        if not name:
            raise InputError("the name of the file of accepted failures is empty")
        content = accept if isinstance(accept, (dict, list)) else read_json(name)
        with naming(name):
            accepted = parse_accepted(content)
    return Policy(None if baseline is None else _report_of(baseline), required, accepted, strict)


def _gates(request: Request) -> Sequence[str]:
    """The gates whose built-in trials run."""
    named = [name for given in request.gates for name in given.split(",")]
    for name in named:
        if name not in GATES:
            raise InputError(f"unknown gate {name!r}; {suggest(name, GATES)}")
    if not request.builtin and (named or not (request.explore or request.scenarios)):
        raise InputError("--no-builtin goes with --explore, and not with --gate")
    if request.quick and not (named or (request.builtin and not request.scenarios)):
        raise InputError("--quick chooses among the built-in trials, and this run has none; add --gate")
    if request.explore and named and set(named).isdisjoint(all_gates.EXPLORED):
        raise InputError("--explore adds to the erasure, retrieval and staleness gates; name one of them with --gate")
    return named or (GATES if request.builtin and not request.scenarios else ())


def _own_trials(target: Target, request: Request, seed: int, listener: Listener) -> list[Trial]:
    def planned(explore: int) -> list[Trial]:
        plan = Plan(seed, [], list(request.gates), explore, 1, {})
        return [trial for gate in all_gates.CURRENT.values() for trial in all_gates.planned_trials(gate, plan)]

    files = dict(_scenario(each, number, listener) for number, each in enumerate(request.scenarios, 1))
    own = keep_apart(files, planned(request.explore))
    if request.expand_probes:
        own += expand_probes(target, [*planned(0), *own], seed, listener)
    return own


def _scenario(given: Path | Json, number: int, listener: Listener) -> tuple[str, list[Trial]]:
    name = f"scenario {number}" if isinstance(given, dict) else os.fspath(given)
    if not name:
        raise InputError("the name of a scenario is empty; give a JSON or YAML file")
    text = "" if isinstance(given, dict) else read_text(name)
    with naming(name):
        scenario = read_scenario(given if isinstance(given, dict) else parse_document(text, name))
    for note in scenario.notes:
        listener.warn(f"{name}: {note}")
    return os.path.normpath(name), scenario.trials


def _report_of(given: Path | Result) -> Json:
    return (given if isinstance(given, Result) else load(given)).report


def _listed(given: Any) -> list[Any]:
    """A lone string is a sequence too, but is not meant as one."""
    return [given] if isinstance(given, (str, dict, os.PathLike)) else list(given)


def _warn(message: str) -> None:
    warnings.warn(f"mgate: {message}", stacklevel=2)


def _spec_of(adapter: type) -> str:
    """The adapter runs in a process of its own, which has to import the class again."""
    if not isinstance(adapter, type):
        raise InputError(f"the adapter is an instance of {type(adapter).__name__}; give its class, or a string")
    module, name = sys.modules.get(adapter.__module__), adapter.__name__
    file = getattr(module, "__file__", None) or ""
    if not module or getattr(module, name, None) is not adapter or not file.endswith(".py"):
        raise InputError(f"another process cannot import {adapter.__qualname__}; define it at the top level of a file")
    # A module of a package is imported by name, so that its relative imports work. Any other is loaded from its file.
    dotted = module.__spec__.name if module.__spec__ else ""
    if module.__package__ and dotted:
        root = os.path.abspath(file).rpartition(os.sep + dotted.replace(".", os.sep))[0]
        if dotted.startswith("mgate.") or root == os.getcwd() or _is_installed(root):
            return f"{dotted}:{name}"
    return f"{os.path.abspath(file)}:{name}"


def _is_installed(root: str) -> bool:
    """Whether a new process finds the packages in this folder too."""
    folders = [*site.getsitepackages(), site.getusersitepackages(), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    return root in map(os.path.abspath, folders)
