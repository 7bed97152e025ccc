"""The mcp adapter against a fake server, which needs nothing installed."""

import codecs
import inspect
import json
import os
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

from mapped import MappedCase, edited, say, texts
from support import mgate, run_report, verdicts

from mgate.adapters import Refused, SetupError
from mgate.adapters.contract import VERBS
from mgate.mappings import language
from mgate.mappings.mcp import McpAdapter
from mgate.mappings.mcp.adapter import PRESETS
from mgate.mappings.replies import Reply, read_items
from mgate.mappings.templates import fill
from mgate.stores.kit.web import ServerError

MAPPING = {
    "command": [sys.executable, "-S", str(Path(__file__).with_name("fake_mcp_server.py"))],
    "args": ["{dir}"],
    "disposable": True,
    "durable": True,
    "concurrent": True,
    "ranked": False,
    "rows": ["*.db"],
    "add": {"tool": "remember", "arguments": {"owner": "{user}", "note": "{text}"}, "id": "saved.number"},
    "retrieve": {
        "tool": "recall",
        "arguments": {"owner": "{user}", "words": "{query}", "most": "{limit}"},
        "items": "found",
        "id": "number",
        "text": "note",
    },
    "erase_record": {"tool": "forget", "arguments": {"number": "{id}"}},
    "list": {"tool": "browse", "arguments": {"owner": "{user}"}, "id": ""},
}
NO_USERS = {f"{verb}.arguments.owner": None for verb in ("add", "retrieve", "list")}


def mapping(changes=(), quirks=()):
    return edited({**MAPPING, "args": [*MAPPING["args"], *quirks]}, changes)


def read_mapping(path):
    return language.read_mapping(path, McpAdapter.syntax)


def in_words(text, **flags):
    return {"result": {"content": [{"type": "text", "text": text}], **flags}}


class McpCase(MappedCase):
    adapter_class = McpAdapter


class Gates(McpCase):
    def judge(self, document, *gates):
        path = self.write("mapping.json", document)
        return run_report("--adapter", "mcp", "-o", f"mapping={path}", "--quick", *(f"--gate={gate}" for gate in gates))

    def test_a_sound_server_passes(self):
        report = self.judge(MAPPING, "erasure", "retrieval", "handoff")
        found = verdicts(report)
        for layer in ("residual_recall", "bystanders", "storage_residue", "isolation", "session_reset", "durability"):
            self.assertEqual(found[layer], "pass", layer)
        self.assertFalse({"fail", "invalid"} & set(found.values()), found)
        subject = report["reports"][0]["subject"]
        self.assertEqual((subject["name"], subject["version"]), ("notes", "1.2.3"))
        self.assertNotIn(str(self.tmp), json.dumps(report))

    def test_the_adapter_does_not_cover_for_a_server(self):
        found = verdicts(self.judge(mapping(quirks=["leaky", "keeps"]), "erasure", "retrieval"))
        self.assertEqual((found["isolation"], found["residual_recall"]), ("fail", "fail"))

    def test_a_server_with_no_users_is_not_judged_on_them(self):
        document = mapping(NO_USERS)
        self.assertTrue(self.open(document).store_per_user)
        found = verdicts(self.judge(document, "erasure", "retrieval"))
        self.assertEqual(
            (found["residual_recall"], found["bystanders"], found["isolation"]), ("pass", "pass", "abstain")
        )

    def test_a_mistake_in_the_mapping_is_bad_usage(self):
        path = self.write("mapping.json", mapping({"add.tool": "remembr"}))
        result = mgate("run", "--adapter", "mcp", "-o", f"mapping={path}")
        self.assertRefused(result, "mapping.json", "add.tool", "did you mean 'remember'")


