"""Finds all the text in a request, however it is packed, and says what could not be read."""

from __future__ import annotations

import binascii
import html
import json
import re
import zlib
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote, unquote_plus

from mgate.protocol.canonical import Json
from mgate.tap import opaque
from mgate.tap.wire import MAX_BODY_BYTES, Message

# Packing inside packing is followed this far.
_MAX_DEPTH = 4
_GZIP = b"\x1f\x8b"
_ZLIB = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_PLAIN_HEADERS = (
    r"host|accept.*|content-(?:type|length|encoding)|transfer-encoding|connection|user-agent|expect|sec-.*"
    r"|.*authorization|.*api-key|x-stainless-.*|x-goog-api-client|anthropic-version"
)
_MEDIA_TYPE_KEYS = ("media_type", "mime_type", "mimeType", "format")
_BASE64 = r"(?<![\w+/-])[A-Za-z0-9+/_-]{16,}(?:(?<=[\w+/-]{60})\r?\n[A-Za-z0-9+/]+)*"
_JSON_ESCAPES = r"(?:\\+u[0-9a-fA-F]{4})+"
_CONTROLS = "[\x00-\x08\x0e-\x1a\x1c-\x1f]"

_BINARY = "it holds binary data, such as an image or a document; have the store send text while it is tested"


class Content(NamedTuple):
    """`body` is the request's JSON object, if it is one. `unread` is the first thing that could not be read, or ""."""

    body: Json | None
    text: str
    unread: str


def read(message: Message) -> Content:
    reader = _Reader()
    if message.cut:
        reader.unread.append(f"{message.cut}; have the client send whole, smaller requests over plain HTTP")
    codings = f"{message.headers.get('content-encoding', '')},{message.headers.get('transfer-encoding', '')}"
    body = reader.data(reader.decompressed(message.body, codings), message.headers.get("content-type", ""))
    if isinstance(body, dict) and (hidden := opaque.in_body(body)):
        reader.unread.append(hidden)
    reader.value([value for name, value in message.headers.items() if not re.fullmatch(_PLAIN_HEADERS, name)])
    reader.value([*unquote(message.path).split("/"), unquote_plus(message.query), message.query])
    return Content(body if isinstance(body, dict) else None, reader.text(), next(iter(reader.unread), ""))


def read_value(value: Any) -> Content:
    """The same for a part of a request or of a reply."""
    reader = _Reader()
    reader.value(value)
    return Content(None, reader.text(), next(iter(reader.unread), ""))


class _Reader:
    def __init__(self, depth: int = 0):
        self.parts: list[str] = []
        self.unread: list[str] = []
        self._depth = depth

    def text(self) -> str:
        return "\n".join(filter(None, self.parts))

    def decompressed(self, data: bytes, codings: str) -> bytes:
        for coding in reversed(re.findall(r"[\w-]+", codings.lower()) if data else []):
            if coding in ("gzip", "x-gzip", "deflate"):
                data = self._inflated(data)
            elif coding not in ("identity", "chunked", "utf-8"):
                self.unread.append(f"it is compressed as {coding[:20]}; have the client use gzip, or no compression")
        return data

    def _inflated(self, data: bytes) -> bytes:
        whole = b""
        with suppress(zlib.error):
            # gzip allows several members, one after another.
            while data and len(whole) < MAX_BODY_BYTES:
                stream = zlib.decompressobj(47 if data.startswith((_GZIP, *_ZLIB)) else -15)
                whole += stream.decompress(data, MAX_BODY_BYTES - len(whole))
                if not stream.eof:
                    break
                data = stream.unused_data
        if data:
            self.unread.append("its compressed data is damaged or too large; have the client send it uncompressed")
        return whole or data

    def data(self, data: bytes, content_type: str = "") -> Any:
        """Read a body or a part of one. Returns its JSON value, if it is JSON."""
        if data.startswith((_GZIP, *_ZLIB[2:])):
            data = self._inflated(data)
        boundary = re.search(r'(?is)multipart/.*boundary="?([^";]+)', content_type)
        if boundary:
            for part in data.split(b"--" + boundary[1].encode("latin-1", "replace")):
                self._part(part)
            return None
        text = _decoded(data)
        if text is None:
            self.unread.append(_BINARY)
            self.parts.append(data.decode("utf-8", "replace").replace("\0", ""))
            return None
        value, hidden = _parsed(text)
        self.value([text if value is None else value, hidden])
        if value is None and "urlencoded" in content_type:
            self.value(unquote_plus(text))
        return value

    def _part(self, part: bytes) -> None:
        head, _, content = part.partition(b"\r\n\r\n")
        described = head.decode("utf-8", "replace")
        self.value(described)
        # The part's own boundary is not followed, so nesting cannot run away; its text is read all the same.
        self.data(content.removesuffix(b"\r\n"), described.replace("boundary", ""))

    def value(self, value: Any) -> None:
        stack = [value]
        while stack:
            item = stack.pop()
            if isinstance(item, str):
                self._string(item)
            elif isinstance(item, dict):
                self._check(item)
                stack += [each for pair in reversed(item.items()) for each in reversed(pair)]
            elif isinstance(item, list):
                stack += reversed(item)
            elif type(item) is int:
                self.parts.append(str(item))

    def _check(self, item: Json) -> None:
        """Notice the members that stand for text and are not text."""
        if not self._depth and (hidden := opaque.in_object(item)):
            self.unread.append(hidden)
        attached = [item["data"]] if "data" in item and any(key in item for key in _MEDIA_TYPE_KEYS) else []
        attached += item["images"] if isinstance(item.get("images"), list) else []
        for each in (*attached, item.get("file_data")):
            if isinstance(each, str) and re.fullmatch(r"[\w+/=-]{16,}", each, re.ASCII) and not _unpacked(each, 0):
                self.unread.append(_BINARY)

    def _string(self, text: str) -> None:
        self.parts.append(text)
        if len(text) >= 6 and self._depth < _MAX_DEPTH:
            # A store sends the same long instructions with every request.
            found = (_hidden_in_known if len(text) < 100_000 else _hidden_in)(text, self._depth)
            self.parts.append(found.text)
            self.unread += [found.unread] if found.unread else []


