"""Results that have the same bits on every processor keep them from commit to commit."""
import unittest
from pathlib import Path

from golden import GoldenTest
from jobs import job, np, predict, read, run, shardfit

FEATURES = "input.features=a,b,skewed,gappy,offset,rare,flag,month,kind,town "
SUMMARIES = {
    "stats": "job.stages=stats",
    "stats-weighted": "job.stages=stats input.weight=w stats.weighted=true input.categorical=month",
    "quantiles": "job.stages=quantiles",
    "quantiles-hazen": "job.stages=quantiles quantiles.method=hazen input.missing=month:7",
    "quantiles-weighted": "job.stages=quantiles input.weight=w quantiles.weighted=true "
                          "quantiles.method=inverted_cdf",
}
TREES = {
    "squared": "input.target=y validation.fraction=0.2 trees.metrics=mae",
    "weighted": "input.target=y input.weight=w validation.where=month>=11 trees.l1=2",
    "light": "input.target=y input.weight=light",
    "sampled": "input.target=y trees.subsample=0.5 trees.colsample=0.6 trees.seed=3 trees.bins=32",
    "leaves": "input.target=y trees.max_leaves=20 trees.max_depth=0 trees.monotone=a:+1",
    "stopped": "input.target=y input.files=part-0.h5 validation.files=part-1.h5 trees.rounds=30 "
               "trees.learning_rate=1 trees.early_stopping=2",
    "logistic": "input.target=yes trees.metrics=auc,error",
    "softmax": "input.target=grade validation.fraction=0.3 validation.group=large "
               "trees.metrics=auc",
    **{name: f"input.target=y trees.objective={name}"
       for name in ("absolute", "huber", "quantile", "gaussian")},
    **{name: f"input.target=count trees.objective={name}" for name in ("poisson", "tweedie")},
    "gamma": "input.target=positive trees.objective=gamma",
}


class GoldenBits(GoldenTest):
    def test_summaries(self):
        for name, settings in SUMMARIES.items():
            self.note(name, run(settings))
        for part in 0, 1:
            job(f"job.stages=stats input.files=part-{part}.h5 output.file=sums-{part}.h5")
        shardfit("merge", "sums-0.h5", "sums-1.h5", "-o", "merged.h5")
        self.note("merge", read("merged.h5"))
        job("job.stages=stats output.file=sums-0.h5", "update")
        self.note("update", read("sums-0.h5"))
        self.assert_golden("summaries")

    def test_trees(self):
        for name, settings in TREES.items():
            is_exported = name in ("logistic", "gamma")
            features = FEATURES.replace("offset,", "") if is_exported else FEATURES  # for float32
            self.note(name, run(f"job.stages=trees trees.rounds=4 {features} {settings}"))
            shap = ["--shap", "--keep", "town"] if name in ("squared", "softmax") else []
            self.note(f"{name}-predict", predict("part-0.h5", *shap))
            if is_exported:
                shardfit("export", "results.h5", "-o", "model.json")
                self.note(f"{name}-export", {"model/json": np.fromfile("model.json", np.uint8)})
                Path("model.json").unlink()
        self.assert_golden("trees")


if __name__ == "__main__":
    unittest.main()
