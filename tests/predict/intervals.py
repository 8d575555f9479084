"""Several quantiles in one model, and `predict --interval`."""
import shutil
import unittest
from pathlib import Path

from displays import printed
from jobs import JobTest, h5py, job, np, predict, run, run_in_pieces, shardfit, write_table
from models import TREES, assert_near, export
from numpy.testing import assert_allclose, assert_array_equal
import xgboost

ALPHAS = "trees.alpha=0.05,0.5,0.95 "
CLOSE = "trees.alpha=0.4,0.45,0.5,0.55 trees.rounds=10 trees.learning_rate=0.5 "
LINEAR = "job.stages=linear input.target=y "
BOTH = "job.stages=linear,trees input.target=y trees.rounds=5 "
HELD_OUT = "validation.where=held>0 input.exclude=held "


class Tables(JobTest):
    def draw(self, rows, path="part.h5", target=None):
        """The noise grows with `s`."""
        x, s = self.random.normal(size=rows), self.random.uniform(0.2, 2, rows)
        y = x + s * self.random.normal(size=rows) if target is None else target(np.exp(x / 2))
        columns = {"x": x, "s": s, "held": np.arange(rows) % 2, "y": y}
        write_table(path, columns)
        return columns


class Skewed(Tables):
    def test_quantiles_that_coincide_give_bounds_of_the_targets_size(self):
        """The target is 0 in all rows where `s` is low, and in many of the others."""
        columns = self.draw(6000)
        for share, validation in (0.06, HELD_OUT), (0.5, HELD_OUT), (0.2, "validation.folds=2"):
            y = np.exp(columns["x"] / 2) * (self.random.random(6000) < share * (columns["s"] - 0.9))
            uppers = []
            for scale in 2.0 ** -40, 2.0 ** 30:
                write_table("part.h5", {**columns, "y": y * scale})
                run(TREES + ALPHAS + "trees.rounds=30 trees.max_depth=3 " + validation)
                scores = predict("part.h5", "--interval", "0.99")
                uppers.append(scores["trees/upper"] / scale)
                self.assertEqual(scores["trees/lower"].min(), 0)
            assert_allclose(*uppers, 1e-9)
            self.assertAlmostEqual(np.mean(y <= uppers[0]), 0.99, delta=0.006)
            self.assertLess(uppers[0].mean(), 1.5 * np.quantile(y, 0.99))
            self.assertLess(uppers[0].max(), 2 * y.max())

    def test_the_quantiles_of_format_3_keep_their_units(self):
        self.draw(400)
        run(TREES + ALPHAS + HELD_OUT + "trees.rounds=5")
        with h5py.File("results.h5", "r+") as results:
            results["trees/conformal/unit"][...] = "quantiles"
            results["trees/conformal/parameter"][...] = 100
            reach = results["trees/conformal/scores"][179]
        scores = predict("part.h5", "--interval", "0.895")
        assert_allclose(scores["trees/upper"], scores["trees/prediction"][:, 1] + 100 * reach)

    def test_a_tweedie_power_above_two_has_intervals(self):
        y = self.draw(4000, target=lambda mean: self.random.wald(mean, 5))["y"]
        run(LINEAR + HELD_OUT + "linear.family=tweedie linear.power=3")
        scores = predict("part.h5", "--interval", "0.9")
        covered = (scores["linear/lower"] <= y) & (y <= scores["linear/upper"])
        self.assertAlmostEqual(covered.mean(), 0.9, delta=0.02)


