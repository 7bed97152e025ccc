"""Subjects that a file describes: MCP servers and REST services. See `docs/mappings.md`."""
