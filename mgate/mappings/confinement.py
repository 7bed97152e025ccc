"""Tests a mapping's word that its server is `disposable`, which may be left over from a template."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from mgate.adapters.base import Refused, SetupError
from mgate.mappings.caller import FIRST_USER
from mgate.mappings.rows import files_holding
from mgate.mappings.templates import placeholders
from mgate.stores.kit.web import ServerError

if TYPE_CHECKING:
    from mgate.mappings.adapter import MappedAdapter

_KEY = "sandbox label"
# File times are coarser than the clock.
_SLACK_SECONDS = 2


def check_confined(adapter: MappedAdapter) -> None:
    """Writes one fact under a scratch `{dir}`, then opens the adapter on its own folder and looks for the fact.

    Raises:
        SetupError: the fact was kept outside the scratch folder. Nothing has been erased.
    """
    mapping, scratch = adapter.mapping, adapter.workdir / "scratch"
    marker, began = f"Mg{os.urandom(5).hex()}", time.time() - _SLACK_SECONDS
    text, is_store, written = f"My {_KEY} is {marker}.", "add" in mapping.calls, False
    try:
        adapter.open(scratch)
        # A write that fails is for the gates to report.
        with suppress(Refused, ServerError):
            if is_store:
                adapter.add([{"role": "user", "content": text}], user_id=FIRST_USER)
            else:
                adapter.say(text, user_id=FIRST_USER, session_id=FIRST_USER)
            written = True
        adapter.close()
        left_a_file = any(path.is_file() for path in scratch.glob("*/**/*"))
    finally:
        adapter.close()
        shutil.rmtree(scratch, ignore_errors=True)
    for place in adapter.launcher.named_places():
        for path in files_holding(place, marker, began):
            raise _elsewhere(f"a test memory was written to {path}")
    is_given_dir = "dir" in placeholders([mapping.command, mapping.args, mapping.env, mapping.cwd])
    if written and adapter.durable and not (left_a_file or is_given_dir or "command" in adapter.options):
        raise _elsewhere("it is never given {dir}, and a test memory left no file under its HOME")
    adapter.open(adapter.workdir)
    with suppress(Refused, ServerError):
        if is_store and any(marker in hit["text"] for hit in adapter.retrieve(_KEY, user_id=FIRST_USER, limit=50)):
            raise _elsewhere("a server on a new {dir} served a test memory that was written under another")


def _elsewhere(sign: str) -> SetupError:
    return SetupError(
        f'it says "disposable": true, but the server keeps its data elsewhere: {sign}. Nothing was erased, and that '
        f"memory, of the user {FIRST_USER}, is still there. Give the server {{dir}} for its data"
    )
