"""Input past a stated limit is refused within a cap on memory that reading it would break."""
import gzip
import os
import resource
import subprocess
import unittest
from pathlib import Path

from jobs import JobTest, h5py, np, write_table

MEGABYTE = 1 << 20
CSV_CAP, JOB_CAP = 300, 600  # megabytes, of which OpenBLAS takes 128 as it loads


def capped(megabytes, *arguments, status=2):
    """Runs shardfit as after `ulimit -d`, and returns what it printed on standard error."""
    done = subprocess.run(
        [os.environ["SHARDFIT"], *arguments], text=True, capture_output=True, timeout=300,
        env={**os.environ, "OMP_NUM_THREADS": "1"}, stdin=subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (megabytes * MEGABYTE,) * 2))
    assert done.returncode == status, f"status {done.returncode}:\n{done.stderr}"
    return done.stderr


class Csv(JobTest):
    def imported(self, start, piece, copies, *options, cap=CSV_CAP, **how):
        """Gzip members may follow each other, so a small file holds gigabytes."""
        Path("in.csv.gz").write_bytes(gzip.compress(start) + gzip.compress(piece, 1) * copies)
        return capped(cap, "import", "in.csv.gz", "-o", "table", *options, **how)

    def test_lines_of_a_gigabyte(self):
        for piece, limit in [(b"x" * MEGABYTE, "a cell is over the limit of 1048576 bytes"),
                             (b"1," * (MEGABYTE // 2), "limit of 100000 columns"),
                             (b"x" * (MEGABYTE - 1) + b",", "limit of 67108864 bytes")]:
            log = self.imported(b"a,b\n1,2\n", piece, 1024, "--separator=,")
            self.assert_refused(log, "line 3", limit)
        log = self.imported(b'a,b\n1,"', b"2,3\n" * (MEGABYTE // 4), 1024)
        self.assert_refused(log, "line 2", "a quote that is never closed")
        self.assertEqual(os.listdir(), ["in.csv.gz"])

    def test_one_past_the_limits_of_a_header(self):
        header = ",".join(f"c{i}" for i in range(100001)).encode()
        self.assert_refused(self.imported(header, b"\n", 1), "line 1", "limit of 100000 columns")
        self.assert_refused(self.imported(b"x" * 1025, b",y\n1,2\n", 1), "limit of 1024 bytes")

    def test_a_file_that_is_larger_than_the_cap_is_imported(self):
        self.imported(b"a,b\n", (b"1,x" + b" " * 1020 + b"\n") * 1024, 200, cap=200, status=0)
        with h5py.File("table/part-00000.h5") as file:
            self.assertEqual(file["a"][()].sum(), 1024 * 200)


class Hdf5(JobTest):
    def assert_over(self, settings, *parts):
        Path("job.ini").write_text("[output]\nfile = results.h5\n[job]\nstages = stats\n"
                                   "[input]\nfiles = data.h5\n")
        options = [word for setting in settings.split() for word in ("--set", setting)]
        self.assert_refused(capped(JOB_CAP, "run", "job.ini", *options), *parts)

    def test_shapes_that_take_no_room_in_the_file(self):
        with h5py.File("data.h5", "w") as file:
            file.create_dataset("wide", (2, 10**12), "f8", chunks=(1, 9))
            file.create_dataset("long", (2**40 + 1,), "f8", chunks=(9,))
            file.create_dataset("text", (9,), "S2000000000")
            file.create_dataset("field", (9,), [("a", "u1", (10**7,))])
            file.create_dataset("matlab", (10**12, 2), "f8", chunks=(9, 1))
            file["matlab"].attrs["MATLAB_class"] = "double"
            for name in "ab":
                file.create_dataset(f"pair/{name}", (2, 50001), "f8")
        for path, limit in [("wide", "100000"), ("matlab", "100000"), ("field", "100000"),
                            ("pair", "100000"), ("long", "1099511627776"), ("text", "67108864")]:
            self.assert_over(f"input.path={path}", "data.h5", "limit", limit)

    def test_a_group_of_too_many_datasets(self):
        with h5py.File("data.h5", "w") as file:
            file["x"] = [1, 2]
            for i in range(100000):
                file.id.links.create_soft(b"%d" % i, b"x")
        self.assert_over("", "data.h5", "limit of 100000 columns")

    def test_too_many_levels(self):
        write_table("data.h5", {"key": np.arange(2**20 + 1), "y": np.ones(2**20 + 1, "u1")})
        self.assert_over("job.stages=trees input.target=y input.categorical=key",
                         "'key'", "1048576 levels")

    def test_nesting_without_end(self):
        nested = np.dtype("f8")
        for _ in range(20):
            nested = np.dtype([("inner", nested)])
        with h5py.File("data.h5", "w") as file:
            file.create_dataset("nested", (2,), nested)
            file["g/" * 500 + "x"] = [1, 2]
            file["self"] = h5py.SoftLink("/self")
            file["outer"] = h5py.ExternalLink("data.h5", "/outer")
            for i in range(9):
                file[f"loop{i}"] = file["/"]
        self.assert_over("input.path=absent", "cut short; set the path to one of: /nested, ")
        self.assert_over("input.path=nested", "'inner'", "a compound inside a compound")
        self.assert_over("input.path=self", "'self'", "a link to /self")
        self.assert_over("input.path=outer", "'outer'", "a link to /outer in data.h5")


if __name__ == "__main__":
    unittest.main()
