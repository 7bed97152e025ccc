"""Checks a bundle: a flat folder, the checksums of its files, and the hash of those checksums.

`read_bundle` establishes integrity, of ours and of MemoryProof's alike. Whoever changes a file can also recompute the
checksums, so the reports in one of ours are then verified, and `check_views` holds its rendered files to them.
"""

from __future__ import annotations

import json
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Callable, NamedTuple

from mgate.protocol.bundle import CHECKSUMS, FORMAT, HASH, MANIFEST, VIEWS, checksum, report_names
from mgate.protocol.canonical import Json
from mgate.protocol.decode import decode_text, parse_json
from mgate.protocol.errors import InputError, ProtocolError
from mgate.protocol.rules import require
from mgate.protocol.shape import Record, check_shape
from mgate.reading import MIB, naming
from mgate.verify.suite import verified_report

MAX_FILES = 64
MAX_BYTES = 256 * MIB
MAX_INDEX_BYTES = MIB
MAX_REPORTS = MAX_FILES - len((MANIFEST, CHECKSUMS, HASH, *VIEWS))

_FIRST_RELEASE = (1, 0, 0)
_OURS = Record(
    {"format": str, "mgate": str, "renderers": str, "reports": [Record({"file": str, "digest": str})], "files": [str]}
)
_MEMORYPROOF_FORMATS = ("memoryproof.bundle/v1", "forgetproof.bundle/v1alpha1")
_MEMORYPROOF = Record(
    {
        **dict.fromkeys(("format", "run_id", "scenario_hash", "adapter", "backend", "protocol"), str),
        "created_at_ms": int,
        "files": [str],
    },
    extensible=True,
)
_LINE = re.compile(r"([0-9a-f]{64})  (.+)")
_WINDOWS = (
    "its line endings were changed to CRLF, as Git does on Windows; "
    "mark the folder's files -text in .gitattributes and check it out again"
)


class Bundle(NamedTuple):
    """A folder whose files are the ones that its checksums list."""

    folder: str
    manifest: Json
    files: dict[str, bytes]
    hash: str

    @property
    def is_ours(self) -> bool:
        return bool(self.manifest["format"] == FORMAT)

    @property
    def report_paths(self) -> list[str]:
        listed = self.manifest["reports"] if self.is_ours else ()
        return [os.path.join(self.folder, report["file"]) for report in listed]


class Views(NamedTuple):
    """Sentences on a bundle's rendered files. With any that is `unchecked`, `verify` exits 4."""

    established: Sequence[str] = ()
    unchecked: Sequence[str] = ()
    not_established: Sequence[str] = ()


def read_bundle(folder: str) -> Bundle:
    """Nothing outside `folder` is opened: names come from its listing, never from its content.

    Raises:
        InputError: it is no bundle, is of an unknown format, or is over a limit.
        ProtocolError: it is not what was written.
    """
    with naming(folder):
        files = _read_files(folder)
        for name in (CHECKSUMS, HASH, MANIFEST):
            require(name in files, f"{name} is missing")
        for name in (CHECKSUMS, HASH):
            require(
                json.detect_encoding(files[name]) == "utf-8", f"{name} was changed: it was saved in another encoding"
            )
        # MemoryProof tolerates CRLF in these two files. Ours are held to their exact bytes below.
        text = re.sub(rb"\r?\n|(?<=[^\n])\Z", b"\n", files[CHECKSUMS])
        listed, digest = _parse_checksums(text), checksum(text)
        require(files[HASH].strip() == digest.encode(), f"{HASH} is not the SHA-256 of {CHECKSUMS}: one was changed")
        for name in listed:
            require(name in files, f"{_quoted(name)} is listed in {CHECKSUMS}, but is missing")
        for name in sorted(files.keys() - {CHECKSUMS, HASH}):
            require(name in listed, f"{_quoted(name)} is not listed in {CHECKSUMS}, so it is no part of the bundle")
        for name, expected in listed.items():
            if checksum(files[name]) != expected:
                raise ProtocolError(f"{_quoted(name)} was changed: {_how_changed(files[name], expected)}")
        bundle = Bundle(folder, _parse_manifest(files[MANIFEST]), files, digest)
        require(set(bundle.manifest["files"]) == set(listed), f"{MANIFEST} and {CHECKSUMS} list different files")
        if bundle.is_ours:
            _check_layout(bundle, listed)
        else:
            # Or a new manifest would be enough to get one of ours past every check but this first one.
            held = not {"report.json", "report-1.json"}.isdisjoint(files)
            require(not held, f"it holds an mgate report, yet {MANIFEST} calls it a MemoryProof bundle")
        return bundle


