"""What a sound report's verdict leaves out. An adapter's word can turn a failure into an abstention, so it is named."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from mgate.judge.history import History
from mgate.judge.outcomes import judge
from mgate.protocol.canonical import Json
from mgate.protocol.verdicts import FAIL
from mgate.verify.rejudge import Rejudged


class Reservation(NamedTuple):
    """`brief` qualifies the verdict in a headline, with `name` in place of its {}. `sentence` explains it.

    What is usual, such as an optional method that an adapter lacks, has no `brief`.
    """

    brief: str
    name: str
    sentence: str


def reservations(rejudged: Rejudged) -> list[Reservation]:
    histories = rejudged.histories
    judged = {history.opening["gate"] for history in histories}
    reports = [report for report in rejudged.reports if report["gate"] in judged]
    failing = {layer["name"] for report in reports for layer in report["layers"] if layer["verdict"] == FAIL}
    return [
        *_declined(reports, histories),
        *_unranked(histories, failing),
        *_partial(reports),
        *_unfinished(histories),
        *_unsent(reports),
        *_not_offered(reports, histories),
    ]


def verdict_in_words(suite: Json, found: list[Reservation]) -> str:
    """Such as "pass on erasure, but the run is partial". It names the gates that have the suite's verdict."""
    verdict, by_gate = suite["aggregate"]["verdict"], suite["aggregate"]["by_gate"]
    stated = f"{verdict} on {', '.join([gate for gate in by_gate if by_gate[gate] == verdict] or by_gate)}"
    briefs: dict[str, list[str]] = {}
    for each in sorted((each for each in found if each.brief), key=lambda each: "failed" not in each.brief):
        briefs.setdefault(each.brief, []).append(each.name)
    but = "; ".join(brief.format(", ".join(names)) for brief, names in briefs.items())
    return f"{stated}, but {but}" if but else stated


def _failures_if(history: History, **declared: object) -> dict[str, Json]:
    """The layers that would fail had the adapter declared this instead."""
    opening = {**history.opening, "store": {**history.opening["store"], **declared}}
    layers = (layer.to_json() for layer in judge(history._replace(opening=opening)))
    return {layer["name"]: layer for layer in layers if layer["verdict"] == FAIL}


def _declined(reports: list[Json], histories: list[History]) -> Iterator[Reservation]:
    layers = {report["gate"]: [layer["name"] for layer in report["layers"]] for report in reports}
    for history in histories:
        abstains = history.opening["store"]["abstains"]
        declined = [name for name in layers[history.opening["gate"]] if name in abstains]
        hidden = _failures_if(history, abstains={}) if declined else {}
        for name in declined:
            sentence = f'The adapter declined {name}: "{abstains[name]}".'
            if name in hidden:
                counts = "{failed} of {total}".format_map(hidden[name])
                evidence = f"{sentence} The ledger's own evidence would have failed it, in {counts} checks."
                yield Reservation("the adapter declined {}, which its own evidence would have failed", name, evidence)
            else:
                yield Reservation("the adapter declined {}", name, sentence)


def _unranked(histories: list[History], failing: set[str]) -> Iterator[Reservation]:
    for history in histories:
        if history.opening["store"]["ranking_signal"] == "none":
            for name in [name for name in _failures_if(history, ranking_signal="score") if name not in failing]:
                yield Reservation(
                    "{} would have failed on the order of hits",
                    name,
                    f"The adapter says that the order of hits means nothing. If it did, {name} would have failed.",
                )


def _partial(reports: list[Json]) -> Iterator[Reservation]:
    gates = ", ".join(report["gate"] for report in reports if report["extra"].get("partial"))
    if gates:
        which = "Only some" if any(report["extra"].get("quick") for report in reports) else "None"
        sentence = f"{which} of the built-in trials of {gates} ran, so no pass there supports a clause or a claim."
        yield Reservation("the run is partial in {}", gates, sentence)


def _unfinished(histories: list[History]) -> Iterator[Reservation]:
    gates = ", ".join(histories[0].opening["plan"].get("unfinished", ())) if histories else ""
    if gates:
        yield Reservation("the run left {} unfinished", gates, f"The run was interrupted before it finished {gates}.")


def _unsent(reports: list[Json]) -> Iterator[Reservation]:
    layers: dict[tuple[str, str], list[str]] = {}
    for layer in (layer for report in reports for layer in report["layers"]):
        for each in layer.get("unsent", ()):
            layers.setdefault((each["probe"], each["needs"]), []).append(layer["name"])
    for (probe, needs), names in layers.items():
        yield Reservation(
            "these probes were not sent: {}", probe, f"Not sent for {', '.join(names)}: {probe}. That needs {needs}."
        )


def _not_offered(reports: list[Json], histories: list[History]) -> Iterator[Reservation]:
    if any(history.abilities.is_application for history in histories):
        sentence = "The subject is an application, seen through its prompts. Checks on a store's records do not apply."
        yield Reservation("it was judged as an application", "", sentence)
    layers = (layer for report in reports for layer in report["layers"])
    if lacks := ", ".join(dict.fromkeys(what for layer in layers for what in layer.get("lacks", ()))):
        yield Reservation("", "", f"Checks were skipped for what the adapter does not offer: {lacks}.")
