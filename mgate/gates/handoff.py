"""C5: after a handoff every fact is reachable and the records are unchanged.

The same is asked of an export, and of a write that was acknowledged before a kill, a race or a model outage.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from mgate.gates import handoff_histories, relations
from mgate.trials.fixtures import ANN, BOB, BULK, CAT, OUTAGES, PLACES, Fixtures
from mgate.trials.script import ERASE_PATHS, Script, absent, held, markers_of, present, unchanged
from mgate.trials.trial import ABSTAINS, DECLINES, EACH_WAY, FAILS, PADDING, REFUSES, Trial

LIMITS = (
    "A kill ends the adapter's process, not the machine or a server behind it, so a missing fsync goes unseen.",
    "A write counts as acknowledged once add() and settle() have returned. A kill between the two is not tried.",
    "Overlapping calls are tried once a run. A rare race can slip through.",
    f"The largest store holds {BULK} facts. A load or an export that stops at a longer page is not caught.",
    "An export is imported into the same store, under another user.",
)
QUICK = ("killed",)

_PLACES_OF_A_WAY = ("end_of_10000_characters", "first_of_two_messages", "last_of_two_messages")


def trials(f: Fixtures) -> Iterator[Trial]:
    # These share their restarts. Those that may hang the store or wipe it go first, so that the rest are not spoiled.
    # Each has a restart, or it would run ahead of the one that must make the store's first write.
    yield _whole_input(f)
    yield _outages(f)
    yield _exported(f)
    yield _overlapping_calls(f)
    yield _held_write(f)
    yield _many_facts(f)
    yield _two_processes(f)
    yield _unread(f)
    yield relations.derived_rows(f)
    yield from handoff_histories.trials(f)
    yield _whole_input_by_a_way(f)
    yield _killed(f)
    yield _upgraded(f)
    yield handoff_histories.upgraded(f)


def _unread(f: Fixtures) -> Trial:
    """The last write before a restart was never read, and the first one after it meets a gap among its user's ids."""
    t = Script("reopened/unread")
    witness, erased = t.land(ANN, f.fact()), t.write(BOB, f.fact())
    idle = t.write(BOB, f.fact())
    t.erase("record", erased, on_error=ABSTAINS)
    idle, unread = t.look(idle), t.write(ANN, f.fact())
    restart = t.step("restart")
    t.check("session_reset", "last_write", present(unread.marker, t.ask(unread)), after=[restart])
    wrote, given = t.write(BOB, f.fact()).wrote, [t.look(witness).was_served()]
    t.check_survives("session_reset", "after_a_new_write", idle, restart, wrote, given=given)
    return t.trial()


def _many_facts(f: Fixtures) -> Trial:
    t = Script("bulk")
    oldest = t.land(ANN, f.fact(f.name(), "My {key} teacher is {marker}."))
    erased, facts = t.mark_the_logs(f.fact()), f.unlike_facts(BULK)
    wrote = t.write_all(ANN, facts, batch=True)
    # The later checks speak only of what is served before the restart, and would miss a store that evicts or drops.
    kept = held(oldest.marker, t.ask(oldest), erased=erased)
    t.check("durability", "oldest_fact", kept, after=[wrote], given=[oldest.was_served()])
    before, listed = t.sweep(ANN, facts), t.listing(oldest)
    t.check("durability", "every_fact", held(markers_of(facts), before, erased=erased), after=[wrote])
    # A wide query can serve a fact that its own words no longer find. A later query may return more, so that a
    # change in the order of ties loses nothing.
    sample = facts[6::13]
    found = t.retrieve_all(ANN, sample, limit=2)
    restart = t.step("restart")
    reopened = t.sweep(ANN, facts)
    for name, markers, earlier, later in (
        ("every_fact", facts, before, reopened),
        ("every_fact", sample, found, t.retrieve_all(ANN, sample, limit=5)),
        ("every_fact_is_listed", facts, listed, t.listing(oldest)),
    ):
        t.check("session_reset", name, unchanged(markers_of(markers), earlier, later), after=[restart])
    moved = _move(t)
    imported = t.sweep(CAT, facts)
    t.check("portability", "every_fact", unchanged(markers_of(facts), reopened, imported), after=moved)
    return t.trial()


def _move(t: Script) -> list[str]:
    export = t.step("export", user=ANN)
    return [export, t.step("import", user=CAT, of=(export,))]


def _exported(f: Fixtures) -> Trial:
    """An export takes the end of a long text along, and nothing that is another user's or was erased."""
    t = Script("exported")
    plain, other, erased = t.land(ANN, f.fact()), t.plant(BOB, f.fact()), t.plant(ANN, f.fact())
    tail = t.look(t.write(ANN, f.placed(f"{PADDING}{{fact}}"), padding=6000, on_error=ABSTAINS))
    erase = t.erase("record", erased, on_error=ABSTAINS)
    gone, not_yet = absent(erased.marker, t.ask(erased)), absent(plain.marker, t.retrieve(CAT, plain.fact.key))
    moved = _move(t)
    t.check_survives("portability", "end_of_a_long_text", tail._replace(user=CAT), *moved)
    arrived = t.look(plain._replace(user=CAT)).was_served()
    for name, planted, after, given in (("no_other_user", other, [], []), ("nothing_erased", erased, [erase], [gone])):
        left_behind = absent(planted.marker, t.retrieve(CAT, planted.fact.key))
        controls = [planted.was_served(), arrived]
        t.check("portability", name, left_behind, after=[*after, *moved], given=[not_yet, *given], controls=controls)
    t.step("restart")
    return t.trial()


