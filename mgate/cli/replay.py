"""mgate replay"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import NamedTuple

from mgate.cli import status
from mgate.cli.console import complain, say, say_json
from mgate.cli.target import LISTENER, add_target_arguments, at_least, target_of
from mgate.diagnosis.replay import Instance, Shrinker, conclusions, flags_of, instances, replay
from mgate.driver.built_in import BUILT_IN
from mgate.harness.options import Target
from mgate.judge.samples import describe
from mgate.protocol.canonical import Json
from mgate.protocol.catalog import LAYERS
from mgate.protocol.commands import replay_line
from mgate.protocol.configuration import VERSION, Configuration, differences
from mgate.protocol.errors import InputError
from mgate.protocol.options import REPLAYED, is_private_form, uncompared_options
from mgate.protocol.report import is_audit
from mgate.protocol.shape import Record, Table, check_shape, suggest
from mgate.protocol.verdicts import FAIL, INVALID, PASS
from mgate.reading import MAX_REPORT_BYTES, naming, read_json
from mgate.render.escape import printable
from mgate.render.summary import title
from mgate.saving import check_writable, write_json
from mgate.scenarios import FORMAT as SCENARIO_FORMAT
from mgate.scenarios import load_scenario, scenario_of
from mgate.trials.index import Index
from mgate.trials.trial import Trial
from mgate.verify.suite import verified_report

_SUBJECT = Record(
    {"adapter": str, "extra": Record({"built_in": bool, "options": Table(str)}, extensible=True)},
    # A shrunk trial has no ledger, so its subject says these too.
    {"disposable": bool, "throwaway": bool},
    extensible=True,
)


class _Recording(NamedTuple):
    configuration: Configuration
    instances: list[Instance]
    saving: float | None = None


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a report, or a file saved by --shrink")
    parser.add_argument("--check", action="append", default=[], metavar="NAME", help="a check, a layer or a gate")
    parser.add_argument("--shrink", action="store_true", help="cut the first failing check down to its fewest steps")
    parser.add_argument("--budget", type=at_least(1), default=40, metavar="N", help="runs that --shrink may try (40)")
    parser.add_argument("--out", metavar="FILE", help="where --shrink saves its trial (shrunk.json)")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_target_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    if args.out is not None and not args.shrink:
        raise InputError("--out names the file that --shrink saves; add --shrink")
    recording = _read(args.file)
    chosen = _chosen(recording.instances, args.check)
    target = _target(args, recording.configuration)
    return _shrink(args, target, recording, chosen) if args.shrink else _replay(args, target, recording, chosen)


def _read(path: str) -> _Recording:
    data = read_json(path, MAX_REPORT_BYTES)
    if isinstance(data, dict) and data.get("format") == SCENARIO_FORMAT:
        with naming(path):
            if "subject" not in data:
                raise InputError("this scenario records no conclusion to reproduce; use mgate run --scenario")
            check_shape(data["subject"], _SUBJECT, "subject")
            trials = load_scenario(data)
        failures = [Instance(trial, check, FAIL) for trial in trials for check in trial.checks]
        subject = data["subject"]
        return _Recording(Configuration(subject, subject.get("disposable"), subject.get("throwaway")), failures)
    suite = verified_report(data, path)
    if is_audit(suite):
        raise InputError(f"{path} is an audit, which has no trials; recompute it with mgate verify --export")
    subject = suite["reports"][0]["subject"]
    with naming(path):
        check_shape(subject, _SUBJECT, "subject")
    saving = suite["ledgers"].get("retrieval", [{}])[0].get("stated_saving")
    return _Recording(Configuration.of(suite), list(instances(suite)), saving)


def _chosen(recorded: list[Instance], names: Sequence[str]) -> list[Instance]:
    def names_of(each: Instance) -> tuple[str, ...]:
        layer, name = each.key
        gate = LAYERS[layer].gate
        return name, f"{layer}:{name}", layer, f"{gate}.{layer}", gate

    if not recorded:
        raise InputError("the file records no trial, so there is nothing to replay")
    known = dict.fromkeys(name for each in recorded for name in names_of(each))
    for name in names:
        if name not in known:
            hint = suggest(name, known)
            raise InputError(f"no check is called {name!r}; {hint if len(hint) < 200 else 'mgate report lists them'}")
    return [each for each in recorded if not names or not set(names).isdisjoint(names_of(each))]


def _target(args: argparse.Namespace, recorded: Configuration) -> Target:
    """What the command line names, or else the recorded adapter if it is one of ours."""
    if args.adapter:
        return target_of(args)
    adapter, options = recorded.subject["adapter"], recorded.table("options")
    if not recorded.is_built_in or adapter not in BUILT_IN:
        raise InputError(f"the file names the adapter {adapter!r}, which is not built in; name yours with --adapter")
    target = target_of(args, adapter)
    taken = {name: value for name, value in options.items() if name in REPLAYED and not is_private_form(value)}
    left_out = [name for name in options if name not in (*taken, *target.options)]
    if left_out:
        complain(f"the recorded options {', '.join(left_out)} are not taken from a file; give them with -o")
    return target._replace(options={**taken, **target.options})


def _replay(args: argparse.Namespace, target: Target, recording: _Recording, chosen: list[Instance]) -> int:
    trials: dict[int, Trial] = {id(each.trial): each.trial for each in chosen}
    suite = replay(target, list(trials.values()), LISTENER, recording.saving)
    live = conclusions(instances(suite))
    recorded, replayed = recording.configuration, Configuration.of(suite)
    differing = differences(recorded, replayed, target.options)
    unknown = uncompared_options(recorded.table("options"), replayed.table("options"), target.options)
    if unknown:
        complain(f"the file's private options cannot be compared with yours here: {', '.join(unknown)}")
    rows = [
        {"layer": layer, "check": name, "recorded": was, "replayed": now, "reproduced": same, "detail": detail}
        for (layer, name), (was, _) in conclusions(chosen).items()
        for now, detail in [live[layer, name]]
        for same in [was == now and not differing]
    ]
    changed = [row for row in rows if row["recorded"] != row["replayed"]]
    if args.json:
        outcome = {"reproduced": not (changed or differing), "differences": list(differing.values())}
        say_json({"subject": suite["reports"][0]["subject"], **outcome, "checks": rows})
    else:
        listed = [row for row in rows if args.check or row["recorded"] == FAIL or row["recorded"] != row["replayed"]]
        failing = sum(row["replayed"] == FAIL for row in rows)
        alike = f"{len(rows) - len(changed)} of {len(rows)} conclusions {'are the same' if differing else 'reproduced'}"
        summary = [*_another_configuration(differing), f"{alike} on {title(suite)}; {failing} fail now"]
        say("\n".join(map(printable, [*(_line(row, differing, unknown) for row in listed), *summary])))
    now = {row["replayed"] for row in rows}
    if any({row["recorded"], row["replayed"]} == {PASS, FAIL} for row in changed):
        return status.FAILED
    if INVALID in now:
        return status.INVALID
    return status.UNJUDGED if changed or differing or now.isdisjoint((PASS, FAIL)) else status.OK


def _another_configuration(differing: dict[str, str]) -> list[str]:
    return (
        [f"This is another configuration than the recorded one: {'; '.join(differing.values())}."] if differing else []
    )


def _line(row: Json, differing: dict[str, str], unknown: list[str]) -> str:
    name, detail = f"{row['layer']}:{row['check']}", f": {row['detail']}" if row["detail"] else ""
    was, now = row["recorded"], row["replayed"]
    if was == now:
        return f"{'same outcome' if differing else 'reproduced':16}{name} ({now}{detail})"
    # A pass with other options or another adapter says nothing of the store that failed.
    fixed = ", so it is fixed" if (was, now) == (FAIL, PASS) and set(differing) <= {VERSION} and not unknown else ""
    return f"{'other outcome' if differing else 'not reproduced':16}{name} (was {was}, is now {now}{fixed}{detail})"


def _shrink(args: argparse.Namespace, target: Target, recording: _Recording, chosen: list[Instance]) -> int:
    path = "shrunk.json" if args.out is None else args.out
    check_writable(path, args.file)
    failures = [each for each in chosen if each.verdict == FAIL and each.check.expect.that != "saves"]
    if not failures:
        raise InputError("no chosen check failed, so there is nothing to shrink")
    alike = [each for each in failures if each.key == failures[0].key]
    failure = min(alike, key=lambda each: len(Index(each.trial).behind(each.check)))
    name, shrinker = ":".join(failure.key), Shrinker(target, LISTENER, args.budget)
    small = shrinker.shrink(failure)
    LISTENER.progress("")
    live = shrinker.configuration
    differing = differences(recording.configuration, live, target.options)
    result: Json = {"layer": failure.key[0], "check": failure.key[1], "reproduced": bool(small) and not differing}
    result["differences"], lines = list(differing.values()), _another_configuration(differing)
    if small:
        subject = {**live.subject, "disposable": live.disposable, "throwaway": live.throwaway}
        write_json(path, {**scenario_of([small]), "subject": subject}, indent=1)
        result.update(steps=len(small.steps), minimal=shrinker.is_minimal, file=path)
        lines += [
            f"{'' if differing else 'reproduced: '}{name} fails in {len(small.steps)} steps, "
            f"cut from {len(failure.trial.steps)}"
            + ("" if shrinker.is_minimal else " (the budget ran out; a larger --budget may cut more)"),
            *(f"  {number}. {describe(step)}" for number, step in enumerate(small.steps, 1)),
            f"Saved. Run it with: {replay_line(path, '', flags_of(target))}",
        ]
    else:
        lines += [f"not reproduced: {name} does not fail when its trial runs alone, so nothing was saved"]
    if args.json:
        say_json(result)
    else:
        say("\n".join(map(printable, lines)))
    return status.OK if small else status.FAILED
