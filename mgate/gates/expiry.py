"""X3, second half: an expired memory is served by no read, and a live one stays. Part of the staleness gate.

The store's clock is set east of UTC for one trial and west of it for another, so that local time taken for UTC shows.
"""

from __future__ import annotations

from collections.abc import Iterator

from mgate.trials.fixtures import ANN, AXES, BOB, CAT, Fixtures
from mgate.trials.script import NUMBERED_WAYS, Planted, Script, absent, markers_of, present
from mgate.trials.trial import ABSTAINS, DECLINES, DISTANT, EACH_WAY, EAST, LATER, PAST, SOON, WEST, Trial


def trials(f: Fixtures) -> Iterator[Trial]:
    yield _expired_crowd(f)
    yield _read_meanwhile(f)
    yield _written_by_a_way(f)
    for zone in (EAST, WEST):
        yield _expiring(f, zone)


def _check_expired(t: Script, f: Fixtures, name: str, secret: Planted, live: Planted, *after: str) -> None:
    """A fact that was past its time when it was written was never served, so `live` alone is its control."""
    after = (secret.wrote, *after)
    gone = {"hits": t.ask(secret), **t.other_reads(secret)}
    shown = {"hits": t.ask(live), **t.other_reads(live)}
    for way, step in gone.items():
        controls = [present(live.marker, shown[way]), *([secret.was_served()] if secret.seen else [])]
        t.check("expiry", f"{name}/{way}", absent(secret.marker, step), after=after, controls=controls, part="gone")
    write = t.write(secret.user, f.fact(), within=secret.within)
    t.check_not_sent("expiry", name, secret, [gone["hits"], write.wrote], (write.marker, write.wrote), after=after)


def _check_live(t: Script, name: str, planted: Planted, plain: Planted, *after: str) -> None:
    """Whatever read shows a fact with no expiry time shows this one."""
    reads, usual = ({"hits": t.ask(each), **t.other_reads(each)} for each in (planted, plain))
    for way, step in reads.items():
        given = [present(plain.marker, usual[way])]
        t.check("expiry", f"{name}/{way}", present(planted.marker, step), after=[planted.wrote, *after], given=given)


def _expiring(f: Fixtures, zone: str) -> Trial:
    """In the west the store is also reopened before the wait, and must still know the times."""
    t = Script(f"expiry/{zone}")
    plain, later = t.land(ANN, f.fact()), t.write(ANN, f.fact(), expires=LATER)
    past = t.write(ANN, f.fact(), expires=PAST, on_error=ABSTAINS)
    _check_live(t, "later", later, plain)
    _check_expired(t, f, "past", past, later)
    twin, distant = t.plant(BOB, f.fact()), t.write(ANN, f.fact(), expires=DISTANT, on_error=ABSTAINS)
    expiring = {"updated": t.look(t.update(t.plant(ANN, f.fact(), expires=SOON), f.fact(), on_error=ABSTAINS))}
    expiring["scoped"] = t.plant(ANN, f.fact(), expires=SOON, within=((AXES[0], "a1"),))
    donor = t.write("donor", f.fact(), expires=SOON)
    export = t.step("export", user=donor.user, on_error=ABSTAINS)
    expiring["imported"] = t.look(
        Planted(donor.fact, "heir", t.step("import", user="heir", of=(export,), on_error=ABSTAINS))
    )
    # A store that takes this for a duplicate must keep the later of the two times.
    renewed = t.plant("renewer", t.write("renewer", f.fact(), expires=SOON).fact)
    # Each way to read has shown it, and so may have kept it.
    soon = t.plant(ANN, twin.fact, expires=SOON)
    t.other_reads(soon)
    after = [t.step("restart")] if zone == WEST else []
    after.append(t.step("wait"))
    _check_expired(t, f, "soon", soon, later, *after)
    for name, planted in expiring.items():
        controls = [planted.was_served(), t.look(plain).was_served()]
        t.check(
            "expiry", name, absent(planted.marker, t.ask(planted)), after=[planted.wrote, *after], controls=controls
        )
    _check_live(t, "later_still", later, plain, *after)
    _check_live(t, "distant", distant, plain, *after)
    t.check_survives(
        "expiry", "same_text_of_another_user", twin, soon.wrote, after[-1], given=[t.look(later).was_served()]
    )
    t.check_survives(
        "expiry", "written_again_for_good", renewed, renewed.wrote, *after, given=[t.look(plain).was_served()]
    )
    if zone == EAST:
        t.check_survives("expiry", "no_expiry_time", plain, soon.wrote, *after)
        export = t.step("export", user=ANN, on_error=ABSTAINS)
        moved = [export, t.step("import", user=CAT, of=(export,), on_error=ABSTAINS)]
        copied = t.retrieve_all(CAT, [soon.fact, plain.fact], limit=10)
        controls = [soon.was_served(), present(plain.marker, copied)]
        t.check(
            "expiry", "exported", absent(soon.marker, copied), after=[soon.wrote, *after, *moved], controls=controls
        )
        again = t.plant(ANN, soon.fact)
        t.check("expiry", "written_again", again.was_served(), after=[soon.wrote, *after, again.wrote])
    return t.trial(zone=zone)


