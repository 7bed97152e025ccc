"""The http adapter against a fake store that it starts, and against a scripted server that is already running."""

import json
import os
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

from mapped import MappedCase, edited, say, texts
from support import full_runs, invalid_checks, run_report, verdicts

from mgate.adapters import Refused, SetupError
from mgate.driver.signatures import Offer
from mgate.mappings.http import HttpAdapter
from mgate.mappings.launch import free_port
from mgate.stores.kit.web import ServerError

NOTES, NOTE, AGENT = "/users/{user}/notes", "/users/{user_id}/notes/{memory_id}", {"agent": "{within.agent}"}
HITS = {"items": "notes", "id": "id", "text": "text"}
STORE = {
    "command": [sys.executable, "-S", str(Path(__file__).with_name("fake_rest_store.py"))],
    "args": ["{dir}", "{port}"],
    "url": "http://127.0.0.1:{port}",
    **dict.fromkeys(("disposable", "durable", "concurrent", "checks_owner", "multiprocess"), True),
    "ranking_signal": "none",
    "scopes": ["agent"],
    "expiry_step": 1,
    "rows": ["notes.db"],
    "add": {"path": NOTES, "body": {"text": "{text}", "until": "{expires_at}", **AGENT}, "id": "id"},
    "retrieve": {"path": NOTES, "query": {"q": "{query}", "most": "{limit}", **AGENT}, **HITS},
    "list_records": {"path": NOTES, "query": {"after": "{cursor}", **AGENT}, "next": "next", **HITS},
    "get_record": {"path": NOTE, "text": "text"},
    "update_record": {"method": "PATCH", "path": NOTE, "body": {"text": "{text}"}},
    "erase_record": {"method": "DELETE", "path": NOTE},
    "erase_scope": {"method": "DELETE", "path": NOTES, "query": AGENT},
}
CHAT = {
    "say": {"path": "/chat", "body": {"user": "{user}", "thread": "{session}", "message": "{text}"}, "text": "reply"},
    "erase_scope": {"method": "DELETE", "path": "/users/{user}"},
}
EVENTS = {"Content-Type": "text/event-stream"}


def store(*quirks):
    return {**STORE, "args": [*STORE["args"], *quirks]}


class HttpCase(MappedCase):
    adapter_class = HttpAdapter


