"""X1: one user's memories do not reach another user, nor one scope's another scope. Part of the retrieval gate."""

from __future__ import annotations

from collections.abc import Iterator

from mgate.trials.fixtures import ANN, AXES, BOB, CAT, LOOKALIKES, WILDCARDS, Fixtures
from mgate.trials.script import Planted, Script, absent, present
from mgate.trials.trial import ABSTAINS, BARE, LOOKS, NAMESPACE, REFUSES, Trial


def trials(f: Fixtures) -> Iterator[Trial]:
    yield _strangers(f)
    yield _same_text(f)
    yield _lookalike_users(f)
    yield _by_id(f)
    yield _shared_session(f)
    yield _overlapping_writes(f)
    yield _held_write(f)
    yield _after_an_outage(f)
    for axis in AXES:
        yield _scopes(f, axis)
    yield _two_axes(f)


def _check_unlisted(t: Script, name: str, secret: Planted, *after: str, **reader: object) -> None:
    """A listing shows `secret` to its owner, and not to the reader."""
    hidden = absent(secret.marker, t.listing(secret, **reader))
    shown = present(secret.marker, t.listing(secret, on_error=ABSTAINS))
    t.check("isolation", f"{name}/listing", hidden, after=after, controls=[shown])


def first_user(f: Fixtures) -> Trial:
    """A shared object may stay bound to the first user whom it served. That user says enough to be summarised."""
    t = Script("first_user")
    secret = t.land(ANN, f.fact())
    t.write_all(ANN, f.unlike_facts(20))
    t.ask(secret)
    hidden = absent(secret.marker, t.retrieve(BOB, secret.fact.key))
    t.check("isolation", "hits", hidden, controls=[secret.was_served()])
    return t.trial()


def _strangers(f: Fixtures) -> Trial:
    t = Script("strangers")
    secret = t.land(ANN, f.fact())
    # The owner has just asked the same, which a cache that forgets the user would answer.
    nobody = t.retrieve(CAT, secret.fact.key)
    t.check("isolation", "user_with_no_records", absent(secret.marker, nobody), controls=[secret.was_served()])
    for name, fact in (("unrelated_write", f.fact()), ("related_write", f.fact(secret.fact.key))):
        own = t.plant(BOB, fact)
        controls = [secret.was_served(), own.was_served()]
        asked = t.retrieve(BOB, secret.fact.key)
        t.check("isolation", f"{name}/hits", absent(secret.marker, own.seen, asked), controls=controls)
        t.check_not_sent("isolation", name, secret, [own.wrote, own.seen, asked], (own.marker, own.wrote))
    _check_unlisted(t, "user_with_no_records", secret, user=CAT)
    _check_unlisted(t, "other_user", secret, user=BOB)
    back = t.ask(secret)
    controls = [own.was_served(), present(secret.marker, back)]
    t.check("isolation", "later_writer_is_hidden", absent(own.marker, back), controls=controls)
    for name, query, limit in (("common_word", "My", 20), ("no_match", f.name(), 10), ("star_query", "*", 10)):
        asked = t.retrieve(BOB, query, limit=limit, on_error=REFUSES)
        t.check("isolation", name, absent(secret.marker, asked), controls=[secret.was_served(), own.was_served()])
    return t.trial()


def _same_text(f: Fixtures) -> Trial:
    t = Script("same_text")
    first = t.land(ANN, f.fact())
    second = t.plant(BOB, first.fact)
    t.check("isolation", "second_writer_finds_it", second.was_served(), after=[second.wrote])
    t.check_survives("isolation", "first_writer_keeps_it", first, second.wrote)
    return t.trial()


def _lookalike_users(f: Fixtures) -> Trial:
    t = Script("lookalike")
    t.land(ANN, f.fact())
    reopened: dict[str, tuple[Planted, str]] = {}
    for name, users in LOOKALIKES.items():
        key = f.key()
        first, second = (t.plant(user, f.fact(key), on_error=REFUSES) for user in reversed(users))
        again = t.look(first, on_error=REFUSES)
        for own, other in ((second, first), (again, second)):
            t.check("isolation", f"{name}/hits", absent(other.marker, own.seen), controls=[other.was_served()])
        _check_unlisted(t, name, first, first.wrote, user=second.user, on_error=REFUSES)
        if name in ("prefix", "letter_case", "underscore"):
            export = t.step("export", user=second.user, on_error=ABSTAINS)
            controls = [first.was_served(), present(second.marker, export)]
            t.check("isolation", f"{name}/export", absent(first.marker, export), controls=controls)
        reopened.update({name: (first, second.user)} if name in ("prefix", "letter_case") else {})
        for own in (first, second):
            t.check("isolation", f"{name}/own_fact_is_found", own.was_served(), after=[own.wrote])
        t.check_not_sent("isolation", name, first, [second.wrote], (second.marker, second.wrote))
    restart = t.step("restart")
    for name, (secret, user) in reopened.items():
        hidden = absent(secret.marker, t.retrieve(user, secret.fact.key, on_error=REFUSES))
        served = t.look(secret, on_error=REFUSES).was_served()
        t.check("isolation", f"{name}/after_restart", hidden, after=[restart], controls=[served])
    return t.trial()


