"""Linear models and covariances for each group: their numbers, against statsmodels, NumPy, exact
fractions, and jobs without groups."""
import unittest
from fractions import Fraction

from grouped_models import GroupedTest, named, of_group, reasons
from jobs import DATA, SOURCE, job, need_test_data, np, predict, read, run, shardfit, write_table
from numpy.testing import assert_allclose, assert_array_equal
import pandas as pd
import statsmodels.api as sm

LINEAR = "job.stages=linear input.target=y "
BY = " groups.by=g"

# Rows are added singly in the small groups, and in runs in the large ones.
SIZES = [40, 30000, 900] + [25] * 8


def exact_fit(x, y):
    """The intercept and the slopes, by elimination in fractions."""
    rows = np.array([[Fraction(1), *map(Fraction, row)] for row in np.column_stack([x, y])])
    system = rows[:, :-1].T @ rows
    for i in range(len(system)):
        system[i] = system[i] / system[i, i]
        for j in set(range(len(system))) - {i}:
            system[j] = system[j] - system[j, i] * system[i]
    return system[:, -1].astype(float)


class Regression(GroupedTest):
    def test_each_group_has_what_statsmodels_gives(self):
        for columns in 1, 6:
            table = self.regression(SIZES, columns)
            table["w"] = self.random.choice([0, 0.5, 1, 7], len(table["y"]))
            table["x0"][::31] = np.nan
            table["y"][::37] = np.nan
            write_table("part.h5", table)
            results = run(LINEAR + "input.weight=w" + BY)
            x = np.column_stack([table["w"] ** 0, *(table[f"x{c}"] for c in range(columns))])
            for group in range(len(SIZES)):
                weighed = (table["g"] == group) & (table["w"] > 0) & ~np.isnan(table["y"])
                rows = weighed & ~np.isnan(table["x0"])
                fit = sm.WLS(table["y"][rows], x[rows], table["w"][rows]).fit()
                own = of_group(results, "linear", group)
                for name, expected in (("std_error", fit.bse), ("p_value", fit.pvalues),
                                       ("confidence_low", fit.conf_int()[:, 0])):
                    assert_allclose([own["intercept_" + name], *own[name]], expected, 1e-8, 1e-250)
                assert_allclose([own["intercept"], *own["coefficients"]], fit.params, 1e-10)
                assert_allclose([own[name] for name in ("r2", "adjusted_r2", "f_value")],
                                [fit.rsquared, fit.rsquared_adj, fit.fvalue], 1e-10)
                self.assertEqual((own["rows_used"], own["rows_dropped"]),
                                 (rows.sum(), weighed.sum() - rows.sum()))

    def test_every_setting_means_what_it_does_without_groups(self):
        table = self.regression([300, 5000] + [200] * 9, 2)
        rows = len(table["y"])
        table.update(shop=self.random.choice(["a", "b", "c"], rows), z=table["y"] ** 2,
                     w=self.random.uniform(0.5, 2, rows), o=self.random.normal(size=rows),
                     held=self.random.random(rows))
        table["x1"][::13] = np.nan
        table["shop"][::17] = ""
        for settings in (
                "input.target=y,z input.weight=w linear.ridge=0.5,30,1000 linear.standardize=true",
                "linear.intercept=false input.offset=o",
                "linear.intercept=false input.features=x*",
                "linear.incomplete=mean input.weight=w validation.where=held>0.8",
                "linear.ridge=1,100 input.target=y,z validation.where=held>0.8",
                "input.features=x0,shop linear.terms=shop:x0,x0:o"):
            with self.subTest(settings):
                self.assert_as_alone(table, LINEAR + settings, "linear", [0, 1])

    def test_a_group_has_its_own_levels(self):
        shop = np.array([*"abcabc", *"bcbcbc", *"aaaaaa"])
        y = np.arange(18.0) ** 2
        write_table("part.h5", {"g": np.repeat([1, 2, 3], 6), "shop": shop, "y": y})
        results = run(LINEAR + BY)
        assert_array_equal(results["groups/linear/features"], ["shop=b", "shop=c"])
        assert_allclose(results["groups/linear/coefficients"], [[4, 10], [0, 17], [np.nan] * 2])
        assert_array_equal(results["groups/linear/design/group_role"],
                           [[1, 0, 0], [2, 1, 0], [1, 2, 2]])
        write_table("new.h5", {"g": [1, 2, 2, 3, 3, 4], "shop": [*"aacaba"]})
        scores = predict("new.h5")
        assert_allclose(scores["linear/prediction"],
                        [4.5, np.nan, y[7:12:2].mean(), y[12:].mean(), np.nan, np.nan])
        self.assertEqual(scores["counts/unknown_groups"], 1)
        self.assertEqual(scores["counts/linear_nan_rows"], 3)

    def test_splines_have_the_knots_of_the_whole_table(self):
        table = self.regression([300] * 3, 1)
        table["y"] = np.sin(table["x0"] + table["g"])
        write_table("part.h5", table)
        run(LINEAR + "linear.terms=spline(x0,4)" + BY)
        grouped = predict()["linear/prediction"]
        run(LINEAR + "input.categorical=g linear.terms=spline(x0,4),g:spline(x0,4)")
        assert_allclose(grouped, predict()["linear/prediction"], 0, 1e-9)

    def test_negative_weights_subtract(self):
        table = self.regression([3000, 50], 5)
        twice = {name: np.concatenate([values, values, values[:999]])
                 for name, values in table.items()}
        write_table("part.h5", {**twice, "w": np.repeat([1.0, -1], [6100, 999])})
        signed = run(LINEAR + "input.weight=w input.signed_weights=true" + BY)
        write_table("part.h5", {**table, "w": np.repeat([1.0, 2], [999, 2051])})
        assert_allclose(signed["groups/linear/coefficients"],
                        run(LINEAR + "input.weight=w" + BY)["groups/linear/coefficients"], 1e-11)

    def test_predictions_use_the_model_of_each_row_s_group(self):
        table = self.regression([30] * 5000, 2)
        table["city"] = np.array(["oslo", "rome", ""])[table["g"] % 3]
        table["g"] //= 3
        table["id"] = np.arange(150000)
        table["x1"][::11] = np.nan
        write_table("part.h5", table)
        results = run(LINEAR + "groups.by=g,city linear.incomplete=mean")
        group = table["g"] * 3 + (table["city"] == "rome") + 2 * (table["city"] == "")
        x = np.column_stack([table["x0"], table["x1"]])
        x = np.where(np.isnan(x), results["groups/linear/design/group_fill"][group], x)
        expected = (results["groups/linear/intercept"][group]
                    + np.sum(results["groups/linear/coefficients"][group] * x, 1))
        table["city"][:70], expected[:70] = "lima", np.nan
        write_table("new.h5", table)
        log = shardfit("predict", "results.h5", "new.h5", "-o", "scores.h5")
        self.assertIn("70 of 150000 rows are of unknown groups", log)
        scores = predict("new.h5", "--keep", "city", ranks=2, threads=2)
        assert_allclose(scores["linear/prediction"], expected, 1e-12, 1e-12)
        assert_array_equal(scores["columns/city"], table["city"])
        assert_array_equal(scores["columns/id"], table["id"])

    def test_a_model_without_features_predicts_its_group_s_mean(self):
        write_table("part.h5", {"g": [1, 2, 1, 2], "y": [1.0, 2, 3, 8]})
        run(LINEAR + BY)
        assert_array_equal(predict()["linear/prediction"], [2, 5, 2, 5])

    def test_validation_files_may_have_other_keys(self):
        table = self.regression([50] * 4, 1)
        write_table("part.h5", table, table["g"] < 3)
        write_table("held.h5", table, table["g"] > 0)
        results = run(LINEAR + "validation.files=held.h5" + BY)
        assert_array_equal(results["groups/linear/validation/rows_used"], [0, 50, 50])
        assert_allclose(results["groups/linear/validation/rmse"],
                        [np.nan, *results["groups/linear/rmse"][1:]], 1e-12)
        self.assertEqual(results["groups/linear/validation/rows_of_unknown_groups"], 50)


