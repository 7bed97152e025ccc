"""Maps mgate's verbs to Graphiti's: a user is a group, and a memory is an episode."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from datetime import datetime, timezone
from typing import Any

from mgate.adapters.base import Hit, MemoryAdapter, Message, Refused, SetupError
from mgate.stores.graphiti import extractor
from mgate.stores.graphiti.falkordb import OVERRIDES, EmbeddedFalkorDB
from mgate.stores.kit.support import (
    check_options,
    choice,
    embedding_size,
    import_sdk,
    installed_version,
    use_throwaway_home,
)

_CLIENTS = {
    "responses": ("llm_client.openai_client", "OpenAIClient"),
    "chat": ("llm_client.openai_generic_client", "OpenAIGenericClient"),
}
_BULK, _AS_TEXT, _IN_SAGA = "Graphiti.add_episode_bulk", "add_episode(source=text)", "add_episode(saga=)"
_ALL_EPISODES = 1_000_000
_WHO_SPOKE = "Graphiti leaves it to its chat model to word a fact as the speaker's; name a real one with --model-url"


def _sdk(module: str) -> Any:
    return import_sdk(f"graphiti_core.{module}", "graphiti")


class GraphitiAdapter(MemoryAdapter):
    name = "graphiti"
    disposable = True
    # Not `durable`: embedded FalkorDB holds its graphs in memory between snapshots, so a kill would judge that choice
    # of server and not Graphiti. Not `concurrent`: Graphiti asks that each episode be awaited before the next.
    ways = {
        "add": [_BULK, _AS_TEXT, _IN_SAGA],
        "retrieve": ["Graphiti.search"],
        "list_records": ["EpisodicNode.get_by_group_ids"],
        "erase_scope": ["Node.delete_by_group_id"],
    }

    _server: EmbeddedFalkorDB | None = None
    _database: Any
    _driver: Any
    _shared: Any
    _models: dict[str, Any]

    async def setup(self, *, reset: bool = True) -> None:
        check_options(self, "api", "graphs")
        api = choice(self, "api", *_CLIENTS)
        self._graphs = choice(self, "graphs", "one-object", "per-user")
        if sys.version_info < (3, 12):
            raise SetupError("embedded FalkorDB needs Python 3.12 or newer; name such an interpreter with --python")
        os.environ["GRAPHITI_TELEMETRY_ENABLED"] = "false"
        use_throwaway_home(self)
        self._models = self._model_clients(api)

        # A handoff comes here on the same instance: the server stops, and a new one loads its snapshot.
        await self.close()
        self._server = EmbeddedFalkorDB(self.workdir / "falkordb")
        self._database = import_sdk("falkordb.asyncio", "graphiti").FalkorDB(unix_socket_path=self._server.socket)
        self._driver = _sdk("driver.falkordb_driver").FalkorDriver(falkor_db=self._database)
        await self._driver.build_indices_and_constraints()
        self._shared = _sdk("graphiti").Graphiti(graph_driver=self._driver, **self._models)
        self._groups: dict[str, Any] = {}

        self.version = installed_version("graphiti-core")
        self.settings = {
            "api": api,
            "graphs": self._graphs,
            "database": f"falkordblite {installed_version('falkordblite')}",
            "database_overrides": OVERRIDES,
            "embedding_size": self._models["embedder"].config.embedding_dim,
            "search": ["EDGE_HYBRID_SEARCH_RRF", "NODE_HYBRID_SEARCH_RRF"],
        }
        if "chat" not in self.real_models:
            self.abstains = {"attribution": _WHO_SPOKE}

    async def add(self, messages: list[Message], *, user_id: str = "u1", way: str | None = None) -> list[str]:
        graphiti, kinds = await self._graphiti(user_id), _sdk("nodes").EpisodeType
        given = [
            {
                "name": "message",
                "content": f"{message['role']}: {message['content']}",
                "source": kinds.text if way == _AS_TEXT else kinds.message,
                "source_description": message["role"],
                "reference_time": datetime.now(timezone.utc),
            }
            for message in messages
        ]
        if way == _BULK:
            raw = [_sdk("utils.bulk_utils").RawEpisode(**each) for each in given]
            episodes = (await graphiti.add_episode_bulk(raw, group_id=user_id)).episodes
        else:
            place = {"group_id": user_id, **({"saga": "conversation"} if way == _IN_SAGA else {})}
            added = [await graphiti.add_episode(episode_body=each.pop("content"), **each, **place) for each in given]
            episodes = [each.episode for each in added]
        return [f"{user_id}/{episode.uuid}" for episode in episodes]

    async def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5, way: str | None = None) -> list[Hit]:
        """Edges, then entity summaries. Graphiti ranks each kind alone, and applies the limit to each."""
        graphiti = await self._graphiti(user_id)
        if way:
            edges, nodes = await graphiti.search(query, group_ids=[user_id], num_results=limit), []
        else:
            recipes = _sdk("search.search_config_recipes")
            config = recipes.EDGE_HYBRID_SEARCH_RRF.model_copy(
                update={"node_config": recipes.NODE_HYBRID_SEARCH_RRF.node_config, "limit": limit}
            )
            found = await graphiti.search_(query, config=config, group_ids=[user_id])
            edges, nodes = found.edges, found.nodes
        uuids = [uuid for edge in edges for uuid in edge.episodes]
        origins = {episode.uuid: episode.source_description for episode in await self._episodes(user_id, uuids)}
        return [_edge_hit(edge, origins) for edge in edges] + [_entity_hit(node) for node in nodes]

    async def list_records(self, *, user_id: str, way: str | None = None) -> list[Hit]:
        graphiti = await self._graphiti(user_id)
        if way:
            driver = (await self._on_own_graph(user_id)).driver
            found = await _sdk("nodes").EpisodicNode.get_by_group_ids(driver, [user_id])
        else:
            found = await graphiti.retrieve_episodes(datetime.now(timezone.utc), _ALL_EPISODES, group_ids=[user_id])
        return await self._episode_hits(user_id, found)

    async def get_record(self, *, memory_id: str) -> Hit | None:
        user_id, uuid = _place(memory_id)
        return next(iter(await self._episode_hits(user_id, await self._episodes(user_id, [uuid]))), None)

    async def erase_scope(self, *, user_id: str = "u1", way: str | None = None) -> None:
        driver = (await self._graphiti(user_id)).driver
        if way:
            await _sdk("nodes").Node.delete_by_group_id(driver, user_id)
        else:
            await _sdk("utils.maintenance.graph_data_operations").clear_data(driver, group_ids=[user_id])

    async def erase_all(self) -> None:
        if self._graphs == "per-user":
            raise NotImplementedError("no call of Graphiti clears the graphs of several objects")
        await _sdk("utils.maintenance.graph_data_operations").clear_data(self._shared.driver)

    async def erase_record(self, *, memory_id: str) -> None:
        user_id, uuid = _place(memory_id)
        graphiti = await self._graphiti(user_id)
        await graphiti.remove_episode(uuid)

    async def raw_rows(self) -> list[dict[str, Any]]:
        rows = []
        for name in sorted(await self._database.list_graphs()):
            graph = self._database.select_graph(name)
            for match, kind in (("(x)", "labels(x)[0]"), ("()-[x]->()", "type(x)")):
                # Vectors hold no text, and would be most of the reply.
                fields = "[key IN keys(x) WHERE NOT key ENDS WITH '_embedding' | [key, x[key]]]"
                found = await graph.ro_query(f"MATCH {match} RETURN {kind}, {fields}")
                rows += [{**dict(pairs), "table": table} for table, pairs in found.result_set]
        return rows

    def model_reply(self, request: dict[str, Any], facts: list[str], replaces: Sequence[str] = ()) -> str:
        return json.dumps(extractor.reply(request, facts, replaces))

    async def close(self) -> None:
        server, self._server = self._server, None
        if server:
            try:
                await self._driver.close()
                server.save()
            finally:
                server.stop()

    def _model_clients(self, api: str) -> dict[str, Any]:
        config = _sdk("llm_client.config").LLMConfig(api_key="unused", base_url=self.model_url)
        module, client = _CLIENTS[api]
        embedder = _sdk("embedder.openai")
        # Graphiti cuts a vector to `embedding_dim`, which would drop words from the stub's.
        embedding = embedder.OpenAIEmbedderConfig(
            api_key="unused", base_url=self.model_url, embedding_dim=embedding_size(self)
        )
        return {
            "llm_client": getattr(_sdk(module), client)(config),
            "embedder": embedder.OpenAIEmbedder(embedding),
            "cross_encoder": _sdk("cross_encoder.openai_reranker_client").OpenAIRerankerClient(config),
        }

    async def _graphiti(self, user_id: str) -> Any:
        """One object for every group, as in Graphiti's own documentation, unless the user asked for one each."""
        try:
            self._database.select_graph(user_id)
        except TypeError as error:
            # FalkorDB's client turns down an empty name so, which would otherwise be taken for a crash.
            raise Refused(f"FalkorDB has no graph by that name: {error}") from None
        return await self._on_own_graph(user_id) if self._graphs == "per-user" else self._shared

    async def _episodes(self, user_id: str, uuids: list[str]) -> Any:
        if not uuids:
            return []
        return await _sdk("nodes").EpisodicNode.get_by_uuids((await self._on_own_graph(user_id)).driver, uuids)

    async def _episode_hits(self, user_id: str, episodes: list[Any]) -> list[Hit]:
        """An episode is history. Graphiti tells that it is outdated by retiring the facts that were drawn from it."""
        uuids = [uuid for episode in episodes for uuid in episode.entity_edges]
        if not uuids:
            return [_episode_hit(episode, []) for episode in episodes]
        edges = await _sdk("edges").EntityEdge.get_by_uuids((await self._on_own_graph(user_id)).driver, uuids)
        return [_episode_hit(each, [edge for edge in edges if each.uuid in edge.episodes]) for each in episodes]

    async def _on_own_graph(self, user_id: str) -> Any:
        """Graphiti on the graph in which FalkorDB keeps this group."""
        if user_id not in self._groups:
            _sdk("helpers").validate_group_id(user_id)
            graphiti = _sdk("graphiti").Graphiti(graph_driver=self._driver.clone(database=user_id), **self._models)
            await graphiti.build_indices_and_constraints()
            self._groups[user_id] = graphiti
        return self._groups[user_id]