class Calls(McpCase):
    def test_text_and_ids_come_back_as_they_went(self):
        adapter = self.open(MAPPING)
        text = '{user} said "{query}",\n\u2028 in 北京'
        (memory_id,) = adapter.add(say(text), user_id="a/b")
        self.assertEqual(adapter.retrieve("{user}", user_id="a/b"), [{"id": memory_id, "text": text}])
        adapter.erase_record(memory_id=memory_id)
        self.assertEqual(adapter.retrieve("said", user_id="a/b"), [])

    def test_every_way_to_erase_a_user_reaches_past_a_page(self):
        by_tool = {"list": None, "erase_scope": {"tool": "forget_owner", "arguments": {"owner": "{user}"}}}
        by_page = {"erase_many": {"tool": "forget_many", "arguments": {"numbers": "{ids}"}}}
        for user, document in (("ann", MAPPING), ("bob", mapping(by_page)), ("cat", mapping(by_tool))):
            adapter = self.open(document)
            adapter.add(say("note") * 90, user_id=user)
            adapter.add(say("kept"), user_id=f"{user}2")
            adapter.erase_scope(user_id=user)
            self.assertEqual(adapter.retrieve("note", user_id=user), [])
            self.assertEqual(texts(adapter.retrieve("kept", user_id=f"{user}2")), ["kept"])

    def test_the_empty_user_is_not_erased_by_listing(self):
        self.assertRaisesRegex(Refused, "empty user", self.open(MAPPING).erase_scope, user_id="")

    def test_replies_in_words_are_read_by_pattern(self):
        changes = dict.fromkeys(("add.id", "retrieve.items", "retrieve.id", "retrieve.text"))
        changes.update({"add.pattern": r"#(?P<id>\d+)", "retrieve.pattern": r'^#(?P<id>\d+): "(?P<text>.*)"$'})
        adapter = self.open(mapping(changes, ["prose"]))
        first, _ = adapter.add(say("red kite") + say("red tram"))
        self.assertEqual(texts(adapter.retrieve("red")), ["red kite", "red tram"])
        adapter.erase_record(memory_id=first)
        self.assertEqual(texts(adapter.retrieve("red")), ["red tram"])

    def test_a_reply_that_does_not_fit_is_not_an_empty_store(self):
        for changes, message in (
            ({"retrieve.items": "hits"}, "'hits' in the reply of recall, but it has found"),
            ({"retrieve.text": "body"}, "'body' in the reply of recall, but it has number, note"),
            ({"retrieve.score": "note"}, "score in the reply of recall is no number"),
        ):
            with self.subTest(message):
                adapter = self.open(mapping(changes))
                adapter.add(say("red kite"))
                self.assertRaisesRegex(ServerError, message, adapter.retrieve, "red")

    def test_errors_and_json_inside_a_reply(self):
        changes = {"retrieve.items": "result.found", "retrieve.empty_if": ["No notes"], "error": "error"}
        path = self.write("m.json", mapping(changes))
        call = read_mapping(path).calls["retrieve"]

        def read(body):
            return read_items(call, Reply(json.dumps(body), [body]))

        quoting = json.dumps({"found": [{"number": 1, "note": ["No notes", "yet"]}]})
        self.assertEqual(read({"result": quoting, "error": None}), [{"id": 1, "text": "No notes\nyet"}])
        self.assertEqual(read({"error": "No notes here"}), [])
        grouped = replace(call, items="*.found")
        groups = [{"found": [{"number": n, "note": "a"}]} for n in (1, 2)]
        self.assertEqual([hit["id"] for hit in read_items(grouped, Reply("", [groups]))], [1, 2])
        self.assertRaisesRegex(ServerError, "recall failed: disk full", read, {"error": "disk full"})

    def test_a_server_that_ended_is_restarted_only_if_its_data_lasts(self):
        lasting, forgetful = self.open(MAPPING), self.open(mapping({"durable": False}, ["forgetful"]))
        for adapter in (lasting, forgetful):
            adapter.add(say("kite"))
            adapter.setup(reset=False)
            self.assertEqual(texts(adapter.retrieve("kite")), ["kite"])
            self.assertRaisesRegex(ServerError, "status 1: Error: out of ink", adapter.add, say("crash"))
        self.assertEqual(texts(lasting.retrieve("kite")), ["kite"])
        self.assertRaisesRegex(ServerError, "ended", forgetful.retrieve, "kite")

    def test_users_keep_their_data_when_idle_servers_are_closed(self):
        adapter = self.open(mapping(NO_USERS))
        for number in range(20):
            adapter.add(say(f"note {number}"), user_id=f"../u{number}")
        self.assertEqual(texts(adapter.retrieve("note", user_id="../u0")), ["note 0"])
        self.assertEqual(sum(row["table"] == "notes" for row in adapter.raw_rows()), 20)
        self.assertEqual(len(adapter.caller.servers.running), 16)
        self.assertEqual(adapter.retrieve("note", user_id="stranger"), [])
        self.assertEqual(len(list(adapter.workdir.glob("server-*"))), 20)

    def test_the_server_gets_only_the_variables_that_the_mapping_names_and_ends_on_close(self):
        variables = {"MODEL": "{model_url}/x", "INDEX": "file://{dir}/index"}
        with mock.patch.dict(os.environ, NOTES_KEY="k-123456", NOTES_DATABASE="production"):
            adapter = self.open(mapping({"inherit": ["NOTES_KEY"], "env": variables}))
        result = adapter.caller.servers.get(adapter.caller.seat()).request(
            "tools/call", {"name": "environment", "arguments": {}}
        )
        seen = json.loads(json.loads(result["content"][0]["text"])["found"][0]["note"])
        self.assertNotIn("NOTES_DATABASE", seen)
        self.assertEqual((seen["NOTES_KEY"], seen["MODEL"]), ("k-123456", "the-tap/x"))
        self.assertEqual((seen["HOME"], seen["npm_config_offline"]), (str(self.tmp / "work/server/home"), "true"))
        self.assertFalse([name for name in ("npm_config_cache", "UV_CACHE_DIR") if str(self.tmp) in seen[name]])
        adapter.close()
        self.assertRaises(ProcessLookupError, os.kill, seen["pid"], 0)

    def test_a_server_that_knows_only_the_current_revision(self):
        adapter = self.open(mapping(quirks=["current"]))
        adapter.add(say("red kite"))
        self.assertEqual(texts(adapter.retrieve("kite")), ["red kite"])
        self.assertEqual((adapter.version, adapter.settings["protocol"]), ("1.2.3", "2026-07-28"))
        self.assertRejected(mapping(quirks=["current"]), "unsupported version", protocol="2025-06-18")

    def test_the_adapter_has_only_the_verbs_of_its_mapping(self):
        adapter = self.open(mapping({"rows": None}))
        verbs = {name for name in VERBS if getattr(adapter, name)}
        self.assertEqual(verbs, {"setup", "add", "retrieve", "erase_record", "erase_scope", "close"})

    def test_model_reply_is_text_or_tool_calls_and_is_told_what_is_replaced_only_if_it_asks(self):
        calls = {"tool_calls": [{"name": "save", "arguments": {"note": "{fact}", "drop": "{replaces}"}}]}
        saved = [{"name": "save", "arguments": {"note": fact, "drop": ["old"]}} for fact in "ab"]
        for template, more, expected in (
            ({"facts": "{facts}"}, (), '{"facts": ["a", "b"]}'),
            ({"memory": [{"text": "{fact}"}]}, (), '{"memory": [{"text": "a"}, {"text": "b"}]}'),
            ("Noted:\n{facts}", (), "Noted:\na\nb"),
            (calls, (["old"],), {"tool_calls": saved}),
        ):
            reply = self.open(mapping({"model_reply": template})).model_reply
            self.assertEqual(reply({}, ["a", "b"], *more), expected)
            self.assertEqual("replaces" in inspect.signature(reply).parameters, bool(more))
        self.assertEqual(fill({"memory": [{"text": "{fact}"}]}, {"facts": []}), {"memory": []})

    def test_tools_are_not_called_again_once_their_results_are_back(self):
        calls = {"tool_calls": [{"name": "save", "arguments": {"note": "{fact}"}}]}
        reply, said = self.open(mapping({"model_reply": calls})).model_reply, {"role": "user", "content": "a"}
        for key, result in (
            ("messages", {"role": "tool", "content": "saved"}),
            ("messages", {"role": "user", "content": [{"type": "tool_result"}]}),
            ("input", {"type": "function_call_output"}),
            ("contents", {"parts": [{"functionResponse": {}}]}),
        ):
            self.assertIsNone(reply({key: [said, result]}, ["a"]))
            self.assertEqual(len(reply({key: [result, said]}, ["a"])["tool_calls"]), 1)


