import hashlib
import json
import random
import unittest
from unittest import mock

from support import ROOT

from mgate import InputError, ProtocolError
from mgate.adapters.contract import VERBS
from mgate.gates import claims as claims_gate
from mgate.judge import history
from mgate.protocol import ledger
from mgate.protocol.canonical import digest
from mgate.protocol.catalog import GATES, LAYERS
from mgate.protocol.decode import MAX_DEPTH, decode_text, parse_json
from mgate.protocol.options import differing_options, private_form
from mgate.protocol.seal import gate_report, seal
from mgate.protocol.shape import Record, Table, check_shape
from mgate.protocol.verdicts import combine, conjoin
from mgate.trials import codec
from mgate.trials.entries import ENTRY


def layer(name="prompt_resend", confidence="deterministic", verdict="pass", **changes):
    checks = [{"name": "a", "ok": verdict == "pass", "detail": ""}] if verdict in ("pass", "fail") else []
    return {
        "name": name,
        "confidence": confidence,
        "verdict": verdict,
        "total": len(checks),
        "failed": int(verdict == "fail"),
        "checks": checks,
        "samples": [{"check": "a"}] if verdict == "fail" else [],
        "note": "a reason",
        **changes,
    }


def sealed(*layers, claims=(), limits=("few cases",), version="1", **changes):
    about = {"gate": "erasure", "gate_version": "1", "run_id": "r", "subject": {"name": "s", "version": version}}
    entries = ledger.chain([{**about, "at": "t0"}, {"at": "t1"}])
    report = {**gate_report(entries, list(layers), limits, claims=claims), **changes}
    return seal([report], {"erasure": entries}, total_s=1, store_s=1)


def claim(text, status, on):
    return [{"text": text, "status": status, "layer": on, "note": ""}]


class Verdicts(unittest.TestCase):
    def test_a_gate_follows_rule_1(self):
        for layers, verdict in (
            ("pass fail invalid", "invalid"),
            ("pass fail abstain", "fail"),
            ("abstain abstain", "abstain"),
            ("abstain pass", "pass"),
            ("", "abstain"),
        ):
            self.assertEqual(combine(layers.split()), verdict)

    def test_a_clause_needs_every_layer(self):
        self.assertEqual(
            [conjoin(each.split()) for each in ("pass pass", "pass abstain", "abstain fail")],
            ["pass", "abstain", "fail"],
        )

    def test_a_gate_can_pass_while_its_clause_abstains(self):
        suite = sealed(layer("residual_recall"), layer(verdict="abstain"))
        self.assertEqual((suite["aggregate"]["verdict"], suite["clauses"]["C1"]["verdict"]), ("pass", "abstain"))

    def test_the_weakest_class_counts_judged_layers_alone(self):
        for verdict, weakest in (("pass", "model_dependent"), ("abstain", "deterministic")):
            suite = sealed(layer(), layer("re_extraction", "model_dependent", verdict))
            self.assertEqual(suite["reports"][0]["weakest_confidence"], weakest)


class Sealing(unittest.TestCase):
    def refused(self, words, *layers, **more):
        with self.assertRaisesRegex(ProtocolError, words):
            sealed(*layers, **more)

    def test_rule_2(self):
        self.refused("Rule 2", layer(total=0, checks=[]))
        self.refused("Rule 2", layer(verdict="abstain", note=""))

    def test_rule_3_refuses_an_absolute_claim_on_a_weak_layer(self):
        for confidence in ("model_dependent", "observational"):
            self.refused(
                "'never' is absolute", layer("a", confidence), claims=claim("It never leaks.", "supported", "a")
            )
        self.assertTrue(sealed(layer("a"), claims=claim("It never leaks.", "supported", "a")))
        self.assertTrue(sealed(layer("a", "model_dependent"), claims=claim("0 of 2 leaked.", "supported", "a")))

    def test_rule_3_refuses_a_status_that_contradicts_its_layer(self):
        for verdict, status in (
            ("fail", "supported"),
            ("abstain", "supported"),
            ("pass", "refuted"),
            ("fail", "untestable"),
        ):
            self.refused("Rule 3", layer("a", verdict=verdict), claims=claim("It works.", status, "a"))
        self.refused("no layer", layer(), claims=claim("It works.", "supported", ""))

    def test_an_observational_layer_never_fails(self):
        self.refused("never fails", layer("a", "observational", "fail", flagged=True))

    def test_rule_4(self):
        self.refused("without a sample", layer(verdict="fail", samples=[]))

    def test_rule_5(self):
        self.refused("Rule 5", layer(), certified=True)

    def test_nothing_is_sealed_that_the_reader_would_refuse(self):
        self.refused("could not read it: it is nested", layer(deep=json.loads("[" * MAX_DEPTH + "]" * MAX_DEPTH)))
        self.refused("could not read it: the number", layer(size=10**101))
        with mock.patch("mgate.protocol.seal.MAX_REPORT_BYTES", 500):
            self.refused("could not read it: it is larger", layer())

    def test_limits_and_a_version_are_required(self):
        self.refused("no limits", layer(), limits=())
        self.refused("a name or a version", layer(), version="")


