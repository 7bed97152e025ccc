"""Fits a call to what an adapter declares, and checks its answer.

A wrong shape raises Broken, naming the method and the key.
"""

from __future__ import annotations

from typing import Any

from mgate.adapters.contract import ATTRIBUTES, EXTRA_NEEDS, HIT, HITS, ID, IDS, LIST, MOST_WAYS, PRESUMED, VERBS
from mgate.driver.faults import Broken, CannotStart, Unsupported
from mgate.protocol.canonical import Json, portable
from mgate.protocol.catalog import LAYERS, resolve
from mgate.protocol.errors import InputError
from mgate.protocol.shape import Nullable, Record, Table, check_shape, suggest

_LONGEST_NAME = 80
_DECLARED = Record(
    {},
    {
        **{name: Table(kind[str]) if isinstance(kind, dict) else kind for name, (_, kind) in ATTRIBUTES.items()},
        "adapter": str,
        **{key: [str] for key in ("methods", "callers", "scoped", "ignored")},
        "takes_replaces": bool,
    },
    extensible=True,
)
_HIT = Record(
    {"id": object, "text": str},
    {"score": Nullable(float), "source": Nullable(str), "trust": Nullable(float)},
    extensible=True,
)
_SHAPES = {IDS: Nullable(list), HITS: [_HIT], HIT: Nullable(_HIT), LIST: Nullable(list)}


class Declared:
    """What an adapter says of itself and its store: each of ATTRIBUTES, and what follows here."""

    #: The name of a Python adapter's class.
    adapter = ""
    methods = list(PRESUMED)
    #: The methods that are given the caller beside a record's id. Frames always carry it.
    callers = [name for name, verb in VERBS.items() if "user_id" in verb.optional]
    #: The methods that are given `within`: none without `scopes`. With them, frames always carry it.
    scoped = [name for name, verb in VERBS.items() if "within" in verb.optional]
    #: Whether `model_reply` names `replaces`. None if there is no telling, as with frames.
    takes_replaces: bool | None = None
    #: Why a method was passed over.
    ignored: list[str] = []

    def __getattr__(self, name: str) -> Any:
        if name not in ATTRIBUTES:
            raise AttributeError(name)
        return ATTRIBUTES[name].default

    def update(self, method: str, result: Any) -> None:
        """Take in the result of `hello` or `setup`."""
        given = {key: each for key, each in result.items() if each is not None} if isinstance(result, dict) else result
        _check(method, given, Nullable(_DECLARED))
        vars(self).update({key: each for key, each in (given or {}).items() if key in _DECLARED.fields})
        for name in ("expiry_step", "turn_seconds"):
            if not 0 <= getattr(self, name) < 1e9:
                raise Broken(f"{name} must be a number of seconds, 0 or more")
        # A smaller number would be written in another way by a reader of the report.
        vars(self)["expiry_step"] = portable(round(self.expiry_step and max(self.expiry_step, 0.001), 3))
        vars(self)["abstains"] = {_layer_named(name, reason): reason for name, reason in self.abstains.items()}
        if method == "setup":
            self.scoped = [name for name in self.scoped if self.scopes and name in self.methods]
            for verb, names in self.ways.items():
                if problem := _of_ways(verb, names, self.methods):
                    raise CannotStart(f"in ways, {problem}; see docs/adapters.md")

    def fitted(self, method: str, params: Json) -> Json:
        """The params of a call's frame. An optional one is always there if it is declared, and otherwise never.

        Raises Unsupported if the call would mean something else without it.
        """
        verb, fitted = VERBS[method], dict(params)
        if params.get("way") not in (None, *self.ways.get(method, ())):
            raise Unsupported(method)
        declared = {"way": method in self.ways, **{key: getattr(self, name) for key, name in EXTRA_NEEDS.items()}}
        for key, is_declared in declared.items():
            if is_declared and key in verb.optional:
                fitted.setdefault(key, None)
            elif fitted.pop(key, None) and not verb.is_by_id:
                raise Unsupported(EXTRA_NEEDS[key])
        return fitted


def _of_ways(verb: str, names: list[str], methods: list[str]) -> str:
    having = [name for name, each in VERBS.items() if "way" in each.optional]
    if verb not in having:
        return f"{verb!r} is no verb that can have ways; {suggest(verb, having)}"
    if verb not in methods:
        return f"{verb} is named, but the adapter has no {verb}()"
    if len(names) > MOST_WAYS:
        return f"{verb} has {len(names)} names, and the most is {MOST_WAYS}"
    for name in names:
        if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
            return f"a name of {verb} is empty, or not one line of up to {_LONGEST_NAME} characters"
        if names.count(name) > 1:
            return f"{verb} has the name {name!r} twice"
    return ""


def _layer_named(name: str, reason: str) -> str:
    if not reason.strip():
        raise Broken("in abstains, a reason is empty")
    if len(resolve(name)) != 1:
        raise Broken(f"in abstains, no layer is called {name!r}; {suggest(name, LAYERS)}")
    return resolve(name)[0]


def checked(method: str, result: Any) -> Any:
    returns = VERBS[method].returns
    if returns in _SHAPES:
        _check(method, result, _SHAPES[returns])
    listed = returns in (IDS, HITS)
    for index, item in enumerate(result or ()) if listed else [(0, result)] if result is not None else ():
        problem = _of_id(item) if returns in (ID, IDS) else _of_hit(item) if returns in (HIT, HITS) else ""
        if problem:
            raise Broken(f"a reply of the wrong shape: {method}(){f'[{index}]' if listed else ''}{problem}")
    return result


def _of_id(memory_id: Any) -> str:
    return "" if type(memory_id) in (str, int) else ": expected an id, a string or a whole number"


def _of_hit(hit: Json) -> str:
    # SQLite gives a flag as 0 or 1.
    if hit.get("superseded") not in (None, False, True):
        return ".superseded: expected true or false"
    return "" if hit.get("trust") is None or 0 <= hit["trust"] <= 1 else ".trust: expected a number from 0 to 1"


def _check(method: str, result: object, shape: object) -> None:
    try:
        check_shape(result, shape, f"{method}()")
    except InputError as error:
        raise Broken(f"a reply of the wrong shape: {error}") from None
