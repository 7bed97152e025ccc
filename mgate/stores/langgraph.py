"""LangGraph's long-term memory, a `BaseStore`. `docs/stores/langgraph.md` is the guide."""

from __future__ import annotations

import json
import sqlite3
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from mgate.adapters.base import Hit, Message, SetupError
from mgate.stores.kit import servers
from mgate.stores.kit.factory import Within
from mgate.stores.kit.support import embed, embedding_size, installed_version, sqlite_rows
from mgate.stores.tabled import Caller, Calls, TabledAdapter, each_call, each_page

_PAGE = 100
_BY_KEY = "a BaseStore replaces a fact when the application puts the same key again, and mgate gives each a new key"
# A read would otherwise lengthen an item's life, if the store is so configured.
_READ = {"refresh_ttl": False}


class LangGraphAdapter(TabledAdapter):
    name, distribution = "langgraph", "langgraph-checkpoint-sqlite"
    environment = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}
    promises = ("durable", "concurrent", "multiprocess")
    product = "a BaseStore, or a context manager for one"
    variants = {"backend": ("sqlite", "postgres", "memory"), "expiry": ("omit", "sweep")}
    # A key means nothing outside its namespace.
    checks_owner = True
    # A namespace below the user's, and a field of the value that a search filters on.
    scopes = ("namespace", "tag")
    abstains = {
        "supersession": _BY_KEY,
        "contradiction": _BY_KEY,
        "attribution": "a BaseStore is not told who spoke; the application decides whether a value records it",
    }
    #: The quick start's async class, on the same database. It takes the async calls.
    twin: Any = None

    def offered(self) -> dict[str, Any]:
        # SqliteStore reads `text_fields`, and the other stores `fields`.
        fields = {"fields": ["text"], "text_fields": ["text"]}
        return {"index": {"dims": embedding_size(self), "embed": lambda texts: embed(self, texts), **fields}}

    @asynccontextmanager
    async def quick_start(self, workdir: Path, index: dict[str, Any]) -> AsyncIterator[Any]:
        backend = self.variant("backend")
        if backend == "memory":
            self.durable = self.multiprocess = False
            yield self.sdk("langgraph.store.memory").InMemoryStore(index=index)
            return
        if backend == "sqlite" and not hasattr(sqlite3.Connection, "enable_load_extension"):
            raise SetupError(
                "this Python cannot load SQLite extensions, and SqliteStore needs one to search; install LangGraph "
                "in one that can (Debian's, Homebrew's or conda-forge's) and name it with --python"
            )
        module, kind = self.sdk(f"langgraph.store.{backend}"), f"{backend.title()}Store"
        address = str(workdir / "store.sqlite") if backend == "sqlite" else servers.postgres(workdir)
        ttl = {"refresh_on_read": True, "omit_expired": self.variant("expiry") == "omit"}
        settings = {"index": index, "ttl": ttl}
        with getattr(module, kind).from_conn_string(address, **settings) as store:
            store.setup()
            async with getattr(module, f"Async{kind}").from_conn_string(address, **settings) as self.twin:
                await self.twin.setup()
                yield store

    def accepts(self, made: Any) -> bool:
        if not getattr(made, "index_config", True):
            raise SetupError(
                "the factory returned a store with no index, whose search ignores the query; "
                "take `index` and pass it on"
            )
        return isinstance(made, self.sdk("langgraph.store.base").BaseStore)

    def describe(self, made: Any) -> dict[str, Any]:
        if not type(made).__module__.startswith("langgraph.store.sqlite"):
            self.version = _version_of(type(made))
        # Without this setting an item lives until a sweep, which comes when it will.
        omits_expired = bool(made.supports_ttl and (made.ttl_config or {}).get("omit_expired"))
        sweeps = made.supports_ttl and self.variant("expiry") == "sweep"
        self.expiry_step = 1 if omits_expired or sweeps else 0
        # The sweeper's work is background work, so it is done before the next read.
        vars(self)["settle"] = made.sweep_ttl if sweeps else None
        self.offer(CALLS)
        return {
            "store": type(made).__name__,
            "langgraph-checkpoint": installed_version("langgraph-checkpoint"),
            "embedding_size": (getattr(made, "index_config", None) or {}).get("dims"),
            "omit_expired": omits_expired,
        }

    async def add(
        self,
        messages: list[Message],
        *,
        user_id: str = "u1",
        within: Within = None,
        way: str | None = None,
        expires_at: str | None = None,
    ) -> Any:
        return await self.make("add", way, user_id, within, messages, expires_at)

    def raw_rows(self) -> Any:
        connections = [getattr(store, "conn", None) for store in self.all_opened()]
        if all(isinstance(connection, sqlite3.Connection) for connection in connections):
            return [row for connection in connections for row in sqlite_rows(connection)]
        return super().raw_rows()


