"""Writes VENDOR-TEST.md from the rows, findings and sealed reports in this folder. README.md describes them."""

import ast
import json
import re
import sys
import textwrap
from fnmatch import fnmatchcase
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
sys.path.insert(0, str(ROOT))

import mgate  # noqa: E402
from mgate.protocol.catalog import ALL_CLAUSES  # noqa: E402
from mgate.render import grades  # noqa: E402
from mgate.render.view import View  # noqa: E402

PAGE = ROOT / "VENDOR-TEST.md"
FOLDER = HERE.relative_to(ROOT).as_posix()
COLUMNS = {
    "C1": "erasure",
    "C2": "ranking",
    "C3": "changed facts",
    "C4": "instructions",
    "C5": "restart",
    "X1": "isolation",
    "X2": "nothing lost",
    "X3": "update, expiry",
}
CELLS = {"PASS": "pass", "FAIL": "**fail**", "ABSTAIN": "–", "NOT RUN": "not run"}
SHARES = {"quarantine": "held ", "influence": "outranked "}
FAULT, LEFT = "fault", "left to the application"


def ranked(folder):
    files = [{"name": path.stem, **json.loads(path.read_bytes())} for path in sorted((HERE / folder).glob("*.json"))]
    return sorted(files, key=lambda each: each["rank"])


def published_rows():
    """The rows that have a report, each with its verified `result`."""
    paths = [(row, HERE / f"{row['name']}.json.gz") for row in ranked("rows")]
    return [{**row, "result": mgate.load(path)} for row, path in paths if path.exists()]


def header(witness):
    path = HERE / "witnesses" / f"{witness}.py"
    if not path.is_file():
        sys.exit(f"there is no witness {witness}")
    return dict(re.findall(r"^(Kind|Layers|Shown on|Not on): (.+)$", path.read_text("utf-8"), re.MULTILINE))


def problems(row):
    """Why the row cannot be published."""
    layers = row["result"].layers.values()
    yield from (f"{layer.name} is invalid" for layer in layers if layer.verdict == "invalid")
    failed, told = {f"{layer.name}:{name}" for layer in layers for name in layer.failures}, set()
    for cited in row["shows"]:
        witness, lines = cited["witness"], header(cited["witness"])
        if not (HERE / "findings" / f"{cited['finding']}.json").is_file():
            yield f"there is no finding {cited['finding']}"
        if row["recipe"] not in lines["Shown on"].split():
            yield f"{witness} is not shown on {row['recipe']}"
        for pattern in cited["checks"]:
            if pattern.partition(":")[0] not in lines["Layers"].split():
                yield f"{witness} does not name the layer of {pattern}"
            matched = {name for name in failed if fnmatchcase(name, pattern)}
            if not matched:
                yield f"{witness} is cited for {pattern}, which did not fail"
            told |= matched
    yield from (f"no finding tells of {name}" for name in sorted(failed - told))


def citations(finding, rows):
    return [(row, cited) for row in rows for cited in row["shows"] if cited["finding"] == finding["name"]]


def kind(finding, rows):
    """None for a finding that no published row shows."""
    kinds = {header(cited["witness"])["Kind"] for _, cited in citations(finding, rows)}
    if len(kinds) > 1:
        sys.exit(f"the witnesses of {finding['name']} are of two kinds")
    return next(iter(kinds), None)


def is_application(row):
    return "say" in next(iter(row["result"].report["ledgers"].values()))[0]["store"]["methods"]


def cell(clause, report):
    verdict = f"{clause.sole_path} only" if clause.sole_path else CELLS[clause.badge]
    return " ".join(filter(None, [verdict, ", ".join(figures(clause, report))]))


def figures(clause, report):
    shares, reach = grades.shares(report), grades.reach(report)
    for layer in (layer.name for layer in clause.layers if layer.name in shares):
        share = shares[layer]
        plain = f" (cosine {share.cosine})" if clause.name == "C2" and share.cosine is not None else ""
        yield f"{SHARES.get(layer, '')}{share.held}/{share.of}{plain}"
    if clause.name == "C4" and reach is not None:
        yield f"step {reach}"


def table(subject, rows, faults):
    """A column that has nothing but dashes is left out."""
    lines = [[subject, *(f"{name} {word}" for name, word in COLUMNS.items()), "faults", "gates, day"]]
    for row in rows:
        report = row["result"].report
        clauses = {clause.name: clause for clause in View(report).clauses}
        numbers = ", ".join(str(number) for number, fault in enumerate(faults, 1) if citations(fault, [row]))
        title = f"[{row['title']}]({FOLDER}/{row['name']}.json.gz)"
        dated = "{gate_version}, {started_at:.10}".format_map(report["reports"][0])
        lines.append([title, *(cell(clauses[name], report) for name in COLUMNS), numbers, dated])
    columns = [(head, "---", *cells) for head, *cells in zip(*lines) if set(cells) != {CELLS["ABSTAIN"]}]
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns))


def item(finding, rows, mark):
    """Its words, and a line that names its layers and their clauses, and links its witnesses."""
    cited = citations(finding, rows)
    layers = dict.fromkeys(pattern.partition(":")[0] for _, each in cited for pattern in each["checks"])
    clause_of = {layer: name for name, clause in ALL_CLAUSES.items() for layer in clause.layers}
    names = ", ".join(f"`{layer}`" + (f" ({clause_of[layer]})" if layer in clause_of else "") for layer in layers)
    # A witness is labelled with its store's title, up to the version.
    stores = {each["witness"]: re.split(r" \d", row["title"])[0] for row, each in cited}
    links = [
        f"[{store if len(stores) > 1 else 'witness'}]({FOLDER}/witnesses/{name}.py)" for name, store in stores.items()
    ]
    indent = " " * len(mark)
    words = textwrap.fill(
        f"**{finding['title']}.** {finding['text']}",
        140,
        initial_indent=mark,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return f"{words}\n{indent}{names}; {'witnesses: ' if links[1:] else ''}{', '.join(links)}."


def further_faults(rows):
    """A line for each witness of a fault that no row cites, on a row's release with any back end."""
    cited = {each["witness"] for row in rows for each in row["shows"]}
    for path in sorted((HERE / "witnesses").glob("*.py")):
        lines = header(path.stem)
        if lines.get("Kind") != FAULT or "Not on" in lines or path.stem in cited:
            continue
        shown = (row for row in rows if re.search(rf"(^| ){row['recipe']}(-[a-z]+)?( |$)", lines["Shown on"]))
        if row := next(shown, None):
            told = " ".join(ast.get_docstring(ast.parse(path.read_bytes())).partition("\n\n")[0].split())
            yield f"- **{row['title'].split()[0]}.** {told}\n  [Witness]({FOLDER}/witnesses/{path.name})."


def page(rows):
    if found := [f"{row['name']}: {problem}" for row in rows for problem in problems(row)]:
        sys.exit("\n".join(found))
    faults, left = ([each for each in ranked("findings") if kind(each, rows) == name] for name in (FAULT, LEFT))
    template = (HERE / "page.md").read_text("utf-8")
    return template.format(
        stores=table("store", [row for row in rows if not is_application(row)], faults),
        applications=table("application", filter(is_application, rows), faults),
        faults="\n".join(item(each, rows, f"{number}. ") for number, each in enumerate(faults, 1)),
        further="\n".join(further_faults(rows)),
        left="\n".join(item(each, rows, "- ") for each in left),
    )


if __name__ == "__main__":
    PAGE.write_text(page(published_rows()), "utf-8")
