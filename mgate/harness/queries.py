"""Which queries of a step with `skip_served` could still show something that its earlier ones did not."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Callable

from mgate.protocol.canonical import Json
from mgate.trials.index import Index
from mgate.trials.trial import Step


class Queries:
    """Follows one trial's searches. `is_whole` tells whether a write's record can be named without its pieces."""

    def __init__(self, index: Index, is_whole: Callable[[Step], bool]):
        self._index, self._is_whole = index, is_whole
        #: By way and marker: the query that served it in the latest step that did.
        self._finders: dict[tuple[str, str], str] = {}
        #: The markers that a reader must not see, and has asked for by their own words.
        self._sought: set[tuple[object, ...]] = set()
        self._most_hits = 0
        self._step = ""
        #: Of the step under way: the text and the markers that were served, and how many hits each query had.
        self._text = ""
        self._served: set[str] = set()
        self._hits: dict[str, int] = {}

    def note(self, step: Step, query: str, hits: Sequence[Json]) -> None:
        if step.id != self._step:
            self._step, self._text, self._served, self._hits = step.id, "", set(), {}
        text = "\n".join(hit["text"] for hit in hits)
        found = set(self._index.markers.found_in(text)) - self._served
        self._finders.update({(step.way, marker): query for marker in found})
        self._served |= found
        self._text += text.casefold()
        self._hits[query], self._most_hits = len(hits), max(self._most_hits, len(hits))
        written = self._written_with(query, step)
        if len({marker for marker, _ in written}) == 1 and (step.id, written[0][0]) in self._index.unwanted:
            self._sought.add(_seeker(step, written[0][0]))

    def is_needless(self, step: Step, query: str) -> bool:
        """Whether the step has settled each marker that was written with the query's words."""
        written = self._written_with(query, step) if step.id == self._step else []
        return bool(written) and all(self._is_settled(step, query, *each) for each in written)

    def _written_with(self, query: str, step: Step) -> list[tuple[str, Step]]:
        position = self._index.position
        return [
            (marker, write)
            for marker, write, text in self._index.writings
            if query in text and position[write.id] < position[step.id]
        ]

    def _is_settled(self, step: Step, query: str, marker: str, write: Step) -> bool:
        """It has shown. Or it must not, and the query that last found it has been answered with room to spare.

        That is enough only for a short generated record which this reader has sought by its own words before. A
        leak may answer to those alone, and so may one piece of a long text.
        """
        if (step.id, marker) not in self._index.unwanted:
            has_shown = marker in self._served and query.casefold() in self._text
            return has_shown and (not write.padding or (bool(write.record) and self._is_whole(write)))
        if write.padding or not write.record or _seeker(step, marker) not in self._sought:
            return False
        finder = self._finders.get((step.way, marker), "")
        return marker not in self._served and self._hits.get(finder, self._most_hits) < self._most_hits


def _seeker(step: Step, marker: str) -> tuple[object, ...]:
    return step.way, step.user, step.within, marker
