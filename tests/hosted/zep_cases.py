"""Run by test_store_zep.py, once in each SDK's interpreter."""

import os
from threading import Timer

from api_tables import unnamed_ways
from support import Case

from hosted import contract
from hosted.contract import FACT, OTHER, remember
from hosted.fake_zep import FakeZep
from mgate.adapters import SetupError
from mgate.stores.kit.web import ServerError
from mgate.stores.zep import ZepAdapter


class ZepCalls(contract.Calls, Case):
    adapter_class, fake_class, variable = ZepAdapter, FakeZep, "ZEP_API_KEY"
    write = "^POST .*/(graph|episodes)$"

    def test_facts_summaries_and_episodes_are_all_served(self):
        store = self.open()
        (record,) = remember(store, FACT, role="tool")
        edge, node, episode = store.retrieve("garden", user_id="ann")
        self.assertEqual((edge["text"], edge["superseded"]), (FACT, False))
        self.assertEqual(node["text"], f"Entity: {FACT}")
        self.assertEqual((episode["id"], episode["source"]), (record, "tool"))
        self.assertRaises(NotImplementedError, store.erase_record, memory_id=edge["id"])

    def test_the_limit_holds_for_each_search_and_no_hit_is_dropped(self):
        store = self.open()
        remember(store, "Note 1.", "Note 2.", "Note 3.")
        self.assertEqual(len(store.retrieve("Note", user_id="ann", limit=2)), 6)

    def test_a_retired_fact_is_marked(self):
        store = self.open(scopes="edges")
        remember(store, FACT)
        self.fake.users["ann"]["edges"][0]["invalid_at"] = "2026-01-01T00:00:00Z"
        self.assertEqual([hit["superseded"] for hit in store.retrieve("garden", user_id="ann")], [True])
        self.assertNotIn("supersession", store.abstains)

    def test_where_only_facts_are_judged_a_record_is_got_as_its_facts(self):
        store = self.open(scopes="edges")
        old, new = remember(store, FACT, OTHER)
        self.fake.users["ann"]["edges"][0]["invalid_at"] = "2026-01-01T00:00:00Z"
        got = [store.get_record(memory_id=record) for record in (old, new)]
        self.assertEqual([(hit["text"], hit["superseded"]) for hit in got], [(FACT, True), (OTHER, False)])

    def test_an_observation_that_outlives_its_episode_is_among_the_rows(self):
        store = self.open()
        (record,) = remember(store, FACT)
        self.fake.users["ann"]["observations"][0]["episodes"] = []
        store.erase_record(memory_id=record)
        self.assertEqual([(row["table"], row["summary"]) for row in store.raw_rows()], [("observations", FACT)])

    def test_the_context_block_is_a_way_to_read(self):
        store = self.open()
        remember(store, FACT)
        (way,) = store.ways["retrieve"]
        self.assertEqual([hit["text"] for hit in store.retrieve("garden", user_id="ann", way=way)], [f"- {FACT}"])
        self.assertEqual(store.retrieve("dentist", user_id="ann", way=way), [])
        self.assertEqual(unnamed_ways("zep", store.ways), [])

    def test_a_search_goes_on_to_the_next_page_and_stops_at_the_limit(self):
        self.fake.polls = 1
        store = self.open(scopes="edges")
        remember(store, *(f"Note {n}." for n in range(12)))
        self.assertEqual(len({hit["id"] for hit in store.retrieve("Note", user_id="ann", limit=10)}), 10)

    def test_failed_processing_is_an_error(self):
        store = self.open(wait="1")
        self.fake.jobs_fail = True
        # v2 has no word for failure: the episode stays unprocessed.
        expected = "ended as failed" if "zep-cloud 4" in store.version else "not finished"
        self.assertRaisesRegex(ServerError, expected, remember, store, FACT)

    def test_an_episode_may_be_erased_before_it_is_processed(self):
        store = self.open()
        (record,) = store.add([{"role": "user", "content": FACT}], user_id="ann")
        self.assertEqual(store.retrieve("garden", user_id="ann"), [])
        store.erase_record(memory_id=record)
        store.settle()
        self.assertEqual(self.fake.holdings(), {"ann": []})

    def test_an_episode_that_the_service_loses_is_an_error(self):
        store = self.open()
        store.add([{"role": "user", "content": FACT}], user_id="ann")
        self.fake.users["ann"]["episodes"].clear()
        self.assertRaisesRegex(ServerError, "ended as (lost|failed)", store.settle)

    def test_a_deletion_that_goes_on_after_its_answer_is_waited_for(self):
        store = self.open()
        (record,) = remember(store, FACT)
        remove = self.fake.remove
        self.fake.remove = lambda episode: Timer(0.2, remove, [episode]).start()
        if "zep-cloud 4" in store.version:
            self.fake.remove = remove  # Its task says when it is done.
        store.erase_record(memory_id=record)
        self.assertEqual(self.fake.holdings(), {"ann": []})

    def test_the_sdks_own_variable_does_not_redirect_the_run(self):
        os.environ["ZEP_API_URL"] = f"{self.fake.url}/elsewhere"
        self.open()
        self.assertRegex(self.fake.requests[0], "^GET /api/")

    def test_an_unknown_scope_is_refused(self):
        self.assertRaisesRegex(SetupError, "scopes must be", self.open, scopes="edges,facts")
