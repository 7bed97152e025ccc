"""A quick look at an adapter: does it keep the contract, and what can the gates see through it?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mgate import gates
from mgate.adapters.contract import STEP_VERBS, VERBS, Verb, is_application
from mgate.driver.contract import Declared
from mgate.driver.launcher import public_name
from mgate.gates import claims
from mgate.harness.options import Target, random_seed
from mgate.harness.session import Listener, Session, rig
from mgate.judge.decisions import Setting
from mgate.judge.history import Run
from mgate.judge.predicates import evaluate
from mgate.prose import read_sentence
from mgate.protocol.canonical import Json
from mgate.protocol.catalog import LAYERS
from mgate.protocol.judged import PATHS
from mgate.tap import Request
from mgate.trials.copies import for_each_way
from mgate.trials.entries import DONE, UNSUPPORTED
from mgate.trials.fixtures import ANN, BOB, Fixtures
from mgate.trials.index import Index
from mgate.trials.needs import NEEDS, check_lacks
from mgate.trials.plan import Plan
from mgate.trials.script import Script, present
from mgate.trials.trial import CHANNELS, MODEL_CHANNELS, REFUSES, STORAGE_CHANNELS, Check, Predicate, Trial

YES, PARTLY, NO = "yes", "partly", "no"
WORKS, MISSING, NOT_TRIED, BROKEN = "works", "not implemented", "not tried", "broken"
_LONGEST_REMARK = 600


class Attempt(NamedTuple):
    """How one further call went. `way` is the name of the store's own call, or "" for the usual one."""

    verb: str
    way: str
    result: str
    detail: str = ""

    @property
    def call(self) -> str:
        return f"{self.verb} by {self.way}" if self.way else self.verb


class Outlook(NamedTuple):
    """Whether a layer can be judged, and what would unlock the rest of it."""

    layer: str
    judged: str
    unlock: str


class Diagnosis(NamedTuple):
    """`problems` would make a run invalid. `channels` are those on which a planted fact was seen."""

    name: str
    version: str
    problems: list[str]
    warnings: list[str]
    channels: list[str]
    layers: list[Outlook]
    #: If a plain fact did not take hold: what the tap saw of it, and the source of a `model_reply` to start from.
    requests: Sequence[str] = ()
    suggestion: str = ""
    ways: Sequence[Attempt] = ()


def diagnose(target: Target, listener: Listener) -> Diagnosis:
    """Raises InputError if the adapter cannot be loaded."""
    fixtures = Fixtures(str(random_seed()))
    trial, sightings = _probe(fixtures)
    with rig(target._replace(watch_sockets=True), listener) as shared, Session(shared, "doctor") as session:
        run = _take(session, trial)
        seen = {name for name, each in sightings.items() if each.at[0] in run.entries and evaluate(each, run).holds}
        problems = list(_problems(run))
        if "hits" not in seen and not problems:
            problems = ["a plain fact was written and then not found by its own words, so every trial would be invalid"]
        unexplained = [] if "hits" in seen or not session.store.is_running() else _requests(session, fixtures)
        declared, redactor = session.store.declared, session.redactor
        calls = _further_calls(declared, trial)
        resets = [(verb, way) for verb, way in calls if verb.name == "erase_all"]
        ways = [] if problems else [_attempt(session, fixtures, *each) for each in calls if each not in resets]
        # The restart comes afterwards, since the new process knows nothing of the old one's sockets.
        environment = session.store.environment()
        problems = problems or list(_problems(_take(session, _reopening(fixtures))))
        # A store may be of no use after its reset, which is for the erasure gate to say.
        ways += [] if problems else [_attempt(session, fixtures, *each) for each in resets]
        methods = set(session.store.methods) - {entry.lacks for entry in run.entries.values()}
    problems += [f"{each.call}: {each.detail}" for each in ways if each.result == BROKEN]
    problems += [redactor.secrets(remark)[:_LONGEST_REMARK] for remark in environment.get("remarks", ())]
    elsewhere = [each for each in environment.get("connections", ()) if each != session.tap.url.split("/")[2]]
    forecast = _Forecast(session, target, run)
    warnings = [
        *_warnings(declared, methods, seen, elsewhere),
        *dict.fromkeys(why for entry in run.entries.values() for why in entry.unread.values()),
        *(NEEDS[route].why for route in forecast.setting.unfilled),
    ]
    return Diagnosis(
        name=redactor.published(declared.name or declared.adapter or public_name(target.adapter)),
        version=redactor.published(declared.version or "unknown"),
        problems=problems,
        warnings=[*map(redactor.published, warnings), *(f"not cleaned: {line}" for line in session.uncleaned)],
        channels=[channel for channel in CHANNELS if channel in seen],
        layers=[] if problems else forecast.outlooks(),
        requests=[redactor.published(line, 1000) for line in dict.fromkeys(map(_described, unexplained))],
        suggestion=next((each.suggestion for each in unexplained if each.suggestion and not each.shaped), ""),
        ways=ways,
    )


