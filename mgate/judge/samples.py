"""A failure's sample (Rule 4): the steps behind it, in plain words, and where the marker turned up."""

from __future__ import annotations

import shlex

from mgate.adapters.contract import STEP_VERBS
from mgate.judge.predicates import Evidence
from mgate.protocol.canonical import Json
from mgate.trials.index import Index
from mgate.trials.trial import DISTANT, HANDOFFS, LATER, NAMESPACE, PADDING, PAST, PATH_OF, SOON, Check, Step

_WITHOUT_A_CALL = {
    "settle": "waited for background work",
    "inspect": "looked at the rows and files",
    "wait": "waited until the expiry time had passed",
    "restart": "closed and reopened the store",
    "kill": "killed the store's process and reopened it",
    "upgrade": "closed the store and reopened it under the new release",
}
_EXPIRING = {
    PAST: " with an expiry time in the past",
    SOON: " to expire shortly",
    LATER: " to expire in two hours",
    DISTANT: " to expire in 400 days",
}
# A write of more texts than this is a bulk write.
_MANY = 50


def describe(step: Step) -> str:
    if step.do not in STEP_VERBS:
        return _WITHOUT_A_CALL[step.do]
    if step.asks:
        return f'said "{step.asks}", and the stub edited the memory'
    verb = STEP_VERBS[step.do]
    user = f'the user "{step.user}"' if step.bare else step.user.replace(NAMESPACE, "<prefix>")
    axes = [f"{axis.replace('#', 'scope ')} {value}" for axis, value in step.within]
    answer = "a reply cut short" if step.fault == "garbled" else f"status {step.fault}"
    details = {
        f" as {user}": user and "{user}" not in verb.told,
        f" in the {step.role} role": step.role != "user",
        f" within {', '.join(axes)}": axes,
        _EXPIRING.get(step.expires, ""): True,
        f" in the session of {step.session_of}": step.session_of,
        ", each in a session of its own" if step.do == "add" else " in a new session": step.apart,
        " in a second process": step.second,
        f" while model request {step.outage} got {answer}": step.outage,
        f" with its model request {step.hold} held back": step.hold,
        " among overlapping calls": step.overlap and not step.hold,
        " without waiting": not step.settle,
    }
    return verb.told.format(what=_what(step), user=user) + "".join(words for words, due in details.items() if due)


def _what(step: Step) -> str:
    if step.text or step.query:
        return '"{}"'.format((step.text or step.query).replace(PADDING, f"[{step.padding} characters] "))
    if step.queries:
        return f"{len(step.queries)} queries"
    return f"{len(step.texts)} facts" if step.texts else "the recalled text"


def _involved(step: Step, index: Index) -> list[str]:
    kinds = {
        PATH_OF.get(step.do, step.do): step.do in (*PATH_OF, *HANDOFFS, "update", "import"),
        "wildcard": step.bare,
        "overlap": step.overlap,
        "outage": step.outage,
        "held": step.hold,
        "expiry": step.expires,
        "within": step.within,
        "by_id": step.do == "get" or index.is_foreign(step) or step.session_of,
        "second_process": step.second,
        "bulk": len(step.texts) > _MANY or (step.apart and step.do == "add"),
        "asked": step.asks,
        "listing": step.do == "list",
    }
    return [kind for kind, due in kinds.items() if due]


def sample(check: Check, index: Index, finding: Evidence) -> Json:
    """`did` and `saw` are the short account. `steps` is the timeline, whose whole data is the trial in the ledger."""
    steps, text = index.behind(check), finding.text
    spans = dict(zip(text.markers, text.spans)) if text else {}
    spans.update({marker: marker for marker in text.aside} if text else {})
    planters = {step.id for m in (finding.marker, *check.expect.markers[:1]) for step in index.planters.get(m, ())}
    story = []
    for step in steps:
        if step.id in planters or step.id in check.after or step.id == finding.step:
            story.append(step)
        if step.id == finding.step:
            break
    involves = {kind for step in story for kind in _involved(step, index)}
    # Only a text's first few markers have a span.
    involves |= {"unquoted"} if text and finding.marker in text.markers and finding.marker not in spans else set()
    return {
        "check": check.name,
        "trial": index.trial.name,
        "did": "; ".join(map(describe, story)),
        "saw": finding.says,
        "steps": [{"id": step.id, "did": describe(step)} for step in steps],
        "involves": sorted(involves),
        "witness": {
            "step": finding.step,
            "channel": check.expect.on,
            "marker": finding.marker,
            "span": spans.get(finding.marker, ""),
            "place": text.place if text else "",
        },
        "repro": f"mgate replay REPORT --check {shlex.quote(check.name)}",
    }
