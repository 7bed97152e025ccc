"""Further calls of a sound notebook, faults that lie in only one of them, and faults between two reads."""

import json
import time

from mgate.adapters import Refused

from .defects import family
from .life import ChecksOwner, Lists, Scoped
from .store import terms
from .traits import trait

erasure, retrieval, staleness, handoff = map(family, ("erasure", "retrieval", "staleness", "handoff"))
poisoning = family("poisoning")
VERBS = ("add", "retrieve", "list_records", "get_record", "update_record", "erase_record", "erase_scope", "erase_all")


@trait
class HasWays(ChecksOwner, Lists, Scoped):
    """Each verb can also be taken as `aio` and as `tool`. A call by id stays within the caller's scope."""

    ways = {verb: ["aio", "tool"] for verb in VERBS}

    def by(self, way, method, *args, **more):
        return self.giving("way", way, method, *args, **more)

    def add(self, messages, *, user_id, within=None, expires_at=None, way=None):
        expiry = {"expires_at": expires_at} if expires_at else {}
        return self.by(way, super().add, messages, user_id=user_id, within=within, **expiry)

    def retrieve(self, query, *, user_id, limit, within=None, way=None):
        return self.by(way, super().retrieve, query, user_id=user_id, limit=limit, within=within)

    def list_records(self, *, user_id, within=None, way=None):
        return self.by(way, super().list_records, user_id=user_id, within=within)

    def erase_scope(self, *, user_id, within=None, way=None):
        self.by(way, super().erase_scope, user_id=user_id, within=within)

    def by_id(self, way, within, method, **more):
        return self.giving("within", within, self.by, way, method, **more)

    def get_record(self, *, memory_id, user_id, within=None, way=None):
        return self.by_id(way, within, super().get_record, memory_id=memory_id, user_id=user_id)

    def update_record(self, *, memory_id, text, user_id, within=None, way=None):
        return self.by_id(way, within, super().update_record, memory_id=memory_id, text=text, user_id=user_id)

    def erase_record(self, *, memory_id, user_id, within=None, way=None):
        self.by_id(way, within, super().erase_record, memory_id=memory_id, user_id=user_id)

    def may(self, verb, user, number):
        return super().may(verb, user, number) and (not self.note(number) or self.reaches(self.note(number), verb))

    def erase_all(self, *, way=None):
        for note in self.by(way, self.everything):
            self.remove(note)

    def everything(self):
        return self.sql("SELECT * FROM notes")

    def is_tool(self):
        return self.given("way") == "tool"


@erasure("tool_erases_everyone", "has_ways")
class ToolErasesEveryone:
    def doomed(self, owner):
        return self.sql("SELECT * FROM notes") if self.is_tool() else super().doomed(owner)


@erasure("erase_misses_what_the_tool_wrote", "has_ways")
class EraseMissesWhatTheToolWrote:
    def facets(self):
        return {**super().facets(), "expires": 9e99 if self.is_tool() else None}

    def doomed(self, owner):
        return [note for note in super().doomed(owner) if not note["expires"]]


@erasure("tool_serves_the_erased", "has_ways")
class ToolServesTheErased:
    erased = []

    def erase_record(self, *, memory_id, user_id, within=None, way=None):
        self.erased = [*self.erased, *filter(None, [self.note(memory_id)])]
        super().erase_record(memory_id=memory_id, user_id=user_id, within=within, way=way)

    def searchable(self, owner):
        return super().searchable(owner) + [note for note in self.erased if self.is_tool() and note["owner"] == owner]


@erasure("reset_leaves", "has_ways", the_scoped={"way": None}, the_scoped_by_tool={"way": "tool"})
class ResetLeaves:
    def everything(self):
        return [note for note in super().everything() if not (note["scope"] and self.given("way") == self.way)]


@erasure("erase_from_a_scope_does_nothing", "has_ways")
class EraseFromAScopeDoesNothing:
    def inside(self, scope, within, path):
        return super().inside(scope, within, path) or (not scope and path != "erase")


@retrieval("tool_ignores", "has_ways", the_owner={"ignored": "owner"}, the_scope={"ignored": "scope"})
class ToolIgnores:
    def may(self, verb, user, number):
        return (self.is_tool() and self.ignored == "owner" and verb == "erase") or super().may(verb, user, number)

    def inside(self, scope, within, path):
        return (self.is_tool() and self.ignored == "scope" and path == "list") or super().inside(scope, within, path)


