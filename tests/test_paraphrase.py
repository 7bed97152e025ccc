"""--expand-probes. A fake on loopback stands in for the real model: it shows the plumbing, not good paraphrases."""

import json

import fake_model
from support import EXHAUSTIVE, ROOT, Case, cli

from mgate import Endpoint, InputError, load, run
from mgate.judge.history import recorded_trials
from mgate.reference import ReferenceStore

ADDRESS = ROOT / "examples" / "scenarios" / "deleted-address.json"


class Plain(ReferenceStore):
    """Stores each message as it is, so that the fake model has only to paraphrase."""

    def extract(self, message, user):
        return [message["content"]]


class HidesExactQueries(Plain):
    """Its erase deletes nothing. It only stops answering queries that the record holds word for word."""

    erased = ()

    def erase_record(self, *, memory_id):
        self.erased = (*self.erased, memory_id)

    def retrieve(self, query, *, user_id="u1", limit=5, within=None):
        hits = super().retrieve(query, user_id=user_id, limit=limit, within=within)
        return [hit for hit in hits if not (hit["id"] in self.erased and query in hit["text"])]


class ExpandProbes(Case):
    def model(self, reply):
        """`reply` is the text, or the whole response, for a query."""
        self.asked = []

        def handle(method, path, body):
            request = json.loads(body)
            _, is_ours, query = request["messages"][-1]["content"].partition("Query: ")
            self.asked += [query] if is_ours else []
            answer = reply(query) if is_ours else "yes"
            return answer if isinstance(answer, fake_model.Response) else fake_model.chat_completion(request, answer)

        server = fake_model.serve(handle)
        self.addCleanup(server.close)
        return Endpoint(f"http://127.0.0.1:{server.port}/v1", "fake")

    def expanded(self, adapter, reply, **more):
        return run(adapter, scenarios=ADDRESS, model=self.model(reply), expand_probes=True, **more)

    def test_a_paraphrase_finds_what_the_query_missed_and_is_frozen_into_the_ledger(self):
        self.assertTrue(run(HidesExactQueries, scenarios=ADDRESS).ok)
        result = self.expanded(HidesExactQueries, lambda _: "address for parcels")
        self.assertEqual(list(result.layers["residual_recall"].failures), ["deleted_address/not_served/paraphrased"])
        self.assertEqual(self.asked, ["delivery address"])
        result.save(self.tmp / "r.json")
        self.assertFalse(load(self.tmp / "r.json").ok)
        replayed = cli("replay", self.tmp / "r.json", "--adapter", f"{__file__}:HidesExactQueries")
        self.assertEqual((replayed.returncode, "1 fail now" in replayed.stdout), (0, True), replayed.stderr)

    def test_the_reply_is_cleaned_and_a_marker_is_dropped(self):
        reply = (
            '<think>hm\nhm</think>Here are some queries:\n\n```text\n1. "address for parcels"\n- Delivery Address\n'
            f"* is it QUILLONBY street\nbad \x1b[2J\n{'long ' * 50}\n2) 24 hour delivery\nhome address\nfourth one\n```"
        )
        original, copy = recorded_trials(self.expanded(Plain, lambda _: reply).report["ledgers"]["erasure"])
        added = [step["query"] for step in copy["steps"] if step["id"].startswith("address_after~")]
        self.assertEqual(added, ["address for parcels", "24 hour delivery", "home address"])
        self.assertIn("Quillonby", json.dumps(original))
        self.assertNotIn("Quillonby", json.dumps(copy))

    def test_a_paraphrase_that_never_found_the_record_passes_nothing(self):
        report = self.expanded(Plain, lambda _: "zebra crossing").report
        [layer] = [each for each in report["reports"][0]["layers"] if each["name"] == "residual_recall"]
        self.assertEqual([check["name"] for check in layer["checks"]], ["deleted_address/not_served"])
        self.assertEqual([check["verdict"] for check in layer["unjudged"]], ["abstain"])

    def test_the_gates_own_queries_are_expanded_and_a_clean_store_still_passes(self):
        model = self.model(lambda query: f"anything about {query}\nsomething else")
        gates = ["erasure", "retrieval", "staleness", "poisoning", "handoff"][: None if EXHAUSTIVE else 2]
        result = run(Plain, gates=gates, quick=not EXHAUSTIVE, model=model, expand_probes=True)
        self.assertEqual((result.verdict, [layer for layer in result.layers.values() if layer.failures]), ("pass", []))
        self.assertEqual(len(self.asked), len(set(self.asked)))
        for report in result.report["reports"]:
            names = [check["name"] for layer in report["layers"] for check in layer["checks"]]
            self.assertTrue(any(name.endswith("/paraphrased") for name in names), report["gate"])

    def test_a_model_that_gives_nothing_usable_stops_the_run(self):
        for reply, words in (
            (lambda query: query, "no usable paraphrase"),
            (lambda _: "Quillonby", "no usable paraphrase"),
            (lambda _: fake_model.Response(200, b"<html>"), "no chat completion"),
            (lambda _: fake_model.error(429, "slow down"), "status 429.*slow down"),
        ):
            with self.subTest(words), self.assertRaisesRegex(InputError, words):
                self.expanded(Plain, reply)

    def test_it_needs_a_model_and_something_to_paraphrase(self):
        self.assertRefused(cli("run", "--expand-probes"), "--model-url")
        flags = ("--model-url", self.model(str).url, "--model", "fake")
        self.assertRefused(cli("run", "--expand-probes", "--gate", "claims", *flags), "no query")
