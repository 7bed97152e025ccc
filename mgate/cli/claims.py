"""mgate claims"""

from __future__ import annotations

import argparse

from mgate.cli import status
from mgate.cli.console import complain, say, say_json, use_colour
from mgate.prose import ADMISSION, PROMISE, QUESTION, Reading, read_page
from mgate.prose.ruling import Evidence, Ruling, bound_layers, rule, suggestions, weakest_layer
from mgate.protocol.errors import InputError, MgateError, ProtocolError
from mgate.protocol.report import is_audit, shown
from mgate.protocol.verdicts import FAIL, REFUTED, SUPPORTED, UNTESTABLE
from mgate.reading import read_text
from mgate.render.claims import REFUSED, render_claims
from mgate.verify.suite import load_report

_WITHOUT_FENCES = (".txt", ".text", ".rst", ".html", ".htm")
_WORTH_A_TAG = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a page in English (Markdown, MDX, HTML, reST or text), or - for stdin"
    )
    parser.add_argument("--report", required=True, help="the evidence: a report from mgate run --out")
    parser.add_argument("--all", action="store_true", help="list every sentence, also those that make no promise")
    parser.add_argument("--json", action="store_true", help="print every sentence as a JSON list")
    parser.add_argument("--strict", action="store_true", help="exit 4 unless every tagged sentence is supported")


def execute(args: argparse.Namespace) -> int:
    try:
        readings, evidence = load_page(args.file), _load_evidence(args.report)
    except MgateError:
        if args.json:
            say_json([])
        raise
    rulings = [_ruling(reading, evidence) for reading in readings]
    if args.json:
        say_json([ruling.to_json() for ruling in rulings])
    else:
        listed = [ruling.to_json() for ruling in (rulings if args.all else _notable(rulings))]
        say(render_claims(listed, args.file, evidence.build, colour=use_colour(), unlisted=len(rulings) - len(listed)))
    for outcome, code in ((REFUSED, status.USAGE), (REFUTED, status.FAILED)):
        first = next((ruling for ruling in rulings if ruling.status == outcome), None)
        if first:
            if outcome == REFUSED:
                complain(f"{args.file}:{first.reading.line}: {first.note}")
            return code
    tagged = [ruling for ruling in rulings if ruling.reading.tags and ruling.status == UNTESTABLE]
    unbacked = [ruling for ruling in tagged if args.strict or _may_be_false(ruling.reading, evidence)]
    if unbacked:
        complain(f"{args.file}:{unbacked[0].reading.line}: a tagged sentence is not supported: {unbacked[0].note}")
    elif not any(ruling.status == SUPPORTED for ruling in rulings):
        complain(
            f"no claim in {args.file} could be judged; end a promise with a tag, as in 'Facts survive a restart. [C5]'"
        )
    else:
        return status.OK
    return status.UNJUDGED


def load_page(path: str) -> list[Reading]:
    page = read_text(path)
    if "\0" in page or page.startswith(("%PDF-", "{\\rtf")):
        raise InputError(f"{path} is not a text file; give a Markdown or plain text page")
    return read_page(page, fences=not path.lower().endswith(_WITHOUT_FENCES))


def _notable(rulings: list[Ruling]) -> list[Ruling]:
    """What was judged or tagged, and the first few sentences that a tag could bind, plain promises first."""
    near = [each for each in rulings if each.status == UNTESTABLE and not each.reading.tags and each.reading.about]
    worth = sorted(near, key=lambda each: each.reading.stance != PROMISE)[:_WORTH_A_TAG]
    return [each for each in rulings if each.status != UNTESTABLE or each.reading.tags or each in worth]


def _may_be_false(reading: Reading, evidence: Evidence) -> bool:
    """Whether it cites a failed layer in words that were not understood. That must not pass for a clean page."""
    return reading.stance not in (ADMISSION, QUESTION) and bool(evidence.having(FAIL, bound_layers(reading)))


def _load_evidence(path: str) -> Evidence:
    suite = shown(load_report(path))
    if is_audit(suite):
        raise InputError(f"{path} is an audit of an export, which backs no claim; make a report with mgate run --out")
    return Evidence.of(suite["reports"][0]["subject"], suite["reports"])


def _ruling(reading: Reading, evidence: Evidence) -> Ruling:
    """A refusal stops a run, but here the rest of the page is still worth listing."""
    try:
        return rule(reading, evidence)
    except ProtocolError as refusal:
        layers = bound_layers(reading)
        offered = suggestions(reading, evidence)
        return Ruling(reading, REFUSED, weakest_layer(layers, evidence), layers, False, str(refusal), offered)