def check_views(bundle: Bundle, build: Callable[[Sequence[Json]], dict[str, bytes]]) -> Views:
    """Hold the rendered files of one of our bundles to its reports. `build` gives the bundle that we would write.

    Raises:
        ProtocolError: a report does not verify, or a file is not a rendering of the reports.
    """
    manifest, named = bundle.manifest, ", ".join(VIEWS)
    for report in manifest["reports"]:
        # The one thing that every release puts in every view.
        for name in VIEWS:
            shown = report["digest"].encode("utf-8", "replace") in bundle.files[name]
            require(shown, f"{name} was not made from {report['file']}: it does not give that report's digest")
    try:
        names = [report["file"] for report in manifest["reports"]]
        suites = [verified_report(parse_json(bundle.files[name]), name) for name in names]
    except InputError:
        return Views(unchecked=[f"{named} were not compared with a report that cannot be verified in full."])
    for report, suite in zip(manifest["reports"], suites):
        require(suite["digest"] == report["digest"], f"{report['file']} is not the report that {MANIFEST} names")
    again = build(suites)
    different = [name for name in VIEWS if bundle.files[name] != again[name]]
    if not different:
        return Views(established=[f"Rendered again, {named} come out the same, byte for byte."])
    ours, named = _parse_manifest(again[MANIFEST]), ", ".join(different)
    require(
        manifest["renderers"] != ours["renderers"],
        f"{named}: not what the report renders to, so changed after the bundle was written",
    )
    advice = "may not say what the report says; to be sure, render it yourself with mgate report."
    # The manifest is not sealed, so its word on the release counts only as far as the reports bear it out.
    sealed_by = [_release(suite["reports"][0]["subject"].get("extra", {}).get("mgate")) for suite in suites]
    if max(sealed_by) <= _release(manifest["mgate"]) < _release(ours["mgate"]):
        return Views(not_established=[f"{named}: rendered by the earlier mgate {manifest['mgate']}, and {advice}"])
    return Views(unchecked=[f"{named}: rendered by code unknown here (mgate {manifest['mgate'][:40]}), and {advice}"])


def _read_files(folder: str) -> dict[str, bytes]:
    if not any(os.path.lexists(os.path.join(folder, name)) for name in (CHECKSUMS, HASH)):
        os.scandir(folder).close()
        raise InputError(f"it is a folder with no {CHECKSUMS}, so it is no bundle; give a bundle or a report file")
    with os.scandir(folder) as listing:
        entries = sorted(islice(listing, MAX_FILES + 1), key=lambda entry: entry.name)
    if len(entries) > MAX_FILES:
        raise InputError(f"it holds more than the limit of {MAX_FILES} files")
    sizes = {}
    for entry in entries:
        found = entry.stat(follow_symlinks=False)
        kind = "a link" if entry.is_symlink() else "a folder" if entry.is_dir() else "a special file"
        require(stat.S_ISREG(found.st_mode), f"{_quoted(entry.name)} is {kind}, and a bundle holds plain files only")
        if entry.name in (MANIFEST, CHECKSUMS, HASH) and found.st_size > MAX_INDEX_BYTES:
            raise InputError(f"{entry.name} is larger than the limit of {MAX_INDEX_BYTES // MIB} MiB")
        sizes[entry.name] = found.st_size
    if sum(sizes.values()) > MAX_BYTES:
        raise InputError(f"its files are larger than the limit of {MAX_BYTES // MIB} MiB in all")
    return {name: _read(folder, name, size) for name, size in sizes.items()}


