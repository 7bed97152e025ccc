"""What a run set out to do. Every ledger opens with it, so that no gate or trial can be left out unnoticed."""

from collections.abc import Sequence
from typing import NamedTuple

from mgate.protocol.canonical import Json, portable_integer
from mgate.protocol.catalog import LAYERS
from mgate.protocol.shape import AnyInteger, Record, Table
from mgate.trials.trial import Trial

PLAN = Record(
    {"seed": AnyInteger, "gates": [str], "builtin": [str], "explore": int, "repeat": int, "own": Table(str)},
    {"quick": bool, "upgrade": bool, "unfinished": [str]},
)


class Plan(NamedTuple):
    """Of `gates`, those in `builtin` run their hand-written trials. `own` has the digest of each one's own trials."""

    seed: int
    gates: list[str]
    builtin: list[str]
    explore: int
    repeat: int
    own: dict[str, str]
    quick: bool = False
    upgrade: bool = False
    #: The gates that an interrupted run did not finish. They are not in `gates`.
    unfinished: Sequence[str] = ()

    def to_json(self) -> Json:
        fields = {**self._asdict(), "seed": portable_integer(self.seed)}
        return {key: value for key, value in fields.items() if value or key in PLAN.required}


def for_gate(gate: str, trials: Sequence[Trial]) -> list[Trial]:
    """Those of `trials` that have checks in a gate's layers, with those checks alone."""
    narrowed = (t._replace(checks=tuple(c for c in t.checks if LAYERS[c.layer].gate == gate)) for t in trials)
    return [trial for trial in narrowed if trial.checks]
