"""Times shardfit beside its peers, and prints Markdown.

shardfit is timed as a whole process, from HDF5 files in the page cache to the results file. A peer
is timed for reading the same files with h5py and fitting. The programs take turns.
"""
import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from . import report
from .measure import Measurement, measure_peer, measure_shardfit
from .workloads import WORKLOADS

BUILD = Path(__file__).resolve().parents[2] / "build"
PEER_PACKAGES = ["xgboost", "lightgbm", "scikit-learn", "scikit-learn-intelex", "h5py"]


def parse_options() -> argparse.Namespace:
    def absolute(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)} (default: all)")
    add("--repeats", type=int, default=3, metavar="N", help="runs of each program (default: 3)")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), metavar="N",
        help="threads for each program (default: one for each CPU)")
    add("--scale", type=float, default=1, metavar="FRACTION", help="of each workload's rows")
    add("--peers", type=absolute, default=BUILD / "peers", metavar="PREFIX",
        help="a conda environment with the peers (default: build/peers)")
    add("--install", action="store_true", help="first create it from conda-forge, with micromamba")
    add("--work", type=absolute, default=BUILD / "bench", metavar="DIR",
        help="holds a table while it is in use (default: build/bench)")
    add("--shardfit", type=absolute, default=BUILD / "shardfit", metavar="PATH",
        help="default: build/shardfit")
    options = parser.parse_args()

    for name in options.workloads:
        if name not in WORKLOADS:
            parser.error(f"there is no workload '{name}'; choose from {', '.join(WORKLOADS)}")
    if min(options.repeats, options.threads, options.scale) <= 0:
        parser.error("--repeats, --threads and --scale must be above 0")
    if not options.install and not (options.peers / "bin/python").exists():
        parser.error(f"there are no peers in {options.peers}; add --install, or use --peers")
    return options


def compare(name: str, table: Path, options: argparse.Namespace) -> str:
    workload = WORKLOADS[name]
    rows = round(workload.rows * options.scale)
    subprocess.run([options.shardfit, "generate", "-o", table, "--rows", str(rows), "--columns",
                    str(workload.columns), "--partitions", "4", *workload.generate],
                   stdout=sys.stderr, check=True)
    os.sync()  # or the first runs would compete with the table's write-back

    programs = {"shardfit": partial(measure_shardfit, options.shardfit)}
    for peer in workload.peers:
        programs[peer] = partial(measure_peer, options.peers / "bin/python", peer)
    runs: dict[str, list[Measurement]] = {program: [] for program in programs}
    for _ in range(options.repeats):
        for program, measure in programs.items():
            runs[program].append(measure(name, table, options.threads))
            print(f"{name}: {program}: {runs[program][-1].seconds:.3f} s", file=sys.stderr)
    return report.table(name, workload, rows, runs)


def main() -> None:
    options = parse_options()
    try:
        if options.install:
            subprocess.run(["micromamba", "create", "--yes", "--prefix", options.peers,
                            "--override-channels", "--channel", "conda-forge", *PEER_PACKAGES],
                           stdout=sys.stderr, check=True)
        options.work.mkdir(parents=True, exist_ok=True)
        print(report.hardware(options.threads, options.repeats), flush=True)
        for name in options.workloads or WORKLOADS:
            with tempfile.TemporaryDirectory(dir=options.work) as folder:
                print("\n" + compare(name, Path(folder) / "table", options), flush=True)
    except subprocess.CalledProcessError as error:
        sys.exit(f"{(error.stderr or b'').decode()}bench: {error.cmd[0]} ended with status "
                 f"{error.returncode}")
    except OSError as error:
        sys.exit(f"bench: {error}")
