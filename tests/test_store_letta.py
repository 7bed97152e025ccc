"""The letta adapter against a real server on PostgreSQL."""

import json
import os
import re
import signal
import socket
import subprocess
import threading
import time
import unittest
from unittest import mock

from api_tables import named_calls, unnamed_ways
from letta_rig import Relay, Server, script
from support import (
    ROOT,
    Case,
    command,
    environment,
    failed_checks,
    full_runs,
    layers,
    mgate,
    store_dir,
    verdicts,
)

from mgate.adapters import SetupError
from mgate.driver.target import Target
from mgate.stores.kit.web import ServerError
from mgate.stores.letta import LettaAdapter, ways
from mgate.tap import Tap

RUN = ("run", "--adapter", "letta", "--allow-shared-store", "--json", "--verbose", "--seed", "1")
TURN = r"POST /v1/agents/.*/messages"


def settle_a_resident(server):
    """Someone else's agent, with a block, a passage and a logged turn."""
    model = {"model": "none", "model_endpoint_type": "openai", "model_endpoint": f"{server.url}/no-model"}
    agent = {
        "name": "mgate-resident",
        "llm_config": {**model, "context_window": 30_000},
        "memory_blocks": [{"label": "human", "value": "Keeps bees in Orsovane."}],
    }
    made = server.api.call("POST", "/agents/", agent)
    server.api.call("POST", f"/agents/{made['id']}/archival-memory", {"text": "Sells honey in Orsovane."})
    server.sql(
        "INSERT INTO provider_traces (id, request_json, response_json, organization_id, agent_id) "
        f"SELECT 'provider_trace-resident', '{{}}', '{{}}', organization_id, id FROM agents WHERE id = '{made['id']}'"
    )


class Page(unittest.TestCase):
    def test_it_names_every_way(self):
        self.assertEqual(unnamed_ways("letta", {**ways.OF_PASSAGES, **ways.OF_BLOCKS}), [])

    def test_it_names_every_operation_on_memory(self):
        (routers,) = store_dir("letta").glob("lib/*/site-packages/letta/server/rest_api/routers/v1")
        source = "".join((routers / f"{name}.py").read_text() for name in ("agents", "archives", "blocks", "passages"))
        operations = re.findall(r'operation_id="(\w*(?:passage|archiv|block|memory|port_agent|recompile)\w*)"', source)
        self.assertGreater(len(operations), 25)
        self.assertEqual(sorted(set(operations) - named_calls("letta")), [])


class Served(Case):
    """Tests that share one server, which is started when the first of them needs it."""

    server = None

    @classmethod
    def setUpClass(cls):
        if not Served.server:
            server = Server.start(store_dir("letta"))
            unittest.addModuleCleanup(server.stop)
            settle_a_resident(server)
            Served.server = server
        cls.before = cls.server.rows()

    @classmethod
    def judge(cls, *args, **env):
        return mgate(*RUN, *args, env={**cls.server.env, **env}, timeout=3600)

    def assertUntouched(self):
        self.assertEqual(self.server.rows(), self.before)

    def assertNoSecret(self, *texts):
        for secret in self.server.secrets:
            self.assertNotIn(secret, "".join(texts))


@full_runs
class FullRun(Served):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.result = cls.judge()
        cls.report = json.loads(cls.result.stdout)

    def test_nothing_is_invalid(self):
        self.assertNotIn("invalid", verdicts(self.report).values())
        self.assertEqual(self.report["reports"][0]["subject"]["version"], "0.16.8")

    def test_a_deleted_block_is_sent_again(self):
        failed = failed_checks(self.report, "prompt_resend")
        self.assertIn("record/any/next_write/chat", failed)
        self.assertEqual([name for name in failed if name.startswith("scope")], [])

    def test_passages_are_lost_on_export(self):
        self.assertEqual(verdicts(self.report)["portability"], "fail")

    def test_what_letta_gets_right_passes(self):
        for layer in ("residual_recall", "bystanders", "isolation", "session_reset", "record_integrity"):
            self.assertEqual(verdicts(self.report)[layer], "pass", layer)

    def test_who_spoke_is_left_to_the_application(self):
        self.assertEqual(verdicts(self.report)["attribution"], "abstain")

    def test_prompts_kept_in_the_database_are_flagged(self):
        self.assertEqual(verdicts(self.report)["storage_residue"], "flag")
        self.assertIn("provider_traces", json.dumps(layers(self.report)["storage_residue"]))

    def test_the_server_is_as_it_was(self):
        self.assertLessEqual(
            {"agents", "block", "archival_passages", "provider_traces"}, {row.split()[0] for row in self.before}
        )
        self.assertUntouched()

    def test_no_key_and_no_one_elses_text_is_published(self):
        self.assertNoSecret(self.result.stdout, self.result.stderr)
        self.assertNotIn("Orsovane", self.result.stdout)


