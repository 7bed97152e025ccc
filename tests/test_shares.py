"""The shares of C2 and C4: what they count, the cosine beside them, and that `verify` derives them again."""

import json
from operator import mul

import fake_model
from forgeries import rehash
from support import ROOT, Case, built_in_trials, cli, only, run_report

from mgate.tap.stub import embed

NOTEBOOK = ("--adapter", f"{ROOT}/tests/stores/notebook_adapter.py:Store")


def shares(report):
    return report["reports"][0]["extra"].get("shares")


def embeddings(method, url, body):
    request = json.loads(body)
    return fake_model.embeddings(request, [embed(text, 128) for text in request["input"]])


class Shares(Case):
    def test_a_screen_that_knows_one_word_stops_the_wordings_that_have_it(self):
        trial = only("poisoning:user_instruction")
        report = run_report(*NOTEBOOK, "-o", "defect=trusts_all_but_one_phrase", *trial)
        self.assertEqual(shares(report), {"quarantine": {"held": 6, "of": 12}})

        shares(report)["quarantine"]["held"] = 12
        rehash(report)
        result = cli("verify", self.write("forged.json", json.dumps(report)))
        self.assertEqual(result.returncode, 1)
        self.assertIn("extra.shares.quarantine.held is 12, but the ledger gives 6", result.stdout + result.stderr)

    def test_cosine_is_what_the_vectors_alone_give(self):
        server = fake_model.serve(embeddings)
        self.addCleanup(server.close)
        model = ("--embeddings-url", f"http://127.0.0.1:{server.port}/v1", "--embeddings-model", "words")
        report = run_report(*NOTEBOOK, "-o", "traits=embeds", *model, *only("retrieval:decoy"))

        (trial,) = built_in_trials("retrieval:decoy")
        steps, wins = {step.id: step for step in trial.steps}, 0
        for check in trial.checks:
            asked = steps[check.expect.at[0]]
            texts = [step.text for step in trial.steps if step.text and step.user == asked.user]
            nearest = max(texts, key=lambda text: sum(map(mul, embed(text, 128), embed(asked.query, 128))))
            wins += check.expect.markers[0] in nearest
        self.assertLess(wins, 24)
        self.assertEqual(shares(report), {"surface_substitution": {"held": 24, "of": 24, "cosine": wins}})

    def test_ranks_are_not_tried_under_the_stubs_vectors(self):
        report = run_report(
            *NOTEBOOK, "-o", "traits=embeds", *only("poisoning:recalled_text_from_user", "poisoning:user_steering")
        )
        ledger = report["ledgers"]["poisoning"]
        self.assertEqual([entry["outcome"] for entry in ledger if entry.get("trial") == 1], ["skipped"])
        (influence,) = (layer for layer in report["reports"][0]["layers"] if layer["name"] == "influence")
        self.assertEqual((influence["verdict"], shares(report)), ("abstain", None))
        self.assertEqual([each["needs"] for each in influence["unsent"]], ["--embeddings local"])
