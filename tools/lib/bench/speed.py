"""Times shardfit beside its peers, and beside the hardware's floor."""
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isclose
from pathlib import Path
from statistics import median

from .. import markdown
from ..commands import output_of, require
from . import report, scores
from .floors import Floor, floors_of
from .measure import (EXPORTED, PREDICTIONS, RESULTS, Measurement, Request, ask_peer, is_absent,
                      made, scaled_rows, time_shardfit, values_of)
from .peers import PEERS_OF_TASK, library_of
from .workloads import Matrix, Workload

Runs = dict[str, list[Measurement]]

TOLERANCE = 1e-9  # between the statistics of two programs, as a share of their size


@dataclass(frozen=True)
class Comparison:
    size: tuple[int, int]  # rows and features
    ours: Runs  # for each kernel set
    peers: Runs
    floors: list[Floor]

    def fastest_peer(self) -> str:
        return min(self.peers, key=lambda peer: seconds(self.peers[peer]))

    def speed(self, runs: Sequence[Measurement]) -> float:
        return seconds(self.peers[self.fastest_peer()]) / seconds(runs)


def seconds(runs: Sequence[Measurement]) -> float:
    return median(run.seconds for run in runs)


def run_shardfit(options: Namespace, workload: Workload, table: Path, kernels: str) -> Measurement:
    results = table.with_name(RESULTS)
    run = time_shardfit(options, options.shardfit, workload, table, kernels, results)
    if workload.task == "predict":
        score = scores.of_predictions(workload, table, table.with_name(PREDICTIONS))
    else:
        score = scores.of_results(workload, results)
    return replace(run, score=score, version=output_of(options.shardfit, "--version").split()[-1],
                   statistics=scores.statistics_of(results) if workload.columns else ())


def require_agreement(programs: Runs) -> None:
    first = next(iter(programs))
    reference = programs[first][0]
    for program, runs in programs.items():
        for run in runs:
            pairs = zip(run.statistics, reference.statistics, strict=True)
            require(all(isclose(own, other, rel_tol=TOLERANCE) for own, other in pairs),
                    f"{program} finds the statistics that {first} finds:\n"
                    f"{run.statistics}\n{reference.statistics}")


def size_of(options: Namespace, workload: Workload, results: Path) -> tuple[int, int]:
    if isinstance(workload.table, Matrix):
        return scaled_rows(options, workload.table), workload.table.columns
    return (next(values_of(results, "/rows/training", "q")),
            len(list(values_of(results, "/trees/importance/gain"))))


def compare(options: Namespace, name: str, workload: Workload) -> Comparison:
    ours: Runs = {kernels: [] for kernels in options.kernels}
    peers: Runs = {peer: [] for peer in PEERS_OF_TASK[workload.task]
                   if library_of(peer) in options.against and peer not in workload.without}
    with made(options, workload.table) as table:
        if workload.task == "predict":
            run_shardfit(options, replace(workload, task="trees"), table, options.kernels[0])
            table.with_name(EXPORTED).unlink(missing_ok=True)
            output_of(options.shardfit, "export", RESULTS, "-o", EXPORTED, cwd=table.parent)
        for peer in peers if workload.task in ("predict", "expressions") else ():
            ask_peer(options, Request("prepare", peer, workload, table, options.threads))
        for turn in range(max(options.repeats, options.peer_repeats)):
            for kernels in ours if turn < options.repeats else ():
                ours[kernels].append(run_shardfit(options, workload, table, kernels))
                report.progress(f"{name}: shardfit, {kernels}: {ours[kernels][-1].seconds:.3f} s")
            for peer in peers if turn < options.peer_repeats else ():
                peers[peer].append(
                    ask_peer(options, Request("measure", peer, workload, table, options.threads)))
                report.progress(f"{name}: {peer}: {peers[peer][-1].seconds:.3f} s")
        require_agreement({**ours, **peers})
        results = table.with_name(RESULTS)
        size = size_of(options, workload, results)
        return Comparison(size, ours, peers, floors_of(options, workload, table, results, *size))


def summary_row(name: str, workload: Workload, result: Comparison) -> list[str]:
    floor = max(result.floors, key=lambda floor: floor.seconds)
    peer, peer_seconds, speeds, met = "", "", [""] * len(result.ours), ""
    if result.peers:
        peer = result.fastest_peer()
        peer_seconds = f"{seconds(result.peers[peer]):.2f}"
        speeds = [f"{result.speed(runs):.2f}×" for runs in result.ours.values()]
        met = ", ".join(report.verdict(result.speed(runs) >= workload.goal)
                        for runs in result.ours.values())
    return [name, "{:,} × {:,}".format(*result.size), peer, peer_seconds,
            *(f"{seconds(runs):.2f}" for runs in result.ours.values()),
            f"{floor.seconds:.2f} ({floor.name})", *speeds, f"{workload.goal:g}×", met]


def details(name: str, workload: Workload, result: Comparison) -> Iterator[str]:
    programs = {**{f"shardfit, {kernels}": runs for kernels, runs in result.ours.items()},
                **result.peers}
    rows = []
    for program, runs in programs.items():
        times = [run.seconds for run in runs]
        reading = [run.reading_seconds for run in runs if run.reading_seconds is not None]
        rows.append([program, runs[0].version, f"{seconds(runs):.3f}",
                     f"{min(times):.3f} to {max(times):.3f}" if len(runs) > 1 else "",
                     f"{median(reading):.3f}" if reading else "",
                     report.megabytes(max(run.peak_bytes for run in runs)),
                     f"{median(run.score for run in runs):.7g}",
                     f"{result.speed(runs):.2f}×" if result.peers else ""])
    yield "### {}: {:,} × {:,}".format(name, *result.size)
    yield markdown.table(["Program", "Version", "Seconds", "Range", "Of which reading", "Peak MB",
                          workload.metric[0].upper() + workload.metric[1:], "Speed"], rows, 2)
    yield "Floors: " + "; ".join(f"{floor.name} {floor.seconds:.3f} s ({floor.basis})"
                                 for floor in result.floors) + "."


def run(options: Namespace, title: str, workloads: Mapping[str, Workload]) -> Iterator[str]:
    results = {name: compare(options, name, workload) for name, workload in workloads.items()
               if not is_absent(options, workload.table)}
    yield f"## {title}"
    yield (f"Speed is against the fastest peer. Runs behind each median: {options.repeats} of "
           f"shardfit, {options.peer_repeats} of a peer. Losses are on the training rows.")
    yield markdown.table(
        ["Workload", "Rows × features", "Fastest peer", "Peer, s",
         *(f"shardfit {kernels}, s" for kernels in options.kernels), "Floor, s",
         *(f"Speed, {kernels}" for kernels in options.kernels), "Target", "Met"],
        (summary_row(name, workload, results[name]) if name in results else [name, report.SKIPPED]
         for name, workload in workloads.items()), text_columns=3)
    for name, result in results.items():
        yield from details(name, workloads[name], result)
