"""The examples of the pages on regression, which are in configs/, find the models behind them."""
import os
import re
import subprocess
import unittest
from pathlib import Path

from jobs import SOURCE, JobTest, read, run


def block(page, language):
    return re.search(f"```{language}\n(.*?)```", (SOURCE / page).read_text(), re.DOTALL)[1]


class ManualExample(JobTest):
    def follow(self, page, job):
        """Returns what the page's commands print."""
        self.assertIn(block(page, "ini"), (SOURCE / job).read_text())
        Path(Path(job).name).write_text(block(page, "ini"))
        script = 'shardfit() { "$SHARDFIT" "$@"; }\n' + block(page, "sh")
        return subprocess.run(["bash", "-e", "-c", script], text=True, stdout=subprocess.PIPE,
                              env={**os.environ, "OMP_NUM_THREADS": "1"}, check=True).stdout

    def test_renewals_are_clustered_and_shops_absorbed(self):
        shown = self.follow("docs/errors-and-effects.md", "configs/renewals.ini")
        self.assertIn("clustered by shop (200 clusters)", shown)
        classical = run("job.stages=linear input.files=customers input.target=renewed "
                        "input.features=discount,years linear.family=binomial")
        ratios = read("renewals.h5")["linear/std_error"] / classical["linear/std_error"]
        self.assertAlmostEqual(ratios[0], 4, delta=0.7)
        spent = read("spent.h5")
        self.assertEqual(list(spent["linear/explained"]), ["discount"])
        self.assertAlmostEqual(spent["linear/coefficients"][1], 3, delta=0.1)

    def test_claims_are_counted_with_their_exposure(self):
        shown = self.follow("docs/regression.md", "configs/claims.ini")
        self.assertIn("region=urban", shown)
        results = read("claims.h5")
        found = dict(zip(results["linear/features"], results["linear/coefficients"]))
        self.assertAlmostEqual(found["region=urban"], 0.3, delta=0.08)
        self.assertAlmostEqual(found["bonus"], 0.01, delta=0.003)
        self.assertEqual(len(read("expected.h5")["linear/prediction"]), 20000)

        check = [os.environ["SHARDFIT"], "check", "claims.ini"]
        explained = subprocess.check_output(check, text=True)
        for words in ("the family poisson and the link log", "5 folds", "are kept in memory"):
            self.assertIn(words, explained)


if __name__ == "__main__":
    unittest.main()