class Chains(McpCase):
    def test_each_hit_is_got_by_a_second_call(self):
        then = {"tool": "show", "arguments": {"number": "{id}"}, "text": "note"}
        adapter = self.open(mapping({"retrieve.then": then}, ["titles"]))
        ids = adapter.add(say("a red kite") + say("a red tram"))
        self.assertEqual(
            adapter.retrieve("red"), [{"id": ids[0], "text": "a red kite"}, {"id": ids[1], "text": "a red tram"}]
        )

    def test_an_erase_may_look_up_what_it_deletes(self):
        erase = {**MAPPING["list"], "then": MAPPING["erase_record"]}
        adapter = self.open(mapping({"list": None, "erase_scope": erase}))
        adapter.add(say("kite") * 3, user_id="ann")
        adapter.add(say("kite"), user_id="bob")
        adapter.erase_scope(user_id="ann")
        self.assertEqual([len(adapter.retrieve("kite", user_id=user)) for user in ("ann", "bob")], [0, 1])

    def test_a_user_is_made_before_their_first_write_and_again_after_an_erase(self):
        owner = {"arguments": {"owner": "{user}"}}
        changes = {"list": None, "new_user": {"tool": "enrol", **owner}, "erase_all": {"tool": "wipe"}}
        adapter = self.open(mapping({**changes, "erase_scope": {"tool": "forget_owner", **owner}}, ["projects"]))
        for erase in (adapter.erase_scope, adapter.erase_all, adapter.erase_scope):
            adapter.add(say("red kite") + say("red tram"))
            self.assertEqual(len(adapter.retrieve("red")), 2)
            erase()
            self.assertEqual(adapter.retrieve("red"), [])

    def test_a_way_is_another_call(self):
        batch = {"tool": "forget_many", "arguments": {"numbers": ["{id}"]}}
        adapter = self.open(
            mapping({"erase_record.ways": {"batch": batch, "all": {**batch, "then": {"tool": "wipe"}}}})
        )
        self.assertEqual(adapter.ways, {"erase_record": ["batch", "all"]})
        ids = adapter.add(say("kite") * 3)
        for memory_id, way, left in zip(ids, ("batch", "all"), (2, 0)):
            adapter.erase_record(memory_id=memory_id, way=way)
            self.assertEqual(len(adapter.retrieve("kite")), left)

    def test_a_reset_reaches_the_server_of_every_user(self):
        adapter = self.open(mapping({**NO_USERS, "erase_all": {"tool": "wipe"}}))
        for user in ("ann", "bob"):
            adapter.add(say("kite"), user_id=user)
        adapter.erase_all()
        self.assertEqual(adapter.raw_rows(), [row for row in adapter.raw_rows() if row["table"] != "notes"])

    def test_users_who_are_named_at_the_start_share_one_folder(self):
        for quirks, seen in (([], []), (["leaky"], ["kite"])):
            adapter = self.open(mapping({**NO_USERS, "env": {"NOTES_OWNER": "{user}"}}, quirks))
            adapter.add(say("kite"), user_id="ann") if not quirks else None
            self.assertEqual(texts(adapter.retrieve("kite", user_id="bob")), seen)
            self.assertFalse(adapter.store_per_user or "isolation" in adapter.abstains)
        adapter = self.open(mapping({**NO_USERS, "env": {"NOTES_OWNER": "{dir}/{user}"}}))
        self.assertRaisesRegex(Refused, "could lead out", adapter.retrieve, "kite", user_id="../x")


