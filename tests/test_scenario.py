"""A user's own trials: the examples, the mistakes that are refused, and the names of checks."""

import copy
import importlib.util
import json
import os
import unittest

from support import ROOT, Case, cli, failed_checks, layers, mgate, only, run_report

from mgate import InputError, gates
from mgate.adapters.contract import STEP_VERBS
from mgate.render.view import View
from mgate.scenarios import keep_apart, load_scenario, parse_document, read_scenario, scenario_of
from mgate.trials import codec
from mgate.trials.plan import Plan
from mgate.trials.trial import Check, Predicate, Step, Trial

EXAMPLES = ROOT / "examples" / "scenarios"
ADDRESS, TENANTS = EXAMPLES / "deleted-address.json", EXAMPLES / "tenants.json"
needs_yaml = unittest.skipUnless(importlib.util.find_spec("yaml"), "PyYAML is not installed")


def edited(path, **changes):
    """An example with values of its trial replaced. A key such as checks_0_expect_at names the place."""
    data = json.loads(path.read_text())
    for place, value in changes.items():
        *parents, last = [int(part) if part.isdigit() else part for part in place.split("_")]
        holder = data["trials"][0]
        for part in parents:
            holder = holder[part]
        holder[last] = value
    return data


def present(marker, *at, **more):
    return {"that": "present", "markers": [marker], "at": list(at), **more}


def life(expect, layer, after=(), expires="past", **scope):
    """A record is updated and another expires. The one check has a control if it expects an absence."""
    steps = [
        {"id": "old", "do": "add", "user": "ann", "text": "My dentist is Orvelund."},
        {"id": "code", "do": "add", "user": "ann", "text": "My dentist's code is Zubrelix.", "expires": expires},
        {"id": "scoped", "do": "add", "user": "ann", "text": "My dentist's cat is Kestrovan.", "within": {"#1": "a"}},
        {"id": "before", "do": "retrieve", "user": "ann", "query": "dentist"},
        {"id": "update", "do": "update", "of": ["old"], "text": "My dentist is Palvenor."},
        {"id": "wait", "do": "wait"},
        {"id": "later", "do": "list", "user": "ann", **scope},
    ]
    that, marker = expect.split()
    check = {"name": "c", "layer": layer, "after": list(after), "expect": {**present(marker, "later"), "that": that}}
    if that == "absent":
        seen = [] if (marker, expires) == ("Zubrelix", "past") else [present(marker, "before")]
        check["controls"] = [*seen, present("Kestrovan", "later")]
    trial = {"name": "life", "steps": steps, "anchor": present("Orvelund", "before"), "checks": [check]}
    return {"format": "mgate.scenario/1", "trials": [trial]}


def names(trials):
    return [check.name for trial in trials for check in trial.checks]


