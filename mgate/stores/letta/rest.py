"""Letta's REST API, through the standard library."""

from __future__ import annotations

import http.client
import json
import uuid
from contextlib import closing
from typing import Any
from urllib.parse import urlencode, urlsplit

from mgate.stores.kit.remote import ServiceError, failure, unless_missing, with_retries

PAGE = 100
RETRY_SECONDS = 30


class Rest:
    """No proxy is used and no redirect is followed, so the key goes to this one address."""

    def __init__(self, url: str, key: str) -> None:
        self._url, self._key = urlsplit(url), key

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        content = None if body is None else json.dumps(body).encode()
        is_read = method == "GET" or path.endswith("/search")
        return with_retries(
            lambda: self._send(method, path, query, content, "application/json"), is_read=is_read, seconds=RETRY_SECONDS
        )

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
                raise ServiceError(f"GET {path} did not return a list")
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
        headers = {"Content-Type": kind, **({"Authorization": f"Bearer {self._key}"} if self._key else {})}
        target = f"{self._url.path}/v1{path}" + (f"?{urlencode(query)}" if query else "")
        connect = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        try:
            # The harness bounds each call, so no timeout is needed here.
            with closing(connect(self._url.netloc)) as connection:
                connection.request(method, target, content, headers)
                response = connection.getresponse()
                status, text = response.status, response.read().decode("utf-8", "replace")
        except (OSError, http.client.HTTPException) as error:
            raise ServiceError(f"{method} {path} got no answer: {error}", key=self._key) from None
        if status >= 300:
            raise failure(f"{method} {path}", status, text, self._key, response.getheader("Retry-After", ""))
        try:
            return json.loads(text or "null")
        except ValueError:
            raise ServiceError(f"{method} {path} was not answered in JSON") from None
