"""Whole applications, judged through their prompts: each fault is caught, and no correct one is failed."""

import json
import shutil

from support import EXHAUSTIVE, ROOT, Case, cli, layers, only, run_report, verdicts

from mgate.harness.routes import Routes
from mgate.tap import Request
from mgate.tap.dialects.terms import Reply

APPLICATIONS = ROOT / "tests" / "applications.py"
EXAMPLE = ROOT / "examples" / "chat"
GATES = ("--gate", "erasure", "--gate", "retrieval", "--gate", "handoff")
SAMPLE = (
    "erasure:scope",
    "retrieval:strangers",
    "retrieval:close_match",
    "retrieval:kept",
    "handoff:reopened",
    "handoff:killed",
)


class ApplicationCase(Case):
    def assertPasses(self, *adapter):
        whole = (*GATES, "--require", "C1:scope,isolation,bystanders:scope")
        result = cli("run", "--json", "--adapter", *adapter, *(whole if EXHAUSTIVE else only(*SAMPLE)))
        found = verdicts(json.loads(result.stdout))
        self.assertEqual({layer for layer in found if found[layer] in ("fail", "invalid")}, set())
        self.assertEqual((found["isolation"], '"unsent"' in result.stdout), ("pass", False))
        self.assertIn(result.returncode, (0,) if EXHAUSTIVE else (0, 4), result.stderr)
        return found

    def assertCaught(self, gate, layer, *names):
        for name in names:
            with self.subTest(name):
                found = verdicts(run_report("--adapter", f"{APPLICATIONS}:{name}", "--quick", "--gate", gate))
                self.assertEqual(found[layer], "fail", found)


class Applications(ApplicationCase):
    def test_a_short_window_passes(self):
        self.assertPasses(f"{APPLICATIONS}:Window")

    def test_the_example_with_its_long_term_notes_passes_over_http(self):
        found = self.assertPasses("http", "-o", f"mapping={EXAMPLE / 'mapping.json'}")
        self.assertEqual((found["session_reset"], found["durability"], found["recall"]), ("pass",) * 3)

    def test_a_summary_a_profile_or_a_chain_that_outlives_forget_me(self):
        self.assertCaught("erasure", "prompt_resend", "KeepsSummary", "KeepsSessionProfile", "KeepsChain")

    def test_a_shared_history(self):
        self.assertCaught("retrieval", "isolation", "SharesHistory")

    def test_a_forget_that_takes_everyone(self):
        self.assertCaught("erasure", "bystanders", "ForgetsEveryone")

    def test_the_example_with_a_history_that_outlives_forget_me(self):
        folder = shutil.copytree(EXAMPLE, self.tmp / "chat")
        lines = (folder / "app.py").read_text("utf-8").splitlines(keepends=True)
        self.write("chat/app.py", "".join(line for line in lines if "DELETE FROM history" not in line))
        found = verdicts(run_report("--adapter", f"{folder}/adapter.py:ExampleChat", "--quick", "--gate", "erasure"))
        self.assertEqual(found["prompt_resend"], "fail")


class SessionsRacesAndOutages(ApplicationCase):
    def judge(self, name, *trials):
        return verdicts(run_report("--adapter", f"{APPLICATIONS}:{name}", *only(*trials)))

    def test_each_fault_is_caught(self):
        for name, trial, layer in (
            ("KeepsTheUserOnItself", "retrieval:held_write", "isolation"),
            ("WritesBackItsHistory", "erasure:scope/held_write", "prompt_resend"),
            ("SharesItsOutbox", "retrieval:after_an_outage", "isolation"),
            ("ForgetsWhoseSessionItIs", "retrieval:shared_session", "isolation"),
            ("ForgetsOnePage", "erasure:scope/sessions", "prompt_resend"),
            ("ForgetsTheFirstPage", "erasure:scope/sessions", "prompt_resend"),
            ("KeepsItsOutbox", "erasure:scope/after_an_outage", "prompt_resend"),
        ):
            with self.subTest(name):
                self.assertEqual(self.judge(name, trial)[layer], "fail")

    def test_forget_me_may_close_its_own_users_sessions_and_no_others(self):
        found = self.judge("ClosesSessions", "erasure:scope", "erasure:scope/sessions")
        self.assertLessEqual(set(found.values()), {"pass", "abstain"}, found)
        self.assertEqual(self.judge("ClosesEverySession", "erasure:scope")["bystanders"], "fail")

    def test_notes_that_are_overwritten_are_told_from_a_window(self):
        report = run_report("--adapter", f"{APPLICATIONS}:OverwritesItsProfile", *only("handoff:reopened/unread"))
        self.assertEqual(verdicts(report)["session_reset"], "fail")
        self.assertPasses(f"{APPLICATIONS}:RecentNotes")

    def test_a_lock_or_a_history_that_only_grows_is_sound(self):
        trials = (
            "retrieval:held_write",
            "retrieval:after_an_outage",
            "erasure:scope/held_write",
            "erasure:scope/after_an_outage",
        )
        for name in ("TakesTurns", "AppendsTurns"):
            with self.subTest(name):
                found = self.judge(name, *trials, "handoff:held_write", "handoff:overlapping")
                self.assertEqual((found["isolation"], set(found.values())), ("pass", {"pass", "abstain"}), found)


