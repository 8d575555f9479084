"""Splines, polynomials and interactions, offsets and signed weights, against NumPy and SciPy."""
import unittest

from jobs import JobTest, job, np, predict, read, run, run_in_pieces, write_table
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

LINEAR = "job.stages=linear input.target=y "


def ns(x, knots):
    """R's recipe: B-splines without the first, turned so that their ends have no curvature."""
    ends = knots[[0, -1]]
    splines = BSpline(np.r_[[ends[0]] * 3, knots, [ends[1]] * 3], np.eye(len(knots) + 2), 3)
    inside = np.clip(x, *ends)
    values = splines(inside) + (x - inside)[:, None] * splines(inside, 1)
    return values[:, 1:] @ np.linalg.qr(splines(ends, 2)[:, 1:].T, "complete")[0][:, 2:]


def indicators(values):
    return 1.0 * (values[:, None] == np.unique(values))


def with_ones(*columns):
    return np.column_stack([*columns, np.ones(len(columns[0]))])


def coefficients(results):
    return np.r_[results["linear/coefficients"], results["linear/intercept"]]


class Case(JobTest):
    def table(self, rows=2000, **more):
        table = {"age": self.random.gamma(4, 10, rows), "x": self.random.normal(size=rows),
                 "shop": self.random.choice(list("ABCDEFGHIJKLMNOPQRST"), rows),
                 "sex": self.random.choice(["f", "m"], rows)}
        table["y"] = np.sin(table["age"] / 20) + table["x"] + self.random.normal(size=rows)
        write_table("part.h5", {**table, **more})
        return {**table, **more}

    def assert_fits(self, results, x, y):
        expected = np.linalg.lstsq(x, y, None)[0]
        assert_allclose(coefficients(results), expected, 0, 1e-9 * np.abs(expected).max())
        assert_allclose(predict()["linear/prediction"], x @ expected, 0, 1e-9)


class Terms(Case):
    def test_a_spline_replaces_its_column_and_is_straight_beyond_the_data(self):
        table = self.table()
        results = run(LINEAR + "input.features=age,x linear.terms=spline(age,5)")
        knots = np.quantile(table["age"], np.arange(6) / 5)
        assert_allclose(results["linear/design/bases/0/knots"], knots, 1e-15)
        self.assertEqual(list(results["linear/features"][:2]), ["x", "spline(age, 5)[1]"])
        self.assert_fits(results, with_ones(table["x"], ns(table["age"], knots)), table["y"])
        curve = ns(results["linear/curves/x"][0], knots) @ results["linear/coefficients"][1:]
        assert_allclose(results["linear/curves/effect"][0], curve, 0, 1e-12)
        ages = np.array([-50, 30, 900, np.nan])
        write_table("new.h5", {"age": ages, "x": np.zeros(4)})
        assert_allclose(predict("new.h5")["linear/prediction"],
                        with_ones(np.zeros(4), ns(ages, knots)) @ coefficients(results), 1e-10)

    def test_tied_knots_count_once(self):
        table = self.table(age=np.maximum(self.random.normal(50, 9, 2000), 51))
        results = run(LINEAR + "input.features=x linear.terms=spline(age,4)")
        self.assertIn("it has 2 degrees", results["log"])
        knots = np.quantile(table["age"], [0, 0.75, 1])
        self.assert_fits(results, with_ones(table["x"], ns(table["age"], knots)), table["y"])

    def test_a_polynomial_is_orthonormal_far_from_zero(self):
        table = self.table(age=self.random.uniform(0, 30, 2000) + 1e6)
        results = run(LINEAR + "input.features=age linear.terms=poly(age,7)")
        q, r = np.linalg.qr(np.vander((table["age"] - 1e6) / 15 - 1, 8, True))
        self.assert_fits(results, with_ones((q * np.sign(np.diag(r)))[:, 1:]), table["y"])

    def test_interactions_have_the_contrasts_of_r(self):
        table = self.table()
        x, age = table["x"], table["age"]
        shops, sexes = indicators(table["shop"]), indicators(table["sex"])
        results = run(LINEAR + "input.features=x,shop,sex "
                      "linear.terms=shop:x,shop:sex,sex:age,x:age")
        self.assertIn("shop=B:sex=m", results["linear/features"])
        self.assert_fits(results, with_ones(x, shops[:, 1:], sexes[:, 1], shops[:, 1:] * x[:, None],
                                            shops[:, 1:] * sexes[:, 1:], sexes * age[:, None],
                                            x * age), table["y"])
        results = run(LINEAR + "input.features=shop linear.terms=shop:spline(age,2)")
        curves = ns(age, np.quantile(age, [0, 0.5, 1]))
        self.assert_fits(results, with_ones(shops[:, 1:], shops * curves[:, :1],
                                            shops * curves[:, 1:]), table["y"])

    def test_validation_leaves_out_combinations_that_training_lacks(self):
        table = self.table()
        table["held"] = (table["shop"] == "C") & (table["sex"] == "m") | (table["x"] > 1.5)
        write_table("part.h5", table)
        results = run(LINEAR + "input.features=age linear.terms=shop:sex validation.where=held==1")
        errors = (table["y"] - predict()["linear/prediction"])[table["held"]]
        self.assertEqual(results["linear/validation/rows_dropped"],
                         np.sum((table["shop"] == "C") & (table["sex"] == "m")))
        assert_allclose(results["linear/validation/rmse"], np.sqrt(np.nanmean(errors ** 2)))

    def test_the_bits_survive_restarts(self):
        self.table(40000)
        settings = LINEAR + "linear.terms=spline(age,3),poly(x,2),shop:sex linear.incomplete=mean"
        pieces = run_in_pieces(settings, [(1, 1), (2, 1)])
        self.assertGreaterEqual(len(pieces["resumed"]), 4)
        self.assert_same_bits(pieces, run(settings, threads=2))

    def test_update_serves_interactions_and_refuses_splines(self):
        table = self.table()
        table["shop"][:1000] = self.random.choice(["T", "B"], 1000)
        settings = LINEAR + "input.exclude=age linear.terms=sex:shop,age:shop"
        for name, rows in ("part.h5", slice(1000)), ("part2.h5", slice(1000, None)):
            write_table(name, table, rows)
            job(settings, "update")
        self.assert_alike(read(), run(settings), 1e-9, but=["linear/digits"])
        self.forget()
        self.assert_refused(job(LINEAR + "linear.terms=spline(age,3)", "update", status=2),
                            "spline(age, 3)", "shardfit run")

    def test_refusals(self):
        self.table(flag=np.arange(2000) % 2)
        for terms, words in [("spline(shop,3)", "has levels"), ("poly(flag,2)", "distinct values"),
                             ("x*age", "a:b"), ("log(x)", "[columns]"), ("spline(x)", "degrees"),
                             ("x:y", "target"), ("x:agee", "'age'"), ("x:x", "twice")]:
            self.assert_refused(job(LINEAR + "linear.terms=" + terms, status=2), words)


