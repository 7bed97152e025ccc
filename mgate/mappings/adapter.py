"""Turns mgate's verbs into the calls that a mapping names. A subclass speaks one protocol."""

from __future__ import annotations

import functools
import inspect
import json
import math
import time
import uuid
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, Optional, TypeVar

from mgate.adapters.base import Hit, MemoryAdapter, Message, Refused, SetupError
from mgate.adapters.contract import VERBS
from mgate.mappings.caller import MAIN, Caller, Items, Values, digest
from mgate.mappings.calls import FORMS, Call, CallSyntax
from mgate.mappings.confinement import check_confined
from mgate.mappings.failures import GONE
from mgate.mappings.language import Mapping, read_mapping
from mgate.mappings.launch import Launcher
from mgate.mappings.model import reply_from
from mgate.mappings.replies import Reply, acknowledged, is_empty, read_items, read_speech, read_values, read_whole
from mgate.mappings.rows import file_rows
from mgate.mappings.servers import Connection, Seat
from mgate.mappings.templates import placeholders
from mgate.mappings.users import Users
from mgate.stores.kit.support import require_shared_store
from mgate.stores.kit.web import ServerError

T = TypeVar("T")
Within = Optional[dict[str, str]]
Way = Optional[str]


class MappedAdapter(MemoryAdapter):
    """It has the verbs that its mapping has. `setup` takes the others away."""

    syntax: CallSyntax
    mapping: Mapping
    launcher: Launcher
    caller: Caller
    _is_open = False

    def mapping_path(self) -> Path:
        """Check the options, and return the file that they name."""
        raise NotImplementedError

    def connect(self, seat: Seat) -> Connection:
        raise NotImplementedError

    def inspect(self, server: Any) -> None:
        """Check the mapping against the first server, and set `name`, `version` and the protocol's own `settings`."""
        raise NotImplementedError

    def setup(self, *, reset: bool = True) -> None:
        if self._is_open and not reset:
            return  # A handoff of a server that is not `durable`, whose data may live in its process alone.
        self.close()
        path = self.mapping_path()
        self.mapping = read_mapping(path, self.syntax)
        self.launcher = Launcher(self, self.mapping, path.resolve().parent)
        self._found_rows: set[str] = set()
        try:
            self._declare()
            if reset and self.disposable and not self.allow_shared_store and "preset" not in self.options:
                check_confined(self)
            else:
                self.open(self.workdir)
        except SetupError as error:
            self.close()
            raise SetupError(f"{path}: {error}") from None

    def open(self, workdir: Path) -> None:
        """Start or reach the first server."""
        self.caller = Caller(self.mapping, self.launcher, self.connect, workdir, self.durable)
        self.users = Users(self.mapping, self.caller)
        self._is_open = True
        try:
            self.inspect(self.caller.servers.get(self.caller.seat()))
        except (ServerError, Refused) as error:
            what = "did not start" if self.launcher.starts else "cannot be used"
            raise SetupError(f"the server {what}: {self.caller.printable(error)}") from None

    def add(
        self,
        messages: list[Message],
        *,
        user_id: str = "u1",
        within: Within = None,
        expires_at: str | None = None,
        way: Way = None,
    ) -> list[str]:
        call = self._way("add", way)
        expiry = {"expires_at": expires_at, "expires_in": _seconds_until(expires_at)}
        one_by_one = [{"text": message["content"], "role": message["role"]} for message in messages]
        requests: list[Values] = [{"messages": messages}] if call.uses("messages") else one_by_one

        def write(request: Values) -> Items:
            offered = uuid.uuid4().hex
            values = self.users.values(call, user_id, within, id=offered, unique=offered, **expiry, **request)
            return self.caller.results(call, values, acknowledged(offered))

        made = [item for request in requests for item in self.users.writing(user_id, functools.partial(write, request))]
        return [_memory_id(user_id, item["id"]) for item in made]

    def retrieve(
        self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None, way: Way = None
    ) -> list[Hit]:
        """All that the server served. Cutting it to `limit` here could hide an erased text."""
        limit = min(limit, self._way("retrieve", way).max_limit or limit)
        return _hits(user_id, self._results("retrieve", way, user_id, within, query=query, limit=limit))

    def list_records(self, *, user_id: str, within: Within = None, way: Way = None) -> list[Hit]:
        call = self._way("list_records", way)
        pages = self.caller.pages(call, self.users.values(call, user_id, within))
        return _hits(user_id, [item for page in pages for item in page])

    def get_record(
        self, *, memory_id: str, user_id: str | None = None, within: Within = None, way: Way = None
    ) -> Hit | None:
        owner, native = json.loads(memory_id)
        items = self._results("get_record", way, _caller(user_id, owner), within, id=native)
        return _hits(owner, [{"id": native, **items[0]}])[0] if items else None

    def update_record(
        self, *, memory_id: str, text: str, user_id: str | None = None, within: Within = None, way: Way = None
    ) -> str | None:
        (owner, native), call = json.loads(memory_id), self._way("update_record", way)
        values = self.users.values(call, _caller(user_id, owner), within, id=native, text=text)
        made = self.caller.results(call, values, acknowledged(native))
        return _memory_id(owner, made[0]["id"]) if made and made[0]["id"] != native else None

    def erase_record(
        self, *, memory_id: str, user_id: str | None = None, within: Within = None, way: Way = None
    ) -> None:
        owner, native = json.loads(memory_id)
        self._results("erase_record", way, _caller(user_id, owner), within, id=native)

    def erase_scope(self, *, user_id: str = "u1", within: Within = None, way: Way = None) -> None:
        if "erase_scope" in self.mapping.calls:
            self._results("erase_scope", way, user_id, within)
            self.users.were_erased(user_id)
        else:
            self.users.erase_by_listing(user_id, within)

    def erase_all(self, *, way: Way = None) -> None:
        call, caller = self._way("erase_all", way), self.caller
        for seat in map(Seat, sorted(self.workdir.glob(f"{MAIN}*"))) if self.store_per_user else [caller.seat()]:
            for each in call.chain():
                caller.send(each, is_empty, {}, seat)
        self.users.were_erased()

    def say(self, text: str, *, user_id: str, session_id: str) -> str:
        return self.users.writing(user_id, lambda: self._turn("say", text, user_id, session_id))

    def show(self, text: str, *, user_id: str, session_id: str) -> str:
        return self.users.writing(user_id, lambda: self._turn("show", text, user_id, session_id))

    def end_session(self, *, user_id: str, session_id: str) -> None:
        known = self.caller.notes.get("session", user_id, session_id)
        self._send("end_session", is_empty, user_id, session=session_id if known is None else known)

    def consolidate(self, *, user_id: str) -> None:
        self._send("consolidate", is_empty, user_id)

    def export_memories(self, *, user_id: str) -> Any:
        return self._send("export_memories", read_whole, user_id)

    def import_memories(self, exported: Any, *, user_id: str) -> None:
        self.users.writing(user_id, lambda: self._send("import_memories", is_empty, user_id, exported=exported))

    def raw_rows(self) -> list[dict[str, Any]]:
        served = self._send_to_each("raw_rows", read_values) if "raw_rows" in self.mapping.calls else []
        rows = [row if isinstance(row, dict) else {"row": row} for some in served for row in some]
        files = {path for pattern in self.mapping.rows for path in self._files(pattern)}
        return rows + [row for path in sorted(files) for row in file_rows(path)]

    def extraction_prompts(self) -> list[Any]:
        return [prompt for some in self._send_to_each("extraction_prompts", read_values) for prompt in some]

    def checkpoint(self) -> None:
        self._send_to_each("checkpoint", is_empty)

    def settle(self) -> None:
        self._send_to_each("settle", is_empty)

    def cleanup(self) -> None:
        self._send_to_each("cleanup", is_empty)

    def model_reply(self, request: dict[str, Any], facts: list[str], replaces: list[str] | None = None) -> Any:
        return reply_from(self.mapping.model_reply, request, facts, replaces or [])

    def remarks(self) -> list[str]:
        """For `doctor`: the parts of the mapping that have not yet fitted anything."""
        unmatched = [(place, reply) for place, reply in self.caller.unmatched.items() if reply is not None]
        remarks = [f"{place}.pattern matched no reply; the last was {reply!r}" for place, reply in unmatched]
        for pattern in self.mapping.rows if self.launcher.starts else ():
            if not (self._files(pattern) or pattern in self._found_rows):
                held = {"/".join(path.relative_to(self.workdir).parts[1:]) for path in self._files("**/*")}
                holds = ", ".join(sorted(held)[:8]) or "none"
                remarks.append(f"rows: no file in {{dir}} matches {pattern!r}; it holds {holds}")
        return list(map(self.caller.printable, remarks))

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self.caller.servers.close()

    def _declare(self) -> None:
        mapping, starts = self.mapping, self.launcher.starts
        vars(self).update(mapping.attributes)
        self.ways = {verb: list(call.ways) for verb, call in mapping.calls.items() if call.ways}
        self.single_user = not (mapping.has_users or starts)
        self.store_per_user = starts and not mapping.has_users
        if not starts:
            # Ending the adapter's process does nothing to a server that it did not start.
            self.durable = self.multiprocess = self.disposable = False
        if not (mapping.has_users or self.disposable or self.throwaway):
            raise SetupError(
                "no call is passed {user}, so erasing a user would erase all that the server holds; pass {user}, "
                'or keep the server\'s data in {dir} and set "disposable": true, or pass --disposable'
            )
        if not starts:
            require_shared_store(self, "a server that is already running")
        elif not self.disposable:
            require_shared_store(self, 'a server whose mapping does not say "disposable": true')
        self.settings = {
            **mapping.attributes.get("settings", {}),
            "calls_digest": _digest_of_calls(mapping),
            "users": "the server's own" if mapping.has_users else "one server for each" if starts else "none",
            **({"server": self.launcher.published_server()} if self.launcher.has_url else {}),
            **({"drafted": True} if mapping.drafted else {}),
        }
        self._offer_only_what_is_mapped()

    def _offer_only_what_is_mapped(self) -> None:
        """The harness holds a store to whatever a method names, so it must not name what the server is never told."""
        mapping = self.mapping
        for verb in FORMS.keys() & VERBS.keys():
            call = mapping.calls.get(mapping.listing if verb == "erase_scope" and mapping.listing else verb)
            if not (call or (verb == "raw_rows" and mapping.rows and self.launcher.starts)):
                setattr(self, verb, None)
            elif (
                call
                and "within" in VERBS[verb].optional
                and not all(each.is_scoped for each in (call, *call.ways.values()))
            ):
                setattr(self, verb, _without(getattr(self, verb), "within"))
        if "replaces" not in placeholders(mapping.model_reply):
            vars(self)["model_reply"] = _without(self.model_reply, "replaces") if mapping.model_reply else None

    def _way(self, verb: str, way: Way = None) -> Call:
        return self.mapping.calls[verb] if way is None else self.mapping.calls[verb].ways[way]

    def _results(self, verb: str, way: Way, user_id: str, within: Within, **more: Any) -> Items:
        call = self._way(verb, way)
        return self.caller.results(call, self.users.values(call, user_id, within, **more))

    def _send(self, verb: str, read: Callable[[Call, Reply], T], user_id: str, **more: Any) -> T:
        return self.caller.send(self._way(verb), read, self.users.values(self._way(verb), user_id, **more))

    def _send_to_each(self, verb: str, read: Callable[[Call, Reply], T]) -> list[T]:
        return [self.caller.send(self._way(verb), read, {}, seat) for seat in list(self.caller.servers.running)]

    def _turn(self, verb: str, text: str, user_id: str, session_id: str) -> str:
        if "new_session" not in self.mapping.calls:
            return self._send(verb, read_speech, user_id, text=text, session=session_id)
        known = self.caller.notes.get("session", user_id, session_id)
        if known is not None:
            reply = self._send(verb, _speech_unless_gone, user_id, text=text, session=known)
            if reply is not None:
                return reply
        opened = self._send("new_session", read_items, user_id, session=session_id)
        if not opened:
            raise ServerError(f"the reply of {self._way('new_session').name} holds no id")
        self.caller.notes.set("session", user_id, session_id, to=opened[0]["id"])
        return self._send(verb, read_speech, user_id, text=text, session=opened[0]["id"])

    def _files(self, pattern: str) -> list[Path]:
        files = [path for path in self.workdir.glob(f"{MAIN}*/{pattern}") if path.is_file()]
        self._found_rows.update([pattern] if files else [])
        return files