class Digests(unittest.TestCase):
    def test_the_canonical_form(self):
        expected = hashlib.sha256('{"a":[1,true,null],"b":"é北"}'.encode()).hexdigest()
        self.assertEqual(digest({"b": "é北", "a": [1, True, None]}), f"sha256:{expected}")

    def test_the_files_digest_covers_all_of_it_but_itself(self):
        suite = sealed(layer())
        self.assertEqual(suite.pop("digest"), digest(suite))

    def test_a_chain_breaks_wherever_it_is_changed(self):
        entries = ledger.chain({"n": n} for n in range(4))
        bound = ledger.binding(entries)
        ledger.walk(entries, bound)
        for index in range(4):
            changed = [{**entry, "n": 9} if at == index else entry for at, entry in enumerate(entries)]
            self.assertRaises(ProtocolError, ledger.walk, changed, bound)
            self.assertRaises(ProtocolError, ledger.walk, entries[:index] + entries[index + 1 :], bound)


def words_of(shape):
    """The keys and the closed values in a shape."""
    if isinstance(shape, Record):
        return {*shape.fields}.union(*map(words_of, shape.fields.values()))
    if isinstance(shape, (list, Table)):
        return words_of(shape[0] if isinstance(shape, list) else shape.values)
    return set(shape) if isinstance(shape, tuple) else set()


class Specification(unittest.TestCase):
    def test_it_names_every_word_that_a_ledger_can_hold(self):
        page = (ROOT / "PROTOCOL.md").read_text("utf-8")
        shapes = (history._OPEN, history._CLOSE, codec._TRIAL, ENTRY, claims_gate._READINGS[claims_gate.VERSION])
        words = set().union(*map(words_of, shapes)) - {*GATES, *LAYERS, *VERBS}
        self.assertLessEqual({"aside", "distant", "lost", "hold", "unbound"}, words)
        self.assertEqual(sorted(word for word in words if f"`{word}`" not in page), [])


class Options(unittest.TestCase):
    def test_a_path_that_the_first_release_shortened_is_held_to_what_is_left_of_it(self):
        for recorded, value, differing in (
            ("~/bin/server", "/home/ann/bin/server", []),
            ("node .../server.js", "node /opt/app/server.js", []),
            ("~/bin/server", "/home/ann/bin/other", ["command"]),
            ("bin/server", "/home/ann/bin/server", ["command"]),
        ):
            new = {"command": private_form("command", value)}
            self.assertEqual(differing_options({"command": recorded}, new, {"command": value}), differing)


class Reading(unittest.TestCase):
    def test_nesting_is_limited_whatever_the_strings_hold(self):
        def nested(depth):
            return '{"[[\\"{\\\\":' * depth + '"]]]"' + "}" * depth

        self.assertTrue(parse_json(nested(MAX_DEPTH)))
        self.assertRaisesRegex(InputError, "nested", parse_json, nested(MAX_DEPTH + 1))
        self.assertEqual(len(parse_json(json.dumps([[]] * 1000 + ["[" * 1000]))), 1001)

    def test_what_json_does_not_allow_is_named(self):
        for text, words in (("[Infinity]", "Infinity"), ("[1e999]", "too large"), ("9" * 5000, "too large")):
            self.assertRaisesRegex(InputError, words, parse_json, text)

    def test_mutated_bytes_end_in_a_value_or_a_clear_error(self):
        rng, errors, text = random.Random(1), 0, json.dumps([layer()])
        for _ in range(2000):
            data = bytearray(text.encode(rng.choice(["utf-8", "utf-16"])))
            for _ in range(rng.randint(1, 3)):
                at = rng.randrange(len(data))
                data[at : at + rng.randint(0, 2)] = rng.randbytes(rng.randint(0, 2))
            try:
                parse_json(decode_text(bytes(data)))
            except InputError:
                errors += 1
        self.assertGreater(errors, 1000)

    def test_a_wrong_shape_is_named_by_its_place(self):
        shape = Record({"steps": [Record({"limit": int})]})
        for value, message in (
            ({"steps": [{"limt": 1}]}, "steps[0]: unknown key 'limt'; did you mean 'limit'?"),
            ({"steps": [{"limit": True}]}, "steps[0].limit: expected a whole number, found true or false"),
            ({}, "the top level: the key 'steps' is missing"),
        ):
            with self.assertRaises(InputError) as caught:
                check_shape(value, shape)
            self.assertEqual(str(caught.exception), message)
