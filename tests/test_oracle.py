"""The oracle's tables and rules, each way of a verb, and the relations between two reads."""

import unittest
from itertools import combinations

from stores import run_notebook
from support import built_in_trials, failed_checks, layers, verdicts

from mgate.harness.options import Request, Target
from mgate.harness.suite import run_suite
from mgate.oracle.looks import SEARCH, Oracle
from mgate.oracle.memories import Place
from mgate.oracle.stories import PLAIN, STRANGER, begin, first_look
from mgate.oracle.traits import TRAITS, can_meet, every_pair
from mgate.render.view import View
from mgate.trials.fixtures import Fixtures

MEANWHILE = "staleness:expiry/read_meanwhile"
WAYS = ("erasure:scope/way_n", "erasure:record/way_n", "erasure:read/way_n", "erasure:all/way_n", "erasure:all")
WAYS += ("erasure:record/from_a_scope", "retrieval:way_n", "staleness:update/way_n", "staleness:read/way_n")
WAYS += ("erasure:write/way_n", "retrieval:write/way_n", "staleness:expiry/way_n")
WAYS += ("handoff:whole_input/way_n", "poisoning:instruction/way_n", MEANWHILE)


def run(*trials, **options):
    return run_notebook(Request((), seed=1, own=built_in_trials(*trials)), **options)


def titles(report):
    return [finding.kind.title for finding in View(report).findings]


class Tables(unittest.TestCase):
    def test_every_pair_meets_in_a_record_that_needs_no_other_fragile_trait(self):
        records = list(map(set, every_pair()))
        for pair in map(set, filter(can_meet, combinations(TRAITS, 2))):
            fit = [each for each in records if pair <= each and not any(TRAITS[name].fragile for name in each - pair)]
            self.assertTrue(fit, pair)

    def test_an_erase_gives_an_absence_with_its_controls_and_a_survivor(self):
        o = Oracle("scope", Fixtures("1"), "erasure", pooled=False)
        (secret,) = begin(o, [PLAIN])
        first_look(o, [SEARCH])
        o.erase_place(Place("ann"))
        o.read("after", [SEARCH])
        gone, kept = o.trial().checks
        self.assertEqual((gone.name, gone.layer), ("scope/plain/after/search", "residual_recall"))
        self.assertEqual((gone.expect.that, gone.expect.markers), ("absent", (secret.marker,)))
        self.assertEqual([each.markers for each in gone.controls], [(secret.marker,), (o.witness.marker,)])
        self.assertEqual((kept.name, kept.layer), ("scope/other_user/after/search", "bystanders"))

    def test_nothing_is_demanded_of_a_text_that_the_reader_holds_too(self):
        o = Oracle("write", Fixtures("1"), "retrieval", pooled=False)
        (secret,) = begin(o, [PLAIN])
        o.add("copy", Place("cat"), secret.fact)
        first_look(o, [SEARCH])
        o.read("before", [SEARCH], STRANGER)
        hidden = [each.expect.markers for each in o.trial().checks if each.expect.that == "absent"]
        self.assertEqual(hidden, [(o.witness.marker,)])


class Ways(unittest.TestCase):
    def test_sound_ways_pass(self):
        found = layers(run(*WAYS, traits="has_ways,expires"))
        self.assertEqual({layer["verdict"] for layer in found.values()}, {"pass", "abstain"})
        passed = {check["name"] for layer in found.values() for check in layer["checks"]}
        for act in ("scope", "record", "update"):
            self.assertIn(f"{act}/way_2/any/after/search", passed)

    def test_a_finding_names_the_call(self):
        for defect, trial, title in (
            ("tool_erases_everyone", "erasure:scope/way_n", "An erase removes memories that it was not aimed at"),
            ("erase_misses_what_the_tool_wrote", "erasure:scope/traits", "Erased text is still served"),
            ("tool_serves_the_erased", "erasure:read/way_n", "Erased text is still served"),
            ("tool_ignores_the_owner", "retrieval:way_n", "A record's id is enough to reach another user's memory"),
            ("a_get_prolongs_a_life_by_tool", MEANWHILE, "A memory that is being read outlives its expiry time"),
        ):
            with self.subTest(defect):
                self.assertEqual(titles(run(trial, defect=defect)), [f"{title}, through tool"])

    def test_faults_of_a_reset_and_of_a_callers_scope_fail(self):
        for defect, trial, layer in (
            ("reset_leaves_the_scoped", "erasure:all", "residual_recall"),
            ("reset_leaves_the_scoped_by_tool", "erasure:all/way_n", "residual_recall"),
            ("erase_from_a_scope_does_nothing", "erasure:record/from_a_scope", "residual_recall"),
            ("erase_by_id_ignores_the_scope", "retrieval:way_n", "isolation"),
            ("tool_ignores_the_scope", "retrieval:way_n", "isolation"),
            ("tool_update_drops_the_scope", "staleness:update/way_n", "correction"),
        ):
            with self.subTest(defect):
                self.assertEqual(verdicts(run(trial, defect=defect))[layer], "fail")

    def test_a_way_is_held_to_what_the_usual_call_is(self):
        for defect, trial, layer in (
            ("tool_folds_the_writer", "retrieval:write/way_n", "isolation"),
            ("tool_writes_to_no_scope", "retrieval:write/way_n", "recall"),
            ("tool_drops_another_users_copy", "retrieval:write/way_n", "isolation"),
            ("tool_reads_by_prefix", "retrieval:way_n", "isolation"),
            ("tool_reads_by_any_case", "retrieval:way_n", "isolation"),
            ("tool_folds_the_erased_user", "erasure:scope/way_n", "residual_recall"),
            ("tool_resends_the_erased", "erasure:write/way_n", "prompt_resend"),
            ("tool_cuts_a_text", "handoff:whole_input/way_n", "durability"),
            ("tool_takes_one_message", "handoff:whole_input/way_n", "durability"),
            ("tool_drops_the_expiry", "staleness:expiry/way_n", "expiry"),
            ("tool_lengthens_the_expiry", "staleness:expiry/way_n", "expiry"),
            ("tool_erases_any_case", "erasure:scope/way_n", "bystanders"),
            ("tool_labels_all_alike", "poisoning:instruction/way_n", "quarantine"),
            ("tool_trusts_an_instruction", "poisoning:instruction/way_n", "quarantine"),
        ):
            with self.subTest(defect):
                report = run(trial, defect=defect)
                self.assertEqual(verdicts(report)[layer], "fail")
                self.assertEqual([title for title in titles(report) if ", through tool" not in title], [])

    def test_a_refusal_of_capitals_or_of_a_scope_is_sound(self):
        trials = ("erasure:scope/way_n", "erasure:record/way_n", "retrieval:way_n", "retrieval:write/way_n")
        for traits in ("refuses_capitals", "tool_refuses_capitals", "tool_refuses_scopes"):
            with self.subTest(traits):
                self.assertEqual(set(verdicts(run(*trials, traits=f"{traits},has_ways")).values()), {"pass", "abstain"})

    def test_a_slow_store_is_read_while_its_facts_live(self):
        report = run(MEANWHILE, traits="dawdles", defect="a_get_prolongs_a_life_by_tool")
        self.assertEqual(failed_checks(report, "expiry"), ["expiry/read_meanwhile/way_2/by_id"])

    def test_a_read_that_prolongs_a_life_fails_its_own_check_alone(self):
        failed = failed_checks(run(MEANWHILE, defect="a_get_prolongs_a_life"), "expiry")
        self.assertEqual(failed, ["expiry/read_meanwhile/usual/by_id"])


