"""Results and checkpoints of every released format still open, and give what they gave.

`formats.py write FOLDER` makes the fixtures of a new format, in an empty working directory.
"""
import gzip
import shutil
import sys
import unittest
from pathlib import Path

from jobs import SOURCE, JobTest, job, np, outcome, predict, read, shardfit, write_table

FORMATS = sorted((SOURCE / "tests/fixtures").glob("format-*"))
COMMON = "input.target=y input.weight=w covariance.components=1 linear.ridge=0,2 "
WHOLE = (COMMON + "job.stages=stats,quantiles,covariance,linear,trees validation.fraction=0.25 "
         "linear.incomplete=mean trees.rounds=3 trees.max_depth=2 ")
MERGEABLE = COMMON + "job.stages=stats,covariance,linear "
EXPRESSIONS = ('columns.root=sqrt(x-1) columns.sort=if(x>7,"high",kind) input.where=x!=3 '
               "input.features=x,near,root,sort ")
GROUPS = "groups.by=kind input.exclude=near histograms.both=regular(x,4,0,16),levels(kind) "
MODELS = "input.target=y input.features=x,kind "

# By the end of a folder's name: the job of its results, and that of its kept sums if it has any.
JOBS = {
    "": (WHOLE, MERGEABLE),
    "expressions": (WHOLE + EXPRESSIONS, MERGEABLE + EXPRESSIONS),
    "groups": (WHOLE + GROUPS + "job.stages=stats,quantiles,covariance,histograms,linear ",
               MERGEABLE + GROUPS + "job.stages=stats,covariance,histograms,linear "),
    "folds": (MODELS + "job.stages=linear,trees validation.folds=2 linear.family=poisson "
              "linear.terms=spline(x,3) linear.lambda=0.1,0.01 trees.rounds=3 "
              "search.trees.max_depth=1,2 ", None),
    "effects": (MODELS + "job.stages=linear input.features=x linear.absorb=kind,w "
                "linear.cluster=near ", None),
    "levels": (MODELS + "job.stages=trees input.features=x,near input.categorical=near "
               "trees.bins=32 trees.rounds=8 trees.max_depth=4 ", None),
    "preset": (MODELS + "job.stages=trees input.features=x,w trees.preset=accurate "
               "trees.rounds=30 ", None),
    "sampling": (MODELS + "job.stages=trees validation.fraction=0.25 trees.smoothing=4 "
                 "trees.sampling=gradient trees.subsample=0.5 trees.rounds=6 trees.max_depth=2 ",
                 None),
}
# The rules of these jobs have changed, and a job keeps the old ones only once its trees have bins.
CHANGED = JOBS["levels"][0], JOBS["preset"][0]
MOST_CHECKPOINTS = 12


def jobs_of(folder):
    return JOBS["".join(folder.name.split("-")[2:])]


def first_predictions():
    scores = predict()
    return [scores[path][:48] for path in ("linear/prediction", "trees/prediction")
            if path in scores]


def write_rows(path, first, count):
    """Exact in doubles. The fixtures hold hashes of these rows, so this never changes."""
    row = np.arange(first, first + count)
    x = np.where(row % 101 == 0, np.nan, row * 7 % 16)
    write_table(path, {"x": x, "near": x + row % 5 / 2**20, "kind": np.array(list("abc"))[row % 3],
                       "w": 1 + row % 2, "y": (row * 7 % 16) ** 2 / 8 + row % 3 + row % 7 / 4})


def pack(source, fixture):
    fixture.write_bytes(gzip.compress(Path(source).read_bytes(), mtime=0))


def unpack(fixture, target):
    Path(target).parent.mkdir(exist_ok=True)
    Path(target).write_bytes(gzip.decompress(fixture.read_bytes()))


