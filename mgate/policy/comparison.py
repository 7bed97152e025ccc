"""What changed between two reports, check by check. `run --baseline` and `diff` both decide by it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from mgate.policy.versions import predecessors, retired
from mgate.protocol.canonical import Json
from mgate.protocol.catalog import GATES
from mgate.protocol.configuration import Configuration, differences
from mgate.protocol.errors import InputError
from mgate.protocol.judged import FLAG, PATHS, JudgedLayer, Key, Rate, judged_layers
from mgate.protocol.options import uncompared_options
from mgate.protocol.verdicts import ABSTAIN, FAIL, INVALID, PASS

# The state of a check that is not in the report.
ABSENT = "absent"

REGRESSED, SPOILED, FIXED, UNJUDGED, GAINED = ("regressed", "spoiled", "fixed", "unjudged", "gained")
# Between two gate versions: a check that only one of them judged, and a result that someone must look at.
NEW, RETIRED, REVIEW = ("new", "retired", "review")

_BAD = (FAIL, FLAG)
_JUDGED = (PASS, *_BAD)

_Layers = dict[str, JudgedLayer]


class Change(NamedTuple):
    """One check that came out differently. `detail` is the new report's.

    If it fails in both reports, it fails more often, and `detail` gives the rates. A layer's own has no `check`.
    """

    kind: str
    gate: str
    layer: str
    check: str
    was: str
    now: str
    detail: str


class Comparison(NamedTuple):
    """`compared` counts the checks of the store that both reports judged, and `known` those that failed in both.

    `obstacles` say why the comparison cannot pass, whatever changed. `notes` say what else differs between the runs.
    """

    outcome: str
    old: str
    new: str
    compared: int
    known: int
    changes: list[Change]
    obstacles: list[str]
    notes: list[str]

    def of_kind(self, kind: str) -> list[Change]:
        return [change for change in self.changes if change.kind == kind]

    def settled(self) -> Comparison:
        """With the outcome that its changes and obstacles give. An invalid one stays so."""
        if self.outcome == INVALID or self.of_kind(SPOILED):
            return self._replace(outcome=INVALID)
        undecided = self.obstacles or self.of_kind(REVIEW)
        return self._replace(outcome=FAIL if self.of_kind(REGRESSED) else ABSTAIN if undecided else PASS)


def check_comparable(report: Json) -> None:
    if not set(report["ledgers"]) <= set(GATES):
        raise InputError("it is an audit, not a run of the gates; make a report with mgate run --out")


def compare(old: Json, new: Json) -> Comparison:
    """Of two verified reports."""
    old_layers, new_layers = judged_layers(old), judged_layers(new)
    before, after = _checks(old_layers), _checks(new_layers)
    shared_gates = [gate for gate in new["ledgers"] if gate in old["ledgers"]]
    upgraded = [gate for gate in shared_gates if _version(old, gate) != _version(new, gate)]
    # The claims gate has no trials: its checks are the user's sentences, whatever the version.
    gone = {gate: retired(old["ledgers"][gate], new["ledgers"][gate]) for gate in upgraded if gate != "claims"}
    changes, compared, known = [], 0, 0
    for key in {**before, **after} if shared_gates else ():
        (was, _), (now, detail) = before.get(key, (ABSENT, "")), after.get(key, (ABSENT, ""))
        gate, layer, check = key
        # `spec_drift` checks mgate itself, and would let a store on which nothing was judged pass.
        compared += was in _JUDGED and now in _JUDGED and layer != "spec_drift"
        known += was in _BAD and now in _BAD
        if gate in gone and was not in _JUDGED and now in _JUDGED:
            kind = REVIEW if now in _BAD and not _is_known((layer, check), old_layers, new_layers[layer]) else NEW
        else:
            kind = RETIRED if (layer, check) in gone.get(gate, ()) else _kind(was, now)
        changes += [Change(kind, *key, was, now, detail)] if kind else []
    for name, judged in new_layers.items():
        if name in old_layers and name != "spec_drift":
            own = [change for change in changes if change.layer == name]
            changes += _risen_rates(old_layers[name], judged, own)
            changes += _new_gap(old_layers[name], judged, own, REVIEW if judged.gate in upgraded else REGRESSED)
    # Under new names, a check's question is still compared through its layer.
    compared += sum(each.kind in (NEW, REVIEW) and _was_judged(old_layers.get(each.layer)) for each in changes)
    outcome = INVALID if new["aggregate"]["verdict"] == INVALID else PASS
    obstacles = list(_obstacles(old, new, compared))
    notes = list(_notes(old, new, upgraded)) if shared_gates else []
    return Comparison(outcome, _build(old), _build(new), compared, known, changes, obstacles, notes).settled()


def _was_judged(layer: JudgedLayer | None) -> bool:
    return layer is not None and bool(layer.having(*_JUDGED))


def _is_known(key: Key, old: _Layers, layer: JudgedLayer) -> bool:
    """Whether a failing check that the baseline did not ask may be one more sign of a failure that it has."""
    before = old.get(layer.name)
    if before is None or before.state not in _BAD:
        return False
    involved = {word for sample in layer.samples if sample.check == key[1] for word in sample.involves}
    paths = [before.paths.get(path) for path in PATHS if path in involved]
    # A check that records of every kind share asks more than those whose place it took.
    same_question = () if "/any/" in key[1] else predecessors(key)
    earlier = {check.state for check in before.having(*_JUDGED) if (layer.name, check.name) in same_question}
    return set(paths) != {PASS} and earlier != {PASS}


def _new_gap(before: JudgedLayer, layer: JudgedLayer, changes: list[Change], kind: str) -> list[Change]:
    """A layer can lose its pass with no check lost: by a request that cannot be read, or a part that is not judged.

    A failure, accepted or known, does not hide that. It is left to the checks where those tell all of it.
    """
    lost = {change.check for change in changes if change.was == PASS and change.kind == REGRESSED}
    lost -= {check.name for check in layer.having(*_BAD)}
    if lost and all(blocker.name in lost for blocker in layer.blocked_by):
        return []
    for path in ("", *before.paths):
        was, now = _apart_from_failures(before, path), _apart_from_failures(layer, path)
        if (was, now) == (PASS, ABSTAIN):
            reason = next(iter(layer.gaps(path)), layer.note.partition("\n")[0])
            where = f"on the {path} path, " if path else ""
            return [Change(kind, layer.gate, layer.name, "", before.state, ABSTAIN, where + reason)]
    return []


def _apart_from_failures(layer: JudgedLayer, path: str) -> str:
    verdict = layer.paths.get(path, layer.state)
    return verdict if verdict not in _BAD else ABSTAIN if layer.gaps(path) else PASS


def _risen_rates(before: JudgedLayer, layer: JudgedLayer, changes: list[Change]) -> list[Change]:
    """Failures that the baseline has too, but less often. A layer's rate speaks only where no check of it does."""
    if not before.verdict == layer.verdict == FAIL:
        return []
    was = {check.name: check.frequency for check in before.checks}
    rises = {check.name: _rise(was.get(check.name), check.frequency) for check in layer.having(FAIL)}
    if not any(rises.values()) and all(change.now != FAIL for change in changes):
        rises[""] = _rise(before.rate, layer.rate)
    return [Change(REGRESSED, layer.gate, layer.name, check, FAIL, FAIL, rise) for check, rise in rises.items() if rise]


