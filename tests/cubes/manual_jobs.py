"""Each job of docs/cubes.md gives what the line of xarray below it gives."""
import re
import unittest
from pathlib import Path

from cubes import CubeTest, climate, open_raw, write_netcdf, xr
from jobs import DATA, SOURCE, need_test_data, np, read, shardfit

need_test_data()

JOBS = re.findall(r"```ini\n(.*?)```\s+```python\n(.*?)  # /(\S+)\n",
                  (SOURCE / "docs/cubes.md").read_text(), re.DOTALL)


class ManualJobs(CubeTest):
    def assert_jobs(self, name="tas", **how):
        files = sorted(Path().glob("tas_*.nc"))
        tas = xr.concat([xr.load_dataset(file, use_cftime=True)[name] for file in files], "time")
        first = open_raw(files[0]).time
        days = first.values[0] + (tas.time - tas.time[0]).values / np.timedelta64(1, "D")
        self.assertEqual(len(JOBS), 4)
        for text, line, dataset in JOBS:
            Path("job.ini").write_text(text.replace("= tas\n", f"= {name}\n"))
            output = re.search(r"^file = (.*)", text, re.MULTILINE)[1]
            expected = eval(line, {"tas": tas.astype(float), "days": days, "np": np}).values.ravel()
            if np.isnan(expected).all():  # the box is outside this grid
                continue
            shardfit("run", "job.ini", **how)
            # The statistics of a weight follow those of the variable.
            found = read(output)[dataset].reshape(len(expected), -1)[:, 0]
            np.testing.assert_allclose(found, expected, 1e-9, 1e-9 * np.abs(expected).max(),
                                       err_msg=line)

    def test_files_that_differ_in_units_order_and_format(self):
        write_netcdf("tas_1.nc", climate(self.random, 400, 7, 9), chunksizes=(400, 2, 2), zlib=True)
        later = climate(self.random, 330, 7, 9).transpose("time", "lon", "lat")
        later["time"] = ("time", np.arange(330.0) * 24,
                         {"units": "hours since 2001-02-05", "calendar": "365_day"})
        write_netcdf("tas_2.nc", later, "NETCDF3_CLASSIC", "time")
        self.assert_jobs(ranks=2)

    def test_hadgem2_in_its_calendar_of_360_days(self):
        for file in DATA.glob("cubes/hadgem2_*.nc"):
            Path(f"tas_{file.name}").symlink_to(file)
        self.assert_jobs()

    def test_canesm5_in_one_long_chunk(self):
        Path("tas_1.nc").symlink_to(DATA / "cubes/canesm5_snowfall.nc")
        self.assert_jobs("prsn", threads=2)


if __name__ == "__main__":
    unittest.main()
