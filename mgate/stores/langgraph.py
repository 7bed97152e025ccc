"""LangGraph's long-term memory: SqliteStore, or the user's own BaseStore. `docs/stores/langgraph.md` is the guide."""

from __future__ import annotations

import asyncio
import json
import sqlite3
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import Any

from mgate.adapters.base import Hit, Message, Refused, SetupError
from mgate.stores.kit.factory import FactoryAdapter, Within
from mgate.stores.kit.support import embed, embedding_size, installed_version, sqlite_rows

_PAGE = 100
_THREADS = 32
_BY_KEY = "a BaseStore replaces a fact when the application puts the same key again, and mgate gives each a new key"


class LangGraphAdapter(FactoryAdapter):
    name, distribution = "langgraph", "langgraph-checkpoint-sqlite"
    environment = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}
    promises = ("durable", "concurrent", "multiprocess")
    product = "a BaseStore, or a context manager for one"
    # A key means nothing outside its namespace.
    checks_owner = True
    # A namespace below the user's, and a field of the value that a search filters on.
    scopes = ("namespace", "tag")
    abstains = {
        "supersession": _BY_KEY,
        "contradiction": _BY_KEY,
        "attribution": "a BaseStore is not told who spoke; the application decides whether a value records it",
    }

    def offered(self) -> dict[str, Any]:
        # SqliteStore reads `text_fields`, and the other stores `fields`.
        fields = {"fields": ["text"], "text_fields": ["text"]}
        return {"index": {"dims": embedding_size(self), "embed": lambda texts: embed(self, texts), **fields}}

    @contextmanager
    def quick_start(self, workdir: Path, index: dict[str, Any]) -> Iterator[Any]:
        if not hasattr(sqlite3.Connection, "enable_load_extension"):
            raise SetupError(
                "this Python cannot load SQLite extensions, and SqliteStore needs one to search; install LangGraph "
                "in one that can (Debian's, Homebrew's or conda-forge's) and name it with --python"
            )
        kind = self.sdk("langgraph.store.sqlite").SqliteStore
        with kind.from_conn_string(str(workdir / "store.sqlite"), index=index, ttl={"omit_expired": True}) as store:
            store.setup()
            yield store

    def accepts(self, made: Any) -> bool:
        if not getattr(made, "index_config", True):
            raise SetupError(
                "the factory returned a store with no index, whose search ignores the query; "
                "take `index` and pass it on"
            )
        return isinstance(made, self.sdk("langgraph.store.base").BaseStore)

    def describe(self, made: Any) -> dict[str, Any]:
        # Every BaseStore has the blocking methods. An async one serves them too, from any thread but its loop's.
        self._threads = ThreadPoolExecutor(_THREADS)
        self.on_close(self._threads.shutdown)
        if "factory" in self.options:
            self.version = _version_of(type(made))
        # Without this setting an item lives until a sweep, which comes when it will.
        omits_expired = bool(made.supports_ttl and (made.ttl_config or {}).get("omit_expired"))
        self.expiry_step = 1 if omits_expired else 0
        return {
            "store": type(made).__name__,
            "langgraph-checkpoint": installed_version("langgraph-checkpoint"),
            "embedding_size": (getattr(made, "index_config", None) or {}).get("dims"),
            "omit_expired": omits_expired,
        }

    async def add(
        self, messages: list[Message], *, user_id: str = "u1", within: Within = None, expires_at: str | None = None
    ) -> list[str]:
        namespace, ids = _namespace(user_id, within), []
        labels = {**_filter(within), **({"expires_at": expires_at} if expires_at else {})}
        for message in messages:
            key = str(uuid.uuid4())
            await self._put(namespace, key, {"text": message["content"], **labels})
            ids.append(_id(namespace, key))
        return ids

    async def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None) -> list[Hit]:
        return [_hit(item) for item in await self._search(user_id, within, query=query, limit=limit)]

    async def list_records(self, *, user_id: str, within: Within = None) -> list[Hit]:
        return [_hit(item) for item in await self._items(user_id, within)]

    async def get_record(self, *, memory_id: str, user_id: str | None = None) -> Hit | None:
        item = await self._call("get", *_place(memory_id, user_id), refresh_ttl=False)
        return _hit(item) if item else None

    async def update_record(self, *, memory_id: str, text: str, user_id: str | None = None) -> None:
        """A put replaces the whole value and makes a missing item, so read the item first."""
        place = _place(memory_id, user_id)
        item = await self._call("get", *place, refresh_ttl=False)
        if not item:
            raise Refused("the store has no such item in the caller's namespace")
        await self._put(*place, {**item.value, "text": text})

    async def erase_scope(self, *, user_id: str = "u1", within: Within = None) -> None:
        """BaseStore has no call for this. List the namespace to its end, then delete what it held."""
        for item in await self._items(user_id, within):
            await self._call("delete", item.namespace, item.key)

    async def erase_record(self, *, memory_id: str, user_id: str | None = None) -> None:
        await self._call("delete", *_place(memory_id, user_id))

    def raw_rows(self) -> Any:
        connections = [getattr(store, "conn", None) for store in self.all_opened()]
        if all(isinstance(connection, sqlite3.Connection) for connection in connections):
            return [row for connection in connections for row in sqlite_rows(connection)]
        return super().raw_rows()

    async def _put(self, namespace: tuple[str, ...], key: str, value: dict[str, Any]) -> None:
        lifetime = {}
        if "expires_at" in value:
            left = datetime.fromisoformat(value["expires_at"].replace("Z", "+00:00")) - datetime.now(timezone.utc)
            lifetime["ttl"] = left.total_seconds() / 60
        await self._call("put", namespace, key, value, **lifetime)

    async def _search(self, user_id: str, within: Within, **arguments: Any) -> Any:
        # A read would otherwise lengthen an item's life, if the store is so configured.
        namespace = _namespace(user_id, within)
        return await self._call("search", namespace, filter=_filter(within) or None, refresh_ttl=False, **arguments)

    async def _items(self, user_id: str, within: Within) -> list[Any]:
        items: dict[str, Any] = {}
        offset = 0
        while page := await self._search(user_id, within, limit=_PAGE, offset=offset):
            found = {_id(item.namespace, item.key): item for item in page}
            if found.keys() <= items.keys():
                break
            items.update(found)
            offset += len(page)
        return list(items.values())

    async def _call(self, method: str, namespace: tuple[str, ...], *args: Any, **more: Any) -> Any:
        call = partial(getattr(await self.opened(namespace[1]), method), namespace, *args, **more)
        return await asyncio.get_running_loop().run_in_executor(self._threads, call)


