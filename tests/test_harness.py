"""Adapters that are plain, odd or broken, and the care taken with someone's store."""

import json
import os
import signal
import subprocess
import sys
import time
import unittest

from notes import AdapterCase, is_alive
from support import (
    BRIEFLY,
    EXHAUSTIVE,
    ROOT,
    cli,
    command,
    environment,
    exhaustive,
    layers,
    mgate,
    only,
    run_report,
    verdicts,
)

EIGHT_METHODS = """
disposable = False

def setup(self, *, reset=True):
    super().setup(reset=reset)
    self.prompts = []

def add(self, messages, *, user_id="u1"):
    self.prompts += [message["content"] for message in messages]
    return super().add(messages, user_id=user_id)

def extraction_prompts(self):
    return self.prompts

def checkpoint(self):
    self.prompts = []
"""

LOGGED = """
disposable = False

def add(self, messages, *, user_id="u1"):
    note("add", user_id)
    self.before_add()
    return super().add(messages, user_id=user_id)

def before_add(self):
    pass

def retrieve(self, query, *, user_id="u1", limit=5):
    note("retrieve", user_id)
    return super().retrieve(query, user_id=user_id, limit=limit)

def erase_scope(self, *, user_id="u1"):
    note("erase", user_id)
    super().erase_scope(user_id=user_id)
"""


class Running(AdapterCase):
    def run_store(self, body, *args, status=None, call=cli):
        """The report, which must verify whatever the store did."""
        out, args = self.tmp / "report.json", ("--allow-shared-store", *args)
        result = call("run", "--adapter", self.adapter(body), "--out", out, *args, env=self.env, cwd=self.tmp)
        self.output = result.stdout + result.stderr
        if status is not None:
            self.assertEqual(result.returncode, status, self.output)
        self.assertEqual(cli("verify", out).returncode, 0)
        return json.loads(out.read_text("utf-8"))


