"""What counts as a secret: the parts of a private value, their spellings, and text that looks like a credential."""

from __future__ import annotations

import base64
import html
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Callable
from urllib.parse import quote, quote_plus, unquote, unquote_plus

Span = tuple[int, int]

#: In the name of a variable or a setting.
SECRET_NAME = r"(?i)key|token(?!s|iz)|secret|passw|credential|authorization"
#: In the name of an option, or of a field inside one. A wrong guess costs less there, as the value is private anyway.
SECRET_OPTION = SECRET_NAME + r"|(?<![a-z])(?:auth|pass|passphrase|pwd?|pin|sig|signature|cookie)(?![a-z])"

_QUOTED = r""""(?:[^"\\]|\\.){1,4096}"|'(?:[^'\\]|\\.|''){1,4096}'"""
# `name=value`, `name: value` or `"name": "value"`, as in a connection string, a query, a header or JSON.
_FIELD = (
    rf"""(?<![\w-])([A-Za-z_][\w-]*)["']?(?: ?= ?|: |(?<=["']):)({_QUOTED}|\{{[^{{}}"]+\}}|[^\s;&,"'{{\[=][^\s;&]*)"""
)
_NAME = r"""(?<![\w-])[A-Za-z_][A-Za-z_-]*(?:=(?=[^=\s])|: |["']:|://)"""
_DELIMITER = r"""[\s;&,=:/\\@?#"'{}\[\]()|]"""
# What gives itself away by its form: a header's value, a query's, a well-known prefix.
_CREDENTIAL = (
    r"(?:(?<=Bearer )|(?<=Api-Key )|(?<=Token )|(?<=Basic ))[\w.~+/=-]{12,}"
    r"|(?i:(?<=key=)|(?<=token=)|(?<=secret=)|(?<=password=)|(?<=pwd=)|(?<=\bsig=))"
    r"""(?:'[^'\n]{1,200}'|"[^"\n]{1,200}"|[^&\s'"]+)"""
    r"|(?i:(?<=key )|(?<=token )|(?<=secret )|(?<=password ))(?=\S*[0-9])[\w.~+/=-]{12,}"
    r"|\b(?:sk|m0|ghp|hf)[-_][\w-]{16,}"
)
# A library that shortens a key in its message keeps this much of one end, or more.
_END = 8


def options_key() -> bytes:
    """The key of the fingerprints of private options: the one that the user names, or else this account's own."""
    if named := os.environ.get("MGATE_OPTIONS_KEY"):
        return os.fsencode(named)
    return _kept_key(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))


@cache
def _kept_key(folder: str) -> bytes:
    """Where none can be kept, one serves this process alone."""
    path, fresh = Path(folder, "mgate", "options.key"), os.urandom(32).hex().encode()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
            file.write(fresh)
    with suppress(OSError):
        return path.read_bytes().strip() or fresh
    return fresh


def credential_spans(text: str) -> Iterator[Span]:
    """Where a text holds what looks like a credential, whoever's it is."""
    yield from (found.span() for found in re.finditer(_CREDENTIAL, text))
    yield from _user_spans(text)


def _user_spans(text: str) -> Iterator[Span]:
    """The user and password of each URL. A password may hold `/` and `@`, so it reaches to the last `@`."""
    user = re.compile(r"://(?:[^/@:]*:|[^/@]+@)")
    for word in re.finditer(r"\S+", text) if "@" in text else ():
        end = text.rfind("@", *word.span())
        if end >= 0 and (found := user.search(text, word.start(), end + 1)):
            yield found.start() + len("://"), end


def passwords_in(value: str) -> set[str]:
    """The password of each URL in a value."""
    return {value[start:end].split(":", 1)[-1] for start, end in _user_spans(value)}


def credentials_in(value: str) -> set[str]:
    """The parts of a value that are certainly secret: a URL's password, and each field with a telling name."""
    found = set()
    for reading in _readings(value):
        found |= passwords_in(reading)
        found |= {_unquoted(part) for name, part in re.findall(_FIELD, reading) if re.search(SECRET_OPTION, name)}
    return {reading for part in found for reading in _readings(part)} - {""}


def parts_of(value: str) -> set[str]:
    """What a store might quote of a value, whatever its syntax. The names of its fields are left out."""
    found = set()
    for reading in _readings(value):
        found |= {reading, *map(_unquoted, re.findall(_QUOTED, reading))}
        found -= set(re.findall(r'"([\w-]+)" ?:', reading))
        found |= {_unquoted(part) for _, part in re.findall(_FIELD, reading)}
        # As in user/password, where the password may hold delimiters too.
        found |= set(re.split(_DELIMITER, reading, maxsplit=1)[1:])
        found |= set(re.split(_DELIMITER, re.sub(_NAME, " ", reading)))
    return {part for part in map(str.strip, found) if len(part) > 1 and re.search(r"\w", part)}


def ends_of(parts: Iterable[str]) -> set[str]:
    """The start and the end of each part that looks like a key."""
    keys = [part for part in parts if re.fullmatch(r"[\w.+/=-]{12,}", part) and re.search(r"[0-9]|.[A-Z]", part)]
    return {end for key in keys for end in (key[:_END], key[-_END:])}


def spellings(secret: str) -> set[str]:
    """A secret as a message may write it: escaped up to twice, as by `repr` inside JSON, or in base 64."""
    found = {secret}
    for _ in range(0 if secret.isascii() and secret.isalnum() else 2):
        found |= {escape(each) for each in found for escape in _ESCAPES}
    if len(secret) >= 6:
        found.add(base64.b64encode(_bytes(secret)).decode().rstrip("="))
    return found - {""}


def _readings(value: str) -> set[str]:
    """A value as it was given, and as a parser may have decoded it."""
    return {value, unquote(value), unquote_plus(value)}


def _unquoted(part: str) -> str:
    if len(part) < 2 or part[0] + part[-1] not in ('""', "''", "{}"):
        return part
    try:
        return str(json.loads(part)) if part[0] == '"' else re.sub(r"\\(.)|'(')", r"\1\2", part[1:-1])
    except ValueError:
        return part[1:-1]


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "replace")


_ESCAPES: tuple[Callable[[str], str], ...] = (
    lambda text: repr(text)[1:-1],
    # Beside a double quote, `repr` escapes the single ones.
    lambda text: repr(text + '"')[1:-2],
    lambda text: ascii(text)[1:-1],
    lambda text: repr(_bytes(text))[2:-1],
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: text.replace("/", "\\/"),
    lambda text: text.replace("'", "''"),
    lambda text: " ".join(text.split()),
    *(partial(quote, safe=kept, errors="replace") for kept in ("", "/", "!*'()")),
    partial(quote_plus, errors="replace"),
    html.escape,
)
