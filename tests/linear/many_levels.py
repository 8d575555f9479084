"""Least squares on columns with many levels, which are summed by key, against dense NumPy."""
import shutil
import unittest

from jobs import JobTest, job, np, predict, read, run, run_in_pieces, shardfit, write_table
from numpy.testing import assert_allclose

LINEAR = "job.stages=linear input.target=y input.categorical=a,b,c "


def dense(table, names):
    """The columns of these names, with means in place of what is missing."""
    columns = []
    for name in names:
        feature, _, level = name.partition("=")
        values = np.asarray(table[feature], float)
        columns.append(np.where(np.isnan(values), np.nan, values == float(level)) if level
                       else values)
    x = np.column_stack(columns)
    weights = table.get("w", np.ones(len(x)))
    return np.where(np.isnan(x), weights @ np.nan_to_num(x) / (weights @ ~np.isnan(x)), x)


class ManyLevels(JobTest):
    def table(self, rows=3000, levels=(60, 25, 3), **more):
        table = {name: self.random.integers(count, size=rows).astype(float)
                 for name, count in zip("abc", levels)}
        table["x"] = self.random.normal(size=rows) + 1000
        table["z"] = self.random.normal(size=rows) + table["a"] % 5
        table["y"] = (np.sin(table["a"]) + table["b"] % 3 + table["x"] - table["z"]
                      + self.random.normal(size=rows))
        return {**table, **more}

    def check(self, table, settings="", ridge=0, intercept=True, tolerance=1e-9, **how):
        """Dependent columns get the solution of least norm, once all have unit length."""
        write_table("part.h5", table)
        settings += f" linear.ridge={ridge} linear.intercept={intercept}"
        results = run(LINEAR + settings + (" input.weight=w" if "w" in table else ""), **how)
        x, y = dense(table, results["linear/features"]), table["y"]
        weights = table.get("w", np.ones(len(y)))
        means = np.average(x, 0, weights) * intercept
        mean = np.average(y, 0, weights) * intercept
        rows, targets = (x - means) * np.sqrt(weights)[:, None], (y - mean) * np.sqrt(weights)
        lengths = np.linalg.norm(rows, axis=0)
        stacked = np.vstack([rows, np.sqrt(ridge) * np.eye(len(means))]) / lengths
        inverse = np.linalg.pinv(stacked, 1e-11)[:, :len(y)] / lengths[:, None]
        slopes = inverse @ targets
        assert_allclose(results["linear/coefficients"], slopes, 0, tolerance * np.abs(slopes).max())
        assert_allclose(results["linear/intercept"], mean - means @ slopes, 1e3 * tolerance)
        squares = np.sum((targets - rows @ slopes) ** 2)
        assert_allclose(results["linear/rmse"], np.sqrt(squares / weights.sum()), tolerance)
        rank = np.linalg.matrix_rank(stacked, 1e-11)
        self.assertEqual(results["linear/rank"], rank)
        if ridge == 0:
            variance = squares / (len(y) - rank - intercept)
            errors = np.linalg.norm(inverse, axis=1) * np.sqrt(variance)
            dependent = np.isin(results["linear/features"], results.get("linear/dependent", []))
            assert_allclose(results["linear/std_error"], np.where(dependent, np.nan, errors), 1e-6)
        return results

    def test_coefficients_and_errors(self):
        self.check(self.table())
        self.check(self.table(w=self.random.exponential(size=3000)), ranks=2)
        self.check(self.table(), ridge=2.5)
        self.check(self.table(), "input.exclude=b,c,x", intercept=False)

    def test_a_factor_of_several_groups_of_panels_on_every_kernel_set(self):
        table = self.table(4000, (230, 210, 30))
        self.check(table, threads=2)
        best = read()["linear/std_error"]
        assert_allclose(run(LINEAR, SHARDFIT_KERNELS="portable")["linear/std_error"], best, 1e-10)

    def test_missing_levels_take_their_means(self):
        table = self.table(w=self.random.exponential(size=3000))
        table["a"][::7] = table["b"][::11] = table["z"][::13] = np.nan
        results = self.check(table, "linear.incomplete=mean")
        fitted = dense(table, results["linear/features"]) @ results["linear/coefficients"]
        assert_allclose(predict()["linear/prediction"], fitted + results["linear/intercept"], 1e-11)

    def test_nested_levels_are_dependent_without_a_second_pass(self):
        table = self.table(w=self.random.exponential(size=3000))
        table["b"] = table["a"] // 3
        results = self.check(table)
        self.assertNotIn("second", results["log"])
        self.assertEqual(results["linear/rank"], 59 + 2 + 2)
        self.assertFalse({"x", "z", "c=1"} & set(results["linear/dependent"]))
        self.assertIn("taking a second", self.check(table, ridge=1e-8, tolerance=1e-4)["log"])
        self.check(self.table(), "input.exclude=x", intercept=False)

    def test_merge_serves_nested_levels(self):
        table = self.table()
        whole = self.check({**table, "b": table["a"] // 3})
        shardfit("merge", "results.h5", "-o", "merged.h5")
        self.assert_alike(read("merged.h5"), whole, 1e-9, but=["linear/digits"])

    def test_a_number_that_the_levels_determine_is_dependent(self):
        table = self.table()
        table["size"] = np.where(table["a"] < 30, 0, np.cos(table["a"]))
        results = self.check(table, ranks=2)
        self.assertEqual(set(results["linear/dependent"]),
                         {"size", *(f"a={level}" for level in range(30, 60))})
        self.check({**table, "b": table["a"] // 3})

    def test_a_number_that_they_nearly_determine_is_not(self):
        table = self.table(w=self.random.exponential(size=3000))
        table["size"] = np.cos(table["a"]) + 1e-7 * self.random.normal(size=3000)
        results = self.check(table, tolerance=1e-7)
        self.assertIn("taking a second", results["log"])
        self.assertNotIn("linear/dependent", results)
        self.check(table, ridge=1e-9, tolerance=1e-6)
        path = run(LINEAR + "input.weight=w linear.ridge=0,1e-9,5")
        assert_allclose(path["linear/path/rmse"][0], results["linear/rmse"], 1e-12)

    def test_levels_of_very_different_weights(self):
        table = self.table()
        for light in 0, 7:
            table["w"] = np.where(table["a"] == light, 1e-14, 1)
            write_table("part.h5", table)
            self.assertNotIn("linear/dependent", run(LINEAR + "input.weight=w"))
            # NumPy cannot resolve these, but the residuals of each level must add up to 0.
            residuals = table["y"] - predict()["linear/prediction"]
            assert_allclose(np.bincount(table["a"].astype(int), residuals), 0, 0, 1e-5)

    def test_the_bits_are_the_same_on_any_layout(self):
        table = self.table(50000, (1300, 300, 6), w=self.random.exponential(size=50000))
        table["size"] = np.cos(table["a"]) + 1e-7 * self.random.normal(size=50000)
        write_table("part.h5", table)
        settings = LINEAR + "input.weight=w"
        whole = run(settings)
        self.assert_same_bits(run(settings, ranks=2, threads=2), whole)
        self.forget()
        pieces = run_in_pieces(settings, [(1, 1), (2, 1), (1, 2)])
        self.assertGreaterEqual(len(pieces["resumed"]), 3)
        self.assert_same_bits(pieces, whole)

    def test_updates_bring_new_levels_to_sums_of_every_kind(self):
        most = np.repeat([3, 12, 40, 90], 1500)
        table = self.table(6000, a=np.arange(6000) * 7 % most * 1.0, w=np.arange(6000) % 3 + 0.1)
        table["b"] %= most - 1
        for k in range(4):
            write_table(f"part-{k}.h5", table, slice(1500 * k, 1500 * (k + 1)))
            job(LINEAR + "input.weight=w", "update", ranks=1 + k % 2)
        shutil.move("results.h5", "updated.h5")
        shardfit("merge", "updated.h5", "-o", "merged.h5")
        self.assert_alike(read("merged.h5"), run(LINEAR + "input.weight=w"), 1e-9,
                          but=["linear/digits"])

    def test_a_wide_matrix_is_taken_over_once_a_column_has_many_levels(self):
        table = {f"f{i}": self.random.integers(16, size=2600) for i in range(65)}
        table["f0"][2000:] += np.arange(600) % 5
        table["y"] = table["f0"] % 3 + self.random.normal(size=2600)
        settings = "job.stages=linear input.target=y input.categorical=f*"
        for k, rows in enumerate([slice(2000), slice(2000, None)]):
            write_table(f"part-{k}.h5", table, rows)
            job(settings, "update")
        self.assert_alike(read(), run(settings), 1e-9, but=["linear/digits"])


if __name__ == "__main__":
    unittest.main()
