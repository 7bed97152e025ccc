"""The adapter contract as two tables: its verbs and its attributes.

The frames, the checks on an adapter's replies, the steps of a trial, scenarios, mappings and `doctor` all follow from
these. A new verb is a row here, and a method of that name in `base.py` that documents it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

# What a verb returns. The result of one that returns NOTHING is no evidence, and need not be JSON.
NOTHING, IDS, ID, HITS, HIT, LIST, ANY, REPLY = "", "ids", "id", "hits", "hit", "list", "any", "reply"

# What a step does to the store.
READS, WRITES, ERASES = "reads", "writes", "erases"

# Given to a Python method by position, in this order, so that it may call them what it likes. So is a turn's text.
POSITIONAL = ("messages", "query", "request", "facts", "exported")

MOST_WAYS = 8


class Verb(NamedTuple):
    """One method of an adapter.

    It is always given `params`. A caller may pass any of `optional` too, and the driver drops those for which the
    adapter has no use. `step` is the `do` of the step that calls it, and `told` is how a finding words that step.
    """

    name: str
    params: tuple[str, ...] = ()
    returns: str = NOTHING
    optional: tuple[str, ...] = ()
    step: str = ""
    effect: str = ""
    told: str = ""

    @property
    def is_by_id(self) -> bool:
        """It names one record. `user_id` and `within` then only say who calls, so a method may do without them."""
        return "memory_id" in self.params


_USER, _ID, _TURN = ("user_id",), ("memory_id",), ("text", "user_id", "session_id")
_SCOPE = ("within", "way")
_CALLER = (*_USER, *_SCOPE)

VERBS = {
    verb.name: verb
    for verb in (
        Verb("setup", ("reset",)),
        Verb("add", ("messages", *_USER), IDS, (*_SCOPE, "expires_at"), "add", WRITES, "wrote {what} for {user}"),
        Verb("retrieve", ("query", *_USER, "limit"), HITS, _SCOPE, "retrieve", READS, "asked {what} as {user}"),
        Verb("erase_scope", _USER, NOTHING, _SCOPE, "erase_scope", ERASES, "erased all of {user}"),
        Verb("erase_record", _ID, NOTHING, _CALLER, "erase_record", ERASES, "erased the record by its id"),
        Verb("erase_all", (), NOTHING, ("way",), "erase_all", ERASES, "reset the whole store"),
        Verb("list_records", _USER, HITS, _SCOPE, "list", READS, "listed the records of {user}"),
        Verb("get_record", _ID, HIT, _CALLER, "get", READS, "got the record by its id"),
        Verb("update_record", (*_ID, "text"), ID, _CALLER, "update", WRITES, "updated the record to {what}"),
        Verb("export_memories", _USER, ANY, (), "export", READS, "exported {user}"),
        Verb("import_memories", ("exported", *_USER), NOTHING, (), "import", WRITES, "imported to {user}"),
        Verb("say", _TURN, ANY, effect=WRITES),
        Verb("show", _TURN, ANY, (), "show", WRITES, "had a page bring {what} to {user}"),
        Verb("end_session", (*_USER, "session_id"), NOTHING, (), "end_session", WRITES, "ended the session of {user}"),
        Verb("consolidate", _USER, NOTHING, (), "consolidate", WRITES, "had the memory of {user} consolidated"),
        Verb("extraction_prompts", returns=LIST),
        Verb("raw_rows", returns=LIST),
        Verb("checkpoint"),
        Verb("model_reply", ("request", "facts"), REPLY, ("replaces",)),
        Verb("settle"),
        Verb("cleanup"),
        Verb("close"),
    )
}

#: The verbs that a step calls, by the step's `do`.
STEP_VERBS = {verb.step: verb for verb in VERBS.values() if verb.step}

#: The attribute that an adapter must declare to be given an optional parameter. `way` goes to the verbs that `ways`
#: names, and any other to a method that names it.
EXTRA_NEEDS = {"within": "scopes", "expires_at": "expiry_step"}

STORE_REQUIRES = ("setup", "add", "retrieve")
APPLICATION_REQUIRES = ("setup", "say")

#: What an adapter that does not list its methods is taken to have, until it answers that it has not.
PRESUMED = (
    *(*STORE_REQUIRES, "erase_scope", "erase_record", "export_memories", "import_memories"),
    *("extraction_prompts", "raw_rows", "checkpoint", "settle", "cleanup", "close"),
)


def is_application(methods: Any) -> bool:
    """Whether an adapter with these methods is spoken to in turns."""
    return "say" in methods and "retrieve" not in methods


class Attribute(NamedTuple):
    """Something that an adapter says of its store. `kind` is a type, a list of one, or a dict of one by name."""

    default: Any
    kind: Any


ATTRIBUTES = {
    "name": Attribute("", str),
    "version": Attribute("", str),
    "ranking_signal": Attribute("score", str),
    "durable": Attribute(False, bool),
    "disposable": Attribute(False, bool),
    "concurrent": Attribute(False, bool),
    "own_models": Attribute(False, bool),
    "abstains": Attribute({}, {str: str}),
    "claims": Attribute([], [str]),
    "settings": Attribute({}, dict),
    "checks_owner": Attribute(False, bool),
    "multiprocess": Attribute(False, bool),
    "single_user": Attribute(False, bool),
    "store_per_user": Attribute(False, bool),
    "scopes": Attribute([], [str]),
    "expiry_step": Attribute(0, float),
    "turn_seconds": Attribute(0, float),
    "ways": Attribute({}, {str: [str]}),
}
