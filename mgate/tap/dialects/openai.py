"""OpenAI's chat completions, legacy completions, responses and embeddings. Azure's differ only in their paths."""

from __future__ import annotations

import binascii
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from mgate.protocol.canonical import Json
from mgate.tap.dialects.terms import (
    CALL,
    MODEL,
    RESULT,
    SYSTEM,
    USER,
    Ask,
    Call,
    Inputs,
    Reply,
    Turn,
    Vector,
    new_id,
    schema_of,
    system_turn,
    tools_of,
)
from mgate.tap.wire import Message, Response, document, events, member, objects

_USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
_SPEAKERS = {"system": SYSTEM, "developer": SYSTEM, "user": USER, "assistant": MODEL}
_ERROR_TYPES = {400: "invalid_request_error", 404: "invalid_request_error", 429: "rate_limit_error"}


def error(status: int, message: str) -> Json:
    kind = _ERROR_TYPES.get(status, "server_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": str(status)}}


def turns(messages: Any) -> list[Turn]:
    """Chat's messages, or the input items of Responses."""
    found = [Turn(USER, messages)] if isinstance(messages, str) else []
    for each in objects(messages):
        role, kind = str(each.get("role")), str(each.get("type"))
        if role in ("tool", "function") or kind.endswith("_call_output"):
            found.append(Turn(RESULT, each))
        elif each.get("tool_calls") or each.get("function_call") or kind.endswith("_call"):
            found.append(Turn(CALL, each))
        elif role in _SPEAKERS:
            found.append(Turn(_SPEAKERS[role], each.get("content")))
    return found


def _offered(body: Json) -> list[Json]:
    """In Responses, tools also stand inside a namespace, and among the input items if they were loaded on the way."""
    listed = objects(body.get("tools") or body.get("functions"))
    listed += [tool for item in objects(body.get("input")) for tool in objects(item.get("tools"))]
    spaces = [each for each in listed if each.get("type") == "namespace"]
    within = [{**tool, "namespace": space.get("name")} for space in spaces for tool in objects(space.get("tools"))]
    return [each for each in listed if each not in spaces] + within


def ask(body: Json) -> Ask:
    """Chat wraps a tool in `function` and Responses does not; they are alike otherwise."""
    choice = body.get("tool_choice") or body.get("function_call")
    allowed = member(choice, "allowed_tools") or choice
    chosen = objects(member(allowed, "tools") or choice)
    names = [member(each, "function", "name") or each.get("name") for each in chosen]
    offered = [] if choice == "none" else _offered(body)
    system = body.get("instructions") or body.get("system")
    declared = [schema_of(each.get("function")) or each for each in offered if each.get("type") != "custom"]
    wanted = member(body, "response_format", "json_schema") or member(body, "text", "format")
    schema = schema_of(member(wanted, "schema"), member(body, "response_format", "schema"))
    return Ask(
        [*system_turn(system), *turns(body.get("messages") or body.get("input") or body.get("prompt"))],
        tools_of(declared, "parameters", only=names),
        forced=choice in ("required", "any") or (any(names) and member(allowed, "mode") != "auto"),
        parallel=body.get("parallel_tool_calls") is not False and "functions" not in body,
        schema=None if schema is None else {"title": member(wanted, "name"), **schema},
    )


def _function(call: Call) -> Json:
    return {key: value for key, value in call._asdict().items() if value}


def chat(message: Message, body: Json, reply: Reply) -> Response:
    head = {"id": new_id("chatcmpl-"), "created": 0, "model": body.get("model") or "mgate"}
    said: Json = {"role": "assistant", "content": reply.text or (None if reply.calls else "")}
    finish = "stop"
    if reply.calls and "functions" in body:
        said["function_call"], finish = _function(reply.calls[0]), "function_call"
    elif reply.calls:
        calls = [{"id": new_id("call_"), "type": "function", "function": _function(call)} for call in reply.calls]
        numbered = [{"index": index, **call} for index, call in enumerate(calls)]
        said["tool_calls"], finish = numbered if body.get("stream") else calls, "tool_calls"
    if not body.get("stream"):
        choice = {"index": 0, "message": said, "finish_reason": finish}
        return document({**head, "object": "chat.completion", "choices": [choice], "usage": _USAGE})
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": said, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": _USAGE},
    ]
    return events(({**head, "object": "chat.completion.chunk", **chunk} for chunk in chunks), last="[DONE]")


