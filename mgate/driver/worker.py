"""The child process of a Python adapter: it reads frames, has the host answer them, and writes the replies.

It runs in the store's interpreter and starts many times in a run, so it imports little.
"""

from __future__ import annotations

import json
import os
import sys
import threading
from binascii import b2a_base64
from queue import SimpleQueue
from typing import Any, Callable

from mgate.driver.frames import PROTOCOL
from mgate.driver.host import Frame, Host, error_reply
from mgate.driver.scheduler import Scheduler


def _plain(value: Any) -> Any:
    """JSON for what is not JSON: records, sets, generators, numpy's values, times, UUIDs and bytes."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return _as_text(bytes(value))
    for method in ("tolist", "model_dump", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    if hasattr(value, "keys"):
        return {str(key): value[key] for key in value.keys()}  # noqa: SIM118
    if hasattr(value, "__iter__"):
        return list(value)
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(value, "_value_"):
        return value.value
    is_hit = hasattr(value, "text") and hasattr(value, "__dict__")
    return vars(value) if is_hit else str(value)


def _as_text(content: bytes) -> str:
    """A blob that is not text is given twice: decoded, for the words in it, and in base 64, for a vector."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        return f"{content.decode('utf-8', 'replace')}\n{b2a_base64(content, newline=False).decode()}"


def _die() -> None:
    """The harness is gone. Nothing that the store started may outlive it."""
    if hasattr(os, "killpg"):
        os.killpg(0, 9)
    os._exit(1)


class Worker:
    def __init__(self) -> None:
        # The frames keep the real pipes. Whatever the store reads or prints, even from C, goes elsewhere.
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
        self._encode = json.JSONEncoder(default=_plain, skipkeys=True).encode
        self._writing = threading.Lock()
        self._host = Host()
        self._scheduler = Scheduler(self._host, self._reply)

    def serve(self) -> None:
        # Reading on a thread of its own slows every call, so it starts only for an adapter that needs it.
        take: Callable[[], Frame] = self._read
        while True:
            frames = [self._scheduler.wait(take)]
            frames += [take() for _ in range(frames[0].get("overlap", 1) - 1)]
            if frames[0].get("background"):
                self._scheduler.start(frames)
            elif len(frames) == 1:
                self._scheduler.call(frames[0])
            else:
                self._scheduler.call_together(frames)
            if (
                frames[0]["method"] in ("hello", "setup")
                and take == self._read
                and self._host.implements("model_reply")
            ):
                take = self._read_aside()

    def _read(self) -> Frame:
        line = self._input.readline()
        if not line:
            _die()
        frame: Frame = json.loads(line.decode())
        return frame

    def _read_aside(self) -> Callable[[], Frame]:
        """`model_reply` comes while the main thread is inside the call that waits for it."""
        calls: SimpleQueue[Frame] = SimpleQueue()

        def read() -> None:
            while frame := self._read():
                if frame["method"] == "model_reply":
                    self._scheduler.call_aside(frame)
                else:
                    calls.put(frame)

        threading.Thread(target=read, daemon=True).start()
        return calls.get

    def _reply(self, frame: Frame, reply: Frame) -> None:
        head = {"protocol": PROTOCOL, "id": frame["id"]}
        try:
            line = self._encode({**head, **reply})
        except Exception as error:
            line = self._encode({**head, **error_reply(error)})
        with self._writing:
            # A newline first ends whatever the interpreter printed while it started.
            self._output.write(f"\n{line}\n".encode() if frame["method"] == "hello" else f"{line}\n".encode())
            self._output.flush()
