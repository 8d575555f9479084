"""Integers that a double cannot hold."""
import unittest
from fractions import Fraction

from jobs import JobTest, job, np, run, run_in_pieces, shardfit, write_table
from numpy.testing import assert_allclose


def exact_figures(values, weights):
    pairs = [(int(x), int(w)) for x, w in zip(values, weights)]
    n = sum(w for _, w in pairs)
    mean = Fraction(sum(x * w for x, w in pairs), n)
    m2, m3, m4 = (sum(w * (x - mean)**k for x, w in pairs) / n for k in (2, 3, 4))
    return {"mean": float(mean), "variance": float(m2 * n / (n - 1)),
            "skewness": float(m3) / float(m2)**1.5, "kurtosis": float(m4 / m2**2 - 3),
            "norm_l1": float(sum(abs(x) * w for x, w in pairs))}


class LargeIntegers(JobTest):
    def test_neighbours_have_their_deviation(self):
        write_table("part.h5", {"x": 2**60 + np.arange(100), "same": np.full(100, 2**60 + 1)})
        results = run("job.stages=stats")
        assert_allclose(results["stats/std"][0], np.arange(100).std(ddof=1), 1e-15)
        self.assertEqual(results["stats/variance"][1], 0)

    def test_statistics_are_those_of_the_integers_on_any_layout(self):
        rows = 20000
        noise = self.random.integers(0, 40, rows)**2
        table = {"near": 2**60 + noise, "least": np.iinfo(np.int64).min + noise,
                 "greatest": np.iinfo(np.uint64).max - noise.astype(np.uint64),
                 "across": 2**53 - 5000 + np.arange(rows) + noise,
                 "any": self.random.integers(-2**63, 2**63 - 1, rows) // (1 + noise),
                 "w": self.random.integers(0, 4, rows)}
        for settings, weights in ("", np.ones(rows)), ("stats.weighted=true", table["w"]):
            settings += " job.stages=stats input.weight=w"
            write_table("part.h5", table)
            whole = run(settings)
            for index, name in enumerate(whole["stats/columns"][:-1]):
                for figure, value in exact_figures(table[name], weights).items():
                    assert_allclose(whole[f"stats/{figure}"][index], value, 1e-11, 1e-14,
                                    err_msg=f"{figure} of {name}")
            write_table("a.h5", table, slice(4321))
            write_table("b.h5", table, slice(4321, None))
            self.assert_same_bits(run(settings + " input.files=a.h5,b.h5", ranks=2), whole)

    def test_products_refuse_a_spread_that_rounding_hides(self):
        steps = self.random.permutation(100)
        write_table("part.h5", {"close": 2**60 + steps, "blurred": 2**60 + 100 * steps,
                                "days": 2**60 + 86400 * 10**9 * steps, "y": steps / 2})
        for settings, column in (("covariance input.features=close", "close"),
                                 ("linear input.target=y input.features=blurred", "blurred"),
                                 ("linear input.target=y input.features=close", "close"),
                                 ("trees input.target=y input.features=close", "close"),
                                 ("trees input.target=close input.features=y", "close"),
                                 ("linear input.target=close input.features=y", "close")):
            self.assert_refused(job(f"job.stages={settings}", status=2), f"integers in '{column}'")
        fitted = run("job.stages=covariance,linear input.target=y input.features=days")
        assert_allclose(fitted["linear/coefficients"], 0.5 / 86400e9, 1e-12)

    def test_a_constant_is_taken_until_a_neighbour_joins_it(self):
        for i in range(2):
            write_table(f"part{i}.h5", {"t": np.full(20000, 2**60 + 1 + i),
                                        "x": self.random.normal(size=20000),
                                        "y": self.random.normal(size=20000)})
        for stage in "covariance", "linear":
            settings = f"job.stages={stage} input.target=y "
            for i in range(2):
                job(settings + f"input.files=part{i}.h5 output.file={stage}{i}.out")
            self.assert_refused(job(settings, status=2, ranks=2, threads=2), "integers in 't'")
            self.assert_refused(shardfit("merge", f"{stage}0.out", f"{stage}1.out", "-o", "all.out",
                                         status=2), "integers in 't'")
            self.assert_refused(job(settings + f"output.file={stage}0.out", "update", status=2),
                                "integers in 't'")
            with self.assertRaisesRegex(AssertionError, "integers in 't'"):
                run_in_pieces(settings + f"output.file={stage}.out", [(1, 1), (2, 1)])

    def test_the_deviation_decides_and_not_the_range(self):
        for far, status in (10**7, 2), (10**9, 0):
            write_table("part.h5", {"t": -2**60 - np.r_[np.arange(40000) % 100, far]})
            log = job("job.stages=covariance", status=status)
            self.assertEqual("integers in 't'" in log, status == 2)

    def test_a_wide_start_is_remembered_after_a_restart(self):
        write_table("part.h5", {"t": np.r_[0, 2**60 + np.arange(40000) % 100]})
        results = run_in_pieces("job.stages=covariance", [(1, 1)])
        self.assertTrue(results["resumed"])
        self.assert_same_bits(results, run("job.stages=covariance"))

    def test_neighbouring_groups_stay_apart(self):
        shop = 2**60 + np.arange(1000) // 10
        write_table("part.h5", {"shop": shop, "x": self.random.normal(size=1000),
                                "y": self.random.normal(size=1000)})
        settings = ("job.stages=linear input.target=y input.features=x validation.fraction=0.5 "
                    "validation.group=shop")
        held = run(settings)["rows/validation"]
        self.assertEqual(held % 10, 0)
        self.assertTrue(300 < held < 700, held)


if __name__ == "__main__":
    unittest.main()
