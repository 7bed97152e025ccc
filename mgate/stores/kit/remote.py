"""What the adapters of servers and hosted services share: permission, keys, errors, waiting and notes."""

from __future__ import annotations

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from mgate.adapters.base import MemoryAdapter, Refused, SetupError
from mgate.stores.kit.support import (
    INVALID_INPUT,
    import_sdk,
    is_loopback,
    is_plain_url,
    require_endpoint,
    require_shared_store,
)

T = TypeVar("T")

# No answer, or trouble that may pass.
_PASSING = (0, 408, 500, 502, 503, 504)
#: The seconds before each further try of a read.
READ_PAUSES = (0.25, 1.0)


class ServiceError(Exception):
    """A failed request; with status 0, no usable answer. The message is one line and never holds the key."""

    def __init__(self, message: str, status: int = 0, key: str = "") -> None:
        # Servers quote a rejected key.
        super().__init__(" ".join((message.replace(key, "[key]") if key else message).split()))
        self.status = status
        #: The seconds after which the service asked to be tried again.
        self.retry_after: float | None = None


class InvalidInput(ServiceError, Refused):
    """The one failure that a trial may take for a refusal. An outage or a quota says nothing of the input."""


def failure(call: str, status: int, body: str, key: str, retry_after: str = "") -> ServiceError:
    """The error for an answer that is no success."""
    kind = InvalidInput if status in INVALID_INPUT else ServiceError
    error = kind(f"{call} was answered {status}: {body}", status, key)
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        error.retry_after = max(float(retry_after), 0.05)
    return error


def with_retries(send: Callable[[], T], *, is_read: bool, seconds: float) -> T:
    """Wait out rate limits for up to `seconds`, and try a read again after trouble that may pass.

    Only a 429 says that nothing was done. Repeating any other failed write could store it twice.
    """
    deadline, backoff, pauses = time.monotonic() + seconds, 0.25, iter(READ_PAUSES)
    while True:
        try:
            return send()
        except ServiceError as error:
            pause = None
            if error.status == 429:
                pause, backoff = backoff, min(backoff * 2, 30)
            elif is_read and error.status in _PASSING:
                pause = next(pauses, None)
            if pause is None or time.monotonic() + (error.retry_after or pause) > deadline:
                raise
            time.sleep(error.retry_after or pause)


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
        if isinstance(error, ServiceError) and error.status in (401, 403):
            raise SetupError(f"{what} refused the key; check {variable}") from None
        cause = error if isinstance(error, ServiceError) else "its answer is not one that the API gives"
        raise SetupError(f"cannot use {what} at {url}: {cause}") from None


def unless_missing(call: Callable[[], T], ping: Callable[[], object]) -> T | None:
    """None for a 404. A gateway with nothing behind it says 404 too, so the service must then answer `ping`."""
    try:
        return call()
    except ServiceError as error:
        if error.status != 404:
            raise
    ping()
    return None


def wait_for(done: Callable[[], T | None], seconds: float, what: str) -> T:
    """Poll, ever less often, until `done` returns something true."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (result := done()):
        if time.monotonic() >= deadline:
            raise ServiceError(f"{what} was not finished after {seconds:g} s")
        time.sleep(pause)
        pause = min(pause * 2, 2)
    return result


def http_client(url: str, key: str, seconds: float, extra: str, reads: str = "") -> Any:
    """An httpx client for an SDK to use. It retries as `with_retries` does, and then raises `ServiceError`.

    `reads` is a pattern for the paths on which a POST only reads.
    """
    httpx = import_sdk("httpx", extra)
    client = httpx.Client(timeout=seconds, trust_env=not is_loopback(url))
    plain_send = client.send

    def send_once(request: Any, **options: Any) -> Any:
        call = f"{request.method} {request.url.path}"
        try:
            response = plain_send(request, **options)
        except httpx.HTTPError as error:
            raise ServiceError(f"{call} got no answer: {type(error).__name__}: {error}", key=key) from None
        if response.status_code >= 300:
            raise failure(call, response.status_code, response.text, key, response.headers.get("Retry-After", ""))
        return response

    def send(request: Any, **options: Any) -> Any:
        is_read = request.method == "GET" or (request.method == "POST" and bool(re.fullmatch(reads, request.url.path)))
        return with_retries(lambda: send_once(request, **options), is_read=is_read, seconds=seconds)

    client.send = send
    return client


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
