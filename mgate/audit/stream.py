"""Reads records in batches from an object that holds lists of them, from a bare list or from JSON Lines.

A call to the JSON parser for each record would double the time. So the reader guesses where the last whole record
in its window ends and parses all up to there at once. A wrong guess cannot parse; the reader then steps through
the window value by value, which is also how it finds the place of a fault.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NoReturn

from mgate.audit.window import CHUNK, Window
from mgate.protocol.canonical import Json
from mgate.protocol.decode import MAX_DEPTH, cause_of, nested_too_deeply, parse_json, skeleton
from mgate.protocol.errors import InputError

MAX_RECORD_CHARACTERS = 4_000_000

# A value that ends or fails this near the window's edge may only be cut short there, as "1." or "-Infinit" is.
_MARGIN = 16
_OPENING = re.compile(r'\{\s{0,200}"[^"]{0,200}"')
_scan = json.JSONDecoder().raw_decode


class UnknownWrapper(InputError):
    """The records may be under `key`, which was not asked for."""

    def __init__(self, message: str, key: str):
        super().__init__(message)
        self.key = key


class _TooLong(InputError):
    pass


def batches(window: Window, lists: tuple[str, ...], keys: Collection[str]) -> Iterator[tuple[str, list[Any]]]:
    """The file's records in order, each batch with the name of its list.

    `lists` are the keys under which an enclosing object may hold records; records that nothing encloses belong to
    the first. An object without them is the first of JSON Lines if it has one of `keys`.
    """
    first = window.peek()
    if first == "[":
        yield from ((lists[0], batch) for batch in _list(window))
    elif first == "{":
        members: Json = {}
        yield from _object(window, lists, members)
        if not any(name in members for name in lists):
            if window.peek() or any(key in members for key in keys):
                yield lists[0], [members]
                while window.peek():
                    yield lists[0], _batch(window, in_list=False)
            elif members:
                _refuse_wrapper(members, lists[0])
        elif lists[0] not in members and any(type(value) is list for value in members.values()):
            _refuse_wrapper(members, lists[0])
    elif first:
        _expected(window, "a JSON object, a list or JSON Lines")
    if window.peek():
        _expected(window, "the end of the file")


def _refuse_wrapper(members: Json, wanted: str) -> NoReturn:
    others = [key for key, value in members.items() if type(value) is list]
    hint = f", but one named {others[0][:60]!r}" if others else ""
    raise UnknownWrapper(f"the object at the top has no list named {wanted!r}{hint}", others[0] if others else "")


def _object(window: Window, lists: tuple[str, ...], members: Json) -> Iterator[tuple[str, list[Any]]]:
    """Stream the members named in `lists`, and put the others in `members`."""
    window.at += 1
    held, more = 0, not _take(window, "}")
    while more:
        if window.peek() != '"':
            _expected(window, "a key in double quotes")
        start = window.used
        key = _value(window)
        if key in members:
            _refuse(window, window.at, f"duplicate key {key[:60]!r}")
        if not _take(window, ":"):
            _expected(window, "':'")
        if key in lists:
            if window.peek() != "[":
                _expected(window, f"a list as {key!r}")
            members[key] = None
            yield from ((key, batch) for batch in _list(window))
        else:
            members[key] = _member(window, key, lists[0])
            held += window.used - start
            _check_size(window, window.at, held)
        more = _goes_on(window, "}")


def _member(window: Window, key: str, wanted: str) -> Any:
    is_list = window.peek() == "["
    try:
        return _value(window, enclosed=True)
    except _TooLong as error:
        if is_list:
            raise UnknownWrapper(f"{error}: the list {key[:60]!r}, which is not {wanted!r}", key) from None
        raise


def _list(window: Window) -> Iterator[list[Any]]:
    window.at += 1
    more = not _take(window, "]")
    while more:
        yield _batch(window, in_list=True)
        more = _goes_on(window, "]")


def _take(window: Window, mark: str) -> bool:
    found = window.peek() == mark
    window.at += found
    return found


def _goes_on(window: Window, closing: str) -> bool:
    if _take(window, ","):
        return True
    if not _take(window, closing):
        _expected(window, f"',' or '{closing}'")
    return False


def _batch(window: Window, *, in_list: bool) -> list[Any]:
    """One record or more. The window is left right behind the last."""
    window.peek()
    if len(window.text) - window.at < CHUNK:
        window.extend()
    return _guessed(window, in_list) or _stepped(window, in_list)


def _guessed(window: Window, in_list: bool) -> list[Any] | None:
    """The records before the last place that opens as the next record does, or None if that is not what they are."""
    opening = _OPENING.match(window.text, window.at)
    if not opening:
        return None
    cut = window.text.rfind(opening.group(), window.at, window.at + MAX_RECORD_CHARACTERS)
    span = window.text[window.at : cut].rstrip(" \t\r\n")
    if in_list:
        span = span[:-1] if span.endswith(",") else ""
        records = _sound(span)
    else:
        lines = [line for line in span.split("\n") if line.strip(" \t\r")]
        records = _sound(",\n".join(lines))
        if records and len(records) != len(lines):
            return None
    if records:
        window.at += len(span)
    return records


def _stepped(window: Window, in_list: bool) -> list[Any]:
    """The whole records in the window, and at least one, found one by one."""
    end = _end_of_value(window)
    text, spans = window.text, [(window.at, end)]
    gap = re.compile(r"[ \t\r\n]*,[ \t\r\n]*(?=\{)" if in_list else r"[ \t\r\n]*(?=\{)")
    while following := gap.match(text, end):
        try:
            stop = _scan(text, following.end())[1]
        except (ValueError, RecursionError):
            break  # Cut short or faulty: as the first of the next batch it is completed or refused.
        _check_size(window, following.end(), stop - following.end())
        spans.append((following.end(), end := stop))
    records = _sound(",".join(text[start:stop] for start, stop in spans))
    window.at = end
    return records or [_strict(window, start, text[start:stop]) for start, stop in spans]


def _sound(text: str) -> list[Any] | None:
    """The values in `text`, unless it is not JSON or has a duplicate key, a NaN or too many levels."""
    keys = 0

    def counted(members: Json) -> Json:
        nonlocal keys
        keys += len(members)
        return members

    try:
        values: list[Any] = json.loads(f"[{text}]", object_hook=counted, parse_constant=int)  # int("NaN") raises.
    except (ValueError, RecursionError):
        return None
    marks = skeleton(text, colons=True)
    # Outside strings, a colon stands behind each key and nowhere else. A key that was repeated is counted once.
    if marks.count(b":") != keys or nested_too_deeply(marks.translate(None, b":")):
        return None
    return values


def _value(window: Window, *, enclosed: bool = False) -> Any:
    """The next value. One that is `enclosed` in an object is a level deeper than it looks."""
    end = _end_of_value(window)
    start, window.at = window.at, end
    piece = window.text[start:end]
    return _strict(window, start, f"[{piece}]")[0] if enclosed else _strict(window, start, piece)


def _strict(window: Window, start: int, piece: str) -> Any:
    try:
        return parse_json(piece)
    except InputError as error:
        raise InputError(f"the value that starts at {window.place(start)}: {error}") from None


def _end_of_value(window: Window) -> int:
    """Read on until the window holds the whole of the next value."""
    while True:
        edge = len(window.text) - _MARGIN
        try:
            end = _scan(window.text, window.at)[1]
        except json.JSONDecodeError as error:
            cut_short = error.pos > edge or error.msg.startswith("Unterminated")
            if window.ended or not cut_short:
                ends = window.ended and error.pos >= len(window.text.rstrip())
                problem = "the file ends too early" if ends else cause_of(error)
                _refuse(window, error.pos, f"not valid JSON: {problem}")
        except RecursionError:
            _refuse(window, window.at, f"it is nested more than {MAX_DEPTH} levels deep")
        except ValueError:
            _refuse(window, window.at, "it holds a number that is too large")
        else:
            if window.ended or end <= edge:
                _check_size(window, window.at, end - window.at)
                return end
        _check_size(window, window.at, edge - window.at)
        window.extend()


def _check_size(window: Window, start: int, size: int) -> None:
    if size > MAX_RECORD_CHARACTERS:
        limit = f"{MAX_RECORD_CHARACTERS:,} characters"
        raise _TooLong(f"{window.place(start)}: a record or value is longer than the limit of {limit}")


def _expected(window: Window, what: str) -> NoReturn:
    found = window.peek()
    _refuse(window, window.at, f"expected {what}, found {repr(found) if found else 'the end of the file'}")


def _refuse(window: Window, offset: int, problem: str) -> NoReturn:
    raise InputError(f"{window.place(offset)}: {problem}") from None
