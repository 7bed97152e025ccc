"""Stores that exist to test the gates."""

from pathlib import Path

from mgate.diagnosis.selftest import another_interpreter
from mgate.harness.options import Target
from mgate.harness.suite import run_suite


def run_notebook(work, upgrade=False, **options):
    """The report of a run on the notebook store."""
    target = Target(f"{Path(__file__).with_name('notebook_adapter.py')}:Store", options, allow_shared_store=True)
    with another_interpreter() as python:
        return run_suite(target._replace(python_before=python if upgrade else None), work)
