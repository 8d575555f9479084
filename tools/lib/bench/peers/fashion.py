"""Writes the first training images of Fashion-MNIST as a table, in the peers' Python.

Arguments: ROWS TABLE
"""
import gzip
import sys
from pathlib import Path

import h5py  # type: ignore
import numpy  # type: ignore

from ..measure import PARTITIONS
from ..workloads import FASHION_FOLDER
from .table import Array


def read_idx(name: str) -> Array:
    """An IDX file has its rank in its fourth byte, then its extents, and then bytes."""
    data = gzip.decompress((FASHION_FOLDER / name).read_bytes())
    shape = numpy.frombuffer(data, ">u4", count=data[3], offset=4)
    return numpy.frombuffer(data, numpy.uint8, offset=4 + shape.nbytes).reshape(shape)


def main(rows: str, table: str) -> None:
    images, labels = read_idx("train-images-idx3-ubyte.gz"), read_idx("train-labels-idx1-ubyte.gz")
    Path(table).mkdir()
    chosen = numpy.arange(len(labels))[:int(rows)]
    for number, part in enumerate(numpy.array_split(chosen, PARTITIONS)):
        with h5py.File(Path(table) / f"part-{number}.h5", "w") as file:
            file["X"] = images[part].reshape(len(part), -1).astype(numpy.float32)
            file["y"] = labels[part].astype(numpy.float32)


if __name__ == "__main__":
    main(*sys.argv[1:])
