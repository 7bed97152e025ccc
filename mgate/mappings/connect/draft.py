"""Takes the experiments in their order, and writes down what they showed as a mapping."""

from __future__ import annotations

from typing import NamedTuple

from mgate.adapters.contract import VERBS
from mgate.mappings.connect import by_id, by_user, first, others, scopes, storage, words
from mgate.mappings.connect.bench import Bench
from mgate.mappings.connect.lab import FAILURE_SIGNS, Fact, Lab
from mgate.mappings.connect.operations import Operation
from mgate.mappings.connect.schemas import Json
from mgate.mappings.connect.searches import find_read, searchers
from mgate.mappings.connect.writes import possible_ids, writers

_BY_ID = [name for name, verb in VERBS.items() if verb.is_by_id]
_UNSAFE = "never called, since it may run a command, fetch, sync or send"
_UNTRIED = "not called, since no experiment had a use for it"


class Told(NamedTuple):
    """What became of one operation, and one of its replies if it was called."""

    name: str
    verbs: list[str]
    reason: str
    reply: str | None


class Draft(NamedTuple):
    """`adapter` is the built-in one that reads `mapping`. With anything under its key `missing`, `run` refuses it."""

    adapter: str
    mapping: Json
    operations: list[Told]


def experiment(lab: Lab, operations: list[Operation], key_header: dict[str, str]) -> tuple[Json, list[Told]]:
    """The keys of a mapping beyond those that start the server. Nothing is erased until the data proves ours."""
    bench = Bench(lab, operations)
    facts = first.find_write_and_read(bench, key_header)
    if not facts:
        told = _told(bench, operations)
        return {"missing": _missing(bench), "notes": _notes(told), "add": None, "retrieve": None}, told
    others.find_other_searches(bench, facts)
    by_user.find_listings(bench, facts)
    storage.try_an_empty_folder(bench, facts)
    lasting = storage.lasting(bench, facts)
    _find_calls_by_id(bench, facts if bench.is_served(facts[1]) else _replanted(bench))
    others.find_other_writes(bench)
    by_user.find_wider_erases(bench)
    _prune(bench)
    scopes.find_scopes(bench)
    if "erase_all" in bench.uses and not (_has_users(bench) or _lists_ids(bench)):
        # Each user has a server of their own, so its reset erases one user.
        bench.uses["erase_scope"] = bench.uses.pop("erase_all")
    lasting.update(storage.shared_by_processes(bench) if lasting.get("durable") else {})
    _name_apart_from_id(bench)
    told = _told(bench, operations)
    keys = {"notes": _gaps(bench) + _notes(told), **lasting, **_promises(bench), **FAILURE_SIGNS}
    for verb, (usual, *ways) in bench.uses.items():
        keys[verb] = {
            **usual.document(),
            **({"ways": {use.operation.name: use.document() for use in ways}} if ways else {}),
        }
    return keys, told


def _replanted(bench: Bench) -> list[Fact]:
    """For a server that keeps its memories in its process, which has been ended."""
    bench.make_user()
    return [bench.plant(fact) for fact in bench.lab.three_facts()]


def _find_calls_by_id(bench: Bench, facts: list[Fact]) -> None:
    """A memory may have several names, such as a number and a title. The id is the one by which it can be erased."""
    usual, (add,) = bench.identity, bench.uses["add"]
    rest = [each for each in possible_ids(add, facts) if each != usual]
    before, best = dict(bench.uses), None
    for identity in (usual, *rest[:2]):
        if identity != usual:
            facts = _replanted(bench)
            bench.uses = {verb: uses for verb, uses in before.items() if verb in ("add", "new_user")}
            if not find_read(bench, identity, facts, with_id=False):
                continue
            others.find_other_searches(bench, facts)
            by_user.find_listings(bench, facts)
            storage.try_an_empty_folder(bench, facts)
        if facts[1].id is None:
            continue
        by_id.find_gets(bench, facts)
        by_id.find_updates(bench)
        if by_id.find_erases(bench):
            return
        best = best or (dict(bench.uses), identity)
        if not any(by_id.id_use(bench, each) for each in bench.candidates(words.ERASE) if bench.is_plain(each)):
            break
    bench.uses, bench.identity = best or (before, usual)
    add.reading = bench.identity.reading


