"""The steps of verification, in the order of PROTOCOL.md. `verify_suite` does no I/O."""

from __future__ import annotations

from typing import Any, NamedTuple

from mgate.audit.checking import audit_gaps, check_audit, is_known_audit, reworded_audit
from mgate.protocol.canonical import Json
from mgate.protocol.certificate import validate_certificate
from mgate.protocol.errors import InputError, ProtocolError, UnknownWord
from mgate.protocol.report import FORMATS, SUITE, Verified, is_audit, suite_digest
from mgate.protocol.rules import validate_suite
from mgate.protocol.shape import check_shape
from mgate.reading import MAX_REPORT_BYTES, naming, read_json
from mgate.verify.foreign import verify_foreign
from mgate.verify.rejudge import Rejudged, rejudge, unknown_word

UNCHECKED_CERTIFICATE = "The certificate was not checked: name the issuers whom you trust with --issuers FILE."


class Verification(NamedTuple):
    """Sentences on what was shown, and on what could not be checked. With any of the latter, `verify` exits 4."""

    established: list[str]
    unchecked: list[str]
    #: Of a run of the gates: what judging it again gave.
    rejudged: Rejudged | None = None
    is_audit: bool = False


def is_ours(data: Any) -> bool:
    return isinstance(data, dict) and "format" in data


def verify_suite(data: Any) -> Verification:
    """Check the parsed content of a report file.

    Raises:
        InputError: it is not a report.
        ProtocolError: it is not what was sealed.
    """
    if not is_ours(data):
        return Verification(*verify_foreign(data))
    if data["format"] not in FORMATS:
        known = " and ".join(FORMATS)
        raise InputError(f"its format is {str(data['format'])[:60]!r}, and this mgate reads {known}; try a newer one")
    try:
        check_shape(data, SUITE)
    except UnknownWord as error:
        if data.get("digest") != suite_digest(data):
            raise ProtocolError("the file's digest does not match its content") from None
        return Verification(["The file's digest matches."], [unknown_word("The file", error)])
    except InputError as error:
        raise InputError(f"it is a malformed report ({error}); get the file that mgate wrote") from None
    validate_suite(data)
    entries = sum(map(len, data["ledgers"].values()))
    established = [f"Every digest matches, and the {entries} ledger entries chain.", "The five rules hold."]
    if is_audit(data):
        rejudged, judged, unchecked = None, check_audit(data, None), audit_gaps(data)
    else:
        rejudged = rejudge(data)
        judged, unchecked = rejudged.established, rejudged.unchecked
    if "certificate" in data:
        validate_certificate(data)
        unchecked = [*unchecked, UNCHECKED_CERTIFICATE]
    return Verification([*established, *judged], unchecked, rejudged, is_audit(data))


def load_report(path: str) -> Json:
    """A report that verifies, as it was sealed; `shown` gives its wording. Any other file raises an error."""
    return verified_report(read_json(path, MAX_REPORT_BYTES), path)


def verified_report(data: Any, path: str) -> Json:
    with naming(path):
        try:
            verification = verify_suite(data)
        except ProtocolError as error:
            raise ProtocolError(f"{path} does not verify: {error}") from None
        if not is_ours(data):
            raise InputError("it has no ledger, so it is no evidence; make a report with mgate run --out")
        # A certificate says who vouches for the evidence, which is as sound without it.
        gaps = [gap for gap in verification.unchecked if gap != UNCHECKED_CERTIFICATE]
        # An audit lacks only its export, and is evidence without it.
        if verification.is_audit and is_known_audit(data):
            return Verified(data, reworded_audit(data))
        if gaps or not verification.rejudged:
            raise InputError(f"it cannot be verified in full, so it is no evidence. {gaps[0]}")
    return Verified(data, {**data, "reports": verification.rejudged.reports})