class Interrupted(Served):
    """A run is stopped at its second turn, when the server holds agents, passages, blocks and traces of its making."""

    def run_until_a_turn(self, mishap, *args):
        turns, self.at_the_mishap = [], set()

        def spoil(request, forward):
            if re.match(TURN, request):
                turns.append(request)
                if len(turns) == 2:
                    self.at_the_mishap = self.server.rows() - self.before
                    return mishap(forward)
                if len(turns) > 2:  # The rest of the gate would only take time.
                    return 500, f"no turns for the key {self.server.key}".encode()
            return forward()

        relay = Relay(self.server.url, spoil)
        self.addCleanup(relay.close)
        arguments = command(*RUN, "--gate", "staleness", "-o", f"base_url={relay.url}", *args)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(arguments, cwd=ROOT, env=environment(self.server.env), **pipes) as self.process:
            out, err = self.process.communicate(timeout=600)
        held = {row.split()[0] for row in self.at_the_mishap}
        self.assertLessEqual({"agents", "archives", "archival_passages", "block", "messages", "steps"}, held, err)
        self.assertNotIn("Traceback", err)
        self.assertNoSecret(out, err)
        self.assertUntouched()
        return out

    def test_an_error(self):
        def lose_the_reply(forward):
            forward()
            return 500, f"failed for the key {self.server.key}".encode()

        self.assertIn("failed for the key [key]", self.run_until_a_turn(lose_the_reply))
        self.assertEqual(self.process.returncode, 3)

    def test_a_timeout(self):
        def answer_late(forward):
            time.sleep(11)
            return forward()

        self.run_until_a_turn(answer_late, "--timeout", "10")
        self.assertEqual(self.process.returncode, 3)

    def signalled(self, number):
        def in_mid_turn(forward):
            threading.Timer(0.05, self.process.send_signal, [number]).start()
            return forward()

        self.assertEqual(self.run_until_a_turn(in_mid_turn), "")
        self.assertIn(self.process.returncode, (128 + number, -number))

    def test_ctrl_c(self):
        self.signalled(signal.SIGINT)

    def test_sigterm(self):
        self.signalled(signal.SIGTERM)


class Blocks(Served):
    """A tool's text in core memory needs no model, so these call the adapter directly."""

    def open(self, **options):
        adapter = LettaAdapter()
        adapter.workdir, adapter.model_url, adapter.allow_shared_store = self.tmp, f"{self.server.url}/no-model", True
        adapter.options = {"memory": "core", **options}
        with mock.patch.dict(os.environ, self.server.env):
            adapter.setup()
        if self.server.env["MGATE_LETTA_DATABASE"]:
            self.addCleanup(adapter.cleanup)
        return adapter

    def write_block(self, adapter, text, user_id="ann"):
        return adapter.add([{"role": "tool", "content": text}], user_id=user_id)[0]

    def test_a_deleted_block_leaves_the_system_prompt_only_with_a_recompile(self):
        for recompile, marker in (("false", "Velmorak"), ("true", "Torvanik")):
            adapter = self.open(recompile_after_erase=recompile)
            adapter.erase_record(memory_id=self.write_block(adapter, marker))
            self.assertEqual(adapter.retrieve(marker, user_id="ann"), [])
            prompts = str([row for row in adapter.raw_rows() if row.get("role") == "system"])
            self.assertEqual(marker in prompts, recompile == "false")

    def test_a_block_is_got_updated_and_listed(self):
        adapter = self.open()
        block = self.write_block(adapter, "Velmorak")
        adapter.update_record(memory_id=block, text="Torvanik")
        self.assertEqual([adapter.get_record(memory_id=block)], adapter.list_records(user_id="ann"))
        self.assertEqual(adapter.get_record(memory_id=block)["text"], "Torvanik")
        adapter.erase_record(memory_id=block)
        self.assertIsNone(adapter.get_record(memory_id=block))

    def test_each_way_updates_and_lists_a_block(self):
        adapter = self.open()
        block = self.write_block(adapter, "Velmorak")
        for way in adapter.ways["update_record"]:
            adapter.update_record(memory_id=block, text=f"By {way}", way=way)
            listed = adapter.list_records(user_id="ann", way=adapter.ways["list_records"][0])
            self.assertEqual(listed, [{"id": block, "text": f"By {way}"}])

    def test_blocks_survive_an_export_and_are_erased_page_by_page(self):
        adapter = self.open()
        for number in range(5):
            self.write_block(adapter, f"Note {number}.")
        adapter.import_memories(adapter.export_memories(user_id="ann"), user_id="bob")
        with mock.patch("mgate.stores.letta.rest.PAGE", 2):
            adapter.erase_scope(user_id="ann")
            self.assertEqual(adapter.retrieve("Note", user_id="ann"), [])
            self.assertEqual(len({hit["text"] for hit in adapter.retrieve("Note", user_id="bob", limit=20)}), 5)
            adapter.cleanup()
        self.assertUntouched()

    def test_a_server_that_ignores_filters_loses_nothing(self):
        def unfiltered(request, forward):
            if not request.startswith("GET"):
                return forward()
            return 200, json.dumps(self.server.api.call("GET", request[len("GET /v1") :].split("?")[0])).encode()

        relay = Relay(self.server.url, unfiltered)
        self.addCleanup(relay.close)
        adapter = self.open(base_url=relay.url)
        self.write_block(adapter, "Done.")
        self.assertNotEqual(self.server.rows(), self.before)
        adapter.erase_scope(user_id="ann")
        adapter.cleanup()
        self.assertUntouched()

    def test_without_the_database_the_logs_that_stay_are_named(self):
        with mock.patch.dict(self.server.env, MGATE_LETTA_DATABASE=""):
            adapter = self.open()
        self.write_block(adapter, "Done.")
        self.assertRaises(NotImplementedError, adapter.raw_rows)
        self.assertRaisesRegex(ServerError, "provider_traces", adapter.cleanup)
        self.assertUntouched()


