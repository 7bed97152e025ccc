"""Writing the user's files and folders: whole or not at all."""

from __future__ import annotations

import json
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from mgate.protocol.errors import InputError


def check_writable(path: str, *inputs: str | None, folder: bool = False) -> None:
    """Find out before the work starts that its result can be saved, and that it replaces none of `inputs`."""
    if not path:
        raise InputError("the path to write to is empty; give a name")
    if path == "-":
        raise InputError("cannot write -: it stands for stdin, and never for stdout; give a name")
    if folder:
        with _explained(path):
            _check_folder(path, inputs)
        return
    if os.path.isdir(path) or not os.path.basename(path):
        raise InputError(f"cannot write {path}: it names a folder; give a file name")
    if not os.path.exists(path) or os.path.isfile(path):
        for source in inputs:
            if source and os.path.realpath(source) == os.path.realpath(path):
                raise InputError(f"cannot write {path}: it is also an input; give another name")
        with _explained(path):
            draft = _draft_of(os.path.realpath(path))
            open(draft, "xb").close()
            os.unlink(draft)


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends well. A device or a pipe is written in place."""
    with _explained(path):
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:
                yield device
            return
        target = os.path.realpath(path)
        draft = _draft_of(target)
        try:
            with open(draft, "xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if os.path.exists(target):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            os.replace(draft, target)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)


def write_text(path: str, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode("utf-8", "backslashreplace"))


def write_json(path: str, value: object, *, indent: int | None = None) -> None:
    separators = None if indent else (",", ":")
    write_text(path, json.dumps(value, ensure_ascii=False, indent=indent, separators=separators) + "\n")


def write_folder(path: str, files: dict[str, bytes], replaceable: Callable[[str], list[str]]) -> None:
    """If the folder at `path` holds anything, `replaceable` names the files in it that may go, or raises."""
    with _explained(path):
        target = os.path.realpath(path)
        occupied = os.path.exists(target) and os.listdir(target)
        _replace_folder(target, files, replaceable(path) if occupied else [])


def _check_folder(path: str, inputs: tuple[str | None, ...]) -> None:
    target = os.path.realpath(path)
    if not os.path.exists(target):
        return
    if not os.path.isdir(target):
        raise InputError(f"cannot write {path}: it is a file, and a bundle is a folder; give another name")
    if os.path.samefile(target, os.curdir) or os.path.ismount(target):
        raise InputError(f"cannot write {path}: a bundle takes its folder's place; name a new folder inside this one")
    if any(source and source != "-" and os.path.dirname(os.path.realpath(source)) == target for source in inputs):
        raise InputError(f"cannot write {path}: it holds an input; give another name")


def _replace_folder(target: str, files: dict[str, bytes], old_names: list[str]) -> None:
    """Fill a folder beside `target` and rename it, so that no reader ever meets half of it."""
    draft = _draft_of(target)
    aside = draft.removesuffix(".tmp") + ".old"
    os.mkdir(draft)
    try:
        for name, data in files.items():
            with open(os.path.join(draft, name), "xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        if os.path.exists(target):
            shutil.copymode(target, draft)
            os.rename(target, aside)
        os.rename(draft, target)
    except BaseException:
        if os.path.exists(aside) and not os.path.exists(target):
            os.rename(aside, target)
        shutil.rmtree(draft, ignore_errors=True)
        raise
    # By name, so that a file put there meanwhile is not lost.
    with suppress(OSError):
        for name in old_names:
            os.unlink(os.path.join(aside, name))
        os.rmdir(aside)


def _draft_of(target: str) -> str:
    return os.path.join(os.path.dirname(target), f".mgate-{os.urandom(6).hex()}.tmp")


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"cannot write {path}: its folder does not exist; create it or give another path") from None
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
