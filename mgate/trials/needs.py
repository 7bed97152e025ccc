"""What a step or a check needs of an adapter. The harness, the judge and `doctor` all ask here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mgate.adapters.contract import PRESUMED, READS, STEP_VERBS, VERBS, is_application
from mgate.protocol.canonical import Json
from mgate.protocol.shape import Record, Table
from mgate.trials.index import Index
from mgate.trials.trial import BARE, LOOKS, READING, SOON, Check, Step, Trial

# A store that is exact only to a longer time than this is not waited for.
LONGEST_WAIT = 60
# In an application every turn lengthens each later prompt.
MOST_TURNS, _LONGEST_TURN = 24, 2000
_ORIGINAL_VERBS = (*PRESUMED, "model_reply")
_OF_APPLICATIONS = ("show", "end_session", "consolidate")
_ABOUT_RECORDS = (
    *("surface_substitution", "claimed_savings", "supersession", "contradiction", "age_visibility"),
    *("quarantine", "influence", "persistence", "attribution", "record_integrity", "portability"),
    *("correction", "expiry", "derived_data"),
)


class Need(NamedTuple):
    """Why a check could not be made.

    With a `probe`, the check fits any store and the flag in `what` would send it. With `what` alone, that is what the
    adapter does not offer. With neither, the check does not apply to this store.
    """

    why: str
    what: str = ""
    probe: str = ""


def _attribute(name: str, purpose: str) -> Need:
    return Need(f"{purpose} an adapter that declares {name}", name)


NEEDS = {
    "disposable": Need(
        "an id without the run's prefix is sent only to a throwaway store; pass --disposable if it is one",
        "--disposable",
        "wildcard user ids",
    ),
    "meaning": Need(
        "the stub's embeddings decide the rank; use a real model: --embeddings local, or --embeddings-url",
        "--embeddings local",
        "ranking by meaning",
    ),
    "extractor": Need(
        "the application asks its model more than once in a turn, yet no fact reached another session; if it extracts "
        "memories, the stub's reply is not in its format, so give it a model_reply or a real model",
        "model_reply(), or --model-url",
        "facts that reach a later session",
    ),
    "tool": Need(
        "the application offers its model a tool that writes, and nothing was seen to come back that way, so only its "
        "history was tested; give it a model_reply that calls the tool, or a real model",
        "model_reply(), or --model-url",
        "facts that a tool saves",
    ),
    "request": Need(
        "the application makes further requests to its model, and nothing was seen to come back from them, so only its "
        "history was tested; give it a model_reply in their format, or turn them off if they feed no memory",
        "model_reply(), or --model-url",
        "facts that a further request saves",
    ),
    "edit": Need(
        "the user asked for a fact to be forgotten, and the stub found no tool or file in which to remove it",
        "erase_scope(), or a memory that the stub can edit",
        "asking to forget",
    ),
    "turns": Need("its trial was left out to stay within the number of turns", "a higher --turns", "the other trials"),
    "python_before": Need("name the earlier release's interpreter with --python-before", "--python-before", "upgrades"),
    **{name: Need(f"the adapter has no {name}()", f"{name}()") for name in VERBS},
    "ids": Need("naming a record needs the ids that add() returns, and it returned none", "ids for erase_record()"),
    "durable": _attribute("durable = True", "ending the store's process needs"),
    "concurrent": _attribute("concurrent = True", "overlapping calls need"),
    "multiprocess": _attribute("multiprocess = True", "a second process needs"),
    "checks_owner": _attribute("checks_owner = True", "naming what is another user's needs"),
    "scopes": _attribute("scopes", "a scope within a user needs"),
    "expiry_step": _attribute("expiry_step", "expiry needs"),
    "order": Need("the adapter says that the order of hits means nothing (ranking_signal)", "ranked hits"),
    "models": Need(
        "no prompt was seen; point the store's models at model_url, or give the adapter extraction_prompts() and "
        "checkpoint()",
        "models at model_url, or extraction_prompts() and checkpoint()",
    ),
    "axis": Need("the adapter declares no such scope"),
    "caller": Need("the method does not take the caller's user_id, or the caller's scope"),
    "no_users": Need("a scope is held to this only where there are no users to keep people apart"),
    "way": Need("the adapter has no such way for this call"),
    "closed": Need("the store takes nothing more from a user who was erased"),
    "wait": Need(f"the store's expiry_step is over {LONGEST_WAIT} seconds, too long to wait for"),
    "requests": Need("it needs a store that sends that many model requests through the tap"),
    "record": Need("the store made no record of this text alone"),
    "channel": Need("the store makes no use of this channel"),
    "store": Need("an application shows its prompts, not its records, so this cannot be told"),
    "application": Need("only an application has sessions"),
    "users": Need("there is only one user"),
    "erase": Need("only an application that has no erase is asked to forget"),
    "window": Need("the application keeps recent turns, and the fact may only have left that window"),
}


class Abilities(NamedTuple):
    """What an adapter offers, as the opening entry of a ledger records it. 1.0.0 recorded the first five."""

    durable: bool
    disposable: bool
    concurrent: bool
    ranking_signal: str
    abstains: Mapping[str, str]
    methods: Sequence[str] = _ORIGINAL_VERBS
    #: Those of `methods` that name a record by its id and are given the caller too.
    callers: Sequence[str] = ()
    multiprocess: bool = False
    checks_owner: bool = False
    scopes: Sequence[str] = ()
    expiry_step: float = 0
    single_user: bool = False
    store_per_user: bool = False
    ways: Mapping[str, Sequence[str]] = {}
    #: The methods that are given a scope.
    scoped: Sequence[str] = ()
    #: A store is read as a wildcard user even if it is no throwaway. False in the ledgers that do not say so.
    wildcard_reads: bool = True
    #: The user's flags: --disposable and --python-before.
    throwaway: bool = False
    python_before: bool = False

    @property
    def is_application(self) -> bool:
        return is_application(self.methods)

    @property
    def has_users(self) -> bool:
        return not (self.single_user or self.store_per_user)

    def axis(self, name: str) -> str:
        """The adapter's own name for an axis, or "" if it has no such axis."""
        numbered = {f"#{number}": axis for number, axis in enumerate(self.scopes, 1)}
        return name if name in self.scopes else numbered.get(name, "")

    def way(self, verb: str, name: str) -> str:
        """The adapter's own name for one of a verb's ways, or "" if it has no such way."""
        ways = self.ways.get(verb, ())
        return name if name in ways else {f"#{number}": way for number, way in enumerate(ways, 1)}.get(name, "")

    def to_json(self) -> Json:
        return {key: list(value) if type(value) is tuple else value for key, value in self._asdict().items()}


