"""A server's process. It stays in the adapter's process group, and so ends with the adapter."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import threading
from collections import deque
from contextlib import suppress
from typing import IO, cast

_EXIT_SECONDS = 5
# Stack frames, and npm's pointer to a log that is removed with the run's folder.
_NO_CAUSE = re.compile(r"at |File \"|npm (error|ERR!) (A complete log|Log files|You can rerun)")
_OFFLINE = re.compile(
    "ENOTCACHED|only-if-cached|network (connectivity )?(is|was) disabled|not found in the cache", re.I
)
_FETCH_FIRST = "the package is not in the cache, so run the command once yourself, or pass --allow-network"


class Child:
    """With `talks`, the caller reads the standard output. Otherwise that goes to the log too.

    With `alone` it has a process group of its own, and `close` ends all of that.
    """

    def __init__(
        self,
        command: list[str],
        environment: dict[str, str],
        *,
        talks: bool,
        cwd: str | None = None,
        alone: bool = False,
    ) -> None:
        pipe = subprocess.PIPE
        errors = pipe if talks else subprocess.STDOUT
        self._process = subprocess.Popen(
            command, env=environment, stdin=pipe, stdout=pipe, stderr=errors, cwd=cwd, start_new_session=alone
        )
        self._talks, self._has_group = talks, alone and os.name == "posix"
        self.stdin, self.stdout = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        # In memory: a log in `workdir` would be residue that the server never left.
        self._log: deque[str] = deque(maxlen=40)
        self._log_reader = threading.Thread(target=self._read_log, daemon=True)
        self._log_reader.start()

    def is_running(self) -> bool:
        return self._process.poll() is None

    def ends_soon(self) -> bool:
        """A connection breaks a moment before the end of its process can be seen."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.2)
        return not self.is_running()

    def note(self, line: bytes) -> None:
        text = re.sub(r"\x1b\[[0-9;]*m", "", line.decode("utf-8", "replace")).strip()
        if text and not _NO_CAUSE.match(text):
            self._log.append(text)

    def last_words(self) -> str:
        """The last lines that name an error, since Node prints a stack and its version after those."""
        lines = list(self._log)
        errors = [line for line in lines if "error" in line.lower()]
        advice = f"; {_FETCH_FIRST}" if any(map(_OFFLINE.search, lines)) else ""
        return f"{advice}: {' '.join((errors or lines)[-3:])}" if lines else ""

    def ending(self) -> str:
        """How a process that has ended did so."""
        self._log_reader.join(1)
        return f"the server ended with status {self._process.wait()}{self.last_words()}"

    def close(self) -> None:
        """Close its input, which is how MCP asks a server on stdio to end. Then SIGTERM, then SIGKILL."""
        with suppress(OSError):
            self.stdin.close()
        if not self._talks:
            self._process.terminate()
        for insist in (self._process.terminate, self._process.kill):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS)
                break
            insist()
        self._process.wait()
        if self._has_group:
            self._has_group = False
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _read_log(self) -> None:
        with cast(IO[bytes], self._process.stderr or self._process.stdout) as lines:
            for line in lines:
                self.note(line)
