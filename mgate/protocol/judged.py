"""The layers of a verified report as records, for the policies and the renderers that read them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from mgate.protocol.canonical import Json
from mgate.protocol.report import shown
from mgate.protocol.verdicts import ABSTAIN, FAIL, PASS

# The state of a check that did not hold in an observational layer, and of that layer.
FLAG = "flag"
PATHS = ("scope", "record")

# A check, by its layer and its name.
Key = tuple[str, str]


class Witness(NamedTuple):
    """Where a check went wrong. `span` is the planted text around the marker, if the marker was seen."""

    step: str = ""
    channel: str = ""
    marker: str = ""
    span: str = ""
    place: str = ""


class Sample(NamedTuple):
    """One failure. `steps` says what each step did, by its id. One that comes from no trial has no steps."""

    layer: str
    check: str
    saw: str
    did: str
    steps: dict[str, str]
    witness: Witness
    involves: frozenset[str]
    trial: str


class Rate(NamedTuple):
    failures: int
    runs: int
    interval: Sequence[float]


class JudgedCheck(NamedTuple):
    """`state` is a verdict or FLAG. `found` counts an audit's violations of this kind."""

    name: str
    state: str
    detail: str
    found: int = 0
    frequency: Rate | None = None


class Unsent(NamedTuple):
    """A kind of probe that was not sent, and the flag that would send it."""

    probe: str
    needs: str


class Blocker(NamedTuple):
    """An abstention that keeps its layer from passing, since what was seen may hide a failure."""

    name: str
    paths: Sequence[str]
    reason: str


class Counts(NamedTuple):
    """An audit's layer counts single facts, where a gate's has checks."""

    passed: int
    total: int


class JudgedLayer(NamedTuple):
    """`partial` says that its gate ran without all of its built-in trials, and `quick` that --quick was the cause."""

    gate: str
    name: str
    confidence: str
    verdict: str
    flagged: bool
    partial: bool
    quick: bool
    note: str
    checks: list[JudgedCheck]
    samples: list[Sample]
    unsent: list[Unsent]
    lacks: list[str]
    paths: dict[str, str]
    #: The parts of the layer in which no check was judged. It cannot pass with any.
    unjudged_parts: list[str]
    blocked_by: list[Blocker]
    rate: Rate | None
    counts: Counts | None

    @property
    def state(self) -> str:
        return FLAG if self.flagged else self.verdict

    def having(self, *states: str) -> list[JudgedCheck]:
        return [check for check in self.checks if check.state in states]

    def evidence(self, path: str = "") -> str:
        """Its verdict toward a clause, on one erase path or on both. A pass in a partial gate stands for nothing."""
        verdict = self.paths.get(path, self.verdict)
        return ABSTAIN if (verdict == PASS and self.partial) or (verdict == FAIL and self.flagged) else verdict

    def gaps(self, path: str = "") -> list[str]:
        """Why it would abstain, on one erase path or on both, even if none of its checks failed."""
        others = set(PATHS) - {path} if path else set()
        unread = [each.reason for each in self.blocked_by if others.isdisjoint(each.paths)]
        return [
            *unread,
            *(f"nothing was judged in its part {part}" for part in self.unjudged_parts if part not in others),
        ]

    @property
    def sole_path(self) -> str:
        """The erase path that was judged, if the adapter does not offer the other."""
        # An application with neither erase is asked to forget, which is the record path.
        for path, other in (("record", "scope"), ("scope", "record")):
            if path in self.paths and self.paths.get(other, ABSTAIN) == ABSTAIN and f"erase_{other}()" in self.lacks:
                return path
        return ""


def judged_layers(suite: Json) -> dict[str, JudgedLayer]:
    entries = (entry for ledger in suite["ledgers"].values() for entry in ledger if entry.get("kind") == "trial")
    parts: dict[str, dict[str, set[str]]] = {}
    for check in (check for entry in entries for check in entry["trial"]["checks"] if "part" in check):
        parts.setdefault(check["layer"], {}).setdefault(check["part"], set()).add(check["name"])
    return {
        layer["name"]: _layer(report, layer, parts.get(layer["name"], {}))
        for report in shown(suite)["reports"]
        for layer in report["layers"]
    }


def sample_of(layer: str, sample: Json) -> Sample:
    witness = sample.get("witness", {})
    return Sample(
        layer=layer,
        check=sample["check"],
        saw=sample["saw"],
        did=sample.get("did", ""),
        steps={step["id"]: step["did"] for step in sample.get("steps", ())},
        witness=Witness(*(witness.get(field) or "" for field in Witness._fields)),
        involves=frozenset(sample.get("involves", ())),
        trial=sample.get("trial", ""),
    )


def _rate(rate: Json | None) -> Rate | None:
    return Rate(**rate) if rate else None


def _check(check: Json, flagged: bool) -> JudgedCheck:
    state, frequency = PASS if check["ok"] else FLAG if flagged else FAIL, _rate(check.get("frequency"))
    return JudgedCheck(check["name"], state, check.get("detail", ""), check.get("found", 0), frequency)


def _layer(report: Json, layer: Json, parts: dict[str, set[str]]) -> JudgedLayer:
    """`parts` has the names of each part's checks."""
    flagged, counts = layer.get("flagged", False), layer.get("counts")
    checks = [_check(check, flagged) for check in layer["checks"]]
    judged = {check.name for check in checks}
    checks += [JudgedCheck(check["name"], check["verdict"], check["reason"]) for check in layer.get("unjudged", ())]
    return JudgedLayer(
        gate=report["gate"],
        name=layer["name"],
        confidence=layer["confidence"],
        verdict=layer["verdict"],
        flagged=flagged,
        partial=bool(report["extra"].get("partial")),
        quick=bool(report["extra"].get("quick")),
        note=layer["note"],
        checks=checks,
        samples=[sample_of(layer["name"], sample) for sample in layer["samples"]],
        unsent=[Unsent(each["probe"], each["needs"]) for each in layer.get("unsent", ())],
        lacks=layer.get("lacks", []),
        paths=layer.get("paths", {}),
        unjudged_parts=[part for part, names in parts.items() if judged.isdisjoint(names)],
        blocked_by=[Blocker(**each) for each in layer.get("blocked_by", ())],
        rate=_rate(layer.get("rate")),
        counts=Counts(counts["passed"], counts["total"]) if counts else None,
    )
