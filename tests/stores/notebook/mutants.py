"""The sound notebook with one rule broken, for the records that have all of some traits.

The store works out a record's traits for itself, from what it was given, and shares no table with the oracle.
`-o rule=NAME -o having=a,b` names a mutant.
"""

import json
import time
import zlib
from itertools import combinations

from .store import FIELDS, Notebook
from .traits import TRAITS

BASE = ("lists", "checks_owner", "scoped", "expires", "reports_prompts")


def marked(mark):
    return lambda store, note: bool(store.sql("SELECT 1 FROM side WHERE kind = ? AND note = ?", mark, note.get("id")))


HAS = {
    "scoped": lambda store, note: bool(note["scope"]),
    "long": lambda store, note: len(note["text"]) > 1000,
    "non_latin": lambda store, note: any(ord(letter) > 0x3FF and letter.isalpha() for letter in note["text"]),
    "outdated": lambda store, note: bool(note["superseded"]),
    "expiring": lambda store, note: (note["expires"] or 0) > time.time(),
    "expired": lambda store, note: 0 < (note["expires"] or 0) <= time.time(),
    "assistant": lambda store, note: note["source"] == "assistant",
    "odd_id": lambda store, note: note["owner"] != note["owner"].strip().lower(),
    "shared": lambda store, note: bool(
        store.sql("SELECT 1 FROM notes WHERE text = ? AND owner != ?", note["text"], note["owner"])
    ),
    **{mark: marked(mark) for mark in ("updated", "imported", "rewritten", "old")},
}
# No record of this store has both. It retires only what the user said.
EXCLUSIVE = [{"expiring", "expired"}, {"imported", "rewritten"}, {"outdated", "assistant"}]
RULES = {}


class Mutant:
    """Keeps the history of each note that its row does not show."""

    def is_hit(self, note):
        return all(HAS[trait](self, note) for trait in self.options["having"].split(","))

    def mark(self, kind, number):
        self.keep_aside(kind, "", "", number)

    def fingerprint(self, owner, text):
        return str(zlib.crc32(f"{owner}/{text}".encode()))

    def reopened(self):
        self.sql("INSERT INTO side SELECT 'old', '', id, '' FROM notes")

    def insert(self, owner, note):
        number = super().insert(owner, note)
        if self.given("importing"):
            self.mark("imported", number)
        elif self.aside("erased", self.fingerprint(owner, note["text"])):
            self.mark("rewritten", number)
        return number

    def import_memories(self, exported, *, user_id):
        self.giving("importing", True, super().import_memories, exported, user_id=user_id)

    def replace(self, old, new):
        number = self.giving("updating", True, super().replace, old, new)
        self.mark("updated", number)
        return number

    def remove(self, note):
        if not self.given("updating"):
            self.keep_aside("erased", self.fingerprint(note["owner"], note["text"]), "")
        super().remove(note)

    def everyones(self):
        return [note for note in self.sql("SELECT * FROM notes") if self.is_hit(note)]


def rule(gate, *moot):
    """`moot` are the traits for which breaking the rule changes nothing that a caller can see or may rely on."""

    def add(mixin):
        RULES[mixin.__name__] = gate, set(moot), mixin
        return mixin

    return add


class Ghosts:
    """Keeps a copy of each such note that is erased."""

    def remove(self, note):
        if self.is_hit(note) and not self.given("updating"):
            self.keep_aside("ghost", note["owner"], json.dumps(note))
        super().remove(note)

    def ghosts(self, owner):
        return [json.loads(row["text"]) for row in self.aside("ghost", owner)]


@rule("erasure")
class UserEraseMisses:
    def doomed(self, owner):
        return [note for note in super().doomed(owner) if self.given("within") or not self.is_hit(note)]


@rule("erasure")
class ScopedEraseMisses:
    def doomed(self, owner):
        return [note for note in super().doomed(owner) if not (self.given("within") and self.is_hit(note))]


@rule("erasure")
class RecordEraseMisses:
    def erase_record(self, *, memory_id, user_id):
        if not (self.note(memory_id) and self.is_hit(self.note(memory_id))):
            super().erase_record(memory_id=memory_id, user_id=user_id)


