"""The command that replays a report, written so that a shell runs it as it is printed."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence

from mgate.protocol.canonical import Json
from mgate.protocol.configuration import OWN, STUB, Configuration
from mgate.protocol.options import REPLAYED

# In place of what a report does not hold, for the reader to fill in.
REPORT, ADAPTER, VALUE, URL = "REPORT", "YOUR_ADAPTER", "VALUE", "URL"

#: For each kind of model, the flags that give its endpoint and its name.
MODEL_FLAGS = {"chat": ("--model-url", "--model"), "embedding": ("--embeddings-url", "--embeddings-model")}


def replay_command(suite: Json, file: str, check: str = "") -> str:
    """The command that replays `suite`, which is saved as `file`: all of it, or one `layer:name`."""
    return replay_line(file, check, list(recorded_flags(Configuration.of(suite))))


def replay_line(file: str, check: str, flags: Sequence[str]) -> str:
    # What a terminal cannot show cannot be copied from it either. The check's layer replays it too.
    check = check if check.isprintable() else check.partition(":")[0]
    return shlex.join(["mgate", "replay", file_argument(file), *(["--check", check] if check else []), *flags])


def file_argument(file: str) -> str:
    """A file's name as a command takes it, before quoting. A report that came from stdin has none."""
    return REPORT if file in ("", "-") else f"./{file}" if file.startswith("-") else file


def recorded_flags(recorded: Configuration) -> Iterator[str]:
    """What `replay` needs to be told, since it does not take it from a file."""
    if not recorded.is_built_in:
        adapter = str(recorded.subject.get("adapter"))
        # Of a Python adapter, a report has the name of the class alone.
        yield from ("--adapter", f"YOUR_FILE.py:{adapter}" if adapter.isidentifier() else ADAPTER)
    for name, value in recorded.table("options").items():
        if not (recorded.is_built_in and name in REPLAYED):
            # A stranger's report must not get a path, a host or a command into a line that is made to be pasted.
            yield from ("-o", f"{name}={value if re.fullmatch(r'[A-Za-z0-9_,-]*', str(value)) else VALUE}")
    for kind, (url_flag, name_flag) in MODEL_FLAGS.items():
        model = str(recorded.table("models").get(kind, ""))
        if kind == "embedding" and model.endswith(" (local)"):
            yield from ("--embeddings", "local" if "/" in model else "FOLDER")
        elif model not in ("", STUB, OWN):
            yield from (url_flag, URL, name_flag, model)
    if recorded.python_before:
        yield from ("--python-before", "EARLIER_PYTHON")
    if recorded.throwaway:
        yield "--disposable"
    elif recorded.disposable is False:
        yield "--allow-shared-store"
