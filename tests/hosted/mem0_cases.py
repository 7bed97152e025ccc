"""Run by test_store_mem0_platform.py, in the SDK's interpreter."""

import os
import sys

from api_tables import unnamed_ways
from support import Case

from hosted import contract
from hosted.contract import FACT, OTHER, remember
from hosted.fake_mem0 import FakeMem0
from mgate.stores.kit.web import ServerError
from mgate.stores.mem0_platform import Mem0PlatformAdapter


class Mem0Calls(contract.Calls, Case):
    adapter_class, fake_class, variable = Mem0PlatformAdapter, FakeMem0, "MEM0_API_KEY"
    write = "/add/"

    def setUp(self):
        super().setUp()
        os.environ["MEM0_TELEMETRY"] = "True"

    def test_the_client_sends_its_ping_and_no_telemetry(self):
        self.open()
        self.assertEqual(self.fake.requests, ["GET /v1/ping/"])
        self.assertIsNone(sys.modules["mem0.memory.telemetry"].client_telemetry.posthog)

    def test_the_wildcard_user_is_refused(self):
        self.fake.plant("bob", OTHER)
        self.assertRaisesRegex(ValueError, "every user", self.open().erase_scope, user_id="*")
        self.assertEqual(self.fake.holdings(), {"bob": [OTHER]})

    def test_in_a_throwaway_project_the_platform_answers_for_the_wildcard(self):
        self.fake.plant("bob", OTHER)
        store = self.open()
        store.throwaway = True
        self.assertIn("Torvanik", self.served(store, "dentist", "*"))

    def test_a_tools_text_is_sent_under_a_role_that_the_api_knows(self):
        self.assertEqual(len(remember(self.open(), FACT, role="tool")), 1)

    def test_superseded_facts_are_judged_only_when_the_platform_is_asked_to_leave_them_out(self):
        self.fake.plant("ann", FACT, state="superseded")
        usual, latest = self.open(), self.open(latest_only="true")
        self.assertEqual((self.served(usual, "garden"), self.served(latest, "garden")), (FACT, ""))
        self.assertEqual(("contradiction" in usual.abstains, "contradiction" in latest.abstains), (True, False))

    def test_merged_and_expired_memories_are_among_the_rows_alone(self):
        store = self.open()
        store.add([{"role": "user", "content": FACT}], user_id="ann", expires_at="2020-01-01T10:00:00+00:00")
        self.fake.plant("ann", OTHER, state="merged")
        self.assertEqual(store.list_records(user_id="ann"), [])
        self.assertEqual([row["memory"] for row in store.raw_rows()], [FACT, OTHER])

    def test_an_update_and_an_erase_within_one_run(self):
        store = self.open()
        ids = [store.add([{"role": "user", "content": FACT}], user_id="ann", within={"run": run})[0] for run in "ab"]
        store.update_record(memory_id=ids[1], text=OTHER)
        self.assertEqual([hit["text"] for hit in store.list_records(user_id="ann", within={"run": "a"})], [FACT])
        store.erase_scope(user_id="ann", within={"run": "a"})
        self.assertEqual(self.fake.holdings(), {"ann": [OTHER]})

    def test_a_write_without_inference_is_not_waited_for(self):
        self.assertEqual(remember(self.open(infer="false"), FACT), list(self.fake.memories))
        self.assertEqual(self.fake.jobs, {})

    def test_a_profile_that_outlives_the_memories_is_among_the_rows(self):
        store = self.open()
        remember(store, OTHER)
        self.fake.profiles.update(ann={"supplier": "Velmorak"}, bob={"supplier": "Velmorak"})
        store.erase_scope(user_id="ann")
        self.assertEqual([row["table"] for row in store.raw_rows() if "Velmorak" in str(row)], ["profiles"])

    def test_each_way_does_its_work_and_waits_for_it(self):
        store = self.open()
        kept, *erased = remember(store, FACT, FACT, FACT)
        remember(store, FACT, user_id="bob")
        store.update_record(memory_id=kept, text=OTHER, way=store.ways["update_record"][0])
        for record, way in zip(erased, store.ways["erase_record"]):
            store.erase_record(memory_id=record, way=way)
        store.erase_scope(user_id="bob", way=store.ways["erase_scope"][0])
        self.assertEqual(self.fake.holdings(), {"ann": [OTHER]})
        self.assertLessEqual({"PUT /v1/batch/", "DELETE /v1/batch/"}, set(self.fake.requests))
        store.erase_all()
        self.assertEqual(self.fake.holdings(), {})
        self.assertEqual(unnamed_ways("mem0-platform", store.ways), [])

    def test_a_failed_event_is_an_error(self):
        store = self.open()
        self.fake.jobs_fail = True
        self.assertRaisesRegex(ServerError, "FAILED", remember, store, FACT)
        self.assertRaisesRegex(ServerError, "FAILED", store.erase_scope, user_id="ann")

    def test_the_history_of_an_erased_memory_is_among_the_rows(self):
        store = self.open()
        remember(store, FACT)
        store.erase_scope(user_id="ann")
        self.assertEqual([(row["table"], row["new_memory"]) for row in store.raw_rows()], [("history", FACT)])

    def test_cleanup_removes_a_write_that_lands_after_it_was_given_up(self):
        self.fake.polls = 10**9
        self.assertRaises(ServerError, remember, self.open(wait="1"), FACT)
        self.fake.polls = 1
        store = self.open(reset=False)
        store.erase_scope(user_id="ann")
        store.cleanup()
        self.assertEqual({job.state for job in self.fake.jobs.values()}, {"succeeded"})
        self.assertEqual(self.fake.holdings(), {})
