"""LZF, links and virtual datasets read as h5py reads them, and their changes are noticed."""
import os
import resource
import shutil
import unittest
from pathlib import Path

from jobs import h5py, job, np, predict, shardfit, write_table
from twins import ReadingTest, columns_of, write_virtual


class Storage(ReadingTest):
    def assert_as_h5py(self, path, **how):
        with h5py.File(path) as file:
            columns = {column: values for name in file
                       for column, values in columns_of(file[name][()], name).items()}
        self.assert_reads(path, "/", columns, **how)

    def test_the_comparison_notices_two_cells_exchanged(self):
        write_table("data.h5", {"x": [1, 2, 3]})
        with self.assertRaisesRegex(AssertionError, "some cell"):
            self.assert_reads("data.h5", "/", {"x": [1, 3, 2]})

    def test_groups_among_the_columns_are_pointed_out(self):
        write_table("data.h5", {"x": [1, 2], "colour/codes": [0, 1]})
        self.assertIn("are left out: colour", self.job("data.h5", command="check"))

    def test_partitions_in_other_units_are_not_pooled(self):
        for name, year in ("a.h5", 2020), ("b.h5", 2020), ("c.h5", 2021):
            with h5py.File(name, "w") as file:
                file["t"] = [1, ord(name[0])]
                file["t"].attrs["units"] = f"months since {year}-01-01"
        self.assert_unreadable("a.h5,b.h5,c.h5", "/", "c.h5", "'t'", "months since 2021")
        self.job("a.h5,b.h5")
        self.assert_refused(self.job("c.h5", command="update", status=2), "months since 2021")

    def test_a_model_does_not_score_other_units(self):
        for name, unit in ("part.h5", "m"), ("same.h5", "m"), ("other.h5", "ft"):
            write_table(name, {"x": [1, 2, 4], "y": [2, 4, 8]})
            with h5py.File(name, "a") as file:
                file["x"].attrs["units"] = unit
        job("job.stages=linear input.target=y")
        np.testing.assert_allclose(predict("same.h5")["linear/prediction"], [2, 4, 8])
        self.assertIn("'x' has the units 'ft', but the model was fitted to 'm'",
                      shardfit("predict", "results.h5", "other.h5", "-o", "no.h5", status=2))

    def test_lzf_alone_and_among_other_filters(self):
        x = self.random.integers(0, 9, (20000, 3)).astype(float)
        x[5000:9000] = self.random.normal(size=(4000, 3))  # h5py stores such chunks as they are
        with h5py.File("data.h5", "w") as file:
            for name, options in {"a": {}, "b": {"shuffle": True}, "c": {"fletcher32": True},
                                  "d": {"dtype": ">f8"}}.items():
                file.create_dataset(name, data=x, chunks=(777, 2), compression="lzf", **options)
            file.create_dataset("a_word", data=x[:, 0].astype(int).astype(str).astype(object),
                                dtype=h5py.string_dtype(), compression="lzf")
        self.assert_as_h5py("data.h5", threads=2)
        with h5py.File("data.h5", "r+") as file:
            file["a"].id.write_direct_chunk((777, 0), b"\xff" * 99)
        self.assert_refused(self.job("data.h5", "/a", "output.file=other.h5", status=2),
                            "data.h5", "dataset a from row 777")

    def test_virtual_rows_columns_strides_and_gaps(self):
        x = self.random.integers(0, 999, (30000, 3))
        Path("data/sources").mkdir(parents=True)
        with h5py.File("data/sources/a.h5", "w") as file:
            file.create_dataset("x", data=x, chunks=(7000, 3), compression="gzip")
            file["cube"] = x.reshape(100, 100, 9).astype(">f4")
            file["word"] = np.array(x[:, 0].astype(str), h5py.string_dtype())
        write_table("data/view.h5", {"own": x[:, 0]})
        first = h5py.VirtualSource("sources/a.h5", "x", x.shape)
        write_virtual("data/view.h5", x.shape, [
            (np.s_[:9000], first[100:9100]), (np.s_[9000:20000:2, 1:], first[:5500, :2]),
            (np.s_[20000:, 2], h5py.VirtualSource("sources/a.h5", "cube", (100, 100, 9))[:, :, 4]),
            (np.s_[:, 0], h5py.VirtualSource(".", "own", (30000,)))], fill=-7)
        write_virtual("data/view.h5", x.shape, [(np.s_[:], first)], "Y", "i2")
        write_virtual("data/view.h5", (30000,), [(np.s_[:], h5py.VirtualSource(
            Path("data/sources/a.h5").absolute(), "word", (30000,)))], "Z", h5py.string_dtype())
        self.assert_as_h5py("data/view.h5", threads=2)

    def test_more_sources_and_partitions_than_may_be_open(self):
        for i in range(150):
            write_table(f"part-{i}.h5", {"x": [i, i / 2]})
        write_virtual("view.h5", (300,), [
            (np.s_[2 * i:2 * i + 2], h5py.VirtualSource(f"part-{i}.h5", "x", (2,)))
            for i in range(150)], "x")
        before = resource.getrlimit(resource.RLIMIT_NOFILE)
        self.addCleanup(resource.setrlimit, resource.RLIMIT_NOFILE, before)
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, before[1]))
        self.assert_reads("view.h5", "/", {"x": np.outer(range(150), [1, 0.5]).ravel()})
        self.assertIn("300 rows in 150 files",
                      self.job("part-*.h5", settings="output.file=other.h5", threads=2))

    def test_a_faulty_source_is_named(self):
        write_table("a.h5", {"x": [1, 2]})
        write_virtual("view.h5", (4,), [(np.s_[:2], h5py.VirtualSource("a.h5", "x", (2,))),
                                        (np.s_[2:], h5py.VirtualSource("b.h5", "x", (2,)))], "x")
        self.assert_unreadable("view.h5", "/", "'x'", "source b.h5 is absent")
        for columns, cause in [({"other": [3, 4]}, "no such dataset"), ({"x": [3]}, "its shape"),
                               ({"x": ["c", "d"]}, "its type")]:
            write_table("b.h5", columns)
            self.assert_unreadable("view.h5", "/", "b.h5", cause)
        Path("b.h5").write_text("no HDF5")
        self.assert_unreadable("view.h5", "/", "b.h5 is not an HDF5 file")
        os.remove("b.h5")
        write_virtual("b.h5", (2,), [(np.s_[:], h5py.VirtualSource("gone.h5", "x", (2,)))], "x")
        self.assert_unreadable("view.h5", "/", "b.h5", "itself stored elsewhere")
        write_table("elsewhere/b.h5", {"x": [3, 4]})
        self.assert_reads("view.h5", "/", {"x": [1, 2, 3, 4]},
                          HDF5_VDS_PREFIX="${ORIGIN}/elsewhere")

    def test_a_virtual_dataset_that_grows_is_refused(self):
        write_table("a.h5", {"x": [1, 2]})
        layout = h5py.VirtualLayout((2,), "f8", (None,))
        layout[:h5py.h5s.UNLIMITED] = h5py.VirtualSource("a.h5", "x", (2,),
                                                         maxshape=(None,))[:h5py.h5s.UNLIMITED]
        with h5py.File("view.h5", "w") as file:
            file.create_virtual_dataset("x", layout)
        self.assert_unreadable("view.h5", "/", "'x'", "grows with its sources")

    def write_sidecar(self, column="x"):
        with h5py.File("data/sidecar.h5", "w") as file:
            file["x"] = h5py.ExternalLink("raw/a.h5", column)
            file["y"] = [1, 4, 9]
            file["z"] = h5py.SoftLink("/y")

    def test_a_sidecar_adds_columns_to_linked_ones(self):
        write_table("data/raw/a.h5", {"x": [1, 2, -1]})
        with h5py.File("data/raw/a.h5", "r+") as file:
            file["x"].attrs["_FillValue"] = -1
        self.write_sidecar()
        self.assert_reads("data/sidecar.h5", "/",
                          {"x": [1, 2, np.nan], "y": [1, 4, 9], "z": [1, 4, 9]})
        os.remove("data/raw/a.h5")
        for path in "/", "/x":
            self.assert_unreadable("data/sidecar.h5", path, "'x'", "a link to x in raw/a.h5")

    def test_a_change_behind_a_link_or_a_mapping_is_changed_input(self):
        columns = {"x": [1, 2, 3], "other": [5, 6, 7]}
        write_table("data/raw/a.h5", columns)
        self.write_sidecar()
        write_virtual("data/view.h5", (3,), [(np.s_[:], h5py.VirtualSource("raw/a.h5", "x", (3,)))])
        for file in "data/view.h5", "data/sidecar.h5":
            for options in "", "stopped":
                with self.subTest(file=file, options=options):
                    self.begin(file, stop=bool(options))
                    write_table("data/raw/a.h5", {**columns, "x": [1, 2, 4]})
                    self.assert_refused(self.rerun(file, 2), f"the rows of {file} have changed")
                    write_table("data/raw/a.h5", columns)
                    self.rerun(file, 0)
        self.write_sidecar("other")
        self.assert_refused(self.rerun("data/sidecar.h5", 2), "have changed")

    def begin(self, file, stop):
        Path("results.h5").unlink(missing_ok=True)
        shutil.rmtree("results.h5.ckpt", ignore_errors=True)
        self.rerun(file, 75 if stop else 0, ["--time-limit", "0.001s"] * stop)

    def rerun(self, file, status, options=()):
        return self.job(file, settings="job.stages=stats,quantiles", options=options, status=status)


if __name__ == "__main__":
    unittest.main()
