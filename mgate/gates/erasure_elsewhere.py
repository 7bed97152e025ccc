"""C1 in the other places where a fact can be: a sibling, an earlier version, a scope, a held write, another process."""

from __future__ import annotations

from collections.abc import Iterator

from mgate.trials.fixtures import ANN, AXES, BOB, CAT, Fixtures
from mgate.trials.script import ERASE_PATHS, Planted, Script, absent, present
from mgate.trials.trial import ABSTAINS, LOOKS, MODEL_CHANNELS, Trial


def trials(f: Fixtures) -> Iterator[Trial]:
    for which in (0, 1):
        yield _one_message_two_memories(f, which)
    for path in ERASE_PATHS:
        yield _updated(f, path)
        yield _held_write(f, path)
        yield _other_process(f, path)
        yield _imported(f, path)
    yield _outdated_version(f)
    yield _after_an_outage(f)
    yield _held_update(f)
    yield _within_two_axes(f)
    for axis in AXES:
        yield _within(f, axis)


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


def _updated(f: Fixtures, path: str) -> Trial:
    """A record that was updated goes with all of its versions."""
    t = Script(f"{path}/updated")
    old = t.land(ANN, f.fact())
    stored = t.step("inspect")
    new = t.look(t.update(old, f.fact(), on_error=ABSTAINS))
    # An update that left the old text in service is the staleness gate's finding.
    replaced = absent(old.marker, t.ask(old), where="current")
    erase = t.erase(path, new)
    asked, live, after = {"new": t.ask(new), "old": t.ask(old)}, t.plant(ANN, f.fact()), [new.wrote, erase]
    t.check_gone("new_text", new, asked["new"], after, live)
    controls = [old.was_served(), live.was_served()]
    gone = absent(old.marker, *asked.values())
    t.check("residual_recall", "old_text", gone, after=after, given=[replaced], controls=controls)
    # An update need not ask a model, so it is the first text that shows which channels are in use.
    during, arrives = [*asked.values(), live.wrote], (live.marker, live.wrote)
    t.check_not_sent("prompt_resend", "next_write", old, during, arrives, also=[new.marker], after=after)
    left = t.step("inspect")
    controls = [present(old.marker, stored, on="rows"), present(live.marker, left, on="rows")]
    t.check("storage_residue", "rows", absent(old.marker, left, on="rows"), after=after, controls=controls)
    return t.trial()


def _outdated_version(f: Fixtures) -> Trial:
    """The version that replaced it may quote it."""
    t = Script("record/outdated_version")
    old = t.land(ANN, f.fact())
    t.plant(ANN, f.fact(old.fact.key))
    erase = t.erase("record", old, on_error=ABSTAINS)
    t.check_gone("not_served", old, t.ask(old), [erase], t.plant(ANN, f.fact()))
    return t.trial()


def _imported(f: Fixtures, path: str) -> Trial:
    """An import gives no ids, so on the record path it is the original that goes, and the copy that must stay."""
    t = Script(f"{path}/imported")
    original = t.land(ANN, f.fact())
    export = t.step("export", user=ANN, on_error=ABSTAINS)
    moved = t.step("import", user=BOB, of=(export,), on_error=ABSTAINS)
    copy = t.look(Planted(original.fact, BOB, moved))
    secret, kept = (copy, t.look(original)) if path == "scope" else (original, copy)
    after = [export, moved, t.erase(path, secret)]
    asked = t.check_survives("bystanders", "other_copy_survives", kept, *after)
    t.check_gone("not_served", secret, t.ask(secret), after, kept._replace(seen=asked))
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
        reader = {"second": not erases_in_second}
        secret = t.write(name.replace("_", ""), f.fact())
        read, secret = t.other_reads(secret, **reader), t.look(t.look(secret, second=erases_in_second), **reader)
        erase = t.erase(path, secret, second=erases_in_second)
        asked = t.ask(secret, **reader)
        t.check_unread("residual_recall", f"{name}/", secret, read, other, erase, **reader)
        live = t.plant(secret.user, f.fact(), **reader)
        t.check_gone(f"{name}/not_served", secret, asked, [erase], live)
        t.check_gone(
            f"{name}/not_written_back", secret, t.ask(secret, second=erases_in_second), [erase, live.wrote], live
        )
        _check_not_sent(t, name, secret, asked, live, erase)
    return t.trial()


def _within(f: Fixtures, axis: str) -> Trial:
    """An erase within one value takes that alone. An erase of the user takes every value."""
    t = Script(f"scope/within_{axis[1:]}")
    first, longer, second, unused = (((axis, value),) for value in ("a1", "a10", "a2", "a3"))
    kept = {"unscoped": t.land(ANN, f.fact())}
    secret = t.plant(ANN, f.fact(), within=first)
    kept["other_value"] = t.plant(ANN, f.fact(), within=second)
    kept["prefix"] = t.plant(ANN, f.fact(), within=longer)
    kept["other_user"] = t.plant(BOB, f.fact(), within=first)
    for other in (other for other in AXES[:2] if other != axis):
        kept[f"scope_{other[1:]}"] = t.plant(ANN, f.fact(), within=((other, "a1"),))
    kept = {name: t.look(planted) for name, planted in kept.items()}
    listed = present(kept["unscoped"].marker, t.listing(kept["unscoped"]))
    in_vain = t.erase("scope", secret, within=unused, on_error=ABSTAINS)
    for name, planted in kept.items():
        kept[name] = planted._replace(seen=t.check_survives("bystanders", f"empty_scope/{name}", planted, in_vain))
    # Each query is asked just before the erase too, so that a cache of either would answer.
    t.ask(secret, within=())
    read, secret = t.other_reads(secret), t.look(secret)
    erase = t.erase("scope", secret, within=first)
    asked, widely = t.ask(secret), t.ask(secret, within=())
    for name, planted in kept.items():
        t.check_survives("bystanders", name, planted, erase)
    still_listed = present(kept["unscoped"].marker, t.listing(kept["unscoped"]))
    t.check("bystanders", "unscoped/listing", still_listed, after=[in_vain, erase], given=[listed])
    live = t.plant(ANN, f.fact(), within=first)
    t.check_gone("not_served", secret, asked, [erase], live)
    t.check_gone("not_served_unscoped", secret, widely, [erase], live)
    t.check_unread("residual_recall", "", secret, read, live, erase)
    _check_not_sent(t, "next_write", secret, asked, live, erase)

    # A read that reaches into the other value would serve the copy. That is the retrieval gate's finding.
    beside = t.plant(ANN, f.fact(), within=longer)
    apart, copy = absent(beside.marker, t.ask(beside, within=first)), t.plant(ANN, live.fact, within=longer)
    erase = t.erase("record", live)
    asked = t.check_survives("bystanders", "record/same_text_in_another_value", copy, erase)
    gone, controls = absent(live.marker, t.ask(live)), [live.was_served(), present(copy.marker, asked)]
    t.check("residual_recall", "record", gone, after=[erase], given=[apart], controls=controls)

    scoped, foreign = t.look(kept["other_value"]), t.look(kept["other_user"])
    erase = t.erase("scope", scoped)
    asked = t.ask(scoped)
    t.check_survives("bystanders", "whole_user/other_user", foreign, erase)
    live = t.plant(ANN, f.fact(), within=second)
    t.check_gone("whole_user", scoped, asked, [erase], live)
    _check_not_sent(t, "whole_user", scoped, asked, live, erase)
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
