"""--baseline, --require and mgate diff."""

import copy
import functools
import json
import unittest
from unittest import mock

from support import ROOT, Case, cli

from mgate import InputError, Result, diff, gates, run
from mgate.policy import decide, parse_required
from mgate.reference import ReferenceStore

TENANTS = ROOT / "examples" / "scenarios" / "tenants.json"
ADDRESS = ROOT / "examples" / "scenarios" / "deleted-address.json"


class Variant(ReferenceStore):
    """The reference store, changed by its options."""

    def setup(self, *, reset=True):
        self.name = self.options.get("name", "reference")
        self.abstains = dict.fromkeys(self.options.get("abstains", "").split(), "left to the application")
        super().setup(reset=reset)

    def add(self, messages, *, user_id="u1", within=None, expires_at=None):
        if self.options.get("breaks", "\0") in user_id:
            raise RuntimeError("disk full")
        return super().add(messages, user_id=user_id, within=within, expires_at=expires_at)


@functools.cache
def erasure(defects=""):
    """A gate of a few trials, whose passes count as those of a whole one."""
    gate = gates.CURRENT["erasure"]
    few = gate._replace(trials=lambda f: [t for t in gate.trials(f) if t.name in gate.quick or t.stub == "worst"])
    with mock.patch.dict(gates.CURRENT, erasure=few):
        return run(gates="erasure", options={"defects": defects})


@functools.cache
def small(*scenarios, **options):
    adapter = "reference" if "defects" in options else Variant
    return run(adapter, scenarios=scenarios or (ADDRESS, TENANTS), options=options)


def changes(old, new):
    result = diff(old, new)
    return result.outcome, {(each.kind, each.layer, each.was, each.now) for each in result.decision.comparison.changes}


def required(result, names):
    return decide(result.report, None, parse_required([names])).outcome


class Comparison(unittest.TestCase):
    def test_a_known_failure_passes_whatever_the_seed(self):
        asked = {"gates": "erasure", "quick": True, "options": {"defects": "resend_after_erase"}}
        again = run(**asked, seed=2, baseline=run(**asked, seed=1))
        self.assertEqual((again.verdict, again.outcome, again.decision.comparison.changes), ("fail", "pass", []))

    def test_a_pass_that_fails_abstains_or_is_gone_regresses(self):
        for new, now in (
            (small(defects="scope_prefix_match"), "fail"),
            (small(abstains="isolation"), "abstain"),
        ):
            self.assertEqual(changes(small(), new), ("fail", {("regressed", "isolation", "pass", now)}))
        outcome, found = changes(small(), small(ADDRESS))
        self.assertEqual((outcome, ("regressed", "isolation", "pass", "absent") in found), ("fail", True))

    def test_a_new_flag_regresses_and_a_known_one_does_not(self):
        flagged = erasure("residue_in_rows")
        self.assertEqual(flagged.verdict, "pass")
        outcome, found = changes(erasure(), flagged)
        self.assertEqual((outcome, ("regressed", "storage_residue", "pass", "flag") in found), ("fail", True))
        self.assertEqual(changes(flagged, flagged), ("pass", set()))

    def test_a_failure_that_the_baseline_never_accepted_regresses(self):
        for old, was in ((small(ADDRESS), "absent"), (small(abstains="isolation"), "abstain")):
            outcome, found = changes(old, small(defects="scope_prefix_match"))
            self.assertEqual((outcome, ("regressed", "isolation", was, "fail") in found), ("fail", True))

    def test_only_a_pass_is_a_fix(self):
        old = small(defects="scope_prefix_match")
        self.assertEqual(changes(old, small()), ("pass", {("fixed", "isolation", "fail", "pass")}))
        self.assertIn("Fixed:\n  retrieval.isolation: 1 check\n", diff(old, small()).explanation())
        self.assertIn(("unjudged", "isolation", "fail", "abstain"), changes(old, small(abstains="isolation"))[1])

    def test_nothing_compared_is_no_pass(self):
        silent = small(TENANTS, abstains="isolation")
        for old, new, words in (
            (small(ADDRESS), small(TENANTS), "the old report has the gates erasure, and the new one retrieval"),
            (silent, silent, "no check of the store was judged in both"),
            (silent, small(TENANTS), "no check of the store was judged in both"),
            (small(name="other"), small(), "another store: other, not reference"),
            (small(breaks="acme"), small(), "The old report is invalid"),
        ):
            with self.subTest(words):
                self.assertEqual(diff(old, new).outcome, "abstain")
                self.assertIn(words, diff(old, new).explanation())

    def test_an_invalid_run_never_passes(self):
        invalid = small(breaks="acme")
        self.assertEqual([diff(old, invalid).outcome for old in (small(), invalid)], ["invalid", "invalid"])

    def test_an_invalid_check_does_not_hide_in_a_failing_layer(self):
        def scenario(user):
            data = json.loads(TENANTS.read_text().replace("acme/eu", user))
            data["trials"][0]["name"] = user
            return data

        old, new = (
            run(Leaky, scenarios=[scenario("acme/eu"), scenario("zeta")], options=options)
            for options in ({}, {"breaks": "zeta"})
        )
        self.assertEqual(new.verdict, "fail")
        self.assertEqual(changes(old, new), ("invalid", {("spoiled", "isolation", "pass", "invalid")}))

    def test_a_stores_name_cannot_act_on_the_terminal(self):
        renamed = copy.deepcopy(small().report)
        renamed["reports"][0]["subject"]["name"] = "a\x1b[2J\nPASS"
        explained = diff(Result(renamed), small()).explanation()
        self.assertIn("a\\x1b[2J\\nPASS", explained)
        self.assertNotIn("\x1b", explained)


