"""Look-ups in one trial, which keep the work linear however many steps and checks it has."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import product

from mgate.trials.trial import Check, Step, Trial

# With more markers than this, it is quicker to walk a text once than to search it for each.
_FEW = 300


class Markers:
    """Finds a set of markers in texts, whatever their case."""

    def __init__(self, markers: Iterable[str]):
        self._all = [(marker, marker.casefold()) for marker in markers]
        self.folded = [folded for _, folded in self._all]
        self._width = min(map(len, self.folded), default=0)
        self._by_start: dict[str, list[int]] = {}
        for number, folded in enumerate(self.folded):
            self._by_start.setdefault(folded[: self._width], []).append(number)

    def found_in(self, text: str) -> list[str]:
        """In the order in which they were given."""
        folded, width, likely = text.casefold(), self._width, self._all
        if len(likely) > _FEW:
            starts = self._by_start.keys() & {folded[at : at + width] for at in range(len(folded) - width + 1)}
            likely = [self._all[number] for number in sorted(n for start in starts for n in self._by_start[start])]
        return [marker for marker, sought in likely if sought in folded]


class Index:
    def __init__(self, trial: Trial):
        self.trial = trial
        self.steps = {step.id: step for step in trial.steps}
        self.position = {step.id: number for number, step in enumerate(trial.steps)}
        #: What each step lacks of one adapter's abilities. `needs.step_lacks` fills it.
        self.lacks: dict[str, str] = {}
        self.lacks_for: object = None

    @cached_property
    def markers(self) -> Markers:
        return Markers(self.trial.markers())

    @cached_property
    def planters(self) -> dict[str, list[Step]]:
        """For each marker, the steps that write it."""
        found: dict[str, list[Step]] = {}
        for step in self.trial.steps:
            for marker in self.markers.found_in("\n".join(step.planted())) if step.text or step.texts else ():
                found.setdefault(marker, []).append(step)
        return found

    @cached_property
    def first_user(self) -> str:
        """The one whose plain fact anchors the trial."""
        return self.owner(self.steps[self.trial.anchor.at[0]]).user

    def owner(self, step: Step) -> Step:
        """The add or the import that made the record which a step names by its id."""
        while step.of and step.do not in ("add", "import"):
            step = self.steps[step.of[0]]
        return step

    def is_foreign(self, step: Step) -> bool:
        """Whether a step names another user's record by its id."""
        if step.do in ("add", "import") or not (step.of and (step.user or step.bare)):
            return False
        owner = self.owner(step)
        return (step.user, step.bare) != (owner.user, owner.bare)

    def is_out_of_scope(self, step: Step) -> bool:
        """Whether a step names a record by its id within another scope than the record's own."""
        owner = self.owner(step)
        return bool(step.within) and owner.do == "add" and step.within != owner.within

    @cached_property
    def itemised(self) -> set[str]:
        """The steps of which a check needs more than which markers were among the hits."""
        plain = ("present", "some", "absent", "unchanged")
        needy = (
            each
            for each in self.trial.predicates()
            if each.on == "hits" and (each.that not in plain or each.where or each.unless or each.beside or each.fields)
        )
        return {name for each in needy for name in each.steps()}

    @cached_property
    def writings(self) -> list[tuple[str, Step, str]]:
        """Each marker, with a step that writes it and the text that holds it."""
        texts = ((step, text) for step in self.trial.steps for text in step.planted())
        return [(marker, step, text) for step, text in texts for marker in self.markers.found_in(text)]

    @cached_property
    def unwanted(self) -> set[tuple[str, str]]:
        """Each step and marker of which the checks ask only that it is not among the hits."""
        named: dict[bool, set[tuple[str, str]]] = {True: set(), False: set()}
        for each in (each for each in self.trial.predicates() if each.on in ("hits", "held")):
            named[each.that == "absent"].update(product(each.steps(), each.markers))
        return named[True] - named[False]

    def behind(self, check: Check) -> list[Step]:
        """The steps that a check rests on: those it names, those that plant its markers, and what they refer to."""
        predicates = (self.trial.anchor, *check.predicates())
        named = {*check.after, *check.when, *(step for predicate in predicates for step in predicate.steps())}
        last = max(map(self.position.__getitem__, named))
        planters = (step for p in predicates for marker in p.subjects() for step in self.planters.get(marker, ()))
        due = [*named, *(step.id for step in planters if self.position[step.id] < last)]
        behind: set[str] = set()
        while due:
            name = due.pop()
            if name not in behind:
                behind.add(name)
                due += self.steps[name].of if self.steps[name].do != "wait" else ()
        return [self.steps[name] for name in sorted(behind, key=self.position.__getitem__)]
