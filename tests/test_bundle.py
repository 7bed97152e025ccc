"""Writing a bundle, and what `verify DIR` makes of one that was damaged or forged."""

import hashlib
import json
import os
import random
import shutil
import subprocess
import unittest
from unittest import mock

from support import EXHAUSTIVE, ROOT, Case, cli, mgate, shared
from test_render import audit, failing, hostile, passing

from mgate.audit.view import view_of
from mgate.protocol.errors import MgateError
from mgate.render import bundle as writer
from mgate.verify import bundle as reader

NAMES = ["bundle.hash", "checksums.sha256", "junit.xml", "manifest.json", "report.html", "report.json", "report.md"]


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class BundleCase(Case):
    def setUp(self):
        super().setUp()
        self.folder = self.tmp / "bundle"

    def lay_out(self, files):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        for name, data in files.items():
            (self.folder / name).write_bytes(data)

    def bundle(self, *suites):
        self.lay_out(writer.bundle_files(suites or [hostile()], view_of))

    def edit(self, name, change):
        (self.folder / name).write_bytes(change((self.folder / name).read_bytes()))

    def edit_manifest(self, **changes):
        self.edit("manifest.json", lambda data: json.dumps({**json.loads(data), **changes}).encode())

    def recompute(self, change=lambda lines: lines):
        """What a forger does after an edit."""
        files = sorted(contents(self.folder).items())
        lines = [f"{sha256(data)}  {name}\n" for name, data in files if name not in NAMES[:2]]
        text = "".join(change(lines)).encode()
        (self.folder / "checksums.sha256").write_bytes(text)
        (self.folder / "bundle.hash").write_bytes(sha256(text).encode() + b"\n")

    def verify(self, *options):
        return cli("verify", self.folder, *options)

    def assertVerdict(self, status, *words):
        result = self.verify()
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        for word in words:
            self.assertIn(word, result.stdout)

    def assertRejected(self, *words):
        result = self.verify()
        self.assertRefused(result, *words, status=1)
        self.assertTrue(result.stdout.startswith("REJECTED"))


class Writing(BundleCase):
    def report(self, suite, out=None):
        return cli("report", self.write("in.json", suite), "--format", "bundle", "--out", out or self.folder)

    def assertNoDraft(self):
        self.assertEqual([name for name in os.listdir(self.tmp) if name.startswith(".")], [])

    def test_the_layout(self):
        result = mgate("report", self.write("in.json", failing()), "--format", "bundle", "--out", f"{self.folder}/")
        files = contents(self.folder)
        self.assertEqual(sorted(files), NAMES)
        self.assertEqual(files["checksums.sha256"].decode(), "".join(f"{sha256(files[n])}  {n}\n" for n in NAMES[2:]))
        self.assertEqual(files["bundle.hash"].decode(), sha256(files["checksums.sha256"]) + "\n")
        self.assertIn(files["bundle.hash"].decode(), result.stdout)
        self.assertEqual(json.loads(files["report.json"]), failing())
        self.assertVerdict(0, "VERIFIED", "has the verdict fail", "Judged again", "byte for byte")

    @unittest.skipUnless(shutil.which("sha256sum"), "needs sha256sum")
    def test_sha256sum_accepts_it(self):
        self.bundle()
        result = subprocess.run(["sha256sum", "-c", "checksums.sha256"], cwd=self.folder, capture_output=True)
        self.assertEqual((result.returncode, result.stdout.count(b": OK")), (0, 5))

    def test_it_takes_the_place_of_an_empty_folder_or_an_untouched_bundle(self):
        self.folder.mkdir()
        for suite in (hostile(), audit()):
            self.assertEqual(self.report(suite).returncode, 0)
            self.assertEqual(contents(self.folder), writer.bundle_files([suite], view_of))
        self.assertNoDraft()

    def test_it_takes_the_place_of_nothing_else(self):
        old = writer.bundle_files([audit()], view_of)
        for files in ({"notes": b"x"}, {"report.html": b"x"}, {**old, ".notes": b"x"}, {**old, "report.md": b"mine"}):
            self.lay_out(files)
            self.assertRefused(self.report(hostile()), "other than an untouched bundle")
            self.assertEqual(contents(self.folder), files)

    def test_bad_places(self):
        self.assertRefused(self.report(audit(), self.write("file", "x")), "it is a file")
        self.assertRefused(self.report(audit(), self.tmp / "a" / "b"), "its folder does not exist")
        self.bundle()
        inside = cli("report", self.folder / "report.json", "--format", "bundle", "--out", self.folder)
        self.assertRefused(inside, "holds an input")
        here = mgate("report", self.tmp / "in.json", "--format", "bundle", "--out", ".", cwd=self.folder)
        self.assertRefused(here, "name a new folder inside")

    def test_a_write_that_stops_at_any_point_leaves_the_old_bundle(self):
        self.bundle(audit())
        old = contents(self.folder)
        for name, calls in (("fsync", len(NAMES)), ("rename", 2)):
            for at in range(calls):
                real, count = getattr(os, name), iter(range(99))

                def stopping(*arguments, real=real, count=count, at=at):
                    if next(count) == at:
                        raise KeyboardInterrupt if at % 2 else OSError(28, "No space left on device")
                    return real(*arguments)

                with mock.patch(f"os.{name}", stopping):
                    self.assertRefused(self.report(hostile()), status=130 if at % 2 else 2)
                self.assertEqual(contents(self.folder), old)
                self.assertNoDraft()

    def test_it_writes_none_that_is_over_a_limit(self):
        many = [self.write("in.json", audit())] * (reader.MAX_REPORTS + 1)
        self.assertRefused(cli("report", *many, "--format", "bundle", "--out", self.folder), "at most 58 reports")
        with mock.patch("mgate.cli.report.MAX_BYTES", 1000):
            self.assertRefused(self.report(audit()), "larger than the limit")
        self.assertFalse(self.folder.exists())
        self.assertEqual(cli("report", *many[1:], "--format", "bundle", "--out", self.folder).returncode, 0)
        self.assertEqual(len(reader.read_bundle(str(self.folder)).files), reader.MAX_FILES)


