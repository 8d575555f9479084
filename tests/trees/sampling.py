"""Samples of the rows by the size of their gradients."""
import os
import subprocess
import unittest

from jobs import JobTest, job, np, predict, run, run_in_pieces, write_table
from numpy.testing import assert_allclose

TREES = "job.stages=trees input.features=X_* input.target=y "
SAMPLED = TREES + "trees.sampling=gradient trees.subsample=0.2 "


def root_covers(results):
    return results["trees/nodes/cover"][results["trees/nodes/tree_starts"][:-1]]


class Sampling(JobTest):
    def table(self, rows):
        x = self.random.normal(size=(rows, 3))
        y = x[:, 0] + np.abs(x[:, 1]) + self.random.normal(size=rows) / 2
        columns = {"X": x, "y": y, "yes": y > 1, "count": self.random.poisson(np.exp(y / 2)),
                   "size": np.exp(y), "grade": np.array(list("abc"))[np.digitize(y, [0, 2])],
                   "w": self.random.lognormal(0, 2, rows), "rare": x[:, 0] + y > 7}
        write_table("part.h5", columns)
        return columns

    def test_a_stump_estimates_the_means_of_skewed_rows_better_than_a_uniform_sample(self):
        """For wide and for packed gradients."""
        for rows in 20000, 70000:
            side = np.arange(rows) % 2
            y = side + np.where(self.random.random(rows) < 0.005, 300, 0)
            write_table("part.h5", {"X": side[:, None], "y": y})
            stump = "trees.rounds=1 trees.max_depth=1 trees.learning_rate=1 trees.l2=0 "
            errors = {}
            for sampling in "gradient", "uniform":
                misses = []
                for seed in range(4):
                    run(SAMPLED + stump + f"trees.seed={seed} trees.sampling={sampling}")
                    found = predict()["trees/prediction"][:2]
                    misses += [found[k] - y[side == k].mean() for k in (0, 1)]
                errors[sampling] = np.sqrt(np.mean(np.square(misses)))
            self.assertLess(errors["gradient"], 0.08)
            self.assertLess(errors["gradient"], errors["uniform"] / 3)

    def test_every_objective_fits_nearly_as_well_as_on_all_rows(self):
        self.table(30000)
        for settings in ("", "trees.objective=absolute", "trees.objective=huber",
                         "trees.alpha=0.1,0.9", "trees.objective=gaussian", "input.target=yes",
                         "input.target=grade", "input.target=count trees.objective=poisson",
                         "input.target=count trees.objective=tweedie", "input.weight=w",
                         "input.target=size trees.objective=gamma"):
            common = f"trees.rounds=6 trees.max_depth=3 trees.learning_rate=0.3 {settings}"
            whole, sampled = run(TREES + common), run(SAMPLED + common)
            with self.subTest(settings):
                assert_allclose(sampled["trees/history/train"], whole["trees/history/train"],
                                0.03, 0.02)
                assert_allclose(root_covers(sampled), root_covers(whole), 0.08)
                self.assertFalse(np.array_equal(root_covers(sampled), root_covers(whole)))

    def test_the_bits_are_those_of_any_layout_kernels_and_restart(self):
        self.table(140000)
        for settings in ("input.target=rare", "input.target=grade trees.max_leaves=5",
                         "input.weight=w input.where=y>0 validation.folds=2"):
            settings = SAMPLED + f"trees.rounds=2 trees.max_depth=3 {settings}"
            expected = run(settings, SHARDFIT_KERNELS="portable")
            self.assert_same_bits(run(settings, ranks=3), expected)
            self.assert_same_bits(run(settings, threads=2), expected)
        self.table(3000)
        settings = SAMPLED + "trees.rounds=3 input.target=grade"
        expected = run(settings)
        self.forget()
        self.assert_same_bits(run_in_pieces(settings, [(1, 1), (2, 1)]), expected)

    def test_a_whole_share_and_a_perfect_fit_are_harmless(self):
        self.table(500)
        settings = "trees.rounds=3 trees.subsample=1"
        self.assert_same_bits(run(SAMPLED + settings), run(TREES + settings))
        write_table("part.h5", {"X": np.arange(500.0)[:, None], "y": np.full(500, 3.0)})
        run(SAMPLED + "trees.rounds=2")
        assert_allclose(predict()["trees/prediction"], 3, 0, 0)
        self.table(500)
        self.assertTrue(np.isfinite(run(SAMPLED + "trees.rounds=3 trees.subsample=1e-30")
                                    ["trees/history/train"]).all())

    def test_the_units_of_the_target_change_no_sample(self):
        columns = self.table(3000)
        settings = SAMPLED + "trees.rounds=3 trees.max_depth=3"
        expected = run(settings)
        for unit in 2.0**-300, 2.0**300:
            write_table("part.h5", {"X": columns["X"], "y": columns["y"] * unit})
            results = run(settings)
            assert_allclose(results["trees/nodes/cover"], expected["trees/nodes/cover"], 0, 0)
            assert_allclose(results["trees/nodes/value"], expected["trees/nodes/value"] * unit)

    def test_it_is_searched_explained_and_checked(self):
        self.table(2000)
        results = run(TREES + "trees.rounds=3 trees.subsample=0.3 validation.fraction=0.3 "
                              "search.trees.sampling=uniform,gradient")
        self.assertEqual(sorted(results["search/settings"]),
                         ["trees.sampling=gradient", "trees.sampling=uniform"])
        self.assertEqual(len(set(results["search/scores"])), 2)
        self.assert_refused(job(TREES + "trees.sampling=goss", status=2), "uniform", "gradient")
        for share, words in (0.2, "draws 20% of the rows by the size"), (1, "takes all rows"):
            settings = (SAMPLED + f"trees.subsample={share} output.file=other.h5").split()
            printed = subprocess.run(
                [os.environ["SHARDFIT"], "check", "job.ini", *(f"--set={s}" for s in settings)],
                capture_output=True, text=True, check=True).stdout
            self.assertIn(words, printed)


if __name__ == "__main__":
    unittest.main()
