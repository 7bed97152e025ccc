import json
import os
import re
import subprocess
import sys
import unittest

from notes import AdapterCase
from support import ROOT, cli, command, environment, exhaustive, mgate, shared

from mgate import __version__
from mgate.diagnosis.selftest import _row
from mgate.protocol.catalog import CLAUSES, LAYERS
from mgate.reference.defects import DEFECTS

QUICK = ("run", "--quick", "--gate", "staleness")


class Usage(AdapterCase):
    def test_version_and_list(self):
        self.assertEqual(mgate("--version").stdout, f"mgate {__version__}\n")
        listed = mgate("list").stdout
        self.assertEqual([name for name in (*LAYERS, *CLAUSES, "mem0") if name not in listed], [])
        self.assertEqual(len(mgate("list", "defects").stdout.splitlines()), len(DEFECTS) + 1)

    def test_a_clause_is_ready_to_cite_and_its_command_works(self):
        cited = cli("list", "C3").stdout
        self.assertIn(CLAUSES["C3"].text, cited)
        self.assertIn("staleness.contradiction (deterministic)", cited)
        for line in re.findall(r"^  mgate (.*)", cited, re.MULTILINE):
            self.assertEqual(cli(*line.replace("ADAPTER", "reference").split(), cwd=self.tmp).returncode, 0)

    def test_each_mistake_gets_one_line_that_says_what_to_do(self):
        for args, words in (
            (("--gate", "erasur"), "did you mean 'erasure'?"),
            (("--defects", "resend"), "mgate list defects"),
            (("--adapter", "memo"), "did you mean 'mem0'?"),
            (("--adapter", "nowhere.py:A"), "check the path"),
            (("--adapter", "examples/adapter.py"), "add :Class"),
            (("--adapter", "examples/adapter.py:Nobody"), "check the name"),
            (("--adapter", "no.such.module:A"), "install it"),
            (("--adapter", "mem0", "--defects", "no_supersession"), "reference store"),
            (("--python", "no-such-python"), "check --python"),
            (("-o", "colour"), "KEY=VALUE"),
            (("-o", "colour=red"), "no option 'colour'"),
            (("--timeout", "nan"), "positive"),
            (("--explore", "1", "--gate", "handoff"), "erasure, retrieval and staleness"),
        ):
            with self.subTest(args):
                self.assertRefused(cli("run", *args), words)

    def test_a_missing_sdk_says_how_to_install_it(self):
        self.write("mem0.py", "raise ImportError('absent')")
        result = mgate("run", "--adapter", "mem0", env={"PYTHONPATH": os.pathsep.join([str(self.tmp), str(ROOT)])})
        self.assertRefused(result, 'pip install ".[mem0]"', "--python")

    def test_an_unwritable_path_is_found_before_the_store_is_touched(self):
        adapter = self.adapter("note('loaded', 1)")
        for out in (self.tmp / "absent" / "r.json", self.tmp, self.log / "r.json"):
            self.assertRefused(cli("run", "--adapter", adapter, "--out", out, env=self.env), "cannot write")
        self.assertEqual(self.notes("loaded"), [])

    def test_a_refused_claim_leaves_the_old_file_as_it_was(self):
        out = self.write("r.json", "old")
        self.assertRefused(cli("run", "--claim", "Erased text never returns. [C1]", "--out", out), "Rule 3")
        self.assertEqual(out.read_text(), "old")


class Output(AdapterCase):
    def test_a_failure_says_what_was_done_and_where_the_marker_turned_up(self):
        result = mgate("run", "--quick", "--gate", "erasure", "--defects", "resend_after_erase,residue_in_files")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(
            result.stderr, r"^(mgate: found: Erased text is (sent to a model|kept in a text file) .*\n){2}$"
        )
        self.assertRegex(result.stdout, r"^reference 1\.0\.0\nFAIL  gates: 1 fail; layers: ")
        self.assertRegex(result.stdout, r"FAIL +erasure.prompt_resend +deterministic +\d+ of \d+ checks failed")
        said = " ".join(result.stdout.split())
        self.assertRegex(
            said, r'wrote "My \w+ \w+ is (\w+)\." for ann; erased all of ann; [^:]+ \1 turned up in a chat'
        )
        self.assertRegex(said, r"FLAG 2\. .* journal\.log")
        self.assertRegex(result.stdout, r"\nC1  FAIL (?s:.*)\nC6  NOT RUN ")
        self.assertNotIn("\x1b", result.stdout)

    @unittest.skipUnless(os.name == "posix", "needs a pseudo-terminal")
    def test_a_terminal_gets_progress_and_colour_unless_no_color_is_set(self):
        for no_color in ("", "1"):
            reader, writer = os.openpty()
            env = environment({"TERM": "xterm", "NO_COLOR": no_color})
            with subprocess.Popen(command(*QUICK), stdout=writer, stderr=writer, env=env), open(reader, "rb", 0) as tty:
                os.close(writer)
                shown = b""
                try:
                    while chunk := tty.read(4096):
                        shown += chunk
                except OSError:
                    pass
            self.assertIn(b"staleness: trial 1 of", shown)
            self.assertEqual(b"\x1b[32mPASS" in shown, not no_color)