def completion(message: Message, body: Json, reply: Reply) -> Response:
    choice = {"index": 0, "text": reply.text, "finish_reason": "stop", "logprobs": None}
    head = {"id": new_id("cmpl-"), "object": "text_completion", "created": 0, "model": body.get("model")}
    whole = {**head, "choices": [choice], "usage": _USAGE}
    return events([whole], last="[DONE]") if body.get("stream") else document(whole)


def response(message: Message, body: Json, reply: Reply) -> Response:
    items: list[Json] = []
    if reply.text or not reply.calls:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        items.append({"id": new_id("msg_"), "type": "message", "role": "assistant", "content": [part]})
    for call in reply.calls:
        items.append({"id": new_id("fc_"), "type": "function_call", "call_id": new_id("call_"), **_function(call)})
    whole = {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": 0,
        "model": body.get("model") or "mgate",
        "status": "completed",
        "output": [{**item, "status": "completed"} for item in items],
        "previous_response_id": body.get("previous_response_id"),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 1,
            "output_tokens": 1,
            "total_tokens": 2,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
    if not body.get("stream"):
        return document(whole)
    steps = enumerate(_response_events(whole))
    return events(({"type": f"response.{name}", "sequence_number": n, **more} for n, (name, more) in steps), named=True)


def _response_events(whole: Json) -> Iterator[tuple[str, Json]]:
    yield "created", {"response": {**whole, "status": "in_progress", "output": []}}
    for index, item in enumerate(whole["output"]):
        place = {"item_id": item["id"], "output_index": index}
        empty: Json = {"content": []} if item["type"] == "message" else {"arguments": ""}
        yield "output_item.added", {"output_index": index, "item": {**item, "status": "in_progress", **empty}}
        if item["type"] == "message":
            part, place = item["content"][0], {**place, "content_index": 0}
            yield "content_part.added", {**place, "part": {**part, "text": ""}}
            yield "output_text.delta", {**place, "delta": part["text"], "logprobs": []}
            yield "output_text.done", {**place, "text": part["text"], "logprobs": []}
            yield "content_part.done", {**place, "part": part}
        else:
            yield "function_call_arguments.delta", {**place, "delta": item["arguments"]}
            yield "function_call_arguments.done", {**place, "name": item["name"], "arguments": item["arguments"]}
        yield "output_item.done", {"output_index": index, "item": item}
    yield "completed", {"response": whole}


def inputs(body: Json) -> Inputs:
    given = body.get("input")
    # One text, one list of tokens, or a list of either.
    is_one = not isinstance(given, list) or (given and isinstance(given[0], int))
    return Inputs([given] if is_one else given or [], body.get("dimensions"))


def embeddings(message: Message, body: Json, vectors: Sequence[Vector]) -> Response:
    encoded: Sequence[object] = vectors
    if body.get("encoding_format") == "base64":
        packed = (struct.pack(f"<{len(vector)}f", *vector) for vector in vectors)
        encoded = [binascii.b2a_base64(each, newline=False).decode() for each in packed]
    data = [{"object": "embedding", "index": index, "embedding": vector} for index, vector in enumerate(encoded)]
    usage = {"prompt_tokens": 1, "total_tokens": 1}
    return document({"object": "list", "data": data, "model": body.get("model") or "mgate", "usage": usage})


def vectors_in(reply: Any) -> list[Vector]:
    """The vectors in a real model's reply. Empty if it is no reply to a request for embeddings."""
    vectors: list[Vector] = []
    try:
        for item in sorted(reply["data"], key=lambda item: item.get("index") or 0):
            vector = item["embedding"]
            if isinstance(vector, str):
                vector = [value for (value,) in struct.iter_unpack("<f", binascii.a2b_base64(vector))]
            vectors.append([float(value) for value in vector])
    except (TypeError, LookupError, ValueError, AttributeError, struct.error):
        return []
    return vectors
