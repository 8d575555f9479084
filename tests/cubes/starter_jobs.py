"""`check FILE` proposes the job that a person would, and that job runs."""
import configparser
import unittest
from pathlib import Path

from cubes import CubeTest, climate, write_netcdf, xr
from displays import printed
from jobs import DATA, h5py, need_test_data, np, read, shardfit, write_table

need_test_data()


class StarterJobs(CubeTest):
    def propose(self, file, *assignments):
        """Returns the job's settings and its results."""
        Path("results.h5").unlink(missing_ok=True)
        text = printed("check", file, *[word for one in assignments for word in ("--set", one)])
        Path("starter.ini").write_text(text)
        shardfit("run", "starter.ini")
        settings = configparser.ConfigParser()
        settings.read_string(text)
        return settings, read()

    def test_public_cubes(self):
        for name, dimensions, variable, rows in (
                ("cubes/basin_mask.nc", "Z, Y, X", "basin", 33 * 180 * 360),
                ("cubes/canesm5_snowfall.nc", "time, lat, lon", "prsn", 7300 * 30),
                ("cubes/era5_cities.nc", "location, time", "tas", 5 * 1461),
                ("cubes/hadgem2_200512-203011.nc", "time, lat, lon", "tas", 1200),
                ("h5/netcdf4_soil_moisture.nc", "numRows, numCells", "soil_moisture", 3164 * 82)):
            settings, results = self.propose(DATA / name)
            self.assertEqual(settings["input"]["dimensions"], dimensions)
            self.assertNotIn("exclude", settings["input"])
            column = list(results["stats/columns"]).index(variable)
            self.assertEqual((results["stats/count"] + results["stats/missing"])[column], rows)

    def test_a_matrix_stays_one_if_the_target_is_a_column_beside_it(self):
        cube = climate(self.random, 120, 3, 1).isel(lon=0, drop=True).drop_vars("lat")
        cube["y"] = "time", self.random.normal(size=120)
        write_netcdf("a.nc", cube)
        self.assertIn("tas_2", self.propose("a.nc", "input.target=y")[1]["stats/columns"])
        self.assertIn("lat", self.propose("a.nc", "input.target=tas")[1]["stats/columns"])

    def test_a_few_values_for_each_row_make_no_cube(self):
        table = xr.Dataset({name: ("shot", self.random.normal(size=9)) for name in "abcd"})
        table["heights"] = ("shot", "percentile"), self.random.normal(size=(9, 3))
        write_netcdf("a.nc", table)
        self.assertIn("heights_2", self.propose("a.nc")[1]["stats/columns"])

    def test_a_large_array_without_names_is_a_cube(self):
        with h5py.File("a.h5", "w") as file:
            file["images"], file["label"] = self.random.random((50, 8, 8)), np.arange(50)
        self.assertEqual(self.propose("a.h5")[0]["input"]["dimensions"], "dim_0, dim_1, dim_2")

    def test_beams_are_preferred_to_metadata_and_take_in_their_subgroups(self):
        with h5py.File("a.h5", "w") as file:
            file["ds_geosegments"], file["ancillary_data/start_rgt"] = np.arange(5), [1]
            for beam, rows in ("gt1l", 30), ("gt1r", 50), ("gt2l", 20):
                for name in "latitude", "canopy/height", "canopy/cover", "terrain/slope":
                    file[f"{beam}/land_segments/{name}"] = self.random.normal(size=rows)
                file[f"{beam}/land_segments/notes/x"] = [1, 2]
        settings, results = self.propose("a.h5")
        self.assertEqual(settings["input"]["path"], "/gt*/land_segments")
        self.assertEqual(list(results["stats/columns"]),
                         ["latitude", "canopy/cover", "canopy/height", "terrain/slope"])
        self.assertEqual(list(results["stats/count"]), [100] * 4)

    def test_metadata_comes_last_even_if_it_is_larger(self):
        write_table("a.h5", {"METADATA/counts": np.arange(99), "PRODUCT/no2": np.arange(9)})
        self.assertEqual(self.propose("a.h5")[0]["input"]["path"], "/PRODUCT")

    def test_a_staggered_grid_is_taken_only_for_its_target(self):
        cube = climate(self.random)
        cube["pressure"] = cube.tas * 3
        cube["wind"] = ("time", "lat", "edge"), self.random.normal(size=(7, 5, 7))
        write_netcdf("a.nc", cube)
        self.assertEqual(self.propose("a.nc")[0]["input"]["dimensions"], "time, lat, lon")
        self.assertEqual(self.propose("a.nc", "input.target=wind")[0]["input"]["dimensions"],
                         "time, lat, edge")

    def test_groups_that_are_not_numbered_are_not_pooled(self):
        write_table("a.h5", {"test/x": np.arange(5), "train/x": np.arange(9), "meta/y": [1, 2]})
        self.assertEqual(self.propose("a.h5")[0]["input"]["path"], "/train")
        self.assertIn("other tables at /test, /meta", printed("check", "a.h5"))

    def test_a_target_of_0_and_1_is_classified(self):
        x = self.random.normal(size=300)
        write_table("a.h5", {"x": x, "y": np.where(x > 1, np.nan, x > 0),
                             "z": np.arange(300) // 149})
        settings, results = self.propose("a.h5", "input.target=y")
        self.assertEqual(settings["trees"]["objective"], "logistic")
        self.assertIn("trees/validation/logloss", results)
        self.assertNotIn("trees", self.propose("a.h5", "input.target=z")[0])
        settings, _ = self.propose("a.h5", "input.target=y", "input.features=z",
                                   "job.stages=linear")
        self.assertEqual(settings["linear"]["family"], "binomial")
        settings, _ = self.propose("a.h5", "input.target=y", "trees.objective=squared")
        self.assertEqual(settings["trees"]["objective"], "squared")


if __name__ == "__main__":
    unittest.main()