def _place(memory_id: str) -> tuple[str, str]:
    """An episode's group and UUID. The hit for an edge or an entity has a bare UUID."""
    group, slash, uuid = memory_id.rpartition("/")
    if not slash:
        raise NotImplementedError("a memory is an episode; a fact drawn from one is not erased alone")
    return group, uuid


def _is_retired(edge: Any) -> bool:
    return bool(edge.invalid_at or edge.expired_at)


def _edge_hit(edge: Any, origins: dict[str, str]) -> Hit:
    hit = {
        "id": edge.uuid,
        "text": edge.fact,
        "created_at": edge.created_at.isoformat(),
        "superseded": _is_retired(edge),
    }
    sources = [origins[uuid] for uuid in edge.episodes if uuid in origins]
    return {**hit, "source": sources[0]} if sources else hit


def _episode_hit(episode: Any, facts: list[Any]) -> Hit:
    return {
        "id": f"{episode.group_id}/{episode.uuid}",
        "text": episode.content,
        "created_at": episode.created_at.isoformat(),
        "source": episode.source_description,
        "superseded": bool(facts) and all(map(_is_retired, facts)),
    }


def _entity_hit(node: Any) -> Hit:
    return {"id": node.uuid, "text": f"{node.name}: {node.summary}", "created_at": node.created_at.isoformat()}
