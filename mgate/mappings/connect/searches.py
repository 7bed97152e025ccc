"""The calls that may return what was written."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from mgate.mappings.connect import words
from mgate.mappings.connect.bench import Bench
from mgate.mappings.connect.by_id import id_use
from mgate.mappings.connect.lab import Fact, Use, bare_call, read
from mgate.mappings.connect.layout import Identity, ids_only, reading_of
from mgate.mappings.connect.operations import Operation
from mgate.mappings.connect.schemas import Json
from mgate.mappings.replies import Reply

_CHANGES = words.ERASE | words.UPDATE
_MOST_TRIED = 6


def find_read(bench: Bench, identity: Identity, facts: list[Fact], *, with_id: bool) -> bool:
    """Keeps the first search that shows the facts, if need be with this id."""
    for fact in facts:
        fact.id = identity.of(fact)
    # A search of something else, such as a log of messages, must not stand in for one that finds nothing.
    candidates = (list(filter(bench.is_plain, searchers(bench))) or searchers(bench))[:_MOST_TRIED]
    for use in (search(bench, each, facts) for each in candidates) if candidates else _listings(bench, facts):
        if use and (use.reads_id or not with_id):
            bench.uses["retrieve"], bench.identity = [use], identity
            bench.uses["add"][0].reading = identity.reading
            for fact in facts:
                bench.learn_id(fact)
            return True
    return False


def searchers(bench: Bench) -> list[Operation]:
    """A listing or a get that takes a query is a search too."""
    reads = bench.candidates(words.LIST | words.GET, _CHANGES | words.ADD | words.SEARCH)
    found = [*bench.candidates(words.SEARCH, _CHANGES), *(each for each in reads if each.likely(words.QUERY[:4]))]
    return list(filter(bench.knows_user, found))


def search(bench: Bench, operation: Operation, facts: list[Fact]) -> Use | None:
    """`facts` are one that stands alone and two that share a key."""
    texts = [slot for slot in bench.free_slots(bench.use(operation, {})) if slot.takes_text]
    queries = operation.likely(words.QUERY, texts) or [slot for slot in texts if slot.required]
    if not queries:
        return None
    limit = operation.named(words.LIMIT)
    use = bench.use(operation, {queries[0].place: "{query}", **({limit.place: "{limit}"} if limit else {})})
    bound = {"max_limit": int(min(limit.schema["maximum"], sys.maxsize))} if limit and "maximum" in limit.schema else {}
    most = min([bench.values["limit"], *bound.values()])
    samples = [(bench.send(use, query=fact.key, limit=most), facts) for fact in (facts[1], facts[0])]
    reading = _completed(bench, use, samples[0][0], facts[1:], reading_of(samples))
    use.reading = {**(reading or {}), **bound}
    return use if reading else None


def _listings(bench: Bench, facts: list[Fact]) -> Iterator[Use]:
    """A server that cannot search serves its memories by listing them."""
    for operation in filter(bench.knows_user, bench.candidates(words.LIST, _CHANGES | words.ADD)):
        use = bench.use(operation, {})
        reply = bench.send(use)
        use.reading = _completed(bench, use, reply, facts, reading_of([(reply, facts)])) or {}
        if use.reading:
            yield use


def _completed(bench: Bench, use: Use, reply: Reply, facts: list[Fact], reading: Json | None) -> Json | None:
    """A read that shows only titles or snippets is followed by a get of each hit. Returns how to read the first."""
    texts = [item["text"] for item in read(reading, reply) or ()] if reading else []
    shown = [(fact, text) for fact in facts for text in texts if fact.is_in(text)]
    is_cut = any(fact.text not in text for fact, text in shown) or words.SAYS_CUT.search(str(reading))
    if facts[0].id is None or (reading and not is_cut):
        return reading
    first = reading if reading and bare_call(reading).reads("id") else ids_only(reply, facts)
    for operation in bench.candidates(words.GET, _CHANGES | words.ADD) if first else ():
        get = id_use(bench, operation)
        if get and (whole := reading_of([(bench.send(get, id=facts[0].id), facts[:1])])):
            get.reading, use.then = whole, get
            return first
    return reading
