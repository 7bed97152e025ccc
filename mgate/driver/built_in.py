"""The names that `--adapter` knows."""

# name: (module and class, what it judges)
BUILT_IN = {
    "reference": ("mgate.reference:ReferenceAdapter", "mgate's own test rig, with switchable defects"),
    "mem0": ("mgate.stores.mem0:Mem0Adapter", "the mem0 library, 2.x and 1.x"),
    "graphiti": ("mgate.stores.graphiti:GraphitiAdapter", "Graphiti, Zep's open engine, on embedded FalkorDB"),
    "letta": ("mgate.stores.letta:LettaAdapter", "a Letta server, over REST"),
    "langgraph": ("mgate.stores.langgraph:LangGraphAdapter", "LangGraph's SqliteStore, or your own BaseStore"),
    "agno": ("mgate.stores.agno:AgnoAdapter", "agno's user memories"),
    "crewai": ("mgate.stores.crewai:CrewAIAdapter", "CrewAI's Memory"),
    "adk": ("mgate.stores.adk:AdkAdapter", "a memory service of Google's Agent Development Kit"),
    "llamaindex": ("mgate.stores.llamaindex:LlamaIndexAdapter", "a LlamaIndex agent with a Memory"),
    "openai-agents": ("mgate.stores.openai_agents:OpenAIAgentsAdapter", "an OpenAI Agents agent with a session"),
    "langchain": ("mgate.stores.langchain:LangChainAdapter", "a LangChain agent with a checkpointer"),
    "chroma": ("mgate.stores.chroma:ChromaAdapter", "a Chroma collection"),
    "mcp": ("mgate.mappings.mcp:McpAdapter", "any MCP memory server, from a mapping of its tools"),
    "http": ("mgate.mappings.http:HttpAdapter", "any REST store or chat endpoint, from a mapping of its requests"),
    "command": ("mgate.mappings.command:CommandAdapter", "a command-line agent, from a preset or a mapping"),
    "zep": ("mgate.stores.zep:ZepAdapter", "Zep Cloud"),
    "mem0-platform": ("mgate.stores.mem0_platform:Mem0PlatformAdapter", "mem0's hosted platform"),
}
