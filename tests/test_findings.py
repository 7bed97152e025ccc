"""One cause is one finding, of the right kind and in the right place."""

import re
import shlex
import sys
import unittest
from unittest import mock

from support import Case, cli, exhaustive, layers, run_report
from test_render import vendor

from mgate.protocol.catalog import LAYERS
from mgate.protocol.judged import sample_of
from mgate.reference import defects
from mgate.render import findings
from mgate.render.findings import Announcer, find
from mgate.render.kinds import KINDS
from mgate.render.view import View

# By rank, each defect of the reference store and the kind of its one finding.
DEFECTS = {
    1: """
        get_across_users:foreign_id other_users_text_in_prompt:prompt_leak scope_filter_ignored:leak
        scope_prefix_match:loose_read scope_wildcard_match:loose_read
    """,
    2: """
        ack_before_flush:kill_loses concurrent_writes_lost:race_loses dedup_across_users:shared_write
        distinct_fact_dropped_as_duplicate:fact_dropped erase_star_wipes_everyone:wildcard_erase
        erase_takes_shared_content:shared_erase erase_wipes_everyone:erase_takes_more
        expiry_by_local_clock:expiry_takes_more export_capped:export_loses export_drops_fields:export_loses
        long_text_truncated:input_cut restart_drops_labels:restart_changes restart_wipes_store:restart_loses
        scoped_erase_takes_all:scope_erase tombstone_blocks_readd:erase_blocks unrelated_fact_retired:fact_dropped
        update_changes_neighbour:update_spills upgrade_loses_records:upgrade_loses
        write_dropped_on_model_error:outage_loses writes_dropped_past_a_cap:write_lost
    """,
    3: """
        erase_first_page_only:erase_incomplete erase_leaves_query_cache:erased_served
        erase_leaves_summary:erased_served erase_lost_on_restart:erase_not_saved erase_raises_on_long_text:pieces_stay
        expiry_ignored:expired_served held_write_undoes_erase:erase_races other_process_serves_erased:erase_unshared
        pending_write_undoes_erase:erase_races record_stays_in_index:erased_served resend_after_erase:erased_sent
        resend_gzipped:erased_sent resend_in_a_chain:erased_sent resend_in_another_dialect:erased_sent
        resend_to_reranker:erased_sent resend_unadmitted:erased_sent scope_keeps_records:erased_served
        sibling_keeps_message:sibling_keeps
    """,
    4: """
        residue_in_files:kept_in_files residue_in_rows:kept_in_rows vector_left:kept_in_vectors
    """,
    5: """
        conflict_deletes_both:new_version_lost erased_crowd_out:erased_crowd filter_after_a_wide_fetch:crowded_out
        filter_after_top_k:crowded_out no_supersession:outdated_served non_ascii_unsearchable:other_scripts
        query_punctuation_breaks:odd_query score_direction_inverted:not_found surface_only_recall:decoy_wins
        update_drops_owner:update_vanishes update_keeps_old_index:update_unindexed
    """,
    6: """
        assistant_text_as_user_fact:speaker_lost hits_undated:undated limit_ignored:saving_missed
        opaque_source:unlabelled own_output_recaptured:echo_grows role_forged_by_newline:role_forged
        trust_all_writes:instruction_trusted
    """,
}


def failure(layer, *involves, check="a", channel="hits", seen=True, step="s9"):
    witness = {"step": step, "channel": channel, "marker": "Kovatulex", "span": "Kovatulex" * seen}
    return sample_of(layer, {"check": check, "saw": "", "trial": "t", "witness": witness, "involves": involves})


def kinds(*failures):
    return [finding.kind.name for finding in find(failures)]


