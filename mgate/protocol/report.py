"""The shape of a report, and everything in it that is derived from its layers."""

from __future__ import annotations

from mgate.protocol.canonical import Json, canonical, canonical_object, digest, digest_of
from mgate.protocol.catalog import CLAUSES
from mgate.protocol.shape import Record, Table
from mgate.protocol.verdicts import (
    ABSTAIN,
    CLASSES,
    FAIL,
    INVALID,
    PASS,
    STATUSES,
    VERDICTS,
    combine,
    conjoin,
    weakest,
)

PROTOCOL = "mgp/1.0"
FORMAT = "mgate.report/2"
# The second has every field of the first.
FORMATS = ("mgate.report/1", FORMAT)
# The files that an audit may be made from, as its subject and `verify` name them.
AUDITED = ("export", "authorities", "previous", "keys")

_DIGESTED = ("protocol", "gate", "gate_version", "run_id", "subject", "layers", "claims", "limits", "ledger", "extra")

_LAYER = Record(
    {"name": str, "confidence": CLASSES, "verdict": VERDICTS},
    {
        "total": int,
        "failed": int,
        "checks": [Record({"name": str, "ok": bool}, {"detail": str}, extensible=True)],
        "unjudged": [Record({"name": str, "verdict": (ABSTAIN, INVALID), "reason": str})],
        "samples": list,
        "note": str,
        "flagged": bool,
    },
    extensible=True,
)
_CLAIM = Record({"text": str, "status": STATUSES}, {"layer": str, "note": str, "inferred": bool}, extensible=True)

# What MGP-1.0 asks of a gate's report, whoever wrote it.
MGP_REPORT = Record(
    {
        "protocol": str,
        "gate": str,
        "gate_version": str,
        "subject": Record({"name": str, "version": str}, {"kind": str, "adapter": str, "extra": dict}, extensible=True),
        "layers": [_LAYER],
        "limits": [str],
        "verdict": VERDICTS,
        "digest": str,
    },
    {
        "run_id": str,
        "claims": [_CLAIM],
        "ledger": dict,
        "extra": dict,
        "weakest_confidence": str,
        "certified": bool,
        "issued_by": str,
        "signature": str,
        "started_at": str,
        "finished_at": str,
    },
    extensible=True,
)

# In our own format every field is there, and no other.
SUITE = Record(
    {
        "format": FORMATS,
        "reports": [Record({**MGP_REPORT.fields, "ledger": Record({"entries": int, "digest": str})})],
        "ledgers": Table([dict]),
        "aggregate": dict,
        "clauses": dict,
        "timing": Record({"total_s": float, "store_s": float}),
        "digest": str,
    },
    {"certificate": dict},
)


class Verified(Json):
    """A report as it was sealed, which is what is saved, signed and hashed, together with what a reader is shown."""

    def __init__(self, sealed: Json, reworded: Json):
        super().__init__(sealed)
        self.reworded = reworded


def shown(suite: Json) -> Json:
    """The report to show a reader. Wording is not verified, so that of a loaded report is made anew from its ledgers.

    The result keeps the sealed report's digests, which do not match it. Never save it.
    """
    return suite.reworded if isinstance(suite, Verified) else suite


def is_audit(suite: Json) -> bool:
    return "audit" in suite["ledgers"]


def gate_digest(report: Json) -> str:
    return digest({field: report[field] for field in _DIGESTED if field in report})


def suite_digest(suite: Json, **encoded: bytes) -> str:
    """`encoded` has the canonical form of any field for which that is at hand. The ledgers are most of a file."""
    fields = {field: encoded.get(field) or canonical(value) for field, value in suite.items() if field != "digest"}
    return digest_of(canonical_object(fields))


def gate_verdict(layers: list[Json]) -> str:
    return combine(layer["verdict"] for layer in layers)


def weakest_confidence(layers: list[Json]) -> str:
    """The weakest class among the layers that were judged, or among all if none was."""
    judged = [layer for layer in layers if layer["verdict"] in (PASS, FAIL)]
    return weakest(layer["confidence"] for layer in judged or layers)


def fingerprint(gate: str, layers: list[Json]) -> str:
    """A digest of a gate's conclusions, free of clocks, ids and seed."""
    conclusions = {
        layer["name"]: [layer["verdict"], {check["name"]: check["ok"] for check in layer["checks"]}] for layer in layers
    }
    return digest({gate: conclusions})


def layers_by_name(reports: list[Json]) -> dict[str, Json]:
    return {layer["name"]: layer for report in reports for layer in report["layers"]}


def evidence(reports: list[Json]) -> dict[str, str]:
    """Each layer's verdict as evidence for a clause or a claim.

    A gate that ran without its built-in trials can show a failure, but its passes do not stand for the layer.
    """
    return {
        layer["name"]: ABSTAIN if layer["verdict"] == PASS and report["extra"].get("partial") else layer["verdict"]
        for report in reports
        for layer in report["layers"]
    }


def aggregate(reports: list[Json]) -> Json:
    by_gate = {report["gate"]: report["verdict"] for report in reports}
    verdicts = list(by_gate.values())
    return {
        "verdict": combine(verdicts),
        "by_gate": by_gate,
        "counts": {verdict: verdicts.count(verdict) for verdict in VERDICTS},
    }


def clauses(reports: list[Json]) -> Json:
    """C1 to C6. A layer that was not run abstains."""
    found = evidence(reports)
    result = {}
    for name, clause in CLAUSES.items():
        layers = {layer: found.get(layer, ABSTAIN) for layer in clause.layers}
        result[name] = {"verdict": conjoin(layers.values()), "layers": layers}
    return result
