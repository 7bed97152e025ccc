"""A REST store or a chat endpoint, from a JSON mapping of its requests. `docs/stores/http.md` is the guide."""

from __future__ import annotations

import json
import re
from http.client import HTTPResponse
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from mgate.adapters.base import Refused, SetupError
from mgate.mappings.adapter import MappedAdapter
from mgate.mappings.calls import Call, CallSyntax
from mgate.mappings.child import Child
from mgate.mappings.document import OBJECT, TABLE, TEXT, Kind
from mgate.mappings.language import check_headers
from mgate.mappings.replies import Reply, unwrapped
from mgate.mappings.servers import Seat
from mgate.mappings.templates import fill, placeholders
from mgate.stores.kit.support import check_options
from mgate.stores.kit.web import (
    ServerError,
    Site,
    blames_input,
    is_event_stream,
    read_text,
    server_sent_events,
    status_line,
)

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_KEYS = {
    "method": TEXT,
    "path": TEXT,
    "query": OBJECT,
    "headers": TABLE,
    "body": Kind("an object, a list or a string", (dict, list, str)),
    "form": OBJECT,
}
_OFTEN_ABSENT = re.compile(r"within.*|expires_.*|cursor")
_ERROR = re.compile(r"^((run|response|stream|workflow)[._-]?)?(error|failed)$", re.I)


def _request(verb: str, given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    path, sends = given.get("path", ""), [key for key in ("body", "form") if key in given]
    if not path.startswith("/") or re.search(r"[\s#]", path):
        raise SetupError(f'{verb}.path must start with / and hold no space or #, as in "/memories"; it is added to url')
    if len(sends) > 1:
        raise SetupError(f"{verb} has both a body, which is sent as JSON, and a form; keep one")
    if verb.startswith("erase") and "method" not in given:
        # A GET of the same path would succeed and erase nothing, and the server would be failed for it.
        raise SetupError(f'{verb}.method is missing; give "DELETE" or "POST"')
    method = given.get("method", "POST" if sends else "GET").upper()
    if method not in _METHODS:
        raise SetupError(f"{verb}.method must be one of {', '.join(_METHODS)}, not {given['method']!r}")
    for name in filter(_OFTEN_ABSENT.fullmatch, placeholders(path, with_default=False)):
        raise SetupError(f"{verb}.path uses {{{name}}}, which some calls have no value for; move it to query or body")
    check_headers(f"{verb}.headers", given.get("headers", {}))
    return f"{method} {path.partition('?')[0]}", {**given, "method": method}


SYNTAX = CallSyntax(_KEYS, _request)


class HttpAdapter(MappedAdapter):
    syntax = SYNTAX

    def mapping_path(self) -> Path:
        check_options(self, "mapping", "command", "url")
        if "mapping" not in self.options:
            raise SetupError("give -o mapping=FILE; see docs/stores/http.md")
        return Path(self.options["mapping"]).expanduser()

    def connect(self, seat: Seat) -> Endpoint:
        if not self.launcher.has_url:
            raise SetupError('the mapping has no url; add one, such as "url": "http://127.0.0.1:{port}"')
        return Endpoint(*self.launcher.reach(seat))

    def inspect(self, server: Endpoint) -> None:
        self.name = self.name or self.mapping_path().stem
        self.version = self.version or self.launcher.npm_version() or "unknown"
        self.settings["requests"] = {verb: call.name for verb, call in self.mapping.calls.items()}


class Endpoint:
    def __init__(self, site: Site, child: Child | None) -> None:
        self.site, self._child = site, child

    def send(self, call: Call, values: dict[str, Any]) -> Reply:
        request = call.request
        headers, body = {"Accept": "application/json, text/event-stream, */*"}, None
        if "body" in request:
            headers["Content-Type"], body = "application/json", json.dumps(fill(request["body"], values)).encode()
        elif "form" in request:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            body = _encoded(fill(request["form"], values)).encode()
        headers.update(fill(request.get("headers", {}), values, str))
        try:
            with self.site.open(request["method"], self.site.url + _target(request, values), headers, body) as response:
                return _reply(response)
        except ServerError as error:
            raise ServerError(self._child.ending() if self._child and self._child.ends_soon() else str(error)) from None

    def has_ended(self) -> bool:
        return self._child is not None and not self._child.is_running()

    def close(self) -> None:
        if self._child:
            self._child.close()


def _target(request: dict[str, Any], values: dict[str, Any]) -> str:
    path, _, written = request["path"].partition("?")
    segments = [fill(segment, values, _escaped) for segment in path.split("/")]
    for template, segment in zip(path.split("/"), segments):
        if placeholders(template) and segment in ("", ".", ".."):
            # The request would go to another route than the mapping means, such as the one that erases everyone.
            raise Refused(f"{segment!r} cannot stand for {template} in a path")
    query = "&".join(filter(None, [fill(written, values, _escaped), _encoded(fill(request.get("query", {}), values))]))
    return quote("/".join(segments) + (f"?{query}" if query else ""), safe="%/?&=:@!$'()*+,;[]")


def _escaped(value: str) -> str:
    return quote(value, safe="", errors="replace")


def _encoded(fields: dict[str, Any]) -> str:
    """A list repeats its key. Any other value that is no string is written as JSON."""
    pairs = [(key, item) for key, value in fields.items() for item in (value if isinstance(value, list) else [value])]
    texts = [(key, item if isinstance(item, str) else json.dumps(item)) for key, item in pairs]
    return urlencode(texts, quote_via=quote, errors="replace")


def _reply(response: HTTPResponse) -> Reply:
    status = response.status
    if status >= 300:
        text = read_text(response)
        return Reply(f"{status_line(response)}: {text}", [unwrapped(text)], True, blames_input(status), status)
    if is_event_stream(response):
        events = [(name, data) for name, data in server_sent_events(response) if data != "[DONE]"]
        text, parts = "\n".join(data for _, data in events), [_piece(data) for _, data in events]
        errors = [data for (name, data), part in zip(events, parts) if _ERROR.search(name) or _is_error(part)]
    else:
        text, kind = read_text(response), response.headers.get_content_type()
        parts = _parts(text, kind)
        is_stream = len(parts) > 1 or "ndjson" in kind
        errors = [json.dumps(part, ensure_ascii=False) for part in parts if is_stream and _is_error(part)]
    if errors:
        return Reply(errors[0], [unwrapped(errors[0])], failed=True, may_be_refusal=False, status=status)
    return Reply(text, parts, status=status)


def _is_error(event: Any) -> bool:
    """A stream has sent its status before it can fail, so it says so in an event."""
    if not isinstance(event, dict):
        return False
    return bool(event.get("error")) or any(_ERROR.search(str(event.get(key))) for key in ("type", "event", "object"))


def _piece(data: str) -> Any:
    """An event is JSON, or else a bare piece of the reply, in which a number is still text."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return data
    return value if isinstance(value, (dict, list, str)) else data


def _parts(text: str, content_type: str) -> list[Any]:
    """One JSON value, or one on each line, or else words. Servers label a stream of lines in many ways."""
    try:
        return [json.loads(text) if "json" in content_type or text.lstrip().startswith(("{", "[")) else text]
    except (ValueError, RecursionError):
        lines = [unwrapped(line) for line in text.split("\n") if line.strip()]
    return lines if lines and all(isinstance(line, dict) for line in lines) else [text]