def _parsed(text: str) -> tuple[Any, list[Any]]:
    """The JSON value or None, and the members of each object that repeats a key, of which JSON keeps only the last."""
    hidden: list[Any] = []

    def gather(pairs: list[tuple[str, Any]]) -> Json:
        members = dict(pairs)
        if len(members) < len(pairs):
            hidden.extend(value for key, value in pairs if members[key] is not value)
        return members

    try:
        return json.loads(text, object_pairs_hook=gather), hidden
    except (ValueError, RecursionError):
        return None, []


def _decoded(data: bytes) -> str | None:
    """The text, read as JSON's bytes are. None if it is not text."""
    with suppress(ValueError):
        text = data.decode(json.detect_encoding(data))
        # JSON holds no control characters, and is long; there is no need to search it.
        if text.startswith('{"') or not re.search(_CONTROLS, text):
            return text
    return None


def _hidden_in(text: str, depth: int) -> Content:
    """The text that a string holds in another spelling: behind escapes, or as base64."""
    reader = _Reader(depth + 1)
    if "\\u" in text or "\\x" in text or "%" in text or "&#" in text:
        plain = _unescaped(text)
        reader.value(plain if plain != text else "")
    for run in re.finditer(_BASE64, text, re.ASCII):
        found = _unpacked(run[0], depth)
        if found:
            reader.parts.append(found.text)
            reader.unread += [found.unread] if found.unread else []
        elif text.endswith(";base64,", 0, run.start()):
            reader.unread.append(_BINARY)
    return Content(None, reader.text(), next(iter(reader.unread), ""))


_hidden_in_known = lru_cache(maxsize=256)(_hidden_in)


def _unescaped(text: str) -> str:
    """Without the escapes of JSON, of Python's bytes, of URLs and of HTML. JSON within JSON doubles its backslashes."""
    text = re.sub(_JSON_ESCAPES, lambda run: json.loads('"' + re.sub(r"\\+", r"\\", run[0]) + '"'), text)
    return html.unescape(unquote(re.sub(r"\\+x(?=[0-9a-fA-F]{2})", "%", text)))


def _unpacked(run: str, depth: int) -> Content | None:
    """What a run of base64 or hexadecimal digits spells. None if that is not text, as with most ids and long words."""
    with suppress(ValueError):
        if re.fullmatch(r"(?:[0-9a-fA-F]{2})+", run):
            data = bytes.fromhex(run)
        else:
            data = binascii.a2b_base64(run.replace("-", "+").replace("_", "/") + "==")
        reader = _Reader(depth + 1)
        data = reader.decompressed(data, "gzip" if data.startswith((_GZIP, *_ZLIB)) else "")
        if not reader.unread and _decoded(data) is not None:
            reader.data(data)
            return Content(None, reader.text(), next(iter(reader.unread), ""))
    return None
