"""Jobs with derived columns and filters keep their bits from commit to commit."""
import unittest

from expressions import run
from golden import GoldenTest
from jobs import predict

COLUMNS = {"wave": "exp(a / 4) * sin(7 * b) + log1p(skewed) ^ 0.3", "root": "sqrt(gappy)",
           "noise": "random(5)", "place": 'if(month in (6, 7, 8), "summer", kind)',
           "band": "bin(offset - 1e9, 0, 0.1, 0.5, 0.9)", "rest": "large % 97", "high": "y > 3",
           "day": "dayofyear(offset * month)"}
FEATURES = "input.features=a,wave,root,noise,place,band,rest,day "
WHERE = 'b > 0.2 and kind != "x"'


class GoldenExpressions(GoldenTest):
    def test_expressions(self):
        self.note("summaries", run("job.stages=stats,quantiles " + FEATURES, COLUMNS, WHERE))
        trees = "job.stages=trees trees.rounds=4 " + FEATURES
        self.note("sampled", run(trees + "input.target=y trees.subsample=0.5 "
                                 "validation.fraction=0.2", COLUMNS, WHERE))
        self.note("late", run(trees + "input.target=high", COLUMNS,
                              holdout="month > 9 or noise < 0.1"))
        self.note("late-predict", predict("part-0.h5", "--where", "flag", "--keep", "place,rest"))
        self.assert_golden("expressions")


if __name__ == "__main__":
    unittest.main()