def _name_apart_from_id(bench: Bench) -> None:
    """A write that passes {id} and reads none is taken to have made that id, which a mere title is not."""
    for use in bench.uses["add"]:
        titles = {place: value for place, value in use.chosen.items() if "{id}" in str(value)}
        if not use.reads_id and bench.identity.offered != "{id}":
            use.chosen.update({place: value.replace("{id}", "{unique}") for place, value in titles.items()})


def _has_users(bench: Bench) -> bool:
    return bool(bench.user or bench.headers or bench.lab.adapter.mapping.starts_for_each_user)


def _lists_ids(bench: Bench) -> bool:
    listings = (bench.usual(verb) for verb in ("list_records", "list"))
    return "erase_record" in bench.uses and any(use and use.reads_id for use in listings)


def _prune(bench: Bench) -> None:
    """`list` and `erase_many` serve only to erase a user who has no call for that."""
    whole = bench.usual("list_records")
    by_listing = _lists_ids(bench) and "erase_scope" not in bench.uses
    if not by_listing or (whole and whole.reads_id):
        bench.uses.pop("list", None)
    if not by_listing:
        bench.uses.pop("erase_many", None)


def _promises(bench: Bench) -> Json:
    search = bench.uses["retrieve"][0]
    by_ids = [use for verb in _BY_ID for use in bench.uses.get(verb, ())]
    told_the_caller = bench.headers or (bench.user and all(bench.user in use.chosen.values() for use in by_ids))
    is_ranked = "score" in search.reading or words.SAYS_RANKED.search(
        f"{search.operation.description} {bench.lab.replies[search.operation.name].text}"
    )
    return {
        **({} if bench.is_confined else {"disposable": False}),
        "concurrent": True,
        **({} if is_ranked and "{query}" in search.chosen.values() else {"ranked": False}),
        **({"scopes": bench.scopes} if bench.scopes else {}),
        **({"checks_owner": True} if by_ids and told_the_caller else {}),
    }


def _told(bench: Bench, operations: list[Operation]) -> list[Told]:
    told = []
    for operation in operations:
        verbs = [
            verb
            for verb, uses in bench.uses.items()
            if any(operation is each.operation for use in uses for each in (use, use.then) if each)
        ]
        reply = bench.lab.replies.get(operation.name)
        if verbs or not reply:
            reason = "" if verbs else _UNSAFE if operation.is_unsafe else _UNTRIED
        else:
            reason = bench.reasons.get(operation.name) or (
                "every call of it failed" if reply.failed else "it did not do what a verb does"
            )
        told.append(Told(operation.name, verbs, reason, bench.lab.printable(reply.text) if reply else None))
    return told


def _notes(told: list[Told]) -> list[str]:
    left_out: dict[str, list[str]] = {}
    for each in told:
        left_out.setdefault(each.reason, []).append(each.name)
    return [f"Left out ({reason}): {', '.join(names)}" for reason, names in left_out.items() if reason]


def _gaps(bench: Bench) -> list[str]:
    lacks = {
        "No call was found that erases one memory.": "erase_record" not in bench.uses,
        "No call was found that erases a user, or lists what to erase.": "erase_scope" not in bench.uses
        and not _lists_ids(bench),
        "No parameter of both the write and the search names a user.": not _has_users(bench),
    }
    return [f"{gap} The checks that need it abstain." for gap, holds in lacks.items() if holds]


def _missing(bench: Bench) -> list[str]:
    def tried(operations: list[Operation]) -> str:
        replies = [(each.name, bench.lab.replies[each.name]) for each in operations if each.name in bench.lab.replies]
        said = "; ".join(f"{name} answered {bench.lab.printable(reply.text, 200)!r}" for name, reply in replies)
        return f"tried: {said}" if said else "nothing that may be called has a name and parameters that suggest it"

    bench.user = ""
    if any(each.name in bench.reasons for each in writers(bench)):
        return [f"retrieve: no search returned what was written; {tried(searchers(bench))}"]
    return [f"add: no call took a write; {tried(writers(bench))}"]
