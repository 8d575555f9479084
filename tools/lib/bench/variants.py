"""Rewrites a generated table in place, in the peers' Python.

Arguments: VARIANT TABLE
"""
import sys
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import h5py  # type: ignore
import numpy  # type: ignore

Datasets = dict[str, Any]


def skewed(data: Datasets, _: Any) -> None:
    """Log-normal columns, of which every other one is 0 in nine rows of ten."""
    x = data["X"]
    dominated = (x < 1.2816) & (numpy.arange(x.shape[1]) % 2 == 1)
    x[:] = numpy.where(dominated, 0, numpy.exp(2 * x))


def discrete(data: Datasets, _: Any) -> None:
    """Columns of 2, 4, 8, 16 and 32 whole numbers, in turn."""
    x = data["X"]
    half = 2 ** (numpy.arange(x.shape[1]) % 5)
    x[:] = numpy.clip(numpy.floor(x * half / 2), -half, half - 1)


def log_normal(data: Datasets, random: Any) -> None:
    """Draws with a sigma of 3, in the order of the targets that they replace."""
    y = data["y"]
    y[y.argsort()] = numpy.sort(random.lognormal(sigma=3, size=len(y)))


def rare(data: Datasets, _: Any) -> None:
    y = data["y"]
    y[:] = y > numpy.quantile(y, 0.999)


def weighted(data: Datasets, random: Any) -> None:
    data["w"] = (10 ** random.uniform(0, 6, len(data["y"]))).astype(data["y"].dtype)


def lettered(data: Datasets, _: Any) -> None:
    """A dataset for each column, named a, b, c and so on, and no target."""
    x = data["X"]
    data.clear()
    data.update(zip(ascii_lowercase, x.T))


def unchanged(_: Datasets, __: Any) -> None:
    pass


GZIP = {"compression": "gzip", "shuffle": True}

# What changes, and how it is stored.
VARIANTS: dict[str, tuple[Any, dict[str, Any]]] = {
    "skewed": (skewed, {}),
    "discrete": (discrete, {}),
    "log-normal": (log_normal, {}),
    "rare": (rare, {}),
    "weighted": (weighted, {}),
    "lettered": (lettered, {}),
    "gzip": (unchanged, GZIP),
}


def main(variant: str, table: str) -> None:
    change, storage = VARIANTS[variant]
    random = numpy.random.default_rng(0)
    for path in sorted(Path(table).glob("*.h5")):
        with h5py.File(path) as file:
            data = {name: dataset[()] for name, dataset in file.items()}
        change(data, random)
        with h5py.File(path, "w") as file:
            for name, values in data.items():
                chunks = (min(len(values), 8192), *values.shape[1:]) if storage else None
                file.create_dataset(name, data=values, chunks=chunks, **storage)


if __name__ == "__main__":
    main(*sys.argv[1:])
