"""Runs an agent's programs, with a home and a working folder of the run's own and no way out but the tap."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from mgate.adapters.base import MemoryAdapter, SetupError
from mgate.mappings.child import Child
from mgate.mappings.command.language import Agent, Call
from mgate.mappings.environment import base_environment
from mgate.mappings.launch import URL_HOST, located, split_command, variable
from mgate.mappings.templates import fill, placeholders
from mgate.stores.kit.support import require_endpoint
from mgate.stores.kit.web import ServerError


class Program:
    """Checks the user's permission as it is made, before anything is started."""

    def __init__(self, adapter: MemoryAdapter, agent: Agent, here: Path) -> None:
        self._agent, self._here, self._online = agent, here, adapter.allow_network
        options = adapter.options
        command = split_command(options["command"]) if "command" in options else agent.command
        needs_it = agent.acp is not None or not all(call.says or call.command for call in agent.calls.values())
        if needs_it and not command:
            raise SetupError('say how to start the agent, with -o command=... or with "command" in the mapping')
        self._command = located(command, here) if needs_it else []
        self._others = {
            call.command[0]: located(call.command, here)[0] for call in agent.calls.values() if call.command
        }
        templates = [agent.env, agent.files, agent.acp, [list(call) for call in agent.calls.values()]]
        lent = [name.removeprefix("env.") for name in placeholders(templates) if name.startswith("env.")]
        self._secrets = {name: variable(name) for name in (*agent.inherit, *lent)}
        self._constants = {f"env.{name}": value for name, value in self._secrets.items()}
        self._constants.update(model_url=adapter.model_url, here=str(here))
        self._constants["prefix"] = str(Path(self._command[0]).parent.parent if self._command else here)
        for host in URL_HOST.findall(json.dumps([command, *templates]).replace('"', " ")):
            require_endpoint(adapter, host)
        # Bound and never listening, so a request that is sent through it as a proxy is refused at once.
        self._dead_end = socket.socket()
        self._dead_end.bind(("127.0.0.1", 0))

    def furnish(self, folder: Path) -> None:
        """Write the mapping's files. What the agent has made of one since stays."""
        for name in ("home", "work"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        for name, content in fill(self._agent.files, self._values(folder)).items():
            if not os.path.exists(name):
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")

    def run(self, call: Call, folder: Path, **more: str) -> str:
        """What the program printed. Files take the place of pipes, which a helper that it left would hold open."""
        values = {**self._values(folder), **more}
        own = [self._others[call.command[0]], *fill(call.command[1:], values)] if call.command else self._start(values)
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            status = subprocess.run(
                [*own, *fill(call.args, values)],
                input=fill(call.input, values).encode(),
                stdout=output,
                stderr=errors,
                cwd=values["work"],
                env=self._environment(folder),
            ).returncode
            output.seek(0)
            errors.seek(0)
            printed, complaint = (file.read().decode("utf-8", "replace") for file in (output, errors))
        if status:
            last_words = " ".join(self._hide_secrets(complaint.strip() or printed).split())[-300:]
            raise ServerError(f"{Path(own[0]).name} ended with status {status}: {last_words}")
        return printed

    def keep_alive(self, folder: Path) -> Child:
        values = self._values(folder)
        command = [*self._start(values), *fill(self._agent.acp, values)]
        return Child(command, self._environment(folder), talks=True, cwd=values["work"])

    def version(self) -> str:
        """That of the mapping's `package`, as it is installed around the program."""
        name, runs_python = self._agent.package, self._command and Path(self._command[0]).name.startswith("python")
        if not name:
            return ""
        folders = [
            each for word in self._command for path in (word, os.path.realpath(word)) for each in Path(path).parents
        ]
        for folder in folders:
            with suppress(OSError, ValueError, LookupError, TypeError):
                about = json.loads((folder / "package.json").read_bytes())
                if about["name"] == name:
                    return str(about["version"])
        libraries = [str(each) for folder in folders for each in folder.glob("lib/*/site-packages")]
        for found in metadata.distributions(name=name, path=[*libraries, *sys.path]):
            return found.version
        if runs_python:
            raise SetupError(f"{name} is not installed; install it, or name its interpreter with --python")
        return ""

    def close(self) -> None:
        self._dead_end.close()

    def _start(self, values: dict[str, Any]) -> list[str]:
        # Braces in a path that the user typed are not placeholders.
        return [fill(word, values) if placeholders(word) <= set(values) else word for word in self._command]

    def _values(self, folder: Path) -> dict[str, str]:
        return {**self._constants, "dir": str(folder), "home": str(folder / "home"), "work": str(folder / "work")}

    def _environment(self, folder: Path) -> dict[str, str]:
        environment = base_environment(folder / "home", online=self._online)
        if not self._online:
            proxy = f"http://127.0.0.1:{self._dead_end.getsockname()[1]}"
            offline = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1,localhost"}
            environment.update(offline, **{name.upper(): value for name, value in offline.items()})
        inherited = {name: self._secrets[name] for name in self._agent.inherit}
        return {**environment, **inherited, **fill(self._agent.env, self._values(folder))}

    def _hide_secrets(self, text: str) -> str:
        for name, value in self._secrets.items():
            text = text.replace(value, f"${name}") if value else text
        return text
