"""agno's memories of a user. `docs/stores/agno.md` is the guide."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mgate.adapters.base import SetupError
from mgate.stores.agno import learning, manager
from mgate.stores.agno.caller import AgnoCaller
from mgate.stores.kit import servers
from mgate.stores.kit.factory import awaited
from mgate.stores.tabled import TabledAdapter

# For each value of `db`: the module under `agno.db`, the class, and its arguments.
_DATABASES: dict[str, tuple[str, str, Any]] = {
    "sqlite": ("sqlite", "SqliteDb", lambda workdir: {"db_file": str(workdir / "agno.db")}),
    "async-sqlite": ("sqlite", "AsyncSqliteDb", lambda workdir: {"db_file": str(workdir / "agno.db")}),
    "json": ("json", "JsonDb", lambda workdir: {"db_path": str(workdir / "agno")}),
    "memory": ("in_memory", "InMemoryDb", lambda workdir: {}),
    "postgres": ("postgres", "PostgresDb", lambda workdir: _postgres(workdir, "psycopg")),
    "async-postgres": ("postgres", "AsyncPostgresDb", lambda workdir: _postgres(workdir, "psycopg_async")),
    "redis": ("redis", "RedisDb", lambda workdir: {"db_url": servers.redis(workdir)}),
    "mongo": ("mongo", "MongoDb", lambda workdir: {"db_url": servers.mongodb(workdir)}),
    "async-mongo": ("mongo", "AsyncMongoDb", lambda workdir: {"db_url": servers.mongodb(workdir)}),
}
CALLS = {
    "MemoryManager": manager.CALLS,
    "UserMemoryStore": learning.USER_MEMORY,
    "EntityMemoryStore": learning.ENTITY_MEMORY,
}
# How the manager's prompt and the learning stores' prompts list a memory, whose text may have several lines.
_LISTED = r"(?m)^(?:ID: |- \[)([\w-]+)(?:\nMemory: |\] ){}(?: \(as of [\d-]+\))?$"


class AgnoAdapter(TabledAdapter):
    name = distribution = "agno"
    environment = {"AGNO_TELEMETRY": "false"}
    product = "a MemoryManager, UserMemoryStore or EntityMemoryStore that has a db"
    variants = {"db": tuple(_DATABASES), "memory": ("manager", "user", "entity")}
    promises = ("durable",)
    ranking_signal = "none"
    checks_owner = True
    caller = AgnoCaller
    #: The call that is with the model now.
    asking: AgnoCaller | None = None

    def offered(self) -> dict[str, Any]:
        return {"model": self.sdk("agno.models.openai").OpenAIChat()}

    def quick_start(self, workdir: Path, model: Any) -> Any:
        module, kind, arguments = _DATABASES[self.variant("db")]
        self.durable = kind != "InMemoryDb"
        db = self._class(f"agno.db.{module}", kind)(**arguments(workdir))
        if self.variant("memory") == "manager":
            return self._class("agno.memory", "MemoryManager")(model=model, db=db)
        if self.variant("memory") == "user":
            config = self._class("agno.learn", "UserMemoryConfig")(model=model, db=db, enable_clear_memories=True)
            return self._class("agno.learn.stores", "UserMemoryStore")(config)
        config = self._class("agno.learn", "EntityMemoryConfig")(model=model, db=db, namespace="user")
        return self._class("agno.learn.stores", "EntityMemoryStore")(config)

    def accepts(self, made: Any) -> bool:
        return bool(_kind(made)) and made.db is not None

    def describe(self, made: Any) -> dict[str, Any]:
        if "chat" not in self.real_models:
            self.abstains = {"attribution": "agno leaves it to its chat model; name a real one with --model-url"}
        kind = _kind(made)
        # Before 2.3 the filter by topic is written for PostgreSQL alone, and raises elsewhere.
        topic = () if re.match(r"2\.[012]\.", self.version) else ("topic",)
        self.scopes = ("agent", "team", *topic) if kind == "MemoryManager" else ()
        self.offer(CALLS[kind], AgnoCaller(self, made, "", {}).can_make)
        if not self._calls["add"]:
            raise SetupError(f"the {kind} of agno {self.version} has none of the calls that mgate writes with")
        return {"db": type(made.db).__name__, **({} if self.scopes else {"memory": kind})}

    # No call by id takes a scope, so these do not name `within`.
    async def get_record(self, *, memory_id: str, user_id: str = "u1", way: str | None = None) -> Any:  # type: ignore[override]
        return await self.make("get_record", way, user_id, None, memory_id)

    async def update_record(self, *, memory_id: str, text: str, user_id: str = "u1", way: str | None = None) -> None:  # type: ignore[override]
        await self.make("update_record", way, user_id, None, memory_id, text)

    async def erase_record(self, *, memory_id: str, user_id: str = "u1", way: str | None = None) -> None:  # type: ignore[override]
        await self.make("erase_record", way, user_id, None, memory_id)

    async def raw_rows(self) -> list[dict[str, Any]]:
        made = await self.opened()
        if self.scopes:
            table, (rows, _) = "memories", await awaited(made.db.get_user_memories(deserialize=False))
        else:
            table, rows = "learnings", await awaited(made.db.get_learnings())
        return [{**{key: str(value) for key, value in row.items()}, "table": table} for row in rows]

    def model_reply(self, request: dict[str, Any], facts: list[str], replaces: Sequence[str] = ()) -> Any:
        """Call the tool that the way is named for. Otherwise add each fact, or put it in an outdated one's place."""
        if any(message.get("tool_calls") for message in request["messages"]):
            return "Done."
        caller = self.asking
        if caller and caller.tool_call:
            return {"tool_calls": [caller.tool_call]}
        prompt = "\n".join(message["content"] or "" for message in request["messages"])
        outdated = [key for text in replaces for key in re.findall(_LISTED.format(re.escape(text)), prompt)[-1:]]
        topics = caller.topics if caller else {}
        if "mark_superseded" in str(request.get("tools")):
            calls = [_call("mark_superseded", fact_ids=outdated, confidences=[1.0] * len(outdated))]
        else:
            calls = [_call("update_memory", memory_id=key, memory=text, **topics) for key, text in zip(outdated, facts)]
            calls += [_call("add_memory", memory=text, **topics) for text in facts[len(calls) :]]
        return {"tool_calls": calls} if calls else "Nothing is new."

    def _class(self, module: str, name: str) -> Any:
        if not hasattr(self.sdk(module), name):
            raise SetupError(f"agno {self.version} has no {name}; choose another value for db or memory")
        return getattr(self.sdk(module), name)


def _kind(made: Any) -> str:
    return next((base.__name__ for base in type(made).__mro__ if base.__name__ in CALLS), "")


def _postgres(workdir: Path, driver: str) -> dict[str, str]:
    return {"db_url": servers.postgres(workdir).replace("postgresql", f"postgresql+{driver}", 1)}


def _call(name: str, **arguments: Any) -> dict[str, Any]:
    return {"name": name, "arguments": arguments}
