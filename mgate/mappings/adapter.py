"""Turns mgate's verbs into the calls that a mapping names. A subclass speaks one protocol."""

from __future__ import annotations

import hashlib
import json
import math
import re
import time
import uuid
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Optional, TypeVar

from mgate.adapters.base import Hit, MemoryAdapter, Message, Refused, SetupError
from mgate.mappings.calls import FORMS, PAGING, Call, CallSyntax
from mgate.mappings.failures import Failure
from mgate.mappings.language import Mapping, read_mapping
from mgate.mappings.launch import Launcher
from mgate.mappings.replies import (
    Reply,
    is_empty,
    read_cursor,
    read_items,
    read_new_ids,
    read_speech,
    read_values,
    read_whole,
)
from mgate.mappings.rows import file_rows
from mgate.mappings.servers import Connection, Servers
from mgate.mappings.templates import fill, placeholders
from mgate.stores.kit.support import require_shared_store
from mgate.stores.kit.web import ServerError

T = TypeVar("T")
Within = Optional[dict[str, str]]

MAIN = "server"
_NO_USERS = "the server has no users, so mgate runs a separate one for each; what keeps them apart is not the server"
_GONE = (404, 410)
_TOOL_RESULT = r'"role": "(tool|function)"|"type": "(tool_result|function_call_output)"|"function_?[rR]esponse":'


