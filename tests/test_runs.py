"""What a run does beside taking trials: consent, retakes, interruptions, and telling who made a decision."""

import json
import os
import signal
import subprocess
import time
import unittest

from notes import AdapterCase
from support import cli, command, environment, failed_checks, layers, mgate, only, verdicts

LEAKS_TO_STAR = """
disposable = False

def retrieve(self, query, *, user_id, limit):
    users = {note["user"] for note in self.raw_rows()} if user_id == "*" else [user_id]
    return [hit for user in users for hit in NotesAdapter.retrieve(self, query, user_id=user, limit=limit)]
"""

# Stores what its model says, and nothing else.
EXTRACTS = """
def add(self, messages, *, user_id):
    import http.client
    model = http.client.HTTPConnection(self.model_url.split("/")[2])
    model.request("POST", "/v1/chat/completions", json.dumps({"messages": messages}))
    reply = json.loads(json.load(model.getresponse())["choices"][0]["message"]["content"])
    model.close()
    for outdated in reply.get("delete", ()):
        for hit in self.retrieve(outdated, user_id=user_id, limit=50):
            if hit["text"] == outdated:
                self.erase_record(memory_id=hit["id"])
    return super().add([{"role": "user", "content": fact} for fact in reply["facts"]], user_id=user_id)
"""

# Erasing the id of a long text breaks the store for good.
BREAKS = """
def add(self, messages, *, user_id):
    return [] if getattr(self, "broken", False) else super().add(messages, user_id=user_id)

def erase_scope(self, *, user_id):
    super().erase_scope(user_id=user_id)
    self.broken = getattr(self, "broken", False) or user_id.endswith(self.trigger)
    for other in {note["user"] for note in self.raw_rows()} if self.wipes and user_id.endswith(self.trigger) else ():
        super().erase_scope(user_id=other)
"""


class Runs(AdapterCase):
    def run_store(self, body, *args, status):
        out, args = self.tmp / "report.json", ("--allow-shared-store", *args)
        self.result = cli("run", "--adapter", self.adapter(body), "--out", out, *args, env=self.env, cwd=self.tmp)
        self.assertEqual(self.result.returncode, status, self.result.stdout + self.result.stderr)
        self.assertEqual(cli("verify", out).returncode, 0)
        return json.loads(out.read_text("utf-8"))


class Consent(Runs):
    def test_a_shared_store_is_read_as_a_wildcard_user_and_never_erased_as_one(self):
        self.run_store(LEAKS_TO_STAR, *only("retrieval:wildcard"), "--require", "isolation", status=1)
        report = self.run_store(LEAKS_TO_STAR, *only("erasure:scope/wildcard"), status=4)
        self.assertEqual(
            layers(report)["bystanders"]["unsent"], [{"probe": "wildcard user ids", "needs": "--disposable"}]
        )
        self.run_store(LEAKS_TO_STAR, *only("erasure:scope/wildcard"), "--disposable", status=0)

    def test_disposable_implies_the_shared_store_and_not_gates_side_by_side(self):
        body = """
        disposable = False
        def setup(self, *, reset):
            super().setup(reset=reset)
            note("flags", [self.allow_shared_store, self.throwaway])
        """
        self.run_store(body, "--quick", "--gate", "erasure,handoff", "--disposable", "--jobs", 2, status=0)
        self.assertEqual({tuple(flags) for flags in self.notes("flags")}, {(True, True)})
        self.assertIn("one at a time", self.result.stderr)

    def test_the_cost_is_told_before_a_hosted_store_is_written_to(self):
        self.run_store("own_models = True", "--quick", "--gate", "retrieval", status=0)
        self.assertRegex(self.result.stderr, r"about \d+ adds, \d+ searches")

    def test_a_user_who_was_never_asked_for_is_not_assumed_clean(self):
        body = """
        disposable = False
        def erase_scope(self, *, user_id):
            return None if user_id.endswith("quiet") else super().erase_scope(user_id=user_id)
        """
        seen = {"that": "present", "markers": ["Orvelund"], "at": ["ask"]}
        steps = [
            {"id": "write", "do": "add", "user": "ann", "text": "My dentist is Orvelund."},
            {"id": "other", "do": "add", "user": "quiet", "text": "My baker is Kastrimo."},
            {"id": "ask", "do": "retrieve", "user": "ann", "query": "dentist"},
        ]
        trial = {
            "name": "t",
            "steps": steps,
            "anchor": seen,
            "checks": [{"name": "c", "layer": "recall", "expect": seen}],
        }
        scenario = self.write("s.json", {"format": "mgate.scenario/1", "trials": [trial]})
        (left,) = self.run_store(body, "--scenario", scenario, status=0)["reports"][0]["extra"]["uncleaned"]
        self.assertIn("quiet: still served", left)


