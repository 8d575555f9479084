"""Times the histograms stage beside boost-histogram, which reads the same files with h5py."""
import json
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import markdown
from ..commands import require
from . import report
from .measure import RESULTS, Measurement, made, run_peers_python, scaled_rows, time_process
from .speed import seconds
from .warming import warm_memory
from .workloads import Synthetic

GOAL = 2
PEERS = ("boost-histogram", "boost-histogram, in blocks")
TABLE = Synthetic(20_000_000, 3, variant="lettered")  # normal columns a, b and c

Axis = tuple[str | float, ...]  # its kind, its column, and its numbers


@dataclass(frozen=True)
class Histogram:
    axes: tuple[Axis, ...]
    weight: str = ""


def regular(columns: str, bins: int) -> tuple[Axis, ...]:
    return tuple(("regular", column, bins, -4, 4) for column in columns)


WORKLOADS = {
    "100 × 100, weighted": Histogram(regular("ab", 100), "c"),
    "100 bins": Histogram(regular("a", 100)),
    "1,000 × 1,000, weighted": Histogram(regular("ab", 1000), "c"),
    "log × edges, weighted": Histogram(
        (("log", "a", 100, 0.001, 10), ("edges", "b", -3, -1, -0.3, 0, 0.1, 0.5, 2, 4)), "c"),
}


def ask(options: Namespace, table: Path, *request: Any) -> Any:
    run_peers_python(options, options.threads, "peers.histograms", table, json.dumps(request))
    return json.loads(table.with_name("answer.json").read_text())


def time_job(options: Namespace, histogram: Histogram, table: Path) -> Measurement:
    axes = ", ".join(f"{kind}({', '.join(map(str, rest))})" for kind, *rest in histogram.axes)
    table.with_name(RESULTS).unlink(missing_ok=True)
    table.with_name("job.ini").write_text(
        f"[job]\nstages = histograms\n[input]\nfiles = {table.name}\nweight = {histogram.weight}\n"
        f"[histograms]\nh = {axes}\n[output]\nfile = {RESULTS}\n")
    warm_memory(table, holds_table=False)
    return time_process([options.shardfit, "run", "job.ini"], table.parent, options.threads,
                        {"SHARDFIT_KERNELS": options.kernels[0]})


def compare(options: Namespace, name: str, histogram: Histogram, table: Path) -> list[str]:
    runs: dict[str, list[Measurement]] = {program: [] for program in ("shardfit", *PEERS)}
    for turn in range(max(options.repeats, options.peer_repeats)):
        if turn < options.repeats:
            runs["shardfit"].append(time_job(options, histogram, table))
        for peer in PEERS if turn < options.peer_repeats else ():
            in_blocks = peer.endswith("in blocks")
            warm_memory(table, holds_table=not in_blocks)
            agrees, *measured = ask(options, table, histogram.axes, histogram.weight,
                                    options.threads, in_blocks)
            require(agrees, f"shardfit and {peer} agree on the histogram {name}")
            runs[peer].append(Measurement(*measured))
    report.progress(f"{name}: " + "; ".join(f"{program} {seconds(times):.3f} s"
                                            for program, times in runs.items()))
    fastest = min(PEERS, key=lambda peer: seconds(runs[peer]))
    speed = seconds(runs[fastest]) / seconds(runs["shardfit"])
    return [name, fastest, *(f"{seconds(runs[program]):.3f}" for program in (fastest, "shardfit")),
            *(report.megabytes(runs[program][0].peak_bytes) for program in (fastest, "shardfit")),
            f"{speed:.2f}×", report.verdict(speed >= GOAL)]


def run(options: Namespace) -> Iterator[str]:
    with made(options, TABLE) as table:
        rows = [compare(options, name, histogram, table) for name, histogram in WORKLOADS.items()]
    yield "## Histograms"
    yield (f"The table has {scaled_rows(options, TABLE):,} rows of float64. The target is "
           f"{GOAL:g}× the speed of boost-histogram, with its reading.")
    yield markdown.table(["Histogram", "Fastest peer", "Peer, s", "shardfit, s", "Peer's peak MB",
                          "shardfit's peak MB", "Speed", "Met"], rows, 2)
