import json
import shlex
import unittest

from notes import AdapterCase
from support import BRIEFLY, cli, only, run_report

from mgate import gates
from mgate.diagnosis.replay import Instance, _narrowed, flags_of
from mgate.driver.target import Endpoint, Target
from mgate.protocol.commands import replay_command
from mgate.scenarios.soundness import is_sound
from mgate.trials.plan import Plan


class Replay(AdapterCase):
    def recorded(self, *args):
        return self.write("report.json", run_report(*args))

    def replay(self, *args, status=0):
        result = cli("replay", *args, "--json", cwd=self.tmp, env=self.env)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return json.loads(result.stdout)

    def test_a_vendor_confirms_a_finding_and_then_proves_the_fix(self):
        report = self.recorded("--defects", "no_supersession", "--quick", "--gate", "staleness")
        self.assertTrue(self.replay(report)["reproduced"])
        name = "changed/old_is_gone_or_marked"
        (check,) = self.replay(report, "--check", name, "--adapter", "reference", status=1)["checks"]
        self.assertEqual((check["check"], check["recorded"], check["replayed"]), (name, "fail", "pass"))

    def test_another_configuration_reproduces_nothing(self):
        body = """
        def setup(self, *, reset=True):
            super().setup(reset=reset)
            self.version, self.settings = os.environ.get("V", "1"), {"index": os.environ.get("INDEX", "flat")}
            self.disposable = "SHARED" not in os.environ
        """
        adapter = ("--adapter", self.adapter(body))
        report = self.recorded(*adapter, "-o", "tier=first", *only("staleness:changed"))
        check = (report, "--check", "changed/old_is_gone_or_marked")
        self.assertTrue(self.replay(*check, *adapter, "-o", "tier=first")["reproduced"])
        for words, args, env in (
            ("options differ in tier", (*adapter, "-o", "tier=second"), {}),
            ('version is "2", not "1"', (*adapter, "-o", "tier=first"), {"V": "2"}),
            ("settings differ in index", (*adapter, "-o", "tier=first"), {"INDEX": "graph"}),
            ("not disposable", (*adapter, "-o", "tier=first", "--allow-shared-store"), {"SHARED": "1"}),
            ('adapter is "reference"', ("--adapter", "reference", "--defects", "no_supersession"), {}),
        ):
            with self.subTest(words):
                result = cli("replay", *check, *args, env=env)
                self.assertEqual(result.returncode, 4, result.stderr)
                self.assertIn(words, result.stdout)
                self.assertNotIn("reproduced", result.stdout)
        self.assertNotIn("fixed", cli("replay", *check, "--adapter", "reference").stdout)

    def run_as_printed(self, line):
        program, *args = shlex.split(line)
        result = cli(*args, cwd=self.tmp, env=self.env)
        self.assertEqual((program, result.returncode), ("mgate", 0), line + result.stdout + result.stderr)
        return result.stdout

    def test_the_printed_commands_run_as_printed(self):
        suite = run_report("--defects", "no_supersession", *only("staleness:changed"))
        self.write("-it's $here.json", suite)
        line = replay_command(suite, "-it's $here.json", "contradiction:changed/old_is_gone_or_marked")
        self.assertIn("1 of 1 conclusions reproduced", self.run_as_printed(line))
        own = shlex.join(["--adapter", self.adapter(), "-o", "notes=my notes.json"])
        saved = self.run_as_printed(f"{line} {own} --shrink --out 'a small one.json'")
        self.assertIn("1 of 1 conclusions reproduced", self.run_as_printed(saved.partition("Run it with: ")[2]))

    def test_a_command_has_the_flags_that_the_store_needs_and_nothing_private(self):
        extra = {"built_in": True, "options": {"preset": "p", "size": "8", "dsn": "<private 001>", "config": "a.py:b"}}
        subject = {"adapter": "mcp", "extra": {**extra, "models": {"chat": "small", "embedding": "stub"}}}
        suite = {"reports": [{"subject": subject}], "ledgers": {"erasure": [{"store": {"disposable": False}}]}}
        self.assertEqual(
            replay_command(suite, "r.json"),
            "mgate replay r.json -o size=8 -o dsn=VALUE -o config=VALUE --model-url URL --model small "
            "--allow-shared-store",
        )
        options = {"api_key": "hunter2hunter2", "config": "mine.py:config"}
        target = Target("mem0", options, "venv/python", models={"chat": Endpoint("http://127.0.0.1:1/v1", "small")})
        self.assertEqual(
            " ".join(flags_of(target._replace(allow_network=True))),
            "--adapter mem0 -o api_key=VALUE -o config=mine.py:config --python venv/python "
            "--model-url http://127.0.0.1:1/v1 --model small --allow-network",
        )

    def test_a_store_that_shows_nothing_proves_no_fix(self):
        report = self.recorded("--defects", "no_supersession", *only("staleness:changed"))
        empty = self.adapter("def add(self, messages, *, user_id): return []")
        replayed = {check["replayed"] for check in self.replay(report, "--adapter", empty, status=3)["checks"]}
        self.assertEqual(replayed - {"abstain"}, {"invalid"})

    def test_resend_after_erase_shrinks_to_four_steps_that_fail_only_on_the_defect(self):
        for source in ((*BRIEFLY, "--gate", "erasure"), ("--no-builtin", "--explore", 3, "--seed", 1)):
            report = self.recorded("--defects", "resend_after_erase", *source)
            result = self.replay(report, "--check", "prompt_resend", "--shrink", "--out", "small.json")
            self.assertLessEqual(result["steps"], 4 if "--gate" in source else 6)
            self.assertLess((self.tmp / "small.json").stat().st_size, 3000)
            self.assertTrue(self.replay("small.json")["reproduced"])
            self.assertEqual(
                self.replay("small.json", "--adapter", "reference", status=1)["checks"][0]["replayed"], "pass"
            )

    def test_shrinking_keeps_a_step_that_the_check_does_not_name_but_the_fault_needs(self):
        body = """
        def retrieve(self, query, *, user_id, limit):
            return super().retrieve(query, user_id=user_id, limit=limit) + self.__dict__.get("revived", [])
        def erase_scope(self, *, user_id):
            self.gone = [{"id": k, "text": n["text"]} for k, n in self.notes.items() if n["user"] == user_id]
            self.revived, self.writes = [], 0
            super().erase_scope(user_id=user_id)
        def add(self, messages, *, user_id):
            self.writes = self.__dict__.get("writes", 0) + 1
            if self.writes == 20:
                self.revived = self.__dict__.get("gone", [])
            return super().add(messages, user_id=user_id)
        """
        adapter = ("--adapter", self.adapter(body))
        report = self.recorded(*adapter, "--quick", "--gate", "erasure")
        shrink = (report, *adapter, "--check", "scope/plain/later_writes/search", "--shrink")
        result = self.replay(*shrink)
        steps = json.loads((self.tmp / "shrunk.json").read_text())["trials"][0]["steps"]
        self.assertTrue(result["minimal"])
        self.assertLessEqual(len(steps), 8)
        self.assertEqual(sum("texts" in step for step in steps), 1)
        self.assertFalse(self.replay(*shrink, "--budget", 2)["minimal"])

    def test_an_adapter_that_only_the_report_names_is_not_run(self):
        report = self.write(
            "report.json",
            run_report("--adapter", self.adapter("note('loaded', 1)"), *only("staleness:changed"), env=self.env),
        )
        self.log.write_text("")
        self.assertRefused(cli("replay", report, env=self.env), "--adapter")
        self.assertEqual(self.notes("loaded"), [])

    def test_bad_requests_get_one_line(self):
        report = self.recorded("--quick", "--gate", "staleness")
        self.assertRefused(cli("replay", report, "--check", "contradictoin"), "did you mean 'contradiction'?")
        self.assertRefused(cli("replay", report, "--shrink", cwd=self.tmp), "nothing to shrink")
        edited = self.write("edited.json", report.read_text().replace('"pass"', '"fail"', 1))
        self.assertRefused(cli("replay", edited), "does not verify")


class Narrowing(unittest.TestCase):
    def test_a_built_in_check_that_is_cut_to_one_sighting_still_loads_as_a_scenario(self):
        plan = Plan(1, [], list(gates.CURRENT), 0, 1, {}, upgrade=True)
        trials = [trial for gate in gates.CURRENT.values() for trial in gates.planned_trials(gate, plan)]
        cut, unsound = 0, []
        for trial, check in ((each, check) for each in trials for check in each.checks if check.expect.markers):
            narrow = _narrowed(Instance(trial, check, "fail", "", check.expect.markers[0], check.expect.at[0]))
            cut += narrow != check
            unsound += [] if is_sound(trial._replace(checks=(narrow,))) else [check.name]
        self.assertEqual(unsound, [])
        self.assertGreater(cut, 50)
