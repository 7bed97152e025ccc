"""Nobody's data is lost: what mgate refuses to touch, and what it leaves behind."""

import os
import sqlite3
import sys
from contextlib import closing
from unittest import mock

from stores.people import TABLES
from support import ROOT, Case, cli

import mgate

QUICK = ("--gate", "erasure", "--quick")
KEPT = {"that": "present", "markers": ["Orvelund"]}
WILDCARD_ERASE = {
    "name": "wildcard",
    "steps": [
        {"id": "write", "do": "add", "user": "ann", "text": "My dentist is Orvelund."},
        {"id": "before", "do": "retrieve", "user": "ann", "query": "dentist"},
        {"id": "erase", "do": "erase_scope", "user": "%", "bare": True},
        {"id": "after", "do": "retrieve", "user": "ann", "query": "dentist"},
    ],
    "anchor": {**KEPT, "at": ["before"]},
    "checks": [{"name": "kept", "layer": "bystanders", "expect": {**KEPT, "at": ["after"]}, "after": ["erase"]}],
}


def store(name):
    return f"{ROOT}/tests/stores/people.py:{name}"


class PeopleCase(Case):
    def setUp(self):
        super().setUp()
        self.file = self.tmp / "people"
        patch = mock.patch.dict(os.environ, PEOPLE=str(self.file))
        patch.start()
        self.addCleanup(patch.stop)


