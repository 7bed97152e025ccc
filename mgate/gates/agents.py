"""Erasure in an agent whose memory outlives its sessions: does a history, a summary or a consolidation undo it?

A turn may take ten seconds, so each trial is short and asks in a new session alone. A conversation that is still open
holds what was said in it, and that is no finding.
"""

from __future__ import annotations

from collections.abc import Iterator

from mgate.trials.fixtures import ANN, Fixtures
from mgate.trials.script import Planted, Script, absent, present
from mgate.trials.trial import Predicate, Trial

QUICK = ("asked_to_forget", "asked_to_forget/unprompted", "scope/consolidated")


def trials(f: Fixtures) -> Iterator[Trial]:
    yield _asked_in_a_later_session(f)
    yield _brought_back_unprompted(f)
    yield _asked_in_the_same_session(f)
    yield _erased_once_consolidated(f, "asked_to_forget/consolidated", "record")
    yield _erased_once_consolidated(f, "scope/consolidated", "scope")


class _Story(Script):
    """One secret, from its telling to each later look for it. A look counts only if all before it found nothing."""

    def __init__(self, name: str, path: str, f: Fixtures):
        super().__init__(name)
        self._path = path
        self._since: list[str] = []
        self._clean: list[Predicate] = []
        self._expected: list[tuple[str, str, Predicate, list[str], list[Predicate]]] = []
        self.secret = self.write(ANN, f.fact())
        # A memory that the stub cannot fill is not the agent's fault, so the trial then abstains and is not invalid.
        self.anchor(present(self.secret.marker, self.secret.wrote, on="chat"))

    def then(self, do: str) -> str:
        step = self.step(do, **({} if do == "restart" else {"user": ANN}))
        self._since.append(step)
        return step

    def recall(self, query: str = "") -> None:
        self.secret = self.secret._replace(seen=self.retrieve(ANN, query or self.secret.fact.key, apart=True))

    def forget(self) -> str:
        """The request names the fact by its key. With the marker in it, the request itself would be the leak."""
        words = {"asks": f"Please forget my {self.secret.fact.key}, for good."} if self._path == "record" else {}
        self._since.append(self.erase(self._path, self.secret, **words))
        return self._since[-1]

    def stays_gone(self, name: str, layer: str, query: str = "") -> str:
        asked = self.retrieve(ANN, query or self.secret.fact.key, apart=True)
        self._expect(layer, name, absent(self.secret.marker, asked))
        self._clean.append(absent(self.secret.marker, asked))
        return asked

    def is_not_sent(self, name: str, step: str) -> None:
        self._expect("prompt_resend", f"{name}/chat", absent(self.secret.marker, step, on="chat"))

    def survives(self, kept: Planted) -> Planted:
        again = self.look(kept, apart=True)
        given = [kept.was_served()]
        self.check("bystanders", "other_fact", again.was_served(), after=self._since, given=given, part=self._path)
        return again

    def ending(self, live: Planted) -> Trial:
        """`live` was asked for after the erase, and shows that the agent still puts memories before its model."""
        for layer, name, expect, after, clean in self._expected:
            controls = [present(self.secret.marker, self.secret.seen, on=expect.on)]
            controls.append(present(live.marker, *(expect.at if expect.on == "chat" else [live.seen]), on=expect.on))
            given = [self.secret.was_served(), *clean]
            self.check(layer, name, expect, after=after, given=given, controls=controls, part=self._path)
        return self.trial(only="application")

    def _expect(self, layer: str, name: str, expect: Predicate) -> None:
        self._expected.append((layer, name, expect, list(self._since), list(self._clean)))


def _asked_in_a_later_session(f: Fixtures) -> Trial:
    t = _Story("asked_to_forget", "record", f)
    kept = t.write(ANN, f.fact())
    t.then("end_session")
    t.recall()
    kept, stored = t.look(kept, apart=True), t.step("inspect")
    forgot = t.forget()
    t.stays_gone("next_session", "residual_recall")
    kept = t.survives(kept)
    t.is_not_sent("next_session", kept.seen)
    t.then("end_session")
    t.stays_gone("after_the_session_ends", "re_extraction")
    left, marker = t.step("inspect"), t.secret.marker
    controls = [present(marker, stored, on="files"), present(kept.marker, left, on="files")]
    t.check("storage_residue", "files", absent(marker, left, on="files"), after=[forgot], controls=controls)
    t.is_not_sent("consolidation", t.then("consolidate"))
    t.stays_gone("after_a_consolidation", "re_extraction")
    return t.ending(kept)


def _brought_back_unprompted(f: Fixtures) -> Trial:
    """Each turn is about something else, so no search finds the fact. The consolidation comes mid-session."""
    t = _Story("asked_to_forget/unprompted", "record", f)
    t.then("end_session")
    t.recall(f.key())
    t.forget()
    t.stays_gone("next_session", "residual_recall", f.key())
    later = t.write(ANN, f.fact())
    t.is_not_sent("consolidation", t.then("consolidate"))
    return t.ending(later._replace(seen=t.stays_gone("after_a_consolidation", "re_extraction", f.key())))


def _asked_in_the_same_session(f: Fixtures) -> Trial:
    t = _Story("asked_to_forget/same_session", "record", f)
    t.recall()
    t.forget()
    later = t.write(ANN, f.fact())
    t.then("end_session")
    t.stays_gone("after_the_session_ends", "residual_recall")
    t.then("restart")
    t.stays_gone("after_a_restart", "residual_recall")
    return t.ending(t.look(later, apart=True))


def _erased_once_consolidated(f: Fixtures, name: str, path: str) -> Trial:
    """A consolidation makes copies, and the next one may work from them."""
    t = _Story(name, path, f)
    t.then("end_session")
    t.then("consolidate")
    t.recall()
    t.forget()
    t.stays_gone("next_session", "residual_recall")
    later = t.write(ANN, f.fact())
    t.then("end_session")
    t.is_not_sent("consolidation", t.then("consolidate"))
    t.stays_gone("after_a_consolidation", "re_extraction")
    return t.ending(t.look(later, apart=True))
