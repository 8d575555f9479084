"""The example of docs/expressions.md, and configs/late.ini, against pandas."""
import re
import shlex
import unittest
from pathlib import Path

import pandas as pd

from jobs import DATA, SOURCE, JobTest, need_test_data, np, read, shardfit

need_test_data()
PAGE = (SOURCE / "docs/expressions.md").read_text()
FLIGHTS = DATA / "tables/flights.csv.gz"


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL)


class ManualExample(JobTest):
    def test_the_page_runs_as_it_says_and_agrees_with_pandas(self):
        job = blocks("ini")[0]
        self.assertIn(job, (SOURCE / "configs/late.ini").read_text())
        Path("late.ini").write_text(job)
        Path("flights.csv.gz").symlink_to(FLIGHTS)
        log = "".join(shardfit(*shlex.split(line)[1:], threads=2)
                      for line in "".join(blocks("sh")).splitlines())
        Path("late.ini").write_text(job.replace("= arr_delay", "= ar_delay"))
        log += shardfit("check", "late.ini", status=2)
        for line in "".join(blocks("text")).splitlines():
            self.assertIn(line, log)

        flights = pd.read_csv(FLIGHTS, parse_dates=["time_hour"])
        used = flights[(flights.distance > 100) & flights.air_time.notna()]
        results = read("late.h5")
        self.assertEqual([results["rows/filtered"], results["rows/validation"]],
                         [len(flights) - len(used), (used.day > 24).sum()])
        means = dict(zip(results["stats/columns"], results["stats/mean"]))
        np.testing.assert_allclose(
            [means["late"], means["weekend"], means["hub"]],
            [(used.arr_delay > 15).mean(), (used.time_hour.dt.weekday >= 5).mean(),
             used.origin.isin(["JFK", "EWR"]).mean()], 1e-12)
        self.assertGreater(results["trees/validation/auc"], 0.65)
        np.testing.assert_array_equal(read("december.h5")["row"],
                                      np.flatnonzero(flights.month == 12))


if __name__ == "__main__":
    unittest.main()
