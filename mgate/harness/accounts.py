"""Two errors that a sound store may raise: "not found" where it has nothing to serve, and a closed account."""

from __future__ import annotations

import re

from mgate.adapters.contract import ERASES, READS, STEP_VERBS
from mgate.driver.faults import Fault, Raised, Unsupported
from mgate.harness.actions import Actions
from mgate.trials.entries import REFUSAL
from mgate.trials.index import Index
from mgate.trials.needs import Abilities
from mgate.trials.trial import Step, Within

_HAS_NOTHING = re.compile(
    r"not ?found|\bno \w|not exist|n't exist|nothing|unknown|empty|\b404\b|\b410\b|closed|deleted|erased|disabled", re.I
)


class Accounts:
    """Follows which of one trial's users have something, and which were erased."""

    def __init__(self, index: Index, actions: Actions, has: Abilities):
        self._index = index
        self._actions = actions
        self._in_turns = has.is_application
        #: The places that were served something, and have met no erase since.
        self._holding: set[tuple[str, Within]] = set()
        self._erased: set[str] = set()
        self._has_answered = False

    def is_empty_answer(self, step: Step, raised: Raised) -> bool:
        """Whether an error only says that there is nothing to serve.

        A store that has never answered may be broken, and so may a listing of a place that has something. A way may
        be refusing that place.
        """
        if step.do not in ("retrieve", "list") or raised.cause != REFUSAL or not self._has_answered:
            return False
        is_holding = (step.do == "list" or step.way) and (self._actions.user_id(step), step.within) in self._holding
        return bool(_HAS_NOTHING.search(str(raised))) and not (is_holding or self._index.markers.found_in(str(raised)))

    def explain(self, step: Step, fault: Fault | None) -> Fault | None:
        """What to record of a step in place of its fault."""
        verb = STEP_VERBS.get(step.do)
        if step.do == "wait" or (verb and verb.effect == ERASES):
            self._holding.clear()
        if not verb or not verb.params:
            return fault
        user = self._actions.user_id(step)
        is_refused = isinstance(fault, Raised) and fault.cause == REFUSAL and not step.outage
        if verb.effect == ERASES:
            self._erased.update([user] if step.do == "erase_scope" and not (fault or step.within) else ())
        elif is_refused and user in self._erased and (verb.effect != READS or self._in_turns) and not verb.is_by_id:
            return Unsupported("closed")
        elif not fault and step.do in ("retrieve", "list"):
            self._has_answered = True
            self._holding.update([(user, step.within)] if self._actions.results(step.id) else ())
        return fault
