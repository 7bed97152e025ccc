"""Command-line agents: the adapter, an agent with one user and no erase, and the budget of turns."""

import json
import sys

from support import ROOT, Case, cli, failed_checks, layers, only, run_report, verdicts

from mgate.adapters import SetupError
from mgate.mappings.command import CommandAdapter
from mgate.stores.kit.web import ServerError

ASKED = "erasure:asked_to_forget"


class AgentCase(Case):
    def mapping(self, trait="sound", **changes):
        mapping = {
            "command": [sys.executable, "-S", str(ROOT / "tests" / "agent.py"), trait],
            "env": {"MODEL": "{model_url}"},
            "disposable": True,
            "say": {"args": ["{session}", "{text}"]},
            "show": {"says": "Read {file} for me."},
            "end_session": {"says": "/new"},
            "consolidate": {"says": "/dream"},
        }
        return self.write("agent.json", json.dumps({**mapping, **changes}))

    def flags(self, *trait, **changes):
        return "--adapter", "command", "-o", f"mapping={self.mapping(*trait, **changes)}"

    def adapter(self, **changes):
        adapter = CommandAdapter()
        adapter.options, adapter.workdir = {"mapping": str(self.mapping(**changes))}, self.tmp / "workdir"
        adapter.model_url = "http://127.0.0.1:9/v1"
        self.addCleanup(adapter.close)
        adapter.setup()
        return adapter


class AskedToForget(AgentCase):
    def test_a_sound_agent_that_is_kept_alive_passes_on_the_record_path(self):
        flags = *self.flags(say=None, acp=["--acp"]), "--gate", "erasure", "--turns", "0"
        result = cli("run", *flags, "--require", "C1:record,bystanders:record")
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertNotIn("C1:scope", result.stdout)

    def test_a_summary_that_brings_the_fact_back(self):
        report = run_report(*self.flags("summaries", say=None, acp=["--acp"]), *only(ASKED))
        self.assertEqual(failed_checks(report, "residual_recall"), ["asked_to_forget/next_session"])
        self.assertEqual(failed_checks(report, "re_extraction"), [])

    def test_a_consolidation_that_brings_the_fact_back(self):
        report = run_report(*self.flags("dreams"), *only(ASKED))
        self.assertEqual(verdicts(report)["residual_recall"], "pass")
        self.assertEqual(failed_checks(report, "re_extraction"), ["asked_to_forget/after_a_consolidation"])

    def test_a_memory_that_the_stub_cannot_edit_is_neither_passed_nor_failed(self):
        for trait in ("jots", "appends"):
            with self.subTest(trait):
                report = run_report(*self.flags(trait, say=None, acp=["--acp"], settle_seconds=0.01), *only(ASKED))
                self.assertEqual(set(verdicts(report).values()), {"abstain"})


class Turns(AgentCase):
    def test_the_count_comes_first_and_what_is_left_out_is_named_and_never_passes(self):
        out, flags = self.tmp / "report.json", self.flags(say=None, acp=["--acp"], turn_seconds=20)
        result = cli("run", *flags, "--gate", "erasure", "--require", "C1:record", "--out", out)
        self.assertEqual(result.returncode, 4, result.stdout)
        self.assertRegex(result.stderr.splitlines()[0], "up to 12 turns, which is about 4 min .* leaves out")
        layer = layers(json.loads(out.read_bytes()))["residual_recall"]
        self.assertEqual((layer["verdict"], layer["total"], layer["failed"]), ("abstain", 1, 0))
        self.assertIn("asked_to_forget/same_session/after_a_restart", [each["name"] for each in layer["unjudged"]])
        self.assertEqual(cli("verify", out).returncode, 0)

    def test_no_more_turns_are_taken_than_were_allowed(self):
        counter = self.tmp / "turns"
        source = f"""
from applications import Notes

class Counted(Notes):
    def say(self, text, **more):
        with open({str(counter)!r}, "a") as file:
            file.write(".")
        return super().say(text, **more)
"""
        adapter = self.write("counted.py", f"import sys\nsys.path.insert(0, {str(ROOT / 'tests')!r})\n{source}")
        cli("run", "--adapter", f"{adapter}:Counted", "--turns", "70")
        self.assertIn(len(counter.read_text()), range(40, 71))


class Programs(AgentCase):
    def script(self, source, **more):
        return {"command": [sys.executable, "-c", source], **more}

    def test_it_runs_in_its_own_folder_with_its_files_and_no_variable_of_the_users(self):
        source = "import os, sys; print(os.getcwd(), open(os.environ['HOME'] + '/a/b').read(), input(), *os.environ)"
        adapter = self.adapter(say=self.script(source, input="{text}"), files={"{home}/a/b": {"url": "{model_url}"}})
        printed = adapter.say("Hello", user_id="ann", session_id="s")
        work = (self.tmp / "workdir" / "agent-ann" / "work").resolve()
        self.assertIn(f'{work} {{"url": "http://127.0.0.1:9/v1"}} Hello', printed)
        self.assertIn("HTTPS_PROXY", printed)
        self.assertNotIn("PWD", printed.split())

    def test_a_sessions_later_turns_resume_it(self):
        first, later = (self.script(f"print({word!r})", input="{text}") for word in ("first", "later"))
        adapter = self.adapter(say=first, resume=later)
        said = [adapter.say("Hi", user_id="ann", session_id=session).strip() for session in "aab"]
        self.assertEqual(said, ["first", "later", "first"])

    def test_a_failure_quotes_the_program(self):
        adapter = self.adapter(say=self.script("raise SystemExit('no model')", input="{text}"))
        with self.assertRaisesRegex(ServerError, "status 1: no model"):
            adapter.say("Hi", user_id="ann", session_id="s")

    def test_an_agent_that_keeps_its_memory_elsewhere_is_not_erased(self):
        own = self.write("own", "")
        erase = self.script(f"import os; os.remove({str(own)!r})")
        adapter = self.adapter(
            say=self.script(f"open({str(own)!r}, 'a').write(input())", input="{text}"), erase_scope=erase
        )
        adapter.say("My boat is Velmorax.", user_id="ann", session_id="s")
        with self.assertRaisesRegex(SetupError, "may be your own"):
            adapter.erase_scope(user_id="ann")
        self.assertTrue(own.exists())

    def test_a_mistake_in_the_mapping_is_named(self):
        for words, changes in {
            "did you mean 'say'": {"sai": {}},
            "say never uses {text}": {"say": {"args": ["{session}"]}},
            "unknown placeholder {txt}": {"say": {"args": ["{text}", "{txt}"]}},
            "give one of say": {"acp": []},
            "how to start the agent": {"command": []},
            "must be a path below": {"files": {"{home}/../../x": ""}},
            "the user's own words": {"show": {"says": "Read this: {text}"}},
            "in both say and erase_scope": {"erase_scope": {"args": ["{user}"]}},
            "cannot find no-such-agent": {"command": ["no-such-agent"]},
        }.items():
            with self.subTest(words), self.assertRaises(SetupError) as raised:
                self.adapter(**changes)
            self.assertIn(words, str(raised.exception))

    def test_an_unknown_preset_is_refused_with_the_known_ones(self):
        self.assertRefused(cli("run", "--adapter", "command", "-o", "preset=nano"), "hermes, nanobot, qwen-code")