class Quantiles(Tables):
    def test_they_are_the_sorted_predictions_of_separate_models(self):
        self.draw(2000)
        separate = []
        for alpha in 0.4, 0.45, 0.5, 0.55:
            run(TREES + CLOSE + f"input.offset=held trees.objective=quantile trees.alpha={alpha}")
            separate.append(predict()["trees/prediction"])
        self.assertLess(np.diff(separate, axis=0).min(), 0)
        run(TREES + CLOSE + "input.offset=held")
        scores = predict("part.h5", "--shap")
        assert_array_equal(scores["trees/prediction"], np.sort(separate, 0).T)
        assert_array_equal(scores["trees/quantiles"], ["0.4", "0.45", "0.5", "0.55"])
        assert_near(scores["trees/shap"].sum(2), scores["trees/prediction"], 1e-12)

    def test_their_scores_are_those_of_the_predictions(self):
        y = self.draw(2000)["y"]
        results = run(TREES + CLOSE + HELD_OUT + "trees.metrics=mae")
        errors = (y[:, None] - predict()["trees/prediction"])[1::2]
        pinball = np.mean(errors * (results["trees/alpha"] - (errors < 0)))
        assert_allclose([results["trees/validation/pinball"],
                         results["trees/history/validation"][-1]],
                        pinball, 1e-12)
        assert_allclose(results["trees/validation/mae"], np.abs(errors[:, 2]).mean(), 1e-12)
        self.assertIn("Predictions are the quantiles 0.4", printed("show", "results.h5"))

    def test_xgboost_predicts_them_but_for_their_order(self):
        columns = self.draw(2000)
        run(TREES + CLOSE + "input.features=s")
        self.assertIn("sort each row", export())
        data = xgboost.DMatrix(columns["s"][:, None], feature_names=["s"])
        theirs = xgboost.Booster({"nthread": 1}, model_file="model.json").predict(data)
        assert_near(np.sort(theirs, 1), predict()["trees/prediction"], 1e-5)

    def test_a_setting_of_another_objective_is_pointed_out(self):
        self.draw(50)
        for key, objective in ("alpha=0.5", "quantile"), ("delta=2", "huber"):
            self.assertIn(f"has no effect without objective = {objective}",
                          run(TREES + f"trees.{key}")["log"])
            self.assertNotIn("no effect",
                             run(TREES + f"trees.{key} trees.objective={objective}")["log"])
        self.assertNotIn("no effect", run(TREES + ALPHAS)["log"])

    def test_lists_that_mean_nothing_are_refused(self):
        self.draw(50)
        for settings, remedy in (("trees.alpha=0.9,0.1", "rising order"),
                                 ("trees.alpha=0.5,0.5", "each once"),
                                 ("trees.alpha=0.5,1", "alpha"),
                                 (ALPHAS + "trees.objective=squared", "remove one")):
            self.assert_refused(job(TREES + settings, status=2), remedy)


