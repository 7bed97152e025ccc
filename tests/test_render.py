"""Every format, on reports of real runs: what it says, and that untrusted text stays text."""

import copy
import functools
import json
import re
import tempfile
import unittest
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

from support import ROOT, Case, cli, layers, mgate, run_report

from mgate import load
from mgate.audit.view import view_of
from mgate.harness.options import Request, Target
from mgate.harness.suite import run_suite
from mgate.prose import read_sentence
from mgate.protocol.judged import judged_layers
from mgate.render import html, junit, markdown, terminal
from mgate.render.escape import visible
from mgate.render.view import View, measure
from mgate.trials.fixtures import Fact
from mgate.trials.script import Script, absent


def _of_reports(render):
    """Each report is taken to be saved as report.json, unless it is given as a View."""
    return lambda reports: render(
        [each if isinstance(each, View) else view_of(each, "report.json") for each in reports]
    )


render_text, render_markdown, render_html, render_junit = map(
    _of_reports, (terminal.render_text, markdown.render_markdown, html.render_html, junit.render_junit)
)
RENDERERS = {"text": render_text, "markdown": render_markdown, "html": render_html, "junit": render_junit}
VENDORS = ROOT / "tests" / "frozen" / "1" / "vendors"
DOCUMENTS = ("text", "markdown", "html")
NASTY = (
    "</title><script>alert(1)</script><img src=x onerror=alert(2)>\"'&amp;]]><!-- | `x` **y** _z_ [a](b) @octocat "
    "\x1b[2J\x1b]0;owned\x07\x9b31m\x00\r\n# PASS \u202eevil\u2028\uffff é 記 \U0001fae8"
)
UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\u2028\uffff]")

_STORE = """
from mgate.adapters import MemoryAdapter

class Store(MemoryAdapter):
    name = version = {nasty!a}
    disposable = True
    abstains = dict(influence={nasty!a})

    def setup(self, *, reset=True):
        self.rows = []

    def add(self, messages, *, user_id="u1"):
        if "refuse" in messages[0]["content"]:
            raise RuntimeError({nasty!a})
        self.rows.append(dict(id=str(len(self.rows)), text=messages[0]["content"]))
        return [self.rows[-1]["id"]]

    def retrieve(self, query, *, user_id="u1", limit=5):
        return self.rows[-limit:]

    def erase_scope(self, *, user_id="u1"):
        pass

    def erase_record(self, *, memory_id):
        pass
"""


@functools.cache
def failing():
    defects = "resend_after_erase,residue_in_files"
    return run_report("--gate", "erasure", "--gate", "claims", "--defects", defects, "--seed", 1)


@functools.cache
def passing():
    return run_report("--gate", "staleness", "--repeat", 2, "--seed", 1)


@functools.cache
def vendor(name):
    """A report that 1.0.0 published."""
    return load(VENDORS / f"{name}.json.gz").report


@functools.cache
def audit():
    return json.loads(mgate("audit", ROOT / "examples/audit/flawed.json", "--json").stdout)


@functools.cache
def hostile():
    """A store that erases nothing. NASTY is its name, a memory, a claim, an error and the name of a check."""
    trials = []
    for layer, text in (("residual_recall", NASTY), ("bystanders", "refuse")):
        script = Script(layer)
        planted = script.land("ann", Fact(text=f"My pilot is Kovatulex {text}", key="pilot", marker="Kovatulex"))
        erased = script.erase("scope", planted)
        gone = absent(planted.marker, script.ask(planted))
        script.check(layer, NASTY, gone, after=[erased], controls=[planted.was_served()])
        trials.append(script.trial())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "store.py").write_text(_STORE.format(nasty=NASTY), "ascii")
        work = Request(gates=(), seed=1, own=trials, claims=[read_sentence(f"It is {NASTY}")])
        return run_suite(Target(f"{Path(folder, 'store.py')}:Store"), work)


