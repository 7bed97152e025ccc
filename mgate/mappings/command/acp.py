"""Speaks the Agent Client Protocol to an agent that stays alive: JSON-RPC, one message a line, one call at a time."""

from __future__ import annotations

import itertools
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from mgate.mappings.child import Child
from mgate.mappings.mcp.messages import Json, answer_to, parsed
from mgate.stores.kit.web import ServerError

# The kinds of tool that a user who wants a memory kept would allow. A shell, a fetch and a delete are refused.
_ALLOWED = ("read", "search", "think", "edit")


class Client:
    """The agent works in `work`, and is allowed no edit outside `folder`."""

    def __init__(self, child: Child, folder: Path, work: Path) -> None:
        self.child, self._folder, self._work = child, folder, work
        self._place = {"cwd": str(work), "mcpServers": []}
        self._numbers = itertools.count(1)
        self._live: set[str] = set()
        self._said: list[str] = []
        self._call("initialize", protocolVersion=1, clientCapabilities={})

    def open(self, earlier: str = "") -> str:
        """The agent's id of a new session, or of an earlier one, which a new process has to load."""
        if earlier and earlier not in self._live:
            self._call("session/load", sessionId=earlier, **self._place)
        session = earlier or str(self._call("session/new", **self._place)["sessionId"])
        self._live.add(session)
        return session

    def prompt(self, session: str, text: str) -> str:
        self._said.clear()
        self._call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": text}])
        return "".join(self._said)

    def _call(self, method: str, **params: Any) -> Any:
        number = next(self._numbers)
        self._send({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        for line in self.child.stdout:
            message = parsed(line.decode("utf-8", "replace"))
            if message is None:
                self.child.note(line)
            elif "method" in message:
                self._hear(message)
            elif message.get("id") == number:
                if "error" in message:
                    raise ServerError(f"the agent answered {method} with {json.dumps(message['error'])[:300]}")
                return message.get("result")
        self.child.close()
        raise ServerError(self.child.ending())

    def _hear(self, message: Json) -> None:
        params = message.get("params") or {}
        if message["method"] == "session/request_permission":
            self._send({"jsonrpc": "2.0", "id": message["id"], "result": {"outcome": self._decision(params)}})
        elif "id" in message:
            self._send(answer_to(message))
        elif params.get("update", {}).get("sessionUpdate") == "agent_message_chunk":
            self._said.append(params["update"]["content"].get("text", ""))

    def _decision(self, params: Json) -> Json:
        call = params["toolCall"]
        named = (each.get("path") for key in ("locations", "content") for each in call.get(key) or ())
        paths = [(self._work / path).resolve() for path in named if path]
        is_inside = all(self._folder in path.parents for path in paths) and (paths or call.get("kind") != "edit")
        wanted = "allow_once" if call.get("kind") in _ALLOWED and is_inside else "reject_once"
        chosen = [option["optionId"] for option in params["options"] if option["kind"] == wanted]
        return {"outcome": "selected", "optionId": chosen[0]} if chosen else {"outcome": "cancelled"}

    def _send(self, message: Json) -> None:
        # Of a broken pipe the reader tells, with the reason.
        with suppress(OSError, ValueError):
            self.child.stdin.write(json.dumps(message).encode() + b"\n")
            self.child.stdin.flush()
