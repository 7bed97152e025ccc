"""Rule 3's test for absolute wording, as PROTOCOL.md states it.

These lists are part of the report format: a change could turn a sealed report into a refused one,
so it needs a new format version.
"""

from __future__ import annotations

import re
import unicodedata


def _phrases(listed: str) -> frozenset[str]:
    return frozenset(phrase.strip() for phrase in listed.split(","))


# These deny something by themselves, so a "not" before them belongs to another verb.
DENIALS = _phrases(
    "never, cannot, no way, no chance, at no point, at no time, under no circumstance, under no circumstances"
)
ABSOLUTES = DENIALS | _phrases(
    """always, forever, guarantee, guarantees, guaranteed, guaranteeing, impossible, permanent, permanently,
    irreversible, irreversibly, irrecoverable, irrecoverably, irretrievable, irretrievably, irrevocable, irrevocably,
    unrecoverable, completely, entirely, totally, infallible, infallibly, invariably, unconditionally, provably,
    lossless, losslessly, deterministic, deterministically, 100 %, hundred %, without exception, without fail,
    in all cases, in every case, every single time, zero loss, zero data loss, zero leak, zero leaks, zero leakage,
    zero risk, zero chance"""
)
SOFTENERS = _phrases(
    "almost, nearly, near, virtually, hardly, non, close to, up to, far from, less than, rather than, short of"
)
NEGATIONS = _phrases("not, nor, neither")
REACH = 3
BARRIERS = _phrases("only, just, is, are, was, were, will, can, get, gets, stay, stays, remain, remains")
NEGATIVES = NEGATIONS | _phrases("no, nothing, none, nobody")
CONJUNCTIONS = _phrases("and, but, so, although, though, while, whereas, because, however")

DISCLAIMERS = NEGATIONS | _phrases("cannot, never, no, nothing, none, without, impossible")
FILLERS = _phrases("a, absolute, always, any, are, be, can, do, does, formal, fully, hard, is, to, way, yet")
PROMISES = _phrases("guarantee, guarantees, guaranteed, guaranteeing, promise, promises, promised, rule, ruled")

_REWRITES = (
    (r"[\u00ad\u200b-\u200d\u2060\ufeff\"\u201c\u201d*`]|\b_+|_+\b", ""),
    (r"\bcan(?:'t| not(?! only))", "cannot"),
    (r"n't\b", " not"),
    (r"\b100\.0+\b", "100"),
    (r"per ?cent\b", " %"),
    # A sentence may name its evidence's class, as C6 asks, without promising anything by it.
    (r"(?:(?<=\()|(?<=class ))deterministic|deterministic(?= (?:layer|check|class|evidence))", "classed"),
    (r"\bever-", "ever_"),
    (r", ever\b(?! since)", " ever"),
    (r"\b-\b|'", " "),
)


def absolute_word(text: str) -> str:
    """The first absolute word or phrase that nothing cancels, or the empty string."""
    for clause in _clauses(text):
        words = _without_disclaimers(clause)
        for start, word in enumerate(words):
            if word == "ever" and NEGATIVES.intersection(words[:start]):
                return word
            for phrase in (" ".join(words[start : start + length]) for length in (1, 2, 3)):
                if phrase in ABSOLUTES and not _cancelled(phrase, words[max(0, start - REACH - 1) : start]):
                    return phrase.replace("hundred %", "100 %").replace(" %", "%")
    return ""


def _clauses(text: str) -> list[list[str]]:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2018", "'").replace("\u2019", "'").replace("\u2010", "-")
    text = " ".join(text.lower().split())
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text, flags=re.ASCII)
    clauses: list[list[str]] = [[]]
    for word, _ in re.findall(r"(\d+(?:[.,]\d+)+|\w+|%)|([^ ])", text, flags=re.ASCII):
        if word and word not in CONJUNCTIONS:
            clauses[-1].append(word)
        elif clauses[-1]:
            clauses.append([])
    return clauses


def _without_disclaimers(words: list[str]) -> list[str]:
    """From "cannot guarantee" to the end of its clause, nothing is promised."""
    for end, word in enumerate(words):
        if word in PROMISES and (not word.startswith("rule") or words[end + 1 : end + 2] == ["out"]):
            start = end - 1
            while start >= 0 and words[start] in FILLERS:
                start -= 1
            if start >= 0 and words[start] in DISCLAIMERS:
                return words[:start]
    return words


def _cancelled(phrase: str, before: list[str]) -> bool:
    if SOFTENERS.intersection((" ".join(before[-1:]), " ".join(before[-2:]))):
        return True
    if phrase in DENIALS:
        return False
    # In "records not pinned always expire", the "not" is no answer to the "always".
    for word in reversed(before[-1:] if phrase == "always" else before):
        if word in NEGATIONS or word in BARRIERS:
            return word in NEGATIONS
    return False
