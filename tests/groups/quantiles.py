"""/groups/quantiles against ungrouped jobs, NumPy and pandas, on every layout and through stops."""
import os
import signal
import subprocess
import time
import unittest
from pathlib import Path

import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

import jobs
from grouping import assert_keys
from jobs import DATA, JobTest, np, run, write_table

METHODS = """inverted_cdf averaged_inverted_cdf closest_observation interpolated_inverted_cdf hazen
    weibull linear median_unbiased normal_unbiased lower higher midpoint nearest""".split()
SHARES = "quantiles.probabilities=0.5,0,0.07,0.25,1,0.999,0.5 "
PLAIN = "job.stages=quantiles input.id=k " + SHARES
GROUPED = "job.stages=quantiles groups.by=k " + SHARES
WEIGHTED = "input.weight=w quantiles.weighted=true quantiles.method=inverted_cdf "
TIGHT = "groups.memory=200kB "  # several windows, and groups of over 512 rows are narrowed


def awkward_table(random, sizes):
    k = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    rows, normal = len(k), random.normal(size=len(k))
    return {"k": k, "normal": normal, "far": 1e9 * k + random.random(rows),
            "tenths": 0.1 * random.integers(-5, 30, rows),
            "wild": random.choice([-1, 1], rows) * 10 ** random.uniform(-310, 308, rows),
            "last_bits": 1 + random.integers(0, 300, rows) * 2.0**-52,
            "odd": random.choice([-np.inf, -0.0, 0, 1, np.inf, np.nan], rows),
            "gappy": np.where((random.random(rows) < 0.3) | (k % 3 == 1), np.nan, normal)}


def values(results):
    return results["groups/quantiles/values"]


def checkpoints():
    return set(Path().glob("results.h5.ckpt/checkpoint-*.h5"))


