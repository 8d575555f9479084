"""Compares grouped results with what pandas makes of the same rows."""
import pandas as pd
from jobs import np
from numpy.testing import assert_allclose, assert_array_equal


def assert_keys(results, grouped):
    """The keys and rows are those of a DataFrameGroupBy that keeps missing keys."""
    sizes = grouped.size()
    assert_array_equal(results["groups/rows"], sizes)
    assert_array_equal(results["groups/by"], sizes.index.names)
    for name in sizes.index.names:
        keys, expected = results[f"groups/keys/{name}"], sizes.index.get_level_values(name)
        assert_array_equal(keys, expected.fillna("") if keys.dtype == object else expected, name)


def assert_like_pandas(results, columns, by):
    """`columns` is a DataFrame or a dictionary of arrays, in which empty text is missing."""
    frame = pd.DataFrame(columns).replace("", np.nan)
    grouped = frame.groupby(by, dropna=False, sort=True)
    assert_keys(results, grouped)
    values = grouped[list(results["groups/stats/columns"])]
    assert_array_equal(results["groups/stats/missing"] + results["groups/stats/count"],
                       np.broadcast_to(results["groups/rows"][:, None], values.count().shape))
    for name in "count", "min", "max":
        assert_array_equal(results[f"groups/stats/{name}"], values.agg(name), name)
    for name, theirs in ("sum", "sum"), ("mean", "mean"), ("variance", "var"), ("std", "std"):
        assert_allclose(results[f"groups/stats/{name}"], values.agg(theirs), 1e-9, 1e-12,
                        err_msg=name)
