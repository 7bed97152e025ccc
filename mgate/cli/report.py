"""mgate report: verify reports, then render them. Nothing is sealed again."""

from __future__ import annotations

import argparse
import json
import os
from contextlib import suppress

from mgate.api import load, read_policy
from mgate.audit.view import view_of
from mgate.cli import status
from mgate.cli.console import complain, say, say_json, use_colour
from mgate.cli.policy import add_policy_arguments
from mgate.policy import Policy
from mgate.policy.accepted import draft
from mgate.protocol.bundle import HASH
from mgate.protocol.canonical import Json
from mgate.protocol.errors import InputError, MgateError
from mgate.protocol.verdicts import PASS, conjoin
from mgate.reading import MIB
from mgate.render.bundle import bundle_files
from mgate.render.escape import printable
from mgate.render.html import render_html
from mgate.render.junit import render_junit
from mgate.render.markdown import render_markdown
from mgate.render.policy import OUTCOMES, causes
from mgate.render.terminal import render_text
from mgate.render.view import View
from mgate.saving import check_writable, write_folder, write_text
from mgate.verify.bundle import MAX_BYTES, MAX_REPORTS, read_bundle
from mgate.verify.suite import load_report

_DOCUMENTS = {"markdown": render_markdown, "html": render_html, "junit": render_junit}
_BY_SUFFIX = {".md": "markdown", ".html": "html", ".htm": "html", ".xml": "junit"}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", metavar="FILE", nargs="+", help="a report or an audit; several give a matrix of stores by clause")
    add(
        "--format",
        choices=("text", *_DOCUMENTS, "bundle", "accept"),
        help="text, unless --out ends in .md, .html or .xml; accept is a draft of a file for --accept",
    )
    add("--out", metavar="PATH", help="the file to write in place of stdout, or the folder for a bundle")
    add_policy_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    out, form = args.out, format_of(args)
    if [*args.files, args.baseline, args.accept].count("-") > 1:
        raise InputError("only one file can be read from stdin")
    if out is not None:
        check_writable(out, *args.files, args.baseline, args.accept, folder=form == "bundle")
    policy = read_policy(args.baseline, args.require, args.accept, args.strict)
    if form == "bundle":
        if policy.given:
            raise InputError("a bundle is made from its reports alone, so it takes no policy; render a page beside it")
        _bundle(args.files, out)
        return status.OK
    if form == "accept":
        _draft(args.files, policy, out)
        return status.OK
    views = [_view(path, policy) for path in args.files]
    deliver(render_text(views, colour=not out and use_colour()) if form == "text" else _DOCUMENTS[form](views), out)
    decisions = [view.decision for view in views if view.decision]
    for decision in decisions if out or form != "text" else ():
        complain(f"{OUTCOMES[decision.outcome]}  {causes(decision)}")
    return status.OF_VERDICT[conjoin([PASS, *(decision.outcome for decision in decisions)])]


def _view(path: str, policy: Policy) -> View:
    if not policy.given:
        return view_of(load_report(path), file_of(path))
    report = load(path).report
    return View(report, file_of(path), policy.apply(report))


def format_of(args: argparse.Namespace) -> str:
    return str(args.format or _BY_SUFFIX.get(os.path.splitext(args.out or "")[1].lower(), "text"))


def file_of(path: str) -> str:
    """The name by which a printed command finds the report again. One from stdin has none."""
    return "" if path == "-" else path


def deliver(result: str | Json, out: str | None) -> None:
    """Write text or JSON to the file `out`, or else print it."""
    if out:
        write_text(out, result if isinstance(result, str) else json.dumps(result, indent=2, ensure_ascii=False) + "\n")
    elif isinstance(result, str):
        say(result)
    else:
        say_json(result)


def _draft(paths: list[str], policy: Policy, out: str | None) -> None:
    """With a policy, the draft keeps its entries and adds those that the policy needs in order to pass."""
    if paths[1:]:
        raise InputError("a draft is made from one report")
    if out and os.path.isfile(out) and os.path.getsize(out):
        raise InputError(f"{out} exists, and may hold someone's reasons; give it as --accept, and name a new file")
    report = load(paths[0]).report
    view = View(report, decision=policy._replace(accepted=policy.accepted or []).apply(report))
    groups = [
        (finding.kind.title, layer, [each.sample.check for each in finding.failures if each.sample.layer == name])
        for finding in view.blocking
        for name, layer in view.layers.items()
    ]
    content = draft(groups, policy.accepted or ())
    deliver(content, out)
    if len(content["accepted"]) > len(policy.accepted or ()):
        complain("replace each DRAFT reason with your own, and delete the entries that you do not accept")


def _bundle(paths: list[str], out: str | None) -> None:
    if not out:
        raise InputError("a bundle is a folder; name it with --out")
    if len(paths) > MAX_REPORTS:
        raise InputError(f"a bundle holds at most {MAX_REPORTS} reports, not {len(paths)}; make several")
    files = bundle_files([load_report(path) for path in paths], view_of)
    if sum(map(len, files.values())) > MAX_BYTES:
        raise InputError(f"the bundle would be larger than the limit of {MAX_BYTES // MIB} MiB; give fewer reports")
    write_folder(out, files, _untouched_bundle)
    say(printable(f"{out}: {len(files)} files, bundle hash {files[HASH].decode().strip()}"))


def _untouched_bundle(folder: str) -> list[str]:
    """The files in `folder` that may go: those of an untouched bundle of ours. Anything else there is an error."""
    with suppress(MgateError):
        old = read_bundle(folder)
        if old.is_ours:
            return list(old.files)
    raise InputError(f"cannot write {folder}: it holds something other than an untouched bundle; name a new folder")
