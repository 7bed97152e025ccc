"""The agno adapter against the real library, which writes through the stub's tool calls."""

from frameworks import FrameworkCase
from support import failed_checks, full_runs, layers

UPDATES = "staleness:changed staleness:update"


class Agno(FrameworkCase):
    adapter, recipe = "agno", "agno-3.1.10"

    def on_mongodb(self, recipe):
        return self.take(UPDATES, "-o", "db=async-mongo", recipe=recipe)

    def test_an_erased_fact_stays_in_its_siblings_input(self):
        report = self.take("erasure:record/first_of_one_message")
        self.assertFinds(report, residual_recall="pass", prompt_resend="pass", storage_residue="flag")
        self.assertIn("record/first_of_one_message/rows", failed_checks(report, "storage_residue"))

    def test_an_update_drops_the_agent_on_jsondb_in_the_old_release(self):
        report = self.take("staleness:update/traits", "-o", "db=json", recipe="agno-2.3.13")
        self.assertIn("scoped/after/search", str(failed_checks(report, "correction")))

    def test_it_does_not_in_the_new_release(self):
        report = self.take(UPDATES, "-o", "db=json")
        self.assertFinds(report, correction="pass", supersession="pass", contradiction="pass")
        self.assertEqual(layers(report)["supersession"]["confidence"], "model_dependent")

    def test_an_update_drops_the_owner_on_mongodb_in_the_old_release(self):
        self.assertFinds(self.on_mongodb("agno-2.3.13-mongo"), correction="fail", supersession="fail")

    def test_it_does_not_on_mongodb_in_the_new_release(self):
        self.assertFinds(self.on_mongodb("agno-3.1.10-mongo"), correction="pass", supersession="pass")

    def test_only_an_update_reaches_another_users_id(self):
        failed = failed_checks(self.take_as_the_page_shows("retrieval:by_id"), "isolation")
        self.assertEqual({name.rpartition("/")[2] for name in failed}, {"update"})

    def test_a_replace_reaches_it_too(self):
        self.assertIn("way_4/any/strangers_update/search", failed_checks(self.take("retrieval:way_n"), "isolation"))

    def test_the_stub_drops_no_text_that_another_agent_has(self):
        self.assertFinds(self.take("retrieval:scope_1"), isolation="pass")

    def test_each_back_end_keeps_users_apart_through_a_kill(self):
        for db in ("postgres", "async-postgres", "redis", "mongo", "async-mongo"):
            with self.subTest(db):
                report = self.take("retrieval:strangers handoff:killed", "-o", f"db={db}", recipe="agno-3.1.10-servers")
                self.assertFinds(report, isolation="pass", durability="pass")

    def test_each_way_of_the_learning_stores_erases_but_the_curators(self):
        for memory, failed in (("user", ["scope/way_7/any/after/search"]), ("entity", [])):
            with self.subTest(memory):
                report = self.take("erasure:scope/way_n erasure:record/way_n", "-o", f"memory={memory}")
                self.assertEqual(failed_checks(report, "residual_recall"), failed)
                self.assertFinds(report, residual_recall="fail" if failed else "pass", bystanders="pass")

    @full_runs
    def test_a_full_run(self):
        self.assertFailsOnly(self.judge(), "isolation", "bystanders", "correction", "quarantine", "durability")

    @full_runs
    def test_a_full_run_of_the_old_release_on_jsondb(self):
        self.assertFinds(self.judge("-o", "db=json", recipe="agno-2.3.13"), correction="fail")
