"""/stats and /quantiles against NumPy, SciPy and exact arithmetic.

Prints a Markdown table of the correct digits on NIST's univariate sets.
"""
import math
import sys
import unittest
import warnings
from fractions import Fraction
from pathlib import Path

import jobs

try:
    import numpy as np
    import scipy.stats
    from numpy.testing import assert_allclose, assert_array_equal
except ImportError as missing:
    print(f"SKIPPED: {missing}")
    sys.exit(77)

METHODS = """inverted_cdf averaged_inverted_cdf closest_observation interpolated_inverted_cdf hazen
    weibull linear median_unbiased normal_unbiased lower higher midpoint nearest""".split()
PERCENTILES = np.arange(101) / 100
NIST_SETS = "PiDigits Lottery Lew Mavro Michelso NumAcc1 NumAcc2 NumAcc3 NumAcc4".split()
WEIGHTED_STATS = "job.stages=stats input.weight=w stats.weighted=true"
WEIGHTED_QUANTILES = ("job.stages=quantiles input.weight=w quantiles.weighted=true "
                      "quantiles.method=inverted_cdf")
ALL_WEIGHTED = f"{WEIGHTED_STATS} {WEIGHTED_QUANTILES} job.stages=stats,quantiles"
BLOCK = 16384
LARGEST = np.finfo(float).max


def write_parts(columns, cuts=()):
    """Replaces the partitions, with a new one at each row in `cuts`."""
    for old in Path().glob("part*.h5"):
        old.unlink()
    for index, (begin, end) in enumerate(zip([0, *cuts], [*cuts, None])):
        jobs.write_table(f"part-{index}.h5", columns, slice(begin, end))


def at(probabilities):
    return "quantiles.probabilities=" + ",".join(repr(float(p)) for p in probabilities)


def by_column(results, path):
    return dict(zip(results[path.split("/")[0] + "/columns"], results[path]))


def present(values):
    return values[~np.isnan(values)]


def ordinary_columns(random, rows):
    normal = random.normal(size=rows)
    return {
        "normal": normal,
        "skewed": random.lognormal(0, 2, rows),
        "tenths": 0.1 * random.integers(-5, 30, rows),
        "gappy": np.where(random.random(rows) < 0.3, np.nan, 5 + random.normal(size=rows)),
        "sparse": np.where(random.random(rows) < 0.995, 0, normal),
        "rising": np.arange(rows) / 7,
    }


def awkward_columns(random, rows):
    normal = random.normal(size=rows)
    return ordinary_columns(random, rows) | {
        "offset": 1e9 + normal,
        "last_bits": 1 + random.integers(0, 300, rows) * 2.0**-52,
        "nested": 1 + random.random(rows) * 2.0 ** -random.integers(0, 50, rows),
        "wide": np.sign(normal) * 10 ** random.uniform(-322, 307, rows),
        "subnormal": random.integers(-99, 99, rows) * 5e-324,
        "constant": np.full(rows, 14.62),
        "empty": np.full(rows, np.nan),
    }


def numpy_quantiles(values, probabilities, method):
    if method == "closest_observation" and np.lib.NumpyVersion(np.__version__) < "2.0.1":
        # Older versions break ties towards the odd order statistic, against their definition.
        ordered = np.sort(present(values))
        orders = np.rint(len(ordered) * probabilities).astype(int)
        return ordered[np.maximum(orders - 1, 0)] if len(ordered) else probabilities * np.nan
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return np.nanquantile(values, probabilities, method=method)


