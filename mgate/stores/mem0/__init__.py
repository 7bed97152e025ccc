"""The mem0 library, unmodified, with its models pointed at the tap. `docs/stores/mem0.md` is the guide."""

from __future__ import annotations

import asyncio
import inspect
import json
import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

from mgate.adapters.base import Hit, MemoryAdapter, Message, SetupError
from mgate.stores.kit.support import (
    Within,
    check_options,
    import_object,
    import_sdk,
    installed_version,
    use_throwaway_home,
    users_code,
)
from mgate.stores.mem0 import replies, rows, ways
from mgate.stores.mem0.config import Configuration
from mgate.stores.mem0.terms import DAY, entity_ids, expiration, hit_of

# A key of the metadata, where the other scopes are ids of mem0's own.
_CATEGORY = "category"
# The back ends in which 2.x implements OR and the comparisons.
_WITH_OPERATORS = ("qdrant", "chroma", "pgvector")
_WHO_SPOKE = "mem0 leaves it to its chat model to tell who said a fact; name a real one with --model-url"


class Mem0Adapter(MemoryAdapter):
    name = "mem0"
    durable = disposable = True
    scopes = ("agent", "run", _CATEGORY)
    _adds_metadata = False

    def setup(self, *, reset: bool = True) -> None:
        check_options(self, "backend", "config", "subclass", "vector_store")
        # These are read on import, and the module that holds the user's configuration may be the first to import mem0.
        os.environ.update(MEM0_TELEMETRY="False", ANONYMIZED_TELEMETRY="False", MEM0_DIR=str(self.workdir / "mem0"))
        if not self.allow_network:
            os.environ["HF_HUB_OFFLINE"] = "1"
        configuration = Configuration(self)
        configuration.require_consent()
        # A reranker's model stays where the user downloaded it.
        os.environ.setdefault(
            "HF_HOME", os.path.expanduser(f"{os.environ.get('XDG_CACHE_HOME', '~/.cache')}/huggingface")
        )
        use_throwaway_home(self)
        # It would override the base URL, and so the tap.
        os.environ.pop("OPENROUTER_API_KEY", None)
        sdk = import_sdk("mem0", "mem0")
        plain = sdk.Memory
        kind = self._subclass(plain) if "subclass" in self.options else plain
        self.version = installed_version("mem0ai")
        config = configuration.for_mem0()
        try:
            self._memory = kind.from_config(config)
            if reset and self.throwaway and configuration.names_storage:
                rows.wipe(self._memory)
        except Exception as error:
            if not (reset and self.options):
                raise
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise SetupError(f"mem0 refuses the configuration: {cause}") from None
        # Local files take one client, so the two classes share their parts, which they name alike.
        self._async_memory = object.__new__(sdk.AsyncMemory)
        self._async_memory.__dict__ = self._memory.__dict__

        # 2.0 changed how a search names its user, and ceased to update memories as it adds.
        self._additive = "top_k" in inspect.signature(plain.search).parameters
        self._reranks = bool(getattr(self._memory, "reranker", None))
        if "expiration_date" in inspect.signature(plain.add).parameters:
            self.expiry_step = DAY
        has_operators = self._additive and configuration.provider in _WITH_OPERATORS
        self.ways = ways.offered(is_subclass=kind is not plain, has_operators=has_operators)
        # Local files are for one caller at a time.
        self.concurrent = self.multiprocess = configuration.names_a_server
        if "chat" not in self.real_models:
            self.abstains = {"attribution": _WHO_SPOKE}
        self.settings = {
            **configuration.settings(reranks=self._reranks),
            # Either of these, if installed, changes what a search returns.
            **{helper: find_spec(helper) is not None for helper in ("spacy", "fastembed")},
        }

    def add(
        self,
        messages: list[Message],
        *,
        user_id: str = "u1",
        within: Within = None,
        expires_at: str | None = None,
        way: str | None = None,
    ) -> list[str]:
        ids, metadata = _placed(user_id, within)
        self._adds_metadata = bool(metadata)
        reply = self._call(way, "add", messages, **ids, metadata=metadata or None, **expiration(expires_at))
        return [change["id"] for change in reply["results"] if change.get("event") != "DELETE"]

    def retrieve(
        self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None, way: str | None = None
    ) -> list[Hit]:
        rerank = {"rerank": True} if self._reranks else {}
        found = self._call(way, "search", query, **self._selection(user_id, within, limit, way), **rerank)
        return [hit_of(memory) for memory in found["results"]]

    def list_records(self, *, user_id: str, within: Within = None, way: str | None = None) -> list[Hit]:
        def first(limit: int) -> Any:
            return self._call(way, "get_all", **self._selection(user_id, within, limit))["results"]

        return [hit_of(memory) for memory in rows.all_of(first)]

    def get_record(self, *, memory_id: Any, way: str | None = None) -> Hit | None:
        memory = self._call(way, "get", memory_id)
        return hit_of(memory) if memory else None

    def update_record(self, *, memory_id: Any, text: str, way: str | None = None) -> None:
        self._call(way, "update", memory_id, text)

    def erase_scope(self, *, user_id: str = "u1", within: Within = None, way: str | None = None) -> None:
        ids, metadata = _placed(user_id, within)
        if metadata:
            raise NotImplementedError("delete_all takes no metadata")
        self._call(way, "delete_all", **ids)

    def erase_record(self, *, memory_id: Any, way: str | None = None) -> None:
        self._call(way, "delete", memory_id)

    def erase_all(self, *, way: str | None = None) -> None:
        self._call(way, "reset")

    def raw_rows(self) -> Iterator[dict[str, Any]]:
        return rows.of(self._memory)

    def model_reply(self, request: dict[str, Any], facts: list[str], replaces: Sequence[str] = ()) -> str:
        if "response_format" not in request:
            return "\n".join(facts)  # The summary that becomes a procedural memory.
        if self._additive:
            return json.dumps({"memory": [{"text": fact} for fact in facts]})
        # 1.x shows no metadata, and the stub must not be the one to take a copy in another category for a repeat.
        return json.dumps(replies.for_version_1(request, facts, replaces, repeats=self._adds_metadata))

    def close(self) -> None:
        # mem0's own close leaves Qdrant's lock held.
        for part in (getattr(self._memory.vector_store, "client", None), self._memory):
            if hasattr(part, "close"):
                part.close()  # type: ignore[union-attr]

    def _subclass(self, plain: type) -> Any:
        with users_code(f"the subclass {self.options['subclass']}"):
            kind = import_object(self.options["subclass"])
        if not (isinstance(kind, type) and issubclass(kind, plain)):
            raise SetupError(f"{self.options['subclass']} must be a subclass of mem0.Memory")
        # A report on it must not be taken for one on mem0 as it comes.
        self.name = f"mem0+{kind.__name__}"
        return kind

    def _call(self, way: str | None, call: str, *positional: Any, **keywords: Any) -> Any:
        keywords = {**ways.ARGUMENTS.get(way or "", {}), **keywords}
        if ways.is_async(way):
            return asyncio.run(getattr(self._async_memory, call)(*positional, **keywords))
        return getattr(self._memory, call)(*positional, **keywords)

    def _selection(self, user_id: str, within: Within, limit: int, way: str | None = None) -> dict[str, Any]:
        ids, metadata = _placed(user_id, within)
        filters = {**ids, **metadata}
        if way == ways.WITH_OPERATORS:
            filters = ways.with_operators(filters)
        return {"filters": filters, "top_k": limit} if self._additive else {**ids, "filters": metadata, "limit": limit}


def _placed(user_id: str, within: Within) -> tuple[dict[str, str], dict[str, str]]:
    """The ids and the metadata that say where a memory lives."""
    metadata = {axis: value for axis, value in (within or {}).items() if axis == _CATEGORY}
    return entity_ids(user_id, {axis: value for axis, value in (within or {}).items() if axis != _CATEGORY}), metadata
