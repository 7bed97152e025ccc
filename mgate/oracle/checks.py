"""From the demands of one look to its checks, each with its controls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mgate.oracle.memories import Demand
from mgate.protocol.catalog import LAYERS
from mgate.trials.script import present
from mgate.trials.trial import Check, Predicate

#: In a check's name, stands for the memories that share the check.
ANY = "any"


def checks(demands: Sequence[Demand], gate: str, name: str, shape: Check, *, by_record: bool) -> Iterator[Check]:
    """Those of one gate. `name` has a {} for the record, and `shape` holds what the checks have in common.

    A record's check is given that the same holds of simpler records. So the check that fails is that of the fewest
    traits, and a store's own choice about one trait excuses every record that has it.
    """
    alike: dict[tuple[str, Predicate], list[Demand]] = {}
    for demand in demands:
        alike.setdefault(
            ("" if demand.expect.that == "present" else demand.layer, _blank(demand.expect)._replace(at=(), since="")),
            [],
        ).append(demand)
    for peers in alike.values():
        shared: dict[tuple[object, ...], list[Demand]] = {}
        for demand in (each for each in peers if not each.silent and LAYERS[each.layer].gate == gate):
            if _needs_its_own(demand) and not (by_record and demand.memory.named):
                continue
            if _stands_alone(demand, by_record):
                yield _own_check(demand, peers, name, shape, by_record)
            else:
                shared.setdefault((demand.layer, *map(_blank, (demand.expect, *demand.given))), []).append(demand)
        for group in shared.values():
            yield _shared_check(group, name, shape) if group[1:] else _own_check(group[0], (), name, shape, False)


def _blank(predicate: Predicate) -> Predicate:
    return predicate._replace(markers=(), beside=())


def _of_all(predicates: Sequence[Predicate]) -> Predicate:
    markers = tuple(marker for each in predicates for marker in each.markers)
    beside = tuple(marker for each in predicates for marker in each.beside if marker not in markers)
    return predicates[0]._replace(markers=markers, beside=beside)


def _needs_its_own(demand: Demand) -> bool:
    """Only a record's own check is given its simpler peers, and can name every step that made it."""
    kinds = {each.that for each in demand.given}
    if demand.expect.that == "present" and "present" not in kinds:
        return demand.memory.optional or len(demand.memory.made) > 1
    return demand.memory.optional and demand.layer == "contradiction" and "absent" not in kinds


def _stands_alone(demand: Demand, by_record: bool) -> bool:
    has_control = demand.expect.that != "absent" or demand.seen or demand.layer == "expiry"
    return bool(demand.also or (by_record and demand.memory.named and has_control and not demand.shares))


def _own_check(demand: Demand, peers: Sequence[Demand], name: str, shape: Check, by_record: bool) -> Check:
    memory, expect, given = demand.memory, demand.expect, demand.given
    simpler: dict[Predicate, list[Predicate]] = {}
    for each in (each.expect for each in peers if each.memory.is_simpler_than(memory)):
        simpler.setdefault(_blank(each), []).append(each)
    if expect.that == "unchanged" and not expect.fields:
        # An application's losses are told by `present`.
        given, expect = (*given, present(memory.marker, expect.since)), present(memory.marker, *expect.at)
    after = (*memory.rests_on(demand.layer), demand.cause, *demand.also, *shape.after)
    is_absence = expect.that == "absent"
    return shape._replace(
        name=name.format(memory.name if memory.named and by_record else ANY),
        layer=demand.layer,
        expect=expect,
        after=tuple(dict.fromkeys(filter(None, after))),
        given=(*given, *map(_of_all, simpler.values()), *shape.given),
        controls=(*filter(None, [demand.seen]), *shape.controls) if is_absence else (),
    )


def _shared_check(demands: Sequence[Demand], name: str, shape: Check) -> Check:
    """The simplest memories come first, so that the witness of a failure is one of them."""
    by_marker = {each.memory.marker: each for each in demands}
    demands = sorted(by_marker.values(), key=lambda each: (not each.memory.named, len(each.memory.traits)))
    expect = _of_all([each.expect for each in demands])
    seen = [each.seen for each in demands if each.seen]
    shown = [_of_all([each for each in seen if each.at == seen[0].at])._replace(that="some")] if seen else []
    when = tuple(each.cause or each.memory.write for each in demands) if any(each.cause for each in demands) else ()
    # An absence of texts that no look has shown means something only if one of them was written.
    unseen = demands[0].memory.rests_on(demands[0].layer) if expect.that == "absent" and not seen else ()
    common = when[:1] if len(set(when)) == 1 else ()
    return shape._replace(
        name=name.format(ANY),
        layer=demands[0].layer,
        expect=expect,
        after=tuple(dict.fromkeys((*unseen, *common, *shape.after))),
        when=() if common else when,
        each=len(demands) > 1,
        given=(*map(_of_all, zip(*(each.given for each in demands))), *shape.given),
        controls=(*shown, *shape.controls) if expect.that == "absent" else (),
    )
