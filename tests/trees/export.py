"""Exported models in whichever XGBoost is here, through the manual's own code."""
import io
import json
import os
import re
import resource
import subprocess
import unittest
from pathlib import Path

from jobs import SOURCE, JobTest, h5py, np, predict, run, shardfit, write_table
from models import TREES, Tables, assert_near, export
from numpy.testing import assert_allclose
import pandas as pd
import xgboost

OBJECTIVES = "squared absolute huber quantile logistic softmax poisson gamma tweedie".split()
VERSION = tuple(int(number) for number in xgboost.__version__.split(".")[:2])
SNIPPET, = re.findall(r"```python\n(.*?)```", (SOURCE / "docs/exporting.md").read_text(), re.S)


def exported(table):
    """The model, and the table as the manual prepares it."""
    export()
    names = {"table": table}
    with xgboost.config_context(verbosity=0):
        exec(SNIPPET, names)
    names["model"].set_param("nthread", 1)
    return names["model"], names["data"]


def write_frame(path, frame):
    words = np.char.encode(frame["word"].fillna("").to_numpy(str))
    write_table(path, {**frame, "word": words})


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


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

    def test_rows_that_equal_a_cut_stay_on_its_right(self):
        """A table larger than the sample is cut at its values, which float32 may round down."""
        x = self.random.integers(0, 400, 140000) / 100
        write_table("part.h5", {"x": x, "y": np.cos(9 * x)})
        run(TREES + "trees.rounds=5")
        model, matrix = exported({"x": x})
        assert_near(model.predict(matrix), predict()["trees/prediction"], 1e-6)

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
                self.assertLessEqual(max(tree["categories_sizes"]), 500)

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
        before = contents()
        for output in "link.json", "other.json", "new":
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