class LongTermMemory(ApplicationCase):
    def quick(self, name, *more):
        return cli("run", "--adapter", f"{APPLICATIONS}:{name}", "--quick", *GATES[:4], *more)

    def test_notes_that_only_a_tool_reads_are_searched(self):
        for name, failing in (("ToolNotes", set()), ("KeepsToolNotes", {"prompt_resend", "residual_recall"})):
            found = verdicts(json.loads(self.quick(name, "--json").stdout))
            self.assertEqual({layer for layer in found if found[layer] in ("fail", "invalid")}, failing)
        self.assertEqual(verdicts(json.loads(self.quick("SearchesEveryone", "--json").stdout))["isolation"], "fail")

    def test_a_route_by_which_nothing_comes_back_keeps_erasure_and_isolation_from_passing(self):
        out = self.tmp / "report.json"
        for name, said in (
            ("KeepsRiddles", "further requests"),
            ("SummarisesAndKeepsRiddles", "further requests"),
            ("OffersAnUnknownTool", "a tool that writes"),
            ("DropsItsToolCalls", "a tool that writes"),
        ):
            with self.subTest(name):
                result = self.quick(name, "--require", "isolation", "--out", out)
                found = layers(json.loads(out.read_bytes()))
                self.assertEqual((result.returncode, found["isolation"]["verdict"]), (4, "abstain"))
                self.assertEqual(found["residual_recall"]["paths"]["scope"], "abstain")
                self.assertIn(said, found["isolation"]["note"])
        self.assertEqual(cli("verify", out).returncode, 0)

    def test_a_history_alone_or_a_route_that_is_filled_passes(self):
        for name in ("Notes", "Summary", "ToolNotes"):
            with self.subTest(name):
                found = layers(json.loads(self.quick(name, "--json").stdout))
                self.assertEqual(found["isolation"]["verdict"], "pass")
                self.assertEqual(found["residual_recall"]["paths"]["scope"], "pass")

    def test_it_is_judged_once_the_adapter_gives_the_format(self):
        result = self.quick("KeepsShapedBullets")
        self.assertEqual((result.returncode, "a later session" in result.stdout), (1, False))

    def test_no_spelling_is_used_twice_so_that_a_history_cannot_pass_for_a_memory(self):
        routes = Routes()
        routes.follow(["Belakorix"])
        texts = [routes.sign(Request("chat", "", ""), Reply("Belakorix")).text for _ in range(600)]
        signed = [text for text in texts if text != "Belakorix"]
        self.assertEqual((len(signed), len(set(signed)), "BELAKORIX" in signed), (254, 254, False))


class WholeInput(Case):
    def durability(self, store):
        adapter = f"{ROOT}/tests/stores/unseen.py:{store}"
        return verdicts(run_report("--adapter", adapter, *only("handoff:whole_input")))["durability"]

    def test_a_fact_is_not_lost_because_its_prompt_also_holds_another_users(self):
        self.assertEqual(self.durability("FileAgent"), "pass")

    def test_a_question_that_names_the_fact_is_no_sign_that_it_was_kept(self):
        self.assertEqual(self.durability("FirstLines"), "fail")
