"""What a user may need beyond one call: to be made before their first write, and to be erased memory by memory."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from mgate.adapters.base import Refused
from mgate.mappings.caller import WRITES, Caller, Values
from mgate.mappings.calls import Call
from mgate.mappings.language import Mapping
from mgate.mappings.replies import acknowledged
from mgate.stores.kit.web import ServerError

T = TypeVar("T")


class Users:
    def __init__(self, mapping: Mapping, caller: Caller) -> None:
        self._mapping, self._caller, self._notes = mapping, caller, caller.notes

    def values(self, call: Call, user_id: str, within: dict[str, str] | None = None, **more: Any) -> Values:
        """The placeholders of a call for this user, who is made first if the call needs that."""
        axes = {f"within.{axis}": value for axis, value in (within or {}).items()}
        values = {"user": user_id, "within": within or None, **axes, **more}
        is_needed = call.verb in WRITES or any(each.uses("account") for each in call.chain())
        if "new_user" in self._mapping.calls and is_needed:
            values["account"] = (self._notes.get("user", user_id) or self._make(user_id))["id"]
        return values

    def writing(self, user_id: str, write: Callable[[], T]) -> T:
        """An erase may have taken the user too. They are made again only then, since a new one would start empty."""
        try:
            return write()
        except (Refused, ServerError):
            known = self._notes.get("user", user_id)
            if not known or known["erases"] == self._erases(user_id):
                raise
            with suppress(Refused):
                self._make(user_id)
            return write()

    def were_erased(self, user_id: str | None = None) -> None:
        """Of one user, or of all."""
        if "new_user" in self._mapping.calls:
            key = ("erases",) if user_id is None else ("erases", user_id)
            self._notes.set(*key, to=(self._notes.get(*key) or 0) + 1)

    def erase_by_listing(self, user_id: str, within: dict[str, str] | None) -> None:
        calls, caller = self._mapping.calls, self._caller
        if self._mapping.has_users and not user_id:
            # To many servers an empty filter is no filter. The deletes that followed would be ours, not theirs.
            raise Refused("an empty user id names nobody whose memories could be listed")
        listing, delete = calls[self._mapping.listing], calls.get("erase_many") or calls["erase_record"]
        tried: list[Any] = []
        # Listing again after each round reaches every page. A delete that removed nothing is for the gate to find.
        while fresh := self._untried(listing, self.values(listing, user_id, within), tried):
            tried += fresh
            values = self.values(delete, user_id, within)
            for some in [{"ids": fresh}] if delete.verb == "erase_many" else [{"id": native} for native in fresh]:
                caller.results(delete, {**values, **some})
        reply = caller.unmatched.get(listing.place)
        if reply and "add" in calls and caller.has_worked(calls["add"]) and not caller.has_worked(listing):
            problem = f"{listing.place}.pattern has matched no reply, so nothing was erased: {reply!r}"
            raise ServerError(caller.printable(problem))

    def _untried(self, listing: Call, values: Values, tried: list[Any]) -> list[Any]:
        """The ids on the first page that has some which no delete has been sent for."""
        for page in self._caller.pages(listing, values):
            ids = [item["id"] for item in page if item["id"] not in tried]
            if ids:
                return [native for index, native in enumerate(ids) if native not in ids[:index]]
        return []

    def _erases(self, user_id: str) -> list[int | None]:
        return [self._notes.get("erases"), self._notes.get("erases", user_id)]

    def _make(self, user_id: str) -> dict[str, Any]:
        call, made = self._mapping.calls["new_user"], []
        try:
            made = self._caller.results(call, {"user": user_id}, acknowledged(None))
        except Refused as refusal:
            # Users may share a project, and a running server may have it from an earlier run.
            if call.reads("id") or not re.search("already|duplicate|conflict", str(refusal), re.I):
                raise
        known = {"id": made[0]["id"] if made else None, "erases": self._erases(user_id)}
        self._notes.set("user", user_id, to=known)
        return known
