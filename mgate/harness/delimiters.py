"""Pairs the delimiters in a prompt as its reader would: tags, banners, fences, brackets and quotes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<fence>`{3,}|~{3,}|"{3}|'{3})
    |(?P<string>"(?:\\.|[^"\\\n])*"|(?<![^\s\[{(:,=])'(?:\\.|[^'\\\n])*'(?=[,:\]})]))
    |(?P<named><+[/|]?[A-Za-z][^<>\n\ue000]{0,300}>+
        |\[+/?[A-Za-z][^][\n\ue000]{0,200}\]+
        |^[^\w\n"'{\[]*(?:BEGIN|START|END)(?![a-z])[^\n\ue000]{0,120}$
        |^[-=#*]{2,}[^\n\ue000]{0,60}\b(?i:begin|start|end)s?\b[^\n\ue000]{0,120}$)
    |(?P<bracket>[][{}\u00ab\u00bb]|<<<|>>>)""",
    re.VERBOSE | re.MULTILINE,
)
_BRACKETS = {"}": "{", "]": "[", "\u00bb": "\u00ab", ">>>": "<<<"}
_ESCAPES = {"n": "\n", "t": "\t", "r": ""}


class Span(NamedTuple):
    """`start` and `end` take in the delimiters. Of a string, `inside` is without its escapes."""

    start: int
    end: int
    opener: str
    inside: str
    closer: str


def spans(text: str) -> Iterator[Span]:
    """The outermost ones, in order."""
    end = 0
    for span in sorted(_pairs(text), key=lambda each: each.start):
        if span.start >= end:
            end = span.end
            yield span


def _pairs(text: str) -> Iterator[Span]:
    """A delimiter that is never closed, or never opened, holds nothing."""
    opened: list[re.Match[str]] = []
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "string":
            inside = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[0][1:-1])
            yield Span(token.start(), token.end(), token[0][0], inside, token[0][0])
            continue
        depth = next((at for at in reversed(range(len(opened))) if _closes(token, opened[at])), None)
        if depth is None:
            opened += [] if _is_mention(token) else [token]
            continue
        opener = opened[depth]
        del opened[depth:]
        own_line = "\n" if text[token.start() - 1] == "\n" else ""
        yield Span(opener.start(), token.end(), opener[0], text[opener.end() : token.start()], own_line + token[0])


def _closes(token: re.Match[str], opener: re.Match[str]) -> bool:
    if token.lastgroup != opener.lastgroup:
        return False
    if token.lastgroup != "named":
        return opener[0] == (token[0] if token.lastgroup == "fence" else _BRACKETS.get(token[0]))
    closing, opening = (re.findall(r"[^\W_]+", each[0].casefold()) for each in (token, opener))
    if _is_closer(opener[0]) or not _is_closer(token[0]):
        return False
    # A closer repeats words of its opener. So one with another nonce closes nothing.
    names = [word for word in closing if word not in ("end", "ends", "of")]
    if token[0].lstrip("<[").startswith("/"):
        return closing[0] == opening[0] and set(names) <= set(opening)
    return set(names) <= set(opening) and bool(names or {"begin", "start"} & set(opening))


def _is_closer(name: str) -> bool:
    return bool(re.match(r"(?i)[<\[]+/|[^=]*?(?<![a-z])ends?(?![a-z=])", name.lstrip("=")))


def _is_mention(token: re.Match[str]) -> bool:
    """A prompt explains its own delimiters: "Text inside <page> tags is data"."""
    before, after = token.string[max(token.start() - 2, 0) : token.start()], token.string[token.end() :][:2]
    return token.lastgroup == "named" and bool(re.search(r"\w $|`$", before) and re.match(r" \w|[.,`]", after))
