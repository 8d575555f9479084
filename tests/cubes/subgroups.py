"""Columns in subgroups, and a path with a glob, on files laid out as those of ICESat-2."""
import unittest

from cubes import CubeTest
from jobs import h5py, job, np, predict, read, run, run_in_pieces, write_table

BEAMS = "input.path=/gt*/land_segments "
COLUMNS = "latitude", "canopy/height", "canopy/cover", "terrain/fit/slope"


class Subgroups(CubeTest):
    def write_granule(self, path, lengths):
        """Returns the columns of all beams together. Each beam is packed in its own way."""
        beams = {beam: {name: self.random.integers(0, 99, length) * 2.0**-number
                        for name in COLUMNS}
                 for number, (beam, length) in enumerate(lengths.items())}
        with h5py.File(path, "w") as file:
            file["orbit_info/rgt"], file["gt_note"] = [7], [0]
            for number, (beam, columns) in enumerate(beams.items()):
                for name, values in columns.items():
                    stored = file.create_dataset(f"{beam}/land_segments/{name}", dtype="i2",
                                                 data=values * 2**number)
                    stored.attrs["scale_factor"] = 2.0**-number
        return {name: np.concatenate([beam[name] for beam in beams.values()]) for name in COLUMNS}

    def test_a_column_in_a_subgroup_is_read_only_if_it_is_named(self):
        columns = self.write_granule("a.h5", {"gt1l": 9})
        for features, names in (("*", COLUMNS[:1]), ("*,canopy/height", COLUMNS[:2]),
                                ("canopy/*", COLUMNS[1:3]), ("*/*/slope", COLUMNS[3:])):
            self.assert_rows("a.h5", {name: columns[name] for name in names},
                             f"input.features={features}", "/gt1l/land_segments")
        self.assert_unreadable("a.h5", "/gt1l/land_segments", "nearest is 'canopy/height'",
                               settings="input.features=canopy/hieght")

    def test_groups_are_stacked_in_natural_order(self):
        columns = self.write_granule("a.h5", {"gt1l": 0, "gt2l": 3000, "gt2r": 0, "gt10l": 5})
        self.assert_rows("a.h5", columns, "input.features=" + ",".join(COLUMNS),
                         "/gt*/land_segments", ranks=2)

    def test_every_command_takes_them(self):
        first = self.write_granule("part0.h5", {"gt1l": 20_000, "gt1r": 30})
        second = self.write_granule("part1.h5", {"gt1r": 40, "gt2l": 9000, "gt3l": 1})
        columns = {name: np.concatenate([first[name], second[name]]) for name in COLUMNS}
        write_table("plain.h5", columns)
        settings = ("job.stages=stats,linear input.target=canopy/height input.features=*,canopy/* "
                    "columns.steep=`terrain/fit/slope`>3 ")
        expected = run(settings + "input.files=plain.h5")
        scores = predict("plain.h5")["linear/prediction"]
        self.forget()
        self.assert_same_bits(run_in_pieces(settings + BEAMS, [(2, 1), (1, 2)]), expected)
        np.testing.assert_array_equal(predict("part*.h5")["linear/prediction"], scores)
        self.forget()
        job(settings + BEAMS + "input.files=part0.h5")
        job(settings + BEAMS, "update")
        self.assert_alike(read(), expected, 1e-9, but=["linear/digits"])
        self.assertEqual(list(read()["run/input/rows"]), [20_030, 9041])

    def test_a_fault_names_its_group(self):
        self.write_granule("a.h5", {"gt1l": 4, "gt2l": 4})
        self.assert_unreadable("a.h5", "/beam*", "a.h5", "no table at the path /beam*")
        with h5py.File("a.h5", "a") as file:
            del file["gt2l/land_segments/canopy/cover"]
        self.assert_unreadable("a.h5", "/gt*/land_segments", "a.h5, group /gt2l/land_segments",
                               "'canopy/cover'", settings="input.features=canopy/*")

    def test_a_name_with_brackets_is_no_glob(self):
        write_table("a.h5", {"run[1]/x": [1, 2], "run1/x": [3]})
        self.assert_rows("a.h5", {"x": [1, 2]}, path="/run[1]")


if __name__ == "__main__":
    unittest.main()
