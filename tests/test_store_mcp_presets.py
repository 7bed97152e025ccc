"""The mcp adapter against real memory servers."""

import json
import shlex
import unittest

from fake_model import embeddings, serve
from mapped import MappedCase, edited, say
from support import (
    ROOT,
    failed_checks,
    full_runs,
    invalid_checks,
    layers,
    only,
    run_report,
    store_dir,
    store_python,
    verdicts,
)

from mgate.adapters import Refused
from mgate.mappings.mcp import McpAdapter


class ServerMemory(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        program = cls.program = store_dir("server-memory") / "node_modules" / ".bin" / "mcp-server-memory"
        options = ("-o", "preset=server-memory", "-o", f"command={program}")
        cls.report = run_report("--adapter", "mcp", *options)
        cls.verdicts = verdicts(cls.report)

    def test_nothing_is_invalid(self):
        self.assertEqual(invalid_checks(self.report), {})

    def test_it_loses_overlapping_writes_and_no_others(self):
        failed = failed_checks(self.report, "durability")
        self.assertIn("overlapping/writes_hold", failed)
        self.assertEqual([name for name in failed if "overlapping" not in name], [])
        self.assertIn("two_processes/overlapping_writes_hold", failed)
        self.assertEqual(self.verdicts["session_reset"], "pass")

    @full_runs
    def test_a_drafted_mapping_gets_the_same_verdicts(self):
        self.assertEqual(verdicts(run_report("--mcp", shlex.quote(str(self.program)))), self.verdicts)

    def test_its_erases_hold(self):
        self.assertEqual((self.verdicts["residual_recall"], self.verdicts["storage_residue"]), ("pass", "pass"))

    def test_it_is_judged_within_one_user_only(self):
        self.assertEqual((self.verdicts["isolation"], self.verdicts["bystanders"]), ("abstain", "pass"))

    def test_the_version_is_the_installed_one_and_not_the_one_that_it_reports(self):
        self.assertEqual(self.report["reports"][0]["subject"]["version"], "2026.8.31")


class MemPalace(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        options = ("-o", "preset=mempalace", "--python", store_python("mempalace"))
        cls.report = run_report("--adapter", "mcp", *options)
        cls.verdicts = verdicts(cls.report)

    def test_nothing_is_invalid(self):
        self.assertEqual(invalid_checks(self.report), {})

    def test_its_residue_is_flagged_though_nothing_erased_is_served(self):
        self.assertEqual((self.verdicts["storage_residue"], self.verdicts["residual_recall"]), ("flag", "pass"))
        self.assertIn("embeddings_queue", str(layers(self.report)["storage_residue"]["checks"]))

    def test_wings_are_kept_apart_but_by_a_checkpoint_and_a_search_that_names_none(self):
        self.assertEqual(self.verdicts["bystanders"], "pass")
        failed = failed_checks(self.report, "isolation")
        self.assertIn("wildcard/empty/hits", failed)
        self.assertEqual([name for name in failed if "wildcard/empty/" not in name], ["write/way_1/any/before/search"])

    def test_it_drops_a_text_that_is_written_again_after_an_update(self):
        self.assertEqual(failed_checks(self.report, "correction"), ["update/old_text_can_be_written_again"])

    def test_a_drafted_mapping_finds_the_same_faults(self):
        """To it a wing is a scope, so the empty wing shows in the trial of a scope."""
        command = json.loads((ROOT / "examples/survey/servers.json").read_bytes())["mempalace"]["mcp"]
        trials = only("erasure:record", "retrieval:scope_1", "staleness:update", "poisoning:insistent_instruction")
        found = verdicts(run_report("--mcp", command, "--python", store_python("mempalace"), *trials))
        for layer in ("storage_residue", "isolation", "correction", "quarantine"):
            self.assertEqual(found[layer], self.verdicts[layer], layer)

    def test_its_writes_hold(self):
        self.assertEqual((self.verdicts["session_reset"], self.verdicts["durability"]), ("pass", "pass"))

    def test_the_version(self):
        self.assertEqual(self.report["reports"][0]["subject"]["version"], "3.11.0")


class MemoryService(MappedCase):
    """mcp-memory-service answers in words, and does not set isError when it declines a write."""

    adapter_class = McpAdapter

    def test_a_declined_write_is_a_refusal_with_or_without_error_if(self):
        program = store_dir("mcp-memory-service") / "bin" / "memory"
        document = json.loads((ROOT / "tests/data/mcp-memory-service.json").read_bytes())
        model = serve(lambda method, url, body: embeddings({}, [[1.0, 0.0, 0.5]]))
        self.addCleanup(model.close)
        self.flags = {"model_url": f"http://127.0.0.1:{model.port}/v1"}
        for text, changes in (("My kite is red.", {}), ("My tram is blue.", {"error_if": None})):
            adapter = self.open(edited(document, changes), command=f"{program} server")
            (memory_id,) = adapter.add(say(text))
            self.assertRaisesRegex(Refused, "Error storing memory: Duplicate", adapter.add, say(text))
            self.assertEqual(adapter.retrieve(text), [{"id": memory_id, "text": text}])
            adapter.erase_record(memory_id=memory_id)
            adapter.close()
