"""mgate doctor"""

from __future__ import annotations

import argparse

from mgate.cli import status
from mgate.cli.console import say, say_json
from mgate.cli.target import LISTENER, add_target_arguments, target_of
from mgate.diagnosis.doctor import NOT_TRIED, Attempt, Diagnosis, diagnose
from mgate.render.escape import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_target_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    found = diagnose(target_of(args), LISTENER)
    if args.json:
        layers, ways = [each._asdict() for each in found.layers], [each._asdict() for each in found.ways]
        say_json({**found._asdict(), "layers": layers, "ways": ways})
    else:
        say("\n".join(map(printable, _lines(found))))
    return status.INVALID if found.problems else status.OK


def _lines(found: Diagnosis) -> list[str]:
    lines = [f"{found.name} {found.version}: the contract is {'broken' if found.problems else 'kept'}"]
    lines += [f"  problem: {problem}" for problem in found.problems]
    lines += [f"  warning: {warning}" for warning in found.warnings]
    lines += [f"  the tap saw: {request}" for request in found.requests]
    if found.suggestion:
        lines += ["", "The store may need its model's answer in another shape. A model_reply to start from:", ""]
        lines += [f"    {line}" for line in found.suggestion.splitlines()]
    if found.ways:
        lines += ["Further calls", *(f"  {each.result:<16} {_named(each)}" for each in found.ways)]
    if found.layers:
        lines += [f"A planted fact was seen in: {', '.join(found.channels)}", "", "Can it be judged?"]
        lines += [f"  {each.layer:<21} {each.judged:<7} {each.unlock}".rstrip() for each in found.layers]
    return lines


def _named(attempt: Attempt) -> str:
    return f"{attempt.call} ({attempt.detail})" if attempt.result == NOT_TRIED else attempt.call