class GroupedQuantiles(JobTest):
    def assert_like_ungrouped(self, table, settings, *variants):
        """One ungrouped job serves all groups: each has its own columns, missing in other rows."""
        names = [name for name in table if name != "k"]
        keys = np.unique(table["k"])
        apart = {f"{name}{key}": np.where(table["k"] == key, table[name], np.nan)
                 for key in keys for name in names}
        write_table("part.h5", {"k": table["k"], **apart, "w": table.get("w", table["k"])})
        expected = run(PLAIN + settings)["quantiles/values"][:-1].reshape(len(keys), len(names), -1)
        write_table("part.h5", table)
        for variant in variants:
            self.assertEqual(values(run(GROUPED + settings + variant)).tobytes(),
                             expected.tobytes(), settings + variant)

    def test_all_methods_have_the_bits_of_ungrouped_jobs(self):
        table = awkward_table(self.random, [1, 2, 3, 8, 9, 100, 900, 1500, 3001])
        for method in METHODS:
            self.assert_like_ungrouped(table, f"quantiles.method={method} ", "",
                                       "groups.memory=10kB")

    def test_weights_have_the_bits_of_ungrouped_jobs(self):
        table = awkward_table(self.random, [1, 2, 4, 10, 100, 200, 1000, 4000])
        rows = len(table["k"])
        for weights in [self.random.integers(0, 3, rows), np.full(rows, 0.1),
                        self.random.random(rows) * (table["k"] != 6) * (table["k"] != 2),
                        10 ** self.random.uniform(-30, 30, rows)]:
            self.assert_like_ungrouped(table | {"w": weights}, WEIGHTED, "", "groups.memory=10kB")

    def test_a_thousand_probabilities(self):
        table = awkward_table(self.random, [5, 700, 70000])
        table = {name: table[name] for name in ("k", "normal", "tenths")}
        shares = ",".join(map(str, self.random.random(1000)))
        self.assert_like_ungrouped(table, f"quantiles.probabilities={shares} ", "")

    def test_skewed_and_sorted_keys_on_every_layout(self):
        rows = 150000
        k = np.where(self.random.random(rows) < 0.6, 7, self.random.zipf(1.3, rows) % 20000)
        table = {"k": k, "x": self.random.lognormal(0, 3, rows), "w": self.random.random(rows)}
        expected = pd.DataFrame(table).groupby("k").quantile([0.5, 0, 0.07, 0.25, 1, 0.999, 0.5])
        write_table("part.h5", table)
        plain, weighted = run(GROUPED), run(GROUPED + WEIGHTED)
        assert_allclose(values(plain)[:, 0].ravel(), expected.x, 1e-12)
        write_table("part.h5", {name: column[k.argsort()] for name, column in table.items()})
        for ranks, threads in (1, 3), (2, 2), (3, 1), (4, 1), (5, 1):
            memory = "" if ranks % 2 else TIGHT
            how = {"ranks": ranks, "threads": threads}
            self.assert_same_bits(run(GROUPED + memory, **how), plain)
            self.assert_same_bits(run(GROUPED + WEIGHTED + memory, **how), weighted)

    def test_one_group_and_a_group_for_each_row(self):
        x = self.random.normal(size=50000)
        write_table("part.h5", {"k": np.zeros(len(x)), "x": x})
        assert_array_equal(values(run(GROUPED, ranks=3))[0, 0],
                           np.quantile(x, [0.5, 0, 0.07, 0.25, 1, 0.999, 0.5]))
        write_table("part.h5", {"k": -np.arange(len(x)), "x": x})
        assert_array_equal(values(run(GROUPED + "groups.memory=1MB", ranks=2))[:, 0, 3], x[::-1])

    def test_text_columns_have_no_quantiles(self):
        write_table("part.h5", {"k": [1, 2], "town": ["Bern", "Oslo"]})
        self.assertNotIn("groups/quantiles/values", run(GROUPED))

    def write_mixed_sizes(self):
        table = awkward_table(self.random, [40000, 3000, 2500] + [30] * 800)
        write_table("part.h5", {"k": table["k"], "wild": table["wild"], "far": table["far"],
                                "w": self.random.random(len(table["k"]))})

    def test_a_stop_at_every_safe_point(self):
        self.write_mixed_sizes()
        for settings in GROUPED, GROUPED + WEIGHTED:
            expected = run(settings)
            self.forget()
            pieces = jobs.run_in_pieces(settings + "groups.memory=300kB",
                                        [(1, 1), (2, 1), (1, 1), (1, 2), (3, 1)])
            self.assertGreater(sum("quantiles" in line for line in pieces["resumed"]), 5)
            self.assert_same_bits(pieces, expected)

    def test_the_memory_may_change_between_attempts(self):
        self.write_mixed_sizes()
        expected = run(GROUPED)
        for before, after in ("1GB", "100kB"), ("100kB", "1GB"):
            self.forget()
            log = ""
            while "reading for groups/quantiles:" not in log:  # the one before stopped within it
                log = jobs.job(f"{GROUPED} groups.memory={before}", "run",
                               ["--time-limit", "0.001s"], status=75)
            jobs.job(f"{GROUPED} groups.memory={after}", ranks=2)
            self.assert_same_bits(jobs.read(), expected)

    def test_a_kill_after_any_checkpoint(self):
        self.write_mixed_sizes()
        settings = GROUPED + WEIGHTED + "groups.memory=300kB checkpoint.interval=0"
        expected = run(settings)
        self.forget()
        command = [os.environ["SHARDFIT"], "run", "job.ini",
                   *(word for setting in settings.split() for word in ("--set", setting))]
        kills = 0
        while not Path("results.h5").exists():
            known = checkpoints()
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as job:
                while job.poll() is None and checkpoints() <= known:
                    time.sleep(0.001)
                job.kill()
            self.assertIn(job.returncode, (0, -signal.SIGKILL))
            kills += job.returncode != 0
        self.assertGreater(kills, 0)
        self.assert_same_bits(jobs.read(), expected)

    def test_update_refuses_them(self):
        write_table("part.h5", {"k": [1, 2], "x": [3, 4]})
        self.assert_refused(jobs.job(GROUPED, "update", status=2), "needs all rows at once")

    @unittest.skipUnless(DATA.is_dir(), "no public test data")
    def test_flights(self):
        path, columns = DATA / "tables/flights.csv.gz", ["dep_delay", "arr_delay", "distance"]
        jobs.shardfit("import", path, "-o", "flights", threads=2)
        flights = pd.read_csv(path, usecols=[*columns, "carrier", "month", "tailnum"])
        for by in ["carrier"], ["carrier", "month"], ["tailnum"]:
            results = run(f"job.stages=quantiles input.files=flights groups.by={','.join(by)} "
                          f"input.features={','.join(columns)}", threads=2)
            grouped = flights.groupby(by, dropna=False)
            assert_keys(results, grouped)
            for index, share in enumerate(results["groups/quantiles/probabilities"]):
                assert_allclose(values(results)[:, :, index], grouped[columns].quantile(share),
                                1e-12, 1e-12)


if __name__ == "__main__":
    unittest.main()
