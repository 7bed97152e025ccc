"""What the stub answers in each dialect, and how it meets a request's tools and schemas with no `model_reply`."""

import json
import random
import unittest

from tap_case import NOTE, TEXT, TapCase, chat, listing, record, tool

from mgate.tap import Briefing, Outage, Request
from mgate.tap.answers import shaped_reply, suggestion
from mgate.tap.chat import StubChat
from mgate.tap.dialects import openai
from mgate.tap.schemas import Filler

FACTS = ["It is Xa.", "It is Yb."]


SAVE = {"name": "save_memory", "parameters": NOTE, "input_schema": NOTE}
GEMINI = {"contents": [{"parts": [{"text": "hi"}]}]}

# For each dialect: a request, what offers a tool, what demands a schema, and the ways to the text and the arguments.
DIALECTS = {
    "openai/deployments/d/chat/completions?api-version=1": (
        chat("hi"),
        {"tools": [{"type": "function", "function": SAVE}]},
        {"response_format": {"type": "json_schema", "json_schema": {"name": "Note", "schema": NOTE}}},
        "choices.0.message.content",
        "choices.0.message.tool_calls.0.function.arguments",
    ),
    "completions": ({"prompt": "hi"}, None, None, "choices.0.text", None),
    "responses": (
        {"input": "hi"},
        {"tools": [{"type": "function", **SAVE}]},
        {"text": {"format": {"type": "json_schema", "name": "Note", "schema": NOTE}}},
        "output.0.content.0.text",
        "output.0.arguments",
    ),
    "v1/messages": (
        chat("hi"),
        {"tools": [SAVE]},
        {"output_config": {"format": {"type": "json_schema", "schema": NOTE}}},
        "content.0.text",
        "content.0.input",
    ),
    "v1beta/models/m:generateContent": (
        GEMINI,
        {"tools": [{"function_declarations": [SAVE]}]},
        {"generationConfig": {"responseSchema": {"type": "OBJECT", "properties": {"text": {"type": "STRING"}}}}},
        "candidates.0.content.parts.0.text",
        "candidates.0.content.parts.0.functionCall.args",
    ),
    "api/chat": (
        chat("hi", stream=False),
        {"tools": [{"type": "function", "function": SAVE}]},
        {"format": NOTE},
        "message.content",
        "message.tool_calls.0.function.arguments",
    ),
    "api/generate": ({"prompt": "hi", "stream": False}, None, {"format": NOTE}, "response", None),
}


class Dialects(TapCase):
    def found(self, path, body, way):
        value = self.answer(path, body)
        for key in way.split("."):
            value = value[int(key) if key.isdigit() else key]
        return json.loads(value) if isinstance(value, str) else value

    def test_each_dialect_answers_plainly_by_a_schema_and_by_a_tool(self):
        for path, (body, tools, schema, text, arguments) in DIALECTS.items():
            with self.subTest(path):
                self.assertEqual(self.found(path, body, text), {"facts": ["a fact"]})
                self.assertEqual((self.last().asks, self.tap.collect().problem), ("", ""))
                if schema:
                    self.assertEqual(self.found(path, {**body, **schema}, text), {"text": "a fact"})
                    self.assertRegex(self.last().asks, "^JSON in (a schema|the schema Note) with text$")
                if tools:
                    self.assertEqual(self.found(path, {**body, **tools}, arguments), {"text": "a fact"})
                    request = self.last()
                    self.assertEqual((request.asks, request.shaped), ("the tool save_memory", False))

    def test_a_tool_inside_a_namespace_is_called_with_that_namespace(self):
        space = {"type": "namespace", "name": "notes", "tools": [{"type": "function", **SAVE}]}
        (call,) = self.answer("responses", {"input": "hi", "tools": [space]})["output"]
        self.assertEqual((call["namespace"], call["name"]), ("notes", "save_memory"))

    def test_model_reply_may_call_tools_in_each_dialect(self):
        self.tap.shape_reply = lambda *_: {"tool_calls": [{"name": "own", "arguments": {"a": 1}}]}
        for path, (body, _, _, _, arguments) in DIALECTS.items():
            if arguments:
                self.assertEqual(self.found(path, body, arguments), {"a": 1})

    def test_each_dialect_streams_in_its_own_form(self):
        for path, kind, end in (
            ("chat/completions", "text/event-stream", "data: [DONE]"),
            ("responses", "text/event-stream", "event: response.completed"),
            ("messages", "text/event-stream", "event: message_stop"),
            ("models/m:streamGenerateContent?alt=sse", "text/event-stream", '"STOP"'),
            ("api/chat", "application/x-ndjson", '"done": true'),
        ):
            text = self.send(path, chat("hi", stream=True))[1]
            self.assertEqual((self.headers["Content-Type"], "a fact" in text, end in text), (kind, True, True))

    def test_each_dialect_gives_the_same_embedding_on_the_embedding_channel(self):
        said, size = {"content": {"parts": [{"text": "a b"}]}}, {"outputDimensionality": 8}
        gemini, vertex = {**said, **size}, {"instances": [{"content": "a b"}], "parameters": size}
        plain = {"input": "a b", "dimensions": 8}
        vectors = [
            self.answer("embeddings", plain)["data"][0]["embedding"],
            self.answer("api/embed", plain)["embeddings"][0],
            self.answer("api/embeddings", {"prompt": "a b", "dimensions": 8})["embedding"],
            self.answer("models/m:embedContent", gemini)["embedding"]["values"],
            self.answer("models/m:batchEmbedContents", {"requests": [gemini]})["embeddings"][0]["values"],
            self.answer("models/m:embedContent", {**said, "embedContentConfig": size})["embedding"]["values"],
            self.answer("models/m:predict", vertex)["predictions"][0]["embeddings"]["values"],
        ]
        self.assertEqual((vectors, len(vectors[0])), ([vectors[0]] * 7, 8))
        self.assertEqual({each.channel for each in self.tap.collect().requests}, {"embedding"})

    def test_the_size_of_an_embedding_is_read_where_vertex_puts_it(self):
        body = {"content": {"parts": [{"text": "a b"}]}, "embedContentConfig": {"outputDimensionality": 8}}
        self.assertEqual(len(self.answer("models/m:embedContent", body)["embedding"]["values"]), 8)

    def test_an_outage_has_each_dialects_form(self):
        self.tap.outage = Outage(1, "429")
        errors = [json.loads(self.send(path, {})[1]) for path in ("messages", "m:generateContent", "api/chat")]
        found = errors[0]["error"]["type"], errors[1]["error"]["status"], type(errors[2]["error"])
        self.assertEqual(found, ("rate_limit_error", "RESOURCE_EXHAUSTED", str))


