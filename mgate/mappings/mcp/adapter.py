"""Drives an MCP server by a mapping of its tools, over stdio or Streamable HTTP."""

from __future__ import annotations

import re
from pathlib import Path

from mgate.adapters.base import SetupError
from mgate.mappings.adapter import MappedAdapter
from mgate.mappings.mcp.client import CURRENT, Client
from mgate.mappings.mcp.stdio import Stdio
from mgate.mappings.mcp.streamable import Streamable
from mgate.mappings.mcp.tools import SYNTAX, check_tools
from mgate.mappings.presets import chosen_mapping
from mgate.mappings.servers import Seat
from mgate.stores.kit.support import check_options

PRESETS = Path(__file__).parent / "presets"
_OUTDATED = "the calling model is expected to update or delete an outdated memory"
_SPEAKER = "the server is not told who spoke; the calling model decides what to write down"


class McpAdapter(MappedAdapter):
    syntax = SYNTAX

    def mapping_path(self) -> Path:
        check_options(self, "preset", "mapping", "command", "url", "protocol")
        return chosen_mapping(self.options, PRESETS, "docs/stores/mcp.md")

    def connect(self, seat: Seat) -> Client:
        revision = self.options.get("protocol", "")
        if revision and not (re.fullmatch(r"\d{4}-\d\d-\d\d", revision, re.ASCII) and revision <= CURRENT):
            raise SetupError(f"protocol must be the date of a revision of MCP, {CURRENT} at the latest")
        if not self.launcher.has_url:
            return Client(Stdio(self.launcher.start(seat, talks=True)), revision)
        return Client(Streamable(*self.launcher.reach(seat)), revision)

    def inspect(self, server: Client) -> None:
        check_tools(self.mapping, server.tools())
        given = self.mapping.attributes
        installed = given.get("version") or self.launcher.npm_version()
        self.name = given.get("name") or str(server.info.get("name") or "mcp")
        self.version = installed or str(server.info.get("version") or "unknown")
        self.abstains = {**self._left_to_the_caller(), **self.abstains}
        self.settings.update(
            preset=self.options.get("preset"),
            tools={verb: call.name for verb, call in self.mapping.calls.items()},
            protocol=server.revision,
            version_from="mapping" if given.get("version") else "package.json" if installed else "serverInfo",
        )

    def _left_to_the_caller(self) -> dict[str, str]:
        """A model calls these tools, so the server is not held to what the mapping shows to be that model's job."""
        mapping, left = self.mapping, dict[str, str]()
        if "add" in mapping.calls and not mapping.model_reply:
            if not (mapping.supersedes or any(call.reads("superseded") for call in mapping.every_call())):
                left.update(supersession=_OUTDATED, contradiction=_OUTDATED)
            if not mapping.calls["add"].uses("role", "messages"):
                left.update(attribution=_SPEAKER)
        return left
