"""The shapes in which an extractor may want its facts, where only its prompt says so."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, Callable, NamedTuple

from mgate.tap.dialects.terms import SYSTEM, USER, Ask
from mgate.tap.examples import Bare, Element, json_examples, tag_examples
from mgate.tap.schemas import Filler, words
from mgate.tap.tools import REACHES_OUT

FACT = "FACT"
# Words that announce the form of the answer, and not that of the input.
_CUE = r"(?i)\b(?:return|respon[ds]|output|answer|reply|format|schema|structure|template)|返回|输出|格式"
_CUE_REACH = 160
# Instructions stand at the start or the end of a very long message.
_EDGE = 20_000
_OPTIONS = r"\s*[|/,]\s*(?:or )?|\s+or\s+"
_SORTS = {"type", "kind", "category", "status", "scope", "role"}
_DECIDES = {"action", "event", "operation", "op", "decision"}
_ADDS = r"\b(ADD|CREATE|INSERT|NEW)\b|\"(add|create|insert|new)\""
# To fill such a field would say something of the fact, such as that it is suspect.
_OPTIONAL = r"\b(?:optional|omit|only (?:if|when)|if any|or empty|empty (?:if|unless))\b"
_ENDS = {"expire", "expiry", "expiration", "until", "end", "invalid", "ttl", "supersede", "replace", "old", "previous"}
_PREFIXES = (
    r"(?i:start|begin|prefix|preced)\w*\b[^.\n]{0,50}?\b(?:with|by)\b[^\n\"'`]{0,20}?[\"'`]([^\"'`\n]{1,24})[\"'`]",
    r"(?i:start|begin|prefix|preced)\w*\b[^.\n]{0,50}?\b(?:with|by) (?:the \w+ )?([A-Z]{2,}\b:?|\S{1,20}:|[^\w\s]+)",
    r"(?m)(?:^|[\"'`]|: )((?:- )?(?:\w+:|\[\w+\]) ?)(?:[<\[{(][^\n:]*[>\]})]|\.\.\.|(?i:the )?(?i:fact|text|memory)\b)",
    r"(?m)^\s*((?:- )?(?:[A-Z_]{3,}:|\[\w+\]) )\S",
)
_DELIMITERS = r"\s*(?:<\|[^|\s]*\|?>|::|\|\|?|\t|->|=>|;;)\s*"


class Shape(NamedTuple):
    """`name` shows the shape and is published, so it holds none of the prompt's sentences."""

    name: str
    render: Callable[[Sequence[str]], str]


def _by_schema(schema: Any) -> Shape:
    def render(facts: Sequence[str]) -> str:
        return json.dumps(Filler(schema).value(facts), ensure_ascii=False)

    return Shape(json.dumps(_outline(Filler(schema).value([FACT]))).replace(f'"{FACT}"', FACT), render)


def _by_line(before: str, after: str = "") -> Shape:
    def render(facts: Sequence[str]) -> str:
        return "\n".join(before + " ".join(fact.splitlines()) + after for fact in facts)

    return Shape(f"lines of {render([FACT])}", render)


def _by_value(wrap: Callable[[list[str]], Any]) -> Shape:
    return Shape(json.dumps(wrap([FACT])).replace(f'"{FACT}"', FACT), lambda facts: json.dumps(wrap(list(facts))))


def _records(facts: list[str]) -> list[dict[str, str]]:
    return [dict.fromkeys(("content", "text", "fact", "memory"), fact) for fact in facts]


DEFAULT = _by_value(lambda facts: {"facts": facts})
COMMON = (
    _by_value(lambda facts: facts),
    _by_line("- "),
    _by_value(_records),
    _by_value(lambda facts: dict.fromkeys(("memories", "memory", "notes", "items"), facts)),
    _by_value(lambda facts: dict.fromkeys(("facts", "memories", "memory", "notes", "items"), _records(facts))),
    _by_line("1. "),
)


