"""Reads a gate's ledger for the judge, and insists that it is a whole run with each trial's steps in order.

A ledger is an `open` entry, a `trial` entry for each trial, a `step` entry for each step taken, and a `close` entry.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from mgate.protocol.canonical import Json
from mgate.protocol.errors import InputError, ProtocolError, UnknownWord
from mgate.protocol.shape import Nullable, Record, check_shape
from mgate.trials.codec import from_json
from mgate.trials.copies import for_each_way
from mgate.trials.entries import ENTRY, SKIPPED, Entry, ends_trial, entry_from_json
from mgate.trials.needs import ABILITIES, Abilities
from mgate.trials.plan import PLAN, for_gate
from mgate.trials.trial import Trial

_OPEN = Record(
    {
        **dict.fromkeys(("prev", "at", "run_id", "gate", "gate_version"), str),
        "kind": ("open",),
        "subject": dict,
        "plan": PLAN,
    },
    {
        "store": ABILITIES,
        "models": Record({"chat": str, "embedding": str}),
        "stated_saving": Nullable(float),
        "spec": Record({"found": str, "pinned": str}),
    },
)
_CLOSE = Record(
    {"kind": ("close",), "prev": str, "at": str}, {"uncleaned": [str], "retaken": [str], "upgraded_from": str}
)
_TRIAL = Record({"kind": ("trial",), "prev": str, "trial": dict})


class Run(NamedTuple):
    """One trial, and the entry of each step that it took."""

    trial: Trial
    entries: dict[str, Entry]


class History(NamedTuple):
    opening: Json
    runs: list[Run]
    closing: Json

    @property
    def abilities(self) -> Abilities:
        return Abilities(**{"wildcard_reads": False, **self.opening["store"]})

    def models_used(self) -> set[str]:
        """The kinds of request that reached the tap."""
        return {kind for run in self.runs for entry in run.entries.values() for kind in entry.requests}


def frame(ledger: list[Json]) -> tuple[Json, list[Json], Json]:
    """The opening entry, those between, and the closing entry."""
    if len(ledger) < 2 or (ledger[0].get("kind"), ledger[-1].get("kind")) != ("open", "close"):
        raise ProtocolError("the ledger was cut or reordered: it does not run from an opening to a closing entry")
    check_entry(ledger[0], _OPEN, 0)
    check_entry(ledger[-1], _CLOSE, len(ledger) - 1)
    return ledger[0], ledger[1:-1], ledger[-1]


def check_entry(entry: Json, shape: Record, index: int) -> None:
    try:
        check_shape(entry, shape)
    except UnknownWord as error:
        raise UnknownWord(f"ledger entry {index}: {error}") from None
    except InputError as error:
        raise ProtocolError(f"ledger entry {index} is malformed at {error}") from None


def recorded_trials(ledger: list[Json]) -> list[Json]:
    """The trials as the ledger spells them."""
    found = []
    for index, entry in enumerate(frame(ledger)[1], 1):
        if entry.get("kind") != "trial":
            break
        check_entry(entry, _TRIAL, index)
        found.append(entry["trial"])
    return found


def parse_trials(recorded: Sequence[Json], gate: str) -> list[Trial]:
    try:
        trials = [from_json(trial, f"trial {trial.get('name')!r}") for trial in recorded]
    except UnknownWord:
        raise
    except InputError as error:
        raise ProtocolError(f"the ledger holds a malformed {error}") from None
    if for_gate(gate, trials) != trials:
        raise ProtocolError("the ledger holds a check of another gate's")
    return trials


def read_history(ledger: list[Json], trials: Sequence[Trial]) -> History:
    """Pair the ledger's steps with `trials`, the ones that it records.

    Raises:
        ProtocolError: a step is missing, repeated, malformed or out of order.
    """
    opening, _, closing = frame(ledger)
    if "store" not in opening or "models" not in opening or ("spec" in opening and opening["gate"] != "retrieval"):
        raise ProtocolError("the ledger's opening entry does not describe the store and the models")
    first = 1 + len(trials)
    trials = for_each_way(trials, History(opening, [], closing).abilities)
    runs = [Run(trial, {}) for trial in trials]
    # Each trial's steps that are still due, the next one last. How trials interleave is the scheduler's business.
    due = [list(trial.steps[::-1]) for trial in trials]
    for position, entry in enumerate(ledger[first:-1], first):
        if entry.get("kind") in ("open", "trial", "close"):
            raise ProtocolError(f"the ledger was cut or reordered: entry {position} stands among the steps")
        check_entry(entry, ENTRY, position)
        index = entry["trial"]
        if not (0 <= index < len(trials) and due[index]):
            raise ProtocolError(f"ledger entry {position} belongs to no trial")
        step = due[index].pop()
        if entry["step"] != step.id:
            raise ProtocolError(
                f"the ledger was cut or reordered: entry {position} should be "
                f"step {step.id} of trial {trials[index].name!r}"
            )
        runs[index].entries[step.id] = entry_from_json(entry)
        if ends_trial(step, entry["outcome"]):
            # The calls that overlap with this one were under way, and have entries too.
            under_way = step.overlap and entry["outcome"] != SKIPPED
            due[index] = list(takewhile(lambda each: each.overlap, due[index][::-1]))[::-1] if under_way else []
    for trial, left in zip(trials, due):
        if left:
            raise ProtocolError(f"the ledger was cut or reordered: it lacks step {left[-1].id} of trial {trial.name!r}")
    return History(opening, runs, closing)
