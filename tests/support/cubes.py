"""Small climate cubes, and the rows that xarray makes of them."""
import os
import subprocess
from pathlib import Path

import netCDF4
import xarray as xr
from jobs import h5py, np, read
from twins import ReadingTest, plain

DIMENSIONS = ("time", "lat", "lon")


def climate(random, times=7, lats=5, lons=6, start=0):
    """Temperature with gaps, on a grid, at times in days."""
    tas = random.normal(280, 10, (times, lats, lons)).astype("f4")
    tas[random.random(tas.shape) < 0.05] = np.nan
    time = xr.Variable("time", start + np.arange(times, dtype="f8"),
                       {"units": "days since 2000-01-01", "calendar": "noleap"})
    return xr.Dataset({"tas": (DIMENSIONS, tas, {"units": "K"})},
                      {"time": time, "lat": np.linspace(-60, 60, lats),
                       "lon": np.linspace(0, 300, lons)})


def write_netcdf(path, cube, form="NETCDF4", unlimited=None, **storage):
    """`storage` applies to the variables of three dimensions or more."""
    with netCDF4.Dataset(path, "w", format=form) as file:
        for name, length in cube.sizes.items():
            file.createDimension(name, None if name == unlimited else length)
        for name, variable in cube.variables.items():
            stored = file.createVariable(name, variable.dtype, variable.dims,
                                         **(storage if variable.ndim >= 3 else {}))
            stored.setncatts(variable.attrs)
            stored[...] = variable.values


def rows_of(cube, dimensions, names=None):
    """The columns that each cell of `dimensions` is a row of."""
    sizes = {name: cube.sizes[name] for name in dimensions}
    return {name: cube[name].variable.set_dims(sizes).values.ravel()
            for name in names or cube.variables}


def open_raw(path, **how):
    """With times as the numbers that the file holds."""
    return xr.load_dataset(path, decode_times=False, **how)


class CubeTest(ReadingTest):
    def digest(self, file, path, settings, **how):
        """The columns of a job, the hash of their cells, and the log."""
        Path("results.h5").unlink(missing_ok=True)
        log = self.job(file, path, settings, **how)
        results = read()
        return list(results["run/input/columns/names"]), results["run/input/pass/digests"], log

    def assert_rows(self, file, columns, settings="", path="/", **how):
        """The job reads from the file what it reads from a plain table of `columns`, which may be
        in another order. Returns its log."""
        columns = {name: plain(values) for name, values in columns.items()}
        numbers = [name for name, values in columns.items() if values.dtype == float]
        model = ""
        if len(numbers) < len(columns):  # only a model reads text
            model = f" job.stages=stats,trees trees.rounds=1 input.target={numbers[-1]}"
        names, digest, log = self.digest(file, path, settings + model, **how)
        self.assertCountEqual(names, columns)
        with h5py.File("twin.h5", "w") as twin:
            twin.update(columns)
        twins = self.digest("twin.h5", "/", "input.features=" + ",".join(names) + model)[1]
        self.assertEqual(digest, twins, f"some cell of {file} differs")
        return log

    def measure(self, file, **environment):
        """Of statistics of the variable v on one thread: the peak memory and the bytes read."""
        Path("job.ini").write_text(f"[job]\nstages = stats\n[input]\nfiles = {file}\n"
                                   "features = v\n[output]\nfile = results.h5\n")
        # A shell's counts take in those of the children that it has waited for.
        script = ('/usr/bin/time -f "memory: %M" -o usage "$SHARDFIT" run job.ini; '
                  'cat usage /proc/$$/io')
        output = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True,
                                env={**os.environ, "OMP_NUM_THREADS": "1", **environment}).stdout
        counts = dict(line.split(": ") for line in output.splitlines())
        return {"memory": int(counts["memory"]) * 1024, "read": int(counts["rchar"])}
