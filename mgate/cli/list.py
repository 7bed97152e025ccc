"""mgate list"""

from __future__ import annotations

import argparse

from mgate.cli import status
from mgate.cli.console import say
from mgate.driver.built_in import BUILT_IN
from mgate.protocol.catalog import ALL_CLAUSES, CLAUSES, GATES, LAYERS, layers_of
from mgate.protocol.errors import InputError
from mgate.reference.defects import DEFECTS

_DEFECTS = "defects"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topic", nargs="?", help="a clause such as C1, a gate, or 'defects'")


def execute(args: argparse.Namespace) -> int:
    topic = args.topic
    if topic is None:
        lines = _overview()
    elif topic.upper() in ALL_CLAUSES:
        lines = _citation(topic.upper())
    elif topic in GATES:
        lines = _gate(topic)
    elif topic == _DEFECTS:
        lines = _defects()
    else:
        raise InputError(f"unknown topic {topic!r}; choose from {', '.join([*ALL_CLAUSES, *GATES, _DEFECTS])}")
    say("\n".join(lines))
    return status.OK


def _gate(gate: str) -> list[str]:
    return [gate, *(f"  {layer.name:<21} {layer.confidence:<16} {layer.holds}" for layer in layers_of(gate))]


def _overview() -> list[str]:
    return [
        "Gates and layers",
        *(f"  {line}" for gate in GATES for line in _gate(gate)),
        "",
        "Clauses (mgate list C1 gives one ready to cite)",
        *(f"  {name}  {clause.text}" for name, clause in ALL_CLAUSES.items()),
        "",
        "Built-in adapters",
        *(f"  {name:<14} {summary}" for name, (_, summary) in BUILT_IN.items()),
    ]


def _citation(name: str) -> list[str]:
    clause = ALL_CLAUSES[name]
    layers = [layer for layer in LAYERS.values() if layer.name in clause.layers]
    gates = " ".join(dict.fromkeys(f"--gate {layer.gate}" for layer in layers))
    # The claims gate has nothing to hold a claim to unless the other gates run.
    selection = "--claims CLAIMS.md" if clause.gate == "claims" else gates
    return [
        f"{'MGP-1.0' if name in CLAUSES else 'mgate'} clause {name}: {clause.text}",
        "",
        "It passes only if all of these layers pass:",
        *(f"  {layer.gate}.{layer.name} ({layer.confidence}): {layer.holds}" for layer in layers),
        "",
        "To test it, and to check the result:",
        f"  mgate run --adapter ADAPTER {selection} --require {name} --out report.json",
        "  mgate verify report.json",
    ]


def _defects() -> list[str]:
    return [
        "Defects of the reference store (mgate run --defects NAME), and the layers that catch them",
        *(f"  {name:<35} {each.mixin.__doc__} [{', '.join(each.layers)}]" for name, each in DEFECTS.items()),
    ]
