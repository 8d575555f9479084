"""Samples by gradients keep their bits from commit to commit."""
import unittest

from golden import GoldenTest
from jobs import run

TREES = ("job.stages=trees input.features=a,b,gappy,flag,month,kind trees.rounds=3 "
         "trees.sampling=gradient trees.subsample=0.3 ")


class GoldenSampling(GoldenTest):
    def test_samples_by_gradients(self):
        self.note("packed", run(TREES + "input.target=grade"))
        self.note("squared", run(TREES + "input.target=y"))
        self.note("wide", run(TREES + "input.target=positive trees.objective=gamma input.weight=w"))
        self.assert_golden("sampling")


if __name__ == "__main__":
    unittest.main()
