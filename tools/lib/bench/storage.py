"""Statistics of one table in each storage, from a cold disk, and from a slow file system."""
import math
import os
import tempfile
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from .. import markdown
from ..commands import require
from . import report
from .measure import (FEWEST_ROWS, PARTITIONS, RESULTS, Command, run_peers_python, time_process,
                      values_of)
from .warming import read_through, table_bytes, warm_memory

COLUMNS = 16
LEFT_OUT = "key"  # the one text that the job's filter rejects
SIZES = (400_000, 8_000_000)  # rows
STORAGES = ["float32", "float16", "gzip, Fletcher32", "LZF", "zstd", "LZ4", "Blosc", "bitshuffle",
            "szip", "virtual, zstd", "variable-length text"]
LEAST_SPEEDS = {"gzip, Fletcher32": 3}  # against h5py, on the large table
COLD_JOBS = [("float32", "stats"), ("columns", "stats"), ("zstd", "stats"),
             ("float32", "stats, covariance, quantiles")]
MOST_COLD_SLOWDOWN = 1.2
LATENCY_MICROSECONDS, MANY_PARTITIONS = 2000, 200

Row = list[str]


@contextmanager
def written(options: Namespace, storage: str, rows: int,
            partitions: int = PARTITIONS) -> Iterator[Path]:
    """The table's folder, whose parent is for scratch files."""
    with tempfile.TemporaryDirectory(dir=options.work) as scratch:
        table = Path(scratch) / "table"
        table.mkdir()
        run_peers_python(options, 1, "storage_tables", "write", storage, str(rows),
                         str(partitions), table)
        for path in table.iterdir():  # the page cache gives up only what is on the disk
            with path.open() as file:
                os.fsync(file)
        yield table


def sizes(options: Namespace) -> list[int]:
    return [max(int(rows * options.scale), FEWEST_ROWS) for rows in SIZES]


def run_job(options: Namespace, table: Path, stages: str = "stats", where: str = "",
            launcher: Command = (), variables: Mapping[str, str] = {}) -> tuple[float, float]:
    """Returns the seconds, and the variance of the first column."""
    with tempfile.TemporaryDirectory(dir=table.parent) as name:
        folder = Path(name)
        (folder / "job.ini").write_text(
            f"[job]\nstages = {stages}\n[output]\nfile = {RESULTS}\n"
            f"[input]\nfiles = {table}/*.h5\nfeatures = X_*\n" + (where and f"where = {where}\n"))
        run = time_process([*launcher, options.shardfit, "run", "job.ini"], folder,
                           1 if launcher else options.threads,
                           {"SHARDFIT_KERNELS": options.kernels[0], **variables})
        return run.seconds, next(values_of(folder / RESULTS, "/stats/variance"))


def time_h5py(options: Namespace, table: Path) -> tuple[float, float]:
    answer = table.with_name("answer.txt")
    run_peers_python(options, options.threads, "storage_tables", "read", table, answer)
    seconds, variance = map(float, answer.read_text().split())
    return seconds, variance


def time_storage(options: Namespace, storage: str, rows: int) -> tuple[float, float]:
    """The seconds of shardfit and of h5py."""
    where = f"key != '{LEFT_OUT}'" if "text" in storage else ""
    ours, theirs = [], []
    with written(options, storage, rows) as table:
        read_through(*table.iterdir())
        for turn in range(options.repeats):
            ours.append(run_job(options, table, where=where))
            if turn < options.peer_repeats:
                warm_memory(table, holds_table=True)
                theirs.append(time_h5py(options, table))
    require(math.isclose(ours[0][1], theirs[0][1], rel_tol=1e-9),
            f"h5py reads the same from {storage}")
    return median(run[0] for run in ours), median(run[0] for run in theirs)


def storages(options: Namespace) -> Iterator[Row]:
    for rows in sizes(options):
        seconds = {}
        for storage in STORAGES:
            seconds[storage], theirs = time_storage(options, storage, rows)
            speed, target = theirs / seconds[storage], []
            is_large = rows == sizes(options)[-1]  # a small job is mostly its start
            if is_large and storage == "float16":
                target = ["no slower than float32",
                          report.verdict(seconds[storage] <= seconds["float32"])]
            elif is_large and storage in LEAST_SPEEDS:
                target = [f"{LEAST_SPEEDS[storage]}×",
                          report.verdict(speed >= LEAST_SPEEDS[storage])]
            yield [storage, f"{rows:,}", f"{seconds[storage]:.3f}", f"{theirs:.3f}",
                   f"{speed:.2f}×", *target]


