"""One fit by one peer, in glum's Python. It leaves answer.json in the folder.

Arguments: WORKLOAD PEER FOLDER
"""
import json
import sys
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import glum  # type: ignore
import h5py  # type: ignore
import numpy  # type: ignore
import pandas  # type: ignore
from sklearn.linear_model import LogisticRegression  # type: ignore

from .table import Array, Table
from ..regression_tables import Datasets

# Computes what is compared, which is not timed: the first values of some datasets of /linear.
Answer = Callable[[], dict[str, Any]]

GRADIENT = 1e-8


def as_levels(texts: Array) -> Any:
    """Short texts are hashed as integers, which is many times quicker."""
    codes, levels = pandas.factorize(texts.astype("S8").view("u8"))
    return pandas.Categorical.from_codes(codes, range(len(levels)))


def glum_logistic(table: Datasets) -> Answer:
    model = glum.GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=GRADIENT)
    model.fit(table["X"], table["y"])
    return lambda: {"coefficients": model.coef_}


def sklearn_logistic(table: Datasets) -> Answer:
    model = LogisticRegression(C=numpy.inf, solver="newton-cholesky", tol=GRADIENT)
    model.fit(table["X"], table["y"])
    return lambda: {"coefficients": model.coef_[0]}


def natural_spline(x: Array, count: int) -> list[Array]:
    """Truncated powers that span what ns(x, count) does."""
    x = (x - x.min()) / (x.max() - x.min())
    knots = numpy.quantile(x, numpy.arange(count) / count)
    rests = [numpy.maximum(x - knot, 0) for knot in knots]
    cubes = [rest * rest * rest / (1 - knot) for rest, knot in zip(rests, knots)]
    return [x, *(cube - cubes[-1] for cube in cubes[:-1])]


def glum_claims(table: Datasets) -> Answer:
    numbers = [table["bonus"], table["density"], *natural_spline(table["age"], 5),
               *natural_spline(table["vehicle_age"], 4)]
    x = pandas.DataFrame({f"x{i}": column for i, column in enumerate(numbers)})
    for name in ("region", "brand", "model"):
        x[name] = as_levels(table[name])
    model = glum.GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True,
                                            gradient_tol=GRADIENT)
    offset = numpy.log(table["exposure"])
    model.fit(x, table["y"], offset=offset)
    return lambda: {"deviance": [
        model.family_instance.deviance(table["y"], model.predict(x, offset=offset))]}


def glum_levels(table: Datasets) -> Answer:
    x = pandas.DataFrame(table["X"], copy=False).rename(columns=str)
    for name in table:
        if name.startswith("level"):
            x[name] = pandas.Categorical(table[name])
    model = glum.GeneralizedLinearRegressor(family="normal", alpha=0, drop_first=True)
    model.fit(x, table["y"])
    return lambda: {"coefficients": model.coef_}


def glum_logistic_lasso(table: Datasets) -> Answer:
    """Its folds are not ours, so it may choose a neighbour of our penalty."""
    model = glum.GeneralizedLinearRegressorCV(family="binomial", l1_ratio=1, cv=5, n_alphas=100,
                                              min_alpha_ratio=1e-4, scale_predictors=True)
    model.fit(table["X"], table["y"])
    return lambda: {"coefficients": model.coef_}


FITS: dict[tuple[str, str], Callable[[Datasets], Answer]] = {
    ("logistic", "glum"): glum_logistic,
    ("logistic", "scikit-learn"): sklearn_logistic,
    ("claims", "glum"): glum_claims,
    ("levels", "glum"): glum_levels,
    ("levels-3", "glum"): glum_levels,
    ("logistic-lasso", "glum"): glum_logistic_lasso,
}


def main(workload: str, peer: str, folder: Path) -> None:
    start = time.perf_counter()
    files = [h5py.File(path) for path in sorted(folder.glob("table/*.h5"))]
    answer = FITS[workload, peer]({name: Table.join(files, name) for name in files[0]})
    seconds = time.perf_counter() - start
    values = {dataset: [float(value) for value in own] for dataset, own in answer().items()}
    (folder / "answer.json").write_text(
        json.dumps({"seconds": seconds, "version": metadata.version(peer), "values": values}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