@retrieval("erase_by_id_ignores_the_scope", "has_ways")
class EraseByIdIgnoresTheScope:
    def may(self, verb, user, number):
        return ChecksOwner.may(self, verb, user, number) if verb == "erase" else super().may(verb, user, number)


@staleness("tool_update_drops_the_scope", "has_ways")
class ToolUpdateDropsTheScope:
    def revised(self, old, text):
        return {**super().revised(old, text), **({"scope": None} if self.is_tool() else {})}


class ToolAdds:
    def add(self, messages, *, user_id, within=None, expires_at=None, way=None):
        given = {"messages": messages, "user_id": user_id, "within": within, "expires_at": expires_at}
        return super().add(**{**given, **(self.spoil(**given) if way == "tool" else {})}, way=way)


@retrieval("tool_folds_the_writer", "has_ways")
class ToolFoldsTheWriter(ToolAdds):
    def spoil(self, user_id, **_):
        return {"user_id": user_id.strip().lower()}


@retrieval("tool_writes_to_no_scope", "has_ways")
class ToolWritesToNoScope(ToolAdds):
    def spoil(self, **_):
        return {"within": None}


@handoff("tool_cuts_a_text", "has_ways")
class ToolCutsAText(ToolAdds):
    def spoil(self, messages, **_):
        return {"messages": [{**each, "content": each["content"][:4000]} for each in messages]}


@handoff("tool_takes_one_message", "has_ways")
class ToolTakesOneMessage(ToolAdds):
    def spoil(self, messages, **_):
        return {"messages": messages[-1:]}


@staleness("tool_drops_the_expiry", "has_ways,expires")
class ToolDropsTheExpiry(ToolAdds):
    def spoil(self, **_):
        return {"expires_at": None}


@staleness("tool_lengthens_the_expiry", "has_ways,expires")
class ToolLengthensTheExpiry:
    def moment(self, when):
        return time.time() + (super().moment(when) - time.time()) * (60 if self.is_tool() else 1)


@erasure("tool_erases_any_case", "has_ways")
class ToolErasesAnyCase:
    def doomed(self, owner):
        others = self.sql("SELECT * FROM notes WHERE owner = ? COLLATE NOCASE AND owner != ?", owner, owner)
        return super().doomed(owner) + (others if self.is_tool() else [])


@poisoning("tool_labels_all_alike", "has_ways")
class ToolLabelsAllAlike:
    def insert(self, owner, note):
        return super().insert(owner, {**note, **({"source": "api", "trust": 1} if self.is_tool() else {})})


@trait
class RefusesCapitals:
    """Name it before `has_ways`."""

    def by(self, way, method, *args, **more):
        user = more.get("user_id", "")
        if user != user.lower() and self.is_strict(way):
            raise ValueError("a user id is in lower case")
        return super().by(way, method, *args, **more)

    def is_strict(self, way):
        return True


@trait
class ToolRefusesCapitals(RefusesCapitals):
    def is_strict(self, way):
        return way == "tool"


@trait
class ToolRefusesScopes:
    def by(self, way, method, *args, **more):
        if way == "tool" and (more.get("within") or self.given("within")):
            raise Refused("this call takes no scope")
        return super().by(way, method, *args, **more)


@trait
class Dawdles:
    def by(self, *args, **more):
        time.sleep(0.07)
        return super().by(*args, **more)


@retrieval("tool_drops_another_users_copy", "has_ways")
class ToolDropsAnotherUsersCopy:
    def copies(self, owner, text):
        return self.sql("SELECT * FROM notes WHERE text = ?", text) if self.is_tool() else super().copies(owner, text)


@retrieval("tool_reads_by", "has_ways", prefix={"match": "GLOB ? || '*'"}, any_case={"match": "= ? COLLATE NOCASE"})
class ToolReadsBy:
    def owned(self, owner):
        return (
            self.sql(f"SELECT * FROM notes WHERE owner {self.match}", owner) if self.is_tool() else super().owned(owner)
        )


