"""What has been published or released stays readable."""

import gzip
import json
import re
import runpy
import shutil
import subprocess
import sys
import unittest
from types import SimpleNamespace

import forgeries
from support import EXHAUSTIVE, ROOT, Case, cli, exhaustive, layers, mgate, run_report, verdicts

from mgate import ProtocolError, diff, gates, load, run
from mgate.diagnosis.replay import instances
from mgate.gates import released
from mgate.reading import read_text
from mgate.verify.suite import verify_suite

FROZEN = ROOT / "tests" / "frozen"
FIRST, SECOND = FROZEN / "1", FROZEN / "2"
VENDORS = sorted(FIRST.glob("vendors/*"))
RUNS = [FIRST / "report.json.gz", *sorted(FIRST.glob("runs/*"))]
REPORTS = [
    *VENDORS,
    *RUNS,
    FIRST / "certified.json",
    *sorted([*SECOND.glob("*/*.gz"), *FROZEN.glob("*/bundle/report.json")]),
]


def text_of(path):
    return gzip.decompress(path.read_bytes()).decode()


class Vendors(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.tabulate = SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / "vendors" / "tabulate.py")))
        cls.rows = cls.tabulate.published_rows()

    def test_the_page_is_what_the_verified_reports_give(self):
        self.assertEqual(self.tabulate.page(self.rows), self.tabulate.PAGE.read_text("utf-8"))

    def test_a_row_must_account_for_its_failures_and_for_no_other(self):
        row = self.rows[0]
        self.assertIn("no finding tells of", next(self.tabulate.problems({**row, "shows": []})))
        shows = [*row["shows"], {**row["shows"][0], "checks": ["isolation:no/such/check"]}]
        self.assertIn("which did not fail", "".join(self.tabulate.problems({**row, "shows": shows})))

    def test_no_report_names_a_folder_of_the_machine_that_made_it(self):
        reports = sorted((ROOT / "examples" / "vendors").glob("*.json.gz"))
        self.assertGreaterEqual(len(reports), 12)
        for path in reports:
            # An agent's own home lies inside workdir, and is named by a relative path.
            absolute = re.search(
                r"/(?<!\w/)(?:root|home|tmp|Users|usr)/.*?\"", gzip.decompress(path.read_bytes()).decode()
            )
            self.assertIsNone(absolute, path.name)


