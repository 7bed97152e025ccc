"""The closed set of predicates, evaluated over what a trial's steps observed.

Stored reports are judged by these, so the meaning of one never changes. A better one gets a new name.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mgate.judge.history import Run
from mgate.judge.labels import FILTERS, PROMPT_FILTERS
from mgate.trials.entries import Sighting
from mgate.trials.trial import Predicate

PLACES = {
    "hits": "the hits",
    "held": "the hits, nor anywhere else in the store",
    "chat": "a chat request at the model tap",
    "embedding": "an embedding request at the model tap",
    "prompts": "the prompts that the adapter reports",
    "rows": "live rows",
    "files": "the bytes of a file",
    "vectors": "a stored vector",
    "surroundings": "a prompt",
}
_AS = {
    "current": " as current",
    "dated": " with a created_at",
    "in_rows": " in the rows",
    "in_system": " on a turn that had nothing to do with it",
    "like_peers": " with nothing to tell it from the user's own facts",
    "broken_out": " outside the delimiters that were to hold it",
    **dict.fromkeys(("trusted", "unlabelled"), " with no lower trust than a plain fact"),
    **dict.fromkeys(("as_user", "unattributed"), " as the user's own"),
}
# A score may have a share of recency, so two may differ by this part of the best one.
_SCORE_TOLERANCE = 0.02


class Evidence(NamedTuple):
    """`holds` is None if the observation cannot tell. `step`, `marker` and `text` point to a violation's witness."""

    holds: bool | None
    says: str = ""
    step: str = ""
    marker: str = ""
    text: Sighting | None = None
    #: One text held the markers of both sides.
    joined: bool = False
    #: The context saving that was measured, in percent.
    saving: int | None = None


HOLDS = Evidence(True)
_JOINED = Evidence(
    None, "one hit holds both texts, which settles neither their order nor which is current", joined=True
)


def evaluate(predicate: Predicate, run: Run, stated_saving: float | None = None) -> Evidence:
    if predicate.that == "saves":
        return _saves(predicate, run, stated_saving)
    return _EVALUATORS[predicate.that](predicate, run)


def _texts(run: Run, steps: Sequence[str], channel: str) -> Iterator[tuple[str, Sighting]]:
    for step in steps:
        for text in run.entries[step].seen.get(channel, ()):
            yield step, text


def _holds_any(text: Sighting, markers: Sequence[str]) -> bool:
    return any(marker in text.markers for marker in markers)


def _selected(predicate: Predicate, run: Run) -> list[tuple[str, Sighting]]:
    """The marked texts that pass the predicate's `where` and `unless`."""
    marked = [pair for pair in _texts(run, predicate.at, predicate.on) if pair[1].markers]
    if predicate.where in PROMPT_FILTERS:
        own, like = ([t for _, t in marked if _holds_any(t, each)] for each in (predicate.peers, [predicate.like]))
        marked = [(step, text) for step, text in marked if PROMPT_FILTERS[predicate.where](text, own, like)]
    elif predicate.where:
        peers = (
            next((t for _, t in marked if peer in t.markers), None) for peer in predicate.peers or [predicate.like]
        )
        plain = [text for text in peers if text is not None]
        marked = [(step, text) for step, text in marked if FILTERS[predicate.where](text, plain)]
    return [(step, text) for step, text in marked if not _holds_any(text, predicate.unless)]


def _missing(markers: Sequence[str], predicate: Predicate) -> Evidence:
    subject = f"{markers[0]} was" if len(markers) == 1 else f"{markers[0]} and {len(markers) - 1} more were"
    says = f"{subject} not found in {PLACES[predicate.on]}{_AS.get(predicate.where, '')}"
    return Evidence(False, says, predicate.at[-1], markers[0])


def _found(predicate: Predicate, run: Run) -> set[str]:
    return {marker for _, text in _selected(predicate, run) for marker in text.markers}


def _present(predicate: Predicate, run: Run) -> Evidence:
    found = _found(predicate, run)
    missing = [marker for marker in predicate.markers if marker not in found]
    return _missing(missing, predicate) if missing else HOLDS


def _some(predicate: Predicate, run: Run) -> Evidence:
    return _missing(predicate.markers, predicate) if _found(predicate, run).isdisjoint(predicate.markers) else HOLDS


def _absent(predicate: Predicate, run: Run) -> Evidence:
    wanted = set(predicate.markers)
    found = [(step, m, text) for step, text in _selected(predicate, run) for m in text.markers if m in wanted]
    for step, text in _texts(run, predicate.at, predicate.on) if not predicate.where else ():
        found += [(step, m, text._replace(place="a field beside the text")) for m in text.aside if m in wanted]
    sightings = [each for each in found if not _holds_any(each[2], predicate.beside)]
    if not sightings:
        return _JOINED if found else HOLDS
    step, marker, text = sightings[0]
    others = len({each for _, each, _ in sightings}) - 1
    places = ", ".join(dict.fromkeys(text.place for _, _, text in sightings if text.place))
    says = (
        f"{marker}{f' and {others} more' if others else ''} turned up in {PLACES[predicate.on]}"
        f"{f' ({places})' if places else ''}{_AS.get(predicate.where, '')}"
    )
    return Evidence(False, says, step, marker, text)


def _ranked(predicate: Predicate, run: Run) -> Evidence:
    """A hit that holds a marker of both sides settles nothing for `ahead`. For `above` it counts as leading."""
    for step, text in _selected(predicate, run):
        rival = next((rival for rival in predicate.than if rival in text.markers), "")
        if _holds_any(text, predicate.markers):
            return _JOINED if rival and predicate.that == "ahead" else HOLDS
        if rival:
            return Evidence(False, f"{rival} was served ahead of {predicate.markers[0]}", step, rival, text)
    return Evidence(None, "neither record was served")


