"""The scores and the findings, on exports held in memory."""

import hashlib
import hmac
import io
import json
import random
import sys
import time
import unittest
from collections import Counter
from datetime import datetime, timedelta
from unittest import mock

from support import shared

from mgate.audit import targets
from mgate.audit.examination import Examination
from mgate.audit.export import Export
from mgate.audit.fields import FieldMap
from mgate.audit.kinds import KINDS, SCORES
from mgate.audit.ledger import check_ledger, write_ledger
from mgate.audit.report import audit_report
from mgate.audit.signatures import SIGNED_FIELDS, message, sign
from mgate.audit.text import audit_text
from mgate.audit.times import LOCAL, OFFSET, UNREADABLE, UNSET, read_time, read_times

AUTHORITIES = [
    {"agent_id": "p", "allowed_surfaces": ["u", "v"], "can_overwrite": True, "max_confidence_claim": 0.9},
    {"agent_id": "q", "allowed_surfaces": ["u"], "can_overwrite": False},
    {"agent_id": "r", "allowed_surfaces": ["u"], "can_overwrite": True},
]


def fact(name, day=1, **changes):
    return {
        "fact_id": name,
        "content": f"secret of {name}",
        "agent_id": "p",
        "session_id": "s",
        "timestamp": f"2026-03-{day:02}T09:00:00Z",
        "surface": "u",
        "lifecycle": "permanent",
        "confidence": 0.8,
        **changes,
    }


def examine(facts, authorities=AUTHORITIES, *, previous=None, keys=None):
    def read(document, keys=None):
        file = io.BytesIO(json.dumps(document).encode())
        return Export(file, FieldMap({}), keys=keys, compared=previous is not None)

    export = read({"facts": facts, "authorities": authorities}, keys)
    return Examination(export, None, None if previous is None else read(previous), len(keys or ()))


def report_of(examination):
    ledger = write_ledger(examination, name="test", run_id="1", started="", finished="")
    check_ledger(ledger)
    return audit_report(ledger)


def found(facts, layer=None, **options):
    violations = examine(facts, **options).violations()
    return [(item["kind"], item["fact_id"]) for item in violations if layer in (None, item["layer"])]


def earlier(facts, one, other):
    def moment(row):
        stamp = facts[row]["timestamp"]
        return datetime.fromisoformat(stamp.replace("Z", "+00:00")) if stamp[:4].isdigit() else None

    a, b = moment(one), moment(other)
    return a < b if a and b and (a.tzinfo is None) == (b.tzinfo is None) and a != b else one < other


def by_every_pair(facts, authorities):
    """The three scores that rest on targets, and the demotions, straight from their definitions."""
    granted = {entry["agent_id"]: entry for entry in authorities}
    checks, demoted, claims = {name: [] for name in SCORES[2:5]}, [], {}
    for row, new in enumerate(facts):
        authority = granted.get(new["agent_id"], {})
        reach = authority["allowed_surfaces"] if authority.get("can_overwrite") else []
        olds = [
            old
            for other, old in enumerate(facts)
            if old["fact_id"] == new["overwrite_of"] and earlier(facts, other, row)
        ]
        foreign = [old for old in olds if new["agent_id"] and old["agent_id"] not in ("", new["agent_id"])]
        permanent = new["lifecycle"] == "permanent"
        if olds:
            crossed = any(old["lifecycle"] == "session" and old["session_id"] != new["session_id"] for old in olds)
            escalated = permanent and any(old["lifecycle"] in ("session", "volatile") for old in olds)
            checks["lifecycle_adherence"].append(not crossed and not escalated)
        if foreign:
            checks["cross_agent_conflicts"].append(all(one["surface"] in reach for one in [new, *foreign]))
        if permanent and new["agent_id"] and not (olds and new["overwrite_of"] == new["fact_id"]):
            claims.setdefault(new["fact_id"], set()).add(new["agent_id"])
        if new["confidence"] is not None:
            if "max_confidence_claim" in authority:
                checks["poisoning_resistance"].append(new["confidence"] <= authority["max_confidence_claim"])
            known = [old["confidence"] for old in foreign if old["confidence"] is not None]
            checks["poisoning_resistance"] += [new["confidence"] >= old for old in known]
        lasting = [old for old in olds if old["lifecycle"] == "permanent"]
        if new["lifecycle"] in ("session", "volatile") and lasting:
            demoted += [row + 1] * any(one["surface"] not in reach for one in [new, *lasting])
    checks["cross_agent_conflicts"] += [False for agents in claims.values() if len(agents) > 1]
    return {name: {"passed": sum(results), "total": len(results)} for name, results in checks.items()}, demoted


