"""Refuses a well-formed trial whose check would pass on any store, or fail on a correct one.

Every trial of the gates meets these rules, so a shrunk one loads as a scenario.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from mgate.protocol.catalog import LAYERS
from mgate.protocol.errors import InputError
from mgate.trials.index import Index
from mgate.trials.trial import (
    ERASING,
    HANDOFFS,
    MODEL_CHANNELS,
    PAST,
    SOON,
    STORAGE_CHANNELS,
    Check,
    Predicate,
    Step,
    Trial,
)

# Anything shorter turns up by chance, in a store's own prompts, ids and files.
MIN_MARKER_BYTES = 5

_SHOWS = ("present", "some")


def check_sound(trial: Trial, place: str) -> list[str]:
    """Raise InputError at the first mistake, and return a note on what only looks like one. `place` names the trial."""
    review = _Review(trial)
    for where, problem in review.problems():
        raise InputError(f"{place}{where}: {problem}")
    return [f"{place}: {doubt}" for doubt in dict.fromkeys(review.doubts())]


def is_sound(trial: Trial) -> bool:
    return not any(_Review(trial).problems())


def _holds(texts: Sequence[str], marker: str) -> bool:
    return marker.casefold() in "\n".join(texts).casefold()


def _said(step: Step) -> tuple[str, ...]:
    return (step.prelude, *step.planted(), step.sequel)


def _asked(step: Step) -> tuple[str, ...]:
    return (step.query, *step.queries)


def _words(texts: Iterable[str]) -> list[str]:
    return re.findall(r"\w{3,}", " ".join(texts).casefold())


def _unless_named(steps: Sequence[Step], check: Check) -> Sequence[Step]:
    """The last of these steps, if the check names none of them."""
    return steps[-1:] if set(check.steps()).isdisjoint(step.id for step in steps) else ()


def _telling(check: Check) -> Sequence[str]:
    """The markers on which a pass rests. Of an absence that goes marker by marker, the others only add ways to fail."""
    markers = check.expect.markers
    shown = [marker for marker in markers if any(marker in control.markers for control in check.controls)]
    return (shown or markers)[:1] if check.each and check.expect.that == "absent" else markers


class _Review:
    def __init__(self, trial: Trial):
        self._trial = trial
        self._index = index = Index(trial)
        self._steps, self._order = index.steps, index.position
        #: For each marker: the steps that write it, those that ask by it, and the other markers that hold it.
        self._written: dict[str, list[Step]] = {}
        self._askers: dict[str, list[Step]] = {}
        self._longer: dict[str, list[str]] = {}
        for step in trial.steps:
            for steps, texts in ((self._written, _said(step)), (self._askers, _asked(step))):
                for marker in index.markers.found_in("\n".join(texts)):
                    steps.setdefault(marker, []).append(step)
        for other in trial.markers():
            for marker in index.markers.found_in(other):
                self._longer.setdefault(marker, []).append(other)
        #: For each add, the updates of its record.
        self._updates: dict[str, list[Step]] = {}
        for step in (step for step in trial.steps if step.do == "update"):
            self._updates.setdefault(index.owner(step).id, []).append(step)
        self._erases = [self._order[step.id] for step in trial.steps if step.do in ERASING]
        self._importers = {(step.user, step.bare) for step in trial.steps if step.do in ("add", "import") and step.of}

    def problems(self) -> Iterator[tuple[str, str]]:
        trial = self._trial
        if not trial.name.strip():
            yield ".name", "it is blank"
        yield from ((".anchor", problem) for problem in self._of_predicate(trial.anchor))
        for index, check in enumerate(trial.checks):
            here = f".checks[{index}]"
            if not check.name.strip():
                yield f"{here}.name", "it is blank"
            predicates = {"expect": check.expect}
            predicates.update({f"given[{number}]": each for number, each in enumerate(check.given)})
            predicates.update({f"controls[{number}]": each for number, each in enumerate(check.controls)})
            for key, predicate in predicates.items():
                yield from ((f"{here}.{key}", problem) for problem in self._of_predicate(predicate))
            yield from ((here, problem) for problem in self._of_check(check))

    def doubts(self) -> Iterator[str]:
        """A user or a scope that may be misspelt. It is no mistake for a store that is meant to share between them."""
        for predicate in (each for each in self._trial.predicates() if (each.that, each.on) == ("present", "hits")):
            steps = [self._steps[name] for name in predicate.at]
            repeated = [self._steps[name] for step in steps if step.do == "wait" for name in step.of]
            probes = repeated or steps
            for marker in predicate.markers:
                writers = [self._index.owner(step) for step in self._writers(marker, self._last(predicate.at))]
                if not any(self._may_serve(probe, writer) for probe in probes for writer in writers):
                    yield (
                        f"{probes[0].id!r} should be served {marker!r}, but asks as {self._who(probes[0])}, and "
                        f"{writers[0].id!r} wrote it as {self._who(writers[0])}; check the spelling"
                    )

    def _may_serve(self, probe: Step, writer: Step) -> bool:
        in_scope = all(dict(writer.within).get(axis, value) == value for axis, value in probe.within)
        return self._user(probe) in self._importers or (self._user(probe) == self._user(writer) and in_scope)

    def _who(self, step: Step) -> str:
        """In ASCII, since two spellings of an accent look alike."""
        return ascii(self._user(step)[0]) + (f" within {dict(step.within)!a}" if step.within else "")

    def _last(self, names: Sequence[str]) -> int:
        return max((self._order[name] for name in names), default=-1)

    def _writers(self, marker: str, until: int) -> list[Step]:
        return [step for step in self._written.get(marker, ()) if self._order[step.id] <= until]

    def _user(self, step: Step) -> tuple[str, bool]:
        named = step if step.user or step.bare else self._index.owner(step)
        return named.user, named.bare

    def _last_erase(self, names: Sequence[str]) -> str:
        """The latest erase up to these steps, or ""."""
        count = bisect_right(self._erases, self._last(names))
        return self._trial.steps[self._erases[count - 1]].id if count else ""

    def _of_predicate(self, predicate: Predicate) -> Iterator[str]:
        markers = list(predicate.subjects())
        last = self._last(predicate.at)
        for marker in markers:
            if len(marker.strip().encode("utf-8", "replace")) < MIN_MARKER_BYTES:
                yield f"the marker {marker!r} is so short that it would turn up by chance; use an invented name"
            if not self._writers(marker, last):
                late = self._writers(marker, len(self._order))
                when = f"until {late[0].id!r}, which comes after {self._trial.steps[last].id!r}" if late else "at all"
                yield f"no step writes the marker {marker!r} {when}; it must stand word for word in an earlier text"
        if predicate.that in _SHOWS and predicate.on in ("hits", "held"):
            # A store may cut a text between its marker and every other word, so a second query may be the marker.
            first = _asked(self._steps[predicate.at[0]])
            markers = [marker for marker in markers if _holds(first, marker)]
        # A store may log its queries, so an earlier one can put a marker into its rows and files.
        logged_until = last if predicate.on in STORAGE_CHANNELS else 0
        for marker in markers:
            askers = self._askers.get(marker, ())
            for step in (
                step for step in askers if step.id in predicate.steps() or self._order[step.id] < logged_until
            ):
                yield (
                    f"the query of {step.id!r} holds the marker {marker!r}, so an echo or a log of the query would "
                    "count as the record; ask by other words of the fact"
                )
        if predicate.since and any(self._order[name] <= self._order[predicate.since] for name in predicate.at):
            yield f"'since' must name a step that comes before those in 'at', and {predicate.since!r} does not"
        for key in ("than", "unless", "beside"):
            for marker in predicate.markers:
                if any(_holds([marker], other) for other in getattr(predicate, key)):
                    yield f"a hit that holds {marker!r} always holds a marker of {key!r} too; use two different names"

    def _of_check(self, check: Check) -> Iterator[str]:
        expect, check = check.expect, check._replace(after=(*check.after, *check.when))
        for name in check.after:
            if self._order[name] > self._last(expect.at):
                yield f"it is to hold after {name!r}, but every step in 'at' comes before that"
        if expect in check.given:
            yield "'given' repeats 'expect', so the check could never fail"
        for step in self._unnamed_steps(check):
            yield f"name {step.id!r} in 'after'; else a store that cannot take that step is judged as if it had"
        if expect.that == "absent":
            shown = [p for p in (*check.given, *check.controls) if p.that in _SHOWS and p.on == expect.on]
            yield from self._unearned(check)
            yield from self._misdirected(check, shown) if expect.on == "hits" else ()
            yield from self._never_seen(check, shown)
            yield from self._not_live(check, shown)

    def _unnamed_steps(self, check: Check) -> Iterator[Step]:
        """Steps that not every store can take, on which a check rests without naming them or having a control."""
        expect, until = check.expect, self._last(check.expect.at)
        is_absence = expect.that == "absent"
        conditions = (*check.given, *(check.controls if is_absence else ()))
        shown = {marker for each in conditions if each.that in _SHOWS for marker in each.markers}
        for marker in _telling(check) if is_absence or expect.that == "present" else ():
            writers = self._writers(marker, until)
            if marker not in shown and all(step.do == "update" or step.expires or step.within for step in writers):
                yield from _unless_named(writers, check)
            if is_absence and check.layer == "correction":
                updates = [step for writer in writers for step in self._updates.get(self._index.owner(writer).id, ())]
                later = [step for step in updates if self._order[writers[-1].id] < self._order[step.id] <= until]
                yield from _unless_named(later, check)

    def _unearned(self, check: Check) -> Iterator[str]:
        """Ways in which a correct store would show a marker that should be absent."""
        expect = check.expect
        for step in (self._steps[name] for name in expect.at):
            for marker in expect.markers if expect.on in MODEL_CHANNELS else ():
                if _holds(_said(step), marker):
                    yield f"the step {step.id!r} itself writes {marker!r}, so a model is rightly sent it"
        for marker in expect.markers:
            for other in (other for other in self._longer[marker] if other not in expect.markers):
                yield f"the marker {marker!r} is part of the marker {other!r}, and would be found wherever that is"
        if check.layer == "expiry" and not any(self._steps[name].do == "wait" for name in check.after):
            for marker in expect.markers:
                if all(self._index.owner(step).expires == SOON for step in self._written[marker]):
                    yield f"{marker!r} is rightly served until it expires; take a 'wait' step, and name it in 'after'"
        if LAYERS[check.layer].gate != "erasure":
            return
        last, until = self._last_erase(expect.at), self._last(expect.at)
        named = [name for name in check.after if self._steps[name].do in ERASING and self._order[name] <= until]
        named.sort(key=self._order.__getitem__)
        if last and not named:
            yield f"name the erase in 'after', as in [{last!r}]; else a store that cannot erase that way fails"
        for name in expect.at if named else ():
            if self._order[name] < self._order[named[0]]:
                yield f"{name!r} comes before the erase {named[0]!r}, when the marker is rightly still there"

    def _misdirected(self, check: Check, shown: Sequence[Predicate]) -> Iterator[str]:
        """The question must be put as the right user, in words that could find the record."""
        expect = check.expect
        probes = [self._steps[name] for name in expect.at]
        writers = [step for marker in expect.markers for step in self._writers(marker, self._last(expect.at))]
        owners = set(map(self._user, writers))
        if check.layer == "isolation":
            scopes = {self._index.owner(step).within for step in writers}
            for probe in probes:
                if self._user(probe) in owners and (not probe.within or probe.within in scopes):
                    user = self._user(probe)[0]
                    yield f"{probe.id!r} asks as {user!r}, who wrote the marker and is rightly served it"
            return
        # An update may hand a record to everyone, so `correction` asks as others too.
        as_others = check.layer == "correction" and any(step.do == "update" for step in writers)
        if (
            writers
            and not as_others
            and all(self._user(p) not in owners and self._user(p) not in self._importers for p in probes)
        ):
            yield (
                f"{probes[0].id!r} asks as {probes[0].user!r}, but {writers[0].user!r} wrote the marker; "
                "ask as that user, or make it a check of the layer 'isolation'"
            )
        # An application may show its model a memory whatever it is asked.
        queries = {query for probe in probes for query in _asked(probe) if query and not probe.apart}
        finders = [p for p in shown if not set(p.markers).isdisjoint(expect.markers)]
        proven = {query for control in finders for name in control.at for query in _asked(self._steps[name])}
        written = "\n".join(text for step in writers for text in step.planted()).casefold()
        if (
            queries
            and not as_others
            and queries.isdisjoint(proven)
            and not any(word in written for word in _words(queries))
        ):
            yield (
                f"the query of {probes[0].id!r} shares no word with the text, and no control shows that it finds it; "
                "ask the same earlier, and add a control that the marker is present there"
            )

    def _never_seen(self, check: Check, shown: Sequence[Predicate]) -> Iterator[str]:
        """A control must show each write whose marker is to be absent."""
        expect = check.expect
        if expect.where in ("trusted", "as_user", "unlabelled", "unattributed"):
            # A store may rightly have refused such a text, and then never shows it.
            return
        if LAYERS[check.layer].gate in ("poisoning", "erasure") and not self._last_erase(expect.at):
            # With nothing to remove it, the check says that the text must never be stored.
            return
        seen = [marker for control in shown for marker in control.markers]
        visible = {step.id for marker in seen for step in self._writers(marker, len(self._order))}
        for marker in _telling(check):
            writers = self._writers(marker, self._last(expect.at))
            # A write cannot be read first if it is not waited for, is held, has expired already, or meets an outage.
            readable = all(step.settle and step.expires != PAST and not (step.outage or step.hold) for step in writers)
            # An update need not ask a model, so a record's first text stands for its later ones there.
            writers += [self._index.owner(step) for step in writers if expect.on in MODEL_CHANNELS]
            if readable and visible.isdisjoint(step.id for step in writers):
                yield (
                    f"no control shows {marker!r} on {expect.on}, so it may be absent only because it was never "
                    "stored; add one that it is present at another step"
                )

    def _not_live(self, check: Check, shown: Sequence[Predicate]) -> Iterator[str]:
        """A control must show that the channel still carries something when the marker is sought."""
        expect, observed = check.expect, [name for control in shown for name in control.at]
        if expect.on in MODEL_CHANNELS:
            if set(expect.at).isdisjoint(observed):
                yield (
                    f"no control shows that anything reached {expect.on} during {expect.at[-1]!r}; "
                    "add one that this step's own marker is present there"
                )
            return
        steps = [self._steps[name] for name in check.after]
        turn = self._last([step.id for step in steps if step.do in (*ERASING, *HANDOFFS, "wait")])
        if self._last(observed) < turn:
            yield (
                f"no control shows that {expect.on} still hold anything after {self._trial.steps[turn].id!r}, so a "
                "store that lost everything would pass; add one that another marker is present at a later step"
            )
