"""SHAP values against Shapley's definition, and exported models in whichever XGBoost is here."""
import itertools
import json
import math
import os
import resource
import subprocess
import unittest
from pathlib import Path

from jobs import JobTest, h5py, np, predict, run, shardfit, write_table
from numpy.testing import assert_allclose, assert_array_equal
import xgboost

TREES = "job.stages=trees input.target=y "
OBJECTIVES = "squared absolute huber quantile logistic softmax poisson gamma tweedie".split()


def goes_left(results, node, columns):
    """For each row, by the documented form of the results."""
    feature = results["trees/nodes/feature"][node]
    x = columns[results["trees/features"][feature]]
    missing_left = results["trees/nodes/missing_left"][node] == 1
    if x.dtype.kind != "U":
        return np.where(np.isnan(x), missing_left, x < results["trees/nodes/threshold"][node])
    own = slice(*results["levels/starts"][feature:feature + 2])
    bins = dict(zip(results["levels/names"][own], results["trees/bins/level_bins"][own]))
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


def export(output="model.json", **how):
    return shardfit("export", "results.h5", "--format", "xgboost", "-o", output, **how)


def exported(columns):
    """The model, and the columns coded as its attributes say."""
    export()
    model = xgboost.Booster({"nthread": 1}, model_file="model.json")
    coded = []
    for name, levels in zip(json.loads(model.attr("features")), json.loads(model.attr("levels"))):
        codes = {level: code for code, level in enumerate(levels or [])}
        coded.append(columns[name] if levels is None else
                     [codes.get(str(level), np.nan) for level in columns[name]])
    return model, xgboost.DMatrix(
        np.array(coded, np.float32).T, feature_names=model.feature_names,
        feature_types=model.feature_types, enable_categorical=True, nthread=1)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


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


class Export(Tables):
    def test_xgboost_predicts_and_explains_the_same(self):
        for objective in OBJECTIVES:
            with self.subTest(objective):
                columns = self.table(objective)
                results = run(TREES + f"trees.objective={objective} trees.rounds=8 trees.bins=32")
                model, matrix = exported(columns)
                scores = predict("new.h5", "--shap")
                assert_near(model.predict(matrix), scores["trees/prediction"], 1e-5)
                assert_near(model.predict(matrix, pred_contribs=True), scores["trees/shap"], 1e-5)
                self.assertEqual(json.loads(model.attr("classes")),
                                 list(results.get("trees/classes", [])))
                gains = model.get_score(importance_type="total_gain")
                assert_allclose([gains.get(name, 0) for name in model.feature_names],
                                results["trees/importance/gain"], 1e-5)

    def test_every_float32_takes_the_same_side(self):
        one, tiny = np.float32(1), np.float32(1e-45)
        x = np.array([np.nan, -3e38, -1, -tiny, 0, tiny, 0.1, 1, np.nextafter(one, one + 1),
                      2**24, 2**24 + 2, 3e38], np.float32)
        for values in x[:2], x[-3:-1], np.append(x, np.float32(np.inf)):
            write_table("part.h5", {"x": values, "y": np.arange(len(values))})
            results = run(TREES + "trees.rounds=1 trees.learning_rate=1 trees.l2=0")
            cuts = results.get("trees/bins/cuts", np.zeros(0)).astype(np.float32)
            beside = [np.nextafter(cuts, np.float32(end)) for end in (-np.inf, np.inf)]
            probes = np.concatenate([x, cuts, *beside])
            columns = {"x": probes[~(np.abs(probes) > 3.1e38)]}
            write_table("new.h5", columns)
            model, matrix = exported(columns)
            assert_near(model.predict(matrix), predict("new.h5")["trees/prediction"], 1e-6)

    def test_levels_of_every_kind_keep_their_sides(self):
        rows = np.arange(3000)
        names = np.array(['a "b"', "c\\d", "e\nf", "\x01", ""])
        for x, y in [(names[rows % 5], rows % 5 + 100 * (rows % 5 == 4)),
                     (rows % 1000 * 7 - 50, rows % 1000 % 3 + (rows % 1000 > 254))]:
            columns = {"x": x, "y": y}
            write_table("part.h5", columns)
            run(TREES + "trees.rounds=3 input.categorical=x")
            model, matrix = exported(columns)
            assert_near(model.predict(matrix), predict()["trees/prediction"], 1e-6)
            learner = json.loads(Path("model.json").read_text())["learner"]
            for tree in learner["gradient_booster"]["model"]["trees"]:
                self.assertLess(max(tree["categories_sizes"]), 255)

    def test_names_that_xgboost_forbids_are_left_to_the_attributes(self):
        for name, kept in ('größe "a\\b"', True), ("mass [kg]", False):
            columns = {name: np.arange(20), "y": np.arange(20)}
            write_table("part.h5", columns)
            run(TREES + "trees.rounds=1")
            model, matrix = exported(columns)
            self.assertEqual(model.feature_names, [name] if kept else None)
            assert_near(model.predict(matrix), predict()["trees/prediction"], 1e-6)

    def test_what_xgboost_cannot_express_is_refused(self):
        rows = np.arange(1000.0)
        for x, y, objective, cause in [
                (rows, rows, "gaussian", "gaussian"),
                (1.7e9 + rows, rows, "squared", "bins of 'x'"),
                (20180128 + rows % 2, rows % 2, "squared", "bins of 'x'"),
                (1e40 * rows, rows, "squared", "bins of 'x'"),
                (rows, 1e-50 * rows, "squared", "rescale the target"),
                (rows, 1e40 * (1 + rows), "gamma", "rescale the target")]:
            write_table("part.h5", {"x": x, "y": y})
            run(TREES + f"trees.rounds=1 trees.objective={objective}")
            self.assert_refused(export(status=2), "results.h5", cause)
            self.assertFalse(list(Path().glob("model*")))
        write_table("part.h5", {"x": 1.7e9 + 600 * rows, "y": rows})
        run(TREES + "trees.rounds=1")
        self.assertIn("float32 is coarse for some bins of x", export())

    def test_only_an_earlier_export_is_replaced_and_only_by_a_whole_one(self):
        self.table("squared")
        run(TREES + "trees.rounds=5")
        self.assertNotIn("warning", export("new/model.json"))
        Path("other.json").write_text('{"learner":{"attributes":{}}}')
        os.symlink("results.h5", "link.json")
        os.link("results.h5", "draft.json.partial")
        before = contents()
        for output in "link.json", "draft.json", "other.json", "new":
            self.assert_refused(export(output, status=2), output, "another path")
        log = shardfit("export", "results.h5", "--format", "onnx", "-o", "a", status=2)
        self.assert_refused(log, "onnx", "xgboost")
        full = subprocess.run(
            [os.environ["SHARDFIT"], "export", "results.h5", "-o", "new/model.json"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
            restore_signals=False, capture_output=True, text=True)
        self.assertEqual(full.returncode, 1)
        self.assert_refused(full.stderr, "cannot write")
        self.assertEqual(contents(), before)
        run(TREES + "trees.rounds=1")
        export("new/model.json")
        self.assertEqual(len(xgboost.Booster(model_file="new/model.json").get_dump()), 1)


if __name__ == "__main__":
    unittest.main()
