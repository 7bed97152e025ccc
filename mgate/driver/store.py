"""One gate's store: opening, calling, restarting and reviving the adapter's process."""

from __future__ import annotations

import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Callable, NamedTuple

from mgate.adapters.contract import APPLICATION_REQUIRES, ERASES, STORE_REQUIRES, VERBS, is_application
from mgate.driver import contract
from mgate.driver.faults import Broken, CannotStart, Fault, ProcessLost, Raised, Unsupported
from mgate.driver.interrupts import Stop, Stopped
from mgate.driver.launcher import Launcher
from mgate.driver.process import Call, Process
from mgate.driver.target import Target
from mgate.protocol.canonical import Json
from mgate.trials.entries import REFUSAL

# An interpreter's start-up is no adapter call, so a short --timeout does not cut it off.
_START_SECONDS = 10.0
# How long a call in flight may still take once the run is stopped. It could yet write what the clean-up must erase.
_GRACE_SECONDS = 5.0
_MAX_LOSSES = 2


class Losses:
    """Remembers across gates which calls keep losing the process, so that a hung store costs a few timeouts only."""

    def __init__(self, tell: Callable[[str], None]):
        self._tell = tell
        self._in_a_row: Counter[str] = Counter()
        self._causes: dict[str, str] = {}
        self._untested: set[str] = set()

    def note(self, route: str, cause: str) -> None:
        if route not in self._causes:
            self._tell(f"{route}: {cause}; if that happens twice in a row, no trial calls it again")
        self._in_a_row[route] += 1
        self._causes[route] = cause

    def note_untested(self, route: str, cause: str) -> None:
        if route not in self._untested:
            self._untested.add(route)
            self._tell(f"{route} never worked, so a pass says nothing of that way: {cause}")

    def forget(self, route: str) -> None:
        self._in_a_row[route] = 0

    def refuse_if_hopeless(self, route: str, *, cleaning: bool) -> None:
        """A clean-up gets one more try, since a trial's odd input may have been the cause."""
        if self._in_a_row[route] >= _MAX_LOSSES + cleaning:
            raise Broken(f"{self._causes[route]} (twice in a row, so {route} was not called again)")


def _route(method: str, params: Json) -> str:
    """One way that hangs or is missing says nothing of a verb's others."""
    return f"{method} by {params['way']}" if params.get("way") else method


class Place(NamedTuple):
    """Where a store lives. `time_zone` is a value of TZ, or "" for this machine's."""

    workdir: str
    model_url: str
    time_zone: str = ""


