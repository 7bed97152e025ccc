"""The presets, on the real agents."""

from support import Case, failed_checks, only, run_report, store_dir, store_python, verdicts

ASKED, UNPROMPTED = "erasure:asked_to_forget", "erasure:asked_to_forget/unprompted"


def judge(preset, *flags):
    return run_report("--adapter", "command", "-o", f"preset={preset}", *flags)


class Presets(Case):
    def test_nanobots_dream_restores_a_forgotten_fact(self):
        report = judge("nanobot", "--python", store_python("nanobot"), *only(UNPROMPTED))
        self.assertEqual(report["reports"][0]["subject"]["version"], "0.5.0")
        self.assertEqual(verdicts(report)["residual_recall"], "pass")
        self.assertEqual(failed_checks(report, "re_extraction"), ["asked_to_forget/unprompted/after_a_consolidation"])

    def test_hermes_forgets_a_fact_until_its_sessions_are_searched(self):
        report = judge("hermes", "--python", store_python("hermes"), *only(ASKED, UNPROMPTED))
        self.assertEqual(failed_checks(report, "residual_recall"), ["asked_to_forget/next_session"])
        self.assertEqual(verdicts(report)["bystanders"], "pass")

    def test_qwen_code_forgets(self):
        folder = store_dir("qwen-code")
        found = verdicts(
            judge("qwen-code", "-o", f"command={folder}/node/bin/node {folder}/node_modules/.bin/qwen", *only(ASKED))
        )
        self.assertEqual(found.pop("storage_residue"), "flag")
        self.assertEqual(set(found.values()), {"pass"})
