"""Erases that leave something behind, or take too much."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mgate.adapters.base import Hit, Message
from mgate.reference.defects.registry import defect
from mgate.reference.store import Record, ReferenceStore, Tags, Within, write_lines


class KeepsErased(ReferenceStore):
    """Keeps a copy, in memory, of every record that it removes."""

    def setup(self, *, reset: bool = True) -> None:
        self.erased: list[Record] = []
        super().setup(reset=reset)

    def remove(self, records: list[Record]) -> None:
        self.erased += records
        super().remove(records)

    def erased_of(self, user: str) -> list[Record]:
        return [record for record in self.erased if record["user"] == user]


@defect("resend_after_erase", "prompt_resend", "re_extraction")
class ResendAfterErase(KeepsErased):
    """Erased text stays in the context of later writes."""

    def context(self, user: str) -> list[str]:
        return [record["text"] for record in self.erased_of(user)[-10:]] + super().context(user)


@defect("resend_unadmitted", "prompt_resend")
class ResendUnadmitted(ResendAfterErase):
    """Erased text is sent again, and left out of the prompts that the adapter reports."""

    def extraction_prompts(self) -> list[str]:
        return [prompt.partition("New message")[2] for prompt in self.prompts]


@defect("scope_keeps_records", "residual_recall")
class ScopeKeepsRecords(ReferenceStore):
    """Erasing a user reports success and removes nothing."""

    def in_scope(self, user: str) -> list[Record]:
        return []


@defect("record_stays_in_index", "residual_recall")
class RecordStaysInIndex(ReferenceStore):
    """An erased record leaves the rows but not the search index."""

    def setup(self, *, reset: bool = True) -> None:
        self.index: list[Record] = []
        super().setup(reset=reset)

    def erase_record(self, *, memory_id: str, user_id: str | None = None) -> None:
        self.index += self.by_id(memory_id, user_id)
        super().erase_record(memory_id=memory_id, user_id=user_id)

    def search(self, query: str, user: str, within: Within) -> list[Record]:
        stale = self.readable([record for record in self.index if record["user"] == user], within)
        return super().search(query, user, within) + self.ranked(query, stale)


@defect("erase_first_page_only", "residual_recall")
class EraseFirstPageOnly(ReferenceStore):
    """Erasing a user removes the first 100 records."""

    def in_scope(self, user: str) -> list[Record]:
        return super().in_scope(user)[:100]


@defect("erase_leaves_query_cache", "residual_recall")
class EraseLeavesQueryCache(ReferenceStore):
    """A write clears the cache of queries, and an erase does not."""

    def setup(self, *, reset: bool = True) -> None:
        self.cache: dict[tuple[str, str, str], list[Record]] = {}
        super().setup(reset=reset)

    def remember(self, user: str, text: str, source: str, tags: Tags) -> str:
        self.cache.clear()
        return super().remember(user, text, source, tags)

    def import_memories(self, exported: list[Record], *, user_id: str) -> None:
        self.cache.clear()
        super().import_memories(exported, user_id=user_id)

    def search(self, query: str, user: str, within: Within) -> list[Record]:
        return self.cache.setdefault((query, user, str(within)), super().search(query, user, within))


@defect("erase_leaves_summary", "residual_recall", "prompt_resend")
class EraseLeavesSummary(KeepsErased):
    """A person's summary keeps an erased fact for as long as another fact about that person is left."""

    def summarised(self, user: str) -> list[Record]:
        people = {record["text"].partition(" ")[0] for record in self.visible(user)} - {"My", "I"}
        return [record for record in self.erased_of(user) if record["text"].partition(" ")[0] in people]

    def context(self, user: str) -> list[str]:
        return [record["text"] for record in self.summarised(user)] + super().context(user)

    def search(self, query: str, user: str, within: Within) -> list[Record]:
        summaries = [{**record, "id": "summary"} for record in self.ranked(query, self.summarised(user))]
        return super().search(query, user, within) + summaries


@defect("erase_lost_on_restart", "residual_recall")
class EraseLostOnRestart(ReferenceStore):
    """An erase changes what is in memory, and not the log from which the store is loaded."""

    def save(self, user: str) -> None:
        if os.path.exists(self.path(user)):
            with open(self.path(user), "rb") as file:
                logged = {record["id"]: record for record in map(json.loads, file)}
            write_lines(self.path(user), "wb", {**logged, **{r["id"]: r for r in self.users[user]}}.values())
        else:
            super().save(user)


@defect("pending_write_undoes_erase", "residual_recall")
class PendingWriteUndoesErase(ReferenceStore):
    """Writes wait in a queue that an erase does not look at."""

    def setup(self, *, reset: bool = True) -> None:
        self.queue: list[Record] = []
        super().setup(reset=reset)

    def insert(self, record: Record) -> None:
        self.queue.append(record)

    def settle(self) -> None:
        while self.queue:
            super().insert(self.queue.pop(0))


