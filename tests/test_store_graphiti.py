"""The graphiti adapter: its stub extractor alone, and both releases on the real embedded FalkorDB."""

import json
import os
import signal
import subprocess
import time
import unittest

from api_tables import unnamed_calls, unnamed_ways
from support import (
    Case,
    environment,
    failed_checks,
    full_runs,
    invalid_checks,
    mgate,
    run_report,
    store_python,
    verdicts,
)

from mgate.stores.graphiti import GraphitiAdapter
from mgate.stores.graphiti.extractor import entities, reply


def request(schema, prompt):
    return {"text": {"format": {"name": schema}}, "input": [{"role": "user", "content": prompt}]}


class Extractor(unittest.TestCase):
    def test_entities(self):
        for text, expected in (
            ("Ada works at Orbis.", ["Ada", "Orbis"]),
            ("My dentist is Ada-Lind.", ["tool", "Ada-Lind"]),
            ("The van went to Łódź with me.", ["Łódź", "tool"]),
            ("地址是Orbis。", ["tool", "Orbis"]),
            ("rain is due at noon", ["tool", "rain is due at"]),
            ("", ["tool", "tool"]),
        ):
            self.assertEqual(entities(text, "tool"), expected)

    def test_an_edge_starts_at_the_speaker_in_either_api(self):
        responses = request("ExtractedEdges", "<CURRENT_MESSAGE>\nassistant: I like Oslo.\n</CURRENT_MESSAGE>")
        chat = {"response_format": {"json_schema": {"name": "ExtractedEdges"}}, "messages": responses["input"]}
        for body in (responses, chat):
            (edge,) = reply(body, ["I like Oslo."])["edges"]
            ends = (edge["source_entity_name"], edge["target_entity_name"])
            self.assertEqual((ends, edge["fact"]), (("assistant", "Oslo"), "I like Oslo."))

    def test_a_bulk_add_is_given_entities_and_edges_at_once(self):
        answer = reply(request("CombinedExtraction", "<CURRENT MESSAGES>\ntool: I like Oslo."), ["I like Oslo."])
        self.assertEqual([entity["name"] for entity in answer["extracted_entities"]], ["tool", "Oslo"])
        self.assertEqual([edge["fact"] for edge in answer["edges"]], ["I like Oslo."])

    def test_a_summary_keeps_what_it_is_shown_of_its_entity(self):
        episodes = (
            "[Episode 0] (timestamp: t)\nuser: Ada is in Oslo.\n\n[Episode 1] (timestamp: t)\nuser: Bo is in Rome."
        )
        known = [{"name": "Ada", "summary": "Ada sings."}]
        prompt = f"<EPISODES>\n[]\n{json.dumps(episodes)}\n</EPISODES>\n\n<ENTITIES>\n{json.dumps(known)}\n</ENTITIES>"
        summaries = reply(request("SummarizedEntities", prompt), [])["summaries"]
        self.assertEqual(summaries, [{"name": "Ada", "summary": "Ada is in Oslo.\nAda sings."}])

    def test_only_a_fact_that_is_shown_and_replaced_is_contradicted(self):
        related, others = [{"idx": 0, "fact": "Ada sings."}], [{"idx": 1, "fact": "Ada's in Oslo."}]
        prompt = f"<EXISTING FACTS>\n{related}\n</EXISTING FACTS>\n\n<FACT INVALIDATION CANDIDATES>\n{others}\n"
        for replaces, expected in (((), []), (["Ada's in Oslo.", "Ada's in Bern."], [1])):
            answer = reply(request("EdgeDuplicate", prompt), ["Ada's in Rome."], replaces)
            self.assertEqual(answer["contradicted_facts"], expected)

    def test_a_request_that_it_cannot_read_is_an_error_and_not_an_empty_answer(self):
        self.assertRaisesRegex(ValueError, "'Sagas'", reply, request("Sagas", ""), [])
        self.assertRaisesRegex(ValueError, "summaries", reply, request("SummarizedEntities", "reworded"), [])


