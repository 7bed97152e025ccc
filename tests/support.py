"""What the tests share: running the command line, finding real stores and reading reports."""

import contextlib
import gc
import io
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
if str(ROOT) not in sys.path:
    sys.path.insert(0, str(ROOT))

# So that no test writes a key to the home folder.
os.environ.setdefault("MGATE_OPTIONS_KEY", "the key of the tests")

# What is long by nature runs only with this switch. Without it, a cheap representative does.
EXHAUSTIVE = bool(os.environ.get("MGATE_EXHAUSTIVE"))
exhaustive = unittest.skipUnless(EXHAUSTIVE, "MGATE_EXHAUSTIVE is not set")
# For a run whose result must hold on the quick trials and on the whole gate alike.
BRIEFLY = () if EXHAUSTIVE else ("--quick",)


def command(*args):
    return [sys.executable, "-m", "mgate", *map(str, args)]


def environment(extra=None):
    return {**os.environ, "PYTHONPATH": str(ROOT), **(extra or {})}


def mgate(*args, env=None, cwd=ROOT, timeout=3600, **options):
    """Run the command line. No use of it may end in a traceback."""
    result = subprocess.run(
        command(*args), env=environment(env), cwd=cwd, timeout=timeout, capture_output=True, encoding="utf-8", **options
    )
    assert "Traceback (most recent call last)" not in result.stderr, result.stderr
    return result


def cli(*args, env=None, cwd=ROOT):
    """The same in this process, which is quicker and can be patched. An adapter still gets a process of its own."""
    from mgate.cli import main

    out, err = io.StringIO(), io.StringIO()
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, environment(env)))
        stack.enter_context(contextlib.redirect_stdout(out))
        stack.enter_context(contextlib.redirect_stderr(err))
        stack.callback(os.chdir, os.getcwd())
        stack.callback(gc.set_threshold, *gc.get_threshold())
        stack.callback(gc.unfreeze)
        os.chdir(cwd)
        try:
            status = main(list(map(str, args)))
        except SystemExit as ending:
            status = ending.code
    assert "Traceback (most recent call last)" not in err.getvalue(), err.getvalue()
    return subprocess.CompletedProcess(args, status, out.getvalue(), err.getvalue())


def run_report(*args, **options):
    """The report of `mgate run --json ARGS`. With options, such as `env`, the command gets a process of its own."""
    result = (mgate if options else cli)("run", "--json", *args, **options)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def built_in_trials(*names):
    """The trials with these names, each given as `gate:trial`."""
    from mgate.gates import CURRENT
    from mgate.trials.fixtures import Fixtures

    gates = {name.partition(":")[0] for name in names}
    known = {f"{gate}:{trial.name}": trial for gate in gates for trial in CURRENT[gate].trials(Fixtures(f"1/{gate}"))}
    return [known[name] for name in names]


def only(*names):
    """The flags that run these built-in trials alone. A whole gate costs several times as much."""
    from mgate.scenarios import scenario_of

    handle, path = tempfile.mkstemp(".json", "mgate-trials-")
    unittest.addModuleCleanup(os.remove, path)
    with open(handle, "w", encoding="utf-8") as file:
        json.dump(scenario_of(built_in_trials(*names)), file)
    return "--scenario", path


def layers(report):
    return {layer["name"]: layer for gate in report["reports"] for layer in gate["layers"]}


def verdicts(report):
    """Each layer's verdict, or "flag"."""
    return {name: "flag" if layer.get("flagged") else layer["verdict"] for name, layer in layers(report).items()}


def failed_checks(report, layer):
    return [check["name"] for check in layers(report)[layer]["checks"] if not check["ok"]]


full_runs = unittest.skipUnless(os.environ.get("MGATE_FULL_RUNS"), "MGATE_FULL_RUNS is not set")


def invalid_checks(report):
    """Why each check was invalid. A layer's failure can hide such checks from its verdict."""
    unjudged = [check for layer in layers(report).values() for check in layer["unjudged"]]
    return {check["name"]: check["reason"] for check in unjudged if check["verdict"] == "invalid"}


def store_dir(name):
    """Where `.ci/install-store` put a store. Skips the test unless MGATE_STORES names it; then it must be there."""
    if name not in os.environ.get("MGATE_STORES", "").split():
        raise unittest.SkipTest(f"{name} is not named in MGATE_STORES")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("MGATE_STORES_DIR") or cache / "mgate-stores") / name
    assert folder.is_dir(), f"run .ci/install-store {name}"
    return folder


def store_python(name):
    return store_dir(name) / "bin" / "python"


def shared(path):
    """A file of other people's, kept beside the checkout. Skips the test without it."""
    if not (SHARED / path).exists():
        raise unittest.SkipTest(f"../shared/{path} is absent")
    return SHARED / path


class Case(unittest.TestCase):
    """A test with a scratch folder, `self.tmp`."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="mgate test ")
        self.addCleanup(folder.cleanup)
        self.tmp = Path(folder.name)

    def write(self, name, content):
        """Save text, bytes or JSON in the scratch folder."""
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content)
        path = self.tmp / name
        path.write_bytes(content.encode("utf-8") if isinstance(content, str) else content)
        return path

    def assertRefused(self, result, *words, status=2):
        """The command ended with `status` and one line on stderr that holds each of `words`."""
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        self.assertEqual(len(result.stderr.strip().splitlines()), 1, result.stderr)
        for word in words:
            self.assertIn(word, result.stderr)
