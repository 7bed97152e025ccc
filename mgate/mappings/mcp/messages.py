"""What the client and its two transports share."""

from __future__ import annotations

import json
from typing import Any, Protocol

Json = dict[str, Any]
_METHOD_NOT_FOUND = -32601


class Transport(Protocol):
    """`headers` repeat parts of a message for HTTP's sake."""

    def exchange(self, request: Json, headers: dict[str, str]) -> Json: ...

    def notify(self, message: Json, headers: dict[str, str]) -> None: ...

    def has_ended(self) -> bool: ...

    def close(self) -> None: ...


def parsed(text: str) -> Json | None:
    try:
        message = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return message if isinstance(message, dict) else None


def answer_to(request: Json) -> Json:
    """Under the older revisions a server may send requests of its own."""
    refusal = {"error": {"code": _METHOD_NOT_FOUND, "message": "mgate offers no such method"}}
    return {"jsonrpc": "2.0", "id": request["id"], **({"result": {}} if request["method"] == "ping" else refusal)}