class MappedAdapter(MemoryAdapter):
    """It has the verbs that its mapping has. `setup` takes the others away."""

    syntax: CallSyntax
    mapping: Mapping
    launcher: Launcher
    servers: Servers | None = None

    def mapping_path(self) -> Path:
        """Check the options, and return the file that they name."""
        raise NotImplementedError

    def connect(self, folder: Path) -> Connection:
        raise NotImplementedError

    def inspect(self, server: Any) -> None:
        """Check the mapping against the first server, and set `name`, `version` and the protocol's own `settings`."""
        raise NotImplementedError

    def setup(self, *, reset: bool = True) -> None:
        if self.servers and not reset:
            return  # A handoff of a server that is not `durable`, whose data may live in its process alone.
        self.close()
        path = self.mapping_path()
        self.mapping = read_mapping(path, self.syntax)
        self.launcher = Launcher(self, self.mapping, path.resolve().parent)
        self._declare()
        self.servers = Servers(lambda folder: self.connect(self.workdir / folder), durable=self.durable)
        try:
            server = self.servers.get(MAIN)
            try:
                self.inspect(server)
            except SetupError as error:
                raise SetupError(f"{path}: {error}") from None
        except (ServerError, Refused) as error:
            self.close()
            what = "did not start" if self.launcher.starts else "cannot be used"
            raise SetupError(f"the server {what}: {self._printable(error)}") from None
        except SetupError:
            self.close()
            raise

    def add(
        self, messages: list[Message], *, user_id: str = "u1", within: Within = None, expires_at: str | None = None
    ) -> list[str]:
        call = self.mapping.calls["add"]
        common = {**_scope(within), "expires_at": expires_at, "expires_in": _seconds_until(expires_at)}
        one_by_one = [{"text": message["content"], "role": message["role"]} for message in messages]
        requests: list[dict[str, Any]] = [{"messages": messages}] if call.uses("messages") else one_by_one
        ids = []
        for values in requests:
            offered = uuid.uuid4().hex
            if call.reads("id"):
                ids += self._call("add", read_new_ids, user_id, id=offered, **values, **common)
            elif not self._call("add", is_empty, user_id, id=offered, **values, **common) and call.uses("id"):
                ids.append(offered)
        return [_memory_id(user_id, native) for native in ids]

    def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None) -> list[Hit]:
        """All that the server served. Cutting it to `limit` here could hide an erased text."""
        return _hits(user_id, self._call("retrieve", read_items, user_id, query=query, limit=limit, **_scope(within)))

    def say(self, text: str, *, user_id: str, session_id: str) -> str:
        if "new_session" not in self.mapping.calls:
            return self._call("say", read_speech, user_id, text=text, session=session_id)
        # In a file, so that the conversation goes on after a restart.
        noted = self.workdir / f"session-{_digest(json.dumps([user_id, session_id]))}.json"
        if noted.exists():
            known = json.loads(noted.read_bytes())
            reply = self._call("say", _unless_gone(read_speech), user_id, text=text, session=known)
            if reply is not None:
                return reply
        opened = self._call("new_session", read_items, user_id, session=session_id)
        if not opened:
            raise ServerError(f"the reply of {self.mapping.calls['new_session'].name} holds no id")
        noted.write_text(json.dumps(opened[0]["id"]))
        return self._call("say", read_speech, user_id, text=text, session=opened[0]["id"])

    def list_records(self, *, user_id: str, within: Within = None) -> list[Hit]:
        return _hits(user_id, [item for page in self._pages("list_records", user_id, within) for item in page])

    def get_record(self, *, memory_id: str, user_id: str | None = None) -> Hit | None:
        owner, native = json.loads(memory_id)
        items = self._call("get_record", _unless_gone(read_items), _caller(user_id, owner), id=native)
        return _hits(owner, [{"id": native, **items[0]}])[0] if items else None

    def update_record(self, *, memory_id: str, text: str, user_id: str | None = None) -> str | None:
        owner, native = json.loads(memory_id)
        if not self.mapping.calls["update_record"].reads("id"):
            self._call("update_record", is_empty, _caller(user_id, owner), id=native, text=text)
            return None
        ids = self._call("update_record", read_new_ids, _caller(user_id, owner), id=native, text=text)
        return _memory_id(owner, ids[0]) if ids and ids[0] != native else None

    def erase_record(self, *, memory_id: str, user_id: str | None = None) -> None:
        owner, native = json.loads(memory_id)
        self._call("erase_record", is_empty, _caller(user_id, owner), id=native)

    def erase_scope(self, *, user_id: str = "u1", within: Within = None) -> None:
        if "erase_scope" in self.mapping.calls:
            self._call("erase_scope", is_empty, user_id, **_scope(within))
            return
        if self.mapping.has_users and not user_id:
            # To many servers an empty filter is no filter. The deletes that followed would be ours, not theirs.
            raise Refused("an empty user id names nobody whose memories could be listed")
        # Listing again after each round reaches every page. A delete that removed nothing is for the gate to find.
        tried: list[Any] = []
        while fresh := self._untried(user_id, within, tried):
            tried += fresh
            if "erase_many" in self.mapping.calls:
                self._call("erase_many", is_empty, user_id, ids=fresh)
            else:
                for native in fresh:
                    self._call("erase_record", is_empty, user_id, id=native)

    def export_memories(self, *, user_id: str) -> Any:
        return self._call("export_memories", read_whole, user_id)

    def import_memories(self, exported: Any, *, user_id: str) -> None:
        self._call("import_memories", is_empty, user_id, exported=exported)

    def raw_rows(self) -> list[dict[str, Any]]:
        served = self._call_each("raw_rows", read_values) if "raw_rows" in self.mapping.calls else []
        files = {path for pattern in self.mapping.rows for path in self.workdir.glob(f"{MAIN}*/{pattern}")}
        rows = [row if isinstance(row, dict) else {"row": row} for some in served for row in some]
        return rows + [row for path in sorted(files) if path.is_file() for row in file_rows(path)]

    def extraction_prompts(self) -> list[Any]:
        return [prompt for some in self._call_each("extraction_prompts", read_values) for prompt in some]

    def checkpoint(self) -> None:
        self._call_each("checkpoint", is_empty)

    def settle(self) -> None:
        self._call_each("settle", is_empty)

    def cleanup(self) -> None:
        self._call_each("cleanup", is_empty)

    def model_reply(self, request: dict[str, Any], facts: list[str]) -> Any:
        return self._reply_with_replaces(request, facts, [])

    def close(self) -> None:
        if self.servers:
            self.servers.close()
            self.servers = None

    def _reply_with_replaces(self, request: dict[str, Any], facts: list[str], replaces: list[str]) -> Any:
        template = self.mapping.model_reply
        if isinstance(template, str):
            return fill(template, {"facts": "\n".join(facts), "replaces": "\n".join(replaces)}, str)
        reply = fill(template, {"facts": facts, "replaces": replaces})
        if list(template) != ["tool_calls"]:
            return json.dumps(reply)
        # To call the tools again would never end, so the stub is left to end the exchange.
        return None if _ends_in_tool_result(request) else reply

    def _declare(self) -> None:
        mapping, starts = self.mapping, self.launcher.starts
        vars(self).update(mapping.attributes)
        if not starts:
            # Ending the adapter's process does nothing to a server that it did not start.
            self.durable = self.multiprocess = False
            if not mapping.has_users:
                raise SetupError("a server with no users must be one that mgate starts, once for each user")
            require_shared_store(self, "a server that is already running")
        elif not self.disposable:
            require_shared_store(self, 'a server whose mapping does not say "disposable": true')
        if not mapping.has_users:
            self.abstains = {**self.abstains, "isolation": _NO_USERS, "bystanders": _NO_USERS}
        self.settings = {
            **mapping.attributes.get("settings", {}),
            "calls_digest": _digest_of_calls(mapping),
            "users": "the server's own" if mapping.has_users else "one server for each",
            **({"server": self.launcher.published_server()} if self.launcher.has_url else {}),
        }
        has = {"erase_scope": mapping.listing, "raw_rows": mapping.rows and starts, "model_reply": mapping.model_reply}
        for verb in {*FORMS, *has} - set(mapping.calls):
            if hasattr(self, verb) and not has.get(verb):
                setattr(self, verb, None)
        if "replaces" in placeholders(mapping.model_reply):
            vars(self)["model_reply"] = self._reply_with_replaces

    def _untried(self, user_id: str, within: Within, tried: list[Any]) -> list[Any]:
        """The ids on the first page that has some which no delete has been sent for."""
        for page in self._pages(self.mapping.listing, user_id, within):
            ids = [item["id"] for item in page if item["id"] not in tried]
            if ids:
                return [native for index, native in enumerate(ids) if native not in ids[:index]]
        return []

    def _pages(self, verb: str, user_id: str, within: Within) -> Iterator[list[dict[str, Any]]]:
        place: dict[str, Any] = {"offset": 0, "page": 1, "cursor": None}
        seen: list[Any] = []
        while True:
            items, cursor = self._call(verb, _read_page, user_id, **place, **_scope(within))
            # A server that ignores the place serves its first page for ever.
            if items and items in seen:
                return
            yield items
            call = self.mapping.calls[verb]
            more = cursor not in (None, "", False, place["cursor"]) if call.next else items and call.uses(*PAGING)
            if not more:
                return
            seen.append(items)
            place = {"offset": place["offset"] + len(items), "page": place["page"] + 1, "cursor": cursor}

    def _call(self, verb: str, read: Callable[[Call, Reply], T], user_id: str, **values: Any) -> T:
        folder = MAIN if self.mapping.has_users else f"{MAIN}-{_digest(user_id)}"
        return self._call_in(folder, verb, read, {**values, "user": user_id})

    def _call_each(self, verb: str, read: Callable[[Call, Reply], T]) -> list[T]:
        assert self.servers
        return [self._call_in(folder, verb, read, {}) for folder in list(self.servers.running)]

    def _call_in(self, folder: str, verb: str, read: Callable[[Call, Reply], T], values: dict[str, Any]) -> T:
        assert self.servers
        call = self.mapping.calls[verb]
        try:
            return read(call, self.servers.get(folder).send(call, {**self.launcher.constants, **values}))
        except Failure as failure:
            sent = [values.get("text", ""), *(message["content"] for message in values.get("messages", ()))]
            kind = Refused if failure.is_refusal(call.refused_if, sent) else ServerError
            raise kind(self._printable(failure)) from None
        except ServerError as error:
            raise ServerError(self._printable(error)) from None

    def _printable(self, error: Exception) -> str:
        """A server's words, on one line and without the values that it was lent."""
        return " ".join(self.launcher.hide_secrets(str(error)).split())


