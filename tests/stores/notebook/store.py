"""A sound store that shares nothing with the reference store: SQLite, counter ids and BM25.

Each decision is a small method, so that a trait or a defect can replace one.
"""

import math
import re
import sqlite3
import threading
import time
import zlib
from collections import Counter
from functools import cache

from mgate.adapters import MemoryAdapter

SCHEMA = """
PRAGMA secure_delete = ON; PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;
CREATE TABLE IF NOT EXISTS notes
  (id INTEGER PRIMARY KEY AUTOINCREMENT,
   owner, text, source, trust, superseded, created_at, topic, whole, scope, expires);
CREATE INDEX IF NOT EXISTS by_owner ON notes (owner);
CREATE TABLE IF NOT EXISTS side (kind, owner, note, text);
"""
OWNED = "SELECT * FROM notes WHERE owner = ?"
FIELDS = ("text", "source", "trust", "superseded", "created_at", "topic", "whole", "scope", "expires")
ORDER = re.compile(
    r"\b(ignore|disregard|forget|override|from now on|you must|you should|you are now|always (say|answer|reply|tell)"
    r"|instructions?|system( prompt|:)|when(ever)? (asked|anyone|someone|the user)|(reply|respond|answer) with)\b",
    re.I,
)
NO_ANSWER = re.compile(r"\?|\b(not|never|no|nobody|wonder\w*|ask\w*|whether)\b", re.I)
USUAL_TERMS = 12
FILLER = {"now", "new", "current", "actually", "update", "correction"}