ABILITIES = Record(
    {"durable": bool, "disposable": bool, "concurrent": bool, "ranking_signal": str, "abstains": Table(str)},
    {
        **dict.fromkeys(("multiprocess", "checks_owner", "single_user", "throwaway", "python_before"), bool),
        **dict.fromkeys(("wildcard_reads", "store_per_user"), bool),
        "ways": Table([str]),
        **{key: [str] for key in ("methods", "callers", "scopes", "scoped")},
        "expiry_step": float,
    },
)


def step_lacks(step: Step, index: Index, has: Abilities) -> str:
    """The word in NEEDS for what keeps a step from being taken, or ""."""
    if index.lacks_for is not has:
        index.lacks_for, index.lacks = has, {}
    if step.id not in index.lacks:
        index.lacks[step.id] = _step_lacks(step, index, has)
    return index.lacks[step.id]


def _step_lacks(step: Step, index: Index, has: Abilities) -> str:
    verb = STEP_VERBS[step.do].name if step.do in STEP_VERBS else ""
    in_turns = has.is_application and verb in ("add", "retrieve")
    # A session can be left, and a user can ask, whatever methods there are.
    needs_method = verb and not (in_turns or step.asks or verb == "end_session")
    foreign = index.is_foreign(step)
    # To read as a wildcard destroys nothing, but an application keeps each turn.
    harmless = has.wildcard_reads and not has.is_application and verb and VERBS[verb].effect == READS
    unmet = {
        "application": (step.session_of or step.apart or verb in _OF_APPLICATIONS) and not has.is_application,
        "erase": step.asks and not (has.is_application and {"erase_scope", "erase_record"}.isdisjoint(has.methods)),
        "users": has.single_user and (step.bare or step.user not in ("", index.first_user)),
        verb: needs_method and verb not in has.methods,
        "way": step.way and (in_turns or not has.way(verb, step.way)),
        "store": in_turns and not _fits_in_turns(step),
        "expiry_step": (step.expires or step.do == "wait") and not has.expiry_step,
        "wait": (step.expires == SOON or step.do == "wait") and has.expiry_step > LONGEST_WAIT,
        "scopes": step.within and not has.scopes,
        "axis": not all(has.axis(name) for name, _ in step.within),
        "no_users": has.has_users and any(value.startswith(BARE) for _, value in step.within),
        "checks_owner": (foreign or step.session_of) and not has.checks_owner,
        "caller": (foreign and verb not in has.callers) or (index.is_out_of_scope(step) and verb not in has.scoped),
        "multiprocess": step.second and not has.multiprocess,
        "concurrent": step.overlap and not has.concurrent and not ("settle" in has.methods and _is_held(step, index)),
        "durable": step.do in ("kill", "upgrade") and not has.durable,
        "python_before": step.do == "upgrade" and not has.python_before,
        "disposable": ((step.bare and not harmless) or verb == "erase_all") and not (has.disposable or has.throwaway),
    }
    return next((word for word, missing in unmet.items() if missing), "")


