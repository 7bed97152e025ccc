"""Reads a mapping, and finds the mistakes that show in the file alone."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mgate.adapters.base import SetupError
from mgate.adapters.contract import ATTRIBUTES, VERBS
from mgate.mappings.calls import FAILURE_KEYS, FORMS, Call, CallSyntax, check_placeholders, read_call
from mgate.mappings.document import FLAG, OBJECT, TABLE, TEXT, TEXTS, Kind, checked, kind_of, read_json
from mgate.mappings.templates import placeholders

_ATTRIBUTES = {name: kind_of(attribute.kind) for name, attribute in ATTRIBUTES.items()}
_SERVER = {
    **dict.fromkeys(("url", "ready", "npm_package"), TEXT),
    **dict.fromkeys(("command", "args", "inherit", "rows"), TEXTS),
    **dict.fromkeys(("env", "headers"), TABLE),
}
_KEYS = {
    **_ATTRIBUTES,
    **_SERVER,
    **FAILURE_KEYS,
    **dict.fromkeys(FORMS, OBJECT),
    "ranked": FLAG,
    "model_reply": Kind("an object or a string", (dict, str)),
}
_BY_USER = (*(name for name, verb in VERBS.items() if "user_id" in verb.params), "list")
_BY_ID = tuple(name for name, verb in VERBS.items() if "memory_id" in verb.params)


@dataclass(frozen=True)
class Mapping:
    url: str
    ready: str
    npm_package: str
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

    @property
    def has_users(self) -> bool:
        return any(call.uses("user") for call in self.calls.values())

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
        mapping = _mapping(read_json(path), syntax)
        _check_verbs(mapping)
        _check_users(mapping, syntax)
        _check_promises(mapping, syntax)
    except SetupError as error:
        raise SetupError(f"{path}: {error}") from None
    except RecursionError:
        raise SetupError(f"{path}: it is nested too deeply to be a mapping") from None
    return mapping


def check_headers(where: str, headers: dict[str, str]) -> None:
    for name in headers:
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise SetupError(f"{where}: {name!r} is not the name of a header")


def _mapping(document: Any, syntax: CallSyntax) -> Mapping:
    if not isinstance(document, dict):
        raise SetupError("a mapping is a JSON object with add and retrieve, or with say; see docs/mappings.md")
    given = checked(document, _KEYS)
    for key in ("command", "args", "env"):
        check_placeholders(key, given.get(key), ("dir", "model_url", "port", "here"))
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
    if not ("erase_scope" in calls or "erase_record" in calls or mapping.listing):
        raise SetupError("nothing erases; give erase_scope, erase_record or both")
    add = calls.get("add")
    # A store that extracts later gives its ids only in hits. It needs a settle in any case.
    extracts_later = add and "settle" in calls and calls["retrieve"].reads("id")
    if add and calls.keys() & set(_BY_ID) and not (add.reads("id") or add.uses("id") or extracts_later):
        raise SetupError("add.id is missing; say where the reply holds the new id, or pass {id} in the request")
    if ("export_memories" in calls) != ("import_memories" in calls):
        raise SetupError("give both export_memories and import_memories, or neither")
    if "new_session" in calls and not ("say" in calls and calls["say"].uses("session")):
        raise SetupError("new_session opens the session that say passes as {session}; pass it, or remove new_session")


def _check_users(mapping: Mapping, syntax: CallSyntax) -> None:
    having = [verb for verb, call in mapping.calls.items() if call.uses("user")]
    # A session that was opened for a user stands for that user.
    exempt = ["say"] if "new_session" in having else []
    lacking = [verb for verb in _BY_USER if verb in mapping.calls and verb not in having + exempt]
    if having and lacking:
        raise SetupError(
            f"{having[0]}{syntax.place} passes {{user}} and {lacking[0]}{syntax.place} does not; "
            "pass it in both, or in neither if the server has no users"
        )
    if not (having or mapping.declares("disposable")):
        raise SetupError(
            "no call is passed {user}, so erasing a user would erase all that the server holds; "
            'pass {user}, or keep the server\'s data in {dir} and set "disposable": true'
        )


def _check_promises(mapping: Mapping, syntax: CallSyntax) -> None:
    """A server that is never told a scope, an expiry or a caller would be failed for ignoring it."""
    for verb, call in mapping.calls.items():
        where = verb + syntax.place
        for axis in mapping.attributes.get("scopes", ()) if "within" in FORMS[verb].may_use else ():
            if not call.uses("within", f"within.{axis}"):
                raise SetupError(f"scopes lists {axis!r}, and {where} never uses {{within.{axis}}}")
        if call.uses("within") and not mapping.declares("scopes"):
            raise SetupError(f"{where} uses {{within}}, so list its axes under scopes")
        if mapping.declares("checks_owner") and verb in _BY_ID and not call.uses("user"):
            raise SetupError(f"checks_owner is set, and {where} never uses {{user}}")
    expires = "add" in mapping.calls and mapping.calls["add"].uses("expires_at", "expires_in")
    if expires != mapping.declares("expiry_step"):
        raise SetupError("give both expiry_step and, in add, {expires_at} or {expires_in}; or neither")
    if mapping.declares("checks_owner") and not mapping.has_users:
        raise SetupError("checks_owner is set, and no call is passed {user}")
