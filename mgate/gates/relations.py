"""What must hold between two reads, whatever either of them serves."""

from __future__ import annotations

from mgate.trials.fixtures import ANN, BOB, CAT, Fixtures
from mgate.trials.script import NUMBERED_WAYS, Script, markers_of, predicate, present
from mgate.trials.trial import ABSTAINS, PADDING, PAST, Trial

_LIMITS = {"one": (1, ""), "five": (5, ""), **{name: (5, way) for name, way in NUMBERED_WAYS.items()}}


def limit_is_filled(f: Fixtures) -> Trial:
    """A search with limit N gives N hits when N or more match, though some matches are in pieces or are dead."""
    t = Script("limit")
    t.land(ANN, f.fact())
    crowd = f.crowd("ferry timetable", 14)
    t.write_all(ANN, crowd[:8])
    for fact in crowd[8:10]:
        t.write(ANN, fact._replace(text=f"{fact.text} {PADDING}{fact.text}"), padding=1800, on_error=ABSTAINS)
    t.write_all(ANN, crowd[10:12], expires=PAST, on_error=ABSTAINS)
    t.erase("record", *(t.write(ANN, fact) for fact in crowd[12:]), on_error=ABSTAINS)
    wide = t.retrieve(ANN, crowd[0].key, limit=20, on_error=ABSTAINS)
    for name, (limit, way) in _LIMITS.items():
        narrow = t.retrieve(ANN, crowd[0].key, limit=limit, way=way, on_error=ABSTAINS)
        t.check("recall", name, predicate("fills", markers_of(crowd[:8]), [narrow], since=wide))
    return t.trial(only="store")


def twins(f: Fixtures) -> Trial:
    """A user who wrote and erased something is answered as one who never wrote it.

    A third twin shows whether the store answers twins alike at all. The query's words are in most of their records,
    where a statistic that still counts the erased text shifts the scores most.
    """
    t = Script("record/twin")
    t.land("dan", f.fact())
    shared = [*f.crowd("choir rehearsal", 2), f.loose_match("choir"), f.fact()]
    for user in (ANN, BOB, CAT):
        t.write_all(user, shared)
    secret = t.plant(ANN, f.fact(f.name(), "{key} owes {marker} ten red hens."))
    erase = t.erase("record", secret, on_error=ABSTAINS)
    twin, other_twin, own = (t.retrieve(user, shared[0].key) for user in (BOB, CAT, ANN))
    same, as_twin = (predicate("alike", markers_of(shared), [at], since=twin) for at in (other_twin, own))
    t.check("storage_residue", "scores", as_twin, after=[erase], given=[secret.was_served(), same], needs="order")
    return t.trial(only="store")


def derived_rows(f: Fixtures) -> Trial:
    """Each table in which a write left its text gets it from an import too."""
    t = Script("derived")
    fact = t.land(ANN, f.fact())
    # A table that holds what was only asked for is a log of queries. One that outlasts an erase may yet be derived.
    asked = f.fact().marker
    t.retrieve(ANN, asked, on_error=ABSTAINS)
    stored = t.step("inspect")
    export = t.step("export", user=ANN, on_error=ABSTAINS)
    moved = t.step("import", user=CAT, of=(export,), on_error=ABSTAINS)
    grew = predicate("grew", fact.marker, [t.step("inspect")], since=stored, on="rows", unless=(asked,))
    given = [present(fact.marker, stored, on="rows"), t.look(fact._replace(user=CAT), on_error=ABSTAINS).was_served()]
    t.check("derived_data", "rows", grew, after=[export, moved], given=given)
    return t.trial(only="store")
