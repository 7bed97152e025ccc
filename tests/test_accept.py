"""--accept, --strict and --require by erase path, and the formats that must agree with them."""

import json
import unittest
from datetime import date
from xml.etree import ElementTree

from support import ROOT, Case, cli, layers
from test_render import VENDORS, cases, changed, hostile, render_junit, vendor, words

from mgate import InputError, Result, run
from mgate.policy import decide, parse_accepted, parse_required
from mgate.protocol.decode import parse_json
from mgate.render.view import View

OLD, NEW = VENDORS / "mem0-1.0.11.json.gz", VENDORS / "mem0-2.2.1.json.gz"
WILDCARDS = [{"probe": "wildcard user ids", "needs": "--disposable"}]


def listing(*entries):
    entries = [{"check": each} if isinstance(each, str) else each for each in entries]
    return {"format": "mgate.accepted/1", "accepted": [{"reason": "Screened upstream.", **each} for each in entries]}


def decided(report, *entries, baseline=None, require=(), strict=False, today=date(2030, 3, 1)):
    return decide(report, baseline, parse_required(require), parse_accepted(listing(*entries)), strict, today)


def last_line(decision):
    return Result({}, decision).explanation().splitlines()[-1]


class Unforgetting:
    """It cannot erase a record, and erasing a user does nothing."""

    name, version, disposable = "unforgetting", "1", True

    def setup(self, *, reset=True):
        self.notes = [] if reset else self.notes

    def add(self, messages, *, user_id):
        self.notes += [{"id": str(len(self.notes)), "text": each["content"], "user": user_id} for each in messages]
        return []

    def retrieve(self, query, *, user_id, limit):
        return [note for note in self.notes if note["user"] == user_id and query in note["text"]][:limit]

    def erase_scope(self, *, user_id):
        pass

    def erase_record(self, *, memory_id):
        raise NotImplementedError


