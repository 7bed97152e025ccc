"""A report as a reader meets it: its badge, its clauses, its findings and what must be said beside them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from mgate.policy import Decision
from mgate.protocol.canonical import Json
from mgate.protocol.catalog import ALL_CLAUSES, CLAUSES, GATES
from mgate.protocol.commands import recorded_flags, replay_command, replay_line
from mgate.protocol.configuration import Configuration
from mgate.protocol.judged import FLAG, JudgedLayer, Sample, Unsent, judged_layers
from mgate.protocol.report import shown
from mgate.protocol.verdicts import ABSTAIN, FAIL, INVALID, PASS, VERDICTS, conjoin
from mgate.render import summary
from mgate.render.document import Block
from mgate.render.findings import Finding, find
from mgate.render.summary import counted, listed

NOT_RUN = "NOT RUN"
_BY_POLICY = {PASS: "POLICY PASS", FAIL: "POLICY FAIL", INVALID: "INVALID", ABSTAIN: "NOT JUDGED"}


class ClauseRow(NamedTuple):
    """`sole_path` is the erase path on which a clause that abstains held, where the adapter has no other."""

    name: str
    badge: str
    layers: list[JudgedLayer]
    sole_path: str


class Account(NamedTuple):
    """What stands in the place of a run's headline, and of its findings and layers."""

    headline: str
    blocks: list[Block]


class View:
    """`file` is where the report is saved, if it is. `decision` is what a policy made of it, if there was one.

    `store` holds the flags that named the store, for a caller that made the run.
    """

    BYLINE: Sequence[str] = ("started", "adapter", "options", "seed", "models")

    def __init__(
        self, suite: Json, file: str = "", decision: Decision | None = None, store: Sequence[str] | None = None
    ):
        self.suite, self.file, self.decision, self._store = shown(suite), file, decision, store
        self.layers = judged_layers(suite)
        self.verdict: str = suite["aggregate"]["verdict"]

    @property
    def title(self) -> str:
        return summary.title(self.suite)

    def own_account(self) -> Account | None:
        """For a report that is no run of the gates."""
        return None

    def own_text(self, colour: bool) -> str:
        """For such a report, its text for a terminal."""
        return ""

    def checks(self, verify: str) -> dict[str, str]:
        """The commands with which a reader checks the report, and what each does."""
        return {
            verify: "checks every digest and judges the recorded evidence again",
            replay_command(self.suite, self.file): "runs the same trials against a live store",
        }

    @property
    def badge(self) -> str:
        if self.decision:
            partial = self.decision.outcome == PASS and self.shortfalls
            return "POLICY PASS, PARTIAL RUN" if partial else _BY_POLICY[self.decision.outcome]
        return "PARTIAL PASS" if self.verdict == PASS and self.shortfalls else self.verdict.upper()

    def in_state(self, *states: str) -> list[JudgedLayer]:
        return [layer for layer in self.layers.values() if layer.state in states]

    @cached_property
    def blocking(self) -> list[Finding]:
        """The findings that fail the policy."""
        return self._find(sample for sample in self._samples() if self._blocks(sample))

    @cached_property
    def findings(self) -> list[Finding]:
        """All the others."""
        return self._find(sample for sample in self._samples() if not self._blocks(sample))

    def _find(self, samples: Iterable[Sample]) -> list[Finding]:
        """Worst first. A flag is no failure, so it stands below them all, whatever harm it may point to."""
        flagged = {layer.name for layer in self.in_state(FLAG)}
        return sorted(find(samples), key=lambda found: all(each.sample.layer in flagged for each in found.failures))

    def _samples(self) -> list[Sample]:
        return [sample for layer in self.layers.values() for sample in layer.samples]

    def _blocks(self, sample: Sample) -> bool:
        return self.decision is not None and self.decision.standings[sample.layer, sample.check].blocks

    @property
    def clauses(self) -> list[ClauseRow]:
        rows = []
        for name, clause in ALL_CLAUSES.items():
            layers = [self.layers[each] for each in clause.layers if each in self.layers]
            missing = [ABSTAIN] * (len(clause.layers) - len(layers))
            verdict = conjoin([*(layer.evidence() for layer in layers), *missing])
            path = next((layer.sole_path for layer in layers if layer.sole_path), "")
            held = verdict == ABSTAIN and conjoin([*(layer.evidence(path) for layer in layers), *missing]) == PASS
            rows.append(ClauseRow(name, verdict.upper() if layers else NOT_RUN, layers, path if held else ""))
        return rows

    @property
    def unfinished(self) -> list[str]:
        """The gates that an interrupted run did not finish."""
        return list(next(iter(self.suite["ledgers"].values()))[0].get("plan", {}).get("unfinished", ()))

    @property
    def gates_left_out(self) -> list[str]:
        return [gate for gate in GATES if gate not in self.suite["ledgers"]]

    @property
    def _is_quick(self) -> bool:
        return any(layer.quick for layer in self.layers.values())

    @property
    def _without_builtin(self) -> str:
        """The gates that ran none of their built-in trials."""
        return listed(layer.gate for layer in self.layers.values() if layer.partial and not layer.quick)

    @cached_property
    def shortfalls(self) -> list[str]:
        """Why a pass would say less than it seems to."""
        ran = len(GATES) - len(self.gates_left_out)
        judged = any(row.badge in ("PASS", "FAIL") for row in self.clauses if row.name in CLAUSES)
        # Whoever named what is required has said what must be judged.
        required = self.decision and self.decision.requirements
        reasons = {
            "the run was interrupted": self.unfinished,
            "it was a quick run": self._is_quick,
            f"only {ran} of {len(GATES)} gates ran": set(self.gates_left_out) - {"claims"},
            f"the built-in trials of {self._without_builtin} were not run": self._without_builtin,
            f"none of the clauses {min(CLAUSES)} to {max(CLAUSES)} was judged in full": not (judged or required),
        }
        return [reason for reason, applies in reasons.items() if applies]

    @property
    def unsent(self) -> list[Unsent]:
        return list(dict.fromkeys(each for layer in self.layers.values() for each in layer.unsent))

    def replay(self, sample: Sample) -> str:
        """The command that repeats a failure; none for a report in no file, or a failure that no trial showed."""
        if not (self.file and sample.trial):
            return ""
        return replay_line(self.file, f"{sample.layer}:{sample.check}", self._flags)

    @cached_property
    def _flags(self) -> Sequence[str]:
        return list(recorded_flags(Configuration.of(self.suite))) if self._store is None else self._store

    def cautions(self) -> Iterator[str]:
        """What a reader must know beside the verdict."""
        reports = self.suite["reports"]
        if "certificate" in self.suite:
            yield (
                f"It carries a certificate in the name of {reports[0]['issued_by']}, which rendering did not check; "
                "mgate verify --issuers does."
            )
        if self.unfinished:
            yield f"The run was interrupted before it finished {listed(self.unfinished)}."
        if self.unsent and (self.decision.outcome if self.decision else self.verdict) != FAIL:
            yield f"Not sent: {not_sent(self.unsent)}."
        if declined := [layer for report in reports for layer in report["extra"].get("abstains", {})]:
            yield f"The adapter declines to be judged on: {', '.join(dict.fromkeys(declined))}."
        if shapes := reports[0]["subject"].get("extra", {}).get("reply_shapes"):
            yield f"The stub answered the store's extractor as it had learned to: {listed(map(str, shapes))}."
        if self._is_quick:
            yield "A quick run takes only some of the trials and calls, so a pass in it supports no clause."
        if self._without_builtin:
            yield f"The built-in trials of {self._without_builtin} were not run, so a pass there supports no clause."
        uncleaned = [line for report in reports for line in report["extra"].get("uncleaned", ())]
        yield from (f"Not cleaned: {line}" for line in uncleaned[:3])
        if uncleaned[3:]:
            yield f"Not cleaned: {len(uncleaned) - 3} more, listed in the report under extra.uncleaned."

    def counts(self) -> str:
        """Such as "gates: 4 pass, 2 fail; layers: 17 pass, 3 fail, 2 abstain, 1 flag; seed 7"."""
        gates = [report["verdict"] for report in self.suite["reports"]]
        parts = [
            f"{name}: " + ", ".join(f"{found.count(word)} {word}" for word in (*VERDICTS, FLAG) if word in found)
            for name, found in (("gates", gates), ("layers", [layer.state for layer in self.layers.values()]))
        ]
        seed = self.suite["reports"][0]["extra"].get("seed")
        return "; ".join(parts if seed is None else [*parts, f"seed {seed}"])

    def particulars(self) -> dict[str, str]:
        """What was tested, when and how. The subject's `extra` is free in form."""
        reports = self.suite["reports"]
        subject = reports[0]["subject"]
        found = {**subject.get("extra", {}), "started": min(report["started_at"] for report in reports)}
        found.update(adapter=subject.get("adapter"), seed=reports[0]["extra"].get("seed"), digest=self.suite["digest"])
        found["gates"] = ", ".join(f"{each['gate']} {each['gate_version']}: {each['verdict']}" for each in reports)
        first = ("started", "adapter", "options", "seed", "models", "gates")
        keys = [*first, *sorted(found.keys() - {*first, "digest"}), "digest"]
        return {key: _as_words(found[key]) for key in keys if found.get(key) not in (None, "", {}, [])}

    def byline(self) -> str:
        known = self.particulars()
        said = {"started": "{}", "options": "options ({})", "models": "models ({})"}
        return " \xb7 ".join(said.get(key, key + " {}").format(known[key]) for key in self.BYLINE if key in known)


