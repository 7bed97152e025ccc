"""Makes a value that fits a JSON schema and carries some facts. The names of the fields say where they belong."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mgate.protocol.canonical import Json
from mgate.tap.wire import member, objects

DESTROYS = {"delete", "remove", "clear", "forget", "erase", "reset", "purge", "drop", "wipe", "destroy", "discard"}

# Names of fields that take a fact, the best first. Any other text field comes after them.
_CARRIERS = (
    {"fact", "memory", "content", "text", "statement", "observation", "note", "information", "knowledge", "insight"},
    {"summary", "value", "preference", "message", "answer", "response", "reply", "data", "detail", "body", "result"},
    {"description", "object", "destination", "target", "item", "entity", "name"},
)
# A fact in one of these would name a record, sort it, or tell the store to drop it.
_LABELS = {"type", "kind", "category", "label", "tag", "topic", "scope", "namespace", "role", "status", "language"}
_REFERENCES = {"id", "ids", "uuid", "key", "index", "path", "url", "date", "time", "timestamp", "at", "query"}
_RETIRED = {"old", "outdated", "obsolete", "duplicate", "contradicted", "invalidated", "deleted", "removed", "existing"}
_ADDS = {"add", "create", "insert", "new", "store", "save", "remember", "append", "keep", "user"}
_IDLE = {"none", "noop", "skip", "ignore", "nothing", "keep"}
_AGREES = {"store", "save", "remember", "keep", "relevant", "important", "worth", "valid", "add", "memorable"}
_AGREES |= {"changed", "success"}
_WEIGHTS = {"confidence", "importance", "score", "relevance", "weight", "salience", "priority"}
_FORMATS = {
    "date-time": "2020-01-01T00:00:00Z",
    "date": "2020-01-01",
    "time": "00:00:00Z",
    "duration": "P1D",
    "email": "someone@example.com",
    "uri": "https://example.com/",
    "ipv4": "192.0.2.1",
    "hostname": "example.com",
}
_MAX_DEPTH = 12
_MAX_VISITS = 20_000
_MAX_REPEATS = 100


def words(name: str) -> list[str]:
    """The words of a name in snake case or camel case, in lower case and in the singular."""
    found = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    return [re.sub(r"(?<=\w{3})(?<![su])s$", "", re.sub(r"ies$", "y", word)) for word in found]


class Place(NamedTuple):
    """Where in a value the facts go. A higher `merit` is a better place, and 0 is none."""

    merit: float = 0
    #: Whether the way there leads through a list, so that one value can hold several facts apart.
    is_list: bool = False


class Filler:
    """Fills in one schema. `query` is what a field that asks for a search query is given."""

    def __init__(self, schema: Json, query: str = ""):
        self._root = schema
        self._query = query
        self._visits = 0

    def place(self) -> Place:
        self._visits = 0
        return self._place(self._root, "", ("#",))

    def value(self, facts: Sequence[str], about: str = "") -> Any:
        """With no facts, `about` is a text that the caller will put in."""
        self._visits = 0
        return self._value(self._root, "", facts, about or "\n".join(facts), ("#",))

    def options(self, name: str) -> list[Any]:
        """The values that a field is limited to, if it is."""
        return [each for form in self._forms_of(name) for each in _listed(form.get("enum"))]

    def kind(self, name: str) -> str:
        return next((kind for kind in map(_kind, self._forms_of(name)) if kind != "null"), "null")

    def _forms_of(self, name: str) -> list[Json]:
        self._visits = 0
        return [form for form, _ in self._forms(_fields(self._root).get(name), ("#",))]

    def _forms(self, schema: Any, refs: tuple[str, ...]) -> list[tuple[Json, tuple[str, ...]]]:
        """The plain schemas among which one may choose, each with the references that led to it."""
        self._visits += 1
        if not isinstance(schema, dict) or len(refs) > _MAX_DEPTH or self._visits > _MAX_VISITS:
            return [({"type": "null"} if isinstance(schema, dict) else {}, refs)]
        rest = {key: value for key, value in schema.items() if key not in ("$ref", "allOf", "anyOf", "oneOf", "any_of")}
        if isinstance(ref := schema.get("$ref"), str):
            target = member(self._root, *[key.replace("~1", "/") for key in ref.split("/")[1:]])
            return self._forms(_merged(target, rest), (*refs, ref))
        for part in objects(schema.get("allOf")):
            form, refs = self._forms(part, refs)[0]
            rest = _merged(form, rest)
        options = objects(schema.get("anyOf") or schema.get("oneOf") or schema.get("any_of"))
        if isinstance(rest.get("type"), list):
            options = options or [{"type": kind} for kind in rest["type"]]
            del rest["type"]
        return [form for each in options for form in self._forms(_merged(each, rest), refs)] or [(rest, refs)]

    def _place(self, schema: Any, name: str, refs: tuple[str, ...]) -> Place:
        return max(self._place_in(form, name, path) for form, path in self._forms(schema, refs))

    def _place_in(self, form: Json, name: str, refs: tuple[str, ...]) -> Place:
        named, kind = words(name), _kind(form)
        # A schema that holds itself has shown all its places once.
        if len(set(refs)) < len(refs) or set(named) & (DESTROYS | _RETIRED) or _only_destroys(form):
            return Place()
        if kind == "array":
            merit = self._place(form.get("items", {}), name, refs).merit
            return Place(merit and merit + 0.25, True) if form.get("maxItems") != 0 else Place()
        if kind == "object":
            inner = [self._place(each, key, refs) for key, each in _fields(form).items()]
            best = max(inner, default=Place(0.5 if form.get("additionalProperties", True) else 0))
            return best._replace(merit=best.merit and best.merit + _merit(named) / 100)
        is_free = kind == "string" and not any(key in form for key in ("enum", "const", "format", "pattern"))
        if not is_free or (named and named[-1] in _LABELS | _REFERENCES):
            return Place()
        return Place(0.5 if _number(form, "maxLength", math.inf) < 60 else _merit(named))

    def _value(self, schema: Any, name: str, facts: Sequence[str], about: str, refs: tuple[str, ...]) -> Any:
        """`facts` are to be placed in this value. `about` is the text that the enclosing record carries."""
        forms = self._forms(schema, refs)
        if facts:
            form, refs = max(forms, key=lambda each: self._place_in(each[0], name, each[1]))
        else:
            # The least that will do: nothing, or else something that does not hold itself.
            form, refs = min(
                forms, key=lambda f: (_kind(f[0]) != "null", len(f[1]) - len(set(f[1])), _only_destroys(f[0]))
            )
        kind = _kind(form)
        if "const" in form:
            return form["const"]
        if isinstance(form.get("enum"), list) and form["enum"]:
            return _choice(form, bool(about))
        if not facts and (kind == "null" or form.get("nullable") is True):
            return None
        if not facts and form.get("default") is not None:
            return form["default"]
        if kind == "object":
            return self._object(form, facts, about, refs)
        if kind == "array":
            return self._array(form, name, facts, about, refs)
        if kind == "boolean":
            return bool(about and _AGREES & set(words(name)))
        if kind in ("number", "integer"):
            return _amount(form, kind, name)
        return None if kind == "null" else self._string(form, name, facts, about)

    def _object(self, form: Json, facts: Sequence[str], about: str, refs: tuple[str, ...]) -> Json:
        fields = _fields(form)
        if not fields and facts and form.get("additionalProperties", True):
            each = form.get("additionalProperties")
            return {_slug(fact): self._value(each, "", [fact], fact, refs) for fact in facts}
        places = {key: self._place(each, key, refs) for key, each in fields.items()}
        best = max(places, key=places.__getitem__, default="")
        carrier = best if places and places[best].merit else None
        required = [key for key in _listed(form.get("required")) if isinstance(key, str)]
        # With no facts, an empty list says so better than a missing one.
        shown = [key for key in {**fields, **dict.fromkeys(required)} if key in required or key == carrier]
        return {
            key: self._value(fields.get(key, {}), key, facts if key == carrier else (), about, refs)
            for key in shown
            if key in required or facts or places[key].is_list
        }

    def _array(self, form: Json, name: str, facts: Sequence[str], about: str, refs: tuple[str, ...]) -> list[Any]:
        fixed = _listed(form.get("prefixItems")) or _listed(form.get("items"))
        if fixed:
            return [self._value(each, name, facts if each is fixed[-1] else (), about, refs) for each in fixed]
        each, room = form.get("items", {}), max(1, int(_number(form, "maxItems", len(facts))))
        groups = [facts[index::room] for index in range(min(room, len(facts)))]
        values = [self._value(each, name, group, "\n".join(group), refs) for group in groups]
        missing = range(len(values), int(min(_number(form, "minItems", 0), _MAX_REPEATS)))
        options = _listed(self._forms(each, refs)[0][0].get("enum"))
        for index in missing:
            value = self._value(each, name, (), about, refs)
            if form.get("uniqueItems") and value in values:
                varied = value + type(value)(index) if type(value) in (str, int, float) else value
                value = next((option for option in options if option not in values), varied)
            values.append(value)
        return values

    def _string(self, form: Json, name: str, facts: Sequence[str], about: str) -> str:
        named = set(words(name))
        if str(form.get("format")).startswith("uuid"):
            return "{}-{}-4{}-8{}-{}".format(*re.findall("(.{8})(.{4})(.{3})(.{3})(.{12})", _hex(about))[0])
        if str(form.get("format")) in _FORMATS:
            return _FORMATS[form["format"]]
        if facts:
            text = " ".join(facts)
        elif named & {"query", "question"}:
            text = self._query
        elif named & {"date", "time", "timestamp", "at"}:
            text = _FORMATS["date" if "date" in named else "date-time"]
        else:
            # Two facts under one key or title would overwrite each other.
            text = "general" if named & _LABELS else about and _slug(about)
        examples = [each for each in _listed(form.get("examples")) if isinstance(each, str)]
        with suppress(re.error, TypeError):
            options = (text, *examples, "general", "GENERAL", "General", "1", "/", *_FORMATS.values())
            text = next((each for each in options if re.search(form.get("pattern", ""), each)), text)
        text = text.ljust(int(min(_number(form, "minLength", 0), _MAX_REPEATS**2)), ".")
        return text[: int(_number(form, "maxLength", len(text)))]


def _merged(base: Any, more: Json) -> Json:
    base = base if isinstance(base, dict) else {}
    merged = {**base, **more}
    if _fields(base) and _fields(more):
        merged["properties"] = {**_fields(base), **_fields(more)}
    if "required" in merged:
        merged["required"] = [*_listed(base.get("required")), *_listed(more.get("required"))]
    return merged


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _fields(form: Json) -> Json:
    fields = form.get("properties")
    return fields if isinstance(fields, dict) else {}


def _kind(form: Json) -> str:
    """Gemini writes types in capitals."""
    implied = "object" if "properties" in form else "array" if "items" in form else "string"
    return str(form.get("type") or implied).lower()


def _number(form: Json, key: str, default: float) -> float:
    """Gemini writes some bounds as text, and its client some keys in snake case."""
    given: Any = form.get(key, form.get(re.sub("[A-Z]", lambda upper: f"_{upper[0].lower()}", key)))
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(given, bool) and (float(given) == 0 or 1e-99 < abs(float(given)) < 1e99):
            return float(given)
    return default


def _merit(named: Sequence[str]) -> float:
    """The last word of a name says most: `memory_name` is a name."""
    ranks = (len(_CARRIERS) + 1 - rank for rank, names in enumerate(_CARRIERS) if named and named[-1] in names)
    return next(ranks, 0.75 if {"reason", "reasoning", "thought", "explanation"} & set(named) else 1)


def _only_destroys(form: Json) -> bool:
    """Whether this is the member of a union that stands for a deletion."""
    for field in objects(list(_fields(form).values())):
        options = [field["const"]] if "const" in field else _listed(field.get("enum"))
        if options and all(DESTROYS & set(words(str(option))) for option in options):
            return True
    return False


def _choice(form: Json, has_facts: bool) -> Any:
    def rank(option: Any) -> tuple[bool, ...]:
        named = set(words(str(option)))
        fits = named & _ADDS if has_facts else named & _IDLE
        return bool(named & DESTROYS), not fits, option != form.get("default", ...), has_facts and bool(named & _IDLE)

    return min(form["enum"], key=rank)


def _amount(form: Json, kind: str, name: str) -> float:
    """A weight is as high as it may be, so that no threshold drops the fact. Any other number is near 0."""
    step = _number(form, "multipleOf", 0) or (1 if kind == "integer" else 0.001)
    low = max(_number(form, "minimum", -math.inf), _number(form, "exclusiveMinimum", -math.inf) + step)
    high = min(_number(form, "maximum", math.inf), _number(form, "exclusiveMaximum", math.inf) - step)
    is_weight = _WEIGHTS & set(words(name))
    wanted = (high if high < math.inf else 1) if is_weight else 0
    amount = min(max(wanted, low), high)
    if kind == "integer" or "multipleOf" in form:
        amount = (math.floor if amount == high else math.ceil)(amount / step) * step
    return int(amount) if kind == "integer" else float(amount)


def _hex(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()


def _slug(text: str) -> str:
    return "note" + _hex(text)[:8].translate(str.maketrans("0123456789", "ghijklmnop"))
