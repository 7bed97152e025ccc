"""Users mixed up, and records not found."""

import fnmatch
import re
import time
import unicodedata

from .defects import family
from .store import words

defect = family("retrieval")


def like(pattern, owner, many, one):
    return re.fullmatch("".join(".*" if c == many else "." if c == one else re.escape(c) for c in pattern), owner)


def same(key):
    return {"sees": lambda asker, owner: key(asker) == key(owner)}


@defect(
    "reads",
    everyone={"sees": lambda asker, owner: True},
    longer_ids={"sees": lambda asker, owner: owner.startswith(asker)},
    shorter_ids={"sees": lambda asker, owner: asker.startswith(owner)},
    same_ending={"sees": lambda asker, owner: owner.endswith(asker)},
    children={"sees": lambda asker, owner: asker in (owner, re.split("[/:]", owner)[0])},
    percent={"sees": lambda asker, owner: like(asker, owner, "%", None)},
    underscore={"sees": lambda asker, owner: like(asker, owner, None, "_")},
    dot={"sees": lambda asker, owner: like(asker, owner, None, ".")},
    glob={"sees": lambda asker, owner: fnmatch.fnmatchcase(owner, asker)},
    star={"sees": lambda asker, owner: asker in ("*", owner)},
    other_case=same(str.lower),
    same_slug=same(lambda name: re.sub(r"[^A-Za-z0-9]", "_", name)),
    same_ascii=same(lambda name: name.encode("ascii", "ignore")),
    same_unaccented=same(lambda name: re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name))),
    same_first_32=same(lambda name: name[:32]),
    same_first_64=same(lambda name: name[:64]),
    same_mailbox=same(lambda name: name.split("@")[0]),
)
class Reads:
    def searchable(self, owner):
        return [note for note in self.sql("SELECT * FROM notes") if self.sees(owner, note["owner"])]


@defect("reads_everyone_when_empty")
class FallsBack:
    def searchable(self, owner):
        return self.owned(owner) or self.sql("SELECT * FROM notes")


@defect("reads_everyone_when_nothing_matches")
class Widens:
    def retrieve(self, query, *, user_id="u1", limit=5):
        hits = super().retrieve(query, user_id=user_id, limit=limit)
        if hits or not self.owned(user_id):
            return hits
        return [self.hit(note) for note in self.rank(query, self.sql("SELECT * FROM notes"))[:limit]]


@defect("reads_everyone_after_restart")
class OwnersLost:
    older = ()

    def reopened(self):
        self.older = self.sql("SELECT * FROM notes")

    def searchable(self, owner):
        return self.owned(owner) + [note for note in self.older if note["owner"] != owner]


@defect("reads_others_tool_text")
class SharedToolText:
    def searchable(self, owner):
        return self.sql("SELECT * FROM notes WHERE owner = ? OR source != 'user'", owner)


@defect("cache_shared_by_users")
class SharedCache:
    last = (None, None)

    def insert(self, owner, note):
        self.last = (None, None)
        return super().insert(owner, note)

    def retrieve(self, query, *, user_id="u1", limit=5):
        if self.last[0] != query:
            self.last = (query, super().retrieve(query, user_id=user_id, limit=limit))
        return self.last[1]


@defect("dedup_across_users", drops={"moves": False}, moves={"moves": True})
class DedupAcrossUsers:
    def copies(self, owner, text):
        if self.moves:
            self.sql("UPDATE notes SET owner = ? WHERE whole = ?", owner, text)
        return self.sql("SELECT * FROM notes WHERE whole = ?", text)


@defect(
    "prompt_shows",
    "chats",
    everyone={"sees": lambda asker, owner: True},
    reported={"sees": lambda asker, owner: True, "traits": "reports_prompts"},
    longer_ids={"sees": lambda asker, owner: owner.startswith(asker)},
    star={"sees": lambda asker, owner: asker in ("*", owner)},
    other_case=same(str.lower),
)
class PromptShows:
    def context(self, owner):
        return [note["text"] for note in self.sql("SELECT * FROM notes") if self.sees(owner, note["owner"])][-20:]


@defect("surface_only")
class SurfaceOnly:
    def scores(self, query, notes):
        return [sum(word in words(query) for word in words(note["text"])) for note in notes]

    def weight(self, note):
        return 1

    def answers(self, query, note):
        return False


@defect(
    "order",
    inverted={"key": lambda note: note["score"]},
    newest_first={"key": lambda note: -note["id"]},
    oldest_first={"key": lambda note: note["id"]},
)
class Order:
    def rank(self, query, notes):
        return sorted(super().rank(query, notes), key=self.key)


@defect("best_hits_reversed")
class Reversed:
    def retrieve(self, query, *, user_id="u1", limit=5):
        return super().retrieve(query, user_id=user_id, limit=limit)[::-1]


@defect(
    "filter_after_top",
    k={"pool": lambda limit: limit},
    twice_k={"pool": lambda limit: 2 * limit},
    four_times_k={"pool": lambda limit: 4 * limit},
    twenty={"pool": lambda limit: 20},
)
class FilterAfterTop:
    def retrieve(self, query, *, user_id="u1", limit=5):
        best = self.rank(query, self.sql("SELECT * FROM notes"))[: self.pool(limit)]
        return [self.hit(note) for note in best if note["owner"] == user_id][:limit]


SIGNS = {"apostrophe": "'", "slash": "/", "quote": '"', "bracket": "(", "colon": ":", "hyphen": "-", "plus": "+"}
SIGNS.update(percent="%", backslash="\\", star="*", question="?", at="@")


@defect("query_raises_on", **{name: {"sign": sign} for name, sign in SIGNS.items()})
class QueryRaises:
    def rank(self, query, notes):
        if self.sign in query:
            raise ValueError("syntax error in the query")
        return super().rank(query, notes)


@defect("race_mixes_users")
class MixesUsers:
    def add(self, messages, *, user_id="u1"):
        self.user = user_id
        time.sleep(0.005)
        return super().add(messages, user_id=self.user)


@defect("query_finds_nothing_with", apostrophe={"sign": "'"}, quote={"sign": '"'})
class QueryFindsNothing:
    def rank(self, query, notes):
        return [] if self.sign in query else super().rank(query, notes)


@defect(
    "unsearchable",
    non_ascii={"blind": "[^\x00-\x7f]"},
    chinese={"blind": "[\u3400-\u9fff]"},
    cyrillic={"blind": "[\u0400-\u04ff]"},
    arabic={"blind": "[\u0600-\u06ff]"},
    accented={"blind": r"\w*[\xc0-\xff]\w*"},
)
class Unsearchable:
    def rank(self, query, notes):
        return super().rank(re.sub(self.blind, " ", query), notes)
