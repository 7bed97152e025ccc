"""The judge: from a history to layers. `run` and `verify` both call it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from mgate.judge.decisions import Setting, TrialJudge
from mgate.judge.history import History, Run
from mgate.judge.layers import Conclusion, Outcome, conclude
from mgate.protocol.catalog import layers_of
from mgate.protocol.configuration import OWN, STUB
from mgate.protocol.verdicts import ABSTAIN, DETERMINISTIC, FAIL, MODEL_DEPENDENT, OBSERVATIONAL, PASS
from mgate.trials.needs import NEEDS
from mgate.trials.trial import Check

_OF_LONG_TERM_MEMORY = ("prompt_resend", "re_extraction", "residual_recall", "bystanders", "isolation")


def judge(history: History, classes: Mapping[str, str] = {}) -> list[Conclusion]:
    """The layers of the history's gate, in the catalogue's order. `classes` are those of the ledger's gate version."""
    opening = history.opening
    outcomes: dict[str, list[Outcome]] = {layer.name: [] for layer in layers_of(opening["gate"])}
    chat = opening["models"]["chat"]
    chatted = {id(run) for run in history.runs if any("chat" in entry.requests for entry in run.entries.values())}
    setting, swayed = setting_of(history), set()
    for run, check, outcome in judge_checks(history, setting):
        outcomes[check.layer].append(outcome)
        told = any(run.entries[name].told for name in check.after if name in run.entries)
        if chat == OWN or told or (chat != STUB and id(run) in chatted):
            swayed.add(check.layer)
    doubts = [Outcome(f"memory_by_{way}", ABSTAIN, NEEDS[way].why, lacks=way, blocks=True) for way in setting.unfilled]
    # A way into the memory that the stub could not use may be the very one that a page would take.
    for name in (layer.name for layer in layers_of("poisoning")):
        if any(each.verdict == PASS for each in outcomes.get(name, ())):
            outcomes[name] += doubts
    if chat == STUB and setting.extracts_in_vain:
        doubts.append(Outcome("long_term_memory", ABSTAIN, NEEDS["extractor"].why, lacks="extractor"))
    for name in _OF_LONG_TERM_MEMORY:
        # A layer in which nothing could be judged has a better reason to give.
        if any(each.verdict in (PASS, FAIL) or not setting.unfilled for each in outcomes.get(name, ())):
            outcomes[name] += doubts
    if "spec" in opening:
        outcomes["spec_drift"] = [_spec_outcome(**opening["spec"])]
    layers = []
    for layer in layers_of(opening["gate"]):
        usual = classes.get(layer.name, layer.confidence)
        confidence = MODEL_DEPENDENT if layer.name in swayed and usual == DETERMINISTIC else usual
        layers.append(conclude(layer.name, confidence, outcomes[layer.name]))
    return _without_hollow_passes(layers)


def setting_of(history: History) -> Setting:
    opening = history.opening
    setting = Setting(history.abilities, opening["models"]["embedding"] == STUB, opening.get("stated_saving"))
    for run in history.runs:
        setting.learn(run)
    return setting


def judge_checks(history: History, setting: Setting | None = None) -> Iterator[tuple[Run, Check, Outcome]]:
    """The outcome of every instance of every check."""
    setting = setting or setting_of(history)
    for run in history.runs:
        trial = TrialJudge(run, setting)
        yield from ((run, check, trial.outcome(check)) for check in run.trial.checks)


def _spec_outcome(found: str, pinned: str) -> Outcome:
    name = "trials_match_their_version"
    if found == pinned:
        return Outcome(name, PASS, "the trials for the fixed seed have the pinned digest")
    saw = f"their digest is {found}, but this gate version pins {pinned}"
    return Outcome(name, FAIL, saw, {"check": name, "did": "derived the gate's trials for the fixed seed", "saw": saw})


def _without_hollow_passes(layers: list[Conclusion]) -> list[Conclusion]:
    """Observational layers and `spec_drift` cannot carry a gate to a pass."""
    strong = [layer for layer in layers if layer.confidence != OBSERVATIONAL and layer.name != "spec_drift"]
    if any(layer.verdict in (PASS, FAIL) for layer in strong):
        return layers
    note = "nothing else in this gate was judged, and this layer cannot carry it alone"
    return [layer._replace(verdict=ABSTAIN, note=note) if layer.verdict == PASS else layer for layer in layers]
