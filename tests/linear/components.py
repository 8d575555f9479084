"""Weighted covariances, and the scores on principal components, against NumPy."""
import unittest

from jobs import JobTest, h5py, job, np, predict, read, run, shardfit, write_table
from numpy.testing import assert_allclose, assert_array_equal

STAGE = "job.stages=covariance "
WEIGHTED = STAGE + "input.weight=w covariance.weighted=true "


def named(x):
    return {f"x{c}": x[:, c] for c in range(x.shape[1])}


class Table(JobTest):
    def correlated(self, rows, columns):
        x = self.random.normal(size=(rows, columns)) @ self.random.normal(size=(columns, columns))
        return np.round(x * 4096) / 4096


class Weights(Table):
    def test_a_weight_counts_as_so_many_rows_but_only_when_asked_for(self):
        x, w = self.correlated(40000, 4), self.random.integers(0, 5, 40000)
        write_table("part.h5", {**named(x + 2**30), "w": w})
        results = run(WEIGHTED + "covariance.components=2")
        expected = np.cov(x.T, fweights=w)
        assert_allclose(results["covariance/covariance"], expected, 1e-12)
        assert_allclose(results["covariance/mean"], np.average(x, 0, w) + 2**30, 1e-15)
        assert_allclose(results["covariance/pca/explained_variance"],
                        np.linalg.eigvalsh(expected)[:1:-1], 1e-12)
        assert_allclose(results["covariance/weight"], w.sum(), 1e-14)
        self.assertEqual(results["covariance/rows_used"], np.count_nonzero(w))
        self.assert_same_bits(run(WEIGHTED + "covariance.components=2", ranks=3), results)

        plain = run(STAGE + "input.weight=w")
        assert_allclose(plain["covariance/covariance"], np.cov(x.T), 1e-12)
        self.assertNotIn("covariance/weight", plain)

    def test_an_update_adds_weighted_rows(self):
        x, w = self.correlated(300, 3), self.random.integers(0, 5, 300)
        write_table("part1.h5", {**named(x), "w": w}, slice(100))
        run(WEIGHTED)
        write_table("part2.h5", {**named(x), "w": w}, slice(100, None))
        job(WEIGHTED, "update")
        assert_allclose(read()["covariance/covariance"], np.cov(x.T, fweights=w), 1e-12)

    def test_weights_that_give_no_covariance_are_refused(self):
        write_table("part.h5", {"x": np.arange(10.0), "w": [0.1] * 10, "v": [1] * 9 + [-1]})
        self.assert_refused(job(WEIGHTED, status=2), "add up to 1;")
        self.assert_refused(job(WEIGHTED + "input.weight=v", status=2), "column 'v', row 9")
        self.assert_refused(job(STAGE + "covariance.weighted=true", status=2), "[input] weight")


class Scores(Table):
    def test_scores_are_centred_rows_times_components(self):
        x = self.correlated(20000, 4)
        x[::9, 1] = np.nan
        complete = x[~np.isnan(x[:, 1])]
        write_table("part.h5", {"text": ["a", ""] * 10000, **named(x), "flat": [3.0] * 20000,
                                "y": x[:, 0]})
        write_table("new.h5", {"flat": [4.0] * 20000, **named(x)})
        for standardize, stages, files in (False, "", "new.h5"), (True, ",linear", "part.h5"):
            results = run(f"job.stages=covariance{stages} input.target=y covariance.components=3 "
                          f"covariance.standardize={standardize}")
            centred = (x - complete.mean(0)) / (complete.std(0, ddof=1) if standardize else 1)
            scores = predict(files)
            assert_allclose(scores["covariance/scores"],
                            centred @ results["covariance/pca/components"][:, :4].T, 0, 1e-11)
            assert_allclose(np.nanvar(scores["covariance/scores"], 0, ddof=1),
                            results["covariance/pca/explained_variance"], 1e-11)
            self.assertEqual(scores["counts/covariance_nan_rows"], len(x) - len(complete))
            assert_array_equal(np.flatnonzero(scores["counts/covariance_nan_by_feature"]),
                               [list(scores["counts/features"]).index("x1")])
            self.assertEqual("linear/prediction" in scores, bool(stages))
            self.assert_same_bits(predict(files, ranks=2, threads=2), scores)

    def test_a_wide_matrix_gives_its_deviations_on_every_rank(self):
        x = self.random.normal(size=(40, 1101)) * np.arange(1, 1102)
        write_table("part.h5", {"x": x})
        results = run(STAGE + "covariance.components=2 covariance.standardize=true")
        expected = (x - x.mean(0)) / x.std(0, ddof=1) @ results["covariance/pca/components"].T
        assert_allclose(predict(ranks=2)["covariance/scores"], expected, 0, 1e-10)

    def test_other_units_and_results_without_components_are_refused(self):
        def write(units):
            write_table("part.h5", {"text": ["a"] * 9, **named(self.correlated(9, 2))})
            with h5py.File("part.h5", "a") as file:
                file["x1"].attrs["units"] = units

        arguments = "predict", "results.h5", "part.h5", "-o", "scores.h5"
        write("m")
        run(STAGE)
        self.assert_refused(shardfit(*arguments, status=2), "no model", "components")
        run(STAGE + "covariance.components=1")
        write("km")
        self.assert_refused(shardfit(*arguments, status=2), "'x1'", "km")


if __name__ == "__main__":
    unittest.main()
