"""A run finds the shape that a store's extractor wants, with no `model_reply`."""

import json
import sys

from notes import AdapterCase
from support import ROOT, cli, layers, verdicts

STORES = "tests/stores/prompted.py"
SCENARIO = ("--scenario", "examples/scenarios/deleted-address.json")


class Learning(AdapterCase):
    def run_on(self, adapter, *flags):
        """The report, and the shapes that it records."""
        self.log.write_text("")
        result = cli("run", "--json", "--adapter", adapter, *flags, env=self.env)
        self.assertTrue(result.stdout, result.stderr)
        report = json.loads(result.stdout)
        return report, report["reports"][0]["subject"]["extra"].get("reply_shapes")

    def test_each_kind_of_format_is_learned_and_recorded_and_every_probe_is_erased(self):
        for form, shape in {
            "json": '{"kept": [{"key": "...", "value": FACT}]}',
            "tags": "<keep>FACT</keep>",
            "lines": "lines of NOTE: FACT",
            "unsaid": "lines of - FACT",
        }.items():
            with self.subTest(form):
                report, shapes = self.run_on(f"{STORES}:Store", "-o", f"form={form}", *SCENARIO)
                self.assertEqual((verdicts(report)["residual_recall"], shapes), ("pass", [shape]))
                self.assertLessEqual(set(self.notes("add")), set(self.notes("erase")))

    def test_a_store_that_takes_the_default_is_sent_no_probe(self):
        report, shapes = self.run_on(f"{STORES}:Store", "-o", "form=default", *SCENARIO)
        self.assertEqual((verdicts(report)["residual_recall"], shapes), ("pass", None))
        self.assertEqual((len(set(self.notes("add"))), self.notes("setup")), (1, [True]))

    def test_a_format_that_cannot_be_found_leaves_the_run_invalid(self):
        report, shapes = self.run_on(f"{STORES}:Store", "-o", "form=secret", *SCENARIO)
        self.assertEqual((report["aggregate"]["verdict"], shapes), ("invalid", None))

    def test_a_second_prompt_is_learned_once_for_all_gates_and_its_decision_is_not_held_against_the_store(self):
        gates = ("--gate", "staleness", "--gate", "retrieval", "--quick", "--jobs", 2)
        report, shapes = self.run_on(f"{STORES}:Store", "-o", "form=default", "-o", "weighs=yes", *gates)
        self.assertTrue(shapes)
        self.assertEqual([verdicts(report)[name] for name in ("isolation", "contradiction")], ["pass", "abstain"])
        self.assertIn("leaves it to its model", layers(report)["contradiction"]["note"])

    def test_an_application_is_filled_though_its_history_shows_every_fact_and_a_replay_learns_again(self):
        adapter = ("--adapter", f"{STORES}:Application", "-o", "form=lines")
        report, shapes = self.run_on(*adapter[1:], "--gate", "retrieval", "--quick")
        self.assertEqual((verdicts(report)["isolation"], shapes), ("fail", ["lines of NOTE: FACT"]))
        self.assertEqual(cli("replay", self.write("report.json", report), *adapter).returncode, 0)

    def test_an_mcp_server(self):
        user = {"user_id": "{user}"}
        mapping = {
            "command": [sys.executable, str(ROOT / STORES), "{model_url}"],
            "env": {**self.env, "PYTHONPATH": str(ROOT)},
            "disposable": True,
            "add": {"tool": "add", "arguments": {"messages": [{"content": "{text}"}], **user}, "id": "done.0"},
            "retrieve": {
                "tool": "retrieve",
                "arguments": {"query": "{query}", **user},
                "items": "done",
                "id": "id",
                "text": "text",
            },
            "erase_scope": {"tool": "erase_scope", "arguments": user},
            "erase_record": {"tool": "erase_record", "arguments": {"memory_id": "{id}"}},
        }
        report, shapes = self.run_on("mcp", "-o", f"mapping={self.write('mapping.json', mapping)}", *SCENARIO)
        self.assertEqual((verdicts(report)["residual_recall"], shapes), ("pass", ["<keep>FACT</keep>"]))
