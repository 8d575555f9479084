"""Every objective's start, leaves and scores, against NumPy and SciPy."""
import unittest

from jobs import JobTest, job, np, predict, run, run_in_pieces, write_table
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

TREES = "job.stages=trees input.target=y "
PARAMETERS = "trees.alpha=0.8 trees.delta=2 trees.power=1.3 "


def tweedie_deviance(y, mean, p=1.3):
    a, b = 1 - p, 2 - p
    return 2 * (y**b / a / b - y * mean**a / a + mean**b / b)


# From the targets and the predictions to each row's loss.
LOSSES = {
    "squared": ("rmse", lambda y, p: (y - p) ** 2),
    "absolute": ("mae", lambda y, p: np.abs(y - p)),
    "huber": ("huber", lambda y, p: special.huber(2, y - p)),
    "quantile": ("pinball", lambda y, p: np.maximum(0.8 * (y - p), 0.2 * (p - y))),
    "logistic": ("logloss", lambda y, p: -stats.bernoulli.logpmf(y, p)),
    "softmax": ("logloss", lambda y, p: -np.log(p[np.arange(len(y)), y.astype(int)])),
    "poisson": ("deviance", lambda y, p: 2 * special.kl_div(y, p)),
    "gamma": ("deviance", lambda y, p: 2 * (np.log(p / y) + y / p - 1)),
    "tweedie": ("deviance", tweedie_deviance),
    "gaussian": ("nll", lambda y, p: -stats.norm.logpdf(y, p[:, 0], p[:, 1])),
}
RESPONSES = {
    "logistic": special.expit, "softmax": special.softmax, "poisson": np.exp, "gamma": np.exp,
    "tweedie": np.exp, "gaussian": lambda margin: np.array([margin[0], np.exp(margin[1])]),
}


def score(objective, y, predictions, weights):
    mean = np.average(LOSSES[objective][1](y, predictions), weights=weights)
    return np.sqrt(mean) if objective == "squared" else mean


def constant(objective, margin, rows):
    response = RESPONSES.get(objective, np.asarray)(margin)
    return np.broadcast_to(response, (rows, *np.shape(response)))


def area_under_curve(positive, scores, weights):
    above = np.sign(scores[positive][:, None] - scores[~positive]) / 2 + 0.5
    return np.average(above, weights=np.outer(weights[positive], weights[~positive]))