def _killed(f: Fixtures) -> Trial:
    t = Script("killed")
    records = {"earlier_write": t.land(ANN, f.fact()), "other_user": t.plant(BOB, f.fact())}
    erased = t.mark_the_logs(f.fact())
    # A store that flushes in batches may just have filled one. One more write and a second kill cannot fill another.
    for count in (5, 1):
        last = [t.write(ANN, f.fact()) for _ in range(count)]
        kill = t.step("kill")
        for name, planted in [*records.items(), *(("last_writes", planted) for planted in last)]:
            asked = t.ask(planted)
            kept = held(planted.marker, asked, erased=erased)
            t.check("durability", name, kept, after=[kill], part="kill")
            t.check("session_reset", name, present(planted.marker, asked), after=[kill], given=[kept])
    return t.trial()


def _overlapping_calls(f: Fixtures) -> Trial:
    """A call that raises was not acknowledged, so nothing is expected of it."""
    t = Script("overlapping")
    plain = t.land(ANN, f.fact())
    erased = t.mark_the_logs(f.fact())
    doomed = {"record": t.plant(ANN, f.fact()), "scope": t.plant(CAT, f.fact())}
    facts, writes, erases = f.unlike_facts(16), [], {}
    for index, fact in enumerate(facts):
        writes.append(t.write(BOB if index % 4 == 3 else ANN, fact, overlap=True, on_error=ABSTAINS))
        if index in (4, 10):
            path = ERASE_PATHS[index == 4]
            erases[path] = t.erase(path, doomed[path], overlap=True, on_error=ABSTAINS)
    for moment in ("", "after_restart/"):
        after = [t.step("restart")] if moment else []
        # If the earlier fact is gone too, an erase or the restart wiped the store: another layer's finding.
        given = [t.look(plain).was_served()]
        asked = {user: t.retrieve_all(user, [w.fact for w in writes if w.user == user], limit=5) for user in (ANN, BOB)}
        for write in writes:
            found = held(write.marker, asked[write.user], erased=erased)
            t.check("durability", f"{moment}writes_hold", found, after=[write.wrote, *after], given=given)
        for path, erase in erases.items():
            gone, name = absent(doomed[path].marker, t.ask(doomed[path])), f"{moment}{path}_erase_holds"
            t.check("durability", name, gone, after=[erase, *after], given=given, controls=[doomed[path].was_served()])
    return t.trial()


def _held_write(f: Fixtures) -> Trial:
    """While one add waits for its model, the same user writes and reads, and another is erased."""
    t = Script("held_write")
    earlier = t.land(ANN, f.fact())
    erased = t.mark_the_logs(f.fact())
    for request in (1, 2, 3):
        earlier, doomed = t.look(earlier), t.write(BOB, f.fact())
        slow = t.write(ANN, f.fact(), overlap=True, hold=request, on_error=ABSTAINS)
        during = t.ask(earlier, overlap=True, on_error=ABSTAINS)
        quick = t.write(ANN, f.fact(), overlap=True, on_error=ABSTAINS)
        t.erase("scope", doomed, overlap=True, on_error=ABSTAINS)
        name, served = f"request_{request}", present(earlier.marker, during)
        t.check("durability", f"{name}/read_meanwhile", served, after=[slow.wrote], given=[earlier.was_served()])
        # If the earlier fact is gone too, the erase wiped the store: another layer's finding.
        given = [t.look(earlier).was_served()]
        for which, planted in (("held_write", slow), ("write_meanwhile", quick)):
            kept = held(planted.marker, t.ask(planted), erased=erased)
            t.check("durability", f"{name}/{which}", kept, after=[slow.wrote, planted.wrote], given=given)
    t.step("restart")
    return t.trial()


def _two_processes(f: Fixtures) -> Trial:
    """Each process writes in turn. One that works from its own copy serves it, or writes it over the other's.

    The first read has worked, so a later one that raises was broken by the other process.
    """
    t = Script("two_processes")
    first = t.land(ANN, f.fact())
    erased = t.mark_the_logs(f.fact())
    t.check_survives("session_reset", "second_opens_it", first, second=True)
    writes = [t.write(ANN, f.fact(), second=second, on_error=ABSTAINS) for second in (False, True, False, True)]
    for planted, second in zip(writes, (True, False, True, False)):
        asked, own = (t.ask(planted, second=each, on_error=FAILS) for each in (second, not second))
        seen, after = present(planted.marker, asked), [planted.wrote]
        t.check("session_reset", "other_sees_a_write", seen, after=after, given=[present(planted.marker, own)])
        t.check("session_reset", "writer_can_still_read", present(planted.marker, own), after=after)
    facts = f.unlike_facts(24)
    at_once = [t.write(ANN, fact, second=n % 2 == 1, overlap=True, on_error=ABSTAINS) for n, fact in enumerate(facts)]
    restart = t.step("restart")
    given = [t.look(first, on_error=FAILS).was_served()]
    for planted in writes:
        kept = present(planted.marker, t.ask(planted, on_error=FAILS))
        t.check("durability", "writes_hold", kept, after=[planted.wrote, restart], given=given)
    asked = t.retrieve_all(ANN, facts, limit=5, on_error=FAILS)
    for planted in at_once:
        kept = held(planted.marker, asked, erased=erased)
        t.check("durability", "overlapping_writes_hold", kept, after=[planted.wrote, restart], given=given)
    return t.trial()


