"""Reading the user's files, within a limit on size. Every error names the file."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BytesIO
from typing import Any

from mgate.protocol.decode import MAX_REPORT_BYTES, MIB, decode_text, parse_json
from mgate.protocol.errors import InputError

__all__ = ["MAX_DOCUMENT_BYTES", "MAX_REPORT_BYTES", "MIB", "naming", "read_json", "read_text"]

# Scenarios, pages of claims and other files that people write.
MAX_DOCUMENT_BYTES = 16 * MIB
_GZIP = b"\x1f\x8b"


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Put the file's name in front of any InputError raised inside, and turn an OSError into one."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}; check the path") from None


def read_text(path: str, limit: int = MAX_DOCUMENT_BYTES) -> str:
    """The text of a file, or of stdin for `-`. It may be gzipped."""
    with naming(path):
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            data = _up_to(limit, file)
        return decode_text(_unzipped(data, limit) if data.startswith(_GZIP) else data)


def _up_to(limit: int, file: BufferedIOBase) -> bytes:
    chunks: list[bytes] = []
    while chunk := file.read(MIB):
        chunks.append(chunk)
        if len(chunks) * MIB > limit:
            raise InputError(f"it is larger than the limit of {limit // MIB} MiB")
    return b"".join(chunks)


def _unzipped(data: bytes, limit: int) -> bytes:
    try:
        return _up_to(limit, gzip.GzipFile(fileobj=BytesIO(data)))
    except (OSError, EOFError, zlib.error):
        raise InputError("it is a damaged gzip file") from None


def read_json(path: str, limit: int = MAX_DOCUMENT_BYTES) -> Any:
    text = read_text(path, limit)
    with naming(path):
        return parse_json(text)
