"""Starts the process for an `--adapter` argument."""

from __future__ import annotations

import os
import re
import shlex
import sys
import threading

from mgate.driver.built_in import BUILT_IN
from mgate.driver.process import Process
from mgate.protocol.errors import InputError
from mgate.protocol.shape import suggest

EXEC = "exec:"

# Loads the one package from this copy. Putting its folder on the path would also expose this environment's other
# packages to the store's interpreter.
_BOOT = """
import sys
if sys.version_info < (3, 9):
    sys.exit("mgate needs Python 3.9 or newer")
if sys.path[0] == "":
    del sys.path[0]
package = sys.modules["mgate"] = type(sys)("mgate")
package.__path__ = [sys.argv.pop()]
package.__file__ = package.__path__[0] + "/__init__.py"
exec(open(package.__file__, "rb").read(), vars(package))
from mgate.driver.worker import Worker
try:
    __import__(sys.argv.pop())
except ImportError:
    pass  # Loading the adapter meets it again, and says what to do.
Worker().serve()
"""


class Launcher:
    """`target` is what a Python worker should load. One idle worker is kept ready, which hides its start-up."""

    def __init__(self, adapter: str, python: str | None, verbose: bool):
        self.is_python = not adapter.startswith(EXEC)
        self.target = BUILT_IN[adapter][0] if adapter in BUILT_IN else adapter
        if not self.is_python:
            self._argv = _command(adapter[len(EXEC) :], python)
        elif ":" in self.target:
            package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
            # An idle worker may import a module of ours ahead of time. A user's could read state as it loads.
            early = self.target.partition(":")[0] if adapter in BUILT_IN else "mgate"
            self._argv = [python or sys.executable, "-c", _BOOT, early, package]
        else:
            forms = "package.module:Class, path/file.py:Class or exec:COMMAND"
            hint = "add :Class" if "." in adapter else suggest(adapter, BUILT_IN)
            raise InputError(f"unknown adapter {adapter!r}; {hint} (your own is {forms})")
        self._verbose = verbose
        self._spare: list[Process] = []
        self._lock = threading.Lock()
        self._env = dict(os.environ)
        for name in {"PYTHONPATH", "PATH"} & set(self._env) if self.target.startswith("mgate.") else ():
            # An empty entry or a dot stands for whichever folder is current, which may be a stranger's.
            entries = self._env[name].split(os.pathsep)
            self._env[name] = os.pathsep.join(each for each in entries if os.path.normpath(each) != os.curdir)
        for name in ("NO_PROXY", "no_proxy"):
            bypassed = os.environ.get(name) or os.environ.get(name.swapcase())
            self._env[name] = bypassed if bypassed == "*" else ",".join(filter(None, [bypassed, "127.0.0.1,localhost"]))

    def start(self, time_zone: str = "") -> Process:
        if time_zone:
            return self._spawn({"TZ": time_zone})
        with self._lock:
            process = self._spare.pop() if self._spare else self._spawn()
            self.warm_up()
            return process

    def warm_up(self) -> None:
        if self.is_python:
            self._spare.append(self._spawn())

    def close(self) -> None:
        while self._spare:
            self._spare.pop().end()

    def _spawn(self, more: dict[str, str] | None = None) -> Process:
        try:
            return Process(self._argv, {**self._env, **(more or {})}, chatty=self.is_python, verbose=self._verbose)
        except OSError as error:
            option = "--python" if self.is_python else "the command after exec:"
            raise InputError(f"cannot start {self._argv[0]}: {error.strerror}; check {option}") from None


def public_name(adapter: str) -> str:
    """For a report: a command's arguments may hold a key, and its folder is nobody's business."""
    words = command_of(adapter)
    return EXEC + re.split(r"[/\\]", words[0])[-1] if words else os.path.basename(adapter)


def command_of(adapter: str) -> list[str]:
    """The words of an `exec:` adapter's command. Any other adapter has none."""
    return _command(adapter[len(EXEC) :], None) if adapter.startswith(EXEC) else []


def _command(command: str, python: str | None) -> list[str]:
    if python:
        raise InputError("--python does not apply to an exec: adapter; name the interpreter in the command")
    try:
        argv = shlex.split(command) if os.name == "posix" else _split_on_windows(command)
    except ValueError as error:
        raise InputError(f"cannot read the command after exec: ({error}); check its quotes") from None
    if not argv:
        raise InputError("exec: needs a command, as in exec:'node adapter.js'")
    return argv


def _split_on_windows(command: str) -> list[str]:
    """A backslash is part of a path there. So is an apostrophe, unless a pair of them encloses the whole word."""
    words = re.findall(r"""'([^']*)'(?!\S)|((?:"[^"]*"|[^\s"])+)|(")""", command)
    if any(unclosed for _, _, unclosed in words):
        raise ValueError("No closing quotation")
    return [single or word.replace('"', "") for single, word, _ in words]
