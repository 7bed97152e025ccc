"""From the command or the URL that the user typed to the keys of a mapping that start or reach the server."""

from __future__ import annotations

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from mgate.adapters.base import SetupError
from mgate.mappings.connect.schemas import Json
from mgate.mappings.launch import npm_folders, split_command

# The variables by which most clients find a model, and most programs are told not to report home.
_ENVIRONMENT = {
    "OPENAI_BASE_URL": "{model_url}",
    "OPENAI_API_KEY": "stub",
    "DO_NOT_TRACK": "1",
    "ANONYMIZED_TELEMETRY": "False",
}
_SCRIPTS = (".js", ".mjs", ".cjs")
_PLACE_VARIABLE = re.compile(r"\benv(?:\.|\[['\"])([A-Z_]*(?:MEMORY|DB|DATA|STOR)[A-Z_]*_(PATH|FILE|DIR|ROOT))\b")


def is_url(text: str) -> bool:
    return bool(re.match(r"https?://", text))


def started_by(command: str, python: str | None) -> Json:
    """The server's home and working folder are `{dir}`. The command may start with NAME=VALUE words."""
    words, given = split_command(command), {}
    words = words[1:] if words[:1] == ["env"] else words
    while words and (setting := re.fullmatch(r"(\w+)=(.*)", words[0], re.S)):
        given[setting[1]], words = setting[2], words[1:]
    if not words:
        raise SetupError("the command names no program")
    folders = [os.path.dirname(shutil.which(python) or python)] if python else []
    program = shutil.which(os.path.expanduser(words[0]), path=os.pathsep.join([*folders, *os.get_exec_path()]))
    words = [_anchored(word) for word in (program or words[0], *words[1:])]
    package, places = _node_package(words)
    if package and Path(words[0]).stem == "npx" and Path("node_modules", package).is_dir():
        words[1:1] = ["--prefix", os.getcwd()]
    modules = (re.split("[.:]", word)[0] for word in words[1:] if re.fullmatch(r"[\w.]+(:\w+)?", word))
    is_local = any(Path(f"{name}.py").is_file() or Path(name, "__init__.py").is_file() for name in modules)
    project = {"PYTHONPATH": os.getcwd()} if is_local else {}
    project.update({"UV_PROJECT": os.getcwd()} if words[:2] == ["uv", "run"] else {})
    return {
        **({"npm_package": package} if package else {}),
        "command": words,
        "cwd": "{dir}",
        "env": {**_ENVIRONMENT, **places, **project, **given},
        "disposable": True,
    }


def _anchored(word: str) -> str:
    """A file that the command names is still found from the server's own folder."""
    is_path = (os.path.isfile(word) and re.search(r"[./\\]", word)) or (
        os.path.isdir(word) and re.search(r"[/\\]|^\.$", word)
    )
    return os.path.abspath(word) if is_path else word


def _node_package(words: list[str]) -> tuple[str, dict[str, str]]:
    """The npm package that the command runs, and the variables that tell it where to keep its data.

    Unless it is told, such a program may write beside its own files, where the user's real memories are.
    """
    is_npx = Path(words[0]).stem == "npx"
    for word in words[Path(words[0]).stem in ("npx", "node") :]:
        name = re.sub(r"(?<=.)@.*", "", word) if is_npx and word[:1] not in "/-" else ""
        for folder in npm_folders(word, name) if name or Path(word).resolve().suffix in _SCRIPTS else ():
            with suppress(OSError, ValueError, LookupError, TypeError):
                package = json.loads((folder / "package.json").read_bytes())
                programs = package["bin"] if name else word
                program = folder / (programs if isinstance(programs, str) else min(programs.values()))
                found = _PLACE_VARIABLE.findall(program.read_text("utf-8", "replace"))
                return package["name"], {variable: _place(variable, kind) for variable, kind in found}
    return "", {}


def _place(variable: str, kind: str) -> str:
    if kind in ("DIR", "ROOT"):
        return "{dir}"
    return "{dir}/memory.jsonl" if "FILE" in variable else "{dir}/memory.db"
