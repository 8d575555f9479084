"""What users add to their results outlives every command that replaces them."""
import json
import os
import subprocess
import unittest
from pathlib import Path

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

    def assert_aside(self, log, old, *paths, name="results.h5.1"):
        self.assertEqual(Path(name).read_bytes(), old)
        line, = [line for line in log.splitlines() if f"kept the old results as {name}" in line]
        for path in paths:
            self.assertIn(path, line)

    def refit(self, settings=SUMS):
        """Returns the log and the old file."""
        old = Path("results.h5").read_bytes()
        return job(settings, options=["--fresh"]), old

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
        self.assertFalse(Path("results.h5.1").exists())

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
        self.assert_aside(*self.refit("job.stages=stats"), "/linear")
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

    def test_links_and_groups_in_the_place_of_results_are_additions(self):
        run("job.stages=stats")
        with h5py.File("results.h5", "r+") as results:
            results["mine/note"] = 5
            results["linear"] = h5py.SoftLink("/mine")
            results["covariance"] = h5py.ExternalLink("part-0.h5", "/")
            del results["stats/mean"], results["stats/min"]
            results["stats/mean/note"] = 6
            results["stats/min"] = h5py.SoftLink("/stats/max")
        self.refit()
        with h5py.File("results.h5") as results:
            self.assertEqual(results.get("linear.1", getlink=True).path, "/mine")
            self.assertEqual(results.get("covariance.1", getlink=True).filename, "part-0.h5")
            self.assertEqual(results.get("stats/min.1", getlink=True).path, "/stats/max")
            self.assertEqual(results["stats/mean.1/note"][()], 6)
            self.assertFalse({"note", "a"} & {*results["linear"], *results["covariance"]})

    def test_hard_links_stay_links_or_keep_the_old_values(self):
        means = run(SUMS)["stats/mean"]
        with h5py.File("results.h5", "r+") as results:
            results["mine/before"] = results["stats/mean"]
            results["mine/again"] = results["mine/too"] = results["mine"]
        self.add_part(1)
        job(SUMS, "update")
        with h5py.File("results.h5") as results:
            self.assertEqual(results["mine/again/too"], results["mine"])
            np.testing.assert_array_equal(results["mine/before"], means)
            self.assertNotEqual(list(results["stats/mean"]), list(means))

    def test_many_attributes_in_the_newer_layouts(self):
        notes = {"bulk": "yes", **{f"note {k}": f"text {k}" for k in range(20)}}
        run(SUMS)
        for name, layout, ordered in ("tracked", None, True), ("latest", "latest", None):
            with h5py.File("results.h5", "r+", libver=layout) as results:
                group = results.create_group(name, track_order=ordered)
                for key in "zyxwvutsrq":
                    group.create_dataset(key, data=[1], track_order=ordered).attrs.update(notes)
                group.attrs.update(notes)
                results["linear"].attrs.update(notes)
        for _ in range(2):
            self.refit()
            with h5py.File("results.h5") as results:
                for path in "tracked", "tracked/z", "latest", "latest/z", "linear":
                    self.assertEqual(dict(results[path].attrs), notes)
                self.assertEqual("".join(results["tracked"]), "zyxwvutsrq")
                self.assertEqual(list(results["tracked"].attrs), list(notes))
        self.assertFalse(Path("results.h5.1").exists())

    def test_no_reference_is_left_to_point_astray(self):
        run(SUMS)
        with h5py.File("results.h5", "r+") as results:
            results["linear"].attrs["see"] = results["stats"].ref
            results["mine/x"], results["mine/y"] = [1, 2], [3, 4]
            results["mine/x"].make_scale()
            results["mine/y"].dims[0].attach_scale(results["mine/x"])
        self.assert_aside(*self.refit(), "/linear", "/mine/x", "/mine/y")
        with h5py.File("results.h5", "r+") as results:
            self.assertNotIn("see", results["linear"].attrs)
            self.assertEqual((list(results["mine/y"]), dict(results["mine/y"].attrs)), ([3, 4], {}))
            results.create_dataset("see", data=[results["stats"].ref], dtype=h5py.ref_dtype)
        self.assert_aside(*self.refit(), "/see", name="results.h5.2")
        self.assertNotIn("see", read())

    def test_a_filter_that_hdf5_lacks(self):
        run(SUMS)
        texts = np.array(["a", "b"] * 400, h5py.string_dtype())
        records = np.array([(1, text) for text in texts], [("n", "i4"), ("text", texts.dtype)])
        with h5py.File("results.h5", "r+") as results:
            for name, values in ("numbers", np.ones(800)), ("texts", texts), ("records", records):
                results.create_dataset(f"mine/{name}", data=values, compression="lzf")
            results.create_dataset("mine/zipped", data=texts, compression="gzip")
        shown = subprocess.check_output([os.environ["SHARDFIT"], "show", "--json", "results.h5"])
        self.assertEqual(json.loads(shown)["mine"], {"zipped": list(texts)})
        self.assert_aside(*self.refit(), "/mine/texts", "/mine/records")
        found = read()
        self.assertEqual((list(found["mine/numbers"]), list(found["mine/zipped"])),
                         ([1] * 800, list(texts)))

    def test_no_fill_value_is_left_to_point_astray(self):
        run(SUMS)
        with h5py.File("results.h5", "r+") as results:
            results.create_dataset("loose", (2,), h5py.string_dtype(), fillvalue="none")
            results.create_dataset("fixed", (2,), "S4", fillvalue=b"none")
        self.assert_aside(*self.refit(), "/loose")
        found = read()
        self.assertNotIn("loose", found)
        self.assertEqual(list(found["fixed"]), ["none", "none"])

    def test_comments_encodings_and_a_user_block(self):
        run(SUMS)
        with h5py.File("results.h5", "r+") as results:
            results.create_group("größe")
            results.id.set_comment(b"linear", b"checked")
        Path("results.h5").write_bytes(b"preface".ljust(512) + Path("results.h5").read_bytes())
        self.assert_aside(*self.refit(), "the user block")
        with h5py.File("results.h5") as results:
            self.assertEqual(results.id.get_comment(b"linear"), b"checked")
            self.assertEqual(results.id.links.get_info("größe".encode()).cset, h5py.h5t.CSET_UTF8)

    def test_damaged_results_can_be_replaced(self):
        expected = run(SUMS)
        whole = Path("results.h5").read_bytes()
        nodes = [at for at in range(len(whole)) if whole.startswith(b"SNOD", at)]
        for at in nodes[0], nodes[len(nodes) // 2], nodes[-1]:
            Path("results.h5").write_bytes(whole[:at] + bytes(4) + whole[at + 4:])
            self.assert_aside(*self.refit())
            self.assert_same_bits(read(), expected)
            Path("results.h5.1").unlink()

    def test_a_second_name_from_a_killed_attempt_serves_again(self):
        run(SUMS)
        self.annotate("mine")
        os.link("results.h5", "results.h5.1")
        self.assert_aside(*self.refit("job.stages=stats"))
        self.assertFalse(Path("results.h5.2").exists())

    def test_results_without_a_list_keep_what_is_outside_the_stages(self):
        run(SUMS)
        self.annotate("mine")
        with h5py.File("results.h5", "r+") as results:
            del results["run/contents"]
        old = Path("results.h5").read_bytes()
        self.assert_aside(job(SUMS + "linear.ridge=1", "update"), old, "/linear/")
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
