"""What the adapters of servers and hosted services share: permission, keys, errors, waiting and notes."""

from __future__ import annotations

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPResponse
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from mgate.adapters.base import MemoryAdapter, SetupError
from mgate.stores.kit.support import (
    import_sdk,
    is_loopback,
    is_plain_url,
    require_endpoint,
    require_shared_store,
)
from mgate.stores.kit.web import ServerError, Site, read_text

T = TypeVar("T")


def one_line(text: str, key: str) -> str:
    """A service's words, fit for a message. Servers quote a rejected key."""
    return " ".join((text.replace(key, "[key]") if key else text).split())


def fetch(
    site: Site, key: str, method: str, url: str, headers: dict[str, str], body: bytes | None, *, is_read: bool
) -> tuple[HTTPResponse, bytes]:
    """A successful response, and its body. Any other raises ServerError."""
    with site.open(method, url, headers, body, is_read=is_read) as response:
        if response.status >= 300:
            said = f"{method} {urlsplit(url).path} was answered {response.status}: {read_text(response)}"
            raise ServerError(one_line(said, key), response.status)
        return response, response.read()


def endpoint(adapter: MemoryAdapter, what: str, default: str) -> str:
    """The option `base_url`, once the user has allowed mgate to reach it and to write to it."""
    url = adapter.options.get("base_url", default).rstrip("/")
    if not is_plain_url(url):
        raise SetupError("base_url must look like https://HOST[:PORT], with no password and no query")
    require_endpoint(adapter, url)
    if urlsplit(url).scheme == "http" and not is_loopback(url):
        raise SetupError(f"{url} would carry the key unencrypted; use https")
    require_shared_store(adapter, what)
    return url


def published_host(url: str) -> str:
    """For the report, so that a run against a stand-in is not taken for one against the service."""
    return "loopback" if is_loopback(url) else urlsplit(url).hostname or ""


def read_key(variable: str, *, required: bool = True) -> str:
    key = os.environ.get(variable, "").strip()
    if required and not key:
        raise SetupError(f"{variable} is not set; export the key of a project that is kept for tests")
    # An HTTP library quotes a header that it cannot send.
    if not (key.isascii() and key.isprintable()):
        raise SetupError(f"{variable} holds a line break or a character outside ASCII; copy the key again")
    return key


def patience(adapter: MemoryAdapter) -> float:
    """The option `wait`: the seconds that one request or background task may take."""
    given = adapter.options.get("wait", "240")
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", given) or not float(given):
        raise SetupError(f"wait must be a number of seconds above 0, not {given!r}")
    return float(given)


@contextmanager
def first_contact(what: str, url: str, variable: str) -> Iterator[None]:
    """Stop the run if the service cannot be used at all."""
    try:
        yield
    except Exception as error:
        if isinstance(error, ServerError) and error.status in (401, 403):
            raise SetupError(f"{what} refused the key; check {variable}") from None
        cause = error if isinstance(error, ServerError) else "its answer is not one that the API gives"
        raise SetupError(f"cannot use {what} at {url}: {cause}") from None


def unless_missing(call: Callable[[], T], ping: Callable[[], object]) -> T | None:
    """None for a 404. A gateway with nothing behind it says 404 too, so the service must then answer `ping`."""
    try:
        return call()
    except ServerError as error:
        if error.status != 404:
            raise
    ping()
    return None


def wait_for(done: Callable[[], T | None], seconds: float, what: str) -> T:
    """Poll, ever less often, until `done` returns something true."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (result := done()):
        if time.monotonic() >= deadline:
            raise ServerError(f"{what} was not finished after {seconds:g} s")
        time.sleep(pause)
        pause = min(pause * 2, 2)
    return result


def http_client(url: str, key: str, seconds: float, extra: str, reads: str = "") -> Any:
    """An httpx client for an SDK to use, whose requests go through `fetch`.

    `reads` is a pattern for the paths on which a POST only reads.
    """
    httpx = import_sdk("httpx", extra)
    site = Site(url, timeout=seconds, patience=seconds, tls=None if is_loopback(url) else httpx.create_ssl_context())

    def send(request: Any) -> Any:
        is_read = request.method == "GET" or (request.method == "POST" and bool(re.fullmatch(reads, request.url.path)))
        headers = {**request.headers, "accept-encoding": "identity"}
        response, body = fetch(
            site, key, request.method, str(request.url), headers, request.read() or None, is_read=is_read
        )
        return httpx.Response(response.status, headers=response.getheaders(), content=body)

    # Despite its name, this transport only hands each request to a function.
    return httpx.Client(transport=httpx.MockTransport(send), trust_env=False)


class Notes:
    """A set of strings that outlives a killed process: what the run has made, and so must remove."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder

    def _path(self, note: str) -> Path:
        return self._folder / f"{hashlib.sha256(note.encode()).hexdigest()[:32]}.note"

    def add(self, note: str) -> None:
        draft = self._folder / os.urandom(8).hex()
        draft.write_bytes(note.encode())
        draft.replace(self._path(note))

    def discard(self, note: str) -> None:
        self._path(note).unlink(missing_ok=True)

    def __iter__(self) -> Iterator[str]:
        for path in sorted(self._folder.glob("*.note")):
            try:
                yield path.read_bytes().decode()
            except FileNotFoundError:  # Another thread has discarded it.
                continue
