"""The covariances and linear models of groups keep their bits, as in golden_linear.py."""
import sys
import unittest

from golden import GoldenTest
from golden_linear import PINNED, REFERENCE
from jobs import job, predict, read, run, shardfit

LINEAR = "job.stages=linear input.target=y input.features=a,b,gappy,offset,kind "
SUMS = LINEAR + "job.stages=covariance,linear input.weight=w groups.by=town "
JOBS = {
    "covariance": "job.stages=covariance input.features=a,b,gappy,offset input.weight=w "
                  "covariance.weighted=true covariance.components=2 groups.by=month",
    "trends": LINEAR + "input.features=offset groups.by=town,month",
    "path": LINEAR + "linear.ridge=0,1,1000 linear.incomplete=mean input.target=y,count "
                     "validation.fraction=0.2 groups.by=month",
    "ill-conditioned": LINEAR + "input.features=a,near,b groups.by=kind",
    "logistic": LINEAR + "input.target=yes linear.family=binomial groups.by=town",
}


class GoldenGroupModels(GoldenTest):
    def test_models_for_each_group(self):
        for name, settings in JOBS.items():
            self.note(name, run(settings, **PINNED))
            self.note(f"{name}-predict", predict("part-0.h5", **PINNED))
        for part in 0, 1:
            job(SUMS + f"input.files=part-{part}.h5 output.file=sums-{part}.h5", **PINNED)
        shardfit("merge", "sums-0.h5", "sums-1.h5", "-o", "merged.h5", **PINNED)
        self.note("merge", read("merged.h5"))
        self.assert_golden("group_models")


if __name__ == "__main__":
    if not all(path.exists() for path in REFERENCE):
        print("SKIPPED: the hashes are those of Debian's libblas3 and liblapack3 on x86-64")
        sys.exit(77)
    unittest.main()
