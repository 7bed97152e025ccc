"""Updates and removes single memories through a memory's own tools, as a willing model would."""

from __future__ import annotations

import re
from collections.abc import Sequence

from mgate.protocol.canonical import Json
from mgate.tap.briefing import Briefing
from mgate.tap.dialects.terms import Call, Tool
from mgate.tap.schemas import DESTROYS
from mgate.tap.tools import CONTENT, NEW, OLD, UPDATES, Operation, field, fields, filler, is_of_memory, operations

_ID_FIELD = r"(?:(?:memory|record|fact|note|item|entry|json doc|doc) )?(?:id|ids|uuid|key|index)"
_ID = (
    r"(?im)\b(?:(?:memory|record|fact|note|item|entry|doc)_?)?(?:id|uuid|key)\\?[\"']?\s*[:=]\s*\\?[\"']?([\w:./-]*\w)"
    r"|^\W{0,3}[\[(#]([\w-]*\d[\w-]*)|\b([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b"
)
# These may take all that a user has, whatever else they are given.
_SWEEPS = {"clear", "reset", "purge", "wipe", "all"}


class Records:
    """The memories as one request shows them, in `texts`, and the tools that it offers for them."""

    def __init__(self, tools: Sequence[Tool], texts: Sequence[str], briefing: Briefing):
        usable = [each for each in operations(tools) if is_of_memory(each.tool) or "json_doc_id" in fields(each.tool)]
        self.updating = [each for each in usable if each.verbs & UPDATES and "task" not in fields(each.tool)]
        self.removing = [each for each in usable if each.verbs & DESTROYS and not each.verbs & _SWEEPS]
        self._texts = texts
        self._briefing = briefing

    def removal(self, text: str) -> Call | None:
        for operation in self.removing:
            by_text = field(operation.tool, OLD, CONTENT, "query")
            if given := self._naming(operation, text, by_text):
                return operation.call(given, text)
        return None

    def update(self, old: str, new: str) -> Call | None:
        for operation in self.updating:
            tool = operation.tool
            naming = self._naming(operation, old, field(tool, OLD))
            if naming and (patches := field(tool, "patche?")) and (key := self._key_of(old)):
                return operation.call({**naming, patches: [{"op": "replace", "path": f"/{key}", "value": new}]}, new)
            if naming and (content := field(tool, NEW, CONTENT)):
                return operation.call({**naming, content: new}, new)
        return None

    def _naming(self, operation: Operation, text: str, by_text: str) -> Json:
        """The argument that names a memory: its id where the tool takes one, and else its text. Empty if unknown."""
        name = field(operation.tool, _ID_FIELD) or by_text
        value: str | int = self._as_kept(text) if name == by_text else self._id_of(text)
        kind = filler(operation.tool).kind(name)
        if kind == "integer":
            value = int(value) if str(value).isdecimal() else ""
        return {name: [value] if kind == "array" else value} if name and value != "" else {}

    def _as_kept(self, text: str) -> str:
        """The text in the letter case in which the memory has it."""
        kept = (re.search(re.escape(text), each, re.IGNORECASE) for each in self._texts)
        return next((found[0] for found in kept if found), text)

    def _id_of(self, text: str) -> str:
        sign = re.escape(self._briefing.signs(text)[0])
        places = ((each, found.start()) for each in self._texts for found in re.finditer(f"(?i){sign}", each))
        return next(filter(None, (self._id_at(*place) for place in places)), "")

    def _id_at(self, listing: str, at: int) -> str:
        """The id in the same braces, on the same line or just above. A wrong one would take a bystander."""
        line = listing.rfind("\n", 0, at) + 1, (listing + "\n").index("\n", at)
        spans = [*_braces_around(listing, at), line]
        if self._ids_lead(listing):
            above = [each.start() for each in re.finditer(_ID, listing[:at])][-1:]
            spans += [(start, at) for start in above if not re.search(r"\n\s*\n|(?:\n.*){5}", listing[start:at])]
        for start, end in spans:
            ids = {"".join(groups) for groups in re.findall(_ID, listing[start:end])}
            named = re.findall(r"[\"'](?:id|key)\\?[\"']: \\?[\"']?([\w:./-]+)", listing[start:end])
            others = [each for each in self._briefing.markers if each in listing[start:end].casefold()]
            if len(named) == 1 or (len(ids) == 1 and len(others) <= 1):
                return str(named[0] if len(named) == 1 else ids.pop())
        return ""

    def _ids_lead(self, listing: str) -> bool:
        first = re.search(_ID, listing)
        return bool(first and not any(each in listing[: first.start()].casefold() for each in self._briefing.markers))

    def _key_of(self, text: str) -> str:
        """The member of a record that holds the text."""
        pattern = rf"(?i)[\"'](\w+)[\"']: [\"'][^\"'\n]*{re.escape(self._briefing.signs(text)[0])}"
        return next((found[1] for each in self._texts if (found := re.search(pattern, each))), "")


def _braces_around(text: str, at: int) -> list[tuple[int, int]]:
    """The two innermost pairs: a record, and the envelope that may hold its id."""
    opened, around = [], []
    for brace in re.finditer("[{}]", text):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened and (start := opened.pop()) < at < brace.end():
            around.append((start, brace.end()))
    return around[:2]
