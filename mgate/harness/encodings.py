"""Finds text that a store keeps as base64, hex, zlib or gzip, also one inside another."""

from __future__ import annotations

import binascii
import re
import string
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

# As in the base64 of the gzip of JSON that holds hex.
_MAX_DEPTH = 4
# A small stream can inflate to gigabytes.
_MAX_BYTES = 128 * 1024 * 1024
# A stream is fed in pieces, so that one which is damaged or overwritten still gives its start.
_PIECE_BYTES = 128
_STREAM_STARTS = (re.compile(rb"\x78[\x01\x5e\x9c\xda]"), re.compile(rb"\x1f\x8b\x08"))
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32
# With its start written out, the search takes a fraction of the time that x{16,} does.
_RUN = re.compile(b"x" * 16 + b"+")
_BASE64 = bytes(ord("x" if chr(code) in string.ascii_letters + string.digits + "+/-_" else " ") for code in range(256))
_HEX = bytes(ord("x" if chr(code) in string.hexdigits else " ") for code in range(256))
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def decodings(data: bytes) -> Iterator[bytes]:
    """Whatever parts of the data decode to. Most of it is noise, in which no marker turns up by chance."""
    left, layer = _MAX_BYTES, [data]
    for _ in range(_MAX_DEPTH):
        outer, layer = layer, []
        for each in outer:
            for decoded in filter(None, (_inflated(each, left), _from_text(each))):
                yield decoded
                layer.append(decoded)
                left -= len(decoded)
            if left <= 0:
                return


def texts_of(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each string in a JSON value, with the keys that lead to it. A list of bytes is a string in Latin-1."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from texts_of(item, (*path, key))
    elif isinstance(value, list) and value and not isinstance(value[0], float):
        try:
            yield path, bytes(value).decode("latin-1")
        except (TypeError, ValueError):
            for item in value:
                yield from texts_of(item, path)


def unwrapped(text: str) -> str:
    """What the parts of a text decode to."""
    inner = decodings(text.encode("latin-1", "replace"))
    return b"\0".join(inner).decode("utf-8", "replace")


def _from_text(data: bytes) -> bytes:
    """All runs are joined and decoded from every offset, so it does not matter where each one starts."""
    # Lines may be wrapped, and JSON may escape their ends and any slash.
    data = data.replace(b"\\n", b"").replace(b"\\r", b"").translate(None, b"\r\n\\")
    base64 = _runs(data, _BASE64).translate(_FROM_URL_SAFE)
    if not base64:
        return b""
    digits = _runs(base64, _HEX)
    return b"\0".join(
        [
            *(binascii.a2b_base64(_padded(base64[offset:], 4)) for offset in range(4)),
            *(binascii.a2b_hex(_padded(digits[offset:], 2)) for offset in range(2)),
        ]
    )


def _runs(data: bytes, alphabet: bytes) -> bytes:
    runs = (data[run.start() : run.end()] for run in _RUN.finditer(data.translate(alphabet)))
    # A vector in JSON is thousands of runs of digits. The hex of a sentence has letters too.
    return b"".join(run for run in runs if not run.isdigit())


def _padded(digits: bytes, group: int) -> bytes:
    return digits + b"A" * (-len(digits) % group)


def _inflated(data: bytes, most: int) -> bytes:
    found = bytearray()
    for start in (match.start() for pattern in _STREAM_STARTS for match in pattern.finditer(data)):
        stream = zlib.decompressobj(_ZLIB_OR_GZIP)
        with suppress(zlib.error):
            for at in range(start, len(data), _PIECE_BYTES):
                if stream.eof or len(found) > most:
                    break
                found += stream.decompress(data[at : at + _PIECE_BYTES])
    return bytes(found)
