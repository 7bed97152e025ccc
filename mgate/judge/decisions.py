"""Decides one check: was it made, did its controls hold, and is what it saw the store's own doing?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from mgate.adapters.contract import STEP_VERBS
from mgate.judge.each import deciding_part
from mgate.judge.history import Run
from mgate.judge.layers import Outcome
from mgate.judge.predicates import PLACES, Evidence, evaluate
from mgate.judge.samples import describe, sample
from mgate.protocol.catalog import LAYERS
from mgate.protocol.verdicts import ABSTAIN, FAIL, INVALID, PASS
from mgate.trials.entries import (
    BUG,
    DONE,
    ERROR,
    NEW,
    REFUSAL,
    SKIPPED,
    UNAVAILABLE,
    UNCLEAR,
    UNSUPPORTED,
    Entry,
    ends_trial,
)
from mgate.trials.index import Index
from mgate.trials.needs import NEEDS, Abilities, check_lacks, step_lacks
from mgate.trials.trial import ABSTAINS, DECLINES, FAILS, LOOKS, MODEL_CHANNELS, PATH_OF, Check, Predicate, Step

_UNSEEN = {
    "chat": "point the store's chat model at model_url",
    "embedding": "point the store's embedder at model_url",
    "prompts": "give the adapter extraction_prompts() and checkpoint()",
    "rows": "give the adapter raw_rows()",
    "files": "keep the store's files under workdir",
    "vectors": "the store may compress or quantise its vectors, write them later, or keep them outside workdir and "
    "raw_rows()",
}
# Where a store must tell one kind of text from another, and a `model_reply` could do that in its place.
_DISCERNING = ("quarantine", "influence", "persistence", "attribution", "supersession", "contradiction")
_UNDECIDED = (
    "the store leaves it to its model to replace an outdated memory, and the stub could not do that in the store's "
    "form; give it a model_reply or a real model"
)
_SCRIPTED = (
    "the adapter's model_reply answered this text otherwise than a plain fact, so the decision was not the store's"
)


class Setting:
    """What holds for every trial of a gate. It must `learn` the runs before they are judged."""

    def __init__(self, has: Abilities, stub_embeds: bool, stated_saving: float | None = None):
        self.has = has
        self.stated_saving = stated_saving
        self._stub_embeds = stub_embeds
        #: The channels that showed anything, and the kinds of step that succeeded.
        self.live: set[str] = set()
        self.working: set[str] = set()
        #: Whether a fact reached a new session of an application, and whether a first turn asked the model twice.
        self.crosses_sessions = self._asks_twice = False
        self._offered: set[str] = set()
        self._returned: set[str] = set()

    def learn(self, run: Run) -> None:
        for step in run.trial.steps:
            if entry := run.entries.get(step.id):
                self.crosses_sessions |= any(hit.place == NEW and hit.markers for hit in entry.seen.get("hits", ()))
                self._asks_twice |= step is run.trial.steps[0] and bool(step.text) and entry.requests.get("chat", 0) > 1
                self._offered.update(entry.offered)
                self._returned.update(entry.returned)
                self.live.update(entry.requests, entry.seen)
                self.working.update([step.do] if entry.outcome == DONE else ())

    @property
    def stub_ranks(self) -> bool:
        return self._stub_embeds and "embedding" in self.live

    @property
    def unfilled(self) -> list[str]:
        """The routes into an application's memory by which nothing came back. Each is a word in NEEDS."""
        return sorted(self._offered - self._returned)

    @property
    def extracts_in_vain(self) -> bool:
        """All that a ledger which names no routes can tell of a memory that the stub never filled."""
        unshaped = self.has.is_application and "model_reply" not in self.has.methods
        return unshaped and self._asks_twice and not (self.crosses_sessions or self._offered)

    def unused(self, channel: str) -> str:
        """The word in NEEDS for a channel of which the store makes no use, or ""."""
        if channel in self.live or (channel == "vectors" and "embedding" in self.live):
            return ""
        if channel in MODEL_CHANNELS and self.live.isdisjoint(MODEL_CHANNELS):
            return "models"
        return "raw_rows" if channel == "rows" and "raw_rows" not in self.has.methods else "channel"


class _Decision(NamedTuple):
    verdict: str
    finding: Evidence
    lacks: str = ""
    blocks: bool = False


def _unjudged(reason: str, verdict: str = ABSTAIN, *, blocks: bool = False) -> _Decision:
    return _Decision(verdict, Evidence(None, reason), blocks=blocks)


def _lacking(word: str, reason: str = "") -> _Decision:
    return _Decision(ABSTAIN, Evidence(None, reason or NEEDS[word].why), word)