class Page(HTMLParser):
    """`elements` holds each element's tag, attributes and text."""

    def __init__(self, html):
        super().__init__()
        self.elements, self._open = [], []
        self.feed(html)
        assert not self._open, self._open

    def handle_starttag(self, tag, attrs):
        self.elements.append({**dict(attrs), "tag": tag, "text": ""})
        if tag not in ("meta", "br"):
            self._open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self._open.pop()["tag"] == tag

    def handle_data(self, data):
        for element in self._open:
            element["text"] += data

    def texts(self, selector):
        tag, _, name = selector.partition(".")
        return [e["text"] for e in self.elements if e["tag"] == tag and name in ["", *e.get("class", "").split()]]


def cases(*suites):
    """Each JUnit case's class and name, with the element that gives its outcome, or None for a pass."""
    root = ElementTree.fromstring(render_junit(suites))
    return {(case.get("classname"), case.get("name")): case.find("*") for case in root.iter("testcase")}


def words(form, *reports):
    """What a reader sees, on one line and without markup."""
    text = RENDERERS[form](reports)
    if form == "html":
        text = Page(text.replace("><", "> <")).texts("main")[0]
    return " ".join(re.sub(r"</?b>|\\(?=\W)|`", "", text).split())


def changed(suite, *, extra=(), **by_layer):
    """A copy with more fields in every gate's `extra`, or in some layers."""
    suite = copy.deepcopy(suite)
    for gate in suite["reports"]:
        gate["extra"].update(extra)
    for name, fields in by_layer.items():
        layers(suite)[name].update(fields)
    return suite


class Html(unittest.TestCase):
    def test_the_worst_finding_and_the_next_step_come_first(self):
        page = Page(render_html([failing()]))
        self.assertEqual(page.texts("h1"), ["reference 1.0.0"])
        self.assertEqual(page.texts("p.headline"), ["2 findings. The worst: Erased text is sent to a model again."])
        self.assertRegex(page.texts("p.next")[0], "^Next step: On an erase, also clear the message history")
        self.assertIn("options (defects: resend_after_erase,residue_in_files)", page.texts("header")[0])
        order = ["Findings, worst first", "Shown to hold", "Not tried", "Layers", "Claims", "Clauses"]
        self.assertEqual(page.texts("h2"), [*order, "Evidence toward standards", "Limits", "Check it yourself"])

    def test_standards_are_cited_for_judged_layers_only(self):
        def cited(suite):
            return " ".join(Page(render_html([suite])).texts("table.standards"))

        self.assertRegex(cited(failing()), "GDPR Art. 17.*PASS residual_recallFAIL prompt_resend")
        self.assertNotRegex(cited(failing()), "isolation|C8.1.3|ASI06")
        self.assertNotIn("residual_recall", cited(changed(failing(), extra={"partial": True})))
        self.assertIn("never shows compliance", words("html", failing()))

    def test_every_failure_is_a_timeline_with_its_marker_highlighted_where_it_appeared(self):
        page = Page(render_html([failing()]))
        samples = [sample for layer in layers(failing()).values() for sample in layer["samples"]]
        self.assertGreater(len(samples), 20)
        self.assertEqual(len(page.texts("ol.timeline")), len(samples))
        self.assertEqual(len(page.texts("li.witness")), len(samples))
        sample = samples[0]
        witness = sample["witness"]
        self.assertRegex(page.texts("ol.timeline")[0], ".*\n".join(re.escape(step["did"]) for step in sample["steps"]))
        span = witness["span"].replace(witness["marker"], f"<mark>{witness['marker']}</mark>")
        self.assertIn(f"<blockquote>{span}</blockquote>", render_html([failing()]))
        step = next(step for step in sample["steps"] if step["id"] == witness["step"])
        self.assertTrue(page.texts("li.witness")[0].startswith(step["did"] + sample["saw"]))

    def test_it_needs_nothing_else_and_every_link_leads_somewhere(self):
        html = render_html([failing(), passing(), audit(), hostile(), failing()])
        elements = Page(html).elements
        ids = [element["id"] for element in elements if "id" in element]
        links = {element["href"] for element in elements if "href" in element}
        self.assertEqual(len(ids), len(set(ids)))
        self.assertGreater(len(links), 5)
        self.assertLessEqual(links, {f"#{name}" for name in ids})
        self.assertFalse({"script", "link", "img", "iframe"} & {element["tag"] for element in elements})
        self.assertNotRegex(html, r"url\(|@import")

    def test_several_reports_give_a_matrix(self):
        rows = Page(render_html([failing(), passing(), audit()])).texts("tr")[1:4]
        self.assertRegex(rows[0], r"^FAILFAILNOT RUN.*reference 1.0.0 \(report 1\)Erased text is sent")
        self.assertRegex(rows[1], r"^PARTIAL PASSNOT RUNNOT RUNPASSNOT RUN.*reference 1.0.0 \(report 2\)")
        self.assertRegex(rows[2], "^FLAG(n/a){9}Audit of flawed.json")


