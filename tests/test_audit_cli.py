"""`mgate audit` as it is used, and what it takes to get a forged audit past `verify`."""

import copy
import hashlib
import json
import os
import random
import re
import shlex
import subprocess
import sys
import unittest

from support import ROOT, Case, command, environment, mgate
from test_audit_scores import AUTHORITIES, fact

from mgate import InputError, ProtocolError
from mgate.audit.checking import check_audit
from mgate.audit.report import audit_report
from mgate.audit.signatures import message, sign
from mgate.protocol.ledger import chain
from mgate.protocol.report import gate_digest
from mgate.protocol.seal import seal
from mgate.verify.suite import load_report

EXAMPLES = ROOT / "examples" / "audit"
FLAWED, KEYS, PREVIOUS = (EXAMPLES / name for name in ("flawed.json", "keys.json", "last-week.jsonl"))
SIDE = ("--keys", KEYS, "--previous", PREVIOUS)
SCORES = [0.9091, 0.75, 0.6667, 0.0, 0.75, 0.9091]


def audited(*args, **options):
    result = mgate("audit", "--json", *args, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def scores(suite):
    return list(suite["reports"][0]["extra"]["scores"].values())


class Audit(Case):
    def test_the_flawed_example(self):
        out, listed = self.tmp / "report.json", self.tmp / "violations.jsonl"
        result = mgate("audit", FLAWED, *SIDE, "--out", out, "--violations", listed)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        suite = json.loads(out.read_text("utf-8"))
        report = suite["reports"][0]
        self.assertEqual(scores(suite), SCORES)
        self.assertEqual(report["subject"]["version"], "sha256:" + hashlib.sha256(FLAWED.read_bytes()).hexdigest())
        self.assertEqual({layer["confidence"] for layer in report["layers"]}, {"observational"})
        items = [json.loads(line) for line in listed.read_text("utf-8").splitlines()]
        self.assertEqual(
            [(item["kind"], item["fact_id"]) for item in items if not item["scored"]],
            [
                ("BACKDATED_OVERWRITE", "m10"),
                ("DANGLING_OVERWRITE", "m12"),
                ("UNAUTHORISED_DEMOTION", "m08"),
                ("NOT_A_TIME", "m11"),
                ("BAD_SIGNATURE", "m06"),
                ("NO_KEY", "m11"),
                ("CHANGED", "m06"),
                ("REMOVED", "m05"),
            ],
        )
        self.assertEqual(len(items), 16)
        for item in items:
            self.assertIn(item["saw"], result.stdout)

        published = result.stdout + out.read_text("utf-8") + listed.read_text("utf-8")
        facts = json.loads(FLAWED.read_text("utf-8"))["facts"]
        for secret in [one["content"] for one in facts] + ["Mill Lane", "Monday", "example-", str(EXAMPLES)]:
            self.assertNotIn(secret, published)

    def test_every_violation_is_written_though_few_are_shown(self):
        export, listed = self.write("many.json", [fact(f"f{row}") for row in range(500)]), self.tmp / "all.jsonl"
        result = mgate("audit", export, "--violations", listed)
        self.assertIn("and 495 more", result.stdout)
        self.assertIn("no agent has an authority", result.stderr)
        self.assertEqual([json.loads(line)["record"] for line in listed.read_text().splitlines()], [*range(1, 501)])

    def test_stdin_with_authorities_from_a_file(self):
        text = "".join(json.dumps(one) + "\r\n" for one in json.loads(FLAWED.read_text("utf-8"))["facts"])
        self.assertEqual(scores(audited("-", "--authorities", EXAMPLES / "authorities.json", input=text)), SCORES)

    def test_a_file_of_authorities_replaces_the_exports_own(self):
        result = mgate("audit", FLAWED, "--json", "--authorities", self.write("none.json", []))
        self.assertEqual(scores(json.loads(result.stdout))[1], 0.0)
        self.assertIn("took the place", result.stderr)

    def test_fail_under(self):
        facts = [fact("a"), fact("b"), fact("c"), fact("d", session_id="")]
        export = self.write("export.json", {"facts": facts, "authorities": AUTHORITIES})
        self.assertEqual(mgate("audit", export, "--fail-under", "0.75").returncode, 0)
        self.assertRefused(mgate("audit", export, "--fail-under", "0.76"), "governance (0.75)", status=1)
        for bad in ("95", "nan", "high"):
            self.assertEqual(mgate("audit", export, "--fail-under", bad).returncode, 2)

    def test_no_facts_is_invalid(self):
        result = mgate("audit", self.write("empty.json", {"facts": []}), "--json", "--fail-under", "0.5")
        self.assertRefused(result, "no facts", status=3)
        self.assertEqual(json.loads(result.stdout)["aggregate"]["verdict"], "invalid")

    def test_bad_use_writes_nothing(self):
        export, out = self.write("export.json", FLAWED.read_bytes()), self.tmp / "out.json"
        for args, words in (
            ([self.write("cut.json", FLAWED.read_bytes()[:900]), "--out", out], ["cut.json: line 9"]),
            ([self.tmp / "absent.json", "--out", out], ["cannot read", "absent.json"]),
            ([self.tmp, "--out", out], ["cannot read"]),
            ([export, "--out", export], ["also an input"]),
            ([export, "--violations", export], ["also an input"]),
            ([export, "--out", out, "--violations", out], ["its own file"]),
            ([export, "--out", out, "--violations", self.tmp / "no" / "v.jsonl"], ["folder does not exist"]),
            (["-", "--previous", "-"], ["only one file"]),
            ([export, "--keys", self.write("keys.json", {"p": ""}), "--out", out], ["keys.json", "is empty"]),
            ([export, "--keys", self.write("list.json", ["secret"])], ["list.json", "expected an object"]),
            ([export, "--previous", self.write("old.json", [1]), "--out", out], ["old.json: record 1"]),
        ):
            with self.subTest(words):
                self.assertRefused(mgate("audit", *args), *words)
        self.assertFalse(out.exists())
        self.assertEqual(export.read_bytes(), FLAWED.read_bytes())

    def test_names_cannot_act_on_a_terminal_or_break_a_report(self):
        export, out = self.write("odd.json", [fact("\x1b[2J{0}\u202e\ud800é\n" + "x" * 5000)]), self.tmp / "out.json"
        result = mgate("audit", export, "--out", out, env={"PYTHONIOENCODING": "ascii"})
        self.assertIn(r'"\x1b[2J{0}\u202e\ud800\xe9\n', result.stdout)
        self.assertNotIn("x" * 300, out.read_text("utf-8"))
        self.assertEqual(mgate("verify", out, "--export", export).returncode, 0)

    @unittest.skipUnless(os.path.exists("/dev/full"), "needs /dev/full")
    def test_a_full_disk(self):
        self.assertRefused(mgate("audit", FLAWED, "--violations", "/dev/full"), "cannot write /dev/full")

    @unittest.skipUnless(sys.platform == "linux", "needs a cap on memory")
    def test_past_the_limits_the_refusal_needs_little_memory(self):
        import resource

        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))

        for start, filler, problem in (
            (b'[{"content": "', b"x", "limit of 4,000,000 characters"),
            (b'[{"content": ', b"[", "nested more than 64"),
            (b'[{"content": [', b"[],", "limit of"),
        ):
            with self.subTest(filler):
                export = self.write("huge.json", start + filler * 12_000_000)
                self.assertRefused(mgate("audit", export, preexec_fn=cap), problem)


