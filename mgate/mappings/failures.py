"""Tells a server's refusal of an input from its breakdown. Only a refusal can leave a trial valid."""

from __future__ import annotations

import re

from mgate.stores.kit.web import ServerError
from mgate.stores.kit.web import blames_input as blames_input

#: The words by which any store tells of an outage, and of a bug of its own. The driver reads exceptions by them too.
OUTAGE = (
    r"(?i)time[d ]?[- ]?out|rate.?limit|too many requests|quota|unavailable|overloaded|bad gateway|deadline"
    r"|connect(?:ion)?[_ ]?(?:error|refused|reset|closed|aborted|failed|lost)|disconnected|broken ?pipe|fetch failed"
    r"|\bE(?:CONN|PIPE|NOTFOUND|NOSPC)|socket hang up|database is locked|no space left|disk (?:is )?full"
    r"|unauthori[sz]ed|authentication"
)
BUG = (
    r"(?:Key|Index|Attribute|Type|Name|Reference|Syntax|Range|Assertion|ZeroDivision|Recursion|Operational|Programming"
    r"|\bMemory|Unicode\w*|JSONDecode|Internal\w*|Server)Error|NullPointer|Traceback|NoneType|object has no attribute"
    r"|index out of range|Cannot read propert|is not a function|no such (?:table|column)"
    r"|(?i:\bpanic|(?:internal|unexpected) (?:server )?error)"
)
STATUS = r"(?i)(?:^|status(?:[ _]code)?|http(?: error)?|error code|answered|returned|error:)\W{0,3}([45]\d\d)\b"
# The official Python SDK gives no reason for an exception that a tool did not raise on purpose, and Python's text for
# a KeyError is the key alone.
_UNEXPLAINED = r"^Error executing tool [\w.-]+$|^Error( executing tool [\w.-]+)?: '\w+'$|\bOSError\b"
_NOTHING_THERE = re.compile(
    r"not[ _]found|does(n't| not) exist|\bno such\b|unknown (user|owner|project)|invalid page|page .*out of range"
    r"|\bno( \w+){1,3} (found|stored|exists?)\b|\bno (memor|record|result|entr|more\b)",
    re.I,
)
GONE = (404, 410)
_SHORTEST_QUOTE = 20


class Failure(ServerError):
    """A call failed, and `words` are what the server said."""

    def __init__(self, what: str, words: str, may_be_refusal: bool, status: int = 0) -> None:
        super().__init__(f"{what}: {words}", status)
        self.words, self.may_be_refusal = words, may_be_refusal

    def is_refusal(self, refused_if: tuple[str, ...], sent: list[str]) -> bool:
        """`sent` are mgate's own texts. A server may quote them, and they tell nothing of its health."""
        words = self.words.strip()
        for text in sent:
            words = words.replace(text, "") if len(text) > _SHORTEST_QUOTE else words
        if refused_if:
            return any(phrase in words for phrase in refused_if)
        statuses = map(int, re.findall(STATUS, words))
        broke = any(re.search(sign, words) for sign in (OUTAGE, BUG, _UNEXPLAINED))
        return self.may_be_refusal and not broke and all(map(blames_input, statuses))

    def says_nothing_is_there(self) -> bool:
        return self.status in GONE or (self.is_refusal((), []) and bool(_NOTHING_THERE.search(self.words)))
