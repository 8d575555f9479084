"""What users add to their results outlives every command that replaces them."""
import unittest

from jobs import JobTest, h5py, job, np, read, run, shardfit, write_table

SUMS = "job.stages=stats,covariance,linear input.target=y "
TREES = "job.stages=stats,linear,trees input.target=y trees.rounds="
RECORDS = np.array([(1, b"ab"), (2, b"cd")], dtype=[("n", ">i2"), ("code", "S2")])
PLACES = ("/", "linear", "stats/mean")


def annotate(results, folder):
    results[f"{folder}/records"] = RECORDS
    results[f"{folder}/records"].attrs["source"] = "ledger"
    results[f"{folder}/remarks"] = ["checked", "geprüft"]
    results.create_dataset(f"{folder}/mask", data=np.arange(900, dtype="u1"), compression="gzip")
    results[f"{folder}/latest"] = h5py.SoftLink("/stats/mean")
    results[f"{folder}/elsewhere"] = h5py.ExternalLink("absent.h5", "/x")
    for place in PLACES:
        results[place].attrs.update(author="Åsa", tags=["a", "bc"], grid=np.eye(2, dtype="f4"),
                                    nothing=h5py.Empty("f8"))


class Additions(JobTest):
    def setUp(self):
        super().setUp()
        self.add_part(0)

    def add_part(self, k):
        write_table(f"part-{k}.h5", dict(zip("aby", self.random.normal(size=(3, 50)))))

    def annotate(self, *folders):
        with h5py.File("results.h5", "r+") as results:
            for folder in folders:
                annotate(results, folder)

    def assert_kept(self, *folders, places=PLACES):
        with h5py.File("results.h5") as results:
            for own in map(results.get, folders):
                np.testing.assert_array_equal(own["records"][()], RECORDS, strict=True)
                self.assertEqual(own["records"].attrs["source"], "ledger")
                self.assertEqual(list(own["remarks"].asstr()), ["checked", "geprüft"])
                np.testing.assert_array_equal(own["mask"][()], np.arange(900, dtype="u1"),
                                              strict=True)
                self.assertEqual(own.get("latest", getlink=True).path, "/stats/mean")
                self.assertEqual(own.get("elsewhere", getlink=True).filename, "absent.h5")
                self.assertFalse([name for name in own if name.endswith(".1")])
            for place in places:
                found = results[place].attrs
                self.assertEqual((found["author"], list(found["tags"]), found["nothing"]),
                                 ("Åsa", ["a", "bc"], h5py.Empty("f8")))
                np.testing.assert_array_equal(found["grid"], np.eye(2, dtype="f4"), strict=True)

    def test_updates_and_merges_keep_them(self):
        run(SUMS)
        self.annotate("mine/2024", "linear")
        for k in 1, 2:
            self.add_part(k)
            job(SUMS, "update", ranks=k)
            self.assert_kept("mine/2024", "linear")
        self.add_part(3)
        job(SUMS + "input.files=part-3.h5 output.file=other.h5")
        shardfit("merge", "other.h5", "results.h5", "-o", "results.h5")
        self.assert_kept("mine/2024", "linear")
        self.assertEqual(read()["linear/rows_used"], 200)

    def test_more_rounds_keep_them_through_a_stop(self):
        run(TREES + "1")
        self.annotate("mine", "trees", "run")
        job(TREES + "3", options=["--time-limit", "0.001s"], status=75)
        job(TREES + "3")
        self.assert_kept("mine", "trees", "run")
        self.assertEqual(len(read()["trees/history/train"]), 3)

    def test_they_outlive_their_stage_but_its_results_do_not(self):
        run(SUMS)
        self.annotate("linear")
        job("job.stages=stats", options=["--fresh"])
        self.assert_kept("linear", places=["/", "stats/mean"])
        self.assertFalse({"linear/coefficients", "covariance/mean"} & read().keys())
        job(SUMS, options=["--fresh"])
        self.assert_kept("linear", places=[])
        self.assertIn("linear/coefficients", read())

    def test_one_gives_way_to_a_result_of_its_name(self):
        run(SUMS)
        with h5py.File("results.h5", "r+") as results:
            results["linear/path"], results["linear/path.1"] = "first", "second"
        job(SUMS + "linear.ridge=1,2", "update")
        found = read()
        self.assertEqual((found["linear/path.2"], found["linear/path.1"]), ("first", "second"))
        self.assertEqual(list(found["linear/path/ridge"]), [1, 2])
        self.assertNotIn("linear/f_value", found)

    def test_no_reference_is_left_to_point_astray(self):
        run(SUMS)
        with h5py.File("results.h5", "r+") as results:
            results["linear"].attrs["see"] = results["stats"].ref
        job(SUMS + "linear.ridge=1", "update")
        with h5py.File("results.h5") as results:
            self.assertNotIn("see", results["linear"].attrs)

    def test_results_without_a_list_keep_what_is_outside_the_stages(self):
        run(SUMS)
        self.annotate("mine")
        with h5py.File("results.h5", "r+") as results:
            del results["run/contents"]
        job(SUMS + "linear.ridge=1", "update")
        self.assert_kept("mine")
        self.assertNotIn("linear/f_value", read())

    def test_the_list_is_of_all_that_was_written(self):
        listed = run(TREES + "1")["run/contents"]
        paths = []
        with h5py.File("results.h5") as results:
            results.visit(lambda path: paths.append(f"/{path}"))
        self.assertCountEqual(listed, paths)


if __name__ == "__main__":
    unittest.main()