def drop_from_cache(table: Path) -> None:
    for path in table.iterdir():
        with path.open() as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def time_reading(table: Path) -> float:
    start = time.perf_counter()
    read_through(*table.iterdir())
    return time.perf_counter() - start


def cold_passes(options: Namespace) -> Iterator[Row]:
    for rows in sizes(options):
        for storage, stages in COLD_JOBS:
            with written(options, storage, rows) as table:
                turns = []
                for _ in range(options.repeats):
                    drop_from_cache(table)
                    reading = time_reading(table)
                    warm, _ = run_job(options, table, stages)
                    drop_from_cache(table)
                    turns.append((reading, warm, run_job(options, table, stages)[0]))
            reading, warm, cold = (median(turn[i] for turn in turns) for i in range(3))
            slowdown = cold / max(reading, warm)
            yield [storage, stages, f"{rows:,}", f"{reading:.3f}", f"{warm:.3f}", f"{cold:.3f}",
                   f"{slowdown:.2f}×", report.verdict(slowdown <= MOST_COLD_SLOWDOWN)]


def delayed_pass(options: Namespace, storage: str, rows: int, partitions: int, ranks: int) -> Row:
    with written(options, storage, rows, partitions) as table:
        trace = table.with_name("trace.txt")
        variables = {"LD_PRELOAD": str(options.floor.with_name("liblatency.so")),
                     "LATENCY_PATHS": f"{table}/*.h5", "LATENCY_TRACE": str(trace),
                     "LATENCY_MICROSECONDS": str(LATENCY_MICROSECONDS)}
        launcher = (options.mpiexec, "-n", str(ranks)) if ranks > 1 else ()
        seconds, _ = run_job(options, table, launcher=launcher, variables=variables)
        calls = [line.split("\t") for line in trace.read_text().splitlines()]
        size = table_bytes(table)
    counts = Counter(name for _, name, _, _ in calls)
    first_openers = {rank for rank, name, path, _ in calls
                     if name == "open" and path.endswith("-0000.h5")}
    metadata = len(calls) - counts["read"] - counts["advise"]
    return [storage, f"{rows:,}", str(partitions), str(ranks), f"{seconds:.2f}",
            f"{size / counts['read'] / 1e3:,.0f}", f"{counts['read'] / partitions:.1f}",
            f"{metadata / partitions:.1f}", str(len(first_openers))]


def delayed_passes(options: Namespace) -> Iterator[Row]:
    for rows in sizes(options):
        for storage in "float32", "columns", "zstd":
            yield delayed_pass(options, storage, rows, PARTITIONS, 1)
    for ranks in 1, 2, 4:
        yield delayed_pass(options, "columns", sizes(options)[0], MANY_PARTITIONS, ranks)


def tabulate(options: Namespace, measure: Callable[[Namespace], Iterator[Row]], text_columns: int,
             headings: list[str]) -> str:
    rows = []
    for row in measure(options):
        report.progress(" | ".join(row))
        rows.append(row)
    return markdown.table(headings, rows, text_columns)


def run(options: Namespace) -> Iterator[str]:
    yield "## Storage"
    yield (f"Statistics of {COLUMNS} columns in {PARTITIONS} partitions, against h5py's reading "
           "alone. The text is a key that a filter tests, beside one column.")
    yield tabulate(options, storages, 1,
                   ["Storage", "Rows", "shardfit, s", "h5py, s", "Speed", "Target", "Met"])
    yield ("With the files dropped from the page cache, a job should take at most "
           f"{MOST_COLD_SLOWDOWN} times the longer of reading them and of the job in the cache.")
    yield tabulate(options, cold_passes, 2, ["Storage", "Stages", "Rows", "Reading, s",
                                             "In the cache, s", "From disk, s", "Slowdown", "Met"])
    yield f"With {LATENCY_MICROSECONDS / 1000:g} ms added to each call on an input file:"
    yield tabulate(options, delayed_passes, 1,
                   ["Storage", "Rows", "Partitions", "Ranks", "Time, s", "kB for each read",
                    "Reads of a partition", "Other calls on it", "Ranks that open the first"])
