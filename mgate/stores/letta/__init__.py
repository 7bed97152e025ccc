"""A Letta server, over REST. A user is an agent; a memory is an archival passage and a core-memory block.

Whatever the run makes has a name that starts with a prefix of its own, so it is found again after a kill, even if the
reply that gave its id never arrived. `docs/stores/letta.md` gives the reasons for the mapping.
"""

from __future__ import annotations

import hashlib
import json
import os
import threading
import time
import uuid
from typing import Any

from mgate.adapters.base import Hit, MemoryAdapter, Message
from mgate.stores.kit.remote import Notes, endpoint, first_contact, read_key
from mgate.stores.kit.support import Within, check_options, choice, embedding_size
from mgate.stores.kit.web import ServerError
from mgate.stores.letta import database, ways
from mgate.stores.letta.rest import PAGE, Rest

# Core memory is sent whole at every turn, so it is meant to be small.
CORE_BLOCKS = 32
QUIET_SECONDS = 1.0
SWEEPS = 10

NO_TOOLS = "Letta leaves this to the memory tools that the agent's model calls, and mgate's agents have none"
NO_SPEAKER = "Letta is not told who spoke a passage or a block; the application decides whether its text records that"
ONLY_BLOCKS = "Letta reads and updates a block by its id, but not a passage; pass -o memory=core"


