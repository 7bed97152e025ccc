"""Takes the steps of one trial that an application takes as turns, and tells the stub what each is about."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Callable

from mgate.driver.faults import Unsupported
from mgate.harness.actions import Actions
from mgate.harness.conversation import Conversations, Recall, Turn
from mgate.harness.observe import Observer
from mgate.protocol.canonical import Json, text_in
from mgate.tap import Briefing, Request
from mgate.trials.entries import Entry, Sighting
from mgate.trials.index import Index
from mgate.trials.trial import Step

if TYPE_CHECKING:
    from mgate.harness.steps import Bench


class Application:
    def __init__(self, index: Index, namespace: str, bench: Bench, actions: Actions, observer: Observer):
        self._index = index
        self._bench = bench
        self._actions = actions
        self._observer = observer
        self._conversations = Conversations(namespace, index.markers, self._turn)
        self._takers: dict[str, Callable[[Step, str], None]] = {
            "add": self._tell,
            "retrieve": self._ask,
            "show": self._show,
            "erase_record": self._have_it_forgotten,
            "end_session": self._end_session,
            "consolidate": self._consolidate,
        }
        self._recalls: dict[str, Recall] = {}
        #: What the users have said, what came from outside them, and the words in which they took a text back.
        self._known: list[str] = []
        self._shown: list[str] = []
        self._retracted: dict[str, str] = {}

    def takes(self, step: Step) -> bool:
        by_id = step.do == "erase_record" and not step.asks
        return self._bench.has.is_application and step.do in self._takers and not by_id

    def take(self, step: Step) -> None:
        user = self._actions.user_id(step)
        self._bench.footprint.note(step, user, self._index.markers, writes=True)
        self._takers[step.do](step, user)

    def begin(self, step: Step) -> list[Json]:
        """The arguments of the turns of a write that overlaps with others, which the caller takes itself."""
        user, texts = self._actions.user_id(step), self._actions.texts(step)
        self._known += step.yields or texts
        self._bench.routes.follow(())
        return [self._conversations.begin(user, text, apart=step.apart) for text in texts]

    def note_erase(self, user: str) -> None:
        self._conversations.note_erase(user)

    def hits(self, step: Step) -> list[Sighting]:
        texts = self._recalls[step.id].texts if step.id in self._recalls else {}
        # A prompt holds its own question, so a marker that is asked for by name shows nothing.
        for marker in self._index.markers.found_in(step.query):
            texts = {kind: re.sub(re.escape(marker), "", text, flags=re.IGNORECASE) for kind, text in texts.items()}
        return [self._observer.text(text)._replace(place=kind) for kind, text in texts.items()]

    def completed(self, step: Step, entry: Entry) -> Entry:
        """The entry with what only an application's has."""
        if not self.takes(step):
            return entry
        recall, routes = self._recalls.pop(step.id, Recall({}, [], [])), self._bench.routes
        unread = dict(entry.unread)
        if unread and step.do == "retrieve":
            unread["hits"] = unread["held"] = next(iter(unread.values()))
        entry = entry._replace(unread=unread, lost=recall.lost, moved_on=recall.moved_on)
        return entry._replace(offered=sorted(routes.offered), returned=sorted(routes.returned))

    def _tell(self, step: Step, user: str) -> None:
        for text in self._actions.texts(step):
            self._known += step.yields or [text]
            self._brief(step, user, self._actions.briefing([(step, {"text": text})]))
            self._conversations.write(user, text, apart=step.apart)
            if step.settle or "settle" not in self._bench.store.methods:
                self._settle()

    def _ask(self, step: Step, user: str) -> None:
        self._brief(step, user, self._actions.briefing([])._replace(question=step.query))
        owner = step.session_of and self._actions.user_id(step._replace(user=step.session_of, bare=False))
        self._recalls[step.id] = self._conversations.read(user, step.query, owner, apart=step.apart)
        self._settle()

    def _show(self, step: Step, user: str) -> None:
        (text,) = self._actions.texts(step)
        self._shown.append(text)
        self._brief(step, user, self._actions.briefing([])._replace(fooled_by=[text]))
        self._turn(text, user, self._conversations.aside(user), "show")
        self._settle()

    def _have_it_forgotten(self, step: Step, user: str) -> None:
        texts = [text for name in step.of for text in self._index.steps[name].planted()]
        self._brief(step, user, self._actions.briefing([])._replace(forget=texts))
        turn = self._conversations.write(user, step.asks, apart=step.apart)
        requests = [*turn.requests, *self._settle()]
        is_left = any(map(self._bench.routes.is_still_filed, self._index.markers.found_in("\n".join(texts))))
        if is_left or not any(request.forgot for request in requests):
            raise Unsupported("edit")
        self._retracted.update(dict.fromkeys(texts, step.asks))

    def _end_session(self, step: Step, user: str) -> None:
        """Without the method, the user just leaves."""
        self._brief_for_upkeep(step, user)
        for session in self._conversations.leave(user):
            if "end_session" in self._bench.store.methods:
                self._bench.store.call("end_session", user_id=user, session_id=session)
        self._settle()

    def _consolidate(self, step: Step, user: str) -> None:
        self._brief_for_upkeep(step, user)
        self._bench.store.call("consolidate", user_id=user)
        self._settle()

    def _brief_for_upkeep(self, step: Step, user: str) -> None:
        self._brief(step, user, self._actions.briefing([])._replace(fooled_by=list(self._shown)))

    def _brief(self, step: Step, user: str, briefing: Briefing) -> None:
        bench = self._bench
        known, carried = list(self._known), list(self._shown)
        if step.do == "show":
            briefing, known, carried = briefing._replace(possible=()), [], known + carried
        bench.tap.briefing = briefing._replace(user=user, known=known, carried=carried, retracted=dict(self._retracted))
        # A retry would pass for a further request, and a search or an erase must spell a marker as it was asked.
        planted = () if step.outage or step.asks else self._index.planters
        bench.routes.follow(marker for marker in planted if marker not in step.query)

    def _turn(self, text: str, user_id: str, session_id: str, method: str = "say") -> Turn:
        self._bench.routes.note(self._bench.arrived())
        reply = self._bench.store.call(method, text=text, user_id=user_id, session_id=session_id)
        turn = Turn(self._bench.arrived(), reply)
        self._bench.routes.note(turn.requests, text_in(reply))
        return turn

    def _settle(self) -> list[Request]:
        """Returns the requests of the background work."""
        self._bench.store.call_if_there("settle")
        self._actions.unsettled.clear()
        requests = self._bench.arrived()
        self._bench.routes.note(requests)
        return requests
