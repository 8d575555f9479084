"""Small jobs on synthetic tables, and what their results say of their traffic."""
import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..commands import output_of, require

FEATURES = 4  # so that most layouts have more ranks than features
JOB = """[job]
stages = stats, quantiles, linear, trees
[input]
target = y
[trees]
bins = 256
"""
# GNU time starts the rank itself, so the peak is the rank's own, to its very end.
NOTE_PEAK = ["sh", "-c", 'exec time --format=%M --output="peak-$PMI_RANK" "$@"', "sh"]


@dataclass(frozen=True)
class Phase:
    collectives: int
    batches: int
    bytes: int


@dataclass(frozen=True)
class Run:
    results: Path
    phases: dict[str, Phase]
    rank_bytes: list[int]
    peak_kib: list[int]  # of each rank

    @property
    def rounds(self) -> Phase:
        return self.phases["rounds: trees"]


@dataclass(frozen=True)
class Runner:
    shardfit: Path
    mpiexec: str
    folder: Path
    patience: float = 120  # seconds for a command
    features: int = FEATURES
    table_options: tuple[str, ...] = ()  # for `shardfit generate`

    def call(self, *command: str | Path) -> str:
        return output_of(*command, cwd=self.folder, timeout=self.patience,
                         env={**os.environ, "OMP_NUM_THREADS": "1"})

    def table(self, rows: int) -> str:
        name = f"table-{rows}"
        if not (self.folder / name).exists():
            self.call(self.shardfit, "generate", "-o", name, "--rows", str(rows), "--columns",
                      str(self.features), "--partitions", "4", "--type", "float32",
                      *self.table_options)
        return name

    def run(self, ranks: int, rows: int, depth: int, rounds: int, *settings: str,
            wrappers: Sequence[Sequence[str]] = ()) -> Run:
        """`wrappers` has, for each rank, a command to start it under."""
        results = self.folder / f"results-{len(list(self.folder.glob('results-*.h5')))}.h5"
        (self.folder / "job.ini").write_text(JOB)
        job = [*NOTE_PEAK, str(self.shardfit), "run", "job.ini"]
        for setting in (f"input.files={self.table(rows)}", f"output.file={results.name}",
                        f"trees.max_depth={depth}", f"trees.rounds={rounds}", *settings):
            job += ["--set", setting]
        launch = [word for wrapper in wrappers for word in (":", "-n", "1", *wrapper, *job)][1:]
        self.call(self.mpiexec, *(launch or ["-n", str(ranks), *job]))

        run = json.loads(self.call(self.shardfit, "show", "--json", results))["run"]
        columns = (run["phases"][key] for key in ("names", "collectives", "batches", "bytes"))
        return Run(results, {name: Phase(*counts) for name, *counts in zip(*columns)},
                   run["rank_bytes"],
                   [int((self.folder / f"peak-{rank}").read_text()) for rank in range(ranks)])

    def require_same_results(self, one: Run, other: Run) -> None:
        """h5diff passes over datasets that it cannot compare, but says so."""
        done = subprocess.run(["h5diff", "--exclude-path", "/run", one.results, other.results],
                              capture_output=True, text=True)
        require(done.returncode == 0 and not done.stdout,
                f"{len(one.rank_bytes)} and {len(other.rank_bytes)} ranks give the same results:\n"
                f"{done.stdout}{done.stderr}")
