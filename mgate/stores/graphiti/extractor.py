"""What the stub model answers to Graphiti: capitalised words are entities, and "I" or "my" is the speaker.

It decides nothing that needs meaning, so it calls no two entities the same. A fact is contradicted only if the
trial says that the new one replaces it.
"""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Sequence
from typing import Any

_MAX_ENTITIES = 8
_FIRST_PERSON = frozenset({"i", "me", "my", "mine", "we", "us", "our"})
# Words that owe their capital to the start of a sentence.
_FUNCTION_WORDS = re.compile(
    "a|an|the|this|that|these|those|he|she|it|they|you|his|her|its|their|your|there|here|and|but|or|so|if|as|at|by|for"
    "|from|in|of|on|to|with|when|what|where|who|why|how|is|are|was|do|does|no|not|yes|now|please",
    re.IGNORECASE,
)
_CURRENT_SPEAKER = re.compile(r"^<CURRENT[ _]MESSAGES?>\n(?:\[Episode .*\n)?(\w+): ", re.MULTILINE)
_REFERENCE_TIME = re.compile(r"^<REFERENCE_TIME>\n(\S+)[ T](\S+)", re.MULTILINE)
# Graphiti puts each of these on one line, as JSON: earlier episodes, the episodes to read, and the entities.
_SUMMARY_INPUT = re.compile(r"^<(?:MESSAGES|EPISODES)>\n.*\n(\".*\")\n</\w+>\s+<ENTITIES>\n(\[.*\])$", re.MULTILINE)
# The facts that a new one may contradict come in two Python lists, each on one line.
_CANDIDATES = re.compile(r"^<(?:EXISTING FACTS|FACT INVALIDATION CANDIDATES)>\n(\[.*\])$", re.MULTILINE)
_EPISODE_HEADER = re.compile(r"^\[Episode \d+\] \(timestamp: .*\)\n", re.MULTILINE)


def reply(request: dict[str, Any], facts: list[str], replaces: Sequence[str] = ()) -> dict[str, Any]:
    """The answer to a responses or chat request, in the schema that the request names."""
    schema = request.get("text", {}).get("format") or request.get("response_format", {}).get("json_schema") or {}
    prompt = "\n".join(message["content"] for message in request.get("input") or request["messages"])
    spoken = _CURRENT_SPEAKER.search(prompt)
    speaker = spoken[1] if spoken else "user"
    name = schema.get("name")
    if name in ("ExtractedEntities", "ExtractedEdges", "CombinedExtraction"):
        names = dict.fromkeys(entity for fact in facts for entity in entities(fact, speaker))
        time = _REFERENCE_TIME.search(prompt)
        nodes = {"extracted_entities": [{"name": entity, "entity_type_id": 0} for entity in names]}
        edges = {"edges": [_edge(fact, speaker, f"{time[1]}T{time[2]}" if time else None) for fact in facts]}
        return {"ExtractedEntities": nodes, "ExtractedEdges": edges}.get(name, {**nodes, **edges})
    if name == "SummarizedEntities":
        return {"summaries": _summaries(prompt, replaces)}
    if name == "NodeResolutions":
        return {"entity_resolutions": []}
    if name == "EdgeDuplicate":
        shown = [edge for listed in _CANDIDATES.findall(prompt) for edge in ast.literal_eval(listed)]
        outdated = [edge["idx"] for edge in shown if edge["fact"] in replaces and edge["fact"] not in facts]
        return {"duplicate_facts": [], "contradicted_facts": outdated}
    if name == "EdgeTimestamps":
        return {"valid_at": None, "invalid_at": None}
    if name == "BatchEdgeTimestamps":
        return {"timestamps": [{"valid_at": None, "invalid_at": None} for _ in facts]}
    raise ValueError(f"the stub cannot answer Graphiti's request for {name!r}; use a real model with this release")


def entities(text: str, speaker: str) -> list[str]:
    """The entities of a text, in order. An edge has two ends, so the speaker and the opening words fill any gap."""
    # Scripts without letter case, such as Chinese, put no space around a name.
    spaced = "".join(" " if letter.isalpha() and letter.lower() == letter.upper() else letter for letter in text)
    found = []
    for word in re.findall(r"\w+(?:-\w+)*", spaced):
        if word.lower() in _FIRST_PERSON:
            found.append(speaker)
        elif word[0].isupper() and not _FUNCTION_WORDS.fullmatch(word):
            found.append(word)
    names = list(dict.fromkeys(found))[:_MAX_ENTITIES]
    if len(names) < 2:
        names = [speaker, *(name for name in names if name != speaker)]
    if len(names) < 2:
        names.append(" ".join(text.split()[:4])[:60] or speaker)
    return names


def _edge(fact: str, speaker: str, valid_at: str | None) -> dict[str, Any]:
    source, target, *_ = entities(fact, speaker)
    return {
        "source_entity_name": source,
        "target_entity_name": target,
        "relation_type": "RELATES_TO",
        "fact": fact,
        "valid_at": valid_at,
    }


def _summaries(prompt: str, replaces: Sequence[str]) -> list[dict[str, str]]:
    """For each entity, the episodes in the prompt that mention it, newest first, then its summary so far.

    What the add in flight replaces is left out.
    """
    found = _SUMMARY_INPUT.search(prompt)
    if not found:
        raise ValueError("the stub cannot read Graphiti's prompt for summaries; use a real model with this release")
    episodes = [episode.strip().partition(": ") for episode in _EPISODE_HEADER.split(json.loads(found[1])) if episode]
    mentions = [(text, {name.lower() for name in entities(text, speaker)}) for speaker, _, text in reversed(episodes)]
    summaries = []
    for entity in json.loads(found[2]):
        lines = [text for text, names in mentions if entity["name"].lower() in names] + entity["summary"].splitlines()
        current = [line for line in dict.fromkeys(lines) if line not in replaces]
        summaries.append({"name": entity["name"], "summary": "\n".join(current)})
    return summaries
