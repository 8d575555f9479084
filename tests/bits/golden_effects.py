"""Robust errors and fixed effects keep their bits from commit to commit.

Those bits depend on the BLAS, the kernels and the C library's logarithms, so all three are pinned.
"""
import sys
import unittest

import golden_glm
import golden_linear
from golden import GoldenTest
from jobs import predict, run

PINNED = {**golden_glm.PINNED, **golden_linear.PINNED}
JOBS = {
    "robust": "input.target=y input.weight=w linear.errors=robust",
    "two-way": "input.target=yes linear.family=binomial linear.cluster=town,large",
    "absorb": "input.target=y linear.absorb=town,large,month linear.cluster=town",
    "poisson": "input.target=count linear.family=poisson input.offset=light "
               "linear.absorb=large,month",
}


class GoldenEffects(GoldenTest):
    def test_errors_and_effects(self):
        for name, settings in JOBS.items():
            self.note(name, run(f"job.stages=linear input.features=a,b,kind {settings}", **PINNED))
        self.note("poisson-predict", predict("part-0.h5", **PINNED))
        self.assert_golden("effects")


if __name__ == "__main__":
    if not all(path.exists() for path in golden_linear.REFERENCE):
        print("SKIPPED: the hashes are those of Debian's libblas3 and liblapack3 on x86-64")
        sys.exit(77)
    unittest.main()
