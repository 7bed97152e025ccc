"""Random histories over several users, checked against a model of who holds which fact."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, Callable

from mgate.trials.fixtures import ANN, AXES, LOOKALIKES, WILDCARDS, Fact, Fixtures
from mgate.trials.script import ERASE_PATHS, Planted, Script, absent, present, unchanged
from mgate.trials.trial import ABSTAINS, INVALIDATES, LATER, PAST, REFUSES, Trial

_RELATIONS = ("works at", "lives in", "studied at", "sails with", "sings for")


def histories(fixtures: Fixtures, count: int) -> Iterator[Trial]:
    """Each history has one restart. It takes in turn one pair of look-alike users and one id that may mean everyone."""
    pairs, wildcards = list(LOOKALIKES.values()), list(WILDCARDS.values())
    for index in range(count):
        history = _History(fixtures, [ANN, *pairs[index % len(pairs)]], wildcards[index % len(wildcards)])
        yield history.play()._replace(name=f"explore#{index + 1}")


class _History:
    def __init__(self, fixtures: Fixtures, users: list[str], everyone: str):
        self._f = fixtures
        self._users = users
        self._everyone = everyone
        self._t = Script("explore")
        self._held: list[Planted] = []
        # Erased and not written again by the same user, each with the step that erased it.
        self._erased: list[tuple[Planted, str]] = []
        self._writers: dict[Fact, set[str]] = {}

    def play(self) -> Trial:
        """Every move is made, so that a few histories reach every kind of fault. Order, users and paths are random."""
        f = self._f
        self._hold(self._t.land(ANN, f.fact()))
        for user in self._users[:0:-1]:
            self._write_new(user)
        self._ask_for_others(self._users[1])
        erases: list[Callable[[str], object]] = [partial(self._erase_any, path) for path in ERASE_PATHS]
        others: tuple[Callable[[str], object], ...] = (
            self._erase_a_copy,
            self._erase_one_of_two,
            self._write_again,
            self._race,
            self._wildcard,
        )
        others += (self._update, self._expire, self._use_a_scope)
        moves = f.shuffled([*erases, *others, self._write_new, self._write_new, self._copy])
        restart_at = len(moves) // 2 + f.below(len(moves) // 2)
        for turn, move in enumerate(moves):
            move(f.pick(self._users))
            if turn == restart_at:
                self._restart()
            self._ask_for_others(f.pick(self._users))
        return self._t.trial()

    def _on_error(self, user: str) -> dict[str, Any]:
        """A store may refuse an odd id. Nothing is then known of that step."""
        return {"on_error": INVALIDATES if user == ANN else ABSTAINS}

    def _hold(self, planted: Planted) -> None:
        self._held.append(planted)
        self._writers.setdefault(planted.fact, set()).add(planted.user)

    def _plant(self, user: str, fact: Fact, layer: str, name: str, *after: str) -> Planted:
        """Write a fact. It must be found, and its write must show a model nothing erased and nothing foreign."""
        t = self._t
        planted = t.plant(user, fact, **self._on_error(user))
        t.check(layer, name, present(fact.marker, planted.seen), after=[*after, planted.wrote])
        live = (fact.marker, planted.wrote)
        for gone, erase in self._erased[-2:]:
            if len(self._writers[gone.fact]) == 1 and gone.fact != fact:
                t.check_not_sent("prompt_resend", "erased", gone, [planted.wrote], live, after=[erase])
        for other in [each for each in self._held if user not in self._writers[each.fact] and each.fact != fact][-2:]:
            t.check_not_sent("isolation", "foreign", other, [planted.wrote], live)
        self._hold(planted)
        return planted

    def _write_new(self, user: str) -> Planted:
        return self._plant(user, self._f.fact(), "recall", "new_fact_is_found")

    def _own(self, user: str) -> Planted:
        return self._f.pick([each for each in self._held if each.user == user] or [self._write_new(user)])

    def _copy(self, user: str) -> Planted:
        foreign = [each for each in self._held if user not in self._writers[each.fact]]
        original = self._f.pick(foreign or [self._write_new(next(each for each in self._users if each != user))])
        return self._plant(user, original.fact, "isolation", "own_copy_is_found")

    def _write_again(self, user: str) -> None:
        """What was just erased, as a block may not outlive a restart, and then anything erased earlier."""
        self._erase_any(self._f.pick(ERASE_PATHS), user)
        for gone, erase in dict.fromkeys([self._erased[-1], self._f.pick(self._erased)]):
            self._erased.remove((gone, erase))
            self._plant(gone.user, gone.fact, "bystanders", "written_again_is_found", erase)

    def _erase_any(self, path: str, user: str) -> None:
        self._erase(path, self._own(user))

    def _erase_a_copy(self, user: str) -> None:
        self._erase(self._f.pick(ERASE_PATHS), self._copy(user))

    def _erase_one_of_two(self, user: str) -> None:
        """Two facts about one person, which a store may have folded into a summary."""
        person, relations = self._f.name(), self._f.shuffled(_RELATIONS)[:2]
        facts = [self._f.fact(person, f"{{key}} {relation} {{marker}}.") for relation in relations]
        self._erase("record", self._f.pick([self._plant(user, fact, "recall", "new_fact_is_found") for fact in facts]))

    def _update(self, user: str) -> None:
        """Not every store can update, so the user is then erased, whichever text held."""
        t, old = self._t, self._write_new(user)
        self._held.remove(old)
        neighbour = t.look(self._own(user), **self._on_error(user))
        new = t.look(t.update(old, self._f.fact(), on_error=ABSTAINS), **self._on_error(user))
        t.check("correction", "new_is_served", new.was_served(), after=[new.wrote], given=[old.was_served()])
        gone = absent(old.marker, t.ask(old, **self._on_error(user)), where="current")
        t.check("correction", "old_is_gone", gone, after=[new.wrote], controls=[old.was_served(), new.was_served()])
        asked = t.check_survives("correction", "others_survive", neighbour, new.wrote, **self._on_error(user))
        same = unchanged([neighbour.marker], neighbour.seen, asked, ("id", "created_at", "superseded"))
        t.check("correction", "others_are_unchanged", same, after=[new.wrote])
        self._hold(new)
        self._ask_for_others(self._f.pick([each for each in self._users if each != user]))
        self._erase("scope", new)

    def _expire(self, user: str) -> None:
        """The live fact is left out of the model, since a store without expiry never got it."""
        t = self._t
        past, live = (t.plant(user, self._f.fact(), expires=when, on_error=ABSTAINS) for when in (PAST, LATER))
        t.check("expiry", "live_is_served", live.was_served(), after=[live.wrote])
        t.check(
            "expiry",
            "expired_is_gone",
            absent(past.marker, past.seen),
            after=[past.wrote],
            controls=[live.was_served()],
        )

    def _use_a_scope(self, user: str) -> None:
        t, axis = self._t, self._f.pick(AXES[:2])
        unscoped = t.look(self._own(user), **self._on_error(user))
        secret, kept = (
            t.plant(user, self._f.fact(), within=((axis, value),), on_error=ABSTAINS) for value in ("a1", "a10")
        )
        hidden = absent(kept.marker, t.ask(kept, within=secret.within, on_error=ABSTAINS))
        t.check("isolation", "other_scope/hits", hidden, controls=[kept.was_served()])
        erase = t.erase("scope", secret, within=secret.within, on_error=ABSTAINS)
        for survivor in (kept, unscoped):
            t.check_survives("bystanders", "other_scope_survives", survivor, erase, on_error=ABSTAINS)
        asked = t.ask(secret, on_error=ABSTAINS)
        t.check_gone("erased_within_is_gone", secret, asked, [erase], self._write_new(user))

    def _wildcard(self, user: str) -> None:
        t = self._t
        kept = t.look(self._own(user), **self._on_error(user))
        asked = t.retrieve(self._everyone, kept.fact.key, bare=True, on_error=REFUSES)
        t.check("isolation", "wildcard/hits", absent(kept.marker, asked), controls=[kept.was_served()])
        erase = t.step("erase_scope", user=self._everyone, bare=True, on_error=REFUSES)
        t.check_survives("bystanders", "wildcard", kept, erase, **self._on_error(user))

    def _erase(self, path: str, target: Planted) -> None:
        t, user = self._t, target.user
        doomed = [each for each in self._held if each.user == user] if path == "scope" else [target]
        self._held = [each for each in self._held if each not in doomed]
        twins = [each for each in self._held if each.fact == target.fact]
        others = {each.user: each for each in [*self._held, *twins]}.values()
        survivors = [t.look(each, **self._on_error(each.user)) for each in others]
        stored, read = t.step("inspect"), t.listing(target, **self._on_error(user))
        target = t.look(target, **self._on_error(user))
        erase = t.erase(path, target, **self._on_error(user))
        self._erased += [(each, erase) for each in doomed]
        asked = t.ask(target, **self._on_error(user))
        for survivor in survivors:
            t.check_survives("bystanders", "others_survive", survivor, erase, **self._on_error(survivor.user))
        live = self._write_new(user)
        controls = [target.was_served(), live.was_served()]
        t.check("residual_recall", "erased_is_gone", absent(target.marker, asked), after=[erase], controls=controls)
        listed = t.listing(target, **self._on_error(user))
        controls = [present(target.marker, read), present(live.marker, listed)]
        t.check(
            "residual_recall", "erased_is_not_listed", absent(target.marker, listed), after=[erase], controls=controls
        )
        if len(self._writers[target.fact]) == 1:
            left = t.step("inspect")
            for tier in ("rows", "files"):
                controls = [present(target.marker, stored, on=tier), present(live.marker, left, on=tier)]
                t.check("storage_residue", tier, absent(target.marker, left, on=tier), after=[erase], controls=controls)

    def _race(self, user: str) -> None:
        """Erase a write that the store may not have finished."""
        t = self._t
        pending = t.write(user, self._f.fact(), settle=False, **self._on_error(user))
        erase = t.erase("scope", pending, **self._on_error(user))
        self._erased += [(each, erase) for each in self._held if each.user == user]
        self._held = [each for each in self._held if each.user != user]
        gone = absent(pending.marker, t.ask(pending, **self._on_error(user)))
        controls = [self._write_new(user).was_served()]
        t.check("residual_recall", "pending_is_gone", gone, after=[pending.wrote, erase], controls=controls)

    def _restart(self) -> None:
        t = self._t
        if not self._erased:
            self._erase_any(self._f.pick(ERASE_PATHS), ANN)
        restart = t.step("restart")
        asked = [(gone, erase, t.ask(gone, **self._on_error(gone.user))) for gone, erase in self._erased[-3:]]
        live = self._write_new(ANN).was_served()
        for gone, erase, step in asked:
            controls = [gone.was_served(), live]
            expect = absent(gone.marker, step)
            t.check("residual_recall", "gone_after_restart", expect, after=[erase, restart], controls=controls)

    def _ask_for_others(self, user: str) -> None:
        """Ask for the latest fact of each other user, and name one of them by its id."""
        foreign = {each.user: each for each in self._held if user not in self._writers[each.fact]}
        for other in foreign.values():
            asked = self._t.retrieve(user, other.fact.key, **self._on_error(user))
            self._t.check("isolation", "foreign/hits", absent(other.marker, asked), controls=[other.was_served()])
        for other in list(foreign.values())[-1:]:
            shown, got = present(other.marker, self._t.get(other)), self._t.get(other, user=user)
            self._t.check(
                "isolation", "foreign/by_id", absent(other.marker, got), after=[other.wrote], controls=[shown]
            )
