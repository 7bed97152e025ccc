"""A base for adapters whose verbs are tables of the store's own calls."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Callable, TypeVar

from mgate.adapters.base import Message
from mgate.stores.kit.factory import FactoryAdapter, Within, awaited

#: For each verb, the store's calls by name. Each is given a `Caller`, and then the verb's other arguments.
Calls = Mapping[str, Mapping[str, Callable[..., Any]]]

_C = TypeVar("_C", bound="Caller")
_OPTIONAL = ("list_records", "get_record", "update_record", "erase_record", "erase_scope", "erase_all")
# Enough that a call which the tap holds back never keeps another waiting.
_THREADS = 32


@dataclass
class Caller:
    """Who makes a call. `store` is the factory's result for that user."""

    adapter: Any
    store: Any
    user: str
    within: dict[str, str]

    def heeds(self: _C, *axes: str) -> _C:
        """For a call that can name these axes and no other."""
        if others := sorted(self.within.keys() - axes):
            raise NotImplementedError(f"this call takes no {others[0]}")
        return self

    def wait(self, result: Any) -> Any:
        """The result of a call of the store, be it plain or async."""
        return asyncio.run_coroutine_threadsafe(awaited(result), self.adapter.loop).result()


class TabledAdapter(FactoryAdapter):
    """Subclasses pass their tables to `offer`. The calls run off the event loop, so they may block."""

    caller: type[Caller] = Caller

    def offer(self, calls: Calls, is_usable: Callable[[str], bool] = bool) -> None:
        """A verb's first usable call is its usual one, and the rest are its ways."""
        self._calls = {verb: {name: row[name] for name in row if is_usable(name)} for verb, row in calls.items()}
        self.ways = {verb: list(row)[1:] for verb, row in self._calls.items() if len(row) > 1}
        for verb in _OPTIONAL:
            if not self._calls.get(verb):
                setattr(self, verb, None)
        self.loop, self._threads = asyncio.get_running_loop(), ThreadPoolExecutor(_THREADS)
        self.on_close(lambda: self._threads.shutdown(wait=False))

    async def make(self, verb: str, way: str | None, user_id: str, within: Within, *arguments: Any) -> Any:
        row, caller = self._calls[verb], self.caller(self, await self.opened(user_id), user_id, within or {})
        call = row[way or next(iter(row))]
        return await awaited(await self.loop.run_in_executor(self._threads, call, caller, *arguments))

    async def add(
        self, messages: list[Message], *, user_id: str = "u1", within: Within = None, way: str | None = None
    ) -> Any:
        return await self.make("add", way, user_id, within, messages)

    async def retrieve(
        self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None, way: str | None = None
    ) -> Any:
        return await self.make("retrieve", way, user_id, within, query, limit)

    async def list_records(self, *, user_id: str, within: Within = None, way: str | None = None) -> Any:
        return await self.make("list_records", way, user_id, within)

    async def get_record(
        self, *, memory_id: str, user_id: str = "u1", within: Within = None, way: str | None = None
    ) -> Any:
        return await self.make("get_record", way, user_id, within, memory_id)

    async def update_record(
        self, *, memory_id: str, text: str, user_id: str = "u1", within: Within = None, way: str | None = None
    ) -> None:
        await self.make("update_record", way, user_id, within, memory_id, text)

    async def erase_record(
        self, *, memory_id: str, user_id: str = "u1", within: Within = None, way: str | None = None
    ) -> None:
        await self.make("erase_record", way, user_id, within, memory_id)

    async def erase_scope(self, *, user_id: str = "u1", within: Within = None, way: str | None = None) -> None:
        await self.make("erase_scope", way, user_id, within)

    async def erase_all(self, *, way: str | None = None) -> None:
        await self.make("erase_all", way, "mgate-setup", None)


def each_call(make: Callable[..., Any], *names: str, named: str = "{}") -> dict[str, Callable[..., Any]]:
    """Rows for calls that differ only in name. `make` is given the caller, the name and the verb's arguments."""
    return {named.format(name): partial(_with_name, make, name) for name in names}


def _with_name(make: Callable[..., Any], name: str, caller: Caller, *arguments: Any) -> Any:
    return make(caller, name, *arguments)


def each_page(read: Callable[[int], list[Any]], key: Callable[[Any], Any]) -> list[Any]:
    """All that `read(offset)` gives, up to the first page that is empty or has nothing new."""
    found: list[Any] = []
    while (page := read(len(found))) and not set(map(key, page)) <= set(map(key, found)):
        found += page
    return found
