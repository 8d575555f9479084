"""Grouped results have the same bits on every layout, after any stop, and within any memory; and
they can be updated and merged."""
import os
import subprocess
import unittest
from pathlib import Path

from grouping import assert_like_pandas
from jobs import JobTest, h5py, job, np, read, run, run_in_pieces, shardfit, write_table
from numpy.testing import assert_array_equal

ROWS = 150000
STATS = "job.stages=stats input.features=x,y,z "
WEIGHTED = "input.weight=w stats.weighted=true "
LAYOUTS = [(1, 2), (2, 1), (3, 2), (4, 1), (5, 1)]


class Groups(JobTest):
    """Few groups are replicated on every thread, many go to their owners, and skewed ones do both.
    Among many, the rows of some are held, and others have sums. Some need a second pass for y."""

    def setUp(self):
        super().setUp()
        many, sparse = self.random.integers(0, 60000, ROWS), self.random.integers(0, 2**40, ROWS)
        many[::2] %= 3000
        self.columns = {
            "few": np.array(["", "a", "b", "c"])[many % 4], "many": many,
            "sorted": np.sort(many) / 8,
            "skewed": np.where(self.random.random(ROWS) < 0.7, 7, sparse),
            "x": self.random.normal(size=ROWS), "y": self.random.normal(size=ROWS) / 10**(many % 9),
            "z": self.random.integers(0, 9, ROWS), "w": self.random.random(ROWS)}
        for number, rows in enumerate(np.split(np.arange(ROWS), [10, 90000])):
            write_table(f"part-{number}.h5", self.columns, rows)


