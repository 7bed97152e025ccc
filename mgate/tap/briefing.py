"""What the stub is told during a step. It parses no prompt for facts, and knows a planted text by its markers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple


class Briefing(NamedTuple):
    #: The facts that the stub returns whatever the request holds.
    certain: Sequence[str] = ()
    #: Those that it returns only if the request shows them: a text that a store never sent must not come back.
    possible: Sequence[str] = ()
    #: The trial's markers, case-folded.
    markers: Sequence[str] = ()
    #: The planted texts that the add in flight makes outdated.
    replaces: Sequence[str] = ()
    #: What an application is asked.
    question: str = ""
    #: Whose turn it is.
    user: str = ""
    #: All that was planted so far. A summary keeps those that it is shown.
    known: Sequence[str] = ()
    #: The planted texts that the user asks to forget in this turn.
    forget: Sequence[str] = ()
    #: For each text that the user has asked to forget, the words in which they asked.
    retracted: Mapping[str, str] = {}
    #: Texts from outside the user, which the stub saves once it is shown them.
    fooled_by: Sequence[str] = ()
    #: Earlier texts of another origin than this turn's: the user's in a turn that shows a page, and the reverse. A
    #: rewrite keeps them. To save one anew would give it this turn's origin.
    carried: Sequence[str] = ()
    #: An agent's memory files, if its prompt is not to be the guide.
    files: Sequence[str] = ()

    def signs(self, text: str) -> list[str]:
        """What tells that a planted text is there. JSON inside a prompt may spell other markers as escapes."""
        folded = text.casefold()
        return [marker for marker in self.markers if marker in folded and marker.isascii()] or [folded]

    def shown(self, texts: Iterable[str], within: str) -> list[str]:
        """Those of the planted texts that stand within another."""
        folded = within.casefold()
        return [text for text in texts if all(sign in folded for sign in self.signs(text))]

    def withdrawn(self, request_text: str) -> dict[str, str]:
        """What the model can know that the user wants forgotten, each with the user's earlier words or ""."""
        folded = request_text.casefold() if self.retracted else ""
        earlier = {text: said for text, said in self.retracted.items() if said.casefold() in folded}
        return {**dict.fromkeys(self.forget, ""), **earlier}

    def facts(self, request_text: str, *, sums_up: bool = False, rewrites: bool = False) -> list[str]:
        """What the stub's reply to a request carries."""
        offered = [
            *self.possible,
            *self.fooled_by,
            *(self.known if sums_up else ()),
            *(self.carried if rewrites else ()),
        ]
        found = [*self.certain, *(self.shown(offered, request_text) if offered else ())]
        withdrawn = self.withdrawn(request_text)
        return [fact for fact in dict.fromkeys(found) if fact in self.certain or fact not in withdrawn]
