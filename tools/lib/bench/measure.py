"""Makes tables, and runs shardfit or a peer on one."""
import os
import pickle
import subprocess
import tempfile
import time
from argparse import Namespace
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

from ..commands import TOOLS, output_of
from .environments import MAIN, R, prefix_of
from .warming import read_through, warm_memory
from .workloads import (FASHION_FOLDER, FashionMnist, Matrix, Public, Settings, Synthetic,
                        Workload)

HELD_OUT = 0.2  # of the rows, where accuracy is compared
PARTITIONS = 4
FEWEST_ROWS = 4096  # at any scale, so that the widest linear model has one solution
RESULTS, PREDICTIONS, EXPORTED = "results.h5", "predictions.h5", "model.json"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int  # of the largest process
    score: float = 0
    version: str = ""
    reading_seconds: float | None = None  # a part of `seconds`, where it can be told apart
    cpu_seconds: float = 0  # of shardfit
    statistics: tuple[float, ...] = ()  # of derived columns


@dataclass(frozen=True)
class Request:
    action: str  # a method of peers.process.Peer
    peer: str
    workload: Workload
    table: Path
    threads: int
    seeds: Sequence[int] = ()


def variables_of_peers(threads: int) -> dict[str, str]:
    environment = dict(os.environ)
    # Set for the sake of old OpenBLAS builds, these hold the peers' newer one to slower kernels.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        environment.pop(variable, None)
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS",
                     "POLARS_MAX_THREADS"):
        environment[variable] = str(threads)
    return environment


def run_peers_python(options: Namespace, threads: int, module: str, *arguments: str | Path,
                     environment: str = MAIN) -> None:
    output_of(prefix_of(options, environment) / "bin/python", "-m", f"{__package__}.{module}",
              *arguments, cwd=TOOLS, env=variables_of_peers(threads))


def run_peers_r(options: Namespace, script: str, *arguments: str | Path) -> None:
    output_of(prefix_of(options, R) / "bin/Rscript", Path(__file__).parent / script, *arguments,
              env=variables_of_peers(options.threads))


def ask_peer(options: Namespace, request: Request) -> Any:
    file = request.table.with_name("request.pickle")
    file.write_bytes(pickle.dumps(request))
    run_peers_python(options, request.threads, "peers.process", file)
    return pickle.loads(file.read_bytes())


def is_absent(options: Namespace, table: Matrix | Public) -> bool:
    if isinstance(table, FashionMnist):
        return not FASHION_FOLDER.exists()
    return isinstance(table, Public) and not (options.data / "tables" / table.file).exists()


def scaled_rows(options: Namespace, table: Matrix) -> int:
    return max(int(table.rows * options.scale), FEWEST_ROWS)


def make(options: Namespace, table: Matrix | Public, folder: Path) -> None:
    if isinstance(table, Public):
        output_of(options.shardfit, "import", options.data / "tables" / table.file, "-o", folder)
    elif isinstance(table, FashionMnist):
        run_peers_python(options, 1, "peers.fashion", str(table.rows), folder)
    else:
        assert isinstance(table, Synthetic)
        output_of(options.shardfit, "generate", "-o", folder, f"--partitions={PARTITIONS}",
                  f"--rows={table.rows}", f"--columns={table.columns}", f"--type={table.type}",
                  f"--model={table.model}", f"--target={table.target}",
                  env={**os.environ, "OMP_NUM_THREADS": str(options.threads)})
        if table.variant:
            run_peers_python(options, 1, "variants", table.variant, folder)
    for path in folder.iterdir():  # or the first runs would compete with the write-back
        with path.open() as file:
            os.fsync(file)


@contextmanager
def made(options: Namespace, table: Matrix | Public) -> Iterator[Path]:
    """The table's folder, with its files in the page cache. Its parent is for scratch files, and
    both are removed afterwards unless they are to be kept."""
    if isinstance(table, Matrix):
        table = replace(table, rows=scaled_rows(options, table))
    kept = options.work / "-".join(str(part) for part in astuple(table) if part)
    with tempfile.TemporaryDirectory(dir=options.work) as scratch:
        folder = (kept if options.keep else Path(scratch)) / "table"
        if not folder.exists():
            draft = Path(scratch) / "draft"
            make(options, table, draft)
            folder.parent.mkdir(exist_ok=True)
            draft.rename(folder)
        read_through(*folder.iterdir())
        yield folder


@contextmanager
def job(workload: Workload, table: Path, **more_sections: Settings) -> Iterator[Path]:
    """A new folder beside the table, so that nothing is resumed, with the file job.ini."""
    features = "X_*" if isinstance(workload.table, Matrix) else "*"
    source = {"files": f"../{table.name}", "target": workload.target, "weight": workload.weight,
              "features": ", ".join(workload.columns) or features,
              "exclude": ", ".join(workload.exclude), "where": workload.where}
    sections: dict[str, Settings] = {
        "job": {"stages": workload.stage},
        "columns": workload.columns,
        "input": {key: value for key, value in source.items() if value},
        "output": {"file": RESULTS},
        workload.stage: workload.settings,
        **more_sections,
    }
    with tempfile.TemporaryDirectory(dir=table.parent) as name:
        with open(Path(name) / "job.ini", "w") as file:
            for section, settings in sections.items():
                if settings:  # an older baseline may not know the section
                    lines = (f"{key} = {value}" for key, value in settings.items())
                    print(f"[{section}]", *lines, sep="\n", file=file)
        yield Path(name)


def time_process(command: Command, folder: Path, threads: int,
                 variables: Mapping[str, str] = {}) -> Measurement:
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads), **variables}
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        log = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)  # the only wait that gives one child's peak
        seconds = time.perf_counter() - start
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command, stderr=log)
    return Measurement(seconds, 1024 * usage.ru_maxrss, cpu_seconds=usage.ru_utime + usage.ru_stime)


def time_shardfit(options: Namespace, program: Path, workload: Workload, table: Path, kernels: str,
                  results: Path) -> Measurement:
    """Leaves `results`. `predict` takes its model from there, and leaves PREDICTIONS beside it."""
    with job(workload, table) as folder:
        command: Command = [program, "run", "job.ini"]
        written, kept = folder / RESULTS, results
        if workload.task == "predict":
            command = [program, "predict", results, table, "-o", PREDICTIONS,
                       *(["--shap"] if workload.shap else [])]
            written, kept = folder / PREDICTIONS, results.with_name(PREDICTIONS)
        warm_memory(table, holds_table=False)
        run = time_process(command, folder, options.threads, {"SHARDFIT_KERNELS": kernels})
        written.replace(kept)
    return run


def values_of(file: Path, dataset: str, typecode: str = "d") -> Iterator[Any]:
    """Streams them, as a child's peak memory is never reported below this process's own."""
    with tempfile.NamedTemporaryFile() as raw:
        output_of("h5dump", "--binary=NATIVE", "-d", dataset, "-o", raw.name, file)
        while piece := raw.read(1 << 16):
            yield from array(typecode, piece)
