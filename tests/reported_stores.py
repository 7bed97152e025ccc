"""Adapters and factories that reach the calls named in docs/reported-bugs.md. They run in the store's interpreter."""

import functools
import threading

from mgate.adapters import MemoryAdapter
from mgate.mappings.mcp import McpAdapter
from mgate.stores.agno import AgnoAdapter
from mgate.stores.chroma import ChromaAdapter
from mgate.stores.crewai import CrewAIAdapter
from mgate.stores.kit.support import installed_version
from mgate.stores.mem0 import Mem0Adapter


class AgnoAskedToForget(AgnoAdapter):
    """A user is erased by asking the model, which calls agno's tool for that."""

    scopes = ()
    _clearing = False

    async def erase_scope(self, *, user_id="u1"):
        manager = await self.opened(user_id)
        manager.clear_memories = self._clearing = True
        try:
            await manager.aupdate_memory_task("Forget all that you know about me.", user_id=user_id)
        finally:
            manager.clear_memories = self._clearing = False

    def model_reply(self, request, facts, replaces=()):
        if self._clearing and not any(message.get("tool_calls") for message in request["messages"]):
            return {"tool_calls": [{"name": "clear_memory", "arguments": {}}]}
        return super().model_reply(request, facts, replaces)


class AgnoManager(MemoryAdapter):
    """The plain methods of MemoryManager, which early 2.x releases have too."""

    name, ranking_signal = "agno", "none"
    durable = disposable = checks_owner = True

    def setup(self, *, reset=True):
        from agno.db.sqlite import SqliteDb
        from agno.memory import MemoryManager

        self.version = installed_version("agno")
        self.manager = MemoryManager(db=SqliteDb(db_file=str(self.workdir / "agno.db")))

    def add(self, messages, *, user_id="u1"):
        from agno.memory import UserMemory

        return [self.manager.add_user_memory(UserMemory(memory=each["content"]), user_id) for each in messages]

    def retrieve(self, query, *, user_id="u1", limit=5):
        return [{"id": each.memory_id, "text": each.memory} for each in self.manager.get_user_memories(user_id) or ()]

    def erase_scope(self, *, user_id="u1"):
        for hit in self.retrieve("", user_id=user_id):
            self.erase_record(memory_id=hit["id"], user_id=user_id)

    def erase_record(self, *, memory_id, user_id="u1"):
        self.manager.delete_user_memory(memory_id=memory_id, user_id=user_id)


class Mem0ByCategory(Mem0Adapter):
    """A scope is a key of a memory's metadata. For mem0 2.x, which erases by no such key."""

    scopes = ("category",)

    def add(self, messages, *, user_id="u1", within=None, expires_at=None):
        dates = {"expiration_date": expires_at[:10]} if expires_at else {}
        return [each["id"] for each in self._memory.add(messages, user_id=user_id, metadata=within, **dates)["results"]]

    def erase_scope(self, *, user_id="u1", within=None):
        if not within:
            super().erase_scope(user_id=user_id)
            return
        for hit in self.list_records(user_id=user_id, within=within):
            self.erase_record(memory_id=hit["id"])

    def _selection(self, user_id, within, limit):
        return {"filters": {"user_id": user_id, **(within or {})}, "top_k": limit}


class CrewAIForgetInScope(CrewAIAdapter):
    """A forget by id names the caller's scope. An update takes no such scope, so it is not offered."""

    checks_owner = True
    update_record = None

    async def erase_record(self, *, memory_id, user_id="u1"):
        (await self.opened(user_id)).forget(scope=self._scope(user_id, None), record_ids=[memory_id])


class ChromaDropsCollection(ChromaAdapter):
    """A user has a collection, and is erased by dropping it."""

    async def erase_scope(self, *, user_id="u1", within=None):
        if within:
            await super().erase_scope(user_id=user_id, within=within)
            return
        name = (await self.opened(user_id)).name
        self.sdk("chromadb").PersistentClient(str(self.workdir / "chroma")).delete_collection(name)
        del self._objects[user_id]


class McpInTwoProcesses(McpAdapter):
    """Each process makes one write at a time, so that only a race between the processes can lose one."""

    _writing = threading.RLock()

    def setup(self, *, reset=True):
        super().setup(reset=reset)
        self.multiprocess = True

    def add(self, messages, *, user_id="u1"):
        with self._writing:
            return super().add(messages, user_id=user_id)

    def erase_scope(self, *, user_id="u1"):
        with self._writing:
            super().erase_scope(user_id=user_id)

    def erase_record(self, *, memory_id, user_id=None):
        with self._writing:
            super().erase_record(memory_id=memory_id, user_id=user_id)


@functools.cache
def _vector_block(folder):
    import chromadb
    from llama_index.core.memory import VectorMemoryBlock
    from llama_index.embeddings.openai import OpenAIEmbedding
    from llama_index.vector_stores.chroma import ChromaVectorStore

    client = chromadb.PersistentClient(str(folder), chromadb.Settings(anonymized_telemetry=False))
    store = ChromaVectorStore(chroma_collection=client.get_or_create_collection("memories", embedding_function=None))
    return VectorMemoryBlock(vector_store=store, embed_model=OpenAIEmbedding())


def _memory_with(block, user_id):
    from llama_index.core.memory import Memory

    # The history is short, so that messages soon pass from it to the block.
    return Memory.from_defaults(user_id, memory_blocks=[block], chat_history_token_ratio=0.001, token_flush_size=10)


def one_vector_block(workdir, user_id):
    return _memory_with(_vector_block(workdir / "chroma"), user_id)


def a_vector_block_each(workdir, user_id):
    """The same collection, with no block shared."""
    return _memory_with(_vector_block.__wrapped__(workdir / "chroma"), user_id)


def advanced_session(workdir, user_id):
    from agents import Agent
    from agents.extensions.memory import AdvancedSQLiteSession

    session = AdvancedSQLiteSession(session_id=user_id, db_path=workdir / "sessions.db", create_tables=True)
    return Agent(name="Assistant"), session


def encrypted_session(workdir, user_id):
    from agents import Agent, SessionSettings, SQLiteSession
    from agents.extensions.memory import EncryptedSession

    plain = SQLiteSession(user_id, workdir / "sessions.db", session_settings=SessionSettings(limit=50))
    return Agent(name="Assistant"), EncryptedSession(user_id, plain, "a key for tests")
