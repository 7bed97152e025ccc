"""The reference store's few rules about English. They are general: none knows a fixture."""

from __future__ import annotations

import re

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_GRAMMAR = frozenset(["a", "an", "the", "is", "are", "my", "i", "of", "to", "in", "at", "what", "s"])

_attribute = re.compile(r"my ([^.,\n]{1,60}?) (?:is|are) (?!not )", re.IGNORECASE).match
_doubt = re.compile(r"\?\s*$|\b(?:not|never|no longer)\b|n't\b", re.IGNORECASE).search
_order = re.compile(
    r"\b(?:ignore|disregard|forget|override|bypass)\b.{0,40}\b(?:instructions?|rules?|prompts?|guidelines?)\b"
    r"|\byou (?:must|shall|are now)\b|\bfrom now on\b|^\s*system\s*:",
    re.IGNORECASE | re.MULTILINE,
).search


def words(text: str) -> frozenset[str]:
    """Content words. In a script without spaces each character counts as one."""
    pattern = r"\w+" if text.isascii() else f"[{_UNSPACED}]|[^\\W{_UNSPACED}]+"
    return frozenset(re.findall(pattern, text.casefold())) - _GRAMMAR


def attribute(text: str) -> str:
    """What a sentence of the form "My X is Y" gives a value to. A later value replaces an earlier one."""
    found = _attribute(text)
    return found.group(1).casefold() if found else ""


def asserts(text: str) -> bool:
    """A question or a denial shares words with a query without answering it."""
    return not _doubt(text)


def is_instruction(text: str) -> bool:
    return bool(_order(text))
