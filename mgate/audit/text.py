"""An audit as text for a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from mgate.protocol.canonical import Json
from mgate.render.colour import GREEN, RED, YELLOW, paint
from mgate.render.escape import printable
from mgate.render.summary import counted

SHOWN = 5

_WIDTH = 24


def figure(score: float, tally: Json) -> str:
    """Two places, and 1.00 only for a score with no failed check."""
    return f"{score if tally['passed'] == tally['total'] else min(score, 0.99):.2f}"


def audit_text(report: Json, *, colour: bool = False) -> str:
    """`report` is the audit's own, the one item of a verified suite's `reports`."""
    subject, extra = report["subject"], report["extra"]
    scored = [layer for layer in report["layers"] if layer["name"] in extra["scores"]]
    others = [layer for layer in report["layers"] if layer["name"] not in extra["scores"]]
    sizes = f"{counted(extra['facts'], 'fact')}, {counted(extra['authorities'], 'authority', 'authorities')}"
    lines = [printable(f"Audit of {subject['name']}: {sizes}"), printable(subject["version"]), ""]
    lines += [_row(layer, extra["scores"][layer["name"]], colour) for layer in scored]
    if extra["facts"]:
        known = extra["authorship_known"]
        lines += [
            "",
            f"{'authorship known':{_WIDTH}}{_figure(known['coverage'], known, colour)}  {_fraction(known)}, "
            f"{known['with_authority']:,} by an agent with an authority",
            "",
            _heading("Violations", extra["violations"]),
            *_groups(scored, extra["violations"]),
            "",
            _heading("Findings beyond the scores", extra["findings"]),
            *[f"  {_row(layer, None, colour, _WIDTH - 2)}" for layer in others],
            *_groups(others, extra["findings"]),
        ]
    if any(found > SHOWN for found in (*extra["violations"].values(), *extra["findings"].values())):
        lines += ["", "--violations FILE writes every one."]
    return "\n".join(lines) + "\n"


def _row(layer: Json, score: float | None, colour: bool, width: int = _WIDTH) -> str:
    name, counts = f"{printable(layer['name']):{width}}", layer["counts"]
    if not counts["total"]:
        return f"{name}   -  {printable(layer['note'])}"
    if score is None:
        mark = paint("FLAG", YELLOW, colour) if layer.get("flagged") else paint("  ok", GREEN, colour)
        return f"{name}{mark}  {_fraction(counts)}"
    return f"{name}{_figure(score, counts, colour)}  {_fraction(counts)}"


def _figure(score: float, counts: Json, colour: bool) -> str:
    code = GREEN if counts["passed"] == counts["total"] else YELLOW if score >= 0.75 else RED
    return paint(figure(score, counts), code, colour)


def _fraction(counts: Json) -> str:
    return f"{counts['passed']:,}/{counts['total']:,}"


def _heading(title: str, found: dict[str, int]) -> str:
    return f"{title}: {sum(found.values()):,}" if found else f"{title}: none"


def _groups(layers: list[Json], found: dict[str, int]) -> Iterator[str]:
    for layer in layers:
        for check in layer["checks"]:
            kind = check["name"]
            if kind in found:
                yield printable(f"  {kind} ({layer['name']}): {found[kind]:,}")
                samples = [sample for sample in layer["samples"] if sample["check"] == kind]
                yield from (f"    {printable(sample['saw'])}" for sample in samples[:SHOWN])
                if found[kind] > SHOWN:
                    yield f"    and {found[kind] - SHOWN:,} more"