@unittest.skipUnless(sys.platform == "linux", "uses /dev/full and resource limits")
class Surroundings(AdapterCase):
    def limited(self, limit, value, *args):
        import resource

        return mgate(*args, preexec_fn=lambda: resource.setrlimit(getattr(resource, limit), (value, value)), timeout=60)

    def test_a_closed_pipe_keeps_the_exit_status(self):
        argv = command(*QUICK, "--json", "--defects", "no_supersession")
        with subprocess.Popen(argv, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
            run.stdout.close()
            self.assertEqual((re.sub(rb"mgate: found: .*\n", b"", run.stderr.read()), run.wait()), (b"", 1))

    def test_a_full_disk(self):
        self.assertRefused(mgate(*QUICK, "--out", "/dev/full"), "No space left")
        with open("/dev/full", "w") as full:
            result = subprocess.run(command("list"), env=environment(), stdout=full, stderr=subprocess.PIPE, text=True)
        self.assertEqual((result.returncode, result.stderr), (2, "mgate: No space left on device\n"))

    def test_a_write_that_fails_half_way_leaves_the_old_file(self):
        out = self.write("r.json", "old")
        self.assertRefused(self.limited("RLIMIT_FSIZE", 10_000, *QUICK, "--out", out), "cannot write")
        self.assertEqual((out.read_text(), sorted(os.listdir(self.tmp))), ("old", ["log", "r.json"]))

    def test_an_ascii_locale_dead_proxies_and_a_path_with_spaces(self):
        proxies = dict.fromkeys(("http_proxy", "HTTP_PROXY", "https_proxy", "ALL_PROXY"), "http://127.0.0.1:9")
        env = {**proxies, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "TMPDIR": str(self.tmp)}
        body = """
        name = "Zo\\u00eb"
        def add(self, messages, *, user_id):
            import urllib.request
            urllib.request.urlopen(self.model_url + "/models").close()
            return super().add(messages, user_id=user_id)
        """
        out = self.tmp / "my report.json"
        result = mgate(*QUICK, "--adapter", self.adapter(body), "--out", out, env=env)
        self.assertEqual((result.returncode, result.stdout.splitlines()[0]), (1, "Zo\\xeb 0.1"))
        self.assertEqual(json.loads(out.read_bytes())["reports"][0]["subject"]["name"], "Zoë")
        self.assertEqual(mgate("verify", out, env=env).returncode, 0)

    def test_input_past_the_limits_is_refused_under_a_cap_on_memory(self):
        wide = self.write("wide.json", "[" + "[]," * 20_000_000 + "[]]")
        for args, words in (
            (("verify", "/dev/zero"), "larger than the limit"),
            (("verify", self.write("deep.json", "[" * 30_000_000)), "nested"),
            (("verify", wide), "more than"),
            (("run", "--scenario", "/dev/zero"), "larger than the limit"),
        ):
            with self.subTest(args):
                self.assertRefused(self.limited("RLIMIT_AS", 600 * 2**20, *args), words)


class Selftest(unittest.TestCase):
    @exhaustive
    def test_a_defect_of_each_gate_is_caught_by_a_named_layer(self):
        for gate, defect in {LAYERS[each.layers[0]].gate: name for name, each in reversed(DEFECTS.items())}.items():
            row = _row(defect, seed=1, whole=False)
            self.assertEqual((row["gate"], row["caught"], row["layer"]), (gate, True, DEFECTS[defect].layers[0]))

    @exhaustive
    def test_every_defect_is_caught_by_a_named_layer_and_the_clean_store_passes(self):
        result = mgate("selftest")
        found = json.loads(result.stdout)
        self.assertEqual([row for row in found["matrix"] if not row["caught"]], [], found["seed"])
        self.assertEqual((result.returncode, found["ok"], found["clean_suite_verdict"]), (0, True, "pass"))
        self.assertEqual([row["defect"] for row in found["matrix"]], list(DEFECTS))
        # No store can make spec_drift fail; test_judge does.
        self.assertEqual({layer for row in found["matrix"] for layer in row["layers"]}, set(LAYERS) - {"spec_drift"})

    def test_every_row_of_the_table_of_defects_is_a_switch(self):
        rows = re.findall(r"^\| (`.*?) \|", shared("defects.md").read_text("utf-8"), re.MULTILINE)
        names = re.findall(r"`(\w+)`", " ".join(rows))
        self.assertGreater(len(names), 30)
        self.assertEqual(set(names) - set(DEFECTS), set())


class StartUp(unittest.TestCase):
    def test_ctrl_c_while_the_package_loads_is_no_traceback(self):
        code = """if True:
            import runpy, signal, sys
            sys.addaudithook(lambda event, args: args[:1] == ("argparse",) and signal.raise_signal(signal.SIGINT))
            runpy.run_module("mgate", run_name="__main__")
        """
        result = subprocess.run([sys.executable, "-c", code], env=environment(), capture_output=True, text=True)
        self.assertEqual((result.returncode, result.stderr), (130, "mgate: interrupted\n"))