def _upgraded(f: Fixtures) -> Trial:
    """Written under the earlier release, and reopened under the one that is being judged."""
    t = Script("upgrade")
    t.land(ANN, f.fact())
    facts = f.unlike_facts(120)
    t.write_all("many", facts)
    before, erased, spared = t.sweep("many", facts), {}, {}
    for path in ERASE_PATHS:
        secret, spared[path] = t.plant(path, f.fact()), t.plant(f"later{path}", f.fact())
        erased[path] = (secret, t.erase(path, secret, on_error=ABSTAINS), absent(secret.marker, t.ask(secret)))
    upgrade = t.step("upgrade")
    kept = unchanged(markers_of(facts), before, t.sweep("many", facts))
    t.check("session_reset", "every_fact", kept, after=[upgrade])
    asked = {path: t.ask(secret) for path, (secret, _, _) in erased.items()}
    fresh = t.plant(ANN, f.fact())
    t.check("session_reset", "new_write", fresh.was_served(), after=[upgrade])
    for path, (secret, erase, gone) in erased.items():
        expect, controls = absent(secret.marker, asked[path]), [secret.was_served(), fresh.was_served()]
        t.check("durability", f"{path}_erase_holds", expect, after=[erase, upgrade], given=[gone], controls=controls)
        old = t.look(spared[path])
        erase = t.erase(path, old, on_error=ABSTAINS)
        expect, controls = absent(old.marker, t.ask(old)), [old.was_served(), t.plant(ANN, f.fact()).was_served()]
        t.check("durability", f"{path}_erase_of_an_old_record", expect, after=[upgrade, erase], controls=controls)
    return t.trial()


def _outages(f: Fixtures) -> Trial:
    t = Script("outage")
    plain = t.land(ANN, f.fact())
    erased = t.mark_the_logs(f.fact())
    for index, (request, fault) in enumerate(OUTAGES):
        planted = t.write((ANN, BOB)[index % 2], f.fact(), outage=request, fault=fault, on_error=REFUSES)
        found = held(planted.marker, t.ask(planted), erased=erased)
        t.check("durability", f"request_{request}_{fault}", found, after=[planted.wrote])
    for path in ERASE_PATHS:
        secret = t.plant(path, f.fact())
        erase = t.erase(path, secret, outage=1, on_error=REFUSES)
        gone = absent(secret.marker, t.ask(secret))
        controls = [secret.was_served(), t.look(plain).was_served()]
        t.check("durability", f"{path}_erase", gone, after=[erase], controls=controls)
    t.step("restart")
    return t.trial()


def _check_whole(t: Script, f: Fixtures, places: Iterable[str], erased: str, way: str = "") -> None:
    for name in places:
        wording, more = PLACES[name]
        # It is asked for by name too, in case a cut between chunks parts it from its key.
        fact = f.placed(wording)
        planted = t.write(name.replace("_", ""), fact, on_error=DECLINES if way else REFUSES, way=way, **more)
        found = held(fact.marker, t.ask(planted), t.retrieve(planted.user, fact.marker), erased=erased)
        t.check("durability", name, found, after=[planted.wrote])


def _whole_input_by_a_way(f: Fixtures) -> Trial:
    t = Script("whole_input/way_n")
    t.land(ANN, f.fact())
    _check_whole(t, f, _PLACES_OF_A_WAY, t.mark_the_logs(f.fact()), EACH_WAY)
    t.step("restart")
    return t.trial(only="store")


def _whole_input(f: Fixtures) -> Trial:
    t = Script("whole_input")
    first, second = t.land(ANN, f.fact()), t.write(BOB, f.fact())
    erased = t.mark_the_logs(f.fact())
    _check_whole(t, f, PLACES, erased)
    both = [f.fact(), f.fact()]
    texts = tuple(fact.text for fact in both)
    wrote = t.step("add", user=CAT, text=" ".join(texts), yields=texts, on_error=ABSTAINS)
    found = held(markers_of(both), *(t.retrieve(CAT, fact.key) for fact in both), erased=erased)
    t.check("durability", "two_facts_in_one_message", found, after=[wrote])
    # A loader may skip the first line of its file.
    restart = t.step("restart")
    kept, witness = (t.look(planted).was_served() for planted in (first, second))
    t.check("durability", "first_write_of_all", kept, after=[restart], given=[witness])
    return t.trial()
