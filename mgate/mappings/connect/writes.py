"""The calls that may write a memory, and the arguments with which each is tried."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mgate.mappings.connect import words
from mgate.mappings.connect.bench import Bench
from mgate.mappings.connect.lab import Fact, Use
from mgate.mappings.connect.layout import Identity, identities
from mgate.mappings.connect.operations import Operation
from mgate.mappings.connect.schemas import FILLER, Slot, choices_in, plainest
from mgate.mappings.connect.words import words_of

_TOO_SHORT = re.compile(r"at least \d+ char|too short|min(imum)?.?length", re.I)
_LONGER = "{text} (This was noted during a conversation, to be looked up later.)"
_MOST_CORRECTIONS = 4


def writers(bench: Bench) -> list[Operation]:
    """Not those that make a project, a tag or the like."""
    found = bench.candidates(words.ADD, words.ERASE | words.UPDATE | words.SEARCH | words.LIST | words.GET)
    return [each for each in found if each.head not in words.USER | words.SCOPE | words.OTHER]


def writes(bench: Bench, operation: Operation) -> Iterator[Use]:
    """One call for each of the likeliest places of the text."""
    texts = [slot for slot in bench.free_slots(bench.use(operation, {})) if slot.takes_text]
    texts = [slot for slot in texts if not slot.word.endswith("id")]
    unnamed = [slot for slot in texts if slot.required and not re.search("path|file|dir|folder", slot.word)]
    # An optional name is given if a delete asks for it. To pass an id would ask for an update.
    deletes = (each for each in bench.candidates(words.ERASE) if each.subject <= operation.subject | words.MEMORY)
    handles = {slot.word for each in deletes for slot in each.slots if slot.required and not slot.word.endswith("id")}
    for text in (operation.likely(words.TEXT, [slot for slot in texts if slot.may_be_the_text]) or unnamed)[:2]:
        use = bench.use(operation, {text.place: "{text}"})
        for slot in bench.free_slots(use):
            is_beside = slot.place[:-1] == text.place[:-1]
            if slot.word == "role" and is_beside:
                use.chosen[slot.place] = "{role}"
            elif (slot.required or (is_beside and slot.is_due) or slot.word in handles) and _is_title(slot):
                use.chosen[slot.place] = _title(slot)
        yield use


def written(bench: Bench, use: Use, fact: Fact) -> bool:
    """A server that refuses a write often says what it wants, so the call is corrected and made again."""
    for _ in range(_MOST_CORRECTIONS):
        fact.written = bench.write(use, fact)
        if not (fact.written.failed and _corrected(bench, use, fact.written.text)):
            break
    return not fact.written.failed


def possible_ids(write: Use, facts: list[Fact]) -> list[Identity]:
    return identities(facts, {place[-1]: value for place, value in write.chosen.items() if "{id}" in str(value)})


def _corrected(bench: Bench, use: Use, said: str) -> bool:
    before, choices = dict(use.chosen), choices_in(said)
    free = [slot for slot in bench.free_slots(use) if slot.takes_text]
    named = [slot for slot in free if re.search(rf"\b{re.escape(slot.name)}\b", said, re.I)]
    if choices:
        wrong = [slot for slot in named or (free if FILLER in said else ()) if slot.required]
        use.chosen.update({slot.place: plainest(choices) for slot in wrong[:1]})
    if use.chosen == before and re.search(r"requir|missing|must (be )?(provide|give|specif)", said, re.I):
        # To pass an id would ask for an update.
        wanted = [slot for slot in named if not slot.required and slot.word != "id"]
        use.chosen.update({slot.place: _title(slot) if _is_title(slot) else FILLER for slot in wanted})
    if _TOO_SHORT.search(said):
        use.chosen.update({place: _LONGER for place, value in use.chosen.items() if value == "{text}"})
    return use.chosen != before


def _is_title(slot: Slot) -> bool:
    named = words_of(slot.name)
    return (
        slot.takes_text and bool(words.TITLE.intersection(named[-1:])) and (words.USER | words.SCOPE).isdisjoint(named)
    )


def _title(slot: Slot) -> str:
    """The id that mgate offers, so that no write replaces another."""
    return "{id}.md" if "file" in slot.word else "{id}"
