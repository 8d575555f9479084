"""The example of docs/histograms.md, and configs/delays.ini, against NumPy and pandas."""
import re
import shlex
import unittest
from pathlib import Path

import pandas as pd

from jobs import DATA, SOURCE, JobTest, h5py, need_test_data, np, read, shardfit

need_test_data()
PAGE = (SOURCE / "docs/histograms.md").read_text()
FLIGHTS = DATA / "tables/flights.csv.gz"


def block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


class ManualExample(JobTest):
    def test_the_page_runs_as_it_says_and_agrees_with_pandas(self):
        self.assertIn(block("ini"), (SOURCE / "configs/delays.ini").read_text())
        Path("delays.ini").write_text(block("ini"))
        Path("flights.csv.gz").symlink_to(FLIGHTS)
        for line in block("sh").splitlines():
            shardfit(*shlex.split(line)[1:], threads=2)

        flights = pd.read_csv(FLIGHTS, usecols=["dep_delay", "arr_delay", "origin"])
        exec(block("python"), {"h5py": h5py, "np": np, "flights": flights})
        bands = pd.cut(flights.arr_delay, [-np.inf, 0, 15, 60, 180, np.inf], right=False)
        results = read("delays.h5")
        np.testing.assert_array_equal(results["histograms/lateness/counts"],
                                      pd.crosstab(bands, flights.origin))
        self.assertEqual(results["histograms/speeds/missing"], flights.arr_delay.isna().sum())


if __name__ == "__main__":
    unittest.main()
