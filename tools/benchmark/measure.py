"""One timed run of shardfit or of a peer."""
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from .workloads import WORKLOADS


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_kib: int
    score: float
    version: str


def last_value(results: Path, dataset: str) -> float:
    values = results.with_name("values.txt")
    subprocess.run(["h5dump", "--noindex", "--format=%.17g", "-d", dataset, "-o", values, results],
                   stdout=subprocess.DEVNULL, check=True)
    return float(values.read_text().split(",")[-1])


def measure_shardfit(shardfit: Path, workload_name: str, table: Path, threads: int) -> Measurement:
    """Times the whole process, in a new folder beside the table so that nothing is resumed."""
    workload = WORKLOADS[workload_name]
    with tempfile.TemporaryDirectory(dir=table.parent) as name:
        folder = Path(name)
        (folder / "job.ini").write_text("\n".join([
            "[job]", f"stages = {workload.stage}",
            "[input]", f"files = ../{table.name}", "target = y",
            "[output]", "file = results.h5",
            f"[{workload.stage}]",
            *(f"{key} = {value}" for key, value in workload.settings.items()),
            ""]))
        start = time.perf_counter()
        with subprocess.Popen([shardfit, "run", "job.ini"], cwd=folder, stderr=subprocess.PIPE,
                              env={**os.environ, "OMP_NUM_THREADS": str(threads)}) as process:
            assert process.stderr
            log = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)  # the only wait that gives one child's peak
            seconds = time.perf_counter() - start
        if status:
            raise subprocess.CalledProcessError(
                os.waitstatus_to_exitcode(status), process.args, stderr=log)
        score = last_value(folder / "results.h5", workload.score_dataset)
    version = subprocess.check_output([shardfit, "--version"], text=True).split()[-1]
    return Measurement(seconds, usage.ru_maxrss, score, version)


def measure_peer(python: Path, peer_name: str, workload_name: str, table: Path,
                 threads: int) -> Measurement:
    environment = dict(os.environ)
    # Set for the sake of old OpenBLAS builds, these hold the peers' newer one to slower kernels.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        environment.pop(variable, None)
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        environment[variable] = str(threads)
    with tempfile.NamedTemporaryFile("r") as output:
        subprocess.run([python, "-m", "benchmark.peer_process", workload_name, peer_name, table,
                        str(threads), output.name],
                       cwd=Path(__file__).parents[1], env=environment, capture_output=True,
                       check=True)
        return Measurement(**json.load(output))
