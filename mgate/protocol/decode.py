"""Turns the bytes of a saved file into text or JSON: lenient about the encoding, strict about the content."""

from __future__ import annotations

import json
from typing import Any, NoReturn

from mgate.protocol.errors import InputError

MIB = 1024 * 1024
MAX_REPORT_BYTES = 128 * MIB
MAX_DEPTH = 64
# Each takes some 100 bytes of memory to parse, from as few as 3 in the file.
MAX_CONTAINERS = 4_000_000

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_NOT_STRUCTURE_OR_COLON = _NOT_STRUCTURE.replace(b":", b"")
_ONE_BRACKET = bytes.maketrans(b"{}", b"[]")


def decode_text(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not valid {error.encoding.upper()}; save the file as UTF-8") from None


def parse_json(content: str | bytes) -> Any:
    """Parse JSON, refusing duplicate keys, NaN, infinities and nesting deeper than MAX_DEPTH."""
    text = content if isinstance(content, str) else decode_text(content)
    if not text or text.isspace():
        raise InputError("it is empty")
    if text.count("[") + text.count("{") > MAX_CONTAINERS:
        raise InputError(f"it holds more than {MAX_CONTAINERS:,} lists and objects, or is nested that deep")
    if nested_too_deeply(skeleton(text)):
        raise InputError(f"it is nested more than {MAX_DEPTH} levels deep")
    try:
        return json.loads(
            text, object_pairs_hook=_unique, parse_constant=_no_number, parse_float=_finite, parse_int=_bounded
        )
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON at line {error.lineno}, column {error.colno}: {cause_of(error)}") from None
    except RecursionError:
        raise InputError(f"it is nested more than {MAX_DEPTH} levels deep") from None


def cause_of(error: json.JSONDecodeError) -> str:
    """In words that say what to change, for the slips that people make most."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith("```"):
        return "remove the Markdown fence around it"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if (before.endswith(",") and rest.startswith(("}", "]"))) or "trailing comma" in error.msg:
        return "remove the comma before the closing bracket"
    if rest.startswith(tuple("'\u2018\u2019\u201c\u201d")):
        return 'JSON takes only straight double quotes, as in "text"'
    return error.msg.removesuffix(" at").removesuffix(" starting")


def skeleton(text: str, *, colons: bool = False) -> bytes:
    """The brackets that stand outside the strings of JSON, all made square, and if asked for the colons too."""
    data = text.encode("utf-8", "surrogatepass")
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = data.translate(_ONE_BRACKET, _NOT_STRUCTURE_OR_COLON if colons else _NOT_STRUCTURE).replace(b'""', b"")
    return b"".join(marks.split(b'"')[::2])


def nested_too_deeply(brackets: bytes) -> bool:
    """Peel the innermost pairs off a skeleton without colons, one level at a time."""
    for _ in range(MAX_DEPTH):
        if b"[]" not in brackets:
            return brackets.count(b"[") > MAX_DEPTH
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) != len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise InputError(f"duplicate key {key[:60]!r}")
            seen.add(key)
    return value


def _no_number(name: str) -> NoReturn:
    raise InputError(f"{name} is not a JSON number")


def _finite(digits: str) -> float:
    value = float(digits)
    if abs(value) == float("inf"):
        raise InputError(f"the number {digits[:30]} is too large")
    return value


def _bounded(digits: str) -> int:
    if len(digits) > 100:
        raise InputError(f"the number {digits[:30]}... is too large")
    return int(digits)
