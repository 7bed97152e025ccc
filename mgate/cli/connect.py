"""mgate connect, and the flags by which `run` connects first."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import shlex
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mgate.adapters.base import SetupError
from mgate.cli import status
from mgate.cli.console import complain, progress, say
from mgate.cli.target import add_target_arguments, target_of
from mgate.driver.redaction import Redactor
from mgate.driver.target import Target
from mgate.protocol.errors import InputError
from mgate.render.escape import printable
from mgate.saving import check_writable, write_json
from mgate.scenarios.syntax import parse_document
from mgate.tap import shapes
from mgate.tap.briefing import Briefing
from mgate.tap.tap import Tap
from mgate.tap.upstream import check_endpoints

if TYPE_CHECKING:
    from mgate.mappings.connect import Draft


def add_server_arguments(parser: argparse.ArgumentParser) -> None:
    server = parser.add_argument_group("a server whose mapping mgate works out, in place of --adapter")
    server.add_argument(
        "--mcp", metavar="COMMAND_OR_URL", help="an MCP server; the command may hold {dir} and {model_url}"
    )
    server.add_argument("--openapi", metavar="FILE_OR_URL", help="the description of a REST service")
    server.add_argument(
        "--start", metavar="COMMAND", help="starts that service; may hold {port}, {dir} and {model_url}"
    )


def configure(parser: argparse.ArgumentParser) -> None:
    add_server_arguments(parser)
    parser.add_argument("--out", metavar="MAPPING", required=True, help="where to save the mapping")
    add_target_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    if args.mcp is None and args.openapi is None:
        raise InputError("give --mcp COMMAND_OR_URL or --openapi FILE_OR_URL")
    check_writable(args.out, *[args.openapi] * os.path.isfile(args.openapi or ""))
    draft = _draft(args, target_of(args))
    write_json(args.out, draft.mapping, indent=2)
    lines = []
    for each in sorted(draft.operations, key=lambda each: (not each.verbs, each.reply is None)):
        lines.append(f"{each.name}: {', '.join(each.verbs) or each.reason}")
        lines += [] if each.reply is None else [f"    replied: {each.reply}"]
    lines += ["", *(note for note in draft.mapping["notes"] if not note.startswith("Left out"))]
    flags = ["--adapter", draft.adapter, "-o", f"mapping={args.out}", *["--disposable"] * args.disposable]
    if "missing" in draft.mapping:
        lines += [
            *(f"Missing: {gap}" for gap in draft.mapping["missing"]),
            f"Saved a draft with that gap marked to {args.out}.",
        ]
    else:
        lines += [f"Saved the mapping to {args.out}. Read it, and then: mgate run {shlex.join(flags)}"]
    say("\n".join(map(printable, lines)))
    return status.INVALID if "missing" in draft.mapping else status.OK


def connected(args: argparse.Namespace, target: Target) -> Target | None:
    """The target of a run, with a mapping drafted for it if the flags ask for one. None if that draft has a gap."""
    if args.mcp is None and args.openapi is None and args.start is None:
        return target
    draft = _draft(args, target)
    # Named after its content, so that a later run of the same server has the same options, as a baseline needs.
    name = hashlib.sha256(json.dumps(draft.mapping).encode()).hexdigest()[:12]
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mgate", "drafts", f"{name}.json")
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    write_json(str(path), draft.mapping, indent=2)
    for gap in draft.mapping.get("missing", ()):
        complain(f"cannot connect: {gap}")
    for each in draft.operations:
        if each.reply is not None and not each.verbs:
            complain(f"tried and left out {each.name}: {each.reason}")
    mapped = ", ".join(f"{each.name} ({', '.join(each.verbs)})" for each in draft.operations if each.verbs)
    complain(f"connected {mapped}; the mapping is {path}" if mapped else f"the draft, with that gap marked, is {path}")
    return target._replace(adapter=draft.adapter, options={"mapping": str(path)}) if mapped else None


def _draft(args: argparse.Namespace, target: Target) -> Draft:
    # Most runs connect to nothing, and start sooner without this.
    from mgate.mappings.connect import Surroundings, connect_mcp, connect_openapi

    if (args.mcp is None) == (args.openapi is None) or (args.start is not None and args.openapi is None):
        raise InputError("give either --mcp, or --openapi with or without --start")
    if args.adapter or target.options:
        raise InputError("--mcp and --openapi take the place of --adapter and its options; leave those out")
    check_endpoints(target)
    complain("working out the server's mapping by experiment")
    with _interruptible(), tempfile.TemporaryDirectory(prefix="mgate-") as folder, closing(Tap(target)) as tap:
        model = _Model(tap)
        around = Surroundings(Path(folder).resolve(), tap.url, model.brief, model.reshape, progress)
        around = around._replace(**{name: getattr(target, name) for name in around._fields if name in Target._fields})
        try:
            return (
                connect_openapi(args.openapi, args.start, around, parse_document)
                if args.mcp is None
                else connect_mcp(args.mcp, around)
            )
        except SetupError as error:
            raise InputError(Redactor.of(target, folder).secrets(str(error))) from None
        finally:
            progress("")


class _Model:
    """The stub, as the experiments need it."""

    def __init__(self, tap: Tap) -> None:
        self._tap, self._tried = tap, set[str]()

    def brief(self, facts: list[str]) -> None:
        self._tap.briefing = Briefing(facts)

    def reshape(self) -> bool:
        """If the stub had to guess the shape of an answer, it takes the next one: the prompt's own come first."""
        asks = list(self._tap.guesses)
        self._tap.guesses.clear()
        known = [*(shape for ask in asks for shape in shapes.shown_by(ask)), *shapes.COMMON] if asks else []
        self._tap.shapes = [shape for shape in known if shape.name not in self._tried][:1]
        self._tried.update(shape.name for shape in self._tap.shapes)
        return bool(self._tap.shapes)


@contextmanager
def _interruptible() -> Iterator[None]:
    """SIGTERM unwinds as Ctrl-C does, so that the server is ended and its folder removed."""

    def interrupt(number: int, frame: object) -> None:
        raise KeyboardInterrupt(number)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
