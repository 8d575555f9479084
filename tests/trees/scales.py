"""By default, the scale of the weights or the target does not decide what trees learn."""
import unittest

from jobs import JobTest, h5py, job, np, predict, read, run, run_in_pieces, write_table
from numpy.testing import assert_allclose, assert_array_equal

TREES = "job.stages=trees input.target=y input.weight=w trees.rounds=10 trees.max_depth=3 "
OBJECTIVES = ("squared absolute huber quantile logistic softmax poisson gamma tweedie "
              "gaussian").split()
ROWS = 600


def splits(results):
    return results["trees/importance/count"].sum()


def as_format_1(path):
    """Format 1 wrote 1 for both settings, given or not, and stored no values beside the trees."""
    with h5py.File(path, "r+") as file:
        file.attrs.modify("format_version", 1)
        del file["trees/l2"], file["trees/min_child_weight"]


class Scales(JobTest):
    def setUp(self):
        super().setUp()
        self.a, self.b = self.random.normal(size=(2, ROWS))
        self.mean = np.exp(self.a / 2) + 2 * (self.b > 0)
        self.y = self.random.gamma(8, self.mean / 8)

    def write(self, weights=1.0, y=None):
        write_table("part.h5", {"a": self.a, "b": self.b, "y": self.y if y is None else y,
                                "w": np.broadcast_to(weights, ROWS)})

    def target(self, objective):
        edges = {"logistic": [2], "softmax": [1.5, 3]}.get(objective)
        return np.digitize(self.y, edges) if edges else self.y

    def test_every_objective_learns_from_light_weights_as_from_weights_of_1(self):
        for objective in OBJECTIVES:
            settings = TREES + f"trees.objective={objective}"
            self.write(1.0, self.target(objective))
            wanted = run(settings)
            metric = wanted["trees/metric"]
            start = wanted[f"trees/training/constant_{metric}"]
            gain = start - wanted["trees/history/train"]
            for weight in 1 / ROWS, 1e-30:
                with self.subTest(objective=objective, weight=weight):
                    self.write(weight, self.target(objective))
                    # Gradients of two values make ties, which rounding breaks.
                    tolerance = 0.1 if objective in ("absolute", "quantile", "huber") else 1e-3
                    assert_allclose(start - run(settings)["trees/history/train"], gain, tolerance)

    def test_a_power_of_two_changes_no_prediction(self):
        weights = self.random.random(ROWS)
        for objective in "squared", "logistic", "quantile":
            found = []
            for scale in 1, 2**-64:
                self.write(weights * scale, self.target(objective))
                run(TREES + f"trees.objective={objective}")
                found.append(predict()["trees/prediction"])
            assert_array_equal(*found)

    def test_the_values_are_logged_and_stored_and_come_from_the_training_rows(self):
        self.write(np.select([self.a > 1, self.a < -1], [50, 0], 0.001))
        results = run(TREES + "validation.where=a>1")
        self.assertIn("l2 is 0.001,", results["log"])
        self.assertIn("min_child_weight is 0.001,", results["log"])
        assert_allclose([results["trees/l2"], results["trees/min_child_weight"]], 0.001, 1e-6)

    def test_given_settings_keep_their_meaning(self):
        self.write(0.001)
        self.assertEqual(splits(run(TREES + "trees.min_child_weight=1")), 0)
        results = run(TREES + "trees.l2=1 trees.rounds=1 trees.max_depth=1 trees.learning_rate=1")
        left = [self.a, self.b][results["trees/nodes/feature"][0]] < results[
            "trees/nodes/threshold"][0]
        pull, weight = 0.001 * (self.y - self.y.mean())[left].sum(), 0.001 * left.sum()
        assert_allclose(results["trees/nodes/value"][1], pull / (weight + 1), 1e-6)
        self.assert_refused(job(TREES + "trees.rounds=1 trees.max_depth=1 trees.learning_rate=1",
                                status=2), "l2 was '1' and is now 'auto'")

    def test_whole_weights_whole_counts_and_many_events_keep_the_default_of_1(self):
        exposure = self.random.uniform(500, 5000, ROWS)
        for weights, y in ((self.random.integers(0, 4, ROWS), self.random.poisson(self.mean / 20)),
                           (exposure, self.random.poisson(exposure * self.mean / 1000) / exposure)):
            self.write(weights, y)
            settings = TREES + "trees.objective=poisson "
            self.assert_same_bits(run(settings),
                                  run(settings + "trees.l2=1 trees.min_child_weight=1"))

    def test_every_objective_learns_a_tiny_or_huge_target(self):
        for objective in sorted(set(OBJECTIVES) - {"logistic", "softmax"}):
            for weight, scale in (1, 1e-6), (1e-30, 1e-98), (1e30, 1e98):
                with self.subTest(objective=objective, scale=scale):
                    self.write(float(weight), self.y * scale)
                    run(TREES + f"trees.objective={objective} trees.learning_rate=0.5")
                    ours = predict()["trees/prediction"].reshape(ROWS, -1)[:, 0] / scale
                    self.assertLess(np.mean((ours - self.mean) ** 2), 0.15 * self.mean.var())

    def test_huber_with_a_delta_beyond_all_residuals_takes_means(self):
        self.write(y=self.y * 1e-30)
        settings = TREES + "trees.l2=0 trees.objective="
        run(settings + "squared")
        wanted = predict()["trees/prediction"]
        run(settings + "huber")
        assert_allclose(predict()["trees/prediction"], wanted, 1e-6)

    def test_the_bits_are_the_same_on_any_layout_and_device(self):
        self.write(self.random.random(ROWS) / ROWS, self.y / 1e6)
        settings = TREES + "trees.objective=tweedie trees.rounds=3 "
        wanted = run(settings)
        self.assertGreater(splits(wanted), 10)
        self.assert_same_bits(run(settings + "trees.device=gpu", SHARDFIT_OPENCL_DEVICE="cpu"),
                              wanted)
        self.forget()
        self.assert_same_bits(run_in_pieces(settings, [(2, 1), (1, 2)]), wanted)

    def test_trees_of_format_1_carry_on_as_they_began(self):
        self.write(0.25)
        given = TREES + "trees.l2=1 trees.min_child_weight=1 "
        wanted = run(given + "trees.rounds=12")
        for settings in TREES, given:
            run(given)
            as_format_1("results.h5")
            self.assertIn("is finished", job(settings))
            log = job(settings + "trees.rounds=11")
            self.assertEqual("began with l2 = 1, and keep it; 0.25 would" in log, settings == TREES)
            job(settings + "trees.rounds=12")
            self.assert_same_bits(read(), wanted)


if __name__ == "__main__":
    unittest.main()