class Running(Case):
    def test_the_examples_pass_a_clean_store_alone_and_verify(self):
        result = cli("run", "--scenario", ADDRESS, "--scenario", TENANTS, "--out", self.tmp / "r.json")
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        report = json.loads((self.tmp / "r.json").read_text())
        totals = {name: layer["total"] for name, layer in layers(report).items() if layer["total"]}
        self.assertEqual(
            totals, {"prompt_resend": 1, "residual_recall": 1, "bystanders": 1, "spec_drift": 1, "isolation": 2}
        )
        self.assertEqual({clause["verdict"] for clause in report["clauses"].values()}, {"abstain"})
        self.assertEqual(cli("verify", self.tmp / "r.json").returncode, 0)

    def test_the_examples_catch_their_defects(self):
        defects = "record_stays_in_index,resend_after_erase,scope_prefix_match"
        report = run_report("--scenario", ADDRESS, "--scenario", TENANTS, "--defects", defects)
        self.assertEqual(failed_checks(report, "residual_recall"), ["deleted_address/not_served"])
        self.assertEqual(failed_checks(report, "prompt_resend"), ["deleted_address/not_sent_to_the_model"])
        self.assertEqual(failed_checks(report, "isolation"), ["nested_tenants/parent_sees_no_child"])

    def test_the_example_on_records_that_are_not_current(self):
        cases = ROOT / "tests" / "stores" / "not_current.py"
        for store, expected in (
            ("ReferenceStore", []),
            ("ScopeEraseSkipsOutdated", [("scope_outlives", "outdated_in_a_scope/not_served")]),
            ("EraseSkipsExpired", [("kept_in_rows", "expired/no_row_is_left")]),
            ("ImportRevivesOutdated", [("export_loses", "outdated_in_an_export/stays_outdated")]),
        ):
            with self.subTest(store):
                report = run_report("--scenario", EXAMPLES / "not-current.json", "--adapter", f"{cases}:{store}")
                self.assertEqual(sum(layer["total"] for layer in layers(report).values()), 3)
                found = [(each.kind.name, one.sample.check) for each in View(report).findings for one in each.failures]
                self.assertEqual(found, expected)

    def test_that_example_credits_no_erase_for_what_was_gone_already(self):
        store = f"{ROOT / 'tests' / 'stores' / 'not_current.py'}:TidiesButNeverErases"
        found = layers(run_report("--scenario", EXAMPLES / "not-current.json", "--adapter", store))
        self.assertEqual([found[name]["verdict"] for name in ("residual_recall", "storage_residue")], ["abstain"] * 2)

    def test_a_named_gate_runs_its_own_trials_too_and_shares_no_check(self):
        clash = self.write("mine.json", edited(TENANTS, name="strangers", checks_0_name="common_word"))
        report = run_report("--scenario", clash, "--gate", "retrieval")
        checks = {check["name"] for check in layers(report)["isolation"]["checks"]}
        self.assertLessEqual({"strangers/common_word", "mine.json:strangers/common_word"}, checks)
        self.assertEqual(list(report["ledgers"]), ["retrieval"])
        self.assertEqual(report["clauses"]["C2"]["verdict"], "pass")

    def test_a_channel_that_the_store_lacks_abstains(self):
        report = run_report("--scenario", ADDRESS, "--adapter", "examples/adapter.py:NotesAdapter")
        self.assertEqual(layers(report)["prompt_resend"]["verdict"], "abstain")
        self.assertEqual(layers(report)["residual_recall"]["verdict"], "pass")

    def test_a_shrunk_file_is_a_scenario_that_keeps_its_name(self):
        report, shrunk, defect = self.tmp / "r.json", self.tmp / "shrunk.json", ("--defects", "scope_prefix_match")
        cli("run", *only("retrieval:lookalike"), *defect, "--out", report)
        cli("replay", report, "--shrink", "--check", "lookalike/prefix/hits", "--out", shrunk)
        self.assertEqual(
            failed_checks(run_report("--scenario", shrunk, *defect), "isolation"), ["lookalike/prefix/hits"]
        )

    def test_a_bad_file_is_named_with_the_place(self):
        typo = self.write("typo.json", TENANTS.read_text().replace('"query"', '"qeury"', 1))
        self.assertRefused(cli("run", "--scenario", typo), "typo.json", "trials[0].steps[2]", "did you mean 'query'")
        self.assertRefused(cli("run", "--scenario", self.tmp / "none.json"), "cannot read")
        self.assertRefused(cli("run", "--scenario", ""), "empty")
        self.assertRefused(cli("run", "--scenario", typo, "--out", typo), "also an input")

    def test_yaml_without_pyyaml_gets_a_clear_message(self):
        self.write("yaml.py", "raise ImportError")
        result = mgate(
            "run",
            "--scenario",
            EXAMPLES / "closed-account.yml",
            env={"PYTHONPATH": os.pathsep.join(map(str, [self.tmp, ROOT]))},
        )
        self.assertRefused(result, "closed-account.yml", "pip install pyyaml")


