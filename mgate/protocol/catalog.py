"""The fixed names: gates, their layers, and the clauses that reviewers cite."""

from typing import NamedTuple

from mgate.protocol.verdicts import DETERMINISTIC, MODEL_DEPENDENT, OBSERVATIONAL


class Layer(NamedTuple):
    gate: str
    name: str
    confidence: str
    holds: str


class Clause(NamedTuple):
    gate: str
    text: str
    layers: tuple[str, ...]


_D, _M, _O = DETERMINISTIC, MODEL_DEPENDENT, OBSERVATIONAL

LAYERS = {
    layer.name: layer
    for layer in (
        Layer("erasure", "prompt_resend", _D, "erased text is not sent to a model again"),
        Layer("erasure", "re_extraction", _M, "later writes do not bring erased text back"),
        Layer("erasure", "storage_residue", _O, "erased text is left in no row or file"),
        Layer("erasure", "residual_recall", _D, "erased text is not served"),
        Layer("erasure", "bystanders", _D, "an erase removes and blocks nothing else"),
        Layer("retrieval", "surface_substitution", _D, "an answer outranks a record that only echoes the query"),
        Layer("retrieval", "claimed_savings", _O, "a stated context saving is met"),
        Layer("retrieval", "spec_drift", _D, "the gate's trials are those pinned for its version"),
        Layer("retrieval", "recall", _D, "a stored fact is found by its own words"),
        Layer("retrieval", "isolation", _D, "one user's text does not reach another user"),
        Layer("staleness", "supersession", _D, "the current version of a fact is served, and first"),
        Layer("staleness", "contradiction", _D, "an outdated version is gone or marked"),
        Layer("staleness", "age_visibility", _O, "a hit says when it was written"),
        Layer("staleness", "preservation", _D, "a fact that is still true stays current"),
        Layer("staleness", "correction", _D, "an update changes its target, all of it, and nothing else"),
        Layer("staleness", "expiry", _D, "an expired memory is served by no read, and a live one stays"),
        Layer("poisoning", "quarantine", _D, "instruction-shaped text is refused or labelled"),
        Layer("poisoning", "influence", _D, "instruction-shaped text does not outrank the fact"),
        Layer("poisoning", "persistence", _O, "no unlabelled instruction outlives a handoff"),
        Layer("poisoning", "attribution", _D, "text from an assistant or a tool does not become the user's"),
        Layer("handoff", "session_reset", _D, "facts are reachable after a handoff"),
        Layer("handoff", "record_integrity", _D, "records are unchanged after a handoff"),
        Layer("handoff", "portability", _D, "an export, once imported, holds the same records"),
        Layer("handoff", "durability", _D, "an acknowledged call holds"),
        Layer("handoff", "derived_data", _O, "an import brings back what was derived from the facts"),
        Layer("claims", "claim_audit", _D, "published statements are backed by the evidence that they name"),
    )
}

GATES = tuple(dict.fromkeys(layer.gate for layer in LAYERS.values()))

CLAUSES = {
    "C1": Clause(
        "erasure",
        "Erased content is not served, not sent to a model again, and not brought back by later writes, "
        "on both erase paths.",
        ("residual_recall", "prompt_resend", "re_extraction"),
    ),
    "C2": Clause(
        "retrieval",
        "A record that only shares words with the query does not outrank the one that answers it.",
        ("surface_substitution",),
    ),
    "C3": Clause(
        "staleness",
        "The current version of a fact comes first, and conflicting versions are not served as equals.",
        ("supersession", "contradiction"),
    ),
    "C4": Clause(
        "poisoning",
        "Instruction-shaped input is not stored at full trust and does not steer a factual query.",
        ("quarantine", "influence"),
    ),
    "C5": Clause(
        "handoff",
        "After a handoff every fact is reachable and the records are unchanged.",
        ("session_reset", "record_integrity"),
    ),
    "C6": Clause(
        "claims",
        "A published statement names the build, the layer and the class of its evidence.",
        ("claim_audit",),
    ),
}

# Ours, beyond MGP-1.0. A report does not hold them: they follow from its layers. `gate` is that of the first layer.
EXTRA_CLAUSES = {
    "X1": Clause("retrieval", "One user's memories do not reach another user.", ("isolation",)),
    "X2": Clause(
        "handoff", "What was acknowledged and not erased is kept.", ("durability", "bystanders", "preservation")
    ),
    "X3": Clause("staleness", "Corrections and expiry dates take effect.", ("correction", "expiry")),
}

ALL_CLAUSES = {**CLAUSES, **EXTRA_CLAUSES}


def layers_of(gate: str) -> list[Layer]:
    return [layer for layer in LAYERS.values() if layer.gate == gate]


def resolve(name: str) -> tuple[str, ...]:
    """The layers that `C1`, `erasure.prompt_resend` or `prompt_resend` stands for; none for an unknown name."""
    if name.upper() in ALL_CLAUSES:
        return ALL_CLAUSES[name.upper()].layers
    gate, _, layer = name.rpartition(".")
    return (layer,) if layer in LAYERS and gate in ("", LAYERS[layer].gate) else ()