class Frames(JobTest):
    def frame(self, rows=900):
        """Trains on levels of each kind, all of which matter, and returns those features."""
        word, whole, part = (self.random.integers(0, count, rows) for count in (5, 5, 3))
        x = self.random.integers(-9, 9, rows).astype(float)
        y = word ** 2 % 7 + whole ** 3 % 7 + 4 * (part == 1) + x / 3 + 9 * (x == 5)
        frame = pd.DataFrame({"word": np.array(["a", "ab", "c", "z\u00e9", "\u00e9"])[word],
                              "whole": np.array([-5, 1, 2, 3, 1e15])[whole],
                              "x": np.where(x == 5, -99.9, x),
                              "part": np.array([0.1, 2.5, 10])[part]})
        write_frame("part.h5", frame.assign(y=y))
        run(TREES + "trees.rounds=10 input.categorical=whole,part input.missing=x*:-99.9")
        return frame

    def scores_of(self, frame):
        write_frame("new.h5", frame)
        return predict("new.h5")["trees/prediction"]

    def test_a_frame_that_lacks_levels_is_scored_as_by_predict(self):
        frame = self.frame()
        frame = frame[(frame["word"] != "a") & (frame["whole"] != 1) & (frame["part"] != 0.1)]
        wanted = self.scores_of(frame)
        self.assertGreater(len(np.unique(wanted)), 10)
        kinds = {"word": "category", "whole": "Int64", "part": "category", "x": "Float64"}
        for table in (frame, frame.astype(kinds), frame.astype({"part": np.float32}),
                      pd.read_csv(io.StringIO(frame.to_csv()))):
            model, matrix = exported(table)
            assert_near(model.predict(matrix), wanted, 1e-6)

    def test_unseen_levels_and_missing_values_are_scored_as_by_predict(self):
        frame = self.frame()
        for step, name, value in [
                (3, "word", "new"), (5, "word", None), (7, "word", ""), (2, "whole", 4.0),
                (5, "whole", np.nan), (7, "whole", 2.5), (3, "part", 0.3), (11, "x", -99.9),
                (13, "x", np.inf), (17, "x", -np.inf), (19, "x", np.nan)]:
            frame.loc[::step, name] = value
        wanted = self.scores_of(frame)
        with h5py.File("new.h5") as file:
            for table in frame, frame.astype({"x": np.float32}), file:
                model, matrix = exported(table)
                assert_near(model.predict(matrix), wanted, 1e-6)

    def test_a_level_is_the_same_in_either_form_of_unicode(self):
        frame = self.frame()
        wanted = self.scores_of(frame)
        frame["word"] = frame["word"].str.normalize("NFD")
        model, matrix = exported(frame)
        assert_near(model.predict(matrix), wanted, 1e-6)

    def test_text_that_import_trimmed(self):
        frame = pd.DataFrame({"k": [" a", "b ", "c"] * 30, "y": [0, 5, 9] * 30})
        frame.to_csv("table.csv", index=False)
        shardfit("import", "table.csv", "-o", "table")
        run(TREES + "trees.rounds=3 input.files=table")
        model, matrix = exported(pd.read_csv("table.csv"))
        assert_near(model.predict(matrix), predict("table")["trees/prediction"], 1e-6)

    def test_categories_that_are_not_text(self):
        days = pd.to_datetime(["2020-01-01", "2020-02-01 08:30", "2020-03-01"])
        tenths = np.array([3, 7, 9])
        kinds = {"date": days, "span": days - days[0], "flag": np.array([False, True, True]),
                 "single": np.float32(tenths / 10), "packed": tenths * 0.1}
        for name, levels in kinds.items():
            with self.subTest(name):
                column = levels[np.arange(90) % 3]
                frame = pd.DataFrame({"k": column if name == "packed" else pd.Categorical(column),
                                      "y": [0, 5, 9] * 30})
                frame.to_hdf("part.h5", key="t", mode="w", format="table")
                run(TREES + "trees.rounds=3 input.path=/t input.categorical=k")
                model, matrix = exported(frame)
                assert_near(model.predict(matrix), predict()["trees/prediction"], 1e-6)

    def test_the_encoder_lists_the_levels_and_recodes_a_frame(self):
        frame = self.frame()
        export()
        learner = json.loads(Path("model.json").read_text())["learner"]
        names = "aabcz\u00e9\u00e9".encode()
        self.assertEqual(learner["gradient_booster"]["model"]["cats"], {
            "enc": [{"offsets": [0, 1, 3, 4, 7, 9], "values": list(np.frombuffer(names, np.int8))},
                    {"type": 15, "values": [-5, 1, 2, 3, 10 ** 15]},
                    {"offsets": [], "values": []},
                    {"offsets": [0, 3, 6, 8], "values": list(b"0.12.510")}],
            "feature_segments": [0, 5, 10, 10, 13],
            "sorted_idx": [4, 0, 1, 2, 3, 0, 1, 2, 3, 4, 0, 2, 1]})
        if VERSION < (3, 1):
            return
        model = xgboost.Booster({"nthread": 1}, model_file="model.json")
        words = ["c", "ab"] if VERSION < (3, 4) else ["c", "z\u00e9", "ab", "\u00e9"]
        frame = frame[frame["word"].isin(words) & (frame["whole"] != 1) & (frame["x"] != -99.9)]
        whole = frame["whole"].mask(frame["whole"] == 3)
        wanted = self.scores_of(frame.assign(whole=whole))
        frame = frame.assign(word=pd.Categorical(frame["word"], words),
                             whole=pd.Categorical(whole, np.int64(whole.dropna().unique())),
                             part=frame["part"].map("{:g}".format).astype("category"))
        assert_near(model.predict(xgboost.DMatrix(frame, enable_categorical=True)), wanted, 1e-6)
        assert_near(model.inplace_predict(frame), wanted, 1e-6)
        unseen = [("word", "new"), ("whole", 0)] if VERSION >= (3, 4) else []
        for name, wrong in ("whole", 1.0), ("whole", np.int32(1)), *unseen:
            with self.assertRaises(xgboost.core.XGBoostError):
                model.inplace_predict(frame.assign(**{name: pd.Categorical([wrong] * len(frame))}))


if __name__ == "__main__":
    unittest.main()
