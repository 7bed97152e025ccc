"""The reference store's client for its chat model. `http.client` would take longer to import than to use."""

from __future__ import annotations

import json
import socket
import threading


class ModelError(Exception):
    pass


class ChatModel:
    def __init__(self, url: str):
        host, _, port = url.split("/")[2].partition(":")
        self._socket = socket.socket()
        self._socket.connect((host, int(port)))
        self._stream = self._socket.makefile("rb")
        self._lock = threading.Lock()

    def extract(self, prompt: str) -> list[str]:
        """The facts that the model finds."""
        system = {"role": "system", "content": 'Copy the facts in the new message. Answer in JSON: {"facts": ["..."]}'}
        body = json.dumps({"model": "any", "messages": [system, {"role": "user", "content": prompt}]}).encode()
        with self._lock:
            self._socket.sendall(
                b"POST /v1/chat/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
            )
            status, length = self._stream.readline().split()[1].decode(), 0
            while line := self._stream.readline().strip():
                if line.lower().startswith(b"content-length:"):
                    length = int(line.partition(b":")[2])
            reply = self._stream.read(length)
        try:
            return [str(fact) for fact in json.loads(json.loads(reply)["choices"][0]["message"]["content"])["facts"]]
        except (ValueError, LookupError, TypeError):
            raise ModelError(f"the model's reply, with status {status}, holds no list of facts") from None

    def close(self) -> None:
        self._stream.close()
        self._socket.close()
