#!/usr/bin/env python3
"""Start and stop a throwaway Letta server and its PostgreSQL database, both on loopback and behind passwords.

.ci/install-store letta
python3 examples/letta/server.py start /tmp/letta
. /tmp/letta/env
mgate run --adapter letta --allow-shared-store
python3 examples/letta/server.py stop /tmp/letta
"""

from __future__ import annotations

import argparse
import contextlib
import http.client
import os
import pwd
import random
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

MARK = ".letta-server"
START_SECONDS = 900
# Below the ports that a system hands out by itself. One of those could go to another program while Letta is starting.
PORTS = range(15_000, 30_000)

# Letta downloads NLTK data at every start. Only uploaded files need it. Fewer garbage collections are for speed.
LAUNCHER = """
import gc, sys, nltk, uvicorn
gc.set_threshold(100_000, 50, 100)
nltk.download = lambda *args, **kwargs: False
uvicorn.run("letta.server.rest_api.app:app", host="127.0.0.1", port=int(sys.argv[1]), access_log=False)
"""


class Failure(Exception):
    pass


def free_port(wanted: int = 0) -> int:
    for port in [wanted] if wanted else random.sample(PORTS, 100):
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind(("127.0.0.1", port))
                return port
            except (OSError, OverflowError) as error:
                problem = f"cannot listen on port {port}: {error}"
    raise Failure(problem)


def run(state: Path, *command: object, **options) -> None:
    options = {"cwd": state, "env": {"PATH": os.defpath}, **options}
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    if done.returncode:
        raise Failure(f"{Path(str(command[0])).name} failed: {(done.stderr or done.stdout).strip()[-1000:]}")


def spawn(state: Path, name: str, *command: object, **options) -> subprocess.Popen:
    """Start a daemon. Its command line must name the state folder: that is how `halt` knows it again."""
    options = {"cwd": state, "env": {"PATH": os.defpath}, "stdin": subprocess.DEVNULL, **options}
    with open(state / f"{name}.log", "wb") as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, start_new_session=True, **options)
    (state / f"{name}.pid").write_text(str(process.pid))
    return process


def wait_until(ready, state: Path, name: str, process: subprocess.Popen) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not ready():
        if process.poll() is not None or time.monotonic() > deadline:
            log = (state / f"{name}.log").read_text(errors="replace")
            raise Failure(f"{name} did not start; its log ends:\n{log[-1000:]}")
        time.sleep(0.2)


