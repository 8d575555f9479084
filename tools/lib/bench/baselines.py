"""Times shardfit beside other builds of itself, to see whether a change has slowed it."""
import subprocess
from argparse import Namespace
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from statistics import median

from .. import markdown
from . import report
from .measure import Measurement, is_absent, made, time_shardfit
from .speed import seconds
from .workloads import Workload

REFUSED = 2  # shardfit's status for a job that it does not know


def take_turns(options: Namespace, name: str, workload: Workload) -> list[list[Measurement]]:
    """The runs of shardfit, and then those of each baseline. One that refuses the job has none."""
    programs: list[Path] = [options.shardfit, *options.baseline]
    runs: dict[int, list[Measurement]] = {index: [] for index in range(len(programs))}

    def time_once(index: int, table: Path, timed: Workload) -> Measurement:
        results = table.with_name(f"results-{index}.h5")  # builds may differ in their format
        return time_shardfit(options, programs[index], timed, table, options.kernels[0], results)

    with made(options, workload.table) as table:
        for turn in range(options.repeats):
            for index in sorted(runs, reverse=turn % 2 == 1):  # so that a drift favours none
                try:
                    if workload.task == "predict" and turn == 0:
                        time_once(index, table, replace(workload, task="trees"))
                    runs[index].append(time_once(index, table, workload))
                    report.progress(f"{name}: {programs[index]}: {runs[index][-1].seconds:.3f} s")
                except subprocess.CalledProcessError as error:
                    if index == 0 or error.returncode != REFUSED:
                        raise
                    report.progress(error.stderr)
                    del runs[index]
    return [runs.get(index, []) for index in range(len(programs))]


def row_of(name: str, baseline: Path, ours: list[Measurement],
           theirs: list[Measurement]) -> list[str]:
    if not theirs:
        return [name, str(baseline), f"{seconds(ours):.2f}", "refuses the job"]
    speeds = [old.seconds / new.seconds for new, old in zip(ours, theirs)]
    cpu_speed = median(old.cpu_seconds / new.cpu_seconds for new, old in zip(ours, theirs))
    peaks = (report.megabytes(max(run.peak_bytes for run in runs)) for runs in (ours, theirs))
    return [name, str(baseline), f"{seconds(ours):.2f}", f"{seconds(theirs):.2f}",
            f"{median(speeds):.2f}×", f"{min(speeds):.2f} to {max(speeds):.2f}",
            f"{cpu_speed:.2f}×", *peaks]


def run(options: Namespace, title: str, workloads: Mapping[str, Workload]) -> Iterator[str]:
    rows = []
    for name, workload in workloads.items():
        if is_absent(options, workload.table):
            rows.append([name, report.SKIPPED])
            continue
        ours, *others = take_turns(options, name, workload)
        rows += [row_of(name, baseline, ours, theirs)
                 for baseline, theirs in zip(options.baseline, others)]
    yield f"## {title}"
    yield (f"Speed is the baseline's time over shardfit's, as the median of {options.repeats} "
           f"turns with the {options.kernels[0]} kernels.")
    yield markdown.table(["Workload", "Baseline", "shardfit, s", "Baseline, s", "Speed", "Range",
                          "Speed in CPU time", "Peak MB", "Baseline's peak MB"], rows, 2)
