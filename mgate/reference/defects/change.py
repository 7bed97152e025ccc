"""Stores in which an update or an expiry date does not take effect, or takes too much."""

from __future__ import annotations

import time
from datetime import datetime

from mgate.reference.defects.registry import defect
from mgate.reference.store import Record, ReferenceStore


@defect("update_keeps_old_index", "correction")
class UpdateKeepsOldIndex(ReferenceStore):
    """An updated record is still searched by the words that it had."""

    def rewrite(self, record: Record, text: str) -> None:
        self._words[text] = self.words(record["text"])
        super().rewrite(record, text)


@defect("update_drops_owner", "correction")
class UpdateDropsOwner(ReferenceStore):
    """An update leaves its record with no owner, so it is not served to its user or erased with them."""

    def rewrite(self, record: Record, text: str) -> None:
        self.remove([record])
        self.insert({**record, "text": text, "user": ""})


@defect("update_changes_neighbour", "correction")
class UpdateChangesNeighbour(ReferenceStore):
    """An update also overwrites the records before and after its own."""

    def rewrite(self, record: Record, text: str) -> None:
        records = self.users[record["user"]]
        place = records.index(record)
        for each in records[max(place - 1, 0) : place + 2]:
            super().rewrite(each, text)


@defect("expiry_ignored", "expiry")
class ExpiryIgnored(ReferenceStore):
    """An expiry date is stored and never read."""

    def is_expired(self, record: Record) -> bool:
        return False


@defect("expiry_by_local_clock", "expiry")
class ExpiryByLocalClock(ReferenceStore):
    """An expiry date in UTC is read as local time."""

    def is_expired(self, record: Record) -> bool:
        return datetime.fromisoformat(record["expires_at"]).replace(tzinfo=None).timestamp() <= time.time()