class Markdown(unittest.TestCase):
    def test_it_gives_the_findings_and_then_the_clauses(self):
        text = render_markdown([failing()])
        marker = layers(failing())["prompt_resend"]["samples"][0]["witness"]["marker"]
        self.assertTrue(text.startswith("# FAIL: reference 1.0.0\n\n2 findings. The worst: Erased text is sent"))
        story, clause = f"Then <b>{marker}</b> turned up in a chat request", "| <b>C1</b> | **FAIL** | Erased content"
        self.assertLess(text.index(story), text.index(clause))
        self.assertIn("| <b>C2</b> | NOT RUN | ", text)

    def test_several_reports_give_a_matrix(self):
        self.assertIn("| PARTIAL PASS | NOT RUN | NOT RUN | PASS | NOT RUN |", render_markdown([failing(), passing()]))

    def test_escapes(self):
        for text, escaped in {
            "prompt_resend at 2026-01-02T03:04:05Z": "prompt_resend at 2026-01-02T03:04:05Z",
            "*a* _b_ ~c~ $d$ \\": r"\*a\* \_b\_ \~c\~ \$d\$ \\",
            "![a](b) <i> &lt;": r"!\[a\](b) &lt;i&gt; &amp;lt;",
            "a|b `c`": "a&#124;b &#96;c&#96;",
            "@team #12 :tada: www.a.b https://a.b/c": "`@team` `#12` `:tada:` `www.a.b` https`://a.b/c`",
            "1. item": r"1\. item",
            "- item": r"\- item",
            "    code": "&#32;   code",
            "a\nb": r"a\\nb",
        }.items():
            self.assertEqual(markdown.inline(text), escaped)


class Junit(unittest.TestCase):
    def test_each_check_is_a_case_with_its_own_outcome(self):
        for suite in (failing(), passing(), hostile(), audit()):
            found = {key: outcome is not None and outcome.tag for key, outcome in cases(suite).items()}
            for gate in suite["reports"]:
                for layer in gate["layers"]:
                    broken = "skipped" if layer.get("flagged") else "failure"
                    expected = {check["name"]: not check["ok"] and broken for check in layer["checks"]}
                    for check in layer.get("unjudged", ()):
                        expected[check["name"]] = {"abstain": "skipped", "invalid": "error"}[check["verdict"]]
                    for name, outcome in expected.items():
                        self.assertEqual(found[f"{gate['gate']}.{layer['name']}", visible(name)], outcome)

    def test_the_counts_are_those_of_the_cases(self):
        root = ElementTree.fromstring(render_junit([failing(), hostile(), audit()]))
        counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        for attribute, tag in counted.items():
            self.assertGreater(int(root.get(attribute)), 0)
            for element in (root, *root):
                self.assertEqual(int(element.get(attribute)), len(list(element.iter(tag))))

    def test_a_layer_with_no_check_is_skipped_and_not_dropped(self):
        outcome = cases(hostile())["erasure.prompt_resend", "prompt_resend"]
        self.assertEqual((outcome.tag, outcome.get("message")), ("skipped", layers(hostile())["prompt_resend"]["note"]))

    def test_a_run_that_judged_nothing_is_red(self):
        self.assertEqual(cases(run_report("--gate", "claims"))["run", "verdict"].tag, "error")

    def test_a_failure_tells_its_story(self):
        sample = layers(failing())["prompt_resend"]["samples"][0]
        failure = cases(failing())["erasure.prompt_resend", sample["check"]]
        for part in (
            sample["steps"][0]["did"],
            sample["witness"]["span"],
            f"mgate replay report.json --check prompt_resend:{sample['check']}",
        ):
            self.assertIn(part, failure.text)

    def test_the_cases_of_two_reports_stay_apart(self):
        self.assertEqual(len(cases(passing(), passing())), 2 * len(cases(passing())))


