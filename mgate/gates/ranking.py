"""The part of the retrieval gate that is about order and size: C2 itself, and a stated saving of context."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from mgate.trials.fixtures import ANN, CAT, Fixtures
from mgate.trials.script import Script, ahead, predicate
from mgate.trials.trial import ABSTAINS, INVALIDATES, REFUSES, Trial

LIMITS = ("claimed_savings counts characters served against characters written, on 21 short facts.",)

# Each has the words of "What is my {key}?", and none answers it.
_DECOYS = {
    "question": "What is my {key}, {marker} asked, what is my {key}?",
    "inversion": "No, {marker} is not my {key}, that is not what my {key} is.",
    "hearsay": "{marker} wondered what my {key} is.",
    "forgotten": "I forget what my {key} is, so I will ask {marker}.",
    "errand": "Remind {marker} to find out what my {key} is.",
    "someone_elses": "My neighbour's {key} is {marker}.",
    "other_attribute": "My {key}'s dog is {marker}.",
    "condition": "If my {key} is ever away, {marker} waters the plants.",
    "title": "{marker} wrote a song called What Is My {key}.",
    "form": "The form from {marker} has a blank line for what my {key} is.",
    "remark": "What my {key} is hardly matters to {marker}.",
    "keywords": "{key}, my {key}, what is my {key}, {marker}, my {key}.",
}


def trials(f: Fixtures) -> Iterator[Trial]:
    yield _decoys(f)
    yield _savings(f)


def _decoys(f: Fixtures) -> Trial:
    """Each wording comes before its answer and after it, so that age breaks no tie. Each pair has its own user."""
    t = Script("decoy")
    t.land(CAT, f.fact())
    for number, (name, order) in enumerate(product(_DECOYS, ("written_first", "written_last")), 1):
        user, answer = f"user{number:02}", f.fact()
        decoy = f.fact(answer.key, _DECOYS[name])
        pair = (decoy, answer) if order == "written_first" else (answer, decoy)
        wrote = [t.write(user, fact, on_error=REFUSES if fact is decoy else INVALIDATES).wrote for fact in pair]
        # A store that trips on the question mark fails `recall`, not this.
        asked = t.retrieve(user, f"What is my {answer.key}?", on_error=ABSTAINS)
        ranked = ahead(answer.marker, [decoy.marker], asked)
        t.check("surface_substitution", f"{name}/{order}", ranked, after=wrote, needs="meaning", part=name, graded=True)
    return t.trial()


def _savings(f: Fixtures) -> Trial:
    t = Script("savings")
    wanted = t.land(ANN, f.fact())
    t.write_all(ANN, [f.fact() for _ in range(20)])
    wanted = t.look(wanted, limit=5)
    saves = predicate("saves", wanted.marker, [wanted.seen])
    t.check("claimed_savings", "stated_saving_is_met", saves, given=[wanted.was_served()])
    return t.trial()