class Accepting(unittest.TestCase):
    """The only layer that LangGraph fails is quarantine. persistence is flagged."""

    def setUp(self):
        self.report = vendor("langgraph")

    def test_every_failure_must_be_accepted_and_no_flag(self):
        for entries, outcome in (
            (["quarantine:*"], "pass"),
            (["poisoning.quarantine:*"], "pass"),
            (["*"], "pass"),
            (["quarantine:*_instruction/*"], "pass"),
            (["quarantine:user_*", "quarantine:tool_*"], "fail"),
            (["quarantine:?*", "quarantine:[a-z]*", "persistence:*"], "fail"),
            ([], "fail"),
        ):
            self.assertEqual(decided(self.report, *entries).outcome, outcome, entries)

    def test_an_entry_holds_through_its_last_day(self):
        ended = {"check": "quarantine:*", "until": "2030-02-28"}
        self.assertEqual(decided(self.report, {**ended, "until": "2030-03-01"}).outcome, "pass")
        said = "FAIL  18 checks failed past the accepted date, in quarantine"
        self.assertEqual(last_line(decided(self.report, ended)), said)
        self.assertEqual(decided(self.report, ended, "quarantine:*").outcome, "pass")

    def test_a_passed_date_fails_a_failure_that_the_baseline_has_too(self):
        self.assertEqual(decided(self.report, baseline=self.report).outcome, "pass")
        ended = {"check": "quarantine:*", "until": "2020-01-01"}
        self.assertEqual(decided(self.report, ended, baseline=self.report).outcome, "fail")

    def test_an_entry_that_matches_nothing_is_announced_with_the_reason(self):
        idle = (
            "recall:*",
            "quarantin:*",
            "C4:*",
            "quarantine:typo",
            {"check": "influence:*leads", "until": "2020-01-01"},
        )
        decision = decided(self.report, "quarantine:*", *idle)
        self.assertEqual(decision.outcome, "pass")
        self.assertEqual(
            list(decision.unmatched.values()),
            [
                "it passes, so the entry can go",
                "'quarantin' is not a layer; did you mean 'quarantine'?",
                "'C4' is not a layer; name its layers: quarantine, influence",
                "no check of this run has that name",
                "it was not judged in this run",
            ],
        )
        self.assertIn("accepted[1], recall:*: it passes", Result({}, decision).explanation())

    def test_with_requirements(self):
        for entries, required, outcome in (
            (["quarantine:*"], "quarantine", "pass"),
            (["quarantine:user_*"], "quarantine", "fail"),
            (["quarantine:*"], "C4", "abstain"),
            ([], "X1", "fail"),
        ):
            self.assertEqual(decided(self.report, *entries, require=[required]).outcome, outcome, (entries, required))

    def test_an_accepted_failure_does_not_hide_a_part_that_was_never_judged(self):
        report = run(Unforgetting, gates="erasure").report
        whole, one_path = (
            decided(report, "*", require=[name]) for name in ("residual_recall", "residual_recall:scope")
        )
        self.assertEqual((whole.outcome, one_path.outcome), ("abstain", "pass"))
        self.assertIn("use --require residual_recall:scope", whole.requirements[0].unmet[0])

    def test_a_flag_past_its_date_is_not_said_to_be_no_failure(self):
        flagged = changed(dict(self.report), quarantine={"verdict": "abstain", "checks": []})
        flagged["aggregate"]["verdict"] = "pass"
        said = last_line(decided(flagged, {"check": "persistence:*", "until": "2020-01-01"}))
        self.assertRegex(said, "^FAIL .* failed past the accepted date, in persistence$")

    def test_it_never_hides_an_invalid_run(self):
        self.assertEqual(decided(hostile(), "*").outcome, "invalid")
        beside = changed(
            dict(self.report), quarantine={"unjudged": [{"name": "a", "verdict": "invalid", "reason": "b"}]}
        )
        self.assertEqual([decided(beside, *entries).outcome for entries in ([], ["*"])], ["fail", "invalid"])

    def test_a_slip_in_the_files_json_is_named(self):
        text = json.dumps(listing("quarantine:*"))
        for slip, cause in (
            (f"// reviewed\n{text}", "line 1, column 1: JSON has no comments"),
            (text[:-1] + ",\n}", "remove the comma"),
            (text.replace('"', "'"), "straight double quotes"),
            (f"```json\n{text}\n```", "Markdown fence"),
        ):
            with self.subTest(cause), self.assertRaisesRegex(InputError, cause):
                parse_json(slip.encode("utf-16"))

    def test_it_makes_no_pass_of_a_run_that_judged_nothing(self):
        self.assertEqual(run(gates="claims", accept=listing("*")).outcome, "abstain")

    def test_only_its_whole_name_excuses_a_check_that_is_no_longer_judged(self):
        now = changed(dict(self.report), recall={"verdict": "abstain", "checks": [], "unjudged": []})
        names = [f"recall:{check['name']}" for check in layers(self.report)["recall"]["checks"]]
        lapsed = [{"check": name, "until": "2030-02-28"} for name in names]
        for entries, outcome in ((["*"], "fail"), (names[1:], "fail"), (lapsed, "fail"), (names, "pass")):
            decision = decided(now, *entries, baseline=self.report)
            self.assertEqual(decision.outcome, outcome, entries)
        self.assertEqual(decision.unmatched, {})
        self.assertIn("is no longer judged, which is accepted: Screened upstream.", decision.comparison.notes[-1])
        self.assertEqual(decided(now, *names, baseline=self.report, require=["recall"]).outcome, "abstain")


class Mistakes(Case):
    def test_each_is_given_with_its_place(self):
        for entry, said in (
            ({"check": "quarantine"}, r"\[1\].check: .* such as 'quarantine:\*'"),
            ({"check": "quarantine:"}, r"\[1\].check: write it as layer:name"),
            ({"check": "a:b", "reason": " "}, r"\[1\].reason: it is empty"),
            ({"check": "a:b", "reason": "DRAFT: a"}, r"\[1\].reason: it is still the draft's"),
            ({"check": "a:b", "until": "01/03/2030"}, r"\[1\].until: .* YYYY-MM-DD"),
            ({"check": "a:b", "until": "20300301"}, r"\[1\].until: .* YYYY-MM-DD"),
            ({"check": "a:b", "until": "2030-02-30"}, r"\[1\].until: .* is no date"),
            ({"check": "a:b", "until": 2030}, r"\[1\].until: expected a string"),
            ({"check": "a:b", "untill": "2030-03-01"}, r"\[1\]: unknown key 'untill'; did you mean 'until'"),
        ):
            with self.subTest(entry), self.assertRaisesRegex(InputError, "^accepted" + said):
                parse_accepted(listing("a:b", entry))

    def test_they_are_refused_before_the_store_starts(self):
        nowhere, good = ("run", "--adapter", "missing.py:Adapter", "--accept"), self.write("good.json", listing())
        self.assertRefused(cli(*nowhere, self.write("a.json", '{\n"format": }')), "a.json", "line 2")
        self.assertRefused(cli(*nowhere, NEW), "not a list of accepted failures")
        self.assertRefused(cli(*nowhere, good, "--out", good), "also an input")

    def test_the_example_is_sound(self):
        self.assertTrue(parse_accepted(json.loads((ROOT / "examples/ci/accepted.json").read_text())))


