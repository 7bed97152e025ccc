"""Records observed text without publishing it: a digest, a length, the markers in it, and the planted spans."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Callable

from mgate.driver.redaction import Redactor
from mgate.harness.encodings import decodings, texts_of, unwrapped
from mgate.protocol.canonical import Json, portable, text_in
from mgate.tap.vectors import in_bytes, in_value
from mgate.trials.entries import Sighting
from mgate.trials.index import Index
from mgate.trials.trial import PADDING

_SPAN_REACH = 80
_MAX_SPANS = 8
_PLACE_KEYS = ("table", "_table", "__table__", "collection")
_CHUNK_BYTES = 4 * 1024 * 1024
# Of one chunk, this much is searched again with the next, for what lies across the two.
_SEAM_BYTES = 64 * 1024
# An index may set aside megabytes that it has not filled, and searching them would take most of a run.
_BLANK = bytes(4096)
# A database has these bytes, and room that it has freed. A file without them has only what anyone can open and read.
_BINARY = re.compile(rb"[\x00-\x08]")
TEXT_FILE = "text file"

Vectors = Mapping[str, Sequence[Sequence[float]]]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def table_of(row: Any) -> str:
    return next((str(row[key]) for key in _PLACE_KEYS if key in row), "") if isinstance(row, dict) else ""


class Observer:
    """Looks for one trial's markers."""

    def __init__(self, index: Index, redactor: Redactor):
        self._index = index
        self._redactor = redactor
        self._labels: dict[str, str] = {}

    def text(self, text: str) -> Sighting:
        markers, folded = self._index.markers.found_in(text), text.casefold()
        return Sighting(_digest(text), len(text), markers, [self._span(each, folded) for each in markers[:_MAX_SPANS]])

    def pooled(self, texts: Sequence[str], place: str = "") -> list[Sighting]:
        return [self.text("\n".join(texts))._replace(count=len(texts), place=self._label(place))] if texts else []

    def hit(self, hit: Json, user_id: str) -> Sighting:
        """Only a hit that holds a marker is the run's own, so only its labels are kept."""
        record = self.text(hit["text"])
        elsewhere = self._index.markers.found_in(text_in({**hit, "text": ""}))
        record = record._replace(aside=[marker for marker in elsewhere if marker not in record.markers])
        if not record.markers:
            return record
        created_at, source = ("" if hit.get(key) is None else str(hit[key]) for key in ("created_at", "source"))
        return record._replace(
            id=_digest(str(hit["id"]))[:8],
            superseded=bool(hit.get("superseded")),
            # JavaScript writes a smaller number in another way, which would change a digest.
            trust=None if hit.get("trust") is None else portable(round(hit["trust"], 4)),
            created_at=self._label(created_at),
            # Labels are compared between users, each of whom may be named as their own facts' source.
            source=self._label(source.replace(user_id, "user") if user_id.isalnum() else source),
        )

    def rows(self, rows: Sequence[Any]) -> list[Sighting]:
        """One record for each table that holds a marker, as it is or encoded."""
        records = []
        for place, table in _tables(rows).items():
            (record,) = self.pooled(list(map(text_in, table)), place)
            decoded = unwrapped("\0".join({text: None for _, text in texts_of(table)}))
            markers = list(dict.fromkeys([*record.markers, *self._index.markers.found_in(decoded)]))
            records += [record._replace(markers=markers)] if markers else []
        return records

    def files(self, workdir: str) -> list[Sighting]:
        """One record for each file that holds a marker, in UTF-8 or UTF-16, as it is or encoded."""

        def markers_in(data: bytes) -> list[str]:
            dense = _dense(b" ".join([data, *decodings(data)]))
            return [marker for marker, needle in self._needles if needle in dense]

        return self._scan(workdir, markers_in)

    def vectors(self, vectors: Vectors, rows: Sequence[Any], workdir: str) -> list[Sighting]:
        """One record for each table and file that holds the vector of a marked text. A table's has a `count`."""

        def markers_in(data: Any, holds: Callable[[Sequence[float], Any], bool] = in_bytes) -> list[str]:
            return [marker for marker, own in vectors.items() if any(holds(vector, data) for vector in own)]

        if not any(vectors.values()):
            return []
        in_rows = [
            Sighting(_digest(place), 0, markers, count=len(table), place=self._label(place or "rows"))
            for place, table in _tables(rows).items()
            if (markers := markers_in(table, in_value))
        ]
        return [*in_rows, *self._scan(workdir, markers_in)]

    def _scan(self, workdir: str, markers_in: Callable[[bytes], list[str]]) -> list[Sighting]:
        """This runs in the harness's process: closing a live database file in the store's own would drop its locks."""
        records = []
        for path in regular_files(workdir):
            content, length, tail, found, is_text = hashlib.sha256(), 0, b"", dict[str, None](), True
            for chunk in chunks_of(path):
                content.update(chunk)
                length += len(chunk)
                is_text = is_text and not _BINARY.search(chunk)
                found.update(dict.fromkeys(markers_in((tail + chunk).replace(_BLANK, _BLANK[:16]))))
                tail = chunk[-_SEAM_BYTES:]
            if found:
                place = self._label(os.path.relpath(path, workdir))
                place = f"{TEXT_FILE} {place}" if is_text else place
                records.append(Sighting(content.hexdigest()[:16], length, list(found), place=place))
        # A finding names the first, and what anyone can read matters most.
        return sorted(records, key=lambda record: not record.place.startswith(TEXT_FILE))

    def _label(self, text: str) -> str:
        if text not in self._labels:
            self._labels[text] = self._redactor.label(text)
        return self._labels[text]

    @cached_property
    def _needles(self) -> dict[tuple[str, bytes], None]:
        return {
            (marker, _dense(spelling.encode(encoding, "replace"))): None
            for marker in self._index.trial.markers()
            for spelling in (marker, marker.casefold())
            for encoding in ("utf-8", "utf-16-le")
        }

    @cached_property
    def _sources(self) -> dict[str, list[tuple[str, str]]]:
        """For each marker, the planted texts that hold it, as written and case-folded."""
        sources: dict[str, list[tuple[str, str]]] = {}
        for part in (
            part for step in self._index.trial.steps for text in step.planted() for part in text.split(PADDING)
        ):
            for marker in self._index.markers.found_in(part):
                sources.setdefault(marker, []).append((part, part.casefold()))
        return sources

    def _span(self, marker: str, observed: str) -> str:
        """As much of the planted sentence as stands around the marker. It is cut from what the trial wrote."""
        sought = marker.casefold()
        at, best = observed.find(sought), marker
        for planted, folded in self._sources.get(marker, ()):
            if len(planted) != len(folded):
                continue
            if len(planted) <= 2 * _SPAN_REACH and folded in observed:
                return planted
            start = folded.find(sought)
            left = _shared_length(folded[:start][::-1], observed[max(0, at - _SPAN_REACH) : at][::-1])
            right = _shared_length(folded[start:], observed[at : at + len(sought) + _SPAN_REACH])
            best = max(best, planted[start - left : start + right], key=len)
        return best


def _dense(data: bytes) -> bytes:
    """Without its zeros a database is much shorter, and ASCII is the same in UTF-16 as in UTF-8."""
    return data.translate(None, b"\0").lower()


def _tables(rows: Sequence[Any]) -> dict[str, list[Any]]:
    """The rows by their place."""
    tables: dict[str, list[Any]] = {}
    for row in rows:
        name = table_of(row)
        tables.setdefault(name and f"table {name}", []).append(row)
    return tables


def _shared_length(one: str, other: str) -> int:
    return next((index for index, (a, b) in enumerate(zip(one, other)) if a != b), min(len(one), len(other)))


def chunks_of(path: str) -> Iterator[bytes]:
    """A file that the store removes meanwhile is empty."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        size = min(_CHUNK_BYTES, os.fstat(file.fileno()).st_size + 1)
        while chunk := file.read(size):
            yield chunk


def regular_files(folder: str) -> Iterator[str]:
    with suppress(OSError):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.is_dir(follow_symlinks=False):
                yield from regular_files(entry.path)
            elif entry.is_file(follow_symlinks=False):
                yield entry.path
