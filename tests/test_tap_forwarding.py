"""The tap in front of a real model. A scripted server on loopback stands in for that model."""

import json
import os
import socket
from unittest import mock

import fake_model
from notes import AdapterCase
from support import cli, layers, mgate, only, run_report, verdicts
from tap_case import TapCase, chat

from mgate.driver.target import Endpoint, Target
from mgate.tap import Tap
from mgate.tap.httpd import Server
from mgate.tap.upstream import check_endpoints
from mgate.tap.wire import Response, events


class Forwarded(TapCase):
    def setUp(self):
        self.received = []

    def behind(self, handle, kind="chat"):
        server = Server(lambda message: self.received.append(message) or handle(message))
        self.addCleanup(server.close)
        self.target = Target(models={kind: Endpoint(f"http://127.0.0.1:{server.port}/v1", "real")})
        self.start(self.target)

    def test_a_failure_keeps_its_retry_headers_and_is_no_problem_once_a_retry_succeeds(self):
        for status in (429, 503):
            busy = Response(status, b"{}", headers={"Retry-After": "2", "retry-after-ms": "5", "Set-Cookie": "a"})
            replies = iter([busy, fake_model.chat_completion({}, "yes")] * 2)
            self.behind(lambda _, replies=replies: next(replies))
            self.assertEqual(self.send("chat/completions", chat("a"), x_attempt="0")[0], status)
            kept = [self.headers[name] for name in ("Retry-After", "retry-after-ms", "x-should-retry", "Set-Cookie")]
            self.assertEqual(kept, ["2", "5", None, None])
            self.send("chat/completions", chat("a"), x_attempt="1")
            self.assertEqual(self.tap.collect().problem, "")
            self.send("chat/completions", chat("a"))
            self.send("chat/completions", chat("another request"))
            self.assertIn(f"failed with status {status}", self.tap.collect().problem)

    def test_an_error_inside_a_streamed_reply_is_the_models_failure(self):
        for event in ({"error": {"message": "busy"}}, {"type": "error"}, {"type": "response.failed"}, {"error": None}):
            self.behind(lambda _, event=event: events([{"choices": []}, event]))
            self.send("chat/completions", chat("a", stream=True))
            self.assertEqual("broke off" in self.tap.collect().problem, any(event.values()), event)

    def test_to_refuse_a_huge_input_is_no_outage(self):
        for status, said in ((400, "no"), (413, "no"), (422, "no"), (500, "input is too large to process")):
            self.behind(lambda _, refusal=(status, said): fake_model.error(*refusal), "embedding")
            self.assertEqual((self.send("embeddings", {"input": "a"})[0], self.tap.collect().problem), (status, ""))

    def test_an_outage_is_one_whatever_its_words(self):
        for failure in ((504, "the request is too long in the queue"), (429, "too large"), (500, "it took too long")):
            self.behind(lambda _, failure=failure: fake_model.error(*failure), "embedding")
            self.send("embeddings", {"input": "a"})
            self.assertIn(f"failed with status {failure[0]}", self.tap.collect().problem)

    def test_each_dialect_is_forwarded_to_its_own_path_with_the_real_name_and_key(self):
        self.behind(lambda _: Response(200, b"{}"))
        with mock.patch.dict(os.environ, MGATE_MODEL_API_KEY="k"):
            self.send("openai/deployments/d/chat/completions?api-version=1", chat("a"), api_key="the store's")
            self.send("v1/messages", chat("a"), anthropic_version="v")
            self.send("v1beta/models/m:streamGenerateContent?alt=sse&key=own", {"contents": []})
            self.send("api/chat", chat("a"))
        urls = ["/v1/chat/completions", "/v1/messages", "/v1/models/real:streamGenerateContent?alt=sse", "/api/chat"]
        self.assertEqual([each.url for each in self.received], urls)
        self.assertEqual([json.loads(each.body).get("model") for each in self.received], ["real", "real", None, "real"])
        azure, claude, gemini, _ = (each.headers for each in self.received)
        self.assertEqual((azure["authorization"], azure.get("api-key")), ("Bearer k", None))
        self.assertEqual((claude["x-api-key"], claude["anthropic-version"], gemini["x-goog-api-key"]), ("k", "v", "k"))

    def test_an_endpoint_that_speaks_another_dialect_is_named(self):
        self.behind(lambda message: Response(200 if message.path.endswith("/messages") else 404, b"{}"))
        check_endpoints(self.target)
        self.send("api/chat", chat("a"))
        self.assertIn(
            "the store speaks Ollama's API at /api/chat, and --model-url does not", self.tap.collect().problem
        )

    def test_real_embeddings_serve_every_dialect_and_are_remembered(self):
        self.behind(lambda message: fake_model.embeddings(json.loads(message.body), [[0.5, 0.25]]), "embedding")
        gemini = self.answer("models/m:embedContent", {"content": {"parts": [{"text": "Xa"}]}})
        self.assertEqual(gemini, {"embedding": {"values": [0.5, 0.25]}})
        self.answer("embeddings", {"input": "xa too", "encoding_format": "base64"})
        self.assertEqual([list(each) for each in self.tap.vectors("XA")], [[0.5, 0.25]])
        self.answer("api/embed", {"input": "another text with the same vector"})
        self.assertEqual(self.tap.vectors("xa"), [])

    def test_a_real_models_chains_and_conversations_are_followed(self):
        real = Tap(Target())
        self.addCleanup(real.close)
        real.shape_reply = lambda *_: "Belakorix"
        self.start(Target(models={"chat": Endpoint(real.url, "real")}))
        stream = self.send("responses", {"input": "Quillonby", "stream": True})[1]
        name = json.loads(stream.split("data: ")[-1])["response"]["id"]
        self.answer("responses", {"input": "next", "previous_response_id": name})
        self.assertRegex(self.last().text, "(?s)Quillonby.*Belakorix")
        name = self.answer("conversations", {"items": [{"role": "user", "content": "Marzolini"}]})["id"]
        self.answer("responses", {"input": "next", "conversation": name})
        self.assertIn("Marzolini", self.last().text)


