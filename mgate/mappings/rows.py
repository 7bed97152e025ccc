"""The rows in a server's own files: SQLite databases, and JSON Lines or other text."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from mgate.stores.kit.support import sqlite_rows

_SQLITE_HEADER = b"SQLite format 3\0"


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
