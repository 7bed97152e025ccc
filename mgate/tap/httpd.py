"""The standard library's HTTP server, on loopback."""

from __future__ import annotations

import socket
import socketserver
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any, Callable

from mgate.tap.wire import MAX_BODY_BYTES, Message, Response

_MAX_LINE_BYTES = 65536
_PIECE_BYTES = 1024 * 1024


class Server(socketserver.ThreadingTCPServer):
    """Calls `handle` for every request, on one thread for each connection. Raises OSError if the port is taken."""

    # On Windows this option would let two servers share a port.
    allow_reuse_address = sys.platform != "win32"
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, handle: Callable[[Message], Response], port: int = 0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.handle = handle
        self.port: int = self.server_address[1]
        self.connections: set[socket.socket] = set()
        self._closing = False
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """The port is free on return."""
        if self._closing:
            return
        self._closing = True
        # A connection wakes the accepting thread at once, where `serve_forever` would poll.
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=5):
            self._thread.join(5)
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self._closing:
            self.handle_request()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    # With Nagle's algorithm each call would stall for 40 ms.
    disable_nagle_algorithm = True

    def __getattr__(self, name: str) -> Callable[[], None]:
        """The base class looks for `do_POST` and its kin. Every method is served alike."""
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self._exchange

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        # A store that is killed drops its connections.
        with suppress(OSError):
            super().handle()
        self.server.connections.discard(self.connection)

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """What cannot be parsed as HTTP was sent all the same, so it is handed on too."""
        self.close_connection = True
        line = getattr(self, "raw_requestline", b"")
        self._send(self.server.handle(Message("", "", {}, line, "it is not plain HTTP/1.1, or its head is too long")))

    def _exchange(self) -> None:
        headers: dict[str, str] = {}
        for name, value in self.headers.items():
            name = name.lower()
            headers[name] = f"{headers[name]}, {value}" if name in headers else str(value)
        body, cut = bytearray(), ""
        try:
            for piece in self._pieces(headers):
                if len(body) + len(piece) > MAX_BODY_BYTES:
                    raise ValueError(f"it is larger than the limit of {MAX_BODY_BYTES >> 20} MiB")
                body += piece
        except ValueError as error:
            self.close_connection, cut = True, str(error)
        self._send(self.server.handle(Message(self.command, self.path, headers, bytes(body), cut)))

    def _pieces(self, headers: dict[str, str]) -> Iterator[bytes]:
        if "chunked" not in headers.get("transfer-encoding", "").lower():
            yield from self._exactly(_size(headers.get("content-length", "0"), 10))
            return
        while size := _size(self.rfile.readline(_MAX_LINE_BYTES).decode("latin-1").partition(";")[0], 16):
            yield from self._exactly(size)
            self.rfile.readline(2)
        while trailer := self.rfile.readline(_MAX_LINE_BYTES).strip():
            yield trailer

    def _exactly(self, size: int) -> Iterator[bytes]:
        while size:
            piece = self.rfile.read(min(size, _PIECE_BYTES))
            if not piece:
                raise ValueError("it ended before its stated length")
            size -= len(piece)
            yield piece

    def _send(self, response: Response) -> None:
        headers: dict[str, Any] = {"Content-Type": response.content_type, "Content-Length": len(response.body)}
        headers.update(response.headers, **({"Connection": "close"} if self.close_connection else {}))
        lines = [f"HTTP/1.1 {response.status} {self.responses.get(response.status, ('Error',))[0]}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        head = "\r\n".join([*lines, "", ""]).encode("latin-1", "replace")
        self.wfile.write(head if self.command == "HEAD" else head + response.body)


def _size(digits: str, base: int) -> int:
    with suppress(ValueError):
        if int(digits, base) >= 0:
            return int(digits, base)
    raise ValueError("its length is not a number")