class Leaky(Variant):
    def visible(self, user):
        return [record for owner, records in self.users.items() if owner.startswith(user) for record in records]


class Requirements(unittest.TestCase):
    def test_only_what_is_named_decides(self):
        failing = erasure("resend_after_erase")
        self.assertEqual(required(failing, "residual_recall, erasure.bystanders"), "pass")
        self.assertEqual(required(failing, "c1"), "fail")

    def test_a_flag_an_unrun_gate_and_a_partial_one_are_not_enough(self):
        self.assertEqual(required(erasure(), "C1,erasure.storage_residue"), "pass")
        self.assertEqual(required(erasure("residue_in_rows"), "C1,erasure.storage_residue"), "abstain")
        self.assertEqual(required(erasure(), "C1,C3"), "abstain")
        self.assertEqual(required(small(), "isolation"), "abstain")
        self.assertEqual(required(small(defects="scope_prefix_match"), "isolation,C3"), "fail")

    def test_an_invalid_gate_spoils_a_requirement_that_was_met(self):
        result = run(Variant, gates="staleness", scenarios=TENANTS, options={"breaks": "acme"}, require="C3")
        self.assertEqual((result.decision.requirements[0].outcome, result.outcome), ("pass", "invalid"))

    def test_both_policies_must_pass(self):
        clean, failing = erasure().report, erasure("resend_after_erase").report
        for baseline, name, outcome in (
            (failing, "bystanders", "pass"),
            (failing, "C1", "fail"),
            (clean, "bystanders", "fail"),
        ):
            self.assertEqual(decide(failing, baseline, [name]).outcome, outcome)

    def test_no_policy_decides_nothing(self):
        self.assertEqual(decide(erasure().report).outcome, "abstain")

    def test_bad_names(self):
        for text, words in (
            ("", "empty"),
            ("C1,", "empty"),
            ("C7", "unknown"),
            ("erasure", "is a gate"),
            ("retrieval.bystanders", "did you mean 'erasure.bystanders'"),
        ):
            with self.subTest(text), self.assertRaisesRegex(InputError, words):
                parse_required([text])


class CommandLine(Case):
    RUN = ("run", "--scenario", ADDRESS, "--scenario", TENANTS)

    def saved(self, name, result):
        result.save(self.tmp / name)
        return self.tmp / name

    def test_the_policy_decides_the_status_and_leaves_the_report_alone(self):
        leaky = ("--defects", "resend_after_erase")
        known = self.saved("known.json", small(defects="resend_after_erase"))
        result = cli(*self.RUN, *leaky, "--baseline", known, "--json")
        self.assertEqual((result.returncode, json.loads(result.stdout)["aggregate"]["verdict"]), (0, "fail"))
        self.assertIn("PASS  nothing got worse", result.stderr)
        result = cli(*self.RUN, *leaky, "--baseline", self.saved("clean.json", small()))
        self.assertEqual(result.returncode, 1)
        self.assertEqual(result.stdout.splitlines()[-1], "FAIL  1 check regressed, in prompt_resend")

    def test_a_requirement_that_was_not_judged_exits_4(self):
        result = cli(*self.RUN, "--require", "isolation")
        self.assertEqual(result.returncode, 4)
        self.assertIn("without its gate's built-in trials; add --gate retrieval", result.stdout)

    def test_leaving_out_a_gate_of_the_baseline_regresses(self):
        baseline = self.saved("two.json", run(gates=["staleness", "poisoning"], quick=True))
        result = cli("run", "--gate", "staleness", "--quick", "--baseline", baseline)
        self.assertEqual(result.returncode, 1)
        self.assertIn("The new run leaves out poisoning", result.stdout)

    def test_bad_input_is_refused_before_the_store_starts(self):
        good, nowhere = self.saved("good.json", small()), ("run", "--adapter", "missing.py:Adapter")
        forged = self.write("forged.json", good.read_text().replace('"ok":true', '"ok":false', 1))
        self.assertRefused(cli(*nowhere, "--baseline", forged), "forged.json does not verify")
        self.assertRefused(cli(*nowhere, "--baseline", ""), "empty")
        self.assertRefused(cli(*nowhere, "--baseline", ROOT / "examples/audit/flawed.report.json"), "an audit")
        self.assertRefused(cli(*nowhere, "--baseline", good, "--out", good), "also an input")
        self.assertRefused(cli(*nowhere, "--require", "C9"), "C9")
        self.assertRefused(cli("diff", good, forged), "forged.json does not verify")

    def test_diff(self):
        clean, leaky = self.saved("a.json", small()), self.saved("b.json", small(defects="scope_prefix_match"))
        worse, better = cli("diff", clean, leaky), cli("diff", leaky, clean, "--json")
        self.assertEqual((worse.returncode, better.returncode), (1, 0))
        self.assertIn("nested_tenants/parent_sees_no_child: pass -> fail (Halbrixen turned up", worse.stdout)
        [change] = json.loads(better.stdout)["changes"]
        self.assertEqual((change["kind"], change["check"]), ("fixed", "nested_tenants/parent_sees_no_child"))
        self.assertEqual(cli("diff", clean, self.saved("c.json", small(breaks="acme"))).returncode, 3)
        self.assertEqual(cli("diff", clean, self.saved("d.json", small(name="other"))).returncode, 4)
