"""What the failures of one cause have in common: the traits of the record, and the store's own call."""

from __future__ import annotations

from collections.abc import Sequence

from mgate.protocol.judged import Sample

_TRAIT, _CALL = "trait:", "call:"
# How a trait ends the words "a record that ...". One that is not here is told by its name.
_TOLD = {
    "non_latin": "has non-Latin text",
    "quoted": "has quotes and line breaks",
    "updated": "was updated",
    "rewritten": "was written again after an erase",
    "shared": "another user holds too",
    "old": "is older than a restart",
    "scoped": "is in a scope",
    "expiring": "is due to expire",
    "expired": "has expired",
    "imported": "was imported",
    "assistant": "came from the assistant",
    "tool": "came from a tool",
    "instruction": "is an instruction",
    "odd_id": "has a user id with capitals and a trailing space",
    **{f"scope_{number}": f"is in scope {number}" for number in (2, 3, 4)},
}
# The word that a trait's own steps add to what a sample involves.
_INVOLVED = {"updated": "update", "imported": "import", "expiring": "expiry", "expired": "expiry"}
# More traits than this are those of a record that has many, of which some two are to blame.
_MOST_TRAITS, _MOST_NAMED = 2, 3


def traits(sample: Sample) -> frozenset[str]:
    return _after(_TRAIT, sample)


def incidental(sample: Sample) -> set[str]:
    """What a sample involves only because of the traits of its record."""
    return {"within" if each.startswith("scope") else _INVOLVED.get(each, "") for each in traits(sample)}


def fits(sample: Sample, cause: Sequence[Sample]) -> bool:
    """A fault of one call, or of one kind of record, is no reason for the usual call or a plain record to fail."""
    return all(_after(prefix, sample) or not all(_after(prefix, each) for each in cause) for prefix in (_CALL, _TRAIT))


def through(samples: Sequence[Sample]) -> str:
    calls = [_after(_CALL, each) for each in samples]
    return f", through {' or '.join(sorted(set().union(*calls))[:_MOST_NAMED])}" if all(calls) else ""


def told(samples: Sequence[Sample]) -> str:
    """The end of a finding's title: the call that every failure made, and the fewest traits that explain them."""
    found = set(map(traits, samples))
    # What fails in the first scope and in a later one fails in any.
    found -= {frozenset([each]) for each in _TOLD if each.startswith("scope_") and frozenset(["scoped"]) in found}
    fewest = [each for each in found if not any(other < each for other in found)]
    common = frozenset.intersection(*fewest)
    fewest = sorted([common] if common else fewest, key=sorted)
    if not fewest[0] or len(fewest) > _MOST_NAMED:
        return through(samples)
    if any(len(each) > _MOST_TRAITS for each in fewest):
        names = ", ".join(sorted(set().union(*fewest))).replace("_", " ")
        return f"{through(samples)}, for a record in which several traits meet ({names})"
    clauses = (" and ".join(_TOLD.get(trait, f"is {trait}") for trait in sorted(each)) for each in fewest)
    return f"{through(samples)}, for a record that {', or '.join(clauses)}"


def _after(prefix: str, sample: Sample) -> frozenset[str]:
    return frozenset(word.removeprefix(prefix) for word in sample.involves if word.startswith(prefix))
