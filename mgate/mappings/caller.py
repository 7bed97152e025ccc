"""Makes a mapping's calls: picks the server, follows chains and pages, and says what a failure was."""

from __future__ import annotations

import hashlib
import json
import os
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from mgate.adapters.base import Refused
from mgate.adapters.contract import HIT, HITS, ID, IDS, VERBS
from mgate.mappings.calls import PAGING, Call
from mgate.mappings.failures import GONE, Failure
from mgate.mappings.language import Mapping
from mgate.mappings.launch import Launcher
from mgate.mappings.replies import Reply, read_cursor, read_items
from mgate.mappings.servers import Connection, Seat, Servers
from mgate.stores.kit.web import ServerError

T = TypeVar("T")
Items = list[dict[str, Any]]
Values = dict[str, Any]

MAIN = "server"
#: The user of the server that is started first.
FIRST_USER = "mgatesetup"
WRITES = ("add", "import_memories", "say", "show", "new_session", "new_user")
_READS = ("list", *(name for name, verb in VERBS.items() if verb.returns in (HIT, HITS)))
_MAKE_TEXT = [name for name, verb in VERBS.items() if verb.returns in (ID, IDS)]
# A shorter text could stand in a reply by chance.
_TELLING = 16
_QUOTED = 300


class Notes:
    """Values that outlive a killed adapter, each in a small file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, key: tuple[str, ...]) -> Path:
        return self._folder / f"{key[0]}-{digest(json.dumps(key[1:]))}.json"

    def get(self, *key: str) -> Any:
        return json.loads(self._path(key).read_bytes()) if self._path(key).exists() else None

    def set(self, *key: str, to: Any = True) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._folder / os.urandom(8).hex()
        draft.write_text(json.dumps(to))
        draft.replace(self._path(key))


class Caller:
    """The servers of one mapping, with their data under `workdir`. Among a call's `values`, `user` picks the server."""

    def __init__(
        self, mapping: Mapping, launcher: Launcher, connect: Callable[[Seat], Connection], workdir: Path, durable: bool
    ) -> None:
        self._mapping, self._launcher, self._workdir = mapping, launcher, workdir
        self.servers = Servers(connect, durable=durable)
        self.notes = Notes(workdir)
        #: By a call's place: the last reply that its pattern did not match, or None once it has matched one.
        self.unmatched: dict[str, str | None] = {}
        self._written: deque[str] = deque(maxlen=200)

    def seat(self, user: str = FIRST_USER, *, writes: bool = False) -> Seat:
        """Where each user has a server of their own, the first one stays empty and answers for those who have none."""
        if self._mapping.starts_for_each_user:
            return Seat(self._workdir / MAIN, user)
        shared = self._mapping.has_users or not self._launcher.starts or user == FIRST_USER
        own = self._workdir / f"{MAIN}-{digest(user)}"
        return Seat(own if not shared and (writes or own.exists()) else self._workdir / MAIN)

    def send(self, call: Call, read: Callable[[Call, Reply], T], values: Values, seat: Seat | None = None) -> T:
        """Raises Refused or ServerError."""
        try:
            return self._send(call, read, values, seat)
        except ServerError as error:
            raise self._told(call, error, values) from None

    def results(self, call: Call, values: Values, read: Callable[[Call, Reply], Items] = read_items) -> Items:
        """What a call reads, with what the calls after it add."""
        return self._followed(call, self._page(call, values, read)[0], values)

    def pages(self, call: Call, values: Values) -> Iterator[Items]:
        """Page 0 is asked for too. A server that counts from 1 refuses it, leaves it empty or takes it for page 1."""
        place: Values = {"offset": 0, "page": 0 if call.uses("page") else 1, "cursor": None}
        seen: list[Items] = []
        while True:
            items, cursor = self._page(call, {**values, **place}, read_items, is_later=bool(seen))
            is_new = bool(items) and items not in seen
            if place["page"] == 1 and seen and items not in seen and not self.notes.get("from0", call.place):
                self.notes.set("from0", call.place)
            if is_new:
                seen.append(items)
                yield self._followed(call, items, values)
            if call.next:
                # A server that ignores the place serves its first page for ever.
                more = cursor not in (None, "", False, place["cursor"]) and (is_new or not items)
            else:
                more = call.uses(*PAGING) and (is_new or (call.uses("page") and place["page"] <= len(seen) <= 1))
            if not more:
                return
            place = {"offset": place["offset"] + len(items) * is_new, "page": place["page"] + 1, "cursor": cursor}

    def has_worked(self, call: Call) -> bool:
        return bool(self.notes.get("worked", call.place))

    def printable(self, error: object) -> str:
        """A server's words, on one line and without the values that it was lent."""
        return " ".join(self._launcher.hide_secrets(str(error)).split())

    def _page(
        self, call: Call, values: Values, read: Callable[[Call, Reply], Items], *, is_later: bool = False
    ) -> tuple[Items, Any]:
        def read_page(call: Call, reply: Reply) -> tuple[Items, Any]:
            items = read(call, reply)
            return items + self._strays(call, reply, items, values), read_cursor(call, reply)

        try:
            items, cursor = self._send(call, read_page, values, None)
        except ServerError as error:
            if isinstance(error, Failure) and self._means_empty(call, error, values, is_later):
                return [], None
            raise self._told(call, error, values) from None
        if (items or not call.pattern) and not self.has_worked(call):
            self.notes.set("worked", call.place)
        return items, cursor

    def _means_empty(self, call: Call, failure: Failure, values: Values, is_later: bool) -> bool:
        if values.get("page") == 0 and not self.notes.get("from0", call.place):
            return True
        if call.verb == "get_record" and failure.status in GONE:
            return True
        # A wrong path is "not found" too, but it has never worked.
        may_be_empty = call.verb in (*_READS, "erase_scope") and (is_later or self.has_worked(call))
        return may_be_empty and failure.says_nothing_is_there()

    def _followed(self, call: Call, items: Items, values: Values) -> Items:
        if not call.then:
            return items
        if not call.reads("id"):
            return self.results(call.then, values) or items
        return [_joined(item, self.results(call.then, {**values, "id": item["id"]})) for item in items]

    def _strays(self, call: Call, reply: Reply, items: Items, values: Values) -> Items:
        """The memories that a reply shows outside its results. To pass over them would hide a leak, or feign a loss."""
        if call.pattern and (items or self.unmatched.get(call.place, "") is not None):
            self.unmatched[call.place] = None if items else reply.text[:_QUOTED]
        # The author of a mapping has chosen its paths. A draft's were found on a few replies.
        is_watched = call.verb in _READS if call.pattern else self._mapping.drafted and call.place == "retrieve"
        if not (is_watched and call.reads("text")):
            return []
        rest = call.pattern.sub("\n", reply.text) if call.pattern else reply.text
        known = "\n".join([str(values.get("query")), *(item["text"] for item in items)])
        strays = [text for text in dict.fromkeys(self._written.copy()) if text in rest and text not in known]
        if strays and call.pattern:
            around = rest[max(rest.index(strays[0]) - _QUOTED // 3, 0) :][:_QUOTED]
            raise ServerError(f"{call.place}.pattern passes over a memory in the reply: {around!r}")
        return [] if call.then else [{"text": text} for text in strays]

    def _send(self, call: Call, read: Callable[[Call, Reply], T], values: Values, seat: Seat | None) -> T:
        if call.verb in _MAKE_TEXT:
            self._written.extend(text for text in _texts(values) if len(text) >= _TELLING)
        server = self.servers.get(seat or self.seat(values.get("user", FIRST_USER), writes=call.verb in WRITES))
        return read(call, server.send(call, {**self._launcher.constants, **values}))

    def _told(self, call: Call, error: ServerError, values: Values) -> Exception:
        refused = isinstance(error, Failure) and error.is_refusal(call.refused_if, _texts(values))
        return (Refused if refused else ServerError)(self.printable(error))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def _texts(values: Values) -> list[str]:
    return [values.get("text", ""), *(message["content"] for message in values.get("messages", ()))]


def _joined(item: dict[str, Any], more: Items) -> dict[str, Any]:
    """What the first call showed was served too, so it stays unless the second one's text holds it."""
    shown, rest = item.get("text", ""), more[0] if more else {}
    whole = rest.get("text", "")
    return {**item, **rest, "text": whole if shown in whole else f"{shown}\n{whole}".rstrip("\n")}
