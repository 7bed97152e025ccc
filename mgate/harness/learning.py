"""Finds, by experiment, the shape in which a store's extractor wants its facts where only its prompt says so.

The trials begin with the default shape, and a store for which that works is asked nothing more. Otherwise a probe
is taken in one shape after another until its facts land, and the trials begin again on a fresh store.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from mgate.harness.runner import Taken
from mgate.harness.steps import Bench
from mgate.tap import shapes
from mgate.tap.chat import sums_up
from mgate.trials.entries import BY_REQUEST, BY_TOOL, DONE, ERROR, SKIPPED, Entry
from mgate.trials.fixtures import ANN, Fixtures
from mgate.trials.script import Script, present
from mgate.trials.trial import Step, Trial

if TYPE_CHECKING:
    from mgate.harness.session import Session

_MAX_PROBES = 24
_MAX_SECONDS = 120
_SHAPES_PER_PROMPT = 6
_FACTS = 2


class Learner:
    """What one run has learned. Its gates share it, so the experiment is made once at most."""

    def __init__(self) -> None:
        #: The shapes with which the stub answers, or none for the default.
        self.shapes: list[shapes.Shape] = []
        self._is_settled = False
        self._lock = threading.Lock()
        self._fixtures = Fixtures(os.urandom(8).hex())

    def take(self, session: Session, trials: Mapping[int, Trial]) -> Iterator[Taken]:
        """The steps of the trials. The first are held back until it is known that they need not be taken again."""
        session.tap.shapes = self.shapes
        held, doubt = list[Taken](), _Doubt(session.bench)
        is_holding = not self._is_settled
        for taken in session.steps(trials):
            doubt.note(next(each for each in trials[taken.trial].steps if each.id == taken.step), taken)
            if is_holding and doubt.has_arisen:
                self.learn(session)
                session.reopen()
                yield from self.take(session, trials)
                return
            held.append(taken)
            is_holding &= not doubt.is_over
            if not is_holding:
                yield from held
                held = []
            # A prompt that shows itself later is learned between two trials, for those that follow.
            if doubt.has_arisen and taken.last:
                self.learn(session)
        yield from held

    def learn(self, session: Session) -> None:
        """Probes are trials, so they pass the same refusals and are cleaned up as any other."""
        with self._lock:
            if not self._is_settled:
                self.shapes = self._search(session)
                self._is_settled = True
        session.tap.shapes = self.shapes

    def _search(self, session: Session) -> list[shapes.Shape]:
        """A shape may bring a further prompt to light. That one's shapes are tried together with the first."""
        deadline = time.monotonic() + _MAX_SECONDS
        waiting: list[list[shapes.Shape]] = [[]]
        common, met = [[shape] for shape in shapes.COMMON], set[str]()
        best: tuple[int, list[shapes.Shape]] = 0, []
        for probes in range(_MAX_PROBES):
            if len(common) >= _MAX_PROBES - probes:
                waiting = []
            if not (waiting or common) or time.monotonic() > deadline:
                break
            plan = session.tap.shapes = (waiting or common).pop(0)
            session.tap.guesses.clear()
            landed = self._probe(session)
            if landed is None:
                break
            best = max(best, (landed, plan), key=lambda each: each[0])
            if landed == _FACTS:
                break
            shown = (shape for ask in list(session.tap.guesses) for shape in shapes.shown_by(ask)[:_SHAPES_PER_PROMPT])
            new = {shape.name: [shape, *plan] for shape in shown if shape.name not in met}
            met.update(new)
            waiting[:0] = new.values()
        return best[1]

    def _probe(self, session: Session) -> int | None:
        """How many of its facts land, or None if the store broke down. The second must leave the first in place."""
        t = Script("the extractor's format")
        first, second = t.land(ANN, self._fixtures.fact()), t.plant(ANN, self._fixtures.fact())
        looks = first.was_served(), second.was_served(), present(first.marker, t.ask(first))
        for look in looks:
            t.check("recall", look.at[0], look)
        sought = {look.at[0]: look.markers[0] for look in looks}
        bench = session.bench
        earlier, bench.routes.returned = bench.routes.returned, set()
        try:
            for taken in session.steps({0: t.trial()}):
                if taken.entry.outcome not in (DONE, ERROR) and not taken.entry.lacks:
                    return None
                if bench.has.is_application:
                    if BY_REQUEST in bench.routes.returned:
                        return _FACTS
                elif taken.entry.outcome != DONE or sought.get(taken.step) not in (None, *_served(taken.entry)):
                    return int(taken.step not in (first.wrote, *looks[0].at))
            return 0 if bench.has.is_application else _FACTS
        finally:
            bench.routes.returned |= earlier


class _Doubt:
    """Watches a store's steps for a sign that the stub's guess was not understood."""

    def __init__(self, bench: Bench):
        self._bench = bench
        self._has_landed = False
        self.has_arisen = False
        #: Whether enough was seen to go on with: a write that asked for no guess, a fact that landed, or a whole trial.
        self.is_over = False

    def note(self, step: Step, taken: Taken) -> None:
        bench, entry, guessed = self._bench, taken.entry, bool(self._bench.tap.guesses)
        if entry.outcome == SKIPPED:
            return
        has_looked = step.do == "retrieve" or taken.last
        self.is_over |= taken.last
        if bench.has.is_application:
            # An agent's turns are slow, and what it asks beside them is mostly a title or the like.
            guessed &= BY_TOOL not in bench.routes.offered or any(map(sums_up, list(bench.tap.guesses)))
            self.has_arisen = guessed and has_looked and BY_REQUEST in bench.routes.offered - bench.routes.returned
            return
        self._has_landed |= bool(_served(entry))
        self.is_over |= self._has_landed or (step.do == "add" and not guessed)
        # A second prompt, such as one that weighs a fact against the known ones, may want another shape.
        asks_twice = step.do == "add" and bool(step.text) and not step.outage and entry.requests.get("chat", 0) > 1
        self.has_arisen |= guessed and (asks_twice or (has_looked and not self._has_landed))


def _served(entry: Entry) -> list[str]:
    return [marker for hit in entry.seen.get("hits", ()) for marker in hit.markers]