def start_database(state: Path, install: Path, name: str = "letta") -> str:
    """Return the URI of a new database with pgvector. `name` is its own and its owner's."""
    programs, home, account = (install / "postgres").resolve(), state / "postgres", {}
    password, port = secrets.token_hex(16), free_port()
    home.mkdir(mode=0o700)
    (home / "password").write_text(password)
    if os.geteuid() == 0:
        # PostgreSQL refuses to run as root.
        nobody = pwd.getpwnam("nobody")
        account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        if subprocess.run(["test", "-x", str(state)], **account).returncode:
            raise Failure(f"the user nobody, who runs the database for root, cannot reach {state}; choose one in /tmp")
        for path in (home, home / "password"):
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
    initdb = [f"--username={name}", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"]
    run(state, programs / "bin/initdb", *initdb, f"--pwfile={home / 'password'}", home / "data", **account)
    listen = ["-h", "127.0.0.1", "-p", port, "-k", ""]
    process = spawn(state, "postgres", programs / "bin/postgres", "-D", home / "data", *listen, **account)
    ask = [str(programs / "bin/pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(port)]
    wait_until(lambda: subprocess.run(ask).returncode == 0, state, "postgres", process)
    statements = f"CREATE DATABASE {name};\n\\connect {name}\nCREATE EXTENSION vector;\n"
    connection = f"host=127.0.0.1 port={port} user={name} dbname=postgres"
    psql = [programs / "bin/psql", "-X", "-v", "ON_ERROR_STOP=1", connection]
    run(state, *psql, input=statements, env={"PGPASSWORD": password})
    return f"postgresql://{name}:{password}@127.0.0.1:{port}/{name}"


def healthy(port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        try:
            connection.request("GET", "/v1/health/")
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False


def start(state: Path, install: Path, port: int) -> None:
    database = start_database(state, install)
    home, password, port = state / "letta", secrets.token_hex(16), free_port(port)
    (home / "no-certificates").mkdir(parents=True)
    # Nothing is inherited, so Letta finds no provider's key, no proxy and no telemetry endpoint.
    environment = {
        "PATH": os.defpath,
        "HOME": str(home),
        "LETTA_DIR": str(home),
        "LETTA_PG_URI": database,
        "LETTA_DISABLE_TRACING": "true",
        "LETTA_SERVER_SECURE": "true",
        "LETTA_SERVER_PASSWORD": password,
        "OPENAI_BASE_URL": f"http://127.0.0.1:{port}/no-default-model",
        # For speed alone. By default each query opens a connection, and each model call loads every root certificate.
        "LETTA_DISABLE_SQLALCHEMY_POOLING": "false",
        "SSL_CERT_DIR": str(home / "no-certificates"),
    }
    python = install / "bin/python"
    run(state, python, "-m", "alembic", "upgrade", "head", cwd=install / "migrations", env=environment)
    # The pool asks for TLS unless told otherwise, in a way that the migrations' driver does not understand.
    environment["LETTA_PG_URI"] += "?sslmode=disable"
    process = spawn(state, "letta", python, "-c", LAUNCHER, port, "--no-generation", home, cwd=home, env=environment)
    wait_until(lambda: healthy(port), state, "letta", process)
    exported = {
        "LETTA_BASE_URL": f"http://127.0.0.1:{port}",
        "LETTA_API_KEY": password,
        "MGATE_LETTA_DATABASE": database,
        "MGATE_LETTA_PSQL": str(install / "postgres/bin/psql"),
    }
    (state / "env").write_text("".join(f"export {name}={shlex.quote(value)}\n" for name, value in exported.items()))
    print(f"Letta is at {exported['LETTA_BASE_URL']}; now run: . {shlex.quote(str(state / 'env'))}")


def halt(state: Path, name: str, request: int) -> None:
    """End a daemon, unless its process id has passed to another program."""
    try:
        pid = int((state / f"{name}.pid").read_text())
    except (FileNotFoundError, ValueError):
        return

    def running() -> bool:
        listed = subprocess.run(["ps", "-ww", "-o", "args=", "-p", str(pid)], capture_output=True)
        return os.fsencode(state / name) in listed.stdout

    for number in (request, signal.SIGKILL):
        if running():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        deadline = time.monotonic() + 15
        while running() and time.monotonic() < deadline:
            time.sleep(0.1)


def stop(state: Path) -> None:
    if not (state / MARK).is_file():
        raise Failure(f"{state} is not a folder that `start` made")
    halt(state, "letta", signal.SIGTERM)
    halt(state, "postgres", signal.SIGINT)
    shutil.rmtree(state)


def main() -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    stores = Path(os.environ.get("MGATE_STORES_DIR") or cache / "mgate-stores")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("folder", type=Path, help="for the data and the logs; start makes it and stop removes it")
    parser.add_argument("--port", type=int, default=0, help="Letta's port (default: any free one)")
    parser.add_argument("--install", type=Path, default=stores / "letta", help="where .ci/install-store put Letta")
    args = parser.parse_args()
    state, install = args.folder.resolve(), args.install.resolve()
    if not shutil.which("ps"):
        raise Failure("this script needs the ps command; install procps")
    if args.action == "stop":
        return stop(state)
    if not (install / "migrations/alembic.ini").is_file():
        raise Failure(f"Letta is not installed in {install}; run .ci/install-store letta")
    if state.exists():
        raise Failure(f"{state} exists; stop the server that uses it, or name a new folder")
    free_port(args.port)
    os.umask(0o077)
    state.mkdir()
    state.chmod(0o711)
    (state / MARK).touch()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return start(state, install, args.port)
    except BaseException:
        stop(state)
        raise


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError) as error:
        sys.exit(f"server.py: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
