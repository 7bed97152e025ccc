"""mgate run"""

from __future__ import annotations

import argparse
from typing import Callable

from mgate.api import Request, Result, perform, prepared
from mgate.cli import status
from mgate.cli.claims import load_page
from mgate.cli.connect import add_server_arguments, connected
from mgate.cli.console import complain, say, say_json, use_colour
from mgate.cli.policy import add_policy_arguments
from mgate.cli.target import LISTENER, add_target_arguments, at_least, target_of
from mgate.diagnosis.replay import flags_of
from mgate.harness.options import named_as_in
from mgate.harness.suite import Interrupted
from mgate.prose import Reading, read_sentence
from mgate.protocol.canonical import Json
from mgate.protocol.errors import InputError
from mgate.render.findings import Announcer
from mgate.saving import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)
    add_server_arguments(parser)
    work = parser.add_argument_group("what to run")
    work.add_argument("--gate", action="append", default=[], help="only this gate; may be repeated")
    work.add_argument(
        "--scenario",
        action="append",
        default=[],
        metavar="FILE",
        help="your own trials, or a MemoryProof scenario; may be repeated. Built-in ones then run only for each --gate",
    )
    work.add_argument("--quick", action="store_true", help="only the trials that find most; it passes no clause")
    work.add_argument("--turns", type=at_least(0), metavar="N", help="give an application at most N turns (0: all)")
    work.add_argument("--expand-probes", action="store_true", help="also ask by the chat model's paraphrases")
    work.add_argument("--claim", action="append", default=[], metavar="TEXT", help="a sentence for the claims gate")
    work.add_argument("--claims", action="append", default=[], metavar="FILE", help="a page of them, such as a README")
    work.add_argument("--seed", type=int, metavar="N", help="random unless given")
    work.add_argument("--explore", type=at_least(0), default=0, metavar="N", help="add N random histories")
    work.add_argument("--no-builtin", action="store_true", help="leave out the gates' hand-written trials")
    work.add_argument("--repeat", type=at_least(1), default=1, metavar="N", help="run it all N times, and give rates")
    work.add_argument(
        "--jobs", type=at_least(1), default=0, metavar="N", help="gates side by side (3 on a built-in store)"
    )
    add_policy_arguments(parser)
    output = parser.add_argument_group("the result")
    output.add_argument("--json", action="store_true", help="print the report instead of its summary")
    output.add_argument("--out", metavar="FILE", help="save the report")


def execute(args: argparse.Namespace) -> int:
    given = {**vars(args), "gates": args.gate, "scenarios": args.scenario, "builtin": not args.no_builtin}
    request = Request(**named_as_in(Request, given, claims=_claims(args)))
    if args.out is not None:
        check_writable(args.out, args.baseline, args.accept, *args.scenario, *args.claims)
    given_target = target_of(args)
    request, policy = prepared(given_target, request, LISTENER)
    target = connected(args, given_target)
    if target is None:
        return status.INVALID
    try:
        result = perform(target, request, policy, LISTENER._replace(found=_announcer()))
    except Interrupted as interrupted:
        if interrupted.report and args.out is not None:
            Result(interrupted.report).save(args.out)
            complain(f"saved the gates that had finished to {args.out}: {', '.join(interrupted.report['ledgers'])}")
        raise
    if args.out is not None:
        result.save(args.out)
    if args.json:
        say_json(result.report, indent=None)
        for line in result.explanation().splitlines():
            complain(line)
    else:
        say(result.summary(colour=use_colour(), saved_as=args.out, store=flags_of(target)))
    return status.OF_VERDICT[result.outcome]


def _announcer() -> Callable[[str, Json], None]:
    """Tells of each finding once, as soon as its first trial ends."""
    announcer = Announcer()

    def announce(layer: str, sample: Json) -> None:
        if line := announcer.line(layer, sample):
            LISTENER.warn(f"found: {line}")

    return announce


def _claims(args: argparse.Namespace) -> list[Reading]:
    if not all(text.strip() for text in args.claim):
        raise InputError("--claim is empty; give a sentence, such as 'Facts survive a restart. [C5]'")
    readings = [read_sentence(text) for text in args.claim]
    for path in args.claims:
        found = load_page(path)
        if not found:
            raise InputError(f"{path} holds no sentence outside code; give --claims a page of prose")
        readings += found
    return readings