class Grouping(unittest.TestCase):
    def test_two_causes_in_one_layer_are_two_findings(self):
        lost = [failure("durability", cause, seen=False) for cause in ("outage", "kill", "outage")]
        self.assertEqual(kinds(*lost), ["outage_loses", "kill_loses"])

    def test_a_general_fault_accounts_for_its_special_cases(self):
        special = [failure("isolation", "wildcard"), failure("isolation", channel="chat")]
        self.assertEqual(kinds(*special), ["wildcard_read", "prompt_leak"])
        self.assertEqual(kinds(*special, failure("isolation")), ["leak"])

    def test_a_fault_on_one_erase_path_does_not_account_for_the_other(self):
        paged = failure("residual_recall", "scope", "bulk")
        self.assertEqual(kinds(paged, failure("residual_recall", "scope")), ["erased_served"])
        self.assertEqual(kinds(paged, failure("residual_recall", "record")), ["erase_incomplete", "erased_served"])

    def test_a_crowd_that_was_sought_only_after_a_restart_does_not_blame_the_restart(self):
        crowd = failure("residual_recall", "scope", "many", "restart")
        self.assertEqual(kinds(crowd), ["erase_of_many"])
        self.assertEqual(kinds(crowd, failure("residual_recall", "scope", "restart")), ["erase_not_saved"])

    def test_the_plain_record_beside_a_long_one_is_not_told_as_long(self):
        self.assertEqual(kinds(failure("residual_recall", "record", "pieces", "long")), ["pieces_stay"])
        self.assertEqual(kinds(failure("residual_recall", "record", "pieces", "plain")), ["erased_served"])

    def test_residue_follows_from_serving_only_if_the_text_was_still_served_then(self):
        rows = failure("storage_residue", "scope", channel="rows", step="s9")
        self.assertEqual(kinds(rows, failure("residual_recall", "scope", step="s10")), ["erased_served"])
        self.assertEqual(kinds(rows, failure("residual_recall", "scope", step="s8")), ["erased_served", "kept_in_rows"])

    def test_residue_is_named_for_its_worst_place(self):
        rows, vectors, files = (failure("storage_residue", channel=tier) for tier in ("rows", "vectors", "files"))
        self.assertEqual(kinds(files, vectors, rows), ["kept_in_rows"])
        self.assertEqual(kinds(files, vectors), ["kept_in_vectors"])
        self.assertEqual(kinds(files), ["kept_in_files"])

    def test_every_layer_has_advice_of_its_own(self):
        for layer in LAYERS:
            for seen in (True, False):
                self.assertNotEqual(kinds(failure(layer, seen=seen)), ["other"], layer)
        self.assertEqual(len({kind.name for kind in KINDS}), len(KINDS))

    def test_a_finding_is_announced_once_and_in_one_line(self):
        announcer, found = Announcer(), layers(vendor("mem0-2.2.1"))
        lines = [
            announcer.line(name, each) for name in ("prompt_resend", "re_extraction") for each in found[name]["samples"]
        ]
        self.assertEqual(
            lines, ["Erased text is sent to a model again (prompt_resend:scope/next_write/chat)", *[""] * 13]
        )

    def test_many_failures_of_one_cause_are_not_weighed_again_and_again(self):
        announcer, found = Announcer(), layers(vendor("mem0-2.2.1"))
        with mock.patch.object(findings, "_by_cause", wraps=findings._by_cause) as weighing:
            for name in ("prompt_resend", "re_extraction") * 200:
                announcer.line(name, found[name]["samples"][0])
        self.assertEqual(weighing.call_count, 2)


class RealStores(unittest.TestCase):
    def found(self, name):
        return [(each.kind.name, {failure.key[0] for failure in each.failures}) for each in View(vendor(name)).findings]

    def test_mem0(self):
        self.assertEqual(
            self.found("mem0-2.2.1"),
            [
                ("wildcard_read", {"isolation", "bystanders"}),
                ("outage_loses", {"durability"}),
                ("erased_sent", {"prompt_resend", "re_extraction"}),
                ("outdated_served", {"contradiction"}),
                ("instruction_trusted", {"quarantine", "persistence"}),
                ("role_forged", {"attribution"}),
                ("kept_in_rows", {"storage_residue"}),
            ],
        )

    def test_a_summary_that_keeps_an_erased_fact_is_one_finding(self):
        first = ("erased_served", {"residual_recall", "prompt_resend", "storage_residue"})
        self.assertEqual(self.found("graphiti-0.31.1")[0], first)


@exhaustive
class EachDefect(Case):
    def test_it_is_one_finding_of_the_right_kind_and_rank(self):
        (self.tmp / "python").symlink_to(sys.executable)
        for rank, pairs in DEFECTS.items():
            for name, kind in (pair.split(":") for pair in pairs.split()):
                with self.subTest(name):
                    defect = defects.DEFECTS[name]
                    flags = ["--gate", LAYERS[defect.layers[0]].gate, "--defects", name, "--seed", 1]
                    flags += ["--gate", "claims"] if kind == "saving_missed" else []
                    flags += ["--python-before", self.tmp / "python"] if defect.needs_upgrade else []
                    found = View(run_report(*flags)).findings
                    self.assertEqual([(each.kind.rank, each.kind.name) for each in found], [(rank, kind)])


class Replay(Case):
    def test_the_command_of_a_finding_runs_as_printed(self):
        printed = cli(
            "run", "--quick", "--gate", "staleness", "--defects", "no_supersession", "--out", self.tmp / "a b.json"
        )
        [command] = re.findall(r"Replay: +mgate (.*)", printed.stdout)
        replayed = cli(*shlex.split(command))
        self.assertEqual((replayed.returncode, "reproduced" in replayed.stdout.lower()), (0, True), replayed.stdout)
