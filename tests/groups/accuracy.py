"""Each group's statistics keep their digits, as exact arithmetic shows."""
import math
import unittest
from decimal import Decimal
from fractions import Fraction

from jobs import JobTest, job, np, read, run, shardfit, write_table
from numpy.testing import assert_array_equal

PLAIN = "job.stages=stats input.features=x groups.by=k "
WEIGHTED = PLAIN + "input.weight=w stats.weighted=true "


def root(number):
    if number < 0:
        return math.nan
    return float((Decimal(number.numerator) / Decimal(number.denominator)).sqrt())


def rounded(number):
    return float(Decimal(number.numerator) / Decimal(number.denominator))


def exact_figures(values, weights):
    pairs = [(Fraction(x), Fraction(w)) for x, w in zip(values.tolist(), weights.tolist()) if w]
    weight, total = sum(w for _, w in pairs), sum(w * x for x, w in pairs)
    m2, m3, m4 = (sum(w * (x - total / weight)**k for x, w in pairs) for k in (2, 3, 4))
    return {"sum": rounded(total), "mean": rounded(total / weight),
            "norm_l1": rounded(sum(w * abs(x) for x, w in pairs)),
            "norm_l2": root(sum(w * x * x for x, w in pairs)),
            "variance": rounded(m2 / (weight - 1)) if weight > 1 else math.nan,
            "std": root(m2 / (weight - 1)) if weight > 1 else math.nan,
            "skewness": root(weight * m3**2 / m2**3) * (-1 if m3 < 0 else 1) if m2 else math.nan,
            "kurtosis": rounded(weight * m4 / m2**2 - 3) if m2 else math.nan}


