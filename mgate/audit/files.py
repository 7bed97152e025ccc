"""Reads the files of an audit."""

from __future__ import annotations

import gc
import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from mgate.audit.examination import Examination
from mgate.audit.export import Export, read_authorities
from mgate.audit.facts import SCORED_FIELDS
from mgate.audit.fields import FieldMap
from mgate.audit.signatures import parse_keys
from mgate.protocol.errors import InputError
from mgate.reading import MIB, naming, read_json


def examine(
    export: str,
    fields: FieldMap,
    *,
    authorities: str | None = None,
    previous: str | None = None,
    keys: str | None = None,
) -> Examination:
    """Audit the files at these paths. One of them may be `-`, for stdin."""
    if (export, authorities, previous, keys).count("-") > 1:
        raise InputError("only one file can be read from stdin")
    secrets = granted = old = None
    if keys is not None:
        document = read_json(keys)
        with naming(keys):
            secrets = parse_keys(document)
    if authorities is not None:
        with _opened(authorities) as file:
            granted = read_authorities(file)
    with _collector_paused():
        with _opened(export) as file:
            current = Export(file, fields, keys=secrets, compared=previous is not None)
            current.check_map()
        if previous is not None:
            with _opened(previous) as file:
                old = Export(file, fields, keys=None, compared=True)
                # An older export may lack a mapped field, but without its ids nothing could be compared.
                old.check_map("fact_id")
        return Examination(current, granted, old, len(secrets or ()))


def notes(examination: Examination) -> Iterator[str]:
    """What was read as the format says, but may not be what its author meant."""
    export, authorities = examination.export, examination.authorities
    absent = [field for field in SCORED_FIELDS if field in export.absent and field != "overwrite_of"]
    if absent:
        yield f"no fact has {', '.join(absent)}; for a field that has another name, add --map FIELD=PATH"
    if not authorities.of:
        yield "no agent has an authority, so every permanent write is denied; list them with --authorities FILE"
    if authorities is not export.authorities and export.authorities.entries:
        yield "--authorities took the place of the authorities in the export"
    if authorities.repeated:
        yield f"the authorities list {authorities.repeated[0][:60]!r} more than once; an agent's last entry holds"
    if authorities.unnamed:
        yield f"authority record {authorities.unnamed[0]} has no agent_id; such records grant nothing"


def digest_of_file(path: str) -> str:
    digest = hashlib.sha256()
    with _opened(path) as file:
        while data := file.read(MIB):
            digest.update(data)
    return "sha256:" + digest.hexdigest()


@contextmanager
def _opened(path: str) -> Iterator[BinaryIO]:
    if path == "-" and sys.stdin is None:
        raise InputError("stdin is closed")
    source = sys.stdin.fileno() if path == "-" else path
    with naming("stdin" if path == "-" else path), open(source, "rb", closefd=path != "-") as file:
        yield file


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Records form no cycles, and the collector would walk the growing columns again and again to learn that."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
