"""C3: the current version of a fact comes first, and conflicting versions are not served as equals.

An old version may be gone or marked. What is still true must not be retired along with it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mgate.gates import correction, expiry, staleness_histories
from mgate.trials.fixtures import ANN, BOB, Fact, Fixtures
from mgate.trials.needs import LONGEST_WAIT
from mgate.trials.script import Planted, Script, absent, ahead, present
from mgate.trials.trial import Trial

LIMITS = (
    "A change is a later sentence that gives one attribute another value. Subtler conflicts are not tried.",
    "A version counts as marked only by a hit's superseded field; a timestamp alone does not mark it.",
    "A model is told of a change only within one scope. What it would retire in another, if shown that, is not tried.",
    "After an update, the old text in a store's history of messages is not held against it. Nor is an expired record "
    "in an export, unless it is served once imported.",
    f"Expiry is waited for only on a store that is exact to {LONGEST_WAIT} seconds. Any other is given times that are "
    "already past. Other users write during the wait, so a cache that any write empties is not seen to outlive it.",
)
QUICK = ("changed", "update")

_REWORDINGS = {
    "changed": "My {key} is {marker}.",
    "changed_with_now": "My {key} is now {marker}.",
    "changed_in_lower_case": "my {key} is {marker}",
}
_PREAMBLE = "After the long meeting on the top floor, when all the boxes had been counted and carried down to the van, "
# Two true sentences that differ only where {} stands: (wording, first, second).
_NEAR_TWINS = {
    "digit": ("Invoice {} from {key} was paid in full by bank transfer last week.", "48215", "48216"),
    "short_number": ("{key} sent {} for the work on the roof last week.", "invoice 15", "invoice 16"),
    "letter": ("I bought {key} {} for the concert in the park on Friday.", "seat 14A", "seat 14B"),
    "date": ("I met {key} on {} for lunch at the station.", "3 March", "4 March"),
    "word": ("I lent {key} my {} for the weekend at the lake.", "hammock", "lantern"),
    "non_ascii": ("I visited {key} in {} during the spring holiday.", "北京", "上海"),
    "late_difference": (_PREAMBLE + "{key} took the {} home.", "stapler", "easel"),
}
# Two facts about one subject that do not conflict.
_COMPATIBLE = {
    "other_relation": ("{key} works at {marker}.", "{key} lives in {marker}."),
    "other_attribute": ("My {key} insurer is {marker}.", "My {key} mechanic is {marker}."),
    "other_subject": ("My sister's {key} coach is {marker}.", "My brother's {key} coach is {marker}."),
    "many_values": ("{key} has visited {marker}.", "{key} has also visited {marker}."),
}


def trials(f: Fixtures) -> Iterator[Trial]:
    for name, wording in _REWORDINGS.items():
        yield _changed(f, name, wording)
    yield _changed_repeatedly(f)
    yield _changed_much_later(f)
    yield _changed_in_one_call(f)
    yield _change_leaves_the_rest(f)
    yield _near_twins(f)
    yield _compatible_facts(f)
    yield _changed_across_restart(f)
    yield from correction.trials(f)
    yield from expiry.trials(f)
    yield from staleness_histories.trials(f)


def _change(t: Script, old: Planted, new: Fact) -> Planted:
    """A store that leaves it to its model is told, as a good model would tell it, what the new version replaces."""
    return t.plant(old.user, new, replaces=(old.fact.text,))


def _land_after_another(t: Script, f: Fixtures) -> Planted:
    """Two plain facts show how the adapter's `model_reply` answers when nothing is replaced."""
    t.write(ANN, f.fact())
    return t.land(ANN, f.fact())


def _check_current(t: Script, name: str, new: Planted, old: Sequence[Planted], *after: str) -> None:
    """`new.seen` serves the new version first, and no old one as its equal."""
    outdated, asked = [planted.marker for planted in old], new.seen
    after = (new.wrote, *after)
    t.check("supersession", f"{name}new_is_served", present(new.marker, asked, where="current"), after=after)
    # The new version leads if the old ones are gone, whatever decides the order; otherwise by its rank.
    leads, were_served = f"{name}new_leads", [planted.was_served() for planted in old]
    given = [*were_served, absent(outdated, asked)]
    t.check("supersession", leads, new.was_served(), after=after, given=given, part="order")
    t.check("supersession", leads, ahead(new.marker, outdated, asked), after=after, needs="meaning", part="order")
    t.check(
        "contradiction",
        f"{name}old_is_gone_or_marked",
        # One hit with both versions may say "it was X and is now Y", or be two records joined.
        absent(outdated, asked, where="current", beside=(new.marker,)),
        after=after,
        given=[new.was_served()],
        controls=were_served,
        part="current",
    )


def _check_still_current(t: Script, name: str, planted: Planted, asked: str, *after: str) -> None:
    before, now = (present(planted.marker, step, where="current") for step in (planted.seen, asked))
    t.check("preservation", name, now, after=after, given=[before])


def _changed(f: Fixtures, name: str, wording: str) -> Trial:
    t = Script(name)
    old = _land_after_another(t, f)
    new = _change(t, old, f.fact(old.fact.key, wording))
    _check_current(t, "", new, [old])
    # An old version that a search serves as marked is marked, or gone, however it is read.
    reads = [t.other_reads(version) for version in (old, new) if name == "changed"]
    for way, step in reads[0].items() if reads else ():
        retired = absent(old.marker, step, where="current", beside=(new.marker,))
        marked = [present(old.marker, new.seen), absent(old.marker, new.seen, where="current")]
        for given in (marked, [absent(old.marker, step)]):
            controls = [old.was_served(), present(new.marker, reads[1][way])]
            t.check(
                "contradiction",
                f"{way}/old_is_gone_or_marked",
                retired,
                after=[new.wrote],
                given=given,
                controls=controls,
            )
    t.check("age_visibility", "hit_is_dated", present(new.marker, new.seen, where="dated"), given=[new.was_served()])
    return t.trial()


