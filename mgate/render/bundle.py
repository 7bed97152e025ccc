"""The files of a bundle. The same reports give the same bytes on any machine, so `verify` can make them again."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from mgate import __version__
from mgate.protocol.bundle import CHECKSUMS, FORMAT, HASH, HTML, JUNIT, MANIFEST, MARKDOWN, checksum, report_names
from mgate.protocol.canonical import Json, canonical
from mgate.render.html import render_html
from mgate.render.junit import render_junit
from mgate.render.markdown import render_markdown
from mgate.render.view import View

_RENDERERS = {JUNIT: render_junit, HTML: render_html, MARKDOWN: render_markdown}

# The rooms whose code decides what the views say.
_ROOMS = ("audit", "render", "protocol")


def bundle_files(suites: Sequence[Json], view_of: Callable[[Json, str], View] = View) -> dict[str, bytes]:
    names = report_names(len(suites))
    views = [view_of(suite, name) for suite, name in zip(suites, names)]
    texts = {name: render(views) for name, render in _RENDERERS.items()}
    for name, suite in zip(names, suites):
        texts[name] = json.dumps(suite, ensure_ascii=False, separators=(",", ":")) + "\n"
    manifest = {
        "format": FORMAT,
        "mgate": __version__,
        "renderers": _renderers(views),
        "reports": [{"file": name, "digest": suite["digest"]} for name, suite in zip(names, suites)],
        "files": sorted([*texts, MANIFEST]),
    }
    texts[MANIFEST] = json.dumps(manifest, indent=2) + "\n"
    files = {name: text.encode("utf-8", "backslashreplace") for name, text in sorted(texts.items())}
    checksums = "".join(f"{checksum(data)}  {name}\n" for name, data in files.items()).encode("ascii")
    return {**files, CHECKSUMS: checksums, HASH: f"{checksum(checksums)}\n".encode("ascii")}


def _renderers(views: Sequence[View]) -> str:
    """A digest of the code and of the judge's words. A number to raise, once forgotten, would reject honest bundles."""
    package = Path(__file__).parent.parent
    files = [path for room in _ROOMS for path in (package / room).rglob("*") if path.suffix in (".py", ".css")]
    sources = [path.read_bytes() for path in sorted(files, key=Path.as_posix)]
    wording = canonical([view.suite["reports"] for view in views])
    return "sha256:" + checksum(b"\0".join([*sources, wording]).replace(b"\r\n", b"\n"))