class Integrity(BundleCase):
    def test_each_file_changed_or_missing(self):
        for name in NAMES:
            with self.subTest(name):
                self.bundle()
                self.edit(name, lambda data: bytes([data[0] ^ 1]) + data[1:])
                self.assertRejected(name)
                (self.folder / name).unlink()
                self.assertRejected(name, "missing")

    def test_an_extra_file_even_if_listed(self):
        self.bundle()
        (self.folder / "index.html").write_text("PASS")
        self.assertRejected("'index.html' is not listed")
        self.recompute()
        self.assertRejected("list different files")
        self.edit_manifest(files=[*NAMES[2:], "index.html"])
        self.recompute()
        self.assertRejected("'index.html' is no part of a bundle")

    def test_a_view_dropped_from_every_list(self):
        self.bundle()
        (self.folder / "junit.xml").unlink()
        self.edit_manifest(files=NAMES[3:])
        self.recompute()
        self.assertRejected("'junit.xml' is missing")

    @unittest.skipUnless(os.name == "posix", "needs links and pipes")
    def test_a_link_a_folder_and_a_pipe(self):
        for name in ("report.html", "checksums.sha256"):
            path, outside = self.folder / name, self.tmp / "outside"
            for kind in ("a link", "a folder", "a special file"):
                self.bundle()
                path.replace(outside)
                os.symlink(outside, path) if kind == "a link" else (os.mkdir if kind == "a folder" else os.mkfifo)(path)
                self.assertRejected(f"'{name}' is {kind}")

    def test_a_path_that_leaves_the_folder(self):
        outside = self.write("outside", "x")
        for name in ("../outside", outside, "..\\outside", "C:outside", "..", "./report.md"):
            self.bundle()
            self.recompute(lambda lines, name=name: [f"{sha256(b'x')}  {name}\n", *lines])
            self.assertRejected("only files in the folder itself")
        self.bundle()
        self.edit_manifest(reports=[{"file": "../outside", "digest": ""}])
        self.recompute()
        self.assertRejected("should name the reports report.json")

    def test_checksums_out_of_form(self):
        for change, words in (
            (lambda lines: lines[::-1], "its order"),
            (lambda lines: lines * 2, "twice"),
            (lambda lines: [*lines, "\n"], "line 6"),
            (lambda lines: [], "not listed"),
        ):
            self.bundle()
            self.recompute(change)
            self.assertRejected(words)

    def test_a_windows_checkout_is_named_as_the_cause(self):
        for names in (NAMES, *([name] for name in NAMES)):
            self.bundle()
            for name in names:
                self.edit(name, lambda data: data.replace(b"\n", b"\r\n"))
            self.assertRejected("CRLF", ".gitattributes")

    def test_an_editor_is_named_as_the_cause(self):
        for name in NAMES:
            for change, words in (
                (lambda data: data.decode().encode("utf-8-sig"), "encoding"),
                (lambda data: data.decode().encode("utf-16"), "encoding"),
                (bytes.rstrip, "white space"),
            ):
                self.bundle()
                self.edit(name, change)
                self.assertRejected(name, words)

    def test_limits(self):
        for name, size, words in (("report.html", reader.MAX_BYTES, "256 MiB"), ("manifest.json", 2**20 + 1, "1 MiB")):
            self.bundle()
            os.truncate(self.folder / name, size)
            self.assertRefused(self.verify(), f"limit of {words}")
        self.lay_out({**dict.fromkeys(map(str, range(reader.MAX_FILES)), b""), "bundle.hash": b""})
        self.assertRefused(self.verify(), "limit of 64 files")

    def test_what_is_no_bundle_or_a_newer_one(self):
        self.lay_out({"manifest.json": b"{}"})
        self.assertRefused(self.verify(), "it is no bundle")
        self.bundle()
        self.edit_manifest(format="mgate.bundle/2")
        self.recompute()
        self.assertRefused(self.verify(), "try a newer one")


