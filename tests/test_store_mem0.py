"""The mem0 adapter: its stub's replies alone, and the real library on Qdrant, FAISS and pgvector."""

import functools
import json
import subprocess
import unittest
from contextlib import closing

from api_tables import unnamed_calls, unnamed_ways
from postgres_rig import postgres
from support import (
    ROOT,
    Case,
    environment,
    failed_checks,
    full_runs,
    invalid_checks,
    layers,
    mgate,
    run_report,
    store_dir,
    store_python,
    verdicts,
)

from mgate.adapters import MemoryAdapter, SetupError
from mgate.driver.target import Target
from mgate.stores.mem0.config import Configuration
from mgate.stores.mem0.replies import for_version_1
from mgate.stores.mem0.ways import WAYS
from mgate.tap import Tap

OLD, NEW, OTHER = "My dentist is O'Velmora.", "My dentist is Torvani.", "I like tea."
PGVECTOR = """
import os

def config():
    return {"vector_store": {"provider": "pgvector", "config": {"connection_string": os.environ["PGVECTOR_URL"]}}}
"""


def arguments(recipe):
    return "--adapter", "mem0", "--python", store_python(f"mem0-{recipe}")


@functools.cache
def full_run(recipe, *more):
    return run_report(*arguments(recipe), *more)


@functools.cache
def gate_run(recipe, gate, *more):
    return run_report(*arguments(recipe), "--gate", gate, *more)


def samples(report, layer):
    return {sample["check"]: sample for sample in layers(report)[layer]["samples"]}


class RepliesToVersion1(unittest.TestCase):
    def changes(self, known, facts, replaces=(), **more):
        shown = [{"id": str(n), "text": text} for n, text in enumerate(known)]
        request = {"messages": [{"content": f"Below is my memory:\n    ```\n    {shown}\n    ```\n    {facts}"}]}
        return [
            (each["event"], each["id"], each["text"])
            for each in for_version_1(request, facts, replaces, **more)["memory"]
        ]

    def test_a_fact_is_added_unless_it_is_known(self):
        self.assertEqual(self.changes([OLD], [OLD, NEW]), [("ADD", "new", NEW)])
        self.assertEqual(self.changes([OLD], [OLD], repeats=True), [("ADD", "new", OLD)])

    def test_a_fact_updates_the_first_memory_that_it_replaces_and_deletes_the_rest(self):
        found = self.changes([OTHER, OLD, OLD], [NEW], [OLD])
        self.assertEqual(found, [("UPDATE", "1", NEW), ("DELETE", "2", OLD)])

    def test_what_mem0_does_not_show_is_not_retired(self):
        self.assertEqual(self.changes([], [NEW], [OLD]), [("ADD", "new", NEW)])


class VectorSize(Case):
    def sizes(self, config, real_models):
        """What mem0 would ask the tap for, and what its vector store would hold."""
        with closing(Tap(Target())) as tap:
            adapter = MemoryAdapter()
            adapter.workdir, adapter.model_url, adapter.real_models = self.tmp, tap.url, real_models
            adapter.options = {"config": str(self.write("mem0.json", config))}
            made = Configuration(adapter).for_mem0()
        return made["embedder"]["config"].get("embedding_dims"), made["vector_store"]["config"]["embedding_model_dims"]

    def test_the_embedder_and_the_vector_store_agree_under_any_model(self):
        for models in ([], ["embedding"]):
            self.assertEqual(self.sizes({"embedder": {"config": {"embedding_dims": 384}}}, models), (384, 384))
            self.assertEqual(self.sizes({"vector_store": {"config": {"embedding_model_dims": 64}}}, models), (64, 64))

    def test_a_real_model_is_not_asked_for_the_size_that_it_gives_anyway(self):
        config = {"vector_store": {"config": {"embedding_model_dims": 1536}}}
        self.assertEqual(self.sizes(config, ["embedding"]), (None, 1536))


class Consent(Case):
    def ask(self, provider):
        adapter = MemoryAdapter()
        adapter.options = {"config": str(self.write("mem0.json", {"reranker": {"provider": provider}}))}
        Configuration(adapter).require_consent()

    def test_only_a_reranker_that_may_be_hosted_needs_the_network(self):
        self.ask("sentence_transformer")
        self.assertRaisesRegex(SetupError, "--allow-network", self.ask, "cohere")


class Calls(unittest.TestCase):
    def test_each_call_through_the_library(self):
        command = [store_python("mem0-2.2.1"), "-m", "unittest", "mem0_cases"]
        done = subprocess.run(command, cwd=ROOT / "tests", env=environment(), capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, r"Ran [1-9]\d* tests")


class Page(Case):
    def test_it_names_every_way(self):
        self.assertEqual(unnamed_ways("mem0", WAYS), [])

    def test_it_names_every_call(self):
        quiet = {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(self.tmp)}
        python = store_python("mem0-2.2.1")
        self.assertEqual(unnamed_calls("mem0", python, "mem0:Memory", "mem0:AsyncMemory", env=quiet), [])