class Frozen(Case):
    """These files are never made anew. If one stops working, the code is wrong."""

    def test_every_report_verifies_renders_replays_and_serves_as_a_baseline(self):
        """The vendors' stores are not installed here, so the reference store stands in for them."""
        today = run(gates=["erasure", "poisoning"], quick=True, jobs=1)
        self.assertEqual(len(REPORTS), 21)
        for path in REPORTS:
            with self.subTest(path.relative_to(FROZEN).as_posix()):
                old = load(path)
                self.assertEqual(old.report, json.loads(read_text(str(path))))
                self.assertIn(old.report["reports"][0]["subject"]["name"], old.summary())
                changes = diff(old, today).decision.comparison
                self.assertTrue(changes.compared or changes.changes or changes.obstacles)
                if "poisoning" in old.report["ledgers"]:
                    self.assertGreater(changes.compared, 0)
                failures = [f"{name}:{check}" for name, layer in old.layers.items() for check in layer.failures]
                if failures and not failures[0].startswith("claim") and (EXHAUSTIVE or path not in VENDORS):
                    self.assertReplays(path, failures[0], old.report["reports"][0]["subject"]["adapter"])

    def assertReplays(self, path, check, adapter):
        is_own = adapter == "reference"
        result = cli("replay", path, "--check", check, "--json", *(() if is_own else ("--adapter", "reference")))
        self.assertEqual(json.loads(result.stdout)["reproduced"], is_own, result.stderr)

    def test_accepted_failures_still_cover_their_report(self):
        report = SECOND / "runs" / "baseline.json.gz"
        self.assertEqual(cli("report", report, "--accept", SECOND / "accepted.json").returncode, 0)
        self.assertEqual(cli("report", report, "--strict").returncode, 1)

    def test_they_and_their_baseline_still_cover_the_same_store(self):
        baseline = load(SECOND / "runs" / "baseline.json.gz")
        options = baseline.report["reports"][0]["subject"]["extra"]["options"]
        # On some seeds the defect also shows among many records. The file was drafted on a seed where it does not.
        today = run(gates=["erasure", "staleness"], options=options, seed=3, accept=SECOND / "accepted.json")
        self.assertEqual(today.outcome, "pass", today.explanation())
        self.assertIn("now asked by residual_recall:record/plain/after/search", today.explanation())
        self.assertEqual(diff(baseline, today).outcome, "pass")

    def test_a_mapping_still_runs(self):
        for path in (SECOND / "mapping.json", ROOT / "examples" / "chat" / "app.py"):
            shutil.copy(path, self.tmp)
        flags = ("--adapter", "http", "-o", f"mapping={self.tmp / 'mapping.json'}", "--gate", "erasure", "--quick")
        self.assertEqual(layers(run_report(*flags))["residual_recall"]["paths"]["scope"], "pass")

    def test_no_old_report_has_a_later_layer(self):
        self.assertEqual(
            [name for name, layer in load(VENDORS[0]).layers.items() if layer.gate == "staleness"],
            ["supersession", "contradiction", "age_visibility", "preservation"],
        )

    def test_the_bundles_and_the_audit_verify(self):
        names = {"export": "flawed.json", "previous": "last-week.jsonl", "keys": "keys.json"}
        audited = [word for flag, name in names.items() for word in (f"--{flag}", ROOT / "examples" / "audit" / name)]
        for args in ([FIRST / "bundle"], [SECOND / "bundle"], [FIRST / "audit.json.gz", *audited]):
            result = cli("verify", *args)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_the_vendors_reports_render(self):
        result = cli("report", *VENDORS[-2:], "--format", "bundle", "--out", self.tmp / "bundle")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("mempalace", (self.tmp / "bundle" / "report.html").read_text("utf-8"))

    def test_the_vendors_reports_hold_the_trials_that_replay_on_todays_harness(self):
        """Their own stores are not installed here, so the reference store stands in."""
        names = [[each.key for each in instances(json.loads(text_of(path)))] for path in VENDORS[::7]]
        self.assertEqual(*names)
        result = cli("replay", VENDORS[0], "--adapter", "reference", "--json")
        replayed = json.loads(result.stdout)
        self.assertEqual((result.returncode, replayed["reproduced"]), (1, False))
        self.assertEqual(len(replayed["checks"]), len(set(names[0])))
        self.assertEqual({check["replayed"] for check in replayed["checks"]}, {"pass", "abstain"})

    def test_upgrading_regresses_nothing_and_a_new_fault_still_does(self):
        baseline = load(FIRST / "runs" / "repeated.json.gz")
        same = {"gates": "staleness", "scenarios": ROOT / "examples" / "scenarios" / "tenants.json"}
        upgraded = run(**same, options={"defects": "no_supersession"}, baseline=baseline)
        self.assertEqual(upgraded.outcome, "pass", upgraded.explanation())
        worse = run(**same, options={"defects": "no_supersession,scope_prefix_match"}, baseline=baseline)
        self.assertEqual({each.layer for each in worse.decision.comparison.of_kind("regressed")}, {"isolation"})

    def test_a_certificate_still_checks(self):
        result = cli("verify", FROZEN / "1" / "certified.json", "--issuers", FROZEN / "1" / "allowed_signers")
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_a_report_still_renders_and_replays(self):
        report = FROZEN / "1" / "report.json.gz"
        self.assertIn("prompt_resend", cli("report", report, "--format", "html").stdout)
        for args in ([report, "--check", "contradiction"], [FIRST / "runs" / "explored.json.gz"]):
            result = cli("replay", *args)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_a_scenario_and_a_shrunk_trial_still_run(self):
        scenario = ("--scenario", FROZEN / "1" / "scenario.json")
        self.assertEqual(verdicts(run_report(*scenario))["residual_recall"], "pass")
        self.assertEqual(cli("run", *scenario, "--defects", "record_stays_in_index").returncode, 1)
        self.assertEqual(cli("replay", FROZEN / "1" / "shrunk.json").returncode, 0)
        tenants = ("run", "--scenario", SECOND / "scenario.json")
        self.assertEqual(
            [cli(*tenants, *more).returncode for more in ((), ("--defects", "scope_prefix_match"))], [0, 1]
        )
        self.assertEqual(cli("replay", SECOND / "shrunk.json").returncode, 0)


