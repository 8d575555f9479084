"""Variables of any number of dimensions give the rows that xarray gives."""
import itertools
import unittest
from pathlib import Path

import netCDF4
from cubes import DIMENSIONS, CubeTest, climate, open_raw, rows_of, write_netcdf, xr
from jobs import DATA, h5py, need_test_data, np, read, run, run_in_pieces

need_test_data()


class Rows(CubeTest):
    def test_a_variable_of_three_dimensions_needs_no_setting(self):
        cube = climate(self.random)
        write_netcdf("a.nc", cube)
        log = self.assert_rows("a.nc", rows_of(cube, DIMENSIONS))
        self.assertIn("the rows are the cells of (time: 7, lat: 5, lon: 6)", log)

    def test_variables_are_matched_by_the_names_of_their_dimensions(self):
        cube = climate(self.random, 4, 4, 4)
        for count in 1, 2, 3:
            for axes in itertools.permutations(DIMENSIONS, count):
                cube["_".join(axes) + "_v"] = axes, self.random.normal(size=(4,) * count)
        write_netcdf("a.nc", cube)
        for order in itertools.permutations(DIMENSIONS):
            self.assert_rows("a.nc", rows_of(cube, order), "input.dimensions=" + ",".join(order))

    def test_random_shapes_chunks_and_orders(self):
        for _ in range(12):
            lengths = self.random.choice([1, 2, 7, 30], self.random.integers(1, 5))
            sizes = dict(zip("abcd", lengths))
            sizes["z"] = self.random.integers(1, 300_000 // np.prod([*sizes.values()]) + 3)
            cube = xr.Dataset(coords={name: np.arange(size) * 2 for name, size in sizes.items()})
            with netCDF4.Dataset("a.nc", "w") as file:
                for name, size in sizes.items():
                    file.createDimension(name, size)
                    file.createVariable(name, "i4", name)[:] = cube[name]
                for name, kind in ("u", "f8"), ("v", "i2"), ("w", "f4"):
                    axes = tuple(self.random.permutation([*sizes])[self.random.integers(2):])
                    cube[name] = axes, self.random.integers(0, 999, [sizes[a] for a in axes])
                    chunks = [self.random.integers(sizes[a] // 5 + 1, sizes[a] + 1) for a in axes]
                    storage = [{}, {"chunksizes": chunks},
                               {"chunksizes": chunks, "zlib": True, "complevel": 1}]
                    file.createVariable(name, kind, axes,
                                        **storage[self.random.integers(3)])[:] = cube[name]
            order = self.random.permutation([*sizes])
            self.assert_rows("a.nc", rows_of(cube, order), "input.dimensions=" + ",".join(order),
                             threads=2)

    def test_square_partitions_in_either_order_are_matched_by_name(self):
        cube = climate(self.random, 1, 4, 4).isel(time=0, drop=True)
        write_netcdf("a.nc", cube)
        write_netcdf("b.nc", cube.transpose())
        self.job("a.nc,b.nc", "/", "input.dimensions=lat,lon")
        self.assertEqual(*read()["run/input/pass/digests"])
        self.assert_unreadable("a.nc", "/", "[input] dimensions", settings="input.features=tas")
        self.assert_unreadable("a.nc,b.nc", "/", "(lon, lat)", settings="input.features=tas_*")

    def test_auxiliary_scalar_and_text_coordinates(self):
        cube = xr.Dataset({"sst": (("member", "y", "x"), self.random.normal(size=(3, 4, 5))),
                           "crs": ((), 0)},
                          {"member": ["r1", "r2", "réel"], "height": 2.0,
                           "basin": (("x", "y"), self.random.choice(["north", "s"], (5, 4))),
                           "nav_lat": (("y", "x"), self.random.normal(size=(4, 5)))})
        columns = rows_of(cube, ("member", "y", "x"),
                          ["sst", "member", "height", "basin", "nav_lat", "y", "x"])
        for form in "NETCDF4", "NETCDF4_CLASSIC", "NETCDF3_CLASSIC":
            cube.to_netcdf("a.nc", format=form)
            self.assertIn("left out: crs", self.assert_rows("a.nc", columns))

    def test_bounds_and_other_dimensions_are_left_out_and_named(self):
        cube = climate(self.random)
        columns = rows_of(cube, DIMENSIONS)
        cube["time_bnds"] = ("time", "nv"), np.zeros((7, 2))
        cube["corners"] = ("time", "lat", "lon", "vertex"), np.zeros((7, 5, 6, 4))
        cube["depth"] = "depth", [1.0, 2.0]
        cube["time"].attrs["bounds"], cube["lat"].attrs["bounds"] = "time_bnds", "corners"
        write_netcdf("a.nc", cube)
        self.assertIn("left out: time_bnds, corners, depth", self.assert_rows("a.nc", columns))
        self.assert_rows("a.nc", columns, "input.exclude=*_bnds")
        self.assert_unreadable("a.nc", "/", "'time_bnds'", "(time: 7, nv: 2)",
                               settings="input.features=tas,time_bnds")

    def test_the_largest_variable_that_the_job_uses_decides(self):
        cube = climate(self.random)
        cube["ta"] = ("time", "level", "lat", "lon"), self.random.normal(size=(7, 2, 5, 6))
        write_netcdf("a.nc", cube)
        self.assert_rows("a.nc", rows_of(cube, cube.ta.dims, [*cube.variables, "level"]))
        self.assert_rows("a.nc", rows_of(cube, DIMENSIONS, ["tas"]), "input.features=tas")
        results = run("job.stages=stats input.files=a.nc input.features=lat input.where=tas>280")
        self.assertEqual(results["stats/count"][0], (cube.tas > 280).sum())

    def test_a_job_that_uses_no_such_variable_keeps_its_table(self):
        with h5py.File("a.h5", "w") as file:
            file["X"], file["images"] = np.eye(4)[:, :2], np.zeros((4, 3, 3))
        for setting in "input.exclude=images", "input.features=X_*", "input.id=images":
            self.assert_rows("a.h5", {"X_0": [1, 0, 0, 0], "X_1": [0, 1, 0, 0]}, setting)

    def test_a_small_array_makes_no_cube_of_a_larger_table(self):
        x, kernel = self.random.normal(size=(100, 4)), self.random.normal(size=(2, 3, 2))
        with h5py.File("a.h5", "w") as file:
            file["X"], file["y"], file["kernel"] = x, x[:, 0], kernel
        write_netcdf("a.nc", xr.Dataset({"y": ("row", x[:, 0]), "kernel": (list("ijk"), kernel)}))
        for file in "a.h5", "a.nc":
            self.assert_refused(self.job(file, status=2), "'kernel'", "3 dimensions")
        log = self.job("a.h5", settings="input.dimensions=dim_0,dim_1,dim_2")
        self.assertIn("(dim_0: 2, dim_1: 3, dim_2: 2)", log)

    def test_unnamed_dimensions_hold_the_index(self):
        cube = xr.Dataset({"images": (("dim_0", "dim_1", "dim_2"), self.random.random((4, 3, 5))),
                           "label": ("dim_0", [3, 1, 4, 1])})
        with h5py.File("a.h5", "w") as file:
            file["images"], file["label"], file["other"] = cube.images, cube.label, np.zeros(5)
        self.assert_rows("a.h5", rows_of(cube, cube.images.dims, [*cube, *cube.images.dims]))

    def test_an_unnamed_array_that_fits_in_two_places_is_not_guessed_at(self):
        with h5py.File("a.h5", "w") as file:
            file["v"], file["mask"] = np.zeros((3, 3, 3)), np.zeros((3, 3))
        self.assert_unreadable("a.h5", "/", "'mask'", "name its dimensions",
                               settings="input.features=v,mask")

    def test_coordinates_are_found_outside_the_table(self):
        cube = climate(self.random)
        write_netcdf("a.nc", cube)
        with netCDF4.Dataset("a.nc", "a") as file:
            file.createVariable("model/run/tas", "f4", DIMENSIONS)[:] = cube.tas
        for path in "/tas", "/model/run":
            self.assert_rows("a.nc", rows_of(cube, DIMENSIONS), path=path)

    def test_a_virtual_cube(self):
        cube = climate(self.random)
        layout = h5py.VirtualLayout(cube.tas.shape, "f4")
        for time in range(7):
            with h5py.File(f"map{time}.h5", "w") as file:
                layout[time] = h5py.VirtualSource(file.create_dataset("m", data=cube.tas[time]))
        with h5py.File("a.h5", "w") as file:
            file.create_virtual_dataset("tas", layout)
        self.assert_rows("a.h5", rows_of(cube, DIMENSIONS, ["tas"]), "input.features=tas")
        Path("map3.h5").unlink()
        self.assert_unreadable("a.h5", "/", "map3.h5")

    def test_public_files(self):
        for name, dimensions in (("basin_mask.nc", "Z,Y,X"), ("era5_cities.nc", "location,time"),
                                 ("canesm5_snowfall.nc", "time,lat,lon"),
                                 ("hadgem2_200512-203011.nc", "time,lat,lon")):
            cube = open_raw(DATA / "cubes" / name).drop_dims("bnds", errors="ignore")
            setting = f"input.dimensions={dimensions}" if "era5" in name else ""
            self.assert_rows(DATA / "cubes" / name, rows_of(cube, dimensions.split(",")), setting)

    def test_refusals(self):
        write_netcdf("a.nc", climate(self.random))
        self.assert_unreadable("a.nc", "/", "a.nc", "'latt'", "nearest is 'lat'",
                               settings="input.dimensions=time,latt")
        self.assert_unreadable("a.nc", "/", "twice", settings="input.dimensions=lat,lat")
        write_netcdf("b.nc", climate(self.random).rename(lon="x"))
        self.assert_unreadable("a.nc,b.nc", "/", "b.nc", "'lon'")
        with h5py.File("huge.h5", "w") as file:
            file.create_dataset("v", (2**20, 2**20, 2**30), "f4", chunks=(1, 1, 8))
        self.assert_unreadable("huge.h5", "/", "huge.h5", "dataset v", "limit")


class Chunks(CubeTest):
    def test_every_chunking_and_layout_gives_the_same_bits(self):
        cube = climate(self.random, 150, 40, 50)
        settings = "job.stages=stats,quantiles,linear input.target=tas"
        write_netcdf("part.h5", cube)
        expected = run(settings)
        for chunks, ranks, threads in ((1, 40, 50), 1, 2), ((150, 3, 4), 2, 1), ((40, 7, 9), 1, 3):
            write_netcdf("part.h5", cube, chunksizes=chunks, zlib=True, complevel=1)
            self.assert_same_bits(run(settings, ranks=ranks, threads=threads), expected)
        self.forget()
        self.assert_same_bits(run_in_pieces(settings, [(1, 2)]), expected)

    def test_long_series_are_read_once_in_bounded_memory(self):
        shape = 3000, 90, 101
        series = np.arange(shape[0])[:, None, None] * 1e4
        with h5py.File("a.h5", "w") as file, h5py.File("b.h5", "w") as plain:
            plain["v"] = values = series + np.arange(90 * 101).reshape(shape[1:])
            file.create_dataset("v", data=values, chunks=(3000, 4, 4), compression="lzf",
                                shuffle=True)
        self.job("b.h5", "/", "input.features=v")
        expected = read()["run/input/pass/digests"]
        self.forget()
        Path("scratch").mkdir()
        usage = self.measure("a.h5", TMPDIR="scratch")
        self.assertEqual(read()["run/input/pass/digests"], expected)
        self.assertLess(usage["memory"], values.nbytes / 2)
        # Each cell is read once from the partition, and once from the temporary file.
        self.assertLess(usage["read"], 1.1 * (Path("a.h5").stat().st_size + values.nbytes))
        self.assertEqual(list(Path("scratch").iterdir()), [])
        self.forget()
        self.assert_refused(self.job("a.h5", status=1, TMPDIR="absent"), "dataset v", "TMPDIR")

    def test_a_damaged_chunk_is_named(self):
        write_netcdf("a.nc", climate(self.random, 50, 20, 20), chunksizes=(50, 4, 4), zlib=True)
        with h5py.File("a.nc") as file:
            chunk = file["tas"].id.get_chunk_info(7)
        with open("a.nc", "r+b") as file:
            file.seek(chunk.byte_offset + chunk.size // 2)
            file.write(b"\xff" * 16)
        self.assert_refused(self.job("a.nc", status=2, threads=3), "a.nc", "dataset tas", "damaged")


if __name__ == "__main__":
    unittest.main()
