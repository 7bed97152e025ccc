"""Holds the table of calls on a store's page to the store's public API, and to its adapter's ways.

The table stands under the heading "## Calls". A row has the store's calls, each in backticks, and then the way that
tests them or the reason that none does. A call is named bare or as `Class.call`.
"""

import json
import re
import subprocess

from support import ROOT

_LIST_CALLS = """
import importlib, inspect, json, sys

calls = {}
for spec in sys.argv[1:]:
    module, name = spec.split(":")
    owner = getattr(importlib.import_module(module), name)
    # What a class inherits from another library, such as pydantic, is not the store's.
    own = [base for base in owner.__mro__ if base.__module__.partition(".")[0] == module.partition(".")[0]]
    members = [member for base in own for member in vars(base).items() if not member[0].startswith("_")]
    calls[name] = sorted({key for key, value in members if inspect.isfunction(getattr(value, "__func__", value))})
print(json.dumps(calls))
"""


def named_calls(page):
    """All that the table of docs/stores/PAGE.md has in backticks, less any arguments."""
    text = (ROOT / "docs" / "stores" / f"{page}.md").read_text("utf-8")
    section = text.partition("\n## Calls\n")[2].partition("\n## ")[0]
    rows = "\n".join(line for line in section.splitlines() if line.startswith("|"))
    assert rows, f"docs/stores/{page}.md has no table under '## Calls'"
    return {name for quoted in re.findall(r"`([^`]+)`", rows) for name in (quoted, quoted.partition("(")[0])}


def public_calls(python, *classes, env=None):
    """The public methods of each `module:Class`, by the class's name, in the interpreter that has the store."""
    done = subprocess.run([python, "-c", _LIST_CALLS, *classes], env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    calls = json.loads(done.stdout.splitlines()[-1])
    assert all(calls.values()), f"a class has no public method: {calls}"
    return calls


def unnamed_calls(page, python, *classes, env=None):
    """The public methods that the page's table leaves out. `env` should switch the store's telemetry off."""
    named = named_calls(page)
    calls = public_calls(python, *classes, env=env)
    return [f"{owner}.{call}" for owner in calls for call in calls[owner] if not {call, f"{owner}.{call}"} & named]


def unnamed_ways(page, ways):
    """The names among an adapter's `ways` that the page's table leaves out."""
    return sorted({way for names in ways.values() for way in names} - named_calls(page))
