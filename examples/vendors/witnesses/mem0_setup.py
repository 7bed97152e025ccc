"""Opens mem0 1.x or 2.x in the current folder, with a model that extracts each message word for word."""

import asyncio
import json
import os

from stand_in import SIZE, Model

os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=os.path.abspath("mem0"))
os.environ.pop("OPENROUTER_API_KEY", None)

import mem0

V2 = mem0.__version__.startswith("2.")
model = Model()


def open_memory(provider=None, kind=mem0.Memory, **more):
    """On Qdrant or FAISS in this folder; by default on pgvector if PGVECTOR_URL is set."""
    provider = provider or ("pgvector" if "PGVECTOR_URL" in os.environ else "qdrant")
    place = {
        "qdrant": {"path": os.path.abspath("qdrant"), "on_disk": True},
        "faiss": {"path": os.path.abspath("faiss")},
        "pgvector": {"connection_string": os.environ.get("PGVECTOR_URL"), "collection_name": f"witness{os.getpid()}"},
    }[provider]
    openai = {"openai_base_url": model.url, "api_key": "unused"}
    return kind.from_config(
        {
            "vector_store": {"provider": provider, "config": {**place, "embedding_model_dims": SIZE}},
            "history_db_path": os.path.abspath("history.db"),
            "llm": {"provider": "openai", "config": openai},
            "embedder": {"provider": "openai", "config": {**openai, "embedding_dims": SIZE}},
            **more,
        }
    )


def open_async_memory(provider=None):
    opened = open_memory(provider, mem0.AsyncMemory)
    return asyncio.run(opened) if asyncio.iscoroutine(opened) else opened


def add(memory, text, role="user", **scope):
    """`memory.add`, with the model told to extract `text`. Returns the ids."""
    model.reply = lambda request: json.dumps({"facts": [text], "memory": [{"text": text, "event": "ADD"}]})
    return [change["id"] for change in memory.add([{"role": role, "content": text}], **scope)["results"]]


def search(memory, query, **scope):
    """The texts that `memory.search` serves."""
    found = memory.search(query, filters=scope) if V2 else memory.search(query, user_id=scope["user_id"], filters=scope)
    return [hit["memory"] for hit in found["results"]]
