"""What the tap saw."""

from __future__ import annotations

from typing import NamedTuple

from mgate.tap.answers import suggestion
from mgate.tap.dialects.terms import CALL, MODEL, RESULT, SYSTEM, USER, Ask
from mgate.tap.tools import writes


class Request:
    """One request to the tap."""

    def __init__(self, channel: str, path: str, text: str, unread: str = "", ask: Ask | None = None):
        #: "embedding" for a request for embeddings in any dialect, and "chat" for every other.
        self.channel = channel
        self.path = path
        #: All the text in it, decoded, with that of the earlier turns which it refers to.
        self.text = text
        #: What could not be read and what to change, or "".
        self.unread = unread
        #: Whether the adapter's `model_reply` answered it.
        self.shaped = False
        #: Whether the stub answered, and nothing in the request but its prompt said in what form.
        self.guessed = False
        #: The facts that the reply was to carry, and the names of the tools that it called.
        self.facts: list[str] = []
        self.calls: list[str] = []
        #: Whether the stub set about removing what the user wants forgotten.
        self.forgot = False
        #: Whether the stub replaced an outdated memory, or was shown one and could not use the tool for that.
        self.told = False
        self.undecided = False
        self._ask = ask

    @property
    def writes(self) -> bool:
        """Whether it offers a tool that may keep something."""
        return bool(self._ask and any(map(writes, self._ask.tools)))

    @property
    def tools(self) -> set[str]:
        """The names of those that it offers."""
        return {tool.name for tool in self._ask.tools} if self._ask else set()

    @property
    def continues(self) -> bool:
        """Whether it brings a tool's result back, and so belongs to an exchange that is under way."""
        return bool(self._ask and self._ask.is_answered)

    @property
    def roles(self) -> dict[str, str]:
        """Its own text by who says it. The developer counts as the system, and a call as the assistant's."""
        kinds = {"system": [SYSTEM], "user": [USER], "tool": [RESULT], "assistant": [MODEL, CALL]}
        return {role: "\n".join((self._ask or Ask()).said(*each)) for role, each in kinds.items()}

    @property
    def asks(self) -> str:
        """The tools or the schema that it asks for, in a few words, or ""."""
        return self._ask.describe() if self._ask else ""

    @property
    def suggestion(self) -> str:
        """The source of a `model_reply` to start from, or "" if none would be called for this request."""
        return suggestion(self._ask) if self._ask else ""


class Traffic(NamedTuple):
    """The requests of one step, and any failure in answering them that was not the store's."""

    requests: list[Request]
    problem: str = ""
