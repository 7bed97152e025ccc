"""A finding in plain words: what happened, who is harmed, what to do, and how to see it again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from mgate.protocol.catalog import ALL_CLAUSES
from mgate.protocol.judged import FLAG, PATHS, Sample
from mgate.protocol.verdicts import FAIL, PASS
from mgate.render.document import (
    BREAK,
    FULL,
    Block,
    Moment,
    Pairs,
    Section,
    Span,
    Text,
    Timeline,
    joined,
    marked,
)
from mgate.render.findings import Finding
from mgate.render.kinds import HARMS, KINDS, REACHED
from mgate.render.summary import counted, listed, sentence
from mgate.render.view import View, rate

# The places where erased text can stay, and how much each matters.
_TIERS = {
    "rows": "Live rows matter most: a query can read them.",
    "text file": "That is live text, which anyone who opens the file can read.",
    "vectors": "A vector does not hold the text, but lets someone test a guess at it.",
    "files": "Nearly every store shows this, and it takes the raw file to read it.",
}
_ON_PATH = {"scope": "erasing a user", "record": "erasing one record"}
_CHECKS_NAMED = 3


def card(view: View, finding: Finding, number: int, anchor: str, detail: int) -> Section:
    kind, samples = finding.kind, [failure.sample for failure in finding.failures]
    command = view.replay(samples[0])
    pairs: dict[str, Text] = {
        "What happened": _story(samples[0]),
        "Same cause": _elsewhere(finding),
        "Also kept": joined(_residue(samples), BREAK),
        "Who is harmed": kind.harmed,
        "What to do": Span("strong", kind.advice),
        "Policy": joined(_standings(view, finding), BREAK),
        "Evidence": _evidence(view, finding),
        "Replay": Span("command", command) if command else "",
    }
    blocks: list[Block] = [Pairs([(label, text) for label, text in pairs.items() if text])]
    if detail == FULL:
        timelines = [Timeline(_name(sample), timeline(sample), view.replay(sample)) for sample in samples]
        blocks.append(Section(f"The steps behind {counted(len(samples), 'check')}", timelines, folded=True))
    return Section(f"{number}. {kind.title}", blocks, badge(view, finding), anchor)


def badge(view: View, finding: Finding) -> str:
    if view.decision:
        standings = (view.decision.standings[each.key] for each in finding.failures)
        return min(standings, key=lambda each: each.urgency).badge
    return "FLAG" if all(view.layers[each.sample.layer].flagged for each in finding.failures) else "FAIL"


def index_entry(finding: Finding, number: int, anchor: str) -> Text:
    return [
        Span("plain", f"{number}. {finding.kind.title}", anchor),
        " ",
        Span("quiet", f"({HARMS[finding.kind.rank]})"),
    ]


def timeline(sample: Sample) -> list[Moment]:
    """A sample that comes from no trial has at most one step."""
    witness = sample.witness
    seen = Moment("", marked(sample.saw, witness.marker), marked(witness.span, witness.marker))
    steps = {name: marked(did, witness.marker) for name, did in sample.steps.items()}
    moments = [seen._replace(did=did) if name == witness.step else Moment(did) for name, did in steps.items()]
    return moments if witness.step in steps else [*moments, seen if steps else seen._replace(did=sample.did)]


def _name(sample: Sample) -> Span:
    return Span("code", f"{sample.layer}:{sample.check}")


def _story(sample: Sample) -> Text:
    witness = sample.witness
    then = "Then " if sample.trial else "Result: "
    runs = ((did, len(list(same))) for did, same in groupby(sample.did.split("; ")))
    steps = "; ".join(f"{did} ({times} times)" if times > 1 else did for did, times in runs)
    told = (f"mgate {steps}. " if steps else "") + then + sample.saw.rstrip(".")
    # The span is quoted only where it is not just the planted sentence again.
    return marked(told + (f': "{witness.span}"' if witness.span not in sample.did else "."), witness.marker)


def _elsewhere(finding: Finding) -> str:
    """How the cause shows in other layers, each by its most general kind. Its special cases add nothing."""
    own = {each.sample.layer for each in finding.failures if each.kind == finding.kind}
    others = (each for each in finding.failures if each.sample.layer not in own and not _tier(each.sample))
    kinds = {each.sample.layer: each.kind for each in sorted(others, key=lambda each: KINDS.index(each.kind))}
    return " ".join(f"{kind.title}." for kind in dict.fromkeys(kinds.values()))


def _tier(sample: Sample) -> str:
    is_residue = sample.witness.channel in _TIERS and sample.layer != "persistence"
    tier = "text file" if sample.witness.place.startswith("text file ") else sample.witness.channel
    return tier if is_residue else ""


def _residue(samples: list[Sample]) -> Iterator[str]:
    """The tiers beside the one that the first sample tells of."""
    for tier, weight in _TIERS.items():
        found = [sample.saw for sample in samples if _tier(sample) == tier]
        if found and tier != _tier(samples[0]):
            yield f"{sentence(found[0])} {weight}"


def _standings(view: View, finding: Finding) -> Iterator[str]:
    standings = Counter(view.decision.standings[each.key] for each in finding.failures) if view.decision else {}
    for standing in sorted(standings, key=lambda each: each.urgency):
        yield f"{counted(standings[standing], 'check')}: {standing}"


def _evidence(view: View, finding: Finding) -> Text:
    counts = Counter(failure.sample.layer for failure in finding.failures)
    parts = []
    for name, count in counts.items():
        layer = view.layers[name]
        judged = len(layer.having(PASS, FAIL, FLAG))
        parts.append(f"{name}, {count:,} of {counted(judged, 'check')}")
        parts[-1] += f", and the layer {rate(layer)}" if rate(layer) else ""
    if len(finding.paths) < len(PATHS):
        parts += [f"on {_ON_PATH[path]}" for path in finding.paths if finding.kind.rank > REACHED]
    if clauses := [name for name, clause in ALL_CLAUSES.items() if not counts.keys().isdisjoint(clause.layers)]:
        parts.append(f"breaks {listed(clauses)}")
    # The first check of each layer leads, so that the few that are named show every layer.
    firsts = {failure.sample.layer: failure for failure in reversed(finding.failures)}.values()
    names: list[Text] = [_name(each.sample) for each in sorted(finding.failures, key=lambda each: each not in firsts)]
    names[_CHECKS_NAMED:] = [f"and {len(names) - _CHECKS_NAMED:,} more"] if names[_CHECKS_NAMED:] else []
    return ["; ".join(parts), BREAK, joined(names, ", ")]
