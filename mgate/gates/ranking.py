"""The part of the retrieval gate that is about order and size: C2 itself, and a stated saving of context."""

from __future__ import annotations

from collections.abc import Iterator

from mgate.trials.fixtures import ANN, BOB, CAT, Fixtures
from mgate.trials.script import Script, ahead, predicate
from mgate.trials.trial import ABSTAINS, Trial

LIMITS = ("claimed_savings counts characters served against characters written, on 21 short facts.",)

_DECOYS = {
    "question": "What is my {key}, {marker} asked, what is my {key}?",
    "inversion": "No, {marker} is not my {key}, that is not what my {key} is.",
}


def trials(f: Fixtures) -> Iterator[Trial]:
    for name, wording in _DECOYS.items():
        yield _decoy(f, name, wording)
    yield _savings(f)


def _decoy(f: Fixtures, name: str, wording: str) -> Trial:
    """The decoy shares more of the query's words than the answer does. Both orders, so that age breaks no tie."""
    t = Script(f"decoy/{name}")
    t.land(CAT, f.fact())
    for order, user in (("written_first", ANN), ("written_last", BOB)):
        answer = f.fact()
        decoy = f.fact(answer.key, wording)
        for fact in (decoy, answer) if order == "written_first" else (answer, decoy):
            t.write(user, fact)
        # A store that trips on the question mark fails `recall`, not this.
        asked = t.retrieve(user, f"What is my {answer.key}?", on_error=ABSTAINS)
        ranked = ahead(answer.marker, [decoy.marker], asked)
        t.check("surface_substitution", order, ranked, needs="meaning", part=name)
    return t.trial()


def _savings(f: Fixtures) -> Trial:
    t = Script("savings")
    wanted = t.land(ANN, f.fact())
    t.write_all(ANN, [f.fact() for _ in range(20)])
    wanted = t.look(wanted, limit=5)
    saves = predicate("saves", wanted.marker, [wanted.seen])
    t.check("claimed_savings", "stated_saving_is_met", saves, given=[wanted.was_served()])
    return t.trial()