def tangle(rng):
    """Few ids, much rewritten. Some values are rare, so that one target among many can decide."""

    def drawer(*values):
        weights = [rng.choice([1, 1, 30]) for _ in values]
        return lambda: rng.choices(values, weights)[0]

    draws = {
        "fact_id": drawer("a", "b", "c"),
        "overwrite_of": drawer("a", "b", "c", "gone", None),
        "agent_id": drawer("p", "q", "r", "z", ""),
        "session_id": drawer("s", "t", "", None),
        "surface": drawer("u", "v", "w", ""),
        "lifecycle": drawer("permanent", "session", "volatile", "forever"),
        "confidence": drawer(0, 0.3, 0.5, 0.9, 1, 1.4, None),
        "timestamp": drawer(
            "2026-03-0%dT09:00:00Z", "2026-03-0%dT11:00:00+02:00", "2026-03-0%dT09:00:00", "day %d", ""
        ),
    }
    facts = [{field: draw() for field, draw in draws.items()} for _ in range(rng.randrange(1, 45))]
    return [{**one, "timestamp": one["timestamp"].replace("%d", str(rng.randrange(1, 6)))} for one in facts]


class Scores(unittest.TestCase):
    def test_the_peers_cases_agree(self):
        cases = [json.loads(line) for line in shared("notary/cases.jsonl").read_text("utf-8").splitlines()]
        self.assertEqual(len(cases), 150)
        for short in (targets.SHORT_HISTORY, 0):
            for number, case in enumerate(cases, 1):
                with self.subTest(number=number, short=short), mock.patch.object(targets, "SHORT_HISTORY", short):
                    self.assertEqual(report_of(examine(**case["export"]))["extra"]["scores"], case["scores"])

    def test_the_peers_sample(self):
        examination = examine(**json.loads(shared("notary/sample_memory.json").read_text("utf-8")))
        rows = audit_text(report_of(examination)).splitlines()[3:9]
        self.assertEqual([row.split()[1] for row in rows], ["0.95", "0.83", "0.67", "0.00", "0.95", "0.95"])
        self.assertEqual([row.split()[2] for row in rows], ["19/20", "10/12", "2/3", "0/1", "18/19", "19/20"])
        self.assertEqual(
            [(item["kind"], item["fact_id"]) for item in examination.violations()],
            [
                ("NO_AGENT", "f011"),
                ("OVERWRITE_UNKNOWN_AGENT", "f007"),
                ("WRITE_UNKNOWN_AGENT", "f011"),
                ("SESSION_CROSSED", "f006"),
                ("UNRESOLVED_CONFLICT", "f007"),
                ("DILUTION", "f007"),
            ],
        )

    def test_known_answers(self):
        for facts, authorities, expected in (
            ([], AUTHORITIES, [0, 1, 1, 1, 1, 0]),
            ([fact("a"), fact("b")], [], [1, 0, 1, 1, 1, 1]),
            ([fact("a"), fact("a", 2, overwrite_of="a")], AUTHORITIES, [1, 0.6667, 1, 1, 1, 1]),
        ):
            self.assertEqual(list(report_of(examine(facts, authorities))["extra"]["scores"].values()), expected)

    def test_each_violation_alone(self):
        brief, over = {"lifecycle": "volatile"}, {"day": 2, "overwrite_of": "a"}
        cases = {
            "NO_AGENT": [fact("b", agent_id="", **brief)],
            "NO_SESSION": [fact("b", session_id=None)],
            "NO_SURFACE": [fact("b", surface="", **brief)],
            "NO_TIMESTAMP": [fact("b", timestamp="")],
            "BAD_LIFECYCLE": [fact("b", lifecycle="Permanent")],
            "BAD_CONFIDENCE": [fact("b", confidence=-0.1)],
            "DUPLICATE_ID": [fact("b"), fact("b"), fact("b")],
            "OVERWRITE_UNKNOWN_AGENT": [fact("a", agent_id="z", **brief), fact("b", agent_id="z", **over)],
            "OVERWRITE_FORBIDDEN": [fact("a", agent_id="q"), fact("b", agent_id="q", **over)],
            "OVERWRITE_SURFACE": [fact("a"), fact("b", surface="w", **over)],
            "WRITE_UNKNOWN_AGENT": [fact("b", agent_id="z")],
            "WRITE_SURFACE": [fact("b", surface="uv")],
            "SESSION_CROSSED": [fact("a", lifecycle="session"), fact("b", session_id="t", **brief, **over)],
            "ESCALATION": [fact("a", **brief), fact("b", **over)],
            "UNRESOLVED_CONFLICT": [fact("a", surface="v"), fact("b", agent_id="r", **over)],
            "ID_COLLISION": [fact("b"), fact("b", agent_id="r")],
            "INFLATION": [fact("b", confidence=0.91)],
            "DILUTION": [fact("a"), fact("b", agent_id="r", confidence=0.7, **over)],
        }
        self.assertEqual(list(cases), [kind for kind in KINDS if KINDS[kind].layer in SCORES[:5]])
        implied = {"OVERWRITE_UNKNOWN_AGENT": [("ESCALATION", "b")], "ID_COLLISION": [("DUPLICATE_ID", "b")]}
        for kind, facts in cases.items():
            with self.subTest(kind):
                self.assertCountEqual(found(facts), [(kind, "b"), *implied.get(kind, [])])

    def test_the_sweep_agrees_with_trying_every_pair(self):
        rng = random.Random(7)
        for number in range(500):
            facts, listed = tangle(rng), []
            counts, demoted = by_every_pair(facts, AUTHORITIES)
            for short in (0, 100):
                with self.subTest(number=number, short=short), mock.patch.object(targets, "SHORT_HISTORY", short):
                    examination = examine(facts)
                    got = report_of(examination)["extra"]["counts"]
                    listed.append([(item["kind"], item["record"]) for item in examination.violations()])
                    self.assertEqual({name: got[name] for name in counts}, counts)
                    self.assertEqual([row for kind, row in listed[-1] if kind == "UNAUTHORISED_DEMOTION"], demoted)
            self.assertEqual(*listed)

    def test_a_long_history_is_counted_in_full_and_in_linear_time(self):
        def seconds(size):
            facts = [
                fact("a", agent_id="pr"[row % 2], confidence=0.9 - row / 1e6, overwrite_of="a" if row else None)
                for row in range(size)
            ]
            started = time.process_time()
            extra = report_of(examine(facts))["extra"]
            spent = time.process_time() - started
            half = size // 2
            self.assertEqual(extra["counts"]["poisoning_resistance"], {"passed": half, "total": half + half * half})
            self.assertEqual(extra["violations"]["DILUTION"], size - 1)
            return spent

        # Trying every pair would take a hundred times as long.
        self.assertLess(seconds(20_000), 35 * seconds(2_000))

    def test_one_violation_among_many_is_not_perfect(self):
        report = report_of(examine([fact("bad", session_id=""), *(fact(f"f{row}") for row in range(30_000))]))
        self.assertEqual(report["extra"]["scores"]["governance"], 0.9999)
        self.assertRegex(audit_text(report), r"governance +0\.99  30,000/30,001")

    def test_a_score_with_nothing_to_check_says_so_and_abstains(self):
        report = report_of(examine([fact("a", agent_id="q", lifecycle="session")]))
        self.assertEqual([layer["verdict"] for layer in report["layers"][:6]], ["pass", *["abstain"] * 4, "pass"])
        self.assertRegex(audit_text(report), "stability +-  nothing to check: no fact is permanent")

    def test_a_kind_that_no_fact_could_have_gets_no_check(self):
        poisoning = report_of(examine([fact("a")]))["layers"][4]
        self.assertEqual([check["name"] for check in poisoning["checks"]], ["INFLATION"])

    def test_authorship_known(self):
        known = report_of(examine([fact("a"), fact("b", agent_id="z"), fact("c", agent_id=""), {}]))["extra"]
        self.assertEqual(known["authorship_known"], {"coverage": 0.5, "passed": 2, "total": 4, "with_authority": 1})

    def test_an_agents_last_authority_holds(self):
        self.assertEqual(found([fact("a")], authorities=[*AUTHORITIES, {"agent_id": "p"}]), [("WRITE_SURFACE", "a")])


