"""The elastic net meets the conditions for its minimum, on the path that glmnet would take."""
import unittest

from jobs import JobTest, np, predict, run, write_table
from regression import LINEAR, LINKS, family_of, sample
from scipy import special
from sklearn.linear_model import ElasticNet

close = np.testing.assert_allclose
WEIGHTED = LINEAR + "input.weight=w input.offset=o "


def named(x):
    return {f"x{c:04}": x[:, c] for c in range(x.shape[1])}


def deviations(x, w):
    return np.sqrt(np.average((x - np.average(x, 0, w)) ** 2, 0, w))


class ElasticNets(JobTest):
    def assert_optimal(self, gradient, slopes, l1, l2, tolerance):
        """`gradient` is of the mean log-likelihood. Zeros must be exact to pass."""
        pull = gradient - l2 * slopes
        miss = np.where(slopes == 0, np.maximum(abs(pull) - l1, 0), pull - l1 * np.sign(slopes))
        self.assertLess(abs(miss).max(), tolerance)

    def assert_path(self, results, x, scores_at, w, ratio, scales, target_scale=1):
        path = zip(*(results[f"linear/path/{name}"]
                     for name in ("lambda", "coefficients", "intercept")))
        for strength, slopes, intercept in path:
            scores = w * scores_at(x @ slopes + intercept) / w.sum()
            self.assertLess(abs(scores.sum()), 1e-6)
            self.assert_optimal(scores @ (x - np.average(x, 0, w)), slopes,
                                strength * ratio * scales,
                                strength * (1 - ratio) * scales ** 2 / target_scale, 1e-6)

    def test_path_of_each_family(self):
        for family, link in (("gaussian", "identity"), ("gaussian", "log"), ("binomial", "logit"),
                             ("binomial", "cloglog"), ("poisson", "log"), ("gamma", "log"),
                             ("tweedie", "log")):
            with self.subTest(family=family, link=link):
                table, x = sample(self.random, family, link, 600)
                write_table("part.h5", table)
                x, w = np.insert(x, 3, table["shop"] == "A", 1), table["w"]
                results = run(WEIGHTED + f"linear.family={family} linear.link={link} "
                              "linear.lambda=auto linear.l1_ratio=0.7")
                peer = family_of(family, link)

                def scores_at(margins):
                    mean = LINKS[link]().inverse(margins + table["o"])
                    return (table["y"] - mean) / (peer.variance(mean) * peer.link.deriv(mean))

                spread = deviations(table["y"] - table["o"], w) if link == "identity" else 1
                self.assert_path(results, x, scores_at, w, 0.7, deviations(x, w), spread)
                strengths = results["linear/path/lambda"]
                slopes = results["linear/path/coefficients"]
                pulls = w * scores_at(results["linear/path/intercept"][0]) @ x / deviations(x, w)
                close(strengths, abs(pulls).max() / w.sum() / 0.7 * np.logspace(0, -4, 100), 1e-6)
                self.assertEqual([slopes[0].any(), slopes[1].any()], [False, True])
                best = results["linear/path/score"].argmin()
                self.assertEqual(results["linear/lambda"], strengths[best])
                np.testing.assert_array_equal(results["linear/coefficients"], slopes[best])
                self.assertEqual(len(results["linear/cv/deviance"]), 5)

    def test_negative_binomial_estimates_its_dispersion_too(self):
        table, x = sample(self.random, "negative_binomial", "log")
        write_table("part.h5", table)
        x, w, y = np.insert(x, 3, table["shop"] == "A", 1), table["w"], table["y"]
        results = run(WEIGHTED + "linear.family=negative_binomial linear.lambda=0.05")
        theta, mean = 1 / results["linear/dispersion"], predict()["linear/prediction"]
        self.assert_optimal(w * (y - mean) / (1 + mean / theta) @ x / w.sum(),
                            results["linear/coefficients"], 0.05 * deviations(x, w), 0, 1e-8)
        self.assertAlmostEqual(np.average(special.psi(y + theta) - special.psi(theta)
                                          - np.log1p(mean / theta) + (mean - y) / (theta + mean),
                                          weights=w), 0, 9)

    def test_multinomial_has_no_reference_class(self):
        x = self.random.normal(size=(400, 6))
        y = (x[:, :3] + self.random.gumbel(size=(400, 3))).argmax(1)
        write_table("part.h5", {**named(x), "y": y})
        results = run(LINEAR + "linear.family=multinomial linear.lambda=0.1,0.01,0.03 "
                      "linear.l1_ratio=0.9")
        slopes, intercepts = results["linear/path/coefficients"], results["linear/path/intercept"]
        self.assertEqual(slopes.shape, (3, 3, 6))
        close(intercepts.sum(0), 0, atol=1e-12)
        for i, strength in enumerate([0.1, 0.01, 0.03]):
            chances = special.softmax(x @ slopes[:, i].T + intercepts[:, i], 1)
            self.assert_optimal((np.eye(3)[y] - chances).T @ x / 400, slopes[:, i],
                                0.9 * strength * x.std(0), 0.1 * strength * x.var(0), 1e-6)

    def test_more_columns_than_rows(self):
        for columns, family, ratio in ((200, "gaussian", 1), (1100, "gaussian", 0.5),
                                       (400, "binomial", 1), (403, "gaussian", 0),
                                       (403, "binomial", 0)):
            with self.subTest(columns=columns, family=family):
                x = self.random.normal(size=(50, columns)) + self.random.normal(size=(50, 1))
                y = x[:, :4] @ [3, -2, 2, -3] + self.random.normal(size=50)
                mean_at = np.array if family == "gaussian" else special.expit
                y = y if family == "gaussian" else 1.0 * (y > 0)
                write_table("part.h5", {"y": y, "X": x})
                results = run(LINEAR + f"linear.family={family} linear.lambda=auto "
                              f"linear.l1_ratio={ratio} validation.folds=3")
                strengths = results["linear/path/lambda"]
                close(strengths[-1] / strengths[0], 0.01)
                self.assert_path(results, x, lambda margins: y - mean_at(margins), np.ones(50),
                                 ratio, x.std(0), y.std() if family == "gaussian" else 1)

    def test_a_slight_ridge_on_nearly_dependent_columns(self):
        """The gradient is then tiny far from the minimum."""
        for rows, columns, noise in (900, 401, 1e-5), (900, 300, 1e-5), (200, 300, 1):
            with self.subTest(rows=rows, columns=columns):
                x = (self.random.normal(size=(rows, 5)) @ self.random.normal(size=(5, columns))
                     + noise * self.random.normal(size=(rows, columns)))
                y = x @ self.random.normal(size=columns) + self.random.normal(size=rows)
                write_table("part.h5", {"y": y, "X": x})
                u, s, v = np.linalg.svd((x - x.mean(0)) / x.std(0), full_matrices=False)
                expected = s / (s ** 2 + rows * 1e-6 / y.std()) * (u.T @ (y - y.mean())) @ v
                results = run(LINEAR + "linear.l1_ratio=0 linear.lambda=1e-6")
                close(results["linear/coefficients"].ravel() * x.std(0), expected, 0,
                      2e-5 * abs(expected).max())

    def test_a_column_of_many_levels(self):
        rows = 3000
        a, w = self.random.normal(size=rows), self.random.uniform(0.5, 2, rows)
        shop, day = self.random.permutation(rows) % 500, self.random.integers(0, 40, rows)
        y = self.random.poisson(np.exp(a / 3 + np.sin(shop) / 2 + day / 40))
        write_table("part.h5", {"a": a, "day": day, "shop": shop, "w": w, "y": y})
        x = np.column_stack([a, np.eye(40)[day], np.eye(500)[shop]])
        for family, ratio in (("gaussian", 1), ("poisson", 1), ("poisson", 0)):
            with self.subTest(family=family, ratio=ratio):
                results = run(LINEAR + "input.weight=w input.categorical=day,shop "
                              f"linear.family={family} linear.l1_ratio={ratio} "
                              "linear.lambda=0.1,0.01,0.0001 validation.folds=2")
                mean_at = np.exp if family == "poisson" else np.array
                self.assert_path(results, x, lambda margins: y - mean_at(margins), w, ratio,
                                 deviations(x, w))

    def test_more_levels_than_a_dense_matrix_takes_are_not_0(self):
        shop = np.arange(10000) % 5000
        write_table("part.h5", {"shop": shop, "y": self.random.normal(size=5000)[shop]})
        results = run(LINEAR + "input.categorical=shop linear.lambda=1e-6")
        self.assertGreater(np.count_nonzero(results["linear/coefficients"]), 4900)
        self.assertLess(results["linear/rmse"], 1e-3)

    def test_scikit_learn_agrees_on_a_target_of_unit_variance(self):
        x = self.random.normal(size=(300, 8)) @ self.random.normal(size=(8, 8))
        y = x[:, 0] - x[:, 3] + self.random.normal(size=300)
        for intercept in (True, False):
            y /= y.std() if intercept else np.sqrt(np.mean(y ** 2))
            write_table("part.h5", {**named(x), "y": y})
            results = run(LINEAR + "linear.lambda=0.2 linear.l1_ratio=0.4 linear.standardize=false "
                          f"linear.intercept={intercept}")
            peer = ElasticNet(alpha=0.2, l1_ratio=0.4, fit_intercept=intercept, tol=1e-13,
                              max_iter=100000).fit(x, y)
            close(results["linear/coefficients"], peer.coef_, 1e-7)
            close(predict()["linear/prediction"], peer.predict(x), atol=1e-8)
            self.assertNotIn("linear/cv/rmse", results)

    def test_twin_and_constant_columns(self):
        x = self.random.normal(size=(200, 3))
        y = x[:, 0] + self.random.normal(size=200)
        x = np.column_stack([x, x[:, 0], np.full(200, 0.1)])
        write_table("part.h5", {**named(x), "y": y})
        for ratio in (1, 0):
            results = run(LINEAR + f"linear.lambda=auto linear.l1_ratio={ratio}")
            self.assertFalse(results["linear/path/coefficients"][:, 4].any())
            self.assert_path(results, x, lambda margins: y - margins, np.ones(200), ratio, x.std(0),
                             y.std())

    def test_choice_by_held_out_rows_and_by_one_standard_error(self):
        table, x = sample(self.random, "binomial", "logit")
        write_table("part.h5", table)
        x, held = np.insert(x, 3, table["shop"] == "A", 1), table["w"] > 1.6
        job = LINEAR + "input.exclude=w,o linear.family=binomial linear.lambda=auto "
        results = run(job + "validation.where=w>1.6")
        margins = x[held] @ results["linear/path/coefficients"].T + results["linear/path/intercept"]
        losses = np.logaddexp(0, margins * (1 - 2 * table["y"][held, None])).mean(0)
        close(results["linear/path/score"], 2 * losses, 1e-10)
        close(results["linear/validation/logloss"], losses.min(), 1e-10)

        results = run(job + "linear.choose=1se")
        scores, errors = results["linear/path/score"], results["linear/path/score_error"]
        chosen = np.argmax(scores <= scores.min() + errors[scores.argmin()])
        self.assertLess(chosen, scores.argmin())
        self.assertEqual(results["linear/lambda"], results["linear/path/lambda"][chosen])
        close(results["linear/cv/deviance"].mean(), scores[chosen], 1e-10)
        close(results["linear/cv/deviance"].std(ddof=1) / 5 ** 0.5, errors[chosen], 1e-8)


if __name__ == "__main__":
    unittest.main()
