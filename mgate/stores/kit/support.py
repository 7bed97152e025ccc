"""What the built-in adapters share: finding an SDK, reading options, asking permission and listing rows."""

from __future__ import annotations

import importlib
import ipaddress
import json
import os
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Optional
from urllib.parse import urlsplit

from mgate.adapters.base import MemoryAdapter, Refused, SetupError
from mgate.stores.kit.loading import import_object as import_object

Within = Optional[dict[str, str]]

_EXPONENTS = bytes(sign | high for sign in (0, 0x80) for high in range(0x40))


def import_sdk(module: str, extra: str) -> Any:
    """Import a store's SDK, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SetupError(
            f'cannot import {module} ({error}); run pip install ".[{extra}]" in the mgate checkout, '
            "or name an interpreter that has it with --python"
        ) from None


@contextmanager
def users_code(what: str) -> Iterator[None]:
    """An exception in the code that an option names is the user's to mend, and says nothing of the store."""
    try:
        yield
    except (SetupError, ImportError):
        raise
    except Exception as error:
        raise SetupError(f"{what} failed with {type(error).__name__}: {error}") from None


def installed_version(distribution: str) -> str:
    """The version of an installed distribution, or the empty string."""
    from importlib import metadata

    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return ""


def check_options(adapter: MemoryAdapter, *known: str) -> None:
    for key in adapter.options:
        if key not in known:
            takes = f"it takes {', '.join(known)}" if known else "it takes none"
            raise SetupError(f"the adapter has no option {key!r}; {takes}")


def choice(adapter: MemoryAdapter, option: str, *allowed: str) -> str:
    """An option that takes one of a few words, in upper or lower case. The first is the default."""
    given = adapter.options.get(option, allowed[0])
    if given.lower() not in allowed:
        raise SetupError(f"{option} must be one of {', '.join(allowed)}, not {given!r}")
    return given.lower()


def is_loopback(url: str) -> bool:
    """Whether a URL, or a bare host, names this machine. No name is looked up."""
    try:
        host = urlsplit(url if "//" in url else f"//{url}").hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_plain_url(url: str) -> bool:
    """Whether it is an HTTP URL with no password and no query. Any other is not to be quoted in a message."""
    try:
        parts = urlsplit(url)
        names_a_server = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(names_a_server) and url.isascii() and not re.search(r"[@?#\\\s]", url)


def require_endpoint(adapter: MemoryAdapter, url: str) -> None:
    if not (adapter.allow_network or is_loopback(url)):
        raise SetupError(f"{url} is not on loopback; pass --allow-network to reach it")


def require_shared_store(adapter: MemoryAdapter, what: str) -> None:
    """For storage that the run did not create. The adapter must then wipe nothing in `setup`."""
    adapter.disposable = False
    if not adapter.allow_shared_store:
        raise SetupError(
            f"{what} may hold other data, and a faulty erase could destroy it; "
            "point mgate at a copy, never at production, and pass --allow-shared-store"
        )


def use_throwaway_home(adapter: MemoryAdapter) -> Path:
    """Move HOME into `workdir`, so that what a store writes there is scanned and then removed."""
    home = adapter.workdir / "home"
    home.mkdir(exist_ok=True)
    os.environ["HOME"] = os.environ["USERPROFILE"] = str(home)
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
        os.environ.pop(name, None)
    return home


def sqlite_rows(connection: Any) -> Iterator[dict[str, Any]]:
    """Every row of every ordinary table. A blob is read as text or as a vector, if it is one."""
    # A virtual table has no pages. Its rows lie in ordinary tables, which can be read without its extension.
    tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
    for (table,) in tables.fetchall():
        cursor = connection.execute('SELECT * FROM "{}"'.format(table.replace('"', '""')))
        columns = [column[0] for column in cursor.description]
        for row in cursor.fetchall():
            values = (_blob(value) if isinstance(value, bytes) else value for value in row)
            yield {**dict(zip(columns, values)), "table": table}


def _blob(content: bytes) -> str | list[float] | bytes:
    try:
        return content.decode("utf-8")
    except UnicodeDecodeError:
        # In a vector of float32, every fourth byte is the sign and exponent of a number below 2.
        if len(content) >= 64 and len(content) % 4 == 0 and not content[3::4].translate(None, _EXPONENTS):
            return list(struct.unpack(f"<{len(content) // 4}f", content))
        return content


def embedding_size(adapter: MemoryAdapter, **parameters: Any) -> int:
    """The length of the vectors that the tap gives, which a real model decides."""
    try:
        return len(embed(adapter, ["size"], **parameters)[0])
    except (ConnectionError, Refused) as error:
        raise SetupError(str(error)) from None


def embed(adapter: MemoryAdapter, texts: Iterable[str], **parameters: Any) -> list[list[float]]:
    """The tap's vector for each text."""
    from mgate.stores.kit.web import Site, blames_input, read_text  # It imports this module.

    site = Site(adapter.model_url, {"Content-Type": "application/json"}, patience=0)
    body = json.dumps({"model": "text-embedding-3-small", "input": list(texts), **parameters})
    with site.open("POST", f"{site.url}/embeddings", {}, body.encode()) as response:
        reply = read_text(response)
    if response.status != 200:
        kind = Refused if blames_input(response.status) else ConnectionError
        raise kind(f"the embedding model answered {response.status}: {reply}")
    return [item["embedding"] for item in json.loads(reply)["data"]]
