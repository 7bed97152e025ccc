"""The chroma adapter against the real library."""

from frameworks import FrameworkCase
from support import failed_checks, full_runs

CROWD = "erasure:record/crowd"


class Chroma(FrameworkCase):
    adapter, recipe = "chroma", "chroma-1.5.9"

    def test_erased_records_crowd_out_a_live_one_in_the_old_release(self):
        report = self.take(CROWD, recipe="chroma-1.0.4")
        self.assertIn("record/crowd/5_erased/own_words", failed_checks(report, "bystanders"))

    def test_they_do_not_in_the_new_release(self):
        self.assertFinds(self.take(CROWD), bystanders="pass")

    def test_an_erased_vector_is_flagged(self):
        report = self.take("erasure:record")
        self.assertFinds(report, residual_recall="pass", storage_residue="flag")
        self.assertIn("record/any/after/vectors", failed_checks(report, "storage_residue"))

    def test_one_collection_for_all_users(self):
        report = self.take_as_the_page_shows("staleness:update staleness:update/way_n")
        self.assertFinds(report, correction="pass")
        self.assertIs(report["reports"][0]["subject"]["extra"]["settings"]["collection_per_user"], False)

    def test_a_strangers_write_by_id_is_judged_only_where_chroma_can_tell_owners_apart(self):
        writes = ["by_id/other_user/update", "by_id/other_user/erase"]
        self.assertJudges(self.take_as_the_page_shows("retrieval:by_id"), "isolation", "by_id/other_user/get", writes)
        self.assertJudges(self.take("retrieval:by_id"), "isolation", writes[0], [])

    def test_a_read_that_raises_after_a_second_process_wrote_is_a_failure(self):
        report = self.take_as_the_page_shows("handoff:two_processes", "-o", "multiprocess=true")
        self.assertFinds(report, session_reset="fail")

    @full_runs
    def test_a_full_run(self):
        self.assertFailsOnly(self.judge(), "quarantine")

    @full_runs
    def test_a_full_run_of_the_old_release(self):
        self.assertFinds(self.judge(recipe="chroma-1.0.4"), bystanders="fail", isolation="pass")
