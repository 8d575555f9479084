"""Keys of every type make the groups that pandas makes, in its order."""
import unittest

import pandas as pd
from grouping import assert_like_pandas
from jobs import (DATA, SOURCE, JobTest, h5py, job, need_test_data, np, read, run, shardfit,
                  write_table)
from numpy.testing import assert_array_equal

ROWS = 40000
STATS = "job.stages=stats input.features=x "


class Keys(JobTest):
    def draw(self, values, rows=ROWS):
        return self.random.choice(np.asarray(values), rows)

    def keys_of(self, values):
        """Groups two rows of each of the sorted `values`, shuffled, and returns the results."""
        order = self.random.permutation(2 * len(values)) // 2
        write_table("part.h5", {"k": values[order], "x": order})
        results = run(STATS + "groups.by=k")
        assert_array_equal(results["groups/stats/sum"][:, 0], 2 * np.arange(len(values)))
        return results

    def test_each_type_alone_and_together(self):
        columns = {
            "text": self.draw(["b", "a", "", "ab", "B", "a long key 1", "a long key 0",
                               "a long k"]),
            "flag": self.draw([True, False]), "small": self.draw(np.arange(-3, 4, dtype=np.int8)),
            "sparse": self.draw(self.random.integers(-2**52, 2**52, 3000)),
            "real": self.draw([np.nan, -np.inf, -1e300, -0.0, 0.0, 5e-324, 0.3, 0.1 + 0.2, 2,
                               np.inf]),
            "single": self.draw(np.float32([0.1, 0.25, np.nan, 1e30])),
            "x": np.where(self.random.random(ROWS) < 0.1, np.nan, self.random.normal(size=ROWS))}
        write_table("part-0.h5", columns, slice(10))
        write_table("part-1.h5", columns, slice(10, None))
        for by in [*([name] for name in columns if name != "x"), ["real", "text"],
                   ["flag", "sparse"], ["text", "single", "small", "flag"]]:
            with self.subTest(by):
                assert_like_pandas(run(STATS + "groups.by=" + ",".join(by), threads=2), columns, by)

    def test_runs_of_keys_that_break_off_anywhere(self):
        """Grids with and without gaps. An axis may fall, have fractions or lack a key."""
        axes = np.repeat([3.0, np.nan, 1, 2], 2), 40 - np.arange(9) / 2, np.arange(700) / 4 - 20
        grid = dict(zip("tyz", (axis.ravel() for axis in np.meshgrid(*axes, indexing="ij"))))
        grid["x"] = self.random.normal(size=len(grid["t"]))
        for gaps in 0, 0.004:
            kept = self.random.random(len(grid["x"])) >= gaps
            columns = {name: values[kept] for name, values in grid.items()}
            columns["z"][self.random.random(kept.sum()) < gaps] += 0.125
            write_table("part.h5", columns)
            for by in ["t", "y", "z"], ["z", "y"]:
                with self.subTest(gaps=gaps, by=by):
                    results = run(STATS + "groups.by=" + ",".join(by), threads=2)
                    assert_like_pandas(results, columns, by)

    def test_keys_are_no_features_and_other_stages_see_the_whole_table(self):
        write_table("part.h5", {"k": [1, 1, 2], "x": [1.0, 2, 6], "name": ["a", "b", "a"]})
        results = run("job.stages=stats,quantiles groups.by=k groups.stages=stats")
        assert_array_equal(results["groups/stats/columns"], ["x"])
        assert_array_equal(results["quantiles/columns"], ["x"])
        assert_array_equal(results["level_counts/counts"], [2, 1])
        self.assertNotIn("stats/mean", results)
        self.assertEqual(results["groups/keys/k"].dtype, np.int64)

    def test_keys_alone_are_counted(self):
        write_table("part.h5", {"k": ["b", "a", "b"]})
        assert_array_equal(run("job.stages=stats groups.by=k")["groups/rows"], [1, 2])

    def test_integers_of_64_bits_stay_apart(self):
        signed = np.int64([-2**63 + 1, -2**60 - 1, -2**60, -1, 2**53, 2**53 + 1,
                           2**63 - 2, 2**63 - 1])
        assert_array_equal(self.keys_of(signed)["groups/keys/k"], signed, strict=True)
        unsigned = np.uint64([0, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 3, 2**64 - 1])
        assert_array_equal(self.keys_of(unsigned)["groups/keys/k"], unsigned.astype(str))

    def test_a_missing_key_among_large_integers_has_a_mask(self):
        write_table("part.h5", {"k": [-1, 2**60 + 1, 2**60 + 2, -1], "j": [0] * 4, "x": [1] * 4})
        for by in "k", "j,k":
            results = run(STATS + f"groups.by={by} input.missing=k:-1")
            assert_array_equal(results["groups/keys/k"][:2], [2**60 + 1, 2**60 + 2])
            assert_array_equal(results["groups/missing/k"], [0, 0, 1])
            assert_array_equal(results["groups/stats/count"][:, 0], [1, 1, 2])
            self.assertIn("2 rows have a missing key", results["log"])

    def test_derived_keys_under_a_filter(self):
        columns = {"name": self.draw(["p", "q", "r", ""]), "x": self.random.normal(size=ROWS)}
        write_table("part.h5", columns)
        results = run(STATS + 'columns.side=if(x>0,name,"left") columns.band=floor(2*x) '
                      "input.where=x<1.5 groups.by=side,band,name", threads=2)
        frame = pd.DataFrame(columns).query("x < 1.5")
        frame = frame.assign(side=frame.name.where(frame.x > 0, "left"), band=np.floor(2 * frame.x))
        assert_like_pandas(results, frame, ["side", "band", "name"])

    def test_one_text_in_two_spellings_and_one_fraction_in_two_widths(self):
        for number, (name, width) in enumerate([("Z\u00fcrich", "f4"), ("Zu\u0308rich", "f8")]):
            write_table(f"part-{number}.h5", {"name": np.array([name.encode()]), "x": [1.0],
                                              "dose": np.array([0.1], width)})
        assert_array_equal(run(STATS + "groups.by=name,dose")["groups/rows"], [2])

    def test_names_with_slashes(self):
        rows = np.array([(1, 2, 3, 4.0)], [("km/h", int), ("km", int), ("per/", int), ("x", float)])
        write_table("part.h5", {"table": rows})
        assert_array_equal(run(STATS + "groups.by=km/h")["groups/keys/km/h"], [1])
        self.forget()
        for by in "per/", "km/h,km":
            self.assert_refused(job(STATS + f"groups.by={by}", status=2), "cannot be a path")

    def test_times_keep_their_units(self):
        write_table("part.h5", {"time": [30.0, 0, 30], "x": [1, 2, 3]})
        with h5py.File("part.h5", "r+") as partition:
            partition["time"].attrs.update(units="days since 1900-01-01", calendar="360_day")
        results = run(STATS + "groups.by=time")
        assert_array_equal(results["groups/keys/time"], [0, 30])
        self.assertEqual((*results["groups/units"], *results["groups/calendars"]),
                         ("days since 1900-01-01", "360_day"))

    def test_more_texts_than_a_column_may_have_levels(self):
        keys = np.arange(2**20 + 1000).astype("S7")
        write_table("part.h5", {"k": np.concatenate([keys, keys[:5]])})
        results = run("job.stages=stats groups.by=k", threads=2)
        order = np.argsort(keys)
        assert_array_equal(results["groups/keys/k"].astype("S7"), keys[order])
        assert_array_equal(results["groups/rows"], 1 + (order < 5))

    def test_flights(self):
        need_test_data()
        path = DATA / "tables/flights.csv.gz"
        shardfit("import", path, "-o", "flights", "--partitions", 4)
        frame = pd.read_csv(path)
        shardfit("run", SOURCE / "configs/carriers.ini", threads=2)
        assert_like_pandas(read("carriers.h5"), frame, ["carrier", "month"])
        results = run("job.stages=stats input.files=flights input.features=arr_delay,distance "
                      "groups.by=tailnum,dest", ranks=2)
        assert_like_pandas(results, frame, ["tailnum", "dest"])

    def test_mistakes_are_refused(self):
        write_table("part.h5", {"key": [1, 2], "x": [1.0, 2], "y": [1.0, 2]})
        for settings, words in [
                ("job.stages=stats groups.by=kei", ["[groups] by", "'key'"]),
                ("job.stages=stats groups.stages=stats", ["needs keys"]),
                ("job.stages=trees input.target=y groups.by=key", ["has none of them"]),
                ("job.stages=stats,trees input.target=y groups.by=key groups.stages=trees",
                 ["names trees"]),
                ("job.stages=quantiles groups.by=key groups.stages=stats", ["[job] stages lacks"]),
                ("job.stages=stats groups.by=key groups.memory=100", ["500M"])]:
            with self.subTest(settings):
                self.assert_refused(job(settings, status=2), *words)


if __name__ == "__main__":
    unittest.main()
