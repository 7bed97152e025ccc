"""The experiments on the axes that keep one user's memories apart, such as a project."""

from __future__ import annotations

from mgate.mappings.connect import words
from mgate.mappings.connect.bench import Bench
from mgate.mappings.connect.lab import Use
from mgate.mappings.connect.schemas import FILLER, Slot
from mgate.mappings.connect.words import words_of

_MOST_AXES = 3
# In a mapping, a call for one of these passes every axis or none.
_WHOLE = ("add", "retrieve", "list_records", "list", "erase_scope")


def find_scopes(bench: Bench) -> None:
    every = [
        each
        for verb, uses in bench.uses.items()
        if verb != "new_user"
        for use in uses
        for each in (use, use.then)
        if each
    ]
    usual, scoped = [bench.uses[verb][0] for verb in _WHOLE if verb in bench.uses], list[Use]()
    for axis in _candidates(bench):
        slots = {use: slot for use in every if (slot := _like(bench, use, axis))}
        taking = [use for use in usual if use in slots]
        if len(bench.scopes) == _MOST_AXES or (scoped and taking != scoped):
            continue
        for use, slot in slots.items():
            use.chosen[slot.place] = f"{{within.{axis.word}{f'|{FILLER}' * slot.required}}}"
        if _separates(bench, slots, axis.word) and _reach_every_value(bench, slots, axis.word):
            bench.scopes.append(axis.word)
            scoped = taking
            _drop_ways_without(bench, slots, axis)
        else:
            for use, slot in slots.items():
                del use.chosen[slot.place]


def _candidates(bench: Bench) -> list[Slot]:
    """The parameters of both the write and the search that are named as a scope is, or that a write requires."""
    named = [(slot, words_of(slot.name)) for slot in bench.free_slots(bench.uses["add"][0])]
    plain = [slot for slot, own in named if words.SCOPE.intersection(own)]
    others = [slot for slot, own in named if slot not in plain and (slot.required or words.SHELF.intersection(own))]
    return [slot for slot in plain + others if _is_free_text(slot) and _like(bench, bench.uses["retrieve"][0], slot)]


def _separates(bench: Bench, slots: dict[Use, Slot], axis: str) -> bool:
    """One that the server calls a filter is an axis even if it filters nothing."""
    here, there = ({f"within.{axis}": value} for value in ("north", "south"))
    fact = bench.plant(None, **here)
    is_filter = words.SAYS_FILTER.search(slots[bench.uses["retrieve"][0]].description)
    return bench.is_served(fact, **here) and bool(is_filter or not bench.is_served(fact, **there))


def _reach_every_value(bench: Bench, slots: dict[Use, Slot], axis: str) -> bool:
    """To mgate, a listing or an erase that names no value means all of them. To a server it may mean its default."""
    here = {f"within.{axis}": "north"}
    fact = bench.plant(None, **here)
    for listing in filter(None, map(bench.usual, ("list_records", "list"))):
        pages = "".join(bench.send(listing, page=page).text for page in (0, 1))
        if not (fact.is_in(pages) or (fact.id is not None and str(fact.id) in pages)):
            return False
    erase, of_user = bench.usual("erase_record"), bench.usual("erase_scope")
    if of_user and of_user in slots and (slots[of_user].required or slots[of_user].schema.get("default")):
        return False
    if not erase or erase not in slots:
        return True
    control = bench.plant()
    for each in (fact, control):
        bench.send(erase, id=each.id)
    return bench.is_served(control) or not bench.is_served(fact, **here)


def _drop_ways_without(bench: Bench, slots: dict[Use, Slot], axis: Slot) -> None:
    for verb, (usual, *ways) in bench.uses.items():
        for use in ways if verb in _WHOLE else ():
            if use in slots and usual not in slots:
                del use.chosen[slots[use].place]
            elif usual in slots and use not in slots:
                bench.uses[verb].remove(use)
                bench.reasons[use.operation.name] = f"it does what {verb} does, but takes no {axis.name}"


def _like(bench: Bench, use: Use, axis: Slot) -> Slot | None:
    return next((slot for slot in bench.free_slots(use) if slot.word == axis.word and _is_free_text(slot)), None)


def _is_free_text(slot: Slot) -> bool:
    return slot.takes_text and not slot.is_list
