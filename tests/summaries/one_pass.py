"""Quantiles whose first pass a sample guides: exact whatever the sample was, and mostly in one."""
import unittest

from jobs import JobTest, h5py, np, run, run_in_pieces, write_table
from numpy.testing import assert_array_equal

ROWS = 70_003
JOB = "job.stages=quantiles "
WEIGHTED = JOB + "input.weight=w quantiles.weighted=true quantiles.method=inverted_cdf "


def passes(results):
    return sum(name.startswith("pass") for name in results["run/phases/names"])


def usual_columns(random):
    normal, rows = random.normal(size=ROWS), np.arange(ROWS)
    return {"normal": normal,
            "skewed": np.exp(3 * random.normal(size=ROWS)),
            "rising": rows * 0.1,
            "falling": -np.sort(normal),
            "walk": np.cumsum(normal),
            "times": 1.7e9 + random.integers(0, 10 ** 6, ROWS),
            "discrete": random.poisson(3, ROWS).astype("i2"),
            "months": rows * 12 // ROWS,
            "halves": rows % 2 * (rows < ROWS - 1) + np.where(rows == ROWS - 1, np.nan, 0),
            "constant": np.full(ROWS, 14.62),
            "zeros": np.where(rows % 3, -0.0, normal),
            "gappy": np.where(random.random(ROWS) < 0.9, np.nan, normal).astype("f4"),
            "infinite": np.where(abs(normal) > 2, normal * np.inf, normal),
            "empty": np.full(ROWS, np.nan)}


class GuidedQuantiles(JobTest):
    def assert_exact(self, results, columns, weights=None):
        """For the methods `lower` and, with whole weights, `inverted_cdf`."""
        shares = results["quantiles/probabilities"]
        for i, name in enumerate(results["quantiles/columns"]):
            values = columns[name].astype(float)
            known = ~np.isnan(values)
            counted = values[known if weights is None else known & (weights > 0)]
            assert_array_equal(results["quantiles/histogram/counts"][i],
                               np.histogram(counted, results["quantiles/histogram/edges"][i])[0])
            ordered = np.sort(counted if weights is None else values[known].repeat(weights[known]))
            count = len(ordered)
            places = (np.floor(shares * (count - 1)).astype(int) if weights is None
                      else np.searchsorted(np.arange(1, count + 1) / max(count, 1), shares))
            assert_array_equal(results["quantiles/values"][i],
                               ordered[places] if count else np.nan, name)

    def test_usual_columns_take_one_pass_on_every_layout(self):
        columns = usual_columns(self.random)
        write_table("part.h5", columns)
        self.assert_exact(run(JOB + "quantiles.method=lower"), columns)
        expected = run(JOB)
        self.assertEqual(passes(expected), 1)
        for how in ({"ranks": 3, "SHARDFIT_KERNELS": "portable"}, {"threads": 3}):
            results = run(JOB, **how)
            self.assertEqual(passes(results), 1)
            self.assert_same_bits(results, expected)

    def test_a_pass_without_a_guide_finds_the_same(self):
        write_table("part.h5", usual_columns(self.random))
        shares = [0, 1e-5, 0.1, 1 / 3, 0.5, 2 / 3, 0.8, 0.9, 0.999, 1]
        guided, plain = (run(JOB + "quantiles.probabilities=" + ",".join(map(repr, shares * times)))
                         for times in (1, 2))
        self.assertLess(passes(guided), passes(plain))
        assert_array_equal(guided["quantiles/values"], plain["quantiles/values"][:, :len(shares)])
        for part in "edges", "counts":
            assert_array_equal(guided[f"quantiles/histogram/{part}"],
                               plain[f"quantiles/histogram/{part}"])

    def test_weights_take_one_pass_more(self):
        columns, weights = usual_columns(self.random), self.random.integers(0, 4, ROWS)
        write_table("part.h5", {**columns, "w": weights * (1 + 2.0 ** -50)})
        fractions = run(WEIGHTED, ranks=2)
        write_table("part.h5", {**columns, "w": weights})
        results = run(WEIGHTED)
        self.assertEqual((passes(results), passes(fractions)), (2, 2))
        self.assert_exact(results, {**columns, "w": weights}, weights)
        assert_array_equal(fractions["quantiles/values"][:-1], results["quantiles/values"][:-1])

    def test_a_sample_that_misleads_costs_only_passes(self):
        rows = np.arange(ROWS)
        normal, weights = self.random.normal(size=ROWS), np.where(rows == 77, 10 ** 5, 1)
        columns = {"w": weights, "x": normal, "rare": np.where(rows % 9001 == 77, normal, np.nan),
                   "huge": normal * 1e307, "tiny": normal * 1e-320}
        write_table("part.h5", columns)
        results = run(WEIGHTED, threads=2)
        self.assertGreater(passes(results), 2)
        self.assert_exact(results, columns, weights)
        self.assert_exact(run(JOB + "quantiles.method=lower"), columns)

    def test_a_filter_and_compressed_chunks_take_one_pass(self):
        x = self.random.normal(size=(ROWS, 2))
        with h5py.File("part.h5", "w") as file:
            file.create_dataset("X", data=x, chunks=(128, 2), compression="gzip")
        results = run(JOB + "input.where=X_0>1 quantiles.method=lower")
        self.assertEqual(passes(results), 1)
        self.assert_exact(results, {f"X_{c}": x[x[:, 0] > 1, c] for c in range(2)})

    def test_many_columns_and_probabilities_are_guided_without_keeping_values(self):
        x = self.random.normal(size=(9000, 130)).round(3) ** np.arange(1, 4).repeat(44)[:130]
        write_table("part.h5", {"X": x})
        shares = ",".join(map(str, np.arange(21) / 20))
        results = run(JOB + f"quantiles.method=lower quantiles.probabilities={shares}", ranks=2)
        self.assertEqual(passes(results), 2)
        self.assert_exact(results, {f"X_{c}": x[:, c] for c in range(130)})

    def test_a_stop_within_the_pass_changes_no_bit(self):
        write_table("part.h5", usual_columns(self.random))
        expected = run(JOB)
        self.forget()
        results = run_in_pieces(JOB, [(1, 2), (2, 1)])
        self.assertGreater(len(results["resumed"]), 2)
        self.assert_same_bits(results, expected)


if __name__ == "__main__":
    unittest.main()
