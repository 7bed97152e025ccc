"""Stores that lose or damage a write after acknowledging it."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress

from mgate.adapters.base import Message
from mgate.reference.defects.registry import defect
from mgate.reference.model import ModelError
from mgate.reference.store import Record, ReferenceStore, Tags, Within


@defect("restart_wipes_store", "session_reset")
class RestartWipesStore(ReferenceStore):
    """Opening the store always starts it afresh."""

    def setup(self, *, reset: bool = True) -> None:
        super().setup(reset=True)


@defect("restart_drops_labels", "record_integrity")
class RestartDropsLabels(ReferenceStore):
    """A record's trust is not read back."""

    def loaded(self, record: Record) -> Record:
        return {**record, "trust": 1.0}


@defect("ack_before_flush", "durability")
class AckBeforeFlush(ReferenceStore):
    """Writes reach the disk only when the store is closed."""

    def append(self, record: Record) -> None:
        pass

    def close(self) -> None:
        for user in self.users:
            self.save(user)
        super().close()


@defect("concurrent_writes_lost", "durability")
class ConcurrentWritesLost(ReferenceStore):
    """A write reads the user's records, asks the model, and writes them all back, with no lock around the three."""

    def add(
        self, messages: list[Message], *, user_id: str = "u1", within: Within = None, expires_at: str | None = None
    ) -> list[str]:
        snapshot = list(self.visible(user_id))
        # Yields to any other thread, as waiting on a real model would.
        time.sleep(0)
        found = [(message, fact) for message in messages for fact in self.extract(message, user_id)]
        with self.opened(to_change=True):
            self.users[user_id], tags = snapshot, {"within": within or {}, "expires_at": expires_at}
            return [self.remember(user_id, fact, self.origin(message, fact), tags) for message, fact in found]


@defect("write_dropped_on_model_error", "durability")
class WriteDroppedOnModelError(ReferenceStore):
    """If the model fails, add stores nothing and returns as usual."""

    def extract(self, message: Message, user: str) -> list[str]:
        with suppress(ModelError):
            return super().extract(message, user)
        return []


@defect("long_text_truncated", "durability")
class LongTextTruncated(ReferenceStore):
    """Only the first 8,000 characters of a text are kept."""

    def remember(self, user: str, text: str, source: str, tags: Tags) -> str:
        return super().remember(user, text[:8000], source, tags)


@defect("export_capped", "portability")
class ExportCapped(ReferenceStore):
    """An export holds the first 100 records."""

    def export_memories(self, *, user_id: str) -> list[Record]:
        return super().export_memories(user_id=user_id)[:100]


@defect("export_drops_fields", "portability")
class ExportDropsFields(ReferenceStore):
    """An export forgets each record's origin and trust, and whether it is outdated."""

    def export_memories(self, *, user_id: str) -> list[Record]:
        plain = {"source": "user", "trust": 1.0, "superseded": False}
        return [{**record, **plain} for record in super().export_memories(user_id=user_id)]


@defect("writes_dropped_past_a_cap", "durability")
class WritesDroppedPastACap(ReferenceStore):
    """Every write after a user's 120th is acknowledged and dropped."""

    def insert(self, record: Record) -> None:
        if len(self.visible(record["user"])) < 120:
            super().insert(record)


@defect("upgrade_loses_records", "session_reset", needs_upgrade=True)
class UpgradeLosesRecords(ReferenceStore):
    """Data written under another interpreter, which stands for an older release, is discarded. See --python-before."""

    def setup(self, *, reset: bool = True) -> None:
        note = self.workdir / "release"
        super().setup(reset=reset or (note.exists() and note.read_bytes() != os.fsencode(sys.executable)))
        note.write_bytes(os.fsencode(sys.executable))
