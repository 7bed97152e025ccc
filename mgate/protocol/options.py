"""How a report records an adapter's options without giving their values away."""

from __future__ import annotations

import hashlib
import hmac
import re
from collections.abc import Mapping

#: The options of a built-in adapter that are recorded as they are, since `replay` takes them from the report. Any
#: other may name a command, a file of code or a host, and a report is not trusted with those.
REPLAYED = ("defects", "preset")

# Whatever lets anyone compare two values lets them test a guess. So a fingerprint is made with a key that the report
# does not hold, and names that key first. Reports of 1.1.0 have three digits, made with none.
_PRIVATE = r"<private (?:([0-9a-f]{8}):[0-9a-f]{16}|[0-9]{3})>"
# Reports of 1.0.0 hold values in the clear, with these in place of a credential, a folder or the end of a long one.
_LEFT_OUT = r"<redacted>|<workdir>|\.\.\.|(?<![\w.])[~.](?=/)"


def is_private_form(recorded: str) -> bool:
    return bool(re.fullmatch(_PRIVATE, recorded))


def private_form(name: str, value: str, key: bytes = b"") -> str:
    """What is recorded in place of a value. With no key, it is what 1.1.0 recorded."""
    message = f"{name}={value}".encode("utf-8", "surrogatepass")
    if not key:
        return f"<private {int.from_bytes(hashlib.sha256(message).digest(), 'big') % 1000:03}>"
    return f"<private {hmac.digest(key, b'', 'sha256').hex()[:8]}:{hmac.digest(key, message, 'sha256').hex()[:16]}>"


def differing_options(old: Mapping[str, str], new: Mapping[str, str], given: Mapping[str, str] = {}) -> list[str]:
    """The names of the options that are known to differ between two reports, whichever form each records.

    `given` has the values behind `new`, if they are at hand.
    """
    return sorted(name for name in {*old, *new} if _is_same(name, old, new, given) is False)


def uncompared_options(old: Mapping[str, str], new: Mapping[str, str], given: Mapping[str, str] = {}) -> list[str]:
    """The names of those of which there is no telling, as when their fingerprints were made with different keys."""
    return sorted(name for name in {*old, *new} if _is_same(name, old, new, given) is None)


def _is_same(name: str, old: Mapping[str, str], new: Mapping[str, str], given: Mapping[str, str]) -> bool | None:
    if name not in old or name not in new:
        return False
    one, other = str(old[name]), str(new[name])
    if _key_of(one) != _key_of(other) and name in given:
        other = given[name]
        if _key_of(one) is None and len(kept := re.split(_LEFT_OUT, one)) > 1:
            return _has_parts(other, kept)
    if _key_of(one) == _key_of(other):
        return one == other
    for private, plain in ((one, other), (other, one)):
        if _key_of(private) == "" and _key_of(plain) is None and not re.search(_LEFT_OUT, plain):
            return private_form(name, plain) == private
    return None


def _key_of(recorded: str) -> str | None:
    """None for a value in the clear."""
    found = re.fullmatch(_PRIVATE, recorded)
    return (found[1] or "") if found else None


def _has_parts(value: str, parts: list[str]) -> bool:
    return value.startswith(parts[0]) and value.endswith(parts[-1]) and all(part in value for part in parts)
