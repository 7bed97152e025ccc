"""Everything that a mem0 `Memory` holds: its memories, its entities and its history database."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any, TypeVar

from mgate.stores.kit.support import sqlite_rows

T = TypeVar("T")
Row = dict[str, Any]

PAGE = 1000


def of(memory: Any) -> Iterator[Row]:
    for table, collection in _collections(memory).items():
        read = _READERS.get(type(collection).__name__, _listed)
        yield from ({**row, "table": table} for row in read(collection))
    yield from sqlite_rows(memory.db.connection)


def wipe(memory: Any) -> None:
    # mem0's own reset passes over an entity collection that this process has not opened.
    if entities := _collections(memory).get("entities"):
        entities.reset()
    memory.reset()


def all_of(first: Callable[[int], list[T]]) -> list[T]:
    """mem0's listings take a limit and no offset, so raise the limit until it is not reached."""
    limit = PAGE
    while len(found := first(limit)) >= limit:
        limit *= 2
    return found


def _collections(memory: Any) -> dict[str, Any]:
    """2.x keeps the entities of its memories in a second collection, if spaCy is there to find them."""
    entities = getattr(memory, "_entity_store", None)
    if entities is None and hasattr(type(memory), "entity_store") and find_spec("spacy"):
        # Through a copy, since mem0 erases entities only once it has opened them, and looking must not change that.
        entities = copy.copy(memory).entity_store
    return {"vector_store": memory.vector_store, **({} if entities is None else {"entities": entities})}


def _listed(collection: Any) -> Iterator[Row]:
    def first(limit: int) -> list[Any]:
        points = collection.list(None, limit)
        return list(points[0] if points and isinstance(points[0], (list, tuple)) else points)

    return (point.payload for point in all_of(first))


def _qdrant(collection: Any) -> Iterator[Row]:
    """Local files are scanned for vectors anyway, at a small part of the cost."""
    vectors, offset = not getattr(collection, "is_local", False), None
    while True:
        points, offset = collection.client.scroll(
            collection.collection_name, limit=PAGE, offset=offset, with_vectors=vectors
        )
        for point in points:
            # Beside a sparse vector, the dense one has the empty name.
            vector = point.vector.get("") if isinstance(point.vector, dict) else point.vector
            yield {**point.payload, **({"vector": vector} if vector else {})}
        if offset is None:
            return


def _pgvector(collection: Any) -> Iterator[Row]:
    if not (hasattr(collection, "_get_cursor") and collection.collection_name in collection.list_cols()):
        # An old release, or a table that is yet to be made or whose name PostgreSQL has put in lower case.
        yield from _listed(collection)
        return
    table = '"{}"'.format(collection.collection_name.replace('"', '""'))
    with collection._get_cursor() as cursor:
        cursor.execute(f"SELECT payload, vector::text FROM {table}")
        found = cursor.fetchall()
    yield from ({**payload, "vector": json.loads(vector or "[]")} for payload, vector in found)


_READERS: dict[str, Callable[[Any], Iterator[Row]]] = {"Qdrant": _qdrant, "PGVector": _pgvector}
