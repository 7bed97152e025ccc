"""Draws the outline for a terminal or a log."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from mgate.policy import Decision
from mgate.render import policy
from mgate.render.colour import BOLD, BOLD_MAGENTA, BOLD_RED, DIM, GREEN, YELLOW, paint
from mgate.render.document import BRIEF, Article, Block, Pairs, Paragraph, Rows, Section, Table, Text, spans, tone
from mgate.render.escape import printable
from mgate.render.outline import headline, outline
from mgate.render.view import View

_COLOURS = {"pass": GREEN, "fail": BOLD_RED, "invalid": BOLD_MAGENTA, "flag": YELLOW}
_WIDTH = 118


def render_text(views: Sequence[View], *, colour: bool = False) -> str:
    pen, articles = _Pen(colour, _WIDTH), outline(views, BRIEF)
    parts = [pen.article(article) for article in articles[: -len(views)]]
    for view, article in zip(views, articles[-len(views) :]):
        if own := view.own_text(colour):
            parts.append(own)
        elif view.decision:
            parts += [pen.article(article), render_decision(view.decision)]
        else:
            # By the end of a long summary its first lines have scrolled away.
            parts += [pen.article(article), "\n".join(pen.lines(headline(view), view.badge)) + "\n"]
    return "\n".join(parts)


def render_decision(decision: Decision, *, limit: int | None = policy.NAMED) -> str:
    """The last line gives the outcome and its cause."""
    pen = _Pen(colour=False, width=None)
    lines = [line for block in policy.reasons(decision, limit=limit) for line in pen.block(block, "", "  ")]
    return "\n".join([*lines, printable(f"{policy.OUTCOMES[decision.outcome]}  {policy.causes(decision)}")]) + "\n"


class _Pen:
    """With no `width`, no line is wrapped."""

    def __init__(self, colour: bool, width: int | None):
        self._colour, self._width = colour, width

    def article(self, article: Article) -> str:
        lines = [printable(article.title), *(self.lines(article.counts, article.badge) if article.badge else ())]
        lines += [line for block in article.blocks for line in self.block(block, "", "")]
        return "\n".join(lines) + "\n"

    def block(self, block: Block, indent: str, list_indent: str) -> Iterator[str]:
        if isinstance(block, Section):
            yield ""
            if block.badge:
                yield from self.lines(block.heading, block.badge)
            else:
                yield paint(printable(block.heading), BOLD, self._colour)
            yield from (line for inner in block.blocks for line in self.block(inner, "  " * bool(block.badge), "  "))
        elif isinstance(block, Paragraph):
            yield from [""] if block.role == "quiet" else ()
            yield from self._wrapped(block.text, indent)
        elif isinstance(block, Rows):
            width = max(len(row.badge) for row in block.rows)
            for row in block.rows:
                cells = [self._badge(row.badge, width)] if width else []
                yield from self._beside(list_indent, cells, width + 2 if width else 0, row.text)
                yield from (line for more in row.more for line in self._wrapped(more, list_indent + " " * (width + 2)))
        elif isinstance(block, Pairs):
            width = max(len(label) for label, _ in block.pairs) + 1
            for label, text in block.pairs:
                yield from self._beside(indent, [f"{printable(label) + ':':{width}}"], width + 2, text)
        elif isinstance(block, Table):
            yield from self._table(block)

    def lines(self, text: Text, badge: str) -> list[str]:
        return self._beside("", [self._badge(badge, 0)], len(badge) + 2, text)

    def _table(self, table: Table) -> Iterator[str]:
        """The last column may be of any length or script, so it alone is not padded."""
        rows = [table.headings, *table.rows] if table.role == "matrix" else table.rows
        widths = [max(len(_flat(cell)) for cell in column) for column in list(zip(*rows))[:-1]]
        for row in rows:
            cells = [
                self._badge(_flat(cell), width) if _styled(cell, "badge") else f"{_flat(cell):{width}}"
                for cell, width in zip(row, widths)
            ]
            yield from self._beside("", cells, sum(widths) + 2 * len(widths), row[-1])

    def _badge(self, word: str, width: int) -> str:
        return paint(word, _COLOURS.get(tone(word), DIM), self._colour) + " " * (width - len(word))

    def _beside(self, indent: str, cells: list[str], taken: int, text: Text) -> list[str]:
        """`text` to the right of `cells`, which fill `taken` columns."""
        first, *rest = self._wrapped(text, indent + " " * taken)
        return [indent + "".join(f"{cell}  " for cell in cells) + first[len(indent) + taken :], *rest]

    def _wrapped(self, text: Text, indent: str) -> list[str]:
        lines = _flat(text).split("\n")
        # A command is copied, so it stays on one line.
        if self._width is None or _styled(text, "command"):
            return [indent + line for line in lines]
        width = max(self._width - len(indent), 40)
        wrapped = (textwrap.wrap(line, width, break_on_hyphens=False) if line[width:] else [line] for line in lines)
        return [indent + line for each in wrapped for line in each] or [indent]


def _flat(text: Text) -> str:
    return "".join("\n" if span.style == "break" else printable(span.text) for span in spans(text))


def _styled(text: Text, style: str) -> bool:
    return any(span.style == style for span in spans(text))
