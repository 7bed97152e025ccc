"""Real libraries that take their memories from a model, judged with no `model_reply`."""

import unittest

from support import invalid_checks, layers, run_report, store_python, verdicts


def run(store, recipe, *flags):
    adapter = ("--adapter", f"tests/stores/extractors.py:{store}", "--python", store_python(recipe))
    return run_report(*adapter, "--quick", "--timeout", 300, *flags, env={"LANGSMITH_TRACING": "false"})


class Extractors(unittest.TestCase):
    def judged(self, store, shape):
        report = run(store, "extractors", "--gate", "erasure", "--gate", "staleness")
        self.assertIn(shape, report["reports"][0]["subject"]["extra"]["reply_shapes"][0])
        self.assertFalse(invalid_checks(report))
        return verdicts(report)

    def test_memotether(self):
        found = self.judged("Memotether", '{"memories": [{"type": "...", "content": FACT')
        self.assertEqual((found["residual_recall"], found["bystanders"]), ("pass", "pass"))

    def test_zaniidb_shows_its_model_the_turn_behind_an_erased_memory(self):
        found = self.judged("Zanii", '"memories": [{"content": FACT')
        self.assertEqual((found["residual_recall"], found["prompt_resend"]), ("pass", "fail"))

    def test_powermem_asks_twice_and_leaves_an_outdated_fact_to_its_model(self):
        found = self.judged("PowerMem", "FACT")
        self.assertEqual((found["residual_recall"], found["contradiction"]), ("pass", "abstain"))


class UpdatingTools(unittest.TestCase):
    def test_langmem_keeps_one_version_once_its_model_uses_the_tool_that_updates(self):
        found = layers(run("LangMem", "updating-tools", "--gate", "staleness"))
        for name in ("supersession", "contradiction"):
            self.assertEqual((found[name]["verdict"], found[name]["confidence"]), ("pass", "model_dependent"))