class Store:
    def __init__(self, target: Target, launcher: Launcher, place: Place, stop: Stop, losses: Losses):
        self.declared = contract.Declared()
        self.methods: set[str] = set()
        #: Time spent starting and calling the adapter.
        self.seconds = 0.0
        #: The cause of each unplanned end of the process.
        self.crashes: list[str] = []
        #: Set for the clean-up, which goes on after one request to stop.
        self.cleaning = False
        #: What starts the next process. An upgrade changes it.
        self.launcher = launcher
        self._target = target
        self._place = place
        self._stop = stop
        self._losses = losses
        self._process: Process | None = None
        self._unusable: Fault | None = None
        self._second: Store | None = None
        self._has_worked: set[str] = set()
        #: Why each way last failed. Its checks abstain, and the usual call's may still carry their layer to a pass.
        self._failed_ways: dict[str, str] = {}
        self._recent: deque[float] = deque([0.0], maxlen=8)

    @property
    def pace(self) -> float:
        """How long the slowest of the last few calls took."""
        return max(self._recent)

    @property
    def usual_pace(self) -> float:
        return sorted(self._recent)[len(self._recent) // 2]

    @property
    def timeout(self) -> float:
        return self._target.timeout

    @property
    def is_throwaway(self) -> bool:
        return bool(self.declared.disposable or self._target.disposable)

    def open(self, before_setup: Callable[[], None] = lambda: None) -> None:
        """Start afresh. Raises CannotStart; after any other fault every call fails with that cause."""
        try:
            self._greet()
            before_setup()
            self._start(reset=True)
        except CannotStart:
            raise
        except Fault as fault:
            self._unusable = Broken(f"the store could not be opened: {fault}")

    def glance(self, look: Callable[[], None]) -> None:
        """Open the store as it stands, for `look`, and end its process. A store that fails at this is not blamed."""
        losses, self._losses = self._losses, Losses(lambda _: None)
        try:
            with suppress(Fault):
                self._start(reset=False)
                look()
        finally:
            self.close()
            self.declared, self.methods, self.crashes, self._losses = contract.Declared(), set(), [], losses

    def close(self) -> None:
        """End the process, in good order if it allows."""
        with suppress(Fault, Stopped):
            if self.is_running():
                self.call_if_there("close")
        self.end()

    def environment(self) -> Json:
        """The worker's Python and SQLite, and with `watch_sockets` the addresses that it has connected to."""
        if self._process and self.launcher.is_python:
            with suppress(Fault):
                return dict(self._exchange("environment", {}))
        return {}

    def call(self, method: str, *, background: bool = False, **params: Any) -> Any:
        """Raises a Fault, or Stopped. Other calls do not wait for one in the `background`.

        Any optional parameter of the verb may be passed, whatever the adapter takes.
        """
        route = _route(method, params)
        self._ready(method, route)
        params, started = self._fitted(method, params), time.perf_counter()
        try:
            result = self._exchange(method, params, background=background)
        except Raised as raised:
            # A call by id may be a stranger's, which is rightly refused.
            if params.get("way") and not VERBS[method].is_by_id:
                self._failed_ways[route] = str(raised)
            raise
        except Unsupported:
            if params.get("way") and not params.get("within"):
                self._failed_ways[route] = "it is not implemented"
            # A store that erases some records and not others has a fault, not a missing method.
            if VERBS[method].effect == ERASES and route in self._has_worked and not params.get("within"):
                raise Raised(
                    f"{method}() says that it is not implemented, though it has worked before", REFUSAL
                ) from None
            # The verb itself is there.
            raise Unsupported("way" if params.get("way") else method) from None
        self._has_worked.add(route)
        self._recent.append(time.perf_counter() - started)
        return contract.checked(method, result)

    def call_if_there(self, method: str) -> None:
        if method in self.methods:
            with suppress(Unsupported):
                self.call(method)

    def call_together(self, calls: Sequence[tuple[str, Json]]) -> list[Any]:
        """The result of each call, or its Fault."""
        process = self._ready(calls[0][0], _route(*calls[0]))
        calls = [(method, self._fitted(method, params)) for method, params in calls]
        results: list[Any] = []
        with self._timed():
            for call in [process.send(method, params, len(calls)) for method, params in calls]:
                try:
                    results.append(contract.checked(call.method, self._await(process, call, self._target.timeout)))
                except Fault as fault:
                    results.append(fault)
        return results

    def model_reply(self, request: Json, facts: list[str], replaces: list[str]) -> str | Json | None:
        """Called from the tap's threads. None if the adapter leaves the reply to the stub."""
        process = self._process
        if process is None or "model_reply" not in self.methods:
            return None
        try:
            call = process.send("model_reply", {"request": request, "facts": facts, "replaces": replaces})
            reply: str | Json | None = process.result(call, self._target.timeout)
        except Unsupported:
            return None
        return reply

    def second(self) -> Store:
        """The same store, open in another process too. That lasts until `end_second` or `end`."""
        if self._second is None:
            self._second = Store(self._target, self.launcher, self._place, self._stop, self._losses)
            try:
                self._second._start(reset=False)
            except Fault as fault:
                self.end_second()
                raise Broken(f"the store could not be opened in a second process: {fault}") from None
        return self._second

    def end_second(self, *, close: bool = True) -> None:
        second, self._second = self._second, None
        if second:
            second.close() if close else second.end()
            self.seconds += second.seconds

    def restart(self) -> None:
        self.end_second()
        if not self.declared.durable:
            self.call_if_there("checkpoint")
            self.call("setup", reset=False)
            return
        self._ready("setup")
        self.call_if_there("close")
        self.kill()

    def kill(self) -> None:
        self._ready("setup")
        self.end()
        self._start(reset=False)

    def end(self) -> None:
        for route in sorted(self._failed_ways.keys() - self._has_worked) if self.cleaning else ():
            self._losses.note_untested(route, self._failed_ways[route])
        self.end_second(close=False)
        if self._process:
            with self._timed():
                self._process.end()
            self._process = None

    def is_running(self) -> bool:
        return self._process is not None

    def _fitted(self, method: str, params: Json) -> Json:
        if method == "erase_all" and not self.is_throwaway:
            raise Unsupported("disposable")
        return self.declared.fitted(method, params)

    def _stopping(self) -> bool:
        return self._stop.requests > self.cleaning

    def _ready(self, method: str, route: str = "") -> Process:
        if self._stopping():
            raise Stopped
        if self._unusable:
            raise self._unusable
        if method not in self.methods:
            raise Unsupported(method)
        self._losses.refuse_if_hopeless(route or method, cleaning=self.cleaning)
        if self._process is None:
            try:
                self._start(reset=not self.declared.durable)
            except Fault as fault:
                raise Broken(f"the store could not be opened again: {fault}") from None
        assert self._process
        return self._process

    def _greet(self) -> None:
        for method in ("hello", "setup"):
            self._losses.refuse_if_hopeless(method, cleaning=self.cleaning)
        self.methods.discard("model_reply")
        with self._timed():
            self._process = self.launcher.start(self._place.time_zone)
        with self._ended_by_a_fault():
            patience = max(self._target.timeout, _START_SECONDS)
            self.declared.update("hello", self._exchange("hello", self._hello(), patience))
            self._require(APPLICATION_REQUIRES if is_application(self.declared.methods) else STORE_REQUIRES)

    def _start(self, *, reset: bool) -> None:
        if self._process is None:
            self._greet()
        with self._ended_by_a_fault():
            self.declared.update("setup", self._exchange("setup", {"reset": reset}))
            self.methods = set(self.declared.methods)

    @contextmanager
    def _ended_by_a_fault(self) -> Iterator[None]:
        try:
            yield
        except Fault:
            self.end()
            raise

    def _hello(self) -> Json:
        target = self._target
        for_python = {"adapter": self.launcher.target, "watch_sockets": target.watch_sockets}
        return {
            "workdir": self._place.workdir,
            "model_url": self._place.model_url,
            "options": dict(target.options),
            "real_models": sorted(target.models),
            "allow_network": target.allow_network,
            "allow_shared_store": target.allow_shared_store or target.disposable,
            "throwaway": target.disposable,
            **(for_python if self.launcher.is_python else {}),
        }

    def _require(self, methods: Sequence[str]) -> None:
        missing = [method for method in methods if method not in self.declared.methods]
        if missing:
            raise CannotStart(f"the adapter lacks {', '.join(missing)}; see docs/adapters.md")

    def _exchange(self, method: str, params: Json, timeout: float = 0, *, background: bool = False) -> Any:
        process = self._process
        if process is None:
            raise ProcessLost("the adapter's process was ended")
        with self._timed():
            return self._await(
                process, process.send(method, params, background=background), timeout or self._target.timeout
            )

    def _await(self, process: Process, call: Call, timeout: float) -> Any:
        method, route, patience = call.method, _route(call.method, call.params), time.monotonic() + _GRACE_SECONDS
        try:
            result = process.result(call, timeout, lambda: self._stopping() and time.monotonic() > patience)
        except ProcessLost as lost:
            if self._process:
                self._process = None
                self.crashes.append(f"{method}: {lost}")
                if not self._stopping():
                    self._losses.note(route, str(lost))
            raise
        except Unsupported:
            # A verb of a step may be unsupported for one call alone, such as an erase within a scope.
            if not VERBS[method].step:
                self.methods.discard(method)
            raise
        self._losses.forget(route)
        return result

    @contextmanager
    def _timed(self) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - started
