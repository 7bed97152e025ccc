"""Random histories alone find most defects of erasure, isolation, updates and expiry, and accuse no sound store."""

import unittest

from stores import run_notebook
from support import EXHAUSTIVE, exhaustive, verdicts

from mgate.harness.options import Request, Target
from mgate.harness.suite import run_suite
from mgate.protocol.catalog import LAYERS
from mgate.reference.defects import DEFECTS

SEEDS = range(20 if EXHAUSTIVE else 1)
HISTORIES = 5 if EXHAUSTIVE else 1
# What one random history does not find. The gates' written trials do.
OUT_OF_REACH = {
    "erase_first_page_only",
    "erase_raises_on_long_text",
    "erased_crowd_out",
    "expiry_by_local_clock",
    "held_write_undoes_erase",
    "other_process_serves_erased",
    "sibling_keeps_message",
    "update_keeps_old_index",
    "vector_left",
}
EXPLORED = ("residual_recall", "prompt_resend", "bystanders", "storage_residue", "isolation", "recall")
OPTIONAL = ("correction", "expiry")


def explore(count, seed, **options):
    return verdicts(run_suite(Target(options=options), Request((), seed=seed, explore=count)))


class Exploration(unittest.TestCase):
    def assertClean(self, found):
        self.assertEqual({layer: found[layer] for layer in EXPLORED}, dict.fromkeys(EXPLORED, "pass"))
        self.assertEqual(set(found.values()), {"pass", "abstain"})

    def test_one_history_finds_each_defect(self):
        layers = {name: defect.layers[0] for name, defect in DEFECTS.items() if name not in OUT_OF_REACH}
        explored = {"isolation", *OPTIONAL, *(name for name, layer in LAYERS.items() if layer.gate == "erasure")}
        wanted = [name for name, layer in layers.items() if layer in explored]
        self.assertGreaterEqual(len(wanted), 19)
        for index, name in list(enumerate(wanted))[:: 1 if EXHAUSTIVE else 9]:
            for seed in SEEDS:
                with self.subTest(name, seed=seed):
                    found = explore(1, 100 * seed + index, defects=name)
                    self.assertEqual(found[layers[name]], "flag" if layers[name] == "storage_residue" else "fail")

    def test_the_reference_store_is_clean(self):
        for seed in SEEDS:
            found = explore(HISTORIES, seed)
            self.assertClean(found)
            self.assertEqual([found[layer] for layer in OPTIONAL], ["pass", "pass"])

    @exhaustive
    def test_sound_stores_are_clean(self):
        for traits in ("chats,paraphrases,queues,words_8", "strict,discards,substring,reports_prompts,minimal,settles"):
            for seed in SEEDS:
                with self.subTest(traits, seed=seed):
                    self.assertClean(verdicts(run_notebook(Request((), seed=seed, explore=HISTORIES), traits=traits)))
