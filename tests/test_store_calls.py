"""The table of calls on each framework's page names every way of its adapter, and every public call of the release."""

import os

from api_tables import named_calls, unnamed_calls, unnamed_ways
from mapped import MappedCase
from support import Case, store_dir, store_python

from mgate.mappings.mcp import McpAdapter
from mgate.stores import adk, agno, chroma, crewai, langchain, langgraph, llamaindex, openai_agents

SESSIONS = ("AdvancedSQLite", "AsyncSQLite", "Encrypted", "SQLAlchemy", "Redis", "MongoDB")
# For each page: the adapter, its tables of calls, the recipe, and the release's classes.
PAGES = {
    "adk": (
        adk.AdkAdapter,
        [adk.CALLS],
        "adk-2.17.1",
        ["google.adk.memory:InMemoryMemoryService", "google.adk.memory:SqliteMemoryService"],
    ),
    "agno": (
        agno.AgnoAdapter,
        agno.CALLS.values(),
        "agno-3.1.10",
        [
            *("agno.memory:MemoryManager", "agno.tools.memory:MemoryTools"),
            *("agno.learn.stores:UserMemoryStore", "agno.learn.stores:EntityMemoryStore"),
        ],
    ),
    "chroma": (
        chroma.ChromaAdapter,
        [chroma.CALLS],
        "chroma-1.5.9",
        ["chromadb:Collection", "chromadb.api.client:Client"],
    ),
    "crewai": (
        crewai.CrewAIAdapter,
        [crewai.CALLS],
        "crewai",
        ["crewai:Memory", "crewai.memory.memory_scope:MemoryScope", "crewai.memory.memory_scope:MemorySlice"],
    ),
    "langchain": (
        langchain.LangChainAdapter,
        [{"erase_scope": langchain.ERASES}],
        "langchain",
        ["langgraph.checkpoint.sqlite:SqliteSaver"],
    ),
    "langgraph": (
        langgraph.LangGraphAdapter,
        [langgraph.CALLS],
        "langgraph",
        ["langgraph.store.sqlite:SqliteStore", "langgraph.store.sqlite:AsyncSqliteStore"],
    ),
    "llamaindex": (
        llamaindex.LlamaIndexAdapter,
        [llamaindex.LlamaIndexAdapter.ways],
        "llamaindex",
        ["llama_index.core.memory:Memory"],
    ),
    "openai-agents": (
        openai_agents.OpenAIAgentsAdapter,
        [openai_agents.OpenAIAgentsAdapter.ways],
        "openai-agents-servers",
        ["agents:SQLiteSession", *(f"agents.extensions.memory:{kind}Session" for kind in SESSIONS)],
    ),
}


class Tables(Case):
    def test_each_names_every_way(self):
        for page, (_, tables, _, _) in PAGES.items():
            names = [name for table in tables for row in table.values() for name in row]
            # A page names a tool and the call in which the model is given it apart.
            parts = [part for name in names for part in name.removesuffix(" tool").split(" tool in ")]
            self.assertEqual(unnamed_ways(page, {"any": parts}), [], page)

    def test_each_names_every_public_call(self):
        for page, (adapter, _, recipe, classes) in PAGES.items():
            with self.subTest(page):
                env = {"PATH": os.environ["PATH"], "HOME": str(self.tmp), **adapter.environment}
                self.assertEqual(unnamed_calls(page, store_python(recipe), *classes, env=env), [])


class Presets(MappedCase):
    adapter_class = McpAdapter

    def test_the_page_names_every_tool_and_every_way(self):
        for preset, program in (
            ("server-memory", "node_modules/.bin/mcp-server-memory"),
            ("mempalace", "bin/mempalace-mcp"),
        ):
            with self.subTest(preset):
                adapter = self.open(None, preset=preset, command=str(store_dir(preset) / program))
                tools = adapter.caller.servers.get(adapter.caller.seat()).tools()
                names = {name.removeprefix("mempalace_") for each in (tools, *adapter.ways.values()) for name in each}
                self.assertEqual(names - named_calls("mcp"), set())
                adapter.close()
