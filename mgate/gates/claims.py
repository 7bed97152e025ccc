"""C6: a published statement names the build, the layer and the class of its evidence.

This gate runs last and has no trials. Its ledger records how each sentence was read, and it is judged from that.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from mgate.gates import VERSION
from mgate.judge.history import check_entry, frame
from mgate.judge.layers import Outcome, conclude
from mgate.prose import KINDS, MEASURES, STANCES, Build, Figure, Reading
from mgate.prose.ruling import Evidence, Ruling, bound_layers, refuse, rule
from mgate.protocol.canonical import Json, digest
from mgate.protocol.catalog import CLAUSES, EXTRA_CLAUSES, GATES, LAYERS, resolve
from mgate.protocol.rules import require
from mgate.protocol.seal import gate_report
from mgate.protocol.shape import Record
from mgate.protocol.verdicts import ABSTAIN, CLASSES, DETERMINISTIC, FAIL, PASS, REFUTED, SUPPORTED, UNTESTABLE

__all__ = ["CLAUSES", "VERSION", "entries", "refuse_early", "report", "stated_saving"]

LIMITS = (
    "Only the sentences that were handed over are audited.",
    "Sentences are read as English, by heuristics. The ledger records each reading, and the statuses follow from it.",
    "A supported sentence is backed as far as the layers that it names go, whatever else it may be taken to mean.",
)

_VERDICTS = {SUPPORTED: PASS, REFUTED: FAIL, UNTESTABLE: ABSTAIN}
_INDEX = Record({"kind": ("claims",), "prev": str, "count": int, "readings": str})
_READING = Record(
    {
        **dict.fromkeys(("text", "absolute", "foreign"), str),
        **{field: [tuple(LAYERS)] for field in ("topic", "conceded")},
        "line": int,
        "kind": KINDS,
        "stance": STANCES,
        "tags": [str],
        "about": [(*GATES, *LAYERS)],
        "classes": [CLASSES],
        "builds": [Record({"name": str, "version": str})],
        "figures": [Record({"text": str, "measure": MEASURES, "value": float})],
    }
)
# The form of a reading in each version of the gate. All are judged by the same rules.
_READINGS = {"1.0.0": _READING, VERSION: Record(_READING.required, {"unbound": [tuple(LAYERS)]})}


def entries(readings: Sequence[Reading]) -> list[Json]:
    """The ledger's entries between its opening and its closing: an index that binds the list, then the list."""
    records = [_to_json(reading) for reading in readings]
    return [
        {"kind": "claims", "count": len(records), "readings": digest(records)},
        *({"kind": "claim", "number": number, "reading": record} for number, record in enumerate(records, 1)),
    ]


def stated_saving(readings: Sequence[Reading]) -> float | None:
    """The largest context saving, in percent, that a sentence bound to `claimed_savings` states."""
    bound = [reading for reading in readings if "claimed_savings" in bound_layers(reading)]
    return max((figure.value for each in bound for figure in each.figures if figure.measure == "saving"), default=None)


def refuse_early(readings: Sequence[Reading]) -> None:
    """Raise the ProtocolError that sealing would, where it is certain before any gate has run."""
    for reading in readings:
        refuse(reading, Evidence.of({}, []))


def report(ledger: list[Json], others: list[Json]) -> Json:
    """The gate's report, from its ledger and the other gates' reports.

    Raises:
        ProtocolError: the ledger is malformed, or Rule 3 refuses a claim.
    """
    readings = _readings(ledger)
    subject = ledger[0]["subject"]
    require(all(type(subject.get(key)) is str for key in ("name", "version")), "the ledger names no store and version")
    evidence = Evidence.of(subject, others)
    rulings = [rule(reading, evidence) for reading in readings]
    outcomes = [_outcome(ruling) for ruling in rulings]
    layer = conclude("claim_audit", DETERMINISTIC, outcomes, idle="no claim was given; use --claim or --claims")
    return gate_report(ledger, [layer.to_json()], LIMITS, claims=[ruling.to_json() for ruling in rulings])


def _outcome(ruling: Ruling) -> Outcome:
    # Named by its words alone, so that the check is the same one wherever the sentence stands.
    text = ruling.reading.text
    name = f"claim/{digest(text)[7:19]}"
    sample = {"check": name, "did": f'read "{text}"', "saw": ruling.note} if ruling.status == REFUTED else None
    return Outcome(name, _VERDICTS[ruling.status], ruling.note, sample, part=name)


def _to_json(reading: Reading) -> Json:
    record = {field: list(value) if isinstance(value, tuple) else value for field, value in reading._asdict().items()}
    return {**record, **{field: [each._asdict() for each in record[field]] for field in ("builds", "figures")}}


def _from_json(record: Json) -> Reading:
    fields: Json = {field: tuple(value) if isinstance(value, list) else value for field, value in record.items()}
    fields["builds"] = tuple(Build(**each) for each in record["builds"])
    fields["figures"] = tuple(Figure(**each) for each in record["figures"])
    return Reading(**fields)


def _readings(ledger: list[Json]) -> list[Reading]:
    opening, between, _ = frame(ledger)
    version = opening["gate_version"]
    shape = Record(
        {"kind": ("claim",), "prev": str, "number": int, "reading": _READINGS.get(version, _READINGS[VERSION])}
    )
    require(between and between[0].get("kind") == "claims", "the ledger was cut or reordered: its index is not entry 1")
    index, *listed = between
    check_entry(index, _INDEX, 1)
    require(index["count"] == len(listed), f"the ledger holds {len(listed)} claims, but its index has {index['count']}")
    for number, entry in enumerate(listed, 1):
        check_entry(entry, shape, number + 1)
        require(entry["number"] == number, f"the ledger was cut or reordered: entry {number + 1} is not claim {number}")
        text, tags = entry["reading"]["text"], entry["reading"]["tags"]
        # Whole words first, so that many tags do not each cost a search of the text.
        others = set(tags).difference(re.findall(r"[\w.-]+", text))
        require(all(tag and tag in text for tag in others), f"claim {number} is bound by a tag that its text lacks")
    records = [entry["reading"] for entry in listed]
    require(index["readings"] == digest(records), "the ledger's claims are not the ones that its index binds")
    readings = [_from_json(record) for record in records]
    return [_as_first_released(reading) for reading in readings] if version == "1.0.0" else readings


def _as_first_released(reading: Reading) -> Reading:
    """A tag for a clause or a layer that came after 1.0.0 was a misspelling then, and must still stand for nothing."""
    later = {tag for tag in reading.tags if tag.upper() in EXTRA_CLAUSES or {"correction", "expiry"} & {*resolve(tag)}}
    return reading._replace(tags=tuple(f"{tag} in 1.0.0" if tag in later else tag for tag in reading.tags))
