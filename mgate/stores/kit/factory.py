"""A base for adapters that judge an object: the one in a library's quick start, or one that the user's factory builds.

`docs/stores/factories.md` is the guide.
"""

from __future__ import annotations

import asyncio
import inspect
import os
import sqlite3
from contextlib import AsyncExitStack, closing, nullcontext
from pathlib import Path
from typing import Any, Callable

from mgate.adapters.base import MemoryAdapter, SetupError
from mgate.stores.kit.support import Within as Within
from mgate.stores.kit.support import (
    check_options,
    choice,
    import_object,
    import_sdk,
    installed_version,
    require_shared_store,
    sqlite_rows,
    use_throwaway_home,
    users_code,
)

_PROMISES = ("durable", "concurrent", "multiprocess")


async def awaited(value: Any) -> Any:
    """The result of a call that is async on some back ends and not on others."""
    return await value if inspect.isawaitable(value) else value


class FactoryAdapter(MemoryAdapter):
    """Subclasses give `quick_start`, which is a factory like the user's, and reach its result through `opened`."""

    #: The distribution whose version the report gives.
    distribution: str
    #: Set before the library is imported, to keep it off the network.
    environment: dict[str, str] = {}
    #: What the library promises of the quick start's storage. The user's options say that of a factory's.
    promises: tuple[str, ...] = ()
    #: What a factory must return, as an error message words it. `accepts` checks it.
    product: str
    #: The result holds one user's memory, so a factory must name `user_id`.
    holds_one_user = False
    #: Options that choose among quick starts, each with its values. The first value is the default.
    variants: dict[str, tuple[str, ...]] = {}

    quick_start: Callable[..., Any]
    _objects: dict[str | None, Any] | None = None

    async def setup(self, *, reset: bool = True) -> None:
        if self._objects is not None and not reset:
            return  # A handoff of a store that is not `durable`, whose data may live in these objects alone.
        await self.close()
        self._read_options()
        # Clients that are given no address then find the tap, and the user's key stays out of the store's hands.
        tap = {"OPENAI_BASE_URL": self.model_url, "OPENAI_API_BASE": self.model_url, "OPENAI_API_KEY": "unused"}
        os.environ.update({**tap, **self.environment})
        self._offered = {"workdir": self.workdir, "model_url": self.model_url, **self.offered()}
        self._wipe = reset and self.throwaway
        self._objects, self._exits, self._opening = {}, AsyncExitStack(), asyncio.Lock()
        self.version = installed_version(self.distribution)
        spec = self.options.get("factory")
        with users_code(f"the factory {spec}") if spec else nullcontext():
            self._factory = import_object(spec) if spec else self.quick_start
            self._wanted = inspect.signature(self._factory).parameters
            self._check_parameters()
            first = await self.opened()
        self.settings = {"from_factory": bool(spec), **self.describe(first)}

    def accepts(self, made: Any) -> bool:
        raise NotImplementedError

    def offered(self) -> dict[str, Any]:
        """Further parameters that a factory may name."""
        return {}

    def describe(self, made: Any) -> dict[str, Any]:
        """Declare what depends on the factory's result, and return the settings to publish."""
        return {}

    def sdk(self, module: str) -> Any:
        return import_sdk(module, self.name)

    def variant(self, option: str) -> str:
        return choice(self, option, *self.variants[option])

    @property
    def per_user(self) -> bool:
        return "user_id" in self._wanted

    async def opened(self, user_id: str = "mgate-setup") -> Any:
        """The factory's result. A factory that names `user_id` is called once for each user."""
        assert self._objects is not None
        key = user_id if self.per_user else None
        async with self._opening:
            if key not in self._objects:
                self._objects[key] = await self._open(user_id)
        return self._objects[key]

    def all_opened(self) -> list[Any]:
        return list((self._objects or {}).values())

    def on_close(self, release: Callable[[], Any]) -> None:
        self._exits.push_async_callback(lambda: awaited(release()))

    def raw_rows(self) -> Any:
        """The rows of the SQLite databases in `workdir`, which is where most quick starts keep them."""
        # They are told by name, since closing a live database file that was opened plainly would drop its locks.
        files = [path for suffix in ("db", "sqlite", "sqlite3") for path in self.workdir.rglob(f"*.{suffix}")]
        if not files:
            raise NotImplementedError("the store keeps no SQLite database in workdir")
        rows: list[dict[str, Any]] = []
        for path in filter(Path.is_file, sorted(files)):
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
                try:
                    rows += sqlite_rows(connection)
                except sqlite3.DatabaseError as error:
                    if "not a database" not in str(error):
                        raise
        return rows

    async def close(self) -> None:
        if self._objects is not None:
            self._objects = None
            await self._exits.aclose()

    def _read_options(self) -> None:
        check_options(self, "factory", *_PROMISES, *self.variants)
        own = "factory" in self.options
        for option in self.options:
            if own and option in self.variants:
                raise SetupError(f"the option {option} does not go with -o factory=; choose that in your factory")
            if not own and option in _PROMISES:
                raise SetupError(f"the option {option} describes your own store; give -o factory= as well")
        for promise in _PROMISES:
            made = choice(self, promise, "false", "true") == "true" if own else promise in self.promises
            setattr(self, promise, made)
        if own:
            require_shared_store(self, "the store that your factory opens")
        else:
            self.disposable = True
            # A quick start needs no TLS, and some libraries would load every root certificate for each model call.
            os.environ["SSL_CERT_DIR"] = str(use_throwaway_home(self))
            os.environ.pop("SSL_CERT_FILE", None)

    def _check_parameters(self) -> None:
        known = sorted([*self._offered, "user_id", "wipe"])
        for name, wanted in self._wanted.items():
            gathers = wanted.kind in (wanted.VAR_POSITIONAL, wanted.VAR_KEYWORD)
            if name not in known and wanted.default is wanted.empty and not gathers:
                raise SetupError(f"the factory takes {name!r}, which mgate does not give; it gives {', '.join(known)}")
        if self.holds_one_user and not self.per_user:
            raise SetupError(f"the factory must take user_id, and return {self.product} for that user")

    async def _open(self, user_id: str) -> Any:
        offered = {**self._offered, "user_id": user_id, "wipe": self._wipe}
        self._wipe = False
        made = await awaited(self._factory(**{name: offered[name] for name in offered if name in self._wanted}))
        if hasattr(made, "__aenter__"):
            made = await self._exits.enter_async_context(made)
        elif hasattr(made, "__enter__"):
            made = self._exits.enter_context(made)
        if not self.accepts(made):
            raise SetupError(f"the factory returned {type(made).__name__}; it must return {self.product}")
        return made