def _ends_in_tool_result(request: dict[str, Any]) -> bool:
    turns = request.get("messages") or request.get("input") or request.get("contents")
    return isinstance(turns, list) and bool(re.search(_TOOL_RESULT, json.dumps(turns[-1:])))


def _unless_gone(read: Callable[[Call, Reply], T]) -> Callable[[Call, Reply], T | None]:
    return lambda call, reply: None if reply.status in _GONE else read(call, reply)


def _read_page(call: Call, reply: Reply) -> tuple[list[dict[str, Any]], Any]:
    return read_items(call, reply), read_cursor(call, reply)


def _hits(user_id: str, items: list[dict[str, Any]]) -> list[Hit]:
    return [{**item, "id": _memory_id(user_id, item.get("id", _digest(item["text"])))} for item in items]


def _scope(within: Within) -> dict[str, Any]:
    return {"within": within or None, **{f"within.{axis}": value for axis, value in (within or {}).items()}}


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


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def _digest_of_calls(mapping: Mapping) -> str:
    """Tells two mappings apart in a report without publishing their arguments."""
    calls = {}
    for verb, call in mapping.calls.items():
        # What a mapping leaves out adds nothing, so its digest outlasts a growing language.
        extras = {key: value for key in ("next", "error_if", "refused_if") if (value := getattr(call, key))}
        reading = {"items": call.items, "fields": call.fields, "empty_if": call.empty_if}
        calls[verb] = {**call.request, **reading, "pattern": call.pattern and call.pattern.pattern, **extras}
    return _digest(json.dumps(calls, sort_keys=True))