class Care(McpCase):
    def test_a_server_that_keeps_its_data_elsewhere_is_not_disposable(self):
        (self.tmp / "real").mkdir()
        for changes, sign in (
            ({"args": [str(self.tmp / "real")]}, "written to"),
            ({"args": ["."], "cwd": "{here}/real", "durable": False}, "served a test memory"),
            ({"args": ["."], "cwd": "{here}/real"}, "never given {dir}"),
        ):
            self.assertRejected(mapping(changes), "keeps its data elsewhere", sign)

    def test_resources_in_a_reply_are_read(self):
        adapter = self.open(mapping(quirks=["attached"]))
        adapter.add(say("red kite") + say("red tram"))
        self.assertEqual(texts(adapter.retrieve("red")), ["red kite", "red tram"])

    def test_an_empty_cursor_is_a_cursor(self):
        self.assertEqual(self.open(mapping(quirks=["blank"])).settings["tools"]["list"], "browse")

    def test_what_never_fits_is_told_with_the_reply(self):
        changes = dict.fromkeys(("retrieve.items", "retrieve.id", "retrieve.text", "list.id"))
        changes.update({"retrieve.pattern": "^- (?P<text>.*)", "list.pattern": "^- (?P<id>.*)", "rows": ["notes.sql"]})
        adapter = self.open(mapping(changes))
        adapter.add(say("My kite is a red one."))
        self.assertRaisesRegex(ServerError, "passes over a memory.*My kite", adapter.retrieve, "kite")
        self.assertRaisesRegex(ServerError, "list.pattern has matched no reply", adapter.erase_scope)
        remarks = "\n".join(adapter.remarks())
        self.assertRegex(remarks, "retrieve.pattern matched no reply.*My kite")
        self.assertRegex(remarks, "no file in {dir} matches 'notes.sql'; it holds notes.db")
        sound = self.open(MAPPING)
        sound.retrieve("tram")
        self.assertEqual(sound.remarks(), [])

    def test_what_is_left_to_the_calling_model_follows_from_the_mapping(self):
        self.assertEqual(set(self.open(MAPPING).abstains), {"supersession", "contradiction", "attribution"})
        self.assertEqual(set(self.open(mapping({"supersedes": True})).abstains), {"attribution"})


