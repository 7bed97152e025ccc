"""The first experiment: write a marker, and find the read that returns it."""

from __future__ import annotations

from collections.abc import Iterator

from mgate.mappings.connect import words
from mgate.mappings.connect.bench import Bench, user_slot
from mgate.mappings.connect.lab import Fact, Use
from mgate.mappings.connect.layout import UNTOLD, path_named
from mgate.mappings.connect.operations import Operation
from mgate.mappings.connect.schemas import FILLER
from mgate.mappings.connect.searches import find_read, searchers
from mgate.mappings.connect.words import words_of
from mgate.mappings.connect.writes import possible_ids, writers, writes, written

_MOST_TRIED = 6
_NAMES = ("user", "username", "userid", "owner", "name", "id")


def find_write_and_read(bench: Bench, key_header: dict[str, str]) -> list[Fact]:
    """Keeps `add` and `retrieve` if a pair of calls does both. Returns the facts that it planted, or none."""
    for operation in writers(bench)[:_MOST_TRIED]:
        for _ in _ways_to_be_a_user(bench, operation, key_header):
            for write in writes(bench, operation):
                while not (facts := _read_back(bench, write)) and bench.lab.around.reshape():
                    continue
                if facts:
                    return facts
            if operation.name in bench.reasons:
                break
    bench.uses.clear()
    return []


def _read_back(bench: Bench, write: Use) -> list[Fact]:
    """The best id is one that the write and the search share. Failing that, it is one that either shows."""
    facts = bench.lab.three_facts()
    if not all(written(bench, write, fact) for fact in facts):
        return []
    bench.uses["add"] = [write]
    ids = [*possible_ids(write, facts), UNTOLD]
    if any(find_read(bench, each, facts, with_id=True) for each in ids) or find_read(
        bench, ids[0], facts, with_id=False
    ):
        _drop_a_wrong_guess(bench, facts[0])
        return facts
    del bench.uses["add"]
    bench.reasons[write.operation.name] = "no search returned what it wrote"
    return []


def _drop_a_wrong_guess(bench: Bench, fact: Fact) -> None:
    """A server is not to be failed for ignoring a key of its filter that only mgate thought of."""
    slot = user_slot(bench.uses["retrieve"][0].operation)
    if bench.user and slot and slot.schema.get("guessed") and bench.is_served(fact, user="mgatenobody"):
        for use in (use for uses in bench.uses.values() for use in uses):
            use.chosen = {place: value for place, value in use.chosen.items() if value != bench.user}
        bench.user = ""


def _ways_to_be_a_user(bench: Bench, write: Operation, key_header: dict[str, str]) -> Iterator[None]:
    """Sets the bench up as it is, and then after each call that may make a user or their project."""
    bench.user, bench.headers, bench.home = "", {}, ""
    bench.uses.pop("new_user", None)
    is_named = user_slot(write) and any(map(user_slot, searchers(bench)))
    user = bench.user = "{user}" if is_named and not bench.lab.adapter.mapping.starts_for_each_user else ""
    yield
    homes = words.SCOPE.intersection(word for slot in write.slots for word in words_of(slot.name))
    for operation in bench.candidates(words.ADD | words.REGISTER, words.ERASE | words.UPDATE):
        is_user = operation.head in words.USER | words.REGISTER | {"agent"}
        if not (is_user or operation.head in homes):
            continue
        names = operation.likely((*_NAMES, *homes), [slot for slot in operation.slots if slot.takes_text])
        named = {slot.place: "{user}" if is_user and (user or key_header) else FILLER for slot in names[:1]}
        use = Use(operation, {**named, **({} if is_user else bench.use(operation, {}).chosen)})
        reply = bench.send(use)
        if reply.failed:
            continue
        bench.uses["new_user"] = [use]
        yield
        # The server may know the user by a key or an id of its own.
        for keys, slot, headers in ((("apikey", "token", "accesstoken"), "", key_header), (("id",), user, {})):
            if is_user and (slot or headers) and (path := path_named(reply, keys)):
                use.reading = {"id": path}
                bench.note_account(reply)
                bench.user, bench.headers = slot and "{account}", headers
                yield
        if not is_user and (path := path_named(reply, ("id",))):
            use.reading, bench.home = {"id": path}, operation.head
            use.chosen.update({place: user for place in named if user})
            bench.note_account(reply)
            yield
        bench.user, bench.headers, bench.home = user, {}, ""
        del bench.uses["new_user"]
