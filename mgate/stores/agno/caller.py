"""What the calls of agno's memory classes share."""

from __future__ import annotations

import inspect
import re
from functools import reduce
from typing import Any, Callable

from mgate.adapters.base import Message
from mgate.stores.tabled import Caller

_BY_ID = ("db.get_user_memory", "db.delete_user_memory", "db.delete_user_memories")


class AgnoCaller(Caller):
    #: The tool call with which the stub is to answer.
    tool_call: dict[str, Any] | None = None

    @property
    def db(self) -> Any:
        return self.store.db

    @property
    def MemoryTools(self) -> Any:
        return self.adapter.sdk("agno.tools.memory").MemoryTools(self.db)

    @property
    def curator(self) -> Any:
        machine = self.adapter.sdk("agno.learn").LearningMachine
        return machine(db=self.db, user_profile=True, user_memory=self.store).curator

    @property
    def topics(self) -> dict[str, list[str]]:
        return {"topics": [self.within["topic"]]} if "topic" in self.within else {}

    def can_make(self, name: str) -> bool:
        """Whether this release, this database and this model allow the call that a way is named for."""
        by_tool = re.fullmatch(r"\w+ tool in (\w+)", name)
        # A real model decides for itself which tool to call.
        if by_tool and "chat" in self.adapter.real_models:
            return False
        path = by_tool[1] if by_tool else name.partition("(")[0]
        start = self if "." in path else self.store
        call: Any = reduce(lambda owner, part: getattr(owner, part, None), path.split("."), start)
        if call is None:
            return False
        needed = "user_id" if path in _BY_ID else "run_context" if path.startswith("MemoryTools.") else None
        if needed and needed not in inspect.signature(call).parameters:
            return False
        is_async = inspect.iscoroutinefunction
        return path.startswith("db.") or is_async(call) or not is_async(self.db.get_user_memories)

    def ask(self, call: str, *arguments: Any, **more: Any) -> None:
        """Make a call of the store that goes through its model."""
        self.adapter.asking = self
        try:
            self.wait(getattr(self.store, call)(*arguments, user_id=self.user, **more))
        finally:
            self.adapter.asking = None

    def using(self, tool: str, **arguments: Any) -> AgnoCaller:
        self.tool_call = {"name": tool, "arguments": arguments}
        return self

    def said(self, messages: list[Message]) -> list[Any]:
        return [self.adapter.sdk("agno.models.message").Message(**message) for message in messages]

    def ids_after(self, write: Callable[[], Any], read: Callable[[], list[dict[str, Any]]]) -> list[str]:
        """A write through the model returns no ids, so compare what is stored before and after."""
        before = read()
        write()
        return [hit["id"] for hit in read() if hit not in before]