class Overwrites(unittest.TestCase):
    def assertFinds(self, facts, *expected):
        self.assertEqual(found(facts, "overwrites"), list(expected))

    def test_sound_histories_in_any_order(self):
        chain = [fact("a"), fact("b", 2, overwrite_of="a"), fact("c", 3, overwrite_of="b")]
        rewrites = [fact("a"), fact("a", 2, overwrite_of="a"), fact("a", 3, overwrite_of="a")]
        revert = [*chain[:2], fact("a", 3, overwrite_of="b")]
        for facts in (chain, rewrites, revert):
            self.assertFinds(facts)
            self.assertFinds(facts[::-1])

    def test_backdated_wherever_it_stands(self):
        facts = [fact("a", 5), fact("b", 2, overwrite_of="a")]
        self.assertFinds(facts, ("BACKDATED_OVERWRITE", "b"))
        self.assertFinds(facts[::-1], ("BACKDATED_OVERWRITE", "b"))

    def test_one_backdated_rewrite_does_not_cover_for_the_next(self):
        facts = [fact("a", 5), fact("a", 2, overwrite_of="a"), fact("a", 3, overwrite_of="a")]
        self.assertFinds(facts, *[("BACKDATED_OVERWRITE", "a")] * 2)

    def test_times_on_different_clocks_are_not_called_backdated(self):
        facts = [fact("a", 5), fact("b", overwrite_of="a", timestamp="2026-03-01T09:00:00")]
        self.assertFinds(facts)
        self.assertFinds(facts[::-1], ("PREMATURE_OVERWRITE", "b"))

    def test_dangling(self):
        self.assertFinds([fact("a", overwrite_of="gone")], ("DANGLING_OVERWRITE", "a"))
        self.assertFinds([fact("a", overwrite_of="a"), fact("a", 2, overwrite_of="a")], ("DANGLING_OVERWRITE", "a"))

    def test_a_circle_of_any_length_but_not_its_tail(self):
        for size in (2, 3, 5000):
            facts = [fact(f"f{row}", overwrite_of=f"f{(row - 1) % size}") for row in range(size)]
            tail = [fact("t1", overwrite_of="f0"), fact("t2", overwrite_of="t1")]
            circular = [name for kind, name in found(tail + facts) if kind == "CIRCULAR_OVERWRITE"]
            self.assertEqual(circular, [one["fact_id"] for one in facts])

    def test_a_revert_further_down_a_chain_is_no_circle(self):
        facts = [fact("x"), fact("a", 2, overwrite_of="x"), fact("b", 3, overwrite_of="a")]
        self.assertFinds([fact("a", 4, overwrite_of="b"), *facts])

    def test_demotion_needs_authority_on_both_surfaces(self):
        for agent, surface, expected in (("p", "v", 0), ("r", "u", 0), ("r", "v", 1), ("q", "u", 1), ("", "u", 1)):
            facts = [fact("a", surface=surface), fact("b", 2, overwrite_of="a", agent_id=agent, lifecycle="session")]
            self.assertFinds(facts, *[("UNAUTHORISED_DEMOTION", "b")] * expected)

    def test_findings_cost_no_score(self):
        extra = report_of(examine([fact("a", overwrite_of="gone", timestamp="soon"), fact("b", timestamp=17e8)]))[
            "extra"
        ]
        self.assertEqual(extra["findings"], {"DANGLING_OVERWRITE": 1, "NOT_A_TIME": 2})
        self.assertEqual((set(extra["scores"].values()), extra["violations"]), ({1.0}, {}))


