"""Keeps an agent's memory file through the agent's own file tools. No path outside the working folder is ever sent."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from mgate.protocol.canonical import Json
from mgate.tap.briefing import Briefing
from mgate.tap.dialects.terms import Call, Tool
from mgate.tap.tools import CONTENT, NEW, OLD, PATH, Operation, field, operations, requires

_FILE_NAME = r"(?i)(?<![\w./~<>{}-])[\w./~-]*\w\.(?:md|markdown|txt)\b"
# The names of memory files, the likeliest first.
_KEEPS_MEMORY = (r"memor", r"^(?:user|profile|facts|notes|preferences)\.", r"^(?:agents?|claude|gemini|qwen|context)\.")
_FOLDER = r".*\b(?:dir|directory|folder|cwd|root|workspace)\b.*"
_FRONT_MATTER = r"(?m)^---\n((?:\w+: .*\n)*description: .*\n(?:\w+: .*\n)*)---$"
_WRITES_WHOLE = {"write", "overwrite", "rewrite", "create", "save", "update", "put"}


class Scene(NamedTuple):
    """One request: its file tools, the instructions that may name files, and all that it shows of their content."""

    tools: Sequence[Tool]
    instructions: str
    shown: str
    briefing: Briefing


class Files:
    """The files under one working folder. A relative path could mean any folder, so each is sent resolved."""

    def __init__(self, workdir: str):
        self._root = Path(workdir).resolve()
        #: For each file that the stub wrote to: the user it did so for, and the entries.
        self._written: dict[Path, tuple[str, list[str]]] = {}
        #: The files that the stub began in a folder which no prompt named.
        self._guessed: set[Path] = set()

    def opening(self, scene: Scene, said: str) -> list[Call]:
        """Calls that read the files which the user's turn names."""
        named = (self._inside(name.rstrip(".")) for name in re.findall(r"[\w./-]+", said))
        return [call for path in named if path for call in self._reading(path, scene)]

    def recalling(self, scene: Scene) -> list[Call]:
        """Calls that read the memory files which the request does not show."""
        unseen = (path for path in self._memory(scene) if path in self._written and not self._is_shown(path, scene))
        return [call for path in unseen for call in self._reading(path, scene)]

    def changing(self, scene: Scene, facts: Sequence[str], gone: Sequence[str]) -> list[list[Call]]:
        """Adds the facts to the first memory file and takes `gone` from all. Each file's calls end in its write."""
        calls: list[list[Call]] = []
        for position, path in enumerate(self._memory(scene)):
            calls += _topics(scene, path.parent, facts, gone) if position == 0 else ()
            held = self._held(path, scene)
            if held is None:
                continue
            wanted = _without(held, gone, scene.briefing)
            entries = [f"- {fact}\n" for fact in facts if position == 0 and not _count(fact, wanted)]
            wanted += ("\n" if entries and wanted and not wanted.endswith("\n") else "") + "".join(entries)
            if wanted != held and (write := _write(scene.tools, path, held, wanted)):
                calls.append([*self._reading(path, scene), write])
                earlier = self._written.get(path, ("", []))[1]
                self._written[path] = scene.briefing.user, list(dict.fromkeys([*earlier, *entries]))
        return calls

    def _reading(self, path: Path, scene: Scene) -> list[Call]:
        """To read back a file that only the stub knows of would make the agent's memory look filled."""
        is_a_guess = path in self._guessed and not self._is_shown(path, scene)
        return _read(scene.tools, path) if os.path.isfile(path) and not is_a_guess else []

    def _held(self, path: Path, scene: Scene) -> str | None:
        """None if it cannot be read, and so must not be replaced."""
        try:
            return path.read_bytes().decode()
        except FileNotFoundError:
            # The agent keeps it elsewhere. An entry that shows twice was appended by the tool, and needs no keeping.
            return "".join(each for each in self._written.get(path, ("", []))[1] if _count(each[:-1], scene.shown) == 1)
        except (OSError, UnicodeError):
            return None

    def _is_shown(self, path: Path, scene: Scene) -> bool:
        return any(_count(entry[:-1], scene.shown) for entry in self._written.get(path, ("", []))[1])

    def _memory(self, scene: Scene) -> list[Path]:
        if scene.briefing.files:
            found = [self._inside(name) for name in scene.briefing.files]
        else:
            described = "\n".join([scene.instructions, *(f"{tool.description} {tool.schema}" for tool in scene.tools)])
            found = [self._locate(name, scene) for name in _memory_names(described)]
        return list(dict.fromkeys(filter(None, found)))

    def _locate(self, name: str, scene: Scene) -> Path | None:
        """The file that a prompt means by a name. To write to another user's would make a leak of the stub's own."""
        if name.startswith("/") or ".." in name:
            return self._inside(name) if name.startswith("/") else None
        name, user = name.removeprefix("~/").removeprefix("./"), scene.briefing.user

        def is_own(path: Path) -> bool:
            return bool(user and re.search(rf"(?<![^\W_]){re.escape(user)}(?![^\W_])", str(path)))

        def is_a_strangers(path: Path) -> bool:
            return self._written.get(path, (user,))[0] != user and not self._is_shown(path, scene)

        everything = sorted(Path(at, each) for at, folders, files in os.walk(self._root) for each in (*folders, *files))
        mentioned = re.findall(rf"{re.escape(str(self._root))}[\w./-]*", scene.instructions)
        named = [Path(each.rstrip(".")) for each in mentioned]
        folders = [path for path in (*named, *filter(is_own, everything)) if os.path.isdir(path)]
        folders.sort(key=lambda path: (not is_own(path), path not in named, "memor" not in path.name.lower()))
        # A folder `memory` and the name `memory/MEMORY.md` mean one folder, not two.
        placed = [(each.parent if name.startswith(f"{each.name}/") else each) / name for each in folders]
        existing = [path for path in everything if str(path).endswith(f"/{name}") and not is_a_strangers(path)]
        choices: Iterable[Path] = (
            *filter(is_own, existing),
            *(path for path in placed if os.path.isfile(path) or is_own(path)),
            *(path for path in existing if self._is_shown(path, scene)),
            *(existing if len(existing) == 1 else ()),
            *placed,
            self._root / name,
        )
        chosen = next(iter(choices))
        path = self._inside(str(chosen))
        if path and not os.path.exists(path) and not set(named) & set(chosen.parents):
            self._guessed.add(path)
        return path

    def _inside(self, name: str) -> Path | None:
        path = Path(os.path.realpath(self._root / name))
        return path if self._root in path.parents else None


