"""Files that pandas, PyTables, netCDF, MATLAB, astropy and vaex wrote give those programs' values.

The last three are not at hand, so their layouts are read here with h5py.
"""
import datetime
import pickle
import sys
import unittest

from jobs import DATA, h5py, np, read
from twins import ReadingTest, columns_of

try:
    import netCDF4
    import pandas as pd
    import tables
except ImportError as missing:
    print(f"SKIPPED: {missing}")
    sys.exit(77)

PUBLIC = DATA / "h5"


def frame_columns(frame):
    """Times are seconds, and categories are text."""
    columns = {}
    for label, series in (frame.to_frame(frame.name or "values") if frame.ndim == 1
                          else frame).items():
        if series.dtype.kind == "M":
            series = series - pd.Timestamp(0, tz=series.dt.tz)
        if series.dtype.kind == "m":
            series = series.dt.total_seconds()
        values = series.to_numpy()
        if series.dtype.kind == "O":
            values = np.array([str(cell) for cell in series.astype(object)])
        name = "_".join(map(str, label)) if isinstance(label, tuple) else str(label)
        columns[name] = np.ma.array(values, mask=series.isna())
    return columns


def vaex_columns(group):
    columns = {}
    for name in group.attrs["column_order"].split(","):
        parts = {part: cells[()] for part, cells in group[name].items()}
        values = parts["data"]
        if "indices" in parts:
            text, starts = values.tobytes(), parts["indices"]
            values = np.array([text[a:b] for a, b in zip(starts, starts[1:])])
        absent = parts.get("mask", False)
        if "null_bitmap" in parts:
            absent = np.unpackbits(parts["null_bitmap"], bitorder="little")[:len(values)] == 0
        columns[name] = np.ma.array(values, mask=absent)
    return columns


def add_matlab(group, name, array, kind="double", **storage):
    group.create_dataset(name, data=array.T, **storage).attrs["MATLAB_class"] = np.bytes_(kind)


@unittest.skipUnless(PUBLIC.is_dir(), "no public test data; set SHARDFIT_TEST_DATA")
class PublicFiles(ReadingTest):
    def test_pandas(self):
        for name, keys in [("pandas_fixed_and_table.h5", ["/obj1", "/obj1_col", "/obj2"]),
                           ("pandas_table_nilmtk.h5", ["/building1/elec/meter1"])]:
            self.assert_unreadable(PUBLIC / name, "/", "set the path to one of: " + ", ".join(keys))
            for key in keys:
                frame = pd.read_hdf(PUBLIC / name, key)
                self.assert_reads(PUBLIC / name, key, frame_columns(frame))

    def test_pytables(self):
        for name, path in [("pytables_ex-noattr.h5", "/detector/table"),
                           ("bigendian_compound.h5", "/CompoundChunked"),
                           ("bigendian_f64.h5", "/TestArray")]:
            with tables.open_file(PUBLIC / name) as file:
                columns = columns_of(file.get_node(path).read(), path[1:])
            self.assert_reads(PUBLIC / name, path, columns)

    def test_h5py(self):
        with h5py.File(PUBLIC / "lzf_jhdf.hdf5") as file:
            for path in "/float", "/int":
                self.assert_reads(file.filename, path, {
                    column: values for name in sorted(file[path], key=lambda name: "8" not in name)
                    for column, values in columns_of(file[path][name][()], name).items()})
        with h5py.File(PUBLIC / "columns_lsst_dc2.hdf5") as file:
            columns = {name: cells[()] for name, cells in file["photometry"].items()}
            self.assert_reads(file.filename, "/photometry", columns, "input.features=*,id")

    def test_netcdf(self):
        with netCDF4.Dataset(PUBLIC / "netcdf4_soil_moisture.nc") as file:
            columns = columns_of(file["soil_moisture"][:], "soil_moisture")
            results = self.assert_reads(file.filepath(), "/", columns)
        self.assertEqual(results["stats/missing"].sum(), 2 * 209081)

    def test_matlab(self):
        file = PUBLIC / "matlab73_array.mat"
        self.assert_reads(file, "/a1x2", {"a1x2_0": [1], "a1x2_1": [2]})
        self.assert_reads(file, "/", {"a2x1": [1, 2], "a2x2_0": [1, 4], "a2x2_1": [3, 2]},
                          "input.features=a2x1,a2x2_*")
        self.job(file, "/a2x2x2", "input.features=a2x2x2 input.where=dim_2==1 output.file=cube.h5")
        with h5py.File(file) as stored:
            self.assertEqual(read("cube.h5")["stats/sum"], stored["a2x2x2"][1].sum())
        self.assert_unreadable(file, "/string", "string", "MATLAB char")
        self.assert_unreadable(file, "/empty", "no rows")

    def test_astropy(self):
        penguins = pd.read_csv(DATA / "tables/penguins.csv")
        self.assert_reads(PUBLIC / "astropy_penguins.hdf5", "/", frame_columns(penguins))

    def test_vaex(self):
        with h5py.File(PUBLIC / "vaex_titanic.hdf5") as file:
            columns = vaex_columns(file["table/columns"])
            self.assertEqual(columns["name"][0], b"Allen, Miss. Elisabeth Walton")
            self.assertEqual(columns["cabin"].count(), 295)
            for path in "/table", "/table/columns":
                self.assert_reads(file.filename, path, columns)