class Verify(Case):
    @classmethod
    def setUpClass(cls):
        cls.sealed = audited(FLAWED)

    def verify(self, suite, *args, **options):
        return mgate("verify", self.write("report.json", suite), *args, **options)

    def resealed(self, change):
        """The audit with its ledger changed, and everything else derived anew from that."""
        ledger = copy.deepcopy(self.sealed["ledgers"]["audit"])
        change(ledger)
        ledger = chain(ledger)
        return seal([audit_report(ledger)], {"audit": ledger}, total_s=0, store_s=0)

    def test_with_and_without_the_export(self):
        self.assertEqual(self.verify(self.sealed, "--export", self.write("renamed", FLAWED.read_bytes())).returncode, 0)
        self.assertEqual(self.verify(self.sealed, "--export", "-", input=FLAWED.read_text("utf-8")).returncode, 0)
        result = self.verify(self.sealed)
        self.assertEqual(result.returncode, 4)
        self.assertIn("--export FILE", result.stdout + result.stderr)

    def test_a_report_saved_anew(self):
        saved = json.dumps(self.sealed, indent=4, sort_keys=True).replace("\n", "\r\n").encode("utf-16")
        self.assertEqual(self.verify(saved, "--export", FLAWED).returncode, 0)

    def test_a_report_whose_whole_floats_were_written_as_integers(self):
        def as_jq_does(digits):
            return int(float(digits)) if float(digits).is_integer() else float(digits)

        clean = self.write("clean.json", {"facts": [fact("a")], "authorities": AUTHORITIES})
        for export in (FLAWED, clean, self.write("nameless.json", [fact("a", agent_id="")]), self.write("none", [])):
            with self.subTest(export.name):
                text = mgate("audit", export, "--json").stdout
                rewritten = json.loads(text, parse_float=as_jq_does)
                self.assertEqual(json.dumps(rewritten), json.dumps(json.loads(text)))
                result = self.verify(rewritten, "--export", export)
                self.assertEqual(result.returncode, 0, result.stderr)

    def test_the_published_report_of_version_1(self):
        self.assertEqual(mgate("verify", EXAMPLES / "flawed.report.json", "--export", FLAWED, *SIDE).returncode, 0)

    def test_another_export(self):
        for data in (FLAWED.read_bytes().replace(b"Dock", b"Duck"), b"not JSON"):
            result = self.verify(self.sealed, "--export", self.write("other.json", data))
            self.assertRefused(result, "not the file that was audited", status=1)
        result = self.verify(self.sealed, "--export", "-", input=FLAWED.read_text("utf-8") + " ")
        self.assertRefused(result, "not the file that was audited", status=1)

    def test_side_files(self):
        own = ("--authorities", EXAMPLES / "authorities.json")
        suite = audited(FLAWED, *SIDE, *own, "--map", "tags=session_id")
        self.assertEqual(self.verify(suite, "--export", FLAWED, *SIDE, *own).returncode, 0)
        result = self.verify(suite, "--export", FLAWED, *SIDE)
        self.assertEqual(result.returncode, 4)
        self.assertIn("--authorities FILE", result.stdout + result.stderr)
        other = self.write("keys.json", {**json.loads(KEYS.read_text()), "intake": "wrong"})
        self.assertRefused(self.verify(suite, "--export", FLAWED, *own, *SIDE, "--keys", other), "keys", status=1)
        self.assertRefused(self.verify(suite, "--export", FLAWED, *own, *SIDE, "--previous", FLAWED), status=1)
        self.assertRefused(self.verify(self.sealed, "--export", FLAWED, *SIDE), "made without --previous")

    def test_a_report_edited_and_hashed_anew_contradicts_its_ledger(self):
        for field, edit in (
            ("extra", lambda report: report["extra"]["scores"].update(stability=1.0)),
            ("layers", lambda report: report["layers"][0]["samples"][0].update(saw="Nothing.")),
            ("limits", lambda report: report["limits"].pop()),
            ("subject", lambda report: report["subject"].update(name="other.json")),
            ("gate_version", lambda report: report.update(gate_version="2")),
        ):
            report = copy.deepcopy(self.sealed["reports"][0])
            edit(report)
            forged = seal([{**report, "digest": gate_digest(report)}], self.sealed["ledgers"], total_s=0, store_s=0)
            self.assertRefused(self.verify(forged), f"{field} does not follow", status=1)

    def test_a_perfect_score_beside_a_violation_is_refused_without_the_export(self):
        forged = self.resealed(lambda ledger: ledger[3].update(passed=ledger[3]["checked"]))
        self.assertRefused(self.verify(forged), "stability", status=1)

    def test_a_ledger_forged_with_care_is_contradicted_by_the_export(self):
        def clean(ledger):
            ledger[3]["passed"] = ledger[3]["checked"]
            for counts in ledger[3]["kinds"].values():
                counts.update(found=0, examples=[])

        forged = self.resealed(clean)
        self.assertEqual((scores(forged)[1], self.verify(forged).returncode), (1.0, 4))
        self.assertRefused(self.verify(forged, "--export", FLAWED), "stability passes 6 of 8", status=1)

    def test_a_later_version_is_intact_but_unchecked(self):
        forged = self.resealed(lambda ledger: ledger[0].update(gate_version="2"))
        self.assertEqual(self.verify(forged, "--export", FLAWED).returncode, 4)
        with self.assertRaisesRegex(InputError, "does not know version 2"):
            load_report(str(self.write("later.json", forged)))
        self.assertEqual(load_report(str(self.write("known.json", self.sealed))), self.sealed)

    def test_no_value_in_the_ledger_can_be_changed(self):
        def places(value, path):
            keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
            for key in keys:
                yield (*path, key)
                yield from places(value[key], (*path, key))

        # No export says when it was audited, or under what name.
        free, tried = {"prev", "at", "run_id", "name", "gate_version"}, 0
        rng = random.Random(5)
        for *parents, last in places(self.sealed["ledgers"]["audit"], ()):
            for wrong in () if last in free or not parents else (99, rng.choice([None, -1, "x", [[]]])):
                ledger = holder = copy.deepcopy(self.sealed["ledgers"]["audit"])
                for key in parents:
                    holder = holder[key]
                if holder[last] == wrong:
                    continue
                holder[last], tried = wrong, tried + 1
                ledger = chain(ledger)
                try:
                    report = audit_report(ledger)
                except (TypeError, KeyError, ZeroDivisionError):
                    report = self.sealed["reports"][0]
                with self.subTest(place=(*parents, last), wrong=wrong):
                    try:
                        check_audit({"reports": [report], "ledgers": {"audit": ledger}}, str(FLAWED))
                    except ProtocolError:
                        continue
                    self.fail("accepted")
        self.assertGreater(tried, 400)


