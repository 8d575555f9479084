"""`export --format netcdf`: grouped results as xarray and netCDF4 read them."""
import unittest
from pathlib import Path

import jobs
import netCDF4
import pandas as pd
import xarray
from jobs import h5py, np
from numpy.testing import assert_allclose, assert_array_equal


def export(status=0, output="groups.nc"):
    return jobs.shardfit("export", "results.h5", "--format", "netcdf", "-o", output, status=status)


def exported(settings):
    jobs.run(settings)
    export()
    return xarray.load_dataset("groups.nc")


class Export(jobs.JobTest):
    def test_keys_are_coordinates_and_cells_without_rows_are_missing(self):
        rows = pd.DataFrame({"site": self.random.choice(["b", "a", "c"], 400),
                             "month": self.random.integers(1, 5, 400),
                             "x": self.random.normal(size=400), "y": self.random.normal(size=400)})
        rows = rows[(rows.site != "b") | (rows.month != 2)]
        jobs.write_table("part.h5", {name: rows[name].tolist() for name in rows})
        found = exported("job.stages=stats,quantiles groups.by=site,month "
                         "quantiles.probabilities=0.1,0.5")
        grouped = rows.groupby(["site", "month"])
        xarray.testing.assert_allclose(found.y_mean, grouped.y.mean().to_xarray(), 1e-12)
        xarray.testing.assert_equal(found.rows, grouped.size().to_xarray().fillna(0))
        self.assertEqual(found.x_quantile.dims, ("site", "month", "probability"))
        assert_allclose(found.x_quantile.sel(probability=0.5), grouped.x.median().to_xarray())
        with netCDF4.Dataset("groups.nc", "a") as file:
            file.history = "it can be changed"

    def test_models_and_covariances_have_dimensions_of_their_own(self):
        x, z, noise = self.random.normal(size=(3, 200))
        k = np.arange(200) % 4
        jobs.write_table("part.h5", {"k": k, "x": x, "z": z, "y": k * x + 1e-9 * noise})
        found = exported("job.stages=linear,covariance input.target=y groups.by=k "
                         "covariance.components=1")
        assert_allclose(found.y_coefficient.sel(feature="x"), [0, 1, 2, 3], atol=1e-8)
        assert_array_equal(found.linear_rows_used, 4 * [50])
        assert_allclose(found.correlation.sel({"k": 2, "column": "x", "with": "z"}),
                        np.corrcoef(x[k == 2], z[k == 2])[0, 1])
        self.assertEqual(found.explained_variance.dims, ("k", "component"))

    def test_times_and_units_keep_their_meaning(self):
        jobs.write_table("part.h5", {"time": [0.0, 30, 30], "tas": [280.0, 281, 283]})
        with h5py.File("part.h5", "r+") as file:
            file["time"].attrs.update(units="days since 2000-01-30", calendar="360_day")
            file["tas"].attrs["units"] = "K"
        found = exported("job.stages=stats groups.by=time")
        self.assertEqual([str(time) for time in found.time.values],
                         ["2000-01-30 00:00:00", "2000-02-30 00:00:00"])
        assert_array_equal(found.tas_mean, [280, 282])
        self.assertEqual(found.tas_mean.units, "K")
        self.assertNotIn("units", found.tas_count.attrs)

    def test_names_that_clash_or_that_netcdf_forbids_are_changed_and_logged(self):
        jobs.write_table("part.h5", {"rows": [1, 1, np.nan], "%x": [1.0, 3, 5]})
        jobs.run("job.stages=stats groups.by=rows")
        self.assertIn("'%x_mean' is named 'x%x_mean' in the file", export())
        found = xarray.load_dataset("groups.nc")
        assert_array_equal(found.rows, [1, np.nan])
        assert_array_equal(found.rows_2, [2, 1])
        assert_array_equal(found["x%x_mean"], [2, 5])

    def test_coordinates_of_float32_and_of_large_integers_select_their_groups(self):
        jobs.write_table("part.h5", {"lat": np.float32([10.1, 10.1, 0.7]), "x": [1, 2, 3],
                                     "tag": [2**60, 2**60 + 1, -9]})
        found = exported("job.stages=stats groups.by=lat,tag input.missing=tag:-9")
        assert_array_equal(found.tag, [str(2**60), str(2**60 + 1), ""])
        self.assertEqual(found.x_mean.sel(lat=10.1, tag=str(2**60 + 1)), 2)

    def test_more_keys_than_dimensions_are_refused(self):
        jobs.write_table("part.h5", {"x": [1], **{f"k{k}": [0] for k in range(33)}})
        jobs.run("job.stages=stats groups.by=k*")
        self.assert_refused(export(status=2), "over 30 keys")

    def test_many_groups(self):
        lat, lon = np.divmod(self.random.permutation(120000), 400)
        jobs.write_table("part.h5", {"lat": lat, "lon": lon, "x": lat - 1000.0 * lon, "y": lat})
        found = exported("job.stages=stats groups.by=lat,lon")
        assert_array_equal(found.x_max, np.arange(300)[:, None] - 1000.0 * np.arange(400))

    def test_refusals(self):
        jobs.write_table("part.h5", {name: np.arange(5000) for name in "abx"})
        jobs.run("job.stages=stats")
        self.assert_refused(export(2), "no groups", "[groups] by")
        jobs.run("job.stages=stats groups.by=a,b")
        self.assert_refused(export(2), "25000000 cells", "show --csv")
        self.assertFalse(Path("groups.nc").exists())
        jobs.run("job.stages=stats groups.by=a")
        netCDF4.Dataset("mine.nc", "w").close()
        self.assert_refused(export(2, "mine.nc"), "not a netCDF file that shardfit exported")
        self.assert_refused(export(2, "groups.csv"), "ends in .nc")
        export()
        export()


if __name__ == "__main__":
    unittest.main()
