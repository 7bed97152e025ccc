"""Holds a Python adapter inside the worker: loads it, checks its methods, and wraps every call."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Awaitable, Coroutine
from pathlib import Path
from typing import Any

from mgate.adapters.base import SetupError
from mgate.adapters.contract import VERBS
from mgate.driver.frames import SETUP, UNSUPPORTED
from mgate.driver.signatures import Offer
from mgate.stores.kit.loading import load_adapter

Frame = dict[str, Any]


def error_reply(error: BaseException, method: str = "") -> Frame:
    if isinstance(error, SetupError):
        code, message = SETUP, str(error)
    elif isinstance(error, ImportError) and method in ("hello", "setup"):
        code, message = SETUP, f"{error}; install it, or name an interpreter that has it with --python"
    else:
        # It brings in the HTTP client, which would double the start-up of each of a run's many workers.
        from mgate.driver.causes import code_of

        code = UNSUPPORTED if isinstance(error, NotImplementedError) else code_of(error)
        message, trace = f"{type(error).__name__}: {error}", error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        if trace:
            message += f" ({os.path.basename(trace.tb_frame.f_code.co_filename)}, line {trace.tb_lineno})"
    return {"ok": False, "error": {"code": code, "message": message}}


class Host:
    def __init__(self) -> None:
        self._adapter: Any = None
        self._offer = Offer(None)
        self._connections: dict[str, None] = {}

    def answer(self, frame: Frame) -> Frame | Coroutine[Any, Any, Frame]:
        """The reply, or for an asynchronous method a coroutine that gives it."""
        method, params = frame["method"], frame["params"]
        try:
            if method == "hello":
                return {"ok": True, "result": self._hello(**params)}
            if method == "environment":
                return {"ok": True, "result": self._environment()}
            result = self._start(frame)
            if hasattr(result, "__await__"):
                return self._answer_later(method, result)
            return self._success(method, result)
        except Exception as error:
            return error_reply(error, method)

    async def _answer_later(self, method: str, pending: Awaitable[Any]) -> Frame:
        try:
            return self._success(method, await pending)
        except Exception as error:
            return error_reply(error, method)

    def method(self, name: str) -> Any:
        return getattr(self._adapter, name, None)

    def _start(self, frame: Frame) -> Any:
        positional, keywords = self._offer.arguments(frame["method"], frame["params"])
        return getattr(self._adapter, frame["method"])(*positional, **keywords)

    def _success(self, method: str, result: Any) -> Frame:
        if method == "setup":
            if not gc.isenabled():
                gc.freeze()
                gc.enable()
            declared = self._declared()
            self._offer.check_promises()
            return {"ok": True, "result": declared}
        return {"ok": True, "result": result if VERBS[method].returns else None}

    def _hello(self, adapter: str, workdir: str, watch_sockets: bool, **attributes: Any) -> Frame:
        # An SDK's import makes a great many objects that stay. Not looking for garbage among them saves a fifth of it.
        gc.disable()
        if watch_sockets:
            sys.addaudithook(self._watch)
        try:
            kind = load_adapter(adapter)
            self._adapter = kind()
        except (SetupError, ImportError):
            raise
        except Exception as error:
            cause = error_reply(error)["error"]["message"]
            raise SetupError(f"cannot load {adapter}, a class to be built with no arguments: {cause}") from None
        for name, value in {**attributes, "workdir": Path(workdir)}.items():
            setattr(self._adapter, name, value)
        return {**self._declared(), "adapter": type(self._adapter).__name__}

    def implements(self, name: str) -> bool:
        return name in self._offer.takes

    def _declared(self) -> Frame:
        offer = self._offer = Offer(self._adapter)
        return {
            **offer.attributes,
            "methods": list(offer.takes),
            "callers": offer.taking("user_id"),
            "scoped": offer.taking("within"),
            "takes_replaces": bool(offer.taking("replaces")),
            "ignored": offer.ignored,
        }

    def _watch(self, event: str, args: tuple[Any, ...]) -> None:
        address = args[1] if event == "socket.connect" else args if event == "socket.getaddrinfo" else None
        if isinstance(address, tuple) and address[0]:
            host = address[0].decode() if isinstance(address[0], bytes) else address[0]
            self._connections[f"{host}:{address[1]}"] = None

    def _environment(self) -> Frame:
        """What freed SQLite pages keep depends on `secure_delete`, which differs between builds."""
        found: Frame = {"python": sys.version.split()[0], "connections": list(self._connections)}
        # A mapping knows which of its parts have fitted nothing so far.
        if type(self._adapter).__module__.startswith("mgate.") and hasattr(self._adapter, "remarks"):
            found["remarks"] = self._adapter.remarks()
        try:
            import sqlite3
        except ImportError:
            return found
        database = sqlite3.connect(":memory:")
        (secure_delete,) = database.execute("PRAGMA secure_delete").fetchone()
        database.close()
        return {**found, "sqlite": sqlite3.sqlite_version, "sqlite_secure_delete": bool(secure_delete)}