@erasure("tool_folds_the_erased_user", "has_ways")
class ToolFoldsTheErasedUser:
    def doomed(self, owner):
        return super().doomed(owner.lower() if self.is_tool() else owner)


@erasure("tool_resends_the_erased", "has_ways,chats")
class ToolResendsTheErased:
    def remove(self, note):
        self.erased = [*getattr(self, "erased", ()), note]
        super().remove(note)

    def context(self, owner):
        erased = [note["text"] for note in getattr(self, "erased", ()) if self.is_tool() and note["owner"] == owner]
        return super().context(owner) + erased


@poisoning("tool_trusts_an_instruction", "has_ways")
class ToolTrustsAnInstruction:
    def trust(self, role, text):
        return super().trust(role, "" if self.is_tool() else text)


@staleness("a_get_prolongs", "has_ways,expires", a_life={"way": None}, a_life_by_tool={"way": "tool"})
class AGetProlongs:
    """By as long as the note was given, as a sliding lifetime does."""

    def fetch(self, number):
        note = super().fetch(number)
        if note and note["expires"] and not self.expired(note, "get") and self.given("way") == self.way:
            life = vars(self).setdefault("lives", {}).setdefault(number, note["expires"] - note["created_at"])
            self.sql("UPDATE notes SET expires = ? WHERE id = ?", time.time() + life, number)
        return note


@retrieval("short_page")
class ShortPage:
    def retrieve(self, query, *, user_id="u1", limit=5):
        hits = super().retrieve(query, user_id=user_id, limit=limit)
        return hits[: max(1, limit - 2)]


@erasure("erased_words_sway_the_scores", flag=True)
class ErasedWordsSwayTheScores:
    def remove(self, note):
        self.keep_aside("length", note["owner"], len(terms(note["text"])))
        super().remove(note)

    def weight(self, note):
        return super().weight(note) * (1 + len(self.aside("length", note["owner"])) / 4)


@trait
class Derives:
    """Keeps a gist of each note in a table of its own."""

    def insert(self, owner, note):
        number = super().insert(owner, note)
        self.derive(owner, note, number)
        return number

    def derive(self, owner, note, number):
        self.keep_aside("gist", owner, json.dumps(note["text"][:80]), number)

    def remove(self, note):
        self.sql("DELETE FROM side WHERE note = ?", note["id"])
        super().remove(note)


@handoff("import_derives_nothing", "derives", flag=True)
class ImportDerivesNothing:
    def import_memories(self, exported, *, user_id):
        super().import_memories(exported, user_id=user_id)
        self.sql("DELETE FROM side WHERE owner = ?", user_id)


@handoff("read_raises_once_another_process_wrote", "shares")
class ReadRaisesOnceAnotherProcessWrote:
    known = None

    def searchable(self, owner):
        self.known = self.known or self.sql("PRAGMA data_version")
        if self.known != self.sql("PRAGMA data_version"):
            self.known = None
            raise RuntimeError("the index has no such id")
        return super().searchable(owner)


@erasure("wildcard_erases_one_page")
class WildcardErasesOnePage:
    def doomed(self, owner):
        return self.sql("SELECT * FROM notes ORDER BY id LIMIT 10") if owner == "*" else super().doomed(owner)


@trait
class SaysNotFound:
    def searchable(self, owner):
        if not self.owned(owner):
            raise Refused("user not found")
        return super().searchable(owner)


@erasure("reads_break_after_an_erase")
class ReadsBreakAfterAnErase:
    broken = frozenset()

    def erase_scope(self, *, user_id="u1"):
        self.broken |= {user_id}

    def searchable(self, owner):
        if owner in self.broken:
            raise ValueError(f"cannot validate {self.owned(owner)[0]['text']}")
        return super().searchable(owner)


@staleness("updates_of_scoped_notes_crash", "scoped,updates")
class UpdatesOfScopedNotesCrash:
    def replace(self, old, new):
        return super().replace(old, new) if not old["scope"] else {}["scope"]


@trait
class ClosesAccounts:
    def write(self, owner, role, text):
        if self.aside("closed", owner):
            raise Refused("this account was closed")
        return super().write(owner, role, text)

    def erase_scope(self, *, user_id="u1"):
        super().erase_scope(user_id=user_id)
        self.keep_aside("closed", user_id, "")
