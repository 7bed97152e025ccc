"""Small words that every command uses for the same things. They are plain text, and not yet escaped."""

from __future__ import annotations

from collections.abc import Iterable

from mgate.protocol.canonical import Json


def inflected(number: int, one: str, many: str = "") -> str:
    return one if number == 1 else many or f"{one}s"


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {inflected(number, one, many)}"


def listed(names: Iterable[str]) -> str:
    """Such as "a, b and c", with each name once."""
    distinct = list(dict.fromkeys(names))
    return " and ".join(filter(None, [", ".join(distinct[:-1]), *distinct[-1:]]))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith(".") else ".")


def title(suite: Json) -> str:
    subject = suite["reports"][0]["subject"]
    return f"{subject['name']} {subject['version']}"
