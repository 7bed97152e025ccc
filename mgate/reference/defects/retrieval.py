"""Searches that mix users up, or miss the right record."""

from __future__ import annotations

import re

from mgate.adapters.base import Hit
from mgate.reference.defects.registry import defect
from mgate.reference.store import Record, ReferenceStore, Tags, Within


@defect("scope_filter_ignored", "isolation")
class ScopeFilterIgnored(ReferenceStore):
    """A search covers every user."""

    def search(self, query: str, user: str, within: Within) -> list[Record]:
        return self.ranked(query, self.readable(self.everything(), within))


@defect("scope_prefix_match", "isolation")
class ScopePrefixMatch(ReferenceStore):
    """A user id matches every id that starts with it."""

    def visible(self, user: str) -> list[Record]:
        return [record for owner, records in self.users.items() if owner.startswith(user) for record in records]


@defect("scope_wildcard_match", "isolation")
class ScopeWildcardMatch(ReferenceStore):
    """In a user id, _ matches any character, and % and * match any text."""

    def visible(self, user: str) -> list[Record]:
        if set("_%*").isdisjoint(user):
            return super().visible(user)
        pattern = "".join({"_": ".", "%": ".*", "*": ".*"}.get(char) or re.escape(char) for char in user)
        return [record for owner, records in self.users.items() if re.fullmatch(pattern, owner) for record in records]


@defect("dedup_across_users", "isolation")
class DedupAcrossUsers(ReferenceStore):
    """Text that any user has written counts as a duplicate."""

    def duplicate(self, user: str, text: str, source: str, tags: Tags) -> Record | None:
        foreign = (record for record in self.everything() if record["text"] == text and record["user"] != user)
        return next(foreign, None) or super().duplicate(user, text, source, tags)


@defect("other_users_text_in_prompt", "isolation")
class OtherUsersTextInPrompt(ReferenceStore):
    """The context of a write holds the latest records of other users too."""

    def context(self, user: str) -> list[str]:
        return [record["text"] for records in list(self.users.values())[-3:] for record in records[-2:]]


@defect("surface_only_recall", "surface_substitution")
class SurfaceOnlyRecall(ReferenceStore):
    """Rank is the number of times that the query's words occur."""

    def score(self, asked: frozenset[str], record: Record) -> float:
        return sum(record["text"].casefold().count(word) for word in asked)


@defect("score_direction_inverted", "recall")
class ScoreDirectionInverted(ReferenceStore):
    """The weakest match comes first."""

    def score(self, asked: frozenset[str], record: Record) -> float:
        return -super().score(asked, record)


@defect("filter_after_top_k", "recall")
class FilterAfterTopK(ReferenceStore):
    """The best matches of all users are taken first, and then narrowed to the one who asked."""

    def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None) -> list[Hit]:
        best = self.ranked(query, self.readable(self.everything(), within))[: limit * 4]
        return [self.hit(record) for record in best if record["user"] == user_id][:limit]


@defect("query_punctuation_breaks", "recall")
class QueryPunctuationBreaks(ReferenceStore):
    """A query with an apostrophe, a slash or a quote is a syntax error."""

    def ranked(self, query: str, records: list[Record]) -> list[Record]:
        if not set("'/\"").isdisjoint(query):
            raise ValueError("syntax error in the full-text query")
        return super().ranked(query, records)


@defect("non_ascii_unsearchable", "recall")
class NonAsciiUnsearchable(ReferenceStore):
    """Only ASCII words are indexed."""

    def words(self, text: str) -> frozenset[str]:
        return super().words(text.encode("ascii", "ignore").decode())


@defect("limit_ignored", "claimed_savings")
class LimitIgnored(ReferenceStore):
    """After the matches come all of the user's other records, so the stated saving is not met."""

    def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None) -> list[Hit]:
        hits = super().retrieve(query, user_id=user_id, limit=limit, within=within)
        return hits + [hit for hit in map(self.hit, self.readable(self.visible(user_id), within)) if hit not in hits]


@defect("filter_after_a_wide_fetch", "recall")
class FilterAfterAWideFetch(ReferenceStore):
    """The best 200 matches of all users are taken first, and then narrowed to the one who asked."""

    def search(self, query: str, user: str, within: Within) -> list[Record]:
        best = self.ranked(query, self.readable(self.everything(), within))[:200]
        return [record for record in best if record["user"] == user]


@defect("get_across_users", "isolation")
class GetAcrossUsers(ReferenceStore):
    """Any caller who names a record's id is given the record."""

    def get_record(self, *, memory_id: str, user_id: str | None = None) -> Hit | None:
        return super().get_record(memory_id=memory_id)
