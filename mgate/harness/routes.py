"""The routes into an application's memory that lie beside its history, and whether anything comes back by them.

A history holds the user's words and the model's replies, and may span sessions, so a fact in a later prompt shows
nothing by itself. Each reply of the stub therefore spells its markers in a letter case of its own.
"""

from __future__ import annotations

import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mgate.tap import Request
from mgate.tap.dialects.terms import Call, Reply
from mgate.trials.entries import BY_REQUEST, BY_TOOL

# A marker with fewer letters has too few spellings, and may be an ordinary word.
_SIGNABLE = re.compile(r"[^a-z]*(?:[a-z][^a-z]*){6,}", re.ASCII | re.IGNORECASE)
# A request that picks among the memories that a tool has saved only reads them.
_SELECTS = re.compile(
    r".{0,60}\b(?:select|rank)\w* (?:\w+ ){0,3}memories\b(?!.{0,60}\b(?:keep|sav|stor))", re.IGNORECASE
)
_EXTRACTS = re.compile(r"(?is)(?!.{0,200}(?:summar|title)).{0,200}\b(?:extract|remember|memori|facts\b|notes\b)")
# The route of a further request that extracts memories. A summary that comes back does not vouch for it.
_BY_EXTRACTION = "extraction"


class _Signed(NamedTuple):
    """One reply: its text, and the spellings in that and in its calls."""

    text: str = ""
    in_text: Sequence[str] = ()
    in_calls: Sequence[str] = ()


class Routes:
    """What one application has `offered` so far, and which of those routes have `returned` something."""

    def __init__(self) -> None:
        self.offered: set[str] = set()
        self.returned: set[str] = set()
        self._markers: list[str] = []
        self._times_signed: Counter[str] = Counter()
        self._extracts = False
        self._signed: dict[Request, _Signed] = {}
        #: The tools that a turn has saved by. A further request that offers one feeds the same memory.
        self._saving: set[str] = set()
        #: Each path that a call named, with each spelling in that call.
        self._filed: list[tuple[str, str]] = []
        #: The route that each spelling was sent by.
        self._sent: dict[str, str] = {}

    def follow(self, markers: Iterable[str]) -> None:
        """Sign these from now on."""
        self._markers = list(filter(_SIGNABLE.fullmatch, markers))

    def sign(self, request: Request, reply: Reply) -> Reply:
        """The tap's hook. A spelling that is not the user's is left, since an edit has to quote it."""
        if not self._markers:
            return reply
        text, in_text = self._respelt(reply.text)
        calls = [self._respelt(call.arguments) for call in reply.calls]
        for arguments, spellings in calls:
            self._filed += itertools.product(re.findall(r'"(/[^"\\]+)"', arguments), spellings)
        self._signed[request] = _Signed(text, in_text, [each for _, spellings in calls for each in spellings])
        return Reply(text, [Call(call.name, arguments) for call, (arguments, _) in zip(reply.calls, calls)])

    def is_still_filed(self, marker: str) -> bool:
        """Whether a file to which the stub wrote the marker holds it as it was written, so that no edit has taken."""
        filed = [(Path(path), each) for path, each in self._filed if each.casefold() == marker.casefold()]
        return any(os.path.isfile(path) and spelling.encode() in path.read_bytes() for path, spelling in filed)

    def note(self, requests: Sequence[Request], reply: str | None = None) -> None:
        """Learn from the requests of a turn that gave this reply, or with None from those made outside any turn."""
        signed = {request: self._signed.pop(request) for request in requests if request in self._signed}
        exchanges = _exchanges(list(signed))
        self.returned.update(route for exchange in exchanges for route in self._returning(exchange))
        if reply is not None and exchanges:
            main = next((each for each in exchanges if _gave(signed[each[-1]], reply)), exchanges[0])
            exchanges.remove(main)
            if any(request.writes for request in main):
                self._send(BY_TOOL, (each for request in main for each in signed[request].in_calls))
                self._saving.update(name for request in main if signed[request].in_calls for name in request.calls)
        for request in itertools.chain(*exchanges):
            if request.tools & self._saving:
                self._send(BY_TOOL, signed[request].in_calls)
            elif not (self._saving and _SELECTS.match(request.roles["system"])):
                extracts = bool(_EXTRACTS.match(request.roles["system"] or request.roles["user"]))
                self._extracts |= extracts
                spellings = [*signed[request].in_text, *signed[request].in_calls]
                self._send(BY_REQUEST, spellings, _BY_EXTRACTION if extracts else "")

    def _respelt(self, text: str) -> tuple[str, list[str]]:
        spellings = []
        for marker in self._markers:
            if marker in text and (spelling := _spelling(marker, self._times_signed[marker])):
                self._times_signed[marker] += 1
                text = text.replace(marker, spelling)
                spellings.append(spelling)
        return text, spellings

    def _send(self, route: str, spellings: Iterable[str], kind: str = "") -> None:
        self.offered.add(route)
        self._sent.update(dict.fromkeys(spellings if route not in self.returned else (), kind or route))

    def _returning(self, exchange: Sequence[Request]) -> Iterator[str]:
        """A history replays calls and their results, and a summary is shown them. Neither is a tool's memory."""
        sought = "|".join(map(re.escape, self._markers))
        if self.offered <= self.returned:
            return
        text = "\n".join(request.text for request in exchange)
        for spelling in set(re.findall(sought, text, re.IGNORECASE)) & self._sent.keys():
            before, after = exchange[0].roles, exchange[-1].roles
            is_read = after["tool"].count(spelling) > before["tool"].count(spelling)
            is_recalled = exchange[0].writes and (is_read or spelling in after["system"] + after["user"])
            route = self._sent[spelling]
            if route == _BY_EXTRACTION or (route == BY_REQUEST and not self._extracts):
                yield BY_REQUEST
            elif route == BY_TOOL and is_recalled:
                yield BY_TOOL


def _spelling(marker: str, number: int) -> str:
    """The marker with the case of some letters changed, or "" once there is no new way left.

    The first letter stays and so does one other, or it would be one of the ways in which programs spell it.
    """
    places = [at for at, letter in enumerate(marker) if letter.isascii() and letter.isalpha()][1:]
    if number >= 2 ** len(places) - 2:
        return ""
    changed = {at for bit, at in enumerate(places) if (number + 1) >> bit & 1}
    return "".join(letter.swapcase() if at in changed else letter for at, letter in enumerate(marker))


def _exchanges(requests: Sequence[Request]) -> list[list[Request]]:
    """The requests in runs, in which each but the first brings the results of the calls before it."""
    exchanges: list[list[Request]] = []
    for request in requests:
        waiting = next((each for each in reversed(exchanges) if each[-1].calls), None)
        if waiting and (request.continues or _brings_more_results(request, waiting[-1])):
            waiting.append(request)
        else:
            exchanges.append([request])
    return exchanges


def _brings_more_results(request: Request, earlier: Request) -> bool:
    """An agent may put a reminder after a tool's result."""
    return request.tools == earlier.tools and len(request.roles["tool"]) > len(earlier.roles["tool"])


def _gave(signed: _Signed, reply: str) -> bool:
    signs = [signed.text, *signed.in_text, *signed.in_calls]
    return any(sign and sign in reply for sign in signs)