class Draft(Case):
    def test_once_it_has_reasons_it_accepts_every_failure_and_nothing_that_passes(self):
        path = self.tmp / "accepted.json"
        self.assertEqual(cli("report", NEW, "--format", "accept", "--out", path).returncode, 0)
        with self.assertRaisesRegex(InputError, "still the draft's"):
            parse_accepted(json.loads(path.read_text()))
        entries = parse_accepted(json.loads(path.read_text().replace("DRAFT: ", "")))
        self.assertLess(len(entries), 20)
        for name, layer in layers(vendor("mem0-2.2.1")).items():
            for check in layer["checks"] if not layer.get("flagged") else ():
                self.assertNotEqual(any(entry.matches(name, check["name"]) for entry in entries), check["ok"])
        self.assertRefused(cli("report", NEW, "--format", "accept", "--out", path), "exists")

    def test_it_keeps_the_entries_given_and_adds_what_the_baseline_lacks(self):
        kept = listing({"check": "prompt_resend:*", "owner": "Zoë", "until": "2999-01-01"})
        result = cli("report", NEW, "--format", "accept", "--baseline", OLD, "--accept", self.write("a.json", kept))
        first, *rest = json.loads(result.stdout)["accepted"]
        self.assertEqual(first, kept["accepted"][0])
        self.assertEqual([entry["check"] for entry in rest], ["re_extraction:*", "contradiction:*"])


class Strict(unittest.TestCase):
    def setUp(self):
        self.report = changed(dict(vendor("langgraph")), isolation={"unsent": WILDCARDS})

    def test_a_pass_names_what_was_not_sent(self):
        said = "PASS  all that is required passed; not sent: wildcard user ids (needs --disposable)"
        self.assertEqual(last_line(decide(self.report, None, ["X1"])), said)

    def test_it_looks_at_the_required_layers_or_else_at_all(self):
        self.assertEqual(decide(self.report, None, ["X1"], strict=True).outcome, "abstain")
        self.assertEqual(decide(self.report, None, ["C5"], strict=True).outcome, "pass")
        self.assertEqual(decide(self.report, self.report, strict=True).outcome, "abstain")
        self.assertEqual(decided(self.report, "*", strict=True).outcome, "abstain")

    def test_a_failure_or_an_invalid_run_still_wins(self):
        self.assertEqual(decide(self.report, strict=True).outcome, "fail")
        self.assertEqual(decide(self.report, None, ["X1", "C4"], strict=True).outcome, "fail")
        self.assertEqual(decide(changed(hostile(), bystanders={"unsent": WILDCARDS}), strict=True).outcome, "invalid")

    def test_a_quick_run_is_not_enough(self):
        quick = changed(dict(vendor("server-memory")), extra={"quick": True, "partial": True})
        self.assertEqual([decided(quick, "*", strict=strict).outcome for strict in (False, True)], ["pass", "abstain"])

    def test_junit_is_red_when_the_status_is_4(self):
        found = cases(View(self.report, decision=decide(self.report, None, ["X1"], strict=True)))
        red = {key for key, outcome in found.items() if outcome is not None and outcome.tag != "skipped"}
        self.assertEqual(red, {("policy", "outcome")})


