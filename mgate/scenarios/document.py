"""A scenario's content to trials, and back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from mgate.protocol.canonical import MAX_EXACT, Json
from mgate.protocol.errors import InputError
from mgate.protocol.report import FORMATS as REPORT_FORMATS
from mgate.protocol.shape import Record, check_shape, require_at
from mgate.scenarios.memoryproof import translate
from mgate.scenarios.names import qualified
from mgate.scenarios.soundness import check_sound
from mgate.trials.codec import from_json, to_json
from mgate.trials.trial import Trial

FORMAT = "mgate.scenario/1"

# `subject` says where a shrunk trial came from. Like `description`, it is for the reader and changes no run.
_SCENARIO = Record({"format": (FORMAT,), "trials": [dict]}, {"description": str, "subject": dict})


class Scenario(NamedTuple):
    """`notes` tell of what the file asks for that no adapter can do, and of what may be a slip."""

    trials: list[Trial]
    notes: list[str]


def read_scenario(data: Any) -> Scenario:
    """Read the parsed content of a scenario, ours or MemoryProof's.

    Raises:
        InputError: it is malformed, or a check in it could not mean what it says. The message gives the place.
    """
    if isinstance(data, dict) and "format" not in data and not {"apiVersion", "spec"}.isdisjoint(data):
        return Scenario(*translate(data))
    if isinstance(data, dict) and data.get("format") in REPORT_FORMATS:
        raise InputError("it is a report, not a scenario; run its trials with mgate replay")
    check_shape(data, _SCENARIO)
    require_at(data["trials"], "trials", "a scenario needs at least one trial")
    scenario = Scenario([], [])
    for index, each in enumerate(data["trials"]):
        trial = _trial(each, f"trials[{index}]")
        scenario.notes.extend(check_sound(trial, f"trials[{index}]"))
        scenario.trials.append(qualified(trial))
    return scenario


def load_scenario(data: Any) -> list[Trial]:
    """The trials of `read_scenario`."""
    return read_scenario(data).trials


def scenario_of(trials: Sequence[Trial]) -> Json:
    """The content of a file from which `load_scenario` reads these trials."""
    return {"format": FORMAT, "trials": [to_json(trial) for trial in trials]}


def _trial(data: Json, place: str) -> Trial:
    check_shape(data.get("description", ""), str, f"{place}.description")
    trial = from_json({key: value for key, value in data.items() if key != "description"}, place)
    # A number that means "all" or "never" must still survive a reader that holds every number as a double.
    steps = (
        step._replace(
            limit=min(step.limit, MAX_EXACT), outage=min(step.outage, MAX_EXACT), hold=min(step.hold, MAX_EXACT)
        )
        for step in trial.steps
    )
    require_at(abs(trial.round) <= MAX_EXACT, f"{place}.round", "it is too large")
    return trial._replace(steps=tuple(steps))
