"""The mem0 library, unmodified, with its models pointed at the tap. `docs/stores/mem0.md` is the guide."""

from __future__ import annotations

import inspect
import json
import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

from mgate.adapters.base import Hit, MemoryAdapter, Message, SetupError
from mgate.stores.kit.support import (
    check_options,
    import_object,
    import_sdk,
    installed_version,
    use_throwaway_home,
    users_code,
)
from mgate.stores.mem0 import replies, rows
from mgate.stores.mem0.config import Configuration
from mgate.stores.mem0.terms import DAY, SCOPES, entity_ids, expiration, hit_of

__all__ = ["Mem0Adapter", "hit_of"]

_WHO_SPOKE = "mem0 leaves it to its chat model to tell who said a fact; name a real one with --model-url"


class Mem0Adapter(MemoryAdapter):
    name = "mem0"
    durable = disposable = True
    scopes = SCOPES

    def setup(self, *, reset: bool = True) -> None:
        check_options(self, "config", "subclass", "vector_store")
        # These are read on import, and the module that holds the user's configuration may be the first to import mem0.
        os.environ.update(MEM0_TELEMETRY="False", ANONYMIZED_TELEMETRY="False", MEM0_DIR=str(self.workdir / "mem0"))
        if not self.allow_network:
            os.environ["HF_HUB_OFFLINE"] = "1"
        configuration = Configuration(self)
        configuration.require_consent()
        use_throwaway_home(self)
        # It would override the base URL, and so the tap.
        os.environ.pop("OPENROUTER_API_KEY", None)
        plain = import_sdk("mem0", "mem0").Memory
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

        # 2.0 changed how a search names its user, and ceased to update memories as it adds.
        self._additive = "top_k" in inspect.signature(plain.search).parameters
        self._reranks = bool(getattr(self._memory, "reranker", None))
        if "expiration_date" in inspect.signature(plain.add).parameters:
            self.expiry_step = DAY
        # Qdrant's and FAISS's local files are for one caller at a time.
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
        within: dict[str, str] | None = None,
        expires_at: str | None = None,
    ) -> list[str]:
        changes = _results(self._memory.add(messages, **entity_ids(user_id, within), **expiration(expires_at)))
        return [change["id"] for change in changes if change.get("event") != "DELETE"]

    def retrieve(
        self, query: str, *, user_id: str = "u1", limit: int = 5, within: dict[str, str] | None = None
    ) -> list[Hit]:
        rerank = {"rerank": True} if self._reranks else {}
        found = self._memory.search(query, **self._selection(user_id, within, limit), **rerank)
        return [hit_of(memory) for memory in _results(found)]

    def list_records(self, *, user_id: str, within: dict[str, str] | None = None) -> list[Hit]:
        found = rows.all_of(lambda limit: _results(self._memory.get_all(**self._selection(user_id, within, limit))))
        return [hit_of(memory) for memory in found]

    def get_record(self, *, memory_id: Any) -> Hit | None:
        memory = self._memory.get(memory_id)
        return hit_of(memory) if memory else None

    def update_record(self, *, memory_id: Any, text: str) -> None:
        self._memory.update(memory_id, text)

    def erase_scope(self, *, user_id: str = "u1", within: dict[str, str] | None = None) -> None:
        self._memory.delete_all(**entity_ids(user_id, within))

    def erase_record(self, *, memory_id: Any) -> None:
        self._memory.delete(memory_id)

    def raw_rows(self) -> Iterator[dict[str, Any]]:
        return rows.of(self._memory)

    def model_reply(self, request: dict[str, Any], facts: list[str], replaces: Sequence[str] = ()) -> str:
        if self._additive:
            return json.dumps({"memory": [{"text": fact} for fact in facts]})
        return json.dumps(replies.for_version_1(request, facts, replaces))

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

    def _selection(self, user_id: str, within: dict[str, str] | None, limit: int) -> dict[str, Any]:
        ids = entity_ids(user_id, within)
        return {"filters": ids, "top_k": limit} if self._additive else {**ids, "limit": limit}


def _results(reply: Any) -> list[dict[str, Any]]:
    """Releases before 1.0 may answer with a bare list."""
    return list(reply["results"] if isinstance(reply, dict) else reply)
