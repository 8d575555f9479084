"""Results and checkpoints that were edited, in the ways that tools/fuzz tries, are refused."""
import ctypes
import shutil
import subprocess
import unittest
from pathlib import Path

from jobs import JobTest, h5py, job, np, read, run, shardfit, write_table

SUMS = "job.stages=stats,covariance,linear input.target=y"
TREES = "job.stages=trees input.target=colour trees.rounds="
PREDICT = ("predict", "results.h5", "part.h5", "-o", "scores.h5")
MERGE = ("merge", "results.h5", "-o", "merged.h5")


def edit(file, path, values):
    """Replaces a dataset by a function of it, or with None removes what is there."""
    new = values and values(read(file)[path])
    with h5py.File(file, "r+") as opened:
        del opened[path]
        if values:
            opened[path] = new


def first(value):
    def change(values):
        values = np.array(values)
        values.flat[0] = value
        return values
    return change


def seal(file):
    """Makes an edited checkpoint pass for a whole one."""
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.restype, xxh3.argtypes = ctypes.c_uint64, (ctypes.c_char_p, ctypes.c_size_t)
    content = file.read_bytes()
    file.write_bytes(content + b"\nshardfit xxh3 %016x\n" % xxh3(content, len(content)))


class Edited(JobTest):
    def setUp(self):
        super().setUp()
        x, y = self.random.normal(size=(2, 60))
        write_table("part.h5", {"x": x, "colour": self.random.choice([*"abc"], 60), "y": y,
                                "w": self.random.integers(1, 4, 60)})

    def assert_edits_refused(self, file, edits, command):
        shutil.copy(file, "original.h5")
        for path, values in edits:
            with self.subTest(path):
                shutil.copy("original.h5", file)
                edit(file, path, values)
                if file != "results.h5":
                    seal(file)
                self.assert_refused(command(), "edited or damaged")
        shutil.copy("original.h5", file)

    def assert_state_refused(self, settings, stops, edits):
        for _ in range(stops):
            job(settings, options=["--time-limit", "0.001s"], status=75)
        newest = max(Path("results.h5.ckpt").glob("*.h5"))
        self.assert_edits_refused(newest, edits, lambda: job(settings, status=2))

    def test_sums_are_merged_only_as_they_were_written(self):
        run(SUMS)
        self.assert_edits_refused("results.h5", [
            ("run/mergeable/stats/summary/sums", lambda sums: sums ^ 1),
            ("run/mergeable/linear/counts/counts", first(2**63 - 1)),
            ("run/mergeable/levels/names", first("z")),
            ("run/input/columns/kinds", lambda kinds: kinds[::-1]),
        ], lambda: shardfit(*MERGE, status=2))

    def test_results_may_be_repacked_and_added_to(self):
        run(SUMS)
        Path("results.h5").rename("plain.h5")
        subprocess.run(["h5repack", "-m", "1", "-f", "GZIP=1", "plain.h5", "results.h5"],
                       check=True)
        with h5py.File("results.h5", "r+") as results:
            results["linear/remark"] = "checked"
        shardfit(*MERGE)
        np.testing.assert_array_equal(read("merged.h5")["stats/mean"], read()["stats/mean"])

    def test_a_model_is_finite_and_fits_its_levels(self):
        run(TREES + "1")
        self.assert_edits_refused("results.h5", [
            ("trees/nodes/value", first(np.nan)),
            ("trees/nodes/value", first(1e308)),
            ("trees/base_margin", first(np.inf)),
            ("levels/counts", first(-1)),
            ("levels/kinds", lambda kinds: kinds[::-1]),
        ], lambda: shardfit(*PREDICT, status=2))
        self.assert_edits_refused("results.h5", [
            ("levels", None),
            ("run/input/files", lambda _: [1]),
            ("levels/features", lambda count: count + 1),
            ("levels/columns", first("other")),
        ], lambda: job(TREES + "2", status=2))
        self.assert_edits_refused("results.h5", [
            ("levels/features", lambda _: 2**30),
        ], lambda: shardfit("export", "results.h5", "-o", "m.json", status=2))

    def test_the_state_of_a_scan_and_of_a_linear_model(self):
        self.assert_state_refused(SUMS, 1, [("state/reading", lambda _: 2)])
        self.assert_state_refused(SUMS, 1, [
            ("state/linear/phase", lambda _: 2),
            ("state/linear/phase", lambda _: -1),
            ("state/linear/gram/exact", first(2**40)),
            ("state/covariance/summary/counts", first(-2**63)),
        ])

    def test_the_classes_of_a_target_are_its_levels(self):
        self.assert_state_refused(TREES + "1", 2, [("state/trees/first_classes", first(-2**60))])
        self.assertIn("resuming from", job(TREES + "1"))

    def test_the_survey_of_weights_is_within_their_limits(self):
        self.assert_state_refused(
            "job.stages=quantiles input.weight=w quantiles.weighted=true "
            "quantiles.method=inverted_cdf", 1, [("state/quantiles/survey/maxima", first(2**53))])


if __name__ == "__main__":
    unittest.main()
