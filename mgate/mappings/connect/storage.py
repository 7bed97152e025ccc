"""The experiments on where a server keeps its data: is it in `{dir}`, does it last, and which files are its rows?"""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from mgate.adapters.base import SetupError
from mgate.mappings.connect import prose
from mgate.mappings.connect.bench import Bench
from mgate.mappings.connect.lab import Fact, Use, read
from mgate.mappings.connect.layout import empty_signs
from mgate.mappings.connect.schemas import FILLER, Json
from mgate.mappings.replies import Reply
from mgate.mappings.rows import files_holding

_ABSENT, _NOBODY = "zeppelin", "mgatenobody"
_ELSEWHERE = (
    "the server keeps its data outside the folder that it was started in{place}, so that may be someone's real data. "
    "Nothing was erased, and a few test memories are still there. Put {{dir}} in the command where the server takes "
    "its folder, as in NAME={{dir}}/memory.db or --data {{dir}}; or pass --disposable"
)


def try_an_empty_folder(bench: Bench, facts: list[Fact]) -> None:
    """Learns how each read says that there is nothing. Raises SetupError if the server's data is not in its folder."""
    lab, fact = bench.lab, facts[1]
    reads = [use for verb in ("retrieve", "list_records", "list") for use in bench.uses.get(verb, ())]
    full = [bench.send(use, query=fact.key) for use in reads]
    # A search that finds nothing may be answered otherwise than one of a store that holds nothing.
    empties = [[bench.send(use, query=_ABSENT, user=_NOBODY, offset=99)] for use in reads]
    if lab.launcher.starts:
        lab.stop()
        first, lab.folder = lab.folder, lab.folder.with_name("second")
        for use, replies in zip(reads, empties):
            replies.append(bench.send(use, query=fact.key))
        is_shared = bench.is_served(fact)
        lab.stop()
        lab.folder = first
        is_bare = not any(path.is_file() for path in first.rglob("*"))
        named = [path for place in lab.launcher.named_places() for path in files_holding(place, fact.marker)]
        bench.is_confined = not (is_shared or named or (is_bare and bench.is_served(fact)))
        if not (bench.is_confined or lab.around.disposable):
            raise SetupError(_ELSEWHERE.format(place=f", in {named[0]}" if named else ""))
    echoes = [fact.key, _ABSENT, _NOBODY, bench.values["user"], str(bench.values.get("account", _NOBODY))]
    for use, shown, replies in zip(reads, full, empties):
        bare = [reply for reply in replies if not any(_shows(use, reply, each) for each in facts)]
        if signs := [sign for reply in bare for sign in empty_signs(use.reading, reply, shown, echoes)]:
            use.reading["empty_if"] = list(dict.fromkeys(signs))
        if use.reading.get("pattern") == prose.EACH_LINE:
            said = [item["text"] for reply in bare for item in read(use.reading, reply) or ()]
            use.reading["pattern"] = prose.each_line_but(said, echoes)


def lasting(bench: Bench, facts: list[Fact]) -> Json:
    """The keys `durable` and `rows`. A server that saved a fact and then lost it has promised to be durable too."""
    folder = bench.lab.folder
    if not bench.lab.launcher.starts:
        return {}
    holding = [{_main_file(path) for path in files_holding(folder, fact.marker)} for fact in facts]
    files = sorted(path for path in holding[0] if _has_rows(path))
    rows = [
        _pattern(path.relative_to(folder), all(path in each for each in holding), bench.values["user"])
        for path in files
    ]
    durable = bool(files) or bench.is_served(facts[0])
    return {**({"durable": True} if durable else {}), **({"rows": list(dict.fromkeys(rows))} if rows else {})}


def shared_by_processes(bench: Bench) -> Json:
    """Each client of a server on stdio starts a process of its own on the same data. One that objects says so."""
    if bench.lab.launcher.has_url or bench.plant().written.failed:
        return {}
    with suppress(SetupError), bench.lab.second_server():
        return {} if bench.plant().written.failed else {"multiprocess": True}
    return {}


def _shows(use: Use, reply: Reply, fact: Fact) -> bool:
    ids = [str(item["id"]) for item in read(use.reading, reply) or () if "id" in item]
    return fact.is_in(reply.text) or str(fact.id) in ids


def _main_file(path: Path) -> Path:
    return path.with_name(path.name.removesuffix("-wal"))


def _has_rows(path: Path) -> bool:
    """A database or a text. A log is no row, but is scanned like any other file."""
    head = path.read_bytes()[:4096] if path.is_file() else b"\0"
    return head.startswith(b"SQLite format 3") or (b"\0" not in head and "log" not in path.suffix)


def _pattern(path: Path, holds_all: bool, user: str) -> str:
    """With a wildcard for each part that is named after a memory, a user, a scope or a date."""
    varies = re.compile(rf"\d{{2}}|[0-9a-f]{{8}}|{user}|{FILLER}|^first|^default")
    folders = ["*" if varies.search(part) else part for part in path.parent.parts]
    return "/".join([*folders, path.name if holds_all and not varies.search(path.stem) else f"*{path.suffix}"])
