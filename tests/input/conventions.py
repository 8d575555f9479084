"""Fill values and packing, as their writers mean them."""
import fcntl
import unittest
import warnings
from pathlib import Path

import netCDF4
from jobs import h5py, np, write_table
from twins import ReadingTest, write_virtual

NAN = np.nan


def add(file, name, values, kind, fill=None, **attributes):
    file.create_dataset(name, data=np.array(values, kind), fillvalue=fill).attrs.update(attributes)


def write_packed(path, cells, scale=0.5, fill=-1, **attributes):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("row", len(cells))
        variable = file.createVariable("x", "i2", "row", fill_value=fill)
        variable[:] = cells
        variable.setncatts({"scale_factor": scale, "add_offset": 10.0, **attributes})


class Fills(ReadingTest):
    def assert_cells(self, cases):
        """Each case is a name, the arguments of `add`, and the values that it stands for."""
        with h5py.File("data.h5", "w", track_order=True) as file:
            for name, (arguments, attributes, _) in cases.items():
                add(file, name, *arguments, **attributes)
        self.assert_reads("data.h5", "/", {name: case[-1] for name, case in cases.items()})

    def test_a_fill_attribute_of_another_precision(self):
        single = np.float32
        self.assert_cells({
            "narrow": (([1, 1e20, single(1e20)], "f8"), {"_FillValue": single(1e20)},
                       [1, NAN, NAN]),
            "wide": (([1, 1e20, single(1e20)], "f8"), {"_FillValue": 1e20}, [1, NAN, NAN]),
            "widened": (([1, 1e20, 2], "f8"), {"_FillValue": float(single(1e20))}, [1, NAN, 2]),
            "cells": (([1, 1e20, 2], "f4"), {"_FillValue": 1e20}, [1, NAN, 2]),
            "decimal": (([-999.9, -999.90001, 2], "f8"), {"missing_value": single(-999.9)},
                        [NAN, -999.90001, 2]),
            "near": (([-1, -1 - 1e-9, 2], "f8"), {"_FillValue": single(-1)}, [NAN, -1 - 1e-9, 2]),
            "limit": (([2**31 - 1, 2**31 - 2, 2], "i4"), {"_FillValue": single(2**31 - 1)},
                      [NAN, 2**31 - 2, 2]),
            "nines": (([99999999, 10**8, 2], "i8"), {"_FillValue": 99999999}, [NAN, 10**8, 2])})

    def test_hdf5s_fill_value_is_missing_only_at_the_types_limit(self):
        cases = {}
        for kind in "i1", "u1", ">i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", ">f8":
            limits = (np.finfo if "f" in kind else np.iinfo)(kind)
            for end, limit in ("low", limits.min), ("high", limits.max):
                cases[end + kind] = ([limit, 1], kind, limit), {}, [NAN if limit else 0, 1]
        cases["promoted"] = ([3.4028235e38, 1], "f8", 3.4028235e38), {}, [NAN, 1]
        single = np.finfo("f4").max
        for typed in 3.4028235e38, -3.4028235e38, 3.402823e38, 3.40282e38, 9.96921e36:
            for kind in "f4", "f8":
                cases[f"{typed}{kind}"] = ([typed, 1], kind, typed), {}, [NAN, 1]
            cases[f"{typed}widened"] = ([np.float32(typed), 1], "f8", typed), {}, [NAN, 1]
        cases["rounded"] = ([single, -single], "f4", 3.40282e38), {}, [NAN, -single]
        cases["overruled"] = ([0, 255], "u1", 255), {"_FillValue": np.uint8(0)}, [NAN, 255]
        cases["ordinary"] = ([-1, 1], "i2", -1), {}, [-1, 1]
        cases["unset"] = ([255, 1], "u1"), {}, [255, 1]
        cases["flag"] = ([True, False], "?", True), {}, [1, 0]
        self.assert_cells(cases)

    def test_rs_na(self):
        mark = {"rhdf5-NA.OK": 1}
        logical = h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, "u1")
        self.assert_cells({
            "word": ((["NA", "DE"], "S2"), {**mark, "as.na": 1}, ["", "DE"]),
            "country": ((["NA", "DE"], "S2"), mark, ["NA", "DE"]),
            "enum": (([2, 1], logical), {}, ["", "TRUE"]),
            "integer": (([-2**31, 1], "i4"), mark, [NAN, 1]),
            "long": (([-2**63, -2**31], "i8"), mark, [NAN, -2**31]),
            "logical": (([-128, 1], "i1"), {"storage.mode": "logical"}, [NAN, 1]),
            "foreign": (([-2**31, 1], "i4"), {}, [-2**31, 1])})

    def test_hdf_eos(self):
        packing = {"ScaleFactor": [0.5], "Offset": [100.0], "MissingValue": np.int16([-32767])}
        cells = [4, -32767], "i2"
        self.assert_cells({
            "packed": (cells, packing, [102, NAN]),
            "twice": (cells, {**packing, "scale_factor": 0.5, "add_offset": 100}, [102, NAN]),
            "scaled": (cells, {"ScaleFactor": 0.5, "MissingValue": -32767}, [2, NAN]),
            "missing": (([-1.2676506e30, 1], "f8"), {"MissingValue": np.float32(-2.0**100)},
                        [-1.2676506e30, 1]),
            "lone": (cells, {"ScaleFactor": 0.5}, [4, -32767]),
            "worded": (cells, {"ScaleFactor": "1.0", "Offset": 3}, [4, -32767]),
            "unscaled": (cells, {"MissingValue": -32767, "Offset": 512}, [4, -32767]),
            "foreign": (cells, {"Offset": 7}, [4, -32767])})
        with h5py.File("data.h5", "a") as file:
            file.create_group("HDFEOS")
            file["twice"].attrs["scale_factor"] = 2
        self.assert_reads("data.h5", "/", {"foreign": [11, -32760], "missing": [NAN, 1]},
                          "input.features=foreign,missing")
        with h5py.File("data.h5", "a") as file:
            file.move("HDFEOS", "HDFEOS INFORMATION")
        self.assert_reads("data.h5", "/", {"lone": [2, -16383.5]}, "input.features=lone")
        self.assert_unreadable("data.h5", "/twice", "ScaleFactor and Offset disagree")

    def test_a_valid_range_is_on_the_cells_if_their_type_holds_it(self):
        cells = np.array([-500, 0, 2500, 8000])
        for bounds, masked in [({"valid_range": np.float32([-0.25, 1])}, []),
                               ({"valid_range": [0.0, 1e5]}, []),
                               ({"valid_range": [0.5, 1], "valid_min": 0.0}, [0]),
                               ({"valid_max": 1.0}, [2, 3]),
                               ({"valid_range": np.float32([0, 5000])}, [0, 3]),
                               ({"valid_range": np.int16([0, 1])}, [0, 2, 3])]:
            with self.subTest(bounds):
                write_packed("data.nc", cells, 1e-4, add_offset=0.0, **bounds)
                values = cells * 1e-4
                values[masked] = NAN
                self.assert_reads("data.nc", "/", {"x": values})

    def test_random_bounds_mask_what_netcdf4_masks(self):
        choose = self.random.choice
        bounds = [-1e5, -200, -100, -5, -0.25, 0, 0.1, 1, 50, 100, 250, 1000, 40000, 1e10]
        with netCDF4.Dataset("data.nc", "w") as file:
            file.createDimension("row", 12)
            for i in range(400):
                kind = choose(["i1", "u1", "i2", "u2", "i4", "i8", "f4", "f8"])
                variable = file.createVariable(f"x{i}", kind, "row")
                variable[:] = self.random.integers(-120, 120, 12).astype(kind) * choose([1, 9])
                attributes = {"scale_factor": 0.1} if kind != "f4" and choose(2) else {}
                for name, count in ("valid_range", 2), ("valid_min", 1), ("valid_max", 1):
                    if choose(2):
                        typed = np.sort(choose(bounds, count))
                        attributes[name] = typed.astype(choose(["f4", "f8", "i8"]))
                if kind in ("i1", "i2") and choose(2):
                    attributes["_Unsigned"] = "true"
                variable.setncatts(attributes)
        with netCDF4.Dataset("data.nc") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            columns = {name: variable[:] for name, variable in file.variables.items()}
        self.assert_reads("data.nc", "/", columns)


