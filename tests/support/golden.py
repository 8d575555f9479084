"""Compares hashes of what jobs wrote with those in tests/golden/.

With SHARDFIT_WRITE_GOLDEN=1 in the environment, it writes those files instead.
"""
import hashlib
import os

from jobs import SOURCE, JobTest, np, outcome, write_table

ROWS = 70000  # several blocks, and enough for the trees' packed gradients


def uniform(stream, count=ROWS):
    """SplitMix64, since no library promises to keep its own streams."""
    z = (np.arange(1, count + 1, dtype=np.uint64) + np.uint64(stream << 32)) * np.uint64(
        0x9e3779b97f4a7c15)
    for shift, factor in (30, 0xbf58476d1ce4e5b9), (27, 0x94d049bb133111eb):
        z = (z ^ z >> np.uint64(shift)) * np.uint64(factor)
    return (z >> np.uint64(11)) / 2.0**53


def write_partitions():
    """Only with operations that round alike on every processor."""
    a, b = uniform(1) + uniform(2) - 1, uniform(3)
    kind, town = (uniform(4) * 5).astype(int), (uniform(5) * uniform(6) * 400).astype(int)
    y = 3 * a + 4 * b * b + kind % 2 + town % 3 / 2 + uniform(7)
    features = {
        "a": a, "b": b.astype(np.float32), "skewed": 1 / (uniform(8) + 0.001),
        "gappy": np.where(uniform(9) < 0.1, np.nan, a * b), "offset": 1e9 + uniform(10),
        "rare": np.where(uniform(11) < 0.002, uniform(12), 0), "flag": uniform(13) < 0.3,
        "month": (1 + uniform(14) * 12).astype(np.int16), "kind": np.array(list("vwxyz"))[kind],
        "town": np.char.add("t", town.astype(str)), "near": a + uniform(15) / 2**24,
        "large": 2**60 + (uniform(16) * 1000).astype(np.int64)}
    others = {"id": np.arange(ROWS), "w": uniform(17) * 4, "light": uniform(17) / 1000,
              "y": np.where(uniform(18) < 0.01, np.nan, y), "positive": y + 3.5,
              "count": (y + 3).astype(np.int32), "yes": y > 3,
              "grade": np.array(list("ABC"))[(y > 2).astype(int) + (y > 4)]}
    write_table("part-0.h5", features | others, slice(25000))
    write_table("part-1.h5", features | others, slice(25000, None))


def hash_groups(results):
    """A hash of the names, shapes and bits in each group but /run."""
    hashes = {}
    for path, value in sorted(outcome(results).items()):
        value = np.asarray(value)
        if value.dtype.kind == "f":
            value = np.where(np.isnan(value), np.nan, value)  # its sign depends on the processor
        cells = repr(value.tolist()).encode() if value.dtype.kind in "OU" else value.tobytes()
        group = hashes.setdefault(path.split("/")[0], hashlib.sha256())
        group.update(f"{path} {value.shape}".encode() + cells)
    return {group: value.hexdigest()[:16] for group, value in hashes.items()}


class GoldenTest(JobTest):
    maxDiff = None

    def setUp(self):
        super().setUp()
        write_partitions()
        self.lines = []

    def note(self, name, results):
        self.lines += [f"{name} /{group} {value}" for group, value in hash_groups(results).items()]

    def assert_golden(self, name):
        path = SOURCE / f"tests/golden/{name}.txt"
        if os.environ.get("SHARDFIT_WRITE_GOLDEN"):
            path.write_text("".join(line + "\n" for line in self.lines))
        self.assertEqual(self.lines, path.read_text().splitlines(),
                         "if the change is meant, see 'Golden hashes' in docs/development.md")
