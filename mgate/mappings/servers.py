"""The servers that an adapter has running: one, or one for each user if its calls name none."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from mgate.mappings.calls import Call
from mgate.mappings.replies import Reply

# More than the users of the trials that share a kill, so that no server escapes one by having been closed.
_MAX_RUNNING = 16


class Seat(NamedTuple):
    """What one server is started with: its `{dir}`, and its `{user}` if it takes one."""

    folder: Path
    user: str = ""


class Connection(Protocol):
    def send(self, call: Call, values: dict[str, Any]) -> Reply: ...

    def has_ended(self) -> bool: ...

    def close(self) -> None: ...


class Servers:
    def __init__(self, connect: Callable[[Seat], Connection], *, durable: bool) -> None:
        self._connect, self._durable = connect, durable
        #: The longest idle first.
        self.running: dict[Seat, Connection] = {}
        self._starting = threading.Lock()

    def get(self, seat: Seat) -> Connection:
        with self._starting:
            server = self.running.pop(seat, None)
            # One that ended is started again only if its data outlives it. Otherwise it would pass for empty.
            if server is None or (self._durable and server.has_ended()):
                if server:
                    server.close()
                if self._durable and len(self.running) >= _MAX_RUNNING:
                    self.running.pop(next(iter(self.running))).close()
                server = self._connect(seat)
            self.running[seat] = server
            return server

    def close(self) -> None:
        servers, self.running = self.running, {}
        with ThreadPoolExecutor(_MAX_RUNNING) as threads:
            list(threads.map(lambda server: server.close(), servers.values()))
