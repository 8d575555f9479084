"""One run of one peer, in the peers' Python. Writes a Measurement as JSON.

Arguments: WORKLOAD PEER TABLE THREADS OUTPUT
"""
import json
import resource
import sys
import time
from dataclasses import asdict
from importlib import import_module, metadata
from pathlib import Path

import h5py  # type: ignore
import numpy  # type: ignore

from .measure import Measurement
from .peers import PEERS, Array
from .workloads import WORKLOADS


def log_loss(y: Array, probability: Array) -> float:
    return float(-numpy.log(numpy.where(y == 1, probability, 1 - probability)).mean())


def rmse(y: Array, prediction: Array) -> float:
    return float(numpy.sqrt(numpy.square(y - prediction).mean()))


METRICS = {"log loss": log_loss, "RMSE": rmse}


def read_table(folder: Path) -> tuple[Array, Array]:
    """Reads all partitions straight into one X and one y, both of X's type."""
    files = [h5py.File(path) for path in sorted(folder.glob("*.h5"))]
    first = files[0]["X"]
    x = numpy.empty((sum(len(file["X"]) for file in files), first.shape[1]), first.dtype)
    y = numpy.empty(len(x), x.dtype)
    start = 0
    for file in files:
        with file:
            stop = start + len(file["X"])
            file["X"].read_direct(x[start:stop])
            file["y"].read_direct(y[start:stop])
            start = stop
    return x, y


def main(workload_name: str, peer_name: str, table: str, threads: str, output: str) -> None:
    workload, peer = WORKLOADS[workload_name], PEERS[peer_name]
    library = import_module(peer.module)

    start = time.perf_counter()
    x, y = read_table(Path(table))
    predict = peer.fit(library, x, y, {**workload.settings, "threads": int(threads)})
    seconds = time.perf_counter() - start
    peak_kib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    score = METRICS[workload.metric](y, predict(x).astype(numpy.float64))
    measurement = Measurement(seconds, peak_kib, score, metadata.version(peer.distribution))
    Path(output).write_text(json.dumps(asdict(measurement)))


if __name__ == "__main__":
    main(*sys.argv[1:])
