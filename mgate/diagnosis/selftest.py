"""Tests the gates in both directions: the clean reference store must pass, and each defect must be caught."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import repeat

from mgate import gates
from mgate.driver.interrupts import deferred_signals
from mgate.harness.options import Request, Target
from mgate.harness.session import Listener
from mgate.harness.suite import run_suite
from mgate.protocol.canonical import Json
from mgate.protocol.catalog import GATES, LAYERS
from mgate.protocol.report import layers_by_name
from mgate.protocol.verdicts import FAIL, INVALID, PASS
from mgate.reference.defects import DEFECTS
from mgate.trials.fixtures import Fixtures
from mgate.trials.trial import Trial, calls

# The claim of `overclaims` is refuted by this gate.
_EVIDENCE_FOR_CLAIMS = "staleness"
# One defect in so many gets its whole gate, which also shows that it spoils no other trial. The seed says which.
_WHOLE_ONE_IN = 24
_MOST_CALLS_IF_SHORT = 100


def selftest(seed: int, listener: Listener, *, whole: bool = False) -> Json:
    rows = []
    wholes = [whole or (seed + index) % _WHOLE_ONE_IN == 0 for index in range(len(DEFECTS))]
    with deferred_signals() as stop, ProcessPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        clean = pool.submit(_clean_store, seed)
        try:
            for row in pool.map(_row, DEFECTS, repeat(seed), wholes):
                if stop.requests:
                    break
                rows.append(row)
                listener.progress(f"defect {len(rows)} of {len(DEFECTS)}: {row['defect']}")
        finally:
            pool.shutdown(cancel_futures=True)
            listener.progress("")
    verdict, false_alarms = clean.result()
    drifted = [name for name, gate in gates.CURRENT.items() if len(set(gates.spec(gate).values())) > 1]
    return {
        "ok": verdict == PASS and not false_alarms and not drifted and all(row["caught"] for row in rows),
        "seed": seed,
        "clean_suite_verdict": verdict,
        "false_alarms": false_alarms,
        "drifted_gates": drifted,
        "matrix": rows,
    }


@contextmanager
def another_interpreter() -> Iterator[str]:
    """This Python under another path, which stands for the interpreter of an earlier release."""
    if os.name != "posix":
        # Making a link takes a privilege there, and a path may be spelled in either case.
        yield sys.executable.swapcase()
        return
    with tempfile.TemporaryDirectory(prefix="mgate-") as folder:
        os.symlink(os.path.realpath(sys.executable), link := os.path.join(folder, "python"))
        yield link


def _clean_store(seed: int) -> tuple[str, list[str]]:
    """The suite's verdict, and every layer that did not pass."""
    with another_interpreter() as earlier:
        suite = run_suite(Target(python_before=earlier), Request(GATES, seed=seed))
    layers = layers_by_name(suite["reports"])
    return suite["aggregate"]["verdict"], [name for name, layer in layers.items() if layer["verdict"] != PASS]


def _row(defect: str, seed: int, whole: bool) -> Json:
    gate = LAYERS[DEFECTS[defect].layers[0]].gate
    tried = _EVIDENCE_FOR_CLAIMS if gate == "claims" else gate
    for part in () if whole else _parts(tried, seed):
        telling = [trial for trial in part if any(check.layer == DEFECTS[defect].layers[0] for check in trial.checks)]
        # The claims gate supplies the saving that `claimed_savings` holds a store to.
        if telling and (row := _judged(defect, gate, Request(["claims"], seed=seed, own=telling)))["caught"]:
            return {**row, "whole_gate": False}
    return {**_judged(defect, gate, Request([tried, "claims"], seed=seed)), "whole_gate": True}


@cache
def _parts(gate: str, seed: int) -> list[list[Trial]]:
    """A gate's quick trials, its other short ones, and the rest. A defect meets them in turn until it is caught."""
    parts: list[list[Trial]] = [[], [], []]
    for trial in gates.CURRENT[gate].trials(Fixtures(f"{seed}/{gate}")):
        is_long = calls([trial]) > _MOST_CALLS_IF_SHORT
        parts[0 if trial.name in gates.CURRENT[gate].quick else 1 + is_long].append(trial)
    return parts


def _judged(defect: str, gate: str, request: Request) -> Json:
    """A defect is caught if every layer that should object does, and nothing in the gate is invalid."""
    expected = DEFECTS[defect].layers
    with another_interpreter() as earlier:
        target = Target(options={"defects": defect}, python_before=earlier if DEFECTS[defect].needs_upgrade else None)
        suite = run_suite(target, request)
    (report,) = [report for report in suite["reports"] if report["gate"] == gate]
    objecting = [layer["name"] for layer in report["layers"] if layer["verdict"] == FAIL or layer.get("flagged")]
    caught = set(expected) <= set(objecting) and report["verdict"] != INVALID
    return {
        "defect": defect,
        "gate": gate,
        "caught": caught,
        "layer": expected[0] if caught else "",
        "layers": objecting,
    }