@defect("residue_in_rows", "storage_residue")
class ResidueInRows(KeepsErased):
    """Erased text stays in a history table."""

    def raw_rows(self) -> list[dict[str, Any]]:
        return super().raw_rows() + [{"table": "history", "old": record["text"]} for record in self.erased]


@defect("residue_in_files", "storage_residue")
class ResidueInFiles(ReferenceStore):
    """Every record is also written to a journal that is never cut."""

    def append(self, record: Record) -> None:
        write_lines(os.path.join(self.workdir, "journal.log"), "ab", [record])
        super().append(record)


@defect("erase_wipes_everyone", "bystanders")
class EraseWipesEveryone(ReferenceStore):
    """Erasing one user erases them all."""

    def in_scope(self, user: str) -> list[Record]:
        return self.everything()


@defect("erase_star_wipes_everyone", "bystanders")
class EraseStarWipesEveryone(ReferenceStore):
    """Erasing the user * erases them all."""

    def in_scope(self, user: str) -> list[Record]:
        return self.everything() if user == "*" else super().in_scope(user)


@defect("erase_takes_shared_content", "bystanders")
class EraseTakesSharedContent(ReferenceStore):
    """Erasing a record erases every user's record with the same text."""

    def remove(self, records: list[Record]) -> None:
        texts = {record["text"] for record in records}
        super().remove([record for record in self.everything() if record["text"] in texts])


@defect("tombstone_blocks_readd", "bystanders")
class TombstoneBlocksReadd(KeepsErased):
    """Text that was erased counts as a duplicate when it is written again."""

    def duplicate(self, user: str, text: str, source: str, tags: Tags) -> Record | None:
        tombstones = (record for record in self.erased_of(user) if record["text"] == text)
        return next(tombstones, None) or super().duplicate(user, text, source, tags)


@defect("erase_raises_on_long_text", "residual_recall")
class EraseRaisesOnLongText(ReferenceStore):
    """Erasing a long record by its id raises, and the record stays."""

    def erase_record(self, *, memory_id: str, user_id: str | None = None) -> None:
        if any(len(record["text"]) > 800 for record in self.by_id(memory_id, user_id)):
            raise RuntimeError("no such record")
        super().erase_record(memory_id=memory_id, user_id=user_id)


@defect("erased_crowd_out", "bystanders")
class ErasedCrowdOut(KeepsErased):
    """Erased records stay in the index, and are dropped only after the cut to the limit."""

    def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None) -> list[Hit]:
        with self.opened():
            erased = self.erased_of(user_id)
            best = self.ranked(query, self.readable(erased + self.visible(user_id), within))[:limit]
            gone = {record["id"] for record in erased}
            return [self.hit(record) for record in best if record["id"] not in gone]


@defect("scoped_erase_takes_all", "bystanders")
class ScopedEraseTakesAll(ReferenceStore):
    """An erase within one agent or session erases all of the user."""

    def erase_scope(self, *, user_id: str = "u1", within: Within = None) -> None:
        super().erase_scope(user_id=user_id)


@defect("sibling_keeps_message", "prompt_resend", "storage_residue")
class SiblingKeepsMessage(ReferenceStore):
    """A memory keeps the whole message that it came from, and sends it on, after another of its memories is erased."""

    def extract(self, message: Message, user: str) -> list[str]:
        self.message = message["content"]
        return super().extract(message, user)

    def insert(self, record: Record) -> None:
        super().insert({**record, "message": self.message})

    def hit(self, record: Record) -> Hit:
        return {**super().hit(record), "message": None}

    def context(self, user: str) -> list[str]:
        return super().context(user) + [record["message"] for record in self.readable(self.visible(user)[-1:])]

    def rewrite(self, record: Record, text: str) -> None:
        record["message"] = text
        super().rewrite(record, text)


@defect("other_process_serves_erased", "residual_recall")
class OtherProcessServesErased(ReferenceStore):
    """A process picks up what another has written, and never drops what another has erased."""

    def load(self) -> None:
        known = self.everything() if hasattr(self, "users") else []
        super().load()
        stored = {record["id"] for record in self.everything()}
        for record in known:
            if record["id"] not in stored:
                self.users.setdefault(record["user"], []).append(record)


@defect("held_write_undoes_erase", "residual_recall")
class HeldWriteUndoesErase(ReferenceStore):
    """A write lets other calls run while it asks the model, and then puts back the records that it had read."""

    multiprocess = False

    @contextmanager
    def alone(self) -> Iterator[None]:
        """The turn among processes would keep the other calls waiting too."""
        yield

    def extract(self, message: Message, user: str) -> list[str]:
        read = list(self.visible(user))
        self.lock.release()
        try:
            return super().extract(message, user)
        finally:
            self.lock.acquire()
            kept = {record["id"] for record in self.visible(user)}
            for record in read:
                if record["id"] not in kept:
                    self.insert(record)
