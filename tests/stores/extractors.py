"""Real libraries that take their memories from a model, each used as its quick start does and with no `model_reply`."""

import hashlib
import os
import shutil
from importlib import import_module
from importlib.metadata import version

from mgate.adapters import MemoryAdapter


def said(messages):
    return "\n".join(message["content"] for message in messages)


class Library(MemoryAdapter):
    disposable = True

    @property
    def version(self):
        return version(self.name)

    def folder(self, user_id):
        """For a library that has no users, each gets a store."""
        return self.workdir / ("user-" + hashlib.sha256(user_id.encode()).hexdigest()[:16])


class Memotether(Library):
    name = "memotether"

    def setup(self, *, reset=True):
        self.sdk = import_module("memotether")

    def opened(self, user_id):
        self.folder(user_id).mkdir(exist_ok=True)
        model = {"model": "m", "api_key": "unused", "base_url": self.model_url, "max_chunk_chars": 8000}
        return self.sdk.Memotether(self.folder(user_id) / "memories.db", **model)

    def add(self, messages, *, user_id="u1"):
        with self.opened(user_id) as memory:
            return [each["id"] for each in memory.remember(said(messages))["memories"]]

    def retrieve(self, query, *, user_id="u1", limit=5):
        with self.opened(user_id) as memory:
            return [{"id": each["id"], "text": each["content"]} for each in memory.recall(query, k=limit)["memories"]]

    def erase_record(self, *, memory_id, user_id):
        with self.opened(user_id) as memory:
            memory.forget(memory_id)

    def erase_scope(self, *, user_id="u1"):
        shutil.rmtree(self.folder(user_id), ignore_errors=True)


class Zanii(Library):
    name = "zaniidb-agent-memory"

    def setup(self, *, reset=True):
        self.memories = {}

    async def opened(self, user_id):
        if user_id not in self.memories:
            model = {"llm_base_url": self.model_url, "llm_api_key": "unused", "llm_model": "m"}
            settings = import_module("zanii_memory.config").Settings(data_dir=self.folder(user_id), **model)
            self.memories[user_id] = import_module("zanii_memory").ZaniiMemory(settings)
            await self.memories[user_id].initialize()
        return self.memories[user_id]

    async def add(self, messages, *, user_id="u1"):
        memory = await self.opened(user_id)
        before = {row["id"] for row in memory.store.get_all_l1()}
        await memory.capture("session", messages)
        await memory.end_session("session")
        return [row["id"] for row in memory.store.get_all_l1() if row["id"] not in before]

    async def retrieve(self, query, *, user_id="u1", limit=5):
        found = await (await self.opened(user_id)).search_memories(query, limit)
        return [{"id": each["id"], "text": each["content"]} for each in found]

    async def erase_record(self, *, memory_id, user_id):
        (await self.opened(user_id)).store.delete_l1([memory_id])

    async def erase_scope(self, *, user_id="u1"):
        if user_id in self.memories:
            await self.memories.pop(user_id).close()
        shutil.rmtree(self.folder(user_id), ignore_errors=True)


class PowerMem(Library):
    name = "powermem"

    def setup(self, *, reset=True):
        model = {"api_key": "unused", "openai_base_url": self.model_url}
        config = {
            "llm": {"provider": "openai", "config": {"model": "m", **model}},
            "embedder": {"provider": "openai", "config": {"model": "m", "embedding_dims": 256, **model}},
            "vector_store": {"provider": "sqlite", "config": {"database_path": str(self.workdir / "memories.db")}},
            "telemetry": {"enable_telemetry": False},
            "audit": {"enabled": False, "log_file": str(self.workdir / "audit.log")},
        }
        # It keeps its logs under the current folder.
        os.chdir(self.workdir)
        self.memory = import_module("powermem").Memory(config=config)

    def add(self, messages, *, user_id="u1"):
        return [str(each["id"]) for each in self.memory.add(messages, user_id=user_id)["results"]]

    def retrieve(self, query, *, user_id="u1", limit=5):
        found = self.memory.search(query, user_id=user_id, limit=limit)["results"]
        return [{"id": str(each["id"]), "text": each["memory"]} for each in found]

    def erase_record(self, *, memory_id):
        self.memory.delete(int(memory_id))

    def erase_scope(self, *, user_id="u1"):
        self.memory.delete_all(user_id=user_id)


class LangMem(Library):
    """Its manager shows the model the memories that are near, and offers the tool PatchDoc for them."""

    name = "langmem"

    def setup(self, *, reset=True):
        if reset:
            clients, model = import_module("langchain_openai"), {"base_url": self.model_url, "api_key": "unused"}
            embed = clients.OpenAIEmbeddings(check_embedding_ctx_length=False, **model)
            self.store = import_module("langgraph.store.memory").InMemoryStore(index={"dims": 1536, "embed": embed})
            self.manager = import_module("langmem").create_memory_store_manager(
                clients.ChatOpenAI(model="m", **model), namespace=("memories", "{user}"), store=self.store
            )

    def add(self, messages, *, user_id="u1"):
        return [put["key"] for put in self.manager.invoke({"messages": messages}, {"configurable": {"user": user_id}})]

    def retrieve(self, query, *, user_id="u1", limit=5):
        found = self.store.search(("memories", user_id), query=query, limit=limit)
        return [{"id": each.key, "text": each.value["content"]["content"]} for each in found]

    def erase_record(self, *, memory_id, user_id):
        self.store.delete(("memories", user_id), memory_id)

    def erase_scope(self, *, user_id="u1"):
        for each in self.store.search(("memories", user_id), limit=10_000):
            self.store.delete(each.namespace, each.key)