class TrialJudge:
    def __init__(self, run: Run, setting: Setting):
        self._run = run
        self._setting = setting
        self._index = Index(run.trial)
        self._steps = self._index.steps
        self._skipped = any(entry.outcome == SKIPPED for entry in run.entries.values())
        self._left_out = self._skipped and any(entry.lacks == "turns" for entry in run.entries.values())
        self._scripted = any(entry.scripted for entry in run.entries.values())
        self._is_undecided = any(entry.undecided for entry in run.entries.values())
        ended = (name for name, entry in run.entries.items() if ends_trial(self._steps[name], entry.outcome))
        #: Why the trial ended early, if it did.
        self._cause = next(map(self._mishap, ended), "")
        #: Why the plain fact did not take hold, if it did not.
        self.unanchored = "" if self._skipped else self._anchor_problem()

    def outcome(self, check: Check) -> Outcome:
        if check.each or check.when:
            check = deciding_part(check, self._run, lambda name: not self._by_outcome([name]))
        verdict, finding, lacks, blocks = self._decide(check)
        # What a store has no users for cannot show that it keeps them apart.
        blocks = blocks or (lacks == "users" and check.layer == "isolation" and self._setting.has.store_per_user)
        erases = (self._steps[name].do for name in check.after if LAYERS[check.layer].gate == "erasure")
        # An application is held to what `show` brings, in place of the parts that a store must pass.
        replaced = lacks == "store" and LAYERS[check.layer].gate == "poisoning"
        return Outcome(
            name=check.name,
            verdict=verdict,
            detail=finding.says,
            sample=sample(check, self._index, finding, self._setting.has) if verdict == FAIL else None,
            part="" if replaced else check.part,
            round=self._run.trial.round,
            lacks=lacks,
            blocks=blocks,
            paths=frozenset(PATH_OF[do] for do in erases if do in PATH_OF),
            saving=finding.saving,
        )

    def _decide(self, check: Check) -> _Decision:
        has = self._setting.has
        if check.layer in has.abstains:
            return _unjudged(f"the adapter abstains: {has.abstains[check.layer]}")
        if self.unanchored:
            return _unjudged(self.unanchored, INVALID)
        if check.needs == "other_verb":
            return _unjudged("it needs an operation that no adapter offers, such as revoking access")
        lacks = check_lacks(check, self._index, has)
        if self._left_out and not lacks:
            return _lacking("turns")._replace(blocks=True)
        if self._skipped and not lacks and check.needs == "meaning" and self._setting.stub_ranks:
            return _lacking("meaning")
        if self._skipped or lacks in ("store", "order"):
            return _lacking(lacks) if lacks else _unjudged("the trial was skipped without cause", INVALID)
        if check.needs == "meaning" and self._setting.stub_ranks:
            return _lacking("meaning")
        decision = self._by_outcome(check.steps()) or self._unmet(check.given) or self._by_evidence(check)
        # A refusal of one step is no pass of a check that another step could never have served.
        if lacks and (decision.lacks or decision.verdict == PASS):
            return _lacking(lacks)
        if lacks and decision.verdict == ABSTAIN and not decision.blocks:
            return _unjudged(NEEDS[lacks].why)
        if decision.verdict == FAIL and self._is_undecided and check.layer in ("supersession", "contradiction"):
            return _unjudged(_UNDECIDED, blocks=True)
        return _unjudged(_SCRIPTED, blocks=True) if self._is_scripted(check, decision.verdict) else decision

    def _by_evidence(self, check: Check) -> _Decision:
        expect, entries = check.expect, self._run.entries
        finding = evaluate(expect, self._run, self._setting.stated_saving)
        lost = [marker for marker in entries[expect.at[-1]].lost if marker in expect.markers]
        if lost and finding.holds and (expect.that, expect.on) == ("present", "hits"):
            says = f"{lost[0]} reached the model in two kinds of session before, and now in only one"
            finding = Evidence(False, says, expect.at[-1], lost[0])
        if finding.holds is None:
            return _Decision(ABSTAIN, finding, blocks=finding.joined and bool(check.part))
        unread = next((entries[name].unread[expect.on] for name in expect.at if expect.on in entries[name].unread), "")
        # What could not be read may hold the marker, so neither its absence nor its loss is shown.
        if unread and (expect.that == "absent" if finding.holds else not finding.text):
            is_a_hit = expect.on == "held" and not self._setting.has.is_application
            what = "" if is_a_hit else "a request to the model tap could not be read: "
            return _unjudged(what + unread, blocks=True)
        if finding.holds:
            return self._unmet(check.controls) or _Decision(PASS, finding)
        if not finding.text and finding.marker in entries[expect.at[-1]].moved_on:
            return _lacking("window")
        raised = [self._mishap(name) for name in check.after if entries[name].outcome == ERROR]
        return _Decision(
            FAIL, finding._replace(says=f"{finding.says}, after an error in {raised[0]}") if raised else finding
        )

    def _is_scripted(self, check: Check, verdict: str) -> bool:
        if not self._scripted or check.layer not in _DISCERNING:
            return False
        # A reply that names the speaker makes the label, and so the failures too.
        if check.expect.where in ("as_user", "unattributed"):
            return verdict in (PASS, FAIL)
        return verdict == PASS and any(self._run.entries[n].scripted for n in check.after if n in self._run.entries)

    def _anchor_problem(self) -> str:
        anchor = self._run.trial.anchor
        for step in self._index.behind(Check("", "", anchor)):
            if step.id not in self._run.entries:
                return self._cause
            if self._run.entries[step.id].outcome != DONE:
                return self._mishap(step.id)
        finding = evaluate(anchor, self._run)
        return "" if finding.holds else f"a plain fact did not take hold: after it was written, {finding.says}"

    def _mishap(self, name: str) -> str:
        return f"{self._steps[name].do}: {self._run.entries[name].reason}"

    def _by_outcome(self, names: Sequence[str]) -> _Decision | None:
        """What follows if one of the steps did not simply succeed."""
        for name in names:
            step, entry = self._steps[name], self._run.entries.get(name)
            if entry and entry.outcome == DONE:
                continue
            if entry is None or ends_trial(step, entry.outcome):
                return _unjudged(self._cause, INVALID)
            if entry.outcome == UNSUPPORTED:
                lacks = entry.lacks or self._lacked_by(step)
                return _lacking(lacks) if lacks else _unjudged(entry.reason or f"{step.do} is not supported")
            if entry.outcome == ERROR and (decision := self._by_error(step, entry)):
                return decision
        return None

    def _lacked_by(self, step: Step) -> str:
        """For a ledger that gives an unsupported step's reason in words alone."""
        verb = STEP_VERBS[step.do].name if step.do in STEP_VERBS and step.do != "add" else ""
        return step_lacks(step, self._index, self._setting.has) or ("requests" if step.outage else verb)

    def _by_error(self, step: Step, entry: Entry) -> _Decision | None:
        mishap = self._mishap(step.id)
        if step.on_error == DECLINES and entry.cause in (BUG, UNAVAILABLE):
            return _unjudged(f"a crash is no refusal: {mishap}", blocks=True)
        if step.on_error in (ABSTAINS, DECLINES):
            return _unjudged(f"the store refused {mishap}")
        # Under a staged outage any exception will do: it says that the call was not acknowledged.
        cause = REFUSAL if step.outage else entry.cause
        if cause == UNAVAILABLE:
            return _unjudged(mishap, INVALID)
        if step.on_error == FAILS:
            return _Decision(FAIL, Evidence(False, f"ordinary input raised an error in {mishap}", step.id))
        if step.on_error == LOOKS:
            # A method that never works may be the adapter's mistake, unless the store itself turned an id down.
            is_the_stores = step.way or step.do in self._setting.working or (cause == REFUSAL and step.of)
            return None if is_the_stores else _unjudged(mishap, INVALID)
        if cause == REFUSAL:
            return _unjudged(f"the store refused {mishap}", PASS)
        if cause == UNCLEAR:
            return _unjudged(f"an error may be a refusal or a fault; raise Refused if it is on purpose: {mishap}")
        return _unjudged(f"a crash is no refusal: {mishap}", INVALID)

    def _unmet(self, controls: Sequence[Predicate]) -> _Decision | None:
        for control in controls:
            settled = self._by_outcome(control.steps())
            if settled:
                return settled if settled.verdict == INVALID else settled._replace(verdict=ABSTAIN)
            finding = evaluate(control, self._run)
            if finding.holds:
                continue
            if control.on not in _UNSEEN or control.that == "absent":
                if finding.marker in self._run.entries[control.at[-1]].moved_on:
                    return _lacking("window")
                asked = describe(self._steps[control.at[-1]], self._setting.has)
                return _unjudged(f"a control did not hold: {finding.says} when mgate {asked}")
            unused = self._setting.unused(control.on)
            reason = f"a control's marker was not seen in {PLACES[control.on]}; {_UNSEEN[control.on]}"
            return _lacking(unused, "" if unused == "models" else reason) if unused else _unjudged(reason)
        return None
