"""Times the statistics of an AnnData file's sparse matrix beside anndata with SciPy.

The peer finds only the mean, the variance and the number of zeros of each gene.
"""
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from math import isclose
from pathlib import Path

from .. import markdown
from ..commands import require
from . import report
from .asking import ask_module
from .measure import RESULTS, Measurement, time_process, values_of
from .speed import seconds
from .warming import read_through, warm_memory

GOAL = 2
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Matrix:
    cells: int
    genes: int = 30_000
    share: float = 0.05  # of the values that are stored
    form: str = "csr"
    compression: str = ""
    picked: int = 0  # genes, if not all


WORKLOADS = {
    "small": Matrix(3_000),
    "large": Matrix(100_000),
    "large, gzip": Matrix(100_000, compression="gzip"),
    "large, by columns": Matrix(100_000, form="csc"),
    "very sparse": Matrix(1_000_000, share=0.001),
    "5 genes": Matrix(100_000, picked=5),
    "5 genes, by columns": Matrix(100_000, form="csc", picked=5),
}


def compare(options: Namespace, name: str, matrix: Matrix, folder: Path) -> list[str]:
    cells = max(int(matrix.cells * options.scale), 100)
    stored = ask_module(options, "peers.matrices", folder, "make", cells, matrix.genes,
                        matrix.share, matrix.form, matrix.compression)
    read_through(folder / "table/cells.h5ad")
    picked = [f"g{matrix.genes * i // matrix.picked}" for i in range(matrix.picked)]
    (folder / "job.ini").write_text(
        f"[job]\nstages = stats\n[input]\nfiles = table/cells.h5ad\n"
        f"features = {', '.join(picked) or 'g*'}\n[output]\nfile = {RESULTS}\n")
    ours, theirs = [], []
    for turn in range(max(options.repeats, options.peer_repeats)):
        if turn < options.repeats:
            (folder / RESULTS).unlink(missing_ok=True)
            warm_memory(folder / "table", holds_table=False)
            ours.append(time_process([options.shardfit, "run", "job.ini"], folder, options.threads,
                                     {"SHARDFIT_KERNELS": options.kernels[0]}))
        if turn < options.peer_repeats:
            warm_memory(folder / "table", holds_table=True)
            taken, peak, answer = ask_module(options, "peers.matrices", folder, "measure", picked)
            theirs.append(Measurement(taken, peak))
    for figure, values in answer.items():
        own = values_of(folder / RESULTS, f"/stats/{figure}", "q" if figure == "zeros" else "d")
        require(all(isclose(a, b, rel_tol=TOLERANCE) for a, b in zip(own, values, strict=True)),
                f"shardfit and SciPy find the same {figure} in {name}")
    speed = seconds(theirs) / seconds(ours)
    report.progress(f"{name}: shardfit {seconds(ours):.3f} s, SciPy {seconds(theirs):.3f} s")
    return [name, f"{cells:,} × {matrix.genes:,}", f"{stored:,}",
            *(f"{seconds(runs):.3f}" for runs in (theirs, ours)),
            *(report.megabytes(runs[0].peak_bytes) for runs in (theirs, ours)),
            f"{speed:.2f}×", report.verdict(speed >= GOAL)]


def run(options: Namespace) -> Iterator[str]:
    rows = []
    for name, matrix in WORKLOADS.items():
        with tempfile.TemporaryDirectory(dir=options.work) as folder:
            rows.append(compare(options, name, matrix, Path(folder)))
    yield "## Statistics of sparse matrices"
    yield f"The target is {GOAL:g}× anndata with SciPy."
    yield markdown.table(["Matrix", "Cells × genes", "Stored values", "Peer, s", "shardfit, s",
                          "Peer's peak MB", "shardfit's peak MB", "Speed", "Met"], rows, 1)