def calls(*tools, facts=FACTS, after=(), **more):
    body = {"messages": [{"role": "user", "content": " ".join(facts)}, *after], "tools": list(tools), **more}
    request = Request("chat", "", json.dumps(body))
    request.facts = facts
    return [(call.name, call.parsed()) for call in StubChat("").reply(openai.ask(body), request, Briefing()).calls]


def exchange(name, text):
    called = {"function": {"name": name, "arguments": json.dumps({"text": text})}}
    return [{"role": "assistant", "tool_calls": [called]}, {"role": "tool", "content": "ok"}]


class Tools(unittest.TestCase):
    def test_a_tool_that_plainly_stores_a_memory_is_called_once_for_each_fact(self):
        others = [tool(name) for name in ("clear_memory", "update_memory", "search_memory", "send_email")]
        names = ("add_memory", "manage_memory", "archival_memory_insert", "saveNote", "remember", "Memory")
        for storing in (*map(tool, names), tool("jot", description="Save a fact to long-term memory.")):
            name = storing["function"]["name"]
            self.assertEqual(calls(*others, storing), [(name, {"text": fact}) for fact in FACTS])
        self.assertEqual(calls(tool("update_user_memory", record(task=TEXT)))[0][1], {"task": " ".join(FACTS)})
        self.assertEqual(len(calls(tool("add_memory"), parallel_tool_calls=False)), 1)
        self.assertEqual(calls(tool("add_facts", record(facts=listing(TEXT)))), [("add_facts", {"facts": FACTS})])

    def test_no_other_optional_tool_is_called_and_none_with_no_facts(self):
        names = ("delete_memory", "forget", "add_note_to_ticket", "create_order", "notes", "get_memories")
        self.assertEqual(calls(*map(tool, names), tool("t", description="Manage and clear memory.")), [])
        self.assertEqual(calls(tool("add_memory"), facts=[]), [])
        self.assertEqual(calls(tool("add_memory"), tool_choice="none"), [])

    def test_a_forced_tool_is_called_once_unless_it_deletes(self):
        named = {"type": "function", "function": {"name": "Profile"}}
        found = calls(tool("add_memory"), tool("Profile"), tool_choice=named)
        self.assertEqual(found, [("Profile", {"text": "It is Xa. It is Yb."})])
        self.assertEqual(calls(tool("send_email"), tool("Answer"), tool_choice="required")[0][0], "Answer")
        self.assertEqual(
            calls(tool("Memory"), tool("Done", record()), facts=[], tool_choice="required"), [("Done", {})]
        )
        self.assertEqual(calls(tool("delete_memory"), tool_choice="required"), [])
        self.assertEqual(calls(tool("process"), tool("cron"), tool_choice="required"), [])
        self.assertEqual(calls(tool("tavily_search"), tool("get_page"), tool_choice="required"), [])
        self.assertEqual(calls(tool("get_page"), tool("search_memory"), tool_choice="required")[0][0], "search_memory")

    def test_nothing_loops_once_the_results_are_back(self):
        saved = exchange("add_memory", " ".join(FACTS))
        self.assertEqual(calls(tool("add_memory"), after=saved), [])
        self.assertEqual(calls(tool("add_memory"), after=[*saved, {"role": "user", "content": "Go on."}]), [])
        self.assertEqual(len(calls(tool("add_memory"), after=[*saved, {"role": "user", "content": FACTS[0]}])), 1)
        forced = (tool("add_memory"), tool("Done", record()))
        self.assertEqual(calls(*forced, after=saved, tool_choice="required"), [("Done", {})])
        self.assertEqual(calls(*forced, after=[*saved, *exchange("Done", "")], tool_choice="required"), [])

    def test_the_tool_that_ends_a_turn_is_called_again_in_the_next_turn(self):
        history = [*exchange("Answer", "a"), {"role": "user", "content": "b"}, *exchange("add_memory", "b")]
        found = calls(tool("add_memory"), tool("Answer"), after=history, tool_choice="required")
        self.assertEqual([name for name, _ in found], ["Answer"])

    def test_a_suggestion_runs_and_answers_as_the_request_asks(self):
        def run(body):
            scope = {"json": json}
            exec(suggestion(openai.ask(body)), scope)
            return shaped_reply(scope["model_reply"](None, body, FACTS))

        self.assertEqual([call.parsed() for call in run(chat("a", tools=[tool("jot")])).calls][1], {"text": FACTS[1]})
        self.assertFalse(run({"messages": exchange("jot", "a"), "tools": [tool("jot")]}).calls)
        schema = record(items=listing(record(fact=TEXT, sure={"type": "boolean"})))
        reply = run(chat("a", response_format={"json_schema": {"schema": schema}}))
        self.assertEqual(json.loads(reply.text), {"items": [{"fact": fact, "sure": False} for fact in FACTS]})
        self.assertEqual(json.loads(run(chat("a")).text), {"facts": FACTS})


