"""Zep Cloud's two APIs behind one face: v2 through zep-cloud 3.x, and v4 through zep-cloud 4.x.

`graph` is the handle of a user's graph: the user's own id in v2, and a UUID of the server's in v4. `add`
returns the episode's id and a `job`, whose `outcome` comes once the episode has been processed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from mgate.stores.kit.remote import unless_missing, wait_for
from mgate.stores.kit.web import ServerError

PAGE = 50
_DELETION_SECONDS = 30
READS = r".*/(graph/search|graph/\w+/user/.+|search/\w+|list|context|users/lookup)"
SUCCEEDED, LOST = "succeeded", "lost"


class V2:
    context_call = "graph.search(scope=auto)"

    def __init__(self, sdk: Any, url: str, key: str, http: Any, seconds: float) -> None:
        self._zep, self._seconds = sdk.Zep(base_url=f"{url}/api/v2", api_key=key, httpx_client=http), seconds

    def ping(self) -> None:
        if not self._zep.project.get().project:
            raise ServerError("the answer names no project")

    def find(self, user_id: str) -> str | None:
        return user_id if unless_missing(lambda: self._zep.user.get(_segment(user_id)), self.ping) else None

    def create(self, user_id: str) -> str:
        self._zep.user.add(user_id=user_id)
        return user_id

    def add(self, graph: str, text: str, origin: str) -> tuple[str, str]:
        episode = self._zep.graph.add(user_id=graph, type="message", data=text, source_description=origin).uuid_
        return episode, episode

    def outcome(self, job: str) -> str:
        def ended() -> str | None:
            episode = unless_missing(lambda: self._zep.graph.episode.get(job), self.ping)
            if not episode:
                return LOST
            return SUCCEEDED if episode.processed else None

        return wait_for(ended, self._seconds, "an episode's processing")

    def search(self, graph: str, scope: str, query: str, limit: int) -> list[Any]:
        return getattr(self._zep.graph.search(user_id=graph, query=query, scope=scope, limit=limit), scope) or []

    def context(self, graph: str, query: str) -> Any:
        return self._zep.graph.search(user_id=graph, query=query, scope="auto").context

    def episodes_of(self, edge: Any) -> list[str]:
        return edge.episodes or []

    def listed(self, graph: str, scope: str) -> Iterator[Any]:
        # Only the raw response shows the header that leads to the next page.
        raw = getattr(self._zep.graph, scope[:-1]).with_raw_response
        fetch = raw.list_by_user_id if scope == "episodes" else raw.get_by_user_id
        after: dict[str, str] = {}
        while True:
            page = fetch(_segment(graph), limit=PAGE, **after)
            yield from page.data or []
            if not page.headers.get("zep-next-cursor"):
                return
            after = {"cursor": page.headers["zep-next-cursor"]}

    def episode(self, graph: str, episode: str) -> Any:
        return self._zep.graph.episode.get(episode)

    def delete_episode(self, graph: str, episode: str) -> None:
        self._zep.graph.episode.delete(episode)
        self._await_end_of(lambda: self.episode(graph, episode))

    def delete_user(self, user_id: str) -> None:
        self._zep.user.delete(_segment(user_id))
        self._await_end_of(lambda: self.find(user_id))

    def _await_end_of(self, get: Callable[[], object]) -> None:
        """A deletion has no task here, and may go on after its answer. One that never ends is for the gates to see."""
        with suppress(ServerError):
            wait_for(lambda: not unless_missing(get, self.ping), min(self._seconds, _DELETION_SECONDS), "a deletion")


class V4:
    context_call = "graph.get_context"

    def __init__(self, sdk: Any, url: str, key: str, http: Any, seconds: float) -> None:
        self._zep, self._seconds = sdk.Zep(base_url=f"{url}/api/v4", api_key=key, httpx_client=http), seconds

    def ping(self) -> None:
        if not self._zep.project.get().uuid_:
            raise ServerError("the answer names no project")

    def find(self, user_id: str) -> str | None:
        user = unless_missing(lambda: self._zep.user.lookup(user_id=user_id), self.ping)
        return _given(user.graph_uuid, "the user's graph") if user else None

    def create(self, user_id: str) -> str:
        return _given(self._zep.user.create(user_id=user_id).graph_uuid, "the user's graph")

    def add(self, graph: str, text: str, origin: str) -> tuple[str, str]:
        added = self._zep.graph.episode.add(graph, type="message", data=text, source_description=origin)
        return _given(added.episode and added.episode.uuid_, "the episode"), _given(
            added.task and added.task.uuid_, "a task"
        )

    def search(self, graph: str, scope: str, query: str, limit: int) -> list[Any]:
        found = []
        for item in getattr(self._zep.graph, f"search_{scope}")(graph, query=query, page_size=limit):
            found.append(item)
            if len(found) == limit:
                break
        return found

    def context(self, graph: str, query: str) -> Any:
        return self._zep.graph.get_context(graph, query=query).context

    def episodes_of(self, edge: Any) -> list[str]:
        return edge.episode_uuids or []

    def listed(self, graph: str, scope: str) -> Iterator[Any]:
        yield from getattr(self._zep.graph, scope[:-1]).list(graph, page_size=PAGE)

    def episode(self, graph: str, episode: str) -> Any:
        found = self._zep.graph.episode.get(graph, episode)
        _given(found.uuid_, "the episode")
        return found

    def delete_episode(self, graph: str, episode: str) -> None:
        self._finish(self._zep.graph.episode.delete(graph, episode).task)

    def delete_user(self, user_id: str) -> None:
        user = _given(self._zep.user.lookup(user_id=user_id).uuid_, "the user")
        self._finish(self._zep.user.delete(user).task)

    def outcome(self, job: str) -> str:
        def ended() -> str | None:
            task = unless_missing(lambda: self._zep.task.get(job), self.ping)
            if not task:
                return LOST
            return task.status if task.status in (SUCCEEDED, "partial", "failed") else None

        return wait_for(ended, self._seconds, "a background task")

    def _finish(self, task: Any) -> None:
        outcome = self.outcome(_given(task and task.uuid_, "a task"))
        if outcome != SUCCEEDED:
            raise ServerError(f"a deletion ended as {outcome}")


def _segment(user_id: str) -> str:
    """zep-cloud 3.x puts an id into the path as it is, where `a/../b` would name the user b."""
    return quote(user_id, safe="").replace(".", "%2E")


def _given(value: str | None, what: str) -> str:
    """Every field of v4 is optional to the SDK, so it accepts an answer that says nothing."""
    if not value:
        raise ServerError(f"the answer does not name {what}")
    return value