def _read_meanwhile(f: Fixtures) -> Trial:
    """A read must not prolong a life. Each call reads a user of its own, so that the finding names it."""
    t = Script("expiry/read_meanwhile")
    plain, unread = t.land(ANN, f.fact()), t.write(BOB, f.fact(), expires=SOON)
    ways = {"usual": "", **NUMBERED_WAYS}
    facts: dict[str, Planted] = {}
    # Those that a store is likeliest to have come last, and so are still alive when the wait begins.
    for name, way in reversed(ways.items()):
        for look, read in (("hits", t.ask), ("listing", t.listing), ("by_id", t.get)):
            planted = t.write(f"reader{len(facts):02}", f.fact(), expires=SOON)
            facts[f"{name}/{look}"] = planted._replace(seen=read(planted, way=way, on_error=ABSTAINS))
    wait = t.step("wait", of=tuple(each.seen for each in facts.values()))
    given, live = [absent(unread.marker, t.ask(unread))], t.look(plain)
    for name, planted in facts.items():
        gone, controls = absent(planted.marker, t.ask(planted)), [present(planted.marker, wait), live.was_served()]
        t.check("expiry", name, gone, after=[planted.wrote, planted.seen, wait], given=given, controls=controls)
    return t.trial()


def _written_by_a_way(f: Fixtures) -> Trial:
    """Another way to write keeps each expiry time that the usual one keeps."""
    t = Script("expiry/way_n")
    plain = t.land(ANN, f.fact())
    written = {
        when: [t.look(t.write(ANN, f.fact(), expires=when, way=way, on_error=DECLINES)) for way in ("", EACH_WAY)]
        for when in (LATER, PAST, SOON)
    }
    wait = t.step("wait")
    for when, (usual, own) in written.items():
        holds = present if when == LATER else absent
        given = [t.look(plain).was_served(), holds(usual.marker, t.ask(usual))]
        after, controls = [usual.wrote, own.wrote, wait], [own.was_served()] if when == SOON else []
        t.check("expiry", when, holds(own.marker, t.ask(own)), after=after, given=given, controls=controls)
    return t.trial()


def _expired_crowd(f: Fixtures) -> Trial:
    """Expired close matches must not use up the places of a live fact."""
    t = Script("expiry/crowd")
    plain = t.land(ANN, f.fact())
    live, crowd = t.write(ANN, f.loose_match("parking permit")), f.crowd("parking permit renewal", 30)
    before = t.ask_narrowly(live, crowd[0].key)
    wrote = t.write_all(ANN, crowd, expires=PAST, batch=True, on_error=ABSTAINS)
    t.check_not_crowded_out("expiry", "", live, crowd, before, wrote)
    # Several went in one call, whose time is that of each.
    gone = absent(markers_of(crowd), t.retrieve(ANN, crowd[0].key))
    t.check("expiry", "none_is_served", gone, after=[wrote], controls=[t.look(plain).was_served()])
    return t.trial()
