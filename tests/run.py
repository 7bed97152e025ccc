"""Runs the tests on all cores, one file at a time on each.

python tests/run.py [--slowest] [PATTERN...]

It runs what `python -m unittest discover -s tests -p PATTERN` does, with nothing installed.
With MGATE_EXHAUSTIVE=1, the long tests run too, and those that take a sample take everything.
"""

import argparse
import io
import os
import sys
import unittest
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(1, str(HERE.parent))
# The tests start thousands of interpreters, so let them keep their bytecode.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Or mgate would keep a key in the home folder.
os.environ.setdefault("MGATE_OPTIONS_KEY", os.urandom(16).hex())
# These start first, so that no core is left with one of them at the end.
DEAREST = ("store_mem0", "harness", "claims", "published", "cli", "applications", "policy", "verify", "docs")


def cpu_seconds():
    return sum(os.times()[:4])


class Tally(unittest.TextTestResult):
    """Counts the passes, and charges each class with the CPU time up to the end of each of its tests."""

    def startTestRun(self):
        self.passed, self.seconds, self.clock = 0, Counter(), cpu_seconds()

    def addSuccess(self, test):
        self.passed += 1

    def stopTest(self, test):
        super().stopTest(test)
        before, self.clock = self.clock, cpu_seconds()
        self.seconds[test.id().rpartition(".")[0]] += self.clock - before


def run_file(name):
    log = io.StringIO()
    result = unittest.TextTestRunner(log, resultclass=Tally).run(unittest.TestLoader().discover(str(HERE), name))
    # Each failing subtest has an entry of its own. So has an import, a set-up or a tear-down that raised.
    failing = [test for test, _ in (*result.failures, *result.errors)] + result.unexpectedSuccesses
    failed = {getattr(test, "test_case", test).id() for test in failing}
    skipped = {test.id() for test, _ in result.skipped if not hasattr(test, "test_case")}
    return Counter(passed=result.passed, failed=len(failed), skipped=len(skipped)), log.getvalue(), result.seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["test_*.py"], metavar="PATTERN")
    parser.add_argument("--slowest", action="store_true", help="list the classes that took most CPU time")
    args = parser.parse_args()
    found = {each: [path.name for path in HERE.glob(each) if path.suffix == ".py"] for each in args.patterns}
    if unmatched := [pattern for pattern, files in found.items() if not files]:
        sys.exit(f"no test matches {', '.join(unmatched)}")
    names = sorted({name for files in found.values() for name in files})
    names.sort(key=lambda name: name[len("test_") : -len(".py")] not in DEAREST)
    totals, times = Counter(), Counter()
    # One more than there are cores, since a test often only waits.
    with ProcessPoolExecutor(min((os.cpu_count() or 1) + 1, 8)) as pool:
        for done in as_completed([pool.submit(run_file, name) for name in names]):
            counts, log, seconds = done.result()
            totals += counts
            times += seconds
            print(log if counts["failed"] else ".", end="", flush=True)
    if not totals:
        sys.exit("no test ran")
    print()
    for name, seconds in [*times.most_common(50), ("in all", sum(times.values()))] if args.slowest else ():
        print(f"{seconds:6.1f} s  {name}")
    print(", ".join(f"{totals[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped")))
    return totals["failed"] > 0


if __name__ == "__main__":
    sys.exit(main())
