"""The score of what shardfit wrote, as peers.process takes it of a peer's answer."""
from math import log
from pathlib import Path
from statistics import fmean

from .measure import values_of
from .workloads import STATISTICS, Synthetic, Workload


def of_results(workload: Workload, results: Path) -> float:
    if workload.task == "trees":
        return float(list(values_of(results, "/trees/history/train"))[-1])
    dataset = {"linear": "/linear/rmse", "quantiles": "/quantiles/values",
               "stats": "/stats/variance"}[workload.stage]
    return fmean(map(abs, values_of(results, dataset)))


def statistics_of(results: Path) -> tuple[float, ...]:
    return tuple(value for name in STATISTICS
                 for value in values_of(results, f"/stats/{name}", "q" if name == "count" else "d"))


def of_predictions(workload: Workload, table: Path, predictions: Path) -> float:
    assert isinstance(workload.table, Synthetic) and workload.metric == "log loss"
    typecode = {"float32": "f", "float64": "d"}[workload.table.type]
    targets = (y for file in sorted(table.iterdir()) for y in values_of(file, "/y", typecode))
    pairs = zip(targets, values_of(predictions, "/trees/prediction"), strict=True)
    return fmean(-log(probability if y else 1 - probability) for y, probability in pairs)
