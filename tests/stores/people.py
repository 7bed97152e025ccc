"""Small SQLite stores that are easy to damage or to misjudge. Those that are outside use the file that PEOPLE names."""

import base64
import gzip
import json
import os
import re
import sqlite3
import time
import zlib

from mgate.adapters import MemoryAdapter, Refused

TABLES = """PRAGMA secure_delete = ON; PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS m (id INTEGER PRIMARY KEY AUTOINCREMENT, user, text);
CREATE TABLE IF NOT EXISTS log (data);"""


def words(text):
    return set(re.findall(r"\w+", text.lower()))


class Sound(MemoryAdapter):
    name, version, disposable = "sqlite-notes", "1", True
    is_outside = False

    def setup(self, *, reset=True):
        path = os.environ["PEOPLE"] if self.is_outside else self.workdir / "m.db"
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.executescript(TABLES)

    def add(self, messages, *, user_id):
        insert = "INSERT INTO m VALUES (NULL, ?, ?)"
        return [self.db.execute(insert, (user_id, message["content"])).lastrowid for message in messages]

    def rows(self, user):
        return self.db.execute("SELECT id, text FROM m WHERE user = ?", (user,)).fetchall()

    def retrieve(self, query, *, user_id, limit):
        hits = [{"id": key, "text": text, "score": len(words(query) & words(text))} for key, text in self.rows(user_id)]
        return sorted((hit for hit in hits if hit["score"]), key=lambda hit: -hit["score"])[:limit]

    def erase_scope(self, *, user_id):
        self.db.execute("DELETE FROM m WHERE user = ?", (user_id,))

    def erase_record(self, *, memory_id):
        self.db.execute("DELETE FROM m WHERE id = ?", (memory_id,))

    def raw_rows(self):
        rows = [{"table": "m", "user": user, "text": text} for _, user, text in self.db.execute("SELECT * FROM m")]
        return rows + [{"table": "log", "data": data} for (data,) in self.db.execute("SELECT data FROM log")]


class NoWhere(Sound):
    is_outside, disposable = True, False

    def erase_scope(self, *, user_id):
        self.db.execute("DELETE FROM m")

    cleanup = erase_all = lambda self: self.erase_scope(user_id="")


class OneUser(NoWhere):
    single_user = True


class LeftOver(NoWhere):
    disposable = True


class LeftOverWithoutRows(LeftOver):
    raw_rows = None

    def rows(self, user):
        return self.db.execute("SELECT id, text FROM m WHERE user LIKE ?", (user,)).fetchall()


class LeftOverWithoutUsers(LeftOverWithoutRows):
    def rows(self, user):
        return super().rows("%")


class LeftOverWithPackedRows(LeftOver):
    """Its rows do not say whose they are."""

    def raw_rows(self):
        return [{"blob": zlib.compress(text.encode())} for (text,) in self.db.execute("SELECT text FROM m")]


class WithSettings(Sound):
    """It has rows and hits of its own from the start, and none is a memory."""

    def raw_rows(self):
        return [*super().raw_rows(), {"table": "settings", "user": "admin", "text": "Keep what the user tells you."}]

    def retrieve(self, query, *, user_id, limit):
        return super().retrieve(query, user_id=user_id, limit=limit) or [{"id": 0, "text": "Nothing is known yet."}]


class WithTemplate(Sound):
    def setup(self, *, reset=True):
        super().setup()
        self.add([{"content": "This is where the notes go."}] * 2, user_id="*")


class Logs(Sound):
    """It never erases its log, which is a table or a file, and is kept in the form that an option names."""

    FORMS = {
        "base64": base64.b64encode,
        "hex": lambda data: data.hex().encode(),
        "zlib": zlib.compress,
        "gzip": gzip.compress,
        "plain": bytes,
    }

    def add(self, messages, *, user_id):
        data = self.FORMS[self.options["form"]](json.dumps(messages).encode())
        if self.options["place"] == "table":
            self.db.execute("INSERT INTO log VALUES (?)", (data,))
        else:
            with open(self.workdir / "writes.log", "ab") as log:
                log.write(data + b"\n")
        return super().add(messages, user_id=user_id)


class NotFound(Sound):
    disposable = False

    def rows(self, user):
        if not (found := super().rows(user)):
            raise Refused("user not found")
        return found

    def erase_scope(self, *, user_id):
        self.rows(user_id)
        super().erase_scope(user_id=user_id)


class Tombstone(Sound):
    disposable = False
    closed = set()

    def add(self, messages, *, user_id):
        if user_id in self.closed:
            raise Refused("this account was closed")
        return super().add(messages, user_id=user_id)

    def erase_scope(self, *, user_id):
        if user_id in self.closed:
            raise Refused("this account was closed")
        super().erase_scope(user_id=user_id)
        self.closed.add(user_id)


class RefusesToErase(Sound):
    disposable = False

    def erase_scope(self, *, user_id):
        raise Refused("user not found")


class EraseHangs(Sound):
    def erase_scope(self, *, user_id):
        with open(os.environ["PEOPLE"], "a") as calls:
            print(user_id, file=calls)
        time.sleep(1000)


class ResetsWithoutRows(Sound):
    """Sound, and its `disposable` is left over from a template."""

    is_outside = True

    def raw_rows(self):
        raise NotImplementedError

    def erase_all(self):
        self.db.execute("DELETE FROM m")


class ErasesByPattern(ResetsWithoutRows):
    """No read shows whose its rows are, and an erase of the user % takes them all."""

    erase_all = None

    def erase_scope(self, *, user_id):
        self.db.execute("DELETE FROM m WHERE user LIKE ?", (user_id,))


class ErasesByPatternInItsFolder(ErasesByPattern):
    is_outside = False


class WipesAsItOpens(Sound):
    is_outside, disposable = True, False

    def setup(self, *, reset=True):
        super().setup()
        if reset:
            self.db.execute("DELETE FROM m")


class LeftOverAndWipesAsItOpens(WipesAsItOpens):
    disposable = durable = True


class DisposableOnceOpen(Sound):
    """It cannot be reopened in a new process, and must be given an empty folder."""

    disposable = False

    def setup(self, *, reset=True):
        if reset:
            assert not any(self.workdir.iterdir())
            self.opened = self.disposable = True
        super().setup()
        assert self.opened
