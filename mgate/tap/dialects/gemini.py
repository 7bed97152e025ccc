"""Google's Gemini API, also on Vertex AI. It takes each key in camel case or in snake case."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from mgate.protocol.canonical import Json
from mgate.tap.dialects.terms import (
    CALL,
    MODEL,
    RESULT,
    USER,
    Ask,
    Inputs,
    Reply,
    Turn,
    Vector,
    schema_of,
    system_turn,
    tools_of,
)
from mgate.tap.wire import Message, Response, document, events, member, objects

_STATUSES = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}


def error(status: int, message: str) -> Json:
    return {"error": {"code": status, "message": message, "status": _STATUSES.get(status, "INTERNAL")}}


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = member(value, key) or member(value, re.sub("[A-Z]", lambda upper: f"_{upper[0].lower()}", key))
    return value


def _turn(content: Json) -> Turn:
    parts = objects(content.get("parts"))
    for key, kind in (("functionResponse", RESULT), ("functionCall", CALL)):
        if any(_get(part, key) for part in parts):
            return Turn(kind, parts)
    return Turn(MODEL if content.get("role") == "model" else USER, parts)


def ask(body: Json) -> Ask:
    calling, config = _get(body, "toolConfig", "functionCallingConfig"), _get(body, "generationConfig")
    mode, names = str(_get(calling, "mode") or "AUTO").upper(), _get(calling, "allowedFunctionNames")
    offered = [] if mode == "NONE" else objects(body.get("tools"))
    declared = [each for tool in offered for each in objects(_get(tool, "functionDeclarations"))]
    keys = ("parameters", "parametersJsonSchema", "parameters_json_schema")
    return Ask(
        [*system_turn(_get(body, "systemInstruction")), *map(_turn, objects(body.get("contents")))],
        tools_of(declared, *keys, only=names if isinstance(names, list) else ()),
        forced=mode == "ANY",
        schema=schema_of(_get(config, "responseJsonSchema"), _get(config, "responseSchema")),
    )


def generate(message: Message, body: Json, reply: Reply) -> Response:
    parts: list[Json] = [{"text": reply.text}] if reply.text or not reply.calls else []
    parts += [{"functionCall": {"name": call.name, "args": call.parsed()}} for call in reply.calls]
    whole = {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
        "modelVersion": "mgate",
    }
    if not message.path.endswith("streamGenerateContent"):
        return document(whole)
    return events([whole]) if "alt=sse" in message.query else document([whole])


def inputs(body: Json) -> Inputs:
    requests = objects(body.get("requests", body))
    parts = [objects(member(request, "content", "parts")) for request in requests]
    texts = ["\n".join(str(part.get("text", "")) for part in each) for each in parts]
    settings = [place for each in requests for place in (each, _get(each, "embedContentConfig"))]
    return Inputs(texts, next(filter(None, (_get(each, "outputDimensionality") for each in settings)), None))


def embeddings(message: Message, body: Json, vectors: Sequence[Vector]) -> Response:
    values = [{"values": vector} for vector in vectors]
    return document({"embeddings": values} if "requests" in body else {"embedding": values[0]})


def instances(body: Json) -> Inputs:
    """Vertex AI's older way to ask for embeddings."""
    texts = [each.get("content", "") for each in objects(body.get("instances"))]
    return Inputs(texts, _get(body, "parameters", "outputDimensionality"))


def predictions(message: Message, body: Json, vectors: Sequence[Vector]) -> Response:
    statistics = {"token_count": 1, "truncated": False}
    return document({"predictions": [{"embeddings": {"values": each, "statistics": statistics}} for each in vectors]})
