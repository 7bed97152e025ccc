"""The configuration that mem0 is given: the user's own, if any, with the tap in place of its models."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mgate.adapters.base import MemoryAdapter, SetupError
from mgate.protocol.decode import parse_json
from mgate.protocol.errors import InputError
from mgate.stores.kit import servers
from mgate.stores.kit.support import (
    choice,
    embedding_size,
    import_object,
    require_endpoint,
    require_shared_store,
    users_code,
)

Config = dict[str, Any]

_BACK_ENDS = ("vector_store", "reranker")
_IN_PROCESS = ("sentence_transformer", "huggingface")
# 2.x has none. In 1.x it is written through tool calls that the stub cannot make up, and served apart from the hits.
_GRAPH = "graph_store"
_ADDRESS_KEY = r"host$|url$|uri$|endpoint$|connection_string$"
# What a model's settings keep when the tap takes the provider's place.
_KEPT = {"llm": ("temperature", "max_tokens", "top_p"), "embedder": ("embedding_dims",)}
# The size of the stub's vectors: mem0's default, and a smaller one in storage that the run makes. OpenAI's client
# spends a fifth of an add on reading the larger.
_DEFAULT_DIMENSIONS, _OWN_DIMENSIONS = 1536, 384
# The vector stores that can live in `workdir`, each with its settings for that folder and a size of vector.
_LOCAL: dict[str, Callable[[Path, int], Config]] = {
    "qdrant": lambda folder, size: {"path": str(folder / "qdrant"), "embedding_model_dims": size, "on_disk": True},
    "faiss": lambda folder, size: {"path": str(folder / "faiss"), "embedding_model_dims": size},
    "chroma": lambda folder, size: {"path": str(folder / "chroma")},
    "pgvector": lambda folder, size: {"connection_string": servers.postgres(folder), "embedding_model_dims": size},
}


class Configuration:
    def __init__(self, adapter: MemoryAdapter) -> None:
        given = _read(adapter.options["config"]) if "config" in adapter.options else {}
        self._adapter, self._has_graph = adapter, bool(given.get(_GRAPH))
        self._own = {key: value for key, value in given.items() if value is not None and key != _GRAPH}
        # The word that the other adapters use, or mem0's own.
        option = "backend" if "backend" in adapter.options else "vector_store"
        self.provider = choice(adapter, option, *_LOCAL)
        if self._own.get("vector_store"):
            if option in adapter.options:
                raise SetupError(f"your mem0 configuration names a vector_store; leave out that or -o {option}=")
            self.provider = self._own["vector_store"].get("provider", self.provider)

    @property
    def names_storage(self) -> bool:
        return any(self._own.get(part) for part in ("vector_store", "history_db_path"))

    @property
    def names_a_server(self) -> bool:
        return self.provider == "pgvector" or bool(self._addresses("vector_store"))

    def require_consent(self) -> None:
        if self.names_storage:
            require_shared_store(self._adapter, "the storage in your mem0 configuration")
        for part in filter(self._own.get, _BACK_ENDS):
            addresses = self._addresses(part)
            for address in addresses:
                require_endpoint(self._adapter, address)
            is_local = self._section(part).get("path") or self._own[part].get("provider") in _IN_PROCESS
            if not (addresses or is_local or self._adapter.allow_network):
                raise SetupError(f"{part} names no path and no host, so it may be hosted; pass --allow-network")

    def for_mem0(self) -> Config:
        adapter, models = self._adapter, {}
        for part, kept in _KEPT.items():
            given = {key: value for key, value in self._section(part).items() if key in kept}
            models[part] = {**given, "openai_base_url": adapter.model_url, "api_key": "unused"}
        embedder, stored = models["embedder"], self._section("vector_store").get("embedding_model_dims")
        if "embedding" in adapter.real_models:
            asked = embedder.get("embedding_dims")
            size = embedding_size(adapter, **({"dimensions": asked} if asked else {}))
            # Some models refuse any request for a size, so one is made only if the vector store needs it.
            if stored and stored != size:
                embedder.setdefault("embedding_dims", stored)
        else:
            usual = _DEFAULT_DIMENSIONS if self._own.get("vector_store") else _OWN_DIMENSIONS
            size = embedder.setdefault("embedding_dims", stored or usual)
        return {
            **self._own,
            "vector_store": self._own.get("vector_store")
            or {"provider": self.provider, "config": _LOCAL[self.provider](adapter.workdir, size)},
            "history_db_path": self._own.get("history_db_path") or str(adapter.workdir / "history.db"),
            **{part: {"provider": "openai", "config": settings} for part, settings in models.items()},
        }

    def settings(self, *, reranks: bool) -> Config:
        """For the report, which names only the back ends that a trial reaches."""
        own = self._own
        return {
            "vector_store": self.provider,
            **({"reranker": own["reranker"].get("provider")} if reranks else {}),
            "own_config": sorted(key for key in own if reranks or key != "reranker"),
            **({"left_out": [_GRAPH]} if self._has_graph else {}),
        }

    def _section(self, part: str) -> Config:
        return (self._own.get(part) or {}).get("config") or {}

    def _addresses(self, part: str) -> list[str]:
        return [str(value) for key, value in self._section(part).items() if value and re.search(_ADDRESS_KEY, key)]


def _read(spec: str) -> Config:
    """A JSON file, or the dict that `package.module:name` or `path/file.py:name` holds or returns."""
    if os.path.exists(spec) or ":" not in spec:
        try:
            config = parse_json(Path(spec).read_bytes())
        except OSError as error:
            raise SetupError(f"cannot read the mem0 configuration {spec}: {error.strerror}") from None
        except InputError as error:
            raise SetupError(f"cannot read the mem0 configuration {spec}: {error}") from None
    else:
        with users_code(f"the mem0 configuration {spec}"):
            config = import_object(spec)
            config = config() if callable(config) else config
    if not isinstance(config, dict):
        raise SetupError(f"the mem0 configuration {spec} must be an object, as Memory.from_config takes")
    for part in (*_BACK_ENDS, *_KEPT):
        section = config.get(part) or {}
        if not (isinstance(section, dict) and isinstance(section.get("config") or {}, dict)):
            raise SetupError(f"in the mem0 configuration {spec}, {part} must be an object with provider and config")
    return config
