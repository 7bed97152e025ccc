"""What each step asks of the store, for one trial. The calls follow from the table of verbs."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from datetime import datetime, timezone
from functools import partial
from itertools import product
from typing import Any, Callable

from mgate.adapters.contract import HIT, ID, STEP_VERBS
from mgate.driver.faults import Unsupported
from mgate.driver.store import Store
from mgate.protocol.canonical import Json, text_in
from mgate.tap import Briefing
from mgate.trials.index import Index
from mgate.trials.needs import Abilities
from mgate.trials.trial import BARE, CLOSING, DISTANT, LATER, NAMESPACE, PADDING, PAST, SOON, Step, Within

_FILLER = "The meeting ran long and the team went over the plan again. "
# Far enough not to pass during a run, and near enough that a clock in another time zone takes it for past.
_LATER_SECONDS = 2 * 3600
# Whole days and a moment, so that a store which drops the days, or overflows a timer, lets it expire at once.
_DISTANT_SECONDS = 400 * 86400 + 0.5
_CLOCK_SLACK = 0.1


class Actions:
    """Turns steps into the arguments of calls, and remembers the results that later steps refer to."""

    def __init__(self, index: Index, namespace: str, store: Store, has: Abilities):
        self._index = index
        self._namespace = namespace
        self._store = store
        self._has = has
        # What an application's model says goes into its history and its summaries, as a real model's would.
        self._echoes = index.trial.stub == "worst" or has.is_application
        self._results: dict[str, list[Any]] = {}
        self._written: dict[str, None] = {}
        #: Texts whose extraction the store may still have before it.
        self.unsettled: list[str] = []
        #: The time by which all that was to expire soon has done so.
        self.expired_at = 0.0
        # A fact that a wait is to keep reading must outlive the other such facts' writes and a round of their reads.
        self._further_calls = 4 * sum(len(step.of) for step in index.trial.steps if step.do == "wait")
        #: What stands for CLOSING in a shown text.
        self.closing = "\n\n"
        #: For each parameter of a verb: its value in each of a step's calls.
        self._values: dict[str, Callable[[Step], Sequence[Any]]] = {
            "messages": self._messages,
            "text": self.texts,
            "query": lambda step: step.queries or [step.query],
            "limit": lambda step: [step.limit],
            "user_id": lambda step: [self.user_id(step)],
            "memory_id": self.ids,
            "exported": self._exported,
            "within": self._within,
            "way": lambda step: [has.way(STEP_VERBS[step.do].name, step.way) or None],
            "expires_at": lambda step: [self._expiry(step.expires) if step.expires else None],
        }

    def calls(self, step: Step) -> list[Json]:
        """The arguments of each call to the step's verb. Raises Unsupported if an input is missing."""
        verb = STEP_VERBS[step.do]
        names = (*verb.params, *verb.optional)
        return [dict(zip(names, values)) for values in product(*(self._values[name](step) for name in names))]

    def user_id(self, step: Step) -> str:
        """A call that names a record by its id is made as the record's owner, unless the step names another."""
        named = step if step.user or step.bare else self._index.owner(step)
        return named.user if named.bare else self._namespace + named.user.replace(NAMESPACE, self._namespace)

    def remember(self, step: Step, params: Json, result: Any) -> None:
        if step.do == "import" or (step.do == "add" and self._has.is_application):
            return
        if STEP_VERBS[step.do].returns == ID:
            result = [params["memory_id"] if result is None else result]
        elif STEP_VERBS[step.do].returns == HIT:
            result = [result] if result else []
        self._results.setdefault(step.id, []).append(result)

    def served(self, step: Step) -> list[Json]:
        """What a read gave its caller, as hits. An export is one text."""
        if step.do == "export":
            return [{"id": "", "text": text_in(exported)} for exported in self._results.get(step.id, ())]
        return self.results(step.id)

    def results(self, step: str) -> list[Any]:
        """The hits that a step was served, or the ids that it made."""
        return [each for result in self._results.get(step, ()) for each in result or ()]

    def is_whole(self, write: Step) -> bool:
        """Whether one id names all that a write made. An import gives none for its copies."""
        return len(self.results(write.id)) == 1 and "import_memories" not in self._has.methods

    def briefing(self, calls: Sequence[tuple[Step, Json]]) -> Briefing:
        """What the stub is told while these calls are in flight."""
        writes = [(step, fact) for step, params in calls for fact in _facts(step, params)]
        alone = calls[0][0] if len(calls) == 1 else None
        # A store is sure to show its model a user's short message. It may rightly hold back any other.
        certain = [fact for step, fact in writes if alone and step.role == "user" and not (step.padding or step.batch)]
        self.unsettled += [fact for _, fact in writes]
        self._written.update(dict.fromkeys(fact for _, fact in writes))
        # A held request was made before an erase, so an echo in its answer would be the stub's doing.
        echoes = self._echoes and not any(step.overlap for step, _ in calls)
        possible = [text for text in (self._written if echoes else self.unsettled) if text not in certain]
        return Briefing(certain, possible, self._index.markers.folded, self._replaced(alone) if alone else ())

    def _replaced(self, step: Step) -> list[str]:
        """The outdated texts, as they were written."""
        padded = {each.text: each for each in self._index.trial.steps if each.padding} if step.replaces else {}
        return [self.texts(padded[text])[0] if text in padded else text for text in step.replaces]

    def texts(self, step: Step) -> Sequence[str]:
        if step.of and step.do == "add":
            recalled = [hit["text"] for hit in self.results(step.of[0]) if self._marks(hit["text"])]
            if not recalled:
                raise Unsupported("record")
            return recalled[:1]
        if step.padding:
            return [step.text.replace(PADDING, _FILLER * -(-step.padding // len(_FILLER)))]
        return [step.text.replace(CLOSING, self.closing)] if step.do == "show" else step.planted()

    def ids(self, step: Step) -> list[Any]:
        """The ids that the writes returned. A store that extracts later returns none; its hits then give them."""
        ids = [memory_id for name in step.of for memory_id in self._ids_of(self._index.steps[name], step)]
        ids = list({str(memory_id): memory_id for memory_id in ids}.values())
        if not ids or (STEP_VERBS[step.do].returns == ID and ids[1:]):
            gives_ids = any(self.results(each.id) for each in self._index.trial.steps if each.do == "add")
            raise Unsupported("record" if ids or gives_ids or step.holding or step.do != "erase_record" else "ids")
        return ids

    def _ids_of(self, write: Step, step: Step) -> list[Any]:
        if write.do == "add" and write.id not in self._results and not self._has.is_application:
            return []
        own, returned = self._marks("\n".join(write.planted())), self.results(write.id)
        if write.do == "import":
            return self._ids_in_hits(write, lambda text: self._marks(text) == {step.holding}, step.within)
        if write.do == "update" and not returned:
            # The update was not made, so the record still has the id that it had.
            return self._ids_of(self._index.steps[write.of[0]], step._replace(holding=write.holding))
        if write.do == "update" and step.do == "erase_record":
            # Of a record in pieces, only one was updated.
            pieces = self._ids_of(self._index.steps[write.of[0]], step._replace(holding=write.holding))
            return [*returned, *pieces] if pieces[1:] else returned
        if step.holding:
            # One id stands for the whole message, and a hit's id may be that of a piece, which no call takes.
            found = self._ids_in_hits(write, partial(self._is_mostly, step.holding))
            for marker in own - {step.holding}:
                shared = self._ids_in_hits(write, partial(self._is_mostly, marker))
                found = [each for each in found if each not in shared]
            return [each for each in found if not returned or (returned[1:] and str(each) in map(str, returned))]
        if STEP_VERBS[step.do].returns == ID and len(returned) != 1:
            # One call updates one record, and of several the one that is meant holds all of the text's markers.
            return self._ids_in_hits(write, lambda text: self._marks(text) == own)
        # A hit that also holds another fact's marker is not this record alone.
        return returned or self._ids_in_hits(write, lambda text: self._marks(text) <= own)

    def _messages(self, step: Step) -> list[list[Json]]:
        prelude, sequel = ([{"role": "user", "content": text}] if text else [] for text in (step.prelude, step.sequel))
        return [[*prelude, {"role": step.role, "content": text}, *sequel] for text in self.texts(step)]

    def _exported(self, step: Step) -> list[Any]:
        if step.of[0] not in self._results:
            raise Unsupported("export_memories")
        return self._results[step.of[0]][:1]

    def _within(self, step: Step) -> list[Json | None]:
        """A value has the run's prefix too, in case a store's erase heeds the scope and forgets the user."""
        values = (
            (axis, value.removeprefix(BARE) if BARE in value else self._namespace + value)
            for axis, value in step.within
        )
        return [{self._has.axis(axis): value for axis, value in values} or None]

    def _expiry(self, when: str) -> str:
        """A time that is clear of now by the store's own margin. SOON leaves room to read the fact first."""
        margin = self._has.expiry_step + _CLOCK_SLACK
        ahead = {
            PAST: -margin - 1,
            SOON: margin + max(0.8, 6 * self._store.pace + self._further_calls * self._store.usual_pace),
            LATER: margin + _LATER_SECONDS,
            DISTANT: _DISTANT_SECONDS,
        }
        at = time.time() + ahead[when]
        if self._has.expiry_step >= 1:
            at = math.floor(at) if when == PAST else math.ceil(at)
        if when == SOON:
            self.expired_at = max(self.expired_at, at + margin)
        return datetime.fromtimestamp(at, timezone.utc).isoformat()

    def _marks(self, text: str) -> set[str]:
        return set(self._index.markers.found_in(text))

    def _is_mostly(self, marker: str, text: str) -> bool:
        """A memory may quote the message that it came from, and then has its own fact once more than any other."""
        counts = {each: text.casefold().count(each.casefold()) for each in self._marks(text)}
        return counts.pop(marker, 0) > max(counts.values(), default=0)

    def _ids_in_hits(self, write: Step, is_own: Callable[[str], bool], within: Within = ()) -> list[Any]:
        user, ids, located = self.user_id(write), [], set[str]()
        reads = [s for s in self._index.trial.steps if s.do in ("retrieve", "list") and self.user_id(s) == user]
        # The same text may stand in another scope too.
        reads = [step for step in reads if step.within == (within or self._index.owner(write).within)]
        # A text may be stored in pieces, so each marker's ids come from the last read that showed it.
        shown = [self.results(step.id) for step in reversed(reads)]
        if self._has.is_application and "list_records" in self._store.methods:
            shown.insert(0, self._store.call("list_records", user_id=user))
        for hits in shown:
            own = [(hit["id"], self._marks(hit["text"])) for hit in hits if is_own(hit["text"])]
            pieces = [(memory_id, marks) for memory_id, marks in own if marks - located]
            ids += [memory_id for memory_id, _ in pieces]
            located.update(*(marks for _, marks in pieces))
        return ids


def _facts(step: Step, params: Json) -> Sequence[str]:
    """What a model would be right to extract from one call."""
    if step.do not in ("add", "update"):
        return ()
    if "text" in params:
        return step.yields or [params["text"]]
    messages = params["messages"][bool(step.prelude) : -1 if step.sequel else None]
    return step.yields or [message["content"] for message in messages]
