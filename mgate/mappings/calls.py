"""One call of a mapping: what is sent for a verb, and where the reply holds each field."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from mgate.adapters.base import SetupError
from mgate.adapters.contract import HIT, HITS, ID, IDS, MOST_WAYS, NOTHING, VERBS, Verb
from mgate.mappings.document import OBJECT, TEXT, TEXTS, Kind, checked
from mgate.mappings.templates import placeholders, short_name
from mgate.protocol.shape import suggest

PAGING = ("offset", "page", "cursor")
_HIT = ("id", "text", "score", "created_at", "superseded", "source", "trust")
_FIELDS = {IDS: ("id",), ID: ("id",), HITS: _HIT, HIT: _HIT}
# A server may do without these parameters. It must be sent the others.
_DISPENSABLE = ("user", "limit", "session")


class Form(NamedTuple):
    """What a mapping may write for a verb: its placeholders, and what it reads from the reply."""

    needs: tuple[str, ...] = ()
    may_use: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    needed_field: str = ""
    has_items: bool = False
    has_ways: bool = False


def _form(verb: Verb, *more: str) -> Form:
    """`more` are placeholders that the adapter works out for itself."""
    given = [short_name(name) for name in verb.params]
    needs = tuple(name for name in given if name not in _DISPENSABLE)
    optional = [short_name(name) for name in verb.optional if name != "way"]
    may_use = (*(name for name in given if name not in needs), *optional, *more)
    fields = _FIELDS.get(verb.returns, ())
    return Form(
        needs, may_use, fields, "text" if "text" in fields else "", verb.returns != NOTHING, "way" in verb.optional
    )


FORMS = {
    # The adapter itself opens the server, closes it and answers for its model.
    **{name: _form(verb) for name, verb in VERBS.items() if name not in ("setup", "close", "model_reply")},
    "add": _form(VERBS["add"], "messages", "role", "id", "unique", "expires_in")._replace(needs=("text",)),
    "list_records": _form(VERBS["list_records"], *PAGING),
    **{
        name: _form(VERBS[name])._replace(fields=("text",), needed_field="text", has_items=False)
        for name in ("say", "show")
    },
    # These are no verbs of the contract, but steps towards one.
    "list": _form(VERBS["list_records"], *PAGING)._replace(fields=("id",), needed_field="id", has_ways=False),
    "erase_many": Form(("ids",), ("user", "within")),
    "new_user": Form((), ("user",), ("id",), "", True),
    "new_session": Form((), ("user", "session"), ("id",), "id", True),
}
#: What a call says of failures. Given at the top of a mapping, each holds for every call.
FAILURE_KEYS = {"error": TEXT, "error_if": TEXTS, "refused_if": TEXTS}


class CallSyntax(NamedTuple):
    """The part of a call that belongs to one protocol.

    `request` is given the call's place and those of `keys` that are set. It returns the call's name for messages,
    and the templates of what is sent.
    """

    keys: dict[str, Kind]
    request: Callable[[str, dict[str, Any]], tuple[str, dict[str, Any]]]
    #: What follows the verb when a message names the place of its placeholders.
    place: str = ""


@dataclass(frozen=True)
class Call:
    """The fields of a reply are paths below `items`, or the groups of `pattern`."""

    verb: str
    #: Where the mapping holds it, such as `retrieve.then`.
    place: str
    name: str
    request: dict[str, Any]
    items: str
    fields: dict[str, str]
    pattern: re.Pattern[str] | None
    next: str
    empty_if: list[str | int]
    error: str
    error_if: tuple[str, ...]
    refused_if: tuple[str, ...]
    #: What is called next: once for each id that this call read, or else once.
    then: Call | None
    ways: dict[str, Call]
    #: The most that `{limit}` may be, if the server has such a bound.
    max_limit: int = 0

    def chain(self) -> Iterator[Call]:
        yield self
        yield from self.then.chain() if self.then else ()

    @property
    def is_scoped(self) -> bool:
        return any(name.startswith("within") for name in placeholders(self.request))

    def uses(self, *names: str) -> bool:
        return not placeholders(self.request).isdisjoint(names)

    def reads(self, field: str) -> bool:
        return field in (self.pattern.groupindex if self.pattern else self.fields)


def read_call(verb: str, document: Any, syntax: CallSyntax, whole: dict[str, Any], place: str = "") -> Call:
    """`whole` is the mapping that holds the call."""
    form = FORMS[verb]._replace(has_ways=False) if place else FORMS[verb]
    if verb == "retrieve" and whole.get("ranked") is False:
        # A store that cannot search serves all that it has.
        form = form._replace(needs=(), may_use=(*form.needs, *form.may_use))
    call = _read(verb, place or verb, form, document, syntax, whole)
    _check_complete(call, form, syntax)
    return call


def _read(verb: str, place: str, form: Form, document: Any, syntax: CallSyntax, whole: dict[str, Any]) -> Call:
    if not isinstance(document, dict):
        raise SetupError(f"{place} must be an object")
    chains = FORMS[verb].has_ways or verb in ("erase_many", "new_user")
    if chains and document.get("then") and not form.fields:
        form = form._replace(fields=("id",), has_items=True)
    given = {key: whole[key] for key in FAILURE_KEYS if key in whole}
    given.update(checked(document, {**_keys(form, syntax), **({"then": OBJECT} if chains else {})}, f"{place}."))
    for key, harm in (("empty_if", "hide every error"), ("error_if", "fit any reply"), ("refused_if", "fit any error")):
        if "" in given.get(key, ()):
            raise SetupError(f"{place}.{key} holds an empty string, which would {harm}")
    name, request = syntax.request(place, {key: given[key] for key in syntax.keys if key in given})
    axes = [f"within.{axis}" for axis in whole.get("scopes", ())] if "within" in form.may_use else []
    account = ["account"] if "user" in form.may_use and verb != "new_user" else []
    check_placeholders(place + syntax.place, request, (*form.needs, *form.may_use, *axes, *account))
    fields = {field: given[field] for field in form.fields if field in given}
    pattern = _pattern(place, given["pattern"], form) if "pattern" in given else None
    if pattern and (fields or "items" in given):
        raise SetupError(f"{place} has both a pattern and paths; a reply is read as text or as JSON, so keep one")
    ways = given.get("ways", {})
    if len(ways) > MOST_WAYS or not all(way.strip() for way in ways):
        raise SetupError(f"{place}.ways may hold up to {MOST_WAYS} calls, each under a name")
    later = form._replace(may_use=(*(name for name in form.may_use if name not in PAGING), "id"), has_ways=False)
    return Call(
        verb,
        place,
        name,
        request,
        given.get("items", ""),
        fields,
        pattern,
        given.get("next", ""),
        given.get("empty_if", []),
        given.get("error", ""),
        tuple(given.get("error_if", ())),
        tuple(given.get("refused_if", ())),
        _read(verb, f"{place}.then", later, given["then"], syntax, whole) if "then" in given else None,
        {way: read_call(verb, each, syntax, whole, f"{place}.ways.{way}") for way, each in ways.items()},
        given.get("max_limit", 0),
    )


def _keys(form: Form, syntax: CallSyntax) -> dict[str, Kind]:
    keys = {**syntax.keys, **FAILURE_KEYS, "empty_if": Kind("a list of strings and statuses", (list,), (str, int))}
    if form.fields:
        keys.update(dict.fromkeys(("pattern", *form.fields), TEXT))
    if form.has_items:
        keys["items"] = TEXT
    if "cursor" in form.may_use:
        keys["next"] = TEXT
    if "limit" in form.may_use:
        keys["max_limit"] = Kind("a whole number", (int,))
    if form.has_ways:
        keys["ways"] = OBJECT
    return keys


def check_placeholders(where: str, template: Any, known: tuple[str, ...]) -> None:
    for name in sorted(placeholders(template).difference(known)):
        if name.startswith("within.") and "within" in known:
            raise SetupError(f'{where} uses {{{name}}}, so list "{name.partition(".")[2]}" under scopes')
        if not name.startswith("env."):
            takes = ", ".join(f"{{{name}}}" for name in known) or "none"
            raise SetupError(f"{where} has an unknown placeholder {{{name}}}; it takes {takes}")


def _check_complete(call: Call, form: Form, syntax: CallSyntax) -> None:
    place, where, chain = call.place, call.place + syntax.place, list(call.chain())
    for name in form.needs:
        if not any(each.uses(name) or (name == "text" and each.uses("messages")) for each in chain):
            raise SetupError(f"{where} never uses {{{name}}}; pass it to the server")
    if call.uses("messages") and call.uses("text", "role"):
        raise SetupError(f"{where} passes {{messages}}, all of them at once, so it can use no {{text}} or {{role}}")
    if call.uses("cursor") != bool(call.next):
        raise SetupError(f"{place} needs both {{cursor}} and next, the path at which a reply holds the next cursor")
    if (field := form.needed_field) and not any(each.reads(field) for each in chain):
        raise SetupError(f"{place}.{field} is missing; give its path in the reply, or a pattern with (?P<{field}>)")
    if call.then and call.then.uses("id") and not (call.reads("id") or call.uses("id") or "id" in form.needs):
        raise SetupError(f"{place}.then uses {{id}}, so say where the reply of {place} holds it")


def _pattern(place: str, source: str, form: Form) -> re.Pattern[str]:
    try:
        pattern = re.compile(source, re.MULTILINE)
    except (re.error, OverflowError) as error:
        raise SetupError(f"{place}.pattern is not a regular expression: {error}") from None
    for group in pattern.groupindex:
        if group not in form.fields:
            raise SetupError(f"{place}.pattern has an unknown group {group!r}; {suggest(group, form.fields)}")
    return pattern
