"""Times `import` beside programs that read the same CSV files and store them as Arrow files.

shardfit also brings its files to the disk, which the peers are not asked to do.
"""
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import markdown
from ..commands import require
from . import report
from .asking import ask_module
from .measure import Measurement, time_process
from .speed import seconds
from .warming import read_through, table_bytes, warm_memory

GOAL = 1.5
PEERS = ("Polars", "Polars, streaming", "Arrow")


@dataclass(frozen=True)
class Text:
    kind: str  # a key of peers.imports.TABLES
    rows: int
    files: int = 1


WORKLOADS = {
    "numbers": Text("numbers", 1_000_000),
    "prices": Text("prices", 3_000_000),
    "text": Text("text", 4_000_000),
    "comments": Text("comments", 3_000_000),
    "flights": Text("flights", 4_000_000),
    "flights, small": Text("flights", 336_776),
    "flights, 64 files": Text("flights", 4_000_000, 64),
}


def ask(options: Namespace, folder: Path, function: str, *arguments: str | int) -> Any:
    return ask_module(options, "peers.imports", folder, function, *arguments)


def compare(options: Namespace, name: str, text: Text, folder: Path) -> list[str]:
    rows = max(int(text.rows * options.scale), text.files)
    ask(options, folder, "make", text.kind, rows, text.files)
    files = sorted((folder / "csv").iterdir())
    read_through(*files)
    runs: dict[str, list[Measurement]] = {program: [] for program in ("shardfit", *PEERS)}
    for turn in range(max(options.repeats, options.peer_repeats)):
        if turn < options.repeats:
            shutil.rmtree(folder / "table", ignore_errors=True)
            warm_memory(folder / "csv", holds_table=True)
            runs["shardfit"].append(
                time_process([options.shardfit, "import", *files, "-o", "table"], folder,
                             options.threads, {"SHARDFIT_KERNELS": options.kernels[0]}))
        for peer in PEERS if turn < options.peer_repeats else ():
            warm_memory(folder / "csv", holds_table=True)
            runs[peer].append(Measurement(*ask(options, folder, "measure", peer)))
    report.progress(f"{name}: " + ", ".join(f"{program} {seconds(times):.3f} s"
                                            for program, times in runs.items()))
    differing = ask(options, folder, "compare")
    require(not differing, f"shardfit and Arrow read the same values in {differing} of {name}")
    fastest = min(PEERS, key=lambda peer: seconds(runs[peer]))
    speed = seconds(runs[fastest]) / seconds(runs["shardfit"])
    return [name, fastest, f"{rows:,}", report.megabytes(table_bytes(folder / "csv")),
            *(f"{seconds(runs[program]):.3f}" for program in (fastest, "shardfit")),
            *(report.megabytes(runs[program][0].peak_bytes) for program in (fastest, "shardfit")),
            f"{speed:.2f}×", report.verdict(speed >= GOAL)]


def run(options: Namespace) -> Iterator[str]:
    rows = []
    for name, text in WORKLOADS.items():
        with tempfile.TemporaryDirectory(dir=options.work) as folder:
            rows.append(compare(options, name, text, Path(folder)))
    yield "## Importing CSV files"
    yield f"The target is {GOAL:g}× the fastest of these: {'; '.join(PEERS)}."
    yield markdown.table(["Table", "Fastest peer", "Rows", "MB of text", "Peer, s", "shardfit, s",
                          "Peer's peak MB", "shardfit's peak MB", "Speed", "Met"], rows, 2)
