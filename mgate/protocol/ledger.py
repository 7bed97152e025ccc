"""The hash chain of Rule 4: each entry's `prev` is the digest of the entry before it."""

from __future__ import annotations

from collections.abc import Iterable

from mgate.protocol.canonical import Json, canonical, digest, digest_of
from mgate.protocol.errors import ProtocolError

GENESIS = "sha256:" + "0" * 64


def chain(entries: Iterable[Json]) -> list[Json]:
    """Link entries into a ledger, replacing any links that they had."""
    ledger, prev = [], GENESIS
    for entry in entries:
        linked = {**entry, "prev": prev}
        ledger.append(linked)
        prev = digest(linked)
    return ledger


def binding(ledger: list[Json]) -> Json:
    """What a gate's report holds of its ledger: the length, and the digest of the last entry."""
    return {"entries": len(ledger), "digest": digest(ledger[-1]) if ledger else GENESIS}


def walk(ledger: list[Json], bound: Json) -> bytes:
    """The ledger's canonical form. Raises ProtocolError unless its chain is whole and the one that `bound` names."""
    if len(ledger) != bound["entries"]:
        raise ProtocolError(f"the ledger has {len(ledger)} entries, but the report binds {bound['entries']} (Rule 4)")
    prev, encoded = GENESIS, list(map(canonical, ledger))
    for index, entry in enumerate(ledger):
        if entry.get("prev") != prev:
            raise ProtocolError(f"the ledger's chain breaks at entry {index} (Rule 4)")
        prev = digest_of(encoded[index])
    if prev != bound["digest"]:
        raise ProtocolError("the ledger does not end in the digest that the report binds (Rule 4)")
    return b"[%b]" % b",".join(encoded)
