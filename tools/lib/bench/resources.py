"""Memory, scaling, the cost of checkpoints and of compression, each beside its target."""
import os
import re
from argparse import Namespace
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from statistics import median
from subprocess import CalledProcessError

from .. import markdown
from . import report
from .measure import (Command, Measurement, Request, ask_peer, job, made, scaled_rows,
                      time_process)
from .speed import seconds
from .warming import table_bytes, warm_memory
from .workloads import LONG, NARROW, TALL, WORKLOADS, Synthetic, Workload, trees

BYTES_A_CELL, BYTES_A_ROW, TREE_BASE_BYTES = 2.2, 40, 200e6
HISTOGRAM_BUDGET = 256 << 20  # as in lib/trees/grow/grower.c
FLAT_BYTES = 300_000_000
ENFORCED_BYTES = 600_000_000  # of address space for data, of which OpenBLAS and MPI reserve half
LEAST_SPEEDUP, MOST_SLOWDOWN, LEAST_GZIP_SPEED = 1.75, 11.5, 2
CHECKPOINT_SECONDS, MOST_CHECKPOINT_SHARE = 10, 0.02

TREES = replace(WORKLOADS["trees"], settings=trees("logistic", 8, rounds=40))
PASSES = [WORKLOADS[name] for name in ("linear", "quantiles", "stats")]
WIDE = Synthetic(100_000, 1023, "float32")  # 1,024 columns with the target
COMPRESSED = Synthetic(4_000_000, 32, "float32", variant="gzip")

Row = list[str]


def row(what: str, workload: Workload, measured: str, target: str, met: bool) -> Row:
    cells = [what, workload.task, measured, target, report.verdict(met)]
    report.progress(" | ".join(cells))
    return cells


def shape(options: Namespace, table: Synthetic) -> str:
    return f"{scaled_rows(options, table):,} × {table.columns:,}"


def run_job(options: Namespace, workload: Workload, table: Path, threads: int,
            launcher: Command = (), variables: Mapping[str, str] = {}) -> Measurement:
    with job(workload, table) as folder:
        if workload.task == "trees":  # the one stage whose memory grows with the rows
            warm_memory(table, holds_table=False)
        return time_process([*launcher, options.shardfit, "run", "job.ini"], folder, threads,
                            {"SHARDFIT_KERNELS": options.kernels[0], **variables})


def tree_memory(options: Namespace, large: Measurement, small: Measurement, rows: int,
                small_rows: int) -> Iterator[Row]:
    allowed = rows * (BYTES_A_CELL * TALL.columns + BYTES_A_ROW) + TREE_BASE_BYTES
    yield row(f"Peak memory, {shape(options, TALL)}", TREES,
              f"{report.megabytes(large.peak_bytes)} MB",
              f"≤ {report.megabytes(allowed)} MB + {report.megabytes(HISTOGRAM_BUDGET)} MB of "
              "histograms", large.peak_bytes <= allowed + HISTOGRAM_BUDGET)
    slope = (large.peak_bytes - small.peak_bytes) / (rows - small_rows)
    per_cell = (slope - BYTES_A_ROW) / TALL.columns
    yield row(f"Bytes for each further cell, beyond {BYTES_A_ROW} a row", TREES, f"{per_cell:.2f}",
              f"≤ {BYTES_A_CELL}", per_cell <= BYTES_A_CELL)


def flat_memory(options: Namespace, workload: Workload, table: Path, small: Measurement) -> Row:
    """The job is told its allowance as Slurm would tell it, and its peak must keep within that.
    The system also refuses it more than a part of the table's size."""
    what = (f"Peak memory on a table of {report.megabytes(table_bytes(table))} MB under a limit of "
            f"{report.megabytes(ENFORCED_BYTES)} MB, and on a tenth of it")
    target = f"≤ {report.megabytes(FLAT_BYTES)} MB"
    try:
        peak = run_job(options, workload, table, 2, ("prlimit", f"--data={ENFORCED_BYTES}"),
                       {"SLURM_MEM_PER_NODE": str(FLAT_BYTES >> 20)}).peak_bytes
    except CalledProcessError as failure:
        if not (need := re.search(r"the job needs about \S+ \S+", failure.stderr)):
            raise
        return row(what, workload, f"refused: {need[0]}", target, False)
    peaks = f"{report.megabytes(peak)} and {report.megabytes(small.peak_bytes)} MB"
    return row(what, workload, peaks, target, peak <= FLAT_BYTES)


