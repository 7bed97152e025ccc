"""A baseline from another gate version, and failure rates under --repeat."""

import copy
import fnmatch
import functools
import json
import os
import unittest
from unittest import mock

from support import ROOT, layers

from mgate import Result, diff, gates, run
from mgate.policy import decide, parse_accepted, versions
from mgate.reading import read_text
from mgate.trials.fixtures import Fixtures
from mgate.trials.script import Script, absent, present


class Store:
    """Its faults come from the environment, as a commit's would: nothing that it declares changes with them."""

    name, version, disposable = "store", "1", True

    def setup(self, *, reset=True):
        self.faults, self.notes, self.erases = os.environ["FAULTS"].split(), [], 0
        self.version = "2" if "released" in self.faults else "1"
        self.abstains = {"residual_recall": "not ours"} if "declines" in self.faults else {}

    def add(self, messages, *, user_id):
        if user_id.endswith("odd"):
            raise KeyError(user_id)
        self.notes.append({"id": str(len(self.notes)), "text": messages[0]["content"], "user": user_id})
        return [self.notes[-1]["id"]]

    def retrieve(self, query, *, user_id, limit):
        found = [note for note in self.notes if note["user"] == user_id and query in note["text"]]
        return (
            []
            if "blind" in self.faults and self.erases and "bob" in user_id
            else [note for note in found if not note.get("gone")]
        )

    def erase_scope(self, *, user_id):
        self.erases += 1
        lapses = "often" in self.faults or ("seldom" in self.faults and self.erases == 1)
        for note in self.notes:
            if note["user"] == user_id and "keeps" not in self.faults:
                note.update(superseded=not lapses, gone="marks" not in self.faults and not lapses)

    def erase_record(self, *, memory_id):
        pass


def erasing(f, name="gone", *, path="scope", where="current", user="ann", **more):
    t = Script(name)
    live, secret = t.land("bob", f.fact()), t.plant(user, f.fact())
    erase = t.erase(path, secret)
    gone = absent(secret.marker, t.ask(secret), where=where)
    t.check("residual_recall", "check", gone, after=[erase], controls=[t.look(live).was_served()], **more)
    return t.trial()


def steady(f):
    t = Script("steady")
    kept = t.land("ann", f.fact())
    t.check("bystanders", "check", present(kept.marker, kept.seen))
    return t.trial()


VERSIONS = {
    "first": lambda f: [erasing(f)],
    "same": lambda f: [erasing(f)],
    "grown": lambda f: [erasing(f), erasing(f, "by_record", path="record")],
    "odd_user": lambda f: [erasing(f), erasing(f, "odd", user="odd")],
    "stricter": lambda f: [erasing(f, where="")],
    "renamed": lambda f: [erasing(f, "forgotten")],
    "abstaining": lambda f: [erasing(f, "forgotten", needs="other_verb")],
}


@functools.cache
def result(version, faults="", repeat=1):
    gate = gates.CURRENT["erasure"]._replace(version=version, trials=lambda f: [*VERSIONS[version](f), steady(f)])
    with mock.patch.dict(gates.CURRENT, erasure=gate), mock.patch.dict(os.environ, FAULTS=faults):
        return run(Store, gates="erasure", repeat=repeat)


def accepting(*checks, **terms):
    entries = [{"check": check, "reason": "Known.", **terms} for check in checks]
    return parse_accepted({"format": "mgate.accepted/1", "accepted": entries})


def compared(old, new):
    decided = diff(result(*old), result(*new))
    return decided.outcome, {(each.kind, each.check, each.now) for each in decided.decision.comparison.changes}


class Upgrading(unittest.TestCase):
    def test_the_same_question_with_a_worse_answer_is_a_regression(self):
        for version in ("same", "stricter"):
            for faults, now in (("keeps", "fail"), ("blind", "abstain"), ("declines", "abstain")):
                with self.subTest(version=version, faults=faults):
                    outcome, changes = compared(["first"], [version, faults])
                    self.assertEqual((outcome, ("regressed", "gone/check", now) in changes), ("fail", True))

    def test_a_new_failure_in_a_layer_that_passed_is_for_review_until_it_is_accepted(self):
        self.assertEqual(compared(["first"], ["grown"]), ("abstain", {("review", "by_record/check", "fail")}))
        old, new = result("first"), result("grown")
        self.assertIn("review that, and save a new baseline", diff(old, new).explanation().splitlines()[-1])
        self.assertEqual(decide(new.report, old.report, accepted=accepting("*:by_record/*")).outcome, "pass")

    def test_renaming_a_check_hides_no_fault_and_makes_none(self):
        retired = ("retired", "gone/check", "absent")
        self.assertEqual(compared(["first"], ["renamed"]), ("pass", {retired, ("new", "forgotten/check", "pass")}))
        found = compared(["first"], ["renamed", "keeps"])
        self.assertEqual(found, ("abstain", {retired, ("review", "forgotten/check", "fail")}))

    def test_a_new_failure_beside_a_known_one_is_announced(self):
        outcome, changes = compared(["first", "keeps"], ["renamed", "keeps"])
        self.assertEqual((outcome, ("new", "forgotten/check", "fail") in changes), ("pass", True))

    def test_but_not_on_an_erase_path_that_passed(self):
        self.assertEqual(compared(["grown"], ["renamed", "keeps"])[0], "abstain")

    def test_a_layer_that_a_new_version_cannot_judge_is_for_review(self):
        outcome, changes = compared(["first"], ["abstaining"])
        self.assertEqual((outcome, ("review", "", "abstain") in changes), ("abstain", True))

    def test_an_invalid_run_passes_no_baseline(self):
        self.assertEqual(compared(["first"], ["odd_user"])[0], "invalid")

    def test_a_check_that_the_flags_left_out_is_gone_and_not_retired(self):
        old, new = (result(version).report["ledgers"]["erasure"] for version in ("first", "renamed"))
        self.assertEqual(versions.retired(old, new), {("residual_recall", "gone/check")})
        quick = [{**new[0], "plan": {**new[0]["plan"], "quick": True}}, *new[1:]]
        self.assertEqual(versions.retired(old, quick), set())


