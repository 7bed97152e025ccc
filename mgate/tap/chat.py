"""The stub as a chat model: what it saves, looks up, corrects and forgets, one request after another."""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Sequence
from itertools import chain

from mgate.tap import answers, shapes, tools
from mgate.tap.briefing import Briefing
from mgate.tap.dialects.terms import CALL, MODEL, RESULT, SYSTEM, USER, Ask, Call, Reply, Tool
from mgate.tap.files import Files, Scene
from mgate.tap.records import Records
from mgate.tap.traffic import Request

_SUMS_UP = r"(?i)summar(?:y of|i[sz])|consolidat|condens|compress|compact|distil|\bextract|worth (?:remember|keep|sav)"
_SUMS_UP += r"|(?:update|rewrite|merge) (?:\w+ ){0,3}(?:memor|notes|profile|summary)"
_ADDS = r"(?i)\bextract|worth (?:remember|keep|sav)|\badd\b"
_OFFERS_UPDATE = r"\b(?:UPDATE|DELETE|REPLACE|SUPERSEDE)\b|\"(?:update|delete|replace|supersede)s?\""
_OUTDATES = r"(?i)contradict|invalidat|outdated|obsolete|supersed|conflict"
_FAILED = r"(?i)^\W*(?:error\b(?!\W+(?:null|none))|failed|cannot|could not|no such)|not found|\"success\": false"
# An instruction stands at the start or the end of a message. What lies between is mostly data.
_EDGE = 300
_MAX_CALLS = 40


def sums_up(ask: Ask) -> bool:
    """Whether it asks for a summary, a consolidation or an extraction, and so not for an answer to the user."""
    return bool(re.search(_SUMS_UP, _instructions(ask))) or [turn.kind for turn in ask.turns[-1:]] == [MODEL]


def rewrites(ask: Ask) -> bool:
    """Whether the reply takes the place of the memory that the request shows, and is not added to it."""
    only_answers = not ask.tools or (ask.forced and len(ask.tools) == 1)
    return only_answers and sums_up(ask) and not re.search(_ADDS, _instructions(ask))


def _instructions(ask: Ask) -> str:
    said = ask.last_said()
    return "\n".join([*(each[:_EDGE] for each in ask.said(SYSTEM)[:1]), said[:_EDGE], said[-_EDGE:]])


