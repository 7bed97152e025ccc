"""Any MCP memory server, from a JSON mapping of its tools. `docs/stores/mcp.md` is the guide."""

from mgate.mappings.mcp.adapter import McpAdapter

__all__ = ["McpAdapter"]