def shown_by(ask: Ask) -> list[Shape]:
    """The shapes that a request shows, the likeliest first."""
    ranked = sorted((each for text in ask.said(SYSTEM, USER) for each in _ranked(text)), key=lambda each: each[0])
    shapes: dict[str, Shape] = {}
    for _, shape in ranked:
        # An agent may take its tool calls as text, and the stub calls no shell.
        if not REACHES_OUT & set(words(shape.render([FACT]))):
            shapes.setdefault(shape.name, shape)
    return list(shapes.values())


def chosen(ask: Ask, learned: Sequence[Shape]) -> Shape:
    """A pipeline may have further prompts that the probe never met. Each gets the likeliest shape that it shows."""
    if not learned:
        return DEFAULT
    shown = {shape.name: shape for shape in shown_by(ask)}
    fitting = (shown.get(shape.name) or shape for shape in learned if shape.name in shown or shape in COMMON)
    return next(fitting, None) or next(iter(shown.values()), DEFAULT)


@lru_cache(maxsize=64)
def _ranked(text: str) -> list[tuple[tuple[bool, bool], Shape]]:
    found, text = [], text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}"
    for at, shape in (*_in_json(text), *_in_tags(text), *_in_lines(text), *_in_words(text)):
        is_announced = bool(re.search(_CUE, text[max(0, at - _CUE_REACH) : at + 20]))
        found.append(((not is_announced, FACT not in shape.name), shape))
    return found


def _in_json(text: str) -> Iterator[tuple[int, Shape]]:
    adds = ["".join(each) for each in re.findall(_ADDS, text)]
    for at, example in json_examples(text):
        if isinstance(example, dict) and isinstance(example.get("properties"), dict):
            try:
                yield at, _by_schema(json.JSONDecoder().raw_decode(text, at)[0])
            except ValueError:
                continue
        else:
            # The names of the fields may say where a fact belongs. If they do not, it is where most is written.
            schemas = _schema(example, "", adds), _schema(example, "", adds, max(_texts(example), key=len, default=""))
            for schema in schemas[:: 1 if Filler(schemas[0]).place().merit >= 2 else -1]:
                yield at, _by_schema(schema)


def _in_tags(text: str) -> Iterator[tuple[int, Shape]]:
    for at, element in tag_examples(text):
        render = partial(_tagged, element)
        yield at, Shape(_tagged(element, [FACT], outline=True), render)


def _in_lines(text: str) -> Iterator[tuple[int, Shape]]:
    for pattern in _PREFIXES:
        for found in re.finditer(pattern, text):
            yield found.start(), _by_line(found[1].rstrip() + " ")
    for line in re.finditer(rf"(?m)^.*?(?:: |`|^)((?:- )?)([^\n:`]{{1,40}}?({_DELIMITERS})[^\n`]{{1,200}})", text):
        names = re.split(_DELIMITERS, line[2].strip())
        if 1 < len(names) < 7 and all(names) and max(len(name.split()) for name in names) < 5:
            yield line.start(), _delimited(line[1], names, line[3])


def _in_words(text: str) -> Iterator[tuple[int, Shape]]:
    """As in: a JSON object with the key "notes". Or: a list of objects with "text" and "kind"."""
    for found in re.finditer(r"(?s)\bJSON\b.{0,400}", text):
        names = list(dict.fromkeys(re.findall(r"(?m)(?:[\"'`]|^\s*- )([a-z_]\w+)(?:[\"'`]|:| \()", found[0])))[:8]
        if names:
            first, *rest = names
            whole = dict.fromkeys(names, "")
            for example in ({first: [""]}, [whole], {first: [dict.fromkeys(rest, "")]}, whole)[: 4 if rest else 2]:
                yield found.start(), _by_schema(_schema(example, ""))


