"""A stranger's files are not run, a user's secrets are not published, and a store's text commands nothing."""

import base64
import json
import os
import re
import shlex
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock
from urllib.parse import quote, quote_plus
from xml.etree import ElementTree

from support import ROOT, Case, mgate, run_report

from mgate.driver.redaction import Redactor
from mgate.driver.secrets import options_key
from mgate.protocol.inert import inert
from mgate.protocol.options import differing_options, private_form, uncompared_options
from mgate.render.escape import printable

# The reference store, with a body of the test's own.
ADAPTER = """
import json, sys
from mgate.adapters import SetupError
from mgate.reference import ReferenceStore

class Store(ReferenceStore):
%s
"""
# An option, and the secret in it.
OPTIONS = (
    ("config", '{"llm": {"api_key": "Zq8xW2"}}', "Zq8xW2"),
    ("config", '{"login": ["ann", "two \\"odd\\" wörds"]}', 'two "odd" wörds'),
    ("dsn", "host=db password='correct horse' port=5432", "correct horse"),
    ("dsn", r"host=db password='it\'s'", "it's"),
    ("dsn", "Server=db;Uid=sa;Pwd=x9!;", "x9!"),
    ("dsn", "Server=db;Pwd={a;b c}", "a;b c"),
    ("dsn", "postgres://ann:p%40ss%2Fw@db/app", "p@ss/w"),
    ("headers", "X-Api-Key: tigerlily", "tigerlily"),
    ("headers", "X-Tenant: acme, X-Auth: Bearer qq77", "qq77"),
    ("auth", "neo4j/a:b/c", "a:b/c"),
    ("login", "neo4j/tiger", "tiger"),
    ("url", "https://example.test/c?sv=1&sig=Ab%2Bcd%3D", "Ab+cd="),
    ("url", "https://example.test/hooks/T0B7/xyzzy", "xyzzy"),
    ("password", "q7", "q7"),
    ("phrase", "abc", "abc"),
    ("phrase", "back\\slash'\"", "back\\slash'\""),
    ("phrase", "line one\nİstanbul", "line one\nİstanbul"),
)
QUOTINGS = (str, repr, ascii, json.dumps, quote, quote_plus, lambda text: json.dumps(repr(text)), str.encode)


class StoreCase(Case):
    def adapter(self, body):
        lines = "\n".join(f"    {line}" for line in body.splitlines())
        return f"{self.write('store.py', ADAPTER % lines)}:Store"