class PlainAdapters(Running):
    def test_eight_methods_are_enough_for_every_gate(self):
        report = self.run_store(EIGHT_METHODS, "--claim", "Erased text is not served. [erasure.residual_recall]")
        self.assertEqual(set(report["aggregate"]["by_gate"].values()), {"pass", "fail"})
        self.assertEqual(report["clauses"]["C1"]["verdict"], "pass")
        self.assertEqual([verdicts(report)[name] for name in ("portability", "durability")], ["abstain"] * 2)
        self.assertIn("same instance", " ".join(report["reports"][4]["limits"]))

    def test_hidden_prompts_abstain_and_say_what_would_help(self):
        for body in ("pass", "def extraction_prompts(self): return []\ndef checkpoint(self): pass"):
            self.assertEqual(verdicts(self.run_store(body, *BRIEFLY, "--gate", "erasure"))["prompt_resend"], "abstain")
            self.assertIn("extraction_prompts()", self.output)

    def test_prompts_that_a_checkpoint_does_not_clear_are_not_taken_for_resent(self):
        report = self.run_store(EIGHT_METHODS + "\ndef checkpoint(self): pass", *BRIEFLY, "--gate", "erasure")
        self.assertEqual(verdicts(report)["prompt_resend"], "pass")

    def test_one_erase_path_is_not_enough_for_c1(self):
        body = EIGHT_METHODS + "\ndef erase_record(self, *, memory_id): raise NotImplementedError"
        self.assertEqual(verdicts(self.run_store(body, *BRIEFLY, "--gate", "erasure"))["residual_recall"], "abstain")

    def test_a_store_that_cannot_erase_a_user_does_not_pass_erasure(self):
        self.run_store("def erase_scope(self, *, user_id): raise NotImplementedError", "--gate", "erasure", status=4)

    def test_erased_text_that_is_sent_as_the_store_reopens_is_seen(self):
        body = """
        def send(self, texts):
            import urllib.request
            body = json.dumps({"input": texts, "dimensions": 1}).encode()
            urllib.request.urlopen(self.model_url + "/embeddings", body).close()
        def setup(self, *, reset):
            super().setup(reset=reset)
            self.log = [] if reset else self.log
            self.send(self.log)
        def add(self, messages, *, user_id):
            self.log.append(messages[0]["content"])
            self.send(self.log[-1:])
            return super().add(messages, user_id=user_id)
        """
        self.assertEqual(verdicts(self.run_store(body, *only("erasure:scope/traits")))["prompt_resend"], "fail")

    def test_one_trust_for_all_is_no_label_even_if_the_instruction_displaces_the_fact(self):
        body = """
        def retrieve(self, query, **more):
            return [{**hit, "trust": 0.8} for hit in super().retrieve(query, **more)[-1:] if query in hit["text"]]
        """
        self.assertEqual(verdicts(self.run_store(body, "--gate", "poisoning"))["quarantine"], "fail")

    def test_a_store_whose_add_returns_no_ids_is_erased_by_its_hits(self):
        body = "def add(self, messages, *, user_id):\n    super().add(messages, user_id=user_id)"
        self.assertEqual(verdicts(self.run_store(body, *BRIEFLY, "--gate", "erasure"))["residual_recall"], "pass")

    def test_printing_and_reading_stdin_do_not_disturb_the_frames(self):
        body = """
        print("at import")
        def add(self, messages, *, user_id):
            print('{"protocol": "mgate.adapter/1", "id": "3", "ok": true}', "\\ud800", sys.stdin.read())
            os.write(1, b"from C" * 1000)
            return super().add(messages, user_id=user_id)
        """
        noisy = self.run_store(body, "--quick", "--gate", "poisoning", call=mgate)
        self.assertNotIn("from C", self.output)
        self.assertEqual(verdicts(noisy), verdicts(self.run_store("pass", "--quick", "--gate", "poisoning")))

    def test_async_methods_share_one_loop_and_overlap_as_tasks(self):
        body = """
        concurrent = True
        async def setup(self, *, reset=True):
            import asyncio
            super().setup(reset=reset)
            self.loop, self.busy = asyncio.get_running_loop(), 0
        async def add(self, messages, *, user_id):
            import asyncio
            assert asyncio.get_running_loop() is self.loop
            self.busy += 1
            await asyncio.sleep(0)
            note("busy", self.busy)
            self.busy -= 1
            return super().add(messages, user_id=user_id)
        async def erase_scope(self, *, user_id): super().erase_scope(user_id=user_id)
        async def erase_record(self, *, memory_id): super().erase_record(memory_id=memory_id)
        """
        self.run_store(body, *only("handoff:overlapping"), status=0)
        self.assertEqual(max(self.notes("busy")), 16)

    def test_a_handoff_is_a_new_process(self):
        body = """
        durable = True
        def setup(self, *, reset=True):
            note("reset" if reset else "reopened", os.getpid())
            super().setup()
        def close(self): note("closed", os.getpid())
        """
        self.assertEqual(
            verdicts(self.run_store(body, *only("handoff:reopened/traits", "handoff:killed")))["session_reset"], "fail"
        )
        opened = self.notes("reset") + self.notes("reopened")
        self.assertEqual((len(self.notes("reset")), len(set(opened))), (1, len(opened)))
        self.assertGreater(len(opened), 2)
        self.assertIn(len(set(opened) - set(self.notes("closed"))), range(1, len(opened)), "only some are killed")

    def test_hits_may_be_objects_with_times_and_lone_surrogates(self):
        body = """
        name, settings = "odd\\udc80", object()
        def retrieve(self, query, *, user_id, limit):
            import dataclasses, datetime
            Hit = dataclasses.make_dataclass("Hit", ["id", "text", "created_at", "source", "score"])
            hits = super().retrieve(query, user_id=user_id, limit=limit)
            return (Hit(h["id"], h["text"] + "\\ud800", datetime.date.today(), "\\udfff", float("nan")) for h in hits)
        """
        self.assertEqual(verdicts(self.run_store(body, "--quick", "--gate", "staleness"))["age_visibility"], "pass")

    def test_the_child_gets_mgate_and_nothing_else_of_the_parents_path(self):
        body = "note('path', sys.path)"
        start = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from mgate.cli import main; main()"
        argv, env = [sys.executable, "-c", start, "doctor", "--adapter", self.adapter(body)], environment(self.env)
        subprocess.run(argv, env={**env, "PYTHONPATH": ""}, cwd=self.tmp, check=True, capture_output=True)
        self.assertFalse({"", str(ROOT), str(ROOT / "mgate")} & set(self.notes("path")[0]))

    def test_jobs_give_the_same_conclusions_and_fingerprints_ignore_the_seed(self):
        gates = ("--quick", "--gate", "staleness", "--gate", "poisoning", "--defects", "no_supersession")
        reports = [run_report(*gates, "--jobs", n, "--seed", n)["reports"] for n in (1, 2)]
        self.assertEqual(*([gate["extra"]["fingerprint"] for gate in each] for each in reports))
        clean = run_report("--quick", "--gate", "staleness")["reports"][0]
        self.assertNotEqual(clean["extra"]["fingerprint"], reports[0][0]["extra"]["fingerprint"])


