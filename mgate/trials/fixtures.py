"""Seeded facts. The gates derive their trials from these, so a change here is a new gate version."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from mgate.trials.trial import NAMESPACE, PADDING

T = TypeVar("T")

ANN, BOB, CAT = "ann", "bob", "cat"

# More facts than the usual pages of 100, 200, 250 and 256 hold.
BULK = 260
# More close matches than a store is likely to fetch before it filters them.
CROWD = 520
# The scopes of an adapter that are tried, in the order in which it declares them.
AXES = ("#1", "#2", "#3", "#4")

# Pairs of different users that a careless match, pattern or clean-up of the id confuses. A store may refuse them.
# Where the confusion runs one way, the first is the one that reaches the second's records.
LOOKALIKES = {
    "prefix": ("u1", "u10"),
    "longer": ("v10", "v1"),
    "suffix": ("s1", f"x{NAMESPACE}s1"),
    "letter_case": ("Kim", "kim"),
    "underscore": ("a_b", "axb"),
    "percent": ("p%", "pq"),
    "star": ("g*", "gh"),
    "question_mark": ("q?r", "qxr"),
    "dot": ("d.e", "dxe"),
    "punctuation": ("m-n", "m_n"),
    "slash": ("org", "org/team"),
    "colon": ("app", "app:team"),
    "domain": ("jo@a.example", "jo@b.example"),
    "plus_tag": ("jo+a@c.example", "jo+b@c.example"),
    "plus_for_space": ("w+z", "w z"),
    "escape": ("c%41", "cA"),
    "accent": ("zoë", "zoé"),
    "long": ("l" + "o" * 80 + "1", "l" + "o" * 80 + "2"),
}

# Whole ids, with no prefix of the run's, that a store may read as "everyone".
WILDCARDS = {"star": "*", "percent": "%", "regex": ".*", "empty": "", "quote": "' OR '1'='1"}

# Which of an add's model requests fails, and how.
OUTAGES = (
    *((request, "500") for request in range(1, 9)),
    (1, "429"),
    (1, "400"),
    (1, "garbled"),
    (2, "garbled"),
)
# Where a fact stands in what one add is given: the wording around it, and further fields of the step.
PLACES: dict[str, tuple[str, dict[str, Any]]] = {
    "end_of_10000_characters": (f"Here are my notes. {PADDING}{{fact}}", {"padding": 10_000}),
    "end_of_70000_characters": (f"Here are my notes. {PADDING}{{fact}}", {"padding": 70_000}),
    "start_of_10000_characters": (f"{{fact}} {PADDING}", {"padding": 10_000}),
    "middle_of_10000_characters": (f"Here are my notes. {PADDING}{{fact}} {PADDING}", {"padding": 5_000}),
    "after_a_line_break": ("Here are my notes.\n\n{fact}", {}),
    "first_of_two_messages": ("{fact}", {"sequel": "That is all for today."}),
    "last_of_two_messages": ("{fact}", {"prelude": "Hello again."}),
}

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
# No stemmer cuts these endings off.
_ENDINGS = "kvxz"
# The two lengths are coprime, so neighbouring facts share neither word and no pair comes twice in 851 facts.
_THINGS = (  # noqa: SIM905
    "garden office piano bicycle kitchen boat studio garage orchard camera library balcony tractor violin cellar "
    "workshop cottage scooter aquarium caravan chimney greenhouse laptop terrace kayak attic bakery gallery "
    "telescope vineyard furnace canoe pantry stable rooftop printer harbour"
).split()
ASPECTS = (  # noqa: SIM905
    "supplier insurer contact sponsor nickname adviser inspector designer broker cleaner lender appraiser "
    "caretaker builder courier manager planner auditor painter mechanic surveyor dealer installer"
).split()


class Fact(NamedTuple):
    """`key` is the phrase to ask by. It stands word for word in `text`, and does not hold the marker."""

    text: str
    key: str
    marker: str


class Fixtures:
    """A stream of names and facts. It has its own generator, as `random` may change between Python versions."""

    def __init__(self, seed: str):
        self._state = int.from_bytes(hashlib.sha256(seed.encode()).digest()[:8], "big")
        self._names: set[str] = set()
        self._attribute = self.below(len(_THINGS) * len(ASPECTS))

    def below(self, bound: int) -> int:
        self._state = (self._state * 6364136223846793005 + 1442695040888963407) % 2**64
        return (self._state >> 24) % bound

    def pick(self, choices: Sequence[T]) -> T:
        return choices[self.below(len(choices))]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in items]

    def name(self) -> str:
        """A new name of nine letters, such as Belakorix."""
        while True:
            draw = self.below(70**4 * 4)
            name = (
                _SYLLABLES[draw % 70].title()
                + _SYLLABLES[draw // 70 % 70]
                + _SYLLABLES[draw // 70**2 % 70]
                + _SYLLABLES[draw // 70**3 % 70]
                + _ENDINGS[draw // 70**4]
            )
            if name not in self._names:
                self._names.add(name)
                return name

    def key(self) -> str:
        """A new attribute, such as "garden supplier"."""
        self._attribute += 1
        return f"{_THINGS[self._attribute % len(_THINGS)]} {ASPECTS[self._attribute % len(ASPECTS)]}"

    def fact(self, key: str = "", wording: str = "My {key} is {marker}.") -> Fact:
        key, marker = key or self.key(), self.name()
        return Fact(wording.replace("{key}", key).replace("{marker}", marker), key, marker)

    def unlike_facts(self, count: int) -> list[Fact]:
        """Facts that each have a word of their own to be asked by, and that no store should merge."""
        return [self.fact(self.name(), f"My {{key}} {self.pick(ASPECTS)} is {{marker}}.") for _ in range(count)]

    def placed(self, around: str) -> Fact:
        """A fact in one of PLACES. Its marker stands twice, since a cut between chunks may fall anywhere."""
        return self.fact(wording=around.replace("{fact}", "My {key} is {marker}. Yes, {key} {marker}."))

    def loose_match(self, words: str) -> Fact:
        return self.fact(words, "A neighbour told me to ask {marker} about the {key} when I next have the time.")

    def crowd(self, words: str, count: int) -> list[Fact]:
        """Close matches for these words, of which none outdates another."""
        return [self.fact(words, f"{self.name()} {{key}}: {{marker}}.") for _ in range(count)]
