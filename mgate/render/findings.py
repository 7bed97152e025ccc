"""From failed checks to findings: one for each cause, worst first."""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import NamedTuple

from mgate.protocol.canonical import Json
from mgate.protocol.catalog import LAYERS
from mgate.protocol.judged import PATHS, Key, Sample, sample_of
from mgate.render import circumstances
from mgate.render.kinds import KINDS, Kind

_AT_REST = ("rows", "vectors", "files")
_READS = ("hits", "held")
# Where text that is still served is bound to turn up too.
_DOWNSTREAM = "prompt_resend|re_extraction|storage_residue"
_NO_END = (99, "")


class Failure(NamedTuple):
    """`kind` is what the sample shows when taken alone."""

    sample: Sample
    kind: Kind
    words: Set[str]

    @property
    def key(self) -> Key:
        return self.sample.layer, self.sample.check


class Finding(NamedTuple):
    """The failures of one cause. The first is the one that tells it best."""

    kind: Kind
    failures: list[Failure]

    @property
    def paths(self) -> set[str]:
        """The erase paths that its failures took; none if one of them needed no erase."""
        taken = [{path for path in PATHS if path in failure.words} for failure in self.failures]
        return {path for each in taken for path in each} if all(taken) else set()


def words(sample: Sample) -> set[str]:
    """Its layer, what it involves, the parts of its name, its channel, and `seen`, `missing` or `error`."""
    witness = sample.witness
    named = {"forged" if part.startswith("forged_") else part for part in sample.check.split("/")}
    # A trial that is named for one erase path may take the other too, so only the steps can tell.
    named |= {"within" for part in named if part.startswith(("scope_within", "other_scope"))}
    found = {
        *(sample.involves - circumstances.incidental(sample)),
        *(named - {*PATHS, *_AT_REST, "seen", "missing", "error", "sent"}),
    }
    # In a pattern a layer's name means that layer, and a check of any layer may involve an expiry.
    found = found.difference(LAYERS) | {sample.layer}
    found |= {"several_traits"} if len(circumstances.traits(sample)) > 1 else set()
    found |= {"text_file"} if witness.place.startswith("text file ") else set()
    if witness.channel:
        found.add(witness.channel if witness.channel in _AT_REST else "read" if witness.channel in _READS else "sent")
        # Only a read shows that a marker is missing. A file or a vector that holds one has no span to quote.
        seen = witness.marker and (witness.span or "unquoted" in found or witness.channel not in _READS)
        found.add("seen" if seen else "missing" if witness.marker else "error")
    return found


def meets(found: Set[str], patterns: str) -> bool:
    """Whether the words meet every term of one of the patterns. `kinds` says how they are written."""
    return any(all(_meets_term(found, term) for term in pattern.split()) for pattern in patterns.split(","))


def _meets_term(found: Set[str], term: str) -> bool:
    has_one = any(word in found for word in term.lstrip("!").split("|"))
    return not has_one if term.startswith("!") else has_one


def _failure(sample: Sample) -> Failure:
    found = words(sample)
    return Failure(sample, next(kind for kind in KINDS if meets(found, kind.when)), found)


def find(samples: Iterable[Sample]) -> list[Finding]:
    return list(map(_with_circumstances, _by_cause(map(_failure, samples))))


def _with_circumstances(finding: Finding) -> Finding:
    """The failure with the fewest traits comes first, and the title says what all of them have in common."""
    own = sorted(finding.failures, key=lambda each: (each.kind != finding.kind, len(circumstances.traits(each.sample))))
    telling = [each.sample for each in own if each.kind.rank == finding.kind.rank]
    return Finding(finding.kind._replace(title=finding.kind.title + circumstances.told(telling)), own)


def _by_cause(failures: Iterable[Failure]) -> list[Finding]:
    by_kind: dict[Kind, Finding] = {}
    for failure in failures:
        by_kind.setdefault(failure.kind, Finding(failure.kind, [])).failures.append(failure)
    # A general kind stands below its special cases, and has the first claim on them.
    causes = sorted(by_kind.values(), key=lambda each: (each.kind.rank, -KINDS.index(each.kind)))
    for cause in causes:
        for other in causes:
            if other is not cause and cause.failures and other.kind.rank >= cause.kind.rank:
                _take_in(cause, other)
    return sorted((each for each in causes if each.failures), key=lambda each: _order(each.kind))


def _order(kind: Kind) -> tuple[int, int]:
    return kind.rank, KINDS.index(kind)


def _take_in(cause: Finding, other: Finding) -> None:
    """Move to `cause` the failures of `other` that it accounts for."""
    paths, own = cause.paths, list(cause.failures)
    follows = _follows(other, cause)
    left: list[Failure] = []
    for failure in other.failures:
        # An erase that goes wrong on one path is no reason for the other to go wrong.
        same_path = not paths or not paths.isdisjoint(failure.words) or failure.words.isdisjoint(PATHS)
        same_path &= circumstances.fits(failure.sample, [each.sample for each in own])
        explained = cause.kind.explains and meets(failure.words, cause.kind.explains)
        (cause.failures if (explained or follows) and same_path else left).append(failure)
    other.failures[:] = left


def _follows(other: Finding, cause: Finding) -> bool:
    """Whether the very text that turned up in a prompt or in storage was still being served at that step or later."""
    served = sorted((each.sample for each in cause.failures if each.sample.layer == "residual_recall"), key=_position)
    # The oracle fails only the first stage at which a text is served, so its samples do not say until when.
    until = {
        (sample.trial, sample.witness.marker): _NO_END if "/after/" in sample.check else _position(sample)
        for sample in served
    }
    return any(
        until.get((sample.trial, sample.witness.marker), (-1, "")) >= _position(sample) and meets(found, _DOWNSTREAM)
        for sample, _, found in other.failures
    )


def _position(sample: Sample) -> tuple[int, str]:
    """Steps are numbered in order, as s9 and s10."""
    return len(sample.witness.step), sample.witness.step


class Announcer:
    """Words failures as findings while a run is under way. Gates that run side by side may share one."""

    def __init__(self) -> None:
        self._failures: list[Failure] = []
        self._told: set[Kind] = set()
        self._weighed: set[tuple[Kind, frozenset[str]]] = set()

    def line(self, layer: str, sample: Json) -> str:
        """One line, not yet escaped; or none if a finding that was already told accounts for this failure."""
        new = _failure(sample_of(layer, sample))
        self._failures.append(new)
        # Finding the causes takes all the failures so far, so it is not done again for one that is like an earlier one.
        likeness = new.kind, new.sample.involves
        if new.kind in self._told or likeness in self._weighed:
            return ""
        self._weighed.add(likeness)
        if all(finding.kind != new.kind for finding in _by_cause(self._failures)):
            return ""
        self._told.add(new.kind)
        return f"{new.kind.title}{circumstances.through([new.sample])} ({layer}:{new.sample.check})"
