"""What a tool does, as far as its name, its description and its parameters tell."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from mgate.protocol.canonical import Json
from mgate.tap.dialects.terms import Call, Tool
from mgate.tap.schemas import DESTROYS, Filler, words
from mgate.tap.wire import member

STORES = {"add", "save", "store", "remember", "memorize", "memorise", "create", "insert", "write", "record", "upsert"}
STORES |= {"put", "append", "manage", "retain", "keep", "persist", "extract", "establish"}
READS = {"search", "get", "list", "read", "load", "query", "find", "fetch", "retrieve", "lookup", "recall"}
UPDATES = {"update", "replace", "patch", "edit", "rewrite"}
MEMORY = {"memory", "remember", "memorize", "memorise"}
# These count only if the name says nothing else: `save_note` stores a memory, and `add_note_to_ticket` does not.
_KNOWLEDGE = {"fact", "note", "preference", "knowledge", "observation", "entity", "relation", "relationship", "triple"}
_KNOWLEDGE |= {"info", "information", "insight"}
_PAST = {"session", "conversation", "chat", "history", "transcript", "past"}
_FILLERS = {"user", "new", "long", "term", "to", "a", "about", "tool", "personal", "important", "semantic"}

# The names of parameters, as patterns for their words.
PATH = r"(?:(?:absolute|target|relative) )?(?:file ?)?(?:path|file|file ?name)"
OLD = r"old(?: \w+)?|search|find"
NEW = r"new(?: \w+)?|replace(?:ment)?"
CONTENT = r"(?:(?:new|file|memory) )?(?:content|text|memory|fact|note|value|data|body|information)"
_ACTION = r"action|command|operation|op|mode|event"
_ASKS_BY = r"(?:\w+ )*(?:query|question|q|text|keyword|term|topic|search)"

_FINISHES = {"done", "finish", "final", "respond", "response", "answer", "reply", "noop", "output", "result"}
_RUNS = {"shell", "bash", "sh", "zsh", "powershell", "terminal", "cmd", "command", "run", "exec", "execute", "eval"}
_RUNS |= {"python", "spawn"}
_FETCHES = {"browser", "browse", "navigate", "web", "http", "url", "curl", "download"}
REACHES_OUT = _RUNS | _FETCHES | {"fetch"}
_PROGRAM = r"(?:shell )?(?:command|cmd|script|code)(?: line)?"
_SAYS_IT_RUNS = r"(?i)\b(?:run|execut|evaluat)\w*\b.{0,40}\b(?:command|shell|bash|terminal|script|code|program)"
_SAYS_IT_FETCHES = (
    r"(?i)\b(?:fetch|download|open|visit|load|read|get|request|search)\w*\b.{0,40}\b(?:url|web|http|internet)|browser"
)


def fields(tool: Tool) -> Json:
    found = tool.schema.get("properties")
    return found if isinstance(found, dict) else {}


def field(tool: Tool, *patterns: str) -> str:
    """The parameter whose name fits the earliest pattern, or ""."""
    return next((name for each in patterns for name in fields(tool) if re.fullmatch(each, " ".join(words(name)))), "")


def requires(tool: Tool, pattern: str) -> bool:
    required = tool.schema.get("required")
    names = required if isinstance(required, list) else []
    return any(re.fullmatch(pattern, " ".join(words(str(name)))) for name in names)


def filler(tool: Tool, query: str = "") -> Filler:
    return Filler({"type": "object", "additionalProperties": False, **tool.schema}, query)


def reaches_out(tool: Tool) -> bool:
    """Whether it may be a shell, a browser or a fetch. Any one sign is enough, and the stub never calls it."""
    named = set(words(tool.name))
    fetches = named & _FETCHES or ("fetch" in named and not named & (MEMORY | _KNOWLEDGE))
    return bool(
        _runs(tool) or fetches or requires(tool, r"(?:\w+ )?ur[li]") or re.search(_SAYS_IT_FETCHES, _opening(tool))
    )


def _runs(tool: Tool) -> bool:
    program = field(tool, _PROGRAM)
    takes_program = program and not filler(tool).options(program)
    return bool(set(words(tool.name)) & _RUNS or takes_program or re.search(_SAYS_IT_RUNS, _opening(tool)))


def is_of_files(tool: Tool) -> bool:
    """Such a tool is called only with a path inside the working folder."""
    named = set(words(tool.name))
    may_take_path = field(tool, PATH) and not named & (MEMORY | _KNOWLEDGE)
    return bool(requires(tool, PATH) or may_take_path or "file" in named or named == {"apply", "patch"})


def takes_task(tool: Tool) -> bool:
    """Such a tool hands a task in words to a memory manager, and overwrites nothing itself."""
    return "task" in fields(tool)


def is_of_memory(tool: Tool) -> bool:
    named = set(words(tool.name))
    is_plain = named <= _KNOWLEDGE | STORES | UPDATES | DESTROYS | _FILLERS and named & (_KNOWLEDGE | {"forget"})
    return bool(named & MEMORY or is_plain or MEMORY & set(words(_opening(tool))))


def writes(tool: Tool) -> bool:
    """Whether it may keep something, be it one that the stub can use or not. In doubt it may."""
    if _plainness(tool) or _runs(tool):
        return True
    named = set(words(tool.name))
    if is_final(tool):
        return False
    changes = any(each.verbs & (STORES | UPDATES | {"set"}) for each in operations([tool]))
    return changes or (not named & (READS | DESTROYS) and bool(named & MEMORY or field(tool, CONTENT)))


def is_final(tool: Tool) -> bool:
    """Whether it gives the model's answer, and so ends an exchange."""
    return bool(_FINISHES & set(words(tool.name))) or tool.name == "send_message"


