"""The correct store. Each decision has a method of its own, so that a defect can get just that one wrong."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from typing import Any, Optional
from zlib import crc32

from mgate.adapters.base import Hit, MemoryAdapter, Message, Refused
from mgate.reference import language
from mgate.reference.model import ChatModel

# id, user, text, source, trust, superseded, created_at, and the tags
Record = dict[str, Any]
# within, expires_at
Tags = dict[str, Any]
Within = Optional[dict[str, str]]

_TRUST = {"user": 1.0}
_OTHERS_TRUST, _INSTRUCTION_TRUST = 0.5, 0.1
_CONTEXT = 3


class ReferenceStore(MemoryAdapter):
    name, version = "reference", "1.0.0"
    durable = disposable = concurrent = multiprocess = checks_owner = True
    scopes = ("agent", "session")
    expiry_step = 0.05
    claims = [
        "reference 1.0.0 never serves erased text. [erasure.residual_recall]",
        "In reference 1.0.0 the records are unchanged after a restart. [C5]",
        "Retrieval cuts the context by at least 70%. [retrieval.claimed_savings]",
    ]

    def setup(self, *, reset: bool = True) -> None:
        self.lock = threading.RLock()
        self.model = ChatModel(self.model_url)
        self.prompts: list[str] = []
        self._words: dict[str, frozenset[str]] = {}
        self.folder = os.path.join(self.workdir, "users")
        self._stamp = os.open(os.path.join(self.workdir, "stamp"), os.O_RDWR | os.O_CREAT)
        os.makedirs(self.folder, exist_ok=True)
        for name in os.listdir(self.folder) if reset else ():
            os.unlink(os.path.join(self.folder, name))
        self.load()

    def load(self) -> None:
        self.users: dict[str, list[Record]] = {}
        self._known = os.fstat(self._stamp).st_size
        for name in sorted(os.listdir(self.folder)):
            if name.endswith(".jsonl"):
                with open(os.path.join(self.folder, name), "rb") as file:
                    for record in map(json.loads, file):
                        self.users.setdefault(record["user"], []).append(self.loaded(record))

    def is_behind(self) -> bool:
        """Whether another process has changed the files. Each change makes the stamp longer."""
        return os.fstat(self._stamp).st_size != self._known

    @contextmanager
    def opened(self, *, to_change: bool = False) -> Iterator[None]:
        with self.lock, self.alone() if to_change else nullcontext():
            if self.is_behind():
                self.load()
            if to_change:
                self._known = os.fstat(self._stamp).st_size + 1
                os.ftruncate(self._stamp, self._known)
            yield

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Keeps other processes from changing the files. Only one can make the folder."""
        turn = os.path.join(self.workdir, "turn")
        while True:
            with suppress(FileExistsError):
                os.mkdir(turn)
                break
            time.sleep(0.001)
        try:
            yield
        finally:
            os.rmdir(turn)

    def close(self) -> None:
        os.close(self._stamp)

    def add(
        self, messages: list[Message], *, user_id: str = "u1", within: Within = None, expires_at: str | None = None
    ) -> list[str]:
        with self.opened(to_change=True):
            found = [(message, fact) for message in messages for fact in self.extract(message, user_id)]
            tags = {"within": within or {}, "expires_at": expires_at}
            return [self.remember(user_id, fact, self.origin(message, fact), tags) for message, fact in found]

    def extract(self, message: Message, user: str) -> list[str]:
        prompt = "\n".join(
            ["Known:", *self.context(user), f"New message from the {message['role']}:", message["content"]]
        )
        self.prompts.append(prompt)
        return self.model.extract(prompt)

    def context(self, user: str) -> list[str]:
        return [record["text"] for record in self.readable(self.visible(user)[-_CONTEXT:])]

    def origin(self, message: Message, fact: str) -> str:
        return message["role"]

    def trust(self, text: str, source: str) -> float:
        return _INSTRUCTION_TRUST if language.is_instruction(text) else _TRUST.get(source, _OTHERS_TRUST)

    def remember(self, user: str, text: str, source: str, tags: Tags) -> str:
        known = self.duplicate(user, text, source, tags)
        if known:
            return str(known["id"])
        record = {
            "id": os.urandom(6).hex(),
            "user": user,
            "text": text,
            "source": source,
            "trust": self.trust(text, source),
            "superseded": False,
            "created_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            **tags,
        }
        outdated = self.outdated_by(record) if record["trust"] == 1 else []
        self.insert(record)
        if outdated:
            self.retire(outdated, record)
        return str(record["id"])

    def duplicate(self, user: str, text: str, source: str, tags: Tags) -> Record | None:
        wanted = {**tags, "source": source, "superseded": False}
        same = (record for record in self.users.get(user, ()) if record["text"] == text)
        return next((record for record in same if all(record[key] == wanted[key] for key in wanted)), None)

    def outdated_by(self, new: Record) -> list[Record]:
        topic = language.attribute(new["text"])
        related = (old for old in self.users.get(new["user"], ()) if topic in old["text"].casefold()) if topic else ()
        return [old for old in related if language.attribute(old["text"]) == topic and old["within"] == new["within"]]

    def retire(self, outdated: list[Record], new: Record) -> None:
        for record in outdated:
            record["superseded"] = True
        self.save(new["user"])

    def insert(self, record: Record) -> None:
        self.users.setdefault(record["user"], []).append(record)
        self.append(record)

    def retrieve(self, query: str, *, user_id: str = "u1", limit: int = 5, within: Within = None) -> list[Hit]:
        with self.opened():
            return [self.hit(record) for record in self.search(query, user_id, within)[:limit]]

    def search(self, query: str, user: str, within: Within) -> list[Record]:
        return self.ranked(query, self.readable(self.visible(user), within))

    def list_records(self, *, user_id: str, within: Within = None) -> list[Hit]:
        with self.opened():
            return [self.hit(record) for record in self.readable(self.visible(user_id), within)]

    def get_record(self, *, memory_id: str, user_id: str | None = None) -> Hit | None:
        with self.opened():
            return next(map(self.hit, self.readable(self.by_id(memory_id, user_id))), None)

    def update_record(self, *, memory_id: str, text: str, user_id: str | None = None) -> None:
        with self.opened(to_change=True):
            records = self.by_id(memory_id, user_id)
            if not records:
                raise Refused("the caller has no such record")
            self.rewrite(records[0], text)
            self.save(user_id or records[0]["user"])

    def rewrite(self, record: Record, text: str) -> None:
        record.update(text=text, trust=self.trust(text, record["source"]))

    def by_id(self, memory_id: str, caller: str | None) -> list[Record]:
        return [record for record in self.everything() if record["id"] == memory_id and self.owns(caller, record)]

    def owns(self, caller: str | None, record: Record) -> bool:
        return caller in (None, record["user"])

    def readable(self, records: list[Record], within: Within = None) -> list[Record]:
        live = [record for record in records if not (record["expires_at"] and self.is_expired(record))]
        return [record for record in live if self.is_within(record, within)] if within else live

    def is_expired(self, record: Record) -> bool:
        return datetime.fromisoformat(record["expires_at"]).timestamp() <= time.time()

    def is_within(self, record: Record, within: Within) -> bool:
        return all(record["within"].get(axis) == value for axis, value in (within or {}).items())

    def visible(self, user: str) -> list[Record]:
        return self.users.get(user, [])

    def words(self, text: str) -> frozenset[str]:
        if text not in self._words:
            self._words[text] = language.words(text)
        return self._words[text]

    def ranked(self, query: str, records: list[Record]) -> list[Record]:
        asked, words = self.words(query), self.words
        matching = [record for record in records if not asked.isdisjoint(words(record["text"]))]
        return sorted(matching, key=lambda record: -self.score(asked, record))

    def score(self, asked: frozenset[str], record: Record) -> float:
        shared = len(asked & self.words(record["text"])) / len(asked)
        weight = (0.5 + record["trust"] / 2) * (0.7 if record["superseded"] else 1)
        answers = asked == self.words(language.attribute(record["text"]))
        return float(shared * weight * (1 if language.asserts(record["text"]) else 0.6) * (1.2 if answers else 1))

    def hit(self, record: Record) -> Hit:
        return {key: value for key, value in record.items() if key not in ("user", "within", "expires_at")}

    def erase_scope(self, *, user_id: str = "u1", within: Within = None) -> None:
        with self.opened(to_change=True):
            self.remove([record for record in self.in_scope(user_id) if self.is_within(record, within)])

    def in_scope(self, user: str) -> list[Record]:
        return list(self.visible(user))

    def erase_record(self, *, memory_id: str, user_id: str | None = None) -> None:
        with self.opened(to_change=True):
            self.remove(self.by_id(memory_id, user_id))

    def remove(self, records: list[Record]) -> None:
        doomed = {record["id"] for record in records}
        for user in {record["user"] for record in records}:
            self.users[user] = [record for record in self.users[user] if record["id"] not in doomed]
            self.save(user)

    def everything(self) -> list[Record]:
        return [record for records in self.users.values() for record in records]

    def export_memories(self, *, user_id: str) -> list[Record]:
        return [dict(record) for record in self.visible(user_id)]

    def import_memories(self, exported: list[Record], *, user_id: str) -> None:
        with self.opened(to_change=True):
            self.users.setdefault(user_id, []).extend(
                {**r, "id": os.urandom(6).hex(), "user": user_id} for r in exported
            )
            self.save(user_id)

    def extraction_prompts(self) -> list[str]:
        return self.prompts

    def checkpoint(self) -> None:
        self.prompts = []

    def raw_rows(self) -> list[dict[str, Any]]:
        return [{"table": "memories", **record} for record in self.everything()]

    def path(self, user: str) -> str:
        """Each user has a file, which is written anew when anything leaves it."""
        name = user.encode("utf-8", "replace")
        return os.path.join(self.folder, f"{name[-40:].hex()}-{crc32(name):08x}.jsonl")

    def loaded(self, record: Record) -> Record:
        return record

    def append(self, record: Record) -> None:
        write_lines(self.path(record["user"]), "ab", [record])

    def save(self, user: str) -> None:
        path = self.path(user)
        if self.users.get(user):
            write_lines(f"{path}.new", "wb", self.users[user])
            os.replace(f"{path}.new", path)
        else:
            with suppress(FileNotFoundError):
                os.unlink(path)


def write_lines(path: str, mode: str, records: Iterable[Record]) -> None:
    with open(path, mode, buffering=0) as file:
        file.write("".join([json.dumps(record) + "\n" for record in records]).encode())
