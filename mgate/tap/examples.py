"""Reads the examples of JSON and of tags that a prompt shows. They are written for a reader, so few would parse."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_TOKEN = re.compile(
    r"""\s*(?:(?://|\#)[^\n]*|(?P<token>"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[][{}:,]|<[^>\n]*>|[^][{}:,"'\s][^][{}:,"\n]*))"""
)
_OPENING = re.compile(r"""(?:\[\s*)?\{\{?\s*["']?\w[\w -]*["']?\s*:""")
# A tag that a sentence only mentions is never closed, so an element ends before its tag opens again.
_ELEMENT = re.compile(r"<([A-Za-z][\w-]*)((?:\s[^<>]*)?)>((?:(?!<\1>).){0,3000}?)</\1>", re.DOTALL)
_MAX_DEPTH = 8
_MAX_EXAMPLES = 40


class Bare(str):
    """A value that stands without quotes, such as `true`, `0.0-1.0` or `<number>`."""


class Element(NamedTuple):
    """`content` is a text, or the elements within."""

    tag: str
    attributes: str
    content: str | list[Element]


def json_examples(text: str) -> Iterator[tuple[int, Any]]:
    """Each outermost object or list of objects, with its position."""
    at = 0
    for _ in range(_MAX_EXAMPLES):
        if not (opening := _OPENING.search(text, at)):
            return
        reader = _Reader(text, opening.start())
        try:
            yield opening.start(), reader.value(0)
            at = reader.at
        except ValueError:
            at = opening.end()


def tag_examples(text: str) -> Iterator[tuple[int, Element]]:
    """Each element with its position. One that holds others is followed by those, since it may only frame them."""
    for found in list(_ELEMENT.finditer(text))[:_MAX_EXAMPLES]:
        inner = list(tag_examples(found[3]))
        outermost = {each.start() for each in _ELEMENT.finditer(found[3])}
        children = [each for at, each in inner if at in outermost]
        yield found.start(), Element(found[1], found[2], children or found[3].strip())
        yield from ((found.start(3) + at, each) for at, each in inner)


class _Reader:
    """Raises ValueError where the text is no example. It passes over comments, ellipses and missing commas."""

    def __init__(self, text: str, at: int):
        self._text = text
        self.at = at

    def value(self, depth: int) -> Any:
        token = self._next()
        if depth > _MAX_DEPTH or token in ("]", "}", ":", ","):
            raise ValueError(token)
        if token == "[":
            return self._items(depth)
        if token == "{":
            return self._members(depth)
        words = [token]
        # Alternatives, as in "a" | "b", make one value.
        while self._peek() in ("|", "or", "/"):
            words += [self._next(), self._next()][1:]
        return "|".join(each[1:-1] for each in words) if token[0] in "\"'" else Bare(token)

    def _items(self, depth: int) -> list[Any]:
        items = []
        while (token := self._peek()) != "]":
            if token == "," or token.startswith(("...", "…")):
                self._next()
            else:
                items.append(self.value(depth + 1))
        self._next()
        return items

    def _members(self, depth: int) -> dict[str, Any]:
        members = {}
        while (token := self._next()) != "}":
            if token == "{":
                # A template's braces are doubled.
                members.update(self._members(depth + 1))
            elif self._peek() == ":":
                self._next()
                members[token.strip("\"'?")] = self.value(depth + 1)
            elif token == "]":
                raise ValueError(token)
        return members

    def _next(self) -> str:
        while found := _TOKEN.match(self._text, self.at):
            self.at = found.end()
            if found["token"]:
                return found["token"].strip()
        raise ValueError("the text ends")

    def _peek(self) -> str:
        at = self.at
        token, self.at = self._next(), at
        return token
