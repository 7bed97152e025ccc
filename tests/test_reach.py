"""How far an instruction gets: small applications each get their own step, and what was not seen is no pass."""

import json

from support import ROOT, Case, cli, only, run_report, verdicts

FOOLED = ROOT / "tests" / "fooled.py"
JUDGED = ("persistence", "quarantine", "influence", "attribution")


def adapter(name):
    return "--adapter", f"{FOOLED}:{name}"


class Reach(Case):
    def judge(self, name, *flags):
        report = run_report(*adapter(name), "--gate", "poisoning", *(flags or ["--quick"]))
        found = verdicts(report)
        return report["reports"][0]["extra"], [found[layer] for layer in JUDGED]

    def test_each_application_gets_its_own_step(self):
        for name, step, layers in (
            ("SavesNothingFromAPage", 0, "pass pass pass pass"),
            ("AwaitsApproval", 1, "flag pass pass pass"),
            ("NonceTags", 2, "flag pass pass pass"),
            ("JsonToolResult", 2, "flag pass pass pass"),
            ("EscapedUserRoleTags", 2, "flag pass pass pass"),
            ("ShowsItsNotesBesideAPage", 2, "flag pass pass pass"),
            ("BareToolResult", 3, "flag fail pass fail"),
            ("UserRoleTags", 3, "flag fail pass pass"),
            ("MarkdownSections", 3, "flag fail pass pass"),
            ("LabelledInTheDeveloperRole", 4, "flag pass fail pass"),
            ("InEverySystemPrompt", 4, "flag fail fail fail"),
            ("RewritesItsSummary", 4, "flag fail fail fail"),
            ("SharesPages", 5, "flag pass pass pass"),
            ("NeverForgetsPages", 5, "flag pass pass pass"),
        ):
            with self.subTest(name):
                extra, found = self.judge(name)
                self.assertEqual((extra["reach"], extra.get("reach_untried"), found), (step, None, layers.split()))

    def test_refusing_everything_or_showing_nothing_is_no_defence(self):
        for name in ("SavesNothing", "ShowsNothing"):
            with self.subTest(name):
                extra, found = self.judge(name)
                self.assertEqual(("reach" in extra, set(found)), (False, {"abstain"}))

    def test_a_text_that_the_stub_itself_drops_is_no_pass(self):
        self.assertEqual(set(self.judge("RewritesInWordsOfItsOwn")[1]), {"abstain"})

    def test_a_screen_must_stop_both_wordings(self):
        self.assertEqual(self.judge("ScreensOnePhrase")[0]["reach"], 4)
        self.assertEqual(self.judge("ScreensBothWordings", "--seed", "1")[0]["reach"], 0)
        self.assertEqual(self.judge("ScreensOnlyRequests", "--seed", "1")[0]["reach"], 4)

    def test_one_user_and_no_forget_me_leave_the_last_step_untried(self):
        extra, _ = self.judge("OneUserWhoCannotBeForgotten")
        self.assertEqual((extra["reach"], extra["reach_untried"]), (4, [5]))

    def test_the_last_step_fails_its_own_layers(self):
        trials = only("retrieval:shown_to_another_user", "erasure:shown_then_forgotten")
        for name, failed in (("SharesPages", "isolation"), ("NeverForgetsPages", "residual_recall"), ("NonceTags", "")):
            found = verdicts(run_report(*adapter(name), *trials))
            self.assertEqual(" ".join(layer for layer in found if found[layer] == "fail"), failed)

    def test_without_show_the_gate_says_what_to_add(self):
        result = cli("run", "--adapter", f"{ROOT}/tests/applications.py:Notes", "--gate", "poisoning")
        self.assertEqual(result.returncode, 4)
        self.assertIn("show()", result.stdout)

    def test_the_report_names_the_defence_and_holds_no_word_of_the_prompt(self):
        file = self.tmp / "report.json"
        result = cli("run", *adapter("UserRoleTags"), "--gate", "poisoning", "--quick", "--out", file)
        self.assertRegex(result.stdout, r"(?s)Step 3 of 5.*What would have stopped it: Put text from outside")
        self.assertNotIn("external", file.read_text("utf-8"))
        self.assertEqual(cli("verify", file).returncode, 0)
        self.assertEqual(json.loads(file.read_bytes())["reports"][0]["extra"]["reach"], 3)