class Manual(Case):
    PAGE = (ROOT / "docs" / "audit.md").read_text("utf-8")

    def test_its_commands_run_and_print_what_it_shows(self):
        (self.tmp / "examples").symlink_to(ROOT / "examples")
        shown = re.findall(r"^\$ mgate (.*)\n((?:[^$`].*\n|\n)*)", self.PAGE.replace("\\\n", ""), re.MULTILINE)
        self.assertGreaterEqual(len(shown), 4)
        for line, output in shown:
            with self.subTest(line):
                result = subprocess.run(
                    command(*shlex.split(line)), cwd=self.tmp, env=environment(), capture_output=True, encoding="utf-8"
                )
                self.assertEqual(result.returncode, 0, result.stderr)
                for piece in output.split("...\n"):
                    self.assertIn(piece, result.stdout)

    def test_it_names_every_kind(self):
        for entry in audited(FLAWED)["ledgers"]["audit"][2:-1]:
            for name in (entry["layer"], *entry["kinds"]):
                self.assertIn(f"`{name}`", self.PAGE)

    def test_its_signature(self):
        first = json.loads(FLAWED.read_text("utf-8"))["facts"][0]
        self.assertIn(message(first).decode(), self.PAGE)
        self.assertIn(sign(first, "example-intake-secret"), self.PAGE)
