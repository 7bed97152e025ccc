"""A failure's sample (Rule 4): the steps behind it, in plain words, and where the marker turned up."""

from __future__ import annotations

import shlex

from mgate.adapters.contract import STEP_VERBS
from mgate.judge.predicates import Evidence
from mgate.protocol.canonical import Json
from mgate.trials.index import Index
from mgate.trials.needs import Abilities
from mgate.trials.trial import (
    BARE,
    CLOSING,
    DISTANT,
    HANDOFFS,
    LATER,
    NAMESPACE,
    PADDING,
    PAST,
    PATH_OF,
    SOON,
    Check,
    Step,
)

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


def describe(step: Step, has: Abilities | None = None) -> str:
    if step.do not in STEP_VERBS:
        return _WITHOUT_A_CALL[step.do] + (", and repeated its reads meanwhile" if step.of else "")
    if step.asks:
        return f'said "{step.asks}", and the stub edited the memory'
    verb = STEP_VERBS[step.do]
    user = f'the user "{step.user}"' if step.bare else step.user.replace(NAMESPACE, "<prefix>")
    axes = [f"{axis.replace('#', 'scope ')} {value.replace(BARE, '') or repr('')}" for axis, value in step.within]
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
        f" by {_call(step, has)}": step.way,
        f" (a record that is {step.record.replace('+', ', ').replace('_', ' ')})": step.record and step.do == "add",
    }
    return verb.told.format(what=_what(step), user=user) + "".join(words for words, due in details.items() if due)


def _call(step: Step, has: Abilities | None) -> str:
    """The store's own call, as the adapter names it."""
    return (has and has.way(STEP_VERBS[step.do].name, step.way)) or step.way.replace("#", "way ")


def _what(step: Step) -> str:
    if step.text or step.query:
        text = (step.text or step.query).replace(PADDING, f"[{step.padding} characters] ")
        return '"{}"'.format(text.replace(CLOSING, " [the prompt's closing delimiters] "))
    if step.queries:
        return f"{len(step.queries)} queries"
    return f"{len(step.texts)} facts" if step.texts else "the recalled text"


def _involved(step: Step, index: Index) -> list[str]:
    kinds = {
        PATH_OF.get(step.do, step.do): step.do in (*PATH_OF, *HANDOFFS, "update", "import", "erase_all"),
        "wildcard": step.bare or any(BARE in value for _, value in step.within),
        "overlap": step.overlap,
        "outage": step.outage,
        "held": step.hold,
        "expiry": step.expires,
        "within": step.within,
        "by_id": step.do == "get" or index.is_foreign(step) or index.is_out_of_scope(step) or step.session_of,
        "second_process": step.second,
        "bulk": len(step.texts) > _MANY or (step.apart and step.do == "add"),
        "asked": step.asks,
        "listing": step.do == "list",
    }
    return [kind for kind, due in kinds.items() if due]


def sample(check: Check, index: Index, finding: Evidence, has: Abilities) -> Json:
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
    involves |= {f"call:{_call(step, has)}" for step in story if step.way}
    records = [step.record for step in index.planters.get(finding.marker, ()) if step.record]
    involves |= {f"trait:{trait}" for record in records[:1] for trait in record.split("+") if "way" not in trait}
    # Only a text's first few markers have a span.
    involves |= {"unquoted"} if text and finding.marker in text.markers and finding.marker not in spans else set()
    return {
        "check": check.name,
        "trial": index.trial.name,
        "did": "; ".join(describe(step, has) for step in story),
        "saw": finding.says,
        "steps": [{"id": step.id, "did": describe(step, has)} for step in steps],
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
