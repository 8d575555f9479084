"""SHAP values against Shapley's definition."""
import itertools
import math
import os
import subprocess
import unittest
from pathlib import Path

from jobs import h5py, np, predict, run, shardfit, write_table
from models import TREES, Tables, assert_near, export
from numpy.testing import assert_allclose, assert_array_equal


def goes_left(results, node, columns):
    """For each row, by the documented form of the results."""
    feature = results["trees/nodes/feature"][node]
    x = columns[results["trees/features"][feature]]
    missing_left = results["trees/nodes/missing_left"][node] == 1
    if x.dtype.kind != "U":
        return np.where(np.isnan(x), missing_left, x < results["trees/nodes/threshold"][node])
    own = slice(*results["levels/starts"][feature:feature + 2])
    names, level_bins = results["levels/names"][own], results["trees/bins/level_bins"][own]
    if "trees/nodes/statistic" in results and results["trees/nodes/statistic"][node] >= 0:
        crowded = results["trees/level_statistics/features"]
        sizes = np.repeat(np.diff(results["levels/starts"])[crowded],
                          results["trees/level_statistics/count"])
        first = sizes[:results["trees/nodes/statistic"][node]].sum()
        level_bins = results["trees/level_statistics/level_bins"][first:]
    bins = {name: own_bin for name, own_bin in zip(names, level_bins) if own_bin > 0}
    listed = slice(*results["trees/nodes/left_bin_starts"][node:node + 2])
    left = results["trees/nodes/left_bins"][listed]
    return np.array([bins[level] in left if level in bins else missing_left for level in x])


def brute_force(results, columns):
    """[rows, outputs, features + 1], from the expected margin under every set of known features."""
    feature, left, value, cover, starts = (
        results[f"trees/nodes/{name}"] for name in "feature left value cover tree_starts".split())
    sides = {node: goes_left(results, node, columns) for node in np.flatnonzero(left >= 0)}
    base, count = np.atleast_1d(results["trees/base_margin"]), len(results["trees/features"])

    def expect(root, node, known):
        if left[node] < 0:
            return value[node]
        child = root + left[node]
        both = cover[child] + cover[child + 1]
        share = sides[node] if feature[node] in known else cover[child] / both if both else 0.5
        return share * expect(root, child, known) + (1 - share) * expect(root, child + 1, known)

    values = np.zeros((len(columns["y"]), len(base), count + 1))
    for size in range(count + 1):
        for known in itertools.combinations(range(count), size):
            margins = np.zeros(values.shape[:2]) + base
            for t, root in enumerate(starts[:-1]):
                margins[:, t % len(base)] += expect(root, root, known)
            for f in range(count):
                values[..., f] += (margins / math.comb(count - 1, size - 1) if f in known else
                                   -margins / math.comb(count - 1, size)) / count
            values[..., count] += margins * (size == 0)
    return values


def replace(datasets):
    with h5py.File("results.h5", "r+") as file:
        for name, values in datasets.items():
            del file[f"trees/{name}"]
            file[f"trees/{name}"] = values


