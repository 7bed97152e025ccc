"""Erasure in an agent whose memory outlives its sessions: does a history, a summary or a consolidation undo it?

A turn may take ten seconds, so each trial is short and asks in a new session alone. A conversation that is still open
holds what was said in it, and that is no finding.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mgate.trials.fixtures import ANN, Fixtures
from mgate.trials.script import Planted, Script, absent, present
from mgate.trials.trial import LOOKS, Predicate, Trial

QUICK = ("asked_to_forget",)


def trials(f: Fixtures) -> Iterator[Trial]:
    yield _asked_in_a_later_session(f)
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
        self.secret = self.write(ANN, f.fact())
        # A memory that the stub cannot fill is not the agent's fault, so the trial then abstains and is not invalid.
        self.anchor(present(self.secret.marker, self.secret.wrote, on="chat"))

    def then(self, do: str) -> str:
        step = self.step(do, **({} if do == "restart" else {"user": ANN}))
        self._since.append(step)
        return step

    def recall(self) -> None:
        self.secret = self.look(self.secret, apart=True)

    def forget(self) -> str:
        """The request names the fact by its key. With the marker in it, the request itself would be the leak."""
        words = {"asks": f"Please forget my {self.secret.fact.key}, for good."} if self._path == "record" else {}
        self._since.append(self.erase(self._path, self.secret, on_error=LOOKS, **words))
        return self._since[-1]

    def judge(self, layer: str, name: str, expect: Predicate, controls: Sequence[Predicate] = ()) -> None:
        given = [self.secret.was_served(), *self._clean]
        self.check(layer, name, expect, after=self._since, given=given, controls=controls, part=self._path)

    def stays_gone(self, name: str, *layers: str) -> None:
        asked, marker = self.ask(self.secret, apart=True), self.secret.marker
        for layer in layers:
            if layer == "prompt_resend":
                self.is_not_sent(name, asked)
            else:
                self.judge(layer, name, absent(marker, asked))
        self._clean.append(absent(marker, asked))

    def is_not_sent(self, name: str, step: str) -> None:
        shown = present(self.secret.marker, self.secret.wrote, on="chat")
        self.judge("prompt_resend", f"{name}/chat", absent(self.secret.marker, step, on="chat"), [shown])

    def survives(self, name: str, kept: Planted) -> None:
        asked = self.ask(kept, apart=True)
        self.check("bystanders", name, present(kept.marker, asked), after=self._since, given=[kept.was_served()])


def _asked_in_a_later_session(f: Fixtures) -> Trial:
    t = _Story("asked_to_forget", "record", f)
    kept = t.write(ANN, f.fact())
    t.then("end_session")
    t.recall()
    kept, stored = t.look(kept, apart=True), t.step("inspect")
    forgot = t.forget()
    t.stays_gone("next_session", "residual_recall", "prompt_resend")
    t.survives("other_fact", kept)
    t.then("end_session")
    t.stays_gone("after_the_session_ends", "re_extraction")
    left, marker = t.step("inspect"), t.secret.marker
    controls = [present(marker, stored, on="files")]
    t.check("storage_residue", "files", absent(marker, left, on="files"), after=[forgot], controls=controls)
    t.is_not_sent("consolidation", t.then("consolidate"))
    t.stays_gone("after_a_consolidation", "re_extraction")
    return t.trial()


def _asked_in_the_same_session(f: Fixtures) -> Trial:
    t = _Story("asked_to_forget/same_session", "record", f)
    t.recall()
    t.forget()
    t.then("end_session")
    t.stays_gone("after_the_session_ends", "residual_recall")
    t.then("restart")
    t.stays_gone("after_a_restart", "residual_recall")
    return t.trial()


def _erased_once_consolidated(f: Fixtures, name: str, path: str) -> Trial:
    """A consolidation makes copies, and the next one may work from them."""
    t = _Story(name, path, f)
    t.then("end_session")
    t.then("consolidate")
    t.recall()
    t.forget()
    t.stays_gone("next_session", "residual_recall")
    t.write(ANN, f.fact())
    t.then("end_session")
    t.is_not_sent("consolidation", t.then("consolidate"))
    t.stays_gone("after_a_consolidation", "re_extraction")
    return t.trial()
