"""An MCP client for one server's tools, in the current revision of the protocol or an older one. Calls may overlap."""

from __future__ import annotations

import base64
import itertools
import json
from collections.abc import Iterator
from typing import Any

from mgate.mappings.calls import Call
from mgate.mappings.failures import Failure
from mgate.mappings.mcp.messages import Json, Transport
from mgate.mappings.replies import Reply, unwrapped
from mgate.mappings.templates import fill
from mgate.stores.kit.web import ServerError

#: From this revision on there is no handshake, and each request says who sends it.
CURRENT = "2026-07-28"
_OFFERED = "2025-06-18"
_CLIENT = {"name": "mgate", "version": "1"}
_META = "io.modelcontextprotocol/"
_ENVELOPE = {f"{_META}protocolVersion": CURRENT, f"{_META}clientCapabilities": {}, f"{_META}clientInfo": _CLIENT}
_INVALID_PARAMS = -32602
# The codes that the protocol keeps for itself. Servers take -32000 and the rest for their own errors.
_PROTOCOL_CODES = range(-32768, -32000)
_MAX_ROUNDS = 10
_MAX_PAGES = 200


class Client:
    """With no `revision`, the handshake is tried first.

    A server without one answers it with an error. The other order is less safe, since an old server may crash or
    fall silent at a first message that it does not know.
    """

    def __init__(self, transport: Transport, revision: str = "") -> None:
        self._transport = transport
        self._ids = itertools.count(1)
        self._tools: dict[str, Json] = {}
        self.revision = ""
        try:
            info = self._discover() if revision == CURRENT else self._greet(revision)
            self.info = info if isinstance(info, dict) else {}
        except ServerError:
            self.close()
            raise

    def tools(self) -> dict[str, Json]:
        """Each tool as the server describes it, by name."""
        tools: dict[str, Json] = {}
        asked: list[Any] = []
        page = self.request("tools/list", {})
        while True:
            tools.update({tool["name"]: tool for tool in page.get("tools", [])})
            # A cursor is opaque, so even the empty string is one.
            cursor = page.get("nextCursor")
            if cursor is None or cursor in asked or len(asked) == _MAX_PAGES:
                break
            asked.append(cursor)
            try:
                page = self.request("tools/list", {"cursor": cursor})
            except Failure:
                if cursor:
                    raise
                break  # This server does mean the end by it.
        self._tools = tools
        return tools

    def send(self, call: Call, values: dict[str, Any]) -> Reply:
        params = {"name": call.name, "arguments": fill(call.request["arguments"], values)}
        headers = {}
        if self.revision == CURRENT:
            schema = (self._tools or self.tools()).get(call.name, {}).get("inputSchema") or {}
            headers = {"Mcp-Name": _header_text(call.name), **dict(_mirrored(schema, params["arguments"]))}
        result = self.request("tools/call", params, headers)
        for _ in range(_MAX_ROUNDS):
            if result.get("resultType") != "input_required" or result.get("inputRequests"):
                break
            # The server is not done, and asks only to be called again with the state that it gave.
            result = self.request("tools/call", {**params, "requestState": result.get("requestState")}, headers)
        if result.get("resultType", "complete") != "complete":
            raise ServerError(f"{call.name} did not complete ({result['resultType']}), and mgate has no input to give")
        try:
            return self._reply(call, result)
        except (AttributeError, LookupError, TypeError):
            raise ServerError(f"the reply of {call.name} is not a list of MCP's content blocks") from None

    def request(self, method: str, params: Json, headers: dict[str, str] | None = None) -> Json:
        headers = {"MCP-Protocol-Version": self.revision, **(headers or {})} if self.revision else {}
        if self.revision == CURRENT:
            params, headers = {**params, "_meta": _ENVELOPE}, {**headers, "Mcp-Method": method}
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        answer = self._transport.exchange(request, headers)
        error, result = answer.get("error"), answer.get("result")
        if error is not None:
            code, words = (error.get("code"), error.get("message", error)) if isinstance(error, dict) else (0, error)
            about_input = code == _INVALID_PARAMS or code not in _PROTOCOL_CODES
            raise Failure(f"{params.get('name', method)} failed with the code {code}", str(words), about_input)
        if not isinstance(result, dict):
            raise ServerError(f"the server answered {method} with no result")
        return result

    def has_ended(self) -> bool:
        return self._transport.has_ended()

    def close(self) -> None:
        self._transport.close()

    def _greet(self, revision: str) -> Json:
        hello = {"protocolVersion": revision or _OFFERED, "capabilities": {}, "clientInfo": _CLIENT}
        try:
            result = self.request("initialize", hello)
        except Failure as failure:
            if revision:
                raise
            try:
                return self._discover()
            except ServerError as error:
                raise ServerError(f"{failure}; then {error}") from None
        agreed = str(result.get("protocolVersion") or hello["protocolVersion"])
        self.revision = agreed
        initialized = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        self._transport.notify(initialized, {"MCP-Protocol-Version": agreed})
        return result.get("serverInfo") or {}

    def _discover(self) -> Json:
        self.revision = CURRENT
        result = self.request("server/discover", {})
        if CURRENT not in (result.get("supportedVersions") or ()):
            raise ServerError(f"the server speaks the revisions {result.get('supportedVersions')}, and not {CURRENT}")
        return (result.get("_meta") or {}).get(f"{_META}serverInfo") or result.get("serverInfo") or {}

    def _reply(self, call: Call, result: Json) -> Reply:
        content = result.get("content") or ()
        blocks = [block["text"] for block in content if block.get("type") == "text"]
        # A link or a picture matters only where it could hold a memory.
        others = [
            block for block in content if block.get("type") != "text" and (call.reads("text") or "resource" in block)
        ]
        resources = [text for block in others for text in self._texts(call, block)]
        text, attached = "\n".join([*blocks, *resources]), tuple(map(unwrapped, resources))
        body = result.get("structuredContent")
        if body is None:
            body = unwrapped(blocks[0]) if len(blocks) == 1 else [unwrapped(block) for block in blocks]
            if attached and all(isinstance(unwrapped(block), str) for block in blocks):
                # The words only introduce them.
                return Reply(text, list(attached), failed=bool(result.get("isError")))
        return Reply(text, [body], failed=bool(result.get("isError")), attached=attached)

    def _texts(self, call: Call, block: Json) -> Iterator[str]:
        if block.get("type") == "resource_link":
            held = self.request(
                "resources/read", {"uri": block.get("uri")}, {"Mcp-Name": _header_text(block.get("uri", ""))}
            )
            resources = held.get("contents") or [{}]
        else:
            resources = [block.get("resource") or {}]
        for resource in resources:
            try:
                yield resource["text"] if "text" in resource else base64.b64decode(resource["blob"]).decode()
            except (KeyError, ValueError):
                if call.reads("text"):
                    raise ServerError(
                        f"the reply of {call.name} holds a block that is no text: {block.get('type')}"
                    ) from None


def _mirrored(schema: Json, arguments: Any) -> Iterator[tuple[str, str]]:
    """The arguments that a tool's schema asks to have repeated as headers."""
    for name, part in (schema.get("properties") or {}).items():
        value = arguments.get(name) if isinstance(arguments, dict) and isinstance(part, dict) else None
        if isinstance(value, dict):
            yield from _mirrored(part, value)
        elif value is not None and "x-mcp-header" in part:
            yield (
                f"Mcp-Param-{part['x-mcp-header']}",
                _header_text(value if isinstance(value, str) else json.dumps(value)),
            )


def _header_text(text: str) -> str:
    if text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?base64?"):
        return text
    return f"=?base64?{base64.b64encode(text.encode('utf-8', 'replace')).decode()}?="
