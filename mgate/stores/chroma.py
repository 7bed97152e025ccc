"""A Chroma collection as a memory. `docs/stores/chroma.md` is the guide."""

from __future__ import annotations

import asyncio
import hashlib
import uuid
from pathlib import Path
from typing import Any

from mgate.adapters.base import Hit, Message
from mgate.stores.kit.factory import FactoryAdapter, Within
from mgate.stores.kit.support import embed

_BY_ID = "Chroma replaces a text when the application updates its id, and mgate gives each fact a new id"


class ChromaAdapter(FactoryAdapter):
    name, distribution = "chroma", "chromadb"
    environment = {"ANONYMIZED_TELEMETRY": "False"}
    promises = ("durable", "concurrent")
    product = "a Collection"
    scopes = ("tag",)
    abstains = {
        "supersession": _BY_ID,
        "contradiction": _BY_ID,
        "attribution": "Chroma is not told who spoke; the application decides whether the metadata records it",
    }

    def offered(self) -> dict[str, Any]:
        # The size of Chroma's own default model. A real one decides for itself.
        size = {} if "embedding" in self.real_models else {"dimensions": 384}
        methods = {"__init__": lambda _: None, "__call__": lambda _, input: embed(self, input, **size)}
        return {"embedding_function": type("TapEmbedder", (self.sdk("chromadb").EmbeddingFunction,), methods)()}

    def quick_start(self, workdir: Path, embedding_function: Any, user_id: str) -> Any:
        # Few characters are allowed in a collection's name.
        name = hashlib.sha256(user_id.encode()).hexdigest()[:32]
        client = self.sdk("chromadb").PersistentClient(str(workdir / "chroma"))
        return client.get_or_create_collection(name, embedding_function=embedding_function)

    def accepts(self, made: Any) -> bool:
        return isinstance(made, self.sdk("chromadb").Collection)

    def describe(self, made: Any) -> dict[str, Any]:
        return {"collection_per_user": self.per_user}

    async def add(self, messages: list[Message], *, user_id: str = "u1", within: Within = None) -> list[str]:
        ids, texts = [str(uuid.uuid4()) for _ in messages], [message["content"] for message in messages]
        labels = [{"user_id": user_id, **(within or {})} for _ in messages]
        await self._call(user_id, "add", ids=ids, documents=texts, metadatas=labels)
        return ids

    async def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None) -> list[Hit]:
        found = await self._call(user_id, "query", query_texts=[query], n_results=limit, where=_where(user_id, within))
        rows = zip(found["ids"][0], found["documents"][0], found["distances"][0])
        return [{"id": key, "text": text or "", "score": -distance} for key, text, distance in rows]

    async def list_records(self, *, user_id: str, within: Within = None) -> list[Hit]:
        return _hits(await self._call(user_id, "get", where=_where(user_id, within)))

    async def get_record(self, *, memory_id: str, user_id: str = "u1") -> Hit | None:
        return next(iter(_hits(await self._call(user_id, "get", ids=[memory_id]))), None)

    async def update_record(self, *, memory_id: str, text: str, user_id: str = "u1") -> None:
        await self._call(user_id, "update", ids=[memory_id], documents=[text])

    async def erase_scope(self, *, user_id: str = "u1", within: Within = None) -> None:
        await self._call(user_id, "delete", where=_where(user_id, within))

    async def erase_record(self, *, memory_id: str, user_id: str = "u1") -> None:
        await self._call(user_id, "delete", ids=[memory_id])

    async def _call(self, user_id: str, method: str, **arguments: Any) -> Any:
        return await asyncio.to_thread(getattr(await self.opened(user_id), method), **arguments)


def _where(user_id: str, within: Within) -> dict[str, Any]:
    return {"$and": [{"user_id": user_id}, within]} if within else {"user_id": user_id}


def _hits(found: dict[str, Any]) -> list[Hit]:
    return [{"id": key, "text": text or ""} for key, text in zip(found["ids"], found["documents"])]
