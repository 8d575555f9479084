"""The file of predictions: its counts, its text, and how ranks share it."""
import os
import subprocess
import unittest
from collections import defaultdict
from pathlib import Path

from jobs import JobTest, h5py, np, predict, read, run, shardfit, write_table

BOTH = "job.stages=linear,trees input.target=y trees.rounds=2 "


def score(files, *options, **how):
    """Returns the log."""
    return shardfit("predict", "results.h5", files, "-o", "scores.h5", *options, **how)


def add_texts(path, **columns):
    with h5py.File(path, "a") as file:
        for name, texts in columns.items():
            file.create_dataset(name, data=texts, dtype=h5py.string_dtype())


class Counts(JobTest):
    def table(self, rows):
        city = np.array(["oslo", "rome"])[np.arange(rows) % 2]
        x = self.random.normal(size=rows)
        return {"x": x, "city": city, "grade": np.arange(rows) % 3 * 1.0, "y": x + (city == "rome")}

    def test_unseen_levels_and_nan_predictions_are_counted_by_feature(self):
        write_table("part.h5", self.table(200))
        run(BOTH + "input.categorical=grade")
        self.assertNotIn("warning", score("part.h5"))
        new = self.table(40000)
        new["city"][::7] = "lima"
        new["city"][1::70] = ""
        new["grade"][::1000] = 9
        new["x"][::11] = np.nan
        write_table("new.h5", new)
        unseen = [0, sum(new["city"] == "lima"), 40]
        causes = [np.isnan(new["x"]), np.isin(new["city"], ["lima", ""]), new["grade"] == 9]
        unscored = np.any(causes, 0)
        for ranks, threads in (1, 1), (3, 2):
            log = score("new.h5", ranks=ranks, threads=threads)
            scores = read("scores.h5")
            self.assertEqual(list(scores["counts/features"]), ["x", "city", "grade"])
            self.assertEqual(list(scores["counts/unseen_levels"]), unseen)
            np.testing.assert_array_equal(np.isnan(scores["linear/prediction"]), unscored)
            self.assertEqual(scores["counts/linear_nan_rows"], sum(unscored))
            self.assertEqual(list(scores["counts/linear_nan_by_feature"]), list(np.sum(causes, 1)))
            self.assertEqual(scores["counts/trees_nan_rows"], 0)
            self.assertIn(f"missing in 'city' ({unseen[1]} rows), 'grade' (40 rows)", log)
            self.assertIn(f"linear model predicts NaN for {sum(unscored)} of 40000 rows", log)
            self.assertIn(f"'x' ({sum(causes[0])} rows)", log)
            self.assertNotIn("trees model", log)

    def test_levels_of_validation_rows_or_dropped_rows_alone_are_unseen(self):
        table = self.table(200)
        table["grade"][:5], table["x"][:5] = 7, np.nan
        write_table("part.h5", table)
        table["city"][-3:] = "lima"
        write_table("held.h5", table, slice(100, None))
        run("job.stages=linear input.target=y input.categorical=grade validation.files=held.h5")
        table["x"][:5] = 0
        write_table("new.h5", table)
        scores = predict("new.h5")
        self.assertEqual(list(scores["counts/unseen_levels"]), [0, 3, 5])
        self.assertEqual(list(scores["counts/linear_nan_by_feature"]), [0, 3, 5])
        self.assertEqual(scores["counts/linear_nan_rows"], 8)

    def test_a_row_with_several_targets_counts_once(self):
        table = self.table(50)
        write_table("part.h5", {**table, "z": -table["y"]})
        run("job.stages=linear input.target=y,z")
        table["x"][[3, 4, 49]] = np.nan
        write_table("new.h5", table)
        self.assertEqual(predict("new.h5")["counts/linear_nan_rows"], 3)

    def test_a_table_with_no_row_to_score_is_refused(self):
        table = self.table(200)
        write_table("part.h5", table)
        write_table("new.h5", {**table, "city": np.char.upper(table["city"])})
        run(BOTH)
        self.assertIn("linear model predicts NaN for 200 of 200 rows", score("new.h5"))
        before = Path("scores.h5").read_bytes()
        run("job.stages=linear input.target=y")
        self.assert_refused(score("new.h5", ranks=2, status=2), "no row can be scored",
                            "'city' (200 rows)")
        self.assertEqual(Path("scores.h5").read_bytes(), before)
        self.assertFalse([*Path().glob("*scores.h5.*")])