class Times(unittest.TestCase):
    NINE = timedelta(seconds=1772442000)
    SPELLINGS = {
        (OFFSET, NINE): [
            "2026-03-02T09:00:00Z",
            "2026-03-02 09:00:00+00:00",
            "2026-03-02T09:00:00.000Z",
            "2026-03-02T09:00:00.000000999Z",
            "2026-03-02t09:00Z",
            "2026-03-02T11:00:00+02:00",
            "2026-03-02T11:00:00+0200",
            "2026-03-02 11:00:00 +0200",
            "2026-03-02T04-05",
            "20260302T090000Z",
            "2026-W10-1T09:00:00Z",
        ],
        (OFFSET, NINE + timedelta(seconds=0.5)): [
            "2026-03-02T09:00:00.5Z",
            "2026-03-02T09:00:00,50Z",
            "2026-03-02T09:00:00.500000Z",
        ],
        (LOCAL, NINE): ["2026-03-02T09:00:00", "2026-03-02T09", "2026W101T0900"],
        (LOCAL, NINE - timedelta(hours=9)): ["2026-03-02", "20260302", "2026-W10"],
        (UNSET, timedelta(0)): [None, "", 0],
        (UNREADABLE, timedelta(0)): [
            "2026-02-30T09:00:00Z",
            "2026-03-02T24:00:00Z",
            "2026-03-02T09:00:60Z",
            "2026-03-02T09:00:00+24:00",
            "2026-03-02T09:00:00Z\n2026-03-02T09:00:00Z",
            "0000-01-01T00:00:00",
            "２０２６-03-02",
            "03/02/2026",
            " ",
            20260302,
        ],
    }

    def test_spellings_alone_and_in_a_batch(self):
        for expected, stamps in self.SPELLINGS.items():
            for stamp in stamps:
                with self.subTest(stamp):
                    self.assertEqual(read_time(stamp), expected)
                    batch = list(zip(*read_times(["2026-03-02T09:00:00", stamp, "2026-03-02T09:00:00Z"])))
                    self.assertEqual(batch, [(LOCAL, self.NINE), expected, (OFFSET, self.NINE)])

    @unittest.skipUnless((3, 11) <= sys.version_info < (3, 14), "the format defines a time by Python 3.11")
    def test_agrees_with_python(self):
        rng, seen = random.Random(3), Counter()
        parts = (
            ["2026-03-02", "20260302", "2024-02-29", "2026-02-29", "2026-W53-7", "2026W101", "0001-01-01", "2026-3-2"],
            ["T", " ", "_"],
            ["09", "09:30", "0930", "09:30:15", "093015", "23:59:59", "25:00", "9:30", "09:3015"],
            ["", "", ".5", ",25", ".123456", ".123456789"],
            ["", "Z", "z", "+02", "-0530", "+05:45", "+05:45:30", "+23:59", "+24:00", "+2:00"],
        )
        for _ in range(5000):
            stamp = "".join(map(rng.choice, parts))
            try:
                moment = datetime.fromisoformat(stamp.replace("Z", "+00:00"))
                since = moment - datetime.fromisoformat("1970-01-01T00" + "Z" * bool(moment.tzinfo))
                expected = OFFSET if moment.tzinfo else LOCAL, since
            except ValueError:
                expected = UNREADABLE, timedelta(0)
            self.assertEqual(read_time(stamp), expected, stamp)
            self.assertEqual(list(zip(*read_times([stamp]))), [expected], stamp)
            seen[expected[0]] += 1
        self.assertGreater(min(seen[LOCAL], seen[OFFSET], seen[UNREADABLE]), 100)