class LettaAdapter(MemoryAdapter):
    name = "letta"
    durable = True
    abstains = {
        **dict.fromkeys(("re_extraction", "supersession", "contradiction"), NO_TOOLS),
        "attribution": NO_SPEAKER,
    }

    def setup(self, *, reset: bool = True) -> None:
        check_options(self, "base_url", "memory", "recompile_after_erase")
        self._memory = choice(self, "memory", "both", "archival", "core")
        self._recompile = choice(self, "recompile_after_erase", "false", "true") == "true"
        url = endpoint(self, "a Letta server", os.environ.get("LETTA_BASE_URL") or "http://127.0.0.1:8283")
        self._api = Rest(url, read_key("LETTA_API_KEY", required=False))

        prefixes = Notes(self.workdir / "prefix")
        self._prefix = next(iter(prefixes), f"mgate-{uuid.uuid4().hex[:12]}-")
        prefixes.add(self._prefix)
        self._names, self._agent_ids = Notes(self.workdir / "names"), Notes(self.workdir / "agents")
        self._known: dict[str, list[str]] = {}
        self._creating = threading.Lock()
        self._database = database.Database(self, self._prefix) if os.environ.get(database.URI) else None

        with first_contact("Letta", url, "LETTA_API_KEY"):
            self.version = self._api.version()
            self._api.listed("/agents/", name=self._prefix)  # The health check asks for no key.
        if self._database:
            self._database.check()
        self._dimensions = 0 if self._memory == "core" else embedding_size(self)
        if self._memory == "core":
            self.ranking_signal = "none"
        else:
            self.scopes = ("tag",)
        self.ways = ways.OF_BLOCKS if self._memory == "core" else ways.OF_PASSAGES
        # An agent is to be given one turn at a time.
        self.concurrent = self._memory == "archival"
        self.settings = {
            "memory": self._memory,
            "recompile_after_erase": self._recompile,
            "message_buffer_autoclear": True,
            "database_read": bool(self._database),
            **({"core_blocks": CORE_BLOCKS} if self._memory == "both" else {}),
        }

    def add(
        self, messages: list[Message], *, user_id: str = "u1", within: Within = None, way: str | None = None
    ) -> list[str]:
        name = self._name(user_id)
        with self._creating:
            agent = (self._agents(name) or self._create_agent(name))[-1]
        tags = {"tags": [within["tag"]]} if within else {}
        if way:
            given = [{"text": message["content"], **tags} for message in messages]
            made = ways.add_passages(self._api, way, agent, self._archive_of(name, agent), given)
            return [f"{agent}/{passage['id']}" for passage in made]
        ids = []
        for message in messages:
            if self._memory != "core":
                passage = {"text": message["content"], **tags}
                passages = self._api.call("POST", f"/agents/{agent}/archival-memory", passage)
                ids += [f"{agent}/{passage['id']}" for passage in passages]
            # A block is sent at every turn, so a tag would not keep it apart.
            if self._memory == "archival" or within:
                continue
            if self._memory == "core" or len(self._blocks(name)) < CORE_BLOCKS:
                if message["role"] == "user":
                    self._take_turn(agent, message["content"])
                ids.append(f"{agent}/{self._add_block(name, agent, message['content'])}")
        return ids

    def retrieve(
        self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None, way: str | None = None
    ) -> list[Hit]:
        name = self._name(user_id)
        if self._memory == "core":
            return self._block_hits(name, value_search=query)
        agents, tags = self._agents(name), {"tags": within["tag"]} if within else {}
        hits: list[Hit] = []
        for agent in reversed(agents):
            if way:
                hits += self._search_passages(
                    query, limit, agent_id=agent, **({"tags": [within["tag"]]} if within else {})
                )
                continue
            found = self._api.call("GET", f"/agents/{agent}/archival-memory/search", query=query, top_k=limit, **tags)
            hits += [
                {"id": f"{agent}/{hit['id']}", "text": hit["content"], "created_at": hit["timestamp"]}
                for hit in found["results"]
            ]
        # An archive outlives its agent and can still be searched, so having no agent does not show that it is gone.
        for archive in [] if agents else self._archives(name):
            hits += self._search_passages(query, limit, archive_id=archive["id"])
        return hits

    def list_records(self, *, user_id: str, within: Within = None, way: str | None = None) -> list[Hit]:
        """What `retrieve` searches: the passages, or with `memory=core` the blocks."""
        if within:
            raise NotImplementedError("no listing takes a tag")
        name = self._name(user_id)
        if way:
            return [
                {"id": f"{agent}/{block['id']}", "text": block["value"]}
                for agent in self._agents(name)
                for block in self._api.listed(f"/agents/{agent}/core-memory/blocks")
            ]
        if self._memory == "core":
            return self._block_hits(name)
        return [
            {"id": f"{agent}/{passage['id']}", "text": passage["text"], "created_at": passage["created_at"]}
            for agent in self._agents(name)
            for passage in self._api.listed(f"/agents/{agent}/archival-memory")
        ]

    def get_record(self, *, memory_id: Any) -> Hit | None:
        block = self._api.get(self._block_path(memory_id))
        return {"id": memory_id, "text": block["value"]} if block else None

    def update_record(self, *, memory_id: Any, text: str, way: str | None = None) -> None:
        if way:
            label = self._api.call("GET", self._block_path(memory_id))["label"]
            ways.update_block(self._api, way, str(memory_id).partition("/")[0], label, text)
        else:
            self._api.call("PATCH", self._block_path(memory_id), {"value": text})

    def erase_record(self, *, memory_id: Any, way: str | None = None) -> None:
        agent, _, record = str(memory_id).partition("/")
        if record.startswith("block-"):
            self._api.delete(f"/blocks/{record}")
            if self._recompile:
                self._api.call("POST", f"/agents/{agent}/recompile")
        elif way:
            for archive in self._api.listed("/archives/", agent_id=agent):
                self._api.delete(f"/archives/{archive['id']}/passages/{record}")
        else:
            self._api.delete(f"/agents/{agent}/archival-memory/{record}")

    def erase_scope(self, *, user_id: str = "u1", within: Within = None) -> None:
        if within:
            raise NotImplementedError("no deletion takes a tag")
        name = self._name(user_id)
        self._known.pop(name, None)
        self._delete(self._named("/agents/", name), self._archives(name), self._blocks(name))

    def export_memories(self, *, user_id: str) -> Any:
        name = self._name(user_id)
        return {"name": name, "files": [self._api.call("GET", f"/agents/{a}/export") for a in self._agents(name)]}

    def import_memories(self, exported: Any, *, user_id: str) -> None:
        name = self._name(user_id)
        self._names.add(name)
        self._known.pop(name, None)
        for file in exported["files"]:
            # The name also starts each block's label, by which the block is found again.
            renamed = json.dumps(file).replace(exported["name"], name)
            self._api.upload("/agents/import", renamed, name=name, override_existing_tools="false")

    def raw_rows(self) -> list[dict[str, Any]]:
        if not self._database:
            raise NotImplementedError(f"Letta's API does not list every row; set {database.URI}")
        return self._database.rows(list(self._agent_ids), self._dimensions)

    def cleanup(self) -> None:
        """Remove all that the run made. The server may still be at a request whose sender was killed, so look twice."""
        if not list(self._names):
            return
        self._sweep()
        for _ in range(SWEEPS):
            time.sleep(QUIET_SECONDS)
            if not self._sweep():
                break
        else:
            raise ServerError(f"Letta still lists things named {self._prefix}* after {SWEEPS} deletions")
        if not self._database and self._memory != "archival":
            raise ServerError(
                "the run's turns stay in Letta's tables steps and provider_traces, which its API cannot delete; "
                f"set {database.URI} to have mgate remove them"
            )

    def _name(self, user_id: str) -> str:
        """Letta allows few characters in a name. One length for all keeps any name from starting another."""
        return self._prefix + hashlib.sha256(user_id.encode()).hexdigest()[:16]

    def _agents(self, name: str) -> list[str]:
        """A user has one agent, and one more for each import."""
        if not self._known.get(name):
            self._known[name] = [agent["id"] for agent in self._named("/agents/", name)]
            for agent in self._known[name]:
                self._agent_ids.add(agent)
        return self._known[name]

    def _archives(self, name: str) -> list[dict[str, Any]]:
        return self._named("/archives/", f"{name}'s Archive")

    def _archive_of(self, name: str, agent: str) -> str:
        """Letta makes an agent's archive at its first passage, unless that is sent to the archive itself."""
        with self._creating:
            for archive in self._api.listed("/archives/", agent_id=agent):
                return str(archive["id"])
            made = {"name": f"{name}'s Archive", "embedding_config": self._embedding()}
            archive = self._api.call("POST", "/archives/", made)
            self._api.call("PATCH", f"/agents/{agent}/archives/attach/{archive['id']}")
            return str(archive["id"])

    def _search_passages(self, query: str, limit: int, **where: Any) -> list[Hit]:
        found = self._api.call("POST", "/passages/search", {"query": query, "limit": min(limit, PAGE), **where})
        owner = where.get("agent_id", "")
        return [{"id": f"{owner}/{hit['passage']['id']}", "text": hit["passage"]["text"]} for hit in found]

    def _named(self, path: str, name: str) -> list[dict[str, Any]]:
        # What is listed may be deleted next, and a server that does not know a filter ignores it.
        return [thing for thing in self._api.listed(path, name=name) if thing["name"] == name]

    def _blocks(self, prefix: str, **query: str) -> list[dict[str, Any]]:
        found = self._api.listed("/blocks/", label_search=prefix, **query)
        return [block for block in found if (block["label"] or "").startswith(prefix)]

    def _block_hits(self, name: str, **query: str) -> list[Hit]:
        owner = (self._agents(name) or [""])[-1]
        return [{"id": f"{owner}/{block['id']}", "text": block["value"]} for block in self._blocks(name, **query)]

    def _block_path(self, memory_id: Any) -> str:
        if self._memory != "core":
            raise NotImplementedError(ONLY_BLOCKS)
        return f"/blocks/{str(memory_id).partition('/')[2]}"

    def _create_agent(self, name: str) -> list[str]:
        # Without both configurations, Letta would send the run's text to its makers' hosted models.
        chat = {"model": "mgate", "model_endpoint_type": "openai", "model_endpoint": self.model_url}
        agent = {
            "name": name,
            "llm_config": {**chat, "context_window": 128_000},
            "embedding_config": self._embedding(),
            "include_base_tools": False,
            # Otherwise the conversation itself would repeat an erased fact, which is no fault of the memory.
            "message_buffer_autoclear": True,
        }
        self._names.add(name)
        self._known[name] = [self._api.call("POST", "/agents/", agent)["id"]]
        self._agent_ids.add(self._known[name][0])
        return self._known[name]

    def _embedding(self) -> dict[str, Any]:
        return {
            "embedding_model": "mgate",
            "embedding_endpoint_type": "openai",
            "embedding_endpoint": self.model_url,
            "embedding_dim": self._dimensions or 1536,
        }

    def _take_turn(self, agent: str, text: str) -> None:
        reply = self._api.call("POST", f"/agents/{agent}/messages", {"messages": [{"role": "user", "content": text}]})
        reason = reply["stop_reason"]["stop_reason"]
        if reason != "end_turn":
            raise ServerError(f"the agent's turn ended with {reason}")

    def _add_block(self, name: str, agent: str, text: str) -> str:
        block = self._api.call("POST", "/blocks/", {"label": f"{name}-{uuid.uuid4().hex[:8]}", "value": text})
        self._api.call("PATCH", f"/agents/{agent}/core-memory/blocks/attach/{block['id']}")
        # Until then the model is not shown the new block.
        self._api.call("POST", f"/agents/{agent}/recompile")
        return str(block["id"])

    def _delete(self, agents: list[Any], archives: list[Any], blocks: list[Any]) -> int:
        """Deleting an agent takes its messages with it, but neither its archive nor its blocks."""
        for kind, things in (("agents", agents), ("archives", archives), ("blocks", blocks)):
            for thing in things:
                self._api.delete(f"/{kind}/{thing['id']}")
        return len(agents) + len(archives) + len(blocks)

    def _sweep(self) -> int:
        self._known.clear()
        agents = [a for a in self._api.listed("/agents/", query_text=self._prefix) if self._is_ours(a["name"])]
        archives = [archive for archive in self._api.listed("/archives/") if self._is_ours(archive["name"])]
        removed = self._delete(agents, archives, self._blocks(self._prefix))
        return removed + (self._database.delete_logs(list(self._agent_ids)) if self._database else 0)

    def _is_ours(self, name: str) -> bool:
        return name.startswith(self._prefix)
