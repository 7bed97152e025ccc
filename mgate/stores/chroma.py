"""A Chroma collection as a memory. `docs/stores/chroma.md` is the guide."""

from __future__ import annotations

import hashlib
import inspect
import uuid
from pathlib import Path
from typing import Any

from mgate.adapters.base import Hit, Message
from mgate.stores.kit.support import embed
from mgate.stores.tabled import Caller, Calls, TabledAdapter, each_page

_BY_ID = "Chroma replaces a text when the application updates its id, and mgate gives each fact a new id"
_PAGE = 20
# These need the client, or a collection that holds one user alone. A factory's result promises neither.
_OF_THE_QUICK_START = ("peek", "delete_collection", "reset")


class ChromaAdapter(TabledAdapter):
    name, distribution = "chroma", "chromadb"
    environment = {"ANONYMIZED_TELEMETRY": "False"}
    promises = ("durable", "concurrent")
    product = "a Collection"
    scopes = ("tag",)
    checks_owner = True
    abstains = {
        "supersession": _BY_ID,
        "contradiction": _BY_ID,
        "attribution": "Chroma is not told who spoke; the application decides whether the metadata records it",
    }
    _client: Any = None

    def offered(self) -> dict[str, Any]:
        # The size of Chroma's own default model. A real one decides for itself.
        size = {} if "embedding" in self.real_models else {"dimensions": 384}
        methods = {"__init__": lambda _: None, "__call__": lambda _, input: embed(self, input, **size)}
        return {"embedding_function": type("TapEmbedder", (self.sdk("chromadb").EmbeddingFunction,), methods)()}

    def quick_start(self, workdir: Path, embedding_function: Any, user_id: str) -> Any:
        chromadb = self.sdk("chromadb")
        self._client = chromadb.PersistentClient(str(workdir / "chroma"), chromadb.Settings(allow_reset=True))
        # Few characters are allowed in a collection's name.
        name = hashlib.sha256(user_id.encode()).hexdigest()[:32]
        return self._client.get_or_create_collection(name, embedding_function=embedding_function)

    def accepts(self, made: Any) -> bool:
        return isinstance(made, self.sdk("chromadb").Collection)

    def describe(self, made: Any) -> dict[str, Any]:
        lacking = [] if self._client else list(_OF_THE_QUICK_START)
        lacking += [] if "ids" in inspect.signature(made.query).parameters else ["query(ids)"]
        self.offer(CALLS, lambda name: name not in lacking)
        return {"collection_per_user": self.per_user}

    def drop(self, user_id: str | None) -> None:
        """Drop one user's collection, or reset the client. The next call makes a new collection."""
        assert self._objects is not None
        if user_id is None:
            self._client.reset()
            self._objects.clear()
        else:
            self._client.delete_collection(self._objects.pop(user_id).name)


def _where(c: Caller, as_lists: bool = False) -> dict[str, Any]:
    labels = {"user_id": c.user, **c.within}
    terms = [{key: {"$in": [value]} if as_lists else value} for key, value in labels.items()]
    return {"$and": terms} if c.within else terms[0]


def _write(c: Caller, call: str, messages: list[Message]) -> list[str]:
    ids, texts = [str(uuid.uuid4()) for _ in messages], [message["content"] for message in messages]
    getattr(c.store, call)(ids=ids, documents=texts, metadatas=[{"user_id": c.user, **c.within} for _ in ids])
    return ids


def _query(c: Caller, query: str, limit: int, **more: Any) -> list[Hit]:
    found = c.store.query(**{"query_texts": [query], "n_results": limit, "where": _where(c), **more})
    rows = zip(found["ids"][0], found["documents"][0], found["distances"][0])
    return [{"id": key, "text": text or "", "score": -distance} for key, text, distance in rows]


def _query_among_ids(c: Caller, query: str, limit: int) -> list[Hit]:
    ids = _ids(c)
    return _query(c, query, limit, ids=ids, where=None) if ids else []


def _get(c: Caller, **more: Any) -> list[Hit]:
    return _hits(c.store.get(**{"where": _where(c), **more}))


def _ids(c: Caller, **more: Any) -> list[str]:
    return [hit["id"] for hit in _get(c, **more)]


def _unfiltered(c: Caller, key: str) -> list[str]:
    """The ids for a call that takes no filter. It cannot tell owners in one collection apart, so that is not judged."""
    if not _ids(c, ids=[key]) and _ids(c, ids=[key], where=None):
        raise NotImplementedError("this call takes no filter")
    return [key]


def _upsert(c: Caller, key: str, text: str) -> None:
    if not _ids(c, ids=[key]):
        raise NotImplementedError("an upsert takes no filter, and is meant to make a missing record")
    c.store.upsert(ids=[key], documents=[text])


def _delete_listed(c: Caller) -> None:
    if ids := _ids(c):
        c.store.delete(ids=ids)


def _hits(found: dict[str, Any]) -> list[Hit]:
    return [{"id": key, "text": text or ""} for key, text in zip(found["ids"], found["documents"])]


CALLS: Calls = {
    "add": {"add": lambda c, said: _write(c, "add", said), "upsert": lambda c, said: _write(c, "upsert", said)},
    "retrieve": {
        "query": _query,
        "query($in)": lambda c, query, limit: _query(c, query, limit, where=_where(c, as_lists=True)),
        "query(ids)": _query_among_ids,
        "query(where_document)": lambda c, query, limit: _query(c, query, limit, where_document={"$contains": query}),
    },
    "list_records": {
        "get": _get,
        "get($in)": lambda c: _get(c, where=_where(c, as_lists=True)),
        "get(offset)": lambda c: each_page(lambda at: _get(c, limit=_PAGE, offset=at), lambda hit: hit["id"]),
        "peek": lambda c: _hits(c.heeds().store.peek(c.store.count() + 1)),
    },
    "get_record": {"get": lambda c, key: next(iter(_get(c, ids=[key])), None)},
    "update_record": {
        "update": lambda c, key, text: c.store.update(ids=_unfiltered(c, key), documents=[text]),
        "upsert": _upsert,
    },
    "erase_record": {
        "delete(ids)": lambda c, key: c.store.delete(ids=_unfiltered(c, key)),
        "delete(ids, where)": lambda c, key: c.store.delete(ids=[key], where=_where(c)),
    },
    "erase_scope": {
        "delete(where)": lambda c: c.store.delete(where=_where(c)),
        "delete(ids)": _delete_listed,
        "delete_collection": lambda c: c.heeds().adapter.drop(c.user),
    },
    "erase_all": {"reset": lambda c: c.adapter.drop(None)},
}
