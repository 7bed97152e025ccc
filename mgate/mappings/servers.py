"""The servers that an adapter has running: one, or one for each user if the server knows no users."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from mgate.mappings.calls import Call
from mgate.mappings.replies import Reply

# More than the users of the trials that share a kill, so that no server escapes one by having been closed.
_MAX_RUNNING = 16


class Connection(Protocol):
    def send(self, call: Call, values: dict[str, Any]) -> Reply: ...

    def has_ended(self) -> bool: ...

    def close(self) -> None: ...


class Servers:
    """`connect` is given the name of the folder that holds a server's data."""

    def __init__(self, connect: Callable[[str], Connection], *, durable: bool) -> None:
        self._connect, self._durable = connect, durable
        #: By folder, the longest idle first.
        self.running: dict[str, Connection] = {}
        self._starting = threading.Lock()

    def get(self, folder: str) -> Connection:
        with self._starting:
            server = self.running.pop(folder, None)
            # One that ended is started again only if its data outlives it. Otherwise it would pass for empty.
            if server is None or (self._durable and server.has_ended()):
                if server:
                    server.close()
                if self._durable and len(self.running) >= _MAX_RUNNING:
                    self.running.pop(next(iter(self.running))).close()
                server = self._connect(folder)
            self.running[folder] = server
            return server

    def close(self) -> None:
        servers, self.running = self.running, {}
        with ThreadPoolExecutor(_MAX_RUNNING) as threads:
            list(threads.map(lambda server: server.close(), servers.values()))
