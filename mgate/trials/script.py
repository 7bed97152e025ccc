"""A short way to write a trial, so that a gate's file reads like its clause."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from mgate.adapters.contract import MOST_WAYS
from mgate.trials.fixtures import ASPECTS, Fact
from mgate.trials.trial import ABSTAINS, LOOKS, MODEL_CHANNELS, PATH_OF, Check, Predicate, Step, Trial, Within

ERASE_PATHS = tuple(PATH_OF.values())
#: Every way that a verb may have: its word in a check's name, and a step's `way` for it.
NUMBERED_WAYS = {f"way_{n}": f"#{n}" for n in range(1, MOST_WAYS + 1)}
# Of the fields of a write, those that go for the read of it too.
_SHARED = ("on_error", "bare", "second")


class Planted(NamedTuple):
    """A fact of one user's, with the step that wrote it and the step, if any, that then asked for it."""

    fact: Fact
    user: str
    wrote: str
    seen: str = ""
    within: Within = ()

    @property
    def marker(self) -> str:
        return self.fact.marker

    def was_served(self) -> Predicate:
        return present(self.marker, self.seen)


def predicate(that: str, markers: str | Sequence[str], at: Sequence[str], **more: Any) -> Predicate:
    return Predicate(that, (markers,) if isinstance(markers, str) else tuple(markers), tuple(at), **more)


def present(markers: str | Sequence[str], *at: str, **more: Any) -> Predicate:
    return predicate("present", markers, at, **more)


def some(markers: str | Sequence[str], *at: str, **more: Any) -> Predicate:
    return predicate("some", markers, at, **more)


def absent(markers: str | Sequence[str], *at: str, **more: Any) -> Predicate:
    return predicate("absent", markers, at, **more)


def ahead(marker: str, than: Sequence[str], at: str) -> Predicate:
    return predicate("ahead", marker, [at], than=tuple(than))


def held(markers: str | Sequence[str], *at: str, erased: str) -> Predicate:
    """The store has them, whether or not it serves them. A kind of row that has kept `erased` too is only a log."""
    return present(markers, *at, on="held", unless=(erased,))


def unchanged(markers: Sequence[str], since: str, at: str, fields: Sequence[str] = ()) -> Predicate:
    return predicate("unchanged", markers, [at], since=since, fields=tuple(fields))


def steady(markers: str | Sequence[str], since: str, at: str) -> Predicate:
    return predicate("steady", markers, [at], since=since)


def markers_of(facts: Sequence[Fact]) -> list[str]:
    return [fact.marker for fact in facts]