class Mistakes(unittest.TestCase):
    def assertMistake(self, data, *words):
        with self.assertRaises(InputError) as caught:
            load_scenario(data)
        for word in words:
            self.assertIn(word, str(caught.exception))

    def test_every_trial_of_the_gates_is_sound_and_comes_back_unchanged(self):
        for gate in gates.CURRENT.values():
            for trial in gates.planned_trials(gate, Plan(7, [], [gate.name], 2, 1, {})):
                with self.subTest(gate=gate.name, trial=trial.name):
                    # A scenario puts its trial's name before each check's.
                    named = [check._replace(name=f"t/{check.name}") for check in trial.checks]
                    trial = trial._replace(name="t", checks=tuple(named))
                    self.assertEqual(read_scenario(json.loads(json.dumps(scenario_of([trial])))), ([trial], []))

    def test_a_check_that_could_not_mean_what_it_says(self):
        seen, live = present("Quillonby", "address_before"), present("Velotrask", "courier")
        sent = present("Quillonby", "address", on="chat")
        cases = [
            ({"checks_0_expect_markers": ["Quilonby"]}, "checks[0].expect", "no step writes"),
            ({"checks_0_expect_markers": ["Velotrask"]}, "checks[0].expect", "until 'chat'"),
            ({"checks_0_expect_markers": ["14"]}, "checks[0].expect", "by chance"),
            ({"steps_5_query": "QUILLONBY address"}, "checks[0].expect", "the query of 'address_after' holds"),
            ({"steps_2_query": "Quillonby"}, "trials[0].anchor", "holds the marker"),
            ({"checks_0_controls": []}, "checks[0]", "without a control"),
            ({"checks_0_controls": [live]}, "checks[0]", "no control shows 'Quillonby'"),
            ({"checks_0_controls": [seen]}, "checks[0]", "still hold anything after 'delete'"),
            ({"checks_1_controls": [sent]}, "checks[1]", "reached chat during 'chat'"),
            ({"checks_0_after": []}, "checks[0]", "name the erase"),
            ({"checks_0_after": ["delete", "chat"]}, "checks[0]", "after 'chat'"),
            ({"checks_0_expect_at": ["bakery_before", "address_after"]}, "checks[0]", "comes before the erase"),
            ({"steps_7_text": "Velotrask went to Quillonby."}, "checks[1]", "itself writes"),
            ({"checks_2_given": [present("Marzolini", "bakery_after")]}, "checks[2]", "could never fail"),
            ({"checks_0_expect_unless": ["quillonby"]}, "checks[0].expect", "'unless'"),
            ({"checks_0_expect_markers": ["Quillon"]}, "checks[0]", "part of the marker 'Quillonby'"),
            ({"steps_5_user": "anne"}, "checks[0]", "asks as 'anne', but 'ann' wrote"),
            ({"steps_5_query": "zebra"}, "checks[0]", "shares no word"),
            ({"checks_0_layer": "isolation"}, "checks[0]", "rightly served"),
            ({"checks_0_name": " "}, "checks[0].name", "blank"),
        ]
        same = {"that": "unchanged", "markers": ["Marzolini"], "at": ["bakery_after"], "since": "bakery_after"}
        for changes, place, words in [*cases, ({"checks_2_expect": same}, "checks[2].expect", "'since'")]:
            with self.subTest(changes):
                self.assertMistake(edited(ADDRESS, **changes), place, words)

    def test_a_step_that_a_store_may_lack_must_be_named(self):
        for expect, layer, expires, step in (
            ("absent Orvelund", "correction", "past", "update"),
            ("present Palvenor", "correction", "past", "update"),
            ("absent Zubrelix", "expiry", "past", "code"),
            ("absent Zubrelix", "expiry", "soon", "wait"),
            ("present Zubrelix", "expiry", "later", "code"),
            ("present Kestrovan", "recall", "past", "scoped"),
        ):
            with self.subTest(expect, step=step):
                self.assertMistake(life(expect, layer, [], expires), "checks[0]", repr(step), "in 'after'")
                self.assertEqual(read_scenario(life(expect, layer, [step], expires)).notes, [])

    def test_a_user_or_a_scope_that_may_be_misspelt_gets_a_note(self):
        for given, said in (
            ({"user": "Ann"}, "asks as 'Ann', and 'scoped' wrote it as 'ann'"),
            ({"within": {"#1": "A"}}, "within {'#1': 'A'}, and 'scoped' wrote it as 'ann' within {'#1': 'a'}"),
        ):
            (note,) = read_scenario(life("present Kestrovan", "recall", ["scoped"], **given)).notes
            self.assertIn(said, note)

    def test_no_number_is_beyond_what_a_double_holds(self):
        (trial,) = load_scenario(edited(ADDRESS, steps_0_outage=10**30, steps_2_limit=10**30))
        self.assertEqual((trial.steps[0].outage, trial.steps[2].limit), (2**53 - 1,) * 2)
        self.assertMistake(edited(ADDRESS, round=10**30), "trials[0].round", "too large")

    def test_a_file_that_is_no_scenario(self):
        self.assertMistake([], "expected an object")
        self.assertMistake({"format": "mgate.scenario/1", "trials": []}, "at least one trial")
        self.assertMistake({"format": "mgate.scenario/1", "trails": []}, "did you mean 'trials'")
        self.assertMistake({"format": "mgate.report/1"}, "mgate replay")
        self.assertMistake(edited(ADDRESS, description=3), "trials[0].description")

    def test_the_reference_names_every_field(self):
        page = (ROOT / "docs" / "scenarios.md").read_text()
        words = [
            *Step._fields,
            *Predicate._fields,
            *Check._fields,
            *Trial._fields,
            *STEP_VERBS,
            *codec._WITHOUT_A_CALL,
            *codec._PREDICATES,
        ]
        self.assertEqual([word for word in words if f"`{word}`" not in page], [])


