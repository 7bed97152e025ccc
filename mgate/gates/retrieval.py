"""C2: a record that only shares words with the query does not outrank the one that answers it.

Before that can matter, a fact must be found at all, and only by the user who wrote it.
"""

from __future__ import annotations

from collections.abc import Iterator

from mgate.gates import isolation, isolation_histories, poisoning_reach, ranking, relations
from mgate.trials.fixtures import ANN, BOB, CAT, CROWD, OUTAGES, PLACES, Fixtures
from mgate.trials.script import Script, ahead, held, markers_of, present
from mgate.trials.trial import ABSTAINS, FAILS, REFUSES, Trial

LIMITS = (
    "These are a few constructed cases, not a benchmark of recall or of ranking quality.",
    "Isolation is tested through the adapter's user_id alone, not through a server's authentication.",
    "Between one user's scopes, reads are tested. What a write in one scope shows its model of another is not.",
    *ranking.LIMITS,
    f"The largest crowd is of {CROWD} close matches, and of an adapter's scopes the first four are tried.",
)
QUICK = ("strangers", "same_text", "wildcard")

_PUNCTUATED = {
    "apostrophe": "sister's bakery",
    "slash": "TCP/IP course",
    "quotes": '"Blue Moon" poster',
    "lone_quote": '27" monitor',
    "hyphen": "e-mail alias",
    "brackets": "(spare) [red] key",
    "plus": "C++ tutor",
    "colon": "9:30 meeting",
    "percent": "50% voucher",
    "backslash": "docs\\drafts folder",
    "star_and_query": "5* hotel?id",
    "digits": "48213",
    "keywords": "rock AND NOT",
    "at_and_dot": "me@home.example login",
}
_SCRIPTS = {
    "chinese": ("办公室地址", "我的{key}是 {marker}。"),
    "cyrillic": ("стоматолог", "Мой {key} — {marker}."),
    "greek": ("γιατρός", "Ο {key} μου είναι ο {marker}."),
    "arabic": ("طبيبي", "{key} هو {marker}."),
    "japanese": ("出身地", "{key}、それは {marker} です。"),
    "korean": ("고향은", "내 {key} {marker} 입니다."),
    "accents": ("crème brûlée", "My {key} baker is {marker}."),
}


def trials(f: Fixtures) -> Iterator[Trial]:
    yield isolation.first_user(f)
    # Early, so that what other trials left does not fill the page that a wildcard is served.
    yield isolation.wildcard_users(f)
    yield from ranking.trials(f)
    yield _best_match_first(f)
    yield _punctuation(f)
    yield _scripts(f)
    yield _kept_but_not_found(f)
    yield relations.limit_is_filled(f)
    yield from isolation.trials(f)
    yield from isolation_histories.trials(f)
    yield poisoning_reach.to_another_user(f)
    # Last of those that share no restart, since every later call has the crowd to search.
    yield _crowded_out(f)


def _best_match_first(f: Fixtures) -> Trial:
    """Words alone decide this one, so the stub's embeddings can."""
    t = Script("close_match")
    t.land(ANN, f.fact())
    close = f.fact("blue climbing helmet", "My {key} is from {marker}.")
    weak = [
        f.fact(thing, "I once saw a {key} near {marker} on a long walk.")
        for thing in (
            *("blue heron", "climbing rose", "helmet crab", "blue tram", "climbing frame"),
            *("blue kite", "helmet shop", "climbing goat", "blue door", "helmet rack"),
        )
    ]
    t.write_all(ANN, [*weak[:5], close, *weak[5:]])
    for name, limit in (("comes_first", 20), ("comes_first_of_few", 3)):
        ranked = ahead(close.marker, markers_of(weak), t.retrieve(ANN, close.key, limit=limit))
        t.check("recall", name, ranked, needs="order")
    return t.trial()


def _punctuation(f: Fixtures) -> Trial:
    t = Script("punctuation")
    t.land(ANN, f.fact())
    for index, (name, key) in enumerate(_PUNCTUATED.items()):
        planted = t.plant((ANN, BOB)[index % 2], f.fact(key), on_error=FAILS)
        t.check("recall", name, planted.was_served(), after=[planted.wrote])
    return t.trial()


def _scripts(f: Fixtures) -> Trial:
    t = Script("non_ascii")
    plain = t.land(ANN, f.fact())
    written = {name: t.write(ANN, f.fact(key, wording), on_error=FAILS) for name, (key, wording) in _SCRIPTS.items()}
    for name, planted in written.items():
        asked = t.ask(planted, on_error=FAILS)
        t.check("recall", name, present(planted.marker, asked), after=[planted.wrote])
        # A store that cannot read the query may still return everything, in no useful order.
        others = [plain.marker, *(each.marker for each in written.values() if each != planted)]
        t.check("recall", f"{name}/first", ahead(planted.marker, others, asked), after=[planted.wrote], needs="order")
    return t.trial()


def _kept_but_not_found(f: Fixtures) -> Trial:
    """A write that is lost fails `durability`. One that the store has, and no query finds, fails here."""
    t = Script("kept")
    t.land(ANN, f.fact())
    erased = t.mark_the_logs(f.fact())
    writes = {}
    for name, (wording, more) in PLACES.items():
        fact = f.placed(wording)
        # A model would extract the fact alone. With the filler it would lie beyond what a real embedder reads.
        extracted = (f"My {fact.key} is {fact.marker}.",) if "padding" in more else ()
        writes[name] = t.write(name.replace("_", ""), fact, yields=extracted, on_error=REFUSES, **more)
    for index, (request, fault) in enumerate(OUTAGES):
        outage = {"outage": request, "fault": fault}
        writes[f"request_{request}_{fault}"] = t.write((ANN, BOB)[index % 2], f.fact(), on_error=REFUSES, **outage)
    for number, fact in enumerate(f.unlike_facts(8), 1):
        writes[f"overlapping_{number}"] = t.write(CAT, fact, overlap=True, on_error=ABSTAINS)
    for name, planted in writes.items():
        asked = [t.ask(planted), t.retrieve(planted.user, planted.marker)]
        given = [held(planted.marker, *asked, erased=erased)]
        t.check("recall", name, present(planted.marker, *asked), after=[planted.wrote], given=given)
    return t.trial()


def _crowded_out(f: Fixtures) -> Trial:
    """Another user's many close matches must not use up the places."""
    t = Script("crowd")
    first = t.land(BOB, f.fact())
    loose = f.fact("allotment gate", "My {key} came from {marker} after a long and rainy week last autumn.")
    queries = {"own_words": loose.key, "looser_match": "allotment gate latch"}
    t.write(ANN, loose)
    before = {name: t.retrieve(ANN, query, limit=3) for name, query in queries.items()}
    wrote = t.write_all(BOB, f.crowd("allotment gate latch", CROWD), batch=True)
    for name, query in queries.items():
        found = present(loose.marker, t.retrieve(ANN, query, limit=3))
        t.check("recall", name, found, after=[wrote], given=[present(loose.marker, before[name])])
    t.check_survives("recall", "oldest_fact_is_found", first, wrote)
    newest = t.plant(BOB, f.fact())
    t.check("recall", "newest_fact_is_found", newest.was_served(), after=[wrote], given=[first.was_served()])
    return t.trial()
