"""Writes the first inputs of the fuzz target `chunks`: chunks.py SAMPLES.h5 FOLDER."""
import io
import math
import struct
import sys
from pathlib import Path
from typing import Any

import h5py  # type: ignore

OPTIONS = 5


def write_seed(folder: Path, dataset: Any) -> None:
    if not getattr(dataset, "chunks", None):
        return
    properties = dataset.id.get_create_plist()
    numbers = [math.prod(dataset.chunks) * dataset.dtype.itemsize]
    for index in range(properties.get_nfilters()):
        codec, _, options, _ = properties.get_filter(index)
        numbers += [codec, *(*options, *[0] * OPTIONS)[:OPTIONS]]
    _, stored = dataset.id.read_direct_chunk((0,) * dataset.ndim)
    line = " ".join(map(str, numbers)) + "\n"
    (folder / dataset.name.replace("/", "_")).write_bytes(line.encode() + stored)


def heap_seed() -> bytes:
    references = struct.pack("<IQIIQI", 3, 32, 1, 8, 32, 2)
    objects = struct.pack("<QQ8sQQ8s", 1, 3, b"ash", 2, 8, b"chestnut")
    return b"32\n" + references + struct.pack("<4sIQ", b"GCOL", 1, 16 + len(objects)) + objects


def main(samples: str, folder: Path) -> None:
    with h5py.File(samples) as file:
        file.visititems(lambda _, item: write_seed(folder, item))
        with h5py.File(io.BytesIO(), "w") as more:
            for codec in "gzip", "lzf", "szip":
                for kind in "u1", "i2", "f8":
                    values = file["matrix/plain"][:75].astype(kind)
                    write_seed(folder, more.create_dataset(codec + kind, data=values,
                                                           compression=codec))
    (folder / "heap").write_bytes(heap_seed())


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