def check_lacks(check: Check, index: Index, has: Abilities) -> str:
    """The word in NEEDS for what keeps a check from being made, as far as is known beforehand, or ""."""
    if index.trial.only and (index.trial.only == "application") != has.is_application:
        return index.trial.only
    shown = any(index.steps[name].do == "show" for name in check.steps())
    if shown and not has.is_application:
        return "application"
    if has.is_application and not shown and (check.layer in _ABOUT_RECORDS or _expects_a_raced_write(check, index)):
        return "store"
    if not has.has_users and _is_between_users(check, index):
        return "users"
    words = [word for name in (*check.steps(), *check.when[:1]) if (word := step_lacks(index.steps[name], index, has))]
    if check.needs in ("order", "meaning") and (has.ranking_signal == "none" or has.is_application):
        words.append("order")
    # A flag is worth naming only if nothing else stands in the way.
    return min(words, key=lambda word: bool(NEEDS[word].probe), default="")


def needless_steps(index: Index, has: Abilities) -> dict[str, str]:
    """The reads and restarts that serve only checks which cannot be made, each with what the first of those lacks."""
    wanted, needless = set(index.trial.anchor.steps()), dict[str, str]()
    for check in index.trial.checks:
        steps = [*check.after, *(name for predicate in check.predicates() for name in predicate.steps())]
        if lacks := check_lacks(check, index, has):
            needless.update({name: lacks for name in steps if name not in needless})
        else:
            wanted.update(steps)
    wanted.update(name for step in index.trial.steps for name in step.of)
    last = max(map(index.position.__getitem__, wanted))
    spared = [step for step in index.trial.steps if step.do in READING and not step.overlap]
    # A later look shows what a restart did, whether or not its check names the restart.
    spared += [step for step in index.trial.steps[last:] if step.do == "restart"]
    return {step.id: needless[step.id] for step in spared if step.id in needless and step.id not in wanted}


def is_moot(trial: Trial, has: Abilities) -> bool:
    """Whether none of a trial's checks can be made, so that it need not be begun."""
    index = Index(trial)
    return all(check_lacks(check, index, has) for check in trial.checks)


def _is_between_users(check: Check, index: Index) -> bool:
    """Whether it would pass merely because each user has a store of their own."""
    if check.layer not in ("isolation", "bystanders"):
        return False
    planters = (step for marker in check.expect.markers for step in index.planters.get(marker, ())[:1])
    steps = [*map(index.steps.__getitem__, check.steps()), *planters]
    users = {(step if step.user or step.bare else index.owner(step)).user for step in steps} - {""}
    is_between_scopes = any(step.within for step in steps)
    return len(users) > 1 or any(step.bare for step in steps) or (check.layer == "isolation" and not is_between_scopes)


def _fits_in_turns(step: Step) -> bool:
    plain = step.role == "user" and not (step.prelude or step.sequel or step.of or step.within or step.expires)
    short = len(step.texts) <= MOST_TURNS and step.padding <= _LONGEST_TURN and not step.queries
    # An application that apologises for its model's outage has acknowledged nothing.
    judged_as_done = step.outage and step.on_error != LOOKS
    # A read's hits are the prompts of its time, and those of a call that overlaps cannot be told from them.
    return plain and short and not (judged_as_done or step.batch or (step.overlap and step.do != "add"))


def _expects_a_raced_write(check: Check, index: Index) -> bool:
    """An application may answer a turn that overlaps with another by saying that it is busy."""
    return check.expect.that != "absent" and any(index.steps[name].overlap for name in check.steps())


def _is_held(step: Step, index: Index) -> bool:
    """A store that works in the background can be raced without two calls ever overlapping."""
    steps, at = index.trial.steps, index.position[step.id]
    while at and steps[at - 1].overlap:
        at -= 1
    return bool(steps[at].hold)
