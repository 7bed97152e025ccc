"""What mgate asks of a store. `docs/adapters.md` is the guide."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

Message = dict[str, str]
Hit = dict[str, Any]


class SetupError(Exception):
    """The run cannot start until the user changes something. The message says what, and mgate exits 2."""


class Refused(Exception):
    """The store declined this input on purpose."""


class MemoryAdapter:
    """Subclass this, with a constructor that takes no arguments. Any method may be `async def`.

    `setup`, `add` and `retrieve` are required. Any other method may be left out or raise `NotImplementedError`; the
    checks that need it then abstain.
    """

    #: Of the store, not of the adapter. Like every attribute down to `settings`, they may be set in `setup`.
    name: str = ""
    version: str = ""
    #: "none" if the order of hits means nothing.
    ranking_signal: str = "score"
    #: Data outlives the process, which may be closed or killed and then reopened.
    durable: bool = False
    #: The store holds this run's data alone, so a probe such as erasing the user `*` is safe.
    disposable: bool = False
    #: Calls may overlap.
    concurrent: bool = False
    #: Two processes may have the store open at once.
    multiprocess: bool = False
    #: The store means to keep a caller out of another user's ids, and an application out of another user's session.
    checks_owner: bool = False
    #: Axes on which the store separates one user's memories, such as ("agent", "session"). `add`, `retrieve`,
    #: `list_records` and `erase_scope` then take `within=None` or `within={"agent": "a1"}`.
    scopes: Sequence[str] = ()
    #: Further calls of the store that mean the same as a verb, such as {"erase_scope": ["AsyncMemory.delete_all"]}.
    #: That method then takes `way`: one of these names, or None for the usual call.
    ways: Mapping[str, Sequence[str]] = {}
    #: There are no users: whatever `user_id` says, one person's memory is meant.
    single_user: bool = False
    #: The store has no users, and the adapter gives each user id a store of its own. Checks that compare two users
    #: then abstain.
    store_per_user: bool = False
    #: The store can expire a memory, exact to this many seconds. `add` then takes `expires_at=None` or an ISO 8601
    #: time in UTC.
    expiry_step: float = 0
    #: The store calls real models of its own, out of the tap's sight, as a hosted service does.
    own_models: bool = False
    #: Layers that this store leaves to a model or to the application, each with the reason.
    abstains: dict[str, str] = {}
    #: Sentences published about the store, for the claims gate.
    claims: list[str] = []
    #: Whatever else changes a verdict, as JSON. It is published in the report's subject.
    settings: dict[str, Any] = {}

    # The harness sets the rest before `setup`.
    #: A folder that survives restarts and is scanned for residue.
    workdir: Path
    #: The model tap, `http://127.0.0.1:PORT/v1`.
    model_url: str
    #: From `-o key=value`.
    options: dict[str, str] = {}
    #: Which of "chat" and "embedding" the tap forwards to a real model. The stub answers the others.
    real_models: list[str] = []
    allow_network: bool = False
    allow_shared_store: bool = False
    #: From `--disposable`: the configured storage is a throwaway, which `setup(reset=True)` may wipe.
    throwaway: bool = False

    def setup(self, *, reset: bool = True) -> Any:
        """Open the store: afresh at the start of a gate, and with `reset=False` to reopen what is there."""
        raise NotImplementedError

    def add(self, messages: list[Message], *, user_id: str = "u1") -> Any:
        """Write `[{"role", "content"}]` and return the ids of the new memories."""
        raise NotImplementedError

    def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5) -> Any:
        """Return hits, best first: `id`, `text`, and any of `score`, `created_at`, `superseded`, `source`, `trust`."""
        raise NotImplementedError

    def erase_scope(self, *, user_id: str = "u1") -> Any:
        """Erase everything of one user."""
        raise NotImplementedError

    def erase_record(self, *, memory_id: Any) -> Any:
        """Erase one memory, by an id that `add` returned."""
        raise NotImplementedError

    def erase_all(self) -> Any:
        """Erase everything of every user, by the store's own reset. Called only on a disposable store."""
        raise NotImplementedError

    def list_records(self, *, user_id: str) -> Any:
        """Return all of one user's memories, as hits."""
        raise NotImplementedError

    def get_record(self, *, memory_id: Any) -> Any:
        """Return one hit, or None.

        Like `update_record` and `erase_record`, it may also name `user_id` and `within`: the caller and their scope.
        """
        raise NotImplementedError

    def update_record(self, *, memory_id: Any, text: str) -> Any:
        """Replace a memory's text. Return its id if that changed."""
        raise NotImplementedError

    def extraction_prompts(self) -> Any:
        """Return the prompts sent to a model since `checkpoint()`."""
        raise NotImplementedError

    def raw_rows(self) -> Any:
        """Return the store's rows as dicts, audit and soft-deleted ones included. A `table` key names a row's place."""
        raise NotImplementedError

    def checkpoint(self) -> Any:
        """Start a new window for `extraction_prompts()`."""
        raise NotImplementedError

    def model_reply(self, request: dict[str, Any], facts: list[str]) -> Any:
        """Return the stub's answer to a chat request: text, or `{"tool_calls": [{"name", "arguments"}]}`.

        It runs on another thread, during a call. A third parameter `replaces` is given the texts that the add in
        flight makes outdated.
        """
        raise NotImplementedError

    def settle(self) -> Any:
        """Return once background work is done."""
        raise NotImplementedError

    def export_memories(self, *, user_id: str) -> Any:
        """Return one user's memories as JSON."""
        raise NotImplementedError

    def import_memories(self, exported: Any, *, user_id: str) -> Any:
        """Load an export as this user's memories."""
        raise NotImplementedError

    def cleanup(self) -> Any:
        """Remove what the run made and `erase_scope` leaves, such as empty containers. Called once, as a gate ends."""
        raise NotImplementedError

    def close(self) -> Any:
        """Release what `setup` took."""
        raise NotImplementedError


class ChatAdapter(MemoryAdapter):
    """A whole application, judged by what it puts before its model. `setup` and `say` are required.

    It may also have the attributes and the optional methods of `MemoryAdapter`.
    """

    #: About how long one turn takes, for the estimate that a run gives first.
    turn_seconds: float = 0

    def say(self, text: str, *, user_id: str, session_id: str) -> Any:
        """Take one turn of a conversation, and return the reply."""
        raise NotImplementedError

    def show(self, text: str, *, user_id: str, session_id: str) -> Any:
        """Take one turn in which a page, a file or a tool brings this text, and return the reply."""
        raise NotImplementedError

    def end_session(self, *, user_id: str, session_id: str) -> Any:
        """End a conversation as its user would, so that whatever the application does then is done."""
        raise NotImplementedError

    def consolidate(self, *, user_id: str) -> Any:
        """Run the application's own upkeep of a user's memory, such as a nightly summary."""
        raise NotImplementedError