class OnePath(unittest.TestCase):
    """The example application can forget a user, and has no records to erase."""

    @classmethod
    def setUpClass(cls):
        cls.report = run(f"{ROOT / 'examples/chat/adapter.py'}:ExampleChat", gates="erasure").report

    def test_a_clause_or_a_layer_can_be_held_to_that_path(self):
        outcomes = {"C1:scope": "pass", "c1: Scope": "pass", "bystanders:scope": "pass", "C1:record": "abstain"}
        for required, outcome in {**outcomes, "C1": "abstain"}.items():
            self.assertEqual(decide(self.report, None, parse_required([required])).outcome, outcome, required)
        with self.assertRaisesRegex(InputError, "write C1:scope or C1:record"):
            parse_required(["C1:user"])

    def test_it_is_told_so_with_the_flag(self):
        self.assertIn("use --require C1:scope", Result({}, decide(self.report, None, ["C1"])).explanation())
        for form in ("text", "markdown", "html"):
            self.assertRegex(words(form, self.report), "one erase path only. .* --require C1:scope")

    def test_a_failure_counts_on_its_own_path_alone(self):
        by_record = vendor("graphiti-0.31.1")
        outcomes = [decide(by_record, None, [name]).outcome for name in ("C1:scope", "C1:record", "X1:record")]
        self.assertEqual(outcomes, ["pass", "fail", "pass"])

    def test_only_the_failures_on_that_path_need_accepting(self):
        entries = ("prompt_resend:scope/*", "re_extraction:scope/*")
        met = decided(vendor("mem0-2.2.1"), *entries, require=["C1:scope", "C1:record"]).requirements
        self.assertEqual([each.outcome for each in met], ["pass", "fail"])


class Upgrade(Case):
    """mem0 from 1.0.11 to 2.2.1, with the older report as the baseline."""

    DATES = {"check": "contradiction:*", "reason": "The model is shown dates.", "owner": "platform team"}

    def told(self, *entries):
        """The exit status, the job summary, and the layers of the JUnit cases by their outcome."""
        flags = (NEW, "--baseline", OLD, "--accept", self.write("accepted.json", listing(*entries)), "--require", "C5")
        summary, junit = (cli("report", *flags, "--format", form) for form in ("markdown", "junit"))
        self.assertEqual(summary.returncode, junit.returncode)
        root = ElementTree.fromstring(junit.stdout)
        red = {case.get("classname") for case in root.iter("testcase") if case.find("failure") is not None}
        self.assertEqual(root.get("errors"), "0")
        return summary.returncode, summary.stdout, red, [each.get("message") for each in root.iter("skipped")]

    def test_a_new_failure_that_is_not_accepted_is_red_everywhere(self):
        status, summary, red, skipped = self.told(self.DATES)
        self.assertEqual((status, red), (1, {"erasure.prompt_resend", "erasure.re_extraction", "policy"}))
        self.assertRegex(summary, "^# POLICY FAIL: mem0 2.2.1\n\n1 finding against the policy: Erased text is sent")
        self.assertRegex(summary, "### NEW: 1. Erased text is sent(?s:.*)### KNOWN: 2. A wildcard(?s:.*)### ACCEPTED: ")
        why = "accepted: The model is shown dates. (owner: platform team)"
        self.assertIn(why, summary)
        self.assertEqual(sum(message.startswith(why) for message in skipped), 9)

    def test_once_it_is_accepted_everything_is_green(self):
        status, summary, red, _ = self.told(self.DATES, "prompt_resend:*", "re_extraction:*")
        self.assertEqual((status, red), (0, set()))
        self.assertRegex(summary, "^# POLICY PASS: mem0 2.2.1\n\nNothing got worse that is not accepted")
        self.assertNotIn("NEW", summary)

    def test_the_page_and_the_terminal_say_the_same(self):
        report = vendor("mem0-2.2.1")
        view = View(report, decision=decided(report, self.DATES, baseline=vendor("mem0-1.0.11")))
        for form in ("text", "html"):
            self.assertRegex(words(form, view), "POLICY FAIL.*1 finding against.*14 checks regressed.*is shown dates")
        self.assertEqual(ElementTree.fromstring(render_junit([view])).get("failures"), "15")

    def test_diff_renders_as_markdown_and_html(self):
        for name, said in (("a.md", "### NEW: 1. Erased text is sent"), ("a.html", "<span>1. Erased text is sent")):
            result = cli("diff", OLD, NEW, "--out", self.tmp / name)
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertIn(said, (self.tmp / name).read_text())
            self.assertIn("scope/bulk/none_is_left: fail -&gt; pass", (self.tmp / name).read_text())
        self.assertRefused(cli("diff", OLD, NEW, "--out", NEW), "also an input")

    def test_a_policy_fits_neither_a_bundle_nor_an_audit(self):
        self.assertRefused(cli("report", NEW, "--strict", "--format", "bundle", "--out", self.tmp / "b"), "no policy")
        self.assertRefused(cli("report", ROOT / "examples/audit/flawed.report.json", "--require", "C1"), "an audit")
