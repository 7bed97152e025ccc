"""Each witness in examples/vendors/witnesses, on each of its recipes that MGATE_STORES names.

A test is named `test_<witness>_on_<recipe>`, so `-k` picks a witness or a recipe.
"""

import ast
import functools
import os
import re
import subprocess
import sys
import unittest
from contextlib import ExitStack

from letta_rig import Server
from mongodb_rig import mongodb
from postgres_rig import postgres
from support import ROOT, Case, store_dir

FOLDER = ROOT / "examples" / "vendors" / "witnesses"
WITNESSES = sorted(path for path in FOLDER.glob("*.py") if not re.fullmatch(r"stand_in|.*_setup", path.stem))
STATUSES = {"Shown on": 0, "Not on": 3}
SERVERS = ExitStack()
# Where the embedding model is kept, and how it is fetched.
HUB = {name: value for name, value in os.environ.items() if re.match("HF_(HOME|HUB_|ENDPOINT)|SSL_CERT_", name)}
HUB.setdefault("HF_HOME", f"{os.environ.get('XDG_CACHE_HOME') or os.path.expanduser('~/.cache')}/huggingface")


def tearDownModule():
    SERVERS.close()


def header(path):
    docstring = ast.get_docstring(ast.parse(path.read_text(encoding="utf-8"))) or ""
    return dict(re.findall(r"^(Kind|Layers|Shown on|Not on): (.+)$", docstring, re.MULTILINE))


@functools.cache
def server_variables(recipe):
    """Start the server that a recipe needs, once."""
    if recipe == "letta":
        server = Server.start(store_dir(recipe))
        SERVERS.callback(server.stop)
        return server.env
    if recipe.endswith("-pgvector"):
        return {"PGVECTOR_URL": SERVERS.enter_context(postgres(store_dir(recipe)))}
    if recipe.endswith("-mongo"):
        return {"MONGODB_URL": SERVERS.enter_context(mongodb(store_dir(recipe)))}
    return {}


class Convention(unittest.TestCase):
    def test_each_names_its_kind_its_layers_and_recipes_that_exist(self):
        recipes = set(os.listdir(ROOT / ".ci" / "stores"))
        self.assertTrue(WITNESSES)
        for path in WITNESSES:
            with self.subTest(path.name):
                lines = header(path)
                self.assertLessEqual({"Kind", "Layers", "Shown on"}, set(lines))
                self.assertIn(lines["Kind"], ("fault", "left to the application"))
                self.assertLessEqual({name for line in STATUSES for name in lines.get(line, "").split()}, recipes)

    def test_none_imports_mgate(self):
        for path in FOLDER.glob("*.py"):
            self.assertNotRegex(path.read_text(encoding="utf-8"), r"(?m)^\s*(from|import) mgate", path.name)


class Witnesses(Case):
    def check(self, path, recipe, status):
        if path.stem not in os.environ.get("MGATE_WITNESSES", path.stem).split():
            self.skipTest("it is not named in MGATE_WITNESSES")
        folder = store_dir(recipe)
        python = folder / "bin" / "python"
        # Nothing else is inherited, so a witness finds no key, no proxy and no mgate.
        env = {"PATH": os.environ["PATH"], "HOME": str(self.tmp), "STORE_DIR": str(folder), **server_variables(recipe)}
        if "minilm_setup" in path.read_text(encoding="utf-8"):
            store_dir("embeddings")
            env.update(HUB)
        command = [python if python.exists() else sys.executable, path]
        done = subprocess.run(command, cwd=self.tmp, env=env, capture_output=True, encoding="utf-8", timeout=900)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertTrue(done.stdout.strip(), "a witness prints what it saw")


for witness in WITNESSES:
    for line, status in STATUSES.items():
        for recipe in header(witness).get(line, "").split():
            test = functools.partialmethod(Witnesses.check, witness, recipe, status)
            setattr(Witnesses, f"test_{witness.stem}_on_{re.sub(r'[.-]', '_', recipe)}", test)
