"""MCP's Streamable HTTP transport: each message is a POST, answered by JSON or by a stream of events."""

from __future__ import annotations

import json
from contextlib import suppress
from http.client import HTTPResponse

from mgate.mappings.child import Child
from mgate.mappings.failures import Failure
from mgate.mappings.mcp.messages import Json, answer_to, parsed
from mgate.stores.kit.web import (
    ServerError,
    Site,
    blames_input,
    is_event_stream,
    read_text,
    server_sent_events,
    status_line,
)

_SESSION = "Mcp-Session-Id"
_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
_TOO_LARGE = (413, 431)


class Streamable:
    def __init__(self, site: Site, child: Child | None) -> None:
        self._site, self._child = site, child
        self._session: dict[str, str] = {}

    def exchange(self, request: Json, headers: dict[str, str]) -> Json:
        with self._site.open("POST", self._site.url, self._headers(headers), json.dumps(request).encode()) as response:
            if request["method"] == "initialize" and response.headers.get(_SESSION):
                self._session = {_SESSION: response.headers[_SESSION]}
            if is_event_stream(response):
                return self._answer_in_stream(response, request["id"], headers)
            text = read_text(response)
        answer, status = parsed(text), response.status
        # The current revision sends its errors with a status of 400 or 404.
        if answer and answer.get("id") == request["id"] and (status < 300 or blames_input(status)):
            return answer
        raise Failure(
            f"the server answered {request['method']} with {status_line(response)}", text, status in _TOO_LARGE
        )

    def notify(self, message: Json, headers: dict[str, str]) -> None:
        with self._site.open("POST", self._site.url, self._headers(headers), json.dumps(message).encode()):
            pass

    def has_ended(self) -> bool:
        return self._child is not None and not self._child.is_running()

    def close(self) -> None:
        if self._session:
            with suppress(ServerError), self._site.open("DELETE", self._site.url, self._session):
                pass
        if self._child:
            self._child.close()

    def _headers(self, headers: dict[str, str]) -> dict[str, str]:
        return {**_HEADERS, **self._session, **headers}

    def _answer_in_stream(self, response: HTTPResponse, number: int, headers: dict[str, str]) -> Json:
        for name, data in server_sent_events(response):
            if name == "error":
                raise ServerError(f"the server's stream ended in an error: {data}")
            message = parsed(data) or {}
            if "method" not in message and message.get("id") == number:
                return message
            if "method" in message and message.get("id") is not None:
                self.notify(answer_to(message), headers)
        raise ServerError("the server closed its stream before it had answered")
