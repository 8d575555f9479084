"""Writes netCDF cubes, and does the jobs of cubes.py with xarray, in the peers' Python.

The arguments are a folder and a request in JSON. The answer goes to answer.json in that folder.
The cubes have no gaps, so xarray is spared its slower handling of NaN.
"""
import json
import math
import os
import resource
import sys
import time
from pathlib import Path
from typing import Any

import h5py  # type: ignore
import netCDF4  # type: ignore # noqa: F401 (imported before the clock starts)
import numpy  # type: ignore
import xarray  # type: ignore

CUBE, PLAIN = Path("cube/tas.nc"), Path("plain/tas.h5")
TOLERANCE = 1e-4  # of the largest answer, as xarray computes in float32

# The format, and the chunks for a cube's shape.
STORAGES: dict[str, tuple[str, Any]] = {
    "maps": ("NETCDF4", lambda days, lats, lons: (1, lats, lons)),
    "series": ("NETCDF4", lambda days, lats, lons: (days, 10, 10)),
    "contiguous": ("NETCDF4", None),
    "netCDF-3": ("NETCDF3_64BIT", None),
}


def make(shape: list[int], storage: str) -> None:
    days, lats, lons = shape
    lat, lon = numpy.linspace(-89.5, 89.5, lats), numpy.linspace(0, 360, lons, endpoint=False)
    tas = 3 * numpy.random.default_rng(1).standard_normal(shape, numpy.float32)
    tas += (10 * numpy.sin(numpy.arange(days) / 58.1) + numpy.arange(days) / 500)[:, None, None]
    tas += 260 + 40 * numpy.cos(numpy.radians(lat))[:, None]
    dates = xarray.Variable("time", numpy.arange(days) + 0.5, {"units": "days since 2001-01-01"})
    cube = xarray.Dataset({"tas": (("time", "lat", "lon"), tas)},
                          {"time": dates, "lat": lat, "lon": lon})
    form, chunks = STORAGES[storage]
    netcdf, hdf5 = {}, {}
    if chunks:
        netcdf = {"chunksizes": chunks(*shape), "zlib": True, "complevel": 1, "shuffle": True}
        hdf5 = {"chunks": (math.prod(chunks(*shape)),), "compression": 1, "shuffle": True}
    for path in CUBE, PLAIN:
        path.parent.mkdir()
    cube.to_netcdf(CUBE, format=form, encoding={"tas": netcdf},
                   unlimited_dims=["time"] if storage == "netCDF-3" else [])
    with h5py.File(PLAIN, "w") as table:
        table.create_dataset("tas", data=tas.ravel(), **hdf5)
    os.sync()  # or the runs would compete with the write-back


def statistics(tas: Any) -> Any:
    tas = tas.load()
    found = [getattr(tas, name)(skipna=False) for name in ("mean", "var", "min", "max")]
    return found[0]


def monthly_means(tas: Any) -> Any:
    return tas.load().groupby("time.month").mean(skipna=False)


def percentiles(tas: Any) -> Any:
    return tas.quantile(0.95, "time", skipna=False)


def trends(tas: Any) -> Any:
    days = (tas.time - tas.time[0]) / numpy.timedelta64(1, "D")
    fit = tas.assign_coords(time=days.values).polyfit("time", 1, skipna=False)
    return fit.polyfit_coefficients.sel(degree=1)


def mean_in_a_box(tas: Any) -> Any:
    box = tas.sel(lat=slice(-30, 30), lon=slice(120, 280))
    return box.weighted(numpy.cos(numpy.radians(box.lat))).mean(skipna=False)


# Each with the dataset of shardfit's results whose first column is the same answer.
JOBS = {
    "statistics": (statistics, "stats/mean"),
    "monthly means": (monthly_means, "groups/stats/mean"),
    "95th percentiles": (percentiles, "groups/quantiles/values"),
    "trends": (trends, "groups/linear/coefficients"),
    "mean in a box": (mean_in_a_box, "stats/mean"),
}


def measure(job: str) -> tuple[float, int]:
    xarray.backends.list_engines()
    start = time.perf_counter()
    with xarray.open_dataset(CUBE, engine="netcdf4") as cube:
        answer = JOBS[job][0](cube.tas).values
    seconds = time.perf_counter() - start
    numpy.save("answer.npy", answer.ravel())
    return seconds, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def agrees(job: str) -> bool:
    theirs = numpy.load("answer.npy")
    with h5py.File("results.h5") as results:
        ours = results[JOBS[job][1]][()].reshape(len(theirs), -1)[:, 0]
    return bool(numpy.abs(ours - theirs).max() <= TOLERANCE * numpy.abs(theirs).max())


def main(folder: str, request: str) -> None:
    os.chdir(folder)
    action, *arguments = json.loads(request)
    actions: dict[str, Any] = {"make": make, "measure": measure, "agrees": agrees}
    Path("answer.json").write_text(json.dumps(actions[action](*arguments)))


if __name__ == "__main__":
    main(*sys.argv[1:])