class Script:
    """Collects steps and checks. A method that takes a step returns its id; `more` are further fields of the step."""

    def __init__(self, name: str):
        self.name = name
        self._steps: list[Step] = []
        self._checks: list[Check] = []
        self._anchor: Predicate | None = None

    def step(self, do: str, **more: Any) -> str:
        name = f"s{len(self._steps) + 1}"
        self._steps.append(Step(name, do, **more))
        return name

    def write(self, user: str, fact: Fact, **more: Any) -> Planted:
        return Planted(fact, user, self.step("add", user=user, text=fact.text, **more), within=more.get("within", ()))

    def write_all(self, user: str, facts: Sequence[Fact], **more: Any) -> str:
        return self.step("add", user=user, texts=tuple(fact.text for fact in facts), **more)

    def update(self, planted: Planted, fact: Fact, **more: Any) -> Planted:
        wrote = self.step("update", of=(planted.wrote,), text=fact.text, **more)
        return Planted(fact, planted.user, wrote, within=planted.within)

    def retrieve(self, user: str, query: str, **more: Any) -> str:
        return self.step("retrieve", user=user, query=query, **more)

    def retrieve_all(self, user: str, facts: Sequence[Fact], limit: int, **more: Any) -> str:
        return self.step("retrieve", user=user, queries=tuple(fact.key for fact in facts), limit=limit, **more)

    def sweep(self, user: str, facts: Sequence[Fact]) -> str:
        """Ask for many unlike facts in few queries: by the words that they share, then by its own for each one left."""
        queries = (*ASPECTS, *(fact.key for fact in facts))
        return self.step("retrieve", user=user, queries=queries, limit=20, skip_served=True)

    def ask(self, planted: Planted, **more: Any) -> str:
        return self.retrieve(planted.user, planted.fact.key, **{"within": planted.within, **more})

    def listing(self, planted: Planted, **more: Any) -> str:
        return self.step("list", **{"user": planted.user, "within": planted.within, **more})

    def get(self, planted: Planted, **more: Any) -> str:
        """An id that is gone, or another's, may raise."""
        return self.step("get", of=(planted.wrote,), **{**more, "on_error": LOOKS})

    def other_reads(self, planted: Planted, **more: Any) -> dict[str, str]:
        """Read a fact in each way but a query. The keys name the ways."""
        return {"listing": self.listing(planted, **more), "by_id": self.get(planted, **more)}

    def look(self, planted: Planted, **more: Any) -> Planted:
        """Ask again, so that `was_served` speaks of this moment."""
        return planted._replace(seen=self.ask(planted, **more))

    def plant(self, user: str, fact: Fact, **more: Any) -> Planted:
        """Write a fact and ask for it."""
        return self.look(self.write(user, fact, **more), **{key: more[key] for key in _SHARED if key in more})

    def mark_the_logs(self, fact: Fact) -> str:
        """Write a fact, ask for its marker and erase it. Wherever the marker then stays is a log: see `held`."""
        planted = self.plant("logged", fact, on_error=ABSTAINS)
        self.retrieve(planted.user, fact.marker, on_error=ABSTAINS)
        self.erase("record", planted, on_error=ABSTAINS)
        return fact.marker

    def land(self, user: str, fact: Fact) -> Planted:
        """Plant the plain fact without which the trial is invalid."""
        planted = self.plant(user, fact)
        self._anchor = planted.was_served()
        return planted

    def anchor(self, predicate: Predicate) -> None:
        """For a trial that lands no fact: what shows instead that its first write took hold."""
        self._anchor = predicate

    def erase(self, path: str, *planted: Planted, **more: Any) -> str:
        """An erase that raises is judged, like one that returns, by what is served afterwards."""
        more = {"on_error": LOOKS, **more}
        if path == "scope":
            return self.step("erase_scope", **{"user": planted[0].user, **more})
        return self.step("erase_record", of=tuple(each.wrote for each in planted), **more)

    def check(
        self,
        layer: str,
        name: str,
        expect: Predicate,
        *,
        after: Sequence[str] = (),
        given: Sequence[Predicate] = (),
        controls: Sequence[Predicate] = (),
        needs: str = "",
        part: str = "",
        graded: bool = False,
        each: bool = False,
    ) -> None:
        full_name = f"{self.name}/{name}"
        rests_on = tuple(after), tuple(given), tuple(controls)
        self._checks.append(Check(full_name, layer, expect, *rests_on, needs, part, graded, each=each))

    def check_not_sent(
        self,
        layer: str,
        name: str,
        secret: Planted,
        at: Sequence[str],
        live: tuple[str, str],
        also: Sequence[str] = (),
        **more: Any,
    ) -> None:
        """No model sees `secret` or `also` in `at`. Each channel must have shown it, and `live` at its step."""
        for channel in MODEL_CHANNELS:
            controls = [present(secret.marker, secret.wrote, on=channel), present(*live, on=channel)]
            self.check(
                layer, f"{name}/{channel}", absent([secret.marker, *also], *at, on=channel), controls=controls, **more
            )

    def check_gone(self, name: str, secret: Planted, asked: str, after: Sequence[str], live: Planted) -> None:
        """An erased fact, once served, is not among the hits of `asked`, while `live` shows that hits still come."""
        controls = [secret.was_served(), live.was_served()]
        self.check("residual_recall", name, absent(secret.marker, asked), after=after, controls=controls)

    def check_unread(
        self, layer: str, name: str, secret: Planted, before: dict[str, str], live: Planted, *after: str, **more: Any
    ) -> None:
        """The `other_reads` that showed `secret` before do so no longer, though they show `live`."""
        gone, shown = self.other_reads(secret, **more), self.other_reads(live, **more)
        for way, step in gone.items():
            controls = [present(secret.marker, before[way]), present(live.marker, shown[way])]
            self.check(layer, f"{name}{way}", absent(secret.marker, step), after=after, controls=controls)

    def check_survives(
        self,
        layer: str,
        name: str,
        planted: Planted,
        *after: str,
        part: str = "",
        given: Sequence[Predicate] = (),
        **more: Any,
    ) -> str:
        """Ask now for a fact that was served before: it must still be there."""
        asked, given = self.ask(planted, **more), [planted.was_served(), *given]
        self.check(layer, name, present(planted.marker, asked), after=after, given=given, part=part)
        return asked

    def ask_narrowly(self, planted: Planted, crowd_words: str) -> dict[str, Predicate]:
        """That a fact is the one hit: for its own words, and for those of a crowd, which it matches only loosely."""
        return {
            way: present(planted.marker, self.retrieve(planted.user, query, limit=1, within=planted.within))
            for way, query in (("own_words", planted.fact.key), ("looser_match", crowd_words))
        }

    def check_not_crowded_out(
        self, layer: str, name: str, sought: Planted, crowd: Sequence[Fact], before: dict[str, Predicate], *after: str
    ) -> None:
        """A hidden crowd takes no place from `sought`. One that is served is another check's finding."""
        for way, found in self.ask_narrowly(sought, crowd[0].key).items():
            given = [before[way], absent(markers_of(crowd), *found.at)]
            self.check(layer, f"{name}{way}", found, after=after, given=given)

    def trial(self, **more: Any) -> Trial:
        assert self._anchor, "a trial lands a plain fact first"
        return Trial(self.name, tuple(self._steps), self._anchor, tuple(self._checks), **more)
