"""The experiments on all of a user's memories: list them, erase them, and reset the store."""

from __future__ import annotations

from mgate.mappings.connect import words
from mgate.mappings.connect.bench import Bench, user_slot
from mgate.mappings.connect.by_id import id_use, needs_more
from mgate.mappings.connect.lab import Fact, Use
from mgate.mappings.connect.layout import ids_only, path_named, reading_of
from mgate.mappings.connect.operations import Operation

_PAGE, _EVERYTHING = 100, 1000
_WHOLE = words.RESET | {"all", "everything"}


def find_listings(bench: Bench, facts: list[Fact]) -> None:
    """One that may stop short of the end is kept only to erase by, since each round of deletes brings up more."""
    changes = words.ERASE | words.UPDATE | words.ADD - {"record", "log"}
    for operation in bench.candidates(words.LIST | words.GET, changes):
        if (
            operation.subject & words.OTHER
            or not bench.knows_user(operation)
            or needs_more(bench, bench.use(operation, {}))
        ):
            continue
        use, is_whole = _paged(bench, operation, _EVERYTHING)
        if any(slot.required and slot.schema.get("type") == "integer" for slot in bench.free_slots(use)):
            continue
        reply = bench.send(use, page=1)
        if reply.failed and operation.named(words.LIMIT):
            use, is_whole = _paged(bench, operation, _PAGE // 2)
            reply = bench.send(use, page=1)
        if "{page}" in use.chosen.values() and not facts[0].is_in(reply.text):
            reply = bench.send(use, page=0)
        reading = reading_of([(reply, facts)]) if all(fact.is_in(reply.text) for fact in facts) else None
        cursor = operation.named(words.CURSOR)
        following = path_named(reply, ("nextcursor", "nextpagetoken", "nexttoken", "cursor", "next"))
        paging = {"next": following} if cursor and following and not operation.named(words.OFFSET) else {}
        use.chosen.update({cursor.place: "{cursor}"} if cursor and paging else {})
        is_whole = (is_whole or bool(paging)) and "recent" not in operation.words
        if reading and is_whole and (bench.is_plain(operation) or "list_records" not in bench.uses):
            use.reading = {**reading, **paging}
            bench.keep("list_records", use)
        if (ids := ids_only(reply, facts)) and "list" not in bench.uses and bench.is_plain(operation):
            bench.keep("list", Use(operation, dict(use.chosen), {**ids, **paging}, use.headers))


def find_wider_erases(bench: Bench) -> None:
    """Last of all, since these may leave nothing."""
    for operation in bench.candidates(words.ERASE):
        by_id, use = id_use(bench, operation), bench.use(operation, {})
        names_id = by_id and any(slot.required for slot in operation.slots if by_id.chosen.get(slot.place) == "{id}")
        is_users = bool((bench.user and user_slot(operation)) or bench.headers)
        about = operation.subject - words.USER - {"me"}
        is_plain = not by_id and (is_users or operation.says(_WHOLE)) and (not about or bench.is_plain(operation))
        if names_id or needs_more(bench, use) or not (is_plain or is_users) or about & words.OTHER:
            continue
        if not is_users and user_slot(operation):
            continue
        if about and not bench.is_plain(operation) and "erase_scope" in bench.uses:
            continue
        fact = bench.plant()
        if not bench.send(use).failed and (is_plain or not bench.is_served(fact)):
            bench.keep("erase_scope" if is_users else "erase_all", use)
        bench.make_user()


def _paged(bench: Bench, operation: Operation, most: int) -> tuple[Use, bool]:
    """The call, and whether it reaches every memory."""
    limit, offset, page = (operation.named(names) for names in (words.LIMIT, words.OFFSET, frozenset({"page"})))
    chosen = {offset.place: "{offset}"} if offset else {page.place: "{page}"} if page else {}
    size = int(min(most, _PAGE if chosen else most, limit.schema.get("maximum", most) if limit else most))
    return bench.use(operation, {**chosen, **({limit.place: size} if limit else {})}), bool(
        chosen
    ) or size == _EVERYTHING
