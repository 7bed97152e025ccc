"""The command line. Each command is a module with `configure(parser)` and `execute(args) -> exit status`."""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Sequence

from mgate import MgateError, __version__
from mgate.cli import status
from mgate.cli.console import complain

COMMANDS = {
    "list": "show the gates, layers, clauses and built-in adapters",
    "run": "run the gates against a store",
    "connect": "work out the mapping of an MCP server or a REST service, by experiment",
    "verify": "check that a report is what was sealed, and judge its evidence again",
    "selftest": "show that the gates catch every known defect and pass a clean store",
    "doctor": "check an adapter and say which layers it lets mgate judge",
    "replay": "run a report's trials again against a live store",
    "diff": "compare two reports, check by check",
    "report": "render reports as text, Markdown, HTML, JUnit or a bundle",
    "claims": "hold the claims on a page to the evidence in a report",
    "certify": "sign a report",
    "audit": "score a memory export: who wrote what, and with what authority",
}


def main(argv: Sequence[str] | None = None) -> int:
    # Reports are many small objects with no cycles, and searching them for garbage again and again costs a tenth.
    gc.set_threshold(5_000_000)
    try:
        # Once the command `list` has been imported, that name is its module here.
        code = _dispatch([*(sys.argv[1:] if argv is None else argv)])
        if sys.stdout:
            sys.stdout.flush()
        # Spares the collection at exit.
        gc.freeze()
        return code
    except MgateError as error:
        complain(str(error))
    except KeyboardInterrupt as interrupt:
        complain("interrupted")
        return status.SIGNALLED + (interrupt.args[0] if interrupt.args else 2)
    except MemoryError:
        complain("out of memory; the input is too large for this machine")
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
        # Python flushes stdout again as it exits, which would repeat a write error as a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    return status.USAGE


def _dispatch(argv: Sequence[str]) -> int:
    if argv and argv[0] in COMMANDS:
        command = importlib.import_module(f"mgate.cli.{argv[0]}")
        parser = argparse.ArgumentParser(prog=f"mgate {argv[0]}", description=COMMANDS[argv[0]])
        command.configure(parser)
        return int(command.execute(parser.parse_args(argv[1:])))
    parser = argparse.ArgumentParser(
        prog="mgate",
        description="Test an agent memory store and seal a report. Never point it at production data.",
        epilog="Exit status: 0 pass, 1 fail, 2 bad usage or a refused claim, 3 invalid, 4 not judged.",
    )
    parser.add_argument("--version", action="version", version=f"mgate {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    parser.parse_args(argv)
    return status.USAGE
