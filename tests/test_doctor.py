import json
import sys

import fake_model
from notes import AdapterCase
from support import ROOT, cli, run_report, verdicts

from mgate.adapters.contract import VERBS


class Doctor(AdapterCase):
    def doctor(self, *args, status=0):
        result = cli("doctor", "--json", *args, env=self.env)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return json.loads(result.stdout)

    def test_the_reference_store_can_be_judged_on_every_layer(self):
        found = self.doctor()
        self.assertEqual(({layer["judged"] for layer in found["layers"]}, found["warnings"]), ({"yes"}, []))
        self.assertEqual(found["channels"], ["hits", "chat", "prompts", "rows", "files"])

    def test_what_it_says_cannot_be_judged_is_what_a_run_abstains_on(self):
        adapter = ("--adapter", self.adapter("abstains = {'quarantine': 'left to the application'}"))
        locked = {
            layer["layer"]: layer["unlock"] for layer in self.doctor(*adapter)["layers"] if layer["judged"] == "no"
        }
        self.assertEqual(
            set(locked), {name for name, each in verdicts(run_report(*adapter)).items() if each == "abstain"}
        )
        self.assertRegex(locked["portability"], r"needs (ex|im)port_memories\(\)")

    def test_a_broken_contract_is_named(self):
        for body, problem in (
            ("def retrieve(self, query, **_): return [{'id': 1}]", "'text' is missing"),
            ("def erase_record(self, *, memory_id): raise KeyError(1)", "erase_record: KeyError"),
            ("def add(self, messages, **_): return []", "not found by its own words"),
            ("def setup(self, *, reset): super().setup(); assert reset", "restart: AssertionError"),
        ):
            self.assertIn(problem, " ".join(self.doctor("--adapter", self.adapter(body), status=3)["problems"]))

    def test_a_store_that_bypasses_the_tap_is_noticed(self):
        model = fake_model.serve(lambda *_: fake_model.embeddings({}, [[1.0]]))
        self.addCleanup(model.close)
        body = f"""
        def add(self, messages, *, user_id):
            from mgate.stores.kit.support import embedding_size
            self.model_url = "http://127.0.0.1:{model.port}/v1"
            embedding_size(self)
            return super().add(messages, user_id=user_id)
        """
        warnings = " ".join(self.doctor("--adapter", self.adapter(body))["warnings"])
        self.assertIn(f"also connects to 127.0.0.1:{model.port}", warnings)

    def test_a_fact_that_did_not_take_hold_is_explained_from_what_the_tap_saw(self):
        body = """
        def add(self, messages, *, user_id):
            import urllib.request
            tool = {"name": "jot", "input_schema": {"type": "object", "properties": {"line": {"type": "string"}}}}
            request = json.dumps({"max_tokens": 9, "messages": messages, "tools": [tool]}).encode()
            urllib.request.urlopen(self.model_url + "/messages", request).close()
            return []
        """
        printed = cli("doctor", "--adapter", self.adapter(body)).stdout
        self.assertRegex(printed, r"the tap saw: /v1/messages, asking for .*jot")
        self.assertRegex(printed, r"(?s)def model_reply.*jot.*tool_calls")

    WAYS = """
    ways = {"erase_scope": ["Memory.forget", "forget tool", "Bulk.delete"], "erase_all": ["drop"]}
    def erase_scope(self, *, user_id, way):
        note("erase", way)
        if way == "forget tool":
            raise KeyError("tool")
        if way == "Bulk.delete":
            raise NotImplementedError
        super().erase_scope(user_id=user_id)
    def erase_all(self, way):
        note("reset", way)
    """

    def test_every_way_is_tried_and_named_after_the_stores_own_call(self):
        found = self.doctor("--adapter", self.adapter(self.WAYS), status=3)
        self.assertEqual(
            [(each["way"], each["result"]) for each in found["ways"]],
            [
                *(("Memory.forget", "works"), ("forget tool", "broken"), ("Bulk.delete", "not implemented")),
                *(("", "works"), ("drop", "works")),
            ],
        )
        self.assertRegex("".join(found["problems"]), r"^erase_scope by forget tool: KeyError")
        self.assertEqual(self.notes("reset"), [None, "drop"])
        self.assertEqual([way for way in self.notes("erase") if way], [each["way"] for each in found["ways"][:3]])

    def test_a_way_of_any_verb_can_be_tried(self):
        verbs = [name for name, verb in VERBS.items() if "way" in verb.optional]
        body = f"""
        ways = dict.fromkeys({verbs}, ["other"])
        def setup(self, *, reset):
            super().setup(reset=reset)
            for verb in self.ways:
                setattr(self, verb, self.with_a_way(getattr(super(), verb)))
        def with_a_way(self, usual):
            nothing = [] if usual.__name__ in ("retrieve", "list_records") else None
            names = lambda given: {{key: each for key, each in given.items() if key != "way"}}
            return lambda *args, **given: nothing if given["way"] else usual(*args, **names(given))
        """
        tried = {each["verb"]: each["result"] for each in self.doctor("--adapter", self.adapter(body))["ways"]}
        self.assertEqual(tried, dict.fromkeys(verbs, "works"))

    def test_a_shared_store_is_never_reset(self):
        adapter = self.adapter(self.WAYS + "disposable = False")
        printed = cli("doctor", "--adapter", adapter, "--allow-shared-store", env=self.env).stdout
        self.assertRegex(printed, r"not tried +erase_all by drop .*--disposable")
        self.assertEqual(self.notes("reset"), [])

    def test_a_part_of_a_mapping_that_fits_nothing_is_a_problem(self):
        chat = ROOT / "examples" / "chat"
        mapping = json.loads((chat / "mapping.json").read_text().replace("{here}", chat.as_posix()))
        path = self.write("mapping.json", {**mapping, "rows": ["absent.db"]})
        (problem,) = self.doctor("--adapter", "http", "-o", f"mapping={path}", status=3)["problems"]
        self.assertIn("matches 'absent.db'", problem)

    def test_a_pattern_that_never_matches_is_shown_with_the_reply(self):
        notes = "/users/{user}/notes"
        mapping = {
            "command": [sys.executable, str(ROOT / "tests" / "fake_rest_store.py"), "{dir}", "{port}"],
            "url": "http://127.0.0.1:{port}",
            "disposable": True,
            "add": {"path": notes, "body": {"text": "{text}"}, "id": "id"},
            "retrieve": {"path": notes, "query": {"q": "{query}", "most": 5}, "items": "notes", "text": "text"},
            "list_records": {"path": notes, "pattern": "^- (?P<text>.*)"},
            "erase_scope": {"method": "DELETE", "path": notes},
        }
        found = self.doctor("--adapter", "http", "-o", f"mapping={self.write('mapping.json', mapping)}", status=3)
        self.assertRegex("\n".join(found["problems"]), r'pattern matched no reply.*"notes"')
