"""How each peer fits a linear model, or describes the columns.

Each takes its library, the table and the settings. A linear model is returned as its intercept and
then its coefficients.
"""
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from .table import Array, Rows, Table
from .trees import Settings


def pieces(table: Table, in_blocks: bool) -> Iterable[Rows]:
    return table.blocks() if in_blocks else [table.whole()]


def onedal_linear(daal: Any, table: Table, _: Settings, in_blocks: bool = False) -> Array:
    training = daal.linear_regression_training(interceptFlag=True, streaming=in_blocks)
    for rows in pieces(table, in_blocks):
        result = training.compute(rows.x, rows.y.reshape(-1, 1))
    return (training.finalize() if in_blocks else result).model.Beta[0].copy()


def numpy_linear(numpy: Any, table: Table, _: Settings, in_blocks: bool = False) -> Array:
    # The Gram matrix is centred, which spares a centred copy of x. BLAS beats x.sum(axis=0).
    count, y_sum = 0, 0
    gram: Array = 0
    sums: Array = 0
    for rows in pieces(table, in_blocks):
        count += len(rows.y)
        y_sum += rows.y.sum()
        gram += rows.x.T @ rows.x
        sums += numpy.stack([numpy.ones_like(rows.y), rows.y]) @ rows.x
    mean = sums[0] / count
    beta = numpy.linalg.solve(gram - count * numpy.outer(mean, mean), sums[1] - y_sum * mean)
    return numpy.append(y_sum / count - mean @ beta, beta)


def sklearn_linear(linear_model: Any, table: Table, _: Settings) -> Array:
    # Its fastest way to least squares: LinearRegression takes an SVD of the whole table.
    rows = table.whole()
    model = linear_model.Ridge(alpha=0, solver="cholesky", copy_X=False).fit(rows.x, rows.y)
    return [model.intercept_, *model.coef_]


def probabilities(settings: Settings) -> list[float]:
    return [float(text) for text in settings["probabilities"].split(",")]


def onedal_quantiles(daal: Any, table: Table, settings: Settings) -> Array:
    x = table.whole().x
    orders = x[:1, :1].repeat(len(probabilities(settings)), axis=1)
    orders[0] = probabilities(settings)
    return daal.quantiles(quantileOrders=orders).compute(x).quantiles


def numpy_quantiles(numpy: Any, table: Table, settings: Settings) -> Array:
    x = table.whole().x
    positions = numpy.array(probabilities(settings)) * (len(x) - 1)
    below, above = numpy.floor(positions).astype(int), numpy.ceil(positions).astype(int)

    def of_column(column: Array) -> Array:
        # NumPy's sort is vectorised, and beats the partitions of numpy.quantile.
        ordered = numpy.sort(column)
        return ordered[below] + (positions - below) * (ordered[above] - ordered[below])

    with ThreadPoolExecutor(settings["threads"]) as pool:
        return list(pool.map(of_column, x.T))


def onedal_stats(daal: Any, table: Table, _: Settings, in_blocks: bool = False) -> Array:
    moments = daal.low_order_moments(streaming=in_blocks)
    for rows in pieces(table, in_blocks):
        result = moments.compute(rows.x)
    return (moments.finalize() if in_blocks else result).variance


def numpy_stats(numpy: Any, table: Table, _: Settings) -> Array:
    """Finds the extremes too, as the others do."""
    parts = [(len(x), numpy.ones(len(x)) @ x, numpy.einsum("ij,ij->j", x, x), x.min(0), x.max(0))
             for x in (rows.x for rows in table.blocks())]
    count, total, squares = (sum(part[k] for part in parts) for k in range(3))
    return (squares - total * total / count) / (count - 1)


def h5py_read(_: Any, table: Table, __: Settings) -> Array:
    return [len(rows.x) for rows in table.blocks()]


PASSES: dict[tuple[str, str], Callable[[Any, Table, Settings], Array]] = {
    ("linear", "oneDAL"): onedal_linear,
    ("linear", "oneDAL, in blocks"): partial(onedal_linear, in_blocks=True),
    ("linear", "NumPy"): numpy_linear,
    ("linear", "NumPy, in blocks"): partial(numpy_linear, in_blocks=True),
    ("linear", "scikit-learn"): sklearn_linear,
    ("quantiles", "oneDAL"): onedal_quantiles,
    ("quantiles", "NumPy"): numpy_quantiles,
    ("stats", "oneDAL"): onedal_stats,
    ("stats", "oneDAL, in blocks"): partial(onedal_stats, in_blocks=True),
    ("stats", "NumPy, in blocks"): numpy_stats,
    ("stats", "h5py"): h5py_read,
}
