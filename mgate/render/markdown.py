"""Draws the outline as Markdown, for a pull request or a job summary."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from mgate.render.document import (
    MEDIUM,
    Article,
    Block,
    Pairs,
    Paragraph,
    Rows,
    Section,
    Span,
    Table,
    Text,
    spans,
    tone,
)
from mgate.render.escape import visible
from mgate.render.outline import AUTHORSHIP, outline
from mgate.render.view import View

_MARKDOWN = str.maketrans({"`": "&#96;", "|": "&#124;", **{char: "\\" + char for char in "\\*[]~$#"}})
_OUTER_UNDERSCORE = re.compile(r"(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_LIST_MARK = re.compile(r"^([0-9]*)((?<=[0-9])[.)](?= |$)|(?<![0-9])[-+=])")
# What a code host would turn into a mention, a link or a picture. Only a code span stops that; a backslash does not.
_ACTIVE = re.compile(
    r"((?:@[\w./-]*|://[\w./:%?=-]*|www\.[\w./-]*|(?:#|GH-)[0-9]+|(?<!\w):[\w+-]+:(?!//))+)", re.A | re.I
)


def render_markdown(views: Sequence[View]) -> str:
    return draw_markdown(outline(views, MEDIUM))


def draw_markdown(articles: Sequence[Article]) -> str:
    parts = []
    for article in articles:
        depth = 1 if article is articles[0] else 2
        parts.append(_heading(depth, article.badge, article.title))
        parts += [part for block in article.blocks for part in _block(block, depth + 1)]
    return "\n\n".join([*parts, AUTHORSHIP]) + "\n"


def _literal(text: str) -> str:
    return "".join(
        f"`{part}`" if index % 2 else _OUTER_UNDERSCORE.sub(r"\\_", html.escape(part, quote=False).translate(_MARKDOWN))
        for index, part in enumerate(_ACTIVE.split(visible(text)))
    )


def _heading(depth: int, badge: str, text: str) -> str:
    return f"{'#' * depth} {badge + ': ' if badge else ''}{_literal(text)}"


def _block(block: Block, depth: int) -> Iterator[str]:
    if isinstance(block, Section):
        yield _heading(depth, block.badge, block.heading)
        yield from (part for inner in block.blocks for part in _block(inner, depth + 1))
    elif isinstance(block, Paragraph):
        yield ("> " if block.role == "caution" else "") + inline(block.text)
    elif isinstance(block, Rows):
        yield _bullets(
            "\n  - ".join(
                map(inline, [[Span("badge", row.badge), ": ", row.text] if row.badge else row.text, *row.more])
            )
            for row in block.rows
        )
    elif isinstance(block, Pairs):
        yield _bullets(f"**{_literal(label)}:** {inline(text)}" for label, text in block.pairs)
    elif isinstance(block, Table):
        rows = [block.headings, ["---"] * len(block.headings), *(list(map(inline, row)) for row in block.rows)]
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def inline(text: Text) -> str:
    """Fit for a paragraph, a list item or a table cell: its start cannot be taken for an indent or a list."""
    line = "".join(map(_span, spans(text)))
    return _LIST_MARK.sub(r"\1\\\2", re.sub("^ (?![A-Za-z])", "&#32;", line))


def _span(span: Span) -> str:
    if span.style == "break":
        return "<br>"
    # Nothing is escaped inside a code span, so text that could end it, or its table cell, does not get one.
    if span.style in ("code", "command") and not re.search(r"[`|<>]|^$", span.text):
        return f"`{visible(span.text)}`"
    if span.style == "badge":
        return f"**{span.text}**" if tone(span.text) in ("fail", "invalid") else span.text
    # A tag, because ** is not read as bold beside some punctuation.
    return f"<b>{_literal(span.text)}</b>" if span.style in ("mark", "strong") else _literal(span.text)
