"""Times jobs on netCDF cubes beside xarray, and beside a plain table of the same values."""
import json
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import markdown
from ..commands import require
from . import report
from .measure import RESULTS, Measurement, run_peers_python, time_process
from .speed import seconds
from .warming import read_through, warm_memory

GOAL = 2

# What each adds to a job file that ends in its section [input]. peers.cubes.JOBS has the same keys.
JOBS = {
    "statistics": "features = tas\n[job]\nstages = stats",
    "monthly means": "features = tas\n[job]\nstages = stats\n[columns]\nmonth = month(time)\n"
                     "[groups]\nby = month, lat, lon",
    "95th percentiles": "features = tas\n[job]\nstages = quantiles\n[groups]\nby = lat, lon\n"
                        "[quantiles]\nprobabilities = 0.95",
    "trends": "features = time\ntarget = tas\n[job]\nstages = linear\n[groups]\nby = lat, lon",
    "mean in a box": "features = tas\nweight = area\n"
                     "where = lat >= -30 and lat <= 30 and lon >= 120 and lon <= 280\n"
                     "[job]\nstages = stats\n[stats]\nweighted = true\n"
                     "[columns]\narea = cos(radians(lat))",
}


@dataclass(frozen=True)
class Cube:
    shape: tuple[int, int, int]  # days, latitudes and longitudes
    storage: str  # a key of peers.cubes.STORAGES
    jobs: tuple[str, ...] = tuple(JOBS)


SMALL, LARGE = (730, 45, 90), (1460, 180, 360)

WORKLOADS = {
    "small, maps": Cube(SMALL, "maps"),
    "small, series": Cube(SMALL, "series"),
    "large, maps": Cube(LARGE, "maps"),
    "large, series": Cube(LARGE, "series"),
    "large, contiguous": Cube(LARGE, "contiguous", ("statistics",)),
    "large, netCDF-3": Cube(LARGE, "netCDF-3", ("statistics",)),
}


def ask(options: Namespace, folder: Path, *request: Any) -> Any:
    run_peers_python(options, options.threads, "peers.cubes", folder, json.dumps(request))
    return json.loads((folder / "answer.json").read_text())


def time_job(options: Namespace, folder: Path, job: str, table: str) -> Measurement:
    (folder / RESULTS).unlink(missing_ok=True)
    shutil.rmtree(folder / f"{RESULTS}.ckpt", ignore_errors=True)
    (folder / "job.ini").write_text(f"[output]\nfile = {RESULTS}\n[input]\nfiles = {table}\n"
                                    f"{JOBS[job]}\n")
    warm_memory(folder / table, holds_table=True)
    return time_process([options.shardfit, "run", "job.ini"], folder, options.threads,
                        {"SHARDFIT_KERNELS": options.kernels[0]})


def compare(options: Namespace, name: str, job: str, folder: Path) -> list[str]:
    plain: list[Measurement] = []
    ours: list[Measurement] = []
    peers: list[Measurement] = []
    for turn in range(max(options.repeats, options.peer_repeats)):
        if turn < options.repeats and job == "statistics":
            plain.append(time_job(options, folder, job, "plain"))
        if turn < options.repeats:
            ours.append(time_job(options, folder, job, "cube"))
        if turn < options.peer_repeats:
            warm_memory(folder / "cube", holds_table=True)
            peers.append(Measurement(*ask(options, folder, "measure", job)))
    report.progress(f"{name}, {job}: shardfit {seconds(ours):.3f} s, xarray {seconds(peers):.3f} s")
    require(ask(options, folder, "agrees", job), f"shardfit and xarray agree on {job} of {name}")
    speed = seconds(peers) / seconds(ours)
    return [name, job, f"{seconds(peers):.3f}", f"{seconds(ours):.3f}",
            f"{seconds(plain):.3f}" if plain else "",
            *(report.megabytes(runs[0].peak_bytes) for runs in (peers, ours)),
            f"{speed:.2f}×", report.verdict(speed >= GOAL)]


def run(options: Namespace) -> Iterator[str]:
    rows = []
    for name, cube in WORKLOADS.items():
        days, lats, lons = cube.shape
        with tempfile.TemporaryDirectory(dir=options.work) as scratch:
            folder = Path(scratch)
            ask(options, folder, "make", [max(int(days * options.scale), 3), lats, lons],
                cube.storage)
            read_through(*folder.glob("*/*"))
            rows += [compare(options, name, job, folder) for job in cube.jobs]
    yield "## Cubes"
    small, large = (" × ".join(map(str, shape)) for shape in (SMALL, LARGE))
    yield (f"Small is {small} cells of float32, and large is {large}. "
           "Maps and series are chunks of one day, and of all days for 10 × 10 cells, with gzip. "
           "The plain table holds the same values in one column, in chunks of the same size. "
           f"The target is {GOAL:g}× the speed of xarray.")
    yield markdown.table(["Cube", "Job", "xarray, s", "shardfit, s", "On a plain table, s",
                          "xarray's peak MB", "shardfit's peak MB", "Speed", "Met"], rows, 2)
