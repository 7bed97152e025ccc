"""Drives an MCP server by a mapping of its tools, over stdio or Streamable HTTP."""

from __future__ import annotations

import re
from pathlib import Path

from mgate.adapters.base import SetupError
from mgate.mappings.adapter import MappedAdapter
from mgate.mappings.mcp.client import CURRENT, Client
from mgate.mappings.mcp.stdio import Stdio
from mgate.mappings.mcp.tools import SYNTAX, check_tools
from mgate.stores.kit.support import check_options

PRESETS = Path(__file__).parent / "presets"


class McpAdapter(MappedAdapter):
    syntax = SYNTAX

    def mapping_path(self) -> Path:
        check_options(self, "preset", "mapping", "command", "url", "protocol")
        if ("preset" in self.options) == ("mapping" in self.options):
            raise SetupError("give one of -o preset=NAME and -o mapping=FILE; see docs/stores/mcp.md")
        if "mapping" in self.options:
            return Path(self.options["mapping"]).expanduser()
        name, known = self.options["preset"], sorted(path.stem for path in PRESETS.glob("*.json"))
        if name not in known:
            raise SetupError(f"there is no preset {name!r}; the presets are {', '.join(known)}")
        return PRESETS / f"{name}.json"

    def connect(self, folder: Path) -> Client:
        revision = self.options.get("protocol", "")
        if revision and not (re.fullmatch(r"\d{4}-\d\d-\d\d", revision, re.ASCII) and revision <= CURRENT):
            raise SetupError(f"protocol must be the date of a revision of MCP, {CURRENT} at the latest")
        if not self.launcher.has_url:
            return Client(Stdio(self.launcher.start(folder, talks=True)), revision)
        # A run over stdio never needs the HTTP client, which is slow to import.
        from mgate.mappings.mcp.streamable import Streamable

        return Client(Streamable(*self.launcher.reach(folder)), revision)

    def inspect(self, server: Client) -> None:
        check_tools(self.mapping, server.tools())
        given = self.mapping.attributes
        installed = given.get("version") or self.launcher.npm_version()
        self.name = given.get("name") or str(server.info.get("name") or "mcp")
        self.version = installed or str(server.info.get("version") or "unknown")
        self.settings.update(
            preset=self.options.get("preset"),
            tools={verb: call.name for verb, call in self.mapping.calls.items()},
            protocol=server.revision,
            version_from="mapping" if given.get("version") else "package.json" if installed else "serverInfo",
        )