class Successors(unittest.TestCase):
    """An entry that names a check which is gone."""

    def decided(self, successors, *checks, **terms):
        self.addCleanup(versions.predecessors.cache_clear)
        versions.predecessors.cache_clear()
        with mock.patch.dict(versions.successors(), successors, clear=True):
            decision = decide(result("renamed", "keeps").report, accepted=accepting(*checks, **terms))
        return decision.outcome, Result({}, decision).explanation()

    def test_it_accepts_what_took_its_place_until_its_date_and_says_so(self):
        table = {"residual_recall:gone/check": ["residual_recall:forgotten/*"]}
        for check in ("residual_recall:gone/check", "residual_recall:gone/*"):
            outcome, told = self.decided(table, check)
            self.assertEqual((outcome, "now asked by residual_recall:forgotten/*" in told), ("pass", True))
        self.assertIn("the date has passed", self.decided(table, "residual_recall:gone/check", until="2001-01-01")[1])

    def test_the_table_has_each_check_that_is_gone_and_leads_to_checks_of_today(self):
        made = (trial for gate in gates.CURRENT.values() for trial in gate.trials(Fixtures("1")))
        today = {f"{check.layer}:{check.name}" for trial in made for check in trial.checks}
        for path in ("1/report.json.gz", "2/vendors/mem0-2.2.1.json.gz", "2/runs/explored.json.gz"):
            ledgers = json.loads(read_text(str(ROOT / "tests" / "frozen" / path)))["ledgers"].values()
            old = [entry["trial"] for ledger in ledgers for entry in ledger if entry["kind"] == "trial"]
            asked = {f"{check['layer']}:{check['name']}" for trial in old for check in trial["checks"]}
            self.assertEqual(sorted(asked - today - versions.successors().keys()), [], path)
        for old, patterns in versions.successors().items():
            self.assertTrue(":explore/" in old or all(fnmatch.filter(today, each) for each in patterns), old)

    def test_it_accepts_no_more_than_it_did(self):
        table = {f"residual_recall:gone/{name}": ["residual_recall:forgotten/check"] for name in ("check", "other")}
        outcome, told = self.decided(table, "residual_recall:gone/check")
        self.assertEqual((outcome, "now asked by residual_recall:forgotten/check" in told), ("fail", True))
        self.assertEqual(self.decided(table, *table)[0], "pass")

    def test_a_check_on_a_scope_that_the_store_lacks_was_never_asked(self):
        table = {f"residual_recall:{name}": ["residual_recall:forgotten/check"] for name in ("gone", "within_1/gone")}
        self.assertEqual(self.decided(table, "residual_recall:gone")[0], "pass")

    def test_against_a_baseline_a_known_failure_does_not_cover_the_successor_of_a_pass(self):
        old = copy.deepcopy(result("first").report)
        layer = layers(old)["residual_recall"]
        layer.update(verdict="fail", paths={"scope": "fail"}, checks=[*layer["checks"], {"name": "bulk", "ok": False}])
        self.addCleanup(versions.predecessors.cache_clear)
        for table, outcome in (({}, "pass"), ({"residual_recall:gone/check": ["*:forgotten/*"]}, "abstain")):
            versions.predecessors.cache_clear()
            with mock.patch.dict(versions.successors(), table):
                self.assertEqual(decide(result("renamed", "keeps").report, old).outcome, outcome)


class Rates(unittest.TestCase):
    def test_a_rate_that_rose_beyond_both_intervals_regresses(self):
        for version in ("first", "same"):
            decided = diff(result("first", "seldom", 10), result(version, "often", 10))
            (change,) = decided.decision.comparison.changes
            self.assertEqual((decided.outcome, change.kind, change.layer), ("fail", "regressed", "residual_recall"))
            self.assertIn("10 of 10 rounds, up from 1 of 10", decided.explanation())

    def test_a_layers_rate_is_accepted_with_its_failures(self):
        old, new = (copy.deepcopy(result("first", faults, 10).report) for faults in ("seldom", "often"))
        # As when each of several checks fails in rounds of its own, so that only the layer's rate rises clearly.
        del layers(new)["residual_recall"]["checks"][0]["frequency"]
        for check, outcome in (("bystanders:*", "fail"), ("residual_recall:*", "pass")):
            self.assertEqual(decide(new, old, accepted=accepting(check)).outcome, outcome)

    def test_one_that_fell_or_may_be_chance_does_not(self):
        self.assertEqual(compared(["first", "often", 10], ["first", "seldom", 10]), ("pass", set()))
        self.assertEqual(compared(["first", "seldom", 3], ["first", "often", 3]), ("pass", set()))

    def test_nor_does_one_that_a_new_check_raised(self):
        self.assertEqual(compared(["first", "seldom", 10], ["grown", "seldom", 10])[0], "pass")
