"""MCP's stdio transport: JSON-RPC, one message a line. Calls may overlap."""

from __future__ import annotations

import json
import threading
from concurrent.futures import Future
from contextlib import suppress

from mgate.mappings.child import Child
from mgate.mappings.mcp.messages import Json, answer_to, parsed
from mgate.stores.kit.web import ServerError


class Stdio:
    def __init__(self, child: Child) -> None:
        self._child = child
        self._waiting: dict[int, Future[Json]] = {}
        self._state, self._writing = threading.Lock(), threading.Lock()
        self._ending = ""
        threading.Thread(target=self._read, daemon=True).start()

    def exchange(self, request: Json, headers: dict[str, str]) -> Json:
        """Wait for the answer. The harness bounds the wait."""
        future: Future[Json] = Future()
        with self._state:
            if self._ending:
                raise ServerError(self._ending)
            self._waiting[request["id"]] = future
        self.notify(request, headers)
        return future.result()

    def notify(self, message: Json, headers: dict[str, str]) -> None:
        # A broken pipe needs no report here: the reader fails every waiting call, with the reason.
        with self._writing, suppress(OSError, ValueError):
            self._child.stdin.write(json.dumps(message).encode() + b"\n")
            self._child.stdin.flush()

    def has_ended(self) -> bool:
        return bool(self._ending)

    def close(self) -> None:
        self._child.close()

    def _read(self) -> None:
        # Bytes, because only "\n" ends a message; text would also be split at U+2028 and its kin.
        with self._child.stdout as lines:
            for line in lines:
                if (message := parsed(line.decode("utf-8-sig", "replace"))) is None:
                    self._child.note(line)
                else:
                    self._receive(message)
        self.close()
        ending = self._child.ending()
        with self._state:
            self._ending = ending
            for future in self._waiting.values():
                future.set_exception(ServerError(ending))
            self._waiting.clear()

    def _receive(self, message: Json) -> None:
        number = message.get("id")
        if "method" not in message:
            with self._state:
                future = self._waiting.pop(number, None) if isinstance(number, int) else None
            if future:
                future.set_result(message)
        elif number is not None:
            # On its own thread: a long request may hold the pipe until the server's output has been read.
            threading.Thread(target=self.notify, args=(answer_to(message), {}), daemon=True).start()
