"""Writes the table of the sweep as partitions and as CSV, in the peers' Python."""
import os
from pathlib import Path

import h5py  # type: ignore
import numpy  # type: ignore
import polars  # type: ignore

from ..asking import serve
from ..sweep_steps import Size
from .table import Array


def names(prefix: str, count: int) -> Array:
    return numpy.array([f"{prefix}{number}" for number in range(count)], "S")


def draw(size: Size) -> dict[str, Array]:
    """Each target depends on some columns, on the level and on the key."""
    random = numpy.random.default_rng(1)
    x = random.standard_normal((size.columns, size.rows))
    level = random.integers(0, size.levels, size.rows)
    key = random.integers(0, size.groups, size.rows)
    signal = (x[0] + x[1] * x[2] / 2 + random.normal(0, 0.3, size.levels)[level] +
              random.normal(0, 0.3, size.groups)[key])
    y = signal + random.standard_normal(size.rows)
    label = numpy.argsort(numpy.argsort(y)) * size.classes // size.rows
    return {**{f"x{number}": column for number, column in enumerate(x)},
            "kind": names("k", size.levels)[level], "key": key, "y": y, "flag": y > 0,
            "w": random.uniform(0.5, 2, size.rows), "n": random.poisson(numpy.exp(y / 3)),
            "label": names("c", size.classes)[label]}


def make(axes: dict[str, int]) -> None:
    size = Size(**axes)
    columns = draw(size)
    Path("table").mkdir()
    for number in range(size.partitions):
        rows = slice(size.rows * number // size.partitions,
                     size.rows * (number + 1) // size.partitions)
        with h5py.File(f"table/part-{number}.h5", "w") as file:
            for name, values in columns.items():
                file[name] = values[rows]
    frame = polars.DataFrame(columns).cast({polars.Binary: polars.String})
    frame.write_csv("table.csv", float_precision=6)
    os.sync()  # or the runs would compete with the write-back


if __name__ == "__main__":
    serve(make)
