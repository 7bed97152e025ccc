"""The experiments on all of a user's memories: list them, erase them, and reset the store."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from mgate.mappings.connect import words
from mgate.mappings.connect.bench import Bench, user_slot
from mgate.mappings.connect.by_id import erase_is_taken, id_use, needs_more
from mgate.mappings.connect.lab import Fact, Use
from mgate.mappings.connect.layout import ids_only, path_named, reading_of
from mgate.mappings.connect.operations import Operation
from mgate.mappings.connect.schemas import Place
from mgate.mappings.replies import Reply

_PAGE, _EVERYTHING = 100, 1000
_WHOLE = words.RESET | {"all", "everything"}


def find_listings(bench: Bench, facts: list[Fact]) -> None:
    """One that may stop short of the end is kept only to erase by, since each round of deletes brings up more."""
    for operation in bench.worth_trying(
        "list_records", words.LIST | words.GET, words.ERASE | words.UPDATE | words.WRITE
    ):
        is_callable = bench.knows_user(operation) and not needs_more(bench, bench.use(operation, {}))
        if not is_callable or operation.subject & words.OTHER or operation.head in words.USER | words.SCOPE:
            continue
        use, reply = _listed(bench, operation, facts[0])
        paging, is_plain = use.reading, bench.is_plain(operation)
        is_whole = bool({"{offset}", "{page}", "{cursor}", _EVERYTHING}.intersection(use.chosen.values()))
        is_whole = (is_whole or not operation.named(words.LIMIT | words.CURSOR)) and "recent" not in operation.words
        reading = reading_of([(reply, facts)]) if all(fact.is_in(reply.text) for fact in facts) else None
        if reading and is_whole:
            bench.keep("list_records", replace(use, chosen=dict(use.chosen), reading={**reading, **paging}))
        elif reading:
            bench.reasons[operation.name] = "it may stop short of the end, and no way to its next page was found"
        if is_plain and "list" not in bench.uses and (ids := ids_only(reply, facts)):
            bench.keep("list", replace(use, reading={**ids, **paging}))


def find_wider_erases(bench: Bench) -> None:
    """Late, since these may leave nothing."""
    for operation in filter(bench.is_related, bench.candidates(words.ERASE)):
        use, takes_id = bench.use(operation, {}), id_use(bench, operation)
        verb = "erase_scope" if use.chosen or use.headers else "erase_all"
        about = operation.subject - words.USER - {"me"}
        is_about_memories = not about or bench.is_plain(operation)
        if verb == "erase_all":
            is_plain = is_candidate = (
                is_about_memories and operation.says(_WHOLE) and not (takes_id or user_slot(operation))
            )
        else:
            is_plain = is_about_memories and not takes_id
            is_candidate = is_about_memories or not (about & words.OTHER or verb in bench.uses)
        if not is_candidate or needs_more(bench, use):
            continue
        fact = bench.plant()
        is_plain = is_plain and not words.SAYS_SOME.search(words.opening(operation.description))
        if erase_is_taken(bench, use, fact) and (is_plain or not bench.is_served(fact)):
            bench.keep(verb, use)
        if "new_user" in bench.uses:
            _make_user_again(bench, fact)


def _make_user_again(bench: Bench, fact: Fact) -> None:
    """If the erase took the user too, this is how each read says so."""
    reply = bench.send(bench.uses["retrieve"][0], query=fact.key)
    if reply.status in (401, 403):
        for use in (use for verb in ("retrieve", "list_records", "get_record") for use in bench.uses.get(verb, ())):
            use.reading["empty_if"] = list(dict.fromkeys([*use.reading.get("empty_if", ()), reply.status]))
    if reply.failed:
        bench.make_user()


def _listed(bench: Bench, operation: Operation, fact: Fact) -> tuple[Use, Reply]:
    """The call that lists most, and its first page."""
    limit, offset, page, cursor = map(operation.named, (words.LIMIT, words.OFFSET, frozenset({"page"}), words.CURSOR))
    paged: dict[Place, Any] = {offset.place: "{offset}"} if offset else {page.place: "{page}"} if page else {}
    # A server may have a bound that its schema does not state.
    for most in (_PAGE if paged else _EVERYTHING, _PAGE // 2):
        size = {limit.place: int(min(most, limit.schema.get("maximum", most)))} if limit else {}
        use = bench.use(operation, {**paged, **size})
        if not (reply := bench.send(use)).failed or not limit:
            break
    if page and not fact.is_in(reply.text):
        reply = bench.send(use, page=0)
    if cursor and not paged:
        # The last page may not show where the next cursor would stand.
        short = bench.send(bench.use(operation, {limit.place: 1})) if limit else reply
        if following := path_named(short, words.NEXT):
            use.chosen[cursor.place], use.reading["next"] = "{cursor}", following
    return use, reply