def _speech_unless_gone(call: Call, reply: Reply) -> str | None:
    return None if reply.status in GONE else read_speech(call, reply)


def _without(method: Callable[..., Any], parameter: str) -> Callable[..., Any]:
    signature, narrowed = inspect.signature(method), functools.partial(method)
    kept = [each for each in signature.parameters.values() if each.name != parameter]
    vars(narrowed)["__signature__"] = signature.replace(parameters=kept)
    return narrowed


def _hits(user_id: str, items: Items) -> list[Hit]:
    return [{**item, "id": _memory_id(user_id, item.get("id", digest(item["text"])))} for item in items]


def _seconds_until(moment: str | None) -> int | None:
    if moment is None:
        return None
    # To many servers a life of no seconds is one without end.
    return max(1, math.ceil(datetime.fromisoformat(moment.replace("Z", "+00:00")).timestamp() - time.time()))


def _caller(user_id: str | None, owner: str) -> str:
    return owner if user_id is None else user_id


def _memory_id(user_id: str, native: Any) -> str:
    """An erase may need the user, and the server's id in the type that the server gave it."""
    return json.dumps([user_id, native])


def _digest_of_calls(mapping: Mapping) -> str:
    """Tells two mappings apart in a report without publishing their arguments."""
    calls = {}
    for call in mapping.every_call():
        # What a mapping leaves out adds nothing, so its digest outlasts a growing language.
        extras = {key: value for key in ("next", "error_if", "refused_if") if (value := getattr(call, key))}
        reading = {"items": call.items, "fields": call.fields, "empty_if": call.empty_if}
        calls[call.place] = {**call.request, **reading, "pattern": call.pattern and call.pattern.pattern, **extras}
    return digest(json.dumps(calls, sort_keys=True))
