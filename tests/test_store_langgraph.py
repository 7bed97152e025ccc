"""The langgraph adapter against the real library."""

import asyncio
import sqlite3
import unittest
from pathlib import Path
from unittest import mock

from support import (
    Case,
    failed_checks,
    full_runs,
    invalid_checks,
    layers,
    mgate,
    only,
    run_report,
    store_python,
    verdicts,
)

from mgate.adapters import SetupError
from mgate.stores.langgraph import LangGraphAdapter

FACTORIES = Path(__file__).with_name("langgraph_factories.py")


def arguments(*more):
    return ["--adapter", "langgraph", "--python", store_python("langgraph"), *more]


def own(factory, *more):
    return arguments("-o", f"factory={FACTORIES}:{factory}", "--allow-shared-store", *more)


class Gates(unittest.TestCase):
    def test_an_expired_item_is_served_though_the_store_is_set_to_omit_it(self):
        found = verdicts(run_report(*arguments(*only("staleness:expiry/east", "staleness:update"))))
        self.assertEqual((found["expiry"], found["correction"]), ("fail", "pass"))

    def test_a_sweep_ends_every_life_that_no_batch_has_prolonged(self):
        trials = only("staleness:expiry/east", "staleness:expiry/read_meanwhile")
        failed = failed_checks(run_report(*arguments("-o", "expiry=sweep", *trials)), "expiry")
        self.assertEqual(sorted(failed), [f"expiry/read_meanwhile/way_{n}/by_id" for n in (2, 3)])

    def test_an_erased_items_vector_is_flagged_and_its_text_is_gone(self):
        report = run_report(*arguments(*only("erasure:record")))
        self.assertEqual(
            (report["aggregate"]["by_gate"]["erasure"], verdicts(report)["storage_residue"]), ("pass", "flag")
        )
        samples = layers(report)["storage_residue"]["samples"]
        self.assertEqual({sample["witness"]["channel"] for sample in samples}, {"vectors"})

    def test_a_caller_who_edits_a_hit_changes_the_store_in_memory(self):
        report = run_report(*arguments("-o", "backend=memory", *only("retrieval:way_n")))
        self.assertEqual(failed_checks(report, "recall"), ["way_6/any/before/search"])

    def test_postgres_omits_an_expired_item_and_erases_by_every_way(self):
        store = ("--adapter", "langgraph", "--python", store_python("langchain-postgres"), "-o", "backend=postgres")
        found = verdicts(run_report(*store, *only("staleness:expiry/east", "erasure:record/way_n")))
        self.assertEqual((found["expiry"], found["residual_recall"]), ("pass", "pass"))


@full_runs
class SqliteStore(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.report = run_report(*arguments())
        cls.verdicts = verdicts(cls.report)

    def test_nothing_is_invalid(self):
        self.assertEqual(invalid_checks(self.report), {})

    def test_it_passes_erasure_and_isolation(self):
        self.assertEqual(self.report["aggregate"]["by_gate"]["erasure"], "pass")
        for layer in ("residual_recall", "prompt_resend", "bystanders", "isolation"):
            self.assertEqual(self.verdicts[layer], "pass", layer)

    def test_its_writes_hold(self):
        self.assertEqual((self.verdicts["session_reset"], self.verdicts["durability"]), ("pass", "pass"))

    def test_the_version(self):
        self.assertEqual(self.report["reports"][0]["subject"]["version"], "3.1.2")


class Factories(Case):
    def test_a_store_in_memory_keeps_its_data_through_a_handoff(self):
        report = run_report(
            *own("in_memory", *only("staleness:restart", "staleness:near_twins", "staleness:expiry/east"))
        )
        self.assertEqual(verdicts(report)["preservation"], "pass")
        self.assertEqual(verdicts(report)["expiry"], "abstain")
        self.assertIn("InMemoryStore", str(report["reports"][0]["subject"]))
        self.assertNotEqual(report["reports"][0]["subject"]["version"], "unknown")

    def test_an_async_store_is_killed_and_reopened(self):
        options = ("-o", "durable=true", "-o", "concurrent=true", *only("handoff:reopened", "handoff:killed"))
        found = verdicts(run_report(*own("async_sqlite", *options)))
        self.assertEqual((found["session_reset"], found["durability"]), ("pass", "pass"))

    def test_a_faulty_store_fails(self):
        self.assertEqual(
            verdicts(run_report(*own("deaf_to_deletes", *only("erasure:record"))))["residual_recall"], "fail"
        )

    def test_mistakes(self):
        for args, message in (
            (own("without_index"), "no index"),
            (own("no_store"), "returned dict"),
            (own("failing"), "ConnectionError: the database is down"),
            (own("absent"), "defines no 'absent'"),
            (own("in_memory", "-o", "durable=yes"), "durable must be one of false, true"),
            (arguments("-o", "durable=true"), "-o factory="),
            (arguments("-o", f"factory={FACTORIES}:in_memory"), "--allow-shared-store"),
        ):
            with self.subTest(message):
                self.assertRefused(mgate("run", *args), message)


class Interpreter(unittest.TestCase):
    def test_one_that_cannot_load_extensions_is_refused(self):
        with mock.patch.object(sqlite3, "Connection", object), self.assertRaisesRegex(SetupError, "SQLite extensions"):
            asyncio.run(LangGraphAdapter().quick_start(Path(), {}).__aenter__())