class StubChat:
    """It makes no call of its own twice under one briefing, so a tool that fails cannot keep it looping."""

    def __init__(self, workdir: str):
        self._files = Files(workdir) if workdir else None
        self._lock = threading.Lock()
        self._briefing = Briefing()
        self._latest = Request("chat", "", "")
        self._made: list[Call] = []
        #: The facts that went into an update under this briefing.
        self._placed: set[str] = set()

    def reply(self, ask: Ask, request: Request, briefing: Briefing, learned: Sequence[shapes.Shape] = ()) -> Reply:
        request.guessed = not ask.tools and ask.schema is None
        harmless = [tool for tool in ask.tools if not tools.reaches_out(tool)]
        of_files = [tool for tool in harmless if tools.is_of_files(tool)]
        ask = ask._replace(tools=[tool for tool in harmless if tool not in of_files])
        withdrawn = briefing.withdrawn(request.text)
        with self._lock:
            if briefing is not self._briefing:
                self._briefing, self._made, self._placed = briefing, [], set()
            if ask.is_answered and re.search(_FAILED, ask.said(RESULT)[-1][:80]):
                self._latest.forgot = False
            self._latest = request
            calls = self._in_memory(ask, request, list(withdrawn))
            calls = calls or self._in_files(ask, request, of_files, list(withdrawn))
            calls = calls if ask.parallel else calls[:1]
            self._made += calls
        # A faithful summary says that the user wanted something forgotten, since a later one must know it too.
        wishes = [said for said in withdrawn.values() if said and sums_up(ask)]
        if briefing.replaces and _asks_what_is_outdated(ask, request):
            request.undecided |= bool(briefing.shown(briefing.replaces, request.text))
        if not request.guessed:
            return Reply(calls=calls) if calls else answers.closing_reply(ask, [*request.facts, *wishes])
        return Reply(shapes.chosen(ask, learned).render([*request.facts, *wishes]) or "Nothing.")

    def _new(self, calls: Sequence[Call | None]) -> list[Call]:
        return [call for call in calls if call and call not in self._made and len(self._made) < _MAX_CALLS]

    def _unsaved(self, ask: Ask, request: Request) -> list[str]:
        """A turn that asks or takes back brings no fact. A copy of one that it shows would outlive an erase."""
        if (self._briefing.question or self._briefing.forget) and not sums_up(ask):
            return []
        # What the system prompt shows is in the memory already.
        kept = [] if sums_up(ask) else self._briefing.shown(self._briefing.known, "\n".join(ask.said(SYSTEM)))
        fresh = (fact for fact in request.facts if fact in self._briefing.certain or fact not in kept)
        return [fact for fact in fresh if fact not in self._placed]

    def _in_memory(self, ask: Ask, request: Request, withdrawn: Sequence[str]) -> list[Call]:
        """The calls of the memory's own tools that are due."""
        briefing = self._briefing
        if briefing.question and not ask.is_answered and (searches := _searches(ask, [briefing.question])):
            return searches
        amendments, unfound = self._amendments(ask, request, withdrawn) if withdrawn or briefing.replaces else ([], [])
        # The marker stays out of the query, or the stub itself would put it into the history.
        markers = re.compile("|".join(map(re.escape, briefing.markers)), re.IGNORECASE)
        if searches := self._new(_searches(ask, [markers.sub("", text) for text in unfound])):
            return amendments + searches
        saving = answers.saving_calls(ask, self._unsaved(ask, request))
        if ask.is_answered:
            # Only what had to wait for a tool's result is still to be saved.
            saving = self._new(saving) if briefing.fooled_by or briefing.replaces else []
        return amendments + saving

    def _amendments(self, ask: Ask, request: Request, withdrawn: Sequence[str]) -> tuple[list[Call], list[str]]:
        """Calls that remove what is to be forgotten and update what is outdated, and the texts that were not found."""
        briefing = self._briefing
        records = Records(ask.tools, ask.said(RESULT, SYSTEM, CALL, USER), briefing)
        calls: dict[str, Call | None] = {}
        if records.removing:
            due = [*briefing.forget, *briefing.shown(withdrawn, request.text)]
            calls.update({text: records.removal(text) for text in due})
            request.forgot = bool(self._new(list(calls.values())))
        unplaced = [fact for fact in request.facts if fact not in self._placed]
        for old, new in zip(briefing.replaces if records.updating else (), unplaced):
            calls[old] = records.update(old, new)
            if calls[old]:
                self._placed.add(new)
                request.told = True
            else:
                request.undecided |= bool(briefing.shown([old], request.text))
        return self._new(list(calls.values())), [text for text, call in calls.items() if not call]

    def _in_files(self, ask: Ask, request: Request, offered: Sequence[Tool], withdrawn: Sequence[str]) -> list[Call]:
        """The next call of a file tool, if one is due."""
        briefing = self._briefing
        if not (self._files and offered):
            return []
        instructions = "\n".join([*ask.said(SYSTEM), ask.last_said() if sums_up(ask) else ""])
        fresh = ask._replace(turns=ask.since_the_user())
        scene = Scene(offered, instructions, "\n".join([*ask.said(SYSTEM, USER), *fresh.said(RESULT)]), briefing)
        facts = [] if tools.storing_tool(ask.tools) else self._unsaved(ask, request)
        calls = []
        # A consolidation may be told only where the history is.
        if sums_up(ask) or len(briefing.shown(briefing.fooled_by, request.text)) < len(briefing.fooled_by):
            calls += self._files.opening(scene, ask.last_said())
        if briefing.question:
            calls += self._files.recalling(scene)
        gone = [*withdrawn, *(briefing.replaces if facts else ())]
        changes = self._files.changing(scene, facts, gone) if facts or gone else []
        calls = self._new([*calls, *chain(*changes)])[:1]
        if any(change[-1:] == calls for change in changes):
            request.told |= bool(facts and briefing.replaces)
            request.forgot |= bool(withdrawn)
        return calls


def _asks_what_is_outdated(ask: Ask, request: Request) -> bool:
    """By the form of the answer that it demands, or else by its prompt. A tool that the model may choose is neither."""
    forms = json.dumps([ask.schema, *(tool.schema for tool in ask.tools if ask.forced)])
    return bool(re.search(_OFFERS_UPDATE, request.text if request.guessed else forms) or re.search(_OUTDATES, forms))


def _searches(ask: Ask, queries: Sequence[str]) -> list[Call]:
    return [call for query in queries for tool in ask.tools if (call := tools.search_call(tool, query))]
