"""What `report` draws, and which files it may replace."""
import os
import re
import unittest
from pathlib import Path

import jobs
from displays import mixed_columns
from jobs import np


class Report(jobs.JobTest):
    def setUp(self):
        super().setUp()
        self.columns = mixed_columns(self.random, rows=13)
        jobs.write_table("part.h5", self.columns)
        self.results = jobs.run("job.stages=stats,linear input.target=y input.features=a,b")

    def test_intervals_are_students_in_units_of_a_deviation(self):
        jobs.shardfit("report", "results.h5", "-o", "page.html")
        chart = Path("page.html").read_text().split('aria-label="Coefficients"')[1]
        chart = chart.split("</svg>")[0]
        ticks = np.array(re.findall(r'class="middle" x="(.*?)".*?>(.*?)<', chart), float)
        ends = np.array(re.findall(r'class="line c." x1="(.*?)".*?x2="(.*?)"', chart), float)
        drawn = np.polyval(np.polyfit(*ticks.T, 1), ends)
        reach = 2.228139 * self.results["linear/std_error"]  # t for 10 degrees of freedom
        expected = (self.results["linear/coefficients"] + np.outer([-1, 1], reach)).T
        expected *= self.results["stats/std"][:2, None]
        np.testing.assert_allclose(drawn, expected, atol=0.002 * np.ptp(expected))

    def test_error_bars_are_the_roots_of_the_squared_weights(self):
        results = jobs.run("job.stages=histograms input.weight=b histograms.h=edges(a,-9,0,9)")
        jobs.shardfit("report", "results.h5", "-o", "page.html")
        chart = Path("page.html").read_text().split("Histogram with error bars")[1]
        chart = chart.split("</svg>")[0]
        ticks = np.array(re.findall(r'class="end" x=".*?" y="(.*?)">(.*?)<', chart), float) - [4, 0]
        ends = np.array(re.findall(r'class="error".*?y1="(.*?)".*?y2="(.*?)"', chart), float)
        reach = np.sqrt(results["histograms/h/sum_squared_weights"][1:3])
        expected = (results["histograms/h/sum_weights"][1:3] + np.outer([-1, 1], reach)).T
        np.testing.assert_allclose(np.polyval(np.polyfit(*ticks.T, 1), ends), expected,
                                   atol=0.002 * np.ptp(expected))

    def test_it_replaces_only_a_report(self):
        os.symlink("results.h5", "link.html")
        Path("mine.html").write_text("<!DOCTYPE html>\n<p>Mine</p>")
        for output in "results.h5", "link.html", "part.h5", "mine.html":
            before = Path(output).read_bytes()
            log = jobs.shardfit("report", "results.h5", "-o", output, status=2)
            self.assert_refused(log, output)
            self.assertEqual(Path(output).read_bytes(), before)

        jobs.shardfit("report", "results.h5", "-o", "pages/page.html")
        with open("pages/page.html") as reader:
            jobs.shardfit("report", "link.html", "-o", "pages/page.html")
            self.assertIn("<h1>results.h5</h1>", reader.read())
        self.assertIn("<h1>link.html</h1>", Path("pages/page.html").read_text())
        self.assertEqual(os.listdir("pages"), ["page.html"])


if __name__ == "__main__":
    unittest.main()
