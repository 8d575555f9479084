"""What trees say of their scores, their rows and their levels, also with many classes."""
import os
import re
import unittest
from unittest import mock

from jobs import JobTest, h5py, job, np, predict, run, run_in_pieces, write_table
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

TREES = "job.stages=trees input.target=y trees.rounds=2 trees.max_depth=2 "


def area_by_ranks(positive, scores):
    count = positive.sum()
    return (stats.rankdata(scores)[positive].mean() - (count + 1) / 2) / (len(scores) - count)


class Scores(JobTest):
    def write_classes(self, classes, rows):
        y = np.arange(rows) % classes
        write_table("part.h5", {"x": y + self.random.normal(0, classes / 10, rows), "y": y,
                                "row": np.arange(rows)})
        return y

    def test_rows_with_missing_features_and_unseen_levels_are_scored_and_counted(self):
        month = np.arange(240) % 12 + 1
        x = np.where(np.arange(240) % 5, self.random.normal(size=240), np.nan)
        y = self.random.normal(size=240)
        write_table("part.h5", {"x": x, "month": month, "y": y})
        results = run(TREES + "input.categorical=month validation.where=month>=11")
        self.assertEqual(results["trees/validation/rows_used"], 40)
        self.assertEqual(results["trees/validation/rows_dropped"], 0)
        errors = (predict()["trees/prediction"] - y)[month >= 11]
        assert_allclose(results["trees/validation/rmse"], np.sqrt(np.mean(errors**2)), 1e-12)

    def test_auc_of_one_class_is_refused_before_any_round(self):
        self.write_classes(2, 100)
        log = job(TREES + "trees.objective=logistic trees.metrics=auc validation.where=row>=99",
                  status=2, ranks=2)
        self.assert_refused(log, "all validation rows are of one class")
        self.assertNotIn("round", log)

    def test_auc_says_how_many_classes_it_is_over(self):
        self.write_classes(10, 100)
        self.assertIn("have 4 of the 10 classes",
                      job(TREES + "trees.objective=softmax trees.metrics=auc "
                          "validation.where=row>=96"))

    def test_auc_of_a_thousand_classes(self):
        y = self.write_classes(1000, 2000)
        results = run(TREES + "trees.objective=softmax trees.rounds=1 trees.metrics=auc,error "
                      "input.exclude=row trees.min_child_weight=0")
        shares = predict()["trees/prediction"]
        assert_allclose(results["trees/training/auc"],
                        np.mean([area_by_ranks(y == k, shares[:, k]) for k in range(1000)]), 1e-12)
        assert_allclose(results["trees/training/error"], np.mean(shares.argmax(1) != y), 1e-12)
        self.assertEqual(results["trees/training/constant_auc"], 0.5)

    def test_the_memory_estimate_has_the_sort_for_auc_of_the_rows_that_are_scored(self):
        rows = 2000000
        with h5py.File("part.h5", "w") as part:
            part.create_dataset("x", (rows,), "f4")[-1] = 1
            part.create_dataset("y", (rows,), bool)[-1] = True

        def estimate(settings):
            log = job(TREES + settings, status=2, SLURM_MEM_PER_NODE="1")
            return 1e6 * int(re.search(r"needs about (\d+) MB", log)[1])

        # Beside 40 MB for the program, a row has a bin, a target, a margin and two sorted copies.
        self.assertGreater(estimate("trees.metrics=auc"), 40e6 + rows * (1 + 8 + 8 + 2 * 24))
        self.assertEqual(estimate("trees.metrics=auc validation.fraction=0.1"), estimate(""))

    def test_a_round_of_many_classes_stops_and_resumes_in_its_middle(self):
        self.write_classes(40, 400)
        settings = (TREES + "trees.objective=softmax trees.subsample=0.8 trees.metrics=auc "
                    "trees.min_child_weight=0.1 validation.where=row>=300 ")
        wanted = run(settings)
        for device in "cpu", "gpu":
            self.forget()
            with mock.patch.dict(os.environ, SHARDFIT_OPENCL_DEVICE="cpu"):
                pieces = run_in_pieces(settings + f"trees.device={device}", [(1, 2), (2, 1)])
            self.assertIn("trees: 20%; round 0", "".join(pieces["resumed"]))
            self.assertIn("trees: 90%; round 1", "".join(pieces["resumed"]))
            self.assert_same_bits(pieces, wanted)

    def test_a_metric_for_classes_on_numbers_advises_logistic(self):
        self.write_classes(2, 100)
        for metric in "auc", "logloss", "error":
            self.assert_refused(job(TREES + f"trees.metrics={metric}", status=2), metric,
                                "objective = logistic")

    def test_the_last_score_in_the_log_is_that_of_the_kept_rounds(self):
        x = self.random.normal(size=300)
        write_table("part.h5", {"x": x, "y": x + self.random.normal(size=300)})
        results = run(TREES + "validation.fraction=0.3 trees.rounds=200 trees.max_depth=6 "
                      "trees.early_stopping=5")
        rounds, score = re.findall(r"round (\d+), validation rmse ([\d.]+)", results["log"])[-1]
        self.assertEqual(int(rounds), len(results["trees/history/validation"]) - 5)
        assert_allclose(float(score), results["trees/validation/rmse"], 1e-5)

    def test_only_features_with_more_levels_than_bins_get_statistics(self):
        """With 10 bins, one is for missing values, and nine levels still get one each."""
        rare = np.repeat(np.arange(10), np.arange(10, 0, -1))
        write_table("part.h5", {"nine": rare % 9, "rare": rare, "x": rare, "y": rare / 2})
        results = run(TREES + "trees.bins=10 input.categorical=nine,rare")
        assert_array_equal(results["trees/level_statistics/features"], [1])
        assert_array_equal(results["trees/bins/pooled_levels"], [0, 0, 0])
        self.assertIn("the 10 levels of 'rare'", results["log"])


if __name__ == "__main__":
    unittest.main()
