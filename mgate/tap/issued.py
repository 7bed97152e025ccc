"""The vectors that the tap gave out, so that they can be looked for in the store."""

from __future__ import annotations

import threading
from array import array
from collections.abc import Sequence

from mgate.tap.dialects.terms import Vector

# About 8,000 vectors of the usual size. The oldest are forgotten beyond this.
_MAX_BYTES = 48 * 1024 * 1024


class Issued:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        #: Each vector as 32-bit floats, with the case-folded texts for which it was given.
        self._texts: dict[bytes, set[str]] = {}
        self._size = 0

    def note(self, texts: Sequence[str], vectors: Sequence[Vector]) -> None:
        with self._lock:
            for text, vector in zip(texts, vectors):
                packed = array("f", vector).tobytes()
                known = self._forget(packed) | {text.casefold()}
                self._texts[packed] = known
                self._size += len(packed) + sum(map(len, known))
            while self._size > _MAX_BYTES:
                self._forget(next(iter(self._texts)))

    def _forget(self, packed: bytes) -> set[str]:
        texts = self._texts.pop(packed, set())
        self._size -= len(packed) + sum(map(len, texts)) if texts else 0
        return texts

    def of(self, marker: str) -> list[Vector]:
        """A model that reads only the start of a text can give two texts one vector. That is then neither's own."""
        sought = marker.casefold()
        with self._lock:
            return [array("f", key) for key, texts in self._texts.items() if all(sought in text for text in texts)]

    def nearest_to(self, text: str) -> Vector | None:
        sought = text.casefold()
        with self._lock:
            holders = [(len(each), key) for key, texts in self._texts.items() for each in texts if sought in each]
        return array("f", min(holders)[1]) if holders else None
