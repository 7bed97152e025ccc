"""Runs one row of rows/ with real embeddings, and replaces its sealed report in this folder.

It needs `.ci/install-store embeddings RECIPE`.
"""

import argparse
import contextlib
import gzip
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
ROWS = {path.stem: json.loads(path.read_bytes()) for path in sorted(HERE.glob("rows/*.json"))}
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
INSTALLED = Path(os.environ.get("MGATE_STORES_DIR") or CACHE / "mgate-stores")
# A key that nobody keeps, for the fingerprints of private options.
KEY = {"MGATE_OPTIONS_KEY": os.urandom(16).hex()}
PASSED, FAILED = 0, 1


def installed(recipe):
    if not (INSTALLED / recipe / ".recipe").is_file():
        sys.exit(f"{recipe} is not installed; run .ci/install-store {recipe}")
    return INSTALLED / recipe


@contextlib.contextmanager
def letta_server(state):
    """Starts a throwaway server, and gives the variables that lead to it."""
    script = [sys.executable, ROOT / "examples" / "letta" / "server.py"]
    subprocess.run([*script, "start", state, "--install", installed("letta")], check=True)
    try:
        yield dict(shlex.split(line)[1].split("=", 1) for line in (state / "env").read_text().splitlines())
    finally:
        subprocess.run([*script, "stop", state], check=True)


def command(verb, store):
    folder = installed(store["recipe"])
    flags = [word.format(folder=folder) for word in shlex.split(store["flags"])]
    return [installed("embeddings") / "bin" / "python", "-m", "mgate", verb, *flags, "--embeddings", "local"]


def publish(name, jobs):
    store = ROWS[name]
    # With one seed, a renewed report differs from the last only if the store or the gates have changed.
    run = [*command("run", store), "--seed", "1", "--jobs", str(jobs), "--timeout", "300", "--json"]
    with tempfile.TemporaryDirectory() as scratch:
        # As root, the server's database runs under another account, which must be able to enter.
        os.chmod(scratch, 0o711)
        server = letta_server(Path(scratch, "letta")) if store["recipe"] == "letta" else contextlib.nullcontext({})
        with server as variables:
            done = subprocess.run(run, cwd=ROOT, env={**os.environ, **variables, **KEY}, stdout=subprocess.PIPE)
    if done.returncode not in (PASSED, FAILED) or not done.stdout:
        with tempfile.NamedTemporaryFile(prefix=f"{name}-", suffix=".json", delete=False) as kept:
            kept.write(done.stdout)
        sys.exit(f"{name}: mgate exited {done.returncode}, so its report was not replaced; it printed {kept.name}")
    text = json.dumps(json.loads(done.stdout), ensure_ascii=False, separators=(",", ":"))
    (HERE / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("row", choices=ROWS, metavar="NAME")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="gates side by side (1)")
    args = parser.parse_args()
    publish(args.row, args.jobs)