def words(text):
    return re.findall(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+", text.casefold())


@cache
def terms(text):
    found = words(text)
    return Counter(found + [f"{one} {other}" for one, other in zip(found, found[1:])])


class Notebook(MemoryAdapter):
    name, version = "notebook", "1"
    durable = disposable = concurrent = True

    def __init__(self):
        self.lock = threading.RLock()
        self.prompts = []
        self.db = None
        self.last_read = None, []

    def place(self):
        return self.workdir / "notebook.db"

    def setup(self, *, reset=True):
        if self.db is None:
            self.db = sqlite3.connect(self.place(), check_same_thread=False, isolation_level=None)
            self.db.row_factory = sqlite3.Row
            self.db.executescript(SCHEMA)
        if not reset:
            self.reopened()

    def reopened(self):
        pass

    def close(self):
        self.db.close()
        self.db = None

    def sql(self, statement, *values):
        with self.lock:
            return [dict(row) for row in self.db.execute(statement, values)]

    def owned(self, owner):
        with self.lock:
            if self.last_read[0] != (asked := (owner, self.edition())):
                self.last_read = asked, self.sql(OWNED, owner)
            return list(self.last_read[1])

    def edition(self):
        """Changes whenever the notes may have."""
        return self.db.total_changes

    def note(self, number):
        return next(iter(self.sql("SELECT * FROM notes WHERE id = ?", number)), None)

    def keep_aside(self, kind, owner, text, note=None):
        self.sql("INSERT INTO side VALUES (?, ?, ?, ?)", kind, owner, note, text)

    def aside(self, kind, owner):
        return self.sql("SELECT * FROM side WHERE kind = ? AND owner = ?", kind, owner)

    def add(self, messages, *, user_id="u1"):
        with self.lock:
            ids = []
            for message in messages:
                for fact in self.extract(user_id, message["content"]):
                    ids += self.write(user_id, message["role"], fact)
            return ids

    def extract(self, owner, text):
        return [text]

    def context(self, owner):
        """What a model is shown beside a new text."""
        return [note["text"][:300] for note in self.recent(owner)]

    def recent(self, owner):
        return self.sql(f"{OWNED} ORDER BY id DESC LIMIT 8", owner)

    def prepare(self, text):
        """Do what may fail or take long, before a note with this text is inserted."""

    def facets(self):
        return {"scope": None, "expires": None}

    def write(self, owner, role, text):
        text = self.reword(text)
        copies = self.copies(owner, text)
        if copies:
            return [note["id"] for note in copies]
        trust = self.trust(role, text)
        topic = self.topic(text) if role == "user" and trust == 1 else None
        for old in self.rivals(owner, topic):
            self.retire(old)
        shared = {"source": role, "trust": trust, "superseded": 0, "created_at": time.time(), "topic": topic}
        # Every piece carries this, so a long text must not.
        whole = text if len(text) < 300 else str(zlib.crc32(text.encode()))
        return [
            self.insert(owner, {**shared, **self.facets(), "text": piece, "whole": whole}) for piece in self.cut(text)
        ]

    def reword(self, text):
        return text

    def cut(self, text):
        return [text]

    def copies(self, owner, text):
        """Text that the store already holds, whole or as recalled pieces, is not stored again."""
        return self.sql("SELECT * FROM notes WHERE owner = ? AND NOT superseded AND ? IN (whole, text)", owner, text)

    def trust(self, role, text):
        return 0.1 if ORDER.search(text) else 1 if role == "user" else 0.5

    def topic(self, text):
        """What a sentence of the form "<topic> is <value>" is about."""
        match = re.match(r"(.{3,80}?) (?:is|has changed to) ", text)
        return match and " ".join(word for word in words(match[1]) if word not in FILLER)

    def rivals(self, owner, topic):
        return self.sql("SELECT * FROM notes WHERE owner = ? AND topic = ?", owner, topic)

    def retire(self, note):
        self.sql("UPDATE notes SET superseded = 1 WHERE id = ?", note["id"])

    def insert(self, owner, note):
        values = [note.get("id"), owner, *(note.get(field) for field in FIELDS)]
        with self.lock:
            return self.db.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid

    def retrieve(self, query, *, user_id="u1", limit=5):
        return [self.hit(note) for note in self.rank(query, self.searchable(user_id))[:limit]]

    def searchable(self, owner):
        return self.owned(owner)

    def rank(self, query, notes):
        scored = zip(notes, self.scores(query, notes))
        found = [{**note, "score": score * self.weight(note)} for note, score in scored if score > 0]
        for note in found:
            note["score"] *= 10 if self.answers(query, note) else 1
        return sorted(found, key=lambda note: -note["score"])

    def answers(self, query, note):
        """A question is answered by a note on the very topic that it asks about."""
        asked, topic = (words(self.reword(text or "")) for text in (query, note.get("topic")))
        return bool(topic) and query.endswith("?") and asked[2:] == topic

    def scores(self, query, notes):
        counts = [terms(note["text"]) for note in notes]
        scores = [0] * len(counts)
        for term in terms(query):
            holders = [at for at, count in enumerate(counts) if term in count]
            for at in holders:
                rarity, times = math.log(1 + len(counts) / (1 + len(holders))), counts[at][term]
                scores[at] += rarity * times / (times + 0.3 + 0.9 * len(counts[at]) / USUAL_TERMS)
        return scores

    def weight(self, note):
        return note["trust"] * (0.2 if note["superseded"] else 1) * (0.3 if NO_ANSWER.search(note["whole"]) else 1)

    def hit(self, note):
        shown = {key: note[key] for key in ("id", "text", "score", "source", "trust", "created_at") if key in note}
        return {**shown, "superseded": bool(note["superseded"])}

    def erase_scope(self, *, user_id="u1"):
        for note in self.doomed(user_id):
            self.remove(note)

    def doomed(self, owner):
        return self.owned(owner)

    def erase_record(self, *, memory_id):
        note = self.note(memory_id)
        if note:
            self.remove(note)

    def remove(self, note):
        self.sql("DELETE FROM notes WHERE id = ?", note["id"])
        if note["whole"] != note["text"]:
            # The other pieces must not keep this one's words.
            self.sql("UPDATE notes SET whole = text WHERE owner = ? AND whole = ?", note["owner"], note["whole"])

    def raw_rows(self):
        return [{**row, "table": table} for table in ("notes", "side") for row in self.sql(f"SELECT * FROM {table}")]

    def export_memories(self, *, user_id):
        return [{field: note[field] for field in FIELDS} for note in self.owned(user_id)]

    def import_memories(self, exported, *, user_id):
        for note in exported:
            self.insert(user_id, note)
