"""Times grouped statistics, medians and trends beside DuckDB and Polars, on threads and on ranks.

shardfit also gives skewness, kurtosis and norms, keeps the sums for `update`, and brings its
results to the disk. The peers are asked for the count, mean, variance and extremes, and keep them
in memory. Of a trend they give the slope, the intercept and R², and shardfit also every test.
"""
import json
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import markdown
from ..commands import require
from . import report
from .measure import RESULTS, Command, Measurement, run_peers_python, time_process
from .speed import seconds
from .warming import read_through, warm_memory

ROWS, GOAL = 20_000_000, 2
PEERS = ("DuckDB", "Polars", "Polars, streaming")
SETTINGS = {"stats": "features = a, b, c",
            "quantiles": "features = a, b, c\n[quantiles]\nprobabilities = 0.5",
            "linear": "features = year\ntarget = a"}


@dataclass(frozen=True)
class Grouping:
    stage: str
    by: tuple[str, ...]  # columns of peers.groups.make


WORKLOADS = {
    "statistics, 100 groups": Grouping("stats", ("few",)),
    "statistics, 300,000 groups": Grouping("stats", ("many",)),
    "statistics, 100 texts": Grouping("stats", ("few_texts",)),
    "statistics, 300,000 texts": Grouping("stats", ("many_texts",)),
    "statistics, 90% in one group": Grouping("stats", ("skewed",)),
    "statistics, sorted rows": Grouping("stats", ("sorted",)),
    "statistics, a grid of 259,200 cells": Grouping("stats", ("lat", "lon")),
    "statistics, 10 million groups": Grouping("stats", ("most",)),
    "medians, 100 groups": Grouping("quantiles", ("few",)),
    "medians, 300,000 groups": Grouping("quantiles", ("many",)),
    "medians, 90% in one group": Grouping("quantiles", ("skewed",)),
    "medians, 100 texts": Grouping("quantiles", ("few_texts",)),
    "medians, 10 million groups": Grouping("quantiles", ("most",)),
    "trends, 100 groups": Grouping("linear", ("few",)),
    "trends, a grid of a million cells": Grouping("linear", ("row", "col")),
}


def ask(options: Namespace, folder: Path, *request: Any) -> Any:
    run_peers_python(options, options.threads, "peers.groups", folder, json.dumps(request))
    return json.loads((folder / "answer.json").read_text())


def run_shardfit(options: Namespace, grouping: Grouping, folder: Path, ranks: int) -> Measurement:
    (folder / "job.ini").write_text(
        f"[job]\nstages = {grouping.stage}\n[input]\nfiles = table\n{SETTINGS[grouping.stage]}\n"
        f"[groups]\nby = {', '.join(grouping.by)}\n[output]\nfile = {RESULTS}\n")
    (folder / RESULTS).unlink(missing_ok=True)
    warm_memory(folder / "table", holds_table=False)
    launcher: Command = (options.mpiexec, "-n", str(ranks)) if ranks > 1 else ()
    return time_process([*launcher, options.shardfit, "run", "job.ini"], folder,
                        options.threads // ranks, {"SHARDFIT_KERNELS": options.kernels[0]})


def compare(options: Namespace, name: str, grouping: Grouping, folder: Path) -> list[str]:
    layouts = {"threads": 1, "ranks": options.threads}
    runs: dict[str, list[Measurement]] = {program: [] for program in (*layouts, *PEERS)}
    read_through(*folder.glob("table/*"), *folder.glob("*.parquet"))
    for turn in range(max(options.repeats, options.peer_repeats)):
        for layout, ranks in layouts.items() if turn < options.repeats else ():
            runs[layout].append(run_shardfit(options, grouping, folder, ranks))
        for peer in PEERS if turn < options.peer_repeats else ():
            warm_memory(folder / "table", holds_table=False)
            time, peak, agrees = ask(options, folder, "measure", peer, grouping.stage, grouping.by,
                                     turn == 0)
            require(agrees, f"{peer} finds the {name} that shardfit finds")
            runs[peer].append(Measurement(time, peak))
    report.progress(f"{name}: " + ", ".join(f"{program} {seconds(times):.3f} s"
                                            for program, times in runs.items()))
    fastest = min(PEERS, key=lambda peer: seconds(runs[peer]))
    speed = seconds(runs[fastest]) / seconds(runs["threads"])
    return [name, fastest, *(f"{seconds(runs[program]):.3f}" for program in (fastest, *layouts)),
            *(report.megabytes(runs[program][0].peak_bytes) for program in (fastest, "threads")),
            f"{speed:.2f}×", report.verdict(speed >= GOAL)]


def run(options: Namespace) -> Iterator[str]:
    rows = int(ROWS * options.scale)
    with tempfile.TemporaryDirectory(dir=options.work) as folder:
        ask(options, Path(folder), "make", rows)
        table = [compare(options, name, grouping, Path(folder))
                 for name, grouping in WORKLOADS.items()]
    yield "## Groups"
    yield (f"On {rows:,} rows of three float64 columns. The target is {GOAL:g}× the fastest of "
           f"these: {'; '.join(PEERS)}. Speed is that of the threads.")
    yield markdown.table(["Work", "Fastest peer", "Peer, s", "Threads, s", "Ranks, s",
                          "Peer's peak MB", "shardfit's peak MB", "Speed", "Met"], table, 2)
