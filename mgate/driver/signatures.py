"""Reads a Python adapter's methods and attributes against the contract's tables."""

from __future__ import annotations

import inspect
from typing import Any

from mgate.adapters.base import ChatAdapter, SetupError
from mgate.adapters.contract import ATTRIBUTES, EXTRA_NEEDS, POSITIONAL, VERBS, Verb

# Without any other method that reads, writes or erases, some checks abstain and no more.
_CORE = ("add", "retrieve", "say", "erase_scope", "erase_record")


class Offer:
    """What an adapter offers at one moment, and how to call it.

    A method that cannot be called as the contract says may be a helper that happens to have a verb's name. If a run
    can do without it, it is passed over, with the reason in `ignored`.

    Raises:
        SetupError: any other method cannot be called so.
    """

    def __init__(self, adapter: Any):
        self.ignored: list[str] = []
        #: For each method that is offered: the optional parameters that it takes.
        self.takes: dict[str, list[str]] = {}
        for verb in VERBS.values():
            method = getattr(adapter, verb.name, None)
            if callable(method) and getattr(method, "__func__", None) is not getattr(ChatAdapter, verb.name):
                self._read(verb, inspect.signature(method))
        self.attributes = {name: getattr(adapter, name, each.default) for name, each in ATTRIBUTES.items()}
        # A store's own object may well be called `settings`.
        if not isinstance(self.attributes["settings"], dict):
            self.attributes["settings"] = {}

    def taking(self, key: str) -> list[str]:
        """The methods that take this optional parameter."""
        return [name for name, taken in self.takes.items() if key in taken]

    def check_promises(self) -> None:
        """Raises SetupError if an attribute calls for a parameter that its method does not take."""
        ways = self.attributes["ways"]
        due = [("ways", name, "way") for name in ways] if isinstance(ways, dict) else []
        for key, attribute in EXTRA_NEEDS.items():
            due += [(attribute, name, key) for name in ("add", "retrieve") if self.attributes[attribute]]
        for attribute, name, key in due:
            if name in self.takes and key in VERBS[name].optional and key not in self.takes[name]:
                raise SetupError(f"{attribute} is set, so {name}() needs the parameter {key}=None")

    def arguments(self, name: str, params: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Raises NotImplementedError if the call would mean something else without a parameter that is not taken."""
        verb, taken = VERBS[name], self.takes.get(name, [])
        if not verb.is_by_id and any(params.get(key) for key in EXTRA_NEEDS if key not in taken):
            raise NotImplementedError
        return _split(verb, {key: params[key] for key in (*verb.params, *taken) if key in params})

    def _read(self, verb: Verb, signature: inspect.Signature) -> None:
        # `**keywords` takes what the adapter's attributes ask for. What only tells of the caller has to be named.
        gathers = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
        gathered = ("way", *(() if verb.is_by_id else EXTRA_NEEDS)) if gathers else ()
        taken = [key for key in verb.optional if key in signature.parameters or key in gathered]
        positional, keywords = _split(verb, dict.fromkeys((*verb.params, *taken)))
        try:
            signature.bind(*positional, **keywords)
        except TypeError as error:
            wanted = ", ".join([*verb.params[: len(positional)], *(f"{key}=..." for key in keywords)])
            problem = f"{verb.name}{signature} cannot be called as {verb.name}({wanted}): {error}"
            if verb.name in _CORE or not verb.effect:
                raise SetupError(problem) from None
            self.ignored.append(problem)
        else:
            self.takes[verb.name] = taken


def _split(verb: Verb, params: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    by_position = (*POSITIONAL, "text") if "session_id" in verb.params else POSITIONAL
    keywords = {name: value for name, value in params.items() if name not in by_position}
    return [params[name] for name in by_position if name in params], keywords