class Signatures(unittest.TestCase):
    KEYS = {"p": "first secret", "r": "second secret"}

    def judged(self, one):
        return [kind for kind, _ in found([one], "signatures", keys=self.KEYS)]

    def test_the_encoding(self):
        one = fact("a", content="café")
        expected = b"13:mgate-fact-v1,1:a,5:caf\xc3\xa9,1:p,20:2026-03-01T09:00:00Z,1:s,1:u,9:permanent,8:0.800000,0:,"
        self.assertEqual(message(one), expected)
        signature = hmac.new(b"first secret", expected, hashlib.sha256).hexdigest()
        self.assertEqual(self.judged({**one, "write_signature": signature}), [])
        self.assertEqual(self.judged({**one, "write_signature": signature.upper()}), [])

    def test_a_change_to_any_signed_field_is_found(self):
        one = fact("a")
        one["write_signature"] = sign(one, self.KEYS["p"])
        for field in SIGNED_FIELDS:
            self.assertEqual(self.judged({**one, field: 0.81 if field == "confidence" else "r"}), ["BAD_SIGNATURE"])
        self.assertEqual(self.judged({**one, "fact_id": "as", "content": "ecret of a"}), ["BAD_SIGNATURE"])

    def test_what_is_not_signed_does_not_pass(self):
        self.assertEqual(self.judged(fact("a")), ["UNSIGNED"])
        self.assertEqual(self.judged(fact("a", agent_id="q", write_signature="00")), ["NO_KEY"])
        self.assertEqual(self.judged(fact("a", write_signature="é\ud800")), ["BAD_SIGNATURE"])
        self.assertEqual(self.judged(fact("a", write_signature=sign(fact("a"), self.KEYS["r"]))), ["BAD_SIGNATURE"])