class Forgery(BundleCase):
    def reword(self, **manifest):
        self.edit("report.html", lambda data: data.replace(b"INVALID", b"PASS"))
        self.edit_manifest(**manifest)
        self.recompute()

    def test_an_edited_view(self):
        for name in reader.VIEWS:
            self.bundle()
            self.edit(name, lambda data: data.replace(b"fail", b"pass"))
            self.recompute()
            self.assertRejected(name, "not what the report renders to")

    def test_the_view_of_another_report_whatever_the_manifest_says(self):
        for name in reader.VIEWS:
            self.bundle()
            (self.folder / name).write_bytes(writer.bundle_files([passing()])[name])
            self.edit_manifest(renderers="other")
            self.recompute()
            with mock.patch.object(writer, "__version__", "99.0.0"):
                self.assertRejected(f"{name} was not made from report.json")

    def test_an_edited_or_swapped_report(self):
        for suite, words in (({**hostile(), "clauses": {}}, "does not follow"), (passing(), "is not the report that")):
            self.bundle()
            (self.folder / "report.json").write_text(json.dumps(suite))
            self.recompute()
            self.assertRejected(words)

    def test_a_manifest_that_pleads_other_renderers_gets_no_pass(self):
        for release in (writer.__version__, "99.0.0"):
            self.bundle()
            self.reword(renderers="other", mgate=release)
            self.assertVerdict(4, "NOT CHECKED IN FULL", "report.html: rendered by code unknown here")
        self.reword(mgate="0.9.0")
        self.assertRejected("no such release")

    def test_a_manifest_that_pleads_a_release_older_than_the_report(self):
        with mock.patch("mgate.harness.suite.__version__", "98.0.0"):
            self.bundle(hostile.__wrapped__())
        self.reword(renderers="other", mgate="97.0.0")
        with mock.patch.object(writer, "__version__", "99.0.0"):
            self.assertVerdict(4, "unknown here")

    def test_a_manifest_that_pleads_memoryproof(self):
        self.bundle()
        fields = dict.fromkeys(("run_id", "scenario_hash", "adapter", "backend", "protocol"), "x")
        self.reword(format="memoryproof.bundle/v1", created_at_ms=1, **fields)
        self.assertRejected("holds an mgate report")


class Kinds(BundleCase):
    def test_an_earlier_release_still_verifies_once_the_renderers_have_changed(self):
        self.bundle()
        later = self.tmp / "later"
        shutil.copytree(ROOT / "mgate", later / "mgate", ignore=shutil.ignore_patterns("__pycache__"))

        def verify_after(path, addition):
            with open(later / "mgate" / path, "a") as file:
                file.write(addition)
            result = mgate("verify", self.folder, cwd=later, env={"PYTHONPATH": str(later)})
            return result.returncode, result.stdout

        status, said = verify_after("render/report.css", "p { margin: 1px; }\n")
        self.assertEqual(status, 4, said)
        status, said = verify_after("__init__.py", '__version__ = "99.0.0"\n')
        self.assertEqual(status, 0, said)
        self.assertRegex(said, "Not established:\n  report.html: rendered by the earlier mgate")

    def test_several_reports(self):
        self.bundle(hostile(), passing())
        self.assertVerdict(0, "report-1.json: Judged again", "report-2.json: Judged again", "byte for byte")

    def test_an_audit_needs_its_export(self):
        self.bundle(audit())
        self.assertVerdict(4, "add --export FILE", "byte for byte")
        self.assertEqual(self.verify("--export", ROOT / "examples/audit/flawed.json").returncode, 0)

    @unittest.skipUnless(shutil.which("ssh-keygen"), "needs ssh-keygen")
    def test_a_certified_report_needs_its_issuer(self):
        key, signed = self.tmp / "key", self.tmp / "signed.json"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        mgate("certify", self.write("in.json", passing()), "--key", key, "--issuer", "lab", "--out", signed)
        self.assertEqual(cli("report", signed, "--format", "bundle", "--out", self.folder).returncode, 0)
        self.assertIn(b"rendering did not check", contents(self.folder)["report.html"])
        self.assertVerdict(4, "--issuers", "byte for byte")
        issuers = self.write("issuers", "lab " + (self.tmp / "key.pub").read_text())
        self.assertEqual(self.verify("--issuers", issuers).returncode, 0)


