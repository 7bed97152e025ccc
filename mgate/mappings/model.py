"""A mapping's `model_reply`: what the stub answers when the server asks its chat model."""

from __future__ import annotations

import json
import re
from typing import Any

from mgate.mappings.templates import fill

_TOOL_RESULT = r'"role": "(tool|function)"|"type": "(tool_result|function_call_output)"|"function_?[rR]esponse":'


def reply_from(template: dict[str, Any] | str, request: dict[str, Any], facts: list[str], replaces: list[str]) -> Any:
    if isinstance(template, str):
        return fill(template, {"facts": "\n".join(facts), "replaces": "\n".join(replaces)}, str)
    reply = fill(template, {"facts": facts, "replaces": replaces})
    if list(template) != ["tool_calls"]:
        return json.dumps(reply)
    # To call the tools again would never end, so the stub is left to end the exchange.
    return None if _ends_in_tool_result(request) else reply


def _ends_in_tool_result(request: dict[str, Any]) -> bool:
    turns = request.get("messages") or request.get("input") or request.get("contents")
    return isinstance(turns, list) and bool(re.search(_TOOL_RESULT, json.dumps(turns[-1:])))
