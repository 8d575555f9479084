"""/linear and /covariance against statsmodels, NumPy and SciPy."""
import unittest

from jobs import JobTest, job, np, read, run, run_in_pieces, shardfit, write_table
from numpy.testing import assert_allclose, assert_array_equal
import statsmodels.api as sm

LINEAR = "job.stages=linear input.target=y "
RIDGES = [0, 0.1, 3, 30, 1000]
PATH = "linear.ridge=" + ",".join(map(str, RIDGES))


def named(x):
    return {f"x{c}": x[:, c] for c in range(x.shape[1])}


def ridge_fit(x, y, ridge):
    """Returns the intercept, the slopes and the effective number of slopes."""
    u, s, vt = np.linalg.svd(x - x.mean(0), full_matrices=False)
    slopes = vt.T @ (s / (s**2 + ridge) * (u.T @ (y - y.mean())))
    return y.mean() - x.mean(0) @ slopes, slopes, np.sum(s**2 / (s**2 + ridge))


class Regression(JobTest):
    def regression(self, rows, columns, noise=1):
        x = self.random.normal(size=(rows, columns)) + self.random.normal(size=columns)
        return x, 3 + x @ self.random.normal(size=columns) + noise * self.random.normal(size=rows)

    def assert_statsmodels(self, results, fit, intercept=True):
        for ours, theirs in {"coefficients": fit.params, "std_error": fit.bse,
                             "t_value": fit.tvalues, "p_value": fit.pvalues}.items():
            values = results[f"linear/{ours}"]
            if intercept:
                name = "intercept" if ours == "coefficients" else f"intercept_{ours}"
                values = np.append(results[f"linear/{name}"], values)
            assert_allclose(values, theirs, 1e-9, 1e-300, err_msg=ours)
        for ours, theirs in {"r2": fit.rsquared, "adjusted_r2": fit.rsquared_adj,
                             "f_value": fit.fvalue, "f_p_value": fit.f_pvalue}.items():
            assert_allclose(results[f"linear/{ours}"], theirs, 1e-9, 1e-300, err_msg=ours)

    def test_tests_of_fit_are_those_of_statsmodels(self):
        for rows, noise in (7, 1), (60, 10), (40000, 300):
            x, y = self.regression(rows, 4, noise)
            write_table("part.h5", {**named(x), "y": y})
            results = run(LINEAR)
            self.assert_statsmodels(results, sm.OLS(y, sm.add_constant(x)).fit())
            self.assertEqual(results["log"].count("reading for"), 1)
            self.assert_statsmodels(run(LINEAR + "linear.intercept=false"), sm.OLS(y, x).fit(),
                                    False)

    def test_a_row_of_weight_0_is_no_degree_of_freedom(self):
        x, y = self.regression(80, 3, 5)
        w = self.random.uniform(0, 9, 80) * (self.random.random(80) > 0.3)
        write_table("part.h5", {**named(x), "y": y, "w": w})
        fit = sm.WLS(y[w > 0], sm.add_constant(x[w > 0]), w[w > 0]).fit()
        self.assert_statsmodels(run(LINEAR + "input.weight=w"), fit)

    def test_levels_are_contrasts_with_the_first(self):
        x, y = self.regression(90, 2, 5)
        shade = self.random.choice(["amber", "blue", "cyan"], 90)
        write_table("part.h5", {**named(x), "shade": shade, "y": y})
        results = run(LINEAR)
        assert_array_equal(results["linear/features"], ["x0", "x1", "shade=blue", "shade=cyan"])
        design = np.column_stack([x, shade == "blue", shade == "cyan"])
        self.assert_statsmodels(results, sm.OLS(y, sm.add_constant(design)).fit())
        fit = sm.OLS(y, np.column_stack([x, shade == "amber", design[:, 2:]])).fit()
        self.assert_statsmodels(run(LINEAR + "linear.intercept=false"), fit, False)

    def test_without_an_intercept_r2_is_about_the_mean_if_columns_make_a_constant(self):
        x, y = self.regression(200, 2, 5)
        settings, left = LINEAR + "linear.intercept=false", x[:, 0] > np.median(x[:, 0])
        fit = sm.OLS(y, np.column_stack([x, left, ~left])).fit()
        write_table("part.h5", {**named(x), "left": left, "right": ~left, "y": y})
        self.assert_statsmodels(run(settings), fit, False)
        write_table("part.h5", {**named(x), "side": np.where(left, "l", "r"), "y": y + 1.7e9})
        assert_allclose(run(settings)["linear/r2"], fit.rsquared, 1e-6)
        seconds = 1.7e9 + np.arange(200)
        write_table("part.h5", {"seconds": seconds, "y": y + 5})
        self.assert_statsmodels(run(settings), sm.OLS(y + 5, seconds, hasconst=False).fit(), False)

    def test_a_ridge_has_no_tests_and_a_dependent_column_no_error(self):
        x, y = self.regression(50, 2)
        write_table("part.h5", {**named(x), "twin": 2 * x[:, 1], "y": y})
        self.assertFalse([path for path in run(LINEAR + "linear.ridge=1")
                          if path.endswith(("std_error", "_value", "adjusted_r2"))])
        errors = run(LINEAR)["linear/std_error"]
        assert_allclose(errors, [sm.OLS(y, sm.add_constant(x)).fit().bse[1], np.nan, np.nan], 1e-9)

    def test_several_targets_are_separate_fits_on_a_first_axis(self):
        x, y = self.regression(300, 5)
        targets = {"y": y, "noise": self.random.normal(size=300)}
        write_table("part.h5", {**named(x), **targets})
        both = run(f"job.stages=linear input.target=y,noise {PATH}")
        shardfit("predict", "results.h5", "part.h5", "-o", "scores.h5")
        assert_allclose(read("scores.h5")["linear/prediction"],
                        x @ both["linear/coefficients"].T + both["linear/intercept"], 1e-12)
        self.assertLess(*both["linear/ridge"])
        for t, name in enumerate(targets):
            alone = run(f"job.stages=linear input.features=x* input.target={name} {PATH}")
            for path in "coefficients intercept r2 rmse ridge rank path/coefficients".split():
                assert_allclose(both[f"linear/{path}"][t], alone[f"linear/{path}"], 1e-12)

    def test_cross_validation_chooses_from_a_path_of_one_pass(self):
        x, y = self.regression(60, 30, 6)
        write_table("part.h5", {**named(x), "y": y})
        results = run(LINEAR + PATH)
        self.assertEqual(results["log"].count("reading for"), 1)
        fits = [ridge_fit(x, y, ridge) for ridge in RIDGES]
        scores = [np.std(y - a - x @ b) / (1 - (free + 1) / 60) for a, b, free in fits]
        for k, path in enumerate(["intercept", "coefficients", "degrees_of_freedom"]):
            assert_allclose(results[f"linear/path/{path}"], [fit[k] for fit in fits], 1e-10)
        assert_allclose(results["linear/path/score"], scores, 1e-10)
        self.assertEqual(results["linear/ridge"], RIDGES[np.argmin(scores)])
        self.assertNotIn(np.argmin(scores), (0, len(RIDGES) - 1))
        assert_allclose(results["linear/coefficients"], fits[np.argmin(scores)][1], 1e-10)

    def test_a_validation_set_chooses_where_there_is_one(self):
        x, y = self.regression(240, 30, 6)
        write_table("part.h5", {**named(x), "y": y}, slice(40))
        write_table("held.h5", {**named(x), "y": y}, slice(40, None))
        results = run(LINEAR + PATH + " validation.files=held.h5")
        fits = [ridge_fit(x[:40], y[:40], ridge) for ridge in RIDGES]
        scores = [np.sqrt(np.mean((y[40:] - a - x[40:] @ b) ** 2)) for a, b, _ in fits]
        assert_allclose(results["linear/path/score"], scores, 1e-10)
        self.assertEqual(results["linear/ridge"], RIDGES[np.argmin(scores)])
        assert_allclose(results["linear/validation/rmse"], min(scores), 1e-10)

    def test_shifts_and_scales_change_the_fit_as_the_algebra_says(self):
        for _ in range(6):
            x, y = self.regression(200, 4)
            x = np.round(x * 1024) / 1024  # so that the shifts below are exact
            write_table("part.h5", {**named(x), "y": y})
            before = run(LINEAR)
            shifts = self.random.integers(-1 << 30, 1 << 30, 4)
            scales = 10.0 ** self.random.integers(-12, 12, 4)
            write_table("part.h5", {**named(x + shifts), "y": y})
            shifted = run(LINEAR)
            write_table("part.h5", {**named(x * scales), "y": y})
            scaled = run(LINEAR)
            for path in "linear/coefficients", "linear/std_error":
                assert_allclose(shifted[path], before[path], 1e-12)
                assert_allclose(scaled[path] * scales, before[path], 1e-11)
            assert_allclose(shifted["linear/intercept"],
                            before["linear/intercept"] - before["linear/coefficients"] @ shifts,
                            1e-11)
            for after in shifted, scaled:
                assert_allclose(after["linear/r2"], before["linear/r2"], 1e-13)

    def test_every_pass_survives_a_stop_on_another_layout(self):
        x, y = self.regression(40000, 3)
        x[::50, 0] = np.nan
        near = x[:, 1] + 1e-7 * self.random.normal(size=40000)
        write_table("part.h5", {**named(x), "near": near, "y": y, "z": -y**2})
        settings = ("job.stages=covariance,linear input.target=y,z covariance.components=2 "
                    f"linear.incomplete=mean validation.fraction=0.2 {PATH}")
        pieces = run_in_pieces(settings, [(1, 1), (2, 1), (1, 2)])
        whole = run(settings)
        self.assertEqual(whole["log"].count("reading for"), 5)  # validation also calibrates
        self.assertGreaterEqual(len(pieces["resumed"]), 7)
        self.assert_same_bits(pieces, whole)


