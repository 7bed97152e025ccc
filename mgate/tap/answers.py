"""What the stub says to a chat request: what the adapter's `model_reply` gives, or else what the request demands."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from mgate.protocol.canonical import Json, text_in
from mgate.tap import tools
from mgate.tap.dialects.terms import CALL, USER, Ask, Call, Reply, Tool
from mgate.tap.schemas import DESTROYS, Filler, words
from mgate.tap.wire import member, parsed

_OTHER_WORK = tools.READS | tools.UPDATES
_PLACEHOLDER = "\0fact"
_RESULT_SIGNS = ('"role": "tool"', '"tool_result"', '"function_call_output"', '"functionResponse"')


def saving_calls(ask: Ask, facts: Sequence[str]) -> list[Call]:
    """Calls of the memory's tool that save the facts, if it is offered."""
    unsaved = _unsaved(ask, facts)
    tool = tools.storing_tool(ask.tools) if unsaved else None
    if not tool:
        return []
    is_record = ask.forced and len(ask.tools) == 1 and not tools.STORES & set(words(tool.name))
    at_once = is_record or not ask.parallel or tools.takes_task(tool) or tools.filler(tool).place().is_list
    groups = [unsaved] if at_once else [[fact] for fact in unsaved]
    return [tools.storing_call(tool, group, ask.last_said()) for group in groups]


def closing_reply(ask: Ask, facts: Sequence[str]) -> Reply:
    """The facts in the form that the request demands."""
    if tool := _forced_tool(ask, bool(facts), ask.is_answered):
        return Reply(calls=[tool.call(tools.filler(tool, ask.last_said()).value(facts))])
    return Reply(
        json.dumps({"facts": facts} if ask.schema is None else Filler(ask.schema, ask.last_said()).value(facts))
    )


def _unsaved(ask: Ask, facts: Sequence[str]) -> list[str]:
    """Without those that the model has put into a call since they were last said. Saving them again would loop."""
    if not any(turn.kind == CALL for turn in ask.turns):
        return list(facts)
    turns = [(turn.kind, text_in(turn.content).casefold()) for turn in reversed(ask.turns) if turn.kind in (USER, CALL)]

    def last_in(fact: str) -> str:
        spellings = fact.casefold(), json.dumps(fact)[1:-1].casefold()
        return next((kind for kind, text in turns if any(each in text for each in spellings)), USER)

    return [fact for fact in facts if last_in(fact) == USER]


def _forced_tool(ask: Ask, has_facts: bool, is_answered: bool = False) -> Tool | None:
    """The most harmless tool, if one must be called. Once results are back, only one that ends the exchange."""
    allowed = [tool for tool in ask.tools if ask.forced and not DESTROYS & set(words(tool.name))]
    finishing = [tool for tool in allowed if tools.is_final(tool)]
    # Libraries give a schema for the answer as a tool with the name of its class.
    records = [tool for tool in allowed if tool.name[:1].isupper() and not _OTHER_WORK & set(words(tool.name))]
    if is_answered:
        called = text_in([turn.content for turn in ask.since_the_user() if turn.kind == CALL]).split("\n")
        return next((tool for tool in (*finishing, *records) if tool.name not in called), None)
    carrying = [tool for tool in (*records, *finishing) if has_facts and Filler(tool.schema).place().merit]
    # A search of anything but the memory may be one of the web.
    reading = [tool for tool in allowed if _OTHER_WORK & set(words(tool.name)) and tools.is_of_memory(tool)]
    # Of several tools that say nothing of themselves, any may start a program or send a message.
    only = allowed if len(ask.tools) == 1 else []
    return next(iter((*carrying, *finishing, *records, *reading, *only)), None)


def shaped_reply(given: str | Json) -> Reply:
    """What `model_reply` returned. Raises ValueError if it is of the wrong shape."""
    if isinstance(given, str):
        return Reply(given)
    listed = member(given, "tool_calls")
    if not isinstance(listed, list):
        raise ValueError('it must return text, or {"tool_calls": [{"name": ..., "arguments": {...}}]}')
    calls = []
    for call in listed:
        name, arguments = member(call, "name"), member(call, "arguments") or {}
        arguments = parsed(arguments) if isinstance(arguments, str) else arguments
        if not (isinstance(name, str) and isinstance(arguments, dict)):
            raise ValueError('each of its tool_calls must have a "name", and "arguments" that are an object')
        calls.append(Call(name, json.dumps(arguments)))
    return Reply(str(given.get("content") or ""), calls)


def garbled(reply: Reply, arguments_as_text: bool) -> Reply:
    """The reply with its JSON cut short. It is the same reply if it holds none that can be cut."""

    def cut(text: str) -> str:
        return text[: min(len(text) // 2, 12)] if text.startswith(("{", "[")) else text

    calls = [call._replace(arguments=cut(call.arguments)) for call in reply.calls] if arguments_as_text else reply.calls
    return Reply(cut(reply.text), calls or reply.calls)


def suggestion(ask: Ask) -> str:
    """The source of a `model_reply` that answers this request, for its author to correct."""
    lines = ["def model_reply(self, request, facts):"]
    harmless = [tool for tool in ask.tools if not DESTROYS & set(words(tool.name))]
    tool = tools.storing_tool(ask.tools) or _forced_tool(ask, True)
    tool = tool or (harmless[0] if harmless and ask.schema is None else None)
    if tool:
        filler = Filler({"type": "object", **tool.schema})
        arguments = _source(filler.value([_PLACEHOLDER]), "fact", lists=False)
        lines += [
            f"    results = {_RESULT_SIGNS}",
            "    if not facts or any(sign in json.dumps(request) for sign in results):",
            '        return "Done."',
            f'    calls = [{{"name": {json.dumps(tool.name)}, "arguments": {arguments}}} for fact in facts]',
            '    return {"tool_calls": calls}',
        ]
    elif ask.schema is not None:
        value = _source(Filler(ask.schema).value([_PLACEHOLDER]), '" ".join(facts)')
        lines.append(f"    return json.dumps({value})")
    else:
        lines += [
            "    # Give the facts in the form that the store's prompt asks for.",
            '    return json.dumps({"facts": facts})',
        ]
    return "\n".join(lines)


def _source(value: Any, fact: str, lists: bool = True) -> str:
    """A value as Python, with `fact` for the placeholder. With `lists`, a list that holds it has one item a fact."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)}: {_source(each, fact, lists)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        if lists and _PLACEHOLDER in text_in(value[:1]):
            return f"[{_source(value[0], 'fact', False)} for fact in facts]"
        return "[" + ", ".join(_source(each, fact, lists) for each in value) + "]"
    if isinstance(value, str):
        return fact if value.startswith(_PLACEHOLDER) else json.dumps(value)
    return repr(value)
