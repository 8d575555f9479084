"""Fills a histogram with boost-histogram, in the peers' Python.

The arguments are a table's folder, and in JSON those of `measure`. Beside that folder stand
shardfit's results, and then the answer in answer.json.
"""
import json
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import boost_histogram as boost  # type: ignore
import h5py  # type: ignore
import numpy  # type: ignore

from .table import Table

BLOCK_ROWS = 1 << 18

AXES = {
    "regular": boost.axis.Regular,
    "log": lambda *numbers: boost.axis.Regular(*numbers, transform=boost.axis.transform.log),
    "edges": lambda *edges: boost.axis.Variable(edges),
}


def empty(axes: list[Any], weight: str) -> Any:
    return boost.Histogram(*(AXES[kind](*numbers) for kind, _, *numbers in axes),
                           storage=boost.storage.Weight() if weight else boost.storage.Int64())


def fill_whole(files: list[Any], axes: list[Any], weight: str, threads: int) -> Any:
    return empty(axes, weight).fill(*(Table.join(files, axis[1]) for axis in axes), threads=threads,
                                    weight=Table.join(files, weight) if weight else None)


def fill_in_blocks(files: list[Any], axes: list[Any], weight: str, threads: int) -> Any:
    """Each thread reads its own files into its own histogram."""
    def fill_share(thread: int) -> Any:
        histogram = empty(axes, weight)
        for file in files[thread::threads]:
            for start in range(0, len(file[axes[0][1]]), BLOCK_ROWS):
                rows = numpy.s_[start:start + BLOCK_ROWS]
                histogram.fill(*(file[axis[1]][rows] for axis in axes),
                               weight=file[weight][rows] if weight else None)
        return histogram

    with ThreadPoolExecutor(threads) as pool:
        first, *others = pool.map(fill_share, range(threads))
    return sum(others, first)


def agrees(histogram: Any, axes: list[Any], weight: str, results: Path) -> bool:
    """boost-histogram takes a negative value for an overflow of a log axis."""
    cells = tuple(slice(1, -1) if axis[0] == "log" else slice(None) for axis in axes)
    theirs = histogram.view(flow=True)[cells]
    with h5py.File(results) as file:
        ours = file["histograms/h"]
        if not weight:
            return bool(numpy.array_equal(ours["counts"][cells], theirs))
        return all(numpy.allclose(ours[name][cells], sums, 1e-9, 1e-9) for name, sums in
                   [("sum_weights", theirs.value), ("sum_squared_weights", theirs.variance)])


def measure(table: Path, axes: list[Any], weight: str, threads: int,
            in_blocks: bool) -> tuple[bool, float, int]:
    start = time.perf_counter()
    files = [h5py.File(path) for path in sorted(table.glob("*.h5"))]
    histogram = (fill_in_blocks if in_blocks else fill_whole)(files, axes, weight, threads)
    seconds = time.perf_counter() - start
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return agrees(histogram, axes, weight, table.with_name("results.h5")), seconds, peak_bytes


def main(table: str, request: str) -> None:
    answer = measure(Path(table), *json.loads(request))
    Path(table).with_name("answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
