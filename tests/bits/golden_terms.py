"""Columns of many levels, splines, polynomials and interactions keep their bits, as in
golden_glm.py."""
import unittest

from golden import GoldenTest
from golden_glm import PINNED
from jobs import predict, run

LINEAR = "job.stages=linear input.target=y input.features=a,kind "
JOBS = {
    "levels": "input.features=a,gappy,kind,town input.weight=w linear.incomplete=mean",
    "slopes": "input.features=a,month,town input.categorical=month linear.terms=town:b",
    "terms": "input.target=count linear.family=poisson "
             "linear.terms=spline(skewed,4),poly(offset,2),kind:spline(b,2)",
    "near": "input.target=yes linear.family=binomial input.features=a,near,kind",
}


class GoldenTerms(GoldenTest):
    def test_levels_and_terms(self):
        for name, settings in JOBS.items():
            self.note(name, run(LINEAR + settings, **PINNED))
            self.note(f"{name}-predict", predict("part-0.h5", **PINNED))
        self.assert_golden("terms")


if __name__ == "__main__":
    unittest.main()
