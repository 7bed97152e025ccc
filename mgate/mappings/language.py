"""Reads a mapping, and finds the mistakes that show in the file alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mgate.adapters.base import SetupError
from mgate.adapters.contract import ATTRIBUTES, VERBS
from mgate.mappings.calls import FAILURE_KEYS, FORMS, Call, CallSyntax, check_placeholders, read_call
from mgate.mappings.document import FLAG, OBJECT, TABLE, TEXT, TEXTS, Kind, checked, kind_of
from mgate.mappings.templates import placeholders
from mgate.protocol.decode import MIB
from mgate.protocol.errors import InputError
from mgate.reading import read_json

_FROM_THE_CALLS = ("ways", "single_user", "store_per_user")
_ATTRIBUTES = {name: kind_of(each.kind) for name, each in ATTRIBUTES.items() if name not in _FROM_THE_CALLS}
_SERVER = {
    **dict.fromkeys(("url", "ready", "npm_package", "cwd"), TEXT),
    **dict.fromkeys(("command", "args", "inherit", "rows"), TEXTS),
    **dict.fromkeys(("env", "headers"), TABLE),
}
_KEYS = {
    **_ATTRIBUTES,
    **_SERVER,
    **FAILURE_KEYS,
    **dict.fromkeys(FORMS, OBJECT),
    **dict.fromkeys(("ranked", "supersedes", "drafted"), FLAG),
    **dict.fromkeys(("notes", "missing"), TEXTS),
    "model_reply": Kind("an object or a string", (dict, str)),
}
_BY_USER = (*(name for name, verb in VERBS.items() if "user_id" in verb.params), "list")
_BY_ID = tuple(name for name, verb in VERBS.items() if verb.is_by_id)


@dataclass(frozen=True)
class Mapping:
    url: str
    ready: str
    npm_package: str
    cwd: str
    command: list[str]
    args: list[str]
    inherit: list[str]
    rows: list[str]
    env: dict[str, str]
    headers: dict[str, str]
    #: The names of the user's own variables that the server is given.
    variables: list[str]
    #: Those of an adapter's attributes that the mapping sets.
    attributes: dict[str, Any]
    model_reply: dict[str, Any] | str
    calls: dict[str, Call]
    supersedes: bool
    drafted: bool

    def every_call(self) -> Iterator[Call]:
        for call in self.first_calls():
            yield from call.chain()

    def first_calls(self) -> Iterator[Call]:
        """The call with which each way of each verb begins."""
        for call in self.calls.values():
            yield from (call, *call.ways.values())

    @property
    def starts_for_each_user(self) -> bool:
        """The server learns who its user is as it starts, and every user's server has the same folder."""
        return "user" in placeholders([self.command, self.args, self.env])

    @property
    def has_users(self) -> bool:
        return self.starts_for_each_user or any(call.uses("user") for call in self.every_call())

    @property
    def listing(self) -> str:
        """The call by which a user is erased memory by memory, if there is one."""
        lists = [verb for verb in ("list", "list_records") if verb in self.calls and self.calls[verb].reads("id")]
        deletes = "erase_record" in self.calls or "erase_many" in self.calls
        return lists[0] if lists and deletes and "erase_scope" not in self.calls else ""

    def declares(self, attribute: str) -> bool:
        return bool(self.attributes.get(attribute))


def read_mapping(path: Path, syntax: CallSyntax) -> Mapping:
    try:
        return whole_mapping(read_json(str(path), MIB), syntax)
    except SetupError as error:
        raise SetupError(f"{path}: {error}") from None
    except InputError as error:
        raise SetupError(str(error)) from None


def whole_mapping(document: Any, syntax: CallSyntax) -> Mapping:
    mapping = parse_mapping(document, syntax)
    _check_verbs(mapping)
    _check_users(mapping, syntax)
    _check_promises(mapping, syntax)
    return mapping


def check_headers(where: str, headers: dict[str, str]) -> None:
    for name in headers:
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise SetupError(f"{where}: {name!r} is not the name of a header")