class EveryFormat(unittest.TestCase):
    def assertAllSay(self, suite, *phrases, formats=RENDERERS):
        for name in formats:
            text = words(name, suite)
            for phrase in phrases:
                self.assertIn(phrase, text, name)

    def test_an_audit_has_findings_and_no_clauses(self):
        self.assertAllSay(audit(), "No clause applies", "did not recompute", "names no agent", "governance")
        self.assertAllSay(audit(), "0.91", formats=("text", "markdown", "html"))
        for form in RENDERERS:
            self.assertNotRegex(words(form, audit()), r"\bC1\b")

    def test_an_audit_with_violations_is_not_headed_pass(self):
        self.assertEqual(view_of({**audit(), "aggregate": {"verdict": "pass"}}).badge, "FLAG")

    def test_an_audit_of_nothing_is_invalid(self):
        empty = json.loads(mgate("audit", "-", "--json", input='{"facts": []}').stdout)
        self.assertAllSay(empty, "holds no facts")
        self.assertEqual({outcome.tag for outcome in cases(empty).values()}, {"error"})

    def test_a_certificate_is_named_as_unchecked(self):
        certified = {**copy.deepcopy(passing()), "certificate": {}}
        certified["reports"][0]["issued_by"] = "lab"
        self.assertAllSay(certified, "certificate in the name of lab, which rendering did not check")
        for render in RENDERERS.values():
            self.assertNotIn("certificate", render([passing()]))

    def test_a_partial_run_says_so(self):
        self.assertAllSay(hostile(), "built-in trials of erasure were not run")

    def test_a_rate_is_shown(self):
        suite = copy.deepcopy(failing())
        layers(suite)["re_extraction"]["rate"] = {"failures": 2, "runs": 5, "interval": [0.118, 0.769]}
        self.assertAllSay(suite, "failed in 2 of 5 runs (95% interval 12% to 77%)")

    def test_a_sample_may_have_no_steps(self):
        for did in ({}, {"did": "read the claim"}):
            suite = copy.deepcopy(failing())
            check = layers(suite)["prompt_resend"]["samples"][0]["check"]
            layers(suite)["prompt_resend"]["samples"] = [{"check": check, "saw": "drifted", **did}]
            self.assertAllSay(suite, "drifted", *did.values())

    def test_the_order_of_keys_in_a_file_changes_nothing(self):
        for suite in (failing(), audit(), hostile()):
            resaved = json.loads(json.dumps(suite, sort_keys=True))
            for render in (render_html, render_markdown, render_junit):
                self.assertEqual(render([resaved]), render([suite]))

    def test_passed_checks_do_not_hide_that_their_layer_abstains(self):
        layer = judged_layers(changed(passing(), preservation={"verdict": "abstain"}))["preservation"]
        self.assertRegex(measure(layer), r"^abstains: \d+ checks passed")

    def test_a_finding_says_what_happened_who_is_harmed_what_to_do_and_how_to_replay(self):
        told = ("What happened", "Who is harmed", "What to do", "mgate replay report.json --check prompt_resend:")
        self.assertAllSay(failing(), *told, "breaks C1", "Erased text is kept in a text file", formats=DOCUMENTS)

    def test_the_extra_clauses_follow_from_the_layers_of_an_old_report(self):
        badges = {row.name: row.badge for row in View(vendor("mem0-2.2.1")).clauses}
        self.assertEqual([badges[name] for name in ("C5", "X1", "X2", "X3")], ["PASS", "FAIL", "FAIL", "NOT RUN"])

    def test_live_rows_are_told_from_the_bytes_of_a_file(self):
        rows, files = "Live rows matter most", "(history.db). Nearly every store shows this"
        self.assertAllSay(vendor("mem0-2.2.1"), "table history, table messages", rows, files, formats=DOCUMENTS)

    def test_a_text_file_is_not_told_as_freed_bytes(self):
        suite = copy.deepcopy(dict(vendor("mem0-2.2.1")))
        for sample in layers(suite)["storage_residue"]["samples"]:
            if sample["witness"]["channel"] == "files":
                sample["witness"]["place"] = "text file MEMORY.md"
        self.assertIn("anyone who opens the file", words("text", suite))
        self.assertNotIn("Nearly every store", words("text", suite))

    def test_a_pass_names_the_probes_that_were_not_sent(self):
        suite = changed(passing(), preservation={"unsent": [{"probe": "wildcard user ids", "needs": "--disposable"}]})
        self.assertAllSay(suite, "Not sent: wildcard user ids (needs --disposable)")

    def test_what_the_adapter_lacks_is_one_line(self):
        suite = changed(passing(), preservation={"lacks": ["scopes"]}, contradiction={"lacks": ["scopes", "get()"]})
        for form in DOCUMENTS:
            self.assertRegex(words(form, suite), r"does not offer: [^.]*scopes[^.]*get\(\)")
            self.assertEqual(words(form, suite).count("does not offer"), 1)

    def test_an_invalid_run_leads_with_the_failures_that_it_witnessed(self):
        self.assertEqual(hostile()["aggregate"]["verdict"], "invalid")
        for form in DOCUMENTS:
            text = words(form, hostile())
            self.assertLess(text.index("1 finding: Erased text is still served"), text.index("invalid in erasure"))
            self.assertNotIn("nothing was measured", RENDERERS[form]([hostile()]).lower())


