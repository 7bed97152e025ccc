"""The docs stay true: their commands run, their links lead somewhere, and their tables follow the code."""

import argparse
import importlib
import re
import shlex
import shutil
import subprocess
import sys
import unittest

from support import BRIEFLY, EXHAUSTIVE, ROOT, Case, cli

from mgate import __version__
from mgate.adapters.contract import ATTRIBUTES, VERBS
from mgate.protocol.canonical import canonical
from mgate.protocol.catalog import ALL_CLAUSES, LAYERS

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
# A command with one of these needs a real store, model or key. The tests of those run them.
NEEDS_MORE = (
    r"^replay examples/vendors|--issuer|--adapter command|--mcp |--openapi |"
    r"--adapter (?:agno|adk|chroma|crewai|langchain|llamaindex|openai-agents)|"
    r"--adapter (?:mem0|graphiti|letta|langgraph|mcp|zep|ADAPTER)|-url |\b[A-Z]{4,}\b(?!\.md)|\.yml"
)


def text(name):
    return (ROOT / name).read_text("utf-8")


def commands(page):
    """Each mgate command in a code block, with the exit status that its comment gives."""
    source = page.read_text("utf-8").replace("\\\n", " ")
    for command, comment in re.findall(
        r"^(?: {4}|\$ )?(?:python -m )?mgate ([a-z]+ ?[^#>\n]*)(.*)$", code(source), re.M
    ):
        status = re.search(r"exits (\d)", comment)
        yield command.strip(), int(status[1]) if status else 0


def code(source):
    fenced = re.findall(
        r"^```(?:sh|console)?\n(.*?)^```",
        re.sub(r"^```(?:json|ya?ml|python)\n.*?^```", "", source, flags=re.S | re.M),
        re.S | re.M,
    )
    return "\n".join([*fenced, *re.findall(r"^ {4}(?:python -m )?mgate .*", source, re.M)])


class Commands(Case):
    def test_every_command_that_is_shown_has_valid_arguments(self):
        shown = [(page, command) for page in PAGES for command, _ in commands(page)]
        self.assertGreater(len(shown), 40)
        for page, command in shown:
            name, *args = shlex.split(command)
            parser = argparse.ArgumentParser(f"{page.name}: {command}")
            importlib.import_module(f"mgate.cli.{name}").configure(parser)
            parser.parse_args(args)

    def test_the_commands_that_need_nothing_installed_run_as_shown(self):
        """Unless the tests are exhaustive, a run takes the quick trials, and those meet no requirement."""
        shutil.copytree(ROOT / "examples", self.tmp / "examples")
        # Several pages take a README and a report as given.
        self.write("README.md", "A newer fact replaces the old one. [C3]")
        cli("run", "--gate", "staleness", "--out", self.tmp / "given.json")
        ran = 0
        for page in PAGES:
            shutil.copy(self.tmp / "given.json", self.tmp / "report.json")
            for command, status in commands(page):
                if not re.search(NEEDS_MORE, command) and (EXHAUSTIVE or "--require" not in command):
                    brief = BRIEFLY if re.match(r"run (?!.*--scenario)", command) else ()
                    result = cli(*shlex.split(command), *brief, cwd=self.tmp)
                    with self.subTest(page=page.name, command=command):
                        self.assertEqual(result.returncode, status, result.stdout[-500:] + result.stderr)
                    ran += 1
        self.assertGreater(ran, 20)

    def test_the_example_of_a_refused_claim_needs_nothing_installed(self):
        argv = [sys.executable, "-I", "-S", ROOT / "examples" / "refuse_a_claim.py"]
        printed = subprocess.run(argv, cwd=self.tmp, capture_output=True, text=True, check=True).stdout
        self.assertRegex(
            printed, r"REFUSED: .*Rule 3.*\n.*exists: False\n.*\n  SEALED: the claim is supported\n.*exists: True"
        )


class Pages(unittest.TestCase):
    def test_links_lead_to_files_and_the_readme_lists_every_page(self):
        for page in PAGES:
            for link in re.findall(r"\]\((?!http|#)([^)#]+)", re.sub(r"`[^`\n]*`", "", page.read_text("utf-8"))):
                self.assertTrue((page.parent / link).exists(), f"{page.name}: {link}")
            name = page.relative_to(ROOT).as_posix()
            self.assertTrue(name == "README.md" or f"({name})" in text("README.md"), name)

    def test_the_tables_of_layers_and_clauses_follow_the_code(self):
        page = text("docs/gates.md")
        for layer in LAYERS.values():
            self.assertIn(f"| {layer.gate} | `{layer.name}` | {layer.confidence} | {layer.holds} |", page)
        for name, clause in ALL_CLAUSES.items():
            self.assertIn(f"| {name} | {clause.text} | {', '.join(f'`{each}`' for each in clause.layers)} |", page)

    def test_every_method_and_attribute_of_an_adapter_is_described(self):
        self.assertEqual([name for name in (*VERBS, *ATTRIBUTES) if f"`{name}" not in text("docs/adapters.md")], [])

    def test_the_protocols_example_of_the_canonical_form(self):
        self.assertIn(f"`{canonical({'b': 'é', 'a': [1, 1.0]}).decode()}`", text("PROTOCOL.md"))

    def test_the_citation_names_this_version(self):
        self.assertIn(f"\nversion: {__version__}\n", text("CITATION.cff"))
