"""The experiments that widen a mapping: more ways to write, and to search."""

from __future__ import annotations

from mgate.mappings.connect import words
from mgate.mappings.connect.bench import Bench
from mgate.mappings.connect.lab import Fact
from mgate.mappings.connect.layout import UNTOLD
from mgate.mappings.connect.searches import search, searchers
from mgate.mappings.connect.writes import possible_ids, writers, writes, written


def find_other_searches(bench: Bench, facts: list[Fact]) -> None:
    usual = bench.uses["retrieve"][0].operation
    for operation in searchers(bench):
        is_candidate = operation is not usual and operation.says(words.SEARCH)
        if is_candidate and bench.is_plain(operation, *words.MATCHING) and (use := search(bench, operation, facts)):
            bench.keep("retrieve", use)


def find_other_writes(bench: Bench) -> None:
    """Another write is a way only if it makes the same kind of memory, which the same search finds under its id.

    The twin of the usual write is a way even if it gives ids and loses the text. The gates then say so.
    """
    usual = bench.uses["add"][0].operation
    for operation in filter(bench.is_plain, filter(bench.knows_user, writers(bench))):
        use = next(writes(bench, operation), None) if operation is not usual else None
        facts = [*bench.lab.facts(), *bench.lab.facts()]
        if not (use and all(written(bench, use, fact) for fact in facts)):
            continue
        hit = next(bench.hits(facts[0]), None)
        ids = possible_ids(use, facts)
        same = [each for each in ids if hit and "id" in hit and str(each.of(facts[0])) == str(hit["id"])]
        if not hit and {*operation.words} ^ {*usual.words} <= words.BATCH:
            same = [each for each in ids if each.reading and words.rank(each.name, words.ID) is not None]
        if same or (hit and bench.identity == UNTOLD):
            use.reading = same[0].reading if same else {}
            bench.keep("add", use)
        else:
            bench.reasons[operation.name] = "the usual search did not return what it wrote, under the id that it gave"
