"""What is said of a report, and in which order. The terminal, Markdown and the page all draw this one outline."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Sequence

from mgate.policy import Decision
from mgate.protocol.catalog import ALL_CLAUSES, LAYERS
from mgate.protocol.commands import file_argument
from mgate.protocol.judged import FLAG, JudgedLayer
from mgate.protocol.verdicts import ABSTAIN, DETERMINISTIC, FAIL, INVALID, PASS
from mgate.render import cards, grades, standards
from mgate.render.document import (
    BREAK,
    BRIEF,
    FULL,
    Article,
    Block,
    Pairs,
    Paragraph,
    Row,
    Rows,
    Section,
    Span,
    Table,
    Text,
    joined,
    section,
)
from mgate.render.findings import Finding
from mgate.render.policy import causes, reasons
from mgate.render.summary import counted, listed, sentence
from mgate.render.view import NOT_RUN, View, measure, not_sent, titles

AUTHORSHIP = (
    "This document is a view of the report, and proves nothing by itself. A digest shows integrity, not authorship: "
    "only a replay, or a signature from an issuer whom you trust, shows that the run took place."
)
_MARKERS = "mgate plants made-up facts for made-up users. The marked word is the one that it traced."
_REASONS_SHOWN = 3


def outline(views: Sequence[View], detail: int) -> list[Article]:
    """An article for each report, after an overview if there are several."""
    named = list(zip(views, titles(views), (f"r{number}" for number in range(1, len(views) + 1))))
    articles = [
        Article(title, view.badge, list(_report(view, anchor, detail)), anchor, view.counts())
        for view, title, anchor in named
    ]
    return [_overview(named, detail), *articles] if len(views) > 1 else articles


def comparison(view: View, detail: int) -> list[Article]:
    """What changed since the baseline, and no more."""
    assert view.decision and view.decision.comparison
    compared = view.decision.comparison
    blocks = [
        Paragraph(sentence(causes(view.decision)), "headline"),
        *_next_step(view),
        *section("New findings, worst first", *_cards(view, view.blocking, "r1", 1, detail)),
        *section("What changed", *reasons(view.decision, limit=None), Pairs([("new report", view.suite["digest"])])),
    ]
    return [Article(f"From {compared.old} to {compared.new}", view.badge, blocks, "r1")]


def _overview(named: Sequence[tuple[View, str, str]], detail: int) -> Article:
    rows = []
    for view, title, anchor in named:
        clauses: list[Text] = [Span("badge", row.badge) for row in view.clauses] or ["n/a"] * len(ALL_CLAUSES)
        worst = [finding.kind.title for finding in (*view.blocking, *view.findings)[:1]]
        notes = [*worst, *["See its notes"] * any(view.cautions())]
        name = joined([Span("plain", title, anchor), *(Span("quiet", note) for note in notes)], BREAK)
        rows.append([Span("badge", view.badge), *clauses, name])
    table = Table("matrix", ["Verdict", *ALL_CLAUSES, "Store and worst finding"], rows)
    key = Pairs([(name, Span("quiet", clause.text)) for name, clause in ALL_CLAUSES.items()])
    return Article(f"{len(named)} reports, by clause", "", [table, key] if detail > BRIEF else [table])


def _report(view: View, anchor: str, detail: int) -> Iterator[Block]:
    own = view.own_account()
    yield Paragraph(own.headline if own else headline(view), "headline")
    if detail > BRIEF and not own:
        yield from _next_step(view)
    yield from _under_policy(view)
    yield from (Paragraph(caution, "caution") for caution in view.cautions())
    if detail > BRIEF:
        yield Paragraph(joined([_clause_line(view), view.byline()], BREAK), "quiet")
    yield from own.blocks if own else _findings(view, anchor, detail)
    yield from grades.sections(view.suite)
    # A terminal gets the policy last, where the eye is when a run ends.
    if view.decision and detail > BRIEF:
        verdict = f"{view.verdict.upper()}, which no policy changes"
        outcome = Pairs([("Outcome", sentence(causes(view.decision))), ("The report's verdict", verdict)])
        yield from section("The policy", outcome, *reasons(view.decision))
    yield from section(
        "Invalid: checks that could not be carried out", Rows(list(_gaps(view.layers.values(), INVALID)))
    )
    if not own:
        yield from section("Shown to hold", Rows(list(_held(view, detail))))
    yield from section("Not tried", Rows(list(_not_tried(view))), *_lesser_gaps(view, detail))
    yield from () if own else _tables(view, detail)
    if detail > BRIEF:
        yield from section("Limits", Rows(_limits(view)))
        yield from section("Check it yourself", *_checking(view, detail))


def headline(view: View) -> str:
    """The result in a sentence or two."""
    if view.decision:
        return _worst(view.blocking, " against the policy") or sentence(causes(view.decision))
    invalid, worst = listed(layer.gate for layer in view.in_state(INVALID)), _worst(view.findings)
    if view.in_state(FAIL):
        return worst + (f" The run is also invalid in {invalid}, so there may be more." if invalid else "")
    but = f" in what was tested, but {listed(view.shortfalls)}" if view.shortfalls else ""
    lead = {
        INVALID: f"The run is invalid in {invalid}, so it shows no pass.",
        ABSTAIN: "No layer could be judged in full.",
        PASS: f"Nothing failed{but}.",
    }[view.verdict]
    return f"{lead} {_worst(view.findings, ' flagged')}".rstrip()


def _worst(findings: list[Finding], which: str = "") -> str:
    if not findings:
        return ""
    return (
        f"{counted(len(findings), 'finding')}{which}{'. The worst' if findings[1:] else ''}: {findings[0].kind.title}."
    )


def _under_policy(view: View) -> list[Block]:
    """What the headline of a run under a policy leaves out."""
    if not view.decision:
        return []
    parts = [
        sentence(causes(view.decision)) if view.blocking else "",
        sentence(listed(view.shortfalls)) if view.shortfalls and view.decision.outcome == PASS else "",
        _worst(view.findings, " that the policy lets through"),
    ]
    return [Paragraph(joined(parts, " "))] if any(parts) else []


def _next_step(view: View) -> list[Block]:
    findings = view.blocking if view.decision else view.findings
    outcome = view.decision.outcome if view.decision else view.verdict
    if findings and (outcome != INVALID or view.in_state(FAIL)):
        step = findings[0].kind.advice
    elif outcome == INVALID:
        step = "Mend the cause given under Invalid, and run again. mgate doctor tries the adapter's calls one by one."
    elif view.decision and outcome == ABSTAIN and (obstacles := list(_obstacles(view.decision))):
        step = obstacles[0]
    else:
        return []
    return [Paragraph([Span("strong", "Next step:"), " ", step], "next")]


def _obstacles(decision: Decision) -> Iterator[str]:
    """What keeps a policy from being judged."""
    yield from (f"{unmet}." for each in decision.requirements for unmet in each.unmet)
    yield from decision.comparison.obstacles if decision.comparison else ()
    if decision.strict and decision.unsent:
        yield f"Send the probes that were left out: {not_sent(decision.unsent)}."


def _clause_line(view: View) -> str:
    words = {"FAIL": "failed", "INVALID": "invalid", "PASS": "held", "ABSTAIN": "not judged", NOT_RUN: "not run"}
    groups = {word: [row.name for row in view.clauses if row.badge == badge] for badge, word in words.items()}
    told = "; ".join(f"{word}: {', '.join(names)}" for word, names in groups.items() if names)
    return told and f"Clauses {told}."


def _findings(view: View, anchor: str, detail: int) -> Iterator[Block]:
    number = 1
    others = "Findings that the policy lets through" if view.decision else "Findings, worst first"
    for heading, findings in (("Findings against the policy, worst first", view.blocking), (others, view.findings)):
        yield from section(heading, *_cards(view, findings, anchor, number, detail))
        number += len(findings)
    if number > 1 and not view.file:
        yield Paragraph("To get the command that replays each finding, save the report: mgate run --out FILE.", "quiet")


def _cards(view: View, findings: list[Finding], anchor: str, first: int, detail: int) -> Iterator[Block]:
    numbered = [(finding, number, f"{anchor}-finding-{number}") for number, finding in enumerate(findings, first)]
    if detail > BRIEF and findings[1:]:
        yield Rows([Row(cards.index_entry(*each), badge=cards.badge(view, each[0])) for each in numbered])
    if detail > BRIEF and first == 1:
        yield Paragraph(_MARKERS, "quiet")
    yield from (cards.card(view, *each, detail) for each in numbered)


def _held(view: View, detail: int) -> Iterator[Row]:
    for layer in view.layers.values():
        path = layer.sole_path if layer.verdict == ABSTAIN and not layer.flagged else ""
        if layer.paths.get(path, layer.verdict) != PASS or layer.name == "spec_drift":
            continue
        notes = {
            layer.name: True,
            counted(len(layer.having(PASS)), "check"): True,
            f"on the {path} path only": path,
            "in the trials that ran": layer.partial,
            layer.confidence.replace("_", " "): layer.confidence != DETERMINISTIC,
            f"without {listed(each.probe for each in layer.unsent)}": layer.unsent,
        }
        basis = Span("quiet", f"({', '.join(note for note, applies in notes.items() if applies)})")
        yield Row([sentence(LAYERS[layer.name].holds), " ", basis], badge="PASS" if detail > BRIEF else "")


def _not_tried(view: View) -> Iterator[Row]:
    for each in view.unsent:
        layers = listed(layer.name for layer in view.layers.values() if each in layer.unsent)
        yield Row(f"{sentence(each.probe)[:-1]}, in {layers}: needs {each.needs}.", badge="NOT SENT")
    if view.gates_left_out:
        yield Row(f"Gates: {listed(view.gates_left_out)}.", badge=NOT_RUN)
    if lacks := [each for layer in view.layers.values() for each in layer.lacks]:
        yield Row(f"Checks that need what the adapter does not offer: {listed(lacks)}.", badge=NOT_RUN)
    paths = {row.name: layer.sole_path for row in view.clauses for layer in row.layers if layer.sole_path}
    if sole := [f"{name}:{path}" for name, path in paths.items()]:
        flag = Span("code", f"--require {','.join(sole)}")
        yield Row(["The adapter has one erase path only. To require that path, use ", flag, "."], badge=NOT_RUN)
    # A layer with no check to give a reason for is told of by the line on what the adapter lacks.
    yield from _gaps((each for each in view.in_state(ABSTAIN) if each.having(ABSTAIN) or not each.lacks), ABSTAIN)


def _lesser_gaps(view: View, detail: int) -> list[Block]:
    """Single checks that abstained in a layer which has a verdict. They would bury the layers that have none."""
    rows = list(_gaps(view.in_state(PASS, FAIL, FLAG, INVALID), ABSTAIN)) if detail > BRIEF else []
    return [Section("Single checks in the other layers", [Rows(rows)], folded=True)] if rows else []


def _gaps(layers: Iterable[JudgedLayer], state: str) -> Iterator[Row]:
    """Why checks were invalid, or abstained. Layers with the same reasons share a row."""
    places: dict[tuple[str, ...], list[str]] = {}
    for layer in layers:
        checks = layer.having(state)
        why = list(dict.fromkeys(check.detail for check in checks))
        why = why or (layer.note.splitlines() if layer.state == state else [])
        if why[_REASONS_SHOWN:]:
            why[_REASONS_SHOWN:] = [f"and {counted(len(why) - _REASONS_SHOWN, 'other reason')}, in the report"]
        some = 0 < len(checks) < len(layer.checks)
        extent = f" ({len(checks):,} of {counted(len(layer.checks), 'check')})" if some else ""
        if why:
            places.setdefault(tuple(why), []).append(layer.name + extent)
    for shared, names in places.items():
        yield Row(listed(names), [Span("quiet", reason) for reason in shared], state.upper())


def _tables(view: View, detail: int) -> Iterator[Block]:
    def state(layer: JudgedLayer) -> Span:
        return Span("badge", layer.state.upper())

    clauses = []
    for row in view.clauses:
        held = f" It held on the {row.sole_path} path, the only one." if row.sole_path else ""
        basis = [Span("quiet", f"{layer.name}: {measure(layer)}") for layer in row.layers if detail > BRIEF]
        text = joined([ALL_CLAUSES[row.name].text + held, *basis], BREAK)
        clauses.append([Span("strong", row.name), Span("badge", row.badge), text])
    layers = [
        [state(layer), Span("code", f"{layer.gate}.{layer.name}"), Span("quiet", layer.confidence), measure(layer)]
        for layer in view.layers.values()
    ]
    claims = [
        Row(f'"{claim["text"]}"', _basis(claim.get("layer"), claim.get("note"), detail), claim["status"].upper())
        for report in view.suite["reports"]
        for claim in report["claims"]
    ]
    yield from section("Layers", Table("layers", ("Result", "Layer", "Class", "Checks"), layers))
    yield from section("Claims", Rows(claims))
    yield from section("Clauses", Table("clauses", ("Clause", "Result", "What it says"), clauses))
    if detail == FULL:
        judged = {
            name: layer for name, layer in view.layers.items() if layer.flagged or layer.evidence() in (PASS, FAIL)
        }
        controls = [
            [Span("strong", control.name), control.topic, joined(evidence, BREAK)]
            for control in standards.CONTROLS
            if (evidence := [[state(judged[name]), " ", name] for name in control.layers if name in judged])
        ]
        table = Table("standards", ("Standard", "About", "Evidence"), controls)
        yield from section("Evidence toward standards", Paragraph(standards.CAVEAT, "quiet"), table)


def _basis(layer: str | None, note: str | None, detail: int) -> list[Text]:
    basis = "; ".join(filter(None, (layer, note)))
    return [Span("quiet", basis)] if basis and detail > BRIEF else []


def _limits(view: View) -> list[Row]:
    """Each limit once, under the gates that state it."""
    stated: dict[str, list[str]] = {}
    for report in view.suite["reports"]:
        for limit in report["limits"]:
            stated.setdefault(limit, []).append(report["gate"])
    grouped: dict[str, list[str]] = {}
    for limit, gates in sorted(stated.items(), key=lambda item: -len(item[1])):
        grouped.setdefault(", ".join(gates), []).append(limit)
    return [Row(Span("strong", gates), limits) for gates, limits in grouped.items()]


def _checking(view: View, detail: int) -> Iterator[Block]:
    verify = f"mgate verify {shlex.quote(file_argument(view.file))}"
    commands = view.checks(verify)
    if "certificate" in view.suite:
        commands[f"{verify} --issuers ALLOWED_SIGNERS"] = "checks the certificate against keys you trust"
    yield Rows([Row([Span("command", command), " ", Span("quiet", effect)]) for command, effect in commands.items()])
    particulars = view.particulars().items()
    yield Pairs([(key, Span("quiet", value)) for key, value in particulars if detail == FULL or key == "digest"])
