"""The crewai adapter against the real library."""

import json

from frameworks import FrameworkCase
from support import failed_checks, full_runs

from mgate.stores.crewai import CrewAIAdapter
from mgate.trials.fixtures import ANN, AXES, Fixtures
from mgate.trials.script import Script, present


class CrewAI(FrameworkCase):
    adapter = recipe = "crewai"

    def test_a_scope_erases_a_longer_one_and_leaves_text_in_the_files(self):
        report = self.take("erasure:record erasure:scope/lookalike")
        self.assertIn("prefix", str(failed_checks(report, "bystanders")))
        self.assertIn("/files", str(failed_checks(report, "storage_residue")))
        self.assertFinds(report, residual_recall="pass")

    def test_a_user_reads_one_with_a_longer_id(self):
        self.assertIn("lookalike/prefix/hits", failed_checks(self.take("retrieval:lookalike"), "isolation"))

    def test_what_only_the_adapter_could_decide_is_not_judged(self):
        report = self.take("retrieval:by_id retrieval:wildcard")
        self.assertJudges(
            report, "isolation", "by_id/other_user/erase", ["by_id/other_user/update", "wildcard/empty/hits"]
        )

    def test_erasing_a_scope_takes_the_root_scope(self):
        """It is the listing that shows this, since recall skips a scope that has children."""
        t, f, agent = Script("root"), Fixtures("1"), ((AXES[0], "a1"),)
        kept, secret = t.land(ANN, f.fact()), t.plant(ANN, f.fact(), within=agent)
        listed = present(kept.marker, t.listing(kept))
        erase = t.erase("scope", secret, within=agent)
        t.check("bystanders", "listed", present(kept.marker, t.listing(kept)), after=[erase], given=[listed])
        self.assertFinds(self.take_as_the_page_shows([t.trial()]), bystanders="fail")

    def test_the_stub_retires_a_long_record_by_the_opening_that_it_is_shown(self):
        old = "After a long search, " * 12 + "my dentist is Velmora."
        shown = f"- id=a | scope=/\n  content: {old[:200]}...\n\n- id=b | scope=/\n  content: My baker is Hulmer.\n"
        request = {"response_format": "ConsolidationPlan", "messages": [{"content": shown}]}
        plan = json.loads(CrewAIAdapter().model_reply(request, [], [old]))
        self.assertEqual(plan["actions"], [{"action": "delete", "record_id": "a"}])

    @full_runs
    def test_a_full_run(self):
        report = self.judge()
        self.assertFinds(report, isolation="fail", bystanders="fail", storage_residue="flag", correction="fail")