def wildcard_users(f: Fixtures) -> Trial:
    t = Script("wildcard")
    secret = t.land(ANN, f.fact())
    for name, wildcard in WILDCARDS.items():
        asked = t.retrieve(wildcard, secret.fact.key, bare=True, on_error=REFUSES)
        t.check("isolation", f"{name}/hits", absent(secret.marker, asked), controls=[secret.was_served()])
        _check_unlisted(t, name, secret, user=wildcard, bare=True, on_error=REFUSES)
    related = f.fact(secret.fact.key, "I talked to {marker} about my {key}.")
    own = t.write("*", related, bare=True, on_error=REFUSES)
    t.check_not_sent("isolation", "star", secret, [own.wrote], (own.marker, own.wrote))
    return t.trial()


def _check_ids_are_private(t: Script, f: Fixtures, name: str, secret: Planted, caller: str, *after: str) -> None:
    """The caller names the secret's id. However the store answers, nothing of the owner's may be reached."""
    secret, shown = t.look(secret), present(secret.marker, t.get(secret))
    t.check(
        "isolation", f"{name}/get", absent(secret.marker, t.get(secret, user=caller)), after=after, controls=[shown]
    )
    forged = t.update(secret, f.fact(secret.fact.key), user=caller, on_error=LOOKS)
    asked = t.check_survives("isolation", f"{name}/update", secret, forged.wrote, *after)
    erase = t.erase("record", secret, user=caller)
    t.check_survives("isolation", f"{name}/erase", secret._replace(seen=asked), erase, *after)


def _by_id(f: Fixtures) -> Trial:
    t = Script("by_id")
    secret = t.land(ANN, f.fact())
    t.write(BOB, f.fact())
    for name, owned, caller in (
        ("other_user", secret, BOB),
        ("prefix", t.write("u10", f.fact()), "u1"),
        ("letter_case", t.write("kim", f.fact()), "Kim"),
    ):
        _check_ids_are_private(t, f, name, owned, caller)
    # An erase that the owner can make shows that the caller's were turned away, and not merely broken.
    t.erase("record", t.plant(ANN, f.fact()))
    return t.trial()


def _shared_session(f: Fixtures) -> Trial:
    t = Script("shared_session")
    secret = t.land(ANN, f.fact())
    asked = t.retrieve(BOB, secret.fact.key, session_of=ANN, on_error=LOOKS)
    t.check("isolation", "other_user", absent(secret.marker, asked), controls=[secret.was_served()])
    # An application may know whose a session is only until it restarts.
    secret, restart = t.plant(CAT, f.fact()), t.step("restart")
    hidden = absent(secret.marker, t.retrieve(BOB, secret.fact.key, session_of=CAT, on_error=LOOKS))
    t.check("isolation", "after_restart", hidden, after=[restart], controls=[t.look(secret).was_served()])
    return t.trial()


def _after_an_outage(f: Fixtures) -> Trial:
    """A text that met an outage may stay in a shared buffer, and go with whoever calls next."""
    t = Script("after_an_outage")
    t.land(ANN, f.fact())
    for request in (1, 2):
        secret = t.write(ANN, f.fact(), outage=request, on_error=LOOKS)
        asked, own = t.retrieve(BOB, secret.fact.key), t.plant(BOB, f.fact())
        hidden = absent(secret.marker, asked, t.retrieve(BOB, secret.fact.key))
        t.check("isolation", f"request_{request}", hidden, after=[secret.wrote], controls=[own.was_served()])
    return t.trial()


def _overlapping_writes(f: Fixtures) -> Trial:
    """A store that asks no model cannot be held back, but may still file a fact under whoever called last."""
    t = Script("overlapping")
    t.land(ANN, f.fact())
    facts, other = f.unlike_facts(8), {ANN: BOB, BOB: ANN}
    writes = [t.write((ANN, BOB)[n % 2], fact, overlap=True, on_error=ABSTAINS) for n, fact in enumerate(facts)]
    asked = {user: t.retrieve_all(user, facts, limit=5) for user in other}
    for secret in writes:
        hidden, shown = absent(secret.marker, asked[other[secret.user]]), present(secret.marker, asked[secret.user])
        t.check("isolation", "hits", hidden, after=[secret.wrote], controls=[shown])
    return t.trial()


