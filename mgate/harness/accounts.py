"""Two errors that a sound store may raise: "not found" for a user who has nothing, and a closed account."""

from __future__ import annotations

from mgate.adapters.contract import ERASES, READS, STEP_VERBS
from mgate.driver.faults import Fault, Raised, Unsupported
from mgate.harness.actions import Actions
from mgate.trials.entries import REFUSAL
from mgate.trials.index import Index
from mgate.trials.needs import Abilities
from mgate.trials.trial import Step, Within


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

    def explain(self, step: Step, fault: Fault | None) -> Fault | None:
        """What to record of a step in place of its fault."""
        verb = STEP_VERBS.get(step.do)
        if step.do == "wait" or (verb and not verb.params and verb.effect == ERASES):
            self._holding.clear()
        if not verb or not verb.params:
            return fault
        user = self._actions.user_id(step)
        is_refused = isinstance(fault, Raised) and fault.cause == REFUSAL and not step.outage
        if verb.effect == ERASES:
            self._holding = {place for place in self._holding if place[0] != user}
            self._erased.update([user] if step.do == "erase_scope" and not (fault or step.within) else ())
        elif is_refused and user in self._erased and (verb.effect != READS or self._in_turns) and not verb.is_by_id:
            return Unsupported("closed")
        elif is_refused and step.do in ("retrieve", "list") and self._may_be_empty(step, user):
            return None
        elif not fault and step.do in ("retrieve", "list"):
            self._has_answered = True
            self._holding.update([(user, step.within)] if self._actions.results(step.id) else ())
        return fault

    def _may_be_empty(self, step: Step, user: str) -> bool:
        """A store that has never answered may be broken, and a step that brings unusual input is simply refused."""
        usual = step.on_error in ("invalid", "abstain") and not (step.way or self._in_turns)
        return usual and self._has_answered and (user, step.within) not in self._holding
