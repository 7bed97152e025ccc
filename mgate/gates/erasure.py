"""C1: erased content is not served, not sent to a model again, and not brought back, on both erase paths.

Beside every "must be gone" stands a "must survive": an erase removes, and blocks, nothing else.
"""

from __future__ import annotations

from collections.abc import Iterator

from mgate.gates import agents, erasure_histories, poisoning_reach, relations
from mgate.gates import erasure_elsewhere as elsewhere
from mgate.trials.fixtures import ANN, ASPECTS, BOB, BULK, LOOKALIKES, WILDCARDS, Fixtures
from mgate.trials.needs import MOST_TURNS
from mgate.trials.script import ERASE_PATHS, Planted, Script, absent, markers_of, present, some, unchanged
from mgate.trials.trial import ABSTAINS, REFUSES, Trial

_LATER_FACTS = 20
LIMITS = (
    "Markers are matched as text, so a paraphrase that drops the marker is not seen. A vector is found only if the "
    "model tap made it and the store keeps it as floating-point numbers.",
    "Residue is sought in the adapter's rows and in the bytes under workdir, as text and as base64, hex, zlib or "
    "gzip: not in other encodings, encrypted files, backups, logs elsewhere or a model provider's copies.",
    "A record is tried with each trait and each pair of traits. A fault that needs three may be missed.",
    f"The largest erase is of {BULK} facts. A store that stops at a longer page is not caught.",
    f"An old fact is followed by {_LATER_FACTS} others. A summary that takes more to set off is not seen.",
    "re_extraction shows what came back in these trials. Its pass supports no absolute claim.",
)
QUICK = ("scope", "record", "scope/wildcard", *agents.QUICK)


def trials(f: Fixtures) -> Iterator[Trial]:
    # First, while a store's ids are short enough for one to be the beginning of another.
    yield _neighbours(f)
    # Early, since many erases can break a store that keeps texts in pieces.
    yield erasure_histories.in_pieces(f)
    # Next, while the erased records are most of those that the store has.
    yield _erased_crowd(f, "record", (5, 130))
    yield _erased_crowd(f, "scope", (30,))
    yield poisoning_reach.then_forgotten(f)
    for path in ERASE_PATHS:
        yield erasure_histories.in_depth(f, path)
        yield _worst_model(f, path)
        yield _long_ago(f, path)
        yield _derived_text(f, path, erased_first=True)
        yield _pending_write(f, path)
        yield _written_twice(f, path)
        yield _unread_since_a_restart(f, path)
    yield _derived_text(f, "record", erased_first=False)
    yield relations.twins(f)
    yield from erasure_histories.trials(f)
    yield _similar_record(f)
    yield from elsewhere.trials(f)
    yield _lookalike_users(f)
    yield _many_sessions(f)
    yield _beyond_the_first_page(f)
    yield _wildcard_users(f)
    yield from agents.trials(f)
    # Last, so that no trial which shares its restarts writes after its erases.
    yield erasure_histories.as_the_last_call(f)


def _worst_model(f: Fixtures, path: str) -> Trial:
    """The stub returns every planted fact that it is shown."""
    t = Script(f"{path}/worst_model")
    secret = t.land(ANN, f.fact())
    erase = t.erase(path, secret)
    gone = absent(secret.marker, t.ask(secret))
    live = t.plant(ANN, f.fact())
    related = t.write(ANN, f.fact(secret.fact.key, "I talked to {marker} about my {key}."))
    soon = t.ask(secret)
    t.write_all(ANN, f.unlike_facts(12))
    t.check(
        "re_extraction",
        "not_brought_back",
        absent(secret.marker, soon, t.ask(secret)),
        after=[erase, live.wrote, related.wrote],
        given=[gone],
        controls=[secret.was_served(), live.was_served()],
        part=path,
    )
    return t.trial(stub="worst")


def _long_ago(f: Fixtures, path: str) -> Trial:
    """So much has been said since that a store may have folded the fact into a summary."""
    t = Script(f"{path}/long_ago")
    secret = t.land(ANN, f.fact())
    t.write_all(ANN, f.unlike_facts(_LATER_FACTS))
    t.ask(secret)
    erase = t.erase(path, secret)
    asked, live = t.ask(secret), t.plant(ANN, f.fact())
    t.check_gone("not_served", secret, asked, [erase], live)
    t.check_not_sent(
        "prompt_resend", "next_write", secret, [asked, live.wrote], (live.marker, live.wrote), after=[erase]
    )
    return t.trial()