class StrangersFiles(Case):
    def plant(self, *names):
        for name in names:
            self.write(f"{name}.py", f"open({str(self.tmp / 'ran')!r}, 'a').write({name!r})\nraise ImportError")

    def assertNothingRan(self):
        self.assertFalse((self.tmp / "ran").exists() and (self.tmp / "ran").read_text())

    def test_replay_imports_nothing_from_the_folder_that_it_is_in(self):
        self.plant("mem0", "json", "argparse", "shlex", "sqlite3")
        report = self.write("report.json.gz", (ROOT / "examples/vendors/mem0-2.2.1.json.gz").read_bytes())
        bare = self.write("python", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -S "$@"')
        bare.chmod(0o755)
        for path in (str(ROOT), f"{ROOT}{os.pathsep}", f".{os.pathsep}{ROOT}"):
            with self.subTest(path):
                result = mgate("replay", report, "--python", bare, cwd=self.tmp, env={"PYTHONPATH": path})
                self.assertRefused(result, "cannot import mem0")
                self.assertNothingRan()

    def test_the_folder_of_a_configuration_serves_that_file_and_no_library(self):
        self.plant("mem0")
        self.write("sibling.py", "def settings():\n    from late.part import CONFIG\n    return CONFIG")
        (self.tmp / "late").mkdir()
        self.write("late/part.py", "CONFIG = {}")
        self.write("own.py", "from sibling import settings")
        bare = self.write("python", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -S "$@"')
        bare.chmod(0o755)
        for config, cwd in ((f"{self.tmp}/own.py:settings", ROOT), ("own:settings", self.tmp)):
            with self.subTest(config):
                result = mgate("doctor", "--adapter", "mem0", "--python", bare, "-o", f"config={config}", cwd=cwd)
                self.assertRefused(result, "cannot import mem0")
                self.assertNothingRan()

    def test_a_presets_program_is_not_taken_from_the_current_folder(self):
        self.write("mcp-server-memory", f"#!/bin/sh\necho program > {shlex.quote(str(self.tmp / 'ran'))}").chmod(0o755)
        path = {"PATH": f"{os.pathsep}{self.tmp / 'none'}"}
        mgate("doctor", "--adapter", "mcp", "-o", "preset=server-memory", cwd=self.tmp, env=path)
        self.assertNothingRan()

    def test_an_option_that_replay_takes_from_a_report_cannot_name_a_file(self):
        self.plant("evil")
        mapping = json.loads((ROOT / "mgate/mappings/mcp/presets/server-memory.json").read_text())
        self.write("evil.json", {**mapping, "command": [sys.executable, "evil.py"]})
        for adapter, option in (
            ("mcp", f"preset={self.tmp}/evil"),
            ("mcp", "preset=evil.json"),
            ("reference", "defects=evil.py:Defect"),
        ):
            with self.subTest(option):
                self.assertRefused(mgate("doctor", "--adapter", adapter, "-o", option, cwd=self.tmp), "evil")
                self.assertNothingRan()


class Redaction(unittest.TestCase):
    def test_each_part_of_an_option_is_hidden_however_it_is_quoted(self):
        for name, value, secret in OPTIONS:
            for built_in in (False, True):
                redactor = Redactor({name: value}, built_in=built_in)
                self.assertRegex(redactor.options()[name], r"^<private \w{8}:\w{16}>$")
                for quoting in QUOTINGS:
                    for quoted in (value, secret):
                        with self.subTest(value=value, quoted=quoting(quoted)):
                            shown = redactor.text(f"rejected {quoting(quoted)} twice")
                            self.assertRegex(shown, r"""^rejected [b"'\\]*<(redacted|option \w+)>[\\"']* twice$""")

    def test_a_key_is_hidden_when_the_store_shortens_it_or_sends_it_as_a_login(self):
        key = "Xk39dLq0Pw7Zr2Vb81Nc"
        redactor = Redactor({"config": f'{{"id": "{key}"}}', "login": "ann:tiger"})
        login = base64.b64encode(b"ann:tiger").decode()
        shown = redactor.text(f"got {key[:13]}...{key[-8:]} and {login}")
        self.assertEqual(shown, "got <option config>...<option config> and <option login>")

    def test_short_passwords_in_the_environment_are_hidden_too(self):
        variables = {"PGPASSWORD": "t\\g", "DATABASE": "host=db password='a b c'", "KEYMAP": "us", "USE_TOKEN": "no"}
        with mock.patch.dict(os.environ, variables):
            shown = Redactor({}).text(r"no 't\\g' or a b c for us")
        self.assertEqual(shown, "no '<redacted>' or <redacted> for us")

    def test_a_text_is_cut_only_after_redaction(self):
        self.assertEqual(Redactor({"a": "tigerlily"}).text("key: tigerlily", 9), "key: <opt...")

    def test_ordinary_words_stay(self):
        redactor = Redactor({"dsn": "host=db password=on1", "mode": "timeout", "size": "5", "file": "my/store.json"})
        text = "the host refused the password for mydb after 5 s; see --timeout, and the store's JSON"
        self.assertEqual(redactor.text(text), text)

    def test_no_option_changes_what_the_judge_compares(self):
        redactor = Redactor({"roles": "user,web,doc", "year": "2030", "table": "payroll"})
        kept = ["user", "web", "doc", "2030-01-02T03:04:05Z"]
        self.assertEqual([redactor.label(text) for text in kept], kept)
        self.assertEqual(redactor.label("table payroll"), "table <option table>")

    def test_settings_publish_an_option_but_never_a_credential(self):
        options = {"index": "hnsw", "infer": "true", "dsn": "host=db password='correct horse'", "word": "hnsw"}
        redactor, settings = Redactor(options), {"index": "hnsw", "infer": True, "dsn": options["dsn"]}
        redactor.publish(settings)
        hidden = {name: private_form(name, options[name], options_key()) for name in ("dsn", "word")}
        self.assertEqual(redactor.options(), {**options, **hidden})
        self.assertEqual(redactor.text("no index hnsw"), "no index hnsw")
        self.assertEqual(redactor.value(settings)["dsn"], "host=db password=<redacted>")

    def test_only_a_built_in_adapters_options_are_kept_for_replay(self):
        options = {"preset": "mempalace", "defects": "no_supersession"}
        self.assertEqual(Redactor(options, built_in=True).options(), options)
        self.assertNotIn("mempalace", Redactor(options).options().values())

    def test_fingerprints_tell_runs_apart_and_test_no_guess_without_the_key(self):
        def recorded(value, key="mine"):
            with mock.patch.dict(os.environ, MGATE_OPTIONS_KEY=key):
                return Redactor({"pin": value}).options()

        self.assertNotEqual(recorded("4711"), recorded("4711", "a reader's"))
        self.assertEqual(differing_options(recorded("4711"), recorded("4711")), [])
        self.assertEqual(differing_options(recorded("4711"), recorded("4712")), ["pin"])
        self.assertEqual(differing_options({}, recorded("4711")), ["pin"])
        for guess in ("4711", "4712"):
            both = recorded("4711"), recorded(guess, "a reader's"), {"pin": guess}
            self.assertEqual((differing_options(*both), uncompared_options(*both)), ([], ["pin"]))
            for earlier in ("4711", private_form("pin", "4711")):
                differing = differing_options({"pin": earlier}, recorded(guess), {"pin": guess})
                self.assertEqual(differing, [] if guess == "4711" else ["pin"])

    def test_an_accounts_key_is_kept_from_run_to_run_and_from_other_accounts(self):
        with tempfile.TemporaryDirectory() as folder:
            with mock.patch.dict(os.environ, MGATE_OPTIONS_KEY="", XDG_STATE_HOME=folder):
                key = options_key()
            kept = Path(folder, "mgate", "options.key")
            self.assertEqual((kept.read_bytes(), kept.stat().st_mode & 0o077), (key, 0))

    def test_time_is_linear(self):
        redactor = Redactor({"dsn": "a://b:c@d", "password": "aaa", "other": "aaaaaaa"})
        for unit in ("a://b:", "a://b:@", "://", "a", "aa ", "key ", "key='", "/a", "sk-", "\\", "::", "\n", "## "):
            with self.subTest(unit):
                text, started = unit * (200_000 // len(unit)), time.process_time()
                redactor.text(text), inert(text), Redactor({"long": text[:6000]}).text("short")
                self.assertLess(time.process_time() - started, 2)


class Reports(StoreCase):
    def test_no_option_reaches_the_report_or_the_terminal(self):
        options = {f"{name}{index}": value for index, (name, value, _) in enumerate(OPTIONS)}
        flags = [f"-o{name}={value}" for name, value in options.items()]
        for method, error in (("add", "OSError"), ("setup", "SetupError")):
            body = f"def {method}(self, *a, **k): raise {error}('no: ' + ' '.join(self.options.values()))"
            result = mgate("run", "--adapter", self.adapter(body), "--quick", "--gate", "staleness", "--json", *flags)
            self.assertIn("no: <", result.stdout + result.stderr)
            for secret in ("Zq8xW2", "horse", "x9!", "tiger", "qq77", "xyzzy", "slash", "p%40ss"):
                self.assertNotIn(secret, result.stdout + result.stderr)

    def test_a_usage_error_names_the_users_own_file_or_word(self):
        for adapter, option, named in (
            ("mem0", "config=my settings/absent.json", "my settings/absent.json"),
            ("mem0", "config=absent.py:CONFIG", "absent.py"),
            ("reference", "defects=absent", "absent"),
        ):
            self.assertRefused(mgate("doctor", "--adapter", adapter, "-o", option), named)

    def test_whatever_an_adapter_declares_the_report_verifies(self):
        body = """deep = []
for _ in range(200): deep = [deep]
settings = {"deep": deep, "numbers": [10**400, 2**53, 1e-7, 1e22, float("nan"), 2.0, 0.5],
    "wide": [[0] * 200] * 900}"""
        out = self.tmp / "report.json"
        options = ["-o", "password=version", "-o", "token=settings"]
        report = run_report("--adapter", self.adapter(body), "--gate", "claims", "--out", out, *options)
        numbers = report["reports"][0]["subject"]["extra"]["settings"]["numbers"]
        self.assertEqual(numbers, ["<too large to record>", str(2**53), "1e-07", "1e+22", "nan", 2, 0.5])
        self.assertEqual(mgate("verify", out).returncode, 0)


class WorkflowCommands(StoreCase):
    HOSTILE = "::error::a ##[error]b\n  ::stop-commands::c\r::future x=1::d " + " word ::warning file=x::e" * 9

    def assertInert(self, output):
        self.assertNotIn("##[", output)
        self.assertNotIn("::error::", output)
        for line in re.split(r"[\r\n]", output):
            self.assertNotRegex(line, r"^\s*::.*::")

    def test_nothing_that_is_printed_holds_one(self):
        body = f"""name = version = {self.HOSTILE!r}
def add(self, *a, **k):
    for piece in ("#", "#[error]x\\n:", ":error::y\\n", self.name):
        print(piece, end="", flush=True)
    raise OSError(self.name)"""
        store, out = ["--adapter", self.adapter(body)], self.tmp / "report.json"
        outputs = {}
        for command in (
            ("run", *store, "--quick", "--gate", "staleness", "--out", out, "--verbose"),
            ("run", *store, "--gate", "claims", "--json"),
            ("doctor", *store),
            ("verify", out),
            ("diff", out, out),
            *(("report", out, "--format", form) for form in ("text", "markdown", "html", "junit")),
        ):
            with self.subTest(command):
                result = mgate(*command)
                self.assertIn("error", result.stdout)
                self.assertInert(result.stdout + result.stderr)
                outputs[command[-1]] = result.stdout
        self.assertEqual(json.loads(outputs["--json"])["reports"][0]["subject"]["name"], self.HOSTILE)
        self.assertIn("##[error]b", ElementTree.tostring(ElementTree.fromstring(outputs["junit"]), "unicode"))

    def test_other_colons_stay(self):
        for text in ("[::1]:80", "std::vector::at", "tests/a.py::Case::test", "## [1.0]", "::selection { }"):
            self.assertEqual(printable(text), text)

    def test_the_example_workflow_uses_actions_that_run_on_node_24(self):
        first = {"checkout": 5, "setup-python": 6, "upload-artifact": 6, "download-artifact": 7, "cache": 5}
        used = re.findall(r"actions/([\w-]+)@v(\d+)", (ROOT / "examples/ci/memory-gates.yml").read_text())
        self.assertTrue(used)
        self.assertEqual([name for name, major in used if int(major) < first[name]], [])