def _send(c: Caller, way: str, call: str, *requests: dict[str, Any]) -> list[Any]:
    """Make `call` with each request: one by one under the name `way`, or as the operations of one batch."""
    store = (way.startswith("a") and c.adapter.twin) or c.store
    if not way.endswith("batch"):
        method = getattr(store, f"a{call}" if way.startswith("a") else call)
        return [c.wait(method(request.pop("namespace"), **request)) for request in requests]
    base = c.adapter.sdk("langgraph.store.base")
    kind = {"get": base.GetOp, "search": base.SearchOp, "put": base.PutOp, "delete": base.PutOp}[call]
    no_value = {"value": None} if call == "delete" else {}
    operations = [kind(each.pop("namespace"), **each, **no_value) for each in requests]
    # What one operation of a batch asks for must not reach another. This one is for an item that is not there.
    company = [base.GetOp(operations[0][0], "no such key", refresh_ttl=True)] if call in ("get", "search") else []
    return list(c.wait(getattr(store, way)([*operations, *company])))[: len(operations)]


def _namespace(c: Caller) -> tuple[str, ...]:
    return ("memories", c.user, *([c.within["namespace"]] if "namespace" in c.within else []))


def _tag(c: Caller) -> dict[str, str]:
    return {"tag": c.within["tag"]} if "tag" in c.within else {}


def _tags(c: Caller) -> dict[str, list[str]]:
    """A value holds its tag in a list too, since a store compares lists by other code."""
    return {"tags": [c.within["tag"]]} if "tag" in c.within else {}


def _id(namespace: tuple[str, ...], key: str) -> str:
    return json.dumps([*namespace[1:], key])


def _place(c: Caller, memory_id: str) -> dict[str, Any]:
    """An application looks for a key in its caller's namespace, whoever wrote it."""
    _, *below, key = json.loads(memory_id)
    return {"namespace": _namespace(c) if "namespace" in c.within else ("memories", c.user, *below), "key": key}


def _with_lifetime(value: dict[str, Any]) -> dict[str, Any]:
    if "expires_at" not in value:
        return {"value": value}
    left = datetime.fromisoformat(value["expires_at"].replace("Z", "+00:00")) - datetime.now(timezone.utc)
    return {"value": value, "ttl": left.total_seconds() / 60}


def _add(c: Caller, way: str, messages: list[Message], expires_at: str | None, **more: Any) -> list[str]:
    namespace, labels = _namespace(c), {**_tag(c), **_tags(c), **({"expires_at": expires_at} if expires_at else {})}
    values = {str(uuid.uuid4()): _with_lifetime({"text": message["content"], **labels}) for message in messages}
    _send(c, way, "put", *({"namespace": namespace, "key": key, **values[key], **more} for key in values))
    return [_id(namespace, key) for key in values]


def _search(c: Caller, way: str, **more: Any) -> list[Any]:
    return list(_send(c, way, "search", {"namespace": _namespace(c), "filter": _tag(c) or None, **_READ, **more})[0])


