"""A table as a peer reads it, with h5py."""
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py  # type: ignore
import numpy  # type: ignore

from ..workloads import Matrix, Workload

Array = Any  # NumPy exists only in the peers' environment

BLOCK_BYTES = 16 << 20
FEWEST_BLOCK_ROWS = 8192  # or adding up wide Gram matrices would take as long as making them


@dataclass(frozen=True)
class Rows:
    x: Array
    y: Array = None
    weights: Array = None
    has_levels: tuple[bool, ...] = ()  # for each column; empty if none has

    def subset(self, chosen: Array) -> "Rows":
        weights = None if self.weights is None else self.weights[chosen]
        return Rows(self.x[chosen], self.y[chosen], weights, self.has_levels)


def as_numbers(values: Array) -> Array:
    """Text becomes its rank among the levels, and NaN where it is empty."""
    if values.dtype.kind != "S":
        return values
    keys = values.astype("S8").view(">u8").astype("u8") if values.itemsize <= 8 else values
    present = values != b""
    return numpy.where(present, numpy.searchsorted(numpy.unique(keys[present]), keys), numpy.nan)


class Table:
    def __init__(self, folder: Path, workload: Workload) -> None:
        self.folder, self.paths = folder, sorted(folder.glob("*.h5"))
        self.workload = workload
        self.reading_seconds = 0.0

    @contextmanager
    def reading(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.reading_seconds += time.perf_counter() - start

    def whole(self) -> Rows:
        """All rows, with NaN for a missing target."""
        with self.reading():
            files = [h5py.File(path) for path in self.paths]
            if not isinstance(self.workload.table, Matrix):
                return self.join_columns(files)
            return Rows(*(self.join(files, name) if name else None
                          for name in ("X", self.workload.target, self.workload.weight)))

    def blocks(self) -> Iterator[Rows]:
        """A generated table through one small buffer, which spares the page faults of `whole`."""
        buffer = None
        for path in self.paths:
            with h5py.File(path) as file:
                x, target = file["X"], self.workload.target
                step = max(BLOCK_BYTES // (x.shape[1] * x.dtype.itemsize), FEWEST_BLOCK_ROWS)
                if buffer is None:
                    buffer = numpy.empty((step, x.shape[1]), x.dtype)
                for start in range(0, len(x), step):
                    with self.reading():
                        block, span = buffer[:len(x) - start], numpy.s_[start:start + step]
                        x.read_direct(block, span)
                        y = file[target][span] if target else None
                    yield Rows(block, y)

    def columns(self) -> dict[str, Array]:
        files = [h5py.File(path) for path in self.paths]
        return {name: self.join(files, name) for name in files[0]}

    @staticmethod
    def join(files: list[Any], name: str) -> Array:
        """Reads each partition straight into its place."""
        parts = [file[name] for file in files]
        joined = numpy.empty((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype)
        start = 0
        for part in parts:
            part.read_direct(joined[start:start + len(part)])
            start += len(part)
        return joined

    def join_columns(self, files: list[Any]) -> Rows:
        target = self.workload.target
        names = [name for name in files[0] if name not in (target, *self.workload.exclude)]
        y = as_numbers(self.join(files, target)).astype(numpy.float64)
        x = numpy.empty((len(y), len(names)), numpy.float32, order="F")
        for column, name in enumerate(names):
            x[:, column] = as_numbers(self.join(files, name))
        return Rows(x, y, None, tuple(files[0][name].dtype.kind == "S" for name in names))

    def labelled(self) -> Rows:
        """The rows that have a target."""
        rows = self.whole()
        known = ~numpy.isnan(rows.y)
        return rows if known.all() else rows.subset(known)
