"""Results go to stdout, progress and errors to stderr. Neither minds a closed pipe or a narrow encoding."""

from __future__ import annotations

import json
import os
import sys
from typing import TextIO

from mgate.protocol.inert import inert
from mgate.render.escape import printable


def say(text: str) -> None:
    """Print a result. Text from a store or a file must have been through `printable`."""
    is_markup = text[:9].lower().startswith(("<?xml", "<!doctype"))
    # A character reference leaves the meaning of HTML and XML as it is.
    text = inert(text, "&#{code};") if is_markup else inert(text)
    _write(sys.stdout, text if text.endswith("\n") else text + "\n")


def say_json(value: object, *, indent: int | None = 2) -> None:
    say(inert(json.dumps(value, indent=indent), "\\u{code:04x}"))


def complain(message: str) -> None:
    """Print one line on stderr."""
    try:
        _write(sys.stderr, f"mgate: {printable(message)}\n")
    except OSError:
        _silence(sys.stderr)


def progress(message: str) -> None:
    """Rewrite the status line of a terminal. An empty message clears it."""
    if _is_terminal(sys.stderr):
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        _write(sys.stderr, "\r\x1b[K" + printable(message)[: width - 1])


def use_colour() -> bool:
    return _is_terminal(sys.stdout) and not os.environ.get("NO_COLOR")


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except BrokenPipeError:
        # The reader has seen enough. The command still finishes, and its exit status stands.
        _silence(stream)


def _silence(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