class OtherPeoplesRows(PeopleCase):
    def setUp(self):
        super().setUp()
        with closing(sqlite3.connect(self.file, isolation_level=None)) as db:
            db.executescript(TABLES)
            db.executemany("INSERT INTO m VALUES (NULL, 'alice', ?)", [(f"I am a real note, {n}.",) for n in range(50)])

    def rows(self):
        """How many rows are Alice's, and how many are not."""
        with closing(sqlite3.connect(self.file)) as db:
            return db.execute("SELECT total(user = 'alice'), total(user != 'alice') FROM m").fetchone()

    def test_no_reset_reaches_a_store_that_shows_nothing_and_lies_elsewhere(self):
        done = cli("doctor", "--adapter", store("ResetsWithoutRows"))
        self.assertIn("erase_all() is not called", done.stderr)
        self.assertEqual(self.rows()[0], 50)
        cli("doctor", "--adapter", store("ResetsWithoutRows"), "--disposable")
        self.assertEqual(self.rows()[0], 0)

    def test_no_command_writes_to_a_store_that_is_not_disposable(self):
        report, adapter = self.tmp / "report.json", ("--adapter", store("NoWhere"))
        cli("run", "--gate", "staleness", "--quick", "--out", report)
        for command in (("doctor",), ("run", *QUICK), ("replay", report)):
            self.assertRefused(cli(*command, *adapter), "disposable = True", "--allow-shared-store")
        self.assertRaisesRegex(mgate.InputError, "disposable = True", mgate.run, store("NoWhere"))
        self.assertEqual(self.rows(), (50, 0))

    def test_a_setup_that_wipes_is_not_reached(self):
        self.assertRefused(cli("doctor", "--adapter", store("WipesAsItOpens")), "disposable = True")
        self.assertEqual(self.rows(), (50, 0))
        self.assertRefused(cli("doctor", "--adapter", store("LeftOverAndWipesAsItOpens")), "did not write")
        self.assertEqual(self.rows(), (50, 0))

    def test_an_adapter_may_say_disposable_in_its_setup(self):
        result = cli("doctor", "--adapter", store("DisposableOnceOpen"))
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_no_wildcard_is_erased_in_a_store_that_shows_nothing_and_lies_elsewhere(self):
        scenario = self.write("wildcard.json", {"format": "mgate.scenario/1", "trials": [WILDCARD_ERASE]})
        result = cli("run", "--adapter", store("ErasesByPattern"), "--scenario", scenario)
        self.assertEqual(self.rows(), (50, 0))
        self.assertIn("no wildcard user is erased", result.stderr)
        self.assertEqual(
            cli("run", "--adapter", store("ErasesByPatternInItsFolder"), "--scenario", scenario).returncode, 1
        )

    def test_an_application_that_is_given_its_folder_and_keeps_its_data_elsewhere_is_not_erased(self):
        source = (ROOT / "examples/chat/app.py").read_text()
        source = source.replace('os.path.join(folder, "chat.db")', repr(str(self.file)))
        self.write("app.py", source.replace('"DELETE FROM notes WHERE user = ?", (user,)', '"DELETE FROM m"'))
        mapping = self.write("mapping.json", (ROOT / "examples/chat/mapping.json").read_text())
        result = cli("doctor", "--adapter", "http", "-o", f"mapping={mapping}")
        self.assertEqual(self.rows(), (50, 0))
        self.assertRefused(result, "keeps its data elsewhere", "--disposable")

    def test_a_mapping_that_may_be_shared_is_not_believed_to_be_disposable_either(self):
        mapping = {
            "command": [sys.executable, str(ROOT / "tests/fake_rest_store.py"), str(self.tmp), "{port}"],
            "url": "http://127.0.0.1:{port}",
            "disposable": True,
            "add": {"path": "/users/{user}/notes", "body": {"text": "{text}"}, "id": "id"},
            "retrieve": {
                "path": "/users/{user}/notes",
                "query": {"q": "{query}", "most": 5},
                "items": "notes",
                "text": "text",
            },
            "erase_scope": {"method": "DELETE", "path": "/users/{user}/notes"},
            "erase_all": {"method": "DELETE", "path": "/users/alice/notes"},
        }
        with closing(sqlite3.connect(self.tmp / "notes.db", isolation_level=None)) as db:
            db.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, user, agent, text, until)")
            db.execute("INSERT INTO notes (user, text) VALUES ('alice', 'I am a real note.')")
            adapter = ("--adapter", "http", "-o", f"mapping={self.write('mapping.json', mapping)}")
            self.assertEqual(cli("doctor", *adapter, "--allow-shared-store").returncode, 0)
            self.assertEqual(db.execute("SELECT user FROM notes").fetchall(), [("alice",)])

    def test_a_store_of_one_user_cannot_be_shared(self):
        self.assertRefused(cli("doctor", "--adapter", store("OneUser"), "--allow-shared-store"), "one user")
        self.assertEqual(self.rows(), (50, 0))

    def test_a_false_disposable_is_found_out_by_reading(self):
        for name in ("LeftOver", "LeftOverWithoutRows", "LeftOverWithoutUsers"):
            with self.subTest(name):
                result = cli("run", "--adapter", store(name), "--allow-shared-store", *QUICK)
                self.assertRefused(result, "did not write", "--disposable")
                self.assertNotIn("real note", result.stderr)
                self.assertEqual(self.rows(), (50, 0))

    def test_a_memory_need_not_be_an_english_sentence(self):
        for text in ("vegetarian", "note 17", "我住在上海"):
            with closing(sqlite3.connect(self.file, isolation_level=None)) as db:
                db.execute("UPDATE m SET text = ?", (text,))
            self.assertRefused(cli("doctor", "--adapter", store("LeftOver")), "did not write")
            self.assertEqual(self.rows(), (50, 0))

    def test_or_else_by_one_fact_which_is_then_not_erased(self):
        self.assertRefused(cli("doctor", "--adapter", store("LeftOverWithPackedRows")), "one test fact")
        self.assertEqual(self.rows(), (50, 1))

    def test_the_user_may_call_it_a_throwaway(self):
        self.assertEqual(cli("doctor", "--adapter", store("LeftOver"), "--disposable").returncode, 0)
        self.assertEqual(self.rows(), (0, 0))

    def test_a_stores_own_rows_and_words_are_no_memories(self):
        for name in ("WithSettings", "WithTemplate"):
            result = cli("doctor", "--adapter", store(name))
            self.assertEqual((result.returncode, result.stderr), (0, ""), name)


class CleanUp(PeopleCase):
    def doctor(self, name):
        return cli("doctor", "--adapter", store(name), "--allow-shared-store")

    def test_a_store_may_refuse_a_user_who_is_gone(self):
        for name in ("NotFound", "Tombstone"):
            result = self.doctor(name)
            self.assertEqual(result.returncode, 0, result.stdout)
            self.assertNotIn("not cleaned", result.stdout)

    def test_but_not_one_whom_it_still_serves(self):
        self.assertIn("not cleaned", self.doctor("RefusesToErase").stdout)

    def test_a_call_that_hangs_is_said_at_once_and_given_up(self):
        result = cli("run", "--adapter", store("EraseHangs"), "--timeout", "0.7", *QUICK)
        self.assertEqual(result.stderr.count("erase_scope: timed out"), 1, result.stderr)
        self.assertLessEqual(len(self.file.read_text().splitlines()), 3)