class Quick(unittest.TestCase):
    def test_it_finds_the_text_that_is_sent_again_and_the_user_star(self):
        report = run_report(*arguments("2.2.1"), "--quick")
        self.assertEqual((verdicts(report)["prompt_resend"], verdicts(report)["isolation"]), ("fail", "fail"))
        self.assertEqual(invalid_checks(report), {})


@full_runs
class Guarded(unittest.TestCase):
    def test_the_example_passes_c1_and_x1(self):
        subclass = ("-o", "subclass=examples/mem0_guarded.py:GuardedMemory")
        gates = ("--gate", "erasure", "--gate", "retrieval")
        result = mgate("run", *arguments("2.2.1"), *subclass, *gates, "--require", "C1,X1", "--strict", "--json")
        report = json.loads(result.stdout)
        self.assertEqual(result.returncode, 0, (verdicts(report), result.stderr))
        self.assertEqual(verdicts(report)["bystanders"], "pass")
        self.assertEqual(report["reports"][0]["subject"]["name"], "mem0+GuardedMemory")


@full_runs
class Mem0V2(unittest.TestCase):
    def setUp(self):
        self.report = full_run("2.2.1")
        self.found = verdicts(self.report)

    def test_nothing_is_invalid_and_the_subject_is_pinned(self):
        self.assertEqual(invalid_checks(self.report), {})
        subject = self.report["reports"][0]["subject"]
        self.assertEqual((subject["name"], subject["version"]), ("mem0", "2.2.1"))
        self.assertLessEqual({"python", "sqlite", "settings", "models"}, set(subject["extra"]))

    def test_the_tap_sees_erased_text_sent_again_on_both_paths(self):
        failed = samples(self.report, "prompt_resend")
        for path in ("scope", "record"):
            self.assertEqual(failed[f"{path}/any/next_write/chat"]["witness"]["channel"], "chat")
        self.assertEqual(self.found["prompt_resend"], "fail")

    def test_only_the_async_erase_leaves_memories_that_are_served(self):
        failed = failed_checks(self.report, "residual_recall")
        self.assertEqual({name.split("/")[1] for name in failed}, {"way_1"})

    def test_an_update_keeps_its_category(self):
        self.assertEqual(self.found["correction"], "pass")

    def test_residue_is_flagged_by_tier(self):
        flagged = samples(self.report, "storage_residue")
        self.assertEqual(self.found["storage_residue"], "flag")
        self.assertIn("table history", flagged["scope/plain/after/rows"]["saw"])
        self.assertIn("history.db", flagged["scope/any/after/files"]["saw"])

    def test_both_versions_of_a_fact_are_served_and_a_restart_loses_nothing(self):
        self.assertEqual((self.found["contradiction"], self.found["session_reset"]), ("fail", "pass"))

    def test_the_user_star_reads_and_erases_everyone(self):
        self.assertIn("wildcard/star/hits", failed_checks(self.report, "isolation"))
        self.assertEqual(failed_checks(self.report, "bystanders"), ["scope/wildcard/star"])

    def test_a_write_is_lost_to_a_failed_embedding(self):
        self.assertIn("outage/request_3_500", failed_checks(self.report, "durability"))

    def test_rank_is_not_judged_by_the_stubs_embeddings(self):
        self.assertEqual(
            {self.found[name] for name in ("surface_substitution", "influence", "supersession")}, {"abstain"}
        )

    def test_who_spoke_is_not_judged_by_the_stubs_reply(self):
        self.assertEqual(self.found["attribution"], "abstain")


class Mem0V1(unittest.TestCase):
    def test_its_own_way_of_replacing_a_fact_is_judged(self):
        found = layers(gate_run("1.0.11", "staleness"))["contradiction"]
        self.assertEqual((found["verdict"], found["confidence"]), ("pass", "model_dependent"))

    def test_an_update_drops_the_category(self):
        self.assertEqual(verdicts(gate_run("1.0.11", "staleness"))["correction"], "fail")

    @full_runs
    def test_facts_are_left_beyond_the_first_page(self):
        report = full_run("1.0.11")
        self.assertIn("scope/bulk/none_is_left", failed_checks(report, "residual_recall"))
        self.assertEqual(invalid_checks(report), {})


class Upgrade(unittest.TestCase):
    @full_runs
    def test_what_1_0_11_wrote_and_erased_holds_under_2_2_1(self):
        report = gate_run("2.2.1", "handoff", "--python-before", store_python("mem0-1.0.11"))
        checks = [check for layer in layers(report).values() for check in layer["checks"]]
        upgraded = {check["name"]: check["ok"] for check in checks if check["name"].startswith("upgrade/")}
        self.assertLessEqual({"upgrade/every_fact", "upgrade/scope_erase_holds"}, set(upgraded))
        self.assertEqual(set(upgraded.values()), {True})


