"""What the tests of explained and exported trees share."""
from jobs import JobTest, np, shardfit, write_table
from numpy.testing import assert_allclose

TREES = "job.stages=trees input.target=y "


def export(output="model.json", **how):
    return shardfit("export", "results.h5", "--format", "xgboost", "-o", output, **how)


def assert_near(actual, expected, tolerance):
    assert np.isfinite(expected).all() and np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, 0, tolerance * np.abs(expected).max())


class Tables(JobTest):
    def table(self, objective, rows=600):
        """Trains on part.h5; returns the columns of new.h5, which also has unseen levels."""
        a, b, c = self.random.normal(size=(3, rows)).astype(np.float32)
        town = self.random.integers(0, 41, rows)
        signal = a * (b > 0) + c / 2 + (town % 3 == 0) + 2 * (town == 40) + (a > 1)
        a[a > 1], c[::7] = np.nan, np.nan
        classes = {"logistic": signal > 0.5, "softmax": np.digitize(signal, [0, 1.5])}
        columns = {"a": a, "town": np.array([f"t{k}" for k in range(40)] + [""])[town], "b": b,
                   "c": c, "y": classes.get(objective, np.exp(signal))}
        write_table("part.h5", columns)
        columns["town"][::11], b[::13] = "new", np.nan
        write_table("new.h5", columns)
        return columns
