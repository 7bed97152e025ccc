"""The package's HTTP client: requests to one server, what a status means, and the streams in which it may answer."""

from __future__ import annotations

import http.client
import re
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib import request as urllib_request
from urllib.parse import urljoin, urlsplit

from mgate.adapters.base import Refused
from mgate.stores.kit.support import is_loopback

_MAX_REDIRECTS = 3
# A key, a payment, a proxy, a timeout, a call too early and a quota: these say nothing about the input.
_NOT_ABOUT_INPUT = (401, 402, 407, 408, 425, 429)
_MAY_PASS = (408, 500, 502, 503, 504)
#: The seconds before each further try of a read.
READ_PAUSES = (0.25, 1.0)


class ServerError(ConnectionError):
    """A server broke down, or did not answer as it should. `status` is 0 unless the answer's own status says so."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


def blames_input(status: int) -> bool:
    """Whether a status is a refusal of what was sent."""
    return 400 <= status < 500 and status not in _NOT_ABOUT_INPUT


class Site:
    """Every request goes to the scheme, host and port of `url`, and to loopback through no proxy. Calls may overlap.

    `timeout` bounds each wait for the server. `patience` is the seconds for which a request may be tried again.
    """

    def __init__(
        self,
        url: str,
        headers: dict[str, str] | None = None,
        *,
        timeout: float | None = None,
        patience: float = 30,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.url, self._headers = url, {"User-Agent": "mgate", **(headers or {})}
        self._timeout, self._patience = timeout, patience
        # Built by hand, this opener follows no redirect and raises for no status.
        self._opener = urllib_request.OpenerDirector()
        secure = urlsplit(url).scheme == "https"
        self._opener.add_handler(urllib_request.HTTPSHandler(context=tls) if secure else urllib_request.HTTPHandler())
        if not is_loopback(url):
            self._opener.add_handler(urllib_request.ProxyHandler())

    @contextmanager
    def open(
        self, method: str, url: str, headers: dict[str, str], body: bytes | None = None, *, is_read: bool = False
    ) -> Iterator[http.client.HTTPResponse]:
        """The response, whatever its status. A connection that breaks, even in mid-reply, raises ServerError.

        A rate limit is waited out, since a 429 says that nothing was done. After other trouble only a read is
        sent again, since a write could then be stored twice.
        """
        sent = {name.lower(): _header(name, value) for name, value in {**self._headers, **headers}.items()}
        try:
            with self._with_retries(method, url, sent, body, is_read) as response:
                yield response
        except ServerError:
            raise
        except (OSError, http.client.HTTPException) as error:
            raise ServerError(
                f"the connection to the server failed: {getattr(error, 'reason', None) or error!r}"
            ) from None

    def _with_retries(
        self, method: str, url: str, headers: dict[str, Any], body: bytes | None, is_read: bool
    ) -> http.client.HTTPResponse:
        deadline, backoff = time.monotonic() + self._patience, 0.125
        pauses = list(READ_PAUSES) if is_read else []
        while True:
            try:
                response = self._redirected(method, url, headers, body)
            except (OSError, http.client.HTTPException):
                if not pauses or time.monotonic() + pauses[0] > deadline:
                    raise
                time.sleep(pauses.pop(0))
                continue
            if response.status == 429:
                pause = backoff = min(backoff * 2, 30)
            elif response.status in _MAY_PASS and pauses:
                pause = pauses.pop(0)
            else:
                return response
            asked = response.headers.get("Retry-After", "")
            if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked):
                pause = max(float(asked), 0.05)
            if time.monotonic() + pause > deadline:
                return response
            response.close()
            time.sleep(pause)

    def _redirected(
        self, method: str, url: str, headers: dict[str, Any], body: bytes | None
    ) -> http.client.HTTPResponse:
        redirects = 0
        while True:
            request = urllib_request.Request(url, body, headers, method=method)
            response: http.client.HTTPResponse = self._opener.open(request, timeout=self._timeout)
            url = urljoin(url, response.headers.get("Location", ""))
            # Only these redirects keep the method and the body. One to another server would take the key along.
            if response.status not in (307, 308) or redirects == _MAX_REDIRECTS or _origin(url) != _origin(self.url):
                return response
            response.close()
            redirects += 1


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