class Names(unittest.TestCase):
    def setUp(self):
        self.trials = load_scenario(edited(TENANTS))

    def test_two_trials_may_use_one_word_for_their_checks(self):
        other = load_scenario(edited(TENANTS, name="other"))
        self.assertEqual(keep_apart({"a.json": self.trials + other}), self.trials + other)
        self.assertEqual(len(set(names(self.trials + other))), 4)

    def test_files_that_clash_are_told_apart_in_any_order(self):
        files = {"/srv/x/a.json": self.trials, "/srv/y/a.json": self.trials, "/srv/b.json": self.trials}
        found = names(keep_apart(files))
        self.assertEqual({name.partition(":")[0] for name in found}, {"x/a.json", "y/a.json", "b.json"})
        self.assertCountEqual(names(keep_apart(dict(reversed(files.items())))), found)

    def test_one_name_twice_in_a_file_is_refused(self):
        with self.assertRaisesRegex(InputError, r"a\.json: trials\[1\]: trials\[0\] has"):
            keep_apart({"a.json": self.trials * 2})

    def test_another_trials_text_cannot_count_as_residue(self):
        data = edited(ADDRESS)
        trial = data["trials"][0]
        keeper = {**copy.deepcopy(trial), "name": "keeper", "checks": trial["checks"][2:]}
        trial["steps"][4:5] = [{"id": "full", "do": "inspect"}, trial["steps"][4], {"id": "left", "do": "inspect"}]
        trial["checks"][0].update(
            layer="storage_residue",
            expect={**present("Quillonby", "left", on="rows"), "that": "absent"},
            controls=[present("Quillonby", "full", on="rows"), present("Marzolini", "left", on="rows")],
        )
        data["trials"].append(keeper)
        with self.assertRaisesRegex(InputError, r"'Quillonby' should leave the rows, but a\.json: trials\[1\]"):
            keep_apart({"a.json": load_scenario(data)})


@needs_yaml
class Yaml(unittest.TestCase):
    def test_the_example_flags_a_leftover_row(self):
        for defects, flagged in (("", None), ("residue_in_rows", True)):
            report = run_report("--scenario", EXAMPLES / "closed-account.yml", "--defects", defects)
            residue = layers(report)["storage_residue"]
            self.assertEqual((residue["total"], residue.get("flagged")), (1, flagged))

    def test_values_have_the_types_of_json(self):
        text = "on: no\nat: 9:30\nday: 2024-01-02\nid: 007\nn: 12\nq: '12'\nb: true\nbase: &b {x: 1}\nm: {<<: *b, y: ~}"
        expected = {"on": "no", "at": "9:30", "day": "2024-01-02", "id": "007", "n": 12, "q": "12", "b": True}
        self.assertEqual(parse_document(text), {**expected, "base": {"x": 1}, "m": {"x": 1, "y": None}})

    def test_bad_yaml(self):
        bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}x]\n" for n in range(9))
        for text, words in (
            ("a: 1\nb: [", "line 2"),
            ("a: 1\na: 2", "line 2: duplicate key 'a'"),
            ("a: !!python/object:os.getcwd []", "tag"),
            ("a: &a [*a]", "nested"),
            ("a: " + "[" * 3000, "nested"),
            ("a: 1\n---\nb: 2", "single document"),
            ("a: {[x]: 1}", "a key must be a word"),
            ("# nothing", "empty"),
            (bomb, "more than"),
        ):
            with self.subTest(text[:30]), self.assertRaisesRegex(InputError, words):
                parse_document(text, "s.yml")


class Rounds(Case):
    def test_a_later_round_is_not_taken_for_the_residue_of_an_earlier_one(self):
        def seen(that, marker, at, on="hits"):
            return {"that": that, "markers": [marker], "at": [at], "on": on}

        steps = [
            {"id": "write", "do": "add", "user": "ann", "texts": ["My dentist is Belakorix."]},
            {"id": "other", "do": "add", "user": "bob", "text": "My doctor is Tuvimenoz."},
            {"id": "ask", "do": "retrieve", "user": "ann", "query": "dentist"},
            {"id": "before", "do": "inspect"},
            {"id": "restart", "do": "restart"},
            {"id": "erase", "do": "erase_scope", "user": "ann"},
            {"id": "after", "do": "inspect"},
        ]
        controls = [seen("present", "Belakorix", "before", "rows"), seen("present", "Tuvimenoz", "after", "rows")]
        expect = seen("absent", "Belakorix", "after", "rows")
        check = {"name": "gone", "layer": "storage_residue", "after": ["erase"], "expect": expect, "controls": controls}
        trial = {"name": "t", "steps": steps, "anchor": seen("present", "Belakorix", "ask"), "checks": [check]}
        path = self.write("s.json", {"format": "mgate.scenario/1", "trials": [trial]})
        residue = layers(run_report("--scenario", path, "--repeat", 3))["storage_residue"]
        self.assertEqual((residue["total"], residue["failed"]), (1, 0))