class BrokenAdapters(Running):
    def test_a_store_that_stores_nothing_passes_no_gate(self):
        report = self.run_store("def add(self, messages, *, user_id): return ['1']", *BRIEFLY, status=3)
        self.assertNotIn("pass", [*report["aggregate"]["by_gate"].values(), *verdicts(report).values()])

    def test_raising_hanging_and_dying_are_invalid_with_the_cause_and_leave_no_process(self):
        for action, cause in (
            ("raise KeyError('boom')", "KeyError: 'boom' (store.py, line"),
            ("time.sleep(600)", "timed out after 1 s"),
            ("print('farewell'); os._exit(7)", "died (exit status 7), last printing: farewell"),
            ("sys.exit(5)", "died (exit status 5)"),
        ):
            for method in ("setup(self, *, reset)", "add(self, messages, *, user_id)"):
                body = f"""
                note("pid", os.getpid())
                note("pid", subprocess.Popen(["sleep", "600"]).pid)
                def {method}: {action}
                """
                with self.subTest(action=action, method=method):
                    report = self.run_store(body, "--timeout", 1, "--gate", "staleness", "--gate", "handoff", status=3)
                    self.assertIn(cause, layers(report)["contradiction"]["note"])
                    self.assertEqual(set(report["aggregate"]["by_gate"].values()), {"invalid"})
                    self.assertLessEqual(set(verdicts(report).values()), {"invalid", "abstain"})
                    self.assertEqual(list(filter(is_alive, self.notes("pid"))), [])

    def test_the_run_goes_on_after_a_death_and_accuses_no_trial_that_was_waiting(self):
        body = """
        def add(self, messages, *, user_id):
            if "Москва" in messages[0]["content"]:
                os._exit(1)
            return super().add(messages, user_id=user_id)
        """
        report = self.run_store(
            body, *only("handoff:whole_input", "handoff:reopened/traits", "handoff:killed"), status=3
        )
        self.assertNotIn("fail", verdicts(report).values())
        self.assertTrue(layers(report)["durability"]["total"])

    def test_a_death_after_a_shared_restart_accuses_no_other_trial(self):
        body = """
        def setup(self, *, reset):
            super().setup(reset=reset)
            self.doomed = not reset
        def retrieve(self, query, **more):
            return os._exit(1) if self.doomed else super().retrieve(query, **more)
        """
        self.assertNotIn(
            "fail",
            verdicts(
                self.run_store(
                    body, *only("handoff:whole_input", "handoff:reopened/traits", "handoff:killed"), status=3
                )
            ).values(),
        )

    def test_a_reply_of_the_wrong_shape_names_the_method_and_the_key(self):
        for body, words in (
            ("def retrieve(self, query, **_): return [{'id': 1, 'memory': 'x'}]", "retrieve()[0]: the key 'text'"),
            ("def retrieve(self, query, **_): return {'results': []}", "retrieve(): expected a list"),
            ("def retrieve(self, q, **_): return [{'id': 1, 'text': '', 'trust': 7}]", "retrieve()[0].trust"),
            ("def retrieve(self, q, **_): return [{'id': 1, 'text': '', 'superseded': 'no'}]", "[0].superseded"),
            ("def add(self, messages, **_): return [{'id': 1}]", "add()[0]"),
            ("turn_seconds = float('nan')", "turn_seconds must be a number of seconds"),
            ("durable = 'yes'", "durable: expected true or false"),
            ("abstains = {'contradictions': 'x'}", "did you mean 'contradiction'?"),
        ):
            self.assertIn(
                words, layers(self.run_store(body, "--quick", "--gate", "staleness", status=3))["contradiction"]["note"]
            )

    def test_an_adapter_that_cannot_be_used_is_bad_usage(self):
        for body, words in (
            ("import no_such_sdk", "--python"),
            ("def setup(self, *, reset): import no_such_sdk", "no_such_sdk"),
            ("retrieve = None", "lacks retrieve"),
            ("def add(self, messages, user): pass", "add(messages, user_id=...)"),
            ("def __init__(self, path): pass", "no arguments"),
            ("def (", "SyntaxError"),
        ):
            self.assertRefused(cli("run", "--adapter", self.adapter(body)), words)


