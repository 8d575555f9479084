"""Markers of missing values match the cells that they mean, and the log tells what was applied."""
import unittest

import netCDF4
from jobs import JobTest, h5py, job, np, run, write_table
from twins import write_virtual

STATS = "job.stages=stats "


def annotate(**columns):
    with h5py.File("part.h5", "a") as file:
        for name, attributes in columns.items():
            file[name].attrs.update(attributes)


def lines_with(log, part):
    return [line for line in log.splitlines() if part in line]


class Markers(JobTest):
    def test_a_typed_marker_matches_cells_that_went_through_float32(self):
        cells = np.array([1, 1e20, -999.9, 100000001])
        write_table("part.h5", {"wide": cells, "widened": np.float32(cells).astype(float)})
        results = run(STATS + "input.missing=1e20,-999.9,99999999")
        self.assertEqual(list(results["stats/count"]), [2, 2])

    def test_a_typed_marker_matches_a_packed_cell(self):
        write_table("part.h5", {name: np.int16([-9999, -9998, 7, 9]) for name in "ab"})
        annotate(a={"scale_factor": 0.1}, b={"scale_factor": np.float32(0.1)})
        results = run(STATS + "input.missing=-999.9,0.7,0.9,-999.83")
        self.assertEqual(list(results["stats/count"]), [1, 1])

    def test_the_neighbours_of_a_large_integer_are_data(self):
        cells = 2**60 + np.arange(100)
        write_table("part.h5", {"typed": cells, "attribute": cells, "text": cells, "float": cells})
        annotate(attribute={"_FillValue": cells[7]}, text={"missing_value": str(cells[7])},
                 float={"_FillValue": 2.0**60})
        with h5py.File("part.h5", "a") as file:
            file.create_dataset("own", data=2**63 - 1 - np.arange(100), fillvalue=2**63 - 1)
        write_virtual("part.h5", (100,), [(np.s_[:], h5py.VirtualSource(".", "attribute", (100,)))],
                      "view", "i8")
        results = run(STATS + f"input.missing=typed:{cells[7]}")
        self.assertEqual(list(results["stats/count"]), [99, 99, 99, 0, 99, 99])

    def test_a_group_is_whole_though_one_partition_packs_it(self):
        settings = ("job.stages=trees trees.rounds=1 input.target=y validation.group=k "
                    "validation.fraction=0.5 ")
        columns = {"k": np.arange(60) / 10, "x": np.arange(60), "y": np.arange(60) % 7}
        write_table("part.h5", columns)
        expected = run(settings)
        write_table("part.h5", {**columns, "k": np.arange(60, dtype="i2")})
        annotate(k={"scale_factor": 0.1})
        np.testing.assert_array_equal(run(settings)["trees/history/train"],
                                      expected["trees/history/train"])


class Notes(JobTest):
    def test_the_log_names_the_columns_of_any_partition(self):
        write_table("part0.h5", {name: np.uint8([1, 255]) for name in ["a", "b", "c", "d"]})
        with h5py.File("part1.h5", "w") as file:
            for name, attributes in [("a", {"ScaleFactor": 2, "Offset": 1}),
                                     ("b", {"ScaleFactor": 2}), ("c", {})]:
                file.create_dataset(name, data=np.uint8([1, 255])).attrs.update(attributes)
            file.create_dataset("d", data=np.uint8([1, 255]), fillvalue=255)
        log = run(STATS, ranks=2)["log"]
        for part, name in ("unpack the cells", "a"), ("not HDF-EOS", "b"), ("fill value", "d"):
            self.assertEqual([line.split()[-1] for line in lines_with(log, part)], [name])

    def test_a_bound_that_is_not_applied(self):
        with netCDF4.Dataset("part.h5", "w") as file:
            file.createDimension("row", 2)
            variable = file.createVariable("x", "i2", "row", fill_value=-9)
            variable[:] = [1, 2]
            variable.setncatts({"valid_max": 1.5})
        self.assertEqual(len(lines_with(run(STATS)["log"], "cannot hold it, in x")), 1)

    def test_an_update_says_that_it_compares_levels_in_float32(self):
        settings = "job.stages=linear input.target=y input.categorical=k"
        write_table("part0.h5", {"k": np.float32([2.5, 3.5] * 3), "y": range(6)})
        run(settings)
        write_table("part1.h5", {"k": [1.00000001, 1.00000002, 2.5] * 2, "y": range(6)})
        self.assertIn("are one level", job(settings, "update"))


if __name__ == "__main__":
    unittest.main()
