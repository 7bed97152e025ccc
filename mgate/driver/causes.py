"""Tells a refusal from a crash and from an outage. Only a refusal of unusual input can count in a store's favour."""

from __future__ import annotations

import re
import sys

from mgate.adapters.base import Refused
from mgate.driver.frames import CRASHED, REFUSED, UNAVAILABLE, UNEXPLAINED
from mgate.mappings.failures import BUG, OUTAGE, STATUS
from mgate.stores.kit.web import blames_input

_REFUSAL = r"(?i)refus|reject|invalid|validation|ValueError|bad[_ ]?request|not[_ ]allowed|too[_ ](?:long|large)"
# Said on purpose of a user or a record that is not there, even in a KeyError.
_NOT_FOUND = r"(?i)\b(?:no such|unknown) (?:user|memory|record)|(?<!module )(?<!command )not[_ ]found\b|no memories"
# Where a Python adapter's exception was raised. A file's name says nothing of its kind.
_PLACE = r" \([^()]*, line \d+\)$"
# Enough of a message to tell its kind.
_HEAD = 500


def code_of(error: BaseException) -> str:
    """The error code for a Python adapter's exception."""
    if isinstance(error, Refused):
        return REFUSED
    kind, message = type(error), str(error)[:_HEAD]
    by_status = _of_status(_status(error))
    if by_status:
        return UNAVAILABLE if by_status == REFUSED and re.search("(?i)quota", message) else by_status
    names = " ".join(each.__name__ for each in kind.__mro__)
    if re.search(f"{OUTAGE}|URLError|TransportError", names):
        return UNAVAILABLE
    # A store's own class may only wrap an outage.
    if error.__cause__ and error.__cause__.__cause__ is not error and code_of(error.__cause__) == UNAVAILABLE:
        return UNAVAILABLE
    if isinstance(error, LookupError) and re.search(_NOT_FOUND, message):
        return REFUSED
    if re.search(BUG, names):
        return CRASHED
    said = _of_message(message)
    if said in (UNAVAILABLE, CRASHED):
        return said
    if isinstance(error, ValueError) or (isinstance(error, PermissionError) and error.errno is None):
        return REFUSED
    if kind in (Exception, RuntimeError):
        return said
    return CRASHED if isinstance(error, LookupError) or _is_standard(kind) else REFUSED


def code_in(code: str, message: str) -> str:
    """The error code for a reply's own code and message."""
    said = re.sub(_PLACE, "", message[:_HEAD])
    return code if code in (REFUSED, CRASHED, UNAVAILABLE) else _of_message(f"{said} ({code})")


def _of_message(message: str) -> str:
    if re.search(OUTAGE, message):
        return UNAVAILABLE
    status = re.search(STATUS, message)
    if status:
        return _of_status(int(status[1]))
    if re.search(BUG, message):
        return CRASHED
    return REFUSED if re.search(_REFUSAL, message) or re.search(_NOT_FOUND, message) else UNEXPLAINED


def _status(error: BaseException) -> int:
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code"):
            status = getattr(holder, name, None)
            if isinstance(status, int) and 400 <= status < 600:
                return status
    return 0


def _of_status(status: int) -> str:
    if not status:
        return ""
    return REFUSED if blames_input(status) else CRASHED if status == 500 else UNAVAILABLE


def _is_standard(kind: type) -> bool:
    """Python 3.9 has no list of its standard library, so these are the parts of it that a store is likely to use."""
    standard = getattr(sys, "stdlib_module_names", ("builtins", "sqlite3", "re", "http", "struct", "zlib", "asyncio"))
    return kind.__module__.partition(".")[0] in standard
