"""The survey's published results."""

import fnmatch
import gzip
import json
import runpy
import unittest

from support import ROOT, cli, exhaustive

FOLDER = ROOT / "examples" / "survey"
SURVEY = runpy.run_path(str(FOLDER / "survey.py"))
REPORTS = sorted(FOLDER.glob("results/*.json.gz"))


class Survey(unittest.TestCase):
    def test_the_table_has_a_witnessed_finding_for_each_failed_check(self):
        self.assertGreaterEqual(len(REPORTS), 18)
        lines = (FOLDER / "README.md").read_text("utf-8").splitlines()
        for path in REPORTS:
            (row,) = (line for line in lines if f"(results/{path.name})" in line)
            shown = [checks for checks, words in SURVEY["FINDINGS"].values() if words in row]
            # What is in a row is in the bytes of its file too.
            shown += ["storage_residue:*/files"] * ("storage_residue:*/rows" in shown)
            failed = SURVEY["failed_checks"](json.loads(gzip.decompress(path.read_bytes())))
            bare = [check for check in failed if not any(fnmatch.fnmatch(check, each) for each in shown)]
            with self.subTest(path.name):
                self.assertEqual(bare, [])

    @exhaustive
    def test_each_report_verifies(self):
        self.assertEqual([path.name for path in REPORTS if cli("verify", path).returncode], [])