class Intervals(Tables):
    def covered(self, stage, level, y):
        scores = predict("new.h5", "--interval", level)
        return (scores[f"{stage}/lower"] <= y) & (y <= scores[f"{stage}/upper"])

    def assert_covers(self, stage, y, held_out):
        for level in 0.3, 0.9, 0.99:
            error = np.sqrt(level * (1 - level) * (1 / held_out + 1 / len(y)))
            self.assertLess(abs(self.covered(stage, level, y).mean() - level), 3.5 * error)

    def test_the_reach_is_the_held_out_error_of_the_right_rank(self):
        columns = self.draw(398)
        write_table("part.h5", {**columns, "z": 1e9 + columns["y"] ** 3})
        for settings, stage, y in (
                (BOTH + "input.features=x", "trees", columns["y"]),
                (BOTH + "input.features=x", "linear", columns["y"]),
                (LINEAR + "input.features=x linear.lambda=1,0.01", "linear", columns["y"]),
                (LINEAR + "input.target=y,z linear.ridge=1e4,0,100", "linear",
                 np.c_[columns["y"], 1e9 + columns["y"] ** 3])):
            run(settings + " " + HELD_OUT)
            for level, rank in (0.9, 180), (0.995, 199), (0.001, 1):
                scores = predict("part.h5", "--interval", level)
                centre = scores[f"{stage}/prediction"]
                reach = np.sort(np.abs(y - centre)[1::2], 0)[rank - 1]
                assert_allclose(scores[f"{stage}/lower"], centre - reach, 1e-14, 1e-13)
                assert_allclose(scores[f"{stage}/upper"], centre + reach, 1e-14, 1e-13)

    def test_only_many_ridges_take_a_pass_more(self):
        columns = self.draw(20000)
        write_table("part.h5", {**columns, "z": columns["y"] ** 3})
        passes, scores = [], []
        for ridges in [0], [1e6, 0], [*range(10 ** 6, 10 ** 6 + 16), 0]:
            results = run(LINEAR + HELD_OUT + "input.target=y,z linear.ridge=" +
                          ",".join(map(str, ridges)))
            passes.append(sum(name.startswith("pass") for name in results["run/phases/names"]))
            scores.append(results["linear/conformal/scores"])
        self.assertEqual(np.diff(passes).tolist(), [0, 1])
        assert_allclose(scores[1], scores[0], 1e-9)
        assert_array_equal(scores[1], scores[2])

    def test_widths_follow_quantiles_and_deviations(self):
        self.draw(30000)
        new = self.draw(30000, "new.h5")
        for model in ALPHAS, "trees.alpha=0.25,0.75", "trees.objective=gaussian":
            with self.subTest(model):
                run(TREES + HELD_OUT + "trees.rounds=60 trees.max_depth=4 " + model)
                self.assert_covers("trees", new["y"], 15000)
                inside = self.covered("trees", 0.9, new["y"])
                self.assertGreater(inside[new["s"] > 1.5].mean(), 0.85)
                self.assertLess(inside[new["s"] < 0.7].mean(), 0.96)

    def test_folds_and_families_cover_fresh_rows(self):
        for family, target in (("poisson", self.random.poisson),
                               ("gamma", lambda mean: self.random.gamma(2, mean))):
            self.draw(8000, target=target)
            y = self.draw(20000, "new.h5", target)["y"]
            results = run(BOTH + f"validation.folds=4 linear.family={family} trees.rounds=20 "
                          f"trees.objective={family} trees.max_depth=3")
            for stage in "linear", "trees":
                self.assertEqual(results[f"{stage}/conformal/rows"], 8000)
                self.assert_covers(stage, y, 8000)
                self.assertEqual(predict("new.h5", "--interval", 0.99)[f"{stage}/lower"].min(), 0)

    def test_many_scores_are_kept_in_few_and_lose_next_to_nothing(self):
        columns = self.draw(200000)
        for shift in 0, 1e6:
            y = columns["y"] + shift * columns["held"]
            write_table("part.h5", {**columns, "y": y})
            shutil.copy("part.h5", "new.h5")
            self.assertLessEqual(len(run(LINEAR + HELD_OUT)["linear/conformal/scores"]), 8192)
            for level in 0.5, 0.9, 0.9999:
                excess = self.covered("linear", level, y)[1::2].mean() - level
                self.assertTrue(0 <= excess < np.sqrt(level * (1 - level) / 1e5), excess)

    def test_any_layout_and_any_restarts_give_the_same_bits(self):
        self.draw(40000)
        for settings in (BOTH + ALPHAS + "trees.rounds=2", LINEAR + "linear.ridge=0,9",
                         LINEAR + "linear.lambda=0.1"):
            expected = run(settings + " " + HELD_OUT)
            self.forget()
            self.assert_same_bits(run_in_pieces(settings + " " + HELD_OUT, [(3, 1), (1, 2)]),
                                  expected)

    def test_csv_names_the_quantiles_and_the_bounds(self):
        self.draw(100)
        run(BOTH + ALPHAS + HELD_OUT)
        shardfit("predict", "results.h5", "part.h5", "-o", "scores.csv", "--interval", 0.8)
        self.assertEqual(set(Path("scores.csv").read_text().split()[0].split(",")),
                         {"row", "linear", "linear_lower", "linear_upper", "trees_0.05",
                          "trees_0.5", "trees_0.95", "trees_lower", "trees_upper"})
        self.assertIn("rest on 50 held-out rows", printed("show", "results.h5"))

    def refusal(self, level):
        return shardfit("predict", "results.h5", "part.h5", "-o", "scores.h5", "--interval", level,
                        status=2)

    def test_what_cannot_be_calibrated_is_refused_with_the_remedy(self):
        self.draw(100)
        for settings, remedy in ((TREES, "set [validation] fraction or folds"),
                                 (LINEAR, "set [validation] fraction or folds"),
                                 (LINEAR + "groups.by=held", "without [groups]"),
                                 (TREES + "input.target=held trees.objective=logistic "
                                  "validation.fraction=0.5", "classes"),
                                 (BOTH + HELD_OUT, "needs at least 99 held-out rows")):
            run(settings)
            self.assert_refused(self.refusal(0.99), remedy)
        for level in 0, 1, 90, "nan", "high":
            self.assert_refused(self.refusal(level), "between 0 and 1")

    def test_damaged_scores_are_refused(self):
        self.draw(100)
        for name, value in (("counts", 0), ("counts", 2 ** 62), ("scores", np.nan), ("starts", 7),
                            ("dropped_bits", 64), ("parameter", -1)):
            run(LINEAR + HELD_OUT)
            with h5py.File("results.h5", "r+") as results:
                results[f"linear/conformal/{name}"][...] = value
            self.assert_refused(self.refusal(0.5))


if __name__ == "__main__":
    unittest.main()
