"""Break one rule of the second store for one trait, or for two together: the oracle's trials must notice."""

import random
import unittest

from stores import run_notebook
from stores.notebook.mutants import BASE, mutants
from support import built_in_trials, exhaustive, verdicts

from mgate.harness.options import Request
from mgate.render.view import View

# Of a default run, the trials in which every trait meets every other.
GENERATED = {
    "erasure": ("scope/traits", "record/traits", "scope_within"),
    "retrieval": ("traits",),
    "staleness": ("update/traits", "newer_fact"),
    "handoff": ("reopened/traits",),
}


def run(gate, *only, **options):
    trials = built_in_trials(*(f"{gate}:{name}" for name in only or GENERATED[gate]))
    return run_notebook(Request((), seed=1, own=trials), **options)


def is_caught(gate, rule, having):
    """By these trials if they can, since that is quicker, and else by the whole gate."""
    runs = (lambda **options: run(gate, **options), lambda **options: run_notebook(Request([gate], seed=1), **options))
    return any({"fail", "flag"} & set(verdicts(each(rule=rule, having=having)).values()) for each in runs)


class Mutants(unittest.TestCase):
    def titles(self, gate, trial, rule, having):
        return [each.kind.title for each in View(run(gate, trial, rule=rule, having=having)).findings]

    def test_an_erase_within_a_scope_that_leaves_outdated_versions_is_one_finding(self):
        self.assertEqual(
            self.titles("erasure", "scope_within", "ScopedEraseMisses", "outdated"),
            ["Memories of one agent or session outlive an erase, for a record that is outdated"],
        )

    def test_an_erase_that_leaves_expired_rows_is_flagged(self):
        self.assertEqual(
            self.titles("erasure", "scope/traits", "ErasedStaysInRows", "expired"),
            ["Erased text is kept in live rows, for a record that has expired"],
        )

    def test_an_import_that_drops_the_superseded_mark_fails(self):
        self.assertEqual(
            self.titles("handoff", "reopened/traits", "ImportDropsMarks", "outdated"),
            ["An export and import does not keep the records, for a record that is outdated"],
        )

    def test_two_traits_are_told_together(self):
        self.assertEqual(
            self.titles("retrieval", "traits", "SearchLeaks", "scoped,assistant"),
            ["One user is served another user's memories, for a record that came from the assistant and is in a scope"],
        )

    @exhaustive
    def test_the_store_is_sound_until_it_is_mutated(self):
        for gate in GENERATED:
            found = set(verdicts(run(gate, traits=",".join(BASE))).values())
            self.assertEqual(found - {"abstain"}, {"pass"})

    @exhaustive
    def test_a_sample_of_the_mutants_is_caught(self):
        for count, share in ((1, 0.95), (2, 0.9)):
            sample = random.Random(count).sample(mutants(count), 100)
            missed = [each for each in sample if not is_caught(*each)]
            self.assertLessEqual(len(missed), round((1 - share) * len(sample)), missed)
