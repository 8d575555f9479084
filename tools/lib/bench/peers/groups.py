"""Makes the table of the grouped workloads, and has a peer summarise it, in the peers' Python.

Arguments: FOLDER REQUEST, which is a function of this file and its arguments as a JSON list. The
answer goes to answer.json in the folder.
"""
import json
import os
import resource
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import h5py  # type: ignore
import numpy  # type: ignore

from ..measure import PARTITIONS, RESULTS
from .queries import ENGINES
from .table import Array
from . import LIBRARIES, library_of

COLUMNS = "abc"
TOLERANCE = 1e-9

# For each stage: shardfit's dataset, DuckDB's aggregate and Polars's method.
AGGREGATES = {
    "stats": [("count", "count", "count"), ("mean", "avg", "mean"), ("variance", "var_samp", "var"),
              ("min", "min", "min"), ("max", "max", "max")],
    "quantiles": [("values", "median", "median")],
}

# For a trend of a on year: shardfit's dataset, and DuckDB's aggregate.
TREND = {"coefficients": "regr_slope", "intercept": "regr_intercept", "r2": "regr_r2"}


def parquet_of(folder: Path, peer: str) -> Path:
    return folder / f"{library_of(peer)}.parquet"


def make(folder: Path, rows: int) -> None:
    """Each of the 100 groups has a mean of its own in b. `most` has about one key for two rows.
    The cells of `row` and `col` each have twenty years."""
    random = numpy.random.default_rng(0)
    few, many, cell = random.integers(0, 100, rows), random.integers(0, 300_000, rows), \
        numpy.arange(rows)
    cells = rows // 20
    columns = {
        "row": (cell % cells // 1000).astype("f4"), "col": (cell % cells % 1000).astype("f4"),
        "year": 2000.0 + cell // cells,
        "a": random.normal(size=rows), "b": few + random.normal(size=rows),
        "c": random.lognormal(size=rows), "few": few, "many": many, "sorted": numpy.sort(many),
        "skewed": numpy.where(random.random(rows) < 0.9, 7, many),
        "most": random.integers(0, rows * 5 // 8, rows),
        "few_texts": numpy.char.add(b"name ", few.astype("S2")),
        "many_texts": numpy.char.add(b"item ", many.astype("S6")),
        "lat": (89.75 - cell // 720 % 360 / 2).astype("f4"), "lon": (cell % 720 / 2).astype("f4")}
    (folder / "table").mkdir()
    for part in range(PARTITIONS):
        with h5py.File(folder / f"table/part-{part}.h5", "w") as file:
            for name, values in columns.items():
                file[name] = values[rows * part // PARTITIONS:rows * (part + 1) // PARTITIONS]

    pyarrow = import_module("pyarrow")
    table = pyarrow.table({name: pyarrow.array(values).cast("string") if values.dtype.kind == "S"
                           else values for name, values in columns.items()})
    for peer in "DuckDB", "Polars":
        ENGINES[peer].save(import_module(LIBRARIES[peer][0]), table, parquet_of(folder, peer))
    os.sync()  # or the first runs would compete with the write-back


def ask_duckdb(duckdb: Any, file: Path, stage: str, by: list[str]) -> Any:
    keys = ", ".join(by)
    if stage == "linear":
        aggregates = ", ".join(f"{function}(a, year) AS {name}" for name, function in TREND.items())
    else:
        aggregates = ", ".join(f"{function}({column}) AS {name}_{column}"
                               for name, function, _ in AGGREGATES[stage] for column in COLUMNS)
    duckdb.execute(f"SET threads = {os.environ['OMP_NUM_THREADS']}")
    query = f"SELECT {keys}, {aggregates} FROM read_parquet('{file}') GROUP BY {keys}"
    return duckdb.sql(query).to_arrow_table()


def polars_trend(polars: Any) -> list[Any]:
    year, a = polars.col("year"), polars.col("a")
    slope = polars.cov(year, a) / year.var()
    return [slope.alias("coefficients"), (a.mean() - slope * year.mean()).alias("intercept"),
            (slope ** 2 * year.var() / a.var()).alias("r2")]


def ask_polars(polars: Any, file: Path, stage: str, by: list[str], engine: str) -> Any:
    aggregates = polars_trend(polars) if stage == "linear" else [
        getattr(polars.col(column), method)().alias(f"{name}_{column}")
        for name, _, method in AGGREGATES[stage] for column in COLUMNS]
    return polars.scan_parquet(file).group_by(by).agg(aggregates).collect(engine=engine)


def agrees(folder: Path, answer: Any, stage: str, by: list[str]) -> bool:
    answer = import_module("polars").DataFrame(answer).sort(by)

    def is_close(ours: Array, name: str) -> bool:
        theirs = answer[name].to_numpy().astype(float)
        return len(ours) == len(theirs) and bool(
            numpy.allclose(ours.ravel(), theirs, TOLERANCE, TOLERANCE, equal_nan=True))

    with h5py.File(folder / RESULTS) as results:
        if stage == "linear":
            return all(is_close(results[f"groups/linear/{name}"][()], name) for name in TREND)
        arrays = ((name, results[f"groups/{stage}/{name}"][()]) for name, _, _ in AGGREGATES[stage])
        return all(is_close(array[:, c], f"{name}_{column}")
                   for name, array in arrays for c, column in enumerate(COLUMNS))


def measure(folder: Path, peer: str, stage: str, by: list[str],
            checks: bool) -> tuple[float, int, bool]:
    """The seconds, the peak bytes, and whether shardfit's results have the same numbers."""
    library, file = import_module(LIBRARIES[library_of(peer)][0]), parquet_of(folder, peer)
    import_module("pyarrow")
    start = time.perf_counter()
    answer = ask_duckdb(library, file, stage, by) if peer == "DuckDB" else ask_polars(
        library, file, stage, by, "streaming" if peer.endswith("streaming") else "in-memory")
    seconds = time.perf_counter() - start
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak_bytes, not checks or agrees(folder, answer, stage, by)


ACTIONS: dict[str, Any] = {"make": make, "measure": measure}


def main(folder: Path, request: str) -> None:
    action, *arguments = json.loads(request)
    (folder / "answer.json").write_text(json.dumps(ACTIONS[action](folder, *arguments)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
