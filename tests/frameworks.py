"""What the tests of the framework adapters share: running a few of the gates' trials, and a page's own example."""

import re

from support import ROOT, Case, built_in_trials, invalid_checks, layers, run_report, store_python, verdicts

from mgate.scenarios import scenario_of


class FrameworkCase(Case):
    """Each way to run `adapter` here fails the test if any check is invalid."""

    adapter = recipe = ""

    def judge(self, *args, recipe=None, **options):
        store = ("--adapter", self.adapter, "--python", store_python(recipe or self.recipe))
        report = run_report(*store, *args, **options)
        self.assertEqual(invalid_checks(report), {})
        self.assertNotIn("invalid", verdicts(report).values())
        return report

    def take(self, trials, *args, **options):
        """Run only these trials: a list of them, or the names of built-in ones with spaces between."""
        trials = built_in_trials(*trials.split()) if isinstance(trials, str) else trials
        scenario = self.write("trials.json", scenario_of(trials))
        return self.judge("--scenario", scenario, "--jobs", 1, *args, **options)

    def take_as_the_page_shows(self, trials, *args):
        """The same, with the factory that the adapter's page gives. It is durable if it uses the run's folder."""
        page = (ROOT / "docs" / "stores" / f"{self.adapter}.md").read_text("utf-8")
        source = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
        factory = f"factory={self.write('stores.py', source).name}:{re.search(r'(?m)^def ([a-z_]+)', source)[1]}"
        flags = ("-o", factory, "-o", f"durable={str('workdir' in source).lower()}", "--disposable")
        return self.take(trials, *flags, *args, cwd=self.tmp)

    def assertFinds(self, report, **expected):
        """These layers have these verdicts."""
        found = verdicts(report)
        self.assertEqual({layer: found[layer] for layer in expected}, expected)

    def assertJudges(self, report, layer, judged, unjudged):
        """The layer has a result for the first check, and none for the others."""
        names = {check["name"] for check in layers(report)[layer]["checks"]}
        self.assertEqual(names & {judged, *unjudged}, {judged})

    def assertFailsOnly(self, report, *expected):
        self.assertEqual({layer for layer, verdict in verdicts(report).items() if verdict == "fail"}, set(expected))
