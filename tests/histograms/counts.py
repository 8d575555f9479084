"""/histograms against NumPy's histogramdd and exact sums, on every layout and through restarts."""
import math
import unittest
from pathlib import Path

import h5py
import pandas as pd

import jobs
from jobs import JobTest, np, read, shardfit, write_table

ROWS = 70000
TOWNS = ["Bern", "Oslo", "Quito", "Riga", "Århus", ""]
MIXED = {"line": "regular(x, 30, -2, 2.5)", "towns": "levels(town)",
         "map": "regular(x, 7, -1, 1), log(p, 9, 0.1, 100), levels(town)",
         "six": "edges(x, -1, 0, 2), levels(n), levels(flag), log(p, 2, 1, 9), levels(town), "
                "regular(n, 2, 0, 4)"}


def mixed_table(random, rows=ROWS):
    """New levels and new sizes of weights keep coming as the rows go on."""
    progress = np.arange(rows) / rows
    return {"x": np.where(random.random(rows) < 0.05, np.nan, random.normal(size=rows)),
            "p": random.lognormal(1, 2, rows), "flag": random.random(rows) < 0.3,
            "n": 5 - (random.random(rows) * progress * 12).astype(np.int16),
            "town": np.char.encode(np.array(TOWNS)[-1 - (random.random(rows) * progress * 6)
                                                   .astype(int)], "utf-8"),
            "w": random.normal(size=rows) * 10 ** (40 * (progress - 0.5) * random.random(rows))}


def write_job(histograms, more=""):
    lines = "".join(f"{name} = {axes}\n" for name, axes in histograms.items())
    Path("h.ini").write_text("[job]\nstages = histograms\n[output]\nfile = results.h5\n"
                             f"[histograms]\n{lines}[input]\nfiles = part*.h5\n{more}")


def run(histograms, more="", *options, **how):
    Path("results.h5").unlink(missing_ok=True)
    write_job(histograms, more)
    log = shardfit("run", "h.ini", *options, **how)
    return {**read(), "log": log}


def coordinates(results, name, table):
    """For histogramdd: the rows as numbers, with NaN for a missing value, and the edges."""
    sample, edges = [], []
    for axis, column in enumerate(results[f"histograms/{name}/columns"]):
        values = np.asarray(table[column])
        if f"histograms/{name}/edges_{axis}" in results:
            sample.append(values.astype(float))
            edges.append(np.r_[-np.inf, results[f"histograms/{name}/edges_{axis}"], np.inf])
            continue
        values = pd.Series(np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values)
        codes, levels = pd.factorize(values.where(values != ""), sort=True)
        np.testing.assert_array_equal(results[f"histograms/{name}/levels_{axis}"], levels)
        sample.append(np.where(codes < 0, np.nan, codes))
        edges.append(np.arange(len(levels) + 1))
    return np.column_stack(sample), edges