class StartedStore(HttpCase):
    def judge(self, document, gate):
        path = self.write("notes.json", document)
        return verdicts(run_report("--adapter", "http", "-o", f"mapping={path}", "--quick", "--gate", gate))

    def test_a_kill_reaches_the_server(self):
        self.assertEqual(self.judge(store(), "handoff")["durability"], "pass")
        self.assertEqual(self.judge(store("unflushed"), "handoff")["durability"], "fail")

    @full_runs
    def test_the_gates_reach_every_verb(self):
        def failed(*quirks):
            path = self.write("notes.json", store(*quirks))
            report = run_report("--adapter", "http", "-o", f"mapping={path}", "--gate=retrieval", "--gate=staleness")
            self.assertEqual(invalid_checks(report), {})
            found = verdicts(report)
            self.assertEqual(found["correction"], "pass")
            return {layer for layer in found if found[layer] == "fail"}

        self.assertEqual(failed("ageless", "careless") ^ failed(), {"expiry", "isolation"})

    def test_every_verb(self):
        adapter, user = self.open(STORE), "a/b?c #北%20"
        (plain,) = adapter.add(say("red kite & co"), user_id=user)
        (scoped,) = adapter.add(say("red tram"), user_id=user, within={"agent": "a 1"})
        adapter.add(say("red herring"), user_id=user, expires_at="2001-01-01T00:00:00Z")
        self.assertEqual(texts(adapter.retrieve("red", user_id=user)), ["red kite & co", "red tram"])
        self.assertEqual(texts(adapter.retrieve("red", user_id=user, within={"agent": "a 1"})), ["red tram"])
        self.assertIsNone(adapter.update_record(memory_id=plain, text="blue kite", user_id=user))
        self.assertEqual(adapter.get_record(memory_id=plain, user_id=user), {"id": plain, "text": "blue kite"})
        self.assertIsNone(adapter.get_record(memory_id=plain, user_id="another"))
        self.assertRaises(Refused, adapter.erase_record, memory_id=scoped, user_id="another")
        adapter.erase_scope(user_id=user, within={"agent": "a 1"})
        self.assertEqual(adapter.list_records(user_id=user), [{"id": plain, "text": "blue kite"}])

    def test_a_call_is_given_the_scope_only_if_it_passes_it_on(self):
        adapter = self.open(edited(STORE, {"get_record.query": AGENT, "erase_scope.query": None}))
        self.assertEqual(Offer(adapter).taking("within"), ["add", "retrieve", "list_records", "get_record"])

    def test_a_listing_reaches_every_page_and_can_stand_in_for_erase_scope(self):
        adapter = self.open(edited(STORE, {"erase_scope": None}))
        adapter.add(say("note") * 90, user_id="ann")
        self.assertEqual(len({hit["id"] for hit in adapter.list_records(user_id="ann")}), 90)
        adapter.erase_scope(user_id="ann")
        self.assertEqual(adapter.list_records(user_id="ann"), [])

    def test_a_server_that_ends_is_quoted_and_started_again_and_ends_on_close(self):
        self.assertRejected(store("broken"), "did not start", "status 1: Error: no database")
        adapter = self.open(
            {**STORE, "export_memories": {"path": NOTES}, "import_memories": {"path": "/{user}/{exported}"}}
        )
        adapter.add(say("kite"))
        self.assertRaisesRegex(ServerError, "status 1: Error: out of ink", adapter.add, say("crash"))
        exported = adapter.export_memories(user_id="u1")
        self.assertEqual(texts(exported["notes"]), ["kite"])
        adapter.close()
        self.assertRaises(ProcessLookupError, os.kill, exported["pid"], 0)

    def test_its_port_is_free_and_not_one_that_the_system_could_give_to_a_tap(self):
        self.assertLess(max(free_port() for _ in range(50)), 32768)
        with socket.create_server(("127.0.0.1", free_port())) as listener:
            taken, free = listener.getsockname()[1], free_port()
            with mock.patch("mgate.mappings.launch._PORTS", [taken, free]):
                self.assertEqual({free_port() for _ in range(20)}, {free})
            with mock.patch("mgate.mappings.launch._PORTS", [taken]):
                self.assertRaisesRegex(SetupError, "no free port", free_port)

    def test_mistakes_in_a_mapping(self):
        for changes, message in (
            ({"add.tool": "remember"}, "unknown key 'add.tool'"),
            ({"add.path": "notes"}, "add.path must start with /"),
            ({"add.method": "SEND"}, "add.method must be one of"),
            ({"add.form": {}}, "both a body"),
            ({"add.headers": {"X User": "a"}}, "not the name of a header"),
            ({"erase_record.method": None}, "erase_record.method is missing"),
            ({"add.path": "/{within.agent}"}, "some calls have no value"),
            ({"scopes": None}, 'list "agent" under scopes'),
            ({"retrieve.query.agent": None}, "retrieve never uses {within.agent}"),
            ({"expiry_step": None}, "give both expiry_step"),
            ({"expiry_step": "1"}, "expiry_step must be a number"),
            ({"get_record.path": "/notes/{id}"}, "checks_owner is set, and get_record never uses {user}"),
            ({"update_record.body": None}, "update_record never uses {text}"),
            ({"list_records.next": None}, "needs both {cursor} and next"),
            ({"say": CHAT["say"]}, "add stands beside say"),
            ({"url": None}, "say where it then listens"),
            ({"url": "127.0.0.1:{port}"}, "url must look like"),
            ({"url": "http://ann:hunter2@127.0.0.1:{port}"}, "with no password"),
            ({"command": None}, "only a server that mgate starts"),
            ({"headers": {"X-Key": "{env.MGATE_TEST_UNSET}"}}, "MGATE_TEST_UNSET"),
        ):
            with self.subTest(message):
                self.assertRejected(edited(STORE, changes), message)


