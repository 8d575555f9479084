"""The folds and the searches of trees keep their bits from commit to commit."""
import unittest

from golden import GoldenTest
from jobs import run

TREES = "job.stages=trees input.features=a,b,gappy,kind trees.max_depth=3 "


class GoldenValidation(GoldenTest):
    def test_folds_and_searches(self):
        self.note("folds", run(TREES + "input.target=grade validation.folds=3 trees.rounds=4 "
                               "trees.subsample=0.8 trees.early_stopping=2"))
        self.note("search", run(TREES + "input.target=y input.where=id<4000 trees.rounds=32 "
                                "validation.fraction=0.2 search.trials=12"))
        self.assert_golden("validation")


if __name__ == "__main__":
    unittest.main()
