"""One adapter process, and the frames to and from it."""

from __future__ import annotations

import itertools
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any, Callable

from mgate.driver import frames
from mgate.driver.faults import ProcessLost, fault_of
from mgate.driver.lifeline import Lifeline
from mgate.protocol.canonical import Json
from mgate.protocol.inert import inert

# No pipe holds less, so a write of this size cannot block.
_PIPE_BYTES = 4096
_POLL_SECONDS = 0.05
# How soon a second waiter notices that the first has stopped reading.
_HANDOVER_SECONDS = 0.01
# What is kept of a line that is quoted. The redactor cuts it shorter, once it has seen any secret in it whole.
_QUOTED_BYTES = 65536
_END = b"\0the process has ended\n"


class Call:
    """A request whose reply is awaited. `arrived` is released when the reply is there."""

    def __init__(self, method: str, params: Json):
        self.method = method
        self.params = params
        self.reply: Json | None = None
        self.arrived = threading.Lock()
        self.arrived.acquire()


class Process:
    """Whoever waits for a reply reads the pipe, which saves a switch of threads on every call.

    A watchdog ends a wait that has gone on too long. `chatty` allows lines that are no frames before the first one,
    as an interpreter's start-up may print.
    """

    def __init__(self, argv: Sequence[str], env: dict[str, str], *, chatty: bool, verbose: bool):
        # We keep the writing end too, to wake the reader even if a stray daemon of the store's still holds the pipe.
        reading, writing = os.pipe()
        self._replies, self._waker = os.fdopen(reading, "rb"), os.fdopen(writing, "wb", 0)
        pipe = subprocess.PIPE
        try:
            # Its own session keeps Ctrl-C from the store until it is cleaned, and lets one signal end all it started.
            self._child = subprocess.Popen(
                argv, stdin=pipe, stdout=writing, stderr=pipe, env=env, start_new_session=True
            )
        except OSError:
            self._replies.close()
            self._waker.close()
            raise
        self._lifeline = Lifeline(self._child.pid)
        self._chatty = chatty
        self._ids = itertools.count(1)
        self._calls: dict[str, Call] = {}
        self._waits: dict[Call, tuple[float, float, Callable[[], bool]]] = {}
        self._writing, self._reading = threading.Lock(), threading.Lock()
        self._problem = ""
        self._last_words = b""
        self._ended = threading.Event()
        self._killing = threading.Lock()
        self._killed = False
        self._logger = threading.Thread(target=self._log, args=(self._child.stderr, verbose), daemon=True)
        self._logger.start()
        threading.Thread(target=self._watch, daemon=True).start()

    def send(self, method: str, params: Json, overlap: int = 1, *, background: bool = False) -> Call:
        """`overlap` counts the calls that are to run at once. Later calls do not wait for one in the `background`."""
        name = str(next(self._ids))
        frame: Json = {"protocol": frames.PROTOCOL, "id": name, "method": method, "params": params}
        call = self._calls[name] = Call(method, params)
        if overlap > 1:
            frame["overlap"] = overlap
        if background:
            frame["background"] = True
        line = json.dumps(frame).encode() + b"\n"
        if len(line) <= _PIPE_BYTES:
            self._write(line)
        else:
            # The adapter may be hung, or itself waiting for us to read.
            threading.Thread(target=self._write, args=(line,), daemon=True).start()
        return call

    def result(self, call: Call, timeout: float, give_up: Callable[[], bool] = bool) -> Any:
        """The call's result. Raises a Fault; after ProcessLost the process has been ended."""
        self._waits[call] = (time.monotonic(), timeout, give_up)
        while call.reply is None and not self._replies.closed:
            if self._reading.acquire(blocking=False):
                try:
                    self._read_until(call)
                finally:
                    self._reading.release()
            else:
                call.arrived.acquire(timeout=_HANDOVER_SECONDS)
        del self._waits[call]
        if call.reply is None:
            self.end()
            raise ProcessLost(self._problem or "the adapter's process was ended")
        if call.reply["ok"]:
            return call.reply.get("result")
        error = call.reply.get("error")
        code, message = (error.get("code"), error.get("message")) if isinstance(error, dict) else ("", error)
        raise fault_of(call.method, str(code), str(message or code))

    def end(self) -> None:
        """Kill the process and whatever it started."""
        if self._ended.is_set():
            return
        self._ended.set()
        self._kill()
        with self._reading:
            self._replies.close()
        with suppress(OSError):
            assert self._child.stdin
            self._child.stdin.close()

    def _kill(self) -> None:
        """Only once: afterwards the group's number may pass to someone else's processes."""
        with self._killing:
            if self._killed:
                return
            with suppress(OSError):
                if sys.platform == "win32":
                    self._child.kill()
                else:
                    os.killpg(self._child.pid, 9)
            self._killed = True
            self._lifeline.release()
            self._child.wait()
        threading.Thread(target=self._wake, daemon=True).start()

    def _wake(self) -> None:
        with suppress(OSError, ValueError), self._waker:
            self._waker.write(b"\n" + _END)

    def _watch(self) -> None:
        while not self._ended.wait(_POLL_SECONDS):
            problem = self._death() if self._child.poll() is not None else ""
            for since, timeout, give_up in list(self._waits.values()):
                if time.monotonic() > since + timeout:
                    problem = problem or f"timed out after {timeout:g} s; see --timeout"
                elif give_up():
                    problem = problem or "stopped"
            if problem and not self._ended.is_set():
                self._problem = self._problem or problem
                self._kill()
                return

    def _death(self) -> str:
        self._logger.join(0.2)
        code = self._child.returncode
        last_line = self._last_words.decode("utf-8", "replace").strip()
        cause = f"the adapter's process died ({f'signal {-code}' if code < 0 else f'exit status {code}'})"
        return f"{cause}, last printing: {last_line}" if last_line else cause

    def _write(self, line: bytes) -> None:
        # A process that cannot be written to is found dead by the watchdog.
        with self._writing, suppress(OSError, ValueError):
            assert self._child.stdin
            self._child.stdin.write(line)
            self._child.stdin.flush()

    def _log(self, stream: IO[bytes], verbose: bool) -> None:
        """Keep the start of the last line that the adapter printed, and if `verbose` show each one."""
        with stream:
            starts_a_line = True
            while line := stream.readline(_QUOTED_BYTES):
                if starts_a_line and not line.isspace():
                    self._last_words = line
                starts_a_line = line.endswith(b"\n")
                if verbose:
                    # Whole lines only, so that two pieces cannot join into a command.
                    shown = inert(line.decode("utf-8", "replace").removesuffix("\n")) + "\n"
                    with suppress(OSError):
                        os.write(2, shown.encode())

    def _read_until(self, call: Call) -> None:
        """Deliver replies until this call has its own. If none can come any more, close the pipe."""
        while call.reply is None and not self._replies.closed:
            line = self._replies.readline(frames.MAX_FRAME_BYTES + 1)
            if line in (_END, b""):
                self._replies.close()
            elif not (line.isspace() or (self._chatty and not line.startswith(b'{"protocol"'))):
                self._chatty = False
                problem = self._deliver(line)
                if problem:
                    self._problem = self._problem or f"bad frame: {problem}"
                    self._replies.close()

    def _deliver(self, line: bytes) -> str:
        """Hand a reply to its call, or say what is wrong with it."""
        if len(line) > frames.MAX_FRAME_BYTES:
            return f"a line is longer than the limit of {frames.MAX_FRAME_BYTES >> 20} MiB"
        try:
            reply = json.loads(line.decode("utf-8", "replace"))
        except RecursionError:
            return "a line is nested too deeply"
        except ValueError:
            quoted = line[:_QUOTED_BYTES].decode("utf-8", "replace").strip()
            return f"a line is not valid JSON ({quoted!r}); log to stderr"
        if not isinstance(reply, dict) or type(reply.get("ok")) is not bool:
            return "a reply must be an object with 'ok' true or false"
        if reply.get("protocol") != frames.PROTOCOL:
            return f"the protocol is {str(reply.get('protocol'))[:_QUOTED_BYTES]!r}, not {frames.PROTOCOL!r}"
        call = self._calls.pop(reply["id"], None) if isinstance(reply.get("id"), str) else None
        if call is None:
            return f"the id {json.dumps(reply.get('id'))[:_QUOTED_BYTES]} answers no request"
        call.reply = reply
        call.arrived.release()
        return ""
