"""Problems of over 1,024 columns, whose matrices are block-cyclic, against NumPy."""
import shutil
import unittest

from jobs import JobTest, job, np, read, run, run_in_pieces, shardfit, write_table
from numpy.testing import assert_allclose

LINEAR = "job.stages=linear input.target=y "


class Wide(JobTest):
    def table(self, rows, columns):
        x = self.random.normal(size=(rows, columns)) + 5
        y = x @ self.random.normal(size=columns) + self.random.normal(size=rows)
        write_table("part.h5", {"X": x, "y": y})
        return x - x.mean(0), y - y.mean()

    def assert_slopes(self, results, slopes):
        assert_allclose(results["linear/coefficients"], slopes, 0, 1e-9 * np.abs(slopes).max())

    def test_a_checkpoint_from_one_grid_resumes_on_another(self):
        x, y = self.table(4500, 1150)
        results = run_in_pieces(LINEAR + "job.stages=covariance,linear covariance.components=2",
                                [(1, 1), (2, 1)])
        self.assertGreaterEqual(len(results["resumed"]), 2)
        gram = x.T @ x
        slopes = np.linalg.solve(gram, x.T @ y)
        self.assert_slopes(results, slopes)
        variance = np.sum((y - x @ slopes) ** 2) / (4500 - 1151)
        assert_allclose(results["linear/std_error"],
                        np.sqrt(variance * np.diag(np.linalg.inv(gram))), 1e-7)
        assert_allclose(results["covariance/covariance"], gram / 4499, 0, 1e-13)
        components = results["covariance/pca/components"]
        values = np.linalg.eigvalsh(gram / 4499)[:-3:-1]
        assert_allclose(results["covariance/pca/explained_variance"], values, 1e-12)
        assert_allclose(components @ gram / 4499, values[:, None] * components, 0, 1e-12)

    def test_one_rank_sums_the_same_bits_on_any_threads_and_after_stops(self):
        x = self.random.normal(size=(9000, 1030)).astype("f4") + 5
        write_table("part.h5", {"X": x})
        settings = "job.stages=covariance covariance.components=0"
        expected = run(settings)
        if "portable kernels" in expected["log"]:
            return  # the BLAS then sums the matrix
        self.assert_same_bits(run(settings, threads=3), expected)
        self.forget()
        self.assert_same_bits(run_in_pieces(settings, [(1, 1), (1, 2)]), expected)

    def test_more_columns_than_rows_work_with_and_without_a_ridge(self):
        x, y = self.table(100, 1030)
        ridged = x.T @ np.linalg.solve(x @ x.T + 2 * np.eye(100), y)
        self.assert_slopes(run(LINEAR + "linear.ridge=2", ranks=2), ridged)
        results = run(LINEAR, ranks=2)
        self.assertEqual(results["linear/rank"], 99)
        self.assert_slopes(results, np.linalg.pinv(x / x.std(0), 1e-10) @ y / x.std(0))

    def test_panels_feed_a_matrix_that_no_rank_holds(self):
        x, y = self.table(600, 4300)
        slopes = x.T @ np.linalg.solve(x @ x.T + 1000 * np.eye(600), y)
        self.assert_slopes(run(LINEAR + "linear.ridge=1000", ranks=2), slopes)
        # A grid of few of the ranks takes their panels in pieces.
        self.assert_slopes(run(LINEAR + "linear.ridge=1000 linear.grid=1x1", ranks=3), slopes)

    def test_new_levels_can_make_a_model_wide(self):
        level = np.concatenate([np.arange(6000) % 600, np.arange(6000) % 1120])
        x = self.random.normal(size=12000) + 100
        table = {"x": x, "level": level, "y": x + level % 7 + self.random.normal(size=12000)}
        settings = LINEAR + "input.categorical=level linear.ridge=0.5"
        for k, rows in enumerate([slice(6000), slice(6000, 9000), slice(9000, None)]):
            write_table(f"part-{k}.h5", table, rows)
            job(settings, "update", ranks=1 + k % 2)
        shutil.move("results.h5", "updated.h5")
        shardfit("merge", "updated.h5", "-o", "merged.h5")
        whole = run(settings)
        self.assertEqual(len(whole["linear/features"]), 1121)
        self.assert_alike(read("merged.h5"), whole, 1e-9, but=["linear/digits"])

    def test_a_column_of_too_many_levels_is_named(self):
        write_table("part.h5", {"code": np.arange(40000).astype(str), "y": np.zeros(40000)})
        self.assert_refused(job(LINEAR, status=2), "'code'", "exclude")


if __name__ == "__main__":
    unittest.main()
