"""Canonical JSON and digests."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]

# Up to here a double holds every whole number.
MAX_EXACT = 2**53 - 1

_encode = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False, check_circular=False
).encode


def canonical(value: object) -> bytes:
    """UTF-8 JSON with sorted keys, no spaces and non-ASCII left as it is."""
    return _encode(value).encode("utf-8", "surrogatepass")


def canonical_object(members: Mapping[str, bytes]) -> bytes:
    """The canonical form of an object, from that of each of its values."""
    return b"{%b}" % b",".join(canonical(key) + b":" + members[key] for key in sorted(members))


def portable_integer(number: int) -> int | str:
    """Its digits, if a reader that holds every number as a double would change it."""
    return number if abs(number) <= MAX_EXACT else str(number)


def portable(number: float) -> float:
    """A whole number as an integer. jq and JavaScript write 1.0 as 1, which would change a digest."""
    return int(number) if isinstance(number, float) and number.is_integer() and abs(number) <= MAX_EXACT else number


def digest_of(encoded: bytes) -> str:
    return "sha256:" + hashlib.sha256(encoded).hexdigest()


def digest(value: object) -> str:
    return digest_of(canonical(value))


def text_in(value: Any) -> str:
    """Every key and scalar of a JSON value, one a line."""
    parts, stack = [], [value]
    while stack:
        item = stack.pop()
        if type(item) is str:
            parts.append(item)
        elif type(item) is dict:
            stack += [*item.values(), *item]
        elif type(item) is list:
            stack += item
        elif type(item) is int:
            parts.append(str(item))
    return "\n".join(reversed(parts))
