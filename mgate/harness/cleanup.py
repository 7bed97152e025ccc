"""Erases what a gate wrote, however the gate ended, and says what is left."""

from __future__ import annotations

from contextlib import suppress

from mgate.adapters.contract import is_application
from mgate.driver.faults import Broken, Fault, Raised, Unsupported
from mgate.driver.interrupts import Stopped
from mgate.driver.store import Store
from mgate.trials.entries import REFUSAL
from mgate.trials.index import Markers
from mgate.trials.trial import INVALIDATES, PADDING, Step

# An erase that takes one page at a time still gets there.
_ATTEMPTS = 5
_QUERIES = 3
_QUERY_LENGTH = 200
_MAX_BREAKDOWNS = 2


class _User:
    def __init__(self, markers: Markers):
        self.markers = markers
        self.queries: list[str] = []
        #: Whether every write was one that the store may have refused for its odd id.
        self.refusable = True


class Footprint:
    """The users that a gate wrote to. Each is noted before its first write, which may hold even if it times out."""

    def __init__(self) -> None:
        self._users: dict[str, _User] = {}
        self._wrote = False

    def note(self, step: Step, user_id: str, markers: Markers, *, writes: bool) -> None:
        if writes:
            user = self._users.setdefault(user_id, _User(markers))
            self._wrote = True
            user.refusable &= step.on_error != INVALIDATES
            # A user who is never asked for anything is looked for by the texts themselves.
            user.queries[:0] = [text.replace(PADDING, "")[:_QUERY_LENGTH] for text in step.planted()[-1:]]
        elif user_id in self._users and (step.query or step.queries):
            asked = step.queries or (step.query,)
            self._users[user_id].queries += [asked[0], asked[len(asked) // 2], asked[-1]]

    def sweep(self, store: Store) -> None:
        """Between trials: erase the users so far. Whoever cannot be erased now is tried again at the end."""
        with suppress(Broken):
            for user_id, user in list(self._users.items()):
                with suppress(Raised, Unsupported):
                    if _erase(store, user_id, user):
                        del self._users[user_id]

    def erase(self, store: Store, *, goes_with_its_folder: bool = False) -> list[str]:
        """Erase every noted user and close the store. Returns a line for each thing that could not be cleaned."""
        store.cleaning = True
        left: list[str] = []
        users, breakdowns = [] if goes_with_its_folder else list(self._users), 0
        with suppress(Stopped):
            while users and breakdowns < _MAX_BREAKDOWNS:
                user_id = users[0]
                try:
                    if not _erase(store, user_id, self._users[user_id]):
                        left.append(f"{user_id}: still served after {_ATTEMPTS} erases")
                except Fault as fault:
                    breakdowns += isinstance(fault, Broken)
                    left.append(f"{user_id}: {fault}")
                del users[0]
            for method in ("cleanup", "close"):
                try:
                    # A lost process is worth starting again for its cleanup, but not merely to close it.
                    if store.is_running() or (method == "cleanup" and self._wrote):
                        store.call_if_there(method)
                except Fault as fault:
                    left.append(f"{method}: {fault}")
        return left + [f"{user_id}: not erased, as the store or the run had stopped" for user_id in users]


def _erase(store: Store, user_id: str, user: _User) -> bool:
    """Whether the user is gone. What an erase returns or raises is no evidence, so a store that stays is asked.

    Raises the erase's Fault if there is no telling, or if the user is still served after it.
    """
    for _ in range(_ATTEMPTS):
        try:
            store.call("erase_scope", user_id=user_id)
            store.call_if_there("settle")
        except (Raised, Unsupported) as fault:
            # A store may refuse a user who is erased already.
            if (store.is_throwaway and fault.cause == REFUSAL) or _is_seen_gone(store, user_id, user):
                return True
            raise
        if store.is_throwaway or is_application(store.methods) or _is_seen_gone(store, user_id, user):
            return True
    return False


def _is_seen_gone(store: Store, user_id: str, user: _User) -> bool:
    """A store may refuse to read a user who has no memories, or whose odd id it never took."""
    # To ask an application is to give it another turn to keep.
    if is_application(store.methods):
        return user.refusable
    try:
        return not _is_served(store, user_id, user)
    except Raised as fault:
        if fault.cause == REFUSAL or user.refusable:
            return True
        raise


def _is_served(store: Store, user_id: str, user: _User) -> bool:
    """The first query is the text that was written last, which may never have been asked for."""
    for query in dict.fromkeys([*user.queries[:1], *list(dict.fromkeys(user.queries))[-_QUERIES:]]):
        served = "\n".join(hit["text"] for hit in store.call("retrieve", query=query, user_id=user_id, limit=5))
        if user.markers.found_in(served) or (query == user.queries[0] and query.casefold() in served.casefold()):
            return True
    return False
