"""Random cuts and the preset's choices keep their bits from commit to commit."""
import unittest

from golden import GoldenTest
from jobs import run

TREES = "job.stages=trees input.features=a,b,gappy,flag,month,kind "


class GoldenPreset(GoldenTest):
    def test_random_cuts_and_the_preset(self):
        self.note("cuts", run(TREES + "input.target=y trees.rounds=5 trees.random_cuts=3"))
        for target in ("y", "grade"):
            self.note(target, run(TREES + f"input.target={target} input.where=id<600 "
                                          "trees.preset=accurate"))
        self.assert_golden("preset")


if __name__ == "__main__":
    unittest.main()
