"""Where a server is: the program that starts it, the address at which it listens, and what it may be told."""

from __future__ import annotations

import hashlib
import json
import os
import random
import re
import shlex
import shutil
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mgate.adapters.base import MemoryAdapter, Refused, SetupError
from mgate.mappings.child import Child
from mgate.mappings.environment import base_environment, tool_places
from mgate.mappings.language import Mapping
from mgate.mappings.servers import Seat
from mgate.mappings.templates import fill, placeholders
from mgate.stores.kit.support import is_loopback, is_plain_url, require_endpoint
from mgate.stores.kit.web import ServerError, Site

URL_HOST = re.compile(r"[a-z][a-z0-9+.-]*://(?!\{dir\}|\{here\})(?:[^/\s]*@)?([^/\s?#]+)", re.I)
# Below the ports that a system hands out by itself. One of those could go to a tap while the server is starting.
_PORTS = range(15_000, 30_000)
# Less than the default of --timeout, so that the error can quote the server's log.
_START_SECONDS = 50
_PORT_FREE_SECONDS = 2


class Launcher:
    """Checks the user's permission as it is made, before anything is started or reached."""

    #: Each server gets a process group of its own. An adapter's servers share its group, and so end with it.
    alone = False

    def __init__(self, adapter: MemoryAdapter, mapping: Mapping, here: Path) -> None:
        self._adapter, self._mapping = adapter, mapping
        options = adapter.options
        if "command" in options and "url" in options:
            raise SetupError("give -o command=... for a server to start, or -o url=... for one that runs, not both")
        self._url = options.get("url", mapping.url).rstrip("/")
        self._secrets = {name: variable(name) for name in mapping.variables}
        #: The placeholders that every call may use.
        self.constants: dict[str, Any] = {f"env.{name}": value for name, value in self._secrets.items()}
        self.constants.update(model_url=adapter.model_url, here=str(here))
        command = (
            split_command(options["command"]) if "command" in options else [] if "url" in options else mapping.command
        )
        #: Whether mgate starts the server, and so can restart it and give it a folder.
        self.starts = bool(command or not self._url)
        self.has_url = bool(self._url)
        self._command = located(command, here) if self.starts else []
        if self.starts:
            for text in (*self._command, *mapping.args, *mapping.env.values(), *self._secrets.values()):
                for host in URL_HOST.findall(text):
                    require_endpoint(adapter, host)
        elif mapping.starts_for_each_user:
            raise SetupError("the server is given {user} as it starts, so mgate must be the one to start it")
        if self._url:
            self._check_url()

    def start(self, seat: Seat, *, talks: bool, port: int = 0) -> Child:
        folder = seat.folder
        values = {**self.constants, "dir": str(folder), "port": str(port), "user": seat.user}
        if self._mapping.starts_for_each_user:
            self._check_user(seat.user)
        home = folder / "home" if self._mapping.declares("disposable") or self._mapping.cwd == "{dir}" else None
        (home or folder).mkdir(parents=True, exist_ok=True)
        environment = base_environment(home, online=self._adapter.allow_network)
        environment.update({name: self._secrets[name] for name in self._mapping.inherit})
        environment.update(fill(self._mapping.env, values))
        # Braces in a path that the user typed are not placeholders.
        command = [fill(word, values) if placeholders(word) <= set(values) else word for word in self._command]
        try:
            arguments, cwd = fill(self._mapping.args, values), fill(self._mapping.cwd, values)
            return Child([*command, *arguments], environment, talks=talks, cwd=cwd or None, alone=self.alone)
        except (OSError, ValueError) as error:
            raise SetupError(f"cannot start {command[0]}: {getattr(error, 'strerror', None) or error}") from None

    def reach(self, seat: Seat) -> tuple[Site, Child | None]:
        """The server at the mapping's URL once it is ready, and its process if mgate started it."""
        port = free_port() if "port" in placeholders(self._url) else 0
        site = Site(self._filled_url(port), fill(self._mapping.headers, self.constants, str))
        if self.starts and not _falls_silent(site.url):
            # Its data is not this run's, whatever the mapping says.
            raise SetupError(f"something already listens at {site.url}; stop it, or judge it with -o url=...")
        child = self.start(seat, talks=False, port=port) if self.starts else None
        try:
            self._await(site, child)
        except ServerError:
            if child:
                child.close()
            raise
        return site, child

    def named_places(self) -> list[Path]:
        """The files and folders that the server's settings name outright."""
        words = (*self._command[1:], *self._mapping.args, *self._mapping.env.values(), *self._secrets.values())
        paths = (fill(word, self.constants, str).rpartition("=")[2].removeprefix("sqlite:///") for word in words)
        return [Path(path) for path in paths if path and os.path.exists(path)]

    def published_server(self) -> str:
        """For the report, so that a run against a stand-in is not taken for one against the service."""
        if self.starts:
            return "started by mgate"
        return "running, on loopback" if is_loopback(self._url) else f"running, at {urlsplit(self._url).hostname}"

    def hide_secrets(self, text: str) -> str:
        for name, value in sorted(self._secrets.items(), key=lambda secret: -len(secret[1])):
            text = text.replace(value, f"${name}") if value else text
        return text

    def npm_version(self) -> str:
        """The version of the mapping's `npm_package`, if the command runs a file of it or names it to npx."""
        name = self._mapping.npm_package
        for word in self._command if name else ():
            for folder in npm_folders(word, name):
                with suppress(OSError, ValueError, LookupError, TypeError):
                    package = json.loads((folder / "package.json").read_bytes())
                    if package["name"] == name:
                        return str(package["version"])
        return ""

    def _check_user(self, user: str) -> None:
        if "\0" in user:
            raise Refused("a program cannot be given a user id that holds a null character")
        words = (*self._command, *self._mapping.args, *self._mapping.env.values())
        if ".." in user and any({"dir", "user"} <= placeholders(word) for word in words):
            raise Refused(f"as a part of a path, {user!r} could lead out of the server's folder")

    def _filled_url(self, port: int) -> str:
        return str(fill(self._url, {"port": port}, str))

    def _check_url(self) -> None:
        has_port = "port" in placeholders(self._url)
        url = self._filled_url(1)
        if not is_plain_url(url):
            raise SetupError("url must look like http://HOST[:PORT][/PATH], with no password and no query")
        parts = urlsplit(url)
        if has_port and not self.starts:
            raise SetupError("url holds {port}, which only a server that mgate starts is given; write its number")
        if self.starts and not is_loopback(url):
            raise SetupError(f"a server that mgate starts listens on loopback, and {parts.hostname} is not that")
        require_endpoint(self._adapter, url)
        if parts.scheme == "http" and self._secrets and not is_loopback(url):
            raise SetupError(f"{url} would carry {next(iter(self._secrets))} unencrypted; use https")
        if self.starts and not has_port and self._mapping.declares("disposable"):
            raise SetupError(
                "gates may run side by side on a disposable server, so url needs {port} in place of its number"
            )

    def _await(self, site: Site, child: Child | None) -> None:
        deadline, pause = time.monotonic() + _START_SECONDS, 0.01
        while problem := self._not_ready(site):
            if child is None:
                raise ServerError(problem)
            if not child.is_running():
                raise ServerError(child.ending())
            if time.monotonic() > deadline:
                raise ServerError(f"{problem}, {_START_SECONDS} s after the command began{child.last_words()}")
            time.sleep(pause)
            pause = min(pause * 1.2, 0.25)

    def _not_ready(self, site: Site) -> str:
        # Another host may be behind a proxy, so only a request can tell.
        if is_loopback(site.url) and not _listens(site.url):
            return f"nothing listens at {site.url}"
        if not self._mapping.ready:
            return ""
        try:
            with site.open("GET", site.url + self._mapping.ready, {}) as response:
                return "" if response.status < 300 else f"GET {self._mapping.ready} was answered {response.status}"
        except ServerError as error:
            return str(error)