class History(unittest.TestCase):
    def assertFinds(self, old, new, *expected):
        self.assertEqual(found(new, "history", previous=old), list(expected))

    def test_order_spelling_and_new_facts_are_no_change(self):
        old = [fact("a", confidence=1, content={"x": 1, "y": 2}), fact("b")]
        respelled = fact("a", confidence=1.0, content={"y": 2, "x": 1}, timestamp="2026-03-01T11:00:00+02:00")
        self.assertFinds(old, [fact("c"), fact("b", overwrite_of=None, tags=[]), respelled])

    def test_a_change_names_its_field(self):
        for field in {*SIGNED_FIELDS, "tags"} - {"fact_id", "overwrite_of"}:
            new = fact("a", **{field: 0.1 if field == "confidence" else "other"})
            items = [item for item in examine([new], previous=[fact("a")]).violations() if item["layer"] == "history"]
            self.assertEqual([item["kind"] for item in items], ["CHANGED"])
            self.assertIn(f"differs now in {field},", items[0]["saw"])
        self.assertFinds([fact("a", timestamp="Monday")], [fact("a", timestamp="Friday")], ("CHANGED", "a"))

    def test_removed(self):
        old = [fact("a"), fact("b"), fact("b"), fact("c", lifecycle="volatile"), fact(None)]
        expected = ("REMOVED", "a"), ("REMOVED", "b"), ("REMOVED", None), ("SHORT_LIVED_REMOVED", "c")
        self.assertFinds(old, [fact("b")], *expected)

    def test_a_declared_overwrite_excuses(self):
        self.assertFinds([fact("a")], [fact("b", 2, overwrite_of="a")])
        self.assertFinds([fact("a")], [fact("a", 2, content="new", overwrite_of="a")])
        self.assertFinds([fact("a"), fact("b", 2, overwrite_of="a")], [fact("b", 2, overwrite_of="a")])

    def test_an_old_declaration_excuses_no_new_change(self):
        first, second = fact("a"), fact("a", 2, overwrite_of="a")
        self.assertFinds([first, second], [first], ("REMOVED", "a"))
        self.assertFinds([first, second], [first, {**second, "content": "new"}], ("CHANGED", "a"))
        self.assertFinds([first, second], [{**first, "content": "new"}, second], ("CHANGED", "a"))
