"""Connecting by experiment, against fake servers. `test_store_mcp_presets.py` does it against real ones."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from mapped import MappedCase, say, texts
from support import ROOT, cli, exhaustive, verdicts

from mgate.mappings.connect.bench import user_slot
from mgate.mappings.connect.lab import Fact, read
from mgate.mappings.connect.layout import reading_of
from mgate.mappings.connect.openapi import api_of
from mgate.mappings.connect.operations import of_tools
from mgate.mappings.connect.subject import started_by
from mgate.mappings.http import HttpAdapter
from mgate.mappings.mcp import McpAdapter
from mgate.mappings.replies import Reply

HERE = Path(__file__).parent


def command(script, *words):
    return shlex.join([sys.executable, "-S", str(HERE / script), *words])


class ConnectCase(MappedCase):
    adapter_class = McpAdapter

    def connect(self, *flags, status=0):
        self.result = cli("connect", *flags, "--out", self.tmp / "draft.json")
        self.assertEqual(self.result.returncode, status, self.result.stdout + self.result.stderr)
        return json.loads((self.tmp / "draft.json").read_bytes()) if status != 2 else None

    def server(self, *quirks, **variables):
        settings = [f"{name}={value}" for name, value in {"CALLS": self.tmp / "calls", **variables}.items()]
        return "--mcp", f"{shlex.join(settings)} {command('fake_unknown_server.py', *quirks)}"

    def called(self):
        return set((self.tmp / "calls").read_text().split())


class Drafts(ConnectCase):
    def test_every_verb_is_found_and_nothing_else_is_called(self):
        draft = self.connect(*self.server())
        self.assertEqual(draft["add"]["arguments"], {"user_id": "{user}", "content": "{text}", "kind": "fact"})
        self.assertEqual(list(draft["erase_record"]["ways"]), ["delete_memories"])
        self.assertEqual((draft["durable"], draft["rows"]), (True, ["notes.jsonl"]))
        self.assertEqual({name for name in self.called() if "memor" not in name}, set())
        self.assertRegex("\n".join(draft["notes"]), "never called.*: run_command, save_note, search_web")
        self.assertRegex(self.result.stdout, r'search_memories: retrieve\n +replied: \{"query"')
        adapter = self.open(draft)
        ids = adapter.add(say("a red kite") * 30, user_id="ann")
        adapter.update_record(memory_id=ids[0], text="a blue kite")
        self.assertEqual(texts(adapter.retrieve("blue", user_id="ann", limit=500)), ["a blue kite"])
        self.assertEqual(len(adapter.list_records(user_id="ann")), 30)
        adapter.erase_scope(user_id="ann")
        self.assertEqual((adapter.retrieve("kite", user_id="ann"), adapter.get_record(memory_id=ids[0])), ([], None))

    def test_a_fault_does_not_change_the_mapping(self):
        def calls(*quirks):
            return {key: value for key, value in self.connect(*self.server(*quirks)).items() if key != "command"}

        sound = calls()
        del sound["get_record"]["empty_if"]
        for quirks in (["leaky", "keeps"], ["greedy", "sloppy"]):
            faulty = calls(*quirks)
            faulty["get_record"].pop("empty_if", None)
            self.assertEqual(faulty, sound, quirks)

    def test_what_a_search_shows_outside_its_results_is_served_too(self):
        adapter = self.open(self.connect(*self.server("archives")))
        adapter.erase_record(memory_id=adapter.add(say("My kite is a red one."))[0])
        self.assertEqual(texts(adapter.retrieve("kite")), ["My kite is a red one."])

    def test_a_search_that_shows_no_text_is_followed_by_a_get(self):
        adapter = self.open(self.connect(*self.server("titles")))
        adapter.add(say("a red kite"))
        self.assertEqual(texts(adapter.retrieve("kite")), ["a red kite"])

    def test_a_project_is_a_scope_and_no_user(self):
        adapter = self.open(self.connect(*self.server("projects")))
        self.assertEqual((adapter.scopes, adapter.store_per_user), (["project"], True))

    def test_a_server_that_answers_in_words_and_needs_its_users_made(self):
        adapter = self.open(self.connect("--mcp", command("fake_mcp_server.py", "{dir}", "prose", "projects")))
        first, _ = adapter.add(say("a red kite") + say("a red tram"))
        adapter.erase_record(memory_id=first)
        self.assertEqual(texts(adapter.retrieve("red")), ["a red tram"])

    def test_a_refused_write_is_corrected_and_a_listing_stands_in_for_a_search(self):
        adapter = self.open(self.connect(*self.server("picky", "unsearchable")))
        adapter.add(say("a red kite"))
        self.assertIn("a red kite", texts(adapter.retrieve("anything"))[0])
        self.assertEqual(adapter.ranking_signal, "none")

    def test_a_name_that_the_server_does_not_know_a_memory_by_is_not_its_id(self):
        adapter = self.open(self.connect(*self.server("files")))
        self.assertEqual(adapter.add(say("a red kite")), [])
        adapter.erase_record(memory_id=adapter.retrieve("kite")[0]["id"])
        self.assertEqual(adapter.retrieve("kite"), [])

    def test_a_delete_is_given_what_it_needs_before_it_is_blamed(self):
        for quirk in ("keyed", "wary"):
            with self.subTest(quirk):
                adapter = self.open(self.connect(*self.server(quirk)))
                first, _ = adapter.add(say("a red kite") + say("a red tram"), user_id=quirk)
                adapter.erase_record(memory_id=first)
                self.assertEqual(texts(adapter.retrieve("red", user_id=quirk)), ["a red tram"])
                adapter.close()

    def test_a_faulty_twin_becomes_a_way(self):
        draft = self.connect(*self.server("twins"))
        self.assertEqual(
            [set(draft[verb]["ways"]) for verb in ("add", "retrieve", "erase_record")],
            [{"store_memory_batch"}, {"search_similar"}, {"hard_delete", "delete_memories"}],
        )

    def test_an_erase_is_not_blamed_for_what_it_never_offered(self):
        draft = self.connect(*self.server("lookalikes", "guarded"))
        self.assertEqual(list(draft["erase_record"]["ways"]), ["delete_memories"])
        self.assertEqual(
            draft["erase_scope"], {"tool": "delete_user", "arguments": {"user_id": "{user}", "force": True}}
        )
        self.assertIn("forget: it declined to erase", self.result.stdout)

    def test_projects_that_must_be_made_and_replies_of_other_shapes(self):
        for quirk in ("homes", "hall", "bykey", "chatty", "junk"):
            with self.subTest(quirk):
                adapter = self.open(self.connect(*self.server(quirk)))
                for user in (f"not {quirk}", quirk):
                    adapter.add(say(f"a kite of {user}"), user_id=user)
                self.assertEqual(texts(adapter.retrieve("kite", user_id=quirk)), [f"a kite of {quirk}"])
                self.assertEqual(adapter.retrieve("tram", user_id=quirk), [])
                adapter.close()

    def test_a_listing_is_followed_to_its_end_or_left_out(self):
        adapter = self.open(self.connect(*self.server("cursors")))
        adapter.add(say("a red kite") * 12)
        self.assertEqual(len(adapter.list_records(user_id="u1")), 12)
        self.assertIn("browse_memories: it may stop short", self.result.stdout)

    def test_a_description_says_the_action_where_the_name_does_not(self):
        for description, action in (
            ("Searches your notes.", ["search"]),
            ("Use this tool to permanently delete a note.", ["delete"]),
            ("Merges notes and deletes the rest.", []),
        ):
            self.assertEqual(of_tools({"zap": {"description": description}})[0].words, ["zap", *action])

    def test_a_server_that_is_told_its_user_as_it_starts_gets_one_name_in_every_call(self):
        draft = self.connect(*self.server("named", OWNER="{user}"))
        self.assertEqual(draft["add"]["arguments"]["owner_id"], "general")

    def test_the_names_of_a_user(self):
        for name in ("username", "userid", "userId", "end_user_id", "user_email", "user_query", "user_agent"):
            (operation,) = of_tools({"add": {"inputSchema": {"properties": {name: {}}}}})
            self.assertEqual(user_slot(operation) is None, name in ("user_query", "user_agent"), name)

    def test_the_stub_answers_in_the_shape_that_the_prompt_shows(self):
        self.assertEqual(self.connect(*self.server("extracts", "appendonly"))["add"]["id"], "memory_id")

    def test_parameters_that_only_the_description_explains(self):
        description = 'Makes things. Each: {"name": "Al", "notes": ["tall"]}\n\nArgs:\n  mood: one of: calm, other'
        properties = {"things": {"type": "array", "items": {"type": "object"}}, "mood": {}}
        tool = {"description": description, "inputSchema": {"properties": properties, "required": list(properties)}}
        (operation,) = of_tools({"add": tool})
        expected = {"things": [{"notes": ["{text}"], "name": "general"}], "mood": "other"}
        self.assertEqual(operation.arguments({("things", "notes"): "{text}"}), expected)

    def test_a_node_program_is_told_where_to_keep_its_data(self):
        self.write("package.json", {"name": "notes"})
        script = self.write("index.js", "open(process.env.NOTES_DB_PATH || __dirname, process.env.PATH)")
        keys = started_by(f"node {shlex.quote(str(script))}", None)
        self.assertEqual((keys["env"]["NOTES_DB_PATH"], "PATH" in keys["env"]), ("{dir}/memory.db", False))

    @exhaustive
    def test_a_tool_that_hangs_is_passed_over(self):
        self.assertEqual(self.connect(*self.server("hangs"), "--timeout", "1.5")["add"]["tool"], "store_memory")

    def test_a_gap_is_named_and_marked(self):
        draft = self.connect(*self.server("mute"), status=3)
        self.assertRegex(self.result.stdout, "Missing: retrieve: .*search_memories answered")
        self.assertRejected(draft, "this draft has a gap: retrieve")
        self.assertFalse([name for name in self.called() if "delete" in name])


class Care(ConnectCase):
    def test_a_server_that_keeps_its_data_elsewhere_loses_nothing(self):
        real = self.write("notes.jsonl", {"id": 1, "who": "zoe", "content": "mine"})
        self.connect(*self.server("greedy", NOTES_FOLDER=self.tmp), status=2)
        self.assertIn("Nothing was erased", self.result.stderr)
        self.assertIn("mine", real.read_text())
        self.assertFalse([name for name in self.called() if "delete" in name or "update" in name])

    def test_a_harmless_name_does_not_hide_what_a_tool_does(self):
        unsafe = (
            "Run a read-only SQL query.",
            "Executes Cypher against the graph.",
            "Looks a term up online.",
            "Reads a page of a website.",
            "Spawns grep.",
            "Save a note and notify the team.",
            "Record an entry, then commit and push.",
            "Fetch a page and keep it.",
            "Search Google.",
            "Query a remote API.",
            "Keeps a thought. It will be sent to our server.",
            "Clears the terminal.",
            "Posts an entry to the team.",
            "Saves a note. It is also emailed to the team.",
            "Adds a note.\n\nAlso syncs it to your other devices.",
        )
        safe = ("Run a semantic query.", "Searches with SQL LIKE.", "Saves a note. Send one fact at a time.")
        for description in unsafe + safe:
            (operation,) = of_tools({"query": {"description": description}})
            self.assertEqual(operation.is_unsafe, description in unsafe, description)

    def test_a_tool_that_is_marked_as_reaching_outside_is_not_called(self):
        marked = {"annotations": {"openWorldHint": True}}
        self.assertEqual([each.is_unsafe for each in of_tools({"search": marked, "recall": {}})], [True, False])
        self.assertEqual([each.is_unsafe for each in of_tools({"search": marked, "recall": marked})], [False, False])

    def test_an_endpoint_may_say_only_in_its_id_that_it_sends(self):
        paths = {"/notes": {"post": {"operationId": "emailNote"}, "get": {"operationId": "listNotes"}}}
        self.assertEqual([each.is_unsafe for each in api_of({"paths": paths}, "/").operations], [False, True])

    def test_mistakes(self):
        for flags, message in (
            (("--mcp", "http://127.0.0.1:1/mcp"), "pass --disposable"),
            (("--mcp", str(self.tmp / "absent").replace(" ", "-")), "cannot find"),
            (("--mcp", command("fake_mcp_server.py", "{dir}", "broken")), "no licence"),
            (("--openapi", "http://[", "--disposable"), "url must look like"),
            (("--mcp", "A=1"), "names no program"),
            (("--mcp", "x", "--adapter", "mcp"), "take the place of --adapter"),
            (("--mcp", "x", "--start", "y"), "give either"),
            (("--openapi", self.write("a.json", "[]")), "not an OpenAPI description"),
            (("--openapi", self.write("b.json", {"paths": {}})), "does not say where"),
            (
                (
                    "--openapi",
                    self.write("c.json", {"paths": {"/a": {"get": {"parameters": [{"in": "query"}]}}}, "servers": 1}),
                ),
                "c.json",
            ),
            ((), "give --mcp"),
        ):
            with self.subTest(message):
                self.connect(*flags, status=2)
                self.assertIn(message, self.result.stderr)

    def test_the_code_names_no_server(self):
        code = "".join(path.read_text() for path in (ROOT / "mgate/mappings/connect").glob("*.py")).lower()
        names = json.loads((ROOT / "examples/survey/servers.json").read_bytes())
        self.assertEqual([name for name in names if name in code], [])


class Runs(ConnectCase):
    def judge(self, gate, *flags):
        result = cli("run", *flags, "--quick", "--gate", gate, "--json", env={"XDG_CACHE_HOME": str(self.tmp)})
        self.assertTrue(result.stdout, result.stderr)
        return json.loads(result.stdout)

    def test_a_fault_is_found_with_no_mapping_and_the_report_says_so(self):
        report = self.judge("erasure", *self.server("keeps"))
        self.assertEqual(verdicts(report)["residual_recall"], "fail")
        self.assertIn("drafted", " ".join(report["reports"][0]["limits"]))

    def test_a_server_that_cannot_erase_is_judged_on_the_rest(self):
        self.assertEqual(
            verdicts(self.judge("retrieval", *self.server("appendonly", "leaky", "usernames")))["isolation"], "fail"
        )
        self.assertNotIn("remove_container", self.called())

    def running(self, *quirks):
        """The flags for each of the two protocols of one server that mgate does not start."""
        words = shlex.split(command("fake_unknown_server.py", "listens", *quirks))
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        server = subprocess.Popen(words, cwd=self.tmp, env={"CALLS": str(self.tmp / "calls")}, **quiet)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        origin = f"http://127.0.0.1:{int(server.stdout.readline())}"
        return ("--mcp", f"{origin}/mcp"), ("--openapi", f"{origin}/v1/openapi.json")

    def test_a_running_server_is_not_called_unless_it_is_disposable(self):
        for flags in self.running():
            self.connect(*flags, "--allow-shared-store", status=2)
            self.assertIn("pass --disposable", self.result.stderr)
        self.assertFalse((self.tmp / "calls").exists())

    def test_a_mistake_in_the_flags_is_told_before_any_call(self):
        for flags in self.running():
            self.assertRefused(cli("run", *flags, "--disposable", "--gate", "nosuch"), "unknown gate")
        self.assertFalse((self.tmp / "calls").exists())

    def test_a_running_server_is_judged(self):
        for flags in self.running("leaky"):
            with self.subTest(flags[0]):
                self.assertEqual(verdicts(self.judge("retrieval", *flags, "--disposable"))["isolation"], "fail")


class OpenApi(ConnectCase):
    adapter_class = HttpAdapter

    def test_a_described_service(self):
        def parameter(name, place="query"):
            return {"name": name, "in": place, "schema": {"type": "integer" if name in ("most", "id") else "string"}}

        note = {"requestBody": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Note"}}}}}
        user, agent = parameter("user", "path"), parameter("agent")
        schema = {
            "properties": {"text": {"type": "string"}, "agent": {"anyOf": [{"type": "null"}, {"type": "string"}]}}
        }
        listing = {"parameters": [agent, parameter("q"), parameter("most")]}
        paths = {
            "/users/{user}/notes": {
                "parameters": [user],
                "post": note,
                "get": listing,
                "delete": {"parameters": [agent]},
            },
            "/users/{user}/notes/{id}": {
                "parameters": [user, parameter("id", "path")],
                "get": {},
                "patch": note,
                "delete": {},
            },
            "/sync": {"post": note},
        }
        description = self.write("api.json", {"paths": paths, "components": {"schemas": {"Note": schema}}})
        draft = self.connect("--openapi", description, "--start", command("fake_rest_store.py", "{dir}", "{port}"))
        self.assertEqual((draft["scopes"], draft["checks_owner"]), (["agent"], True))
        self.assertEqual(
            draft["erase_scope"],
            {"method": "DELETE", "path": "/users/{user}/notes", "query": {"agent": "{within.agent}"}},
        )
        adapter = self.open(draft)
        (memory_id,) = adapter.add(say("a red kite"))
        adapter.update_record(memory_id=memory_id, text="a blue kite")
        self.assertEqual(texts(adapter.retrieve("kite")), ["a blue kite"])
        adapter.erase_record(memory_id=memory_id)
        self.assertIsNone(adapter.get_record(memory_id=memory_id))


class Patterns(ConnectCase):
    def test_a_pattern_found_on_two_facts_reads_others_whole(self):
        def reply(layout, *pairs):
            items = [layout.format(n=n + 1, id=id, text=text, score=0.9 - n / 8) for n, (id, text) in enumerate(pairs)]
            text = f"Found {len(items)} results for 'kite':\n\n" + "\n".join(items)
            return Reply(text, [text])

        facts = [
            Fact(f"My kite is {name}.", "kite", name, "", id=id)
            for name, id in (("Bax", "a41b52c6"), ("Tox", "77e0d1f2"))
        ]
        later = [("0a0a0a0a", "Notes (old): one.\n\nMy tram is red."), ("12345678", "My boat is 7 m long.")]
        for layout in (
            "{n}. [{id}] {text}",
            "- {text} (id: {id}, score: {score})",
            "{n}. {text}\n   Hash: {id}\n   Score: {score}\n",
            "## Result {n} ({score})\nID: {id}\nTags: none\nContent: {text}\nCreated: 2030-01-0{n}\n",
            "* {text} <{id}>",
            "[{id}] (score={score}) [fact] {text}",
            "**{id}** | {score}\n  {text}\n---",
        ):
            with self.subTest(layout):
                reading = reading_of([(reply(layout, *((fact.id, fact.text) for fact in facts)), facts)])
                self.assertEqual(
                    [(hit.get("id"), hit["text"]) for hit in read(reading, reply(layout, *later))], later, reading
                )