class MemoryProof(BundleCase):
    def setUp(self):
        super().setUp()
        self.lay_out({"results.json": b"{\n}", "manifest.json": b"{}"})
        fields = dict.fromkeys(("run_id", "scenario_hash", "adapter", "backend", "protocol", "later_key"), "x")
        files = ["results.json", "manifest.json"]
        self.edit_manifest(format="memoryproof.bundle/v1", created_at_ms=1, files=files, **fields)
        self.recompute()

    def test_a_published_bundle(self):
        self.lay_out(contents(shared("memoryproof/bundle")))
        stated = (self.folder / "bundle.hash").read_text().strip()
        self.assertVerdict(0, "MemoryProof", "Integrity is all that was checked", stated)
        self.edit("results.json", lambda data: data.replace(b"PASS", b"FAIL"))
        self.assertRejected("'results.json' was changed")

    def test_what_its_format_tolerates(self):
        self.edit_manifest(format="forgetproof.bundle/v1alpha1")
        self.recompute(lambda lines: lines[::-1])
        for name in NAMES[:2]:
            self.edit(name, lambda data: data.replace(b"\n", b"\r\n").rstrip())
        self.assertVerdict(0, "MemoryProof")
        self.edit("results.json", lambda data: data.replace(b"\n", b"\r\n"))
        self.assertRejected("CRLF")

    def test_an_extra_file(self):
        (self.folder / "extra").write_text("")
        self.assertRejected("'extra' is not listed")

    def test_a_malformed_manifest(self):
        self.edit_manifest(created_at_ms="today")
        self.recompute()
        self.assertRefused(self.verify(), "manifest.json", "created_at_ms")

    def test_an_option_that_it_would_ignore(self):
        self.assertRefused(self.verify("--export", "x"), "leave out --export")


class Mutation(BundleCase):
    ROUNDS = int(os.environ.get("MGATE_MUTATIONS", "400" if EXHAUSTIVE else "150"))
    PIECES = (b"", b"\n", b"\r\n", b" ", b"\0", b"\xff", b"../", b'"', b"[", b"\\ud800", b"\xef\xbb\xbf", b"9" * 5000)
    VALUES = (None, True, 1, "", "\ud800", "../x", [], {}, [[]], [{}], ["report.json"], [{"file": "", "digest": ""}])

    def mutated(self, name, data, chance):
        if name == "manifest.json" and chance.random() < 0.5:
            manifest = json.loads(data)
            place = chance.choice([manifest, manifest["reports"][0]])
            place[chance.choice(list(place))] = chance.choice(self.VALUES)
            return json.dumps(manifest).encode()
        at = chance.randrange(len(data))
        piece = chance.choice([*self.PIECES, chance.randbytes(3), data[at // 2 : at]])
        return data[:at] + piece + data[at + chance.choice([0, 1, 1, 8, len(data)]) :]

    def test_no_mutant_crashes_the_reader_or_passes_with_another_meaning(self):
        original, chance, outcomes = writer.bundle_files([hostile()]), random.Random(6), set()
        for number in range(self.ROUNDS):
            name, recomputed = chance.choice(NAMES), chance.random() < 0.6
            data = self.mutated(name, original[name], chance)
            self.lay_out({**original, name: data})
            if recomputed and name == "checksums.sha256":
                (self.folder / "bundle.hash").write_text(sha256(data) + "\n")
            elif recomputed and name != "bundle.hash":
                self.recompute()
            with self.subTest(number=number, name=name):
                try:
                    views = reader.check_views(reader.read_bundle(str(self.folder)), writer.bundle_files)
                except MgateError as error:
                    outcomes.add(type(error).__name__)
                    continue
                outcomes.add("passed" if views.established else "unchecked")
                if views.established and data != original[name]:
                    self.assertTrue(recomputed and name in ("manifest.json", "report.json"))
                    if name == "report.json":
                        self.assertEqual(json.loads(data), hostile())
        self.assertLessEqual({"InputError", "ProtocolError", "passed"}, outcomes)
