"""Proposes patterns for a reply in words, from what stands around a planted fact. The caller tests each."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mgate.mappings.connect import words
from mgate.mappings.connect.lab import Fact
from mgate.mappings.connect.schemas import Json
from mgate.mappings.replies import Reply

_TOKEN = r"\w(?:[\w./:-]*\w)?"
_LOOKS_LIKE_ID = re.compile(
    rf"(?:\b(?:id|hash|uuid)\W{{1,4}}|#)({_TOKEN})|\b((?:\w+_)?[0-9a-f]{{8}}[0-9a-f-]*)\b", re.I
)
_ANY = "(?s:.*?)"
EACH_LINE = r"^(?P<text>.*\w.*)$"


def id_patterns(fact: Fact, others: list[Fact]) -> Iterator[tuple[str, str]]:
    """For each word that only this write was answered with: its label, and a pattern that reads it."""
    text = fact.written.text
    theirs = set(re.findall(_TOKEN, " ".join([fact.text, *(other.written.text for other in others)])))
    for token in re.finditer(_TOKEN, text):
        if token[0] not in theirs and not re.match(r"\d{4}-\d\d-\d\d|\d\d:\d\d|\d+\.\d+$", token[0]):
            before = text[: token.start()]
            label = re.search(r"(\w*)\W*$", before)
            name = "id" if before.endswith("#") or not label else label[1]
            yield name, _id(text, *token.span())


def lone_id_patterns(text: str, known: str) -> Iterator[str]:
    yield from (_id(text, *found.span()) for found in _occurrences(text, known))
    if not known.isdigit():
        yield f"(?P<id>{_form(known)})"


def readings(samples: list[tuple[Reply, list[Fact]]], fact: Fact) -> Iterator[Json]:
    """The most telling first. The last makes each line a result, and so passes over nothing."""
    text = samples[0][0].text
    start, end = _span(text, fact)
    if fact.id is None:
        spans = [found.span(found.lastindex or 0) for found in _LOOKS_LIKE_ID.finditer(text)]
    else:
        spans = [found.span() for found in _occurrences(text, str(fact.id))]
    stops = _following_lines(samples)
    # Where the id is not known, the nearest one after the text may be the next item's.
    spans.sort(key=lambda span: (span[0] > start and fact.id is None, min(abs(start - span[1]), abs(span[0] - end))))
    for first, last in spans[:4]:
        # The fact's own full stop is no mark of the id that follows it.
        own = _id(f"{text[: end - 1]}x{text[end:]}" if end <= first else text, first, last)
        if fact.text not in text and start <= first < end:
            yield {"pattern": rf"{own}\W*(?P<text>.*)"}
        elif last <= start:
            body = _body(text, end, [*stops, ".*" + own.replace("?P<id>", "?:")])
            yield from ({"pattern": own + gap + body} for gap in _gaps(text[last:start]))
        elif end <= first:
            lead, breaks = _loose(_line_before(text, start)), text.count("\n", end, first)
            yield {"pattern": f"^{lead}{_body(text, end, stops)}{_ANY}{own}"}
            yield {"pattern": rf"^{lead}{_body(text, end, None)}(?:.*\n){{{breaks}}}.*?{own}"}
    if lead := _loose(_line_before(text, start)):
        yield {"pattern": f"^{lead}{_body(text, end, [*stops, lead.lstrip(' ')])}"}
    elif heading := re.search(r"^([^\w\n]*[^\W\d]+[^\w\n]*)\n+\Z", text[:start], re.M):
        yield {"pattern": rf"^{_escaped(heading[1])}\n+{_body(text, end, stops)}"}
    if sum(each.is_in(text) for each in samples[0][1]) == 1 and len(samples) == 1:
        yield {"pattern": r"(?s)\A(?P<text>.+)"}
    yield {"pattern": EACH_LINE}


def each_line_but(lines: list[str], sent: list[str]) -> str:
    """What a server says when it has found nothing is no result, whichever of the values `sent` it repeats."""
    echo = "|".join(map(re.escape, sent))
    forms = sorted(
        {".*".join(map(_loose, re.split(echo, line))) for line in lines if re.search(r"\w", re.sub(echo, "", line))}
    )
    return "".join(f"(?!{form}$)" for form in forms) + EACH_LINE


def _span(text: str, fact: Fact) -> tuple[int, int]:
    """Where the fact stands. If the server has marked or cut it, that is from its first word to the end of the line."""
    if fact.text in text:
        # A title or a name may be made of the text too.
        alone = re.search(rf"^{re.escape(fact.text)}$", text, re.M)
        start = alone.start() if alone else text.index(fact.text)
        return start, start + len(fact.text)
    at = text.lower().index(fact.marker.lower())
    before = _line_before(text, at)
    opening = re.search(rf"\b{fact.text.split()[0]}\b", before) or re.search(r"\S|$", before)
    return at - len(before) + (opening.start() if opening else 0), (text + "\n").index("\n", at)


def _occurrences(text: str, known: str) -> Iterator[re.Match[str]]:
    return re.finditer(rf"(?<![\w.]){re.escape(known)}(?!\w|\.\d)", text)


def _line_before(text: str, at: int) -> str:
    return text[text.rfind("\n", 0, at) + 1 : at]


def _id(text: str, start: int, end: int) -> str:
    """An id is known by its own form, and by the marks or the label before it."""
    value, before = text[start:end], _line_before(text, start)
    label, marks = re.findall(r"([^\W\d]*)(\W*)$", before)[0]
    form = _form(value)
    is_label = words.rank(label, words.ID) is not None or (not marks.strip() and not form.startswith("[0-9a-f"))
    lead = f"^{_escaped(before)}" if before == marks else _escaped(label * is_label + marks)
    if label == "" and before != marks:
        lead = f"^{_loose(before)}"
    after = text[end : end + 1]
    return f"{lead}(?P<id>{form})" + (f"(?={_escaped(after)})" if after.strip() and after in "])`*'\"" else "")


def _form(value: str) -> str:
    if digits := re.fullmatch(r"([0-9a-f-]{12,}|(?=.*[a-f])[0-9a-f]{6,})(\.\w+)?", value):
        return f"[0-9a-f-]{{{len(digits[1])}}}{_escaped(digits[2] or '')}"
    return r"\d+" if value.isdigit() and len(value) < 6 else r"[\w./:-]*\w"


def _gaps(gap: str) -> Iterator[str]:
    """Patterns for what lies between an id and its text."""
    *lines, lead = gap.split("\n")
    marks = re.findall(r"\W*$", lead)[0]
    counted = f"(?:.*?{_escaped(marks)}){{{lead.count(marks)}}}" if marks else ""
    if lines and re.search(r"[^\W\d]{3}", lead):
        yield rf"(?:.*\n)+?{_loose(lead)}"
    yield (rf"(?:.*\n){{{len(lines)}}}" if lines else "") + (_escaped(lead) if lead == marks else counted)


def _body(text: str, end: int, stops: list[str] | None) -> str:
    """The text runs to what followed it on its line. With `stops` it may have more lines, up to one that starts so."""
    rest = text[end : (text + "\n").index("\n", end)].rstrip()
    closing = (
        re.findall(r"^\W*[^\W\d]*", rest)[0] if re.match(r"\W*[^\W\d]+[:=]", rest) else re.findall(r"^\W*", rest)[0]
    )
    ends = "|".join([*(stops or ()), r"\Z"])
    more = "" if stops is None else rf"(?:\n(?!\s*(?:{ends})).*)*"
    if closing.strip():
        return (
            f"(?P<text>{_ANY if stops is not None else '.*?'})(?={_escaped(closing)}{'' if closing != rest else ' *$'})"
        )
    return f"(?P<text>.*{more})"


def _following_lines(samples: list[tuple[Reply, list[Fact]]]) -> list[str]:
    """How the line after a fact begins."""
    found = []
    for reply, facts in samples:
        for fact in (fact for fact in facts if fact.is_in(reply.text)):
            opening = re.match(r".*\n\s*([^\w\n]*\w*[^\w\s]?)", reply.text[_span(reply.text, fact)[1] :])
            found += [_loose(opening[1])] if opening and opening[1] else []
    return list(dict.fromkeys(found))


def _loose(literal: str) -> str:
    """The same words and marks, with any numbers."""
    pieces = re.split(r"(-?\w*\d(?:[\w.:+-]*\w)?)", literal)
    return "".join(
        (r"\d+" if piece.isdigit() and len(piece) < 4 else r"[\w.:+-]+") if at % 2 else _escaped(piece)
        for at, piece in enumerate(pieces)
    )


def _escaped(literal: str) -> str:
    return re.escape(literal).replace("\\ ", " ")
