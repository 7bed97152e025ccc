"""An application, seen as a store: a write is a turn, and a read is a turn whose hits are what reached the model."""

from __future__ import annotations

from operator import le
from typing import Callable, NamedTuple

from mgate.driver.faults import Raised
from mgate.protocol.canonical import Json, text_in
from mgate.tap import Request
from mgate.trials.entries import EARLIER, NEW, REFUSAL, SAME
from mgate.trials.index import Markers


class Turn(NamedTuple):
    """What one turn sent to models, and its reply."""

    requests: list[Request]
    reply: object

    @property
    def text(self) -> str:
        return "\n".join([*(request.text for request in self.requests), text_in(self.reply)])


class Recall(NamedTuple):
    """The text that came back in each kind of session.

    `lost` are the markers that one kind showed before and has lost, whatever the others show. `moved_on` are those
    that none shows, and that may only have left a window of recent turns.
    """

    texts: dict[str, str]
    lost: list[str]
    moved_on: list[str]


class Conversations:
    """The sessions of one trial. `say(text, user_id, session_id)` takes a turn."""

    def __init__(self, namespace: str, markers: Markers, say: Callable[[str, str, str], Turn]):
        self._namespace = namespace
        self._markers = markers
        self._say = say
        #: Sessions are numbered from 1. Each user has one of their own.
        self._sessions: dict[str, int] = {}
        self._shown_in: dict[str, list[int]] = {}
        self._opened = 0
        #: Each user's latest session beside their own, and those of them that were opened before an erase.
        self._latest_other: dict[str, int] = {}
        self._to_revisit: dict[str, int] = {}
        #: For each user who was erased: the number of the last session that was opened before that.
        self._erased_at: dict[str, int] = {}
        #: The users whose own session was closed by another's erase.
        self._evicted: set[str] = set()
        #: Each user's turns so far, and the kinds of session in which each marker has come back.
        self._said: dict[str, list[str]] = {}
        self._came_back: dict[tuple[str, str], set[str]] = {}
        #: The sizes of the runs of turns whose first fact has come back in a new session.
        self._reach: set[tuple[int, ...]] = set()
        #: How often the application repeats a turn's own text within one request.
        self._repeats = 0

    def write(self, user: str, text: str, *, apart: bool) -> Turn:
        turn = self._turn(text, user, self._open() if apart else self._session(user))
        self._repeats = self._repeats or _most_in_one(text, turn)
        return turn

    def aside(self, user: str) -> str:
        """The id of a new session, in which a text is to be shown."""
        self._shown_in.setdefault(user, []).append(self._open())
        return self._name(self._opened)

    def leave(self, user: str) -> list[str]:
        """The ids of the user's own session and of those in which a text was shown. Their next turn opens another."""
        sessions = [self._sessions.pop(user, 0), *self._shown_in.pop(user, ())]
        # What only that session's history held is rightly gone.
        for (owner, _), kinds in self._came_back.items():
            kinds -= {SAME} if owner == user else set()
        return [self._name(session) for session in sessions if session]

    def begin(self, user: str, text: str, *, apart: bool) -> Json:
        """The arguments of a write that the caller makes itself, so that it can overlap with others."""
        self._said.setdefault(user, []).append(text)
        return {"text": text, "user_id": user, "session_id": self._name(self._open() if apart else self._session(user))}

    def note_erase(self, user: str) -> None:
        """An erase must reach every session that a user has had, so the next read goes back to one."""
        self._to_revisit.update(self._latest_other)
        self._erased_at[user] = self._opened
        self._evicted.discard(user)

    def read(self, user: str, query: str, session_of: str = "", *, apart: bool = False) -> Recall:
        """With `apart`, the user asks in a new session alone."""
        earlier = list(self._said.get(user, ()))
        # The new session goes first, since a turn in an old one may teach the application again what it had lost.
        sessions = {NEW: self._open()}
        if not apart:
            sessions.update({SAME: self._session(session_of or user), EARLIER: self._to_revisit.pop(user, 0)})
        self._latest_other[user] = sessions[NEW]
        turns = {kind: self._turn(query, user, session) for kind, session in sessions.items() if session}
        recall = Recall({kind: turn.text for kind, turn in turns.items()}, [], [])
        shown = {kind: self._markers.found_in(recall.texts[kind]) for kind in (SAME, NEW) if kind in turns}
        # The position of the latest of the user's earlier turns that each kind of session still recalls.
        recalled = {kind: self._latest(earlier, query, turns[kind]) for kind in shown}
        written = {marker: at for at, text in enumerate(earlier) for marker in self._markers.found_in(text)}
        # No window explains a loss if all that the user has said is less than the application has been seen to hold.
        if any(all(map(le, self._size(earlier), size)) for size in self._reach):
            recalled[NEW] = -1
        oldest = min((at for marker, at in written.items() if marker in shown[NEW]), default=len(earlier))
        self._reach.add(self._size(earlier[oldest:]))
        for marker, at in written.items():
            came_back = self._came_back.setdefault((user, marker), set())
            showing = {kind for kind in shown if marker in shown[kind]}
            slid = {kind for kind in shown if recalled[kind] > at}
            if (came_back & shown.keys()) - showing - slid or (SAME in came_back and user in self._evicted):
                recall.lost.append(marker)
            elif slid and not showing:
                recall.moved_on.append(marker)
            came_back |= showing
        return recall

    def _size(self, texts: list[str]) -> tuple[int, ...]:
        """In each unit by which a window may be cut: turns, facts and characters."""
        return len(texts), sum(bool(self._markers.found_in(text)) for text in texts), sum(map(len, texts))

    def _latest(self, earlier: list[str], query: str, turn: Turn) -> int:
        for at in reversed(range(len(earlier))):
            own = self._repeats if earlier[at].casefold() in query.casefold() else 0
            markers = self._markers.found_in(earlier[at])
            if _most_in_one(markers[0], turn) if markers else _most_in_one(earlier[at], turn) > own:
                return at
        return -1

    def _turn(self, text: str, user: str, session: int) -> Turn:
        """An erase may close sessions. Then the turn is taken in a new one, as that user would."""
        self._said.setdefault(user, []).append(text)
        try:
            return self._say(text, user, self._name(session))
        except Raised as raised:
            is_own = self._sessions.get(user) == session
            is_anothers = not is_own and session in self._sessions.values()
            erased_at = self._erased_at.get(user, 0) if is_anothers else max(self._erased_at.values(), default=0)
            if raised.cause != REFUSAL or session > erased_at:
                raise
        fresh = self._open()
        turn = self._say(text, user, self._name(fresh))
        if is_own:
            self._sessions[user] = fresh
            self._evicted.update([user] if session > self._erased_at.get(user, 0) else ())
        return turn

    def _session(self, user: str) -> int:
        if user not in self._sessions:
            self._sessions[user] = self._open()
        return self._sessions[user]

    def _open(self) -> int:
        self._opened += 1
        return self._opened

    def _name(self, session: int) -> str:
        return f"{self._namespace}s{session}x"


def _most_in_one(text: str, turn: Turn) -> int:
    return max((request.text.casefold().count(text.casefold()) for request in turn.requests), default=0)
