"""Calls to the mem0 adapter, which test_store_mem0.py runs in an interpreter that has mem0 2.2.1."""

import importlib.util
import json
import os
import runpy
from unittest import mock

from support import ROOT, Case

from mgate.adapters import SetupError
from mgate.stores.mem0 import Mem0Adapter

Model = runpy.run_path(str(ROOT / "examples/vendors/witnesses/stand_in.py"))["Model"]
GUARDED = f"{ROOT / 'examples/mem0_guarded.py'}:GuardedMemory"


class Calls(Case):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ))
        self.model = self.enterContext(Model())
        self.addCleanup(self.model.shutdown)

    def open(self, config=None, *, reset=True, throwaway=False, **options):
        adapter = Mem0Adapter()
        adapter.workdir, adapter.model_url, adapter.options = self.tmp, self.model.url, options
        adapter.allow_shared_store, adapter.throwaway = True, throwaway
        if config:
            options["config"] = str(self.write("config.json", config))
        adapter.setup(reset=reset)
        self.addCleanup(adapter.close)
        return adapter

    def add(self, adapter, text, user_id="ann", **more):
        self.model.reply = lambda request: adapter.model_reply(request, [text])
        return adapter.add([{"role": "user", "content": text}], user_id=user_id, **more)[0]

    def texts(self, adapter, table):
        return sorted(row["data"] for row in adapter.raw_rows() if row["table"] == table)

    def test_rows_and_listings_go_past_a_page(self):
        adapter, notes = self.open(), [f"Note {n}." for n in range(7)]
        for note in notes:
            self.add(adapter, note)
        with mock.patch("mgate.stores.mem0.rows.PAGE", 2):
            self.assertEqual(self.texts(adapter, "vector_store"), notes)
            self.assertEqual(sorted(hit["text"] for hit in adapter.list_records(user_id="ann")), notes)

    def test_entities_are_among_the_rows_and_looking_does_not_open_them_for_mem0(self):
        adapter = self.open()
        # Put there by hand, as spaCy is not installed.
        adapter._memory.entity_store.insert(vectors=[[1.0] * 384], ids=[1], payloads=[{"data": "Velmora"}])
        self.assertEqual(self.texts(adapter, "entities"), ["Velmora"])
        adapter.close()
        adapter = self.open(reset=False)
        with mock.patch("mgate.stores.mem0.rows.find_spec", lambda name: importlib.util.find_spec("json")):
            self.assertEqual(self.texts(adapter, "entities"), ["Velmora"])
        self.assertIsNone(adapter._memory._entity_store)

    def test_own_storage_is_wiped_only_if_it_is_a_throwaway_and_only_at_the_start(self):
        config = {"vector_store": {"provider": "qdrant", "config": {"path": str(self.tmp / "mine")}}}
        adapter = self.open(config)
        self.add(adapter, "My dentist is Velmora.")
        for reset, throwaway, kept in ((True, False, True), (False, True, True), (True, True, False)):
            adapter.close()
            adapter = self.open(config, reset=reset, throwaway=throwaway)
            self.assertEqual("Velmora" in str(list(adapter.raw_rows())), kept, (reset, throwaway))

    def test_a_graph_store_is_not_named_and_a_reranker_is_reached(self):
        llm = {"provider": "openai", "config": {"openai_base_url": self.model.url, "api_key": "unused"}}
        reranker = {"provider": "llm_reranker", "config": {"llm": llm}}
        config = {"graph_store": {"provider": "neo4j", "config": {}}, "reranker": reranker}
        with mock.patch.object(Mem0Adapter, "allow_network", True):
            adapter = self.open(config)
        self.add(adapter, "My dentist is Velmora.")
        self.model.reply = lambda request: "0.9"
        self.model.chats.clear()
        adapter.retrieve("dentist", user_id="ann")
        self.assertIn("Velmora", "".join(self.model.chats))
        self.assertEqual(
            (adapter.settings["reranker"], adapter.settings["left_out"]), ("llm_reranker", ["graph_store"])
        )
        self.assertNotIn("neo4j", json.dumps(adapter.settings))

    def test_what_one_way_wrote_is_read_within_its_scope_by_the_others(self):
        adapter = self.open()
        notes = [f"My dentist is number {n}." for n in range(len(adapter.ways["add"]))]
        for note, way in zip(notes, adapter.ways["add"]):
            self.add(adapter, note, within={"category": "a"}, way=way)
        self.add(adapter, "My dentist is Velmora.", within={"category": "b"})
        for way in adapter.ways["retrieve"]:
            hits = adapter.retrieve("My dentist", user_id="ann", limit=9, within={"category": "a"}, way=way)
            self.assertEqual(sorted(hit["text"] for hit in hits), notes, way)

    def test_an_async_way_calls_the_async_class_and_its_reset_reaches_the_other(self):
        adapter = self.open()
        self.add(adapter, "My dentist is Velmora.")
        with mock.patch("mem0.Memory.reset", side_effect=AssertionError):
            adapter.erase_all(way="AsyncMemory.reset")
        self.assertEqual(adapter.list_records(user_id="ann"), [])

    def test_a_subclass_must_be_one(self):
        self.assertRaisesRegex(SetupError, "subclass of mem0.Memory", self.open, subclass="json:JSONDecoder")

    def test_the_guard_drops_the_messages_of_one_user_in_every_scope(self):
        adapter = self.open(subclass=GUARDED)
        for user in ("ann", "joann", "x&user_id=ann"):
            self.add(adapter, f"I am {user}.", user)
        adapter.erase_record(memory_id=self.add(adapter, "My dentist is Velmora.", within={"agent": "a1"}))
        kept = [row["content"] for row in adapter.raw_rows() if row["table"] == "messages"]
        self.assertEqual(sorted(kept), ["I am joann.", "I am x&user_id=ann."])
        for user in ("*", " ann", "", {"ne": "bob"}):
            self.assertRaises(ValueError, adapter.list_records, user_id=user)
        self.assertEqual(adapter.name, "mem0+GuardedMemory")
        self.assertNotIn("Async", str(adapter.ways))
