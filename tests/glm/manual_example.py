"""The example of docs/regression.md, which is configs/claims.ini, finds the model behind it."""
import os
import re
import subprocess
import unittest
from pathlib import Path

from jobs import SOURCE, JobTest, read

PAGE = (SOURCE / "docs/regression.md").read_text()


def block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


class ManualExample(JobTest):
    def test_the_page_runs_as_it_says(self):
        self.assertIn(block("ini"), (SOURCE / "configs/claims.ini").read_text())
        Path("claims.ini").write_text(block("ini"))
        script = 'shardfit() { "$SHARDFIT" "$@"; }\n' + block("sh")
        shown = subprocess.run(["bash", "-e", "-c", script], text=True, stdout=subprocess.PIPE,
                               env={**os.environ, "OMP_NUM_THREADS": "1"}, check=True).stdout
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
