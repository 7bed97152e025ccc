"""Adapters in any language."""

import json
import os
import select
import shlex
import shutil
import subprocess
import sys
import unittest
from unittest import mock

from support import BRIEFLY, ROOT, Case, cli, command, environment, layers, run_report, verdicts

from mgate import InputError
from mgate.driver.launcher import command_of, public_name

# Answers hello and setup, and hands every other request to the line given.
SCRIPT = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    about = {"name": "n", "version": "1", "disposable": True}
    reply = {"protocol": request["protocol"], "id": request["id"], "ok": True, "result": about}
    if request["method"] not in ("hello", "setup"):
        %s
    print(json.dumps(reply), flush=True)
"""
# Another store behind the example's frame loop. Its add ends only once model_reply has been answered.
REUSED = """
const { serve, Refused } = require(%s);
class Store {
  replied = new Promise((resolve) => (this.resolve = resolve));
  async add() { console.log("noise"); return [await this.replied]; }
  async model_reply() { setTimeout(this.resolve, 0, 2n ** 60n); return "reply"; }
  async retrieve() { return null.hits; }
  async erase_scope() { throw new Refused("no"); }
}
serve(new Store());
"""


class Exec(Case):
    def adapter(self, line):
        return "exec:" + shlex.join([sys.executable, str(self.write("adapter.py", SCRIPT % line))])

    @unittest.skipUnless(shutil.which("node"), "needs Node.js")
    def test_the_node_example(self):
        report = run_report("--adapter", "exec:node examples/adapter.js", *BRIEFLY)
        found = verdicts(report)
        self.assertEqual(report["reports"][0]["subject"]["name"], "node-notes")
        self.assertNotIn("invalid", found.values())
        expected = {"residual_recall": "pass", "isolation": "pass", "contradiction": "fail", "portability": "abstain"}
        self.assertEqual({name: found[name] for name in expected}, expected)

    @unittest.skipUnless(shutil.which("node"), "needs Node.js")
    def test_the_node_examples_frame_loop_serves_another_store(self):
        script = self.write("store.js", REUSED % json.dumps(str(ROOT / "examples" / "adapter.js")))
        methods = ("hello", "add", "model_reply", "retrieve", "erase_scope", "toString")
        frames = "".join(json.dumps({"id": method, "method": method, "params": {}}) + "\n" for method in methods)
        output = subprocess.run(["node", script], input=frames, capture_output=True, text=True, timeout=60).stdout
        replies = {reply["id"]: reply for reply in map(json.loads, output.splitlines())}
        self.assertLessEqual(set(methods[1:5]), set(replies["hello"]["result"]["methods"]))
        self.assertEqual((replies["model_reply"]["result"], replies["add"]["result"]), ("reply", [str(2**60)]))
        codes = [replies[method]["error"]["code"] for method in methods[3:]]
        self.assertEqual(codes, ["crashed", "refused", "unsupported_method"])

    def test_each_broken_frame_has_a_standard_error(self):
        for line, error in (
            ("reply['id'] = 'other'", 'bad frame: the id "other" answers no request'),
            ("reply['protocol'] = 'v0'", "bad frame: the protocol is 'v0', not 'mgate.adapter/1'"),
            ("print('hello there')", "bad frame: a line is not valid JSON ('hello there')"),
            ("del reply['ok']", "bad frame: a reply must be an object with 'ok'"),
            ("print('[' * 200000)", "bad frame: a line is nested too deeply"),
            (
                "[sys.stdout.write('x' * 2**20) for _ in iter(int, 1)]",
                "bad frame: a line is longer than the limit of 64",
            ),
            ("sys.exit(17)", "died (exit status 17)"),
            ("reply.update(ok=False, error={'code': 'x', 'message': 'no room'})", "add: no room"),
        ):
            with self.subTest(line):
                report = run_report("--adapter", self.adapter(line), "--quick", "--gate", "staleness")
                self.assertEqual(report["aggregate"]["verdict"], "invalid")
                self.assertIn(error, layers(report)["contradiction"]["note"])

    def test_an_unsupported_method_abstains(self):
        store = """notes = globals().setdefault("notes", []); params = request["params"]
        if request["method"] == "add": notes.append(params["messages"][-1]["content"]); reply["result"] = ["1"]
        elif request["method"] == "retrieve":
            reply["result"] = [{"id": 1, "text": t} for t in notes if params["query"] in t]
        else: reply.update(ok=False, error={"code": "unsupported_method"})"""
        report = run_report("--adapter", self.adapter(store), *BRIEFLY, "--gate", "erasure")
        self.assertEqual(set(verdicts(report).values()), {"abstain"})

    def test_a_command_that_cannot_start_is_bad_usage(self):
        for adapter, words in (
            ("exec:no-such-program", "cannot start"),
            ("exec:", "needs a command"),
            ("exec:'", "quotes"),
        ):
            self.assertRefused(cli("run", "--adapter", adapter), words)

    def test_the_commands_arguments_stay_out_of_the_report(self):
        report = run_report("--adapter", self.adapter("pass") + " --api-key hunter2", "--gate", "claims")
        self.assertRegex(report["reports"][0]["subject"]["adapter"], r"^exec:python[\d.]*$")

    def test_a_key_is_hidden_before_a_bad_frame_or_last_words_are_cut(self):
        key = "Zq8xW2" + "k" * 70
        for line in (
            "print('x' * 50, options['login'])",
            "reply['id'] = 'x' * 50 + ' ' + options['login']",
            "reply['protocol'] = 'x' * 50 + ' ' + options['login']",
            "sys.exit(options['login'] + ' x' * 2040)",
            "sys.exit(' '.join(sys.argv))",
        ):
            with self.subTest(line):
                adapter = self.adapter(f"options = {{'login': {key!r}}}; {line}") + " --api-key Zq8xW2b"
                text = json.dumps(
                    run_report("--adapter", adapter, "--quick", "--gate", "staleness", "-o", f"login={key}")
                )
                self.assertRegex(text, "<option login>|--api-key <redacted>")
                self.assertNotRegex(text, "Zq8x|kkk")

    @unittest.skipUnless(os.name == "posix", "needs process groups")
    def test_no_adapter_outlives_a_killed_mgate(self):
        # Each holds the pipe open, as does a child of its own, and never reads stdin again.
        stuck = "held = open(%r, 'w'); import os, re; os.fork() or print(file=held, flush=True); "
        stuck += "import signal; signal.alarm(60); re.match('(a*)*b', 'a' * 99)"
        os.mkfifo(self.tmp / "pipe")
        stuck %= str(self.tmp / "pipe")
        for adapter in (self.adapter(stuck), f"{self.write('stuck.py', stuck)}:Adapter"):
            with self.subTest(adapter):
                arguments = command("run", "--adapter", adapter, "--gate", "staleness")
                run = subprocess.Popen(arguments, env=environment({"TMPDIR": str(self.tmp)}))
                with open(self.tmp / "pipe", "rb", 0) as pipe:
                    self.assertEqual(pipe.read(1), b"\n")
                    run.kill()
                    run.wait()
                    self.assertTrue(select.select([pipe], [], [], 30)[0], "the adapter still runs")
                    self.assertEqual(pipe.read(), b"")

    def test_a_command_is_split_as_on_windows(self):
        node = r"C:\Program Files\nodejs\node.exe"
        with mock.patch("os.name", "nt"):
            for given, words in (
                (rf'"{node}" "my store\a.js" --dir="a b\" ""', [node, r"my store\a.js", "--dir=a b\\", ""]),
                (rf"'{node}' C:\O'Brien\a.js", [node, r"C:\O'Brien\a.js"]),
            ):
                self.assertEqual(command_of(f"exec:{given}"), words)
                self.assertEqual(public_name(f"exec:{given}"), "exec:node.exe")
            with self.assertRaisesRegex(InputError, "quotes"):
                command_of('exec:"node')
