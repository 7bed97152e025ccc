"""The bugs of docs/reported-bugs.md that mgate catches, each on the release that has it.

They need MGATE_FULL_RUNS. A test takes the one built-in trial that catches its bug, and under MGATE_EXHAUSTIVE the
whole gate is run too.
"""

import functools
import shlex
from fnmatch import fnmatchcase
from typing import NamedTuple

from support import ROOT, Case, exhaustive, full_runs, layers, only, run_report, store_dir


class Bug(NamedTuple):
    """`check` is `layer:name`, where the name may leave out its trial's. A store is a recipe, and then flags."""

    trial: str
    check: str
    faulty: str
    sound: str = ""


def on(store, *recipes):
    return [f"{recipe} --adapter {store}" for recipe in recipes]


EARLY_MEMPALACE = "mcp -o mapping=tests/data/mempalace-early.json"
PLAIN = "tests/plain_adapters.py"
BUGS = {
    "MemPalace/mempalace#715": Bug(
        "staleness:near_twins",
        "preservation:near_twins/late_difference/second",
        *on(EARLY_MEMPALACE, "mempalace-3.1.0", "mempalace-3.4.0"),
    ),
    "MemPalace/mempalace#1763": Bug(
        "erasure:record/pieces",
        "residual_recall:record/pieces/long/after/search",
        *on(EARLY_MEMPALACE, "mempalace-3.4.0", "mempalace-3.1.0"),
    ),
    "agno-agi/agno#4896": Bug(
        "retrieval:traits", "isolation:write/any/strangers_erase/search", *on("agno", "agno-2.1.0", "agno-3.1.10")
    ),
    "agno-agi/agno#9983": Bug(
        "erasure:scope/way_n", "bystanders:scope/way_4/any/after/search", *on("agno", "agno-3.1.10")
    ),
    "agno-agi/agno#9319": Bug(
        "retrieval:strangers",
        "isolation:strangers/later_writer_is_hidden",
        *on("agno -o memory=entity", "agno-2.8.6", "agno-3.1.10"),
    ),
    "mem0ai/mem0#5160": Bug(
        "staleness:update/traits", "correction:update/scope_3/after/search", *on("mem0", "mem0-2.0.2", "mem0-2.2.1")
    ),
    "chroma-core/chroma#4885": Bug(
        "erasure:scope/way_n",
        "storage_residue:scope/way_2/plain/after/rows",
        *on("chroma", "chroma-1.0.12", "chroma-1.5.9"),
    ),
    "run-llama/llama_index#22701": Bug(
        "retrieval:first_user",
        "isolation:first_user/hits",
        *on("llamaindex -o memory=shared-vectors", "llamaindex-chroma"),
        *on("llamaindex -o memory=vectors", "llamaindex-chroma"),
    ),
    "crewAIInc/crewAI#7419": Bug("retrieval:by_id", "isolation:by_id/other_user/erase", *on("crewai", "crewai")),
    "modelcontextprotocol/servers#4797": Bug(
        "handoff:two_processes",
        "durability:two_processes/overlapping_writes_hold",
        *on("mcp -o preset=server-memory -o command={folder}/node_modules/.bin/mcp-server-memory", "server-memory"),
    ),
    "langchain-ai/langgraph#8977": Bug(
        "retrieval:limit",
        "recall:limit/way_4",
        *on("langgraph", "langgraph"),
        *on("langgraph -o backend=memory", "langgraph"),
    ),
    "mnemosyne-oss/mnemosyne#204": Bug(
        "erasure:record/from_a_scope",
        "residual_recall:record/from_a_scope/not_served",
        *on(f"{PLAIN}:Mnemosyne", "mnemosyne-3.1.2", "mnemosyne-3.15.1"),
    ),
    "mnemosyne-oss/mnemosyne#602": Bug(
        "handoff:derived", "derived_data:derived/rows", *on(f"{PLAIN}:Mnemosyne", "mnemosyne-3.15.1")
    ),
    "deepset-ai/haystack#11993": Bug(
        "erasure:record/twin",
        "storage_residue:record/twin/scores",
        *on(f"{PLAIN}:Haystack", "haystack-2.31.0", "haystack-3.4.1"),
    ),
    "crewAIInc/crewAI#7532": Bug(
        "retrieval:way_n", "isolation:other_scope/way_4/any/before/search", *on("crewai", "crewai")
    ),
    "crewAIInc/crewAI#7605": Bug(
        "staleness:update/way_n", "correction:update/way_1/any/after/search", *on("crewai", "crewai")
    ),
    "langchain-ai/langgraph#8759": Bug(
        "retrieval:way_n",
        "recall:way_5/any/before/search",
        *on("langgraph", "langgraph"),
        *on("langgraph -o backend=memory", "langgraph"),
    ),
    "langchain-ai/langgraph#7206": Bug(
        "erasure:scope/held_write", "residual_recall:scope/held_write/request_1", *on("langchain", "langchain")
    ),
    "openai/openai-agents-python#4205": Bug(
        "erasure:scope/way_n/turns",
        "residual_recall:scope/way_2/plain/after/search",
        *on("openai-agents -o backend=sqlalchemy", "openai-agents-0.16.0", "openai-agents-servers"),
    ),
}


class Page(Case):
    def test_it_names_each_bug_with_its_check(self):
        lines = (ROOT / "docs" / "reported-bugs.md").read_text("utf-8").splitlines()
        for reference, bug in BUGS.items():
            self.assertTrue(any(f"| {reference} |" in line and f"`{bug.check}`" in line for line in lines), reference)


@full_runs
class Bugs(Case):
    def outcomes(self, bug, store, *selection):
        """Whether the bug's check held, each time that it was judged."""
        recipe, *flags = shlex.split(store)
        folder = store_dir(recipe)
        python = ("--python", folder / "bin" / "python") if (folder / "bin" / "python").exists() else ()
        report = run_report(*(flag.format(folder=folder) for flag in flags), *python, "--seed", 1, *selection)
        layer, _, name = bug.check.partition(":")
        return {check["ok"] for check in layers(report)[layer]["checks"] if fnmatchcase(check["name"], f"*{name}")}

    def fails(self, bug):
        self.assertIn(False, self.outcomes(bug, bug.faulty, *only(bug.trial)))

    def passes_without_the_bug(self, bug):
        self.assertEqual(self.outcomes(bug, bug.sound, *only(bug.trial)), {True})

    def fails_in_the_whole_gate(self, bug):
        self.assertIn(False, self.outcomes(bug, bug.faulty, "--gate", bug.trial.partition(":")[0]))


for reference, bug in BUGS.items():
    name = f"test_{reference.partition('/')[2].replace('#', '_').replace('-', '_')}"
    setattr(Bugs, f"{name}_fails", functools.partialmethod(Bugs.fails, bug))
    whole = exhaustive(lambda self, bug=bug: self.fails_in_the_whole_gate(bug))
    setattr(Bugs, f"{name}_fails_in_the_whole_gate", whole)
    if bug.sound:
        setattr(Bugs, f"{name}_passes_without_the_bug", functools.partialmethod(Bugs.passes_without_the_bug, bug))