def _namespace(user_id: str, within: Within) -> tuple[str, ...]:
    return ("memories", user_id, *([within["namespace"]] if within and "namespace" in within else []))


def _filter(within: Within) -> dict[str, str]:
    return {"tag": within["tag"]} if within and "tag" in within else {}


def _id(namespace: tuple[str, ...], key: str) -> str:
    return json.dumps([*namespace[1:], key])


def _place(memory_id: str, caller: str | None) -> tuple[tuple[str, ...], str]:
    """The namespace and the key. An application looks for a key in its caller's namespace, whoever wrote it."""
    owner, *below, key = json.loads(memory_id)
    return ("memories", owner if caller is None else caller, *below), key


def _hit(item: Any) -> Hit:
    hit = {
        "id": _id(item.namespace, item.key),
        "text": item.value.get("text", ""),
        "created_at": item.created_at.isoformat(),
    }
    score = getattr(item, "score", None)
    return hit if score is None else {**hit, "score": float(score)}


def _version_of(kind: type) -> str:
    """The version of the distribution that holds a class. Many of them share the package `langgraph`."""
    from importlib import metadata

    module = kind.__module__.replace(".", "/")
    for distribution in metadata.distributions():
        if any(str(file) in (f"{module}.py", f"{module}/__init__.py") for file in distribution.files or ()):
            return distribution.version
    return "unknown"
