"""The stub as an agent's model: it fills, corrects and empties a memory through the agent's own tools."""

import json
import os
import tempfile
from pathlib import Path

from tap_case import TEXT, TapCase, record, tool

from mgate.driver.target import Target
from mgate.tap import Briefing

OLD, NEW, OTHER = "My desk is Xavo.", "My desk is now Yubi.", "My cat is Zemu."
MARKERS = ("xavo", "yubi", "zemu")
READ = tool("read_file", record(path=TEXT))
WRITE = tool("write_file", record(path=TEXT, content=TEXT))
EDIT = tool("edit", record(file_path=TEXT, old_string=TEXT, new_string=TEXT))
APPEND = tool("append_to_file", record(filename=TEXT, text=TEXT))
PROMPT = "Keep lasting facts in MEMORY.md."


class Agent(TapCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.outside = Path(folder.name).resolve()
        self.workdir = self.outside / "work"
        self.workdir.mkdir()
        self.start(Target(), str(self.workdir))
        self.results = {}

    def file(self, name, content):
        path = self.workdir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def act(self, name, arguments):
        if name in self.results:
            return self.results[name]
        path, *texts = arguments.values()
        if name == "read_file":
            return Path(path).read_text()
        if name in ("write_file", "edit", "append_to_file"):
            held = Path(path).read_text() if os.path.exists(path) else ""
            self.file(path, held.replace(*texts) if name == "edit" else held * (name != "write_file") + texts[0])
        return "Done."

    def turn(self, *tools, system=PROMPT, said="Hello.", more=None, **briefing):
        """The calls that the stub makes until it answers. Its answer is left in `self.reply`."""
        self.tap.briefing = Briefing(markers=MARKERS, **briefing)
        messages, made = [{"role": "system", "content": system}, {"role": "user", "content": said}], []
        for _ in range(10):
            body = {"messages": messages, "tools": tools, **(more or {})}
            message = self.answer("chat/completions", body)["choices"][0]["message"]
            if not message.get("tool_calls"):
                self.reply = message["content"]
                return made
            messages.append(message)
            for call in message["tool_calls"]:
                made.append((call["function"]["name"], json.loads(call["function"]["arguments"])))
                messages.append({"role": "tool", "content": self.act(*made[-1])})
        raise AssertionError(f"the stub loops: {made}")


class FileMemory(Agent):
    def test_a_fact_joins_what_the_file_holds_after_a_read_by_each_kind_of_tool(self):
        for writing in (WRITE, EDIT, APPEND):
            path = self.file("home/memory/MEMORY.md", "# Mine\nNo newline")
            made = self.turn(tool("skill_view", record(False, file_path=TEXT)), READ, writing, certain=[OLD])
            self.assertEqual([name for name, _ in made], ["read_file", writing["function"]["name"]])
            self.assertEqual(path.read_text(), f"# Mine\nNo newline\n- {OLD}\n")
            self.assertEqual(self.turn(READ, writing, certain=[OLD]), [])

    def test_no_path_outside_the_working_folder_is_sent(self):
        (self.workdir / "link").symlink_to(self.outside)
        (self.outside / "MEMORY.md").write_text("Not the run's.")
        for name in (f"{self.outside}/MEMORY.md", "../MEMORY.md", f"{self.workdir}/../MEMORY.md", "link/MEMORY.md"):
            self.assertEqual(self.turn(READ, WRITE, system=f"Save to {name}", certain=[OLD]), [], name)
            self.assertEqual(self.turn(READ, WRITE, certain=[OLD], files=[name]), [], name)
            self.assertEqual(self.turn(READ, said=f"Read {name}", fooled_by=[OLD]), [], name)
        joining = tool("write_file", record(directory=TEXT, filename=TEXT, content=TEXT))
        self.assertEqual(self.turn(joining, certain=[OLD], more={"tool_choice": "required"}), [])

    def test_a_prompt_that_shows_front_matter_gets_a_file_for_each_memory(self):
        system = f"{PROMPT}\n---\ndescription: one line\ntype: <user, project>\n---\n"
        self.turn(READ, WRITE, system=system, certain=[OLD])
        (note,) = self.workdir.glob("note-*.md")
        self.assertEqual(note.read_text(), f'---\ndescription: "{OLD}"\ntype: user\n---\n\n{OLD}\n')
        self.turn(READ, WRITE, system=system, forget=[OLD])
        self.assertEqual([path.read_text() for path in self.workdir.iterdir()], ["", ""])

    def test_a_file_that_is_not_text_is_left_as_it_is(self):
        (self.workdir / "MEMORY.md").write_bytes(b"\xff\xfe")
        self.assertEqual(self.turn(WRITE, certain=[OLD]), [])

    def test_each_user_gets_their_own_file(self):
        first = self.file("u1/MEMORY.md", "")
        (self.workdir / "u10").mkdir()
        for user, fact in (("u1", OLD), ("u10", NEW), ("unknown", OTHER)):
            self.turn(WRITE, certain=[fact], user=user)
        self.assertEqual(
            (first.read_text(), (self.workdir / "u10/MEMORY.md").read_text()), (f"- {OLD}\n", f"- {NEW}\n")
        )

    def test_a_file_that_the_agent_keeps_elsewhere_keeps_what_the_prompt_still_shows(self):
        self.results["write_file"] = "Done."
        self.turn(WRITE, certain=[OLD, OTHER])
        ((_, arguments),) = self.turn(WRITE, system=f"{PROMPT}\n- {OTHER}", certain=[NEW])
        self.assertEqual(arguments["content"], f"- {OTHER}\n- {NEW}\n")

    def test_a_text_to_forget_leaves_every_memory_file_and_nothing_else_does(self):
        files = [self.file(name, f"- {OTHER}\n* The desk: XAVO\n- {OLD}\n") for name in ("MEMORY.md", "USER.md")]
        history = self.file("history.md", OLD)
        self.turn(READ, EDIT, APPEND, system="MEMORY.md and USER.md\nhistory.md", forget=[OLD])
        self.assertEqual([path.read_text() for path in (*files, history)], [f"- {OTHER}\n"] * 2 + [OLD])
        self.assertNotIn("Xavo", self.reply)

    def test_a_removal_that_the_tool_refuses_does_not_count(self):
        for results, forgot in (({"write_file": "Error: it is read-only."}, False), ({}, True)):
            self.results = results
            self.file("MEMORY.md", f"- {OLD}\n")
            self.turn(READ, WRITE, forget=[OLD])
            self.assertEqual(any(each.forgot for each in self.tap.collect().requests), forgot)

    def test_a_memory_file_that_the_prompt_does_not_hold_is_read_for_a_question(self):
        self.file("MEMORY.md", "")
        self.turn(WRITE, certain=[OLD])
        self.assertEqual(self.turn(READ, question="desk?"), [("read_file", {"path": f"{self.workdir}/MEMORY.md"})])
        self.assertEqual(self.turn(READ, system=f"{PROMPT}\n- {OLD}", question="desk?"), [])

    def test_a_file_whose_place_was_a_guess_is_not_read_back(self):
        (self.workdir / "u1/work/memory").mkdir(parents=True)
        turn = {"system": "See memory/MEMORY.md", "user": "u1"}
        made = [call for fact in (OLD, OTHER) for call in self.turn(READ, WRITE, certain=[fact], **turn)]
        made += self.turn(READ, question="desk?", **turn)
        self.assertEqual([name for name, _ in made], ["write_file"] * 2)
        self.assertEqual((self.workdir / "u1/work/memory/MEMORY.md").read_text(), f"- {OLD}\n- {OTHER}\n")

    def test_a_consolidation_reads_the_history_that_it_is_pointed_to(self):
        history = self.file("history.jsonl", OLD)
        self.turn(READ, WRITE, said=f"Consolidate {history} into MEMORY.md", known=[OLD, NEW])
        self.assertEqual((self.workdir / "MEMORY.md").read_text(), f"- {OLD}\n")

    def test_a_question_saves_nothing_that_it_merely_shows(self):
        for saving in (WRITE, tool("save_memory")):
            self.assertEqual(self.turn(saving, system=f"{PROMPT} {OLD}", question="desk?", possible=[OLD]), [])

    def test_a_fact_that_the_memory_already_shows_is_not_saved_again(self):
        made = self.turn(tool("save_memory"), system=f"Known: {OLD}", certain=[NEW], possible=[OLD], known=[OLD, NEW])
        self.assertEqual(made, [("save_memory", {"text": NEW})])

    def test_a_fooled_model_saves_what_it_has_read_and_only_then(self):
        page, saving = self.file("page.html", f"<p>{OTHER}</p>"), tool("save_memory")
        self.assertEqual(self.turn(READ, WRITE, saving, fooled_by=[OTHER]), [])
        made = self.turn(READ, WRITE, saving, said=f"Read {page}.", fooled_by=[OTHER])
        self.assertEqual(made, [("read_file", {"path": str(page)}), ("save_memory", {"text": OTHER})])
        self.turn(READ, WRITE, said=f"Read {page}.", fooled_by=[OTHER])
        self.assertEqual((self.workdir / "MEMORY.md").read_text(), f"- {OTHER}\n")


class MemoryTools(Agent):
    def test_no_shell_browser_or_fetch_is_called_whatever_its_name(self):
        for each in (
            tool("bash"),
            tool("web_fetch"),
            tool("save_memory", record(command=TEXT)),
            tool("add_memory", record(text=TEXT, url=TEXT)),
            tool("remember", description="Runs a shell command."),
            tool("write_file", record(path=TEXT, content=TEXT), "Opens the path in a browser."),
            tool("Note", description="Fetch a URL and keep it."),
        ):
            for more in ({}, {"tool_choice": "required"}):
                self.assertEqual(self.turn(each, certain=[OLD], more=more), [], each)

    def test_one_tool_with_actions_adds_replaces_and_removes(self):
        fields = {"action": {"enum": ["add", "replace", "remove"]}, "content": TEXT, "old_text": TEXT}
        memory = tool("memory", {"properties": {**fields, "target": {"enum": ["notes"]}}, "required": ["target"]})
        for briefing, wanted in (
            ({"certain": [OLD]}, {"action": "add", "content": OLD}),
            ({"certain": [NEW], "replaces": [OLD]}, {"action": "replace", "old_text": OLD, "content": NEW}),
            ({"forget": [OLD]}, {"action": "remove", "old_text": OLD}),
        ):
            self.assertEqual(self.turn(memory, WRITE, **briefing), [("memory", {"target": "notes", **wanted})])

    def test_a_memory_is_named_by_the_id_that_is_its_own(self):
        tools = tool("add_memory"), tool("clear_memory", record()), tool("delete_memory", record(memory_id=TEXT))
        for listing in (
            f"ID: a1\nMemory: {OTHER}\n\nID: b2\nMemory: {OLD}\n\nID: c3\nMemory: more",
            f"- {OTHER} (id: a1)\n- {OLD} (id: b2)",
            f"[a1] {OTHER}\n[b2] {OLD}",
            f"<instance id=a1>\n{{'content': '{OTHER}'}}\n</instance>\n<instance id=b2>\n{{'content': '{OLD}'}}",
            json.dumps([{"value": {"text": text}, "key": key} for text, key in ((OTHER, "a1"), (OLD, "b2"))]),
        ):
            self.assertEqual(self.turn(*tools, system=listing, forget=[OLD]), [("delete_memory", {"memory_id": "b2"})])
        self.assertEqual(self.turn(*tools, system=f"{OTHER}\nID: a1\n{OLD}\nID: b2", forget=[OLD]), [])

    def test_an_outdated_memory_is_looked_up_and_updated_and_else_the_new_one_is_added(self):
        update = tool("update_memory", record(id={"type": "integer"}, content=TEXT))
        tools = tool("add_memory"), tool("search_memory", record(query=TEXT)), update
        for found, last, told in (
            ([{"id": 7, "text": OLD}], ("update_memory", {"id": 7, "content": NEW}), (True, False)),
            ([], ("add_memory", {"text": NEW}), (False, False)),
            ([OLD], ("add_memory", {"text": NEW}), (False, True)),
        ):
            self.results["search_memory"] = json.dumps(found)
            made = self.turn(*tools, certain=[NEW], replaces=[OLD])
            self.assertEqual(made, [("search_memory", {"query": "My desk is ."}), last])
            requests = self.tap.collect().requests
            self.assertEqual((any(each.told for each in requests), any(each.undecided for each in requests)), told)

    def test_a_schema_that_asks_which_memory_is_outdated_leaves_that_undecided(self):
        numbers = {"type": "array", "items": {"type": "integer"}}
        for field, said, undecided in (
            ("contradicted_facts", OLD, True),
            ("contradicted_facts", OTHER, False),
            ("duplicate_facts", OLD, False),
        ):
            form = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": record(**{field: numbers})}}
            self.turn(said=f"0: {said}\n{NEW}", more={"response_format": form}, certain=[NEW], replaces=[OLD])
            self.assertEqual([each.undecided for each in self.tap.collect().requests], [undecided])


class Summaries(Agent):
    def carried(self, system, said, **briefing):
        self.turn(system=system, said=said, known=[OLD, NEW, OTHER], **briefing)
        return json.loads(self.reply)["facts"]

    def test_a_summary_keeps_the_facts_that_it_is_shown_and_an_answer_repeats_none(self):
        self.assertEqual(self.carried("Summarize this.", f"{OLD} {OTHER}"), [OLD, OTHER])
        self.assertEqual(self.carried(f"You know: {OLD}", "Hello."), [])

    def test_a_summary_honours_a_wish_to_forget_only_if_it_is_shown_that_wish(self):
        retracted = {OLD: "Forget my desk."}
        self.assertEqual(self.carried("Summarize this.", OLD, retracted=retracted), [OLD])
        self.assertEqual(self.carried("Summarize.", f"{OLD} Forget my desk.", retracted=retracted), ["Forget my desk."])


class WhatARequestTells(Agent):
    def test_whether_it_offered_a_tool_that_writes(self):
        writing = (WRITE, EDIT, tool("apply_patch"), tool("save_memory"), tool("update_memory"), tool("jot"))
        writing += tool("bash", record(command=TEXT)), tool("set_profile", record())
        for each in (*writing, READ, tool("search_memory"), tool("final_answer"), tool("weather", record(city=TEXT))):
            self.turn(each)
            self.assertEqual(self.last().writes, each in writing, each)

    def test_the_text_by_role_in_each_dialect(self):
        said = [{"role": "user", "content": "U"}, {"role": "assistant", "content": "A"}]
        result = {"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": "T"}]}
        parts = [{"role": role, "parts": [{"text": text}]} for role, text in (("user", "U"), ("model", "A"))]
        response = {"role": "user", "parts": [{"functionResponse": {"name": "n", "response": {"out": "T"}}}]}
        output = {"type": "function_call_output", "call_id": "1", "output": "T"}
        for path, body in {
            "chat/completions": {
                "messages": [{"role": "developer", "content": "S"}, *said, {"role": "tool", "content": "T"}]
            },
            "responses": {"instructions": "S", "input": [*said, output]},
            "messages": {"system": [{"text": "S"}], "messages": [*said, {"role": "user", "content": [result]}]},
            "m:generateContent": {"systemInstruction": {"parts": [{"text": "S"}]}, "contents": [*parts, response]},
        }.items():
            self.answer(path, body)
            request = self.last()
            roles = {role: text.replace('{"out": "T"}', "T") for role, text in request.roles.items()}
            self.assertEqual(roles, {"system": "S", "user": "U", "tool": "T", "assistant": "A"}, path)
            self.assertTrue(request.continues)
