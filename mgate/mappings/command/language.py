"""Reads an agent's mapping, and finds the mistakes that show in the file alone."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from mgate.adapters.base import SetupError
from mgate.adapters.contract import ATTRIBUTES
from mgate.mappings.calls import check_placeholders
from mgate.mappings.document import NUMBER, OBJECT, TABLE, TEXT, TEXTS, Kind, checked, kind_of
from mgate.mappings.templates import placeholders
from mgate.protocol.errors import InputError
from mgate.reading import MIB, read_json

_PLACES = ("dir", "home", "work", "here", "prefix", "model_url")
# For each call: the placeholder that it must use, and the others that it may.
_CALLS = {
    "say": ("text", "user", "session"),
    "resume": ("text", "user", "session"),
    "show": ("", "text", "file", "user", "session"),
    "end_session": ("", "user", "session"),
    "consolidate": ("", "user", "session"),
    "erase_scope": ("", "user", "session"),
}
_DECLARED = ("name", "version", "disposable", "turn_seconds", "abstains", "claims", "settings")
_KEYS = {
    **{name: kind_of(ATTRIBUTES[name].kind) for name in _DECLARED},
    **dict.fromkeys(("command", "acp", "inherit", "notes"), TEXTS),
    **dict.fromkeys(("files", *_CALLS), OBJECT),
    "env": TABLE,
    "package": TEXT,
    "settle_seconds": NUMBER,
    "model_reply": Kind("an object or a string", (dict, str)),
}
_CALL_KEYS = {"args": TEXTS, "command": TEXTS, "input": TEXT, "says": TEXT}


class Call(NamedTuple):
    """A turn that `says` something, or a run of the agent with `args`, or of another `command`, that reads `input`."""

    says: str = ""
    args: list[str] = []
    command: list[str] = []
    input: str = ""


class Agent(NamedTuple):
    calls: dict[str, Call]
    #: Those of an adapter's attributes that the mapping sets.
    attributes: dict[str, Any]
    command: list[str] = []
    #: The arguments with which the agent stays alive and speaks the Agent Client Protocol, if it does.
    acp: list[str] | None = None
    env: dict[str, str] = {}
    inherit: list[str] = []
    files: dict[str, Any] = {}
    package: str = ""
    settle_seconds: float = 0
    model_reply: dict[str, Any] | str = ""

    @property
    def has_users(self) -> bool:
        return "say" in self.calls and "user" in _used(self.calls["say"])


def read_agent(path: Path) -> Agent:
    try:
        agent = _agent(read_json(str(path), MIB))
        _check_whole(agent)
    except SetupError as error:
        raise SetupError(f"{path}: {error}") from None
    except InputError as error:
        raise SetupError(str(error)) from None
    return agent


def _agent(document: Any) -> Agent:
    if not isinstance(document, dict):
        raise SetupError("an agent's mapping is a JSON object with say or acp; see docs/agents.md")
    given = checked(document, _KEYS)
    for key in ("command", "acp", "env", "files"):
        check_placeholders(key, given.get(key), _PLACES)
    check_placeholders("model_reply", given.get("model_reply"), ("facts", "fact", "replaces"))
    for name in given.get("files", ()):
        if not name.startswith(("{home}/", "{work}/", "{dir}/")) or ".." in Path(name).parts:
            raise SetupError(f"files: {name!r} must be a path below {{home}}, {{work}} or {{dir}}")
    for key in ("turn_seconds", "settle_seconds"):
        if given.get(key, 0) < 0:
            raise SetupError(f"{key} must not be negative")
    return Agent(
        {verb: _call(verb, given[verb]) for verb in _CALLS if verb in given},
        {key: given[key] for key in _DECLARED if key in given},
        **{key: given[key] for key in Agent._fields if key in given},
    )


def _call(verb: str, document: dict[str, Any]) -> Call:
    given, (needed, *others) = checked(document, _CALL_KEYS, f"{verb}."), _CALLS[verb]
    call = Call(**given)
    if "says" in given and (needed or len(given) > 1):
        raise SetupError(f"{verb}.says is a turn, so it goes with no other key, and neither in say nor in resume")
    if not any(call):
        raise SetupError(f"{verb} is empty; give it args, command, input or says")
    check_placeholders(verb, given, (*filter(None, [needed]), *others, *_PLACES))
    if needed and needed not in _used(call):
        raise SetupError(f"{verb} never uses {{{needed}}}; pass it in args or input")
    if verb == "show" and ("text" in placeholders(call.says) or not _used(call) & {"text", "file"}):
        raise SetupError("show must name {file}, or pass {text} to a program; in says it would be the user's own words")
    return call


def _check_whole(agent: Agent) -> None:
    if ("say" in agent.calls) == (agent.acp is not None):
        raise SetupError("give one of say, which runs the agent for each turn, and acp, which keeps it alive")
    if "resume" in agent.calls and "say" not in agent.calls:
        raise SetupError("resume is say for a session's later turns, so it does not go with acp")
    for verb, call in agent.calls.items():
        if not call.says and ("user" in _used(call)) != agent.has_users:
            raise SetupError(f"pass {{user}} in both say and {verb}, or in neither if the agent has one user")


def _used(call: Call) -> set[str]:
    return placeholders(list(call))