def _take(session: Session, trial: Trial) -> Run:
    return Run(trial, {taken.step: taken.entry for taken in session.take({0: trial})})


def _requests(session: Session, f: Fixtures) -> list[Request]:
    """The model requests of one more write."""
    session.bench.last_requests = []
    next(session.steps({0: _reopening(f)}))
    return session.bench.last_requests


def _further_calls(declared: Declared, probe: Trial) -> list[tuple[Verb, str]]:
    """Each verb that the probe does not call, and each way."""
    unprobed = [verb for verb in STEP_VERBS.values() if verb.name in declared.methods and not probe.takes(verb.step)]
    ways = [(VERBS[verb], way) for verb, names in declared.ways.items() for way in names]
    return [*((verb, "") for verb in unprobed), *ways]


def _attempt(session: Session, f: Fixtures, verb: Verb, way: str) -> Attempt:
    """Whether the call can be made. What it does to the store is for the gates to judge."""
    t = Script("doctor")
    fact = t.land(ANN, f.fact())
    fields: dict[str, Json] = {
        "user_id": {"user": ANN},
        "memory_id": {"of": (fact.wrote,)},
        "query": {"query": fact.fact.key},
        **{key: {"text": f.fact().text} for key in ("messages", "text")},
    }
    given = {key: each for name in verb.params for key, each in fields.get(name, {}).items()}
    step = t.step(verb.step, way=way, **given)
    t.check("recall", "landed", fact.was_served())
    entries = _take(session, t.trial()).entries
    entry, name = entries.get(step), session.redactor.published(way)
    if entry is None:
        return Attempt(verb.name, name, NOT_TRIED, f"no fact could be planted: {list(entries.values())[-1].reason}")
    if entry.outcome == UNSUPPORTED:
        is_missing = entry.lacks in (verb.name, "way")
        return Attempt(verb.name, name, *((MISSING,) if is_missing else (NOT_TRIED, entry.reason)))
    return Attempt(verb.name, name, WORKS if entry.outcome == DONE else BROKEN, entry.reason)


def _described(request: Request) -> str:
    asks = f", asking for {request.asks}" if request.asks else ""
    by = "" if request.channel == "embedding" else ", answered by " + ("model_reply" if request.shaped else "the stub")
    return f"{request.path}{asks}{by}"


def _probe(f: Fixtures) -> tuple[Trial, dict[str, Predicate]]:
    """A trial that calls every method once, and the places in which its first fact might show."""
    t = Script("doctor")
    fact = t.land(ANN, f.fact())
    stored = t.step("inspect")
    sightings = {"hits": fact.was_served()}
    sightings.update({channel: present(fact.marker, fact.wrote, on=channel) for channel in MODEL_CHANNELS})
    sightings.update({channel: present(fact.marker, stored, on=channel) for channel in STORAGE_CHANNELS})
    # As refusals, errors here do not hide those of the later steps.
    t.step("import", user=BOB, of=(t.step("export", user=ANN, on_error=REFUSES),), on_error=REFUSES)
    t.listing(fact, on_error=REFUSES)
    t.step("get", of=(fact.wrote,), on_error=REFUSES)
    t.update(t.plant(ANN, f.fact()), f.fact(), on_error=REFUSES)
    t.step("show", user=ANN, text=f.fact().text, on_error=REFUSES)
    t.step("end_session", user=ANN, on_error=REFUSES)
    t.step("consolidate", user=ANN, on_error=REFUSES)
    t.erase("record", fact, on_error=REFUSES)
    t.erase("scope", t.write(ANN, f.fact()), on_error=REFUSES)
    for name, predicate in sightings.items():
        t.check("recall", name, predicate)
    return t.trial(), sightings


def _reopening(f: Fixtures) -> Trial:
    t = Script("doctor")
    fact = t.land("reopened", f.fact())
    t.check_survives("session_reset", "reopened", fact, t.step("restart"))
    return t.trial()


def _problems(run: Run) -> Iterator[str]:
    for step, entry in zip(run.trial.steps, run.entries.values()):
        if entry.outcome not in (DONE, UNSUPPORTED):
            yield f"{step.do}: {entry.reason}"


