"""Writes a table in one of the storages, or times h5py on it, in the peers' Python.

    write STORAGE ROWS PARTITIONS FOLDER
    read FOLDER ANSWER      leaves "SECONDS VARIANCE" in the file ANSWER
"""
import sys
import time
from pathlib import Path
from typing import Any

import h5py  # type: ignore
import hdf5plugin  # type: ignore
import numpy  # type: ignore

from .storage import COLUMNS, LEFT_OUT

CHUNK_ROWS, KEYS = 8192, 1000

FILTERS: dict[str, Any] = {
    "gzip, Fletcher32": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "LZF": {"compression": "lzf", "shuffle": True},
    "zstd": {"shuffle": True, **hdf5plugin.Zstd()},
    "LZ4": {"shuffle": True, **hdf5plugin.LZ4()},
    "Blosc": hdf5plugin.Blosc(),
    "bitshuffle": hdf5plugin.Bitshuffle(),
    "szip": {"compression": "szip"},
}


def write_partition(storage: str, path: Path, values: Any) -> None:
    chunks = (min(CHUNK_ROWS, len(values)), COLUMNS)
    with h5py.File(path, "w") as file:
        if storage in FILTERS:
            file.create_dataset("X", data=values, chunks=chunks, **FILTERS[storage])
        elif storage == "virtual, zstd":
            source = path.with_suffix(".source")
            write_partition("zstd", source, values)
            layout = h5py.VirtualLayout(values.shape, values.dtype)
            layout[:] = h5py.VirtualSource(source.name, "X", values.shape)
            file.create_virtual_dataset("X", layout)
        elif storage == "variable-length text":
            keys = numpy.array([f"{LEFT_OUT}{'-' * (i % 9)}{i or ''}" for i in range(KEYS)], object)
            chosen = (values[:, 1:4] * 8 @ [1, 31, 961]).astype(int) % KEYS
            file.create_dataset("key", data=keys[chosen], dtype=h5py.string_dtype())
            file["X"] = values[:, :1]
        elif storage == "columns":
            for column in range(COLUMNS):
                file[f"X_{column}"] = values[:, column]
        else:
            file["X"] = values.astype(storage)


def write(storage: str, rows: int, partitions: int, folder: Path) -> None:
    """The values have 11 bits, as measurements do, and so float16 holds them."""
    random = numpy.random.default_rng(0)
    for number in range(partitions):
        noise = random.standard_normal((rows // partitions, COLUMNS), numpy.float32)
        write_partition(storage, folder / f"part-{number:04}.h5", numpy.rint(noise * 200) / 8)


def read(folder: Path, answer: Path) -> None:
    """Only the reading is timed. The variance is that of the first column."""
    seconds, firsts = 0.0, []
    for path in sorted(folder.glob("*.h5")):
        start = time.perf_counter()
        with h5py.File(path) as file:
            arrays = {name: file[name][()] for name in file}
        seconds += time.perf_counter() - start
        first = arrays["X_0"] if "X_0" in arrays else arrays["X"][:, 0].copy()
        firsts.append(first[arrays["key"] != LEFT_OUT.encode()] if "key" in arrays else first)
    answer.write_text(f"{seconds} {numpy.concatenate(firsts).astype(float).var(ddof=1)}")


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), Path(sys.argv[5]))
    else:
        read(Path(sys.argv[2]), Path(sys.argv[3]))
