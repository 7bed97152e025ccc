"""Imports run downward, and only to the standard library. docs/architecture.md holds the table of rooms."""

import ast
import functools
import re
import subprocess
import sys
import unittest

from support import ROOT, environment

PACKAGE = ROOT / "mgate"
POSIX_ONLY = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}
IMPURE = {"os", "random", "secrets", "socket", "subprocess", "time", "threading"}


@functools.cache
def imports(path):
    """Each module that a file imports, and whether it does so as it loads."""
    return list(imports_in(ast.parse(path.read_text("utf-8"))))


def imports_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, node in tree.body) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = [f"mgate.{alias.name}" for alias in node.names] if node.module == "mgate" else [node.module]
            yield from ((name, node in tree.body) for name in names)


def rooms():
    rows = re.findall(
        r"^\| `(\w+)(?:/|\.py)` \|.*\| (.*) \|$", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M
    )
    return {room: set(re.findall(r"\w+", below)) for room, below in rows}


def sources():
    for path in sorted(PACKAGE.rglob("*.py")):
        yield path.relative_to(PACKAGE).parts[0].removesuffix(".py"), path


class Imports(unittest.TestCase):
    def test_each_room_imports_only_those_that_the_table_allows_and_those_are_below_it(self):
        table = rooms()
        order = list(table)
        self.assertEqual(set(table), {room for room, _ in sources()} - {"__init__", "__main__"})
        for room, path in sources():
            used = {name.split(".")[1] for name, _ in imports(path) if name.startswith("mgate.")} & set(table) - {room}
            if room in table:
                self.assertEqual({name for name in used if order.index(name) < order.index(room)}, set(), path)
                self.assertTrue("all" in table[room] or used <= table[room], (path, used))

    @unittest.skipUnless(hasattr(sys, "stdlib_module_names"), "Python lists its standard library from 3.10")
    def test_no_import_statement_names_anything_outside_the_standard_library(self):
        for _, path in sources():
            foreign = {name.split(".")[0] for name, _ in imports(path)} - {"mgate", *sys.stdlib_module_names}
            self.assertEqual(foreign, set(), path)

    def test_every_module_loads_with_nothing_installed_and_nothing_posix_only(self):
        names = [".".join(path.relative_to(ROOT).with_suffix("").parts) for _, path in sources()]
        code = "import sys\nfor name in sys.argv[1:]: __import__(name)"
        subprocess.run([sys.executable, "-S", "-c", code, *names], env=environment(), check=True)
        for _, path in sources():
            self.assertEqual({name for name, at_load in imports(path) if at_load} & POSIX_ONLY, set(), path)

    def test_the_judge_and_what_it_stands_on_are_pure(self):
        for room, path in sources():
            if room in ("protocol", "trials", "judge", "oracle", "gates"):
                self.assertEqual({name for name, _ in imports(path)} & IMPURE, set(), path)

    def test_the_package_declares_no_dependency(self):
        self.assertIn("\ndependencies = []\n", (ROOT / "pyproject.toml").read_text("utf-8"))
