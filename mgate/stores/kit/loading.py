"""Loads the user's code by name, without letting the folder that it lies in stand in for a store's SDK."""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FrameType
from typing import Any

from mgate.adapters.base import SetupError

_USER_FILE = "_mgate_user_"


class _UserFolders:
    """Finds modules in the user's folders, but only for the user's own code, and only if nothing installed has them.

    On `sys.path`, a stray mem0.py there would be run by the first library that tries to import mem0.
    """

    def __init__(self) -> None:
        self.folders: list[str] = []
        self._found: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        frame: FrameType | None = sys._getframe(1)
        while frame and _package_of(frame) in ("importlib", "_frozen_importlib"):
            frame = frame.f_back
        if path is not None or frame is None:
            return None
        asker = _package_of(frame)
        if not (frame.f_globals is globals() or asker.startswith(_USER_FILE) or asker in self._found):
            return None
        spec = PathFinder.find_spec(name, self.folders)
        if spec:
            self._found.add(name)
            if spec.origin is None and spec.submodule_search_locations:
                # A folder with no __init__.py would look for itself on sys.path again.
                spec.submodule_search_locations = list(spec.submodule_search_locations)
        return spec


_USER_FOLDERS = _UserFolders()


def load_adapter(spec: str) -> Any:
    """An adapter's class. A user's own adapter has its folders on the path, as a script of theirs would."""
    source, _, name = spec.rpartition(":")
    if source.startswith("mgate."):
        return _attribute(importlib.import_module(source), source, name)
    return _load(spec, sys.path)


def import_object(spec: str) -> Any:
    """The object that an option names as `package.module:name` or `path/file.py:name`."""
    if _USER_FOLDERS not in sys.meta_path:
        sys.meta_path.append(_USER_FOLDERS)
    return _load(spec, _USER_FOLDERS.folders)


def _load(spec: str, folders: list[str]) -> Any:
    source, _, name = spec.rpartition(":")
    folders.append(os.getcwd())
    if source.endswith(".py"):
        from importlib import util

        path = Path(source).expanduser().resolve()
        if not path.is_file():
            raise SetupError(f"there is no file {source}; check the path")
        # Searched last and loaded under a name of its own, a file called mem0.py does not hide the package mem0.
        folders.append(str(path.parent))
        found = util.spec_from_file_location(f"{_USER_FILE}{path.stem}", path)
        assert found and found.loader
        module = sys.modules[found.name] = util.module_from_spec(found)
        found.loader.exec_module(module)
    elif source:
        module = importlib.import_module(source)
    else:
        raise SetupError(f"{spec!r} is neither package.module:name nor path/file.py:name")
    return _attribute(module, source, name)


def _attribute(module: object, source: str, name: str) -> Any:
    if not hasattr(module, name):
        raise SetupError(f"{source} defines no {name!r}; check the name after the colon")
    return getattr(module, name)


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
