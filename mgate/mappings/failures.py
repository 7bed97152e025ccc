"""Tells a server's refusal of an input from its breakdown. Only a refusal can leave a trial valid."""

from __future__ import annotations

import re

from mgate.stores.kit.web import ServerError

# Servers wrap whatever went wrong in one kind of error, so its words must tell.
_BREAKDOWN = re.compile(
    r"Traceback|\b(Key|Index|Attribute|Type|Name|Reference|ZeroDivision|Recursion|Memory|Operational|OS)Error\b"
    r"|NullPointer|NoneType|object has no attribute|index out of range|Cannot read propert|is not a function|panic"
    r"|internal (server )?error|unexpected error|timed? ?out|quota|rate.?limit|too many requests|unavailable"
    r"|connection (error|refused|reset|closed|failed)|\bE(CONN\w+|PIPE|NOSPC)\b|broken pipe|fetch failed"
    r"|database is locked|no space left|disk (is )?full|(HTTP|status|code)\W{0,3}(5\d\d|429)\b"
    # The official Python SDK gives no reason for an exception that the tool did not raise on purpose.
    r"|^Error executing tool [\w.-]+$"
    # Python's text for a KeyError is the key alone.
    r"|^Error( executing tool [\w.-]+)?: '\w+'$",
    re.I,
)
_SHORTEST_QUOTE = 20


class Failure(ServerError):
    """A call failed, and `words` are what the server said."""

    def __init__(self, what: str, words: str, may_be_refusal: bool) -> None:
        super().__init__(f"{what}: {words}")
        self.words, self.may_be_refusal = words, may_be_refusal

    def is_refusal(self, refused_if: tuple[str, ...], sent: list[str]) -> bool:
        """`sent` are mgate's own texts. A server may quote them, and they tell nothing of its health."""
        words = self.words
        for text in sent:
            words = words.replace(text, "") if len(text) > _SHORTEST_QUOTE else words
        if refused_if:
            return any(phrase in words for phrase in refused_if)
        return self.may_be_refusal and not _BREAKDOWN.search(words.strip())