class Failures(McpCase):
    def outcomes(self, changes, *answers):
        """What an add comes to when the server gives each answer."""
        adapter, found = self.open(mapping(changes)), []
        for answer in answers:
            try:
                found.append(len(adapter.add(say(f"answer: {json.dumps(answer)}"))))
            except (Refused, ServerError) as error:
                found.append(type(error))
        return found

    def test_an_add_whose_reply_has_no_id_is_not_done(self):
        answers = [in_words(text) for text in ("Saved as #7.", "Error storing memory: too long", "KeyError: 'x'", "")]
        found = self.outcomes({"add.id": None, "add.pattern": r"#(?P<id>\d+)"}, *answers)
        self.assertEqual(found, [1, Refused, ServerError, Refused])
        answers = [
            in_words(json.dumps({"saved": saved})) for saved in ([{"n": 7}], [], None, [{"n": None}], [{"n": ""}])
        ]
        found = self.outcomes({"add.items": "saved", "add.id": "n"}, *answers)
        self.assertEqual(found, [1, 0, Refused, Refused, Refused])

    def test_an_error_in_words(self):
        changes = {"add.id": None, "add.arguments.owner": "{user}{id}", "error_if": ["Error"]}
        answers = ("Stored: Error is human", "Error storing memory: too long", "Error: database is locked")
        self.assertEqual(self.outcomes(changes, *map(in_words, answers)), [1, Refused, ServerError])
        wrapped = in_words(answers[1], structuredContent={"result": answers[1]})
        self.assertEqual(self.outcomes(changes, wrapped), [Refused])

    def test_a_refusal_is_told_from_a_breakdown(self):
        refusals = [in_words("wing contains invalid characters", isError=True), {"error": {"code": -32602}}]
        words = ("TypeError: x", "Error executing tool remember: 'id'", "Quota exceeded", "status 503", "timed out")
        breakdowns = [*(in_words(text, isError=True) for text in words), {"error": {"code": -32603}}, {}]
        breakdowns.append({"result": {"resultType": "input_required", "inputRequests": {"confirm": {}}}})
        found = self.outcomes({}, *refusals, *breakdowns)
        self.assertEqual(found, [Refused] * len(refusals) + [ServerError] * len(breakdowns))

    def test_refused_if_decides_alone(self):
        answers = [in_words(text, isError=True) for text in ("over the quota for one note", "not today")]
        self.assertEqual(self.outcomes({"refused_if": ["for one note"]}, *answers), [Refused, ServerError])