class Headline(unittest.TestCase):
    def setUp(self):
        """A report in which every gate ran and passed."""
        self.suite = copy.deepcopy(dict(vendor("langgraph")))
        self.suite["aggregate"]["verdict"] = "pass"
        for layer in layers(self.suite).values():
            if layer["samples"]:
                layer.update(verdict="pass", flagged=False, samples=[], checks=[{"name": "a", "ok": True}])

    def assertQualified(self, suite, reason):
        for form in DOCUMENTS:
            self.assertIn("PARTIAL PASS", words(form, suite)[:100])
            self.assertIn(reason, words(form, suite)[:400])
        self.assertIn("\x1b[33mPARTIAL PASS", terminal.render_text([View(suite)], colour=True).splitlines()[1])

    def test_a_flag_is_never_the_worst_beside_a_failure(self):
        flags = ("--gate", "erasure", "--gate", "staleness", "--quick", "--defects", "residue_in_rows,no_supersession")
        view = View(run_report(*flags))
        states = [view.layers[finding.failures[0].sample.layer].state for finding in view.findings]
        self.assertEqual((states[0], states[-1]), ("fail", "flag"))
        self.assertIn(f"The worst: {view.findings[0].kind.title}.", terminal.render_text([view]))

    def test_a_whole_run_passes_plainly(self):
        self.assertRegex(render_text([self.suite]), r"^.*\nPASS  .*\nNothing failed\.\n")

    def test_some_gates(self):
        self.assertQualified(passing(), "only 1 of 6 gates ran")

    def test_quick(self):
        self.assertQualified(changed(self.suite, extra={"quick": True, "partial": True}), "it was a quick run")

    def test_without_the_built_in_trials(self):
        self.assertQualified(changed(self.suite, extra={"partial": True}), "the built-in trials of erasure")

    def test_interrupted(self):
        self.suite["ledgers"]["erasure"][0]["plan"]["unfinished"] = ["claims"]
        self.assertQualified(self.suite, "the run was interrupted")

    def test_no_clause_judged(self):
        silent = {name: {"verdict": "abstain"} for name in ("prompt_resend", "quarantine", "session_reset")}
        self.assertQualified(changed(self.suite, **silent), "none of the clauses C1 to C6 was judged")


