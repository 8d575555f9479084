"""How each query engine describes derived columns under a filter.

Each reads uncompressed Parquet that it wrote itself, in row groups of its own choice. An answer
has the values of workloads.STATISTICS, one statistic after another.
"""
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .table import Array
from ..workloads import Workload


@dataclass(frozen=True)
class Engine:
    save: Callable[[Any, dict[str, Array], Path], None]
    describe: Callable[[Any, Workload, Path], list[float]]


def duckdb_save(duckdb: Any, columns: dict[str, Array], file: Path) -> None:
    duckdb.register("source", columns)
    duckdb.table("source").write_parquet(str(file), compression="uncompressed")


def duckdb_describe(duckdb: Any, workload: Workload, file: Path) -> list[float]:
    derived = ", ".join(f"{formula} AS {name}" for name, formula in workload.columns.items())
    aggregates = ", ".join(f"{function}({name})"
                           for function in ("count", "avg", "var_samp", "min", "max")
                           for name in workload.columns)
    query = f"SELECT {aggregates} FROM (SELECT {derived} FROM read_parquet(?) " \
            f"WHERE {workload.where})"
    return list(duckdb.execute(query, [str(file)]).fetchone())


def polars_save(polars: Any, columns: dict[str, Array], file: Path) -> None:
    polars.DataFrame(columns).write_parquet(file, compression="uncompressed")


def polars_describe(polars: Any, workload: Workload, file: Path, engine: str) -> list[float]:
    """sql_expr makes the same expressions that one would write with polars.col."""
    derived = {name: polars.sql_expr(formula) for name, formula in workload.columns.items()}
    aggregates = [getattr(polars.col(name), method)().alias(f"{method} of {name}")
                  for method in ("count", "mean", "var", "min", "max") for name in derived]
    rows = polars.scan_parquet(file).filter(polars.sql_expr(workload.where))
    return list(rows.select(**derived).select(aggregates).collect(engine=engine).row(0))


ENGINES = {
    "DuckDB": Engine(duckdb_save, duckdb_describe),
    "Polars": Engine(polars_save, partial(polars_describe, engine="in-memory")),
    "Polars, streaming": Engine(polars_save, partial(polars_describe, engine="streaming")),
}