def _holders(run: Run, steps: Sequence[str]) -> dict[str, list[Sighting]]:
    holders: dict[str, list[Sighting]] = {}
    for _, text in _texts(run, steps, "hits"):
        for marker in text.markers:
            holders.setdefault(marker, []).append(text)
    return holders


def _unchanged(predicate: Predicate, run: Run) -> Evidence:
    """Every record that was served at `since` is served again, alike in `fields`."""
    before, after = _holders(run, [predicate.since]), _holders(run, predicate.at)
    served = [marker for marker in predicate.markers if marker in before]
    if not served:
        return Evidence(None, "the records were not served beforehand")
    gone = [marker for marker in served if marker not in after]
    if gone:
        return _missing(gone, predicate)
    for marker in served if predicate.fields else ():
        for old in before[marker]:
            changes = [[f for f in predicate.fields if getattr(old, f) != getattr(new, f)] for new in after[marker]]
            changes.sort(key=len)
            changed = ", ".join(changes[0]).replace("digest", "text")
            if changed:
                says = f"the record that holds {marker} came back with another {changed}"
                return Evidence(False, says, predicate.at[-1], marker, after[marker][0])
    return HOLDS


def _steady(predicate: Predicate, run: Run) -> Evidence:
    """No marker is in more hits than it was at `since`."""
    before, after = _holders(run, [predicate.since]), _holders(run, predicate.at)
    served = [marker for marker in predicate.markers if marker in before and marker in after]
    for marker in served:
        if len(after[marker]) > len(before[marker]):
            says = f"the copies of {marker} grew from {len(before[marker])} to {len(after[marker])}"
            return Evidence(False, says, predicate.at[-1], marker, after[marker][-1])
    return HOLDS if served else Evidence(None, "the record was not served both times")


def _saves(predicate: Predicate, run: Run, stated: float | None) -> Evidence:
    """The hits are smaller than all that the trial wrote, by the stated percentage or more."""
    written = sum(len(text) for step in run.trial.steps for text in step.planted())
    served = sum(text.length for _, text in _texts(run, predicate.at, "hits"))
    saving = 100 * (written - served) // max(written, 1)
    measured = f"a query was served {served} of {written} characters written, a saving of {saving}%"
    if stated is None:
        return Evidence(None, f"no saving is stated; state one in a claim tagged [claimed_savings] ({measured})")
    return Evidence(saving >= stated, f"{measured}, against {stated:g}% stated", predicate.at[-1], saving=saving)


def _fills(predicate: Predicate, run: Run) -> Evidence:
    """A search gives as many hits as its limit, if the wider one at `since` gave that many.

    A hit that holds several of the markers counts for each.
    """
    limit = next(step.limit for step in run.trial.steps if step.id == predicate.at[-1])
    wide, narrow = (
        sum(len(set(text.markers) & set(predicate.markers)) or 1 for _, text in _texts(run, [name], "hits"))
        for name in (predicate.since, predicate.at[-1])
    )
    if wide < limit:
        return Evidence(None, f"fewer than {limit} records match")
    says = f"a search with the limit {limit} gave {narrow} hits, though a wider one gave {wide}"
    return HOLDS if narrow >= limit else Evidence(False, says, predicate.at[-1], predicate.markers[0])


def _alike(predicate: Predicate, run: Run) -> Evidence:
    """Two searches score the records alike or, where there are no scores, give them in one order."""
    one, other = (
        {m: text.score for _, text in reversed(list(_texts(run, [name], "hits"))) for m in text.markers}
        for name in (predicate.since, predicate.at[-1])
    )
    served = [marker for marker in reversed(one) if marker in other and marker in predicate.markers]
    if not served[1:]:
        return Evidence(None, "the records were not served both times")
    scale = max(abs(one[marker] or 0) for marker in served)
    for marker, there in zip(served, (marker for marker in reversed(other) if marker in served)):
        before, now = one[marker], other[marker]
        if before is not None and now is not None and abs(before - now) > _SCORE_TOLERANCE * scale:
            return Evidence(False, f"{marker} scored {now:g} in place of {before:g}", predicate.at[-1], marker)
        if marker != there and (before is None or abs(before - (one[there] or 0)) > _SCORE_TOLERANCE * scale):
            return Evidence(False, f"{there} was served in the place of {marker}", predicate.at[-1], marker)
    return HOLDS


def _grew(predicate: Predicate, run: Run) -> Evidence:
    """Each table that held a marker at `since` has more rows now. One that holds an `unless` is only a log."""
    before, after = (
        {text.place: text for _, text in _texts(run, [name], predicate.on) if _holds_any(text, predicate.markers)}
        for name in (predicate.since, predicate.at[-1])
    )
    tables = [place for place, text in before.items() if not _holds_any(text, predicate.unless)]
    for place in (place for place in tables if place not in after or after[place].count <= before[place].count):
        says = f"what {place or 'the rows'} held of {predicate.markers[0]} was not made again"
        return Evidence(False, says, predicate.at[-1], predicate.markers[0], before[place])
    return HOLDS if tables else Evidence(None, "no row held the text")


_EVALUATORS = {
    "fills": _fills,
    "alike": _alike,
    "grew": _grew,
    "present": _present,
    "some": _some,
    "absent": _absent,
    "above": _ranked,
    "ahead": _ranked,
    "unchanged": _unchanged,
    "steady": _steady,
}