class Shap(Tables):
    def test_the_values_are_shapleys(self):
        for objective, outputs in ("squared", ()), ("softmax", (3,)), ("gaussian", (2,)):
            columns = self.table(objective, 300)
            results = run(TREES + f"trees.objective={objective} trees.rounds=3 trees.bins=32")
            scores = predict("new.h5", "--shap")
            assert_array_equal(scores["trees/features"], ["a", "town", "b", "c"])
            wanted = brute_force(results, columns).reshape(300, *outputs, 5)
            assert_near(scores["trees/shap"], wanted, 1e-14)
            if not outputs:
                assert_near(scores["trees/shap"].sum(-1), scores["trees/prediction"], 1e-14)

    def test_covers_of_zero_leave_them_shapleys(self):
        columns = self.table("squared")
        results = run(TREES + "trees.rounds=2")
        cover = results["trees/nodes/cover"]
        cover[self.random.random(len(cover)) < 0.4] = 0
        replace({"nodes/cover": cover})
        wanted = brute_force(results, columns)[:, 0]
        assert_near(predict("new.h5", "--shap")["trees/shap"], wanted, 1e-14)

    def test_the_deepest_path_loses_no_digits(self):
        """The tree is 1 if all of 64 features are, each with a chance of 0.9. A row's ones are
        interchangeable, as are its zeros, so Shapley's sum has few terms."""
        x = (np.arange(64) >= np.arange(65)[:, None]).astype(float)
        write_table("part.h5", {"X": np.vstack([x, 1 - x]), "y": np.arange(130)})
        run(TREES + "trees.rounds=1")
        node = np.arange(129)
        splits = (node % 2 == 0) & (node < 128)
        replace({"base_margin": 0.0, "nodes/tree_starts": [0, 129], "nodes/gain": 1.0 * splits,
                 "nodes/feature": np.where(splits, node // 2, -1),
                 "nodes/left": np.where(splits, node + 1, -1),
                 "nodes/threshold": np.where(splits, 0.5, np.nan), "nodes/missing_left": 0 * node,
                 "nodes/value": 1.0 * (node == 128), "nodes/left_bin_starts": np.zeros(130, int),
                 "nodes/cover": 0.9 ** (node // 2) * np.where(node % 2, 0.1, 1)})
        shap = predict("part.h5", "--shap")["trees/shap"][:65]

        def weight(ones):
            return sum(math.comb(ones, k) / math.comb(63, k) * 0.9 ** (63 - k)
                       for k in range(ones + 1)) / 64

        for zeros, row in enumerate(shap):
            wanted = [0.1 * weight(63 - zeros) if one else -0.9 * weight(64 - zeros)
                      for one in x[zeros]]
            assert_allclose(row, wanted + [0.9 ** 64], 1e-12)

    def test_the_bits_are_the_same_on_any_layout(self):
        self.table("softmax", 20000)
        run(TREES + "trees.objective=softmax trees.rounds=2 trees.max_depth=4")
        arguments = "new.h5", "--shap", "--keep", "y"
        self.assert_same_bits(predict(*arguments, ranks=2, SHARDFIT_KERNELS="portable"),
                              predict(*arguments, threads=2))

    def test_a_wide_model_of_many_classes_is_explained_in_pieces(self):
        x = self.random.integers(0, 2, (300, 999), np.uint8)
        write_table("part.h5", {"X": x, "y": x[:, :5] @ 2 ** np.arange(5)})
        run(TREES + "trees.objective=softmax trees.rounds=1 trees.max_depth=2")

        def peak(*options):
            process = subprocess.Popen(
                [os.environ["SHARDFIT"], "predict", "results.h5", "part.h5", "-o", "scores.h5",
                 *options], env={**os.environ, "OMP_NUM_THREADS": "1"}, stderr=subprocess.DEVNULL)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            self.assertEqual(process.returncode, 0)
            return usage.ru_maxrss * 1024

        plain = peak()
        self.assertLess(peak("--shap") - plain, 300 * 32 * 1000 * 8 / 3)
        with h5py.File("scores.h5") as file:
            odds = np.exp([row.sum(1) for row in file["trees/shap"]])
            assert_allclose(odds / odds.sum(1, keepdims=True), file["trees/prediction"], 1e-13)

    def test_only_trees_are_explained(self):
        self.table("squared")
        run("job.stages=linear,trees input.target=y input.features=b trees.rounds=2")
        scores = predict("part.h5", "--shap")
        assert_near(scores["trees/shap"].sum(1), scores["trees/prediction"], 1e-14)
        self.assertIn("linear/prediction", scores)
        run("job.stages=linear input.target=y input.features=b")
        log = shardfit("predict", "results.h5", "part.h5", "-o", "none.h5", "--shap", status=2)
        self.assert_refused(log, "results.h5", "no trees")
        self.assert_refused(export(status=2), "results.h5", "no trees")
        self.assertFalse([*Path().glob("none*"), *Path().glob("model*")])


if __name__ == "__main__":
    unittest.main()
