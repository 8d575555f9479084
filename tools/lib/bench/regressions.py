"""Times linear models beside glum, scikit-learn and R's packages. A new workload is a new row here,
a table in regression_tables.py, and a fit in peers/regressions.py or peers/regressions.R."""
import json
import tempfile
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .. import markdown
from ..commands import require
from . import report
from .environments import GLM
from .measure import (FEWEST_ROWS, RESULTS, Measurement, run_peers_python, run_peers_r,
                      time_process, values_of)
from .speed import seconds
from .warming import read_through, warm_memory

IN_R = ("glmnet", "fixest")


@dataclass(frozen=True)
class Regression:
    table: str  # a key of regression_tables.TABLES
    rows: int
    job: str  # what follows the section [input] with its files and the target y
    goal: float

    # How far each one's answer may lie from ours, as a share of the largest value of a dataset.
    peers: Mapping[str, float]
    share: float = 1  # of the rows, for slow peers; their times are scaled up


PATH = "lambda = auto\n[validation]\nfolds = 5"

WORKLOADS = {
    "logistic": Regression("binary-50", 3_000_000, "[linear]\nfamily = binomial", 3,
                           {"glum": 1e-6, "scikit-learn": 1e-6}),
    "claims": Regression("claims", 1_000_000,
                         "offset = log_exposure\nfeatures = bonus, density, region, brand, model\n"
                         "[columns]\nlog_exposure = log(exposure)\n[linear]\nfamily = poisson\n"
                         "terms = spline(age, 5), spline(vehicle_age, 4)", 2, {"glum": 1e-8}),
    "levels": Regression("levels-3000", 2_000_000, "categorical = level*", 2, {"glum": 1e-6}),
    "levels-3": Regression("levels-3000-1000-50", 2_000_000, "categorical = level*", 2,
                           {"glum": 1e-6}),
    "fixed-effects": Regression("levels-200000-1500", 6_000_000,
                                "[linear]\nabsorb = level0, level1\ncluster = level0", 2,
                                {"fixest": 1e-6}),
    "lasso": Regression("real-150", 500_000, f"[linear]\n{PATH}", 30, {"glmnet": 2e-3}, 0.1),
    "logistic-lasso": Regression("binary-150", 500_000, f"[linear]\nfamily = binomial\n{PATH}", 3,
                                 {"glmnet": 2e-3, "glum": 3e-2}, 0.1),
}


@contextmanager
def made(options: Namespace, workload: Regression, share: float) -> Iterator[Path]:
    """A folder with `table`, and for R the same values under `columns`."""
    rows = max(int(workload.rows * options.scale * share), FEWEST_ROWS)
    for_r = share == workload.share and any(peer in IN_R for peer in workload.peers)
    with tempfile.TemporaryDirectory(dir=options.work) as scratch:
        folder = options.work / f"{workload.table}-{rows}" if options.keep else Path(scratch)
        if not (folder / "table").exists():
            run_peers_python(options, 1, "regression_tables", workload.table, str(rows), folder,
                             str(int(for_r)), environment=GLM)
        read_through(*folder.glob("table/*"))
        yield folder


def time_job(options: Namespace, workload: Regression, folder: Path) -> Measurement:
    (folder / RESULTS).unlink(missing_ok=True)
    (folder / "job.ini").write_text(f"[job]\nstages = linear\n[output]\nfile = {RESULTS}\n"
                                    f"[input]\nfiles = table\ntarget = y\n{workload.job}\n")
    warm_memory(folder / "table", holds_table=True)
    return time_process([options.shardfit, "run", "job.ini"], folder, options.threads,
                        {"SHARDFIT_KERNELS": options.kernels[0]})


def time_peer(options: Namespace, name: str, peer: str, folder: Path) -> Measurement:
    """It answers with the first values of some datasets of /linear, which must be ours."""
    workload = WORKLOADS[name]
    warm_memory(folder / "table", holds_table=True)
    if peer in IN_R:
        run_peers_r(options, "peers/regressions.R", name, peer, folder)
    else:
        run_peers_python(options, options.threads, "peers.regressions", name, peer, folder,
                         environment=GLM)
    answer = json.loads((folder / "answer.json").read_text())
    for dataset, values in answer["values"].items():
        pairs = zip(values, values_of(folder / RESULTS, f"/linear/{dataset}"))
        size = max(abs(value) for value in values)
        gap = max(abs(theirs - ours) for theirs, ours in pairs) / size
        require(gap <= workload.peers[peer],
                f"shardfit and {peer} agree on the {dataset} of {name}, but differ by {gap:.2g}")
    return Measurement(answer["seconds"] / workload.share, 0, version=answer["version"])


def compare(options: Namespace, name: str) -> Iterator[list[str]]:
    workload = WORKLOADS[name]
    ours: list[Measurement] = []
    peers: dict[str, list[Measurement]] = {peer: [] for peer in workload.peers}
    with made(options, workload, 1) as whole, made(options, workload, workload.share) as part:
        time_job(options, workload, part)
        for turn in range(max(options.repeats, options.peer_repeats)):
            if turn < options.repeats:
                ours.append(time_job(options, workload, whole))
                report.progress(f"{name}: shardfit: {ours[-1].seconds:.3f} s")
            for peer in peers if turn < options.peer_repeats else ():
                peers[peer].append(time_peer(options, name, peer, part))
                report.progress(f"{name}: {peer}: {peers[peer][-1].seconds:.3f} s")
    for peer, runs in peers.items():
        speed = seconds(runs) / seconds(ours)
        scaled = "" if workload.share == 1 else f", from {workload.share:g} of the rows"
        yield [name, f"{peer} {runs[0].version}{scaled}", f"{seconds(runs):.2f}",
               f"{seconds(ours):.2f}", report.megabytes(ours[0].peak_bytes), f"{speed:.2f}×",
               f"{workload.goal:g}×", report.verdict(speed >= workload.goal)]


def run(options: Namespace) -> Iterator[str]:
    rows = [row for name in options.regressions for row in compare(options, name)]
    yield "## Regressions"
    yield "The peers in Python are timed for reading and fitting, and those in R for fitting alone."
    yield markdown.table(["Workload", "Peer", "Peer, s", "shardfit, s", "shardfit's peak MB",
                          "Speed", "Target", "Met"], rows, 2)
