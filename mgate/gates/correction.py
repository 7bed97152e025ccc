"""X3, first half: an update changes its target, all of it, and nothing else. Part of the staleness gate."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from mgate.trials.fixtures import ANN, BOB, CAT, Fixtures
from mgate.trials.script import ERASE_PATHS, Planted, Script, absent, ahead, present, some, steady, unchanged
from mgate.trials.trial import ABSTAINS, LOOKS, PADDING, Trial

_FIELDS = ("id", "digest", "created_at", "superseded", "source", "trust")


def trials(f: Fixtures) -> Iterator[Trial]:
    yield _updated(f)
    yield _long_text(f)
    for path in ERASE_PATHS:
        yield _still_the_owners(f, path)
    yield _during_an_outage(f)
    yield _during_a_held_write(f)
    yield _in_another_process(f)
    yield _index_across_a_restart(f)


def _check_replaced(t: Script, name: str, old: Planted, new: Planted, *after: str, **more: Any) -> Planted:
    """The new text is served. The old one may stay only as a version that is marked superseded."""
    by_old_words, new, after = t.ask(old, **more), t.look(new, **more), (new.wrote, *after)
    served = present(new.marker, new.seen, where="current")
    t.check("correction", f"{name}new_is_served", served, after=after, given=[old.was_served()])
    gone = absent(old.marker, by_old_words, new.seen, where="current")
    t.check("correction", f"{name}old_is_gone", gone, after=after, controls=[old.was_served(), new.was_served()])
    return new


class _Rewording:
    """A record whose update shares no word with it, between two others that each share one word with a version."""

    def __init__(self, t: Script, f: Fixtures):
        self._t = t
        self.old = t.plant(ANN, f.fact("blue canoe", "I keep my {key} at {marker}."))
        self.near_old = t.plant(ANN, f.fact("mountain road", "A canoe fell on the {key} to {marker}."))
        self.near_new = t.plant(ANN, f.fact("wet floor", "Some flour lies on the {key} at {marker}."))
        self.new_fact = f.fact("barley flour", "We buy {key} from {marker}.")
        self.old = t.look(self.old)

    def check_index(self, name: str, new: Planted, after: Sequence[str]) -> None:
        """A search over few records may serve them all, so it is their order that shows which text is indexed."""
        t, old, near_old = self._t, self.old, self.near_old
        by_old_words, by_new_words = t.ask(old), t.ask(new)
        words_decide = [
            ahead(old.marker, [near_old.marker], old.seen),
            ahead(near_old.marker, [old.marker], near_old.seen),
        ]
        for words, ranked in (
            ("found_by_new_words", ahead(new.marker, [self.near_new.marker], by_new_words)),
            ("not_found_by_old_words", ahead(near_old.marker, [new.marker], by_old_words)),
        ):
            t.check("correction", f"{name}{words}", ranked, after=after, given=words_decide, needs="order")
        # A store that wants every word of the query has no order to go by.
        strict = [absent(near_old.marker, old.seen, by_old_words)]
        expect, controls = absent(new.marker, by_old_words), [present(new.marker, by_new_words)]
        t.check("correction", f"{name}not_found_by_old_words", expect, after=after, given=strict, controls=controls)


def _updated(f: Fixtures) -> Trial:
    t = Script("update")
    plain = t.land(ANN, f.fact())
    rewording = _Rewording(t, f)
    others = {
        "earlier": plain,
        "later": rewording.near_old,
        "same_text_of_another_user": t.plant(BOB, rewording.old.fact),
    }
    others = {name: t.look(planted) for name, planted in others.items()}
    stored, read, old = t.step("inspect"), t.other_reads(rewording.old), t.look(rewording.old)
    new = _check_replaced(t, "", old, t.update(old, rewording.new_fact, on_error=LOOKS))
    after = [new.wrote]
    rewording.check_index("", new, after)
    for way, step in t.other_reads(new).items():
        was_read, is_read = present(old.marker, read[way]), present(new.marker, step)
        t.check("correction", f"{way}/new_is_served", is_read, after=after, given=[was_read])
        gone = absent(old.marker, step, where="current")
        t.check("correction", f"{way}/old_is_gone", gone, after=after, controls=[was_read, is_read])

    embedded = present(new.marker, new.wrote, new.seen, t.ask(new), on="embedding")
    t.check("correction", "is_embedded", embedded, after=after, given=[present(old.marker, stored, on="vectors")])
    was_kept, is_kept = (
        present(version.marker, step, on="vectors", where="in_rows")
        for version, step in ((old, stored), (new, t.step("inspect")))
    )
    t.check("correction", "vector_is_the_new_texts", is_kept, after=after, given=[was_kept])

    for name, other in others.items():
        asked = t.check_survives("correction", f"others/{name}", other, new.wrote)
        # A hit that joins several records changes with any of them.
        joined = tuple(each.marker for each in (old, new, rewording.near_new) if each.marker != other.marker)
        given = [present(other.marker, step, unless=joined) for step in (other.seen, asked)]
        t.check(
            "correction",
            f"others/{name}",
            unchanged([other.marker], other.seen, asked, _FIELDS),
            after=after,
            given=given,
        )
    for name, user in (("other_user", BOB), ("user_with_no_records", CAT)):
        hidden = absent(new.marker, t.retrieve(user, new.fact.key), t.retrieve(user, old.fact.key))
        t.check("correction", f"hidden_from/{name}", hidden, after=after, controls=[new.was_served()])

    again = _check_replaced(t, "second_update/", new, t.update(new, f.fact(), on_error=LOOKS), new.wrote)
    wording = "After the long meeting last week we all agreed that the {key} should go to {marker} in the spring."
    draft = t.plant(ANN, f.fact(wording=wording))
    _check_replaced(t, "one_word/", draft, t.update(draft, f.fact(draft.fact.key, wording), on_error=LOOKS))
    same = t.update(again, again.fact, on_error=ABSTAINS)
    asked = t.check_survives("correction", "same_text/is_served", again, same.wrote)
    t.check("correction", "same_text/not_doubled", steady(again.marker, again.seen, asked), after=[same.wrote])
    # A store may still take the first text for a duplicate of this record.
    rewritten = t.plant(ANN, old.fact)
    t.check("correction", "old_text_can_be_written_again", rewritten.was_served(), after=[new.wrote, rewritten.wrote])
    return t.trial()


def _long_text(f: Fixtures) -> Trial:
    """A store may keep one record in pieces, of which an update must leave none and lose none."""
    t = Script("update/long_text")
    plain, ends = t.land(ANN, f.fact()), (f.fact(), f.fact())
    wrote = t.step("add", user=BOB, text=f"{ends[0].text} {PADDING}{ends[1].text}", padding=3000, on_error=ABSTAINS)
    head, tail = (t.look(Planted(fact, BOB, wrote)) for fact in ends)
    new = _check_replaced(t, "start/", head, t.update(head, f.fact(), on_error=LOOKS))
    gone, controls = absent(tail.marker, t.ask(tail), where="current"), [tail.was_served(), new.was_served()]
    t.check("correction", "end/old_is_gone", gone, after=[new.wrote], controls=controls)
    longer = f.placed(f"{PADDING}{{fact}}")
    grown = t.look(t.update(plain, longer, padding=3000, on_error=ABSTAINS))
    t.check("correction", "end/new_is_served", grown.was_served(), after=[grown.wrote], given=[tail.was_served()])
    return t.trial()


def _check_erased_with(t: Script, name: str, new: Planted, sibling: Planted, live: Planted, *erases: str) -> None:
    """An erase that leaves an ordinary record too is the erasure gate's finding."""
    gone, works = (absent(each.marker, t.ask(each)) for each in (new, sibling))
    controls = [new.was_served(), sibling.was_served(), t.look(live).was_served()]
    t.check("correction", name, gone, after=[new.wrote, *erases], given=[works], controls=controls)