def parse_mapping(document: Any, syntax: CallSyntax) -> Mapping:
    """Checks each key by itself, so the calls need not be complete."""
    if not isinstance(document, dict):
        raise SetupError("a mapping is a JSON object with add and retrieve, or with say; see docs/mappings.md")
    given = checked(document, _KEYS)
    if given.get("missing"):
        raise SetupError(f"this draft has a gap: {given['missing'][0]}. Fill it, and remove the key missing")
    for key in ("command", "args", "env"):
        check_placeholders(key, given.get(key), ("dir", "model_url", "port", "here", "user"))
    check_placeholders("cwd", given.get("cwd"), ("dir", "here"))
    check_placeholders("headers", given.get("headers"), ("model_url",))
    check_placeholders("model_reply", given.get("model_reply"), ("facts", "fact", "replaces"))
    check_headers("headers", given.get("headers", {}))
    if placeholders(given.get("url")) - {"port"}:
        raise SetupError("url takes no placeholder but {port}; to change it from run to run, pass -o url=...")
    if "port" in placeholders([given.get(key) for key in ("command", "args", "env")]) - placeholders(given.get("url")):
        raise SetupError(
            'the server is given {port}, so say where it then listens, as in "url": "http://127.0.0.1:{port}"'
        )
    if not re.fullmatch(r"/[!-~]*", given.get("ready", "/")):
        raise SetupError("ready must be a path that starts with /")
    for pattern in given.get("rows", ()):
        if not pattern or Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            raise SetupError(f"rows: {pattern!r} is not a path inside the server's folder")
    attributes = {key: given[key] for key in _ATTRIBUTES if key in given}
    if given.get("ranked") is False:
        attributes["ranking_signal"] = "none"
    lent = sorted(name.removeprefix("env.") for name in placeholders(given) if name.startswith("env."))
    return Mapping(
        **{key: given.get(key, kind.types[0]()) for key, kind in _SERVER.items()},
        variables=[*given.get("inherit", ()), *lent],
        attributes=attributes,
        model_reply=given.get("model_reply", ""),
        calls={verb: read_call(verb, given[verb], syntax, given) for verb in FORMS if verb in given},
        supersedes=given.get("supersedes", False),
        drafted=given.get("drafted", False),
    )


def _check_verbs(mapping: Mapping) -> None:
    calls = mapping.calls
    for verb in ("add", "retrieve"):
        if (verb in calls) == ("say" in calls):
            problem = "stands beside say" if verb in calls else "is missing"
            raise SetupError(f"{verb} {problem}; give add and retrieve for a store, or say for an application")
    if "erase_scope" in calls and "list" in calls:
        raise SetupError("give one of erase_scope (a call that erases a user) and list (one that lists their memories)")
    if "list" in calls and not mapping.listing:
        raise SetupError("erase_record is missing; it deletes what list returns")
    if "erase_many" in calls and not mapping.listing:
        raise SetupError("erase_many deletes what list returns; give list in place of erase_scope, or remove it")
    if "add" in calls and calls.keys() & set(_BY_ID):
        # A store that extracts later gives its ids only in hits.
        sources = [*calls["add"].chain(), calls["retrieve"]]
        if not (calls["add"].uses("id") or any(call.reads("id") for call in sources)):
            raise SetupError("add.id is missing; say where the reply holds the new id, or pass {id} in the request")
    if any(call.uses("account") for call in mapping.every_call()) and not (
        "new_user" in calls and calls["new_user"].reads("id")
    ):
        raise SetupError("{account} is the id that new_user reads; give that call, with its id")
    if ("export_memories" in calls) != ("import_memories" in calls):
        raise SetupError("give both export_memories and import_memories, or neither")
    if "new_session" in calls and not ("say" in calls and calls["say"].uses("session")):
        raise SetupError("new_session opens the session that say passes as {session}; pass it, or remove new_session")


def _check_users(mapping: Mapping, syntax: CallSyntax) -> None:
    having = [call.place for call in mapping.first_calls() if call.uses("user", "account")]
    # A session that was opened for a user stands for that user.
    exempt = ["say", "show", "end_session"] if "new_session" in having else []
    lacking = [call.place for call in mapping.first_calls() if call.verb in _BY_USER]
    lacking = [place for place in lacking if place not in having + exempt]
    if mapping.has_users and having and lacking and not mapping.starts_for_each_user:
        raise SetupError(
            f"{having[0]}{syntax.place} passes {{user}} and {lacking[0]}{syntax.place} does not; "
            "pass it in both, or in neither if the server has no users"
        )


def _check_promises(mapping: Mapping, syntax: CallSyntax) -> None:
    """A server that is never told a scope, an expiry or a caller would be failed for ignoring it."""
    for call in mapping.first_calls():
        where, by_id = call.place + syntax.place, call.verb in _BY_ID
        # Any other call may do without scopes, and is then never asked for one.
        must_scope = call.verb in ("add", "retrieve") or (call.is_scoped and call.verb in _BY_USER)
        for axis in mapping.attributes.get("scopes", ()) if must_scope else ():
            if not call.uses("within", f"within.{axis}"):
                raise SetupError(f"scopes lists {axis!r}, and {where} never uses {{within.{axis}}}")
        if call.uses("within") and not mapping.declares("scopes"):
            raise SetupError(f"{where} uses {{within}}, so list its axes under scopes")
        is_told = mapping.starts_for_each_user or call.uses("user", "account")
        if mapping.declares("checks_owner") and by_id and not is_told:
            raise SetupError(f"checks_owner is set, and {where} never uses {{user}}")
        if call.verb == "add" and call.uses("expires_at", "expires_in") != mapping.declares("expiry_step"):
            raise SetupError(f"give both expiry_step and, in {where}, {{expires_at}} or {{expires_in}}; or neither")
    if mapping.declares("checks_owner") and not mapping.has_users:
        raise SetupError("checks_owner is set, and no call is passed {user}")