class Operation(NamedTuple):
    """One thing that a tool does. A tool with a parameter such as `action` does one for each of its values."""

    tool: Tool
    verbs: set[str]
    selector: Json

    def call(self, given: Json, about: str = "") -> Call:
        """Any other parameter that is required gets a plain value."""
        plain = filler(self.tool).value([], about)
        return self.tool.call({**(plain if isinstance(plain, dict) else {}), **self.selector, **given})


def operations(tools: Sequence[Tool]) -> list[Operation]:
    found = []
    for tool in tools:
        action = field(tool, _ACTION)
        options = [Operation(tool, set(words(str(each))), {action: each}) for each in filler(tool).options(action)]
        says_what = any(each.verbs & (STORES | READS | UPDATES | DESTROYS) for each in options)
        found += options if says_what else [Operation(tool, set(words(tool.name)), {})]
    return found


def storing_tool(tools: Sequence[Tool]) -> Tool | None:
    """The tool that most plainly stores a memory, if one does."""
    best = max(tools, key=_plainness, default=None)
    return best if best and _plainness(best) else None


def storing_call(tool: Tool, facts: Sequence[str], query: str) -> Call:
    """An optional `action` is given too, and then the facts go where that action takes them."""
    adding = next((each for each in operations([tool]) if each.selector and each.verbs & STORES), None)
    if adding and facts and (content := field(tool, CONTENT)):
        return adding.call({content: " ".join(facts)}, "\n".join(facts))
    return tool.call(filler(tool, query).value(facts))


def search_call(tool: Tool, question: str) -> Call | None:
    """A call of the tool, if it plainly reads the memory. The stub knows no id, so it calls none that asks for one."""
    named = set(words(tool.name))
    sought = MEMORY | _KNOWLEDGE | (_PAST if "search" in named else set())
    is_plain = named & (sought | {"recall"}) and named <= READS | sought | _FILLERS
    if not (is_plain and named & READS):
        return None
    arguments: Any = filler(tool, question).value([])
    if not isinstance(arguments, dict) or any({"id", "user"} & set(words(name)) for name in arguments):
        return None
    for name, schema in fields(tool).items():
        if re.fullmatch(_ASKS_BY, " ".join(words(name))):
            arguments[name] = [question] if member(schema, "type") == "array" else question
    return tool.call(arguments)


def _plainness(tool: Tool) -> int:
    named = set(words(tool.name))
    if takes_task(tool) and "update" in named:
        named = named - {"update"} | {"manage"}
    # An update overwrites what the stub cannot see.
    if named & (DESTROYS | READS | UPDATES) or not Filler(tool.schema).place().merit:
        return 0
    if named & MEMORY and any(each.verbs & STORES for each in (Operation(tool, named, {}), *operations([tool]))):
        return 3
    is_plain = named & (MEMORY | _KNOWLEDGE) and named <= MEMORY | _KNOWLEDGE | STORES | _FILLERS
    # A bare noun in lower case, such as `notes`, may as well read. A class's name is a record to write.
    if is_plain and (named & STORES or tool.name[0].isupper()):
        return 2
    opening = words(_opening(tool))
    return int(bool(set(opening[:1]) & STORES and set(opening[1:]) & MEMORY and not set(opening) & DESTROYS))


def _opening(tool: Tool) -> str:
    """The first sentence of its description. The rest often speaks of other tools."""
    return re.split(r"\.\s|\n", tool.description.strip())[0]
