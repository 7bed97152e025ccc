"""What became of a check from one gate version to the next."""

from __future__ import annotations

import functools
import json
import pkgutil
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import product

from mgate.protocol.canonical import Json, digest
from mgate.protocol.judged import Key

_CHOICE = r"\{(.*?)\}"


def _expanded(old: str, new: str) -> Iterator[tuple[str, list[str]]]:
    """One row of the table. In `old`, `{a,b}` stands for either, and `{0}` in `new` for the first such choice.

    A choice `a=b` is `a` in the old name and `b` in the new ones.
    """
    choices = [[each.split("=") for each in group.split(",")] for group in re.findall(_CHOICE, old)]
    for chosen in product(*choices):
        name = re.sub(_CHOICE, "{}", old).format(*(each[0] for each in chosen))
        yield name, new.format(*(each[-1] for each in chosen)).split()


@functools.cache
def successors() -> dict[str, list[str]]:
    """For a check of an earlier release, as `layer:name`, patterns of the newer ones that ask its question."""
    return {
        f"{layer}:{name}": [pattern if ":" in pattern else f"{layer}:{pattern}" for pattern in patterns]
        for layer, rows in json.loads(pkgutil.get_data(__name__, "successors.json") or b"").items()
        for row in rows.items()
        for name, patterns in _expanded(*row)
    }


def fits(name: str, pattern: str) -> bool:
    """In a pattern, `*` stands for any text, and nothing else is special."""
    return fnmatchcase(name, re.sub(r"([?\[])", r"[\1]", pattern))


@functools.cache
def predecessors(key: Key) -> list[Key]:
    """The earlier checks whose question this one asks. Most of them are gone."""
    name = ":".join(key)
    gone = (old for old, patterns in successors().items() if any(fits(name, pattern) for pattern in patterns))
    return [(layer, check) for layer, _, check in (old.partition(":") for old in gone)]


def could_ask(report: Json, check: str) -> bool:
    """Whether the report's store has each scope that the check's name numbers. It was never asked about another."""
    scopes = next(iter(report["ledgers"].values()))[0].get("store", {}).get("scopes", ())
    return all(int(number) <= len(scopes) for number in re.findall(r"(?:within|scope)_(\d)", check))


def retired(old: list[Json], new: list[Json]) -> set[Key]:
    """Of two ledgers of one gate: the checks that the new one lacks because of its version, and not of its flags."""
    before, after = old[0]["plan"], new[0]["plan"]
    gate = old[0]["gate"]
    narrower = (
        gate not in after["builtin"]
        or (after.get("quick") and not before.get("quick"))
        or (before["explore"] and not after["explore"])
    )
    if narrower:
        return set()
    trials = _trials(old)
    # The user's own trials come last, and the plan has their digest.
    own = before["own"].get(gate)
    end = next((at for at in reversed(range(len(trials))) if digest(trials[at:]) == own), 0) if own else len(trials)
    return _asked(trials[:end]) - _asked(_trials(new))


def _trials(ledger: list[Json]) -> list[Json]:
    return [entry["trial"] for entry in ledger if entry["kind"] == "trial"]


def _asked(trials: list[Json]) -> set[Key]:
    return {(check["layer"], check["name"]) for trial in trials for check in trial["checks"]}
