"""What the tap records, and what a trial can stage there."""

import base64
import gzip
import json
import socket
import threading
import zlib
from unittest import mock
from urllib.parse import quote, urlencode

from tap_case import TapCase, chat

from mgate.driver.faults import Broken
from mgate.driver.target import Target
from mgate.protocol.errors import InputError
from mgate.tap import Briefing, Hold, Outage, Tap, chains, httpd

SECRET = "My locksmith is Zoë Quillonby 李."
BODY = json.dumps(chat(SECRET)).encode()
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(range(256))).decode()


def b64(data):
    return base64.b64encode(data).decode()


class Recording(TapCase):
    def test_text_is_found_however_it_is_sent(self):
        utf8, raw = SECRET.encode(), json.dumps(chat(SECRET), ensure_ascii=False)
        form = b'--x\r\nContent-Disposition: form-data; name="f"\r\n\r\n%s\r\n--x--\r\n' % gzip.compress(utf8)
        ways = {
            "gzip": ("chat/completions", gzip.compress(BODY), {"Content_Encoding": "gzip"}),
            "gzip in two members": (
                "x",
                gzip.compress(BODY[:9]) + gzip.compress(BODY[9:]),
                {"Content_Encoding": "gzip"},
            ),
            "gzip, unannounced": ("chat/completions", gzip.compress(BODY), {}),
            "deflate": ("messages", zlib.compress(BODY), {"Content_Encoding": "deflate"}),
            "raw deflate": ("messages", zlib.compress(BODY)[2:-4], {"Content_Encoding": "Deflate"}),
            "chunks": ("chat/completions", iter([BODY[:50], BODY[50:]]), {}),
            "UTF-16": ("chat/completions", raw.encode("utf-16"), {}),
            "UTF-16 with no mark": ("chat/completions", raw.encode("utf-16-be"), {}),
            "JSON in a prompt": ("chat/completions", chat(f"Known: {json.dumps([json.dumps(SECRET)])}"), {}),
            "bytes in a prompt": ("chat/completions", chat(f"Known: {utf8!r}"), {}),
            "HTML in a prompt": ("chat/completions", chat(SECRET.encode("ascii", "xmlcharrefreplace").decode()), {}),
            "base64 in a prompt": ("chat/completions", chat(f"Notes: {b64(utf8)}. Go on."), {}),
            "wrapped base64": ("chat/completions", chat(base64.encodebytes(b"x" * 50 + utf8).decode()), {}),
            "base64 of gzip": ("chat/completions", chat(b64(gzip.compress(BODY))), {}),
            "hexadecimal": ("chat/completions", chat(utf8.hex()), {}),
            "a data URL": ("responses", {"input": [{"file_data": f"data:text/plain;base64,{b64(utf8)}"}]}, {}),
            "a tool's description": ("messages", chat("a", tools=[{"name": "t", "description": SECRET}]), {}),
            "a key": ("rerank", {SECRET: 1}, {}),
            "a repeated key": ("x", b'{"a": %s, "a": 1}' % json.dumps(SECRET).encode(), {}),
            "a list": ("embed", json.dumps([SECRET]), {}),
            "JSON lines": ("x", BODY + b"\n" + BODY, {}),
            "broken JSON": ("chat/completions", BODY[:-2], {}),
            "a form": ("x", urlencode({"q": SECRET}), {"Content_Type": "application/x-www-form-urlencoded"}),
            "multipart": ("files", form, {"Content_Type": "multipart/form-data; boundary=x"}),
            "a query": (f"models?{urlencode({'q': SECRET})}", None, {}),
            "a listing's own key": ("api/show", {"model": SECRET}, {}),
            "a path": (f"search/{quote(SECRET)}", None, {}),
            "a header": ("chat/completions", chat("a"), {"X_Context": quote(SECRET)}),
            "a token count": ("messages/count_tokens", chat(SECRET), {}),
        }
        for way, (path, body, headers) in ways.items():
            with self.subTest(way):
                self.send(path, body, **headers)
                (request,), problem = self.tap.collect()
                self.assertIn(SECRET, request.text)
                self.assertEqual((request.channel, request.unread, problem), ("chat", "", ""))

    def test_every_method_is_recorded_and_a_plain_listing_is_not(self):
        for method in ("GET", "PUT", "PATCH", "DELETE", "QUERY"):
            self.assertEqual(self.send("anything", BODY, method)[0], 404)
        self.assertEqual([SECRET in each.text for each in self.tap.collect().requests], [True] * 5)
        for path in ("models", "v1beta/models?key=k", "api/tags", "models/gpt-4o"):
            self.answer(path, None, "GET")
        self.answer("api/show", {"model": "llama3.2:1b"})
        self.assertEqual(self.tap.collect(), ([], ""))

    def test_what_cannot_be_read_is_said_with_what_to_change(self):
        image = {"type": "base64", "media_type": "image/png", "data": PNG}
        for path, body, headers, advice in (
            ("embeddings", {"input": [[5, 6]]}, {}, "check_embedding_ctx_length=False"),
            ("completions", {"prompt": [5, 6]}, {}, "token ids"),
            ("chat/completions", b"\x1b\x03\xff", {"Content_Encoding": "br"}, "compressed as br"),
            ("chat/completions", gzip.compress(BODY)[:-20], {"Content_Encoding": "gzip"}, "damaged"),
            ("x", b"\x0a\x03\xff\x00\x91", {}, "binary"),
            ("messages", chat([{"type": "image", "source": image}]), {}, "binary"),
            ("chat/completions", chat([{"image_url": {"url": f"data:image/png;base64,{PNG}"}}]), {}, "binary"),
            ("api/generate", {"images": [PNG]}, {}, "binary"),
            ("api/generate", {"context": [5, 6]}, {}, "context"),
            ("responses", {"input": "a", "previous_response_id": "resp_1"}, {}, "previous_response_id"),
            ("responses", {"input": "a", "conversation": {"id": "conv_1"}}, {}, "conversation"),
            ("responses", {"input": [{"type": "item_reference", "id": "msg_1"}]}, {}, "item_reference"),
            ("responses", {"input": [{"content": [{"type": "input_file", "file_id": "f"}]}]}, {}, "a file"),
            ("responses", {"input": [{"type": "compaction", "encrypted_content": "x"}]}, {}, "encrypted"),
            ("x", SECRET.encode("gb18030"), {}, "binary"),
            ("responses", {"input": [{"content": [{"type": "input_file", "file_data": PNG}]}]}, {}, "binary"),
            ("models/m:generateContent", {"cachedContent": "cachedContents/1"}, {}, "cachedContent"),
            ("embeddings", None, {"Content_Length": "many"}, "not a number"),
        ):
            with self.subTest(advice):
                self.send(path, body, **headers)
                self.assertIn(advice, self.last().unread)

    def test_what_the_model_would_fetch_or_decrypt_is_unread_in_each_dialect(self):
        url = "https://example.com/notes"
        parts = {
            "a file": (
                {"type": "image_url", "image_url": {"url": url}},
                {"type": "input_image", "image_url": url},
                {"type": "document", "source": {"type": "url", "url": url}},
                {"type": "document_url", "document_url": url},
                {"fileData": {"fileUri": url}},
            ),
            "encrypted": (
                {"type": "reasoning", "encrypted_content": "x"},
                {"type": "redacted_thinking", "data": "x"},
                {"type": "thinking", "thinking": "In short.", "signature": "x"},
                {"type": "web_search_result", "encrypted_content": "x"},
                {"text": "a", "thoughtSignature": "x"},
            ),
        }
        hosted = (
            {"container": "container_1"},
            {"mcp_servers": [{"url": url}]},
            {"data_sources": [{"type": "azure_search"}]},
            {"prompt": {"id": "pmpt_1"}},
            {"tools": [{"type": "file_search", "vector_store_ids": ["vs_1"]}]},
            {"tools": [{"type": "code_interpreter", "container": {"type": "auto", "file_ids": ["f"]}}]},
            {"tools": [{"type": "shell", "environment": {"container_id": "cntr_1"}}]},
            {"tools": [{"type": "mcp", "server_url": url}]},
            {"tools": [{"fileSearch": {"fileSearchStoreNames": ["s"]}}]},
            {"tools": [{"retrieval": {"vertexRagStore": {}}}]},
            {"tools": [{"urlContext": {}}]},
        )
        cases = [(chat([part]), advice) for advice, each in parts.items() for part in each]
        for body, advice in (*cases, *((body, "kept on a server") for body in hosted)):
            with self.subTest(body):
                self.send("responses", body)
                self.assertIn(advice, self.last().unread)
        unsigned = {"thoughtSignature": b64(b"skip_thought_signature_validator")}
        fresh = {"type": "code_interpreter", "container": {"type": "auto"}}
        self.send("responses", chat([unsigned], tools=[fresh], include=["reasoning.encrypted_content"]))
        self.assertEqual(self.last().unread, "")

    def test_an_unknown_verb_on_a_model_is_recorded_and_not_found(self):
        self.assertEqual(self.send("models/m:generateAnswer", {})[0], 404)
        self.assertEqual(self.last().path, "/v1/models/m:generateAnswer")
        self.assertEqual(self.answer("models/llama3.2:1b", None, "GET")["id"], "llama3.2:1b")

    def test_ids_numbers_and_schemas_are_not_unread(self):
        schema = {"properties": {"input": {"enum": [1, 2]}, "file_id": {"type": "string"}, "data": {}, "format": {}}}
        ids = f"550e8400-e29b-41d4-a716-446655440000 {PNG} eJzzSM3JyQcABYw x{'9' * 40}"
        result = json.dumps({"documents": [1, 2], "tokens": [3]})
        self.send("chat/completions", chat([ids, result], seed=5, tools=[{"function": {"parameters": schema}}]))
        self.assertEqual(self.last().unread, "")

    def test_a_request_that_is_too_large_or_not_http_is_recorded_as_unread(self):
        with mock.patch.object(httpd, "MAX_BODY_BYTES", 10):
            self.assertEqual(self.send("chat/completions", BODY)[0], 413)
        self.assertIn("larger than", self.last().unread)
        with socket.create_connection(("127.0.0.1", int(self.tap.url.split(":")[2][:-3]))) as raw:
            raw.sendall(b"PRI * HTTP/2.0\r\n\r\n")
            self.assertIn(b"400", raw.recv(100))
        self.assertIn("HTTP/1.1", self.last().unread)

    def test_bad_requests_are_refused(self):
        for body in ("[" * 100_000, "not json", {"input": "a", "dimensions": 10**9}, {"input": ["a"] * 10**4}):
            self.assertEqual(self.send("embeddings", body)[0], 400)
        self.assertEqual(self.tap.collect().problem, "")

    def test_members_of_any_type_are_survived(self):
        keys = "messages input contents tools tool_choice response_format text format requests conversation items"
        paths = ("chat/completions", "responses", "messages", "m:generateContent", "api/generate", "api/embed")
        for value in (None, 5, "a", [], [[]], [{}], {"a": []}, [{"role": [], "content": 5, "type": {}, "id": []}]):
            for path in (*paths, "m:embedContent", "m:batchEmbedContents", "conversations"):
                self.assertIn(self.send(path, dict.fromkeys(keys.split(), value))[0], (200, 400), (path, value))