class Storage(ReadingTest):
    def write_view(self, **attributes):
        Path("view.h5").unlink(missing_ok=True)
        write_virtual("view.h5", (4,), [(np.s_[:2], h5py.VirtualSource("a.nc", "x", (2,))),
                                        (np.s_[2:], h5py.VirtualSource("b.nc", "x", (2,)))],
                      "x", "i2")
        with h5py.File("view.h5", "a") as file:
            file["x"].attrs.update(attributes)

    def test_a_virtual_dataset_is_coded_as_its_sources(self):
        write_packed("a.nc", [2, -1], units="m")
        write_packed("b.nc", [-1, 6])
        for attributes in {}, {"scale_factor": 0.5, "add_offset": 10, "_FillValue": -1}:
            self.write_view(**attributes)
            results = self.assert_reads("view.h5", "/", {"x": [11, NAN, NAN, 13]})
            self.assertEqual(list(results["run/input/columns/units"]), ["m"])

    def test_sources_that_are_coded_differently_are_refused(self):
        write_packed("a.nc", [2, -1], units="m")
        self.write_view()
        for other, cause in [({"scale": 0.25}, "another scale"), ({"fill": -9}, "missing values"),
                             ({"valid_min": np.int16(0)}, "valid range"),
                             ({"_Unsigned": "true"}, "_Unsigned"), ({"units": "km"}, "'km'")]:
            write_packed("b.nc", [1, 6], **other)
            self.assert_unreadable("view.h5", "/", "b.nc", cause)
        write_table("b.nc", {"x": np.int16([1, 6])})
        self.assert_unreadable("view.h5", "/", "b.nc", "another scale")
        self.write_view(scale_factor=2)
        self.assert_unreadable("view.h5", "/", "a.nc", "another scale")

    def test_a_repeated_name_matters_only_if_the_job_wants_it(self):
        for kind in "i2", "i8":
            rows = np.array([(1, 7, 2, 8, 3), (4, 7, 5, 8, 6)], [
                ("a", "f8"), ("twin1", kind), ("b", ">i4"), ("twin2", "f8"), ("c", "f4")])
            write_table("data.h5", {"t": rows})
            Path("data.h5").write_bytes(Path("data.h5").read_bytes().replace(b"twin2", b"twin1"))
            if kind == "i2":
                self.assert_unreadable("data.h5", "/t", "HDF5 misreads",
                                       settings="input.features=a")
        self.assert_unreadable("data.h5", "/t", "'twin1'", "several fields")
        self.assert_reads("data.h5", "/t", {name: rows[name] for name in "abc"},
                          "input.features=a,b,c")
        self.assertIn("3 features", self.job("data.h5", "/t", "input.exclude=twin1", "check"))
        write_table("data.h5", {"X": np.eye(2), "X_1": [5, 6]})
        self.assert_unreadable("data.h5", "/", "'X_1'", "X and X_1 both give")
        self.assertIn("1 feature", self.job("data.h5", "/", "input.exclude=X_1", "check"))

    def test_files_behind_links_and_mappings_are_not_locked(self):
        write_table("raw.h5", {"x": [1, 2]})
        with h5py.File("data.h5", "w") as file:
            file["linked"] = h5py.ExternalLink("raw.h5", "x")
        write_virtual("data.h5", (2,), [(np.s_[:], h5py.VirtualSource("raw.h5", "x", (2,)))],
                      "view")
        with open("raw.h5") as raw:
            fcntl.flock(raw, fcntl.LOCK_EX)
            for environment in {}, {"HDF5_USE_FILE_LOCKING": "TRUE"}:
                self.assert_reads("data.h5", "/", {"linked": [1, 2], "view": [1, 2]}, **environment)


if __name__ == "__main__":
    unittest.main()