def as_integers(values):
    """Python integers, and the fraction that 1 stands for."""
    ratios = [float(x).as_integer_ratio() for x in values]
    scale = max(below for _, below in ratios)
    return np.array([n * (scale // d) for n, d in ratios], dtype=object), Fraction(1, scale)


def weighted_quantiles(values, weights, probabilities):
    """As numpy.nanquantile with weights from version 2, but in exact sums."""
    kept = ~np.isnan(values) & (weights > 0)
    if not kept.any():
        return probabilities * np.nan
    order = np.argsort(values[kept])
    sums = np.cumsum(as_integers(weights[kept][order])[0])
    places = np.searchsorted((sums / sums[-1]).astype(float), probabilities)
    return values[kept][order][np.where(probabilities == 1, -1, places)]


def exact_figures(values, weights):
    (xs, x_unit), (ws, w_unit) = as_integers(values), as_integers(weights)
    total, centre = w_unit * ws.sum(), xs @ ws
    mean = x_unit * Fraction(centre, ws.sum())
    second, third, fourth = (x_unit**k * Fraction((xs * ws.sum() - centre) ** k @ ws,
                                                  ws.sum() ** (k + 1)) for k in (2, 3, 4))
    return {"weight": total, "mean": mean, "variance": second * total / (total - 1),
            "skewness": math.sqrt(third**2 / second**3) * (1 if third > 0 else -1),
            "kurtosis": fourth / second**2 - 3}


class Statistics(jobs.JobTest):
    def assert_as_scipy(self, results, name, values):
        x = present(values)
        expected = {
            "sum": math.fsum(x), "mean": math.fsum(x) / len(x), "min": x.min(), "max": x.max(),
            "variance": x.var(ddof=1), "std": x.std(ddof=1), "norm_l1": np.linalg.norm(x, 1),
            "norm_l2": np.linalg.norm(x), "skewness": scipy.stats.skew(x),
            "kurtosis": scipy.stats.kurtosis(x)}
        for figure, value in expected.items():
            assert_allclose(by_column(results, f"stats/{figure}")[name], value, 1e-12, 1e-13,
                            err_msg=f"the {figure} of {name}")

    def test_plain_figures_are_those_of_scipy(self):
        columns = ordinary_columns(self.random, BLOCK + 999)
        write_parts(columns)
        results = jobs.run("job.stages=stats")
        for name, values in columns.items():
            self.assert_as_scipy(results, name, values)

    def test_whole_weights_repeat_the_rows_and_zero_hides_them(self):
        columns = ordinary_columns(self.random, 2 * BLOCK + 999)
        weights = self.random.integers(0, 5, 2 * BLOCK + 999)
        weights[:3000] = 0
        hidden = self.random.choice([np.inf, -np.inf, 1e300, -1e-300], len(weights))
        columns |= {"masked": np.where(weights > 0, columns["normal"], hidden), "w": weights * 1.0}
        write_parts(columns, [7000])
        results = jobs.run(WEIGHTED_STATS, ranks=2)
        for name, values in columns.items():
            self.assert_as_scipy(results, name, np.repeat(values, weights))
            counted = values[weights > 0]
            for figure, value in {"weight": weights[~np.isnan(values)].sum(),
                                  "count": len(present(counted)), "zeros": np.sum(counted == 0),
                                  "missing": np.isnan(counted).sum()}.items():
                self.assertEqual(by_column(results, f"stats/{figure}")[name], value, figure)

    def test_weights_of_one_change_no_bit(self):
        write_parts(awkward_columns(self.random, 5000) | {"w": np.ones(5000)})
        weighted = jobs.run(WEIGHTED_STATS)
        assert_array_equal(weighted.pop("stats/weight"), weighted["stats/count"])
        self.assert_same_bits(weighted, jobs.run("job.stages=stats input.weight=w"))

    def test_offsets_and_uneven_weights_cost_no_digits(self):
        rows = 2200
        normal = self.random.normal(size=rows)
        columns = {"offset": 1e12 + normal, "huge": 1e130 * (9 + normal), "tiny": 1e-130 * normal,
                   "last_bits": 0.7 + self.random.integers(0, 9, rows) * 2.0**-53,
                   "first_far": np.r_[1e20, 3 + normal[1:]]}
        lone = np.where(np.arange(rows) == 1500, 0.7e30, 1.3e-30)
        for weights in self.random.random(rows), 10 ** self.random.uniform(-29, 29, rows), lone:
            write_parts(columns | {"w": weights})
            results = jobs.run(WEIGHTED_STATS)
            for name, values in columns.items():
                exact = exact_figures(values, weights)
                for figure, value in exact.items():
                    slack = {"mean": 1e-15 * math.sqrt(exact["variance"]), "skewness": 1e-13,
                             "kurtosis": 1e-13}.get(figure, 0)
                    assert_allclose(by_column(results, f"stats/{figure}")[name], float(value),
                                    1e-13, slack, err_msg=f"the {figure} of {name}")

    def test_weights_that_add_up_to_one_leave_no_variance_and_say_so(self):
        write_parts({"x": [1.0, 3, 5], "up": [1, np.inf, 2], "none": [np.nan, np.nan, 4],
                     "w": [0.25, 0.75, 0]})
        results = jobs.run(WEIGHTED_STATS)
        self.assertIn("add up to less than 2", results["log"])
        for figure, expected in {"weight": [1, 1, 0], "mean": [2.5, np.inf, np.nan],
                                 "variance": [np.nan] * 3, "max": [3, np.inf, np.nan]}.items():
            found = by_column(results, f"stats/{figure}")
            assert_array_equal([found["x"], found["up"], found["none"]], expected, figure)

    @unittest.skipUnless((jobs.DATA / "nist").is_dir(), "no public data; set SHARDFIT_TEST_DATA")
    def test_nist_sets_have_thirteen_digits(self):
        sets = {name: np.loadtxt(jobs.DATA / f"nist/{name}.dat", skiprows=60) for name in NIST_SETS}
        rows = max(map(len, sets.values()))
        write_parts({name: np.r_[x, [np.nan] * (rows - len(x))] for name, x in sets.items()})
        results = jobs.run("job.stages=stats")
        print("\n| Set | Mean | Deviation |\n| --- | ---: | ---: |")
        for name, values in sets.items():
            exact = exact_figures(values, [1] * len(values))
            mean, std = (Fraction(by_column(results, f"stats/{f}")[name]) for f in ("mean", "std"))
            errors = abs(mean / exact["mean"] - 1), abs(std**2 / exact["variance"] - 1) / 2
            digits = [f"{-math.log10(error):.1f}" if error else "exact" for error in errors]
            print(f"| {name} | {digits[0]} | {digits[1]} |")
            self.assertLess(max(errors), 1e-13, name)


class Quantiles(jobs.JobTest):
    def test_every_method_is_that_of_numpy_to_the_bit(self):
        rows = 3000
        columns = awkward_columns(self.random, rows)
        for count in 1, 2, 3, 4, 5, 8, 10, 25, 50, 100, 101:
            columns[f"n{count}"] = np.r_[self.random.normal(size=count), [np.nan] * (rows - count)]
        probabilities = np.r_[PERCENTILES, np.arange(17) / 16, self.random.random(20), 1 / 3,
                              1e-300, np.nextafter(1, 0)]
        write_parts(columns)
        for method in METHODS:
            results = jobs.run(f"job.stages=quantiles quantiles.method={method} "
                               + at(probabilities))
            for name, found in by_column(results, "quantiles/values").items():
                expected = numpy_quantiles(columns[name], probabilities, method)
                assert_array_equal(found, expected, f"{method} of {name}")
                self.assertFalse(np.any(np.diff(found[:len(PERCENTILES)]) < 0))

    def test_every_method_is_right_beside_infinities(self):
        """A far finite stand-in shows where a method gives the infinity any share."""
        columns = {"up": [4, 5, np.inf, np.nan, np.nan], "both": [-np.inf, 4, 5, np.inf, np.inf]}
        write_parts(columns)
        for method in METHODS:
            results = jobs.run(f"job.stages=quantiles quantiles.method={method} {at(PERCENTILES)}")
            for name, found in by_column(results, "quantiles/values").items():
                near = numpy_quantiles(np.clip(columns[name], -1e200, 1e200), PERCENTILES, method)
                assert_array_equal(found, np.where(abs(near) > 9, near * np.inf, near), method)

    def test_whole_weights_repeat_the_rows(self):
        columns = awkward_columns(self.random, BLOCK + 999)
        columns["w"] = weights = self.random.integers(0, 4, BLOCK + 999) * 1.0
        probabilities = np.r_[np.arange(65) / 64, self.random.random(30)]
        write_parts(columns, [5000])
        results = jobs.run(f"{WEIGHTED_QUANTILES} {at(probabilities)}", ranks=2)
        for name, found in by_column(results, "quantiles/values").items():
            repeated = np.repeat(columns[name], weights.astype(int))
            assert_array_equal(found, numpy_quantiles(repeated, probabilities, "inverted_cdf"))

    def test_any_weights_are_summed_exactly(self):
        rows = 2000
        columns = awkward_columns(self.random, rows)
        columns["ends"] = self.random.choice([-np.inf, -LARGEST, 0, LARGEST, np.inf], rows)
        for weights in (np.full(rows, 3.0), self.random.integers(0, 4, rows) / 10, np.zeros(rows),
                        self.random.random(rows), 10 ** self.random.uniform(-29, 29, rows)):
            columns["w"] = weights
            write_parts(columns)
            results = jobs.run(f"{WEIGHTED_QUANTILES} {at(PERCENTILES)}")
            for name, found in by_column(results, "quantiles/values").items():
                assert_array_equal(found, weighted_quantiles(columns[name], weights, PERCENTILES))

    def test_rows_of_no_weight_are_not_the_minimum(self):
        write_parts({"x": [0, 1, 2], "w": [0, 0, 1]})
        results = jobs.run(f"{WEIGHTED_QUANTILES} {at([0])}")
        self.assertEqual(by_column(results, "quantiles/values")["x"], 2)

    def test_ranks_go_on_together_when_only_one_can_keep_its_candidates(self):
        """One bucket holds all of the first rank's rows, and few of the other's."""
        rows = 7_000_000
        x = np.r_[1 + self.random.random(rows) / 200, 2 + self.random.random(rows - 1001)]
        write_parts({"x": x})
        results = jobs.run(f"job.stages=quantiles {at([0.25, 0.75] * 8)}", ranks=2,
                           SLURM_MEM_PER_NODE="500")  # too many for a sample, and none to spare
        assert_array_equal(results["quantiles/values"][0, :2], np.quantile(x, [0.25, 0.75]))
        self.assertEqual(results["log"].count("quantiles\n"), 3)

    def test_a_thousand_probabilities_on_a_thousand_columns(self):
        table, probabilities = self.random.normal(size=(1200, 1000)), np.arange(1000) / 999
        write_parts({"X": table})
        results = jobs.run(f"job.stages=quantiles {at(probabilities)}")
        assert_array_equal(results["quantiles/values"][::9],
                           np.quantile(table[:, ::9], probabilities, axis=0).T)


class Histograms(jobs.JobTest):
    def histograms(self, columns, settings="job.stages=quantiles", counted=slice(None)):
        write_parts(columns)
        results = jobs.run(settings)
        edges, counts = (by_column(results, f"quantiles/histogram/{part}")
                         for part in ("edges", "counts"))
        for name, values in columns.items():
            expected, _ = np.histogram(present(values[counted]), edges[name])
            assert_array_equal(counts[name], expected, name)
            self.assertEqual(counts[name].sum(), len(present(values[counted])))
        return edges, counts

    def test_counts_are_those_of_numpy_and_edges_follow_from_the_column_alone(self):
        rows = 5000
        columns = awkward_columns(self.random, rows) | {
            "beside_edges": np.nextafter(self.random.integers(-40, 40, rows) * 4.0,
                                         self.random.choice([-999, 999], rows)),
            "largest": self.random.choice([-np.inf, -LARGEST, 0, LARGEST, np.inf], rows),
            "infinite": self.random.choice([-np.inf, np.inf], rows)}
        edges, _ = self.histograms(columns)
        for name in "normal", "skewed", "nested":
            alone, _ = self.histograms({name: columns[name]}, f"job.stages=quantiles {at([1])}")
            assert_array_equal(alone[name], edges[name])

    def test_two_passes_suffice_where_the_edges_are_nearly_known_after_one(self):
        rows = 60000
        columns = {f"x{i}": self.random.normal(i % 3, 1.03 ** i, rows) for i in range(40)}
        columns["x0"][:300] = [np.nan, -np.inf, np.inf] * 100
        self.histograms(columns, f"job.stages=quantiles {at([0.5] * 16)}")  # which takes no sample
        phases = jobs.read()["run/phases/names"]
        self.assertEqual(sum(name.startswith("pass") for name in phases), 2)

    def test_outliers_and_infinities_leave_the_bulk_in_view(self):
        bulk = self.random.normal(size=5000)
        columns = {"plain": bulk, "offset": np.r_[0, 1e9 + bulk[1:]],
                   "outliers": np.r_[[-1e300, 1e15] * 20, bulk[40:]],
                   "infinities": np.r_[[np.inf, -np.inf] * 500, 1e300, bulk[1001:]],
                   "few": np.r_[1e9, np.linspace(0, 1, 40), [np.nan] * 4959]}
        _, counts = self.histograms(columns)
        for name, outside in {"plain": 0, "offset": 1, "outliers": 40, "infinities": 1001,
                              "few": 1}.items():
            self.assertEqual(counts[name][0] + counts[name][-1], outside, name)
            self.assertGreaterEqual(np.count_nonzero(counts[name]), 40, name)

    def test_rows_of_no_weight_are_left_out(self):
        weights = self.random.integers(0, 3, 5000) / 3
        columns = {"x": np.where(weights > 0, self.random.normal(size=5000), 1e9), "w": weights}
        _, counts = self.histograms(columns, WEIGHTED_QUANTILES, weights > 0)
        self.assertGreaterEqual(np.count_nonzero(counts["x"]), 40)


class Promises(jobs.JobTest):
    def table(self, rows):
        weights = self.random.lognormal(0, 3, rows) * (self.random.random(rows) < 0.9)
        return awkward_columns(self.random, rows) | {"w": weights}

    def test_any_cut_layout_and_kernel_set_gives_the_same_bits(self):
        rows = 2 * BLOCK + 777
        columns = self.table(rows)
        flags = Path("/proc/cpuinfo").read_text().split()
        layouts = (3, 1, "portable"), (1, 7, "avx2" if "avx2" in flags else "")
        for settings in "job.stages=stats,quantiles quantiles.method=hazen", ALL_WEIGHTED:
            write_parts(columns)
            expected = jobs.run(settings)
            for ranks, threads, kernels in layouts:
                write_parts(columns, np.sort(self.random.integers(0, rows, 4)))
                self.assert_same_bits(jobs.run(settings, ranks=ranks, threads=threads,
                                               SHARDFIT_KERNELS=kernels), expected)

    def test_a_stop_in_any_pass_changes_no_bit(self):
        """One rank folds the first block of each pass, and two ranks finish it."""
        columns = self.table(BLOCK + 777)
        write_parts({name: columns[name] for name in ("gappy", "nested", "w")})
        for settings in "job.stages=stats,quantiles", ALL_WEIGHTED:
            expected = jobs.run(settings)
            Path("results.h5").unlink()
            results = jobs.run_in_pieces(settings, [(1, 1), (2, 1)])
            halves, ends = (sum(share in activity for activity in results["resumed"])
                            for share in ("50%", "100%"))
            self.assertEqual(halves, ends)
            # A pass that was resumed takes no short cuts, so there are more of them.
            self.assertGreater(halves, expected["log"].count("quantiles\n"))
            self.assert_same_bits(results, expected)

    def test_weighted_statistics_of_separate_jobs_merge(self):
        columns = self.table(5000)
        columns["offset"][:2000] -= 1e9
        write_parts(columns, [2000])
        expected = jobs.run(WEIGHTED_STATS)
        for part in 0, 1:
            jobs.job(f"{WEIGHTED_STATS} input.files=part-{part}.h5 output.file={part}.h5")
        jobs.shardfit("merge", "0.h5", "1.h5", "-o", "merged.h5")
        merged = jobs.read("merged.h5")
        for path, values in expected.items():
            if path.count("/") == 1 and path.startswith("stats/") and path != "stats/columns":
                assert_allclose(merged[path], values, 1e-11, err_msg=path)


class Refusals(jobs.JobTest):
    def test_a_bad_weight_is_named_with_its_file_and_row(self):
        for weight, cause in (-1, "is -1"), (np.inf, "is inf"), (np.nan, "is missing"):
            write_parts({"x": [1, 2, 3, np.nan], "w": [1, 1, 1, weight]}, [2])
            for settings in WEIGHTED_STATS, WEIGHTED_QUANTILES:
                self.assert_refused(jobs.job(settings, status=2), "part-1.h5, column 'w', row 1 ",
                                    cause)

    def test_weighted_needs_a_weight_and_a_method_that_takes_one(self):
        write_parts({"x": [1], "w": [1]})
        for stage in "stats", "quantiles":
            log = jobs.job(f"job.stages={stage} {stage}.weighted=true", "check", status=2)
            self.assert_refused(log, f"[{stage}] weighted", "[input] weight")
        self.assert_refused(jobs.job(f"{WEIGHTED_QUANTILES} quantiles.method=hazen", status=2),
                            "'hazen'", "inverted_cdf")

    def test_too_many_quantiles(self):
        write_parts({"X": np.zeros((2, 1049))})
        self.assert_refused(jobs.job(f"job.stages=quantiles {at([0.5] * 1000)}", status=2),
                            "1000 of them on 1049 columns", "1048576")


if __name__ == "__main__":
    unittest.main()
