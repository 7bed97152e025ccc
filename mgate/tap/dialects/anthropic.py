"""Anthropic's Messages."""

from __future__ import annotations

from collections.abc import Iterator

from mgate.protocol.canonical import Json
from mgate.tap.dialects.terms import (
    CALL,
    MODEL,
    RESULT,
    SYSTEM,
    USER,
    Ask,
    Reply,
    Turn,
    new_id,
    schema_of,
    system_turn,
    tools_of,
)
from mgate.tap.wire import Message, Response, document, events, member, objects

_ERROR_TYPES = {400: "invalid_request_error", 404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error"}


def error(status: int, message: str) -> Json:
    return {"type": "error", "error": {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}}


def _turns(message: Json) -> list[Turn]:
    """Words that come with a tool's result are the user's, and the result is what the model is to answer."""
    content = message.get("content")
    results = [block for block in objects(content) if block.get("type") == "tool_result"]
    if results:
        beside = [block for block in objects(content) if block not in results]
        return [*([Turn(USER, beside)] if beside else []), Turn(RESULT, results)]
    if any(block.get("type") == "tool_use" for block in objects(content)):
        return [Turn(CALL, content)]
    return [Turn({"user": USER, "system": SYSTEM}.get(str(message.get("role")), MODEL), content)]


def ask(body: Json) -> Ask:
    choice = schema_of(body.get("tool_choice")) or {}
    # A tool with no schema of its own is one of Anthropic's, whose arguments the request does not describe.
    declared = [tool for tool in objects(body.get("tools")) if "input_schema" in tool and choice.get("type") != "none"]
    return Ask(
        [*system_turn(body.get("system")), *(turn for each in objects(body.get("messages")) for turn in _turns(each))],
        tools_of(declared, "input_schema", only=[choice.get("name")]),
        forced=choice.get("type") in ("any", "tool"),
        parallel=not choice.get("disable_parallel_tool_use"),
        schema=schema_of(member(body, "output_config", "format", "schema"), member(body, "output_format", "schema")),
    )


def messages(message: Message, body: Json, reply: Reply) -> Response:
    blocks: list[Json] = [{"type": "text", "text": reply.text}] if reply.text or not reply.calls else []
    blocks += [{"type": "tool_use", "id": new_id("toolu_"), "name": c.name, "input": c.parsed()} for c in reply.calls]
    whole = {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": body.get("model") or "mgate",
        "content": blocks,
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
    return events(_events(whole, reply), named=True) if body.get("stream") else document(whole)


def _events(whole: Json, reply: Reply) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}}
    calls = iter(reply.calls)
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start, delta = {**block, "input": {}}, {"type": "input_json_delta", "partial_json": next(calls).arguments}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": whole["usage"]}
    yield {"type": "message_stop"}