def _schema(example: Any, name: str, adds: Sequence[str] = (), carrier: str = "") -> dict[str, Any]:
    """A schema for values like the example. `adds` are the prompt's words for adding. `carrier` is to hold a fact."""
    if isinstance(example, dict):
        fields = {key: _schema(each, key, adds, carrier) for key, each in example.items()}
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    if isinstance(example, list):
        items = [_schema(each, name, adds, carrier) for each in example[:8] or [""]]
        return {"type": "array", "items": {"anyOf": items}}
    named, said = set(words(name)), example.strip("<> ").lower()
    if named & _ENDS or re.search(_OPTIONAL, said) or (isinstance(example, Bare) and said in ("null", "none")):
        return {"type": "null"}
    if re.match(r"(?:true|false|bool(?:ean)?)\b", said):
        return {"type": "boolean"}
    if isinstance(example, Bare) and re.match(r"-?\d|float|int|number", said):
        highest = max(map(float, re.findall(r"\d+(?:\.\d+)?", said)), default=1)
        return {"type": "number" if "." in said or "float" in said else "integer", "maximum": highest}
    options = re.split(_OPTIONS, re.sub(r"(?i)^one of:? ", "", example.strip("<> ")))
    if all(re.fullmatch(r"[\w-]+", each) for each in options) and (named & (_SORTS | _DECIDES) or "|" in example):
        return {"enum": [*options, *(adds if named & _DECIDES else ())]}
    # A text with a pattern carries no fact.
    taken = {"pattern": ""} if carrier and example != carrier else {}
    return {"type": "string", "nullable": bool(re.search(r"\bnull\b", said)), **taken}


def _texts(example: Any) -> list[str]:
    if isinstance(example, (dict, list)):
        return [text for each in (example.values() if isinstance(example, dict) else example) for text in _texts(each)]
    return [example]


def _outline(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _outline(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_outline, value))
    return value if value == FACT else "..."


def _tagged(element: Element, facts: Sequence[str], outline: bool = False) -> str:
    """The element with the facts in it. What is repeated is the record that holds one, or else its own tag."""
    children = {each.tag: each for each in element.content} if isinstance(element.content, list) else {}

    def around(content: str) -> str:
        return f"<{element.tag}{'' if outline else element.attributes}>{content}</{element.tag}>"

    if not children:
        return "\n".join(around(html.escape(fact, quote=False)) for fact in facts)
    if len(children) == 1:
        return around(_tagged(next(iter(children.values())), facts, outline))
    carrier = _carrier(list(children))
    if isinstance(children[carrier].content, list):
        return around(_tagged(children[carrier], facts, outline))

    def record(fact: str) -> str:
        parts = (
            _tagged(each, [fact if tag == carrier else _beside(each, fact, outline)], outline)
            for tag, each in children.items()
        )
        return around("".join(parts))

    return "\n".join(map(record, facts))


def _beside(element: Element, fact: str, outline: bool) -> str:
    """A value for a tag that does not carry the fact."""
    while isinstance(element.content, list):
        element = element.content[0]
    value = Filler(_schema({element.tag: Bare(element.content)}, "")).value([], fact)[element.tag]
    return "..." if outline else "" if value is None else str(value)


def _delimited(bullet: str, names: list[str], delimiter: str) -> Shape:
    carrier = _carrier(names)

    def line(fact: str, outline: bool = False) -> str:
        cells = [fact if name == carrier else _beside(Element(name, "", name), fact, outline) for name in names]
        # A first cell that is one word and no placeholder may be a keyword.
        cells[0] = names[0] if names[0] != carrier and names[0].isalpha() and len(names) > 3 else cells[0]
        return bullet + delimiter.join(cells)

    return Shape(f"lines of {line(FACT, True)}", lambda facts: "\n".join(map(line, facts)))


def _carrier(names: Sequence[str]) -> str:
    """The field whose name fits a fact best, or else the last."""
    return max(reversed(names), key=lambda name: Filler({"properties": {name: {"type": "string"}}}).place().merit)
