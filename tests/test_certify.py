"""`mgate certify` and `verify --issuers`, with the real ssh-keygen."""

import copy
import json
import os
import re
import shutil
import subprocess
import sys
import unittest
from datetime import datetime, timedelta, timezone
from functools import cache

from forgeries import rederive, rehash
from support import ROOT, Case, cli, run_report

from mgate import ProtocolError
from mgate.protocol import certificate
from mgate.verify.signature import certify, check_signature, read_issuers
from mgate.verify.suite import load_report, verify_suite

ISSUER = "lab@example.org"
NOW = datetime.now(timezone.utc).replace(microsecond=0)
STORE = """
from mgate.reference import ReferenceStore

class Shy(ReferenceStore):
    abstains = {"isolation": "the application decides"}

class Empty(ReferenceStore):
    def retrieve(self, query, **options):
        return []
"""


@cache
def report(seed=1):
    return run_report("--quick", "--gate", "staleness", "--gate", "claims", "--seed", seed)


@unittest.skipUnless(shutil.which("ssh-keygen"), "ssh-keygen is not installed")
class Certificates(Case):
    def setUp(self):
        super().setUp()
        self.key, self.public = self.keygen("key")
        self.allowed = self.write("allowed_signers", f"{ISSUER} {self.public}")
        self.certified = certify(report(), str(self.key), ISSUER, NOW)

    def keygen(self, name):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.tmp / name], check=True)
        return self.tmp / name, (self.tmp / f"{name}.pub").read_text()

    def certify(self, suite, key=None, issuer=ISSUER, **options):
        flags = ("--key", key or self.key, "--issuer", issuer, "--out", self.tmp / "out.json")
        return cli("certify", self.write("in.json", suite), *flags, **options)

    def verify(self, suite, *flags, **options):
        return cli("verify", self.write("report.json", suite), *flags, **options)

    def check(self, suite, allowed=None):
        verify_suite(suite)
        path = self.write("signers", allowed) if allowed else self.allowed
        return check_signature(suite, read_issuers(str(path)), NOW)

    def test_certify_then_verify(self):
        self.assertEqual(self.certify(report()).returncode, 0)
        suite = load_report(str(self.tmp / "out.json"))
        self.assertEqual({(each["certified"], each["issued_by"]) for each in suite["reports"]}, {(True, ISSUER)})
        trusted, unchecked = self.verify(suite, "--issuers", self.allowed), self.verify(suite)
        self.assertEqual((trusted.returncode, unchecked.returncode), (0, 4))
        self.assertIn(f"{ISSUER} signed this whole report", trusted.stdout)
        self.assertIn("certificate was not checked", unchecked.stdout)

    def test_a_stripped_certificate_does_not_satisfy_a_reader_who_asks_for_one(self):
        result = self.verify(report(), "--issuers", self.allowed)
        self.assertEqual((result.returncode, "no certificate" in result.stdout), (4, True))

    def test_a_wrong_key_or_an_unlisted_issuer_exits_1(self):
        for line in (f"{ISSUER} {self.keygen('other')[1]}", f"other@example.org {self.public}", ""):
            result = self.verify(self.certified, "--issuers", self.write("signers", line))
            self.assertRefused(result, "does not list", status=1)

    def test_validity_dates_and_namespaces(self):
        for option in ('valid-before="20200101"', 'valid-after="20990101"', 'namespaces="git"'):
            self.assertRaisesRegex(
                ProtocolError, "does not list", self.check, self.certified, f"{ISSUER} {option} {self.public}"
            )
        old = certify(report(), str(self.key), ISSUER, NOW - timedelta(days=30))
        lapsed = f'{ISSUER} valid-before="{NOW - timedelta(days=10):%Y%m%d}" {self.public}'
        self.assertIn("has since expired", " ".join(self.check(old, lapsed)))
        early = certify(report(), str(self.key), ISSUER, NOW + timedelta(days=2))
        self.assertRaisesRegex(ProtocolError, "future", self.check, early)

    def test_allowed_signers_as_editors_save_it(self):
        text = f"# trusted\r\n\r\n  {ISSUER}\t{self.public.strip()} \r\n"
        for encoding in ("utf-8-sig", "utf-16"):
            self.assertIn(ISSUER, self.check(self.certified, text.encode(encoding))[0])
        self.assertRefused(self.verify(self.certified, "--issuers", f"{self.key}.pub"), "needs a name")

    def test_the_signature_binds_issuer_time_and_suite(self):
        signature = self.certified["reports"][0]["signature"]
        for suite, issuer, at in (
            (report(2), ISSUER, NOW),
            (report(), "b", NOW),
            (report(), ISSUER, NOW - timedelta(1)),
        ):
            moved = certificate.signed(certificate.drafted(suite, issuer, at), signature)
            self.assertRaisesRegex(
                ProtocolError, "not a signature of this report", self.check, moved, f"* {self.public}"
            )

    def test_the_signature_does_not_survive_the_removal_of_a_gate(self):
        suite = copy.deepcopy(self.certified)
        del suite["reports"][1], suite["ledgers"]["claims"]
        suite["ledgers"]["staleness"][0]["plan"].update(gates=["staleness"], builtin=["staleness"])
        rederive(suite)
        self.assertRaisesRegex(ProtocolError, "not a signature of this report", self.check, rehash(suite))

    def test_a_made_up_certificate_exits_1_without_issuers(self):
        real = self.certified["reports"][0]["signature"]
        lines = real.splitlines(keepends=True)
        for signature in ("", "trust me", lines[0] + "AAAA\n" + lines[-1], "".join(lines[:2] + lines[3:])):
            self.assertRaisesRegex(ProtocolError, "Rule 5", verify_suite, certificate.signed(self.certified, signature))
        for change in (
            {"issuer": "b"},
            {"issued_at": "2030-13-01T00:00:00Z"},
            {"abstains": ["recall"]},
            {"partial": 1},
        ):
            suite = {**self.certified, "certificate": {**self.certified["certificate"], **change}}
            self.assertRaisesRegex(ProtocolError, "Rule 5", verify_suite, certificate.signed(suite, real))
        self.assertRefused(self.verify(certificate.signed(self.certified, "trust me")), "Rule 5", status=1)

    def test_a_signature_for_another_purpose_is_rejected(self):
        command = ["ssh-keygen", "-q", "-Y", "sign", "-n", "file", "-f", self.key]
        other = subprocess.check_output(command, input=certificate.message(self.certified)).decode()
        self.assertRaisesRegex(ProtocolError, "namespace", verify_suite, certificate.signed(self.certified, other))

    def test_the_certificate_names_abstentions_and_trials_left_out(self):
        partial = run_report("--adapter", f"{self.write('store.py', STORE)}:Shy", "--no-builtin", "--explore", 1)
        self.assertIn("abstains on isolation", self.certify(partial).stdout)
        stated = json.loads((self.tmp / "out.json").read_text("utf-8"))["certificate"]
        self.assertEqual(
            (stated["abstains"], stated["partial"]), (["isolation"], ["erasure", "retrieval", "staleness"])
        )

    def test_what_certify_refuses(self):
        invalid = run_report("--adapter", f"{self.write('store.py', STORE)}:Empty", "--quick", "--gate", "staleness")
        self.assertRefused(self.certify(invalid), "invalid", status=3)
        self.assertRefused(self.certify({**report(), "timing": {"total_s": 0, "store_s": 0}}), "does not verify")
        self.assertRefused(self.certify(report(), issuer="a,b"), "--issuer")
        self.assertRefused(self.certify(report(), key=self.tmp / "absent"), "absent")
        self.assertRefused(self.certify(report(), key=self.allowed), "cannot sign")
        self.assertFalse((self.tmp / "out.json").exists())

    def test_only_signing_and_checking_need_ssh_keygen(self):
        bare = {"PATH": str(self.tmp)}
        self.assertRefused(self.certify(report(), env=bare), "ssh-keygen", "install")
        self.assertRefused(self.verify(self.certified, "--issuers", self.allowed, env=bare), "ssh-keygen", "install")
        self.assertEqual(self.verify(self.certified, env=bare).returncode, 4)

    def test_the_steps_in_the_protocol(self):
        section = (ROOT / "PROTOCOL.md").read_text("utf-8").partition("\n## Certificates\n")[2]
        steps = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
        env = {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
        altered = {**self.certified, "timing": {"total_s": 0, "store_s": 0}}
        for suite, holds in ((self.certified, True), (altered, False)):
            self.write("report.json", suite)
            result = subprocess.run(["sh", "-e", "-c", steps], cwd=self.tmp, env=env, capture_output=True, text=True)
            self.assertEqual((result.returncode == 0, "Good" in result.stdout), (holds, holds), result.stderr)
