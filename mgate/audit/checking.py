"""Checks a sealed audit against its own ledger, and against the files that it was made from."""

from __future__ import annotations

import os
from typing import Any

from mgate.audit.examination import Examination
from mgate.audit.fields import FieldMap
from mgate.audit.files import digest_of_file, examine
from mgate.audit.ledger import GATE, VERSION, check_ledger, write_ledger
from mgate.audit.report import audit_report
from mgate.protocol.canonical import Json, canonical
from mgate.protocol.errors import InputError, ProtocolError
from mgate.protocol.report import AUDITED
from mgate.protocol.rules import require, within

# A certificate sets the first three after the report was sealed, and the digest covers the wording too.
_NOT_DERIVED = ("certified", "issued_by", "signature", "digest")


def check_audit(suite: Json, export: str | None, **others: str | None) -> list[str]:
    """Check an audit that passed `validate_suite`. Returns what was established; `audit_gaps` says what was not.

    `others` has the paths of the other files in AUDITED.

    Raises:
        ProtocolError: the report does not follow from its ledger, or the ledger from the files.
        InputError: a file cannot be read, or the audit used no such file.
    """
    require(len(suite["reports"]) == 1, "an audit shares its file with no gate")
    if not is_known_audit(suite):
        return []
    report, ledger = suite["reports"][0], suite["ledgers"][GATE]
    with within("the audit"):
        check_ledger(ledger)
        derived = audit_report(ledger)
        for field, value in derived.items():
            same = field in _NOT_DERIVED or _conclusion(field, report[field]) == _conclusion(field, value)
            require(same, f"{field} does not follow from its ledger")
    established = ["The audit's layers and scores follow from the counts in its ledger."]

    inputs, given = report["subject"]["extra"], {"export": export, **others}
    for name, path in others.items():
        if path is not None and not inputs[name]:
            raise InputError(f"the audit was made without --{name}; leave it out")
    complete = not _missing(inputs, given)
    for name, path in given.items():
        # Another file is refused as such, whatever else is wrong with it. A pipe can be read only once.
        if path is not None and name != "keys" and (not complete or (path != "-" and os.path.isfile(path))):
            _require_pinned(inputs, name, digest_of_file(path))
    if export is None:
        return established
    established.append("The export has the SHA-256 that the audit pins.")
    if complete:
        _recompute(ledger, examine(export, _field_map(inputs), **others))
        established.append(f"Auditing its {ledger[1]['facts']:,} facts again gave the same scores and findings.")
    return established


def audit_gaps(suite: Json, **given: str | None) -> list[str]:
    """What `check_audit`, once it has passed with these files, has left unchecked."""
    report = suite["reports"][0]
    if not is_known_audit(suite):
        return [f"This mgate does not know version {report['gate_version']} of the audit, so it checked no score."]
    options = " ".join(f"--{name} FILE" for name in _missing(report["subject"]["extra"], given))
    if not options:
        return []
    return [f"The scores were not recomputed, so counts that were made up would pass; add {options}."]


def is_known_audit(suite: Json) -> bool:
    """Whether the report or its ledger claims the version that this mgate writes. If one does, both must."""
    report, ledger = suite["reports"][0], suite["ledgers"][GATE]
    opened_as = ledger[0].get("gate_version") if ledger else None
    return VERSION in (report["gate_version"], opened_as)


def reworded_audit(suite: Json) -> Json:
    """A known audit that was checked, in today's words."""
    derived = audit_report(suite["ledgers"][GATE])
    return {**suite, "reports": [{**suite["reports"][0], "layers": derived["layers"], "limits": derived["limits"]}]}


def _conclusion(field: str, value: Any) -> bytes:
    """A field of an audit's report, without its wording."""
    if field == "limits":
        return canonical(len(set(value)))
    if field == "layers":
        value = [
            {**layer, "note": "", "checks": [{**check, "detail": ""} for check in layer["checks"]]} for layer in value
        ]
    return canonical(value)


def _missing(inputs: Json, given: dict[str, str | None]) -> list[str]:
    return [name for name in AUDITED if given.get(name) is None and inputs[name]]


def _field_map(inputs: Json) -> FieldMap:
    try:
        return FieldMap(inputs["map"])
    except InputError as error:
        raise ProtocolError(f"the audit records a map that it cannot have used: {error}") from None


def _require_pinned(inputs: Json, name: str, found: str | None) -> None:
    require(found == inputs[name], f"--{name} is not the file that was audited: it is {found}, not {inputs[name]}")


def _recompute(ledger: list[Json], examination: Examination) -> None:
    opening = ledger[0]
    inputs = opening["subject"]["extra"]
    for name in ("export", "authorities", "previous"):
        _require_pinned(inputs, name, examination.inputs[name])
    require(
        inputs["keys"] == examination.inputs["keys"],
        f"--keys holds {examination.inputs['keys']} keys, but the audit used {inputs['keys']}",
    )
    again = write_ledger(
        examination,
        name=opening["subject"]["name"],
        run_id=opening["run_id"],
        started=opening["at"],
        finished=ledger[-1]["at"],
    )
    for sealed, found in zip(ledger, again):
        if canonical(sealed) != canonical(found):
            raise ProtocolError(f"the export contradicts the audit: {_difference(sealed, found)}")


def _difference(sealed: Json, found: Json) -> str:
    if found["event"] != "tally":
        return f"its {found['event']} entry differs"
    hint = "; or these are not the keys that it used" if found["layer"] == "signatures" else ""
    was, now = (f"{tally['passed']} of {tally['checked']}" for tally in (sealed, found))
    if was == now:
        return f"the violations of {found['layer']} differ{hint}"
    return f"{found['layer']} passes {now} checks, not {was}{hint}"
