"""The three formats of netCDF-3 are read as netCDF4-python reads them."""
import unittest
from pathlib import Path

import netCDF4
from cubes import DIMENSIONS, CubeTest, climate, rows_of, write_netcdf
from jobs import np, read, run, shardfit
from twins import columns_of

FORMS = "NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"


class Netcdf3(CubeTest):
    def test_cubes_with_and_without_records(self):
        for form, unlimited, lons in zip(FORMS * 2, [None] * 3 + ["time"] * 3, [3, 400] * 3):
            cube = climate(self.random, 9, 5, lons)
            cube["flag"] = DIMENSIONS, self.random.integers(0, 9, cube.tas.shape, "i1")
            write_netcdf("a.nc", cube, form, unlimited)
            for order in DIMENSIONS, ("lon", "time", "lat"):
                self.assert_rows("a.nc", rows_of(cube, order),
                                 "input.dimensions=" + ",".join(order))

    def test_a_lone_record_variable_has_no_padding(self):
        with netCDF4.Dataset("a.nc", "w", format=FORMS[0]) as file:
            file.createDimension("row", None)
            file.createVariable("x", "i2", "row")[:] = values = np.arange(200_001) % 30_000
        self.assert_rows("a.nc", {"x": values})
        streamed = bytearray(Path("a.nc").read_bytes())
        streamed[4:8] = b"\xff" * 4
        Path("b.nc").write_bytes(streamed[:streamed.rindex(b"\x4e\x20") + 2])
        self.assert_rows("b.nc", {"x": values})

    def test_tables_of_every_type_with_their_conventions(self):
        with netCDF4.Dataset("a.nc", "w", format=FORMS[2]) as file:
            file.title = "long " * 20_000
            for name, length in ("row", None), ("pair", 2), ("letter", 3):
                file.createDimension(name, length)
            for kind in "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8":
                file.createVariable(kind, kind, "row")[:3] = [1, 100, 7]
            packed = file.createVariable("packed", "i2", "row", fill_value=-1)
            packed[:] = [-500, -1, 2500, 8000]
            packed.setncatts({"scale_factor": 1e-4, "valid_max": np.int16(7000),
                              "history": "long " * 20_000})
            file.createVariable("m", "f8", ("row", "pair"))[:] = self.random.normal(size=(4, 2))
            words = np.array([b"a", b"abc", b"", b"bc"])
            file.createVariable("word", "S1", ("row", "letter"))[:] = netCDF4.stringtochar(words)
        with netCDF4.Dataset("a.nc") as file:
            columns = {column: values for name in file.variables if name != "word"
                       for column, values in columns_of(file[name][:], name).items()}
        self.assert_rows("a.nc", {**columns, "word": words})

    def test_both_generations_mix_and_give_the_same_bits(self):
        for part in 0, 1:
            write_netcdf(f"part{part}.h5", climate(np.random.default_rng(part), start=7 * part))
        expected = run("job.stages=stats,quantiles")
        write_netcdf("part1.h5", climate(np.random.default_rng(1), start=7), FORMS[1], "time")
        self.assert_same_bits(run("job.stages=stats,quantiles", ranks=2), expected)
        self.assertEqual(list(read()["run/input/columns/dimensions"]), list(DIMENSIONS))

    def test_a_file_that_is_cut_short_is_refused(self):
        for unlimited in None, "time":
            write_netcdf("a.nc", climate(self.random)[["lat", "lon", "time", "tas"]], FORMS[0],
                         unlimited)
            whole = Path("a.nc").read_bytes()
            Path("a.nc").write_bytes(whole[:-4])
            self.assert_unreadable("a.nc", "/", "a.nc", "'tas'", "cut short")
            self.assertIn("cut short", shardfit("check", "a.nc", status=2))
        Path("a.nc").write_bytes(whole[:90])
        self.assert_unreadable("a.nc", "/", "a.nc", "header is damaged")

    def test_a_damaged_header_is_refused(self):
        write_netcdf("a.nc", climate(self.random), FORMS[0])
        whole = Path("a.nc").read_bytes()
        rank = whole.index(b"tas\0") + 4
        for place, reason in (12, "over 100000"), (rank, "variable tas"), (rank + 4, "dimension"):
            Path("b.nc").write_bytes(whole[:place] + b"\x7f" + whole[place + 1:])
            self.assert_unreadable("b.nc", "/", "b.nc", reason)


if __name__ == "__main__":
    unittest.main()