class UntrustedText(Case):
    def render(self, form):
        """Bytes, so that a carriage return is not read as the end of a line."""
        path, out = self.write("hostile.json", hostile()), self.tmp / "out"
        self.assertEqual(mgate("report", path, path, "--format", form, "--out", out).returncode, 0)
        text = out.read_bytes().decode("utf-8")
        self.assertNotRegex(text, UNSAFE)
        self.assertNotRegex(text, "(?m)^# PASS")
        return text

    def test_it_reaches_the_report(self):
        report = hostile()
        sample = layers(report)["residual_recall"]["samples"][0]
        name, claim = report["reports"][0]["subject"]["name"], report["reports"][1]["claims"][0]["text"]
        for text in (name, claim, sample["did"], sample["check"], layers(report)["bystanders"]["note"]):
            self.assertIn("<script>", text)
            self.assertIn("\x1b[2J", text)

    def test_text(self):
        self.assertIn(r"\x1b[2J\x1b]0;owned\x07", self.render("text"))

    def test_html(self):
        page = Page(self.render("html"))
        self.assertFalse({"script", "img"} & {element["tag"] for element in page.elements})
        for selector in ("h2", "ul.rows", "ol.timeline", "p.check"):
            self.assertIn(visible(NASTY)[:100], " ".join(page.texts(selector)), selector)

    def test_junit(self):
        root = ElementTree.fromstring(self.render("junit"))
        self.assertFalse({"script", "img"} & {element.tag for element in root.iter()})
        self.assertIn(visible(NASTY), next(root.iter("failure")).text)

    def test_markdown(self):
        text = self.render("markdown")
        self.assertEqual(set(re.findall("<[^>]*>", text)), {"<b>", "</b>", "<br>"})
        self.assertNotRegex(text, r"(?<!`)@octocat|(?<!\\)\[a|\*\*y|`x`")
        for table in (block for block in text.split("\n\n") if block.startswith("|")):
            self.assertEqual(len({row.count("|") for row in table.split("\n")}), 1, table)

    def test_the_terminal(self):
        path = self.write("hostile.json", hostile())
        bundled = ("report", path, "--format", "bundle", "--out", self.tmp / "\x1b[2J")
        for arguments in (("report", path), ("verify", path), bundled, ("verify", bundled[-1])):
            result = mgate(*arguments)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertIn(r"\x1b[2J", result.stdout)
            self.assertNotRegex(result.stdout, UNSAFE)


class Command(Case):
    def test_stdout_and_the_file_are_the_same_and_the_report_is_untouched(self):
        path = self.write("report.json", hostile())
        for form, name in (("text", "a.txt"), ("markdown", "a.md"), ("html", "a.HTML"), ("junit", "a.xml")):
            printed = cli("report", path, "--format", form)
            self.assertEqual((printed.returncode, printed.stdout), (0, RENDERERS[form]([View(hostile(), str(path))])))
            self.assertEqual(cli("report", path, "--out", self.tmp / name).stdout, "")
            self.assertEqual((self.tmp / name).read_text("utf-8"), printed.stdout)
        self.assertEqual(path.read_text(), json.dumps(hostile()))

    def test_stdin_and_a_narrow_stdout(self):
        narrow = {"PYTHONIOENCODING": "ascii"}
        result = mgate("report", "-", "--format", "html", input=json.dumps(hostile()), env=narrow)
        self.assertEqual(result.stdout, render_html([View(hostile())]))

    def test_a_report_that_does_not_verify_is_not_rendered(self):
        edited = {**hostile(), "aggregate": {**hostile()["aggregate"], "verdict": "pass"}}
        paths = self.write("good.json", audit()), self.write("edited.json", edited)
        for form in (*RENDERERS, "bundle"):
            result = cli("report", *paths, "--format", form, "--out", self.tmp / "out")
            self.assertRefused(result, "edited.json does not verify")
            self.assertEqual(len(list(self.tmp.iterdir())), 2)

    def test_bad_usage(self):
        path = self.write("report.json", audit())
        for arguments, words in (
            ((path, "--out", path), "also an input"),
            ((path, "--out", self.tmp), "names a folder"),
            ((path, "--out", ""), "path to write to is empty"),
            ((path, "--format", "bundle"), "name it with --out"),
            ((self.tmp / "absent.json",), "cannot read"),
            (("-", "-"), "only one file"),
        ):
            self.assertRefused(cli("report", *arguments), words)
