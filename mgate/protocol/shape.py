"""Checks parsed JSON against a declared shape, and names the place of the first mismatch.

A shape is a type (`float` means any number, `object` anything), a one-item list for a list of that shape,
a tuple of allowed strings, a `Record`, a `Table`, a `Nullable` or `AnyInteger`.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from typing import Any

from mgate.protocol.errors import InputError, UnknownWord


class Record:
    """An object with named keys. Other keys are errors unless it is `extensible`."""

    def __init__(self, required: dict[str, Any], optional: dict[str, Any] | None = None, *, extensible: bool = False):
        self.required = required
        self.fields = {**required, **(optional or {})}
        self.extensible = extensible


class Table:
    """An object with any keys, whose values all have one shape."""

    def __init__(self, values: Any):
        self.values = values


class Nullable:
    def __init__(self, shape: Any):
        self.shape = shape


class AnyInteger:
    """A whole number, or the string of its digits that `portable_integer` makes."""


class _Mismatch(Exception):
    def __init__(self, problem: str, error: type[InputError] = InputError):
        self.problem = problem
        self.error = error
        self.place = ""


_KINDS = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list: "a list",
    dict: "an object",
    type(None): "null",
}


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest right one, or else all of them."""
    names = list(choices)
    near = difflib.get_close_matches(word[:100], names, n=1)
    return f"did you mean {near[0]!r}?" if near else "choose from " + ", ".join(names)


def check_shape(value: object, shape: Any, place: str = "") -> None:
    """Raise InputError unless `value` has `shape`. `place` names the value in the message."""
    try:
        _check(value, shape)
    except _Mismatch as mismatch:
        where = (place + mismatch.place).lstrip(".") or "the top level"
        raise mismatch.error(f"{where}: {mismatch.problem}") from None


def require_at(condition: object, place: str, problem: str) -> None:
    """For what a shape cannot say. The error has the form of those of `check_shape`."""
    if not condition:
        raise InputError(f"{place}: {problem}")


def _wrong_kind(value: object, kind: type) -> _Mismatch:
    return _Mismatch(f"expected {_KINDS[kind]}, found {_KINDS.get(type(value), type(value).__name__)}")


def _check(value: Any, shape: Any) -> None:
    if type(value) is shape:
        return
    form = type(shape)
    if form is Record:
        _check_record(value, shape)
    elif form is list or form is Table:
        _check_members(value, shape)
    elif form is tuple:
        if type(value) is not str:
            raise _wrong_kind(value, str)
        if value not in shape:
            raise _Mismatch(f"unknown value {value[:60]!r}; {suggest(value, shape)}", UnknownWord)
    elif shape is AnyInteger:
        if type(value) is not int and not (type(value) is str and re.fullmatch(r"-?[1-9][0-9]{15,}", value)):
            raise _wrong_kind(value, int)
    elif form is Nullable:
        if value is not None:
            _check(value, shape.shape)
    elif not (shape is object or (shape is float and type(value) is int)):
        raise _wrong_kind(value, shape)


def _check_members(value: Any, shape: Any) -> None:
    kind, inner = (dict, shape.values) if type(shape) is Table else (list, shape[0])
    if type(value) is not kind:
        raise _wrong_kind(value, kind)
    members: Any = value
    for key, item in members.items() if kind is dict else enumerate(members):
        try:
            _check(item, inner)
        except _Mismatch as mismatch:
            mismatch.place = (f".{key!s:.60}" if kind is dict else f"[{key}]") + mismatch.place
            raise


def _check_record(value: Any, shape: Record) -> None:
    if type(value) is not dict:
        raise _wrong_kind(value, dict)
    fields = shape.fields
    for key, item in value.items():
        inner = fields.get(key)
        if type(item) is inner:
            continue
        if inner is None:
            if shape.extensible:
                continue
            raise _Mismatch(f"unknown key {key[:60]!r}; {suggest(key, fields)}", UnknownWord)
        try:
            _check(item, inner)
        except _Mismatch as mismatch:
            mismatch.place = f".{key}{mismatch.place}"
            raise
    if not value.keys() >= shape.required.keys():
        raise _Mismatch(f"the key {next(key for key in shape.required if key not in value)!r} is missing")
