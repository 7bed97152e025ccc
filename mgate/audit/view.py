"""An audit as a reader meets it. It has scores where a run has clauses, and violations where a run has findings."""

from __future__ import annotations

from collections.abc import Iterator

from mgate.audit.text import audit_text, figure
from mgate.protocol.canonical import Json
from mgate.protocol.judged import FLAG, JudgedLayer, Sample
from mgate.protocol.report import AUDITED, is_audit
from mgate.render.document import Block, Row, Rows, Section, Span, Table, Text, section
from mgate.render.escape import printable
from mgate.render.summary import counted
from mgate.render.view import Account, ClauseRow, View, measure


def view_of(suite: Json, file: str = "") -> View:
    """Of a run or of an audit."""
    return (AuditView if is_audit(suite) else View)(suite, file)


class AuditView(View):
    BYLINE = ("started",)

    @property
    def _report(self) -> Json:
        report: Json = self.suite["reports"][0]
        return report

    @property
    def title(self) -> str:
        return f"Audit of {self._report['subject']['name']}"

    @property
    def badge(self) -> str:
        # An audit cannot fail, so its sealed verdict would put PASS above a list of violations.
        return "FLAG" if self.in_state(FLAG) else self.verdict.upper()

    @property
    def clauses(self) -> list[ClauseRow]:
        return []

    @property
    def gates_left_out(self) -> list[str]:
        return []

    def _samples(self) -> list[Sample]:
        return []

    def cautions(self) -> Iterator[str]:
        yield "No clause applies to an audit. Rendering did not recompute its scores; mgate verify --export does."

    def checks(self, verify: str) -> dict[str, str]:
        files = "".join(f" --{name} FILE" for name in AUDITED if self._report["subject"]["extra"].get(name))
        return {verify + files: "checks every digest and computes the scores again"}

    def own_account(self) -> Account:
        return Account(self._headline(), list(self._sections()))

    def own_text(self, colour: bool) -> str:
        cautions = "".join(printable(caution) + "\n" for caution in self.cautions())
        return f"{audit_text(self._report, colour=colour)}\n{cautions}"

    def _headline(self) -> str:
        extra = self._report["extra"]
        if not extra["facts"]:
            return "The export holds no facts, so nothing was measured."
        violations, findings = (sum(extra[key].values()) for key in ("violations", "findings"))
        found = f"{counted(violations, 'violation')} and {counted(findings, 'other finding')}"
        return f"{found} in {counted(extra['facts'], 'fact')}."

    def _sections(self) -> Iterator[Block]:
        rows = [_score(layer, self._report["extra"]["scores"]) for layer in self.layers.values()]
        yield from section("Scores", Table("layers", ("Result", "Layer", "Score", "Checks"), rows))
        yield from section("Findings", *map(_card, self.in_state(FLAG)))


def _score(layer: JudgedLayer, scores: Json) -> list[Text]:
    counts = layer.counts if layer.counts and layer.counts.total else None
    score = Span("score", figure(scores[layer.name], counts._asdict())) if counts and layer.name in scores else ""
    detail = Span("quiet", measure(layer) if counts else layer.note)
    return [Span("badge", layer.state.upper()), Span("code", layer.name), score, detail]


def _card(layer: JudgedLayer) -> Section:
    """Each kind of fault that the layer found, with its examples."""
    rows = []
    for check in layer.having(FLAG):
        examples = [sample.saw for sample in layer.samples if sample.check == check.name]
        more = check.found - len(examples)
        examples += [f"And {more:,} more; mgate audit --violations lists all."] if more > 0 else []
        rows.append(Row([Span("code", check.name), f" {check.detail}"], examples))
    return Section(f"{layer.name}: {measure(layer)}", [Rows(rows)], "FLAG")