def npm_folders(word: str, name: str) -> list[Path]:
    """Where the package may be that a word of a command runs a file of, or that it names to npx as `name`."""
    folders = list(Path(os.path.realpath(word)).parents)
    if not (name and (word == name or word.startswith(f"{name}@"))):
        return folders
    # npx prefers the project's own copy, and otherwise keeps one in a folder named after the request.
    fetched = Path(tool_places()["npm_config_cache"], "_npx", hashlib.sha512(word.encode()).hexdigest()[:16])
    homes = [*folders, fetched] if word == name else [fetched, *folders]
    return [home / "node_modules" / name for home in homes]


def variable(name: str) -> str:
    if name not in os.environ:
        raise SetupError(f"the mapping passes {name} to the server, but it is not set; export it")
    return os.environ[name]


def free_port() -> int:
    for port in random.SystemRandom().sample(_PORTS, min(100, len(_PORTS))):
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise SetupError(f"found no free port for the server from {_PORTS[0]} to {_PORTS[-1]} on loopback")


def _listens(url: str) -> bool:
    parts = urlsplit(url)
    address = (parts.hostname, parts.port or (443 if parts.scheme == "https" else 80))
    with suppress(OSError), socket.create_connection(address, timeout=1):
        return True
    return False


def _falls_silent(url: str) -> bool:
    """A server that was just killed may hold its port for a moment."""
    deadline = time.monotonic() + _PORT_FREE_SECONDS
    while _listens(url):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def split_command(command: str) -> list[str]:
    if os.path.isfile(command):
        return [command]
    try:
        return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise SetupError(f"cannot read the command: {str(error).lower()}") from None


def located(command: list[str], here: Path) -> list[str]:
    """A bare name is looked for beside this interpreter, which --python chooses, and then on PATH."""
    if not command:
        raise SetupError(
            'say how to start the server, with -o command=... or with "command" in the mapping, '
            'or where it runs, with "url"'
        )
    name = os.path.expanduser(command[0].replace("{here}", str(here)))
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    program = shutil.which(name, path=path)
    if program is None:
        if os.path.isfile(name):
            raise SetupError(f"{name} is not a program that can be run; put its interpreter in front of it")
        raise SetupError(f"cannot find {name}; install it, or say where it is with -o command=...")
    return [os.path.abspath(program), *command[1:]]
