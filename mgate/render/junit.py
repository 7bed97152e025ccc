"""JUnit XML: a suite for each gate, and a case for each check. Under a policy, it is red only if the policy is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mgate.policy.comparison import REGRESSED
from mgate.protocol.canonical import Json
from mgate.protocol.catalog import ALL_CLAUSES
from mgate.protocol.judged import FLAG, JudgedCheck, JudgedLayer, Key, Sample
from mgate.protocol.verdicts import ABSTAIN, FAIL, INVALID, PASS
from mgate.render.cards import timeline
from mgate.render.document import Text, spans
from mgate.render.elements import Markup, lines, tag
from mgate.render.kinds import Kind
from mgate.render.policy import OUTCOMES, causes
from mgate.render.terminal import render_decision
from mgate.render.view import View, measure, titles

_ELEMENTS = {FAIL: "failure", INVALID: "error", ABSTAIN: "skipped"}


class _Case(NamedTuple):
    group: str
    name: str
    verdict: str
    message: str = ""
    account: Sequence[str] = ()


def render_junit(views: Sequence[View]) -> str:
    elements, every_case = [], []
    for view, title in zip(views, titles(views)):
        # CI servers tell tests apart by class and name, and track them from one version of a store to the next.
        prefix = f"{title}." if len(views) > 1 else ""
        kinds = {each.key: finding.kind for finding in (*view.blocking, *view.findings) for each in finding.failures}
        suites: dict[str, tuple[list[_Case], Markup, list[str]]] = {}
        for report in view.suite["reports"]:
            layers = [view.layers[layer["name"]] for layer in report["layers"]]
            cases = [case for layer in layers for case in _cases(view, layer, kinds)]
            notes = [*view.cautions(), *(f"Limit: {limit}" for limit in report["limits"])]
            suites[report["gate"]] = cases, _properties(view, report, title), notes
        if view.decision:
            outcome = view.decision.outcome
            message = f"{OUTCOMES[outcome]}: {causes(view.decision)}"
            account = render_decision(view.decision).splitlines()
            # A server shows a skipped case as harmless, and a policy that could not be judged is not.
            case = _Case("policy", "outcome", INVALID if outcome == ABSTAIN else outcome, message, account)
            suites["policy"] = [case], Markup(), account
        elif view.verdict == ABSTAIN:
            suites["run"] = [_Case("run", "verdict", INVALID, "no layer could be judged in full")], Markup(), []
        for name, (cases, properties, notes) in suites.items():
            content = [properties, *(_element(prefix, case) for case in cases), tag("system-out", lines(notes))]
            elements.append(tag("testsuite", lines(content), name=prefix + name, **_counts(cases)))
            every_case += cases
    seconds = f"{sum(view.suite['timing']['total_s'] for view in views):.3f}"
    root = tag("testsuites", lines(elements), name="mgate", **_counts(every_case), time=seconds)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{root}\n'


def _cases(view: View, layer: JudgedLayer, kinds: dict[Key, Kind]) -> list[_Case]:
    group, cases, measured = f"{layer.gate}.{layer.name}", [], measure(layer)
    changes = view.decision.comparison.of_kind(REGRESSED) if view.decision and view.decision.comparison else []
    regressed = {each.check for each in changes if each.layer == layer.name}
    samples: dict[str, list[Sample]] = {}
    for sample in layer.samples:
        samples.setdefault(sample.check, []).append(sample)
    for check in layer.checks:
        kind = kinds.get((layer.name, check.name))
        account = [f"{kind.title}.", f"What to do: {kind.advice}", measured] if kind else []
        account += [line for sample in samples.get(check.name, ()) for line in _account(view, sample)]
        cases.append(_Case(group, check.name, *_result(view, layer, check, check.name in regressed), account))
    # A layer with nothing to check must not vanish, which would read as all being well.
    if not layer.flagged and not layer.having(layer.verdict):
        cases.append(_Case(group, layer.name, layer.verdict, layer.note))
    return cases


def _result(view: View, layer: JudgedLayer, check: JudgedCheck, regressed: bool) -> tuple[str, str]:
    """The verdict of a check's case, and its message."""
    decision, key = view.decision, (layer.name, check.name)
    if decision is None or check.state == PASS:
        return (ABSTAIN, f"flagged: {check.detail}") if check.state == FLAG else (check.state, check.detail)
    if key in decision.standings:
        standing = decision.standings[key]
        return FAIL if standing.blocks else ABSTAIN, f"{standing} ({check.detail})"
    if regressed:
        return FAIL, f"passed in the baseline, and is not judged now: {check.detail}"
    if check.state == INVALID and decision.outcome != INVALID:
        return ABSTAIN, f"invalid: {check.detail}"
    return check.state, check.detail


def _account(view: View, sample: Sample) -> Iterator[str]:
    def flat(text: Text) -> str:
        return "".join(span.text for span in spans(text))

    for number, (did, saw, span) in enumerate(timeline(sample), 1):
        if did:
            yield f"{number}. {flat(did)}"
        if saw:
            yield f"saw: {flat(saw)}" + (f': "{flat(span)}"' if span else "")
    yield view.replay(sample)


def _element(prefix: str, case: _Case) -> Markup:
    account = lines(case.account) if case.account else ""
    outcome = tag(_ELEMENTS[case.verdict], account, message=case.message) if case.verdict != PASS else ""
    return tag("testcase", outcome, classname=prefix + case.group, name=case.name)


def _counts(cases: list[_Case]) -> dict[str, int]:
    found = [case.verdict for case in cases]
    counts = {"failures": found.count(FAIL), "errors": found.count(INVALID), "skipped": found.count(ABSTAIN)}
    return {"tests": len(cases), **counts}


def _properties(view: View, report: Json, title: str) -> Markup:
    known = {"subject": title, "verdict": report["verdict"], "digest": view.suite["digest"]}
    known.update({row.name: row.badge.lower() for row in view.clauses if ALL_CLAUSES[row.name].gate == report["gate"]})
    known.update({f"score.{name}": score for name, score in sorted(report["extra"].get("scores", {}).items())})
    if "seed" in report["extra"]:
        known["seed"] = report["extra"]["seed"]
    return tag("properties", lines(tag("property", name=name, value=value) for name, value in known.items()))
