"""mgate verify"""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from typing import Any, NamedTuple

from mgate import gates
from mgate.audit.checking import audit_gaps, check_audit
from mgate.cli import status
from mgate.cli.console import complain, say
from mgate.protocol.canonical import Json
from mgate.protocol.errors import InputError, ProtocolError
from mgate.protocol.report import AUDITED
from mgate.reading import MAX_REPORT_BYTES, naming, read_json
from mgate.render.escape import printable
from mgate.render.summary import title
from mgate.verify.rejudge import Rejudged
from mgate.verify.reservations import reservations, verdict_in_words
from mgate.verify.signature import check_signature, read_issuers
from mgate.verify.suite import UNCHECKED_CERTIFICATE, Verification, verify_suite

_AUTHORSHIP = (
    "Authorship. A hash shows integrity: a ledger invented whole is caught only by mgate replay, "
    "or by a signature from an issuer whom you trust."
)
_HONESTY = "That the issuer ran what it signed. A signature shows who vouches for a ledger; mgate replay tests it."
_UNSIGNED = "Who vouches for it: --issuers was given, but the file holds no certificate of mgate's."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a report, or the folder of a bundle")
    parser.add_argument("--issuers", metavar="FILE", help="an OpenSSH allowed_signers file: the issuers whom you trust")
    audit = parser.add_argument_group("for an audit", "the files that it was made from, to compute it again")
    for name in AUDITED:
        audit.add_argument(f"--{name}", metavar="FILE")


class _Account(NamedTuple):
    """What `verify` prints. `unproven` and `left_out` are no reason to exit 4, as `unchecked` is."""

    about: str
    established: Sequence[str]
    unchecked: Sequence[str] = ()
    unproven: Sequence[str] = ()
    left_out: Sequence[str] = ()


def execute(args: argparse.Namespace) -> int:
    try:
        account = _verify_folder(args) if os.path.isdir(args.file) else _verify_file(args)
    except ProtocolError as error:
        say(f"REJECTED  {printable(args.file)}")
        complain(str(error))
        return status.FAILED
    lines = [f"{'INTACT, BUT NOT CHECKED IN FULL' if account.unchecked else 'VERIFIED'}  {printable(account.about)}"]
    signed = args.issuers is not None and not account.unchecked
    for heading, sentences in (
        ("The verdict leaves out", account.left_out),
        ("Established", account.established),
        ("Not checked", account.unchecked),
        ("Not established", [*account.unproven, _HONESTY if signed else _AUTHORSHIP]),
    ):
        lines += [f"{heading}:", *(f"  {printable(sentence)}" for sentence in sentences)] if sentences else []
    say("\n".join(lines))
    return status.UNJUDGED if account.unchecked else status.OK


def _verify_folder(args: argparse.Namespace) -> _Account:
    # Only a bundle needs the renderers, and loading them costs a tenth of the time that a full report takes.
    from mgate.audit.view import view_of
    from mgate.render.bundle import bundle_files
    from mgate.verify.bundle import check_views, read_bundle

    bundle = read_bundle(args.file)
    established = [f"The folder holds the files that its checksums list and no others. Bundle hash: {bundle.hash}"]
    if not bundle.is_ours:
        given = [name for name, value in vars(args).items() if value and name != "file"]
        if given:
            raise InputError(f"{args.file} is a MemoryProof bundle, which holds no report; leave out --{given[0]}")
        unproven = ["Its results. Integrity is all that was checked: they were neither read nor judged again."]
        about = f"{args.file}: the integrity of a MemoryProof bundle, and no more"
        return _Account(about, established, unproven=unproven)
    paths = bundle.report_paths
    accounts = {path: _verify_file(argparse.Namespace(**{**vars(args), "file": path})) for path in paths}
    views = check_views(bundle, lambda suites: bundle_files(suites, view_of))

    def gathered(field: str) -> list[str]:
        return [
            f"{os.path.basename(path)}: {sentence}" if paths[1:] else sentence
            for path, account in accounts.items()
            for sentence in getattr(account, field)
        ]

    return _Account(
        "; ".join(account.about for account in accounts.values()),
        [*established, *gathered("established"), *views.established],
        [*gathered("unchecked"), *views.unchecked],
        [*gathered("unproven"), *views.not_established],
        gathered("left_out"),
    )


def _with_issuers(data: Any, verification: Verification, issuers: str) -> Verification:
    trusted, established, unchecked = read_issuers(issuers), verification.established, verification.unchecked
    if UNCHECKED_CERTIFICATE not in unchecked:
        # Anyone can strip a certificate off, so a reader who asked for one must not be told that all is well.
        return verification._replace(unchecked=[*unchecked, _UNSIGNED])
    vouched = check_signature(data, trusted, datetime.now(timezone.utc))
    left = [gap for gap in unchecked if gap != UNCHECKED_CERTIFICATE]
    return verification._replace(established=[*established, *vouched], unchecked=left)


def _verify_file(args: argparse.Namespace) -> _Account:
    data = read_json(args.file, MAX_REPORT_BYTES)
    with naming(args.file):
        verification = verify_suite(data)
    if args.issuers is not None:
        verification = _with_issuers(data, verification, args.issuers)
    files = {name: getattr(args, name) for name in AUDITED}
    if verification.is_audit:
        established = list(dict.fromkeys([*verification.established, *check_audit(data, **files)]))
        about = f"{args.file}: an audit of {data['reports'][0]['subject']['name']}"
        unsigned = [gap for gap in verification.unchecked if gap == _UNSIGNED]
        return _Account(about, established, [*audit_gaps(data, **files), *unsigned])
    if any(files.values()):
        raise InputError(f"{args.file} is no audit; leave out --export and the other files of one")
    rejudged = verification.rejudged
    if not rejudged:
        return _Account(args.file, verification.established, verification.unchecked)
    left_out = reservations(rejudged)
    about = f"{args.file}: {title(data)} has the verdict {verdict_in_words(data, left_out)}"
    unproven = list(_unproven(data, rejudged))
    return _Account(about, verification.established, verification.unchecked, unproven, [r.sentence for r in left_out])


def _unproven(data: Json, rejudged: Rejudged) -> Iterator[str]:
    if rejudged.reports != data["reports"]:
        yield "Its wording, which is not today's. mgate report words it anew from the ledger."
    openings = [history.opening for history in rejudged.histories]
    if any(each["plan"]["explore"] and each["gate_version"] != gates.VERSION for each in openings):
        yield "That its random histories are the ones that its seed gave. Those of an earlier version are only counted."
