"""`--require`: the named clauses and layers must pass, on both erase paths or on the one that is named."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from mgate.protocol.catalog import ALL_CLAUSES, GATES, LAYERS, layers_of, resolve
from mgate.protocol.errors import InputError
from mgate.protocol.judged import FLAG, PATHS, JudgedLayer, Key
from mgate.protocol.shape import suggest
from mgate.protocol.verdicts import ABSTAIN, FAIL, INVALID, PASS, conjoin


class Requirement(NamedTuple):
    """`unmet` has a sentence for each of its layers that did not pass. `failures` includes those that are accepted."""

    name: str
    outcome: str
    unmet: list[str]
    layers: tuple[str, ...] = ()
    failures: tuple[Key, ...] = ()


def parse_required(given: Sequence[str]) -> list[str]:
    """The names in lists such as "C1:scope,erasure.storage_residue". Raises InputError for an unknown or empty one."""
    names = [":".join(map(str.strip, name.split(":"))) for text in given for name in text.split(",")]
    for name, colon, path in (each.partition(":") for each in names):
        if not name:
            raise InputError("--require has an empty name; give clauses and layers, such as C1,erasure.bystanders")
        if name in GATES:
            layers = ",".join(layer.name for layer in layers_of(name))
            raise InputError(f"--require takes clauses and layers, and {name!r} is a gate; its layers are {layers}")
        if not resolve(name):
            known = [f"{layer.gate}.{layer.name}" if "." in name else layer.name for layer in LAYERS.values()]
            raise InputError(
                f"--require: unknown clause or layer {name[:60]!r}; {suggest(name, [*ALL_CLAUSES, *known])}"
            )
        if colon and path.lower() not in PATHS:
            raise InputError(f"--require: {path[:60]!r} is no erase path; write {name}:scope or {name}:record")
    return list(dict.fromkeys(names))


def require(layers: Mapping[str, JudgedLayer], required: str, accepted: Container[Key] = ()) -> Requirement:
    name, _, path = required.partition(":")
    path, verdicts, unmet, failures = path.lower(), [], [], []
    for each in resolve(name):
        layer = layers.get(each)
        if layer is None:
            gate = LAYERS[each].gate
            older = any(other.gate == gate for other in layers.values())
            verdicts.append(ABSTAIN)
            unmet.append(f"{each} was not run; " + ("this report is older than it" if older else f"add --gate {gate}"))
            continue
        broken = _failures(layer, path)
        failures += broken
        waived = bool(broken) and all(key in accepted for key in broken)
        verdicts.append(_without_failures(layer, path) if waived else layer.evidence(path))
        if verdicts[-1] != PASS:
            unmet.append(f"{each} {_why_not(layer, name, path, 0 if waived else len(broken))}")
    return Requirement(required, conjoin(verdicts), unmet, resolve(name), tuple(failures))


def _without_failures(layer: JudgedLayer, path: str) -> str:
    """What is left of a layer whose failures are accepted. A failure hides an invalid check and a gap."""
    return INVALID if layer.having(INVALID) else ABSTAIN if layer.partial or layer.gaps(path) else PASS


def _failures(layer: JudgedLayer, path: str) -> list[Key]:
    """Those that count on one erase path are all but the ones that took the other path alone."""
    if layer.paths.get(path) == PASS:
        return []
    others = set(PATHS) - {path} if path in layer.paths else set()
    elsewhere = {sample.check for sample in layer.samples if sample.involves & others and path not in sample.involves}
    return [(layer.name, check.name) for check in layer.having(FAIL, FLAG) if check.name not in elsewhere]


def _why_not(layer: JudgedLayer, name: str, path: str, failed: int) -> str:
    if failed:
        judged = len(layer.having(PASS, FAIL, FLAG))
        return f"{'was flagged in' if layer.flagged else 'failed'} {failed} of {judged} checks"
    if layer.having(INVALID):
        return f"is invalid: {layer.having(INVALID)[0].detail}"
    if layer.partial and layer.paths.get(path, layer.verdict) != ABSTAIN:
        if layer.quick:
            return "ran only its quick trials; run without --quick"
        return f"passed, but without its gate's built-in trials; add --gate {layer.gate}"
    if layer.sole_path not in ("", path) and layer.paths[layer.sole_path] in (PASS, FAIL):
        did = "passed" if layer.paths[layer.sole_path] == PASS else "was judged"
        return f"{did} on the only erase path that the adapter has; use --require {name}:{layer.sole_path}"
    if layer.having(FAIL, FLAG) and layer.gaps(path):
        return f"abstains beside its failures: {layer.gaps(path)[0]}"
    reason = layer.note.partition("\n")[0] or f"nothing was judged on the {path} path"
    return f"{'is invalid' if layer.verdict == INVALID else 'abstained'}: {reason}"
