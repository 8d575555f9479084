"""Writes the first inputs of the fuzz target `cubes`: cubes.py FOLDER."""
import sys
from pathlib import Path

import netCDF4  # type: ignore


def write_seed(path: Path, form: str) -> None:
    with netCDF4.Dataset(path, "w", format=form) as file:
        for name, length in ("time", None), ("y", 2), ("x", 3):
            file.createDimension(name, length)
        file.createVariable("time", "f8", "time")[:] = [0, 1]
        file["time"].setncatts({"units": "days since 2000-1-1", "bounds": "edges"})
        file.createVariable("edges", "i1", ("time", "y"))[:] = 1
        file.createVariable("name", "S1", ("y", "x"))[:] = b"n"
        file.createVariable("height", "f4")[:] = 2
        packed = file.createVariable("t", "i2", ("time", "y", "x"), fill_value=-1)
        packed[:] = 7
        packed.setncatts({"scale_factor": 0.5, "valid_range": [0, 9], "coordinates": "height"})


def main(folder: Path) -> None:
    for form in "NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA":
        write_seed(folder / form, form)
    series = [15, 31, 9, 20, 31, 31, 1, 2, 3, 0, 1, 2, 3]
    (folder / "series").write_bytes(b"HDF" + bytes(series))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
