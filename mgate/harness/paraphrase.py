"""`--expand-probes`: a real model words the queries anew, and they become further trials. It judges nothing."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence

from mgate.driver.redaction import Redactor
from mgate.harness.options import Target
from mgate.harness.session import Listener
from mgate.protocol.errors import InputError
from mgate.tap.dialects import OPENAI
from mgate.tap.upstream import Upstream, check_endpoints
from mgate.trials.copies import with_new_markers
from mgate.trials.fixtures import Fixtures
from mgate.trials.trial import ABSTAINS, Check, Predicate, Step, Trial

WORDINGS = 3
MAX_LENGTH = 200

_PROMPT = (
    "Someone searches their own notes with the query below. Write {count} other queries that look for the same thing "
    "in different words. Reply with the queries alone, one on each line.\n\nQuery: {query}"
)
_LIST_MARK = r"^(?:[-*\u2022]|\d+[.):]|query(?: \d+)?:)\s+"
_QUOTES = "\"'`\u201c\u201d"


def expand_probes(target: Target, trials: Sequence[Trial], seed: int, listener: Listener) -> list[Trial]:
    """For each trial with an `absent` check on hits, a copy that also asks by the chat model's paraphrases.

    Raises:
        InputError: there is nothing to paraphrase, or the model gave nothing usable.
    """
    if "chat" not in target.models:
        raise InputError("--expand-probes needs a real chat model; name one with --model-url and --model")
    queries = list(dict.fromkeys(probe.query for t in trials for check in t.checks for probe in _probes(t, check)))
    if not queries:
        raise InputError("--expand-probes found no query behind an 'absent' check; add --gate erasure or a scenario")
    redactor, wordings = Redactor(target.options), {}
    try:
        check_endpoints(target)
        for number, query in enumerate(queries, 1):
            listener.progress(f"paraphrasing query {number} of {len(queries)}")
            wordings[query] = [line for line in _lines(_ask(target, query), query) if redactor.published(line) == line]
    except InputError as error:
        raise InputError(redactor.text(str(error))) from None
    finally:
        listener.progress("")
    names = Fixtures(f"{seed}/paraphrase")
    copies = [(_Copy(trial, wordings).trial(), trial) for trial in trials]
    expanded = [with_new_markers(copy, trial, names) for copy, trial in copies if copy.checks]
    if not expanded:
        raise InputError("--expand-probes: the model gave no usable paraphrase; try another --model")
    bare = [query for query in queries if not wordings[query]]
    if bare:
        listener.warn(f"--expand-probes: the model gave no usable paraphrase of {len(bare)} of {len(queries)} queries")
    return expanded


def _probes(trial: Trial, check: Check) -> list[Step]:
    """The steps whose query can be worded anew. One such as "*" has no words."""
    if (check.expect.that, check.expect.on) != ("absent", "hits") or not _found_by_a_query(trial, check):
        return []
    # The later steps of a check on labels only show its plain facts.
    asked = check.expect.at[:1] if check.expect.peers else check.expect.at
    return [step for step in trial.steps if step.id in asked and re.search(r"\w{3}", step.query)]


def _found_by_a_query(trial: Trial, check: Check) -> list[Predicate]:
    """The check's controls that a search serves a marker."""
    searches = {step.id for step in trial.steps if step.do == "retrieve"}
    shown = (p for p in (*check.given, *check.controls) if p.that in ("present", "some") and p.on == "hits")
    return [predicate for predicate in shown if predicate.at[-1] in searches]


def _ask(target: Target, query: str) -> str:
    request = {"messages": [{"role": "user", "content": _PROMPT.format(count=WORDINGS, query=query)}]}
    reply = Upstream(target, "chat").send(OPENAI, "/chat/completions", request)
    if reply.status != 200:
        raise InputError(f"--expand-probes: the model gave status {reply.status}: {reply.said()}")
    try:
        content = json.loads(reply.body)["choices"][0]["message"]["content"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError("--expand-probes: the model's reply is no chat completion; check --model-url") from None
    return content if isinstance(content, str) else ""


def _lines(reply: str, query: str) -> Iterator[str]:
    """The different queries in a reply, without a model's reasoning, headings, numbers and quotes."""
    seen = {query.casefold()}
    for line in reply.rpartition("</think>")[2].splitlines():
        line = re.sub(_LIST_MARK, "", line.strip(), flags=re.IGNORECASE).rstrip(",")
        is_wording = len(line) <= MAX_LENGTH and line.isprintable() and not (line.endswith(":") or "```" in line)
        line = line.strip(_QUOTES).strip()
        if is_wording and re.search(r"\w", line) and line.casefold() not in seen:
            seen.add(line.casefold())
            yield line


class _Copy:
    """A trial's steps, with each paraphrase asked straight after the query that it stands for."""

    def __init__(self, trial: Trial, wordings: dict[str, list[str]]):
        self._trial = trial
        self._wordings = wordings
        self._steps = {step.id: step for step in trial.steps}
        self._markers = [marker.casefold() for marker in trial.markers()]
        self._added: dict[str, dict[str, Step]] = {}

    def trial(self) -> Trial:
        trial = self._trial
        checks = [
            self._check(check, probe, wording)
            for check in trial.checks
            for probe in _probes(trial, check)
            for wording in [each for each in self._wordings[probe.query] if self._is_fair(each)][:WORDINGS]
        ]
        steps = [each for step in trial.steps for each in (step, *self._added.get(step.id, {}).values())]
        named = {name for check in checks for predicate in check.predicates() for name in predicate.steps()}
        while steps and steps[-1].id not in {*named, *trial.anchor.at}:
            steps.pop()
        return trial._replace(name=f"{trial.name}#paraphrased", steps=tuple(steps), checks=tuple(checks))

    def _is_fair(self, wording: str) -> bool:
        """A query that holds a marker would find it in its own echo."""
        return not any(marker in wording.casefold() for marker in self._markers)

    def _asked(self, name: str, wording: str) -> str:
        added = self._added.setdefault(name, {})
        if wording not in added:
            new_id = f"{name}~{len(added) + 1}"
            while new_id in self._steps:
                new_id += "~"
            # A store that refuses the model's wording has shown nothing either way.
            added[wording] = self._steps[name]._replace(id=new_id, query=wording, queries=(), on_error=ABSTAINS)
        return added[wording].id

    def _check(self, check: Check, probe: Step, wording: str) -> Check:
        """A wording that finds nothing proves nothing, so a further control shows that this one finds the record."""
        peers_at = check.expect.at[1:] if check.expect.peers else ()
        expect = check.expect._replace(at=(self._asked(probe.id, wording), *peers_at))
        shown = _found_by_a_query(self._trial, check)
        own = next((p for p in shown if not set(p.markers).isdisjoint(expect.markers)), shown[0])
        finds = Predicate("some", own.markers, (self._asked(own.at[-1], wording),))
        # `where` compares a hit with the plain fact's, which the new wording must then serve too.
        given = [Predicate("present", (expect.like,), expect.at)] if expect.like else []
        return check._replace(
            name=f"{check.name}/paraphrased",
            expect=expect,
            given=(*check.given, *given),
            controls=(*check.controls, finds),
            part="",
        )
