"""Where the experiments happen: the server, the facts to plant, and a record of every call."""

from __future__ import annotations

import random
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from concurrent.futures import TimeoutError as NoAnswer
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from mgate.adapters.base import Refused, SetupError
from mgate.mappings.adapter import MappedAdapter
from mgate.mappings.caller import FIRST_USER
from mgate.mappings.calls import FORMS, Call
from mgate.mappings.child import Child
from mgate.mappings.connect.operations import Operation
from mgate.mappings.connect.schemas import Json, Place
from mgate.mappings.failures import Failure
from mgate.mappings.language import parse_mapping
from mgate.mappings.launch import Launcher
from mgate.mappings.replies import Reply, is_empty, read_items
from mgate.mappings.servers import Connection, Seat
from mgate.stores.kit.web import ServerError

T = TypeVar("T")

#: How many servers report a failure without the protocol's help. Every draft says so.
FAILURE_SIGNS = {"error": "error", "error_if": ["Error", "Failed", "❌"]}
_WORDINGS = (
    "My {key} is {marker}.",
    "A neighbour told me to ask {marker} about the {key} when I next have the time.",
)
_THINGS = (
    "lantern",
    "saddle",
    "marina",
    "quarry",
    "windmill",
    "bridge",
    "meadow",
    "tunnel",
    "museum",
    "ferry",
    "forge",
)
_ROLES = (
    "keeper",
    "warden",
    "tutor",
    "pilot",
    "steward",
    "agent",
    "porter",
    "ranger",
    "clerk",
    "guide",
    "tailor",
    "scout",
    "umpire",
)


class Surroundings(NamedTuple):
    """What the caller of `connect` provides."""

    workdir: Path
    model_url: str
    #: Tells the model's stand-in which facts a write holds.
    brief: Callable[[list[str]], None] = lambda facts: None
    #: Has it answer in another shape. False if it was asked nothing, or knows no other.
    reshape: Callable[[], bool] = lambda: False
    progress: Callable[[str], None] = lambda message: None
    timeout: float = 60
    allow_network: bool = False
    #: The user says that the server's data is a throwaway, wherever it is.
    disposable: bool = False
    python: str | None = None


@dataclass
class Fact:
    """`key` is the phrase to ask by. It does not hold the marker, so a read that echoes its query proves nothing."""

    text: str
    key: str
    marker: str
    #: The id that the write was offered, its reply, and the id that the server knows it by.
    offered: str
    written: Reply = field(default_factory=lambda: Reply("", []))
    id: Any = None

    def is_in(self, text: str) -> bool:
        return self.marker.lower() in text.lower()


@dataclass(eq=False)
class Use:
    """One way to call an operation: the placeholders that it is given, and the keys by which its reply is read."""

    operation: Operation
    chosen: dict[Place, Any]
    reading: Json = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    then: Use | None = None

    @property
    def reads_id(self) -> bool:
        return bare_call(self.reading).reads("id")

    def request(self) -> Json:
        request = self.operation.request(self.operation.arguments(self.chosen))
        return {**request, "headers": {**request.get("headers", {}), **self.headers}} if self.headers else request

    def document(self) -> Json:
        return {**self.request(), **self.reading, **({"then": self.then.document()} if self.then else {})}


def bare_call(reading: Json, name: str = "", request: Json | None = None) -> Call:
    """A call that is read by these keys of a mapping, though it may not yet be one that a mapping could hold."""
    fields = {key: reading[key] for key in FORMS["retrieve"].fields if key in reading}
    pattern = re.compile(reading["pattern"], re.MULTILINE) if "pattern" in reading else None
    signs = (reading.get("empty_if", []), str(FAILURE_SIGNS["error"]), tuple(FAILURE_SIGNS["error_if"]), ())
    return Call("", name, name, request or {}, reading.get("items", ""), fields, pattern, "", *signs, None, {})


def read(reading: Json, reply: Reply) -> list[Json] | None:
    """What these keys of a mapping find in a reply, or None if they do not fit it."""
    try:
        return read_items(bare_call(reading), reply)
    except ServerError:
        return None