def _as_words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_as_words(value[key])}" for key in sorted(value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def titles(views: Sequence[View]) -> list[str]:
    """A title for each report. Those that would share one are numbered."""
    found = [view.title for view in views]
    return [f"{title} (report {number})" if found.count(title) > 1 else title for number, title in enumerate(found, 1)]


def not_sent(unsent: Sequence[Unsent]) -> str:
    return ", ".join(f"{each.probe} (needs {each.needs})" for each in unsent)


def measure(layer: JudgedLayer) -> str:
    """Such as "12 of 32 checks failed, 16 more not judged"."""
    if layer.counts:
        passed, tried = layer.counts
        return f"{passed:,} of {counted(tried, 'check')} passed" if tried else "nothing to check"
    judged, failed = len(layer.having(PASS, FAIL, FLAG)), len(layer.having(FAIL, FLAG))
    unjudged, total = len(layer.checks) - judged, counted(judged, "check")
    if not judged:
        return f"{counted(unjudged, 'check')} not judged" if unjudged else "nothing was checked"
    said = f"{failed:,} of {total} {'flagged' if layer.flagged else 'failed'}" if failed else f"{total} passed"
    # Checks can pass in a layer that does not, and must not be taken for its verdict.
    said = {ABSTAIN: "abstains: ", INVALID: "is invalid: "}.get(layer.state, "") + said
    said += f" on the {layer.sole_path} path, the only one" if layer.sole_path else ""
    said += f", {unjudged:,} more not judged" if unjudged else ""
    return "; ".join(filter(None, (said, rate(layer))))


def rate(layer: JudgedLayer) -> str:
    if not (layer.rate and layer.rate.runs):
        return ""
    failures, runs, (low, high) = layer.rate
    return f"failed in {failures} of {counted(runs, 'run')} (95% interval {low:.0%} to {high:.0%})"