def write_fixtures(folder):
    """Checkpoints from the middle of the passes, and after the steps."""
    whole, mergeable = jobs_of(folder)
    folder.mkdir(parents=True)
    write_rows("part.h5", 0, 17000)
    threads = 1
    while "stopped by" in (log := job(whole, options=["--time-limit", "0.001s"], threads=threads,
                                      status=None)) or "time ran out" in log:
        newest = max(Path("results.h5.ckpt").iterdir())
        if "time ran out" in log:
            threads = 2  # so that the load is one slice
        elif "100%" not in (state := read(newest))["state/activity"] and (
                whole not in CHANGED or "state/trees/objective" in state):
            pack(newest, folder / f"{newest.name}.gz")
    checkpoints = sorted(folder.iterdir())
    kept = checkpoints[::len(checkpoints) // MOST_CHECKPOINTS + 1]
    for checkpoint in set(checkpoints) - set(kept):
        checkpoint.unlink()
    pack("results.h5", folder / "results.h5.gz")
    np.savetxt(folder / "predictions.txt", first_predictions())
    if mergeable:
        job(mergeable + "input.exclude=near output.file=mergeable.h5")
        pack("mergeable.h5", folder / "mergeable.h5.gz")


class Formats(JobTest):
    def setUp(self):
        super().setUp()
        self.assertTrue(FORMATS)
        write_rows("part.h5", 0, 17000)

    def assert_resumed_alike(self, wanted):
        """Later formats add datasets."""
        results = read()
        self.assert_alike({path: results[path] for path in wanted}, wanted, 1e-6,
                          but=["linear/digits"])

    def test_results_are_shown_predict_and_gain_rounds(self):
        for folder in FORMATS:
            unpack(folder / "results.h5.gz", "results.h5")
            old = read()
            shardfit("show", "results.h5")
            shardfit("report", "results.h5", "-o", "report.html")
            np.testing.assert_allclose(first_predictions(),
                                       np.loadtxt(folder / "predictions.txt", ndmin=2), 1e-13)
            whole = jobs_of(folder)[0]
            self.assertIn("is finished", job(whole))
            if "trees/metric" in old:
                shardfit("export", "results.h5", "--format", "xgboost", "-o", "model.json")
            if "trees/metric" in old and not {"trees/chosen_by", "trees/preset/rounds"} & set(old):
                history = old["trees/history/train"]
                self.assertIn("adding rounds", job(whole + f"trees.rounds={len(history) + 1}"))
                results = read()
                np.testing.assert_array_equal(results["trees/history/train"][:-1], history)
                bins = "trees/level_statistics/level_bins"
                np.testing.assert_array_equal(results.get(bins), old.get(bins))

    def test_every_checkpoint_resumes_to_the_stored_results(self):
        for folder in FORMATS:
            unpack(folder / "results.h5.gz", "wanted.h5")
            wanted = outcome(read("wanted.h5"))
            checkpoints = list(folder.glob("checkpoint-*"))
            self.assertGreater(len(checkpoints), 5 if "trees/metric" in wanted else 0)
            for checkpoint in checkpoints:
                unpack(checkpoint, f"results.h5.ckpt/{checkpoint.stem}")
                self.assertIn("resuming from", job(jobs_of(folder)[0]))
                self.assert_resumed_alike(wanted)
                self.forget()

    def test_former_rules_last_through_further_restarts(self):
        for folder in (folder for folder in FORMATS if jobs_of(folder)[0] in CHANGED):
            unpack(folder / "results.h5.gz", "wanted.h5")
            checkpoint = sorted(folder.glob("checkpoint-*"))[2]
            unpack(checkpoint, f"results.h5.ckpt/{checkpoint.stem}")
            whole = jobs_of(folder)[0]
            self.assertIn("stopped by", job(whole, options=["--time-limit", "0.001s"], threads=2,
                                            status=None))
            job(whole)
            self.assert_resumed_alike(outcome(read("wanted.h5")))
            self.forget()

    def test_kept_sums_take_in_new_rows(self):
        write_rows("part2.h5", 17000, 500)
        for folder in (folder for folder in FORMATS if jobs_of(folder)[1]):
            settings = jobs_of(folder)[1] + "input.exclude=near "
            job(settings)
            shutil.move("results.h5", "wanted.h5")
            unpack(folder / "mergeable.h5.gz", "results.h5")
            self.assertIn("new: 1 of 2", job(settings, "update"))
            # Formats 1 and 2 kept no logarithms of the weights, which a likelihood needs.
            is_older = folder.name.split("-")[1] in ("1", "2")
            unknown = ["linear/log_likelihood", "linear/aic"] if is_older else []
            results = read()
            self.assertTrue(all(np.isnan(results.get(path, np.nan)) for path in unknown))
            self.assert_alike(results, read("wanted.h5"), 1e-10, but=["linear/digits", *unknown])
            self.forget()


if __name__ == "__main__":
    if sys.argv[1:2] == ["write"]:
        write_fixtures(Path(sys.argv[2]))
    else:
        unittest.main()
