"""mgate.run and its kin, as a team's own tests use them."""

import inspect
import subprocess
import sys

from support import ROOT, Case, environment

import mgate
from mgate.harness.options import Request, Target
from mgate.reference import ReferenceStore

TENANTS = ROOT / "examples" / "scenarios" / "tenants.json"
SCRIPT = f"""
import mgate
from mgate.reference import ReferenceStore

class Mine(ReferenceStore):
    name = "mine"

def main():
    print(mgate.run(Mine, scenarios={str(TENANTS)!r}))
"""


class Nosy(ReferenceStore):
    name = "nosy"

    def visible(self, user):
        return self.everything()


class Api(Case):
    def python(self, *args, cwd=None):
        return subprocess.run(
            [sys.executable, *args], cwd=cwd or self.tmp, env=environment(), capture_output=True, text=True, timeout=300
        )

    def test_a_class_gives_a_typed_result_that_is_false_when_it_fails(self):
        result = mgate.run(Nosy, scenarios=TENANTS)
        self.assertIsInstance(result, mgate.Result)
        self.assertEqual(
            (bool(result), result.ok, result.verdict, result.clauses["C2"]), (False, False, "fail", "abstain")
        )
        layer = result.layers["isolation"]
        self.assertEqual((layer.gate, layer.verdict, layer.total), ("retrieval", "fail", 2))
        self.assertIn("Halbrixen turned up", layer.failures["nested_tenants/parent_sees_no_child"])
        with self.assertRaisesRegex(AssertionError, "(?s)nosy 1.0.0.*parent_sees_no_child"):
            result.assert_ok()

    def test_a_saved_report_loads_and_an_edited_one_does_not(self):
        result, path = mgate.run(scenarios=TENANTS, seed=5), self.tmp / "r.json"
        result.assert_ok()
        result.save(path)
        self.assertEqual(mgate.load(path), result)
        self.assertEqual(mgate.run(scenarios=TENANTS, baseline=path).decision.comparison.compared, 2)
        path.write_text(path.read_text().replace("Drennovar", "Drennovor"))
        self.assertRaises(mgate.ProtocolError, mgate.load, path)

    def test_bad_arguments(self):
        class Local(ReferenceStore):
            pass

        for arguments, words in (
            ({"adapter": Local}, "top level of a file"),
            ({"adapter": Nosy()}, "give its class"),
            ({"gates": "erasur"}, "did you mean 'erasure'"),
            ({"repeat": 0}, "repeat"),
            ({"seed": "7"}, "seed"),
            ({"timeout": 0}, "timeout"),
            ({"builtin": False}, "--explore"),
            ({"scenarios": [{"format": "mgate.scenario/1"}]}, "scenario 1: .*'trials' is missing"),
        ):
            with self.subTest(words), self.assertRaisesRegex(mgate.InputError, words):
                mgate.run(**arguments)

    def test_no_argument_is_dropped_for_want_of_a_field(self):
        arguments = set(inspect.signature(mgate.run).parameters)
        self.assertEqual(arguments - {*Request._fields, *Target._fields}, {"model", "embeddings"})

    def test_a_class_in_a_script(self):
        guarded = self.python(self.write("good.py", SCRIPT + "if __name__ == '__main__':\n    main()"))
        self.assertEqual(guarded.stdout, "<Result of mine 1.0.0: verdict pass, outcome pass>\n", guarded.stderr)
        unguarded = self.python(self.write("bad.py", SCRIPT + "main()"))
        self.assertIn('put that call under if __name__ == "__main__"', unguarded.stderr.splitlines()[-1])

    def test_a_class_in_a_package_with_relative_imports(self):
        (self.tmp / "app").mkdir()
        self.write("app/__init__.py", "VERSION = '2'")
        self.write("app/memory.py", "from . import VERSION" + SCRIPT)
        result = self.python("-c", "import app.memory; app.memory.main()")
        self.assertIn("outcome pass", result.stdout, result.stderr)

    def test_importing_the_package_loads_no_harness(self):
        result = self.python("-c", "import sys, mgate; print(sorted(m for m in sys.modules if 'mgate' in m))")
        self.assertEqual(result.stdout, "['mgate', 'mgate.protocol', 'mgate.protocol.errors']\n")
        self.assertEqual([name for name in mgate.__all__ if not hasattr(mgate, name)], [])
        self.assertFalse(hasattr(mgate, "perform"))

    def test_the_example_passes(self):
        result = self.python("-m", "unittest", "examples/ci/test_memory.py", cwd=ROOT)
        self.assertEqual((result.returncode, "Ran 2 tests" in result.stderr), (0, True), result.stderr)
