"""The work of a run that can go on side by side: each piece is some trials on a store of their own."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from concurrent.futures import Future
from typing import Any, Callable, TypeVar

from mgate.driver.interrupts import Stop
from mgate.trials.trial import Trial, calls

T = TypeVar("T")


class Jobs:
    def __init__(self, stop: Stop):
        self._stop = stop
        self._waiting: list[tuple[tuple[int, int], Callable[[], Any], Future[Any]]] = []
        self._lock = threading.Lock()

    def offer(self, trials: Iterable[Trial], work: Callable[[], T]) -> Callable[[], T]:
        """Returns a function that gives the work's result, and does the work itself if no thread has begun it."""
        trials, future = list(trials), Future[T]()
        with self._lock:
            # Waits and new processes outweigh calls.
            self._waiting.append(((calls(trials, "wait", "kill"), calls(trials)), work, future))
            self._waiting.sort(key=lambda job: job[0])

        def result() -> T:
            if future.cancel():
                return work()
            while not future.done() and self.take_longest():
                pass
            return future.result()

        return result

    def take_longest(self) -> bool:
        """Do the longest piece that is waiting. False if there is none, or the run is to stop."""
        with self._lock:
            if self._stop.requests or not self._waiting:
                return False
            _, work, future = self._waiting.pop()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)
                raise
        return True