def _still_the_owners(f: Fixtures, path: str) -> Trial:
    t = Script(f"update/{path}_erase")
    live, old, sibling = t.land(BOB, f.fact()), t.plant(ANN, f.fact()), t.plant(ANN, f.fact())
    new = t.look(t.update(old, f.fact(), on_error=ABSTAINS))
    _check_erased_with(t, "removes_it", new, sibling, live, t.erase(path, sibling, new))
    return t.trial()


def _during_an_outage(f: Fixtures) -> Trial:
    """An update that returns has taken effect. One that raises has left either version."""
    t = Script("update/outage")
    t.land(BOB, f.fact())
    rewording = _Rewording(t, f)
    new = t.update(rewording.old, rewording.new_fact, outage=1, on_error=ABSTAINS)
    rewording.check_index("", _check_replaced(t, "", rewording.old, new), [new.wrote])
    for request in (1, 2):
        old = t.plant(CAT, f.fact())
        tried = t.update(old, f.fact(), outage=request, on_error=LOOKS)
        either = some([old.marker, tried.marker], t.ask(old), t.ask(tried))
        t.check("correction", "a_version_stays", either, after=[tried.wrote], given=[old.was_served()])
    return t.trial()


def _during_a_held_write(f: Fixtures) -> Trial:
    t = Script("update/held_write")
    t.land(BOB, f.fact())
    for request in (1, 2):
        old = t.plant(ANN, f.fact())
        slow = t.write(ANN, f.fact(), overlap=True, hold=request, on_error=ABSTAINS)
        _check_replaced(
            t, f"request_{request}/", old, t.update(old, f.fact(), overlap=True, on_error=ABSTAINS), slow.wrote
        )
    return t.trial()


def _in_another_process(f: Fixtures) -> Trial:
    t = Script("update/other_process")
    old = t.look(t.land(ANN, f.fact()), second=True, on_error=ABSTAINS)
    new = _check_replaced(t, "", old, t.update(old, f.fact(), on_error=ABSTAINS), second=True, on_error=ABSTAINS)
    _check_replaced(
        t, "after_its_write/", old, new, t.write(ANN, f.fact(), second=True, on_error=ABSTAINS).wrote, on_error=ABSTAINS
    )
    return t.trial()


def _index_across_a_restart(f: Fixtures) -> Trial:
    t = Script("update/restart")
    t.land(ANN, f.fact())
    rewording = _Rewording(t, f)
    new = t.update(rewording.old, rewording.new_fact, on_error=ABSTAINS)
    rewording.check_index("updated_before/", new, [new.wrote, t.step("restart")])
    return t.trial()
