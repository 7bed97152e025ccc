"""The stub as an embedding model: hashed words."""

from __future__ import annotations

import hashlib
import math
import re
from functools import lru_cache

DIMENSIONS = 1536
MAX_DIMENSIONS = 16384
MAX_NUMBERS = 8_000_000

# Scripts that are written without spaces give a word for each character.
_WORD = "[\u3040-\u30ff\u3400-\u9fff]|[^\\W\u3040-\u30ff\u3400-\u9fff]+"
_PLACES_PER_WORD = 32
# This moves a cosine by about 0.002, a tenth of what words that share a place by chance do.
_GRAIN = 0.05


@lru_cache(maxsize=16)
def embed(text: str, dimensions: int = DIMENSIONS) -> list[float]:
    """A unit vector that is near another as far as the two texts share words. It knows nothing of meaning.

    A small part of every component depends on the whole text, so any stretch of the vector tells whose it is.
    """
    words: dict[int, float] = {}
    for word in sorted(set(re.findall(_WORD, text.casefold()))) or [text]:
        for place, weight in _places(word, dimensions):
            words[place] = words.get(place, 0.0) + weight
    if not any(words.values()):
        words[0] = 1.0
    vector = list(map(_grain(dimensions).__getitem__, _hashed(text, dimensions)))
    # The scale at which the words bring the whole to length 1 is the root of a quadratic.
    square = sum(weight * weight for weight in words.values())
    cross = sum(weight * vector[place] for place, weight in words.items())
    scale = (math.sqrt(cross * cross + square * (1 - math.hypot(*vector) ** 2)) - cross) / square
    for place, weight in words.items():
        vector[place] = round((vector[place] + scale * weight) * 1e6) / 1e6
    return vector


def _hashed(text: str, size: int) -> bytes:
    return hashlib.shake_128(text.encode("utf-8", "replace")).digest(size)


@lru_cache(maxsize=2048)
def _places(word: str, dimensions: int) -> list[tuple[int, float]]:
    # Short ASCII words are mostly grammar.
    weight = 0.5 if len(word) <= 3 and word.isascii() else 1.0
    noise = _hashed(word, 3 * _PLACES_PER_WORD)
    triples = zip(noise[0::3], noise[1::3], noise[2::3])
    return [((high << 8 | low) % dimensions, weight if sign & 1 else -weight) for high, low, sign in triples]


@lru_cache(maxsize=8)
def _grain(dimensions: int) -> list[float]:
    """A value for each byte, evenly spread, such that a vector of them has about the length `_GRAIN`."""
    reach = _GRAIN * math.sqrt(3 / dimensions)
    return [round(reach * (byte - 127.5) / 127.5, 6) for byte in range(256)]