class Layout(JobTest):
    def table(self, rows):
        x = self.random.normal(size=rows)
        write_table("part.h5", {"x": x, "y": x})
        run(BOTH)

    def test_one_long_id_does_not_pad_the_others(self):
        rows = 2 * 16384 + 3  # the last tile fills little of its collection
        self.table(rows)
        ids = [f"é{row}" * (row % 4) for row in range(rows)]
        ids[20000] = "x" * 4000
        names = [f"name {row}" for row in range(rows)]
        add_texts("part.h5", id=ids, name=names)
        with h5py.File("part.h5", "a") as file:
            file.create_dataset("wide", data=np.array(names, "S500"), compression="gzip")
        first = predict("part.h5", "--keep", "id,name,wide")
        self.assertEqual(list(first["columns/id"]), ids)
        self.assertEqual(list(first["columns/name"]), names)
        self.assertEqual(list(first["columns/wide"]), names)
        self.assertLess(Path("scores.h5").stat().st_size, 140 * rows)
        with h5py.File("scores.h5") as file:
            self.assertEqual(file["columns/name"].dtype.itemsize, len(names[-1]))
        spread = predict("part.h5", "--keep", "id,name,wide", ranks=3, threads=2)
        self.assert_same_bits(spread, first)

        dump = subprocess.check_output(["h5dump", "-d", "/columns/id", "scores.h5"], text=True)
        self.assertIn(ids[20000], dump)
        subprocess.check_call(["h5repack", "scores.h5", "repacked.h5"])
        self.assert_same_bits(read("repacked.h5"), first)
        with h5py.File("scores.h5", "a") as file:
            file["columns/id"][rows - 1] = file["columns/id"][20000] = "edited"
            file["notes"] = ["more", "text"]
        ids[rows - 1] = ids[20000] = "edited"
        self.assertEqual(list(read("scores.h5")["columns/id"]), ids)

    def test_no_two_ranks_write_to_one_page(self):
        rows = 9 * 16384 + 11
        self.table(rows)
        add_texts("part.h5", id=["x" * 900] + [str(row) for row in range(1, rows)])
        with h5py.File("part.h5", "a") as file:
            file["flag"] = np.arange(rows) % 2 == 0
            file["code"] = np.array(np.arange(rows) % 1000, "S3")
        options = "--keep", "id,flag,code", "--shap"
        wanted = predict("part.h5", *options)
        os.symlink(Path(os.environ["SHARDFIT_BUILD"]) / "tests/libfaults.so", "libfaults.so")
        for ranks, threads, interval in (2, 2, "1h"), (3, 1, "0"):
            trace = Path(f"trace-{ranks}.txt")
            scores = predict(
                "part.h5", *options, "--checkpoint-interval", interval, ranks=ranks,
                threads=threads, LD_PRELOAD="./libfaults.so", FAULT_PATHS="*/.predictions.*",
                FAULT_TRACE=str(trace), ASAN_OPTIONS="verify_asan_link_order=0")
            self.assert_same_bits(scores, wanted)
            # HDF5 clears the references to text while it lays the file out, which nobody else has.
            with h5py.File("scores.h5") as file:
                cleared = file["columns/id"].id.get_offset()
                end = cleared + file["columns/id"].id.get_storage_size()
            writers = defaultdict(set)
            for line in trace.read_text().splitlines():
                rank, call, _, extent = line.split("\t")
                if call == "write" and extent:
                    offset, size = map(int, extent.split())
                    if rank == "0" and offset == cleared < end:
                        cleared += size
                        continue
                    for page in range(offset >> 16, (offset + size - 1 >> 16) + 1):
                        writers[page].add(rank)
            self.assertEqual(len(writers), (Path("scores.h5").stat().st_size - 1 >> 16) + 1)
            self.assertEqual(len(set.union(*writers.values())), ranks)
            self.assertEqual({page: who for page, who in writers.items() if len(who) > 1}, {})


if __name__ == "__main__":
    unittest.main()
