"""Database servers of the run's own, on loopback and with their data in `workdir`.

Each function returns the server's URL, and starts the server unless an earlier process of this store has. As in a
deployment, the server outlives a restart or a kill of the adapter. It ends when `workdir` is removed or mgate ends.
"""

from __future__ import annotations

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from mgate.adapters.base import SetupError

_START_SECONDS = 60
# The id of the user `nobody`, who runs PostgreSQL for root since it refuses to run as root.
_NOBODY = 65534


def postgres(workdir: Path) -> str:
    """The database is empty. An extension such as pgvector is for the store to create."""
    server = _Server(workdir, "postgres")
    if server.url:
        return server.url
    programs, password = _program("postgres", "postgres").parent, secrets.token_hex(16)
    (server.folder / "password").write_text(password)
    user = None if os.geteuid() else _NOBODY
    if user:
        workdir.chmod(0o711)
        for path in (server.folder, server.folder / "password"):
            os.chown(path, user, user)
    login = ["--username=mgate", "--auth=scram-sha-256", "--pwfile=password"]
    # Small segments of the log, since every file is scanned for residue.
    settings = ["--encoding=UTF8", "--locale=C", "--no-sync", "--wal-segsize=1"]
    try:
        create = [str(programs / "initdb"), *login, *settings, "data"]
        subprocess.run(create, cwd=server.folder, user=user, group=user, capture_output=True, check=True)
    except PermissionError:
        raise SetupError(f"PostgreSQL does not run as root, and the user nobody cannot run {programs}/initdb") from None
    except subprocess.CalledProcessError as error:
        raise _did_not_start("postgres", error.stderr) from None
    listen = ["-h", "127.0.0.1", "-p", str(server.port)]
    ask = [str(programs / "pg_isready"), "--quiet", *listen]
    command = [str(programs / "postgres"), "-D", "data", *listen, "-k", "", "-F"]
    server.start(command, lambda: subprocess.run(ask).returncode == 0, user)
    return server.publish(f"postgresql://mgate:{password}@127.0.0.1:{server.port}/postgres")


def redis(workdir: Path) -> str:
    server = _Server(workdir, "redis")
    if server.url:
        return server.url
    password = secrets.token_hex(16)
    # With a snapshot on a timer, what the files hold would depend on the speed of the machine.
    (server.folder / "redis.conf").write_text(f'bind 127.0.0.1\nport {server.port}\nrequirepass {password}\nsave ""\n')
    server.start([_program("redis", "redis-server"), "./redis.conf"], server.listens)
    return server.publish(f"redis://:{password}@127.0.0.1:{server.port}")


def mongodb(workdir: Path) -> str:
    server = _Server(workdir, "mongodb")
    if server.url:
        return server.url
    options = ["--dbpath", ".", "--bind_ip", "127.0.0.1", "--port", str(server.port), "--nounixsocket"]
    server.start([_program("mongodb", "mongod"), *options], server.listens)
    return server.publish(f"mongodb://127.0.0.1:{server.port}")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _program(server: str, name: str) -> Path:
    """A recipe of `.ci/install-store` puts the server into a folder beside the store's packages."""
    found = shutil.which(name, path=Path(sys.prefix, server, "bin")) or shutil.which(name)
    if not found:
        raise SetupError(f"this back end needs the program {name}; install it, and put its folder on PATH")
    return Path(found).resolve()


class _Server:
    def __init__(self, workdir: Path, name: str) -> None:
        if os.name != "posix":
            raise SetupError(f"mgate starts {name} on Linux and macOS only")
        self.folder, self.port = workdir / name, free_port()
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self._address = self.folder / "url"
        self._address.touch()
        #: Empty until the server has been started.
        self.url = self._address.read_text()

    def publish(self, url: str) -> str:
        self._address.write_text(url)
        return url

    def listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self, command: Sequence[str | Path], is_ready: Callable[[], bool], user: int | None = None) -> None:
        keeper = [sys.executable, "-I", "-S", Path(__file__).with_name("keeper.py")]
        # The adapter's parent is mgate.
        terms = [self._address, os.getppid(), os.geteuid() if user is None else user]
        # A server logs the statements that fail, and in `workdir` those would pass for residue.
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(
                list(map(str, [*keeper, *terms, *command])),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            deadline = time.monotonic() + _START_SECONDS
            while not is_ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise _did_not_start(self.folder.name, log.read())
                time.sleep(0.05)


def _did_not_start(name: str, output: bytes) -> SetupError:
    last_words = " ".join(output.decode("utf-8", "replace").strip().splitlines()[-2:])
    return SetupError(f"{name} did not start: {last_words or 'it printed nothing'}")