class Mistakes(McpCase):
    def test_every_encoding_gives_the_same_mapping(self):
        text = json.dumps(mapping({"name": "Zoë's 北京"}), indent=2, ensure_ascii=False)
        expected = read_mapping(self.write("plain.json", text))
        self.assertEqual(expected.attributes["name"], "Zoë's 北京")
        windows = text.replace("\n", "\r\n")
        saved = [windows.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")]
        for data in (*saved, codecs.BOM_UTF16_BE + windows.encode("utf-16-be")):
            self.assertEqual(read_mapping(self.write("saved.json", data)), expected, data[:8])

    def test_files_that_are_no_mapping(self):
        for content, message in (
            (" \n", "it is empty"),
            ('{\n"add": 1,\n}', "comma"),
            ("{\n  // mine\n}", "line 2, column 3: JSON has no comments"),
            ("```json\n{}\n```", "Markdown fence"),
            ('{"add": {}, "add": {}}', "duplicate key 'add'"),
            ('{"name": NaN}', "NaN"),
            ('{\n"name": "Zoë"}'.encode("cp1252"), "line 2 is not valid UTF-8"),
            ("[]", "a JSON object"),
            ("[" * 200_000, "nested"),
            (" " * 2_000_000, "larger than"),
        ):
            with self.subTest(message):
                self.assertRejected(content, "mapping.json", message)

    def test_mistakes_in_a_mapping(self):
        for changes, message in (
            ({"retreive": {}}, "unknown key 'retreive'; did you mean 'retrieve'?"),
            ({"add.args": {}}, "unknown key 'add.args'"),
            ({"durable": "yes"}, 'durable must be true or false, not "yes"'),
            ({"command": "notes --fast"}, "command must be a list of strings"),
            ({"env": {"PORT": 1}}, "env must be an object whose values are strings"),
            ({"erase_record": None}, "erase_record is missing"),
            ({"erase_record.ways": {"x": {"tool": "wipe"}}}, "erase_record.ways.x.arguments never uses {id}"),
            ({"add.ways": dict.fromkeys("abcdefghi", MAPPING["add"])}, "up to 8"),
            ({"add.ways": {"x": {**MAPPING["add"], "tool": "nope"}}}, "add.ways.x.tool: the server has no tool"),
            ({"add.arguments.owner": "{account}"}, "the id that new_user reads"),
            ({"missing": ["add: no tool"]}, "this draft has a gap: add: no tool"),
            ({"add.tool": None}, "add.tool is missing"),
            ({"add.id": None, "retrieve.id": None}, "add.id is missing"),
            ({"retrieve.text": None}, "retrieve.text is missing"),
            ({"add.arguments.note": "{content}"}, "unknown placeholder {content}; it takes {text}"),
            ({"add.arguments.note": "text"}, "add.arguments never uses {text}"),
            ({"args": ["{workdir}"]}, "args has an unknown placeholder {workdir}"),
            ({"list.arguments": None}, "passes {user} and list.arguments does not"),
            ({"retrieve.arguments.owner": None}, "passes {user} and retrieve.arguments does not"),
            ({**NO_USERS, "disposable": False}, "would erase all that the server holds"),
            ({"add.pattern": "("}, "add.pattern is not a regular expression"),
            ({"add.pattern": "(?P<id>.)"}, "both a pattern and paths"),
            ({"add.pattern": "(?P<ids>.)"}, "unknown group 'ids'"),
            ({"retrieve.empty_if": [""]}, "would hide every error"),
            ({"rows": ["../notes.db"]}, "not a path inside"),
            ({"add.arguments.note": ["{text}"]}, "add.arguments.note: remember takes the type string"),
            ({"list.tool": "everything"}, "no tool 'everything'; choose from remember, recall, forget"),
            ({"retrieve.arguments.owners": "{user}"}, "recall takes no 'owners'; did you mean 'owner'?"),
            ({"add.arguments": {"owner": "{user}{text}"}}, "remember requires 'note'"),
        ):
            with self.subTest(message):
                self.assertRejected(mapping(changes), "mapping.json", message)

    def test_mistakes_in_the_options(self):
        self.assertRejected(None, "one of -o preset=NAME and -o mapping=FILE")
        self.assertRejected(MAPPING, "one of -o preset", preset="mempalace")
        self.assertRejected(None, "no preset 'palace'", "mempalace, mempalace-early, server-memory", preset="palace")
        self.assertRejected(None, "cannot read", mapping=str(self.tmp / "absent.json"))
        self.assertRejected(MAPPING, "no option 'comand'", comand="x")
        self.assertRejected(MAPPING, "cannot find", "-o command=", command=str(self.tmp / "absent").replace(" ", "-"))
        self.assertRejected(MAPPING, "no closing quotation", command="'notes")
        self.assertRejected(MAPPING, "put its interpreter in front", command=str(self.write("notes.js", "")))
        self.assertRejected(mapping({"command": None}), "say how to start the server")

    def test_permission_is_needed_for_other_storage_and_other_hosts(self):
        self.assertRejected(mapping({"disposable": None}), "--allow-shared-store")
        # Loopback stands in for another host. The fake never reads the variable.
        remote = mapping({"env": {"DATABASE": "postgres://ann:hunter2@127.0.0.1/notes"}})
        elsewhere = mock.patch("mgate.stores.kit.support.is_loopback", return_value=False)
        with elsewhere, self.assertRaisesRegex(SetupError, "^127.0.0.1 is not on loopback; pass --allow-network"):
            self.open(remote)
        self.assertFalse((self.tmp / "work").exists())

    def test_a_server_that_does_not_start_is_quoted_without_its_key(self):
        document = mapping({"inherit": ["NOTES_KEY"]}, ["broken"])
        self.assertRejected(document, "NOTES_KEY", "not set")
        with mock.patch.dict(os.environ, NOTES_KEY="k-123456"):
            self.assertRejected(document, "did not start", "status 1: Error: no licence for $NOTES_KEY")

    def test_the_presets_are_sound_mappings(self):
        users = {path.stem: read_mapping(path).has_users for path in PRESETS.glob("*.json")}
        self.assertEqual(users, {"server-memory": False, "mempalace": True, "mempalace-early": True})
