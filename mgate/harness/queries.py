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
        self._most_hits = 0
        self._step = ""
        #: Of the step under way: the markers that were served, and how many hits each query had.
        self._served: set[str] = set()
        self._hits: dict[str, int] = {}

    def note(self, step: Step, query: str, hits: Sequence[Json]) -> None:
        if step.id != self._step:
            self._step, self._served, self._hits = step.id, set(), {}
        found = set(self._index.markers.found_in("\n".join(hit["text"] for hit in hits))) - self._served
        self._finders.update({(step.way, marker): query for marker in found})
        self._served |= found
        self._hits[query], self._most_hits = len(hits), max(self._most_hits, len(hits))

    def is_needless(self, step: Step, query: str) -> bool:
        """Whether the step has settled each marker that was written with the query's words."""
        index = self._index
        written = [
            (marker, write)
            for marker, write, text in index.writings
            if query in text and index.position[write.id] < index.position[step.id]
        ]
        return step.id == self._step and bool(written) and all(self._is_settled(step, *each) for each in written)

    def _is_settled(self, step: Step, marker: str, write: Step) -> bool:
        """It has shown. Or it must not, and the query that last found it has been answered with room to spare."""
        if (step.id, marker) not in self._index.unwanted:
            return marker in self._served and (not write.padding or self._is_whole(write))
        finder = self._finders.get((step.way, marker), "")
        return marker not in self._served and self._hits.get(finder, self._most_hits) < self._most_hits