class Covariance(JobTest):
    def test_complete_rows_give_what_numpy_gives(self):
        x = self.random.normal(size=(20000, 6)) @ self.random.normal(size=(6, 6))
        x = np.round(x * 4096) / 4096
        x[::7, 2] = np.nan
        write_table("part.h5", {**named(x + 2**30), "text": np.full(20000, "a"), "y": x[:, 0]})
        complete = x[~np.isnan(x[:, 2])]
        for standardize in False, True:
            results = run("job.stages=covariance input.target=y covariance.components=3 "
                          f"covariance.standardize={standardize}")
            assert_array_equal(results["covariance/columns"], list(named(x)))
            assert_allclose(results["covariance/mean"], complete.mean(0) + 2**30, 1e-15)
            assert_allclose(results["covariance/covariance"], np.cov(complete.T), 1e-12)
            assert_allclose(results["covariance/correlation"], np.corrcoef(complete.T), 1e-12)
            values, vectors = np.linalg.eigh((np.corrcoef if standardize else np.cov)(complete.T))
            components = vectors.T[:-4:-1]
            components *= np.sign([row[np.argmax(np.abs(row))] for row in components])[:, None]
            assert_allclose(results["covariance/pca/explained_variance"], values[:-4:-1], 1e-12)
            assert_allclose(results["covariance/pca/components"], components, 0, 1e-11)

    def test_a_constant_column_has_no_correlation(self):
        write_table("part.h5", {"a": [1.0, 2, 4], "b": [14.62] * 3})
        results = run("job.stages=covariance covariance.components=2 covariance.standardize=true")
        assert_allclose(results["covariance/covariance"], [[7 / 3, 0], [0, 0]], 1e-15)
        assert_array_equal(results["covariance/correlation"], [[1, np.nan], [np.nan, np.nan]])
        assert_array_equal(results["covariance/pca/explained_variance"], [1, 0])

    def test_bad_input_is_refused_by_name(self):
        write_table("part.h5", {"a": [1, 2, np.inf], "b": [1, np.nan, np.nan]})
        stage = "job.stages=covariance "
        self.assert_refused(job(stage, status=2), "part.h5, column 'a', row 2")
        self.assert_refused(job(stage + "input.features=b", status=2), "two complete rows", "'b'")
        self.assert_refused(job(stage + "covariance.components=3", status=2), "only 2 numeric")


if __name__ == "__main__":
    unittest.main()
