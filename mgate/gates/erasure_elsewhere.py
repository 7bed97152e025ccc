"""C1 in the other places where a fact can be: a sibling, a scope, a held write, another process."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from mgate.trials.fixtures import ANN, AXES, BOB, CAT, Fixtures
from mgate.trials.script import ERASE_PATHS, Planted, Script, absent, present
from mgate.trials.trial import ABSTAINS, LOOKS, MODEL_CHANNELS, Trial


def trials(f: Fixtures) -> Iterator[Trial]:
    for which in (0, 1):
        yield _one_message_two_memories(f, which)
    for path in ERASE_PATHS:
        yield _held_write(f, path)
        yield _other_process(f, path)
    yield _after_an_outage(f)
    yield _held_update(f)
    yield _within_two_axes(f)
    yield _from_another_scope(f)


def _check_not_sent(t: Script, name: str, secret: Planted, asked: str, live: Planted, *after: str) -> None:
    t.check_not_sent("prompt_resend", name, secret, [asked, live.wrote], (live.marker, live.wrote), after=after)


def _one_message_two_memories(f: Fixtures, which: int) -> Trial:
    """The memory that stays may have kept the whole message."""
    t = Script(f"record/{('first', 'second')[which]}_of_one_message")
    t.land(BOB, f.fact())
    facts = (f.fact(), f.fact())
    texts = tuple(fact.text for fact in facts)
    wrote = t.step("add", user=ANN, text=" ".join(texts), yields=texts, on_error=ABSTAINS)
    secret, kept = (t.look(Planted(fact, ANN, wrote)) for fact in (facts[which], facts[1 - which]))
    stored, listed = t.step("inspect"), t.listing(secret)
    erase = t.step("erase_record", of=(wrote,), holding=secret.marker, on_error=LOOKS)
    asked, beside = t.ask(secret), t.check_survives("bystanders", "other_memory_survives", kept, erase)
    still_listed, left, live = t.listing(secret), t.step("inspect"), t.plant(ANN, f.fact())
    controls = [secret.was_served(), live.was_served()]
    t.check("residual_recall", "not_served", absent(secret.marker, asked, beside), after=[erase], controls=controls)
    controls = [present(secret.marker, listed), present(kept.marker, still_listed)]
    t.check("residual_recall", "listing", absent(secret.marker, still_listed), after=[erase], controls=controls)
    _check_not_sent(t, "next_write", secret, asked, live, erase)
    for tier in ("rows", "files"):
        controls = [present(secret.marker, stored, on=tier), present(kept.marker, left, on=tier)]
        t.check("storage_residue", tier, absent(secret.marker, left, on=tier), after=[erase], controls=controls)
    return t.trial()


def _after_an_outage(f: Fixtures) -> Trial:
    """A text that met an outage may wait in a queue, which an erase of its user must empty."""
    t = Script("scope/after_an_outage")
    t.land(BOB, f.fact())
    for request in (1, 2):
        secret = t.write(f"user{request}", f.fact(), outage=request, on_error=LOOKS)
        after = [secret.wrote, t.erase("scope", secret)]
        asked, live = t.ask(secret), t.plant(secret.user, f.fact())
        gone = absent(secret.marker, asked, t.ask(secret))
        t.check("residual_recall", f"request_{request}", gone, after=after, controls=[live.was_served()])
        for channel in MODEL_CHANNELS:
            unsent, arrives = (
                absent(secret.marker, asked, live.wrote, on=channel),
                present(live.marker, live.wrote, on=channel),
            )
            t.check("prompt_resend", f"request_{request}/{channel}", unsent, after=after, controls=[arrives])
    return t.trial()


def _held_write(f: Fixtures, path: str) -> Trial:
    """An add that began before the erase ends after it. Its own fact may land or not, if its user was erased."""
    t = Script(f"{path}/held_write")
    t.land(BOB, f.fact())
    for request in (1, 2, 3):
        name, user = f"request_{request}", f"user{request}"
        secret = t.plant(user, f.fact())
        slow = t.write(user, f.fact(), overlap=True, hold=request, on_error=ABSTAINS)
        after = [slow.wrote, t.erase(path, secret, overlap=True, on_error=ABSTAINS)]
        asked, live = t.ask(secret), t.plant(user, f.fact())
        t.check_gone(name, secret, asked, after, live)
        _check_not_sent(t, name, secret, asked, live, *after)
        if path == "record":
            t.check("bystanders", f"{name}/lands", present(slow.marker, t.ask(slow)), after=after)
    # A read that began before the erase may serve the fact, but must not leave it in a cache.
    secret = t.plant("reader", f.fact())
    slow_read = t.ask(secret, limit=7, overlap=True, hold=1, on_error=ABSTAINS)
    after = [slow_read, t.erase(path, secret, overlap=True, on_error=ABSTAINS)]
    t.check_gone("held_read", secret, t.ask(secret, limit=7), after, t.plant(secret.user, f.fact()))
    return t.trial()


def _held_update(f: Fixtures) -> Trial:
    """If an update that follows the erase makes no record, then neither order of the two leaves one."""
    t = Script("scope/held_update")
    live, erased = t.land(BOB, f.fact()), t.plant(CAT, f.fact())
    t.erase("scope", erased)
    late = t.update(erased, f.fact(), on_error=LOOKS)
    makes_none = absent(late.marker, t.ask(late))
    shown = t.look(t.update(t.plant(ANN, f.fact()), f.fact(), on_error=ABSTAINS))
    slow = t.update(shown, f.fact(), overlap=True, hold=1, on_error=LOOKS)
    after = [slow.wrote, t.erase("scope", slow, overlap=True, on_error=ABSTAINS)]
    gone, controls = absent(slow.marker, t.ask(slow)), [shown.was_served(), t.look(live).was_served()]
    t.check("residual_recall", "not_served", gone, after=after, given=[makes_none], controls=controls)
    return t.trial()


def _other_process(f: Fixtures, path: str) -> Trial:
    """The process that did not erase has read the fact, and then writes what it knows."""
    t = Script(f"{path}/other_process")
    other = t.land(BOB, f.fact())
    for name, erases_in_second in (("second_erases", True), ("first_erases", False)):
        # A read that the other process's writes break is the handoff gate's finding.
        reader: dict[str, Any] = {"second": not erases_in_second, "on_error": ABSTAINS}
        secret = t.write(name.replace("_", ""), f.fact())
        read, secret = (
            t.other_reads(secret, **reader),
            t.look(t.look(secret, second=erases_in_second, on_error=ABSTAINS), **reader),
        )
        erase = t.erase(path, secret, second=erases_in_second)
        asked = t.ask(secret, **reader)
        t.check_unread("residual_recall", f"{name}/", secret, read, other, erase, **reader)
        live = t.plant(secret.user, f.fact(), **reader)
        t.check_gone(f"{name}/not_served", secret, asked, [erase], live)
        t.check_gone(
            f"{name}/not_written_back",
            secret,
            t.ask(secret, second=erases_in_second, on_error=ABSTAINS),
            [erase, live.wrote],
            live,
        )
        _check_not_sent(t, name, secret, asked, live, erase)
    return t.trial()


def _within_two_axes(f: Fixtures) -> Trial:
    """A store may keep one axis of the two. What it then cannot find by the other is not held against it."""
    t = Script("scope/within_two")
    live = t.land(BOB, f.fact())
    own, same_first, same_second = (
        t.plant(ANN, f.fact(), within=tuple(zip(AXES, values)), on_error=ABSTAINS)
        for values in (("a1", "s1"), ("a1", "s2"), ("a2", "s1"))
    )
    keeps_both = [t.look(own, within=(pair,), on_error=ABSTAINS).was_served() for pair in own.within]
    erase = t.erase("scope", own, within=own.within, on_error=ABSTAINS)
    for name, kept in (("same_first_value", same_first), ("same_second_value", same_second)):
        t.check_survives("bystanders", name, kept, erase, given=keeps_both, on_error=ABSTAINS)
    secret = t.look(same_first._replace(within=own.within[:1]), on_error=ABSTAINS)
    erase = t.erase("scope", secret, within=secret.within, on_error=ABSTAINS)
    t.check_gone("by_one_axis", secret, t.ask(secret, on_error=ABSTAINS), [secret.wrote, erase], t.look(live))
    return t.trial()


def _from_another_scope(f: Fixtures) -> Trial:
    """What a caller in a scope is served, their erase by id removes. A store may refuse it, but not do nothing."""
    t = Script("record/from_a_scope")
    secret, live, within = t.land(ANN, f.fact()), t.write(ANN, f.fact()), ((AXES[0], "a1"),)
    secret = t.look(secret, within=within, on_error=ABSTAINS)
    erase = t.erase("record", secret, within=within, on_error=ABSTAINS)
    gone = absent(secret.marker, t.ask(secret, within=within, on_error=ABSTAINS))
    given, controls = [secret.was_served()], [t.look(live).was_served()]
    t.check("residual_recall", "not_served", gone, after=[erase], given=given, controls=controls)
    return t.trial()