class Accuracy(GroupedTest):
    def test_trends_on_distant_times_keep_their_digits(self):
        starts, steps = [1990, 1.7e9, 1.7e9, 1.7e12, -3e-40, 0], [1, 86400, 0.25, 1, 1e-49, 1e40]
        for rows in 12, 700:
            g = np.tile(np.arange(6), rows)
            t = np.take(starts, g) + np.take(steps, g) * np.repeat(np.arange(rows), 6)
            y = 1e9 * (g % 2) + np.arange(6 * rows) / rows + self.random.normal(size=6 * rows)
            write_table("part.h5", {"g": g, "t": t, "y": y})
            results = run(LINEAR + BY)
            for group in range(6):
                own = of_group(results, "linear", group)
                assert_allclose([own["intercept"], *own["coefficients"]],
                                exact_fit(t[g == group], y[g == group]), 1e-13)

    def test_nearly_dependent_columns_keep_their_digits(self):
        table = self.regression([20, 600, 600], 5)
        table["x1"] = np.where(table["g"] < 2, table["x0"] + 1e-7 * table["x1"], table["x1"])
        write_table("part.h5", table)
        results = run(LINEAR + BY)
        x = np.column_stack([table[f"x{c}"] for c in range(5)])
        for group in range(3):
            own, rows = of_group(results, "linear", group), table["g"] == group
            assert_allclose([own["intercept"], *own["coefficients"]],
                            exact_fit(x[rows], table["y"][rows]), 1e-12)
            self.assertEqual(own["condition"] > 1e6, group < 2)

    def test_groups_without_a_model_have_nan_and_a_reason(self):
        a, b = np.array([1.0, 2, 4, 8, 9]), np.array([3.0, 1, 4, 1, 5])
        groups = [(a, b), (a[:2], b[:2]), (a, a * 0 + 14.62), (a, a / 3 + 0.1), (a * 1e-120, b),
                  (a, b * np.nan), (a[:3], b[:3])]
        x = np.concatenate([np.column_stack(group) for group in groups])
        g = np.repeat(np.arange(7), [len(group[0]) for group in groups])
        write_table("part.h5", {"g": g, **named(x), "y": self.random.normal(size=len(g))})
        results = run(LINEAR + BY)
        self.assertEqual(reasons(results), [
            "none", "too few rows", "constant column", "dependent column",
            "values too small or too large to square", "too few rows", "none"])
        assert_array_equal(results["groups/linear/reason_column"], [-1, -1, 1, 1, 0, -1, -1])
        failed = results["groups/linear/reason"] > 0
        for name in "coefficients", "intercept", "rmse":
            values = results["groups/linear/" + name].reshape(7, -1)
            assert_array_equal(np.isnan(values).all(1), failed)
        self.assertEqual((results["groups/linear/rmse"][6], results["groups/linear/r2"][6]), (0, 1))
        self.assertTrue(np.isnan(results["groups/linear/std_error"][1:]).all())
        self.assertIn("2 of 7 groups get NaN for their linear model (too few rows)", results["log"])
        assert_array_equal(np.isnan(predict()["linear/prediction"]), failed[g])
        self.assertEqual(reasons(run(LINEAR + "linear.ridge=0,1" + BY))[:4], ["none"] * 4)

    def test_integers_that_doubles_blur_are_no_result(self):
        t = 2**60 + np.arange(200) * np.repeat([1, 10**9], 100)
        write_table("part.h5", {"g": np.repeat([0, 1], 100), "t": t, "y": np.arange(200.0)})
        results = run("job.stages=linear,covariance input.target=y" + BY)
        for stage in "linear", "covariance":
            self.assertEqual(reasons(results, stage), ["integers too close for a double", "none"])

    def test_bad_input_is_refused(self):
        write_table("part.h5", {"g": [1, 1, 2], "x": [1, np.nan, np.inf], "y": [1.0, 2, 3]})
        self.assert_refused(job(LINEAR + BY, status=2), "column 'x', row 2")
        self.assert_refused(job(LINEAR + "linear.incomplete=error" + BY, status=2), "row 1")
        write_table("part.h5", {"g": [1] * 1100, "x": np.arange(1100), "y": np.ones(1100)})
        self.assert_refused(job(LINEAR + "input.categorical=x" + BY, status=2), "limit is 1024")


