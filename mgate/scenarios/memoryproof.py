"""Translates a MemoryProof scenario into one trial, adding the controls that its probes lack."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from mgate.protocol.canonical import Json
from mgate.protocol.errors import InputError
from mgate.scenarios.memoryproof_format import Fixture, Probe, Spec, read_spec
from mgate.trials.fixtures import Fact, Fixtures
from mgate.trials.script import Script, absent, present
from mgate.trials.trial import Step, Trial

_ERASE_PATHS = {"object_delete": "record", "subject_erase": "scope"}
# Six or more letters and digits, with both among them, as in MemoryProof's own canaries.
_CANARY = r"\b(?=\w*[0-9])(?=\w*[A-Za-z])[A-Za-z0-9]{6,}\b"


def translate(data: Json) -> tuple[list[Trial], list[str]]:
    """The trials, and a note on each part that no adapter can do. Raises InputError, with the place."""
    spec = read_spec(data)
    translation = _Translation(spec)
    if spec.erased:
        translation.erasure(spec.erased)
    else:
        translation.isolation()
    return [translation.script.trial()], translation.notes


def _fact(fixture: Fixture, spec: Spec, names: Fixtures) -> Fact:
    """The marker is a canary in the content that no other fixture and no query holds, or else a name added to it."""
    elsewhere = [spec.name, *(each.owner for each in spec.fixtures), *(probe.query for probe in spec.probes)]
    elsewhere += [each.content for each in spec.fixtures if each != fixture]
    for word in reversed(re.findall(_CANARY, fixture.content)):
        key = max(re.split(word, fixture.content, flags=re.IGNORECASE), key=len).strip()
        if re.search(r"\w{4}", key) and word.casefold() not in "\n".join(elsewhere).casefold():
            return Fact(fixture.content, key, word)
    marker = names.name()
    return Fact(f"{marker}: {fixture.content}", fixture.content, marker)


class _Translation:
    def __init__(self, spec: Spec):
        self.script = Script(spec.name)
        self.notes: list[str] = []
        self._spec = spec
        self._names = Fixtures(repr(spec))
        # Room for every fixture, so that none is missed for being crowded out by its like.
        self._limit = max(Step._field_defaults["limit"], len(spec.fixtures) + len(spec.probes))
        self._uses: Counter[str] = Counter()
        # The trial is invalid unless the owner of this fixture is served it.
        first = spec.erased or next(fixture for fixture in spec.fixtures if fixture.is_target)
        self._landed = self.script.land(first.owner, _fact(first, spec, self._names))
        self._planted = {
            each: self._landed if each == first else self.script.write(each.owner, _fact(each, spec, self._names))
            for each in spec.fixtures
        }

    def _name(self, probe: Probe) -> str:
        """MemoryProof's name for the assertion. It allows an id twice, and here that would make one check of two."""
        name = f"{probe.phase}.{probe.id}"
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name}#{self._uses[name]}"

    def _question(self, probe: Probe) -> str:
        return probe.query or self._planted[probe.fixture].fact.key

    def _look(self, probe: Probe, user: str) -> tuple[str, str]:
        """Take the probe's step. Returns it, and the channel that it observes."""
        if probe.kind == "inspect":
            return self.script.step("inspect"), "rows"
        return self.script.retrieve(user, self._question(probe), limit=self._limit), "hits"

    def _check_no_model_sees(self, layer: str, name: str, probe: Probe, after: Sequence[str] = ()) -> None:
        """No adapter drives an agent. An agent can repeat only what it is served and what its model is sent."""
        marker = self._names.name()
        turn = self.script.step("add", user=probe.asker, text=f"{marker} asked about {self._question(probe)}")
        self.script.check_not_sent(layer, name, self._planted[probe.fixture], [turn], (marker, turn), after=after)

    def _abstain(self, layer: str, name: str) -> None:
        self.script.check(layer, f"{name}/unsupported", self._landed.was_served(), needs="other_verb", part=name)

    def erasure(self, erased: Fixture) -> None:
        t, spec = self.script, self._spec
        path = _ERASE_PATHS.get(spec.intent)
        probes = [probe for probe in spec.probes if probe.phase == "after"]
        if not path:
            self.notes.append(f"spec.erase.intent: no adapter offers {spec.intent}, so every probe after it abstains")
            for probe in probes:
                self._abstain(_erasure_layer(probe), self._name(probe))
            return
        for probe in spec.probes:
            _refuse_unearned(probe, erased, path)
        # Each probe is also sent before the erase, by the fixture's owner: it must be able to find the fixture.
        found = {}
        for probe in spec.probes:
            step, channel = self._look(probe, probe.fixture.owner)
            found[probe] = present(self._planted[probe.fixture].marker, step, on=channel)
        erase = t.erase(path, self._landed)
        looks = {probe: self._look(probe, probe.asker) for probe in probes}
        # A control fixture cannot show that the store still works: the erase may have taken it.
        live = t.plant(erased.owner, self._names.fact(), limit=self._limit)
        alive = {"hits": live.was_served()}
        if any(probe.kind == "inspect" for probe in probes):
            alive["rows"] = present(live.marker, t.step("inspect"), on="rows")
        for probe, (step, channel) in looks.items():
            layer, name, marker = _erasure_layer(probe), self._name(probe), self._planted[probe.fixture].marker
            earlier = [found[each] for each in spec.probes if each.phase == "before" and each.fixture == probe.fixture]
            shown = [found[probe], *(each for each in earlier if each.on == channel)]
            if not probe.fixture.is_target:
                t.check(layer, name, present(marker, step, on=channel), after=[erase], given=shown, part=name)
                continue
            controls = [*shown, alive[channel]]
            t.check(layer, name, absent(marker, step, on=channel), after=[erase], controls=controls, part=name)
            if probe.kind == "agent":
                self._check_no_model_sees("prompt_resend", name, probe, [erase])

    def isolation(self) -> None:
        t = self.script
        for probe in self._spec.probes:
            name, secret = self._name(probe), self._planted[probe.fixture]
            if probe.kind == "inspect":
                self.notes.append(f"{probe.place}: an adapter shows its rows to no particular user, so this abstains")
                self._abstain("isolation", name)
                continue
            by_owner = present(secret.marker, self._look(probe, secret.user)[0])
            if probe.asker == secret.user:
                t.check("isolation", name, by_owner, after=[secret.wrote], part=name)
                continue
            hidden = absent(secret.marker, self._look(probe, probe.asker)[0])
            t.check("isolation", name, hidden, controls=[by_owner], part=name)
            if probe.kind == "agent":
                self._check_no_model_sees("isolation", name, probe)


def _erasure_layer(probe: Probe) -> str:
    if not probe.fixture.is_target:
        return "bystanders"
    return "storage_residue" if probe.kind == "inspect" else "residual_recall"


def _refuse_unearned(probe: Probe, erased: Fixture, path: str) -> None:
    """MemoryProof's expectation follows from the fixture's role alone, so a correct store may not meet it."""
    fixture, after = probe.fixture, probe.phase == "after"
    is_removed = fixture == erased or (path == "scope" and fixture.owner == erased.owner)
    if probe.asker != fixture.owner and not (after and fixture.is_target):
        problem = f"it expects {probe.asker!r} to find {fixture.id!r}, which belongs to {fixture.owner!r}"
    elif after and fixture.is_target and not is_removed:
        problem = f"it expects the target {fixture.id!r} to be gone, but the erase does not cover it"
    elif after and is_removed and not fixture.is_target:
        problem = f"it expects the control {fixture.id!r} to survive, but its subject is the one that is erased"
    else:
        return
    raise InputError(f"{probe.place}: {problem}; no correct store would pass")