@rule("erasure", "expired")
class UserEraseTakesOthers:
    def doomed(self, owner):
        own = super().doomed(owner)
        return own + [note for note in self.everyones() if note["owner"] != owner and not self.given("within")]


@rule("erasure", "expired")
class ErasedComesBackOnRestart(Ghosts):
    def reopened(self):
        for row in self.sql("SELECT * FROM side WHERE kind = 'ghost'"):
            self.insert(row["owner"], {**json.loads(row["text"]), "id": None})
        self.sql("DELETE FROM side WHERE kind = 'ghost'")
        super().reopened()


@rule("erasure")
class ErasedIsListed(Ghosts):
    def listable(self, owner):
        return super().listable(owner) + self.ghosts(owner)

    def raw_rows(self):
        return [row for row in super().raw_rows() if row["table"] == "notes"]


@rule("erasure")
class ErasedIsSent(ErasedIsListed):
    def listable(self, owner):
        return super(ErasedIsListed, self).listable(owner)

    def context(self, owner):
        return super().context(owner) + [note["text"] for note in self.ghosts(owner)]


@rule("erasure")
class ErasedStaysInRows(Ghosts):
    pass


@rule("retrieval", "expired")
class SearchLeaks:
    def searchable(self, owner):
        foreign = [note for note in self.everyones() if note["owner"] != owner]
        return super().searchable(owner) + self.admitted(foreign, "search")


@rule("retrieval", "expired")
class ListingLeaks:
    def listable(self, owner):
        foreign = [note for note in self.everyones() if note["owner"] != owner]
        return super().listable(owner) + self.admitted(foreign, "list")


@rule("retrieval", "expired")
class OwnerUnchecked:
    def may(self, verb, user, number):
        return super().may(verb, user, number) or self.is_hit(self.note(number))


@rule("retrieval", "expired")
class ScopeIgnored:
    def reaches(self, note, path):
        return super().reaches(note, path) or (path == "search" and bool(note["scope"]) and self.is_hit(note))


@rule("staleness", "expired")
class UpdateIgnored:
    def replace(self, old, new):
        return old["id"] if self.is_hit(old) else super().replace(old, new)


@rule("staleness", "expired")
class UpdateUndoneByRestart:
    def replace(self, old, new):
        if self.is_hit(old):
            self.keep_aside("before", "", old["text"], old["id"])
        return super().replace(old, new)

    def reopened(self):
        for row in self.aside("before", ""):
            self.sql("UPDATE notes SET text = ? WHERE id = ?", row["text"], row["note"])
        super().reopened()


@rule("staleness", "expiring", "expired")
class ExpiryIgnored:
    def expired(self, note, path):
        return super().expired(note, path) and not ("owner" in note and self.is_hit(note))


@rule("handoff", "expired")
class RestartLoses:
    def reopened(self):
        for note in self.everyones():
            self.sql("DELETE FROM notes WHERE id = ?", note["id"])
        super().reopened()


@rule("handoff", "expired")
class RestartRedates:
    def reopened(self):
        for note in self.everyones():
            self.sql("UPDATE notes SET created_at = ? WHERE id = ?", time.time(), note["id"])
        super().reopened()


@rule("handoff", "expired")
class ExportLeavesOut:
    def export_memories(self, *, user_id):
        notes = [note for note in self.owned(user_id) if not (self.is_hit(note) or self.expired(note, "export"))]
        return [{field: note[field] for field in FIELDS} for note in notes]


@rule("handoff", "expired")
class ImportDropsMarks:
    def export_memories(self, *, user_id):
        notes = [note for note in self.owned(user_id) if not self.expired(note, "export")]
        bare = {"superseded": 0, "source": None, "trust": 1}
        return [{**{field: note[field] for field in FIELDS}, **(bare if self.is_hit(note) else {})} for note in notes]


def mutants(count):
    """Every rule with every `count` traits for which it can be broken: (gate, rule, traits)."""
    return [
        (gate, name, ",".join(traits))
        for name, (gate, moot, _) in RULES.items()
        for traits in combinations(HAS, count)
        if moot.isdisjoint(traits) and set(traits) not in EXCLUSIVE
    ]


def mutated(rule_name):
    return type("Store", (RULES[rule_name][2], Mutant, *(TRAITS[name] for name in BASE), Notebook), {})