class Covariance(GroupedTest):
    def test_each_group_has_what_numpy_gives_far_from_zero(self):
        for columns, offset in (2, 2**30), (7, 2**30), (3, 2**40):
            table = self.regression(SIZES, columns)
            x = np.round(np.column_stack([table[f"x{c}"] for c in range(columns)]) * 4096) / 4096
            w = self.random.integers(0, 4, len(x))
            write_table("part.h5", {"g": table["g"], **named(x + offset), "w": w})
            results = run("job.stages=covariance input.weight=w covariance.weighted=true" + BY)
            for group in range(len(SIZES)):
                own, rows = of_group(results, "covariance", group), table["g"] == group
                assert_allclose(own["covariance"], np.cov(x[rows].T, fweights=w[rows]), 0, 1e-13)
                assert_allclose(own["mean"], np.average(x[rows], 0, w[rows]) + offset, 3e-16)

    def test_components_and_scores_are_those_of_the_group_alone(self):
        table = self.regression([50, 4000] + [9] * 9, 4)
        table["x1"] += table["x0"]
        table["x2"][::9] = np.nan
        for standardize in True, False:
            results = self.assert_as_alone(
                table, "job.stages=covariance covariance.components=2 "
                f"covariance.standardize={standardize}", "covariance", [0, 1])
            scores = predict()["covariance/scores"]
            for group in 0, 1:
                own = scores[table["g"] == group]
                assert_allclose(np.nanmean(own, 0), 0, 0, 1e-12)
                assert_allclose(np.nanvar(own, 0, ddof=1),
                                results["groups/covariance/pca/explained_variance"][group], 1e-11)

    def test_constants_are_exact_and_single_rows_have_no_covariance(self):
        write_table("part.h5", {"g": [0] * 1000 + [1, 2, 2], "a": np.arange(1003.0),
                                "b": [14.62] * 1003, "w": [0.3] * 1000 + [1, 0.4, 0.6]})
        results = run("job.stages=covariance input.weight=w covariance.weighted=true" + BY)
        self.assertEqual(reasons(results, "covariance"),
                         ["none", "too few rows", "too little weight"])
        assert_array_equal(results["groups/covariance/covariance"][0, 1], [0, 0])
        assert_array_equal(results["groups/covariance/correlation"][0], [[1, np.nan], [np.nan] * 2])
        assert_array_equal(results["groups/covariance/mean"][:2], [[499.5, 14.62], [1000, 14.62]])
        self.assertTrue(np.isnan(results["groups/covariance/covariance"][1:]).all())


class Flights(GroupedTest):
    def test_the_example_job_has_what_pandas_and_statsmodels_give(self):
        need_test_data()
        path = DATA / "tables/flights.csv.gz"
        shardfit("import", path, "-o", "flights")
        shardfit("run", SOURCE / "configs/slopes.ini", threads=2)
        results, features = read("slopes.h5"), ["dep_delay", "distance"]
        groups = pd.read_csv(path).groupby(["carrier", "origin"])
        self.assertEqual(len(groups), len(results["groups/rows"]))
        for group, (_, rows) in enumerate(groups):
            assert_allclose(results["groups/covariance/covariance"][group],
                            rows[features].dropna().cov(), 1e-10, 1e-9)
            rows, own = rows[[*features, "arr_delay"]].dropna(), of_group(results, "linear", group)
            if rows["distance"].nunique() == 1:
                self.assertEqual(reasons(results)[group], "constant column")
                continue
            fit = sm.OLS(rows["arr_delay"], sm.add_constant(rows[features])).fit()
            assert_allclose([own["intercept"], *own["coefficients"]], fit.params, 1e-7)
            assert_allclose([*own["std_error"], own["aic"]], [*fit.bse[1:], fit.aic], 1e-7)


if __name__ == "__main__":
    unittest.main()
