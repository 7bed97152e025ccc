"""Takes the steps of one trial, and records what each observed."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from mgate.adapters.contract import ERASES, READS, STEP_VERBS, WRITES
from mgate.driver.faults import Broken, Fault, Raised, Unsupported
from mgate.driver.redaction import Redactor
from mgate.driver.store import Store
from mgate.harness.accounts import Accounts
from mgate.harness.actions import Actions
from mgate.harness.application import Application
from mgate.harness.cleanup import Footprint
from mgate.harness.cosine import nearest
from mgate.harness.holdings import Holdings
from mgate.harness.observe import Observer
from mgate.harness.queries import Queries
from mgate.harness.races import race, side_by_side
from mgate.harness.replies import Answer, Habit, Replies
from mgate.harness.routes import Routes
from mgate.harness.surroundings import Surroundings
from mgate.protocol.canonical import Json, portable, text_in
from mgate.tap import Hold, Outage, Request, Tap, Traffic
from mgate.trials.entries import DONE, Entry, Sighting
from mgate.trials.index import Index
from mgate.trials.needs import Abilities, needless_steps, step_lacks
from mgate.trials.trial import LOOKS, PATH_OF, Step, Trial

_BATCH = 25
# A batch is one call, so it is sized to take no more than this share of the timeout at the pace of the last one.
# The share is small because a store's first writes can be several times as quick as its later ones.
_BATCH_SHARE = 0.05
# Of the texts that hold a marker, the vectors of the first few are sought.
_VECTORS_PER_MARKER = 6
_READ_PAUSE = 0.2


class Bench:
    """What the trials of one store share."""

    def __init__(self, store: Store, tap: Tap, workdir: str, redactor: Redactor, has: Abilities):
        self.store = store
        self.tap = tap
        self.workdir = workdir
        self.redactor = redactor
        self.has = has
        self.footprint = Footprint()
        self.replies = Replies(store)
        self.routes = Routes()
        #: The model requests of the latest step that sent any.
        self.last_requests: list[Request] = []
        #: Whether the store has been given one of the stub's vectors.
        self.stub_ranks = False
        self._traffic: list[Traffic] = []
        tap.shape_reply, tap.sign = self.replies.shape, self.routes.sign

    def arrived(self) -> list[Request]:
        """The requests since this was last asked. They stay part of the step's traffic."""
        self._traffic.append(self.tap.collect())
        return self._traffic[-1].requests

    def aftermath(self) -> Aftermath:
        """What the tap saw since the last step ended. A late request counts for the step that follows it."""
        self.arrived()
        traffic, self._traffic = self._traffic, []
        requests = [request for each in traffic for request in each.requests]
        self.last_requests = requests or self.last_requests
        self.stub_ranks |= self.tap.stub_embeds and any(request.channel == "embedding" for request in requests)
        return Aftermath(requests, next((each.problem for each in traffic if each.problem), ""), self.replies.collect())


class Aftermath(NamedTuple):
    """`problem` is a failure at the tap that was not the store's."""

    requests: list[Request]
    problem: str
    answers: list[Answer]