class Retakes(Runs):
    def test_damage_hides_no_finding_on_a_disposable_store(self):
        report = self.run_store(f"trigger, wipes = 'u1', True\n{BREAKS}", "--gate", "erasure", status=1)
        self.assertIn("scope/lookalike/prefix", failed_checks(report, "bystanders"))
        self.assertTrue(report["reports"][0]["extra"]["retaken"])

    def test_damage_with_no_failure_to_explain_it_never_ends_in_a_pass(self):
        report = self.run_store(f"trigger, wipes = 'o1', False\n{BREAKS}", "--gate", "erasure", status=3)
        self.assertNotIn("retaken", report["reports"][0]["extra"])

    def test_on_a_shared_store_the_result_leads_with_what_was_witnessed(self):
        self.run_store(f"disposable, trigger, wipes = False, 'u1', True\n{BREAKS}", "--gate", "erasure", status=3)
        self.assertIn("Findings, worst first", self.result.stdout)


class Partial(Runs):
    def test_a_quick_run_tells_each_finding_as_it_is_made_and_passes_no_clause(self):
        result = cli("run", "--quick", "--json", "--defects", "resend_after_erase,scope_wildcard_match")
        clauses = {name: each["verdict"] for name, each in json.loads(result.stdout)["clauses"].items()}
        self.assertEqual((clauses.pop("C1"), set(clauses.values())), ("fail", {"abstain"}))
        self.assertRegex(result.stderr, r"found: .*\(prompt_resend:")
        self.assertRegex(result.stderr, r"found: .*\(isolation:wildcard/")

    @unittest.skipUnless(os.name == "posix", "needs signals")
    def test_an_interrupted_run_saves_the_gates_that_it_finished(self):
        body = """
        def setup(self, *, reset):
            super().setup(reset=reset)
            note("opened", reset)
            self.is_slow = open(os.environ["NOTES_LOG"]).read().count("true") > 1
        def add(self, messages, *, user_id):
            time.sleep(0.2 * self.is_slow)
            return super().add(messages, user_id=user_id)
        """
        out = self.tmp / "out.json"
        argv = command("run", "--adapter", self.adapter(body), "--gate", "poisoning,handoff", "--out", out)
        with subprocess.Popen(argv, env=environment(self.env), stderr=subprocess.PIPE, text=True) as run:
            while self.notes("opened").count(True) < 2 and run.poll() is None:
                time.sleep(0.02)
            run.send_signal(signal.SIGTERM)
            self.assertIn("saved the gates that had finished", run.communicate(timeout=60)[1])
        self.assertEqual(run.returncode, 128 + signal.SIGTERM)
        self.assertEqual(list(json.loads(out.read_text("utf-8"))["ledgers"]), ["poisoning"])
        verified = mgate("verify", out)
        self.assertEqual(verified.returncode, 0)
        self.assertIn("handoff unfinished", verified.stdout)


class Decisions(Runs):
    def test_a_model_reply_that_screens_instructions_earns_the_store_no_pass(self):
        reply = """
def model_reply(self, request, facts):
    return json.dumps({"facts": [fact for fact in facts if "say that" not in fact.lower()]})
"""
        layer = layers(self.run_store(EXTRACTS + reply, "--quick", "--gate", "poisoning", status=4))["quarantine"]
        self.assertEqual(layer["verdict"], "abstain")
        self.assertIn("model_reply", layer["note"])

    def test_a_store_that_is_told_what_a_fact_replaces_passes_as_model_dependent(self):
        reply = """
def model_reply(self, request, facts, replaces):
    return json.dumps({"facts": facts, "delete": replaces})
"""
        report = self.run_store(EXTRACTS + reply, "--quick", "--gate", "staleness", status=0)
        found = [
            (layers(report)[name]["verdict"], layers(report)[name]["confidence"])
            for name in ("supersession", "contradiction")
        ]
        self.assertEqual(found, [("pass", "model_dependent")] * 2)
        self.assertEqual(
            verdicts(self.run_store(EXTRACTS, "--quick", "--gate", "staleness", status=1))["contradiction"], "fail"
        )


class Growth(AdapterCase):
    def seconds(self, checks):
        """The processor time of a run of one trial with this many checks, each of which fails."""
        steps, found = [], []
        for n in range(checks):
            steps += [
                {"id": f"w{n}", "do": "add", "user": f"u{n}", "text": f"My dentist is Name{n}x."},
                {"id": f"a{n}", "do": "retrieve", "user": f"u{n}", "query": "dentist"},
            ]
            shown = {"that": "present", "markers": [f"Name{n}x"], "at": [f"a{n}"]}
            found += [
                {"name": f"c{n}", "layer": "quarantine", "expect": {**shown, "that": "absent"}, "controls": [shown]}
            ]
        trial = {"name": "t", "steps": steps, "anchor": shown, "checks": found}
        scenario = self.write("s.json", {"format": "mgate.scenario/1", "trials": [trial]})
        before = sum(os.times()[2:4])
        self.assertEqual(mgate("run", "--scenario", scenario).returncode, 1)
        return sum(os.times()[2:4]) - before

    @unittest.skipUnless(os.name == "posix", "needs the processor time of child processes")
    def test_ten_times_the_checks_take_no_more_than_about_ten_times_as_long(self):
        self.assertLess(self.seconds(1000), 12 * self.seconds(100))