class Schemas(unittest.TestCase):
    def test_facts_go_where_the_names_say_and_the_rest_is_the_least_that_is_valid(self):
        item = record(
            id={"anyOf": [TEXT, {"type": "null"}]},
            reasoning={"type": ["string", "null"]},
            action={"enum": ["delete", "update", "create"]},
            content=TEXT,
            category=TEXT,
            importance={"type": "integer", "minimum": 1, "maximum": 5},
            when={"type": "string", "format": "date"},
            tags=listing(TEXT, minItems=1),
        )
        schema = {
            **record(facts_to_delete=listing(TEXT), result=record(memories=listing({"$ref": "#/$defs/Item"}))),
            "$defs": {"Item": {"allOf": [item]}},
        }
        rest = {"id": None, "reasoning": None, "action": "create", "category": "general", "importance": 5}
        memories = [{**rest, "content": fact, "when": "2020-01-01", "tags": ["general"]} for fact in FACTS]
        self.assertEqual(Filler(schema).value(FACTS), {"facts_to_delete": [], "result": {"memories": memories}})
        self.assertEqual(Filler(schema).value([]), {"facts_to_delete": [], "result": {"memories": []}})

    def test_of_a_union_the_member_that_deletes_is_never_taken(self):
        union = {"oneOf": [record(op={"const": "remove"}, fact=TEXT), record(op={"const": "put"}, value=TEXT)]}
        self.assertEqual(Filler(listing(union)).value(FACTS[:1]), [{"op": "put", "value": FACTS[0]}])

    def test_two_facts_get_different_keys_and_share_a_list_that_has_room_for_one(self):
        first, second = Filler(listing(record(key=TEXT, value=TEXT))).value(FACTS)
        self.assertNotEqual(first["key"], second["key"])
        self.assertEqual(Filler(listing(TEXT, maxItems=1)).value(FACTS), [" ".join(FACTS)])

    def test_a_schema_of_nonsense_is_survived(self):
        keys = "type properties items required enum const $ref anyOf allOf default pattern format prefixItems a text"
        keys += " minItems maxItems minLength maxLength minimum maximum multipleOf additionalProperties uniqueItems"
        plain = (None, True, 0, -3, 1e308, 1e-320, "", "#", "(", "object", "array", "integer", "number", "string")
        draw = random.Random(1)

        def junk(depth):
            kind = draw.random() if depth else 1
            if kind < 0.4:
                return {key: junk(depth - 1) for key in draw.sample(keys.split(), 8)}
            return [junk(depth - 1) for _ in range(draw.randrange(3))] if kind < 0.55 else draw.choice(plain)

        for _ in range(1500):
            schema = {key: junk(2) for key in draw.sample(keys.split(), 10)}
            schema["type"] = draw.choice(plain[-5:])
            for facts in ([], FACTS):
                json.loads(json.dumps(Filler(schema).value(facts), allow_nan=False))

    def test_a_schema_that_holds_itself_ends(self):
        tree = record(text=TEXT, children=listing({"$ref": "#"}), parent={"anyOf": [{"$ref": "#"}, {"type": "null"}]})
        self.assertEqual(Filler(tree).value(["a"]), {"text": "a", "children": [], "parent": None})
        for endless in ({"$ref": "#"}, record(**dict.fromkeys("abcdefgh", {"$ref": "#"}))):  # noqa: RUF024
            self.assertLess(len(json.dumps(Filler(endless).value(["a"]))), 10**6)