class _Launcher(Launcher):
    """No adapter's process group ends these servers, so each is kept in mind."""

    alone = True
    children: list[Child]

    def start(self, seat: Seat, *, talks: bool, port: int = 0) -> Child:
        self.children.append(super().start(seat, talks=talks, port=port))
        return self.children[-1]


class Lab:
    """`keys` are those of a mapping that start or reach the server. One server runs at a time."""

    def __init__(self, adapter: MappedAdapter, keys: Json, around: Surroundings) -> None:
        self.around, self.folder = around, around.workdir / "first"
        adapter.options, adapter.model_url, adapter.allow_network = {}, around.model_url, around.allow_network
        adapter.mapping = parse_mapping(keys, adapter.syntax)
        self.launcher = adapter.launcher = _Launcher(adapter, adapter.mapping, Path.cwd())
        self.launcher.children = []
        self.adapter = adapter
        #: By operation: its longest reply that was no failure, or else its longest.
        self.replies: dict[str, Reply] = {}
        self._server: Connection | None = None
        self._random, self._facts = random.Random(), 0

    def __enter__(self) -> Lab:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def server(self) -> Any:
        """Raises SetupError if it does not start."""
        if self._server is None or self._server.has_ended():
            self.stop()
            self.around.progress("connect: starting the server")
            try:
                self._server = self.bounded(lambda: self.adapter.connect(Seat(self.folder, FIRST_USER)))
            except (ServerError, Refused) as error:
                what = "did not start" if self.launcher.starts else "cannot be used"
                raise SetupError(f"the server {what}: {self.printable(str(error))}") from None
        return self._server

    @contextmanager
    def second_server(self) -> Iterator[None]:
        """Calls go to another server on the same folder, while the first keeps running."""
        first, self.launcher.children, self._server = self.launcher.children, [], None
        try:
            yield
        finally:
            self.launcher.children += first
            self.stop()

    def stop(self) -> None:
        server, self._server = self._server, None
        if server and not self.launcher.starts:
            server.close()
        while self.launcher.children:
            self.launcher.children.pop().close()

    def bounded(self, action: Callable[[], T]) -> T:
        future: Future[T] = Future()

        def act() -> None:
            try:
                future.set_result(action())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=act, daemon=True).start()
        try:
            return future.result(self.around.timeout)
        except NoAnswer:
            said = "".join(child.last_words() for child in self.launcher.children)
            self.stop()
            raise ServerError(f"it gave no answer in {self.around.timeout:g} s{said}") from None

    def send(self, use: Use, values: Json) -> Reply:
        """Any trouble gives a reply that has `failed`."""
        name, server = use.operation.name, self.server()
        assert not use.operation.is_unsafe
        self.around.progress(f"connect: trying {name}")
        called, request = self.adapter.syntax.request(name, use.request())
        call = bare_call({"text": ""}, called, request)
        reply = Reply("", [])
        try:
            reply = self.bounded(lambda: server.send(call, {**self.launcher.constants, **values}))
            is_empty(call, reply)
        except Failure as failure:
            reply = Reply(
                reply.text or failure.words, [failure.words], True, failure.may_be_refusal, failure.status or None
            )
        except (ServerError, Refused) as error:
            reply = Reply(str(error), [str(error)], True, False)
        self.replies[name] = max(
            self.replies.get(name, reply), reply, key=lambda each: (not each.failed, len(each.text))
        )
        return reply

    def facts(self, count: int = 1) -> list[Fact]:
        """One or two new facts. Two share a key, and are worded so that neither repeats the other."""
        self._facts += 1
        key = f"{_THINGS[self._facts % len(_THINGS)]} {_ROLES[self._facts % len(_ROLES)]}"
        made = []
        for wording in _WORDINGS[:count]:
            syllables = (self._random.choice("bdfgklmnprstvz") + self._random.choice("aeiou") for _ in range(4))
            marker, offered = "".join(syllables).title() + "x", f"{self._random.getrandbits(128):032x}"
            made.append(Fact(wording.format(key=key, marker=marker), key, marker, offered))
        return made

    def three_facts(self) -> list[Fact]:
        return [*self.facts(), *self.facts(2)]

    def printable(self, text: str, most: int = 400) -> str:
        line = " ".join(self.launcher.hide_secrets(text).replace(str(self.folder), "{dir}").split())
        return line if len(line) <= most else f"{line[:most]}..."
