"""`--accept`: a file of known failures, each with a reason."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain
from typing import NamedTuple

from mgate.policy.versions import could_ask, fits, predecessors, successors
from mgate.protocol.canonical import Json
from mgate.protocol.catalog import GATES, LAYERS, layers_of, resolve
from mgate.protocol.errors import InputError
from mgate.protocol.judged import FLAG, JudgedLayer, Key
from mgate.protocol.shape import Nullable, Record, check_shape, require_at, suggest
from mgate.protocol.verdicts import FAIL, PASS

FORMAT = "mgate.accepted/1"
# A draft's reasons start with this, and are refused until someone has written real ones.
DRAFT = "DRAFT: "

_NAMED = 6
_ENTRY = Record({"check": str, "reason": str}, {"owner": Nullable(str), "until": Nullable(str)})
_FILE = Record({"format": (FORMAT,), "accepted": [_ENTRY]})


class Entry(NamedTuple):
    """`check` is `layer:name`, in which `*` stands for any text. `until` is the last day on which the entry holds."""

    place: str
    check: str
    reason: str
    owner: str = ""
    until: date | None = None

    def matches(self, layer: str, check: str) -> bool:
        return fits(f"{layer}:{check}", self.check)

    def expired(self, today: date) -> bool:
        return self.until is not None and self.until < today

    def __str__(self) -> str:
        given = (("owner:", self.owner), ("until", self.until))
        terms = ", ".join(f"{label} {value}" for label, value in given if value)
        return self.reason + (f" ({terms})" if terms else "")


def parse_accepted(data: object) -> list[Entry]:
    """Raises InputError with the place of the first mistake."""
    if not isinstance(data, dict) or "reports" in data:
        raise InputError(f'it is not a list of accepted failures, which starts {{"format": "{FORMAT}", "accepted": [')
    check_shape(data, _FILE)
    return [_entry(f"accepted[{index}]", each) for index, each in enumerate(data["accepted"])]


def _entry(place: str, given: Json) -> Entry:
    check = given["check"].strip()
    reason, owner = (" ".join((given.get(key) or "").split()) for key in ("reason", "owner"))
    layer, colon, name = (part.strip() for part in check.partition(":"))
    example = f"{layer[:60] or 'quarantine'}:*"
    well_formed = (layer and name) or ("*" in layer and not colon)
    require_at(well_formed, f"{place}.check", f"write it as layer:name, such as {example!r} for a whole layer")
    require_at(reason, f"{place}.reason", "it is empty; say why the failure is acceptable")
    require_at(not reason.startswith(DRAFT), f"{place}.reason", "it is still the draft's; say why this is acceptable")
    if "." in layer and resolve(layer):
        layer = resolve(layer)[0]
    until = (given.get("until") or "").strip()
    last_day = _date(f"{place}.until", until) if until else None
    return Entry(place, layer + colon + name, reason, owner, last_day)


def _date(place: str, text: str) -> date:
    written = re.fullmatch("([0-9]{4})-([0-9]{2})-([0-9]{2})", text)
    require_at(written, place, f"{text[:40]!r} is not written as YYYY-MM-DD, such as 2030-03-01")
    try:
        return date.fromisoformat(text)
    except ValueError as error:
        raise InputError(f"{place}: {text!r} is no date: {error}") from None


def covering(key: Key, entries: Sequence[Entry], report: Json, today: date) -> list[Entry]:
    """The entries that speak for a check: by its name, or by the names of all the checks whose place it took.

    One that stands for several is accepted only if each of those was, so that no entry accepts more than it did.
    """
    named = [entry for entry in entries if entry.matches(*key)]
    gone = [(layer, check) for layer, check in predecessors(key) if could_ask(report, check)]
    inherited = [[entry for entry in entries if entry.matches(*old)] for old in gone]
    if not all(inherited):
        return named
    lapsed = next((each for each in inherited if all(entry.expired(today) for entry in each)), None)
    return list(dict.fromkeys([*named, *(lapsed or chain(*inherited))]))


def what_replaced(entry: Entry, layers: Iterable[JudgedLayer]) -> str:
    """Empty unless the entry names checks that are gone, and no longer names all that took their place."""
    present = {f"{layer.name}:{check.name}" for layer in layers for check in layer.checks}
    gone = [old for old in successors() if fits(old, entry.check) and old not in present]
    patterns = dict.fromkeys(pattern for old in gone for pattern in successors()[old] if not fits(pattern, entry.check))
    asking = [pattern for pattern in patterns if any(fits(name, pattern) for name in present)]
    more = f" and {len(asking) - _NAMED} more" if asking[_NAMED:] else ""
    return f"now asked by {', '.join(asking[:_NAMED])}{more}" if asking else ""


def why_unmatched(entry: Entry, layers: Iterable[JudgedLayer]) -> str:
    """For an entry that matches no failure."""
    name = entry.check.partition(":")[0]
    if "*" not in name and name not in LAYERS:
        meant = [layer.name for layer in layers_of(name)] if name in GATES else resolve(name)
        hint = f"name its layers: {', '.join(meant)}" if meant else suggest(name, LAYERS)
        return f"{name[:60]!r} is not a layer; {hint}"
    states = {check.state for layer in layers for check in layer.checks if _names(entry, layer.name, check.name)}
    if not states:
        return "no check of this run has that name"
    if not states.isdisjoint((FAIL, FLAG)):
        return "what took its place also stands for checks that are not accepted"
    return "it passes, so the entry can go" if states == {PASS} else "it was not judged in this run"


def _names(entry: Entry, layer: str, check: str) -> bool:
    return any(entry.matches(*key) for key in ((layer, check), *predecessors((layer, check))))


def draft(groups: Iterable[tuple[str, JudgedLayer, Sequence[str]]], kept: Sequence[Entry] = ()) -> Json:
    """A file that accepts each group of failed checks under its title, after the entries to be `kept`."""
    entries = [
        {key: str(value) for key, value in entry._asdict().items() if value and key != "place"} for entry in kept
    ]
    for title, layer, checks in groups:
        left = [check for check in checks if not any(entry.matches(layer.name, check) for entry in kept)]
        entries += [{"check": pattern, "reason": DRAFT + title} for pattern in _patterns(layer, left)]
    return {"format": FORMAT, "accepted": entries}


def _patterns(layer: JudgedLayer, wanted: Sequence[str]) -> Iterator[str]:
    """Few patterns that match the wanted checks and no other, so that what passes today is not accepted ahead."""
    others = [check.name for check in layer.checks if check.name not in wanted and check.state in (PASS, FAIL, FLAG)]
    left = list(wanted)
    while left:
        parts = left[0].split("/")
        starts = ["/".join([*parts[:cut], "*"]) for cut in range(len(parts))]
        ends = ["/".join(["*", *parts[cut:]]) for cut in range(1, len(parts))]
        covers = {left[0]: left[:1]}
        for pattern in (*starts, *ends):
            entry = Entry("", f"{layer.name}:{pattern}", "")
            if not any(entry.matches(layer.name, name) for name in others):
                covers[pattern] = [name for name in left if entry.matches(layer.name, name)]
        best = max(covers, key=lambda pattern: len(covers[pattern]))
        yield f"{layer.name}:{best}"
        left = [name for name in left if name not in covers[best]]
