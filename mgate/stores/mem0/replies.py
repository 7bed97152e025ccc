"""What the stub model answers to mem0 1.x, which asks first for the facts and then what to do with each."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from typing import Any

# The second prompt shows the nearest memories on one line, as a Python list.
_KNOWN = re.compile(r"^ *(\[\{'id': '0', 'text': .*\}\])$", re.MULTILINE)


def for_version_1(
    request: dict[str, Any], facts: list[str], replaces: Sequence[str], *, repeats: bool = False
) -> dict[str, Any]:
    """A new fact updates a memory that it replaces. mem0 must have shown that memory, or there is no id to name.

    A fact that mem0 shows as known is added again only with `repeats`.
    """
    if len(request["messages"]) > 1:
        return {"facts": facts}
    shown = _KNOWN.search(request["messages"][0]["content"])
    known = ast.literal_eval(shown[1]) if shown else []
    outdated = [memory for memory in known if memory["text"] in replaces and memory["text"] not in facts]
    changes = []
    for fact in facts:
        if not repeats and any(memory["text"] == fact for memory in known):
            continue
        if outdated:
            old = outdated.pop(0)
            changes.append({"id": old["id"], "text": fact, "event": "UPDATE", "old_memory": old["text"]})
        else:
            changes.append({"id": "new", "text": fact, "event": "ADD"})
    return {"memory": changes + [{**memory, "event": "DELETE"} for memory in outdated]}
