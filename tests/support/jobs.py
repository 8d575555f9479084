"""Writes tables, runs $SHARDFIT on them, and reads what it wrote."""
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import h5py
    import numpy as np
except ImportError as missing:
    print(f"SKIPPED: {missing}")
    sys.exit(77)

SOURCE = Path(os.environ["SHARDFIT_SOURCE"])
DATA = Path(os.environ.get("SHARDFIT_TEST_DATA", SOURCE.parent / "shared/data")).resolve()


def need_test_data():
    if not DATA.is_dir():
        print(f"SKIPPED: no public test data in {DATA}; set SHARDFIT_TEST_DATA")
        sys.exit(77)


def write_table(path, columns, rows=slice(None)):
    """One dataset for each column, in the order given."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w", track_order=True) as partition:
        for name, values in columns.items():
            values = np.asarray(values)[rows]
            partition[name] = values.astype("S") if values.dtype.kind == "U" else values


def shardfit(*arguments, ranks=1, threads=1, status=0, **environment):
    """Returns what it printed on standard error."""
    launcher = [os.environ["MPIEXEC"], "-n", str(ranks)] if ranks > 1 else []
    done = subprocess.run([*launcher, os.environ["SHARDFIT"], *map(str, arguments)], text=True,
                          env={**os.environ, "OMP_NUM_THREADS": str(threads), **environment},
                          stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
    assert status in (None, done.returncode), f"status {done.returncode}:\n{done.stderr}"
    return done.stderr


def job(settings, command="run", options=(), **how):
    """Settings such as "job.stages=stats input.target=y" go over part*.h5 into results.h5."""
    Path("job.ini").write_text("[input]\nfiles = part*.h5\n[output]\nfile = results.h5\n")
    assignments = [word for setting in settings.split() for word in ("--set", setting)]
    return shardfit(command, "job.ini", *assignments, *options, **how)


def read(path="results.h5"):
    """Every dataset by its path, with text as str."""
    found = {}

    def note(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = (item.asstr() if h5py.check_string_dtype(item.dtype) else item)[()]

    with h5py.File(path) as file:
        file.visititems(note)
    return found


def run(settings, **how):
    """A new job's results, with its log under "log"."""
    Path("results.h5").unlink(missing_ok=True)
    log = job(settings, **how)
    return {**read(), "log": log}


def predict(files="part.h5", *options, **how):
    shardfit("predict", "results.h5", files, "-o", "scores.h5", *options, **how)
    return read("scores.h5")


def run_in_pieces(settings, layouts, command="run"):
    """Stops the job at each safe point and resumes it on the next of `layouts`, (ranks, threads).
    Returns the results, with every activity that it resumed under "resumed"."""
    resumed = []
    for attempt in range(500):
        ranks, threads = layouts[attempt % len(layouts)]
        log = job(settings, command, ["--time-limit", "0.001s"], ranks=ranks, threads=threads,
                  status=None)
        resumed += [line.split("(", 1)[1] for line in log.splitlines() if "resuming from" in line]
        # A load is no safe point, and waits for a layout on which it takes one slice.
        if "stopped by the time limit" not in log and "before the rows were back" not in log:
            assert "wrote results.h5" in log, log
            return {**read(), "resumed": resumed}
    raise AssertionError(f"the job does not end:\n{log}")


def outcome(results):
    """All that equal jobs must share."""
    return {path: value for path, value in results.items()
            if "/" in path and not path.startswith("run/")}


class JobTest(unittest.TestCase):
    """Each test has a scratch folder and a seeded generator."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        os.chdir(scratch.name)
        self.addCleanup(os.chdir, "/")
        self.random = np.random.default_rng(1)

    def forget(self):
        Path("results.h5").unlink()

    def assert_refused(self, log, *parts):
        messages = [line for line in log.splitlines() if line.startswith("shardfit: ")]
        self.assertEqual(len(messages), 1, log)
        for part in parts:
            self.assertIn(part, messages[0])

    def assert_same_bits(self, actual, expected):
        actual, expected = outcome(actual), outcome(expected)
        self.assertEqual(actual.keys(), expected.keys())
        for path, value in expected.items():
            np.testing.assert_array_equal(actual[path], value, path, strict=True)

    def assert_alike(self, actual, expected, tolerance, but=()):
        """Numbers agree relative to the largest of their dataset."""
        actual, expected = outcome(actual), outcome(expected)
        self.assertEqual(actual.keys(), expected.keys())
        for path, value in expected.items():
            if path in but:
                continue
            if np.asarray(value).dtype.kind == "f":
                scale = np.max(np.abs(value), initial=0, where=np.isfinite(value))
                np.testing.assert_allclose(actual[path], value, 0, tolerance * scale, err_msg=path)
            else:
                np.testing.assert_array_equal(actual[path], value, path)
