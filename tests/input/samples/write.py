"""Writes the two files beside it, with hdf5plugin and a netCDF4 that has its plugins.

Debian's Python can write few of these filters, so the suite reads the stored files. Each dataset
or variable holds the same values as the one called `plain` in its group.
"""
from itertools import permutations
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np

FOLDER = Path(__file__).parent
RANDOM = np.random.default_rng(7)

FILTERS = {
    "zstd": hdf5plugin.Zstd(),
    "lz4": hdf5plugin.LZ4(),
    "lz4_in_blocks": hdf5plugin.LZ4(nbytes=300),
    "blosclz": hdf5plugin.Blosc("blosclz", shuffle=hdf5plugin.Blosc.NOSHUFFLE),
    "blosc_lz4": hdf5plugin.Blosc("lz4"),
    "blosc_zstd_bits": hdf5plugin.Blosc("zstd", shuffle=hdf5plugin.Blosc.BITSHUFFLE),
    "bits": hdf5plugin.Bitshuffle(nelems=64, cname="none"),
    "bits_lz4": hdf5plugin.Bitshuffle(cname="lz4"),
    "bits_zstd": hdf5plugin.Bitshuffle(nelems=40, cname="zstd"),
}
STEPS = {
    "sum": lambda properties: properties.set_fletcher32(),
    "shuffle": lambda properties: properties.set_shuffle(),
    "zstd": lambda properties: properties.set_filter(hdf5plugin.ZSTD_ID, 0, (3,)),
    "lz4": lambda properties: properties.set_filter(hdf5plugin.LZ4_ID, 0, (0,)),
}


def add_group(file, name, values, chunks, filters=FILTERS):
    group = file.create_group(name)
    group["plain"] = values
    for label in filters:
        group.create_dataset(label, data=values, chunks=chunks, **FILTERS[label])
    return group


def write_hdf5():
    numbers = RANDOM.integers(0, 9, (203, 3)) / 4
    numbers[150:] = np.frombuffer(RANDOM.bytes(53 * 3 * 8), "u8").reshape(53, 3) / 7  # stays large
    records = np.zeros(203, [("x", ">f4"), ("word", "S5"), ("half", "f2"), ("n", "i2", (2,))])
    records["x"], records["half"], records["n"] = numbers[:, 0], np.arange(203) / 8, (3, -4)
    records["word"] = RANDOM.choice([b"ash", b"birch", b""], 203)
    with h5py.File(FOLDER / "hdf5plugin.h5", "w", libver=("v108", "v110")) as file:
        add_group(file, "matrix", numbers, (75, 3))
        add_group(file, "records", records, (75,), ["zstd", "blosc_lz4", "bits_lz4"])
        add_group(file, "cube", np.arange(693, dtype="i2").reshape(9, 7, 11) // 4, (5, 7, 6),
                  ["zstd", "lz4", "blosc_zstd_bits", "bits_lz4"])
        add_group(file, "texts", records["word"].astype(h5py.string_dtype()), (75,),
                  ["zstd", "lz4"])
        group = add_group(file, "orders", numbers[:150, 0].astype("f4"), None, [])
        for order in permutations(STEPS, 3):
            properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            properties.set_chunk((150,))
            for step in order:
                STEPS[step](properties)
            dataset = h5py.h5d.create(group.id, "_".join(order).encode(), h5py.h5t.IEEE_F32LE,
                                      h5py.h5s.create_simple((150,)), properties)
            h5py.Dataset(dataset)[:] = group["plain"]


def write_netcdf():
    import netCDF4  # only now, since its plugins would take the place of hdf5plugin's
    values = RANDOM.integers(0, 9, 700).astype("f4")
    with netCDF4.Dataset(FOLDER / "netcdf4.nc", "w") as file:
        file.createDimension("row", len(values))
        file.createVariable("plain", "f4", ("row",))[:] = values
        for compression in "zstd", "blosc_lz4", "blosc_zstd":
            file.createVariable(compression, "f4", ("row",), compression=compression,
                                fletcher32=compression == "zstd", chunksizes=(300,))[:] = values


if __name__ == "__main__":
    write_hdf5()
    write_netcdf()
