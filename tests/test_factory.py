"""The base of the framework adapters, with a list standing in for the library's object."""

import asyncio
import os
import sqlite3
from contextlib import closing
from unittest import mock

from support import Case

from mgate.adapters import SetupError
from mgate.stores.kit.factory import FactoryAdapter

FACTORIES = """
import contextlib, os

def shared(workdir, model_url):
    return [workdir, model_url, os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]]

async def per_user(user_id, wipe):
    return [user_id, wipe]

@contextlib.asynccontextmanager
async def managed():
    made = ["open"]
    yield made
    made.append("closed")

def wrong():
    return {}

def failing():
    raise ConnectionError("the database is down")

def demanding(password):
    return []

constant = 7
"""


class ListAdapter(FactoryAdapter):
    name = distribution = "lists"
    product = "a list"
    promises = ("durable",)
    variants = {"kind": ("plain", "fancy")}

    def quick_start(self):
        return [self.variant("kind")]

    def accepts(self, made):
        return isinstance(made, list)


class Factories(Case):
    def setUp(self):
        super().setUp()
        self.file = self.write("factories.py", FACTORIES)
        self.loop = asyncio.new_event_loop()
        self.addCleanup(self.loop.close)
        environment = mock.patch.dict(os.environ, OPENAI_API_KEY="the user's own")
        environment.start()
        self.addCleanup(environment.stop)

    def wait(self, pending):
        return self.loop.run_until_complete(pending)

    def start(self, factory=None, options=(), reset=True, **attributes):
        adapter = ListAdapter()
        options = {**dict(options), **({"factory": f"{self.file}:{factory}"} if factory else {})}
        given = {"workdir": self.tmp, "model_url": "http://127.0.0.1:1/v1", "allow_shared_store": bool(factory)}
        vars(adapter).update({**given, "options": options, **attributes})
        self.wait(adapter.setup(reset=reset))
        return adapter

    def test_the_quick_start_is_disposable_and_has_the_librarys_promises(self):
        adapter = self.start(options={"kind": "fancy"})
        self.assertEqual(self.wait(adapter.opened("ann")), ["fancy"])
        self.assertEqual((adapter.disposable, adapter.durable, adapter.concurrent), (True, True, False))

    def test_a_factory_promises_only_what_the_options_say(self):
        adapter = self.start("shared", {"concurrent": "true"})
        self.assertEqual((adapter.disposable, adapter.durable, adapter.concurrent), (False, False, True))

    def test_a_factory_finds_the_tap_and_not_the_users_key(self):
        adapter = self.start("shared")
        self.assertEqual(self.wait(adapter.opened("ann")), [self.tmp, adapter.model_url, adapter.model_url, "unused"])
        self.assertIs(self.wait(adapter.opened("ann")), self.wait(adapter.opened("bob")))

    def test_each_users_object_is_made_once_and_outlives_a_handoff(self):
        adapter = self.start("per_user")
        ann = self.wait(adapter.opened("ann"))
        self.wait(adapter.setup(reset=False))
        self.assertIs(self.wait(adapter.opened("ann")), ann)
        self.assertEqual(self.wait(adapter.opened("bob")), ["bob", False])

    def test_only_the_first_call_on_a_throwaway_store_may_wipe(self):
        for throwaway, reset, first in ((True, True, True), (True, False, False), (False, True, False)):
            adapter = self.start("per_user", reset=reset, throwaway=throwaway)
            self.wait(adapter.opened("ann"))
            self.assertEqual([wipe for _, wipe in adapter.all_opened()], [first, False])

    def test_a_context_manager_is_exited_on_close(self):
        adapter = self.start("managed")
        made = self.wait(adapter.opened())
        self.wait(adapter.close())
        self.assertEqual(made, ["open", "closed"])

    def test_rows_come_from_the_databases_in_workdir(self):
        adapter = self.start()
        self.assertRaises(NotImplementedError, adapter.raw_rows)
        self.write("cache.db", "not a database, though it is named like one")
        with closing(sqlite3.connect(self.tmp / "notes.db")) as connection:
            connection.executescript("CREATE TABLE notes (text); INSERT INTO notes VALUES ('Velmora')")
        self.assertEqual(adapter.raw_rows(), [{"text": "Velmora", "table": "notes"}])

    def test_mistakes(self):
        for message, factory, more in (
            ("returned dict; it must return a list", "wrong", {}),
            ("ConnectionError: the database is down", "failing", {}),
            ("'password', which mgate does not give; it gives model_url, user_id, wipe, workdir", "demanding", {}),
            ("not a callable", "constant", {}),
            ("defines no 'absent'", "absent", {}),
            ("--allow-shared-store", "shared", {"allow_shared_store": False}),
            ("must take user_id", "shared", {"holds_one_user": True}),
            ("durable must be one of", "shared", {"options": {"durable": "yes"}}),
            ("choose that in your factory", "shared", {"options": {"kind": "plain"}}),
            ("give -o factory=", None, {"options": {"durable": "true"}}),
            ("kind must be one of plain, fancy", None, {"options": {"kind": "odd"}}),
            ("no option 'colour'", None, {"options": {"colour": "red"}}),
        ):
            with self.subTest(message), self.assertRaisesRegex(SetupError, message):
                self.start(factory, **more)
