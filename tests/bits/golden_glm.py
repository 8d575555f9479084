"""Generalised linear models, elastic nets and folds keep their bits from commit to commit.

Those bits depend on the kernels and on the C library's logarithms, so both are the portable ones.
"""
import unittest

from golden import GoldenTest
from jobs import predict, run

PINNED = {"SHARDFIT_KERNELS": "portable", "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4"}
LINEAR = "job.stages=linear input.features=b,skewed,gappy,offset,flag,kind "
JOBS = {
    "probit": "input.target=yes linear.family=binomial linear.link=probit validation.fraction=0.2",
    "multinomial": "input.target=grade input.features=b,kind",
    "poisson": "input.target=count linear.family=poisson input.offset=light "
               "input.features=a,town",
    "tweedie": "input.target=count linear.family=tweedie input.weight=w",
    "gamma": "input.target=positive linear.family=gamma linear.ridge=10 validation.folds=2 "
             "validation.order=id",
    "lasso": "input.target=y linear.lambda=auto validation.folds=3 validation.group=town",
    "logistic-net": "input.target=yes linear.family=binomial linear.lambda=0.03,0.01 "
                    "linear.l1_ratio=0.5 validation.folds=2",
}


class GoldenGlm(GoldenTest):
    def test_families(self):
        for name, settings in JOBS.items():
            self.note(name, run(LINEAR + settings, **PINNED))
            if name in ("multinomial", "poisson"):
                self.note(f"{name}-predict", predict("part-0.h5", **PINNED))
        self.assert_golden("glm")


if __name__ == "__main__":
    unittest.main()
