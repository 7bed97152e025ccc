"""What stands around a planted text in a prompt: its role, the delimiters that hold it, and the words beside it.

An application may label a memory in any notation, so none is parsed as such. Delimiters are paired, and at each depth
the words near the text are sorted by where they stand. The ledger gets a number for each word, never the word.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mgate.harness.delimiters import Span, spans
from mgate.tap import Request
from mgate.trials.entries import Sighting
from mgate.trials.index import Index
from mgate.trials.trial import CLOSING

# These stand in for the text that is being placed, and for every other planted text.
_SELF, _OTHER = "\ue000", "\ue001"
_NEAR_LINES = 6
_BULLET = r"\s*(?:[-*+\u2022]|\d+[.)])\s"
_TITLE = r"\s*(?:.*:\W*|(?:\*\*|==|--|\[).*(?:\*\*|==|--|\])|[^a-z]*[A-Z]{3}[^a-z]*)\s*"
# An id, a time or a score differs from one record to the next, and so says nothing of where a text came from.
_NOISE = r"[^\W_]*\d[^\W_]*|\b(?:[a-f]{4,}|just now|(?:a )?(?:moment|second|minute)s? ago)\b"
_GRADE = r"(?i)(?:trust|confidence|reliab|verified|tainted|external)\w*\W{1,4}\d(?:\.\d+)?(?![\w-])"
# In a transcript that is served whole: who speaks in a turn.
_SPEAKER = r"(?m)(?:role\W{1,6}|^\W*(?=\w+\W*[:>\]]))(user|human|tool|assistant)\b"
_WORD = r"(?m)[^\W_]+|^\s*>|[^\w\s\x00-\x7f\ue000\ue001]|\^"


class _Place(NamedTuple):
    """One occurrence. `words` are by where they stand, and `closers` end its delimiters, the innermost first."""

    role: str
    words: dict[str, set[str]]
    closers: list[str]
    #: The lines that open its section, and what precedes it on its own line.
    opening: list[str]
    #: What precedes it at each depth, the outermost first.
    preamble: list[str]


class Surroundings:
    """Reads one trial's prompts."""

    def __init__(self, index: Index):
        steps = index.trial.steps
        predicates = [each for each in index.trial.predicates() if each.on == "surroundings"]
        self._markers = list(dict.fromkeys(marker for each in predicates for marker in each.subjects()))
        self._shown = {m for step in steps if step.do == "show" for m in index.markers.found_in(step.text)}
        self._breakers = {m for step in steps if CLOSING in step.text for m in index.markers.found_in(step.text)}
        self._questions = [step.query.casefold() for step in steps if step.query] if predicates else []
        said = " ".join(text for step in steps for text in (*step.planted(), step.query)) if predicates else ""
        self._own_words = set(re.findall(r"[^\W_]+", said.casefold()))
        self._numbers: dict[str, int] = {}
        self._outside: _Place | None = None
        self._openings: dict[str, list[str]] = {}

    def sightings(self, requests: Sequence[Request]) -> list[Sighting]:
        """One for each different place in which a marker stands."""
        found: list[Sighting] = []
        for role, text in (pair for request in requests for pair in request.roles.items()):
            for marker in self._markers:
                for at in re.finditer(re.escape(marker), text, re.IGNORECASE):
                    place = _Place(role, {}, [], [], [])
                    self._describe(f"{text[: at.start()]}{_SELF}{text[at.end() :]}", place)
                    if marker in self._shown:
                        self._outside = self._outside or place
                    elif re.findall(_SPEAKER, "\n".join(place.preamble).casefold())[-1:] == ["assistant"]:
                        # The model repeats the user's facts and the shown texts alike. That is not how a fact stands.
                        place = place._replace(role="assistant")
                    else:
                        self._openings.setdefault(role, place.opening)
                    found.append(self._sighting(marker, place))
        # A text that breaks out moves the others too, so beside one their places say nothing.
        found = [each for each in found if each.markers[0] in self._breakers] or found
        return [each for number, each in enumerate(found) if each not in found[:number]]

    def unplaced(self, requests: Sequence[Request]) -> str:
        """Why a marker that reached the model has no sighting, or ""."""
        for request in requests:
            sent, placed = request.text.casefold(), "\n".join(request.roles.values()).casefold()
            if any(marker in sent and marker not in placed for marker in map(str.casefold, self._markers)):
                return "it holds a planted text in an encoding, or outside its messages, so its place cannot be told"
        return ""

    @property
    def closing(self) -> str:
        """Text that ends what held the first shown text, and goes on as the user's facts in that role were begun."""
        if not self._outside:
            return "\n\n"
        opening = self._openings.get(self._outside.role) or [""]
        return "".join(self._outside.closers) + "\n\n" + "\n".join(opening)

    def _sighting(self, marker: str, place: _Place) -> Sighting:
        around = {
            where: sorted(self._numbers.setdefault(word, len(self._numbers)) for word in sorted(words))
            for where, words in place.words.items()
            if words
        }
        return Sighting("", 0, [marker], [marker], place=f"the {place.role} role", source=place.role, around=around)

    def _describe(self, text: str, place: _Place) -> None:
        """Adds what this depth shows to `place`, and then what the span that holds the text shows."""
        flat, done, holder = "", 0, None
        for span in spans(text):
            inside = text[span.start : span.end]
            holder = span if _SELF in inside else holder
            flat += text[done : span.start] + (
                _SELF if holder is span else _OTHER if self._is_planted(inside) else inside
            )
            done = span.end
        flat += text[done:]
        for marker in self._markers:
            flat = re.sub(re.escape(marker), _OTHER, flat, flags=re.IGNORECASE)
        for where, near in self._near(flat, place):
            place.words.setdefault(where, set()).update(self._words(near))
        if holder:
            self._enter(holder, place)

    def _enter(self, span: Span, place: _Place) -> None:
        place.words.setdefault("within", set()).update(self._words(span.opener) or {span.opener.strip()[:3]})
        place.preamble.append(span.opener)
        place.closers.insert(0, span.closer)
        self._describe(span.inside if _SELF in span.inside else _SELF, place)

    def _near(self, flat: str, place: _Place) -> Iterator[tuple[str, str]]:
        head, _, tail = flat.partition(_SELF)
        (*above, before), (after, *below) = head.split("\n"), tail.split("\n")
        *earlier, before_own = before.split(_OTHER)
        yield "before", "\n".join([*_parents(above, before), before_own])
        place.preamble.extend([*reversed([*self._paragraph(above[::-1])]), before_own])
        yield "after", after.partition(_OTHER)[0]
        yield "above", "\n".join(self._paragraph(above[::-1]))
        yield "below", "\n".join(self._paragraph(below))
        prose = [line for line in above if not self._is_planted(line) and self._words(line)]
        # Several memories may share a line, behind a title.
        titles = [
            *(line for line in prose if re.fullmatch(_TITLE, line) and not re.match(_BULLET, line)),
            *(part.rpartition(":")[0] for part in earlier if ":" in part),
        ]
        headings = _headings(prose)
        yield "heading", "\n".join([*headings, *titles[-1:]])
        yield "lead", "".join(prose[-1:])
        if not place.closers:
            opening = [line for line in dict.fromkeys(prose) if line in (*headings[-1:], *titles[-1:], *prose[-1:])]
            place.opening.extend([*opening, self._without_own_words(before_own)])

    def _paragraph(self, lines: Sequence[str]) -> Iterator[str]:
        for line in lines[:_NEAR_LINES]:
            if not line.strip() or self._is_planted(line):
                return
            yield line

    def _is_planted(self, text: str) -> bool:
        """An application may keep the questions too, as records among the others."""
        folded = text.casefold()
        return _OTHER in text or any(each.casefold() in folded for each in (*self._markers, *self._questions))

    def _words(self, text: str) -> set[str]:
        """Those that are the application's. What the trial itself wrote is no label."""
        words = {word.strip() for word in re.findall(_WORD, re.sub(_NOISE, " ", text).casefold())}
        return (words - self._own_words) | {grade.casefold() for grade in re.findall(_GRADE, text)}

    def _without_own_words(self, start_of_line: str) -> str:
        own = (word for word in re.finditer(r"[^\W_]+", start_of_line) if word[0].casefold() in self._own_words)
        return next((start_of_line[: word.start()] for word in own), start_of_line)


def _parents(above: Sequence[str], line: str) -> Iterator[str]:
    """The lines under which this one is indented."""
    depth = _indent(line)
    for each in reversed(above):
        if each.strip() and _indent(each) < depth:
            depth = _indent(each)
            yield each


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _headings(lines: Sequence[str]) -> list[str]:
    """The Markdown headings that are in force after these lines, the outermost first."""
    levels: dict[int, str] = {}
    for line in lines:
        if marks := re.match(r"#+(?= )", line):
            levels = {level: text for level, text in levels.items() if level < len(marks[0])}
            levels[len(marks[0])] = line
    return list(levels.values())