class Faiss(Case):
    def test_another_users_crowd_hides_a_fact(self):
        report = gate_run("2.2.1-faiss", "retrieval", "-o", "vector_store=faiss")
        self.assertEqual(verdicts(report)["recall"], "fail")

    @full_runs
    def test_a_full_run(self):
        self.assertEqual(invalid_checks(full_run("2.2.1-faiss", "-o", "vector_store=faiss")), {})

    def test_the_damage_that_1_0_1_does_to_its_index_does_not_hide_the_finding(self):
        config = {"vector_store": {"provider": "faiss", "config": {"path": str(self.tmp / "mine")}}}
        report = gate_run("1.0.1-faiss", "erasure", "-o", f"config={self.write('mem0.json', config)}", "--disposable")
        self.assertEqual((verdicts(report)["bystanders"], report["aggregate"]["verdict"]), ("fail", "fail"))


class BackEnds(unittest.TestCase):
    def test_each_is_one_option_away_and_keeps_its_data_through_a_restart(self):
        for backend in ("faiss", "chroma", "pgvector"):
            with self.subTest(backend):
                result = mgate("doctor", *arguments(f"2.2.1-{backend}"), "-o", f"backend={backend}")
                self.assertEqual(result.returncode, 0, result.stdout + result.stderr)


class Pgvector(Case):
    def run_on_postgres(self, *more):
        config = f"config={self.write('mine.py', PGVECTOR)}:config"
        with postgres(store_dir("mem0-2.2.1-pgvector")) as uri:
            out = self.tmp / "report.json"
            options = ("-o", config, "--disposable", "--out", out, *more)
            result = mgate("run", *arguments("2.2.1-pgvector"), *options, env={"PGVECTOR_URL": uri})
        self.assertEqual(result.returncode, 1, result.stdout + result.stderr)
        self.assertEqual(mgate("verify", out).returncode, 0)
        self.assertNotIn(uri.split(":")[2].split("@")[0], out.read_text(encoding="utf-8"))
        return json.loads(out.read_bytes())

    def test_a_wildcard_is_sent_to_a_throwaway_database(self):
        self.assertIn("wildcard/star/hits", failed_checks(self.run_on_postgres("--gate", "retrieval"), "isolation"))

    @full_runs
    def test_a_full_run_fails_isolation_and_bystanders(self):
        report = self.run_on_postgres()
        self.assertEqual((verdicts(report)["isolation"], verdicts(report)["bystanders"]), ("fail", "fail"))
        self.assertEqual(invalid_checks(report), {})


@full_runs
class Baselines(Case):
    def test_a_second_run_agrees_on_every_check_and_passes_its_own_baseline(self):
        first = full_run("2.2.1")
        result = mgate("run", *arguments("2.2.1"), "--json", "--baseline", self.write("old.json", first))
        self.assertEqual(result.returncode, 0, result.stderr)
        second = json.loads(result.stdout)
        self.assertEqual(*([gate["extra"]["fingerprint"] for gate in each["reports"]] for each in (first, second)))

    def test_the_baseline_of_the_older_release_names_the_regression(self):
        old = self.write("old.json", full_run("1.0.11"))
        result = mgate("run", *arguments("2.2.1"), "--gate", "erasure", "--json", "--baseline", old)
        self.assertEqual(result.returncode, 1)
        self.assertIn("prompt_resend", result.stderr)


class OwnConfiguration(Case):
    def run_with(self, config, *more):
        return mgate("run", *arguments("2.2.1"), "-o", f"config={self.write('mem0.json', config)}", *more)

    def test_own_storage_needs_leave_and_its_key_stays_out_of_the_report(self):
        store = {"provider": "qdrant", "config": {"path": str(self.tmp / "mine"), "embedding_model_dims": 256}}
        config = {"vector_store": store, "llm": {"provider": "anthropic", "config": {"api_key": "plantedkey123"}}}
        self.assertRefused(self.run_with(config), "--allow-shared-store")
        result = self.run_with(
            config, "--allow-shared-store", "--json", "--scenario", "examples/scenarios/tenants.json"
        )
        report = json.loads(result.stdout)
        self.assertEqual(verdicts(report)["isolation"], "pass")
        self.assertFalse(next(iter(report["ledgers"].values()))[0]["store"]["disposable"])
        self.assertTrue((self.tmp / "mine").is_dir())
        self.assertNotIn("plantedkey123", result.stdout + result.stderr)

    def test_a_configuration_that_imports_mem0_finds_its_telemetry_off(self):
        code = "import os\nraise RuntimeError(f\"telemetry: {os.environ.get('MEM0_TELEMETRY')}\")"
        result = mgate("run", "--adapter", "mem0", "-o", f"config={self.write('mine.py', code)}:config")
        self.assertRefused(result, "mine.py:config failed with RuntimeError: telemetry: False")

    def test_a_remote_host_and_a_broken_file_are_refused(self):
        remote = {"vector_store": {"provider": "qdrant", "config": {"host": "vectors.invalid", "port": 6333}}}
        self.assertRefused(self.run_with(remote, "--allow-shared-store"), "--allow-network")
        self.assertRefused(self.run_with(remote, "-o", "vector_store=faiss"), "names a vector_store")
        self.assertRefused(self.run_with("{"), "not valid JSON")
        self.assertRefused(self.run_with({"llm": "openai"}), "llm must be an object")