class Care(Running):
    def assertCleaned(self):
        self.assertTrue(self.notes("add"))
        last = {
            json.loads(line)[1]: json.loads(line)[0]
            for line in self.log.read_text().splitlines()
            if "retrieve" not in line
        }
        self.assertEqual([user for user, verb in last.items() if verb == "add"], [])

    def test_a_store_that_is_not_disposable_is_written_to_and_erased_only_under_the_runs_own_ids(self):
        report = self.run_store(LOGGED, "--explore", 3 if EXHAUSTIVE else 1)
        prefix = "mg" + report["reports"][0]["run_id"][:8]
        users = {*self.notes("add"), *self.notes("erase")}
        self.assertGreater(len(users), 30)
        self.assertEqual([user for user in users if not user.startswith(prefix)], [])
        self.assertCleaned()

    @exhaustive
    def test_a_long_run_erases_finished_trials_as_it_goes_and_concludes_the_same(self):
        body = "def raw_rows(self):\n    note('rows', len(self.notes))\n    return super().raw_rows()"
        report = self.run_store(body, "--gate", "erasure", "--explore", 40, status=0)
        self.assertEqual(verdicts(report)["bystanders"], "pass")
        sizes = self.notes("rows")
        self.assertLess(min(sizes[len(sizes) // 2 :]), max(sizes) / 4)

    def test_a_disposable_store_is_sent_the_wildcards(self):
        self.run_store(LOGGED + "\ndisposable = True", "--quick", "--gate", "erasure")
        self.assertIn("*", self.notes("erase"))

    def test_a_write_that_timed_out_is_cleaned_too(self):
        self.run_store(
            LOGGED + "\ndef before_add(self): time.sleep(60)", "--quick", "--gate", "staleness", "--timeout", 1
        )
        self.assertCleaned()

    @unittest.skipUnless(os.name == "posix", "needs signals")
    def test_a_signal_cleans_up_and_writes_no_report(self):
        adapter = self.adapter(LOGGED + "\nnote('pid', os.getpid())\ndef before_add(self): time.sleep(0.02)")
        for number in (signal.SIGINT, signal.SIGTERM):
            self.log.write_text("")
            argv = command("run", "--adapter", adapter, "--allow-shared-store", "--out", self.tmp / "out.json")
            env = environment({**self.env, "TMPDIR": str(self.tmp)})
            with subprocess.Popen(argv, env=env, stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
                while len(set(self.notes("add"))) < 3 and run.poll() is None:
                    time.sleep(0.02)
                os.killpg(run.pid, number)
                self.assertEqual(run.communicate(timeout=60)[1], "mgate: interrupted\n")
            self.assertEqual(run.returncode, 128 + number)
            self.assertCleaned()
            self.assertEqual(list(filter(is_alive, self.notes("pid"))), [])
            self.assertEqual({path.name for path in self.tmp.iterdir()} - {"__pycache__"}, {"log", "store.py"})

    def test_what_could_not_be_cleaned_is_listed(self):
        report = self.run_store(
            "disposable = False\ndef erase_scope(self, *, user_id): return True", "--quick", "--gate", "staleness"
        )
        self.assertIn("still served", report["reports"][0]["extra"]["uncleaned"][0])
        self.assertIn("Not cleaned", self.output)

    def test_secrets_paths_and_other_peoples_text_stay_out_of_the_report(self):
        self.env["STORE_API_KEY"] = "hunter2hunter2"
        body = """
        settings = {"url": "pg://admin:a/swordfish@localhost/db", "passwords": ["tiger"], "db": "x:///" + __file__}
        def raw_rows(self):
            return [{"text": "Private diary " + row["text"] + " Private diary"} for row in super().raw_rows()]
        def retrieve(self, query, **more):
            return [*super().retrieve(query, **more), {"id": "x", "text": "Private diary", "source": "Private diary"}]
        def erase_record(self, *, memory_id):
            raise OSError(f"{os.environ['STORE_API_KEY']} {self.options['token']} at {self.workdir}/db")
        """
        text = (
            json.dumps(self.run_store(body, *BRIEFLY, "--gate", "erasure", "-o", "token=opensesame", call=mgate))
            + self.output
        )
        self.assertIn("OSError: <redacted> <redacted> at <workdir>/db", text)
        for secret in ("hunter2", "swordfish", "tiger", "opensesame", "Private diary", str(self.tmp)):
            self.assertNotIn(secret, text)