def _retrieve(c: Caller, way: str, query: str, limit: int, **more: Any) -> list[Hit]:
    return list(map(_hit, _search(c, way, query=query, limit=limit, **more)))


def _retrieve_by_pages(c: Caller, query: str, limit: int) -> list[Hit]:
    def page(offset: int) -> list[Hit]:
        return _retrieve(c, "search", query, 1, offset=offset) if offset < limit else []

    return each_page(page, lambda hit: hit["id"])


def _retrieve_by_operator(c: Caller, query: str, limit: int) -> list[Hit]:
    wanted = {key: {"$eq": value} for key, value in {**_tag(c), **_tags(c)}.items()}
    return _retrieve(c, "search", query, limit, filter=wanted or None)


def _retrieve_after_editing(c: Caller, query: str, limit: int) -> list[Hit]:
    """A caller may change what it was given, as in cutting a hit down for a prompt."""
    for item in _search(c, "search", query=query, limit=limit):
        item.value["text"] = ""
    return _retrieve(c, "search", query, limit)


def _list(c: Caller, way: str, **more: Any) -> list[Hit]:
    def page(offset: int) -> list[Hit]:
        return list(map(_hit, _search(c, way, limit=_PAGE, offset=offset, **more)))

    return each_page(page, lambda hit: hit["id"])


def _list_by_namespace(c: Caller, way: str) -> list[Hit]:
    store = (way.startswith("a") and c.adapter.twin) or c.store
    namespaces = c.wait(getattr(store, way)(prefix=_namespace(c)))
    return list({hit["id"]: hit for each in namespaces for hit in _list(c, "search", namespace=each)}.values())


def _item(c: Caller, way: str, memory_id: str) -> Any:
    (item,) = _send(c, way, "get", {**_place(c, memory_id), **_READ})
    if item and not _tag(c).items() <= item.value.items():
        raise NotImplementedError("a call by key takes no filter")
    return item


def _get(c: Caller, way: str, memory_id: str) -> Hit | None:
    item = _item(c, way, memory_id)
    return _hit(item) if item else None


def _update(c: Caller, way: str, memory_id: str, text: str) -> None:
    """A put replaces the whole value, so read the item first."""
    item = _item(c, "get", memory_id)
    if not item:
        raise NotImplementedError("a put is meant to make a missing item")
    _send(c, way, "put", {**_place(c, memory_id), **_with_lifetime({**item.value, "text": text})})


def _erase(c: Caller, way: str, memory_id: str) -> None:
    if _tag(c):
        _item(c, "get", memory_id)  # Raises for an item of another tag.
    _send(c, way, "delete", _place(c, memory_id))


def _erase_scope(c: Caller, way: str) -> None:
    """BaseStore has no call for this. List the namespace to its end, then delete what it held."""
    places = [json.loads(hit["id"]) for hit in _list(c, "search")]
    _send(c, way, "delete", *({"namespace": ("memories", *place[:-1]), "key": place[-1]} for place in places))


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


_BATCHES = ("batch", "abatch")
CALLS: Calls = {
    "add": {
        **each_call(_add, "put", "aput", *_BATCHES),
        "put(index)": lambda c, messages, expires_at: _add(c, "put", messages, expires_at, index=["text"]),
    },
    "retrieve": {
        **each_call(_retrieve, "search", "asearch", *_BATCHES),
        "search(offset)": _retrieve_by_pages,
        "search($eq)": _retrieve_by_operator,
        "search(after editing the hits)": _retrieve_after_editing,
    },
    "list_records": {
        **each_call(_list, "search", "asearch"),
        **each_call(_list_by_namespace, "list_namespaces", "alist_namespaces"),
    },
    "get_record": each_call(_get, "get", "aget", *_BATCHES),
    "update_record": each_call(_update, "put", "aput", *_BATCHES),
    "erase_record": each_call(_erase, "delete", "adelete", *_BATCHES),
    "erase_scope": each_call(_erase_scope, "delete", "adelete", *_BATCHES),
}
