"""mem0's hosted platform, through the `MemoryClient` of mem0ai 2.x."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import quote

from mgate.adapters.base import Hit, MemoryAdapter, Message, SetupError
from mgate.stores.kit import remote
from mgate.stores.kit.remote import Notes
from mgate.stores.kit.support import Within, check_options, choice, import_sdk, installed_version
from mgate.stores.kit.web import ServerError
from mgate.stores.mem0.terms import DAY, entity_ids, expiration, hit_of

PAGE = 100
READS = r".*/v3/memories/(search/)?"
_BATCH_DELETE = "MemoryClient.batch_delete"
HISTORY = "the platform serves superseded facts too, unless it is asked not to; pass -o latest_only=true to judge that"


class Mem0PlatformAdapter(MemoryAdapter):
    name = "mem0-platform"
    durable = concurrent = multiprocess = own_models = True
    # Not `agent`: the platform files a memory under the user or the agent, whichever spoke, and not under both.
    scopes = ("app", "run")
    expiry_step = DAY
    ways = {
        "update_record": ["MemoryClient.batch_update"],
        "erase_record": [_BATCH_DELETE, "MemoryClient.delete(delete_linked=True)"],
        "erase_scope": ["MemoryClient.delete_users"],
    }

    def setup(self, *, reset: bool = True) -> None:
        check_options(self, "base_url", "infer", "latest_only", "wait")
        self._infer = choice(self, "infer", "true", "false") == "true"
        latest_only = choice(self, "latest_only", "false", "true") == "true"
        self._versions = {"latest_only": True} if latest_only else {}
        self.abstains = {} if latest_only else dict.fromkeys(("supersession", "contradiction"), HISTORY)
        self._seconds = remote.patience(self)
        url = remote.endpoint(self, "a mem0 project", "https://api.mem0.ai")
        key = remote.read_key("MEM0_API_KEY")
        # Both are read on import. With telemetry on, the client reports each call under the account's email address.
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(self.workdir / "mem0"))
        sdk, release = import_sdk("mem0", "mem0"), installed_version("mem0ai")
        if not release.startswith("2."):
            raise SetupError(f"mem0ai {release} speaks another version of the platform's API; install 2.x")
        self._http = remote.http_client(url, key, self._seconds, "mem0", READS)
        with remote.first_contact("mem0's platform", url, "MEM0_API_KEY"):
            self._client = sdk.MemoryClient(api_key=key, host=url, client=self._http)  # It pings.

        self._users, self._memories = Notes(self.workdir / "users"), Notes(self.workdir / "memories")
        self._events = Notes(self.workdir / "events")
        self._http.event_hooks = {"response": [self._note_event]}
        self.version = f"hosted, through mem0ai {release}"
        self.settings = {"host": remote.published_host(url), "infer": self._infer, "latest_only": latest_only}

    def add(
        self,
        messages: list[Message],
        *,
        user_id: str = "u1",
        within: Within = None,
        expires_at: str | None = None,
    ) -> list[str]:
        entities = self._entities(user_id, within)
        self._users.add(user_id)
        # The API knows no role "tool". It would reject the message unread, which is no verdict on its text.
        messages = [{**message, "role": "assistant"} if message["role"] == "tool" else message for message in messages]
        reply = self._client.add(messages, **entities, **expiration(expires_at), infer=self._infer)
        ids = [result["id"] for result in _results(self._finish(reply)) if result.get("event", "ADD") != "DELETE"]
        for memory in ids:
            self._memories.add(memory)
        return ids

    def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None) -> list[Hit]:
        found = self._client.search(query, filters=self._filters(user_id, within), top_k=limit, **self._versions)
        return [hit_of(memory) for memory in _results(found)]

    def list_records(self, *, user_id: str, within: Within = None) -> list[Hit]:
        return [hit_of(memory) for memory in self._listed(self._filters(user_id, within), **self._versions)]

    def get_record(self, *, memory_id: Any) -> Hit | None:
        memory = remote.unless_missing(lambda: self._client.get(memory_id), self._ping)
        return None if memory is None else hit_of(memory)

    def update_record(self, *, memory_id: Any, text: str, way: str | None = None) -> None:
        if way:
            self._finish(self._client.batch_update([{"memory_id": memory_id, "text": text}]))
        else:
            self._finish(self._client.update(memory_id, text=text))

    def erase_record(self, *, memory_id: Any, way: str | None = None) -> None:
        if way == _BATCH_DELETE:
            delete = partial(self._client.batch_delete, [{"memory_id": memory_id}])
        else:
            delete = partial(self._client.delete, memory_id, **({"delete_linked": True} if way else {}))
        self._finish(remote.unless_missing(delete, self._ping))

    def erase_scope(self, *, user_id: str = "u1", within: Within = None, way: str | None = None) -> None:
        entities = self._entities(user_id, within)
        if not way:
            self._finish(self._client.delete_all(**entities))
        elif within:
            raise NotImplementedError("delete_users takes one entity, and an app or a run is not one user's")
        else:
            remote.unless_missing(partial(self._client.delete_users, **entities), self._ping)
            self._finish_all()

    def erase_all(self) -> None:
        self._client.reset()
        self._finish_all()

    def raw_rows(self) -> list[dict[str, Any]]:
        rows = [
            {**memory, "table": "memories"}
            for user in self._users
            for memory in self._listed(self._filters(user), include_merged=True, show_expired=True)
        ]
        for gone in sorted(set(self._memories) - {row["id"] for row in rows}):
            history = remote.unless_missing(partial(self._client.history, gone), self._ping)
            rows += [{**entry, "table": "history"} for entry in history or []]
        for user in self._users:
            found = remote.unless_missing(partial(self._client.get_profile, user), self._ping)
            rows += [{**found, "table": "profiles"}] if found and found.get("profile") else []
        return rows

    def cleanup(self) -> None:
        """Remove the run's users, whom the platform lists even when they have no memories."""
        try:
            # An add that was given up on may still be queued, and would land after the erase.
            for event in self._events:
                self._outcome(event)
        finally:
            for user in self._users:
                # The SDK's `delete_users` would take the id `..` for a step up the path, and the empty id for everyone.
                path = f"/v2/entities/user/{quote(user, safe='').replace('.', '%2E')}/"
                answer = remote.unless_missing(partial(self._http.delete, path), self._ping)
                self._finish(answer and answer.content and answer.json())

    def close(self) -> None:
        if hasattr(self, "_http"):
            self._http.close()

    def _ping(self) -> None:
        if not self._http.get("/v1/ping/").json().get("project_id"):
            raise ServerError("the answer names no project")

    def _entities(self, user_id: str, within: Within) -> dict[str, str]:
        ids = entity_ids(user_id, within)
        for name, value in ids.items():
            # In a throwaway project it is sent, so that the platform decides the verdict and this guard does not.
            if value.strip() in ("", "*") and not self.throwaway:
                raise ValueError(f"to the platform, the {name} {value!r} stands for every user of the project")
        return ids

    def _filters(self, user_id: str, within: Within = None) -> dict[str, Any]:
        ids = self._entities(user_id, within)
        return {"AND": [{name: value} for name, value in ids.items()]} if within else ids

    def _listed(self, filters: dict[str, Any], **options: bool) -> Iterator[dict[str, Any]]:
        for number in itertools.count(1):
            page = self._client.get_all(filters=filters, page=number, page_size=PAGE, **options)
            yield from _results(page)
            if not page.get("next"):
                return

    def _note_event(self, response: Any) -> None:
        """`delete_users` and `reset` drop the answers that name their events."""
        deletes_entity = response.request.method == "DELETE" and "/entities/" in response.request.url.path
        if deletes_entity and response.read() and _is_queued(response.json()):
            self._events.add(response.json()["event_id"])

    def _finish_all(self) -> None:
        for event in self._events:
            self._finish({"event_id": event})

    def _finish(self, reply: Any) -> Any:
        """The reply, or if the work was queued, its event once that has succeeded."""
        if not _is_queued(reply):
            return reply
        self._events.add(reply["event_id"])
        event = self._outcome(reply["event_id"])
        if event["status"] != "SUCCEEDED":
            raise ServerError(f"a background event ended as {event['status']}")
        return event

    def _outcome(self, event_id: str) -> Any:
        def ended() -> Any:
            # The SDK has no method for this. The HTTP client carries the address and the key that it set.
            event = self._http.get(f"/v1/event/{quote(event_id, safe='')}/").json()
            return event if event["status"] in ("SUCCEEDED", "FAILED") else None

        event = remote.wait_for(ended, self._seconds, "a background event")
        self._events.discard(event_id)
        return event


def _is_queued(reply: Any) -> bool:
    """An add with `infer=false` is done at once. Its reply holds the results, and names an event all the same."""
    return isinstance(reply, dict) and bool(reply.get("event_id")) and not reply.get("results")


def _results(reply: Any) -> list[dict[str, Any]]:
    results = reply.get("results") if isinstance(reply, dict) else None
    if not isinstance(results, list):
        raise ServerError("the answer holds no list of results")
    return results