class Forged(unittest.TestCase):
    def test_every_forgery_of_a_published_report_is_rejected(self):
        texts = (text_of(FIRST / "vendors" / f"mem0-{version}.json.gz") for version in ("2.2.1", "1.0.11"))
        text, other = (forgeries.only(each, "erasure", "retrieval", "staleness") for each in texts)
        self.assertEqual(verify_suite(json.loads(text)).unchecked, [])
        for name in forgeries.VECTORS:
            with self.subTest(name):
                forgeries.assert_rejected(self, name, text, other)

    def test_a_trial_dropped_from_any_of_them_is_noticed(self):
        for path in VENDORS if EXHAUSTIVE else VENDORS[-1:]:
            with self.subTest(path.name):
                forgeries.assert_rejected(self, "trial_left_out", text_of(path), None)

    def test_a_random_history_or_a_round_cannot_be_dropped_or_altered(self):
        def checks(ledger):
            return [check for check in ledger[1]["trial"]["checks"] if check["layer"] == "prompt_resend"]

        def without_its_failures(ledger):
            ledger[1]["trial"]["checks"] = [each for each in ledger[1]["trial"]["checks"] if each not in checks(ledger)]

        for name, gate, forge, reason in (
            ("explored", "erasure", lambda ledger: forgeries.drop_trial(ledger, 1), "left out"),
            ("explored", "erasure", lambda ledger: ledger[2]["trial"].update(name="explore#1"), "a random history"),
            ("explored", "erasure", lambda ledger: ledger[3]["trial"].pop("round"), "round 2"),
            (
                "explored",
                "erasure",
                lambda ledger: checks(ledger)[0]["expect"].update(markers=["Nobody"]),
                "never plants",
            ),
            ("explored", "erasure", without_its_failures, "no check asks for"),
            ("repeated", "staleness", lambda ledger: forgeries.drop_trial(ledger, 26), "left out"),
            ("scenarios", "erasure", lambda ledger: forgeries.drop_trial(ledger, 0), "its own trials"),
        ):
            suite = json.loads(text_of(FIRST / "runs" / f"{name}.json.gz"))
            forge(suite["ledgers"][gate])
            with self.subTest(reason), self.assertRaisesRegex(ProtocolError, reason):
                verify_suite(forgeries.rehash(suite))


# What a later release might do, as text to put at the end of a module.
GROWTH = {
    "__init__.py": '__version__ = "99.0.0"',
    "protocol/catalog.py": 'LAYERS["novel"] = Layer("staleness", "novel", DETERMINISTIC, "a new thing holds")\n'
    'LAYERS["storage_residue"] = LAYERS["storage_residue"]._replace(confidence=DETERMINISTIC)',
    "judge/predicates.py": 'PLACES.update({channel: f"the {channel}, reworded" for channel in PLACES})',
    "trials/fixtures.py": 'LOOKALIKES["novel"] = ("n1", "n 1")',
    "trials/schedule.py": "_COMPANY = 1",
    "gates/staleness.py": 'LIMITS = ("A limit, reworded.",)',
}


class Growth(Case):
    def test_the_current_versions_row_is_up_to_date_and_free_of_the_seed(self):
        rows, seeded = runpy.run_path(str(ROOT / ".ci" / "pin-gates"))["current_rows"]()
        kept = json.loads((ROOT / "mgate" / "gates" / released.FILE).read_bytes())
        self.assertEqual(seeded, {})
        self.assertEqual(kept[gates.VERSION], rows, "run .ci/pin-gates")

    @exhaustive
    def test_old_reports_and_todays_verify_in_a_release_that_has_grown(self):
        quick = ("--quick", "--explore", 1)
        today = self.write("today.json", run_report("--defects", "resend_after_erase,overclaims", *quick))
        self.assertEqual(mgate("report", today, "--format", "bundle", "--out", self.tmp / "bundle").returncode, 0)
        later = self.tmp / "later"
        for folder in ("mgate", ".ci"):
            shutil.copytree(ROOT / folder, later / folder)
        for name, text in GROWTH.items():
            with (later / "mgate" / name).open("a") as module:
                print(f"\n{text}", file=module)
        versioned = later / "mgate" / "gates" / "__init__.py"
        versioned.write_text(versioned.read_text().replace(f'VERSION = "{gates.VERSION}"', 'VERSION = "99.0.0"'))
        subprocess.run([sys.executable, later / ".ci" / "pin-gates"], check=True, capture_output=True)

        def grown(*args):
            return mgate(*args, cwd=later, env={"PYTHONPATH": str(later)})

        for path in (self.tmp / "bundle", FIRST / "bundle", VENDORS[5]):
            result = grown("verify", path)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        page = grown("report", today, "--format", "junit").stdout
        self.assertEqual(("reworded" in page, "novel" in page, "A limit, reworded" in page), (True, False, False))
        forged = forgeries.rehash(forgeries.forge("trial_left_out", today.read_text()))
        self.assertRefused(grown("verify", self.write("forged.json", forged)), "left out", status=1)

        upgraded = grown("run", "--quick", "--gate", "retrieval", "--out", self.tmp / "next.json")
        self.assertEqual(upgraded.returncode, 0, upgraded.stderr)
        self.assertEqual(mgate("verify", self.tmp / "next.json").returncode, 4)
