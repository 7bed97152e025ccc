"""What is known so far of a server, and the moves that every experiment is made of."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from mgate.adapters.contract import MOST_WAYS
from mgate.mappings.connect import words
from mgate.mappings.connect.lab import Fact, Lab, Use, read
from mgate.mappings.connect.layout import UNTOLD
from mgate.mappings.connect.operations import Operation
from mgate.mappings.connect.schemas import Json, Place, Slot
from mgate.mappings.connect.words import words_of
from mgate.mappings.replies import Reply

_FEW = 10
# A description says what its parameter is within this many characters, and may mention anything later.
_OPENING = 32


class Bench:
    def __init__(self, lab: Lab, operations: list[Operation]) -> None:
        self.lab = lab
        self.operations = [each for each in operations if not each.is_unsafe]
        #: By verb: its usual call, and then its other ways.
        self.uses: dict[str, list[Use]] = {}
        #: What stands for the user in a call: nothing, `{user}` or `{account}`.
        self.user = ""
        #: The word for a project or the like that the server knows by an id of its own, which is `{account}`.
        self.home = ""
        #: The headers that carry a user's key.
        self.headers: dict[str, str] = {}
        self.values: Json = {
            "user": f"mgate{os.urandom(4).hex()}",
            "role": "user",
            "limit": _FEW,
            "offset": 0,
            "page": 1,
        }
        self.identity = UNTOLD
        self.scopes: list[str] = []
        self.is_confined = True
        #: By operation: why it was left out.
        self.reasons: dict[str, str] = {}

    def usual(self, verb: str) -> Use | None:
        return self.uses[verb][0] if verb in self.uses else None

    def keep(self, verb: str, use: Use) -> None:
        kept = self.uses.setdefault(verb, [])
        if len(kept) > MOST_WAYS:
            self.reasons[use.operation.name] = f"{verb} has {MOST_WAYS} other ways already"
        else:
            kept.append(use)

    def candidates(self, action: frozenset[str], unless: frozenset[str] = frozenset()) -> list[Operation]:
        """The operations whose names say this action, those that are plainly about memories first."""
        found = [each for each in self.operations if each.says(action) and not each.says(unless)]
        return sorted(
            found, key=lambda each: (not self.is_plain(each), bool(each.subject & words.OTHER), len(each.words))
        )

    def worth_trying(
        self, verb: str, action: frozenset[str], unless: frozenset[str] = frozenset()
    ) -> Iterator[Operation]:
        """One that is not plainly about memories is called only while the verb has no call."""
        related = filter(self.is_related, self.candidates(action, unless))
        return (each for each in related if self.is_plain(each) or verb not in self.uses)

    def is_related(self, operation: Operation) -> bool:
        """Whether anything ties it to memories. A memory's id could also name a file or a container."""
        usual = [self.uses[verb][0].operation for verb in ("add", "retrieve")]
        known = words_of(
            " ".join(f"{each.name} {each.description} {self.lab.replies[each.name].text}" for each in usual)
        )
        is_said = not words.MEMORY.isdisjoint(words_of(f"{operation.name} {operation.description}"))
        return self.is_plain(operation) or is_said or operation.subject <= {*known, *words.USER, "me"}

    def is_plain(self, operation: Operation, *also: str) -> bool:
        """Whether its name says that it works on what `add` writes. It may `also` have these words."""
        add = self.usual("add")
        own = add.operation.subject if add else set()
        # Where one tool makes entities and another observations, those are two things.
        others = {word for each in self.operations if add and each.says(words.ADD) for word in each.subject}
        return operation.subject <= own | {"memory", *also} | (words.MEMORY - others)

    def use(self, operation: Operation, chosen: dict[Place, Any]) -> Use:
        """A call that also names the user and their home, where it can."""
        slot = user_slot(operation) if self.user else None
        home = operation.named(frozenset({self.home, f"{self.home}id"})) if self.home else None
        given = {each.place: value for each, value in ((home, "{account}"), (slot, self.user)) if each}
        return Use(operation, {**given, **chosen}, headers=self.headers)

    def knows_user(self, operation: Operation) -> bool:
        return not self.user or user_slot(operation) is not None

    def free_slots(self, use: Use) -> list[Slot]:
        return [slot for slot in use.operation.slots if slot.place not in use.chosen]

    def send(self, use: Use, **values: Any) -> Reply:
        return self.lab.send(use, {**self.values, **values})

    def make_user(self) -> None:
        """Again, since an erase or a restart may have taken the user."""
        if use := self.usual("new_user"):
            self.note_account(self.send(use))

    def note_account(self, reply: Reply) -> None:
        for made in read(self.uses["new_user"][0].reading, reply) or ():
            self.values["account"] = made["id"]

    def write(self, use: Use, fact: Fact, **values: Any) -> Reply:
        self.lab.around.brief([fact.text])
        return self.send(use, **{"text": fact.text, "id": fact.offered, **values})

    def plant(self, fact: Fact | None = None, **values: Any) -> Fact:
        """Write a fact in the usual way, and learn its id."""
        fact = fact or self.lab.facts()[0]
        fact.written = self.write(self.uses["add"][0], fact, **values)
        fact.id = self.identity.of(fact)
        self.learn_id(fact, **values)
        return fact

    def learn_id(self, fact: Fact, **values: Any) -> None:
        if fact.id is None:
            fact.id = next((hit.get("id") for hit in self.hits(fact, **values)), None)

    def hits(self, fact: Fact, **values: Any) -> Iterator[Json]:
        """The results of the usual search that show a fact."""
        search = self.uses["retrieve"][0]
        for hit in read(search.reading, self.send(search, query=fact.key, **values)) or ():
            if fact.is_in(self.send(search.then, **values, id=hit["id"]).text if search.then else hit["text"]):
                yield hit

    def is_served(self, fact: Fact, **values: Any) -> bool:
        return any(True for _ in self.hits(fact, **values))


def user_slot(operation: Operation) -> Slot | None:
    """A project, a tag or a namespace is no user, unless the server's own words make it one."""
    for slot in operation.slots:
        named = set(words_of(slot.name))
        if named & words.USER and named <= words.USER | words.OF_USER:
            return slot
    said = (slot for slot in operation.slots if slot.takes_text and words.SAYS_USER.search(slot.description[:_OPENING]))
    return next((slot for slot in said if words.rank(slot.name, words.TEXT + words.QUERY) is None), None)