class Page(unittest.TestCase):
    def test_it_names_every_way(self):
        self.assertEqual(unnamed_ways("graphiti", GraphitiAdapter.ways), [])

    def test_it_names_every_call(self):
        python, quiet = store_python("graphiti-0.31.2"), {"GRAPHITI_TELEMETRY_ENABLED": "false"}
        self.assertEqual(unnamed_calls("graphiti", python, "graphiti_core:Graphiti", env=quiet), [])


def judge(version, *more):
    return run_report("--adapter", "graphiti", "--python", store_python(f"graphiti-{version}"), *more)


class Staleness(unittest.TestCase):
    def test_a_retired_edge_is_marked_and_its_summary_is_not(self):
        report = judge("0.31.2", "--gate", "staleness")
        self.assertEqual((verdicts(report)["contradiction"], verdicts(report)["preservation"]), ("fail", "pass"))
        self.assertEqual(report["reports"][0]["subject"]["version"], "0.31.2")


@full_runs
class FullRuns(unittest.TestCase):
    def test_one_object_erases_nothing(self):
        report = judge("0.31.2")
        found = verdicts(report)
        self.assertNotIn("invalid", found.values(), found)
        self.assertLessEqual(
            {"scope/plain/after/search", "record/plain/after/search"}, set(failed_checks(report, "residual_recall"))
        )
        self.assertEqual((found["attribution"], failed_checks(report, "bystanders")), ("abstain", []))

    def test_an_object_for_each_user_is_the_remedy(self):
        report = judge("0.31.2", "-o", "graphs=per-user")
        self.assertEqual(invalid_checks(report), {})
        self.assertEqual((verdicts(report)["residual_recall"], verdicts(report)["prompt_resend"]), ("pass", "pass"))

    def test_in_the_release_before_a_summary_still_serves_and_sends_an_erased_record(self):
        report = judge("0.31.1", "-o", "graphs=per-user")
        self.assertEqual(invalid_checks(report), {})
        self.assertEqual(verdicts(report)["prompt_resend"], "fail")
        failed = failed_checks(report, "residual_recall")
        self.assertIn("record/first_fact_of_a_person/not_served", failed)
        self.assertEqual([name for name in failed if name.startswith("scope/")], [])


class Server(Case):
    OWNER = (
        "import pathlib, sys; from mgate.stores.graphiti.falkordb import EmbeddedFalkorDB;"
        "server = EmbeddedFalkorDB(pathlib.Path(sys.argv[1])); print(server._process.pid, server.socket, flush=True);"
        "sys.stdin.read(); server.stop()"
    )

    def start(self, folder):
        command = [store_python("graphiti-0.31.2"), "-c", self.OWNER, self.tmp / folder]
        pipe = subprocess.PIPE
        owner = subprocess.Popen(command, env=environment(), stdin=pipe, stdout=pipe, text=True, start_new_session=True)
        self.addCleanup(owner.__exit__, None, None, None)
        pid, socket = owner.stdout.readline().strip().split(" ", 1)
        self.assertTrue(is_running(pid))
        return owner, pid, socket

    def assertEnds(self, pid):
        deadline = time.monotonic() + 10
        while is_running(pid) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertFalse(is_running(pid))

    def test_it_ends_when_its_owner_or_their_group_is_killed(self):
        for kill in (os.kill, os.killpg):
            owner, pid, _ = self.start("data")
            kill(owner.pid, signal.SIGKILL)
            self.assertEnds(pid)

    def test_it_starts_in_a_folder_too_deep_for_a_socket_and_leaves_nothing_outside(self):
        owner, pid, socket = self.start("deep" * 30)
        owner.communicate()
        self.assertEnds(pid)
        self.assertFalse(os.path.exists(os.path.dirname(socket)))

    def test_an_unknown_api_is_refused(self):
        self.assertRefused(mgate("run", "--adapter", "graphiti", "-o", "api=rest"), "one of responses, chat")


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
