"""The first experiment: write a marker, and find the read that returns it."""

from __future__ import annotations

from collections.abc import Iterator

from mgate.mappings.connect import words
from mgate.mappings.connect.bench import Bench, user_slot
from mgate.mappings.connect.by_id import id_use
from mgate.mappings.connect.lab import Fact, Use, bare_call, read
from mgate.mappings.connect.layout import Identity, identities, ids_only, path_named, reading_of
from mgate.mappings.connect.operations import FILLER, Json, Operation, Place, choices_in, plainest
from mgate.mappings.connect.words import words_of
from mgate.mappings.replies import Reply

_CHANGES = words.ERASE | words.UPDATE
_MOST_TRIED = 6


def find_write_and_read(bench: Bench, key_header: dict[str, str]) -> list[Fact]:
    """Keeps `add` and `retrieve` if a pair of calls does both. Returns the facts that it planted, or none."""
    for operation in writers(bench)[:_MOST_TRIED]:
        for _ in _ways_to_be_a_user(bench, operation, key_header):
            for write in writes(bench, operation):
                facts = [*bench.lab.facts(), *bench.lab.facts(2)]
                if not all(written(bench, write, fact) for fact in facts):
                    continue
                bench.uses["add"] = [write]
                for identity in possible_ids(write, facts):
                    if find_read(bench, identity, facts):
                        return facts
                del bench.uses["add"]
                bench.reasons[operation.name] = "no search returned what it wrote"
            if operation.name in bench.reasons:
                break
    bench.uses.clear()
    return []


def writers(bench: Bench) -> list[Operation]:
    found = bench.candidates(words.ADD, _CHANGES | words.SEARCH | words.LIST | words.GET)
    return [each for each in found if not (each.subject and each.subject <= words.USER | words.SCOPE | words.OTHER)]


def writes(bench: Bench, operation: Operation) -> Iterator[Use]:
    """A required title, key or name is given the id that mgate offers, so that no write replaces another."""
    texts = [slot for slot in bench.free_slots(bench.use(operation, {})) if slot.takes_text]
    for text in (operation.likely(words.TEXT, texts) or [slot for slot in texts if slot.required])[:2]:
        use = bench.use(operation, {text.place: "{text}"})
        for slot in bench.free_slots(use):
            named, beside = words_of(slot.name), slot.place[:-1] == text.place[:-1]
            is_needed = slot.required or (beside and len(slot.place) > 1 and _is_required_beside(operation, slot.place))
            if named == ["role"] and beside:
                use.chosen[slot.place] = "{role}"
            elif (
                is_needed and slot.takes_text and words.TITLE.intersection(named[-1:]) and words.SCOPE.isdisjoint(named)
            ):
                use.chosen[slot.place] = "{id}.md" if "file" in slot.word else "{id}"
        yield use


def written(bench: Bench, use: Use, fact: Fact) -> bool:
    """A server that refuses a value often lists those that it takes."""
    fact.written = bench.write(use, fact)
    choices = choices_in(fact.written.text) if fact.written.failed else []
    for slot in bench.free_slots(use) if choices else ():
        if slot.required and slot.takes_text and (slot.name in fact.written.text or FILLER in fact.written.text):
            use.chosen[slot.place] = plainest(choices)
            return written(bench, use, fact)
    return not fact.written.failed


def possible_ids(write: Use, facts: list[Fact]) -> list[Identity]:
    """The last stands for ids that show only in what is read."""
    offered = {place[-1]: value for place, value in write.chosen.items() if "{id}" in str(value)}
    return [*identities(facts, offered), Identity("", {})]


def find_read(bench: Bench, identity: Identity, facts: list[Fact]) -> bool:
    """Keeps a search that shows this id too, or one that shows the text when no id is asked for."""
    for fact in facts:
        fact.id = identity.of(fact)
    for operation in searchers(bench)[:_MOST_TRIED]:
        use = search(bench, operation, facts)
        if use and (facts[0].id is None or use.reads_id):
            bench.uses["retrieve"], bench.identity = [use], identity
            bench.uses["add"][0].reading = identity.reading
            for fact in facts:
                fact.id = next((hit.get("id") for hit in bench.hits(fact)), None) if fact.id is None else fact.id
            return True
    return False


