"""mgate audit: score a memory export and seal the result."""

from __future__ import annotations

import argparse
import json
import os
import time

from mgate.audit.fields import FieldMap
from mgate.audit.files import examine, notes
from mgate.audit.ledger import GATE, write_ledger
from mgate.audit.report import audit_report
from mgate.audit.text import audit_text
from mgate.cli import status
from mgate.cli.console import complain, say, say_json, use_colour
from mgate.harness.clock import now
from mgate.protocol.errors import InputError
from mgate.protocol.seal import seal
from mgate.saving import check_writable, replacing, write_json


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("export", metavar="EXPORT", help="a JSON object with facts, a list of facts or JSON Lines; - for stdin")
    add("--authorities", metavar="FILE", help="what each agent may write, in place of any list in the export")
    add(
        "--map",
        metavar="FIELD=PATH",
        action="append",
        default=[],
        help="read a field from elsewhere, as in agent_id=metadata.agent or facts=results; may be repeated",
    )
    add("--keys", metavar="FILE", help="check each write_signature; a JSON object of agent ids and their secrets")
    add("--previous", metavar="OLD_EXPORT", help="find facts changed or removed since, with no declared overwrite")
    add("--violations", metavar="FILE", help="write every violation and finding as JSON Lines")
    add("--fail-under", metavar="X", type=_threshold, help="exit 1 if a score is below X, from 0 to 1")
    add("--json", action="store_true", help="print the sealed report, not the summary")
    add("--out", metavar="FILE", help="save the sealed report")


def execute(args: argparse.Namespace) -> int:
    fields = FieldMap.parse(args.map)
    _check_outputs(args)
    started, clock = now(), time.perf_counter()
    examination = examine(args.export, fields, authorities=args.authorities, previous=args.previous, keys=args.keys)
    name = "stdin" if args.export == "-" else os.path.basename(args.export)
    ledger = write_ledger(examination, name=name, run_id=os.urandom(8).hex(), started=started, finished=now())
    report = audit_report(ledger)
    suite = seal([report], {GATE: ledger}, total_s=time.perf_counter() - clock, store_s=0.0)

    if args.violations is not None:
        with replacing(args.violations) as file:
            file.writelines(json.dumps(found).encode("ascii") + b"\n" for found in examination.violations())
    if args.out is not None:
        write_json(args.out, suite)
    if args.json:
        say_json(suite)
    else:
        say(audit_text(report, colour=use_colour()))

    if not report["extra"]["facts"]:
        complain("the export holds no facts, so nothing was measured")
        return status.INVALID
    for note in notes(examination):
        complain(f"note: {note}")
    missed = [
        f"{name} ({score})" for name, score in report["extra"]["scores"].items() if score < (args.fail_under or 0)
    ]
    if missed:
        complain(f"under {args.fail_under}: {', '.join(missed)}")
    return status.FAILED if missed else status.OK


def _threshold(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1, such as 0.95")


def _check_outputs(args: argparse.Namespace) -> None:
    outputs = [path for path in (args.out, args.violations) if path is not None]
    for path in outputs:
        check_writable(path, args.export, args.authorities, args.previous, args.keys)
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise InputError(f"--out and --violations both name {args.out}; give each its own file")