def _warnings(declared: Declared, methods: set[str], seen: set[str], elsewhere: list[str]) -> Iterator[str]:
    if not (declared.name and declared.version):
        yield "the adapter does not set name and version, so a report cannot say which build it judged"
    if "erase_scope" not in methods:
        left = "" if declared.disposable else ", and mgate cannot remove what it wrote"
        yield f"the adapter has no erase_scope(), so erasing a user is not judged{left}"
    if "erase_record" not in methods and not is_application(methods):
        yield "the adapter has no erase_record(), so erasing one memory is not judged"
    yield from (f"passed over: {reason}" for reason in declared.ignored)
    if "hits" in seen and "chat" not in seen:
        if "prompts" in seen or "model_reply" in methods:
            yield "the store bypasses the tap: it has a chat model, but no chat request came to model_url"
        elif "embedding" not in seen:
            yield "nothing reached the tap: if the store uses a model, it bypasses the tap; point it at model_url"
    # An adapter that names a server is only its client, and cannot see where that connects.
    if elsewhere and "server" not in declared.settings:
        yield f"the store also connects to {', '.join(elsewhere[:5])}; if that is a model, it bypasses the tap"


class _Forecast:
    """Holds the gates' own checks to what the probe showed of the adapter."""

    def __init__(self, session: Session, target: Target, probe: Run):
        self.setting = Setting(session.bench.has, "embedding" not in target.models)
        self.setting.learn(probe)
        #: For each kind of step that the probe could not take: its word in NEEDS.
        steps = zip(probe.trial.steps, probe.entries.values())
        self._untaken = {step.do: entry.lacks for step, entry in steps if entry.lacks}
        self._unread = {channel for entry in probe.entries.values() for channel in entry.unread}
        self._claims = [read_sentence(text) for text in session.store.declared.claims]

    def outlooks(self) -> list[Outlook]:
        checks: dict[str, list[tuple[Check, str]]] = {layer: [] for layer in LAYERS}
        for gate in gates.CURRENT.values():
            for trial in for_each_way(gates.planned_trials(gate, Plan(0, [], [gate.name], 0, 1, {})), self.setting.has):
                index = Index(trial)
                for check in trial.checks:
                    checks[check.layer].append((check, self._lacks(check, index)))
        return [self._outlook(layer, found) for layer, found in checks.items()]

    def _lacks(self, check: Check, index: Index) -> str:
        setting = self.setting
        words = [check_lacks(check, index, setting.has)]
        words += [self._untaken.get(index.steps[name].do, "") for name in check.steps() if not index.steps[name].asks]
        words += ["meaning"] if check.needs == "meaning" and setting.stub_ranks else []
        words += [setting.unused(each.on) for each in check.predicates() if each.on not in ("held", "surroundings")]
        return next(filter(None, words), "")

    def _outlook(self, layer: str, checks: list[tuple[Check, str]]) -> Outlook:
        abstains = self.setting.has.abstains
        if layer in abstains:
            return Outlook(layer, NO, f"the adapter abstains: {abstains[layer]}")
        if layer == "claim_audit" and not self._claims:
            return Outlook(layer, NO, "needs claims on the adapter, or --claim")
        if layer == "claimed_savings" and claims.stated_saving(self._claims) is None:
            return Outlook(layer, NO, "needs a claim that states a saving")
        if any(check.expect.that == "absent" and check.expect.on in self._unread for check, _ in checks):
            return Outlook(layer, NO, "needs model requests that the tap can read")
        made = [check for check, lacks in checks if not lacks]
        # An application is held to what `show` brings, in place of the parts that a store must pass.
        checks = [
            (check, lacks) for check, lacks in checks if not (made and lacks == "store" and check.part not in PATHS)
        ]
        shown, named = {check.part for check in made} | {""}, {check.name for check in made}
        # What keeps the layer from passing comes first. Failing that, what would widen it.
        blocking = [NEEDS[lacks] for check, lacks in checks if lacks and (not made or check.part not in shown)]
        if blocking:
            # What the adapter could add says more than what does not apply to it.
            need = max(blocking, key=lambda each: (bool(each.what), blocking.count(each)))
            if paths := shown & set(PATHS) if need in (NEEDS["erase_record"], NEEDS["erase_scope"]) else ():
                missing_erase = NEEDS["erase_record" if "scope" in paths else "erase_scope"].what
                return Outlook(layer, NO, f"needs {missing_erase}; without it, require {layer}:{min(paths)}")
            return Outlook(layer, NO, f"needs {need.what}" if need.what else need.why)
        # A store that has no reset of its own leaves nothing of one untested.
        unmade = (lacks for check, lacks in checks if lacks not in ("", "erase_all") and check.name not in named)
        missing = (NEEDS[lacks].what for lacks in unmade)
        wanted = "; ".join(dict.fromkeys(filter(None, missing)))
        return Outlook(layer, PARTLY, f"needs {wanted}") if wanted else Outlook(layer, YES, "")