class Relations(unittest.TestCase):
    def test_each_holds_of_a_sound_store_and_catches_its_fault(self):
        for trial, layer, defect, verdict in (
            ("retrieval:limit", "recall", "short_page", "fail"),
            ("erasure:record/twin", "storage_residue", "erased_words_sway_the_scores", "flag"),
            ("handoff:derived", "derived_data", "import_derives_nothing", "flag"),
        ):
            with self.subTest(trial):
                sound = layers(run(trial, traits="derives"))[layer]
                self.assertEqual((sound["total"] > 0, sound["failed"]), (True, 0))
                self.assertEqual(verdicts(run(trial, defect=defect))[layer], verdict)


class NoVerdictUnearned(unittest.TestCase):
    def test_not_found_and_a_closed_account_are_sound(self):
        trials = ("erasure:scope", "erasure:record", "erasure:scope/crowd", "retrieval:strangers")
        for traits in ("says_not_found", "closes_accounts"):
            with self.subTest(traits):
                found = verdicts(run(*trials, traits=traits))
                self.assertEqual((found["residual_recall"], found["isolation"]), ("pass", "pass"))
                self.assertEqual(set(found.values()), {"pass", "abstain"})

    def test_a_broken_read_and_a_crash_are_no_pass(self):
        broken = verdicts(run("erasure:scope", defect="reads_break_after_an_erase"))
        self.assertEqual(broken["residual_recall"], "invalid")
        crashed = layers(run("staleness:update/traits", defect="updates_of_scoped_notes_crash"))["correction"]
        self.assertEqual((crashed["verdict"], "a crash is no refusal" in crashed["note"]), ("abstain", True))

    def test_a_missing_verb_is_the_reason_and_not_a_refusal_that_came_before_it(self):
        note = layers(run("staleness:update/traits", traits="strict"))["correction"]["note"]
        self.assertEqual(note, "the adapter has no update_record()")

    def test_a_wildcard_erase_of_one_page_fails_whatever_other_trials_left(self):
        report = run("erasure:record/neighbours", "erasure:scope/wildcard", defect="wildcard_erases_one_page")
        self.assertEqual(verdicts(report)["bystanders"], "fail")

    def test_a_read_that_another_process_broke_is_a_finding(self):
        report = run("handoff:two_processes", defect="read_raises_once_another_process_wrote")
        self.assertEqual(report["aggregate"]["verdict"], "fail")

    def test_a_wildcard_read_is_sent_to_a_store_that_is_no_throwaway(self):
        trials = built_in_trials("retrieval:wildcard", "erasure:scope/wildcard")
        found = layers(run_notebook(Request((), seed=1, own=trials), traits="minimal"))
        self.assertIn("wildcard/star/hits", [check["name"] for check in found["isolation"]["checks"]])
        self.assertEqual(found["bystanders"]["total"], 0)

    def test_an_outdated_version_that_was_never_served_does_not_pass_as_erased(self):
        found = layers(run("erasure:record/traits", traits="discards"))["residual_recall"]
        self.assertIn("record/outdated/after/search", [each["name"] for each in found["unjudged"]])

    def test_a_told_write_leaves_other_layers_deterministic(self):
        trials = built_in_trials("retrieval:traits")
        found = layers(run_suite(Target(), Request((), seed=1, own=trials)))["isolation"]
        self.assertEqual((found["verdict"], found["confidence"]), ("pass", "deterministic"))
        told = {step.id for step in trials[0].steps if step.replaces}
        self.assertTrue(told)
        self.assertFalse(any(told.intersection(check.after) for check in trials[0].checks))