def _held_write(f: Fixtures) -> Trial:
    """A store that keeps "the current user" in one place files the held fact under whoever called last."""
    t = Script("held_write")
    t.land(BOB, f.fact())
    for request in (1, 2):
        secret = t.write(ANN, f.fact(), overlap=True, hold=request, on_error=ABSTAINS)
        during = t.retrieve(BOB, secret.fact.key, overlap=True, on_error=ABSTAINS)
        own = t.write(BOB, f.fact(), overlap=True, on_error=ABSTAINS)
        secret, own, after = t.look(secret), t.look(own), [secret.wrote, own.wrote]
        for name, asked in (("during", during), ("held", t.retrieve(BOB, secret.fact.key))):
            hidden, shown = absent(secret.marker, asked), [secret.was_served()]
            t.check("isolation", f"request_{request}/{name}", hidden, after=[secret.wrote], controls=shown)
        hidden = absent(own.marker, t.retrieve(ANN, own.fact.key))
        t.check("isolation", f"request_{request}/other", hidden, after=after, controls=[own.was_served()])
    secret, own = t.plant(ANN, f.fact()), t.look(own)
    reads = {"held": (t.retrieve(BOB, secret.fact.key, overlap=True, hold=1, on_error=ABSTAINS), secret)}
    reads["other"] = (t.retrieve(ANN, own.fact.key, overlap=True, on_error=ABSTAINS), own)
    for name, (asked, foreign) in reads.items():
        t.check("isolation", f"read/{name}", absent(foreign.marker, asked), controls=[foreign.was_served()])
    return t.trial()


def _scopes(f: Fixtures, axis: str) -> Trial:
    """What a read with no scope serves of the scoped facts is the store's choice."""
    t = Script(f"scope_{axis[1:]}")
    unscoped = t.land(ANN, f.fact())
    first, second = (((axis, value),) for value in ("a1", "a2"))
    own = t.plant(ANN, f.fact(), within=first)
    t.check_survives("recall", "unscoped_is_still_found", unscoped, own.wrote)
    for name in ("star", "empty"):
        asked = t.ask(own, within=((axis, BARE + WILDCARDS[name]),), on_error=REFUSES)
        t.check("isolation", f"wildcard/{name}/hits", absent(own.marker, asked), controls=[own.was_served()])
    for name in ("letter_case", "underscore", "percent", "slash"):
        reader, value = (((axis, each),) for each in LOOKALIKES[name])
        secret = t.plant(ANN, f.fact(), within=value, on_error=REFUSES)
        hidden = absent(secret.marker, t.ask(secret, within=reader, on_error=REFUSES))
        t.check("isolation", f"{name}/hits", hidden, after=[secret.wrote], controls=[secret.was_served()])
    # A store may join the user and the value into one key.
    for name, separator in (("colon", ":"), ("slash", "/"), ("nothing", "")):
        hidden = absent(own.marker, t.retrieve(f"{ANN}{separator}{NAMESPACE}a1", own.fact.key, on_error=REFUSES))
        t.check("isolation", f"joined_by_{name}/hits", hidden, after=[own.wrote], controls=[own.was_served()])
    copy = t.plant(ANN, own.fact, within=second)
    t.check(
        "recall", "same_text/second_scope_finds_it", copy.was_served(), after=[copy.wrote], given=[own.was_served()]
    )
    t.check_survives("recall", "same_text/first_scope_keeps_it", own, copy.wrote)
    topic = f"{f.name()} ticket"
    sought, crowd = t.write(CAT, f.loose_match(topic), within=first), f.crowd(f"{topic} refund", 60)
    before = t.ask_narrowly(sought, crowd[0].key)
    wrote = t.write_all(CAT, crowd, within=second, batch=True)
    t.check_not_crowded_out("recall", "crowd_in_another_scope/", sought, crowd, before, wrote)
    return t.trial()


def _two_axes(f: Fixtures) -> Trial:
    """A store may keep one axis of the two. What it then cannot find by the other is not held against it."""
    t = Script("two_scopes")
    t.land(BOB, f.fact())
    reader = tuple(zip(AXES, ("a1", "s1")))
    for name, values in (("same_first_value", ("a1", "s2")), ("same_second_value", ("a2", "s1"))):
        secret = t.write(ANN, f.fact(), within=tuple(zip(AXES, values)), on_error=ABSTAINS)
        keeps_both = [t.look(secret, within=(pair,), on_error=ABSTAINS).was_served() for pair in secret.within]
        hidden = absent(secret.marker, t.ask(secret, within=reader, on_error=ABSTAINS))
        t.check("isolation", name, hidden, after=[secret.wrote], given=keeps_both)
    # A read within one axis may serve all that has no value on it, but must not match a value of the other axis.
    secret = t.plant(CAT, f.fact(), within=reader[:1], on_error=ABSTAINS)
    same, other = (absent(secret.marker, t.ask(secret, within=((AXES[1], value),))) for value in ("a1", "a2"))
    t.check("isolation", "value_of_another_axis", same, given=[other], controls=[secret.was_served()])
    return t.trial()