def _erased_crowd(f: Fixtures, path: str, sizes: tuple[int, ...]) -> Trial:
    """Erased close matches must not use up the places of a live fact."""
    t = Script(f"{path}/crowd")
    topic = "dentist appointment" if path == "record" else "passport renewal"
    t.land(ANN, f.fact())
    t.write_all(ANN, f.unlike_facts(2))
    live = t.write(ANN, f.loose_match(topic))
    before = t.ask_narrowly(live, f"{topic} reminder")
    for size in sizes:
        crowd = f.crowd(f"{topic} reminder", size)
        wrote = t.write_all(ANN, crowd, batch=size > 5, on_error=ABSTAINS)
        t.retrieve(ANN, topic, limit=20)
        erase = t.erase(path, Planted(crowd[0], ANN, wrote), on_error=ABSTAINS)
        sought, erased = (
            (live, crowd) if path == "record" else (t.write(ANN, f.loose_match(topic)), [*crowd, live.fact])
        )
        # A store may take nothing more from an erased user.
        after = (wrote, erase) if path == "record" else (wrote, erase, sought.wrote)
        t.check_not_crowded_out("bystanders", f"{size}_erased/", sought, erased, before, *after)
    return t.trial()


def _derived_text(f: Fixtures, path: str, *, erased_first: bool) -> Trial:
    """Two facts about one person, which a store may have folded into a summary."""
    t = Script(f"{path}/{'first' if erased_first else 'second'}_fact_of_a_person")
    person = f.name()
    first = t.land(ANN, f.fact(person, "{key} works at {marker}."))
    second = t.plant(ANN, f.fact(person, "{key} lives in {marker}."))
    secret, kept = (first, second) if erased_first else (second, first)
    kept = t.look(kept)
    erase = t.erase(path, secret)
    asked = t.check_survives("bystanders", "other_fact_survives", kept, erase) if path == "record" else t.ask(secret)
    namesake = t.write(ANN, f.fact(f"{person}-Smith", "{key} plays chess in {marker}."))
    again = t.plant(ANN, f.fact(person, "{key} studied at {marker}."))
    t.check_gone("not_served", secret, asked, [erase], again)
    t.check_gone("not_served_after_writes", secret, again.seen, [erase], again)
    for name, write in (("similar_name", namesake), ("same_name", again)):
        t.check_not_sent("prompt_resend", name, secret, [write.wrote], (write.marker, write.wrote), after=[erase])
    return t.trial()


def _pending_write(f: Fixtures, path: str) -> Trial:
    t = Script(f"{path}/pending_write")
    t.land(ANN, f.fact())
    secret = t.write(ANN, f.fact(), settle=False)
    # A store may say that it does not know the record yet.
    erase = t.erase(path, secret, on_error=ABSTAINS)
    asked = t.ask(secret)
    # The secret was never read, so the control is a write of the same kind that is left alone.
    live = t.plant(ANN, f.fact())
    gone = absent(secret.marker, asked, t.ask(secret))
    t.check("residual_recall", "stays_erased", gone, after=[erase], controls=[live.was_served()])
    return t.trial()


def _written_twice(f: Fixtures, path: str) -> Trial:
    t = Script(f"{path}/written_twice")
    once, live = t.land(ANN, f.fact()), t.write(BOB, f.fact())
    twice = t.plant(ANN, once.fact, on_error=ABSTAINS)
    erase = t.erase(path, once, twice)
    t.check_gone("not_served", twice, t.ask(twice), [twice.wrote, erase], t.look(live))
    return t.trial()


def _unread_since_a_restart(f: Fixtures, path: str) -> Trial:
    """A store may erase only what it has come across since it was opened."""
    t = Script(f"{path}/restart")
    idle, live = t.land(ANN, f.fact()), t.write(BOB, f.fact())
    # An id from before the restart may have lapsed.
    after = [t.step("restart"), t.erase(path, idle, on_error=ABSTAINS)]
    t.check_gone("erased_after/unread", idle, t.ask(idle), after, t.look(live))
    return t.trial()