class Histograms(JobTest):
    def assert_right(self, results, names, table, weights=None):
        for name in names:
            sample, edges = coordinates(results, name, table)
            known = ~np.isnan(sample).any(axis=1)
            counts = np.histogramdd(sample[known], edges)[0].astype(np.int64)
            np.testing.assert_array_equal(results[f"histograms/{name}/counts"], counts, name,
                                          strict=True)
            self.assertEqual(results[f"histograms/{name}/missing"], (~known).sum())
            self.assertEqual(f"histograms/{name}/sum_weights" in results, weights is not None)
            if weights is None:
                continue
            cells = np.ravel_multi_index([np.searchsorted(e[1:-1], x, "right") for e, x in
                                          zip(edges, sample[known].T)], counts.shape)
            for path, terms in ("sum_weights", weights), ("sum_squared_weights", weights**2):
                sums = pd.Series(terms[known]).groupby(cells).agg(math.fsum)
                np.testing.assert_array_max_ulp(results[f"histograms/{name}/{path}"].ravel(),
                                                sums.reindex(range(counts.size), fill_value=0))

    def test_values_on_and_beside_every_edge(self):
        axes = {"tenths": "regular(x, 10, 0, 1)", "odd": "regular(x, 997, -0.3, 1e5)",
                "far": "regular(x, 300, 1e9, 1000000000.01)", "one": "regular(x, 1, -0, 5)",
                "tight": "regular(x, 64, 1, 1.00000000000003)",
                "huge": "regular(x, 7, -8e307, 8e307)",
                "tiny": "regular(x, 5, 0, 1e-320)", "decades": "log(x, 24, 1e-12, 1e12)",
                "wide": "log(x, 333, 1e-300, 1e300)", "ages": "edges(x, 0, 18, 65, 120)",
                "pair": "edges(x, -1e-9, +3)"}
        write_table("part.h5", {"x": [0.0]})
        first = run(axes)
        np.testing.assert_array_equal(first["histograms/odd/edges_0"], np.linspace(-0.3, 1e5, 998))
        np.testing.assert_array_equal(first["histograms/decades/edges_0"],
                                      [float(f"1e{power}") for power in range(-12, 13)])
        np.testing.assert_allclose(first["histograms/wide/edges_0"],
                                   np.geomspace(1e-300, 1e300, 334), 1e-12)
        edges = np.concatenate([first[f"histograms/{name}/edges_0"] for name in axes])
        table = {"x": np.r_[edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf),
                            -0.0, np.nan, np.inf, -np.inf, 1.7e308, -1.7e308]}
        write_table("part.h5", table)
        self.assert_right(run(axes), axes, table)

    def test_infinite_edges(self):
        write_table("part.h5", {"x": [-np.inf, -1, 0, 1e308, np.inf]})
        counts = run({"all": "edges(x, -inf, 0, inf)"})["histograms/all/counts"]
        self.assertEqual(counts.tolist(), [0, 2, 2, 1])

    def test_every_layout_gives_the_exact_sums(self):
        table = mixed_table(self.random)
        write_table("part.h5", table)
        self.assert_right(run(MIXED, threads=2), MIXED, table)
        expected = run(MIXED, "weight = w")
        self.assert_right(expected, MIXED, table, table["w"])
        self.assertIn(f"{np.isnan(table['x']).sum()} rows", expected["log"])
        Path("part.h5").unlink()
        for index, rows in enumerate([slice(0), slice(10), slice(10, 33333), slice(33333, None)]):
            write_table(f"part-{index}.h5", table, rows)
        for ranks, threads in (1, 3), (2, 2), (3, 1), (4, 1), (5, 1):
            self.assert_same_bits(run(MIXED, "weight = w", ranks=ranks, threads=threads), expected)

    def test_every_kernel_set_carries_the_digits_of_a_crowded_cell(self):
        full = 1 - 2.0**-53
        table = {"x": np.where(np.arange(ROWS) % 9 == 0, np.nan, np.arange(ROWS) % 2),
                 "w": np.where(np.arange(ROWS) % 2, full, -full / 2**11)}
        write_table("part.h5", table)
        axes = {"h": "regular(x, 2, 0, 2)"}
        expected = run(axes, "weight = w")
        self.assert_right(expected, axes, table, table["w"])
        for kernels in "portable", "avx2", "avx512":
            Path("results.h5").unlink(missing_ok=True)
            if "wrote" in shardfit("run", "h.ini", status=None, SHARDFIT_KERNELS=kernels):
                self.assert_same_bits(read(), expected)
            else:  # this processor lacks them
                self.assertNotEqual(kernels, "portable")

    def test_weights_out_of_range_are_refused(self):
        write_job({"h": "levels(x)"}, "weight = w")
        for weight in np.nan, -np.inf, 2e30, -1e-31, 5e-324:
            write_table("part.h5", {"x": [1, 2, 3], "w": [0, weight, -1]})
            self.assert_refused(shardfit("run", "h.ini", status=2), "column 'w', row 1")

    def test_weights_cancel_exactly_and_zeros_are_counted(self):
        write_table("part.h5", {"x": [0, 0, 0, 1, 1, 1], "w": [1e30, 1e-30, -1e30, 0, 0, 0]})
        results = run({"h": "levels(x)"}, "weight = w")
        self.assertEqual(results["histograms/h/sum_weights"].tolist(), [1e-30, 0])
        self.assertEqual(results["histograms/h/counts"].tolist(), [3, 3])

    def test_a_stopped_job_resumes_on_any_layout(self):
        write_table("part.h5", mixed_table(self.random, 2 * ROWS))
        expected = run(MIXED, "weight = w")
        self.forget()
        settings = " ".join(f"histograms.{name}={axes.replace(' ', '')}"
                            for name, axes in MIXED.items())
        pieces = jobs.run_in_pieces(f"job.stages=histograms input.weight=w {settings}",
                                    [(1, 1), (2, 1), (1, 2), (3, 1)])
        self.assertGreater(len(pieces["resumed"]), 2)
        self.assert_same_bits(pieces, expected)

    def test_updates_and_merges_bring_new_levels(self):
        table = mixed_table(self.random, 3000)
        write_job(MIXED, "weight = w")
        for index, rows in enumerate([slice(20), slice(20, 900), slice(900, None)]):
            write_table(f"part-{index}.h5", table, rows)
            shardfit("update", "h.ini", ranks=index + 1)
            shardfit("run", "h.ini", "--set", f"input.files=part-{index}.h5",
                     "--set", f"output.file={index}.h5")
        updated = read()
        self.assertNotIn("histograms/towns/levels_0", read("0.h5"))
        shardfit("merge", "2.h5", "0.h5", "1.h5", "-o", "merged.h5", ranks=2)
        self.assert_same_bits(read("merged.h5"), updated)

        write_job(dict(reversed(MIXED.items())) | {"line": "Regular(`x`,3e1,-2.0,2.5)"}, "weight=w")
        self.assertIn("nothing is new", shardfit("update", "h.ini"))
        for change, message in [("line=regular(x,31,-2,2.5)", "had 'line=regular(x, 30, -2, 2.5)'"),
                                ("line=", "is gone"), ("more=levels(n)", "is new")]:
            self.assert_refused(shardfit("update", "h.ini", "--set", f"histograms.{change}",
                                         status=2), message)
        self.assert_same_bits(run(MIXED, "weight = w"), updated)

    def test_axes_beside_other_stages(self):
        table = mixed_table(self.random, 5000)
        write_table("part.h5", table)
        axes = {"h": "regular(root, 5, 0, 3), levels(size), levels(town)", "n": "edges(n, 0, 2, 4)",
                "x": "regular(x, 4, -1, 1), levels(flag)"}
        results = run(axes, "features = x, n\ncategorical = n\ntarget = p\nwhere = p < 50\n"
                      '[columns]\nroot = sqrt(p)\nsize = if(p > 3, "large", "small")\n',
                      "--set", "job.stages=histograms,stats,linear", threads=2)
        table |= {"root": np.sqrt(table["p"]), "size": np.where(table["p"] > 3, "large", "small")}
        self.assert_right(results, axes, {name: values[table["p"] < 50]
                                          for name, values in table.items()})
        self.assertEqual(list(results["stats/columns"]), ["x", "p"])

    def test_only_the_axes_are_read(self):
        write_table("part.h5", {"x": [1, 2], "unreadable": np.array([1j, 2j])})
        self.assertEqual(run({"h": "levels(x)"})["histograms/h/counts"].tolist(), [1, 1])

    def test_threads_share_a_large_histogram(self):
        table = dict(zip("xyw", self.random.random((3, ROWS))))
        write_table("part.h5", table)
        axes = {"h": "regular(x, 1000, 0, 1), regular(y, 1500, 0, 1)"}
        self.assert_right(run(axes, "weight = w", threads=4), axes, table, table["w"])

    def test_a_definition_may_take_several_lines(self):
        write_table("part.h5", {"a b": [1, 2]})
        results = run({"Größe 1": "edges(\n  `a b`, 0,\n  2\n  3)\n  levels(`a b`), ; remark"})
        self.assertEqual(results["histograms/Größe 1/counts"].tolist(),
                         [[0, 0], [1, 0], [0, 1], [0, 0]])

    def test_mistakes_are_refused_before_any_work(self):
        write_table("part.h5", mixed_table(self.random, 10))
        for axes, message in [
                ("", "an axis is regular("), ("bins(x, 3)", "an axis is regular("),
                ("regular(x, 3)", "write this axis as"), ("levels(n, 3)", "write this axis as"),
                ("edges(x, 1)", "write this axis as"), ("regular(x, 2.5, 0, 1)", "whole number"),
                ("regular(x, 0, 0, 1)", "whole number"), ("regular(x, 3, 1, 1)", "LOW is below"),
                ("regular(x, 3, 0, inf)", "finite"), ("log(x, 3, 0, 1)", "above 0"),
                ("edges(x, 1, 3, 2)", "2 follows 3"), ("edges(x, 1, nan)", "a number must"),
                ("regular(x, 99, 1, 1.000000000000001)", "too narrow"),
                ("regular(x + 1, 3, 0, 1)", "under [columns]"), ("edges(x, 1, 2", "bracket"),
                ("edges(x, 2020-01-01, 2021-01-01)", "for dates"),
                ("levels(n) levels(n)", "comma between"), ("levels(n), " * 7, "at most 6 axes"),
                ("levels(twon)", "the nearest is 'town'"),
                ("edges(town, 1, 2)", "other than levels()"),
                ("regular(x, 1000, 0, 1), " * 6, "134217728 cells")]:
            write_job({"h": axes})
            self.assert_refused(shardfit("check", "h.ini", status=2), message)
        write_job({"a/b": "levels(n)"})
        self.assert_refused(shardfit("check", "h.ini", status=2), "without /")
        write_job({})
        self.assert_refused(shardfit("check", "h.ini", status=2), "defines none")

    def test_too_many_levels_are_refused(self):
        write_table("part.h5", {"n": np.arange(ROWS) % 3000})
        write_job({"h": "levels(n), levels(n), levels(n)"})
        for ranks in 1, 2:
            self.assert_refused(shardfit("run", "h.ini", status=2, ranks=ranks), "134217728 cells")

    def test_edited_sums_are_refused(self):
        write_table("part.h5", mixed_table(self.random, 100))
        write_job(MIXED, "weight = w")
        shardfit("run", "h.ini")
        with h5py.File("results.h5", "r+") as file:
            file["run/mergeable/histograms/cells/map/spans"][1] = 1000
        shardfit("merge", "results.h5", "-o", "merged.h5", status=2)

    def test_other_stages_refuse_negative_weights_and_name_the_remedy(self):
        write_table("part.h5", {"x": [1, 2, 3], "y": [1, 3, 2], "w": [1, -1, 2]})
        quantiles = "job.stages=quantiles quantiles.weighted=true quantiles.method=inverted_cdf"
        for settings in ["job.stages=stats stats.weighted=true", "job.stages=linear", quantiles,
                         "job.stages=trees", "job.stages=trees input.signed_weights=true",
                         f"{quantiles} input.signed_weights=true"]:
            self.assert_refused(jobs.job(f"input.weight=w input.target=y {settings}", status=2),
                                "abs(w)")


if __name__ == "__main__":
    unittest.main()