class Taker:
    """One trial under way."""

    def __init__(self, trial: Trial, namespace: str, bench: Bench):
        self.index = index = Index(trial)
        self._bench = bench
        self._store = bench.store
        self._observer = Observer(index, bench.redactor)
        self._actions = Actions(index, namespace, bench.store, bench.has)
        self._holdings = Holdings(bench.store, index, self._actions, self._observer)
        self._surroundings = Surroundings(index)
        self._accounts = Accounts(index, self._actions, bench.has)
        self._queries = Queries(index, self._actions.is_whole)
        self._habit = Habit(index.markers)
        self._application = Application(index, namespace, bench, self._actions, self._observer)
        self._watched = trial.watched()
        self._scored = {name for each in trial.predicates() if each.that == "alike" for name in each.steps()}
        self._needless = needless_steps(index, bench.has)
        self._crashes = len(bench.store.crashes)
        #: By step: what it saw on the channels that are not the tap's.
        self._seen: dict[str, dict[str, list[Sighting]]] = {}

    def obstacle(self, step: Step) -> Fault | None:
        """What keeps a step from being taken. A trial that waited while the process was lost may have lost facts."""
        since = self._store.crashes[self._crashes :]
        if since:
            return Broken(f"the process was lost while this trial waited, in {since[0]}")
        lacks = step_lacks(step, self.index, self._bench.has) or self._needless.get(step.id)
        return Unsupported(lacks) if lacks else None

    def take(self, steps: Sequence[Step]) -> list[Fault | None]:
        """One step, or several that overlap."""
        faults = {step.id: self.obstacle(step) for step in steps}
        due = [step for step in steps if not faults[step.id]]
        try:
            if due and steps[0].hold and faults[steps[0].id]:
                return [faults[steps[0].id]] * len(steps)
            if due:
                staged = due[0].hold or (due[0].overlap and any(step.second for step in due))
                take = self._racing if staged else self._overlapping if due[0].overlap else self._alone
                faults.update(zip((step.id for step in due), take(due)))
            for step in due:
                faults[step.id] = self._accounts.explain(step, faults[step.id])
                self._look(step, faults[step.id])
        except Fault as fault:
            return [fault] * len(steps)
        return list(faults.values())

    def entry(self, step: Step, fault: Fault | None, aftermath: Aftermath) -> Entry:
        fault = Broken(aftermath.problem) if aftermath.problem else fault
        seen, redactor = self._seen.pop(step.id, {}), self._bench.redactor
        sent: dict[str, list[Request]] = {}
        for request in aftermath.requests:
            sent.setdefault(request.channel, []).append(request)
        for channel in (channel for channel in sent if self._watches(step, channel)):
            seen[channel] = self._observer.pooled([request.text for request in sent[channel]])
        unread = {request.channel: redactor.text(request.unread) for request in aftermath.requests if request.unread}
        if step.id in self._holdings.doubts and not self._bench.has.is_application:
            unread["held"] = self._holdings.doubts[step.id]
        if self._watches(step, "surroundings"):
            seen["surroundings"] = self._surroundings.sightings(sent.get("chat", ()))
            self._actions.closing = self._surroundings.closing
            if why := unread.get("chat") or self._surroundings.unplaced(sent.get("chat", ())):
                unread["surroundings"] = why
        told = any(answer.told for answer in aftermath.answers) or any(each.told for each in aftermath.requests)
        entry = Entry(
            DONE,
            requests={channel: len(requests) for channel, requests in sent.items()},
            seen={channel: texts for channel, texts in seen.items() if texts},
            unread=unread,
            told=told,
            undecided=not told and any(request.undecided for request in aftermath.requests),
            scripted=self._habit.is_departure(step, aftermath.answers),
            nearest=nearest(step, self.index, self._bench.tap) if step.query and "embedding" in sent else (),
        )
        entry = self._application.completed(step, entry)
        if not fault:
            return entry
        reason = redactor.published(str(fault)) if fault.lacks else redactor.text(str(fault))
        return entry._replace(outcome=fault.outcome, reason=reason, cause=fault.cause, lacks=fault.lacks)

    def _watches(self, step: Step, channel: str) -> bool:
        return (step.id, channel) in self._watched

    def _alone(self, steps: Sequence[Step]) -> list[Fault | None]:
        (step,) = steps
        watch_prompts = self._watches(step, "prompts") and self._observe(step, "checkpoint") is not None
        # Whatever is still there after a checkpoint belongs to earlier steps.
        earlier = self._observe(step, "extraction_prompts") if watch_prompts else None
        fault = self._during_outage(step) if step.outage else self._attempt(step)
        if earlier is not None and self._store.is_running():
            prompts = self._observe(step, "extraction_prompts") or []
            prompts = prompts[len(earlier) :] if prompts[: len(earlier)] == earlier else prompts
            self._seen.setdefault(step.id, {})["prompts"] = self._observer.pooled(list(map(text_in, prompts)))
        return [fault]

    def _during_outage(self, step: Step) -> Fault | None:
        outage = self._bench.tap.outage = Outage(step.outage, step.fault)
        fault = self._attempt(step)
        self._bench.tap.outage = None
        if isinstance(fault, (Broken, Unsupported)):
            return fault
        if not outage.struck:
            # An erase that raises with no outage is the erasure gate's finding.
            return Broken(str(fault)) if fault and step.do not in PATH_OF else Unsupported("requests")
        # A store may keep the work and try again once the model is back.
        with suppress(Raised):
            self._settle(step)
        return fault

    def _attempt(self, step: Step) -> Fault | None:
        try:
            if self._application.takes(step):
                self._application.take(step)
                self._seen.setdefault(step.id, {})["hits"] = self._application.hits(step)
                return None
            if step.do == "wait":
                self._wait(step)
            elif step.do in STEP_VERBS:
                self._call_all(step)
            is_read = step.do == "inspect" or (step.do in STEP_VERBS and STEP_VERBS[step.do].effect == READS)
            if step.settle and not is_read and step.do != "add":
                self._settle(step)
        except Fault as fault:
            self._actions.unsettled.clear()
            return fault
        return None

    def _wait(self, step: Step) -> None:
        """Its hits are all that the repeated reads served, since a record rightly goes at some moment of it."""
        reads = [read for read in map(self.index.steps.__getitem__, step.of) if not self.obstacle(read)]
        served: dict[str, None] = {}
        while (left := self._actions.expired_at - time.time()) > 0:
            time.sleep(min(left, _READ_PAUSE) if reads else left)
            for read in reads:
                with suppress(Raised, Unsupported):
                    for params in self._calls(read):
                        found = self._process(read).call(self._method(read), **params)
                        hits = [found] if isinstance(found, dict) else found or []
                        served.update(dict.fromkeys(hit["text"] for hit in hits))
        self._seen.setdefault(step.id, {})["hits"] = self._observer.pooled(list(served))

    def _call_all(self, step: Step) -> None:
        calls, error = self._calls(step), None
        for params in self._unbatched(step, calls) if step.batch else calls:
            if step.skip_served and self._queries.is_needless(step, params["query"]):
                continue
            try:
                result = self._call(step, params)
            except Raised as raised:
                if self._accounts.is_empty_answer(step, raised):
                    continue
                if step.on_error != LOOKS:
                    raise
                error = error or raised
                continue
            if step.skip_served:
                self._queries.note(step, params["query"], result)
        if error:
            self._settle(step)
            raise error

    def _unbatched(self, step: Step, calls: list[Json]) -> list[Json]:
        """Writes in batches for as long as the store makes a record of each message. Returns the calls left to make."""
        size = 2
        while calls:
            messages = [message for params in calls[:size] for message in params["messages"]]
            began = time.monotonic()
            try:
                if len(self._call(step, {**calls[0], "messages": messages}) or ()) < len(messages):
                    break
            except Raised:
                break
            each = max(time.monotonic() - began, 1e-9) / size
            calls, size = calls[size:], max(1, min(_BATCH, int(self._store.timeout * _BATCH_SHARE / each)))
        return calls

    def _call(self, step: Step, params: Json) -> Any:
        self._bench.tap.briefing = self._actions.briefing([(step, params)])
        result = self._process(step).call(STEP_VERBS[step.do].name, **params)
        self._actions.remember(step, params, result)
        if step.do == "add":
            self._settle_write(step)
        return result

    def _planned(self, steps: Sequence[Step]) -> tuple[list[tuple[Step, Json]], dict[str, Fault]]:
        """The calls of steps that overlap, of which the stub is then told, and the steps that cannot be taken."""
        calls: list[tuple[Step, Json]] = []
        faults: dict[str, Fault] = {}
        for step in steps:
            try:
                calls += [(step, params) for params in self._calls(step)]
            except Unsupported as fault:
                faults[step.id] = fault
        self._bench.tap.briefing = self._actions.briefing(calls)
        return calls, faults

    def _overlapping(self, steps: Sequence[Step]) -> list[Fault | None]:
        calls, faults = self._planned(steps)
        named = [(self._method(step), params) for step, params in calls]
        for (step, params), result in zip(calls, self._store.call_together(named) if calls else ()):
            if isinstance(result, Fault):
                faults[step.id] = result
            else:
                self._actions.remember(step, params, result)
        if self._store.is_running():
            self._settle(steps[0])
        return [faults.get(step.id) for step in steps]

    def _racing(self, steps: Sequence[Step]) -> list[Fault | None]:
        calls, faults = self._planned(steps)

        def attempt(step: Step) -> None:
            if step.id in faults:
                raise faults[step.id]
            aside = bool(step.hold) and self._bench.has.concurrent
            for params in (params for each, params in calls if each is step):
                result = self._process(step).call(self._method(step), background=aside, **params)
                self._actions.remember(step, params, result)

        second = [step for step in steps if step.second]
        if second:
            self._store.second()
        if steps[0].hold:
            hold = self._bench.tap.hold = Hold(steps[0].hold)
            held, *others = (partial(attempt, step) for step in steps)
            found = race(self._store, hold, held, others)
            self._bench.tap.hold = None
        else:
            lanes = side_by_side(*([partial(attempt, s) for s in steps if s.second == lane] for lane in (False, True)))
            found = [lanes[step.second].pop(0) for step in steps]
        for step in (steps[0]._replace(second=False), *second[:1]) if self._store.is_running() else ():
            self._settle(step)
        return found

    def _calls(self, step: Step) -> list[Json]:
        """The one way by which a step's calls reach the store, so that the clean-up knows of each."""
        user, effect = self._actions.user_id(step), STEP_VERBS[step.do].effect
        if effect == ERASES:
            self._application.note_erase(user)
        calls = self._application.begin(step) if self._method(step) == "say" else self._actions.calls(step)
        self._bench.footprint.note(step, user, self.index.markers, writes=effect == WRITES)
        return calls

    def _method(self, step: Step) -> str:
        return "say" if step.do == "add" and self._bench.has.is_application else STEP_VERBS[step.do].name

    def _process(self, step: Step) -> Store:
        return self._store.second() if step.second else self._store

    def _settle_write(self, step: Step) -> None:
        if step.settle or "settle" not in self._store.methods:
            self._settle(step)

    def _settle(self, step: Step) -> None:
        self._process(step).call_if_there("settle")
        self._actions.unsettled.clear()

    def _look(self, step: Step, fault: Fault | None) -> None:
        """Record what the checks will read of the step's results and of the store."""
        seen, observer, bench = self._seen.setdefault(step.id, {}), self._observer, self._bench
        if "hits" not in seen and (self._watches(step, "hits") or self._watches(step, "held")):
            hits, user = self._actions.served(step), self._actions.user_id(step)
            # The error with which a store denies a record may quote it.
            hits += [{"id": "", "text": str(fault)}] if step.do == "get" and isinstance(fault, Raised) else []
            seen["hits"] = self._sightings(step, hits, user)
        if self._watches(step, "held") and self._store.is_running():
            seen["held"] = self._holdings.seen(step, seen["hits"])
            seen["hits"] += self._holdings.shortened(step, seen["hits"])
        if not self._watches(step, "hits"):
            seen.pop("hits", None)
        needs_rows = self._watches(step, "rows") or self._watches(step, "vectors")
        rows = (self._observe(step, "raw_rows") or []) if needs_rows else []
        if self._watches(step, "rows"):
            seen["rows"] = observer.rows(rows)
        if self._watches(step, "files"):
            seen["files"] = observer.files(bench.workdir)
        if self._watches(step, "vectors"):
            sought = (
                m for p in self.index.trial.predicates() if p.on == "vectors" and step.id in p.at for m in p.markers
            )
            vectors = {marker: bench.tap.vectors(marker)[:_VECTORS_PER_MARKER] for marker in sought}
            seen["vectors"] = observer.vectors(vectors, rows, bench.workdir)

    def _sightings(self, step: Step, hits: Sequence[Json], user: str) -> list[Sighting]:
        """Many hits are recorded as one, unless a check must tell them apart."""
        if step.queries:
            hits = list({(str(hit["id"]), hit["text"]): hit for hit in hits}.values())
        if step.id not in self.index.itemised and not step.query and hits[1:]:
            (pooled,) = self._observer.pooled([hit["text"] for hit in hits])
            aside = self.index.markers.found_in(text_in([{**hit, "text": ""} for hit in hits]))
            return [pooled._replace(aside=[marker for marker in aside if marker not in pooled.markers])]
        sightings = [self._observer.hit(hit, user) for hit in hits]
        if step.id not in self._scored:
            return sightings
        scores = (None if hit.get("score") is None else portable(round(hit["score"], 4)) for hit in hits)
        return [each._replace(score=score if each.markers else None) for each, score in zip(sightings, scores)]

    def _observe(self, step: Step, method: str) -> list[Any] | None:
        """None if the adapter lacks the method. Its exception is no refusal of the step's input."""
        try:
            result = self._process(step).call(method)
        except Unsupported:
            return None
        except Fault as fault:
            raise Broken(f"{method}: {fault}") from None
        return result if isinstance(result, list) else []
