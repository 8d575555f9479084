"""Partitions must agree on units, calendars and the order of dimensions, wherever they meet."""
import unittest
from pathlib import Path

import netCDF4
import pandas as pd
from jobs import h5py, job, np, read, shardfit, write_table
from twins import ReadingTest

MODEL = "job.stages=linear input.target=y "
DAYS = "days since 2000-1-1"


class Meanings(ReadingTest):
    def write(self, path, **attributes):
        write_table(path, {name: self.random.normal(size=4) for name in "xy"})
        with h5py.File(path, "a") as file:
            file["x"].attrs.update(attributes)

    def write_grid(self, path, dimensions, vector=None):
        with netCDF4.Dataset(path, "w") as file:
            for name in dimensions:
                file.createDimension(name, 3)
            file.createVariable("x", "f8", dimensions)[:] = self.random.normal(size=(3, 3))
            file.createVariable("y", "f8", vector or dimensions[0])[:] = self.random.normal(size=3)

    def assert_never_meet(self, own, other):
        """Of none.h5, which does not say, and a.h5 and b.h5, which have `other` and `own`."""
        for ranks in 1, 3:
            self.assert_refused(self.job("none.h5,a.h5,b.h5", status=2, ranks=ranks),
                                "b.h5: the column 'x", own, f"where a.h5 has {other}")
        self.assert_refused(job(MODEL + "input.files=none.h5,a.h5 validation.files=b.h5", status=2),
                            own, other)
        for name in "none", "a", "b":
            job(MODEL + f"input.files={name}.h5 output.file={name}.out")
        self.assert_refused(shardfit("merge", "none.out", "a.out", "b.out", "-o", "all.out",
                                     status=2), "b.out", own, other)
        job(MODEL + "input.files=none.h5")
        job(MODEL + "input.files=a.h5", "update")
        self.assert_refused(job(MODEL + "input.files=b.h5", "update", status=2), own, other)
        for files in ["b.h5"], ["none.h5", "b.h5"]:
            self.assert_refused(shardfit("predict", "results.h5", *files, "-o", "p.h5", status=2),
                                own, f"the model was fitted to {other}")
        Path("b.h5").replace("a.h5")
        self.assert_refused(job(MODEL + "input.files=a.h5 output.file=a.out", status=2), own, other)

    def test_units(self):
        self.write("none.h5")
        self.write("a.h5", units="m")
        self.write("b.h5", Units="km")
        self.assert_never_meet("the units 'km'", "'m'")

    def test_the_attributes_that_give_units(self):
        self.write("a.h5", units="m")
        for name in "unit", "Unit", "UNIT", "UNITS":
            self.write("b.h5", **{name: "km"})
            self.assert_unreadable("a.h5,b.h5", "/", "the units 'km'")

    def test_calendars(self):
        self.write("none.h5")
        self.write("a.h5", units=DAYS, calendar="noleap")
        self.write("b.h5", units=DAYS, calendar="360_day")
        self.assert_never_meet("the calendar '360_day'", "'noleap'")

    def test_the_order_of_dimensions(self):
        write_table("none.h5", {"x": np.eye(3), "y": [1, 2, 3]})
        self.write_grid("a.h5", ("lat", "lon"))
        self.write_grid("b.h5", ("lon", "lat"))
        self.assert_never_meet("the dimensions (lon, lat)", "(lat, lon)")

    def test_dimensions_may_be_renamed_or_labelled(self):
        self.write_grid("a.h5", ("lat", "lon"))
        self.write_grid("b.h5", ("latitude", "longitude"))
        self.job("a.h5,b.h5")
        write_table("b.h5", {"x": np.eye(3), "y": [1, 2, 3]})
        with h5py.File("b.h5", "a") as file:
            file["x"].dims[0].label = "lon"
        self.assert_unreadable("a.h5,b.h5", "/", "(lon, ?)")

    def test_a_vector_along_a_matrixs_columns_is_no_column(self):
        self.write_grid("a.h5", ("lat", "lon"), vector="lon")
        self.assert_unreadable("a.h5", "/", "dataset y run along the dimension lon")
        self.job("a.h5", settings="input.exclude=y")

    def test_spellings_of_one_meaning_agree(self):
        self.write("part0.h5", units=DAYS)
        self.write("part1.h5", units="days since 2000-01-01 00:00:00", calendar="Gregorian")
        self.write("part2.h5", units="day since 2000-01-01T00:00Z", calendar="proleptic_gregorian")
        job("job.stages=stats")
        self.assertEqual(list(read()["run/input/columns/calendars"]), ["standard", ""])
        self.write("part3.h5", units=DAYS, calendar="365_day")
        self.assert_unreadable("part*.h5", "/", "'noleap'", "'standard'")

    def test_the_dates_of_pandas_have_units(self):
        pd.DataFrame({"x": pd.to_datetime(["2020-01-01"])}).to_hdf("a.h5", key="t")
        for units, status in ("seconds since 1970-01-01 00:00:00 UTC", 0), (DAYS, 0), ("days", 2):
            write_table("b.h5", {"t/x": [1.0]})
            with h5py.File("b.h5", "a") as file:
                file["t/x"].attrs["units"] = units
            self.job("a.h5,b.h5", "/t", command="check", status=status)


if __name__ == "__main__":
    unittest.main()