def searchers(bench: Bench) -> list[Operation]:
    """A listing or a get that takes a query is a search too."""
    reads = [
        each
        for each in bench.candidates(words.LIST | words.GET, _CHANGES | words.ADD | words.SEARCH)
        if each.likely(words.QUERY[:4])
    ]
    return [each for each in (*bench.candidates(words.SEARCH, _CHANGES), *reads) if bench.knows_user(each)]


def search(bench: Bench, operation: Operation, facts: list[Fact]) -> Use | None:
    """`facts` are one that stands alone and two that share a key."""
    texts = [slot for slot in bench.free_slots(bench.use(operation, {})) if slot.takes_text]
    for query in (operation.likely(words.QUERY, texts) or [slot for slot in texts if slot.required])[:1]:
        limit = operation.named(words.LIMIT)
        use = bench.use(operation, {query.place: "{query}", **({limit.place: "{limit}"} if limit else {})})
        bound: Json = {"max_limit": int(limit.schema["maximum"])} if limit and "maximum" in limit.schema else {}
        most = min([bench.values["limit"], *bound.values()])
        samples = [(bench.send(use, query=fact.key, limit=most), facts) for fact in facts[1::-1]]
        reading = reading_of(samples)
        if not reading or not _shows_all(reading, samples[0][0], facts[1:]):
            reading = _by_a_second_call(bench, use, samples[0][0], facts[1:], reading)
        if reading:
            use.reading = {**reading, **bound}
            return use
    return None


def _shows_all(reading: Json, reply: Reply, facts: list[Fact]) -> bool:
    texts = [item["text"] for item in read(reading, reply) or ()]
    return any(fact.text in text for text in texts for fact in facts[-1:]) or not any(
        facts[-1].is_in(text) for text in texts
    )


def _by_a_second_call(bench: Bench, use: Use, reply: Reply, facts: list[Fact], partial: Json | None) -> Json | None:
    """A search that shows titles or snippets is followed by a get of each hit."""
    reading = partial if partial and bare_call(partial).reads("id") else ids_only(reply, facts[:1])
    for operation in bench.candidates(words.GET, _CHANGES | words.ADD) if reading and facts[0].id is not None else ():
        get = id_use(bench, operation)
        if get and (whole := reading_of([(bench.send(get, id=facts[0].id), facts[:1])])):
            get.reading, use.then = whole, get
            return reading
    return partial


def _is_required_beside(operation: Operation, place: Place) -> bool:
    schema = operation.schema
    for name in place[:-1]:
        schema = schema["properties"][name]
        schema = schema.get("items", schema)
    return place[-1] in schema.get("required", ())


def _ways_to_be_a_user(bench: Bench, write: Operation, key_header: dict[str, str]) -> Iterator[None]:
    """Sets the bench up as it is, and then after each call that may make a user or their project."""
    bench.user, bench.headers = "", {}
    named = (
        not bench.lab.adapter.mapping.starts_for_each_user
        and user_slot(write)
        and any(map(user_slot, searchers(bench)))
    )
    bench.user = "{user}" if named else ""
    bench.uses.pop("new_user", None)
    yield
    homes = {word for slot in write.slots for word in words_of(slot.name)} & words.SCOPE
    for operation in bench.candidates(words.ADD | {"register", "signup", "init", "enrol"}, _CHANGES):
        makes_user = (
            operation.subject - {"register", "signup", "auth", "enrol"} <= words.USER | {"agent"}
            and operation is not write
        )
        if not (operation.subject and (makes_user or operation.subject <= homes | {"init"})):
            continue
        names = operation.likely(
            ("user", "username", "userid", "owner", "name", "id", *homes),
            [slot for slot in operation.slots if slot.takes_text],
        )
        use = Use(
            operation, {slot.place: "{user}" if makes_user and (named or key_header) else FILLER for slot in names[:1]}
        )
        reply = bench.send(use)
        if reply.failed:
            continue
        bench.uses["new_user"] = [use]
        yield
        for path, in_header in (
            (path_named(reply, ("apikey", "token", "accesstoken")), True),
            (path_named(reply, ("id",)), False),
        ):
            if makes_user and path and (key_header if in_header else named):
                use.reading = {"id": path}
                bench.note_account(reply)
                bench.user, bench.headers = ("", key_header) if in_header else ("{account}", {})
                yield
        bench.user, bench.headers = "{user}" if named else "", {}
        del bench.uses["new_user"]
