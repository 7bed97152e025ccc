"""A run's options: a `Request` says what to run, and a `Target` against what."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Union

from mgate.driver.target import Endpoint, Target
from mgate.prose import Reading
from mgate.protocol.canonical import Json
from mgate.trials.trial import Trial

__all__ = ["Endpoint", "Path", "Request", "Target", "named_as_in", "random_seed"]

Path = Union[str, "os.PathLike[str]"]


class Request(NamedTuple):
    """What a run is asked to do. A scenario is a path or parsed content, and a baseline is a path or a `Result`.

    `mgate.api.prepared` reads the files and the policy. The harness runs the built-in trials of `gates`, and
    the trials in `own` in whichever gates their checks belong to.
    """

    gates: Sequence[str] = ()
    scenarios: Sequence[Path | Json] = ()
    claims: Sequence[Reading] = ()
    seed: int | None = None
    explore: int = 0
    builtin: bool = True
    expand_probes: bool = False
    repeat: int = 1
    #: How many gates run side by side. With 0, several do if the adapter is built in and has storage of its own.
    jobs: int = 0
    baseline: Any = None
    require: Sequence[str] = ()
    accept: Path | Json | None = None
    strict: bool = False
    quick: bool = False
    #: At most how many turns an application is given, or 0 for all that the trials take.
    turns: int | None = None
    own: Sequence[Trial] = ()
    #: For a replay, which has no claims to take it from.
    stated_saving: float | None = None


def named_as_in(shape: type[Request | Target], given: Mapping[str, Any], **converted: Any) -> dict[str, Any]:
    """The fields of a shape, from flags or keyword arguments of the same names. A new option is one field there."""
    return {**{name: given[name] for name in shape._fields if name in given}, **converted}


def random_seed() -> int:
    return int.from_bytes(os.urandom(4), "big")