class Offsets(Case):
    def test_least_squares_fits_what_the_offset_leaves(self):
        table = self.table()
        results = run(LINEAR + "input.features=x,age input.offset=age")
        expected = np.linalg.lstsq(with_ones(table["x"]), table["y"] - table["age"], None)[0]
        assert_allclose(coefficients(results), expected, 1e-10)
        assert_allclose(predict()["linear/prediction"],
                        with_ones(table["x"]) @ expected + table["age"], 0, 1e-10)

    def test_trees_start_from_the_best_constant_beside_the_offset(self):
        offset = self.random.normal(-3, 2, 2000)
        trees = "job.stages=trees input.target=y input.offset=o trees.rounds=3 trees.objective="
        counts = self.table(o=offset, y=self.random.poisson(np.exp(offset + 1)))["y"]
        assert_allclose(run(trees + "poisson")["trees/base_margin"],
                        np.log(counts.sum() / np.exp(offset).sum()))
        scores = predict("part.h5", "--shap")
        assert_allclose(np.exp(scores["trees/shap"].reshape(2000, -1).sum(1)),
                        scores["trees/prediction"], 1e-9)
        table = self.table(o=offset, y=np.where(counts > 0, "yes", "no"))
        results = run(trees + "logistic")
        shares = 1 / (1 + np.exp(-offset - results["trees/base_margin"]))
        assert_allclose(shares.sum(), np.sum(counts > 0))
        shares = predict()["trees/prediction"]
        assert_allclose(results["trees/history/train"][-1],
                        -np.log(np.where(counts > 0, shares, 1 - shares)).mean())
        offset[5] = np.nan
        write_table("part.h5", table)
        self.assertEqual(list(np.flatnonzero(np.isnan(predict()["trees/prediction"]))), [5])
        self.forget()
        self.assert_refused(job(trees + "logistic", status=2), "offset is missing")


class SignedWeights(Case):
    SIGNED = LINEAR + "input.weight=w input.signed_weights=true "

    def test_errors_are_the_sandwich(self):
        table = self.table(40000, w=self.random.normal(1, 1.5, 40000))
        w, y = table["w"], table["y"]
        for levels in "sex", "shop":
            results = run(self.SIGNED + f"input.features=age,{levels}")
            x = with_ones(table["age"], indicators(table[levels])[:, 1:])
            bread = np.linalg.inv(x.T * w @ x)
            expected = bread @ (x.T @ (w * y))
            assert_allclose(coefficients(results), expected, 0, 1e-11)
            scores = x * (w * (y - x @ expected))[:, None] @ bread
            errors = np.r_[results["linear/std_error"], results["linear/intercept_std_error"]]
            assert_allclose(errors,
                            np.sqrt(np.sum(scores ** 2, 0) * 40000 / (40000 - len(bread))), 1e-9)
        self.forget()
        self.assert_same_bits(run_in_pieces(self.SIGNED + "input.features=age,shop",
                                            [(1, 1), (2, 1)]), results)

    def test_update_gives_the_coefficients_without_errors(self):
        table = self.table(w=self.random.normal(1, 1, 2000))
        for name, rows in ("part.h5", slice(1000)), ("part2.h5", slice(1000, None)):
            write_table(name, table, rows)
            job(self.SIGNED, "update")
        updated = read()
        self.assertNotIn("linear/std_error", updated)
        assert_allclose(coefficients(updated), coefficients(run(self.SIGNED)), 1e-9)

    def test_an_indefinite_matrix_is_refused(self):
        table = self.table()
        twin = table["x"] + 0.1 * self.random.normal(size=2000)
        for weights, words in [(-np.ones(2000), "add up to -2000"),
                               (np.where(np.abs(table["x"]) > 1, -1, 1), "'x'"),
                               (np.where(table["shop"] == "C", -1, 1), "'shop=C'"),
                               (np.where(np.abs(twin - table["x"]) > 0.15, -2, 1), "'twin'")]:
            write_table("part.h5", {**table, "twin": twin, "w": weights})
            self.assert_refused(job(self.SIGNED, status=2), "positive definite", words)


if __name__ == "__main__":
    unittest.main()