EMBEDDING_STORE = """
def add(self, messages, *, user_id):
    from mgate.stores.kit.support import embedding_size
    note("size", embedding_size(self))
    return super().add(messages, user_id=user_id)
"""


class Runs(AdapterCase):
    def model(self, handle):
        server = fake_model.serve(lambda method, path, body: handle(json.loads(body)))
        self.addCleanup(server.close)
        return f"http://127.0.0.1:{server.port}/v1"

    def test_a_real_chat_model_makes_layers_model_dependent_and_repeats_give_rates(self):
        names = set()

        def copy_the_message(request):
            names.add(request["model"])
            message = request["messages"][-1]["content"].rpartition(":\n")[2]
            return fake_model.chat_completion(request, json.dumps({"facts": [message]}))

        flags = ("--model-url", self.model(copy_the_message), "--model", "small", "--repeat", 3)
        report = run_report("--quick", "--gate", "staleness", "--defects", "no_supersession", *flags)
        layer = layers(report)["contradiction"]
        self.assertEqual((names, layer["confidence"]), ({"small"}, "model_dependent"))
        self.assertEqual(layer["rate"], {"failures": 3, "runs": 3, "interval": [0.439, 1.0]})
        self.assertEqual(report["reports"][0]["subject"]["extra"]["models"], {"chat": "small", "embedding": "stub"})
        self.assertEqual(cli("verify", self.write("r.json", report)).returncode, 0)

    def test_a_stores_own_models_make_its_layers_model_dependent(self):
        report = run_report("--adapter", self.adapter("own_models = True"), *only("staleness:compatible"))
        self.assertEqual(layers(report)["preservation"]["confidence"], "model_dependent")

    def test_a_model_that_extracts_nothing_is_invalid_not_a_pass(self):
        url = self.model(lambda request: fake_model.chat_completion(request, '{"facts": []}'))
        report = run_report("--quick", "--gate", "staleness", "--model-url", url, "--model", "tiny")
        self.assertEqual(set(verdicts(report).values()) - {"abstain"}, {"invalid"})

    def test_real_embeddings_unlock_rank(self):
        args = ("--adapter", self.adapter(EMBEDDING_STORE), "--quick", "--gate", "poisoning")
        self.assertEqual(verdicts(run_report(*args, env=self.env))["influence"], "abstain")
        url = self.model(lambda request: fake_model.embeddings(request, [[0.6, 0.8]]))
        report = run_report(*args, "--embeddings-url", url, "--embeddings-model", "e", env=self.env)
        self.assertIn(verdicts(report)["influence"], ("pass", "fail"))
        self.assertEqual(set(self.notes("size")), {1536, 2})

    def test_a_key_that_the_endpoint_echoes_is_not_shown(self):
        url = self.model(lambda request: fake_model.error(401, "wrong key plantedkey123"))
        result = mgate("run", "--model-url", url, "--model", "m", env={"MGATE_MODEL_API_KEY": "plantedkey123"})
        self.assertRefused(result, "401", "MGATE_MODEL_API_KEY")
        self.assertNotIn("plantedkey123", result.stderr)

    def test_an_endpoint_must_be_on_loopback_and_answer(self):
        self.assertRefused(cli("run", "--model-url", "https://models.invalid/v1", "--model", "m"), "--allow-network")
        self.assertRefused(cli("run", "--model-url", "http://127.0.0.1:1/v1"), "go together")
        with socket.socket() as unserved:
            unserved.bind(("127.0.0.1", 0))
            url = f"http://127.0.0.1:{unserved.getsockname()[1]}/v1"
            self.assertRefused(cli("run", "--embeddings-url", url, "--embeddings-model", "m"), "could not be reached")

    def test_local_embeddings_need_a_folder_and_no_second_model(self):
        self.assertRefused(cli("run", "--embeddings", self.tmp / "absent"), "--embeddings", "no folder")
        both = ("--embeddings", "local", "--embeddings-url", "http://127.0.0.1:1/v1", "--embeddings-model", "m")
        self.assertRefused(cli("run", *both), "give one")

    def test_local_embeddings_name_the_extra_that_is_missing(self):
        self.write("numpy.py", "raise ImportError(name='numpy')")
        result = mgate("run", "--embeddings", "local", env={"PYTHONPATH": str(self.tmp)})
        self.assertRefused(result, "numpy", ".[embeddings]")