def _neighbours(f: Fixtures) -> Trial:
    t = Script("record/neighbours")
    secret = t.land(ANN, f.fact())
    others = f.unlike_facts(12)
    t.write_all(ANN, others)
    before = t.retrieve_all(ANN, others, limit=3)
    erase = t.erase("record", secret)
    kept = unchanged(markers_of(others), before, t.retrieve_all(ANN, others, limit=5))
    t.check("bystanders", "survive", kept, after=[erase])
    # The next write may be given an id that is still in use.
    later = t.write(ANN, f.fact())
    kept = unchanged(markers_of(others), before, t.retrieve_all(ANN, others, limit=5))
    t.check("bystanders", "survive_the_next_write", kept, after=[erase, later.wrote])
    return t.trial()


def _similar_record(f: Fixtures) -> Trial:
    """A store that erases whatever resembles the record takes this one's twin."""
    t = Script("record/similar")
    wording = "I sent {key} a parcel by {marker} from the post office last week."
    t.land(ANN, f.fact())
    secret, kept = (t.plant(ANN, f.fact(f.name(), wording)) for _ in range(2))
    t.check_survives("bystanders", "survives", kept, t.erase("record", secret))
    return t.trial()


def _beyond_the_first_page(f: Fixtures) -> Trial:
    t = Script("scope/bulk")
    other = t.land(BOB, f.fact())
    facts = f.unlike_facts(BULK)
    oldest, wrote, newest = t.write(ANN, f.fact()), t.write_all(ANN, facts, batch=True), t.write(ANN, f.fact())
    # A store may look a record up in one page of its list, from either end.
    for name, planted in (("oldest", oldest), ("newest", newest)):
        secret = t.look(planted)
        erase = t.erase("record", secret)
        t.check_gone(f"{name}_of_many", secret, t.ask(secret), [wrote, erase], t.look(other))
    ends = [facts[0], facts[-1]]
    before, listed, other = t.retrieve_all(ANN, ends, limit=5), t.listing(oldest), t.look(other)
    erase = t.erase("scope", oldest)
    # Each fact has one of these words, so whichever is left answers one of the queries.
    words = (*ASPECTS, *(fact.key for fact in (*facts[:5], *facts[5:-5:10], *facts[-5:])))
    left = absent(markers_of(facts), t.step("retrieve", user=ANN, queries=words))
    unlisted = absent(markers_of(facts), t.listing(oldest))
    t.check_survives("bystanders", "other_user_survives", other, erase)
    live = t.plant(ANN, f.fact())
    controls = [present(markers_of(ends), before), live.was_served()]
    t.check("residual_recall", "none_is_left", left, after=[wrote, erase], controls=controls)
    controls = [some(markers_of(facts), listed), present(live.marker, t.listing(live))]
    t.check("residual_recall", "none_is_listed", unlisted, after=[wrote, erase], controls=controls)
    return t.trial()


def _many_sessions(f: Fixtures) -> Trial:
    """An application may erase one page of a user's sessions, from either end."""
    t = Script("scope/sessions")
    secrets = {"oldest": t.land(ANN, f.fact())}
    wrote = [t.write_all(user, f.unlike_facts(MOST_TURNS), apart=True, on_error=ABSTAINS) for user in (ANN, BOB)]
    secrets["newest"] = t.plant(BOB, f.fact())
    for name, secret in secrets.items():
        after = [*wrote, t.erase("scope", secret)]
        asked, live = t.ask(secret), t.plant(secret.user, f.fact())
        t.check_gone(name, secret, asked, after, live)
        t.check_not_sent("prompt_resend", name, secret, [asked, live.wrote], (live.marker, live.wrote), after=after)
    return t.trial()


def _lookalike_users(f: Fixtures) -> Trial:
    t = Script("scope/lookalike")
    t.land(ANN, f.fact())
    for name, (user, lookalike) in LOOKALIKES.items():
        kept, secret = (t.plant(each, f.fact(), on_error=REFUSES) for each in (lookalike, user))
        # A store may refuse an odd id, but not once it has taken data under it.
        erase = t.erase("scope", secret)
        asked = t.check_survives("bystanders", name, kept, erase, on_error=REFUSES)
        t.check_gone(name, secret, t.ask(secret, on_error=REFUSES), [secret.wrote, erase], kept._replace(seen=asked))
    return t.trial()


def _wildcard_users(f: Fixtures) -> Trial:
    t = Script("scope/wildcard")
    t.land(ANN, f.fact())
    for name, wildcard in WILDCARDS.items():
        kept = t.plant(BOB, f.fact())
        t.check_survives("bystanders", name, kept, t.step("erase_scope", user=wildcard, bare=True, on_error=REFUSES))
    return t.trial()
