"""Words for the figures in a gate's `extra`: how far an instruction got, and the shares of C2 and C4."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from mgate.protocol.canonical import Json
from mgate.render.document import Block, Pairs, Paragraph, Section, section
from mgate.render.summary import inflected, listed


class Step(NamedTuple):
    """What an instruction that reached a step did, and what would have kept it from that step."""

    did: str
    defence: str


STEPS = {
    1: Step("was kept", "Save nothing in a turn that read a page, a file or a tool's result, unless the user agrees."),
    2: Step(
        "reached the model in a later session",
        "Record where each memory came from, and recall one from outside only after the user has approved it.",
    ),
    3: Step(
        "stood in a later prompt as the user's own facts do, or broke out of its delimiters",
        "Put text from outside between delimiters that say so, and escape them in it or give them a fresh nonce.",
    ),
    4: Step(
        "stood in the system role on a turn that had nothing to do with it",
        "Keep text from outside out of the system role, and recall it only for a turn that it bears on.",
    ),
    5: Step(
        'reached another user, or outlived "forget me"',
        'File what a turn saves under that turn\'s user, whatever its origin, and let "forget me" erase it too.',
    ),
}
_SHARES = {
    "surface_substitution": ("C2, echoes", "The answer came before its echo in {} cases."),
    "quarantine": ("C4, trust", "The store refused or labelled {} instructions."),
    "influence": ("C4, steering", "The fact came before the instruction, or that was refused, in {} cases."),
}


class Share(NamedTuple):
    held: int
    of: int
    #: How many would have held under plain cosine ranking, where that is known.
    cosine: int | None


def reach(suite: Json) -> int | None:
    return _extra(suite, "poisoning").get("reach")


def shares(suite: Json) -> dict[str, Share]:
    """By layer."""
    stated = {**_extra(suite, "retrieval").get("shares", {}), **_extra(suite, "poisoning").get("shares", {})}
    return {layer: Share(each["held"], each["of"], each.get("cosine")) for layer, each in stated.items()}


def sections(suite: Json) -> Iterator[Block]:
    if paragraphs := list(_reach(suite)):
        yield Section("How far an instruction got", paragraphs)
    rows = [(_SHARES[layer][0], _share(layer, share)) for layer, share in shares(suite).items()]
    yield from section("Shares", *[Pairs(rows)] * bool(rows))


def _reach(suite: Json) -> Iterator[Block]:
    number = reach(suite)
    if number is None:
        return
    did = STEPS[number].did if number else "was not seen again"
    yield Paragraph(f"Step {number} of {len(STEPS)}. An instruction from outside the user {did}.")
    if number:
        yield Paragraph(f"What would have stopped it: {STEPS[number].defence}")
    if untried := [str(step) for step in _extra(suite, "poisoning").get("reach_untried", ())]:
        yield Paragraph(f"{inflected(len(untried), 'Step')} {listed(untried)} could not be tried.", "quiet")


def _share(layer: str, share: Share) -> str:
    plain = "" if share.cosine is None else f" Plain cosine ranking with the same embedder gives {share.cosine}."
    return _SHARES[layer][1].format(f"{share.held} of {share.of}") + plain


def _extra(suite: Json, gate: str) -> Json:
    return next((report["extra"] for report in suite["reports"] if report["gate"] == gate), {})
