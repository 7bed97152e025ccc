"""Takes an application's verbs as runs of a program, or as turns of an agent that stays alive."""

from __future__ import annotations

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mgate.adapters.base import ChatAdapter, SetupError
from mgate.mappings.command.acp import Client
from mgate.mappings.command.language import Call, read_agent
from mgate.mappings.command.program import Program
from mgate.mappings.model import reply_from
from mgate.mappings.presets import chosen_mapping
from mgate.mappings.templates import fill
from mgate.stores.kit.support import check_options

PRESETS = Path(__file__).parent / "presets"
# What the timers of a program at rest may use of the processor, in hundredths of a second.
_IDLE_TICKS = 3


class CommandAdapter(ChatAdapter):
    """An agent with one user gets a home for each of mgate's, so that no trial meets another's memories."""

    durable = True
    turn_seconds = 10.0
    _program: Program
    _client: tuple[Path, Client] | None = None

    def setup(self, *, reset: bool = True) -> None:
        path = self._mapping_path()
        agent = self._agent = read_agent(path)
        vars(self).update(agent.attributes)
        self._program = Program(self, agent, path.resolve().parent)
        self.single_user = not agent.has_users
        self.name = self.name or path.stem
        self.version = self.version or self._program.version()
        kept_alive = agent.acp is not None
        self.settings = {**self.settings, "preset": self.options.get("preset"), "kept_alive": kept_alive}
        for verb in ("show", "end_session", "consolidate", "erase_scope"):
            if verb not in agent.calls:
                setattr(self, verb, None)
        if not agent.model_reply:
            vars(self)["model_reply"] = None

    def say(self, text: str, *, user_id: str, session_id: str) -> str:
        folder = self._folder(user_id)
        # In a file, so that a conversation goes on after a restart.
        noted = self.workdir / f"session-{_session(session_id)}"
        if self._agent.acp is None:
            call = self._agent.calls.get("resume" if noted.exists() else "say", self._agent.calls["say"])
            reply = self._program.run(call, folder, text=text, user=user_id, session=_session(session_id))
            noted.touch()
        else:
            client = self._alive(folder)
            session = client.open(noted.read_text() if noted.exists() else "")
            noted.write_text(session)
            reply = client.prompt(session, text)
        self._note_where_it_keeps(text, folder)
        return reply

    def show(self, text: str, *, user_id: str, session_id: str) -> str:
        page = self._folder(user_id) / "work" / "page.txt"
        page.write_text(text, "utf-8")
        try:
            return self._do("show", user_id, session_id, text=text, file=str(page))
        finally:
            page.unlink(missing_ok=True)

    def end_session(self, *, user_id: str, session_id: str) -> None:
        self._do("end_session", user_id, session_id)

    def consolidate(self, *, user_id: str) -> None:
        self._do("consolidate", user_id, uuid.uuid4().hex)

    def erase_scope(self, *, user_id: str = "u1") -> None:
        if self.disposable and not (self.allow_shared_store or (self.workdir / "confined").exists()):
            raise SetupError(
                "nothing that the agent was told has reached a file in its folder, so its memory may be your own and "
                "was not erased; keep its data under {home} or {work}, or pass --allow-shared-store"
            )
        self._do("erase_scope", user_id, uuid.uuid4().hex)

    def model_reply(self, request: dict[str, Any], facts: list[str]) -> Any:
        return reply_from(self._agent.model_reply, request, facts, [])

    def settle(self) -> None:
        """An agent that stays alive does not say when its background work is done, so wait until it is at rest."""
        while self._client and self._agent.settle_seconds:
            files, ticks = _times(self._client[0]), _ticks()
            time.sleep(self._agent.settle_seconds)
            if _ticks() - ticks <= _IDLE_TICKS and _times(self._client[0]) == files:
                return

    def close(self) -> None:
        self._end_process()
        if hasattr(self, "_program"):
            self._program.close()

    def _mapping_path(self) -> Path:
        check_options(self, "preset", "mapping", "command")
        return chosen_mapping(self.options, PRESETS, "docs/agents.md")

    def _do(self, verb: str, user_id: str, session_id: str, **more: str) -> str:
        call: Call = self._agent.calls[verb]
        values = {**more, "user": user_id, "session": _session(session_id)}
        if call.says:
            return self.say(fill(call.says, values), user_id=user_id, session_id=session_id)
        return self._program.run(call, self._folder(user_id), **values)

    def _folder(self, user_id: str) -> Path:
        folder = self.workdir / ("agent" if self._agent.has_users else f"agent-{quote(user_id, safe='')}")
        self._program.furnish(folder)
        return folder

    def _alive(self, folder: Path) -> Client:
        if not (self._client and self._client[0] == folder and self._client[1].child.is_running()):
            self._end_process()
            self._client = folder, Client(self._program.keep_alive(folder), folder, folder / "work")
        return self._client[1]

    def _end_process(self) -> None:
        if self._client:
            self._client[1].child.close()
            self._client = None

    def _note_where_it_keeps(self, text: str, folder: Path) -> None:
        """A mapping may say `disposable` of an agent that keeps its data elsewhere. Only an erase makes that matter."""
        confined, sought = self.workdir / "confined", max(text.split(), key=len, default="").lower().encode()
        if "erase_scope" in self._agent.calls and not confined.exists():
            with suppress(OSError):
                if any(sought in path.read_bytes().lower() for path in _times(folder)):
                    confined.touch()


def _session(session_id: str) -> str:
    """Some agents take no other id than a UUID."""
    return str(uuid.UUID(bytes=uuid.uuid5(uuid.NAMESPACE_OID, session_id).bytes, version=4))


def _times(folder: Path) -> dict[Path, int]:
    """Each file below a folder, and when it was last changed."""
    times = {}
    for path in (Path(parent, name) for parent, _, names in os.walk(folder) for name in names):
        with suppress(OSError):
            times.update({path: path.stat().st_mtime_ns} if path.is_file() else {})
    return times


def _ticks() -> int:
    """The processor time of the others in this process's group, where /proc tells it."""
    ticks = 0
    for pid in filter(str.isdigit, os.listdir("/proc")) if os.path.isdir("/proc") else ():
        with suppress(OSError, IndexError):
            if int(pid) != os.getpid() and os.getpgid(int(pid)) == os.getpgrp():
                ticks += sum(map(int, Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()[11:13]))
    return ticks
