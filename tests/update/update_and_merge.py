"""`update` and `merge` against one run over all the rows."""
import os
import shutil
import unittest
from pathlib import Path

from jobs import JobTest, job, np, read, run, run_in_pieces, shardfit, write_table
from numpy.testing import assert_allclose

JOB = ("job.stages=stats,covariance,linear input.target=y input.weight=w covariance.components=2 ")
PATH = JOB + "linear.ridge=0,1,100 "


class Online(JobTest):
    def table(self, rows):
        """Later rows bring new levels, one of which sorts first."""
        x = self.random.normal(size=(3, rows)) + [[0], [1e6], [-3]]
        level = self.random.integers(0, 2 + 3 * np.arange(rows) // rows)
        y = x[0] - 2 * x[2] + level + self.random.normal(size=rows)
        x[2, self.random.random(rows) < 0.005] = np.nan
        return {"a": x[0], "b": x[1], "c": x[2], "shade": np.array(list("mpaz"))[level],
                "w": self.random.uniform(0, 2, rows), "y": y}

    def write_parts(self, table, cuts, name="part"):
        for k, (begin, end) in enumerate(zip([0, *cuts], [*cuts, None])):
            write_table(f"{name}-{k}.h5", table, slice(begin, end))

    def assert_whole(self, results, table, settings):
        write_table("all.h5", table)
        Path("whole.h5").unlink(missing_ok=True)
        job(settings + "input.files=all.h5 output.file=whole.h5")
        self.assert_alike(results, read("whole.h5"), 1e-10, but=["linear/digits"])

    def assert_untouched(self, action):
        before = Path("results.h5").read_bytes(), os.stat("results.h5").st_ino
        log = action()
        self.assertEqual(before, (Path("results.h5").read_bytes(), os.stat("results.h5").st_ino))
        return log

    def separate_jobs(self, settings, count):
        for k in range(count):
            Path(f"result-{k}.h5").unlink(missing_ok=True)
            job(settings + f"input.files=part-{k}.h5 output.file=result-{k}.h5")
        return [f"result-{k}.h5" for k in range(count)]

    def test_any_split_merges_to_one_run(self):
        for count in 2, 3, 5:
            table = self.table(20000)
            self.write_parts(table,
                             sorted(self.random.choice(range(50, 20000, 50), count - 1, False)))
            parts = self.random.permutation(self.separate_jobs(PATH, count))
            shardfit("merge", *parts, "-o", f"merged-{count}.h5", ranks=count % 2 + 1)
            self.assert_whole(read(f"merged-{count}.h5"), table, PATH)

    def test_merging_in_any_order_gives_the_same_bits(self):
        self.write_parts(self.table(900), [200, 500])
        a, b, c = self.separate_jobs(JOB, 3)
        shardfit("merge", a, b, c, "-o", "flat.h5")
        shardfit("merge", c, a, "-o", "nested.h5")
        shardfit("merge", b, "nested.h5", "-o", "nested.h5")
        self.assert_same_bits(read("nested.h5"), read("flat.h5"))

    def test_updates_need_no_old_partition(self):
        table = self.table(3000)
        for k, rows in enumerate([slice(1000), slice(1000, 1001), slice(1001, None)]):
            write_table(f"part-{k}.h5", dict(reversed(table.items())) if k == 2 else table, rows)
            job(PATH, "update", ranks=1 + k)
            os.remove(f"part-{k}.h5")
        self.assert_whole(read(), table, PATH)
        self.assertEqual(list(read()["run/input/files"]), ["part-0.h5", "part-1.h5", "part-2.h5"])
        self.assertIn("nothing is new", job(PATH + "input.files=part-0.h5", "update"))
        self.assertFalse(list(Path().glob("results.h5.*")))

    def test_a_glob_or_folder_may_have_lost_all_its_partitions(self):
        for month, files in ("jan", "jan"), ("feb", "jan/*.h5,feb"):
            write_table(f"{month}/part.h5", self.table(50))
            job(JOB + f"input.files={files}", "update")
            os.remove(f"{month}/part.h5")
        self.assertEqual(read()["rows/training"], 100)
        os.rmdir("jan")
        self.assertIn("nothing is new", job(JOB + "input.files=jan,feb/,*/*.h5", "update", ranks=2))
        self.assert_refused(job(JOB + "input.files=fbe/*.h5", "update", status=2), "fbe/*.h5")

    def test_a_new_column_can_be_left_out(self):
        table = self.table(300)
        write_table("part-0.h5", table, slice(100))
        job(JOB, "update")
        self.assert_refused(job(JOB + "input.exclude=a", "update", status=2), "column a ")
        write_table("part-1.h5", {**table, "extra": table["a"]}, slice(100, 200))
        self.assert_refused(job(JOB, "update", status=2), "'extra'", "[input] features")
        job(JOB + "input.features=a,b,c,shade", "update")
        write_table("part-2.h5", {**table, "extra": table["a"]}, slice(200, None))
        swapped = JOB + "input.files=part-2.h5 input.features=extra,b,c,shade"
        self.assert_refused(job(swapped, "update", status=2), "now has extra")
        job(JOB + "input.files=part-2.h5 input.exclude=extra", "update")
        self.assert_whole(read(), table, JOB)
        os.remove("part-2.h5")
        self.assert_refused(job(JOB + "input.files=part-2.h5 input.exclude=a", "update", status=2),
                            "[input] exclude")

    def test_results_behind_a_link_stay_there_and_stay_private(self):
        write_table("part-0.h5", self.table(50))
        job(JOB + "output.file=store/kept.h5")
        os.chmod("store/kept.h5", 0o600)
        os.symlink("store/kept.h5", "results.h5")
        write_table("part-1.h5", self.table(50))
        job(JOB, "update")
        self.assertEqual(read("store/kept.h5")["rows/training"], 100)
        self.assertEqual(os.stat("results.h5").st_mode & 0o777, 0o600)
        self.assertEqual(os.listdir("store"), ["kept.h5"])

    def test_statistics_alone_take_in_new_levels(self):
        table = self.table(600)
        for k, rows in enumerate([slice(100), slice(100, None)]):
            write_table(f"part-{k}.h5", table, rows)
            job("job.stages=stats", "update")
        names, counts = np.unique(table["shade"], return_counts=True)
        self.assertEqual(list(read()["level_counts/names"]), list(names))
        self.assertEqual(list(read()["level_counts/counts"]), list(counts))
        self.assert_whole(read(), table, "job.stages=stats ")

    def test_no_partition_counts_twice(self):
        table = self.table(900)
        self.write_parts(table, [300, 600], "day")
        os.rename("day-0.h5", "part-0.h5")
        job(JOB, "update")
        self.assertIn("nothing is new", self.assert_untouched(lambda: job(JOB, "update")))
        os.utime("part-0.h5", (0, 0))
        self.assertIn("nothing is new", self.assert_untouched(lambda: job(JOB, "update")))
        shutil.copy("day-1.h5", "part-1.h5")
        os.rename("day-2.h5", "part-2.h5")
        self.assertIn("new: 2 of 3", job(JOB, "update"))
        os.rename("part-0.h5", "part-renamed.h5")
        self.assertIn("nothing is new", self.assert_untouched(lambda: job(JOB, "update")))
        self.assert_whole(read(), table, JOB)

    def test_a_run_finds_updated_results_finished(self):
        table = self.table(200)
        for k, rows in enumerate([slice(100), slice(100, None)]):
            write_table(f"part-{k}.h5", table, rows)
            if k:
                self.assert_refused(job(JOB, status=2), "part-1.h5 is new", "shardfit update")
            job(JOB, "update")
        os.utime("part-0.h5", (0, 0))
        self.assertIn("is finished", self.assert_untouched(lambda: job(JOB)))

    def test_results_with_rows_that_are_gone_are_never_replaced(self):
        self.write_parts(self.table(200), [100])
        run(JOB)
        os.remove("part-0.h5")
        for options in [], ["--fresh"]:
            log = self.assert_untouched(lambda: job(JOB, options=options, status=2))
            self.assert_refused(log, "part-0.h5, which is gone", "shardfit update")

    def test_a_partition_has_moved_only_if_another_has_its_rows(self):
        settings = JOB + "input.files=*/part.h5 "
        write_table("monday/part.h5", self.table(100))
        run(settings + "validation.where=a>1")
        os.rename("monday", "moved")
        job(settings + "input.exclude=b", options=["--fresh"], ranks=2)
        shutil.rmtree("moved")
        write_table("tuesday/part.h5", self.table(100))
        log = self.assert_untouched(lambda: job(settings, options=["--fresh"], status=2))
        self.assert_refused(log, "moved/part.h5, which is gone")

    def test_the_ridge_is_chosen_afresh_and_added_once(self):
        table = self.table(400)
        self.write_parts(table, [200])
        job(JOB + "input.files=part-0.h5 linear.ridge=500", "update")
        job(JOB + "linear.ridge=50", "update")
        self.assert_whole(read(), table, JOB + "linear.ridge=50 ")
        job(JOB, "update")
        self.assert_whole(read(), table, JOB)

    def test_an_update_survives_stops(self):
        table = self.table(60000)
        self.write_parts(table, [5000])
        job(JOB + "input.files=part-0.h5", "update")
        shutil.copy("results.h5", "first.h5")
        pieces = run_in_pieces(JOB, [(1, 1), (2, 1)], "update")
        self.assertGreaterEqual(len(pieces["resumed"]), 3)
        shutil.copy("first.h5", "results.h5")
        job(JOB, "update")
        self.assert_same_bits(pieces, read())
        self.assertFalse(list(Path().glob("results.h5.*")))

    def test_a_stopped_update_takes_in_what_has_arrived_since(self):
        table = self.table(60000)
        self.write_parts(table, [5000, 50000])
        job(JOB + "input.files=part-0.h5", "update")
        job(JOB + "input.files=part-1.h5", "update", ["--time-limit", "0.001s"], status=75)
        self.assertIn("starting this update again", job(JOB, "update"))
        self.assert_whole(read(), table, JOB)

    def test_digits_are_stored_and_too_few_are_refused(self):
        table = self.table(400)
        for closeness in 1e-3, 1e-7:
            table["near"] = table["a"] + closeness * self.random.normal(size=400)
            self.write_parts(table, [200])
            exact = run(JOB)
            run(JOB + "input.files=part-0.h5")
            if closeness == 1e-3:
                job(JOB, "update")
                digits = read()["linear/digits"]
                self.assertTrue(6 < digits < 11 < exact["linear/digits"])
                slopes = exact["linear/coefficients"]
                assert_allclose(read()["linear/coefficients"], slopes, 0,
                                10**-digits * np.abs(slopes).max())
        self.assert_refused(self.assert_untouched(lambda: job(JOB, "update", status=2)),
                            "digits", "nearly depends", "ridge")
        job(JOB + "linear.ridge=1", "update")

    def test_an_error_that_is_lost_in_rounding_is_refused(self):
        table, settings = self.table(200), JOB + "linear.intercept=false input.exclude=b "
        self.write_parts({**table, "y": table["y"] + 1.7e9}, [100])
        job(settings + "input.files=part-0.h5", "update")
        self.assert_refused(job(settings, "update", status=2), "'y' lies far from zero")

    def test_what_cannot_be_updated_is_refused(self):
        table = self.table(300)
        self.write_parts(table, [100])
        run(JOB + "input.files=part-0.h5")

        def refused(settings, *parts):
            log = self.assert_untouched(lambda: job(JOB + settings, "update", status=2))
            self.assert_refused(log, *parts)

        refused("job.stages=stats,quantiles", "quantiles cannot")
        refused("job.stages=trees", "trees cannot")
        refused("validation.fraction=0.1", "[validation] needs the old rows")
        refused("linear.incomplete=mean", "incomplete = mean needs the old rows")
        refused("linear.intercept=false", "[linear] intercept was 'true'")
        write_table("other.h5", {**table, "d": table["a"]})
        refused("input.files=other.h5", "results.h5 cannot be updated", " d ")
        write_table("other.h5", {**table, "a": np.full(300, np.inf)})
        refused("input.files=other.h5", "other.h5, column 'a', row 0")
        write_table("part-0.h5", table, slice(1, 101))
        refused("", "part-0.h5 has other rows")
        refused(f"input.files={Path('part-0.h5').resolve()}", "part-0.h5 has other rows")
        run("job.stages=stats,quantiles")
        refused("job.stages=stats", "results.h5 cannot be updated", "quantiles")

    def test_what_cannot_be_merged_is_refused(self):
        table = self.table(300)
        self.write_parts(table, [100, 200])
        a, b, c = self.separate_jobs(JOB, 3)
        shutil.copy(c, "results.h5")

        def refused(files, *parts):
            log = self.assert_untouched(lambda: shardfit("merge", *files, "-o", "results.h5",
                                                         status=2))
            self.assert_refused(log, *parts)

        def other(settings):
            job(JOB + "input.files=part-1.h5 output.file=other.h5 " + settings, options=["--fresh"])
            return [a, c, "other.h5"]

        refused([a, c, a], "part-0.h5", "twice")
        refused([a, b], "results.h5 holds the rows of part-2.h5")
        refused([a, "part-1.h5"], "part-1.h5 is not a shardfit results file")
        refused(other("input.exclude=a"), "other.h5", "[input] exclude")
        refused(other("job.stages=trees"), "other.h5", "trees cannot")
        refused(other("linear.ridge=1"), "other.h5", "[linear] ridge", "--set")
        shardfit("merge", a, c, "other.h5", "-o", "ridged.h5", "--set", "linear.ridge=2")
        self.assert_whole(read("ridged.h5"), table, JOB + "linear.ridge=2 ")
        write_table("part-1.h5", {**table, "a": table["shade"]})
        refused(other(""), "other.h5", "a (number)", "a (text)")


if __name__ == "__main__":
    unittest.main()
