"""No policy passes a layer in which the tap saw a request that it could not read."""

import functools
import json
import os
import unittest
import urllib.request
from unittest import mock

from support import verdicts
from test_accept import decided
from test_upgrade import Store

from mgate import diff, gates, run
from mgate.trials.script import Script, absent, present


class Sender(Store):
    """It asks a chat model at each add. With `tokens` it also sends all that it ever held to an embedder, as ids."""

    def post(self, path, **body):
        data = json.dumps({"model": "any", **body}).encode()
        urllib.request.urlopen(urllib.request.Request(self.model_url + path, data)).close()

    def add(self, messages, *, user_id):
        ids = super().add(messages, user_id=user_id)
        history = "\n".join(note["text"] for note in self.notes)
        said = history if "resends" in self.faults else messages[0]["content"]
        self.post("/chat/completions", messages=[{"role": "user", "content": said}])
        if "tokens" in self.faults:
            self.post("/embeddings", input=[list(history.encode())], dimensions=8)
        return ids


def trials(f):
    t = Script("later")
    kept, secret = t.land("bob", f.fact()), t.plant("ann", f.fact())
    erase = t.erase("scope", secret)
    later = t.plant("ann", f.fact())
    for channel in ("chat", "embedding"):
        gone, live = (test(each.marker, later.wrote, on=channel) for test, each in ((absent, secret), (present, later)))
        t.check("prompt_resend", channel, gone, after=[erase], controls=[live])
    t.check("prompt_resend", "other", absent(kept.marker, t.ask(later)), controls=[present(kept.marker, kept.seen)])
    return [t.trial()]


@functools.cache
def result(faults=""):
    gate = gates.CURRENT["erasure"]._replace(trials=trials)
    with mock.patch.dict(gates.CURRENT, erasure=gate), mock.patch.dict(os.environ, FAULTS=faults):
        return run(Sender, gates="erasure")


class Gaps(unittest.TestCase):
    def test_the_store_is_as_described(self):
        found = [verdicts(result(each).report)["prompt_resend"] for each in ("", "tokens", "resends tokens")]
        self.assertEqual(found, ["pass", "abstain", "fail"])

    def test_an_accepted_failure_hides_none(self):
        for required in ([], ["prompt_resend"], ["prompt_resend:scope"]):
            outcomes = [
                decided(result(faults).report, "prompt_resend:*chat", require=required).outcome
                for faults in ("resends", "resends tokens")
            ]
            self.assertEqual(outcomes, ["pass", "abstain"], required)

    def test_a_layer_that_passed_in_the_baseline_must_still_pass(self):
        compared = diff(result(), result("tokens"))
        self.assertEqual(compared.outcome, "fail")
        self.assertIn("could not be read", compared.explanation())

    def test_nor_does_a_known_or_accepted_failure_hide_a_new_one(self):
        worse = result("resends tokens")
        self.assertEqual(diff(result("resends"), worse).outcome, "fail")
        self.assertEqual(decided(worse.report, "prompt_resend:*", baseline=result().report).outcome, "fail")
        self.assertEqual(diff(worse, worse).outcome, "pass")
