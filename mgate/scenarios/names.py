"""Keeps checks apart. Those of one layer that share a name count as one, so a pass could hide another's abstention."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from mgate.protocol.catalog import LAYERS
from mgate.protocol.errors import InputError
from mgate.trials.index import Markers
from mgate.trials.trial import HANDOFFS, STORAGE_CHANNELS, Trial


def qualified(trial: Trial) -> Trial:
    """Each check's name starts with its trial's, as those of the gates do already."""
    family = trial.name.partition("#")[0] + "/"
    checks = (c if c.name.startswith(family) else c._replace(name=f"{trial.name}/{c.name}") for c in trial.checks)
    return trial._replace(checks=tuple(checks))


def keep_apart(files: Mapping[str, Sequence[Trial]], others: Sequence[Trial] = ()) -> list[Trial]:
    """The trials of all the files, of which no two share a check, with each other or with `others`.

    A trial keeps its names unless one of them clashes. It then gets its file's name in front, whatever the order of
    the files, so that a baseline never compares one trial's check with another's.
    """
    for path, trials in files.items():
        _refuse_twins(path, trials)
    _refuse_shared_residue(files)
    uses = Counter(key for trials in (others, *files.values()) for trial in trials for key in _keys(trial))
    kept = []
    for path, trials in files.items():
        label = _label(path, [other for other in files if other != path])
        kept += [_labelled(trial, label) if any(uses[key] > 1 for key in _keys(trial)) else trial for trial in trials]
    return kept


def _label(path: str, others: Sequence[str]) -> str:
    """The shortest end of the path that tells it from the others. It is published in the report."""
    parts, length = PurePath(path).parts, 1
    while length < len(parts) and any(PurePath(other).parts[-length:] == parts[-length:] for other in others):
        length += 1
    return "/".join(parts[-length:])


def _keys(trial: Trial) -> set[tuple[str, str]]:
    return {(check.layer, check.name) for check in trial.checks}


def _labelled(trial: Trial, label: str) -> Trial:
    checks = tuple(check._replace(name=f"{label}:{check.name}") for check in trial.checks)
    return trial._replace(name=f"{label}:{trial.name}", checks=checks)


def _refuse_twins(path: str, trials: Sequence[Trial]) -> None:
    owners: dict[tuple[str, str], int] = {}
    for index, trial in enumerate(trials):
        for key in sorted(_keys(trial)):
            if owners.setdefault(key, index) != index:
                problem = f"trials[{owners[key]}] has a check called {key[1]!r} too; give each trial a name of its own"
                raise InputError(f"{path}: trials[{index}]: {problem}")


def _refuse_shared_residue(files: Mapping[str, Sequence[Trial]]) -> None:
    """A gate's trials have users of their own, but one store: rows and files show what any of them wrote."""
    markers = Markers({m for trials in files.values() for trial in trials for m in _sought(trial)})
    placed = [(f"{path}: trials[{index}]", trial) for path in files for index, trial in enumerate(files[path])]
    writers: dict[str, list[tuple[str, Trial]]] = {}
    for place, trial in placed:
        for marker in markers.found_in("\n".join(text for step in trial.steps for text in step.planted())):
            writers.setdefault(marker, []).append((place, trial))
    for place, trial in placed:
        for marker, (gate, channel) in _sought(trial).items():
            for other_place, other in writers.get(marker, ()):
                if other is not trial and _leaves_behind(other, marker.casefold(), gate):
                    raise InputError(
                        f"{place}: the marker {marker!r} should leave the {channel}, but {other_place} "
                        "writes it too and may keep it; give each trial markers of its own"
                    )


def _sought(trial: Trial) -> dict[str, tuple[str, str]]:
    """Each marker that must be absent from storage, with its check's gate and channel."""
    checks = (c for c in trial.checks if c.expect.that == "absent" and c.expect.on in STORAGE_CHANNELS)
    return {marker: (LAYERS[c.layer].gate, c.expect.on) for c in checks for marker in c.expect.markers}


def _leaves_behind(trial: Trial, marker: str, gate: str) -> bool:
    checks = [check for check in trial.checks if LAYERS[check.layer].gate == gate]
    if not checks:
        return False
    gone = {each.casefold() for check in checks if check.expect.that == "absent" for each in check.expect.markers}
    # Trials that restart the store take turns, so one may still hold what it is going to erase.
    return gate != "erasure" or marker not in gone or any(step.do in HANDOFFS for step in trial.steps)
