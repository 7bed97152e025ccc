"""The one validator, shared by sealing and verifying. Each function raises ProtocolError with the reason."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from mgate.protocol import ledger
from mgate.protocol.absolutes import absolute_word
from mgate.protocol.canonical import Json, canonical, canonical_object
from mgate.protocol.errors import ProtocolError
from mgate.protocol.report import (
    PROTOCOL,
    aggregate,
    clauses,
    gate_digest,
    gate_verdict,
    layers_by_name,
    suite_digest,
    weakest_confidence,
)
from mgate.protocol.verdicts import ABSTAIN, DETERMINISTIC, FAIL, OBSERVATIONAL, PASS, REFUTED, SUPPORTED, UNTESTABLE


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put `place` in front of any ProtocolError raised inside."""
    try:
        yield
    except ProtocolError as error:
        raise ProtocolError(f"{place}: {error}") from None


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ProtocolError(problem)


def validate_suite(suite: Json) -> None:
    """Check a suite that has the shape `report.SUITE`: its digests, ledgers, derived fields and the five rules."""
    reports = suite["reports"]
    gates = [report["gate"] for report in reports]
    require(gates, "the report holds no gate")
    require(len(set(gates)) == len(gates), "a gate is repeated")
    require(set(gates) == set(suite["ledgers"]), "the gates and the ledgers do not pair up (Rule 4)")
    layers, walked = layers_by_name(reports), {}
    for report in reports:
        validate_gate(report, layers)
        with within(f"gate {report['gate']}"):
            for claim in report["claims"]:
                rests = claim["status"] == UNTESTABLE or _layer_under(claim, layers)
                require(rests, f"the claim {claim['text']!r} is {claim['status']} by no layer here (Rule 3)")
            for field in ("run_id", "subject"):
                require(report[field] == reports[0][field], f"it comes from another run: its {field} differs")
            for layer in report["layers"]:
                _validate_counts(layer)
            expected = weakest_confidence(report["layers"])
            require(report["weakest_confidence"] == expected, f"weakest_confidence should be {expected}")
            require(report["certified"] == ("certificate" in suite), "certified does not match a certificate (Rule 5)")
            require(
                report["certified"] or not (report["issued_by"] or report["signature"]),
                "it is not certified, yet it names an issuer or carries a signature (Rule 5)",
            )
            walked[report["gate"]] = ledger.walk(suite["ledgers"][report["gate"]], report["ledger"])
    for field, derived in (("aggregate", aggregate(reports)), ("clauses", clauses(reports))):
        require(canonical(suite[field]) == canonical(derived), f"{field} does not follow from the gates (Rule 1)")
    found = suite_digest(suite, ledgers=canonical_object(walked))
    require(suite["digest"] == found, "the file's digest does not match its content")


def validate_gate(report: Json, other_layers: dict[str, Json]) -> None:
    """Check one MGP-1.0 report. Its claims may rest on its own layers or on `other_layers`."""
    with within(f"gate {report['gate']}"):
        require(report["protocol"] == PROTOCOL, f"the protocol is {report['protocol']!r}, not {PROTOCOL!r}")
        require(report["digest"] == gate_digest(report), "its digest does not match its content")
        require(report["subject"]["name"] and report["subject"]["version"], "the subject lacks a name or a version")
        require(report["limits"] and all(report["limits"]), "it states no limits")
        own = layers_by_name([report])
        require(own and len(own) == len(report["layers"]), "it has no layer, or repeats one")
        for layer in report["layers"]:
            _validate_layer(layer)
        derived = gate_verdict(report["layers"])
        require(report["verdict"] == derived, f"its verdict is {report['verdict']}, its layers give {derived} (Rule 1)")
        signed = report.get("issued_by") and report.get("signature")
        require(signed or not report.get("certified"), "certified needs issued_by and a signature (Rule 5)")
    for claim in report.get("claims", ()):
        _validate_claim(claim, {**other_layers, **own})


def refuse_absolute(text: str, word: str, layer: str, confidence: str) -> None:
    """Rule 3: a claim made absolute by `word` may rest on a deterministic layer alone."""
    require(
        not word or confidence == DETERMINISTIC,
        f"refused the claim {text!r}: {word!r} is absolute, but {layer} is {confidence}; "
        "give the counts instead, or name a deterministic layer (Rule 3)",
    )


def _validate_layer(layer: Json) -> None:
    name, verdict = layer["name"], layer["verdict"]
    require(verdict != FAIL or layer.get("samples"), f"layer {name} fails without a sample (Rule 4)")
    if verdict == PASS and layer["confidence"] != OBSERVATIONAL:
        clean = not layer.get("failed") and all(check["ok"] for check in layer.get("checks", ()))
        require(clean, f"layer {name} passes although a check failed (Rule 1)")


def _validate_counts(layer: Json) -> None:
    """What our own format adds to MGP-1.0: counts follow from the checks, and a pass has tested something."""
    with within(f"layer {layer['name']}"):
        missing = [key for key in ("total", "failed", "checks", "samples", "note") if key not in layer]
        require(not missing, f"it lacks {', '.join(missing)}")
        verdict, failed = layer["verdict"], sum(not check["ok"] for check in layer["checks"])
        require((layer["total"], layer["failed"]) == (len(layer["checks"]), failed), "its counts are not its checks'")
        require(verdict != PASS or (layer["total"] and not failed), "it passes without checks that all hold (Rule 2)")
        require(verdict in (PASS, FAIL) or layer["note"], f"it is {verdict} without a reason (Rule 2)")
        if layer["confidence"] == OBSERVATIONAL:
            require(layer.get("flagged", False) == bool(failed), "flagged does not match its checks")
            require(verdict != FAIL, "an observational layer never fails (Rule 3)")
            require(not failed or (verdict == ABSTAIN and layer["samples"]), "a flag abstains, with a sample (Rule 4)")
        else:
            require((verdict == FAIL) == bool(failed), f"it is {verdict} with {failed} failed checks (Rule 1)")
            require("flagged" not in layer, "only an observational layer can be flagged")


def _layer_under(claim: Json, layers: dict[str, Json]) -> Json | None:
    return layers.get(claim.get("layer", "").rpartition(".")[2])


def _validate_claim(claim: Json, layers: dict[str, Json]) -> None:
    layer = _layer_under(claim, layers)
    if layer is None:
        return
    text, status, name = claim["text"], claim["status"], layer["name"]
    if claim.get("inferred"):
        require(status != SUPPORTED, f"the claim {text!r} is supported, but names no evidence (Rule 3)")
    else:
        refuse_absolute(text, absolute_word(text), name, layer["confidence"])
    verdict = layer["verdict"]
    agrees = verdict == PASS if status == SUPPORTED else (verdict == FAIL) == (status == REFUTED)
    require(agrees, f"the claim {text!r} is {status}, but the verdict of {name} is {verdict} (Rule 3)")