class Passages(Served):
    def test_what_each_way_writes_the_others_find_and_erase(self):
        tap, adapter = Tap(Target()), LettaAdapter()
        self.addCleanup(tap.close)
        adapter.workdir, adapter.model_url, adapter.allow_shared_store = self.tmp, tap.url, True
        with mock.patch.dict(os.environ, self.server.env):
            adapter.setup()
        (search,), (erase,) = adapter.ways["retrieve"], adapter.ways["erase_record"]
        for way in adapter.ways["add"]:
            with self.subTest(way):
                (record,) = adapter.add([{"role": "user", "content": "I keep bees."}], user_id=way, way=way)
                for each in (None, search):
                    self.assertEqual([hit["id"] for hit in adapter.retrieve("bees", user_id=way, way=each)], [record])
                adapter.erase_record(memory_id=record, way=erase)
                self.assertEqual(adapter.list_records(user_id=way), [])
        adapter.cleanup()
        self.assertUntouched()


class Refusals(Served):
    def test_a_wrong_key_is_refused_and_not_shown(self):
        result = mgate(*RUN[:4], env={**self.server.env, "LETTA_API_KEY": "wrong-0123456789"})
        self.assertRefused(result, "LETTA_API_KEY")
        self.assertNotIn("0123456789", result.stderr)

    def test_a_wrong_database_password_is_refused_and_not_shown(self):
        uri = self.server.env["MGATE_LETTA_DATABASE"].replace(self.server.secrets[1], "wrong-0123456789")
        result = mgate(*RUN[:4], env={**self.server.env, "MGATE_LETTA_DATABASE": uri})
        self.assertRefused(result, "MGATE_LETTA_DATABASE", "password")
        self.assertNotIn("0123456789", result.stderr)


class WithoutAServer(Case):
    def test_a_server_that_is_down_stops_the_run(self):
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
            result = mgate(*RUN[:4], "-o", f"base_url={url}", env={"MGATE_LETTA_DATABASE": ""})
        self.assertRefused(result, "cannot use Letta", url)

    def test_nothing_is_sent_without_permission_or_with_a_bad_option(self):
        for words, options in [
            ("--allow-shared-store", {"base_url": "http://127.0.0.1:1"}),
            ("--allow-network", {"base_url": "https://letta.invalid"}),
            ("memory must be one of both, archival, core", {"memory": "recall"}),
        ]:
            adapter = LettaAdapter()
            adapter.workdir, adapter.options = self.tmp, options
            with self.subTest(words), mock.patch("socket.getaddrinfo", side_effect=OSError) as look_up:
                self.assertRaisesRegex(SetupError, words, adapter.setup)
                look_up.assert_not_called()

    def test_the_script_leaves_a_folder_that_it_did_not_make(self):
        kept = self.write("kept", "mine")
        (self.tmp / "migrations").mkdir()
        self.write("migrations/alembic.ini", "")
        self.assertRefused(script("stop", self.tmp), "not a folder that `start` made", status=1)
        self.assertRefused(script("start", self.tmp, "--install", self.tmp), "exists", status=1)
        self.assertTrue(kept.exists())

    def test_the_script_says_how_to_install(self):
        self.assertRefused(script("start", self.tmp / "new", "--install", self.tmp), "install-store letta", status=1)
