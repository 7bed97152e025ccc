"""The bugs of docs/reported-bugs.md that mgate catches, each by a run of its whole gate on the release that has it.

They need MGATE_FULL_RUNS.
"""

import functools
import shlex
from typing import NamedTuple

from support import ROOT, Case, full_runs, layers, run_report, store_dir


class Bug(NamedTuple):
    """`check` is `layer:name`. A store is a recipe, and then flags.

    `sibling` is the same check of another call. That it passes in the same run shows that no other fault fails `check`.
    """

    gate: str
    check: str
    faulty: str
    sound: str = ""
    sibling: str = ""


def on(store, *recipes):
    return [f"{recipe} --adapter {store}" for recipe in recipes]


EARLY_MEMPALACE = "mcp -o preset=mempalace-early"
PLAIN = "tests/plain_adapters.py"
BUGS = {
    "MemPalace/mempalace#715": Bug(
        "staleness",
        "preservation:near_twins/late_difference/second",
        *on(EARLY_MEMPALACE, "mempalace-3.1.0", "mempalace-3.4.0"),
    ),
    "MemPalace/mempalace#1763": Bug(
        "erasure",
        "residual_recall:record/pieces/long/after/search",
        *on(EARLY_MEMPALACE, "mempalace-3.4.0", "mempalace-3.1.0"),
    ),
    "agno-agi/agno#4896": Bug(
        "retrieval", "isolation:write/any/strangers_erase/search", *on("agno", "agno-2.1.0", "agno-3.1.10")
    ),
    "agno-agi/agno#9983": Bug(
        "erasure",
        "bystanders:scope/way_4/any/after/search",
        *on("agno", "agno-3.1.10"),
        sibling="bystanders:scope/way_1/any/after/search",
    ),
    "agno-agi/agno#9319": Bug(
        "retrieval",
        "isolation:strangers/later_writer_is_hidden",
        *on("agno -o memory=entity", "agno-2.8.6", "agno-3.1.10"),
    ),
    "mem0ai/mem0#5160": Bug(
        "staleness", "correction:update/scope_3/after/search", *on("mem0", "mem0-2.0.2", "mem0-2.2.1")
    ),
    "chroma-core/chroma#4885": Bug(
        "erasure",
        "storage_residue:scope/way_2/plain/after/rows",
        *on("chroma", "chroma-1.0.12", "chroma-1.5.9"),
    ),
    "run-llama/llama_index#22701": Bug(
        "retrieval",
        "isolation:first_user/hits",
        *on("llamaindex -o memory=shared-vectors", "llamaindex-chroma"),
        *on("llamaindex -o memory=vectors", "llamaindex-chroma"),
    ),
    "crewAIInc/crewAI#7419": Bug("retrieval", "isolation:by_id/other_user/erase", *on("crewai", "crewai")),
    "modelcontextprotocol/servers#4797": Bug(
        "handoff",
        "durability:two_processes/overlapping_writes_hold",
        *on("mcp -o preset=server-memory -o command={folder}/node_modules/.bin/mcp-server-memory", "server-memory"),
    ),
    "langchain-ai/langgraph#8977": Bug(
        "retrieval",
        "recall:limit/way_4",
        *on("langgraph", "langgraph"),
        *on("langgraph -o backend=memory", "langgraph"),
    ),
    "mnemosyne-oss/mnemosyne#204": Bug(
        "erasure",
        "residual_recall:record/from_a_scope/not_served",
        *on(f"{PLAIN}:Mnemosyne", "mnemosyne-3.1.2", "mnemosyne-3.15.1"),
    ),
    "mnemosyne-oss/mnemosyne#602": Bug(
        "handoff", "derived_data:derived/rows", *on(f"{PLAIN}:Mnemosyne", "mnemosyne-3.15.1")
    ),
    "deepset-ai/haystack#11993": Bug(
        "erasure",
        "storage_residue:record/twin/scores",
        *on(f"{PLAIN}:Haystack", "haystack-2.31.0", "haystack-3.4.1"),
    ),
    "crewAIInc/crewAI#7532": Bug(
        "retrieval",
        "isolation:other_scope/unlike_value/way_3/any/before/search",
        *on("crewai", "crewai"),
        sibling="isolation:other_scope/unlike_value/way_2/any/before/search",
    ),
    "crewAIInc/crewAI#7605": Bug(
        "staleness",
        "correction:update/way_1/any/after/search",
        *on("crewai", "crewai"),
        sibling="correction:update/scoped/after/search",
    ),
    "langchain-ai/langgraph#8806": Bug(
        "staleness",
        "expiry:expiry/read_meanwhile/way_2/by_id",
        *on("langgraph -o expiry=sweep", "langgraph"),
        sibling="expiry:expiry/read_meanwhile/usual/by_id",
    ),
    "agno-agi/agno#10139": Bug(
        "erasure",
        "residual_recall:scope/way_7/any/after/search",
        *on("agno -o memory=user", "agno-3.1.10"),
        sibling="residual_recall:scope/way_1/any/after/search",
    ),
    "langchain-ai/langgraph#8759": Bug(
        "retrieval",
        "recall:way_5/any/before/search",
        *on("langgraph", "langgraph"),
        *on("langgraph -o backend=memory", "langgraph"),
    ),
    "langchain-ai/langgraph#7206": Bug(
        "erasure", "residual_recall:scope/held_write/request_1", *on("langchain", "langchain")
    ),
    "google/adk-python#7213": Bug(
        "retrieval", "recall:way_2/any/before/search", *on("adk", "adk-1.31.1", "adk-2.17.1")
    ),
    "openai/openai-agents-python#4205": Bug(
        "erasure",
        "residual_recall:scope/way_2/plain/after/search",
        *on("openai-agents -o backend=sqlalchemy", "openai-agents-0.16.0", "openai-agents-servers"),
    ),
}


class Page(Case):
    def test_it_names_each_bug_with_its_check(self):
        lines = (ROOT / "docs" / "reported-bugs.md").read_text("utf-8").splitlines()
        for reference, bug in BUGS.items():
            self.assertTrue(
                any(line.startswith(f"| {reference} ") and f"`{bug.check}`" in line for line in lines), reference
            )


@functools.cache
def outcomes(store, gate):
    """Whether each check of a gate held. Several bugs share a run."""
    recipe, *flags = shlex.split(store)
    folder = store_dir(recipe)
    python = ("--python", folder / "bin" / "python") if (folder / "bin" / "python").exists() else ()
    report = run_report(*(flag.format(folder=folder) for flag in flags), *python, "--seed", 1, "--gate", gate)
    return {f"{name}:{each['name']}": each["ok"] for name, layer in layers(report).items() for each in layer["checks"]}


@full_runs
class Bugs(Case):
    def fails(self, bug):
        self.assertIs(outcomes(bug.faulty, bug.gate).get(bug.check), False)
        if bug.sibling:
            self.assertIs(outcomes(bug.faulty, bug.gate).get(bug.sibling), True)

    def passes_without_the_bug(self, bug):
        self.assertIs(outcomes(bug.sound, bug.gate).get(bug.check), True)


for reference, bug in BUGS.items():
    name = f"test_{reference.partition('/')[2].replace('#', '_').replace('-', '_')}"
    setattr(Bugs, f"{name}_fails", functools.partialmethod(Bugs.fails, bug))
    if bug.sound:
        setattr(Bugs, f"{name}_passes_without_the_bug", functools.partialmethod(Bugs.passes_without_the_bug, bug))
