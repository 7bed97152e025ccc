"""Adapters for two stores that mgate has none for, as their users would write them. See docs/reported-bugs.md."""

import hashlib
import json
import os
import sqlite3
from contextlib import closing
from importlib.metadata import version

from mgate.adapters import MemoryAdapter


class Mnemosyne(MemoryAdapter):
    """Each user has a database. A memory that belongs to no session is global, and every session recalls it."""

    name = "mnemosyne"
    scopes = ("session",)
    durable = disposable = True

    def setup(self, *, reset=True):
        home = dict.fromkeys(("HOME", "MNEMOSYNE_DATA_DIR"), str(self.workdir))
        os.environ.update(home, MNEMOSYNE_LLM_ENABLED="false", MNEMOSYNE_NO_EMBEDDINGS="1")
        self.version = version("mnemosyne-memory")

    def _open(self, user_id, within=None):
        from mnemosyne.core.memory import Mnemosyne

        path = self.workdir / f"user-{hashlib.sha256(user_id.encode()).hexdigest()[:32]}.db"
        return Mnemosyne(session_id=within["session"] if within else "default", db_path=path)

    def add(self, messages, *, user_id="u1", within=None):
        memory, scope = self._open(user_id, within), "session" if within else "global"
        return [memory.remember(message["content"], scope=scope) for message in messages]

    def retrieve(self, query, *, user_id="u1", limit=5, within=None):
        found = self._open(user_id, within).recall(query, top_k=limit)
        return [{"id": hit["id"], "text": hit["content"], "score": hit["score"]} for hit in found]

    def erase_record(self, *, memory_id, user_id="u1", within=None):
        self._open(user_id, within).forget(memory_id)

    def export_memories(self, *, user_id):
        path = self.workdir / "export.json"
        self._open(user_id).export_to_file(str(path))
        exported = json.loads(path.read_text("utf-8"))
        path.unlink()
        return exported

    def import_memories(self, exported, *, user_id):
        path = self.workdir / "import.json"
        path.write_text(json.dumps(exported), "utf-8")
        self._open(user_id).import_from_file(str(path))
        path.unlink()

    def raw_rows(self):
        from mgate.stores.kit.support import sqlite_rows

        rows = []
        for path in self.workdir.glob("user-*.db"):
            with closing(sqlite3.connect(path)) as connection:
                rows += sqlite_rows(connection)
        return rows


class Haystack(MemoryAdapter):
    """Each user has an InMemoryDocumentStore, which is searched by BM25."""

    name = "haystack"
    disposable = True

    def setup(self, *, reset=True):
        os.environ.update(HOME=str(self.workdir), HAYSTACK_TELEMETRY_ENABLED="False")
        self.version = version("haystack-ai")
        if reset:
            self.stores = {}

    def _open(self, user_id):
        from haystack.document_stores.in_memory import InMemoryDocumentStore

        if user_id not in self.stores:
            self.stores[user_id] = InMemoryDocumentStore(bm25_algorithm="BM25Okapi")
        return self.stores[user_id]

    def add(self, messages, *, user_id="u1"):
        from haystack import Document
        from haystack.document_stores.types import DuplicatePolicy

        documents = [Document(content=message["content"]) for message in messages]
        self._open(user_id).write_documents(documents, DuplicatePolicy.OVERWRITE)
        return [document.id for document in documents]

    def retrieve(self, query, *, user_id="u1", limit=5):
        found = self._open(user_id).bm25_retrieval(query, top_k=limit)
        return [{"id": hit.id, "text": hit.content, "score": hit.score} for hit in found]

    def erase_scope(self, *, user_id="u1"):
        store = self._open(user_id)
        store.delete_documents([document.id for document in store.filter_documents()])

    def erase_record(self, *, memory_id, user_id="u1"):
        self._open(user_id).delete_documents([memory_id])
