"""The experiments that widen a mapping: more ways to write and search, and the axes of a user's memories."""

from __future__ import annotations

from mgate.mappings.connect import words
from mgate.mappings.connect.bench import Bench
from mgate.mappings.connect.lab import Fact, Use
from mgate.mappings.connect.layout import UNTOLD
from mgate.mappings.connect.schemas import Slot
from mgate.mappings.connect.searches import search, searchers
from mgate.mappings.connect.words import words_of
from mgate.mappings.connect.writes import possible_ids, writers, writes, written

_MOST_AXES = 3
#: A mapping's calls for these must pass every axis.
SCOPED = ("add", "retrieve", "list_records", "list", "erase_scope")


def find_other_searches(bench: Bench, facts: list[Fact]) -> None:
    usual = bench.uses["retrieve"][0].operation
    for operation in searchers(bench):
        is_candidate = operation is not usual and operation.says(words.SEARCH) and bench.is_plain(operation)
        if is_candidate and (use := search(bench, operation, facts)):
            bench.keep("retrieve", use)


def find_other_writes(bench: Bench) -> None:
    """Another write is a way only if it makes the same kind of memory, which the same search finds under its id."""
    usual = bench.uses["add"][0].operation
    for operation in (
        each for each in writers(bench) if each is not usual and bench.is_plain(each) and bench.knows_user(each)
    ):
        for use in list(writes(bench, operation))[:1]:
            facts = [*bench.lab.facts(), *bench.lab.facts()]
            if not all(written(bench, use, fact) for fact in facts):
                continue
            hit = next(bench.hits(facts[0]), None)
            same = [each for each in possible_ids(use, facts) if hit and str(each.of(facts[0])) == str(hit.get("id"))]
            if same or (hit and bench.identity == UNTOLD):
                use.reading = same[0].reading if same else {}
                bench.keep("add", use)
            else:
                bench.reasons[operation.name] = (
                    "the usual search did not return what it wrote, under the id that it gave"
                )


def find_scopes(bench: Bench) -> None:
    add, retrieve = bench.uses["add"][0], bench.uses["retrieve"][0]
    shared = [
        slot for slot in bench.free_slots(add) if slot.takes_text and not slot.is_list and _slot(bench, retrieve, slot)
    ]
    shared = [slot for slot in shared if slot.required or (words.SCOPE | words.SHELF).intersection(words_of(slot.name))]
    for slot in sorted(shared, key=lambda slot: (words.SCOPE.isdisjoint(words_of(slot.name)), not slot.required)):
        usual = [bench.uses[verb][0] for verb in SCOPED if verb in bench.uses]
        if len(bench.scopes) == _MOST_AXES or not all(_slot(bench, use, slot) for use in usual):
            continue
        every = [use for uses in bench.uses.values() for use in uses]
        every += [use.then for use in every if use.then]
        before = [dict(use.chosen) for use in every]
        for use in every:
            if use not in bench.uses.get("new_user", ()) and (own := _slot(bench, use, slot)):
                default = f"|{use.operation.arguments(use.chosen).get(own.name, 'general')}" if own.required else ""
                use.chosen[own.place] = f"{{within.{slot.word}{default}}}"
        if _separates(bench, slot, retrieve):
            bench.scopes.append(slot.word)
            _drop_ways_without(bench, slot)
        else:
            for use, chosen in zip(every, before):
                use.chosen = chosen


def _separates(bench: Bench, slot: Slot, retrieve: Use) -> bool:
    """One that the server calls a filter is an axis even if it filters nothing."""
    here, there = ({f"within.{slot.word}": value} for value in ("north", "south"))
    fact = bench.plant(None, **here)
    if not bench.is_served(fact, **here):
        return False
    said = " ".join(each.description for each in retrieve.operation.slots if each.word == slot.word)
    if bench.is_served(fact, **there) and not words.SAYS_FILTER.search(said):
        return False
    # A listing and an erase that name no value must reach every value, or the axis means something else here.
    for verb in ("list_records", "list"):
        if (listing := bench.usual(verb)) and not any(
            fact.is_in(text) or (verb == "list" and str(fact.id) in text)
            for text in (bench.send(listing, page=page).text for page in (0, 1))
        ):
            return False
    for verb in ("erase_record", "erase_scope"):
        erase = bench.usual(verb)
        if erase and any(f"within.{slot.word}" in str(value) for value in erase.chosen.values()):
            fact = bench.plant(None, **here)
            bench.send(erase, id=fact.id)
            if bench.is_served(fact, **here) and not bench.is_served(_erased_without_scope(bench, erase)):
                return False
    return True


def _erased_without_scope(bench: Bench, erase: Use) -> Fact:
    """The control: the same erase, of a fact that has no scope."""
    fact = bench.plant()
    bench.send(erase, id=fact.id)
    return fact


def _slot(bench: Bench, use: Use, like: Slot) -> Slot | None:
    return next(
        (slot for slot in bench.free_slots(use) if slot.word == like.word and slot.takes_text and not slot.is_list),
        None,
    )


def _drop_ways_without(bench: Bench, slot: Slot) -> None:
    for verb in SCOPED:
        for use in bench.uses.get(verb, [])[1:]:
            if not any(f"within.{slot.word}" in str(value) for value in use.chosen.values()):
                bench.uses[verb].remove(use)
                bench.reasons[use.operation.name] = f"it does what {verb} does, but takes no {slot.name}"
