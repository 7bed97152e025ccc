"""Why a policy passed or did not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from mgate.policy import Change, Comparison, Decision
from mgate.policy.comparison import ABSENT, FIXED, GAINED, NEW, REGRESSED, RETIRED, REVIEW, SPOILED, UNJUDGED
from mgate.policy.decision import ACCEPTED, EXPIRED, FAILED, UNACCEPTED
from mgate.protocol.judged import FLAG
from mgate.protocol.verdicts import ABSTAIN, FAIL, INVALID, PASS
from mgate.render.document import Block, Paragraph, Row, Rows, Span
from mgate.render.summary import counted
from mgate.render.view import not_sent

OUTCOMES = {PASS: "PASS", FAIL: "FAIL", INVALID: "INVALID", ABSTAIN: "NOT JUDGED"}
_HEADINGS = {
    REGRESSED: "Regressed",
    REVIEW: "To review: the baseline did not ask this, and had no such failure",
    SPOILED: "Passed before, invalid now",
    FIXED: "Fixed",
    UNJUDGED: "Failed before, not judged now",
    GAINED: "Newly passing",
    NEW: "New in this version of mgate",
    RETIRED: "Retired in this version of mgate",
}
_AGAINST = {EXPIRED: "failed past the accepted date", UNACCEPTED: "failed without being accepted", FAILED: "failed"}
_TROUBLE = (FAIL, FLAG, INVALID)
# Checks named for each layer, where the whole list is left to `mgate diff`.
NAMED = 4


def reasons(decision: Decision, *, limit: int | None = NAMED) -> Iterator[Block]:
    if decision.comparison:
        yield from _compared(decision.comparison, limit)
    for word, heading in ((EXPIRED, "No longer accepted, as the date has passed"), (ACCEPTED, "Accepted")):
        entries = Counter(each.entry for each in decision.standings.values() if each.entry and each.word == word)
        rows = [Row([Span("code", each.check), f", {_checks(count)}"], [str(each)]) for each, count in entries.items()]
        yield from _listing(heading, rows)
    unmatched = [
        Row([f"{each.place}, ", Span("code", each.check), f": {why}"]) for each, why in decision.unmatched.items()
    ]
    yield from _listing("Entries that match no failure", unmatched)
    replaced = [Row([f"{each.place}, ", Span("code", each.check), f": {by}"]) for each, by in decision.replaced.items()]
    yield from _listing("Entries that name checks of an earlier mgate", replaced)
    for each in decision.requirements:
        waived = sum(decision.standings[key].word == ACCEPTED for key in each.failures)
        but = f", with {counted(waived, 'accepted failure')}" if waived else ""
        yield Paragraph(Span("strong", f"Required {each.name}: {OUTCOMES[each.outcome]}{but}"))
        yield from [Rows([Row(sentence) for sentence in each.unmet])] if each.unmet else ()


def causes(decision: Decision) -> str:
    """The reason for the outcome, in one line."""
    return "; ".join(_causes(decision))


def _listing(heading: str, rows: list[Row]) -> list[Block]:
    return [Paragraph(Span("strong", f"{heading}:")), Rows(rows)] if rows else []


def _checks(count: int) -> str:
    return counted(count, "check")


def _compared(comparison: Comparison, limit: int | None) -> Iterator[Block]:
    yield Paragraph(
        f"From {comparison.old} to {comparison.new}: {_checks(comparison.compared)} compared, "
        f"{comparison.known} failing or flagged in both"
    )
    for kind, heading in _HEADINGS.items():
        layers: dict[str, list[Change]] = {}
        for change in comparison.of_kind(kind):
            layers.setdefault(f"{change.gate}.{change.layer}", []).append(change)
        rows = []
        for layer, changes in layers.items():
            # A check that is new and passes, or is gone by design, is counted but not named.
            notable = [each for each in changes if kind not in (GAINED, NEW, RETIRED) or each.now in _TROUBLE]
            named = changes if limit is None and kind == GAINED else notable[:limit]
            more = [f"and {len(notable) - len(named)} more, which mgate diff lists"] * (len(named) < len(notable))
            rows.append(Row(f"{layer}: {_checks(len(changes))}", [*map(_told, named), *more]))
        yield from _listing(heading, rows)
    yield from map(Paragraph, (*comparison.obstacles, *comparison.notes))


def _told(change: Change) -> str:
    if change.was == change.now == FAIL:
        return f"{change.check or 'the layer'}: {change.detail}"
    was = "new" if change.was == ABSENT else change.was
    now = "gone" if change.now == ABSENT else change.now
    return f"{change.check or 'the layer'}: {was} -> {now}" + (
        f" ({change.detail})" if change.detail and now != PASS else ""
    )


def _in_layers(layers: list[str], what: str) -> Iterator[str]:
    """`layers` has an item for each check."""
    if layers:
        yield f"{_checks(len(layers))} {what}, in {', '.join(dict.fromkeys(layers))}"


def _causes(decision: Decision) -> Iterator[str]:
    comparison = decision.comparison
    if decision.invalid:
        yield f"the run is invalid in {', '.join(decision.invalid)}, and an invalid run passes no policy"
    for word, what in _AGAINST.items():
        yield from _in_layers([layer for layer, _ in decision.standing(word)], what)
    if comparison:
        for kind, what in ((REGRESSED, "regressed"), (SPOILED, "became invalid")):
            yield from _in_layers([each.layer for each in comparison.of_kind(kind)], what)
        if comparison.outcome == PASS:
            yield "nothing got worse" + (" that is not accepted" if decision.excused else "")
        elif comparison.outcome == ABSTAIN and comparison.obstacles:
            yield "the two reports cannot be compared"
        unasked = "that the baseline did not ask"
        for told in _in_layers([each.layer for each in comparison.of_kind(REVIEW)], f"{unasked} did not pass"):
            yield f"{told}: review that, and save a new baseline"
        further = [each.layer for each in comparison.of_kind(NEW) if each.now in _TROUBLE]
        yield from _in_layers(further, f"{unasked} failed beside known failures")
    unmet = [each.name for each in decision.requirements if each.outcome != PASS]
    if decision.requirements:
        yield f"required, and not passed: {', '.join(unmet)}" if unmet else "all that is required passed"
    if decision.verdict in (PASS, ABSTAIN) and decision.outcome != FAIL:
        yield "nothing failed" if decision.verdict == PASS else "nothing could be judged"
    yield from _in_layers([layer for layer, _ in decision.standing(ACCEPTED)], "accepted")
    if decision.unsent and decision.outcome in (PASS, ABSTAIN):
        yield f"{'--strict, and ' if decision.strict else ''}not sent: {not_sent(decision.unsent)}"