def _read(folder: str, name: str, size: int) -> bytes:
    """The flags and the size keep a file that was swapped since the listing from leading elsewhere, or hanging."""
    extra = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    try:
        with open(os.path.join(folder, name), "rb", opener=lambda path, flags: os.open(path, flags | extra)) as file:
            return file.read(size + 1) or b""
    except OSError as error:
        raise InputError(f"cannot read {_quoted(name)}: {error.strerror}") from None


def _parse_checksums(text: bytes) -> dict[str, str]:
    listed: dict[str, str] = {}
    for number, line in enumerate(text.decode("utf-8", "replace").split("\n")[:-1], 1):
        found = _LINE.fullmatch(line)
        if not found:
            raise ProtocolError(f"line {number} of {CHECKSUMS} is not a lower-case SHA-256, two spaces and a name")
        digest, name = found.groups()
        plain = name not in (".", "..") and not re.search(r"[/\\:]", name)
        require(plain, f"{CHECKSUMS} lists the path {_quoted(name)}, and may name only files in the folder itself")
        require(name not in listed, f"{CHECKSUMS} lists {_quoted(name)} twice")
        listed[name] = digest
    return listed


def _how_changed(data: bytes, expected: str) -> str:
    """Name the cause where undoing what Git or an editor does brings the checksum back."""
    return next((cause for cause, was in _undone(data) if checksum(was) == expected), "it does not match its checksum")


def _undone(data: bytes) -> Iterator[tuple[str, bytes]]:
    yield _WINDOWS, data.replace(b"\r\n", b"\n")
    for was in (data.rstrip(), data.rstrip() + b"\n"):
        yield "white space at its end was added or removed, as an editor does; get the original", was
    with suppress(InputError):
        was = decode_text(data).encode("utf-8").replace(b"\r\n", b"\n")
        yield "it was saved in another encoding, or with a byte order mark; get the original", was


def _parse_manifest(data: bytes) -> Json:
    with naming(MANIFEST):
        manifest = parse_json(data)
        check_shape(manifest, Record({"format": str}, extensible=True))
        if manifest["format"] not in (FORMAT, *_MEMORYPROOF_FORMATS):
            known = f"this mgate reads {FORMAT} and {_MEMORYPROOF_FORMATS[0]}"
            raise InputError(f"its format is {_quoted(manifest['format'])}, and {known}; try a newer one")
        check_shape(manifest, _OURS if manifest["format"] == FORMAT else _MEMORYPROOF)
    return dict(manifest)


def _check_layout(bundle: Bundle, listed: dict[str, str]) -> None:
    manifest = bundle.manifest
    exact = "".join(f"{listed[name]}  {name}\n" for name in sorted(listed))
    for name, text in ((CHECKSUMS, exact), (HASH, bundle.hash + "\n")):
        cause = _WINDOWS if b"\r\n" in bundle.files[name] else "its order or its white space is not as mgate writes it"
        require(bundle.files[name] == text.encode("utf-8"), f"{name} was changed: {cause}")
    reports = [report["file"] for report in manifest["reports"]]
    expected = report_names(len(reports))
    require(reports == expected, f"{MANIFEST} should name the reports {', '.join(expected[:3])}")
    odd = sorted(listed.keys() ^ {MANIFEST, *VIEWS, *reports})
    if odd:
        raise ProtocolError(f"{_quoted(odd[0])} is {'no part of a bundle' if odd[0] in listed else 'missing'}")
    real = _release(manifest["mgate"]) >= _FIRST_RELEASE
    require(real, f"{MANIFEST} names mgate {_quoted(manifest['mgate'])}, and no such release wrote bundles")


def _release(version: object) -> tuple[int, ...]:
    """The three numbers that start a version; none for anything else, which sorts before every release."""
    found = re.match(r"([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})", version) if isinstance(version, str) else None
    return tuple(map(int, found.groups())) if found else ()


def _quoted(name: str) -> str:
    return repr(name[:80])
