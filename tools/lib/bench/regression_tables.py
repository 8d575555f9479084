"""Makes a table for regressions.py, in glum's Python.

Arguments: TABLE ROWS FOLDER FOR_R. With FOR_R of 1, each dataset is also written as a file of
doubles, a column after another, with text as the numbers of its levels.
"""
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py  # type: ignore
import numpy  # type: ignore

from .measure import PARTITIONS

Datasets = dict[str, Any]


def correlated(columns: int, is_binary: bool, random: Any, rows: int) -> Datasets:
    """Any two columns have a correlation of 0.2, and a third of them have an effect."""
    x = random.standard_normal((rows, columns))
    x += 0.5 * random.standard_normal((rows, 1))
    places = numpy.arange(columns)
    signal = x @ numpy.where(places % 3 == 0, (-1.0) ** places / (1 + places / 6), 0)
    if is_binary:
        return {"X": x, "y": 1.0 * (signal + random.logistic(size=rows) > 0.5)}
    return {"X": x, "y": signal + random.standard_normal(rows)}


def claims(random: Any, rows: int) -> Datasets:
    table = {"age": random.uniform(18, 90, rows), "vehicle_age": random.gamma(2, 3.5, rows),
             "bonus": 50 + random.exponential(12, rows), "density": random.normal(6, 2, rows),
             "exposure": random.uniform(0.05, 1, rows)}
    margin = (numpy.exp((18 - table["age"]) / 10) - table["vehicle_age"] / 40
              + table["bonus"] / 100 + table["density"] / 20 - 1.8)
    for name, count in (("region", 22), ("brand", 11), ("model", 100)):
        levels = random.integers(count, size=rows)
        margin += random.normal(0, 0.2, count)[levels]
        table[name] = numpy.array([f"{name[0]}{level}" for level in range(count)], "S")[levels]
    return {**table, "y": 1.0 * random.poisson(table["exposure"] * numpy.exp(margin))}


def with_levels(counts: tuple[int, ...], random: Any, rows: int) -> Datasets:
    table = correlated(8, False, random, rows)
    for place, count in enumerate(counts):
        levels = table[f"level{place}"] = random.integers(count, size=rows, dtype="i4")
        table["y"] += random.normal(0, 0.5, count)[levels]
    return table


TABLES: dict[str, Callable[[Any, int], Datasets]] = {
    "binary-50": partial(correlated, 50, True),
    "binary-150": partial(correlated, 150, True),
    "real-150": partial(correlated, 150, False),
    "claims": claims,
    "levels-3000": partial(with_levels, (3000,)),
    "levels-3000-1000-50": partial(with_levels, (3000, 1000, 50)),
    "levels-200000-1500": partial(with_levels, (200_000, 1500)),
}


def main(name: str, rows: int, folder: Path, for_r: bool) -> None:
    table = TABLES[name](numpy.random.default_rng(0), rows)
    (folder / "columns").mkdir(parents=True, exist_ok=True)
    for column, values in table.items() if for_r else ():
        if values.dtype.kind == "S":
            values = numpy.unique(values, return_inverse=True)[1]
        values.astype(float).T.tofile(folder / "columns" / column)
    (folder / "draft").mkdir(exist_ok=True)
    for part in range(PARTITIONS):
        path = folder / "draft" / f"part-{part}.h5"
        with h5py.File(path, "w", track_order=True) as file:
            for column, values in table.items():
                file[column] = values[rows * part // PARTITIONS:rows * (part + 1) // PARTITIONS]
        with path.open() as file:  # or the first runs would compete with the write-back
            os.fsync(file)
    (folder / "draft").rename(folder / "table")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]), sys.argv[4] == "1")
