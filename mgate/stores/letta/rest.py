"""Letta's REST API, through the standard library."""

from __future__ import annotations

import json
import uuid
from typing import Any
from urllib.parse import urlencode

from mgate.stores.kit.remote import fetch, unless_missing
from mgate.stores.kit.web import ServerError, Site

PAGE = 100


class Rest:
    def __init__(self, url: str, key: str) -> None:
        # The harness bounds each call, so no timeout is needed here.
        self._site, self._key = Site(url, {"Authorization": f"Bearer {key}"} if key else {}), key

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        return self._send(method, path, query, None if body is None else json.dumps(body).encode(), "application/json")

    def version(self) -> str:
        return str(self.call("GET", "/health/")["version"])

    def get(self, path: str) -> Any:
        """None if there is no such thing."""
        return unless_missing(lambda: self.call("GET", path), self.version)

    def delete(self, path: str) -> None:
        unless_missing(lambda: self.call("DELETE", path), self.version)

    def listed(self, path: str, **query: Any) -> list[dict[str, Any]]:
        """Every page of a listing, oldest first."""
        found: list[dict[str, Any]] = []
        while True:
            after = {"after": found[-1]["id"]} if found else {}
            page = self.call("GET", path, limit=PAGE, order="asc", **query, **after)
            if not isinstance(page, list):
                raise ServerError(f"GET {path} did not return a list")
            found += page
            if len(page) < PAGE:
                return found

    def upload(self, path: str, document: str, **fields: str) -> Any:
        """Post a form that holds a JSON file."""
        boundary = uuid.uuid4().hex
        parts = [(f'name="{name}"', value) for name, value in fields.items()]
        parts.append(('name="file"; filename="agent.af"\r\nContent-Type: application/json', document))
        form = "".join(f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n{v}\r\n" for head, v in parts)
        content = f"{form}--{boundary}--\r\n".encode()
        return self._send("POST", path, {}, content, f"multipart/form-data; boundary={boundary}")

    def _send(self, method: str, path: str, query: dict[str, Any], content: bytes | None, kind: str) -> Any:
        url = f"{self._site.url}/v1{path}" + (f"?{urlencode(query)}" if query else "")
        is_read = method == "GET" or path.endswith("/search")
        _, body = fetch(self._site, self._key, method, url, {"Content-Type": kind}, content, is_read=is_read)
        try:
            return json.loads(body or b"null")
        except ValueError:
            raise ServerError(f"{method} {path} was not answered in JSON") from None
