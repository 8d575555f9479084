"""Filtered chunks, converted types and texts read as their writers meant, or are refused."""
import shutil
import unittest
from itertools import permutations
from pathlib import Path

import netCDF4
import tables
from jobs import SOURCE, h5py, np, read
from twins import ReadingTest, columns_of, write_virtual

SAMPLES = SOURCE / "tests/input/samples"
NO_PLUGINS = {"HDF5_PLUGIN_PATH": "/nonexistent"}
TEXT = h5py.string_dtype()


def flip_byte(path, offset):
    with open(path, "r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 0x55]))


class Codecs(ReadingTest):
    def assert_as_h5py(self, path, **how):
        with h5py.File(path) as file:
            columns = {column: values for name in file
                       for column, values in columns_of(file[name][()], name).items()}
        self.assert_reads(path, "/", columns, threads=2, **NO_PLUGINS, **how)

    def assert_as_plain(self, path, group):
        with h5py.File(path) as file:
            plain = file[group]["plain"][()]
            names = [name for name in file[group] if name != "row"]
        columns = {column: values for name in names
                   for column, values in columns_of(plain, name).items()}
        self.assert_reads(path, group, columns, **NO_PLUGINS)

    def words(self, count):
        """Of every length around those that are treated apart, and some empty."""
        kinds = np.array(["é" * (i % 3) + "w" * (i % 41) + str(i) * (i > 2) for i in range(400)],
                         object)
        return kinds[self.random.integers(0, len(kinds), count)]

    def test_what_hdf5plugin_and_netcdf_wrote(self):
        self.assert_as_plain(SAMPLES / "hdf5plugin.h5", "/matrix")
        self.assert_as_plain(SAMPLES / "hdf5plugin.h5", "/orders")
        self.assert_as_plain(SAMPLES / "netcdf4.nc", "/")

    def test_any_order_of_filters(self):
        steps = {"sum": lambda plist: plist.set_fletcher32(),
                 "shuffle": lambda plist: plist.set_shuffle(),
                 "gzip": lambda plist: plist.set_deflate(1),
                 "lzf": lambda plist: plist.set_filter(h5py.h5z.FILTER_LZF, h5py.h5z.FLAG_OPTIONAL)}
        x = self.random.integers(0, 9, 9001) / 2
        x[:3000], x[3000:6000] = 0, self.random.normal(size=3000)
        with h5py.File("data.h5", "w") as file:
            for order in permutations(steps):
                plist = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
                plist.set_chunk((3000,))
                for step in order:
                    steps[step](plist)
                h5py.Dataset(h5py.h5d.create(file.id, "_".join(order).encode(), h5py.h5t.IEEE_F64LE,
                                             h5py.h5s.create_simple(x.shape), plist))[:] = x
            for kind in "u1", ">i2", "f4", "f8":
                file.create_dataset(f"szip_{kind[-2:]}", data=abs(x).astype(kind),
                                    compression="szip", chunks=(1001,))
            # Sums that are multiples of the checksum's modulus, over odd and even lengths.
            for length in 4000, 9001:
                file.create_dataset(f"top_{length}", data=np.full(9001, 255, "u1"),
                                    chunks=(length,), fletcher32=True)
        self.assert_as_h5py("data.h5")

    def test_netcdf_with_checksums_and_pytables_with_blosc(self):
        x = self.random.integers(0, 99, 90000).astype("f4")
        with netCDF4.Dataset("data.nc", "w") as file:
            file.createDimension("row", None)
            file.createVariable("x", "f4", ("row",), zlib=True, fletcher32=True,
                                chunksizes=(50000,))[:] = x
        self.assert_reads("data.nc", "/", {"x": x})
        records = np.rec.fromarrays([x.astype("i1"), x.astype("f8"), x], names="a,b,c")
        with tables.open_file("data.h5", "w") as file:
            file.create_table("/", "t", records, filters=tables.Filters(5, "blosc:zstd"))
        self.assert_reads("data.h5", "/t", columns_of(records, "t"), threads=2, **NO_PLUGINS)

    def test_a_damaged_chunk_is_refused_by_name(self):
        for name, place, cause in [("orders/shuffle_zstd_sum", 20, "Fletcher32 checksum is wrong"),
                                   ("matrix/zstd", 1, "zstd cannot"),
                                   ("matrix/lz4", 5, "LZ4 cannot"),
                                   ("matrix/blosc_lz4", 14, "Blosc cannot"),
                                   ("matrix/bits_lz4", 13, "bitshuffle cannot")]:
            shutil.copyfile(SAMPLES / "hdf5plugin.h5", "data.h5")
            with h5py.File("data.h5") as file:
                offset = file[name].id.get_chunk_info(0).byte_offset
            flip_byte("data.h5", offset + place)
            self.assert_refused(self.job("data.h5", f"/{name}", status=2), "data.h5",
                                f"dataset {name.split('/')[1]} from row 0", cause)

    def test_a_chunk_that_is_too_short_is_refused(self):
        with h5py.File("data.h5", "w") as file:
            file.create_dataset("x", (900,), "f8", chunks=(900,), shuffle=True)
            file["x"].id.write_direct_chunk((0,), bytes(80))
        self.assert_refused(self.job("data.h5", status=2), "data.h5", "80 bytes, not 7200")

    def test_every_float16_and_the_other_byte_order(self):
        halves = np.arange(1 << 16, dtype="u2").view("f2")
        with h5py.File("data.h5", "w") as file:
            file["a"], file["b"] = halves, halves.astype(">f2").repeat(2).reshape(-1, 2)
            for kind in ">i2", ">u4", ">f8":
                file.create_dataset(kind[1:], data=np.arange(1 << 16).astype(kind), chunks=(999,))
        self.assert_as_h5py("data.h5")

    def test_texts_however_they_were_written(self):
        words = self.words(20000)
        words[77] = "long" * 40000
        with h5py.File("data.h5", "w", userblock_size=512) as file:
            file.create_dataset("a", data=words, dtype=TEXT)
            file.create_dataset("b", data=words, dtype=TEXT, chunks=(3000,), compression="gzip")
            scattered = file.create_dataset("c", words.shape, TEXT)
            for start in self.random.permutation(7)[:6]:  # a seventh is never written
                scattered[start::7] = words[start::7]
            file.create_dataset("d", words.shape, TEXT, chunks=(900,))[5000:7000] = words[:2000]
            file["e"] = np.char.encode(words[::-1][:10000].astype(str)).repeat(2)
            file["y"] = np.arange(len(words))
        self.assert_as_h5py("data.h5")

    def test_compounds_with_texts(self):
        fields = [("n", "i1"), ("a", TEXT), ("x", ">f8"), ("b", TEXT, (2,)), ("h", "f2")]
        records = np.zeros(9000, np.dtype(fields, align=True))
        records["a"], records["b"] = self.words(9000), self.words(18000).reshape(-1, 2)
        records["n"], records["x"], records["h"] = self.random.integers(0, 99, (3, 9000))
        for options in {}, {"compression": "lzf", "chunks": (700,)}:
            with h5py.File("data.h5", "w") as file:
                file.create_dataset("t", data=records, **options)
            self.assert_as_h5py("data.h5")

    def test_texts_that_differ_in_one_byte_stay_apart(self):
        words = [f"{'a' * before}b{'a' * (length - before - 1)}"
                 for length in range(1, 35) for before in range(length)]
        with h5py.File("data.h5", "w") as file:
            file.create_dataset("k", data=words * 3, dtype=TEXT)
            file["y"] = np.tile(np.arange(len(words)), 3)
        self.job("data.h5", settings="job.stages=linear input.target=y")
        self.assertEqual(len(read()["linear/coefficients"]), len(words) - 1)

    def test_a_damaged_heap_is_refused(self):
        for place in 0, 15, 16, 24:  # the signature, the size, and an object's index and size
            with h5py.File("data.h5", "w") as file:
                file.create_dataset("k", data=["ash", "birch"] * 9, dtype=TEXT)
                file["y"] = np.arange(18)
            flip_byte("data.h5", Path("data.h5").read_bytes().index(b"GCOL") + place)
            log = self.job("data.h5", settings="job.stages=linear input.target=y", status=2)
            self.assert_refused(log, "data.h5", "dataset k", "texts are damaged")

    def test_virtual_sources_are_decoded_and_verified(self):
        shutil.copyfile(SAMPLES / "hdf5plugin.h5", "a.h5")
        with h5py.File("a.h5") as file:
            x, y = file["matrix/plain"][()], file["orders/plain"][()]
            offset = file["orders/zstd_lz4_sum"].id.get_chunk_info(0).byte_offset
        write_virtual("view.h5", (343, 3), [
            (np.s_[:193], h5py.VirtualSource("a.h5", "matrix/bits_zstd", x.shape)[10:]),
            (np.s_[193:, 1], h5py.VirtualSource("a.h5", "orders/zstd_lz4_sum", y.shape))], fill=-1)
        expected = np.vstack([x[10:], np.c_[-np.ones(150), y, -np.ones(150)]])
        self.assert_reads("view.h5", "/", columns_of(expected, "X"), **NO_PLUGINS)
        self.forget()
        flip_byte("a.h5", offset + 30)
        self.assert_refused(self.job("view.h5", status=2), "view.h5", "zstd_lz4_sum in", "a.h5",
                            "checksum is wrong")


if __name__ == "__main__":
    unittest.main()