class Objectives(JobTest):
    def table(self, objective, rows):
        a, b = self.random.normal(size=(2, rows))
        mean = np.exp(a / 2 + (b > 0))
        y = {"logistic": lambda: self.random.random(rows) < special.expit(2 * a),
             "softmax": lambda: np.digitize(a + self.random.normal(size=rows) / 2, [-1, 0, 0.5]),
             "poisson": lambda: self.random.poisson(mean),
             "tweedie": lambda: self.random.poisson(mean) * self.random.gamma(2, size=rows),
             "gaussian": lambda: 1000 * self.random.normal(3 * a, np.exp(b / 2)),
             }.get(objective, lambda: self.random.gamma(4, mean))()
        table = {"a": a, "b": b, "w": self.random.integers(0, 4, rows), "y": y.astype(float),
                 "held": self.random.random(rows) < 0.3}
        write_table("part.h5", table)
        return table

    def settings(self, objective):
        return (TREES + PARAMETERS + f"trees.objective={objective} input.weight=w "
                "input.exclude=held validation.where=held==true ")

    def test_each_starts_at_the_best_constant_and_reports_its_metric(self):
        for objective, (metric, _) in LOSSES.items():
            with self.subTest(objective):
                table = self.table(objective, 3000)
                y, held = table["y"], table["w"] * table["held"]
                training = table["w"] - held
                results = run(self.settings(objective) + "trees.rounds=30 trees.max_depth=3")
                predictions = predict()["trees/prediction"]
                ours, start = score(objective, y, predictions, held), results["trees/base_margin"]
                assert_allclose(results[f"trees/validation/{metric}"], ours, 1e-12)
                assert_allclose(results["trees/history/validation"][-1], ours, 1e-12)
                assert_allclose(results["trees/history/train"][-1],
                                score(objective, y, predictions, training), 1e-12)
                baseline = score(objective, y, constant(objective, start, 3000), held)
                assert_allclose(results[f"trees/validation/constant_{metric}"], baseline, 1e-12)
                self.assertLess(ours, baseline - 0.2)

                def at(margin):
                    margin = margin.reshape(np.shape(start))
                    return score(objective, y, constant(objective, margin, 3000), training)

                best = optimize.minimize(at, np.ravel(start), method="Nelder-Mead", tol=1e-9)
                assert_allclose(at(np.asarray(start)), best.fun, 1e-13)

    def test_each_has_the_same_bits_on_any_layout_and_kernel_set(self):
        for objective in LOSSES:
            with self.subTest(objective):
                self.table(objective, 130000 if objective in ("softmax", "quantile") else 20000)
                metric = "auc" if LOSSES[objective][0] == "logloss" else "mae"
                settings = (self.settings(objective)
                            + f"trees.rounds=2 trees.subsample=0.7 trees.metrics={metric}")
                self.assert_same_bits(run(settings, ranks=3, SHARDFIT_KERNELS="portable"),
                                      run(settings, threads=2))

    def test_classes_and_refitted_leaves_survive_stops(self):
        for objective in "softmax", "huber", "gaussian":
            self.table(objective, 17000)
            settings = self.settings(objective) + "trees.rounds=3 trees.max_leaves=5"
            pieces = run_in_pieces(settings, [(1, 2), (2, 1)])
            self.assertIn("round 2", "".join(pieces["resumed"]))
            self.assert_same_bits(pieces, run(settings))
            self.forget()

    def test_a_leaf_is_the_exact_quantile_of_its_rows(self):
        leaf = self.random.integers(0, 8, 40000)
        y = leaf * 3 + np.round(self.random.normal(size=40000), 4)
        w = self.random.integers(1, 4, 40000)
        write_table("part.h5", {"leaf": leaf, "y": y, "w": w})
        for alpha in 0.5, 0.25, 0.875:
            run(TREES + f"trees.objective=quantile trees.alpha={alpha} input.weight=w "
                "trees.rounds=1 trees.learning_rate=1 trees.l2=0", ranks=2)
            predictions = predict()["trees/prediction"]
            self.assertGreater(len(np.unique(predictions)), 2)
            for value in np.unique(predictions):
                rows = np.repeat(y[predictions == value], w[predictions == value])
                assert_allclose(value, np.quantile(rows, alpha, method="averaged_inverted_cdf"), 0,
                                1e-13)

    def test_a_quantile_that_starts_at_the_greatest_or_least_target_still_learns(self):
        x = np.arange(200) % 2
        write_table("part.h5", {"x": x, "y": x})
        for alpha in 0.1, 0.9:
            run(TREES + f"trees.objective=quantile trees.alpha={alpha} trees.rounds=1 "
                "trees.learning_rate=1")
            assert_array_equal(predict()["trees/prediction"], x)

    def test_a_huber_leaf_is_one_step_from_its_median(self):
        side = np.arange(400) % 2
        y = 30 * side + self.random.standard_cauchy(400)
        write_table("part.h5", {"side": side, "y": y})
        run(TREES + PARAMETERS + "trees.objective=huber trees.rounds=1 trees.learning_rate=1")
        wanted = [np.median(own) + np.mean(np.clip(own - np.median(own), -2, 2))
                  for own in (y[::2], y[1::2])]
        assert_allclose(predict()["trees/prediction"][:2], wanted, 0, 1e-12)

    def test_the_scale_of_a_target_does_not_matter(self):
        table = self.table("gaussian", 2000)
        for objective in "squared", "absolute", "gaussian":
            predictions = []
            for scale in 1, 2.0**-200, 2.0**200:
                write_table("part.h5", {**table, "y": table["y"] * scale})
                run(self.settings(objective) + "trees.rounds=5")
                predictions.append(predict()["trees/prediction"] / scale)
            assert_allclose(predictions[1:], [predictions[0]] * 2, 1e-5)

    def test_a_perfect_fit_stays_finite_through_many_rounds(self):
        x = np.arange(60) % 3
        for objective in LOSSES:
            y = {"logistic": x % 2, "gamma": 1e-50 + 1e50 * x}.get(objective, x)
            write_table("part.h5", {"x": x, "y": y})
            results = run(TREES + f"trees.objective={objective} trees.rounds=1500 trees.l2=0 "
                          "trees.learning_rate=1 trees.min_child_weight=0 trees.max_depth=2")
            self.assertTrue(np.isfinite(results["trees/nodes/value"]).all(), objective)
            self.assertLess(results["trees/history/train"][-1], 1e-9, objective)

    def test_further_metrics_stand_beside_a_constants(self):
        table = self.table("logistic", 2500)
        held = table["held"] & (table["w"] > 0)
        y, w = table["y"][held], table["w"][held]
        results = run(self.settings("logistic") + "trees.rounds=3 trees.metrics=rmse,mae,error,auc")
        start = special.expit(results["trees/base_margin"])
        for prefix, p in ("", predict()["trees/prediction"][held]), ("constant_",
                                                                     np.full(len(y), start)):
            for metric, value in {"rmse": score("squared", y, p, w),
                                  "mae": score("absolute", y, p, w),
                                  "error": np.average((p > 0.5) != y, weights=w),
                                  "auc": area_under_curve(y == 1, p, w)}.items():
                assert_allclose(results[f"trees/validation/{prefix}{metric}"], value, 1e-13)

        y = self.table("softmax", 900)["y"]
        results = run(TREES + "trees.objective=softmax trees.rounds=2 trees.metrics=error,auc")
        p = predict()["trees/prediction"]
        assert_allclose(results["trees/training/error"], np.mean(p.argmax(1) != y), 1e-13)
        assert_allclose(results["trees/training/auc"], np.mean(
            [area_under_curve(y == k, p[:, k], np.ones(900)) for k in range(4)]), 1e-13)

    def test_classes_are_stored_by_name(self):
        x = np.arange(300) % 3
        for y, settings, names in [
                (np.array(["pear", "fig", "apple"])[x], "", ["apple", "fig", "pear"]),
                (np.array([10, 2.5, -1])[x], "trees.objective=softmax", ["-1", "2.5", "10"]),
                (np.array([10, 9, 3])[x], "input.categorical=y", ["3", "9", "10"])]:
            write_table("part.h5", {"x": x, "y": y})
            results = run(TREES + settings)
            self.assertEqual(results["trees/objective"], "softmax")
            assert_array_equal(results["trees/classes"], names)
            assert_array_equal(predict()["trees/prediction"].argmax(1), 2 - x)
        write_table("part.h5", {"x": x, "y": x > 0})
        assert_array_equal(run(TREES)["trees/classes"], ["false", "true"])

    def test_a_target_that_does_not_suit_is_refused_at_its_first_bad_row(self):
        rows = 70000
        for objective, bad, cause in [("poisson", -1, "negative"), ("tweedie", -1e-9, "negative"),
                                      ("gamma", 0, "0 or negative"),
                                      ("logistic", 1.5, "third class")]:
            y = 1.0 + np.arange(rows) % 2
            y[[20001, 33000, 69000]] = bad
            write_table("part.h5", {"x": np.arange(rows) % 7, "y": y})
            self.assert_refused(job(TREES + f"trees.objective={objective}", ranks=2, status=2),
                                "part.h5, column 'y', row 20001 ", cause)
        for objective, y, cause in [
                ("softmax", np.arange(2000) / 7, "row 1024 "),
                ("logistic", ["a", "b", "a", "c"], "row 3 "),
                ("logistic", [1, 1], "two classes"), ("softmax", ["a", "a"], "two classes"),
                ("poisson", [0, 0], "0 in every"), ("gaussian", [3, 3], "3 in every"),
                ("huber", ["a", "b"], "needs numbers")]:
            write_table("part.h5", {"x": np.arange(len(y)), "y": y})
            self.assert_refused(job(TREES + f"trees.objective={objective}", status=2), "'y'", cause)
        write_table("part.h5", {"x": [1, 2, 3], "y": ["a", "b", "c"]})
        self.assert_refused(job(TREES + "validation.where=x=3", status=2), "row 2 ",
                            "no training row")
        self.assert_refused(job(TREES + "trees.metrics=rmse", status=2), "rmse", "softmax")


if __name__ == "__main__":
    unittest.main()
