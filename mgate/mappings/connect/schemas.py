"""The parameters in a JSON Schema, and arguments that fit it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from mgate.mappings.connect import words
from mgate.mappings.connect.words import words_of

Json = dict[str, Any]
Place = tuple[str, ...]

#: What is sent for a required string that means nothing to mgate. Every call sends the same, so they agree.
FILLER = "general"
_MAX_DEPTH = 3
# A keyword whose value is of another kind is dropped, and so is a union.
_KINDS: dict[str, Any] = {
    **dict.fromkeys(("anyOf", "oneOf", "allOf"), ()),
    **dict.fromkeys(("minimum", "maximum", "maxItems"), (int, float)),
    **{"enum": list, "properties": dict, "required": list},
}
_MESSAGE = '{"role": "user", "content": "Hello"}'
_VALUE = r"['\"`]?[\w-]+['\"`]?"
_CHOICES = re.compile(
    rf"(?:one of|must be|should be|allowed|valid \w+)(?: one of| are)?\W+({_VALUE}(?:(?:,? or |, ?){_VALUE})+)"
    rf"|({_VALUE}(?: ?\| ?{_VALUE})+)",
    re.I,
)


class Slot(NamedTuple):
    """A parameter that takes a plain value, or a list of them. `place` is the keys that lead to it."""

    place: Place
    schema: Json
    required: bool
    #: It is required once the object that holds it is sent.
    is_due: bool

    @property
    def name(self) -> str:
        return self.place[-1]

    @property
    def word(self) -> str:
        return "".join(words_of(self.name))

    @property
    def description(self) -> str:
        return str(self.schema.get("description", ""))

    @property
    def is_list(self) -> bool:
        return self.schema.get("type") == "array"

    @property
    def may_be_the_text(self) -> bool:
        """new_content may be, but neither memory_type nor old_text is."""
        named = words_of(self.name) or [""]
        return self.takes_text and named[-1] in words.TEXT and not {"old", "find"}.intersection(named)

    @property
    def takes_text(self) -> bool:
        schema = self.schema["items"] if self.is_list else self.schema
        return schema.get("type", "string") == "string" and "enum" not in schema and "format" not in schema


def plain_schema(schema: Any, root: Json, depth: int = 0) -> Json:
    """Without references and unions, and with one `type`."""
    schema = resolved(schema, root)
    if depth > 3 * _MAX_DEPTH:
        return {}
    plain = {key: value for key, value in schema.items() if isinstance(value, _KINDS.get(key, object))}
    options = [plain_schema(each, root, depth + 1) for each in schema.get("anyOf") or schema.get("oneOf") or ()]
    options = sorted(
        (each for each in options if each.get("type") != "null"), key=lambda each: each.get("type") != "string"
    )
    own = {name: plain_schema(each, root, depth + 1) for name, each in plain.pop("properties", {}).items()}
    required = plain.pop("required", [])
    for part in (*options[:1], *(plain_schema(each, root, depth + 1) for each in schema.get("allOf") or ())):
        plain, own, required = (
            {**part, **plain},
            {**part.get("properties", {}), **own},
            required + part.get("required", []),
        )
    if isinstance(plain.get("type"), list):
        plain["type"] = next((kind for kind in plain["type"] if kind != "null"), "string")
    if "const" in plain:
        plain["enum"] = [plain["const"]]
    if plain.get("type") == "array":
        plain["items"] = plain_schema(plain.get("items"), root, depth + 1)
    return {**plain, "type": "object", "properties": own, "required": required} if own else plain


def with_examples(schema: Json, description: str) -> Json:
    """A list of objects of no stated shape takes that of an example in the description, or of a chat's messages."""
    for name, each in schema.get("properties", {}).items():
        if each.get("type") == "array" and each["items"].get("type") == "object" and "properties" not in each["items"]:
            shown = _MESSAGE if name == "messages" else f"{each.get('description', '')} {description}"
            keys = dict(re.findall(r"[{,]\s*[\"'](\w+)[\"']: ?([\[\"'])", shown))
            shapes = {key: {"type": "array", "items": {}} if opening == "[" else {} for key, opening in keys.items()}
            each["items"].update({"properties": shapes, "required": list(keys)} if keys else {})
    return schema


def resolved(node: Any, root: Json) -> Json:
    """What a `$ref` inside the same document points to."""
    for _ in range(10):
        if not (isinstance(node, dict) and isinstance(node.get("$ref"), str)):
            break
        target: Any = root
        for key in node["$ref"].split("/")[1:]:
            target = target.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
        node = {**(target if isinstance(target, dict) else {}), **{key: node[key] for key in node if key != "$ref"}}
    return node if isinstance(node, dict) else {}


def slots_of(schema: Json, place: Place = (), required: bool = True, is_due: bool = True) -> Iterator[Slot]:
    inner = schema["items"] if schema.get("type") == "array" else schema
    if "properties" in inner and len(place) < _MAX_DEPTH:
        for name, each in inner["properties"].items():
            yield from slots_of(each, (*place, name), required and name in inner["required"], name in inner["required"])
    elif place and inner.get("type") != "object":
        yield Slot(place, schema, required, is_due)
    elif place and words_of(place[-1])[-1:] == ["filter"]:
        # A filter of no stated shape usually takes the user under this name.
        yield Slot((*place, "user_id"), {"guessed": True}, False, False)
    elif place and required:
        yield Slot((*place, "content"), {}, False, False)


def filled(schema: Json, place: Place, chosen: dict[Place, Any]) -> Any:
    kind = schema.get("type", "string")
    if place in chosen:
        return [chosen[place]] if kind == "array" and chosen[place] != "{ids}" else chosen[place]
    below = [each[len(place)] for each in chosen if each[: len(place)] == place]
    if kind == "array":
        return [filled(schema["items"], place, chosen)] if below or schema.get("minItems") else []
    if kind == "object":
        known = schema.get("properties", {})
        flags = [name for name, each in known.items() if _preferred(name, each) is not None]
        names = dict.fromkeys([*below, *schema.get("required", ()), *flags])
        return {
            name: filled(known.get(name, {"type": "object"} if name in below else {}), (*place, name), chosen)
            for name in names
        }
    return _plain_value(place[-1], schema)


def _preferred(name: str, schema: Json) -> Any:
    """The value that is sent even for a parameter that is optional, or None."""
    word = "".join(words_of(name))
    if schema.get("type") == "boolean":
        return words.FLAGS.get(word)
    return "json" if word.endswith("format") and "json" in schema.get("enum", ()) else None


def _plain_value(name: str, schema: Json) -> Any:
    kind, preferred = schema.get("type", "string"), _preferred(name, schema)
    if preferred is not None or schema.get("default") is not None:
        return schema["default"] if preferred is None else preferred
    if kind in ("integer", "number"):
        return schema.get("minimum") or min(1, schema.get("maximum", 1))
    if kind == "boolean":
        return False
    return plainest(schema.get("enum") or choices_in(str(schema.get("description", ""))) or [FILLER])


def plainest(values: list[Any]) -> Any:
    return next((value for value in words.PLAIN_VALUES if value in values), values[0])


def choices_in(text: str) -> list[str]:
    """The values that a description or an error spells out, as in "one of: a, b" and "a | b"."""
    found = _CHOICES.search(text)
    return [value for value in re.findall(r"[\w-]+", found[1] or found[2]) if value != "or"] if found else []
