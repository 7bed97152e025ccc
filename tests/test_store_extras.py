"""An extra allows no release that is older than the one which its adapter is known to work with."""

import re

from support import ROOT, Case, mgate, store_dir

OLDEST = re.findall(r"dir/(\w+) && environment python3 ([\w-]+)==([\d.]+)", (ROOT / ".ci/stores/oldest").read_text())


class Extras(Case):
    def test_each_bound_is_the_release_that_is_tested(self):
        self.assertTrue(OLDEST)
        for extra, distribution, release in OLDEST:
            self.assertIn(f'\n{extra} = ["{distribution}>={release}"', (ROOT / "pyproject.toml").read_text())

    def test_each_adapter_works_with_that_release(self):
        folder = store_dir("oldest")
        for extra, _, _ in OLDEST:
            with self.subTest(extra):
                result = mgate("doctor", "--adapter", extra, "--python", folder / extra / "bin" / "python")
                self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
