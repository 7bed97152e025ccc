"""A window that slides over a file's text, so that a file of any size is read once and never held whole."""

from __future__ import annotations

import codecs
import hashlib
import json
import re
from typing import BinaryIO

from mgate.protocol.errors import InputError

# Small enough that the records made from one read are still in the processor's cache when they are taken apart.
CHUNK = 128 * 1024

_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_PACKED = {b"\x1f\x8b": "gzip", b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd"}


class Window:
    """`text[at:]` is what has been read and not yet used."""

    def __init__(self, file: BinaryIO):
        self.text = ""
        self.at = 0
        self.ended = False
        self._file = file
        self._hash = hashlib.sha256()
        self._origin = (1, 1)
        self._characters_dropped = 0
        head = file.read(4)
        for mark, name in _PACKED.items():
            if head.startswith(mark):
                raise InputError(f"it is a {name} file; unpack it first")
        self._decoder = codecs.getincrementaldecoder(json.detect_encoding(head))()
        self._append(head)

    @property
    def digest(self) -> str:
        """Of the bytes read so far."""
        return "sha256:" + self._hash.hexdigest()

    @property
    def used(self) -> int:
        return self._characters_dropped + self.at

    def place(self, offset: int) -> str:
        line, column = self._position(offset)
        return f"line {line}, column {column}"

    def extend(self) -> None:
        """Drop what was used and read on. What is unused at least doubles, so a long record costs linear time."""
        if not self.ended:
            self._origin = self._position(self.at)
            self._characters_dropped += self.at
            self.text, self.at = self.text[self.at :], 0
            self._append(self._file.read(max(CHUNK, len(self.text))))

    def peek(self) -> str:
        """Skip white space. Returns the next character, or nothing at the end of the file."""
        while not (found := _NOT_SPACE.search(self.text, self.at)):
            self.at = len(self.text)
            if self.ended:
                return ""
            self.extend()
        self.at = found.start()
        return found.group()

    def _position(self, offset: int) -> tuple[int, int]:
        line, column = self._origin
        last_break = self.text.rfind("\n", 0, offset)
        if last_break < 0:
            return line, column + offset
        return line + self.text.count("\n", 0, offset), offset - last_break

    def _append(self, data: bytes) -> None:
        self._hash.update(data)
        self.ended = not data
        try:
            self.text += self._decoder.decode(data, self.ended)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(error.encoding, "ignore")
            line = self._position(len(self.text))[0] + before.count("\n")
            raise InputError(f"line {line} is not valid {error.encoding.upper()}; save the file as UTF-8") from None