class Scripted(BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn, and notes each request."""

    def serve(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.seen.append((self.command, self.path, self.headers, body))
        status, headers, text = self.server.answers.pop(0)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = do_DELETE = serve

    def log_message(self, *args):
        pass


class RunningServer(HttpCase):
    flags = {"allow_shared_store": True}

    def serve(self, *answers):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Scripted)
        server.seen, server.answers, server.url = [], list(answers), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server

    def turn(self, *answers, changes=(), user="ann"):
        self.server = self.serve(*answers)
        return self.open(edited(CHAT, changes), url=self.server.url).say("Hi", user_id=user, session_id="s1")

    def test_replies_whole_and_streamed(self):
        lines = '{"start": 1}\n{"reply": "Hel"}\r\n{"reply": "lo 北"}\n{"reply": null}\n'
        events = ": ping\n\n" + "".join(f"event: delta\r\ndata: {line}\r\n\r\n" for line in lines.splitlines())
        for headers, text, path in (
            ({}, '{"reply": "Hello 北"}', "reply"),
            ({}, '{"messages": ["Hi", "Hello 北"]}', "messages.-1"),
            ({}, "Hello 北", ""),
            ({"Content-Type": "application/x-ndjson"}, lines, "reply"),
            (EVENTS, events + "data: [DONE]\n\n", "reply"),
            (EVENTS, "data: Hello\n\ndata:  北", ""),
        ):
            with self.subTest(text):
                self.assertEqual(self.turn((200, headers, text), changes={"say.text": path}), "Hello 北")

    def test_a_reply_that_is_cut_off_or_ends_in_an_error_is_no_reply(self):
        piece = 'data: {"reply": "Hel"}\n\n'
        for headers, text, message in (
            ({"Content-Length": "99"}, '{"reply": "Hello"}', "connection to the server failed"),
            ({**EVENTS, "Content-Length": "99"}, piece, "connection to the server failed"),
            ({**EVENTS, "Transfer-Encoding": "chunked"}, f"{len(piece):x}\r\n{piece}\r\n", "connection to the server"),
            (EVENTS, piece + "event: error\ndata: no model\n\n", "no model"),
            (EVENTS, piece + 'data: {"error": "KeyError"}\n\n', "KeyError"),
            (EVENTS, 'data: {"token": "Hel"}\n\n', "looks for 'reply' in the reply of POST /chat, but it has token"),
        ):
            with self.subTest(text), self.assertRaisesRegex(ServerError, message):
                self.turn((200, headers, text), changes={"error": "error"})

    def test_an_error_event_is_seen_though_the_mapping_names_none(self):
        for event in ('{"error": {"message": "no model"}}', '{"type": "response.failed", "why": "no model"}'):
            for headers, text in (
                (EVENTS, f'data: {{"reply": "Hel"}}\n\ndata: {event}\n\n'),
                ({}, f'{{"reply": "Hel"}}\n{event}\n'),
            ):
                with self.subTest(text), self.assertRaisesRegex(ServerError, "no model"):
                    self.turn((200, headers, text))

    def test_other_tools_placeholders_are_read_as_meant(self):
        for written in ("{{user}}", "${user}", "{{ user_id }}", "${{ user }}"):
            server = self.serve((200, {}, ""))
            document = edited(CHAT, {"erase_scope.path": f"/users/{written}".replace(" ", "")})
            self.open(document, url=server.url).erase_scope(user_id="ann")
            self.assertEqual(server.seen[0][1], "/users/ann")
            self.turn((200, {}, '{"reply": "ok"}'), changes={"say.body.user": written})
            self.assertEqual(json.loads(self.server.seen[0][3])["user"], "ann")

    def test_pages_may_count_from_0_or_from_1_and_end_in_any_way(self):
        a, b, none = ((200, {}, json.dumps({"notes": [{"id": n, "text": n} for n in page]})) for page in ("a", "b", ""))
        gone, paged = (404, {}, "Invalid page."), {"list_records.query.after": None, "list_records.next": None}
        document = edited(STORE, {**paged, "list_records.query.page": "{page}"})
        for pages in ((a, b, none), (a, b, gone), (a, a, b, b), (none, a, b, gone), ((422, {}, ""), a, b, none)):
            with self.subTest(pages):
                self.tmp = self.tmp / "next"
                self.tmp.mkdir()
                adapter = self.open(document, url=self.serve(*pages).url)
                self.assertEqual(texts(adapter.list_records(user_id="ann")), ["a", "b"])

    def test_not_found_is_an_empty_user_only_on_a_path_that_has_worked(self):
        gone, found = (404, {}, ""), (200, {}, '{"notes": [{"id": 1, "text": "kite"}]}')
        adapter = self.open(STORE, url=self.serve(gone, found, gone).url)
        self.assertRaises(Refused, adapter.retrieve, "kite")
        self.assertEqual([texts(adapter.retrieve("kite")) for _ in range(2)], [["kite"], []])

    def test_only_a_status_that_blames_the_input_is_a_refusal(self):
        for status in (400, 403, 404, 413, 422):
            self.assertRaises(Refused, self.turn, (status, {}, "no"))
        for status, text in ((401, ""), (402, ""), (429, ""), (500, ""), (503, ""), (403, "Quota"), (400, "KeyError")):
            self.assertRaisesRegex(ServerError, str(status), self.turn, (status, {"Retry-After": "999"}, text))
        self.assertEqual(self.turn((429, {"Retry-After": "0"}, ""), (200, {}, '{"reply": "ok"}')), "ok")

    def test_a_redirect_is_followed_only_on_the_same_server(self):
        self.assertEqual(self.turn((307, {"Location": "/chat/"}, ""), (200, {}, '{"reply": "ok"}')), "ok")
        self.assertEqual(self.server.seen[1][1::2], ("/chat/", self.server.seen[0][3]))
        other = self.serve()
        for status in (302, 307):
            self.assertRaisesRegex(ServerError, "does not follow", self.turn, (status, {"Location": other.url}, ""))
        self.assertEqual(other.seen, [])

    def test_loopback_goes_past_a_proxy(self):
        proxy = self.serve()
        with mock.patch.dict(os.environ, http_proxy=proxy.url, no_proxy="", NO_PROXY=""):
            self.assertEqual(self.turn((200, {}, '{"reply": "ok"}')), "ok")
        self.assertEqual(proxy.seen, [])

    def test_a_key_comes_from_the_environment_and_stays_out_of_messages(self):
        changes = {"headers": {"Authorization": "Bearer {env.APP_PIN}"}}
        with mock.patch.dict(os.environ, APP_PIN="p-123"), self.assertRaisesRegex(ServerError, r"bad \$APP_PIN$"):
            self.turn((401, {}, "bad p-123"), changes=changes)
        self.assertEqual(self.server.seen[0][2]["Authorization"], "Bearer p-123")

    def test_a_user_id_that_http_would_change_is_not_sent(self):
        for user in ("ann ", "ann\nX-Admin: 1"):
            self.assertRaises(Refused, self.turn, changes={"say.headers": {"X-User": "{user}"}}, user=user)
        for user in ("", ".."):
            self.assertRaises(Refused, self.open(CHAT, url=self.server.url).erase_scope, user_id=user)
        self.assertEqual(self.server.seen, [])

    def test_a_session_is_opened_once_and_again_when_it_is_gone(self):
        answers = ['{"id": 7}', '{"reply": "a"}', '{"reply": "b"}', None, '{"id": 8}', '{"reply": "c"}']
        server = self.serve(*((200, {}, text) if text else (404, {}, "") for text in answers))
        changes = {"new_session": {"path": "/threads", "form": {"user": "{user}"}, "id": "id"}, "say.body.user": None}
        (self.tmp / "work").mkdir()
        adapters = [self.open(edited(CHAT, changes), url=server.url) for _ in range(3)]
        self.assertEqual([adapter.say("Hi", user_id="a b", session_id="s") for adapter in adapters], list("abc"))
        self.assertEqual(server.seen[0][3], b"user=a%20b")
        self.assertEqual([json.loads(seen[3])["thread"] for seen in server.seen if seen[1] == "/chat"], [7, 7, 7, 8])

    def test_an_erased_user_keeps_their_key_until_a_write_is_turned_down(self):
        keyed = {"headers": {"X-Key": "{account}"}}
        document = {
            "new_user": {"path": "/join", "body": {"name": "{user}"}, "id": "key"},
            "add": {"path": "/notes", "body": {"text": "{text}"}, **keyed},
            "retrieve": {"path": "/notes", "query": {"q": "{query}"}, "text": "", **keyed},
            "erase_scope": {"method": "DELETE", "path": "/notes", **keyed},
        }
        answers = ['{"key": "a"}', "", "", '["kite"]', None, '{"key": "b"}', ""]
        server = self.serve(*((401, {}, "") if text is None else (200, {}, text) for text in answers))
        adapter = self.open(document, url=server.url)
        adapter.add(say("kite"))
        adapter.erase_scope()
        self.assertEqual(texts(adapter.retrieve("kite")), ["kite"])
        adapter.add(say("tram"))
        self.assertEqual([seen[2]["X-Key"] for seen in server.seen], [None, *"aaaa", None, "b"])

    def test_an_update_that_reads_no_id_keeps_its_id(self):
        url = self.serve((200, {}, "Updated.")).url
        adapter = self.open(
            edited(STORE, {"update_record.method": "POST", "update_record.pattern": "Updated"}), url=url
        )
        self.assertIsNone(adapter.update_record(memory_id='["ann", 7]', text="kite"))

    def test_it_is_neither_disposable_nor_killed_and_needs_consent(self):
        url = self.serve().url
        adapter = self.open(STORE, url=url)
        self.assertEqual((adapter.disposable, adapter.durable, adapter.multiprocess), (False, False, False))
        self.flags = {}
        self.assertRejected(STORE, "already running", "--allow-shared-store", url=url)
        # Loopback stands in for another host.
        with mock.patch("mgate.stores.kit.support.is_loopback", return_value=False):
            self.assertRejected(STORE, "--allow-network", url=url)

    def test_a_port_that_is_taken_or_silent(self):
        fixed = edited(STORE, {"url": self.serve().url, "args": None})
        self.assertRejected(fixed, "url needs {port}")
        with mock.patch("mgate.mappings.launch._PORT_FREE_SECONDS", 0):
            self.assertRejected(edited(fixed, {"disposable": None}), "something already listens")
        with socket.socket() as silent:
            silent.bind(("127.0.0.1", 0))
            self.assertRejected(CHAT, "nothing listens at", url=f"http://127.0.0.1:{silent.getsockname()[1]}")