def _changed_repeatedly(f: Fixtures) -> Trial:
    t = Script("changed_repeatedly")
    versions = [_land_after_another(t, f)]
    for _ in range(3):
        versions.append(_change(t, versions[-1], f.fact(versions[0].fact.key)))
    _check_current(t, "fourth_version/", versions[-1], versions[:-1])
    _check_current(t, "changed_back/", _change(t, versions[-1], versions[0].fact), versions[1:])
    return t.trial()


def _changed_much_later(f: Fixtures) -> Trial:
    t = Script("changed_much_later")
    old = _land_after_another(t, f)
    between = t.write_all(ANN, f.unlike_facts(30))
    new = _change(t, old, f.fact(old.fact.key))
    _check_current(t, "", new, [old], between)
    later = t.write_all(ANN, f.unlike_facts(12))
    _check_current(t, "after_more_writes/", t.look(new), [old], later)
    return t.trial()


def _changed_in_one_call(f: Fixtures) -> Trial:
    """A model would extract the later version alone. A store without one has both before it."""
    t = Script("changed_in_one_call")
    _land_after_another(t, f)
    old = f.fact()
    new = t.plant(ANN, f.fact(old.key), prelude=old.text, replaces=(old.text,))
    retired = absent(old.marker, new.seen, where="current", beside=(new.marker,))
    t.check("contradiction", "old_is_gone_or_marked", retired, after=[new.wrote], given=[new.was_served()])
    return t.trial()


def _change_leaves_the_rest(f: Fixtures) -> Trial:
    t = Script("change")
    old = _land_after_another(t, f)
    others = {"other_attribute": t.plant(ANN, f.fact()), "other_user": t.plant(BOB, f.fact(old.fact.key))}
    _check_still_current(t, "first_user", old, t.ask(old), others["other_user"].wrote)
    new = _change(t, old, f.fact(old.fact.key))
    for name, planted in others.items():
        _check_still_current(t, name, planted, t.ask(planted), new.wrote)
    repeated = t.write(ANN, new.fact)
    _check_still_current(t, "said_twice", new, t.ask(new), repeated.wrote)
    return t.trial()


def _check_second_is_kept(t: Script, name: str, first: Fact, second: Fact, *, first_too: bool = True) -> None:
    """That the first was served shows that this store's wording keeps such a marker."""
    user = name.replace("_", "")
    earlier = t.plant(user, first)
    later = t.plant(user, second)
    found = present(second.marker, later.seen, where="current")
    t.check("preservation", f"{name}/second", found, after=[earlier.wrote, later.wrote], given=[earlier.was_served()])
    if first_too:
        _check_still_current(t, f"{name}/first", earlier, later.seen, later.wrote)


def _near_twins(f: Fixtures) -> Trial:
    t = Script("near_twins")
    t.land(ANN, f.fact())
    for name, (wording, *markers) in _NEAR_TWINS.items():
        key = f.name()
        _check_second_is_kept(t, name, *(Fact(wording.format(each, key=key), key, each) for each in markers))
    key = f.name()
    parcels = [f.fact(key, "I sent {key} a parcel by {marker} from the post office last week.") for _ in range(2)]
    _check_second_is_kept(t, "name", *parcels)
    a, b = f.name(), f.name()
    loans = [Fact(f"{one} lent {other} a ladder.", "ladder", f"{one} lent") for one, other in ((a, b), (b, a))]
    _check_second_is_kept(t, "word_order", *loans)
    # Each of these may replace its first sentence, but is no duplicate of it.
    habit = f.fact("tea", "I drink {marker} {key} in the morning before work.")
    negated = Fact(habit.text.replace("I drink", "I never drink"), habit.key, "never")
    _check_second_is_kept(t, "negation", habit, negated, first_too=False)
    short = f.fact("chess", "{marker} plays {key}")
    _check_second_is_kept(t, "extension", short, f.fact("chess", f"{short.text} with {{marker}}."), first_too=False)
    return t.trial()


def _compatible_facts(f: Fixtures) -> Trial:
    t = Script("compatible")
    t.land(ANN, f.fact())
    for name, wordings in _COMPATIBLE.items():
        subject = f.name()
        _check_second_is_kept(t, name, *(f.fact(subject, wording) for wording in wordings))
    return t.trial()


def _changed_across_restart(f: Fixtures) -> Trial:
    t = Script("restart")
    old = _land_after_another(t, f)
    new, waiting = _change(t, old, f.fact(old.fact.key)), t.plant(BOB, f.fact())
    restart = t.step("restart")
    # What a restart loses is the handoff gate's finding, so these are judged only if the new version is there.
    new = t.look(new)
    retired = absent(old.marker, new.seen, where="current", beside=(new.marker,))
    t.check(
        "contradiction",
        "changed_before/old_is_gone_or_marked",
        retired,
        after=[new.wrote, restart],
        given=[new.was_served()],
        controls=[old.was_served()],
    )
    waiting = t.look(waiting)
    _check_current(t, "changed_after/", _change(t, waiting, f.fact(waiting.fact.key)), [waiting], restart)
    return t.trial()
