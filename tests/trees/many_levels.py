"""Features with more levels than bins, which trees order by statistics of the target."""
import shutil
import unittest

from displays import printed
from jobs import (DATA, JobTest, h5py, job, need_test_data, np, predict, run, run_in_pieces,
                  shardfit, write_table)
from models import TREES, assert_near
from numpy.testing import assert_allclose, assert_array_equal

LEVELS, ROWS = 1000, 30000
HELD_OUT = "validation.where=held>0 input.exclude=held "
STATISTICS = "trees/level_statistics/"


def names(numbers):
    return np.char.add("n", numbers.astype(str))


class ManyLevels(JobTest):
    def setUp(self):
        super().setUp()
        self.level = self.random.integers(0, LEVELS, ROWS)
        self.effect = self.random.normal(size=LEVELS)[self.level]
        self.noise, self.x = self.random.normal(size=(2, ROWS))
        self.held = (np.arange(ROWS) % 5 == 0).astype(int)

    def write(self, y, **more):
        write_table("part.h5", {"shop": names(self.level), "held": self.held, **more, "y": y})

    def score(self, settings):
        results = run(TREES + HELD_OUT + settings)
        return results["trees/validation/" + results["trees/metric"]]

    def test_an_outlier_does_not_hide_the_levels(self):
        level = self.random.integers(0, 400, 5000)
        y = self.random.normal(size=400)[level]
        y[7] += 100
        write_table("part.h5", {"shop": names(level), "held": self.held[:5000], "y": y})
        self.assertLess(self.score("trees.max_depth=3 trees.rounds=40"), 0.6)

    def test_levels_that_determine_the_target_leave_only_the_noise(self):
        y = self.effect + self.noise / 20
        self.write(y)
        results = run(TREES + "input.exclude=held")
        self.assertLess(results["trees/training/rmse"], 0.052)
        errors = predict()["trees/prediction"] - y
        assert_allclose(np.sqrt(np.mean(errors ** 2)), results["trees/training/rmse"], 1e-12)
        assert_array_equal(results["trees/bins/pooled_levels"], [0])
        for text in results["log"], printed("show", "results.h5"):
            self.assertIn("ordered by statistics of the target", text)
        self.assertIn("that has 256 or more", printed("check", "job.ini", "--set", "input.target=y",
                                                      "--set", "job.stages=trees"))

    def test_other_features_do_not_blur_the_statistics(self):
        other = self.random.integers(0, 500, ROWS)
        y = self.effect + self.random.normal(size=500)[other] + 3 * (self.x > 0) + self.noise / 10
        self.write(y, town=names(other), x=self.x > 0)
        self.assertLess(self.score("trees.learning_rate=0.2"), 0.14)

    def test_every_objective_does_nearly_as_well_as_with_the_true_effects(self):
        mean, draw = np.exp(self.effect), self.random
        targets = {
            "absolute": np.where(self.x > 3, 1e9, self.effect + self.noise),
            "huber": self.effect + self.noise,
            "quantile trees.alpha=0.9": np.exp(self.effect / 2) * self.noise,
            "gaussian": np.exp(self.effect / 2) * self.noise,
            "logistic": self.effect + self.noise > 0,
            "softmax": np.digitize(self.effect + self.noise / 2, [-1, 0, 1]),
            "poisson": draw.poisson(mean),
            "gamma": draw.gamma(2, mean),
            "tweedie": draw.poisson(mean) * draw.gamma(5, 1, ROWS)}
        for objective, y in targets.items():
            with self.subTest(objective):
                self.write(np.where(self.held, np.minimum(y, 1e3), y), effect=self.effect)
                settings = f"trees.rounds=30 trees.max_depth=4 trees.objective={objective} "
                best, ours = (self.score(settings + f"input.features={name}")
                              for name in ("effect", "shop"))
                none = run(TREES + HELD_OUT + settings + "trees.rounds=1")
                none = none["trees/validation/constant_" + none["trees/metric"]]
                self.assertGreater((none - ours) / (none - best), 0.75)

    def test_more_classes_than_statistics_are_told_apart(self):
        self.level = self.level[:6000] % 300
        self.held = self.held[:6000]
        self.write(self.level % 40)
        results = run(TREES + HELD_OUT + "trees.objective=softmax trees.rounds=3 "
                      "trees.metrics=error trees.learning_rate=0.3")
        self.assertEqual(results["trees/validation/error"], 0)

    def test_random_ids_change_no_prediction(self):
        y = np.sin(2 * self.x) + self.noise
        for count in LEVELS, ROWS // 2, 10 ** 9:
            self.level = self.random.integers(0, count, ROWS)
            self.write(y, x=self.x)
            self.assertEqual(self.score("trees.rounds=20 input.features=x"),
                             self.score("trees.rounds=20"))
            self.assertIn("tell too little", printed("show", "results.h5"))

    def test_a_training_row_does_not_meet_its_own_target(self):
        """With three rows to a level, a plain mean would explain a third of the noise."""
        self.level = self.random.integers(0, ROWS // 4, ROWS)
        self.write(self.random.normal(size=ROWS)[self.level] / 2 + self.noise)
        results = run(TREES + HELD_OUT + "trees.rounds=30")
        self.assertEqual(results[STATISTICS + "informative"], 1)
        assert_allclose(results["trees/history/train"][-1], results["trees/validation/rmse"], 0.03)

    def test_the_targets_of_held_out_rows_change_nothing_in_the_model(self):
        models = []
        for shift in 0, 5:
            self.write(self.effect + self.noise + shift * self.held * self.x)
            results = run(TREES + HELD_OUT + "trees.rounds=3")
            models.append({path: value for path, value in results.items()
                           if path.startswith((STATISTICS, "trees/bins", "trees/nodes"))})
        self.assert_same_bits(*models)

    def test_the_targets_of_a_fold_change_nothing_in_its_model(self):
        """Folds by groups, so that one group is sure to lie in one fold."""
        models = []
        for shift in 0, 5:
            self.held = np.arange(ROWS) % 3
            self.write(self.effect + self.noise + shift * (self.held == 0) * self.x)
            results = run(TREES + "trees.rounds=3 validation.folds=3 validation.group=held")
            models.append([[value.tobytes() for path, value in results.items()
                            if path.startswith(f"trees/folds/{fold}/")] for fold in range(3)])
        self.assertEqual(sum(before == after for before, after in zip(*models)), 1)

    def test_folds_that_take_turns_keep_their_own_statistics(self):
        self.write(self.effect + self.noise)
        settings = TREES + "input.exclude=held trees.rounds=7 trees.learning_rate=0.3 "
        plain, at_once = run(settings), run(settings + "validation.folds=3")
        assert_array_equal(at_once["trees/nodes/value"], plain["trees/nodes/value"])
        assert_allclose(at_once["trees/cv/rmse"], 1.04, 0.03)
        settings += "validation.folds=3 trees.early_stopping=2"
        in_turns = run(settings, threads=2)
        for path in "trees/history/cv", "trees/cv/rmse":
            assert_array_equal(in_turns[path], at_once[path])
        self.forget()
        self.assert_same_bits(run_in_pieces(settings, [(1, 1), (2, 1)]), in_turns)

    def test_a_common_level_keeps_its_interactions(self):
        self.level[:ROWS // 10] = 0
        self.write(self.effect * (self.level > 0) + 3 * (self.level == 0) * (self.x > 0),
                   x=self.x > 0)
        self.assertLess(self.score(""), 0.05)

    def test_any_layout_and_any_restarts_give_the_same_bits(self):
        self.write(self.effect * self.noise + self.effect, x=self.x, town=names(self.level // 3),
                   w=self.random.exponential(size=ROWS))
        settings = TREES + HELD_OUT + "trees.objective=gaussian input.weight=w trees.colsample=0.7 "
        expected = run(settings + "trees.rounds=4")
        self.forget()
        run_in_pieces(settings + "trees.rounds=2", [(2, 1), (1, 3)])
        self.assert_same_bits(run_in_pieces(settings + "trees.rounds=4", [(3, 1)]), expected)

    def test_statistics_of_unknown_rules_are_not_carried_on_with(self):
        self.write(self.effect + self.noise)
        run(TREES + "trees.rounds=2")
        with h5py.File("results.h5", "r+") as results:
            results[STATISTICS + "edition"][...] = 3
        self.assert_refused(job(TREES + "trees.rounds=3", status=2), "edition")

    def test_shap_values_belong_to_the_features(self):
        self.write(self.effect + (self.x > 0), x=self.x > 0)
        run(TREES + "input.exclude=held")
        scores = predict("part.h5", "--shap")
        assert_near(scores["trees/shap"].sum(1), scores["trees/prediction"], 1e-12)
        assert_allclose(scores["trees/shap"][:, 1], (self.x > 0) - 0.5, atol=0.3)

    def test_damaged_statistics_are_refused(self):
        self.write(self.effect)
        run(TREES + "trees.rounds=1")
        for path, value in ((STATISTICS + "count", 99), (STATISTICS + "features", 1),
                            (STATISTICS + "level_bins", 256), ("trees/nodes/statistic", 1)):
            shutil.copy("results.h5", "damaged.h5")
            with h5py.File("damaged.h5", "r+") as results:
                results[path][...] = value
            shardfit("predict", "damaged.h5", "part.h5", "-o", "scores.h5", status=2)

    def test_tail_numbers_do_not_hurt_on_flights(self):
        need_test_data()
        shardfit("import", DATA / "tables/flights.csv.gz", "-o", "flights")
        spring = 'input.target=air_time input.where=(origin=="JFK")and(month)in(3,4) '
        for rows in "input.target=arr_delay ", spring:
            settings = (f"job.stages=trees input.files=flights {rows}validation.fraction=0.2 "
                        "input.exclude=time_hour")
            without, with_them = (run(settings + more, threads=2)["trees/validation/rmse"]
                                  for more in (",tailnum", ""))
            self.assertLessEqual(with_them, without)


if __name__ == "__main__":
    unittest.main()
