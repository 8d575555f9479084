"""Measures shardfit beside its peers, and prints Markdown.

shardfit is timed as a whole process, from HDF5 files in the page cache to the results file. A peer
is timed for reading the same files with h5py and fitting; DuckDB and Polars read uncompressed
Parquet instead. The programs take turns.
"""
import argparse
import os
from collections.abc import Iterator

from ..commands import BUILD, TOOLS, absolute, add_program_options, reporting_failures
from . import (accuracy, baselines, cubes, environments, groups, histograms, imports, matrices,
               presets, regressions, report, resources, sampling, speed, storage, sweep, tuning)
from .floors import kernel_sets
from .peers import PEERS_OF_TASK, library_of
from .workloads import SHAPES, WORKLOADS, Synthetic, Workload

PEER_PACKAGES = ["xgboost", "lightgbm", "scikit-learn", "scikit-learn-intelex", "h5py",
                 "python-duckdb", "polars", "pyarrow", "xarray", "netcdf4", "hdf5plugin",
                 "boost-histogram", "anndata", "optuna", "catboost"]
PEER_LIBRARIES = sorted({library_of(peer) for peers in PEERS_OF_TASK.values() for peer in peers})

TIMED_GROUPS = {"workloads": WORKLOADS, "shapes": SHAPES}
OTHER_GROUPS = {"resources": resources.run, "accuracy": accuracy.run, "imports": imports.run,
                "cubes": cubes.run, "groups": groups.run, "regressions": regressions.run,
                "storage": storage.run, "histograms": histograms.run, "matrices": matrices.run,
                "folds": tuning.run_folds, "search": tuning.run_searches,
                "presets": presets.run, "sampling": sampling.run, "sweep": sweep.run}
NAMES = [*TIMED_GROUPS, *OTHER_GROUPS, *WORKLOADS, *SHAPES, *regressions.WORKLOADS]


def make_parser() -> argparse.ArgumentParser:
    def items(text: str) -> list[str]:
        return [] if text == "none" else text.split(",")

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=["workloads"], metavar="NAME",
        help=f"a group: workloads (the default), shapes, {', '.join(OTHER_GROUPS)}; "
             f"one workload: {', '.join([*WORKLOADS, *regressions.WORKLOADS])}; "
             f"or one shape: {', '.join(SHAPES)}")
    add("--repeats", type=int, default=3, metavar="N", help="timed runs of shardfit (default: 3)")
    add("--peer-repeats", type=int, metavar="N", help="and of each peer (default: as many)")
    add("--against", type=items, default=PEER_LIBRARIES, metavar="PEERS",
        help=f"the peers to time, or none (default: {','.join(PEER_LIBRARIES)})")
    add("--baseline", type=absolute, action="append", default=[], metavar="PATH",
        help="another build of shardfit, to time in place of the peers; may be repeated")
    add("--kernels", type=items, metavar="SETS",
        help="shardfit's kernel sets to time (default: all above portable that this CPU runs)")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), metavar="N",
        help="for each program, except under resources (default: one for each CPU)")
    add("--scale", type=float, default=1, metavar="FRACTION", help="of a generated table's rows")
    add("--data", type=absolute, metavar="DIR",
        default=os.environ.get("SHARDFIT_TEST_DATA", TOOLS.parents[1] / "shared/data"),
        help="public data, with CSV under tables/ (default: $SHARDFIT_TEST_DATA or ../shared/data)")
    add("--peers", type=absolute, default=BUILD / "peers", metavar="PREFIX",
        help="a conda environment with the peers; glum's and R's lie beside it, "
             "as glm and r (default: build/peers)")
    add("--install", action="store_true", help="first make them from conda-forge, with micromamba")
    add("--work", type=absolute, default=BUILD / "bench", metavar="DIR",
        help="holds a table while it is in use (default: build/bench)")
    add("--keep", action="store_true",
        help="leave the tables there, and use those that an earlier run has left")
    add("--floor", type=absolute, default=BUILD / "floor", metavar="PATH",
        help="the program that measures the hardware (default: build/floor)")
    add_program_options(parser)
    return parser


def chosen_in(group: str, options: argparse.Namespace) -> dict[str, Workload]:
    return {name: workload for name, workload in TIMED_GROUPS[group].items()
            if name in options.names or group in options.names}


def parse_options() -> argparse.Namespace:
    parser = make_parser()
    options = parser.parse_args()

    def check(kind: str, chosen: list[str], known: list[str]) -> None:
        for name in chosen:
            if name not in known:
                parser.error(f"there is no {kind} {name!r}; choose from {', '.join(known)}")

    check("group or workload", options.names, NAMES)
    options.regressions = [name for name in regressions.WORKLOADS
                           if {name, "regressions"} & set(options.names)]
    if options.regressions:
        options.names = [*options.names, "regressions"]
    check("peer", options.against, PEER_LIBRARIES)
    if options.baseline:
        options.against = []
        if set(options.names) & set(OTHER_GROUPS):
            parser.error("--baseline is for workloads and shapes only")
    if options.peer_repeats is None:
        options.peer_repeats = options.repeats
    if min(options.repeats, options.peer_repeats, options.threads, options.scale) <= 0:
        parser.error("--repeats, --peer-repeats, --threads and --scale must be above 0")
    # The peers' Python also rewrites some tables.
    rewrites = any(isinstance(workload.table, Synthetic) and workload.table.variant
                   for group in TIMED_GROUPS for workload in chosen_in(group, options).values())
    needs_peers = options.against or rewrites or set(options.names) & set(OTHER_GROUPS)
    if needs_peers and not options.install and not (options.peers / "bin/python").exists():
        parser.error(f"there are no peers in {options.peers}; add --install, or use --peers")
    runnable = kernel_sets(options)
    options.kernels = options.kernels or runnable[:-1] or runnable
    check("kernel set on this CPU called", options.kernels, runnable)
    return options


def paragraphs(options: argparse.Namespace) -> Iterator[str]:
    scale = "" if options.scale == 1 else f" Generated tables at {options.scale:g} of their rows."
    yield f"{report.hardware()} Threads: {options.threads}.{scale}"
    compare = baselines.run if options.baseline else speed.run
    for group in TIMED_GROUPS:
        if chosen := chosen_in(group, options):
            yield from compare(options, group.capitalize(), chosen)
    for group, run in OTHER_GROUPS.items():
        if group in options.names:
            yield from run(options)


def main() -> None:
    with reporting_failures("bench"):
        options = parse_options()
        if options.install:
            environments.install(options, PEER_PACKAGES)
        options.work.mkdir(parents=True, exist_ok=True)
        for paragraph in paragraphs(options):
            print(paragraph, end="\n\n", flush=True)