class Pandas(ReadingTest):
    def frame(self, rows=20000):
        draw = self.random
        frame = pd.DataFrame({
            "x": draw.normal(size=rows),
            "word": draw.choice(np.array(["a", "crème", "two words", None, np.nan]), rows),
            "flag": draw.random(rows) < 0.5,
            "when": pd.to_datetime(draw.integers(-2**31, 2**31, rows) * 250, unit="ms"),
            "é 日本 😀\\u0041'": draw.normal(size=rows),
            "other": draw.choice(["p", "q"], rows),
            "small": draw.normal(size=rows).astype("f4"),
            "y": draw.integers(-9, 9, rows)}, index=draw.permutation(rows))
        frame.loc[3, "when"] = pd.NaT
        frame.insert(2, "wait", frame.when - pd.Timestamp(0))
        frame.insert(2, "local", frame.when.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
        return frame

    def save(self, frame, file="frame.h5", **options):
        frame.to_hdf(file, key="t", mode="w", **options)

    def assert_round_trip(self, frame, **options):
        self.save(frame, **options)
        expected = frame_columns(pd.read_hdf("frame.h5"))
        return self.assert_reads("frame.h5", "/t", expected, threads=2)

    def test_every_type_in_the_fixed_format(self):
        self.assert_round_trip(self.frame())

    def test_every_type_in_the_table_format(self):
        frame = self.frame()
        frame.insert(1, "kind", pd.Categorical(frame.word, ["two words", "unused", "crème", "a"]))
        frame.insert(1, "grade", pd.Categorical(frame.y, [5, -1, 3]))
        frame.insert(1, "nothing", pd.Categorical([None] * len(frame)))
        self.assert_round_trip(frame, format="table", complevel=1, index=False)
        self.assert_round_trip(frame[:99], format="table", data_columns=True, nan_rep="gone")
        self.assert_reads("frame.h5", "/t/table", frame_columns(frame[:99]))

    def test_labels_and_indexes_of_every_kind(self):
        frame = self.frame(9)
        numbers = frame[["x", "y", "small"]]
        for form in "fixed", "table":
            for shape in [numbers.set_axis([7, -300, 2**40], axis=1),
                          numbers.set_axis(pd.MultiIndex.from_tuples(
                              [("b", 2), ("a", 1), ("b", 1)]), axis=1),
                          frame.set_index(["other", "y"])[["word", "x"]],
                          frame.x, frame.x.rename(None)]:
                with self.subTest(form=form, shape=shape):
                    self.assert_round_trip(shape, format=form)
        self.assert_round_trip(frame[["word", "x", "y"]].set_axis(["a", 1.5, "c"], axis=1)
                               .set_axis([1, *"bcdefghi"]))

    def test_numpys_scalars_as_cells_and_labels(self):
        words = [np.str_("crème 😀"), np.str_(""), "plain", np.float64("nan"), np.str_("a")]
        frame = pd.DataFrame({np.str_("é"): pd.Series(words, dtype=object), np.str_("y"): range(5)})
        mixed = frame.set_axis(pd.Index([np.str_("é"), np.int16(-7)], object), axis=1)
        for form in "fixed", "table":
            for shape in frame, mixed, frame.y.rename(np.str_("é")):
                with self.subTest(form=form, shape=shape):
                    self.save(shape, format=form)
                    self.assert_reads("frame.h5", "/t", frame_columns(shape))

    def test_pickles_of_older_protocols(self):
        frame = self.frame(300)[["word", "other", "y"]].astype({"word": object, "other": object})
        frame.at[frame.index[0], "word"] = np.str_("日本")
        self.save(frame)
        for protocol in range(5):
            with h5py.File("frame.h5", "r+") as file:
                for block in file["t"].values():
                    if "PSEUDOATOM" in block.attrs:
                        older = pickle.dumps(pickle.loads(block[0].tobytes()), protocol)
                        block[0] = np.frombuffer(older, "u1")
            self.assert_reads("frame.h5", "/t", frame_columns(frame))

    def test_partitions_may_differ_in_format_and_categories_or_be_empty(self):
        frame = self.frame(90)
        self.save(frame, "whole.h5")
        self.save(frame[:0], "part-0.h5")
        self.save(frame[:30].iloc[:, ::-1], "part-2.h5")
        self.save(frame[:0], "part-1.h5")
        for i, order in (3, ["p", "q"]), (4, ["q", "p"]):
            part = frame[30 * (i - 2):30 * (i - 1)]
            self.save(part.assign(other=pd.Categorical(part.other, order)), f"part-{i}.h5",
                      format="table")
        settings = "job.stages=stats,trees trees.rounds=2 input.target=y "
        settings += "input.features=x,word,wait,local,other"
        self.job("whole.h5", "/t", settings + " output.file=one.h5")
        self.job("part-*.h5", "/t", settings, ranks=2)
        self.assert_same_bits(read(), read("one.h5"))

    def test_what_cannot_be_read_is_named(self):
        frame = pd.DataFrame({"day": [None, datetime.date(2020, 1, 1)], "word": ["a", "b"],
                              "z": [1j, 2], "y": [1, 2]})
        self.save(frame)
        self.assert_unreadable("frame.h5", "/t", "'z'", "complex")
        self.assert_unreadable("frame.h5", "/t", "'day'", "row 1", "not text",
                               settings="input.exclude=z")
        self.assert_reads("frame.h5", "/t", frame_columns(frame[["word", "y"]]),
                          "input.features=word")
        self.assert_unreadable("frame.h5", "/t/axis1", "set the path to /t")
        self.save(frame[["word", "y"]], format="table", encoding="UTF-16")
        self.assert_unreadable("frame.h5", "/t", "'word'", "not UTF-8")


class Others(ReadingTest):
    def test_netcdf_variables(self):
        with netCDF4.Dataset("data.nc", "w") as file:
            file.createDimension("row", 6)
            file.createDimension("letters", 3)

            def add(name, kind, values, fill=None, **attributes):
                variable = file.createVariable(name, kind, "row", zlib=True, fill_value=fill)
                variable[:len(values)] = values
                variable.setncatts(attributes)

            words = file.createVariable("word", "S1", ("row", "letters"))
            words[:] = np.array(["abc", "a", "", "ab", "abc", "b"], "S3").view("S1").reshape(6, 3)
            add("letters", "f8", range(6))
            for kind in "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8":
                add(f"unwritten_{kind}", kind, [0, 1, 2])
            add("unfilled", "u1", range(250, 256), fill=False)
            add("ranged", "i2", range(6), valid_range=np.int16([1, 4]))
            add("bounded", "f4", range(6), valid_min=np.float32(2))
            add("marked", "f4", range(6), fill=3, missing_value=np.float32([1, 2]))
            add("single", "i2", [100, -1, 12345, 7, 8, 9], fill=-1, scale_factor=np.float32(0.01),
                add_offset=np.float32(273.15))
            add("double", "i4", [100, -1, 2**30 + 1, 7, 8, 9], scale_factor=0.01, add_offset=0.5)
            add("unsigned", "i1", [-1, -2, -9, 7, 8, 9], fill=-1, _Unsigned="true",
                valid_max=np.int8(-3))
        with netCDF4.Dataset("data.nc") as file:
            columns = {name: variable[:] for name, variable in file.variables.items()}
        columns["word"] = columns["word"].filled(b"").view("S3").ravel()
        self.assertEqual(columns["unwritten_f8"].count(), 3)
        self.assert_reads("data.nc", "/", columns)

    def test_matlab_matrices_in_every_storage(self):
        x = self.random.integers(-99, 99, (20000, 5))
        storages = [("f8", {}), (">f4", {}), ("i2", {"chunks": (5, 700)}),
                    ("f8", {"chunks": (2, 999), "compression": "gzip"}),
                    ("f4", {"chunks": (5, 333), "compression": "gzip", "shuffle": True}),
                    ("i2", {"chunks": (3, 9000), "compression": "gzip", "fletcher32": True})]
        columns = {}
        with h5py.File("data.mat", "w", userblock_size=512) as file:
            for i, (kind, storage) in enumerate(storages):
                add_matlab(file, f"X{i}", (x + i).astype(kind), **storage)
                columns.update(columns_of(x + i, f"X{i}"))
            add_matlab(file, "y", (x[:, :1] > 0).astype("u1"), "logical")
        results = self.assert_reads("data.mat", "/", {**columns, "y": x[:, 0] > 0}, threads=2)
        self.assertEqual(results["stats/columns"][-1], "y")
        with h5py.File("data.mat", "r+") as file:
            file.create_group("S").attrs.update(MATLAB_class="double", MATLAB_sparse=20000)
        self.assert_unreadable("data.mat", "/", "'S'", "sparse")

    def test_vaex_masks_times_and_aliases(self):
        rows = 20001
        values, absent = self.random.integers(0, 99, rows), self.random.random(rows) < 0.3
        with h5py.File("data.hdf5", "w") as file:
            group = file.create_group("table/columns")
            group.attrs["column_order"] = "word,masked,bits,a b,day"
            group["masked/data"], group["masked/mask"] = values, absent
            group["bits/data"] = values.astype("f4")
            group["word/data"] = np.frombuffer("".join(map(str, values)).encode(), "S1")
            group["word/indices"] = np.cumsum([0, *(1 + (values > 9))])
            for name in "bits", "word":
                group[name]["null_bitmap"] = np.packbits(~absent, bitorder="little")
            group["day/data"], group["a_b/data"] = values, values
            group["day/data"].attrs["dtype"] = "datetime64[D]"
            group["a_b"].attrs["alias"] = "a b"
        masked = np.ma.array(values, mask=absent)
        self.assert_reads("data.hdf5", "/table", {
            "word": masked.astype(str), "masked": masked, "bits": masked, "a b": values,
            "day": values * 86400}, threads=2)
        self.assert_reads("data.hdf5", "/table/columns/masked/data", {"masked": masked})
        with h5py.File("data.hdf5", "r+") as file:
            file["table/columns/day/data"].attrs["dtype"] = "datetime64[M]"
        self.assert_unreadable("data.hdf5", "/table", "'day'", "datetime64[M]")


if __name__ == "__main__":
    unittest.main(warnings="ignore")  # of pickles, and of names that are no identifiers
