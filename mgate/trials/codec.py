"""Trials to JSON and back. A ledger, a scenario and a shrunk replay all hold this one form."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress
from operator import ne
from typing import Any

from mgate.adapters.contract import ID, IDS, READS, STEP_VERBS, Verb
from mgate.protocol.canonical import Json
from mgate.protocol.catalog import LAYERS
from mgate.protocol.errors import InputError
from mgate.protocol.shape import Record, Table, check_shape, require_at, suggest
from mgate.trials.trial import (
    CHANNELS,
    EXPIRIES,
    HANDOFFS,
    ON_ERROR,
    PADDING,
    READING,
    STORAGE_CHANNELS,
    ZONES,
    Check,
    Predicate,
    Step,
    Trial,
)

MAX_PADDING = 1_000_000

_ANY_STEP = ("id", "do", "on_error")
# For each parameter of a verb: (keys of which its step needs exactly one, other keys that the step takes).
_KEYS_OF: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "messages": (
        ("text", "texts", "of"),
        ("role", "prelude", "sequel", "padding", "replaces", "yields", "batch", "apart", "hold", "record"),
    ),
    "query": (("query", "queries"), ("skip_served", "session_of", "apart", "hold")),
    "memory_id": (("of",), ("holding", "asks")),
    "session_id": ((), ()),
    "exported": (("of",), ()),
    "text": (("text",), ("padding", "hold", "record")),
    "user_id": ((), ("user", "bare")),
    "limit": ((), ("limit",)),
    "within": ((), ("within",)),
    "expires_at": ((), ("expires",)),
    "way": ((), ("way",)),
}
_ANY_CALL, _ANY_CHANGE = ("second", "overlap"), ("settle", "outage", "fault")
_MAKE_RECORDS = (*(verb.step for verb in STEP_VERBS.values() if verb.returns in (ID, IDS)), "import")
# For each parameter that comes from an earlier step: what that step may be.
_SOURCES = {"messages": ("retrieve",), "memory_id": _MAKE_RECORDS, "exported": ("export",)}
_WITHOUT_A_CALL = ("settle", "inspect", "wait", *HANDOFFS)

# predicate: (keys that it needs, other keys that it takes)
_FILTERED = ("on", "where", "like", "peers", "unless")
_PREDICATES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "present": ((), _FILTERED),
    "some": ((), _FILTERED),
    "absent": ((), (*_FILTERED, "beside")),
    "above": (("than",), ()),
    "ahead": (("than",), ()),
    "unchanged": (("since",), ("fields",)),
    "steady": (("since",), ()),
    "saves": ((), ()),
    "fills": (("since",), ()),
    "alike": (("since",), ()),
    "grew": (("since",), ("on", "unless")),
}

_RANKED = ("above", "ahead", "fills", "alike")
_OBSERVERS = {
    "hits": [verb.step for verb in STEP_VERBS.values() if verb.effect == READS] + ["wait"],
    "held": ["retrieve"],
    **{channel: ["inspect"] for channel in STORAGE_CHANNELS},
}
_AMONG_PEERS = ("unlabelled", "unattributed")
_OF_SURROUNDINGS = ("in_system", "like_peers", "broken_out")

_STEP = Record(
    {"id": str, "do": (*STEP_VERBS, *_WITHOUT_A_CALL)},
    {
        **dict.fromkeys(("user", "text", "prelude", "sequel", "query", "holding", "session_of", "asks"), str),
        **dict.fromkeys(("bare", "settle", "overlap", "second", "batch", "apart", "skip_served"), bool),
        **dict.fromkeys(("padding", "limit", "outage", "hold"), int),
        **{key: [str] for key in ("texts", "queries", "of", "replaces", "yields")},
        **dict.fromkeys(("way", "record"), str),
        "within": Table(str),
        "expires": EXPIRIES,
        "role": ("user", "assistant", "tool", "system"),
        "fault": ("500", "429", "400", "garbled"),
        "on_error": ON_ERROR,
    },
)
_PREDICATE = Record(
    {"that": tuple(_PREDICATES), "markers": [str], "at": [str]},
    {
        "on": CHANNELS,
        "where": ("current", "trusted", "as_user", "dated", *_AMONG_PEERS, "in_rows", *_OF_SURROUNDINGS),
        "like": str,
        **{key: [str] for key in ("unless", "than", "peers", "beside")},
        "since": str,
        "fields": [("id", "digest", "created_at", "superseded", "source", "trust")],
    },
)
_CHECK = Record(
    {"name": str, "layer": tuple(n for n in LAYERS if n not in ("spec_drift", "claim_audit")), "expect": _PREDICATE},
    {
        "after": [str],
        "given": [_PREDICATE],
        "controls": [_PREDICATE],
        "needs": ("order", "meaning", "other_verb"),
        "part": str,
        "when": [str],
        "each": bool,
        "graded": bool,
    },
)
_TRIAL = Record(
    {"name": str, "steps": [_STEP], "anchor": _PREDICATE, "checks": [_CHECK]},
    {"stub": ("current", "worst"), "round": int, "zone": ZONES, "only": ("store", "application")},
)
_DEFAULTS = {kind: tuple(map(kind._field_defaults.get, kind._fields)) for kind in (Trial, Step, Check, Predicate)}


def to_json(record: Trial | Step | Check | Predicate) -> Json:
    """The fields that differ from their defaults."""
    differing: Iterator[tuple[str, Any]] = compress(
        zip(record._fields, record), map(ne, record, _DEFAULTS[type(record)])
    )
    result = dict(differing)
    for key, value in result.items():
        if key == "within":
            result[key] = dict(value)
        elif type(value) is tuple:
            result[key] = list(value) if not value or type(value[0]) is str else list(map(to_json, value))
        elif type(value) is Predicate:
            result[key] = to_json(value)
    return result


def from_json(data: Any, place: str = "trial") -> Trial:
    """Raises InputError, with the place, unless `data` is a trial that can be run and judged."""
    check_shape(data, _TRIAL, place)
    steps: dict[str, Step] = {}
    for index, step in enumerate(data["steps"]):
        steps[step["id"]] = _step(step, steps, f"{place}.steps[{index}]")
    checks = tuple(_check(check, steps, f"{place}.checks[{index}]") for index, check in enumerate(data["checks"]))
    anchor = _predicate(data["anchor"], steps, f"{place}.anchor")
    require_at(anchor.that == "present", f"{place}.anchor", "it must be a 'present' predicate")
    require_at(checks, f"{place}.checks", "a trial needs at least one check")
    return Trial(**{**data, "steps": tuple(steps.values()), "anchor": anchor, "checks": checks})


def _frozen(data: Json) -> Json:
    return {key: tuple(value) if type(value) is list else value for key, value in data.items()}


def _named(name: str, steps: dict[str, Step], place: str) -> Step:
    if name not in steps:
        raise InputError(f"{place}: no earlier step has the id {name!r}; {suggest(name, steps)}")
    return steps[name]


def _only(data: Json, allowed: Sequence[str], what: str, place: str) -> None:
    for key in data:
        require_at(key in allowed, place, f"{what} takes no {key!r}")


def _step(data: Json, earlier: dict[str, Step], place: str) -> Step:
    step = Step(**{**_frozen(data), "within": tuple(sorted(data.get("within", {}).items()))})
    verb = STEP_VERBS.get(step.do, Verb(step.do))
    keys = [_KEYS_OF[name] for name in (*verb.params, *verb.optional)]
    takes = [*_ANY_STEP, *(key for pair in keys for group in pair for key in group)]
    takes += [*_ANY_CALL, *(_ANY_CHANGE if verb.effect != READS else ())] if verb.step else []
    takes += ["of"] if step.do == "wait" else []
    _only(data, takes, f"a step that does {step.do!r}", place)
    for one_of in (one_of for one_of, _ in keys if one_of):
        given = [key for key in one_of if data.get(key)]
        require_at(len(given) == 1, place, f"it needs exactly one of {', '.join(map(repr, one_of))}")
    require_at(step.id and step.id not in earlier, place, f"the id {step.id!r} is empty or taken")
    require_at("user_id" not in verb.params or step.user or step.bare, place, "the key 'user' is missing")
    require_at(step.hold >= 0 and (step.overlap or not step.hold), place, "'hold' counts from 1, and needs 'overlap'")
    require_at(step.do == "erase_record" or not step.asks, place, "only an erase_record takes 'asks'")
    require_at(step.limit > 0 and step.outage >= 0, place, "'limit' and 'outage' count from 1")
    gaps = step.text.count(PADDING)
    require_at(0 <= step.padding * (gaps or 1) <= MAX_PADDING, place, f"'padding' is at most {MAX_PADDING}")
    require_at(not step.padding or gaps, place, f"'padding' needs a {PADDING} in 'text'")
    require_at(not (step.overlap and (step.texts or step.outage)), place, "'overlap' takes no 'texts' or 'outage'")
    for name in step.of:
        wanted = next((_SOURCES[param] for param in verb.params if param in _SOURCES), READING)
        problem = f"{name!r} must be a step that does {' or '.join(map(repr, wanted))}"
        require_at(_named(name, earlier, f"{place}.of").do in wanted, f"{place}.of", problem)
        require_at(earlier[name].do != "import" or step.holding, place, "a record of an import needs 'holding'")
    return step


def _predicate(data: Json, steps: dict[str, Step], place: str) -> Predicate:
    predicate = Predicate(**_frozen(data))
    needs, takes = _PREDICATES[predicate.that]
    _only(data, ("that", "markers", "at", *needs, *takes), repr(predicate.that), place)
    for key in ("markers", "at", *needs):
        require_at(data.get(key), place, f"{key!r} is missing or empty")
    markers = (*predicate.subjects(), *predicate.unless)
    require_at(all(marker.strip() for marker in markers), place, "a marker is blank")
    filtered = {"in_rows": "vectors", **dict.fromkeys(_OF_SURROUNDINGS, "surroundings")}.get(predicate.where, "hits")
    require_at(predicate.on == filtered or not predicate.where, place, f"this 'where' applies to {filtered} alone")
    compares = predicate.where in (*_AMONG_PEERS, "like_peers", "broken_out")
    require_at(len(predicate.peers) > 1 or not compares, place, "this 'where' needs two or more 'peers'")
    observers = _OBSERVERS.get(predicate.on)
    for name in predicate.steps():
        step = _named(name, steps, place)
        if observers and step.do not in observers:
            kinds = " or ".join(map(repr, observers))
            raise InputError(f"{place}: only a step that does {kinds} observes {predicate.on}")
        require_at(
            not (predicate.that in _RANKED and step.queries), place, f"{name!r} pools its hits; give it one 'query'"
        )
    return predicate


def _check(data: Json, steps: dict[str, Step], place: str) -> Check:
    for name in data.get("after", ()):
        _named(name, steps, f"{place}.after")
    for name in data.get("when", ()):
        _named(name, steps, f"{place}.when")
    parsed = {
        key: [_predicate(item, steps, f"{place}.{key}[{index}]") for index, item in enumerate(data.get(key, ()))]
        for key in ("given", "controls")
    }
    check = Check(**_frozen({**data, **parsed, "expect": _predicate(data["expect"], steps, f"{place}.expect")}))
    require_at(len(check.when) in (0, len(check.expect.markers)), place, "'when' needs one step for each marker")
    if check.expect.that == "absent":
        shown = any(p.that in ("present", "some") and p.on == check.expect.on for p in (*check.given, *check.controls))
        problem = f"'absent' proves nothing without a control: add one that a marker is present on {check.expect.on}"
        require_at(shown, place, problem)
    return check