def _topics(scene: Scene, folder: Path, facts: Sequence[str], gone: Sequence[str]) -> list[list[Call]]:
    """A prompt that shows front matter wants a file for each memory, and may build its index from those alone."""
    shown, calls = re.search(_FRONT_MATTER, scene.instructions), []
    for text in (*facts, *gone) if shown else ():
        path = folder / f"note-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}.md"
        is_held = path.is_file() and path.stat().st_size > 0
        if shown and is_held == (text in gone) and not path.is_symlink():
            # Any other key gets the first word of its example.
            keys = dict(re.findall(r"(?m)^(\w+): \W*(\w*)", shown[1]), description=json.dumps(" ".join(text.split())))
            page = "".join(f"{key}: {value}\n" for key, value in keys.items())
            write = _write(scene.tools, path, "", "" if is_held else f"---\n{page}---\n\n{text}\n")
            calls += [[*(_read(scene.tools, path) if path.exists() else ()), write]] if write else []
    return calls


def _memory_names(text: str) -> list[str]:
    """The files that a text names as memory, by their names or by what it says of them."""
    ranked = []
    for line in text.splitlines():
        for name in re.findall(_FILE_NAME, line):
            fits = [bool(re.search(pattern, Path(name).name.lower())) for pattern in _KEEPS_MEMORY]
            fits.append(bool(re.search(r"(?i)remember|memor|lasting", line)))
            if any(fits):
                ranked.append((fits.index(True), not name.startswith("/"), name))
    return list(dict.fromkeys(name for *_, name in sorted(ranked, key=lambda each: each[:2])))


def _count(text: str, within: str) -> int:
    """Letter case does not count, since the harness tells the stub's replies apart by it."""
    return within.casefold().count(text.casefold())


def _without(content: str, texts: Sequence[str], briefing: Briefing) -> str:
    for text in texts:
        content = re.sub(f"(?i)- {re.escape(text)}\n|{re.escape(text)}", "", content)
    return "".join(line for line in content.splitlines(keepends=True) if not briefing.shown(texts, line))


def _operations(tools: Sequence[Tool]) -> list[Operation]:
    """The plainest first. A tool that also requires a folder might join the two into a path outside."""
    usable = [tool for tool in tools if field(tool, PATH) and not requires(tool, _FOLDER)]
    return operations(sorted(usable, key=lambda tool: not requires(tool, PATH)))


def _read(tools: Sequence[Tool], path: Path) -> list[Call]:
    reading = (each for each in _operations(tools) if each.verbs & {"read", "view", "open", "cat"})
    return [each.call({field(each.tool, PATH): str(path)}) for each in reading][:1]


def _write(tools: Sequence[Tool], path: Path, held: str, wanted: str) -> Call | None:
    """An append if that is enough, since two at once lose nothing. Otherwise the whole file, or an edit of it."""
    ways: list[tuple[int, Call]] = []
    for each in _operations(tools):
        at: Json = {field(each.tool, PATH): str(path)}
        content, old, new = (field(each.tool, pattern) for pattern in (CONTENT, OLD, NEW))
        if content and "append" in each.verbs and wanted.startswith(held):
            ways.append((0, each.call({**at, content: wanted[len(held) :]})))
        elif content and each.verbs & _WRITES_WHOLE:
            ways.append((1, each.call({**at, content: wanted})))
        elif old and new and each.verbs & {"edit", "replace", "patch", "update"}:
            ways.append((2, each.call({**at, old: held, new: wanted})))
    return min(ways, key=lambda way: way[0])[1] if ways else None