class Layouts(Groups):
    def test_the_same_bits_on_one_to_five_ranks(self):
        for by, more, layouts in [("few", "", LAYOUTS), ("many", "", LAYOUTS[1:4]),
                                  ("skewed", "", LAYOUTS[::2]), ("sorted,few", "", LAYOUTS[:2]),
                                  ("few", WEIGHTED, LAYOUTS[2:3]),
                                  ("skewed", WEIGHTED, LAYOUTS[2:3])]:
            settings = STATS + more + f"groups.by={by}"
            expected = run(settings)
            if not more:
                assert_like_pandas(expected, self.columns, by.split(","))
            for ranks, threads in layouts:
                with self.subTest(by=by, ranks=ranks):
                    self.assert_same_bits(run(settings, ranks=ranks, threads=threads), expected)

    def test_small_models_have_the_same_bits_with_any_kernels(self):
        self.columns["x"][::97] = np.nan
        self.columns["x"][5::1001] *= 1e50
        write_table("some.h5", self.columns, slice(20000))
        for features in "x", "x,z input.weight=w", "x,z,w":
            settings = ("job.stages=linear input.files=some.h5 groups.by=many input.target=y "
                        f"input.features={features}")
            self.assert_same_bits(run(settings, SHARDFIT_KERNELS="portable"), run(settings))

    def test_more_ranks_than_rows(self):
        settings = STATS + "groups.by=many input.files=two.h5"
        write_table("two.h5", self.columns, slice(2))
        self.assert_same_bits(run(settings, ranks=3), run(settings))

    def test_less_memory_takes_more_passes(self):
        settings = STATS + "groups.by=many "
        expected = run(settings)
        for ranks in 1, 2:
            results = run(settings + "groups.memory=512K", ranks=ranks)
            self.assert_same_bits(results, expected)
            self.assertGreater(results["log"].count("reading for groups/stats"), 8 // ranks)
        self.assertEqual([path.name for path in Path().glob(".*scratch*")], [])

    def test_stops_at_every_safe_point(self):
        for more in "groups.by=skewed,few groups.memory=2M", WEIGHTED + "groups.by=few":
            expected = run(STATS + more)
            self.forget()
            results = run_in_pieces(STATS + more, [(1, 2), (3, 1), (1, 1), (2, 2)])
            self.assert_same_bits(results, expected)
            for phase in "reading for groups:", "reading for groups/stats:":
                self.assertTrue(any(phase in each for each in results["resumed"]), phase)

    def test_kills_in_every_phase(self):
        settings = STATS + "groups.by=many groups.memory=2M checkpoint.interval=0 "
        expected = run(settings)
        faults = {"LD_PRELOAD": os.environ["SHARDFIT_BUILD"] + "/tests/libfaults.so",
                  "FAULT": "KILL"}
        resumed = ""
        for paths, calls, at in [("*/part-1.h5", "read", 50), ("*/part-2.h5", "read", 150),
                                 ("*scratch*", "", 3), ("*scratch*", "read", 3),
                                 ("*.ckpt/*", "", 60), ("*/.results.h5*", "", 20)]:
            self.forget()
            job(settings, status=-9, FAULT_PATHS=paths, FAULT_CALLS=calls, FAULT_AT=str(at),
                **faults)
            resumed += job(settings + "checkpoint.interval=1h groups.memory=", ranks=2)
            self.assert_same_bits(read(), expected)
        self.assertIn("(reading for groups:", resumed)
        self.assertIn("(reading for groups/stats:", resumed)

    def test_keys_that_do_not_fit_are_refused_before_all_are_read(self):
        with h5py.File("long.h5", "w") as partition:
            partition.create_dataset("x", (2**32,), "u1")
        log = job("job.stages=stats input.files=long.h5 columns.k=floor(random(1)*1e9) groups.by=k",
                  status=2, SLURM_MEM_PER_NODE="400")
        self.assert_refused(log, "[groups] by makes at least", "coarser keys")

    def test_keys_past_the_limit_are_refused_before_the_groups_are_sought(self):
        with h5py.File("long.h5", "w") as partition:
            partition.create_dataset("x", (2**32,), "u1")
        log = job("job.stages=stats input.files=long.h5 columns.k=random(1) groups.by=k", status=2,
                  ranks=2, SLURM_MEM_PER_NODE="1000")
        self.assert_refused(log, "[groups] by makes", "coarser keys")
        self.assertNotIn("reading for", log)

    def test_a_small_allocation_gets_more_passes(self):
        write_table("wide.h5", {"k": np.arange(ROWS), "X": np.ones((ROWS, 4), np.int8),
                                "w": np.ones(ROWS)})
        log = job("job.stages=stats input.files=wide.h5 groups.by=k " + WEIGHTED,
                  SLURM_MEM_PER_NODE="300")
        self.assertIn("for each of 3 parts", log)

    def test_check_explains_the_groups(self):
        Path("job.ini").write_text("[job]\nstages = stats\n[input]\nfiles = part*.h5\n[groups]\n"
                                   "by = few, many\n[output]\nfile = results.h5\n")
        text = subprocess.run([os.environ["SHARDFIT"], "check", "job.ini"], text=True, check=True,
                              capture_output=True).stdout
        self.assertRegex(text, r"many +key")
        self.assertIn("Groups: stats by few, many", text)
        self.assertRegex(text, r"\n *150000 +\d+ MB")


class Additions(Groups):
    def test_updates_and_merges_bring_new_keys(self):
        for by, more in ("sorted,few", ""), ("many", "groups.memory=8M "), ("few", WEIGHTED):
            settings = STATS + more + f"groups.by={by} "
            expected = run(settings)
            run(settings + "input.files=part-1.h5")
            job(settings, "update", ranks=2)
            self.assert_alike(read(), expected, 1e-13)
            parts = [f"{by}-{number}.h5" for number in range(3)]
            for number, part in enumerate(parts):
                job(settings + f"input.files=part-{number}.h5 output.file={part}")
            shardfit("merge", *parts, "-o", f"{by}.h5")
            self.assert_alike(read(f"{by}.h5"), expected, 1e-13)
            shardfit("merge", *parts, "-o", "again.h5", "--set", "groups.memory=3M", ranks=3)
            self.assert_same_bits(read("again.h5"), read(f"{by}.h5"))
            Path("again.h5").unlink()

    def test_an_update_carries_on_after_stops(self):
        settings = STATS + "groups.by=many "
        run(settings + "input.files=part-1.h5")
        job(settings, "update")
        expected = read()
        run(settings + "input.files=part-1.h5")
        self.assert_same_bits(run_in_pieces(settings, [(1, 1), (2, 1)], "update"), expected)

    def test_an_update_whose_rows_are_all_filtered_out(self):
        settings = STATS + "groups.by=few input.where=sorted>1000 "
        expected = run(settings + "input.files=part-2.h5")
        job(settings + "input.files=part-0.h5", "update")
        assert_array_equal(read()["groups/stats/sum"], expected["groups/stats/sum"])

    def test_keys_that_change_their_type(self):
        settings = "job.stages=stats groups.by=k input.files=day-*.h5"
        write_table("day-0.h5", {"k": np.int8([1, 2]), "x": [1, 2]})
        job(settings)
        write_table("day-1.h5", {"k": [0.1, 2, np.nan], "x": [1, 2, 3]})
        job(settings, "update")
        assert_array_equal(read()["groups/keys/k"], [0.1, 1, 2, np.nan])
        assert_array_equal(read()["groups/stats/sum"][:, 0], [1, 1, 4, 3])
        write_table("day-2.h5", {"k": np.float32([0.1]), "x": [1]})
        job(settings, "update")
        assert_array_equal(read()["groups/stats/sum"][:, 0], [2, 1, 4, 3])
        write_table("day-3.h5", {"k": ["a"], "x": [1]})
        self.assert_refused(job(settings + " input.files=day-3.h5", "update", status=2), "text")

    def test_edited_sums_are_refused(self):
        settings = STATS + "groups.by=many "
        run(settings + "input.files=part-1.h5")
        with h5py.File("results.h5", "r+") as results:
            results["run/mergeable/groups_stats/sums"][20000, 0] += 1
        self.assert_refused(job(settings, "update", status=2, ranks=2), "edited or damaged")


if __name__ == "__main__":
    unittest.main()
