"""One request to one peer, in the peers' Python.

The argument is a file with a pickled Request, which is replaced by the pickled answer.
"""
import os
import pickle
import resource
import sys
import time
from collections.abc import Callable
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import numpy  # type: ignore

from ..measure import EXPORTED, HELD_OUT, PREDICTIONS, Measurement, Request
from .passes import PASSES
from .queries import ENGINES
from .table import Array, Rows, Table
from .trees import BOOSTERS, Settings
from . import LIBRARIES, exported, library_of
from ..warming import read_through, warm_memory
from ..workloads import STATISTICS


def loss(metric: str, rows: Rows, predictions: Array) -> float:
    predictions = predictions.astype(numpy.float64)
    if metric == "RMSE":
        return float(numpy.average((rows.y - predictions) ** 2, weights=rows.weights) ** 0.5)
    if metric == "MAE":
        return float(numpy.average(numpy.abs(rows.y - predictions), weights=rows.weights))
    if predictions.ndim == 1:
        predictions = numpy.column_stack([1 - predictions, predictions])
    likelihoods = predictions[numpy.arange(len(rows.y)), rows.y.astype(int)]
    return float(numpy.average(-numpy.log(likelihoods), weights=rows.weights))


def mix(x: Array) -> Array:
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    return x ^ x >> 31


def held_out(count: int, seed: int) -> Array:
    """shardfit's validation rows, by the formula in docs/methods.md."""
    steps = numpy.arange(1, count + 1, dtype=numpy.uint64) * 0x9E3779B97F4A7C15
    return (mix(mix(numpy.array([seed], numpy.uint64)) + steps) >> 11) * 2.0 ** -53 < HELD_OUT


class Peer:
    def __init__(self, request: Request) -> None:
        self.name, self.workload, self.seeds = request.peer, request.workload, request.seeds
        self.settings: Settings = {**request.workload.settings, "threads": request.threads}
        self.table = Table(request.table, request.workload)
        self.own_file = request.table.with_name(f"{library_of(self.name)}.{request.workload.task}")
        self.statistics: tuple[float, ...] = ()
        module, package = LIBRARIES[library_of(self.name)]
        self.library, self.version = import_module(module), metadata.version(package)
        if module == "daal4py":
            self.library.daalinit(request.threads)
        if module == "duckdb":
            self.library.execute(f"SET threads = {request.threads}")

    def fit(self, rows: Rows) -> Any:
        return BOOSTERS[self.name].fit(self.library, rows, self.settings)

    def predict(self, model: Any, rows: Rows) -> Array:
        return BOOSTERS[self.name].predict(self.library, model, rows.x, self.settings)

    def work(self) -> Callable[[], float]:
        """Does what is timed, and returns a function that scores the result."""
        task, metric = self.workload.task, self.workload.metric
        if task == "trees":
            rows = self.table.labelled()
            model = self.fit(rows)
            return lambda: loss(metric, rows, self.predict(model, rows))
        if task == "predict":
            rows, shap = self.table.whole(), self.workload.shap
            model = pickle.loads(self.own_file.read_bytes())
            theirs = exported.answer(self.name, self.library, model, rows.x, shap)
            ours = self.own_file.with_name(PREDICTIONS)
            return lambda: loss(metric, rows, exported.checked_probabilities(theirs, ours, shap))
        if task == "expressions":
            engine = ENGINES[self.name]
            self.statistics = tuple(engine.describe(self.library, self.workload, self.own_file))
            by_name = dict(zip(STATISTICS, numpy.reshape(self.statistics, (len(STATISTICS), -1))))
            return lambda: float(by_name["variance"].mean())
        answer = numpy.array(PASSES[task, self.name](self.library, self.table, self.settings))
        if task == "linear":
            return lambda: self.linear_rmse(answer)
        return lambda: float(numpy.abs(answer).mean())

    def linear_rmse(self, beta: Array) -> float:
        residuals = [rows.y - rows.x @ beta[1:] - beta[0] for rows in self.table.blocks()]
        return float(numpy.square(numpy.concatenate(residuals)).mean() ** 0.5)

    def measure(self) -> Measurement:
        warm_memory(self.table.folder, holds_table=not self.name.endswith("in blocks"))
        start = time.perf_counter()
        score = self.work()
        seconds, reading_seconds = time.perf_counter() - start, self.table.reading_seconds or None
        peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return Measurement(seconds, peak_bytes, score(), self.version, reading_seconds,
                           statistics=self.statistics)

    def prepare(self) -> None:
        """Leaves the file that the timed work reads in the page cache: a model, or Parquet."""
        if self.workload.task == "predict" or not self.own_file.exists():
            draft = self.own_file.with_suffix(".draft")
            if self.workload.task == "predict":
                model = exported.convert(self.name, self.library, draft.with_name(EXPORTED))
                draft.write_bytes(pickle.dumps(model))
            else:
                ENGINES[self.name].save(self.library, self.table.columns(), draft)
            with draft.open() as file:  # or the runs would compete with the write-back
                os.fsync(file)
            draft.rename(self.own_file)
        read_through(self.own_file)

    def validate(self) -> tuple[str, list[float]]:
        """Its version, and the validation loss for each seed."""
        rows, losses = self.table.whole(), []
        known = ~numpy.isnan(rows.y)
        for seed in self.seeds:
            held = held_out(len(known), seed)
            model, validation = self.fit(rows.subset(known & ~held)), rows.subset(known & held)
            losses.append(loss(self.workload.metric, validation, self.predict(model, validation)))
        return self.version, losses


def main(file: Path) -> None:
    request = pickle.loads(file.read_bytes())
    file.write_bytes(pickle.dumps(getattr(Peer(request), request.action)()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
