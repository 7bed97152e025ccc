"""HTTP requests to one server, and the streams in which it may answer."""

from __future__ import annotations

import http.client
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib import request as urllib_request
from urllib.parse import urljoin, urlsplit

from mgate.adapters.base import Refused
from mgate.mappings.failures import ServerError
from mgate.stores.kit.support import is_loopback

_MAX_REDIRECTS = 3
_RATE_LIMIT_SECONDS = 30


class Site:
    """Every request goes to the scheme, host and port of `url`. Calls may overlap."""

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self.url, self._headers = url, {"User-Agent": "mgate", **headers}
        # Built by hand, this opener follows no redirect and raises for no status.
        self._opener = urllib_request.OpenerDirector()
        secure = urlsplit(url).scheme == "https"
        self._opener.add_handler(urllib_request.HTTPSHandler() if secure else urllib_request.HTTPHandler())
        if not is_loopback(url):
            self._opener.add_handler(urllib_request.ProxyHandler())

    @contextmanager
    def open(
        self, method: str, url: str, headers: dict[str, str], body: bytes | None = None
    ) -> Iterator[http.client.HTTPResponse]:
        """The response, whatever its status. A connection that breaks, even in mid-reply, raises ServerError."""
        sent: dict[str, Any] = {
            name.lower(): _header(name, value) for name, value in {**self._headers, **headers}.items()
        }
        try:
            with self._final_response(method, url, sent, body) as response:
                yield response
        except ServerError:
            raise
        except (OSError, http.client.HTTPException) as error:
            raise ServerError(
                f"the connection to the server failed: {getattr(error, 'reason', None) or error!r}"
            ) from None

    def _final_response(
        self, method: str, url: str, headers: dict[str, str], body: bytes | None
    ) -> http.client.HTTPResponse:
        redirects, pause, deadline = 0, 0.25, time.monotonic() + _RATE_LIMIT_SECONDS
        while True:
            request = urllib_request.Request(url, body, headers, method=method)
            response: http.client.HTTPResponse = self._opener.open(request)
            target = urljoin(url, response.headers.get("Location", ""))
            asked = response.headers.get("Retry-After", "")
            pause = max(float(asked), 0.05) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked) else pause * 2
            # Only these redirects keep the method and the body, and only a 429 says that nothing was done.
            if response.status in (307, 308) and redirects < _MAX_REDIRECTS and _origin(target) == _origin(self.url):
                url, redirects = target, redirects + 1
            elif response.status == 429 and time.monotonic() + pause < deadline:
                time.sleep(pause)
            else:
                return response
            response.close()


def status_line(response: http.client.HTTPResponse) -> str:
    moved = ", a redirect that mgate does not follow" if 300 <= response.status < 400 else ""
    return f"HTTP {response.status}{moved}"


def read_text(response: http.client.HTTPResponse) -> str:
    data = response.read()
    try:
        return data.decode(response.headers.get_content_charset() or "utf-8", "replace").lstrip("\ufeff")
    except LookupError:
        return data.decode("utf-8", "replace")


def is_event_stream(response: http.client.HTTPResponse) -> bool:
    return response.headers.get_content_type() == "text/event-stream"


def server_sent_events(response: http.client.HTTPResponse) -> Iterator[tuple[str, str]]:
    """The name and the data of each event, as it arrives."""
    name, data = "", list[str]()
    for line in _lines(response):
        field, _, value = line.partition(":")
        if field == "data":
            data.append(value.removeprefix(" "))
        elif field == "event":
            name = value.strip()
        elif not line:
            if data:
                yield name, "\n".join(data)
            name, data = "", []


def _lines(response: http.client.HTTPResponse) -> Iterator[str]:
    """Iterating over the response itself would take a stream that was cut off for one that ended."""
    rest = b""
    while chunk := response.read1(65536):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line.decode("utf-8-sig", "replace").removesuffix("\r") for line in lines)
    if response.length:
        raise http.client.IncompleteRead(rest, response.length)
    yield from (rest.decode("utf-8-sig", "replace"), "")


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower()


def _header(name: str, value: str) -> bytes:
    # HTTP strips the spaces around a value, which would turn one user id into another.
    if value != value.strip() or re.search(r"[\x00-\x1f\x7f]", value):
        raise Refused(f"the header {name} cannot carry a control character, or a space at either end")
    return value.encode("utf-8", "replace")