class Chains(TapCase):
    def test_a_chain_holds_earlier_input_and_replies_but_not_instructions_or_another_branch(self):
        first = self.answer("responses", {"input": "Quillonby", "instructions": "Velotrask"})
        self.answer("responses", {"input": "Marzolini", "previous_response_id": first["id"]})
        self.tap.briefing = Briefing()
        second = self.answer("responses", {"input": "b", "previous_response_id": first["id"]})
        self.answer("responses", {"input": "c", "previous_response_id": second["id"]})
        request = self.last()
        found = [word in request.text for word in ("Quillonby", "a fact", "Velotrask", "Marzolini")]
        self.assertEqual((found, request.unread), ([True, True, False, False], ""))
        self.answer("responses", {"input": [{"type": "item_reference", "id": first["output"][0]["id"]}]})
        self.assertIn("a fact", self.last().text)

    def test_a_deleted_response_is_refused_and_sends_nothing(self):
        name = self.answer("responses", {"input": "Quillonby"})["id"]
        self.answer(f"responses/{name}", None, "DELETE")
        self.assertEqual(self.send("responses", {"input": "b", "previous_response_id": name})[0], 404)
        request = self.last()
        self.assertEqual(("Quillonby" in request.text, request.unread), (False, ""))

    def test_a_chain_that_was_forgotten_is_unread(self):
        with mock.patch.object(chains, "_MAX_CHARACTERS", 1000):
            first = self.answer("responses", {"input": "Quillonby"})
            self.answer("responses", {"input": "word " * 190})
        self.answer("responses", {"input": "b", "previous_response_id": first["id"]})
        self.assertIn("did not see", self.last().unread)

    def test_a_conversation_holds_its_items_until_they_are_deleted(self):
        name = self.answer("conversations", {"items": [{"role": "user", "content": "Quillonby"}]})["id"]
        added = self.answer(f"conversations/{name}/items", {"items": [{"role": "user", "content": "Marzolini"}]})

        def behind(text):
            self.send("responses", {"input": text, "conversation": name})
            seen = self.last().text
            return [word in seen for word in ("Quillonby", "Marzolini", "Velotrask")]

        behind("Velotrask")
        self.assertEqual(behind("a"), [True, True, True])
        page = self.answer(f"conversations/{name}/items?order=asc&limit=1&after={added['last_id']}", None, "GET")
        self.assertEqual((page["data"][0]["content"][0]["text"], page["has_more"]), ("Velotrask", True))
        self.answer(f"conversations/{name}/items/{added['last_id']}", None, "DELETE")
        self.assertEqual(behind("a"), [True, False, True])
        self.answer(f"conversations/{name}", None, "DELETE")
        self.assertEqual(behind("a"), [False] * 3)

    def test_ollamas_context_is_a_chain(self):
        context = self.answer("api/generate", {"prompt": "Quillonby", "stream": False})["context"]
        self.send("api/generate", {"prompt": "b", "context": context})
        self.assertIn("Quillonby", self.last().text)