class Accuracy(JobTest):
    def hard_groups(self):
        noise = self.random.normal(size=300)
        return [noise, 1e9 + noise, -1e15 + np.round(noise), 1e-9 * noise, 1e200 * noise,
                1e-200 * (5 + noise), 1e-310 * noise, 1e305 * noise / 300, np.exp(8 * noise),
                np.full(300, 14.62), np.where(noise > 2, np.nextafter(0.1, 1), 0.1),
                np.append(1e9 + noise, 0), np.append(noise, 1e12), np.array([-2.0, -1]),
                np.array([7.5]), np.round(10 * noise), np.array([1e16, 1, -1e16, 1, 1])]

    def write(self, groups, weights=None):
        """In three partitions, with the groups' rows mixed."""
        keys = np.repeat(np.arange(len(groups)), [len(values) for values in groups])
        columns = {"k": keys, "x": np.concatenate(groups)}
        columns["w"] = np.ones(len(keys)) if weights is None else weights(len(keys))
        for number, rows in enumerate(np.array_split(self.random.permutation(len(keys)), 3)):
            write_table(f"part-{number}.h5", columns, rows)
        return [exact_figures(columns["x"][keys == k], columns["w"][keys == k])
                for k in range(len(groups))]

    def assert_exact(self, results, expected, tolerance):
        for group, figures in enumerate(expected):
            for name, value in figures.items():
                actual = results[f"groups/stats/{name}"][group, 0]
                slack = {"skewness": 10 * tolerance, "kurtosis": 30 * tolerance}.get(name, 1e-323)
                if tolerance > 1e-15 and name in ("sum", "mean"):  # products were rounded
                    slack += abs(value / figures["sum"]) * figures["norm_l1"] * tolerance
                np.testing.assert_allclose(actual, value, tolerance, slack,
                                           err_msg=f"{name} {group}")

    def assert_exact_however_added(self, settings, expected, tolerance):
        self.assert_exact(run(settings), expected, tolerance)
        for number in range(3):
            job(settings + f"input.files=part-{number}.h5 output.file=sums-{number}.h5")
        shardfit("merge", "sums-0.h5", "sums-1.h5", "-o", "sums-01.h5")
        shardfit("merge", "sums-2.h5", "sums-01.h5", "-o", "merged.h5")
        self.assert_exact(read("merged.h5"), expected, tolerance)

    def test_without_weights(self):
        self.assert_exact_however_added(PLAIN, self.write(self.hard_groups()), 1e-15)

    def test_small_groups_whose_rows_are_held(self):
        groups = [values[:rows] for values in self.hard_groups() for rows in (1, 2, 3, 16, 17)]
        self.assert_exact_however_added(PLAIN, self.write(groups), 1e-15)
        self.assertEqual(np.nanmax(abs(read()["groups/stats/skewness"][1::5])), 0)

    def test_long_groups_whose_sums_carry(self):
        """In runs and mixed, which the kernels add in different ways."""
        groups, repeats = self.hard_groups(), 64
        groups[7] /= repeats
        keys = np.repeat(np.arange(len(groups)), [repeats * len(values) for values in groups])
        columns = {"k": keys, "x": np.concatenate([np.tile(values, repeats) for values in groups])}
        expected = [exact_figures(values, np.full(len(values), repeats)) for values in groups]
        for rows in slice(None), self.random.permutation(len(keys)):
            write_table("part.h5", columns, rows)
            results = run(PLAIN)
            self.assert_exact(results, expected, 1e-15)
            self.assert_same_bits(run(PLAIN, threads=3, SHARDFIT_KERNELS="portable"), results)

    def test_values_in_a_narrow_band_take_one_pass(self):
        groups = [1.7e9 + 1000 * self.random.normal(size=100) for _ in range(5)]
        expected = self.write(groups)
        results = run(PLAIN)
        self.assert_exact(results, expected, 1e-15)
        self.assertEqual(results["log"].count("reading for groups/stats\n"), 1)

    def test_large_groups_which_are_summed_by_blocks(self):
        """A group repeats its values, which then weigh as much in the exact figures."""
        groups, repeats = self.hard_groups()[:-1], 256
        groups[7] /= repeats
        keys = np.repeat(np.arange(len(groups)), [repeats * len(values) for values in groups])
        columns = {"k": keys, "x": np.concatenate([np.tile(values, repeats) for values in groups])}
        columns = {name: np.append(values, np.full(2**17, 99, values.dtype))
                   for name, values in columns.items()}
        self.assertGreater(len(columns["k"]), 2**20)
        expected = [exact_figures(values, np.full(len(values), repeats)) for values in groups]
        for rows in slice(None), self.random.permutation(len(columns["k"])):
            write_table("part.h5", columns, rows)
            results = run(PLAIN)
            self.assert_exact(results, expected, 2e-14)
            self.assert_same_bits(run(PLAIN, ranks=3, SHARDFIT_KERNELS="portable"), results)

    def test_with_weights(self):
        expected = self.write(self.hard_groups(),
                              lambda rows: self.random.integers(1, 9, rows) / 1.1)
        self.assert_exact_however_added(WEIGHTED, expected, 2e-14)

    def test_with_weights_of_every_size(self):
        noise = self.random.normal(size=200)
        expected = self.write([1e9 + noise, np.exp(20 * noise), noise[:3]],
                              lambda rows: 10**self.random.uniform(-29, 29, rows))
        self.assert_exact_however_added(WEIGHTED, expected, 2e-14)

    def test_with_negative_weights(self):
        noise = self.random.normal(size=300)
        expected = self.write([noise, 1e9 + noise], lambda rows: self.random.normal(1, 1, rows))
        self.assert_refused(job(WEIGHTED, status=2), "abs(w)")
        self.assert_exact_however_added(WEIGHTED + "input.signed_weights=true ", expected, 2e-14)
        whole = run(WEIGHTED + "input.signed_weights=true input.where=k==1 groups.by=")
        self.assert_exact({"groups/" + path: np.atleast_2d(value) for path, value in whole.items()},
                          expected[1:], 2e-14)

    def test_weights_that_cancel_in_one_part(self):
        write_table("part-0.h5", {"k": [0, 0], "x": [1.0, 4], "w": [1.0, -1]})
        settings = WEIGHTED + "input.signed_weights=true"
        first = run(settings)
        figures = [first[f"groups/stats/{name}"][0, 0] for name in ("sum", "mean", "count")]
        assert_array_equal(figures, [-3, np.nan, 2])
        write_table("part-1.h5", {"k": [0, 0], "x": [9.0, 0], "w": [2.0, 3]})
        job(settings, "update")
        expected = exact_figures(np.array([1.0, 4, 9, 0]), np.array([1.0, -1, 2, 3]))
        self.assert_exact(read(), [expected], 1e-15)

    def test_integers_beyond_doubles(self):
        groups = [2**60 + np.arange(100), np.full(50, 2**62 + 1), -2**63 + 1 + np.arange(9)**2,
                  np.array([5, 2**61 + 1, -2**61, 7]), np.arange(20)]
        self.assert_exact_however_added(PLAIN, self.write(groups), 1e-15)
        expected = self.write(groups, lambda rows: np.full(rows, 3.0))
        self.assert_exact(run(WEIGHTED), expected, 2e-14)

    def test_missing_infinite_and_weightless_values_count_as_without_groups(self):
        nan, inf = np.nan, np.inf
        groups = [[nan, nan, nan], [1, inf, nan], [-inf, inf, 0], [0, -0.0, 3], [5, 6, 7]]
        write_table("part.h5", {"k": np.repeat(range(5), 3), "x": np.concatenate(groups),
                                "w": [2.0, 0, 1] * 4 + [0, 0, 0]})
        for settings in PLAIN, WEIGHTED:
            grouped = run(settings)
            for k in range(len(groups)):
                whole = run(settings + f"groups.by= input.where=k=={k}")
                for path in (path for path in whole if path.startswith("stats/")):
                    if path != "stats/columns":
                        np.testing.assert_allclose(grouped["groups/" + path][k], whole[path], 1e-15,
                                                   err_msg=f"{path} {k}")


if __name__ == "__main__":
    unittest.main()
