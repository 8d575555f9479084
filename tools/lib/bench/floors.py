"""The least time that the hardware allows a workload, measured on the spot by floor.c."""
import os
from argparse import Namespace
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from ..commands import output_of
from .measure import values_of
from .warming import table_bytes
from .workloads import Workload


@dataclass(frozen=True)
class Floor:
    name: str
    seconds: float
    basis: str


def measured(options: Namespace, *arguments: str | Path) -> float:
    return float(output_of(options.floor, *arguments, env={
        **os.environ, "OMP_NUM_THREADS": str(options.threads), "OMP_PROC_BIND": "spread"}))


def kernel_sets(options: Namespace) -> list[str]:
    """Those that this CPU runs, the best first."""
    return output_of(options.floor, "kernels").split()


def histogram_passes(results: Path, max_depth: int) -> float:
    """How often the average row enters a histogram: at each root, and in the lighter child of each
    split above the last level. A node's share of the hessian stands in for its share of the rows.
    """
    all_lefts = values_of(results, "/trees/nodes/left", "q")
    all_covers = values_of(results, "/trees/nodes/cover")
    passes = 0.0
    for start, stop in pairwise(values_of(results, "/trees/nodes/tree_starts", "q")):
        lefts, covers = (list(islice(values, stop - start)) for values in (all_lefts, all_covers))
        passes += 1
        level = [0]
        for _ in range(max_depth - 1):
            children = [lefts[node] for node in level if lefts[node] >= 0]
            passes += sum(min(covers[left], covers[left + 1]) / covers[0] for left in children)
            level = [node for left in children for node in (left, left + 1)]
    return passes


def floors_of(options: Namespace, workload: Workload, table: Path, results: Path,
              rows: int, columns: int) -> list[Floor]:
    size, seconds = table_bytes(table), measured(options, "read", *sorted(table.iterdir()))
    floors = [Floor("read", seconds, f"{size / 1e9:.3g} GB at {size / seconds / 1e9:.1f} GB/s")]
    if workload.task == "linear":
        operations, rate = rows * columns * (columns + 1), measured(options, "fma")
        floors.append(Floor("FMA", operations / rate,
                            f"{operations / 1e9:.3g} GFLOP at {rate / 1e9:.0f} GFLOP/s"))
    if workload.task == "trees":
        depth = int(workload.settings["max_depth"] or workload.settings["max_leaves"])
        updates = rows * columns * histogram_passes(results, depth)
        rate = measured(options, "histogram")
        floors.append(Floor("histograms", updates / rate,
                            f"{updates / 1e9:.3g} billion updates at {rate / 1e9:.2f} billion/s"))
    return floors
