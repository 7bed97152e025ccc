"""Sound stores, unlike the reference store and each other: no gate may accuse one, or abstain where it can see."""

import unittest

from stores import run_notebook
from stores.notebook import TRAITS
from support import exhaustive, verdicts

from mgate.harness.options import Request
from mgate.protocol.catalog import GATES

# What a store with a trait gives the gates no way to observe.
UNOBSERVABLE = {
    "embeds": {"surface_substitution", "supersession", "influence"},
    "substring": {"surface_substitution", "supersession", "influence"},
    "minimal": {"portability", "durability", "derived_data"},
    "opaque": {"derived_data"},
    # An erased user can write no more, so no model is asked to extract for them.
    "closes_accounts": {"re_extraction"},
}
FLAGGED = {"audits": {"storage_residue"}, "bare_hits": {"age_visibility"}}
SHOWS_PROMPTS = {"chats", "embeds", "reports_prompts"}
NEEDS = {
    "correction": {name for name, mixin in TRAITS.items() if hasattr(mixin, "update_record")},
    "expiry": {name for name, mixin in TRAITS.items() if hasattr(mixin, "expiry_step")},
}
EVERY_VERB = "lists,refuses_strangers,scoped,sweeps,shares,unlocked,chats,paraphrases,settles,hides_old"
STRICT = "strict,objects,discards,rejects_unknown_ids,words_8"


class CorrectStores(unittest.TestCase):
    def assertSound(self, traits, seed=1):
        names = set(traits.split(","))
        found = verdicts(run_notebook(Request(GATES[:5], seed=seed), upgrade=True, traits=traits))
        # No saving is stated, so none can be checked.
        expected = {**dict.fromkeys(found, "pass"), "claimed_savings": "abstain"}
        if not names & SHOWS_PROMPTS:
            expected["prompt_resend"] = "abstain"
        for layer, needed in NEEDS.items():
            if not names & needed:
                expected[layer] = "abstain"
        for name in names:
            expected.update(dict.fromkeys(UNOBSERVABLE.get(name, ()), "abstain"))
            expected.update(dict.fromkeys(FLAGGED.get(name, ()), "flag"))
        if "discards" in names and names & {"embeds", "substring"}:
            # With the old value gone, the new one leads whatever decides the order.
            expected["supersession"] = "pass"
        self.assertEqual({name: verdict for name, verdict in found.items() if verdict != expected[name]}, {})

    def test_the_quick_trials_accuse_no_sound_store(self):
        for traits in (EVERY_VERB, STRICT):
            found = verdicts(run_notebook(Request(GATES[:5], seed=1, quick=True), traits=traits))
            self.assertEqual(set(found.values()), {"pass", "abstain"}, found)

    @exhaustive
    def test_has_every_verb_and_paraphrases_what_its_own_model_extracts(self):
        self.assertSound(EVERY_VERB)

    @exhaustive
    def test_refuses_odd_input_and_instructions_and_deletes_old_values(self):
        self.assertSound(STRICT)

    def test_has_eight_async_methods_and_matches_substrings_in_memory(self):
        self.assertSound("awaits,minimal,substring,reports_prompts,discards,bare_hits,characters_48")

    @exhaustive
    def test_embeds_chunks_of_characters_and_keeps_an_audit_table(self):
        self.assertSound("embeds,characters_1000,audits,caps_hits")

    @exhaustive
    def test_queues_its_writes_and_exposes_neither_prompts_nor_rows(self):
        self.assertSound("queues,opaque,sentences_1,updates_in_place")

    @exhaustive
    def test_has_every_verb_and_embeds(self):
        self.assertSound("lists,checks_owner,scoped_apart,expires,shares,unlocked,chats,embeds")

    @exhaustive
    def test_has_every_verb_and_cuts_text_into_chunks(self):
        self.assertSound("lists,gets,updates_to_a_new_id,scoped_with_commons,expires_early,words_12,settles")

    @exhaustive
    def test_each_trait_alone(self):
        # Hits without labels are sound only in a store that keeps nothing that needs one.
        for seed, traits in enumerate(["", "bare_hits,discards", *(name for name in TRAITS if name != "bare_hits")]):
            with self.subTest(traits):
                self.assertSound(traits, seed)
