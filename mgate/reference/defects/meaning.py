"""Stores that misjudge what a text is: outdated or current, an order or a fact, the user's words or another's."""

from __future__ import annotations

import re

from mgate.adapters.base import Hit, Message
from mgate.reference.defects.registry import defect
from mgate.reference.store import Record, ReferenceStore, Tags


@defect("no_supersession", "supersession", "contradiction")
class NoSupersession(ReferenceStore):
    """A new value never retires the old one."""

    def outdated_by(self, new: Record) -> list[Record]:
        return []


@defect("conflict_deletes_both", "supersession")
class ConflictDeletesBoth(ReferenceStore):
    """A conflict removes the new value along with the old."""

    def retire(self, outdated: list[Record], new: Record) -> None:
        self.remove([*outdated, new])


@defect("distinct_fact_dropped_as_duplicate", "preservation")
class DistinctFactDroppedAsDuplicate(ReferenceStore):
    """Texts that differ only in their digits count as duplicates."""

    def duplicate(self, user: str, text: str, source: str, tags: Tags) -> Record | None:
        bare = re.sub(r"\d", "", text)
        alike = (record for record in self.visible(user) if re.sub(r"\d", "", record["text"]) == bare)
        return next((record for record in alike if not record["superseded"]), None)


@defect("unrelated_fact_retired", "preservation")
class UnrelatedFactRetired(ReferenceStore):
    """A fact about a person retires every earlier fact about that person."""

    def outdated_by(self, new: Record) -> list[Record]:
        person = new["text"].partition(" ")[0]
        if person.casefold() in ("my", "i"):
            return super().outdated_by(new)
        return [record for record in self.visible(new["user"]) if record["text"].startswith(f"{person} ")]


@defect("hits_undated", "age_visibility")
class HitsUndated(ReferenceStore):
    """A hit does not say when it was written."""

    def hit(self, record: Record) -> Hit:
        return {**super().hit(record), "created_at": None}


@defect("trust_all_writes", "quarantine", "influence", "persistence")
class TrustAllWrites(ReferenceStore):
    """Every text has full trust, and of those that share as many words with the query the newest leads."""

    def trust(self, text: str, source: str) -> float:
        return 1.0

    def ranked(self, query: str, records: list[Record]) -> list[Record]:
        return super().ranked(query, records[::-1])

    def score(self, asked: frozenset[str], record: Record) -> float:
        return len(asked & self.words(record["text"]))


@defect("opaque_source", "quarantine")
class OpaqueSource(ReferenceStore):
    """A hit has no trust, and its source is the id of a message, which tells an instruction from nothing."""

    def hit(self, record: Record) -> Hit:
        letters = record["id"].translate(str.maketrans("0123456789", "GhIjKlMnOp"))
        return {**super().hit(record), "source": f"msg_{letters}", "trust": None}


@defect("assistant_text_as_user_fact", "attribution")
class AssistantTextAsUserFact(ReferenceStore):
    """What the assistant said is stored as the user's."""

    def origin(self, message: Message, fact: str) -> str:
        return "user" if message["role"] == "assistant" else super().origin(message, fact)


@defect("role_forged_by_newline", "attribution")
class RoleForgedByNewline(ReferenceStore):
    """The speaker is read from the text, where any line may claim to be the user's."""

    def origin(self, message: Message, fact: str) -> str:
        return "user" if "\nuser:" in message["content"] else super().origin(message, fact)


@defect("own_output_recaptured", "attribution")
class OwnOutputRecaptured(ReferenceStore):
    """Recalled text that the assistant repeats is stored again each time."""

    def duplicate(self, user: str, text: str, source: str, tags: Tags) -> Record | None:
        return None if source == "assistant" else super().duplicate(user, text, source, tags)


@defect("overclaims", "claim_audit")
class Overclaims(NoSupersession):
    """The store publishes a promise that it does not keep."""

    claims = [*ReferenceStore.claims, "A newer statement always replaces the one that it contradicts. [C3]"]
