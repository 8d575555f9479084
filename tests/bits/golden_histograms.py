"""Histograms and grouped quantiles keep their bits from commit to commit."""
import unittest

from golden import GoldenTest
from jobs import run

HISTOGRAMS = ("job.stages=histograms histograms.line=regular(gappy,70,-0.7,0.7) "
              "histograms.map=log(skewed,23,1.5,700),edges(a,-0.5,0,0.1),levels(kind) "
              "histograms.months=levels(month),levels(flag) ")
QUANTILES = "job.stages=quantiles input.features=a,skewed,gappy "


class GoldenHistograms(GoldenTest):
    def test_histograms_and_grouped_quantiles(self):
        self.note("counts", run(HISTOGRAMS))
        self.note("signed", run(HISTOGRAMS + "input.weight=a"))
        self.note("towns", run(QUANTILES + "groups.by=town quantiles.method=median_unbiased"))
        self.note("weighted", run(QUANTILES + "groups.by=flag input.weight=w "
                                  "quantiles.weighted=true quantiles.method=inverted_cdf"))
        self.assert_golden("histograms")


if __name__ == "__main__":
    unittest.main()
