"""Results that format 1 made of values which are now read otherwise. Such results are imitated by
editing new ones, as the fixtures hold none."""
import ctypes
import unittest

from jobs import JobTest, h5py, job, np, predict, read, run, shardfit, write_table

LINEAR = "job.stages=linear input.target=y "
WIDE = 1030  # levels, which need a matrix of the other kind
NEWER = ["calendars", "row_dimensions", "column_dimensions", "packings", "group"]


def checksum_of_names(names):
    """Their part in the checksum of a group: see lib/store/checksum.c."""
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    xxh3.restype = ctypes.c_uint64
    xxh3.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
    texts_kind = 3
    checksum = xxh3(b"names", 5, 0) + texts_kind
    for part in np.uint64(len(names)).tobytes(), *map(str.encode, names):
        checksum = xxh3(part, len(part), checksum)
    return checksum


def rename_levels(group, names):
    if "checksum" in group:
        checksum = (int(group["checksum"][()]) + checksum_of_names(names)
                    - checksum_of_names(group["names"].asstr()[()]))
        group["checksum"][()] = np.uint64(checksum % 2**64).astype(np.int64)
    del group["names"]
    group["names"] = np.array(names, h5py.string_dtype())


def make_older(levels=None):
    with h5py.File("results.h5", "a") as file:
        for name in NEWER:
            file["run/input/columns"].pop(name, None)
        if levels:
            rename_levels(file["levels"], levels)
            rename_levels(file["run/mergeable/levels"], levels)


class Format1Values(JobTest):
    def write(self, levels):
        write_table("part.h5", {"k": np.repeat(levels, 2), "y": np.repeat(range(len(levels)), 2)})

    def assert_scores(self, expected):
        np.testing.assert_allclose(predict()["linear/prediction"][::2], expected, 0, 1e-9)

    def test_levels_keep_matching_their_data(self):
        def texts(*names):
            return np.array(names, h5py.string_dtype())

        for stored, names in [(np.float32([0.1, 0.5]), ["0.10000000149011612", "0.5"]),
                              (texts("e\u0301", "f"), ["e\u0301", "f"]),
                              (texts("e\u0301", "f", "\xe9"), ["e\u0301", "f", "\xe9"])]:
            self.write(np.array(list("abc")[:len(names)]) if stored.dtype == object else stored)
            run(LINEAR + "input.categorical=k")
            make_older(names)
            self.write(stored)
            self.assert_scores(range(len(names)))

    def test_an_update_composes_levels_and_so_reorders_them(self):
        def write(path, first, count):
            random = np.random.default_rng(count)
            codes, x = random.permutation(3 * count) % count, random.normal(size=3 * count)
            levels = np.array([first, *(f"f{i:04}" for i in range(1, count))], h5py.string_dtype())
            write_table(path, {"k": levels[codes], "x": x,
                               "y": codes + x + random.normal(size=3 * count)})
            return list(levels)

        for count, ranks in (4, 1), (WIDE, 2):
            write("part0.h5", "e", 3)
            run(LINEAR + "input.files=part0.h5")
            make_older(write("part0.h5", "e\u0301", 3))
            write("part1.h5", "\xe9", count)
            job(LINEAR + "input.files=part1.h5", "update", ranks=ranks)
            self.assert_alike(read(), run(LINEAR), 1e-7, but=["linear/digits"])

    def test_a_model_of_packed_cells_scores_them_and_takes_no_others(self):
        self.write([0, 1, 2])
        run(LINEAR)
        with h5py.File("part.h5", "a") as file:
            file["k"].attrs.update(ScaleFactor=10, Offset=0)
        self.assert_scores([0, 10, 20])
        make_older()
        self.assert_scores([0, 1, 2])
        self.assertIn("'k' is not unpacked",
                      shardfit("predict", "results.h5", "part.h5", "-o", "p.h5"))
        self.assert_refused(job(LINEAR, "update", status=2), "'k'", "format 1 did not unpack")

    def test_a_group_that_was_a_feature_stays_one(self):
        settings = ("job.stages=trees input.target=y validation.group=k validation.fraction=0.5 "
                    "trees.rounds=")
        write_table("part.h5", {"k": np.arange(60) % 9, "x": range(60), "y": np.arange(60) % 9})
        expected = run(settings + "3 input.features=*,k")
        run(settings + "2 input.features=*,k")
        make_older()
        with h5py.File("results.h5", "a") as file:
            old = file.pop("run/settings").asstr()[()]
            file["run/settings"] = np.array(
                ["input.features=*" if line.startswith("input.features=") else line
                 for line in old], h5py.string_dtype())
        self.assertIn("is finished", job(settings + "2"))
        self.assertIn("adding rounds", job(settings + "3"))
        self.assert_same_bits(read(), expected)
        self.assertIn("is finished", job(settings + "3"))


if __name__ == "__main__":
    unittest.main()
