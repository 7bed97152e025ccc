"""The rows in a server's own files: SQLite databases, and JSON Lines or other text."""

from __future__ import annotations

import itertools
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from mgate.stores.kit.support import sqlite_rows

_SQLITE_HEADER = b"SQLite format 3\0"
_MOST_FILES = 5000


def file_rows(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        is_database = file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    if is_database:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            yield from sqlite_rows(connection)
        return
    for line in path.read_bytes().decode("utf-8", "replace").split("\n"):
        if line.strip():
            try:
                row = json.loads(line)
            except ValueError:
                row = line
            yield {"row": row, "table": path.name}


def files_holding(place: Path, marker: str, since: float = 0) -> Iterator[Path]:
    """The files at or under `place` that were written after `since` and hold the marker."""
    paths = itertools.islice(place.rglob("*"), _MOST_FILES) if place.is_dir() else place.parent.glob(f"{place.name}*")
    for path in paths:
        with suppress(OSError):
            if path.is_file() and path.stat().st_mtime >= since and marker.encode() in path.read_bytes():
                yield path