def scaling(options: Namespace, workloads: list[Workload], size: Synthetic) -> Iterator[Row]:
    rows = scaled_rows(options, size)
    unscaled = Namespace(**{**vars(options), "scale": 1})
    tenth = replace(size, rows=rows // 10)
    small_rows = scaled_rows(unscaled, tenth)
    with made(options, size) as table, made(unscaled, tenth) as small_table:
        layouts: list[tuple[Path, int, Command]] = [
            (table, 1, ()), (table, 2, ()), (table, 1, (options.mpiexec, "-n", "2")),
            (small_table, 2, ())]
        for workload in workloads:
            one, threads, ranks, small = zip(*(
                [run_job(options, workload, *layout) for layout in layouts]
                for _ in range(options.repeats)))
            for layout, runs in (("threads", threads), ("ranks", ranks)):
                speedup = seconds(one) / seconds(runs)
                yield row(f"Two {layout} against one, {shape(options, size)}", workload,
                          f"{speedup:.2f}× ({seconds(one):.2f} to {seconds(runs):.2f} s)",
                          f"≥ {LEAST_SPEEDUP}×", speedup >= LEAST_SPEEDUP)
            if rows < 10 * small_rows:
                yield ["Ten times the rows, and memory", workload.task, "skipped: raise `--scale`"]
                continue
            slowdown = seconds(threads) / seconds(small)
            yield row("Time for ten times the rows", workload,
                      f"{slowdown:.1f}× ({seconds(small):.2f} to {seconds(threads):.2f} s)",
                      f"≤ {MOST_SLOWDOWN}×", slowdown <= MOST_SLOWDOWN)
            if workload.task == "trees":
                yield from tree_memory(options, threads[0], small[0], rows, small_rows)
            else:
                yield flat_memory(options, workload, table, small[0])


def run_with_checkpoints(options: Namespace, workload: Workload, table: Path) -> tuple[float, int]:
    """Takes one at every safe point. Returns the seconds, and the highest number seen on one."""
    with job(workload, table, checkpoint={"interval": 0, "directory": "saved"}) as folder, \
            ThreadPoolExecutor() as pool:
        running = pool.submit(time_process, [options.shardfit, "run", "job.ini"], folder, 2,
                              {"SHARDFIT_KERNELS": options.kernels[0]})
        numbers = {0}
        while wait([running], timeout=0.02).not_done:
            for _, _, names in os.walk(folder / "saved"):  # which the job makes and removes
                numbers |= {int(name.removeprefix("checkpoint-").partition(".")[0])
                            for name in names if name.startswith("checkpoint-")}
        return running.result().seconds, max(numbers)


def checkpoints(options: Namespace, workloads: list[Workload], size: Synthetic) -> Iterator[Row]:
    """A few checkpoints would be lost in the noise of a run, so the cost of one comes from many."""
    what = f"A checkpoint every {CHECKPOINT_SECONDS} s, {shape(options, size)}"
    with made(options, size) as table:
        for workload in workloads:
            costs = []
            for _ in range(options.repeats):
                plain = run_job(options, workload, table, 2).seconds
                with_them, count = run_with_checkpoints(options, workload, table)
                costs += [(with_them - plain) / count] if count else []
            if not costs or median(costs) <= 0:
                yield [what, workload.task, "lost in the noise: raise `--repeats` or `--scale`"]
                continue
            share = median(costs) / CHECKPOINT_SECONDS
            yield row(what, workload, f"{share:.2%} ({1000 * median(costs):.0f} ms each)",
                      f"< {MOST_CHECKPOINT_SHARE:.0%}", share < MOST_CHECKPOINT_SHARE)


def compression(options: Namespace) -> Row:
    workload = replace(WORKLOADS["stats"], table=COMPRESSED)
    with made(options, COMPRESSED) as table:
        ours, theirs = map(seconds, zip(*(
            (run_job(options, workload, table, 2),
             ask_peer(options, Request("measure", "h5py", workload, table, 2)))
            for _ in range(options.repeats))))
    return row(f"Speed on gzip against h5py's reading alone, {shape(options, COMPRESSED)}",
               workload, f"{theirs / ours:.2f}× ({ours:.2f} against {theirs:.2f} s)",
               f"≥ {LEAST_GZIP_SPEED}×", theirs / ours >= LEAST_GZIP_SPEED)


def run(options: Namespace) -> Iterator[str]:
    rows = [*scaling(options, [TREES], TALL),
            *scaling(options, [WORKLOADS["linear"], WORKLOADS["quantiles"]], NARROW),
            *scaling(options, [WORKLOADS["stats"]], LONG),
            *checkpoints(options, [WORKLOADS["trees"]], replace(TALL, rows=100_000)),
            *checkpoints(options, PASSES, WIDE),
            compression(options)]
    yield "## Resources"
    yield (f"On two threads unless stated, with the {options.kernels[0]} kernels. Runs behind each "
           f"median: {options.repeats}. Scaling and memory of trees are for "
           f"{TREES.settings['rounds']} rounds.")
    yield markdown.table(["Resource", "Stage", "Measured", "Target", "Met"], rows, 2)
