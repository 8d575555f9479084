"""`predict` on a cube writes a cube, which xarray opens with its coordinates."""
import subprocess
import unittest

from cubes import DIMENSIONS, CubeTest, climate, open_raw, rows_of, write_netcdf, xr
from jobs import np, predict, run, shardfit, write_table

MODEL = "job.stages=linear,trees trees.rounds=3 input.target=tas "


def scores_of(group):
    return open_raw("scores.h5", group=group, engine="netcdf4")


class Predictions(CubeTest):
    def flat(self, cube, *options):
        write_table("flat.h5", rows_of(cube, DIMENSIONS))
        return predict("flat.h5", *options)

    def test_partitions_follow_one_another_in_time(self):
        cubes = [climate(self.random), climate(self.random, 4, start=7)]
        whole = xr.concat(cubes, "time")
        write_netcdf("part0.h5", cubes[0])
        cubes[1]["time"] = ("time", np.arange(4) * 24,
                            {"units": "hours since 2000-01-08", "calendar": "noleap"})
        write_netcdf("part1.h5", cubes[1].drop_vars("tas"))
        run(MODEL + "input.files=part0.h5")
        expected = self.flat(whole, "--shap")
        found = predict("part*.h5", "--shap", "--keep", "lat", ranks=2)
        self.assertEqual(found["columns/lat"].shape, whole.tas.shape)
        self.assertEqual(tuple(found["run/dimensions"]), DIMENSIONS)
        self.assertEqual(list(found["run/dimension_calendars"]), ["noleap", "", ""])
        for group, name, more in ("linear", "prediction", ()), ("trees", "shap", ("term",)):
            opened = scores_of(group)
            self.assertEqual(opened[name].dims, DIMENSIONS + more)
            for dimension in DIMENSIONS:
                xr.testing.assert_identical(opened[dimension], whole[dimension])
            np.testing.assert_array_equal(opened[name].values.ravel(),
                                          expected[f"{group}/{name}"].ravel())
        shardfit("predict", "results.h5", "part0.h5", "part1.h5", "-o", "again.h5", "--shap",
                 "--keep", "lat", threads=2)
        subprocess.run(["h5diff", "--exclude-path", "/run", "scores.h5", "again.h5"], check=True)

    def test_a_model_of_a_plain_table_scores_a_map(self):
        cube = xr.Dataset({"x": (("city", "day"), self.random.normal(size=(3, 9)))},
                          {"city": ["Halifax", "Montréal", "Iqaluit"]})
        cube.to_netcdf("map.nc")
        write_table("part.h5", {"x": [1, 2, 4], "y": [2, 4, 8]})
        run("job.stages=linear input.target=y")
        predict("map.nc", "--dimensions", "day,city")
        xr.testing.assert_allclose(scores_of("linear").prediction.drop_vars("day"), 2 * cube.x.T)

    def test_the_output_of_a_cube_may_be_named_as_netcdf(self):
        cube = climate(self.random)
        write_netcdf("part0.h5", cube)
        write_table("flat.h5", rows_of(cube, DIMENSIONS))
        run(MODEL)
        shardfit("predict", "results.h5", "part0.h5", "-o", "scores.nc")
        self.assertEqual(open_raw("scores.nc", group="linear").prediction.dims, DIMENSIONS)
        self.assertIn("stands for netCDF",
                      shardfit("predict", "results.h5", "flat.h5", "-o", "flat.nc", status=2))

    def test_rows_that_make_no_cube_stay_rows(self):
        cube = climate(self.random)
        write_netcdf("part0.h5", cube)
        write_netcdf("part1.h5", cube.assign_coords(lon=cube.lon + 1))
        run(MODEL)
        self.assertEqual(predict("part0.h5", "--where", "lat > 0")["trees/prediction"].shape, (84,))
        log = shardfit("predict", "results.h5", "part*.h5", "-o", "scores.h5")
        self.assertIn("in part1.h5 the coordinate 'lon' differs", log)
        self.assertEqual(predict("part*.h5")["trees/prediction"].shape, (420,))


if __name__ == "__main__":
    unittest.main()
