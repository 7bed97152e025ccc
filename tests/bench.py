"""Prints each speed target beside its yardstick, measured side by side. Exits 1 if one is missed.

    python tests/bench.py [--mem0 PYTHON_THAT_HAS_MEM0] [--only-mem0]

mgate is copied into a clean virtual environment and compiled there, as an installer would. Needs Linux or macOS.
The runs on mem0 are held against release 1.1.0, which is taken from the git history.
"""

import argparse
import compileall
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent / "mgate"
LAST_RELEASE = "8a002cc"
USUAL_WAYS = """
from mgate.stores.mem0 import Mem0Adapter

class Store(Mem0Adapter):
    def setup(self, *, reset=True):
        super().setup(reset=reset)
        self.ways = {}
"""
YARDSTICK = ("-c", "import argparse, dataclasses, hashlib, json, subprocess")


class Bench:
    def __init__(self, folder, package=PACKAGE):
        venv.create(folder / "venv", symlinks=True)
        (site,) = folder.glob("venv/lib/*/site-packages")
        compileall.compile_dir(shutil.copytree(package, site / "mgate"), quiet=1, force=True)
        self.folder, self.missed = folder, False

    def once(self, *args):
        """Seconds of wall time, and the peak memory of the largest process."""
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        started = time.perf_counter()
        argv = [self.folder / "venv/bin/python", *args]
        with subprocess.Popen(
            argv, cwd=self.folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as child:
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        assert child.returncode == 0 or "mem0.json" in args, f"{args} exited {child.returncode}"
        return time.perf_counter() - started, usage.ru_maxrss

    def row(self, what, value, beside, target, unit="s"):
        ratio = value / beside
        self.missed |= ratio > target
        outcome = "ok" if ratio <= target else "MISSED"
        print(
            f"{what:<38} {value:9.3f} / {beside:8.3f} {unit:<2} = {ratio:6.2f}  (at most {target})  {outcome}",
            flush=True,
        )

    def against_the_yardstick(self, args, rounds, target):
        yardstick, command = [], []
        for _ in range(rounds):
            yardstick += [self.once(*YARDSTICK)[0] for _ in range(max(1, 30 // rounds))]
            command.append(self.once("-m", "mgate", *args)[0])
        self.row(f"mgate {args[0]}", statistics.median(command), statistics.median(yardstick), target)

    def reference(self):
        self.once("-m", "mgate", "run", "--out", "report.json")
        self.against_the_yardstick(["list"], 30, 1.5)
        self.against_the_yardstick(["verify", "report.json"], 15, 5)
        self.against_the_yardstick(["run"], 5, 50)
        self.against_the_yardstick(["selftest"], 1, 300)
        self.growth()

    def growth(self):
        """The hand-written trials are left out, so that their fixed cost does not flatter the ratio."""
        for name in ("run", "verify"):
            costs = []
            for size in ("2", "20"):
                run = ("run", "--no-builtin", "--explore", size, "--seed", "1", "--out", f"{size}.json")
                costs.append(self.once("-m", "mgate", *(run if name == "run" else ("verify", f"{size}.json"))))
            self.row(f"{name}, 20 histories / 2: time", costs[1][0], costs[0][0], 12)
            megabyte = 2**20 if sys.platform == "darwin" else 2**10
            self.row(f"{name}, 20 histories / 2: memory", costs[1][1] / megabyte, costs[0][1] / megabyte, 12, "MB")

    def on_mem0(self, python, *flags, adapter="mem0"):
        """Seconds of wall time, and the report."""
        run = ("run", "--adapter", adapter, "--python", python, "--seed", "1", "--out", "mem0.json", *flags)
        return self.once("-m", "mgate", *run)[0], json.loads((self.folder / "mem0.json").read_bytes())

    def mem0(self, python):
        folder = self.folder / "last"
        archive = subprocess.check_output(["git", "archive", LAST_RELEASE, "mgate"], cwd=PACKAGE.parent)
        folder.mkdir()
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        before, _ = Bench(folder, folder / "mgate").on_mem0(python)
        default, report = self.on_mem0(python)
        self.row("mem0: the default run / 1.1.0's", default, before, 1.0)
        (self.folder / "usual.py").write_text(USUAL_WAYS)
        usual, _ = self.on_mem0(python, "--jobs", "3", adapter="usual.py:Store")
        self.row("mem0: the default run / usual ways'", default, usual, round(4 / 3, 3))
        quick, partial = self.on_mem0(python, "--quick")
        failed = {layer["name"] for gate in partial["reports"] for layer in gate["layers"] if layer["failed"]}
        assert {"prompt_resend", "isolation"} <= failed, "--quick missed the re-sent text or the leak to *"
        self.row("mem0: --quick / 1.1.0's default run", quick, before, 0.25)
        alone, one = self.on_mem0(python, "--jobs", "1")
        assert one["clauses"] == report["clauses"], "--jobs changed a conclusion"
        self.row("mem0: --jobs 1 / its time in the store", alone, one["timing"]["store_s"], 1.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mem0", metavar="PYTHON", type=os.path.abspath)
    parser.add_argument("--only-mem0", action="store_true", help="leave out the rows on the reference store")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        if not args.only_mem0:
            bench.reference()
        if args.mem0:
            bench.mem0(args.mem0)
    return bench.missed


if __name__ == "__main__":
    sys.exit(main())