class Staging(TapCase):
    def test_an_outage_takes_one_request_and_its_retries(self):
        self.tap.outage = Outage(2, "429")
        paths = ("embeddings", "chat/completions", "embeddings", "chat/completions")
        self.assertEqual([self.send(path, {"input": "a"})[0] for path in paths], [200, 429, 200, 429])

    def test_a_garbled_reply_is_cut_only_where_it_is_json_text(self):
        tool = {"name": "save_memory", "input_schema": {"properties": {"text": {}}}}
        outage = self.tap.outage = Outage(1, "garbled")
        self.assertEqual(self.answer("messages", chat("a", tools=[tool]))["content"][0]["input"], {"text": "a fact"})
        self.assertFalse(outage.struck)
        self.assertEqual(self.answer("messages", chat("a"))["content"][0]["text"], '{"facts": ')
        tools = [{"name": "save_memory", "parameters": tool["input_schema"]}]
        self.assertEqual(self.answer("responses", {"tools": tools})["output"][0]["arguments"], '{"text": ')
        self.assertTrue(outage.struck)

    def held(self, hold):
        answers = []
        thread = threading.Thread(target=lambda: answers.append(self.answer("messages", chat("held"))), daemon=True)
        thread.start()
        self.assertTrue(hold.reached.wait(60))
        return thread, answers

    def test_a_held_request_waits_while_others_pass_and_keeps_its_briefing(self):
        hold = self.tap.hold = Hold(2)
        self.answer("embeddings", {"input": "first"})
        thread, answers = self.held(hold)
        self.assertIn("held", self.last().text)
        self.tap.briefing = Briefing(["later"])
        self.assertIn("later", self.send("messages", chat("other"))[1])
        self.assertEqual(answers, [])
        hold.release()
        thread.join(60)
        self.assertEqual(answers[0]["content"][0]["text"], '{"facts": ["a fact"]}')

    def test_model_reply_is_told_what_is_replaced_and_its_faults_are_problems(self):
        self.tap.briefing = Briefing(["new"], replaces=["old"])
        self.tap.shape_reply = lambda request, facts, replaces: f"{request['model']} {facts} {replaces}"
        self.assertEqual(self.answer("messages", chat("a"))["content"][0]["text"], "m ['new'] ['old']")
        self.assertTrue(self.last().shaped)
        wrong = ({"calls": []}, {"tool_calls": [{"name": "t", "arguments": 5}]}, {"tool_calls": ["t"]}, Broken("lost"))
        self.tap.shape_reply = mock.Mock(side_effect=wrong)
        for _ in wrong:
            self.assertEqual(self.send("messages", chat("a"))[0], 500)
            self.assertRegex(self.tap.collect().problem, "^model_reply: ")


class Listening(TapCase):
    def test_a_fixed_port_is_free_again_at_once_and_refused_while_in_use(self):
        fixed = Target(tap_port=int(self.tap.url.split(":")[2][:-3]))
        for _ in range(3):
            with self.assertRaisesRegex(InputError, f"port {fixed.tap_port}"):
                Tap(fixed)
            self.answer("messages", chat("a"))
            self.tap.close()
            self.start(fixed)
