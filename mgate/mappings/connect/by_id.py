"""The experiments on one memory: get it, update it and erase it.

A tool that is plainly the update or the delete is kept even if it changes nothing or too much. The gates then say so.
"""

from __future__ import annotations

import re

from mgate.mappings.connect import words
from mgate.mappings.connect.bench import Bench
from mgate.mappings.connect.lab import Fact, Use
from mgate.mappings.connect.layout import empty_signs, identities, reading_of
from mgate.mappings.connect.operations import Operation
from mgate.mappings.connect.schemas import Slot
from mgate.mappings.connect.words import words_of


def id_use(bench: Bench, operation: Operation) -> Use | None:
    """A call that passes the id, if the operation has a place for one."""
    use = bench.use(operation, {})
    slots = [slot for slot in bench.free_slots(use) if _may_be_id(bench, slot)]
    same = [slot for slot in slots if words_of(slot.name) == words_of(bench.identity.name)]
    likely = sorted(operation.likely(words.ID, slots), key=lambda slot: (not slot.required, slot.is_list))
    required = [slot for slot in slots if slot.required and words.rank(slot.name, words.TEXT + words.QUERY) is None]
    best = [*(each for each in same if each.required or not required), *likely, *required]
    return bench.use(operation, {best[0].place: "{id}"}) if best else None


def find_gets(bench: Bench, facts: list[Fact]) -> None:
    fact = facts[1]
    for operation in bench.worth_trying(
        "get_record", words.GET | {"retrieve", "recall"}, words.ERASE | words.UPDATE | words.WRITE
    ):
        use = id_use(bench, operation) if not operation.subject & words.OTHER else None
        reply = bench.send(use, id=fact.id) if use else None
        reading = reading_of([(reply, [fact])]) if reply and not facts[2].is_in(reply.text) else None
        if use and reading:
            use.reading = {key: value for key, value in reading.items() if key != "id"}
            bench.keep("get_record", use)


def find_updates(bench: Bench) -> None:
    for operation in bench.candidates(words.UPDATE, words.ERASE):
        use = id_use(bench, operation)
        texts = operation.likely(words.TEXT, [slot for slot in operation.slots if slot.may_be_the_text])
        texts = [slot for slot in texts if use and slot.place not in use.chosen]
        if not (use and texts and bench.is_plain(operation)):
            continue
        templates = {place[-1]: value for place, value in bench.uses["add"][0].chosen.items() if "{text}" in str(value)}
        use.chosen[min(texts, key=lambda slot: slot.name not in templates).place] = next(iter(templates.values()))
        old, (new,) = bench.plant(), bench.lab.facts()
        new.written = bench.write(use, new, id=old.id)
        if new.written.failed:
            continue
        says_it_appends = re.search(
            r"\b(append|add)", f"{operation.description.partition('.')[0]} {use.request()}", re.I
        )
        if says_it_appends and bench.is_served(old) and bench.is_served(new):
            bench.reasons[operation.name] = "it adds to a memory, and does not replace its text"
            continue
        now = next((hit.get("id") for hit in bench.hits(new)), None)
        if now is not None and str(now) != str(old.id):
            use.reading = next((each.reading for each in identities([new], {}) if str(each.of(new)) == str(now)), {})
        bench.keep("update_record", use)


def find_erases(bench: Bench) -> bool:
    """Whether one of them was seen to remove a memory."""
    worked = False
    for operation in bench.worth_trying("erase_record", words.ERASE):
        use = None if operation.head in _foreign(bench) else id_use(bench, operation)
        if not use or needs_more(bench, use):
            continue
        target, bystander = bench.plant(), bench.plant()
        before = [bench.send(get, id=target.id) for get in _gets(bench)]
        if not erase_is_taken(bench, use, target):
            continue
        is_gone = not bench.is_served(target)
        slot = next(slot for slot in operation.slots if use.chosen.get(slot.place) == "{id}")
        # A required parameter of any name is tried for the id. If that was a wrong guess, the server is not to blame.
        is_named = not (words.MEMORY | {*words.ID, *words_of(bench.identity.name)}).isdisjoint(words_of(slot.name))
        # A soft delete comes this far only if no other was found.
        is_plain = is_named and bench.is_plain(operation, "soft")
        if not (is_plain or (is_gone and bench.is_served(bystander))):
            bench.reasons[operation.name] = "it did not remove the memory whose id it was given, and that alone"
            continue
        worked = worked or is_gone
        bench.keep("erase_record", use)
        for get, full in zip(_gets(bench), before):
            reply = bench.send(get, id=target.id)
            signs = [] if target.is_in(reply.text) else empty_signs(get.reading, reply, full, [str(target.id)])
            get.reading.update({"empty_if": signs} if signs else {})
        if slot.is_list and "erase_many" not in bench.uses and slot.schema.get("maxItems", 1000) >= 1000:
            bench.keep("erase_many", bench.use(operation, {**use.chosen, slot.place: "{ids}"}))
    return worked


def erase_is_taken(bench: Bench, use: Use, target: Fact) -> bool:
    """A delete that holds back and asks for a flag, as in "pass force=true", is given it. One may also decline."""
    reply = bench.send(use, id=target.id)
    flags = [slot for slot in bench.free_slots(use) if slot.schema.get("type") == "boolean"]
    asked = [
        slot for slot in flags if re.search(rf"\b{re.escape(slot.name)}['`]?( ?= ?|: | to )true", reply.text, re.I)
    ]
    if asked and bench.is_served(target):
        use.chosen.update({slot.place: True for slot in asked})
        reply = bench.send(use, id=target.id)
    if words.SAYS_DECLINED.search(reply.text) and bench.is_served(target):
        bench.reasons[use.operation.name] = "it declined to erase"
        return False
    return not reply.failed


def needs_more(bench: Bench, use: Use) -> bool:
    """Whether a call requires a text that says what to work on, which the filler would not."""
    shared = {
        slot.word for slot in bench.uses["add"][0].operation.slots if slot.place not in bench.uses["add"][0].chosen
    }
    needed = [slot for slot in bench.free_slots(use) if slot.required and (slot.takes_text or slot.word.endswith("id"))]
    return any(slot.word not in shared | {"reason", "confirm", "confirmation"} for slot in needed)


def _gets(bench: Bench) -> list[Use]:
    return [*bench.uses.get("get_record", ()), *(use.then for use in bench.uses["retrieve"] if use.then)]


def _foreign(bench: Bench) -> frozenset[str]:
    """The words for things that are not what `add` writes."""
    return (words.USER | words.SCOPE | words.OTHER) - {"key"} - bench.uses["add"][0].operation.subject


def _may_be_id(bench: Bench, slot: Slot) -> bool:
    kind = (slot.schema["items"] if slot.is_list else slot.schema).get("type", "string")
    is_free = kind in ("string", "integer", "number") and "enum" not in slot.schema
    return is_free and _foreign(bench).isdisjoint(words_of(slot.name)) and slot.word not in words.LIMIT | words.OFFSET