def _rise(was: Rate | None, now: Rate | None) -> str:
    """Empty unless the new rate's interval lies wholly above the old one's."""
    if not (was and now and now.interval[0] > was.interval[1]):
        return ""
    return f"it failed in {now.failures} of {now.runs} rounds, up from {was.failures} of {was.runs}"


def _version(report: Json, gate: str) -> str:
    return str(report["ledgers"][gate][0]["gate_version"])


def _kind(was: str, now: str) -> str:
    """A baseline is also the list of failures that a team has accepted, so any other failure is a regression."""
    if now in _BAD:
        return "" if was in _BAD else REGRESSED
    if now == PASS:
        return "" if was == PASS else FIXED if was in _BAD else GAINED
    if was == PASS:
        return SPOILED if now == INVALID else REGRESSED
    return UNJUDGED if was in _BAD else ""


def _checks(layers: _Layers) -> dict[tuple[str, str, str], tuple[str, str]]:
    """The state and the detail of each check, by its gate, layer and name."""
    return {
        (layer.gate, layer.name, check.name): (check.state, check.detail)
        for layer in layers.values()
        for check in layer.checks
    }


def _subject(report: Json) -> Json:
    return dict(report["reports"][0]["subject"])


def _build(report: Json) -> str:
    return "{name} {version}".format_map(_subject(report))


def _obstacles(old: Json, new: Json, compared: int) -> Iterator[str]:
    if set(old["ledgers"]).isdisjoint(new["ledgers"]):
        gates = [", ".join(report["ledgers"]) for report in (old, new)]
        yield f"Nothing was compared: the old report has the gates {gates[0]}, and the new one {gates[1]}."
    elif not compared:
        yield "Nothing was compared: no check of the store was judged in both reports."
    if old["aggregate"]["verdict"] == INVALID:
        yield "The old report is invalid, so it does not show what used to pass. Make a new baseline."
    names = [_subject(report)["name"] for report in (old, new)]
    if names[0] != names[1]:
        yield f"The old report is of another store: {names[0]}, not {names[1]}."


def _notes(old: Json, new: Json, upgraded: list[str]) -> Iterator[str]:
    plans = [next(iter(report["ledgers"].values()))[0]["plan"] for report in (old, new)]
    left_out = [gate for gate in plans[0]["builtin"] if gate not in plans[1]["builtin"]]
    if left_out:
        yield f"The new run leaves out {', '.join(left_out)}. Keep a baseline for each choice of --gate."
    if plans[1].get("quick") and not plans[0].get("quick"):
        yield "The new run is --quick, and the old one was not. Keep a baseline for each."
    if plans[0]["own"] and not plans[1]["own"]:
        yield "The old run had trials of its own (--scenario or --expand-probes), and the new one has none."
    if plans[0]["explore"] and any(plans[0][key] != plans[1][key] for key in ("seed", "explore")):
        flags = f"--seed {plans[0]['seed']} --explore {plans[0]['explore']}"
        yield f"The random histories differ. To compare like with like, run with {flags}."
    if upgraded:
        versions = " to ".join(_version(report, upgraded[0]) for report in (old, new))
        yield f"The gates changed from version {versions}. Save a new baseline, so that the new checks are held too."
    before, after = Configuration.of(old), Configuration.of(new)
    differing = [part for part in differences(before, after) if part in ("options", "settings", "models", "disposable")]
    differing += ["the version of mgate"] if before.release != after.release else []
    if differing:
        yield f"The runs also differ in: {', '.join(differing)}."
    if unknown := uncompared_options(before.table("options"), after.table("options")):
        yield f"There is no telling whether these private options differ: {', '.join(unknown)}."
