"""The reference store's requests to its model."""

from __future__ import annotations

import gzip
import json
import threading
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit


class ModelError(Exception):
    pass


class ChatModel(threading.local):
    """Each thread keeps its connection, since a run makes thousands of requests."""

    def __init__(self, url: str):
        self._url = urlsplit(url)
        self._connection = HTTPConnection(self._url.netloc)

    def post(self, path: str, body: dict[str, Any], *, zipped: bool = False) -> Any:
        """The reply, or None if it is an error or no JSON."""
        data, headers = json.dumps({"model": "any", **body}).encode(), {"Content-Type": "application/json"}
        if zipped:
            data, headers = gzip.compress(data), {**headers, "Content-Encoding": "gzip"}
        self._connection.request("POST", f"{self._url.path}/{path}", data, headers)
        response = self._connection.getresponse()
        content = response.read()
        try:
            return json.loads(content) if response.status == 200 else None
        except ValueError:
            return None

    def extract(self, prompt: str) -> list[str]:
        """The facts that the model finds."""
        system = {"role": "system", "content": 'Copy the facts in the new message. Answer in JSON: {"facts": ["..."]}'}
        reply = self.post("chat/completions", {"messages": [system, {"role": "user", "content": prompt}]})
        try:
            return [str(fact) for fact in json.loads(reply["choices"][0]["message"]["content"])["facts"]]
        except (ValueError, LookupError, TypeError):
            raise ModelError("the model's reply holds no list of facts") from None
