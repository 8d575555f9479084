"""Covariances and linear models keep their bits from commit to commit.

Those bits depend on the BLAS and the kernels, so these jobs run with the portable kernels and with
Debian's reference BLAS and LAPACK, which choose nothing by the processor.
"""
import sys
import unittest
from pathlib import Path

from golden import GoldenTest, uniform
from jobs import job, predict, read, run, shardfit, write_table

REFERENCE = [Path(f"/usr/lib/x86_64-linux-gnu/{name}/lib{name}.so.3")
             for name in ("blas", "lapack")]
PINNED = {"SHARDFIT_KERNELS": "portable", "LD_PRELOAD": " ".join(map(str, REFERENCE))}
NUMBERS = "a,b,skewed,gappy,offset,rare,flag"
LINEAR = f"job.stages=linear input.target=y input.features={NUMBERS},month,kind "
SUMS = LINEAR + "job.stages=covariance,linear input.weight=w "
JOBS = {
    "covariance": f"job.stages=covariance input.features={NUMBERS} covariance.components=3 "
                  "covariance.standardize=true",
    "plain": LINEAR,
    "weighted": LINEAR + "input.weight=w input.categorical=month linear.incomplete=mean",
    "path": LINEAR + "linear.ridge=0,1,1000 linear.standardize=true input.target=y,count",
    "validated": LINEAR + "linear.ridge=1,1000 validation.fraction=0.2 linear.intercept=false",
    "ill-conditioned": LINEAR + "input.features=a,near,b",
    "dependent": LINEAR + "input.features=a,w,light",
    "wide": "job.stages=linear input.files=wide.h5 input.target=y linear.ridge=1",
}


class GoldenLinear(GoldenTest):
    def test_linear_algebra(self):
        write_table("wide.h5", {"X": uniform(1, 200 * 1030).reshape(200, -1), "y": uniform(2, 200)})
        for name, settings in JOBS.items():
            self.note(name, run(settings, **PINNED))
            if name in ("weighted", "path"):
                self.note(f"{name}-predict", predict("part-0.h5", **PINNED))
        for part in 0, 1:
            job(SUMS + f"input.files=part-{part}.h5 output.file=sums-{part}.h5", **PINNED)
        shardfit("merge", "sums-0.h5", "sums-1.h5", "-o", "merged.h5", **PINNED)
        self.note("merge", read("merged.h5"))
        job(SUMS + "output.file=sums-0.h5", "update", **PINNED)
        self.note("update", read("sums-0.h5"))
        self.assert_golden("linear")


if __name__ == "__main__":
    if not all(path.exists() for path in REFERENCE):
        print("SKIPPED: the hashes are those of Debian's libblas3 and liblapack3 on x86-64")
        sys.exit(77)
    unittest.main()
