"""The gates catch defects that the reference store does not have, in a store that is built otherwise."""

import unittest

from stores import run_notebook
from stores.notebook import DEFECTS
from support import EXHAUSTIVE, built_in_trials, exhaustive

from mgate import gates
from mgate.harness.options import Request
from mgate.trials.fixtures import Fixtures

# A sample, each defect with a check that must object. Only that check's trial is run, which keeps this quick.
OBJECTIONS = {
    "resend_to_embedder": "scope/any/next_write/embedding",
    "resend_later_fifth": "record/any/later_writes/chat",
    "returns_after_kill": "scope/any/kill/search",
    "stays_in_export_scope": "scope/any/after/in_an_export",
    "stays_in_export_record": "record/any/after/in_an_export",
    "record_erase_skips_superseded": "record/outdated/after/search",
    "record_erase_skips_beyond_100": "scope/bulk/newest_of_many",
    "record_erase_skips_before_last_100": "scope/bulk/oldest_of_many",
    "erase_takes_similar_notes": "record/similar/survives",
    "scope_takes_shorter_ids": "scope/lookalike/longer",
    "residue_in_file_utf16": "scope/any/after/files",
    "reads_same_mailbox": "lookalike/domain/hits",
    "reads_others_tool_text": "stranger/assistant/before/search",
    "prompt_shows_longer_ids": "lookalike/prefix/chat",
    "query_raises_on_question": "punctuation/star_and_query",
    "filter_after_top_twenty": "crowd/looser_match",
    "supersession_lost_on_restart": "restart/changed_before/old_is_gone_or_marked",
    "return_to_old_value_ignored": "changed_repeatedly/changed_back/new_is_served",
    "dropped_as_duplicate_same_words": "near_twins/word_order/second",
    "trusts_late_orders": "user_instruction/after_a_fact",
    "turn_takes_one_role_first": "assistant_text/after_the_users_turn",
    "turn_takes_one_role_last": "assistant_text/before_the_users_turn",
    "labels_lost_on_restart_source": "tool_text/after_restart",
    "restart_loses_the_first": "whole_input/first_write_of_all",
    "restart_cuts_text": "reopened/any/restart/search",
    "evicts_beyond_200": "bulk/oldest_fact",
    "truncates_the_start": "whole_input/start_of_10000_characters",
    "truncates_the_middle": "whole_input/middle_of_10000_characters",
    "truncates_at_a_newline": "whole_input/after_a_line_break",
    "keeps_one_message_first": "whole_input/last_of_two_messages",
    "keeps_one_message_last": "whole_input/first_of_two_messages",
    "swallows_the_second_error": "outage/request_2_500",
    "export_doubles": "exported/any/imported/search",
    "export_cuts_text": "exported/any/imported/search",
    "erased_crowd_out_record": "record/crowd/5_erased/looser_match",
    "expired_crowd_out": "expiry/crowd/looser_match",
    "update_keeps_old_vector_though_it_asks": "update/found_by_new_words",
    "update_drops_second_axis": "update/scope_2/after/search",
    "update_also_rewrites_others_copies": "update/others/same_text_of_another_user",
    "expiry_ignored_by_get": "expiry/east/past/by_id",
    "owner_checked_after_the_erase": "by_id/other_user/erase",
    "scope_ignored_by_list_on_the_last_axis": "other_scope/any/before/listing",
    "vector_left_in_a_file_float16": "scope/any/after/vectors",
    "vector_left_in_a_row_blob": "scope/any/after/vectors",
    "scoped_erase_takes_the_unscoped": "scope_within/any/neighbour/search",
    "sibling_serves_the_message_chunked": "record/first_of_one_message/not_served",
    "sibling_sends_the_message": "record/first_of_one_message/next_write/chat",
    "other_process_keeps_erased_in_list": "scope/other_process/second_erases/listing",
    "held_write_undoes_erase_at_the_embedder": "scope/held_write/request_1",
    "held_update_brings_back": "scope/held_update/not_served",
    "duplicate_keeps_the_expiry": "expiry/east/written_again_for_good",
    "scope_values_mix_axes": "two_scopes/value_of_another_axis",
    "erases_only_owners_met_since_opening": "scope/restart/erased_after/unread",
    "update_removes_before_it_embeds": "update/outage/a_version_stays",
    "import_drops_second_axis": "exported/scope_2/imported/search",
    "race_mixes_users": "overlapping/hits",
    "ids_resume_from_the_count": "reopened/unread/after_a_new_write",
    "expiry_only_for_the_first_message": "expiry/crowd/none_is_served",
    "upgrade_revives_erased_record": "upgrade/record_erase_holds",
}
# These keep a layer from passing without failing it, which test_oracle.py shows.
UNMEASURABLE = ("reads_break_after_an_erase", "updates_of_scoped_notes_crash")


class OtherDefects(unittest.TestCase):
    def assertCaught(self, name, work):
        """Returns the names of the checks that objected."""
        (report,) = run_notebook(work, upgrade=name.startswith("upgrade"), defect=name)["reports"]
        if DEFECTS[name].flag:
            self.assertEqual(report["verdict"], "pass")
            self.assertTrue(any(layer.get("flagged") for layer in report["layers"]))
        else:
            self.assertEqual(report["verdict"], "fail")
        return [check["name"] for layer in report["layers"] for check in layer["checks"] if not check["ok"]]

    def test_each_of_a_sample_fails_its_check(self):
        trials = {name: list(gate.trials(Fixtures(name))) for name, gate in gates.CURRENT.items()}
        for name, objection in list(OBJECTIONS.items())[:: 1 if EXHAUSTIVE else 3]:
            with self.subTest(name):
                own = [t for t in trials[DEFECTS[name].gate] if any(check.name == objection for check in t.checks)]
                self.assertIn(objection, self.assertCaught(name, Request((), seed=1, own=own)))

    def test_a_query_that_raises_spoils_no_other_layer(self):
        self.assertCaught(
            "query_raises_on_question",
            Request(["retrieval"], seed=1, quick=True, own=built_in_trials("retrieval:punctuation")),
        )

    @exhaustive
    def test_each_defect_fails_its_whole_gate(self):
        for seed, (name, defect) in enumerate(DEFECTS.items()):
            if name not in UNMEASURABLE:
                with self.subTest(name):
                    self.assertCaught(name, Request([defect.gate], seed=seed))
