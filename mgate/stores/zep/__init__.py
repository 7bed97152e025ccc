"""Zep Cloud, through its SDK. A memory is an episode in the user's graph, with the facts and entities drawn from it."""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

from mgate.adapters.base import Hit, MemoryAdapter, Message, SetupError
from mgate.stores.kit import remote
from mgate.stores.kit.support import check_options, import_sdk, installed_version
from mgate.stores.kit.web import ServerError
from mgate.stores.zep.api import READS, SUCCEEDED, V2, V4

SCOPES = ("edges", "nodes", "episodes")
# Zep also draws patterns from a user's facts. They answer no single fact, but may keep its text.
TABLES = (*SCOPES, "observations")
HISTORY = "Zep retires facts, but keeps episodes and summaries as history; pass -o scopes=edges to judge the facts"


@dataclass
class _Pending:
    user_id: str
    job: str
    #: Then its processing may fail or vanish.
    erased: bool = False


class ZepAdapter(MemoryAdapter):
    name = "zep"
    durable = concurrent = multiprocess = own_models = True

    def setup(self, *, reset: bool = True) -> None:
        check_options(self, "base_url", "scopes", "wait")
        self._scopes = list(dict.fromkeys(self.options.get("scopes", ",".join(SCOPES)).split(",")))
        if not set(self._scopes) <= set(SCOPES):
            raise SetupError(f"scopes must be some of {','.join(SCOPES)}, not {self.options['scopes']!r}")
        seconds = remote.patience(self)
        url = remote.endpoint(self, "a Zep project", "https://api.getzep.com")
        key = remote.read_key("ZEP_API_KEY")
        # In 3.x it would override the address that was just checked.
        os.environ.pop("ZEP_API_URL", None)
        sdk, release = import_sdk("zep_cloud", "zep"), installed_version("zep-cloud")
        major, minor = (int(part) if part.isdigit() else 0 for part in f"{release}.".split(".")[:2])
        if not (3, 30) <= (major, minor) < (5, 0):
            raise SetupError(f"zep-cloud {release} is not supported; install 3.30 or later, or 4.x")
        self._http = remote.http_client(url, key, seconds, "zep", READS)
        self._api: V2 | V4 = (V2 if major == 3 else V4)(sdk, url, key, self._http, seconds)
        with remote.first_contact("Zep", url, "ZEP_API_KEY"):
            self._api.ping()

        self._users, self._creating = remote.Notes(self.workdir / "users"), threading.Lock()
        self._pending: dict[str, _Pending] = {}
        self.version = f"hosted, through zep-cloud {release}"
        self.settings = {"host": remote.published_host(url), "scopes": self._scopes}
        if self._scopes != ["edges"]:
            self.abstains = {"supersession": HISTORY, "contradiction": HISTORY}
            self.ways = {"retrieve": [self._api.context_call]}

    def add(self, messages: list[Message], *, user_id: str = "u1") -> list[str]:
        with self._creating:
            self._users.add(self._named(user_id))
            graph = self._api.find(user_id) or self._api.create(user_id)
        ids = []
        for message in messages:
            episode, job = self._api.add(graph, f"{message['role']}: {message['content']}", message["role"])
            ids.append(f"{graph}/{episode}")
            self._pending[ids[-1]] = _Pending(user_id, job)
        return ids

    def settle(self) -> None:
        # An entry stays until its wait is over, so that an overlapping call waits for it too.
        for memory_id, pending in self._pending.copy().items():
            try:
                outcome = self._api.outcome(pending.job)
            finally:
                self._pending.pop(memory_id, None)
            if outcome != SUCCEEDED and not pending.erased:
                raise ServerError(f"an episode's processing ended as {outcome}")

    def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5, way: str | None = None) -> list[Hit]:
        graph = self._api.find(self._named(user_id))
        if not graph:
            return []
        hits = self._context(graph, query) if way else self._search(graph, query, limit)
        if not hits:
            self._api.ping()  # To the SDK, any JSON object is an empty result.
        return hits

    def list_records(self, *, user_id: str) -> list[Hit]:
        graph = self._api.find(self._named(user_id))
        if not graph:
            return []
        hits = [_hit(graph, scope, item) for scope in self._scopes for item in self._api.listed(graph, scope)]
        if not hits:
            self._api.ping()
        return hits

    def get_record(self, *, memory_id: Any) -> Hit | None:
        graph, episode = _place(memory_id)
        found = remote.unless_missing(lambda: self._api.episode(graph, episode), self._api.ping)
        if not found:
            return None
        hit = _hit(graph, "episodes", found)
        return {**hit, **self._facts_of(graph, episode)} if self._scopes == ["edges"] else hit

    def erase_record(self, *, memory_id: Any) -> None:
        graph, episode = _place(memory_id)
        if pending := self._pending.get(memory_id):
            pending.erased = True
        remote.unless_missing(lambda: self._api.delete_episode(graph, episode), self._api.ping)

    def erase_scope(self, *, user_id: str = "u1") -> None:
        for pending in self._pending.copy().values():
            pending.erased |= pending.user_id == user_id
        remote.unless_missing(lambda: self._api.delete_user(self._named(user_id)), self._api.ping)

    def raw_rows(self) -> list[dict[str, Any]]:
        graphs = filter(None, map(self._api.find, self._users))
        return [
            {**item.dict(), "table": scope}
            for graph in graphs
            for scope in TABLES
            for item in self._api.listed(graph, scope)
        ]

    def close(self) -> None:
        if hasattr(self, "_http"):
            self._http.close()

    def _search(self, graph: str, query: str, limit: int) -> list[Hit]:
        ranked = [
            [_hit(graph, scope, item) for item in self._api.search(graph, scope, query, limit)]
            for scope in self._scopes
        ]
        # Scores of different scopes do not compare, so the scopes take turns. The limit holds for each.
        return [hit for hit in chain.from_iterable(zip_longest(*ranked)) if hit]

    def _context(self, graph: str, query: str) -> list[Hit]:
        block = self._api.context(graph, query)
        return [{"id": "context", "text": block}] if block else []

    def _facts_of(self, graph: str, episode: str) -> Hit:
        """An episode as its facts: the current ones, or if Zep has retired them all, those."""
        edges = [edge for edge in self._api.listed(graph, "edges") if episode in self._api.episodes_of(edge)]
        facts = [_hit(graph, "edges", edge) for edge in edges]
        current = [fact for fact in facts if not fact["superseded"]]
        return (
            {"text": "\n".join(fact["text"] for fact in current or facts), "superseded": not current} if facts else {}
        )

    def _named(self, user_id: str) -> str:
        # In a throwaway project it is sent, so that Zep decides the verdict and this guard does not.
        if not (user_id or self.throwaway):
            raise ValueError("an empty user id names no user")
        return user_id


def _place(memory_id: Any) -> tuple[str, str]:
    """An episode's graph and UUID. The hit for an edge or a node has a bare UUID."""
    graph, slash, episode = str(memory_id).rpartition("/")
    if not slash:
        raise NotImplementedError("a memory is an episode; a fact drawn from one is not erased alone")
    return graph, episode


def _hit(graph: str, scope: str, item: Any) -> Hit:
    hit = {"id": f"{graph}/{item.uuid_}" if scope == "episodes" else item.uuid_, "created_at": item.created_at}
    if scope == "edges":
        hit.update(text=item.fact or "", superseded=bool(item.invalid_at or item.expired_at))
    elif scope == "nodes":
        hit.update(text=f"{item.name}: {item.summary or ''}")
    else:
        hit.update(text=item.content or "", source=item.source_description)
    return {key: value for key, value in hit.items() if value is not None}
