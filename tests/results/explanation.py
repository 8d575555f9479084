"""The sample that a run keeps for `report`, and the numbers that are made of it."""
import html
import re
import unittest
from pathlib import Path

import jobs
from jobs import h5py, np

from sklearn.metrics import roc_auc_score

MODELS = "job.stages=linear,trees trees.rounds=8 input.features=a,b,town "


def report(status=0):
    log = jobs.shardfit("report", "results.h5", "-o", "page.html", status=status)
    return log if status else html.unescape(Path("page.html").read_text())


def sample_of(results):
    return {path[4:]: value for path, value in results.items() if path.startswith("run/sample/")}


class Explanation(jobs.JobTest):
    def make(self, rows):
        a, b = self.random.normal(size=(2, rows))
        town = self.random.choice(["Bern", "Oslo", "Riga"], rows, p=[0.2, 0.5, 0.3])
        y = 2 * a + b * b + (town == "Oslo") + self.random.normal(size=rows)
        self.table = {"a": a, "b": b, "town": town, "y": y, "held": np.arange(rows) % 3 == 0,
                      "rare": np.where(y > 8, 7, 0), "kind": np.digitize(y, [0, 3]).astype(str)}
        jobs.write_table("part.h5", self.table)

    def test_points_are_the_held_out_rows_with_their_predictions(self):
        self.make(900)
        results = jobs.run(MODELS + "input.target=y validation.where=held")
        predictions, held = jobs.predict(), self.table["held"]
        for model in "linear", "trees":
            expected = np.c_[self.table["y"], np.ones(900), predictions[f"{model}/prediction"]]
            self.assertCountEqual(map(tuple, results[f"run/sample/{model}/points"]),
                                  map(tuple, expected[held]))
        self.assertFalse([path for path in results if path.startswith("trees/dependence")])
        self.assertIn("a sample of 300 validation rows", report())

    def test_folds_give_out_of_fold_points_and_the_dependence(self):
        self.make(240)
        results = jobs.run(MODELS + "input.target=y validation.folds=3 output.predictions=oof.h5")
        self.assertCountEqual(map(tuple, results["run/sample/trees/points"][:, [0, 2]]),
                              zip(self.table["y"], jobs.read("oof.h5")["trees/prediction"]))
        self.assertIn("240 out-of-fold rows", report())
        own = {path.split("/")[2]: value for path, value in results.items()
               if path.startswith("trees/dependence/")}
        self.assertEqual(list(own["features"]), ["a", "b", "town"])
        self.assertEqual(list(own["levels"][own["starts"][2]:]), ["Oslo", "Riga", "Bern"])
        names = np.repeat(own["features"], np.diff(own["starts"]))
        self.assertLessEqual(set(own["values"][names == "a"]), set(self.table["a"]))
        grid = {name: np.tile(self.table[name], len(names)) for name in own["features"]}
        for i, name in enumerate(names):
            grid[name][240 * i:240 * (i + 1)] = own["levels"][i] or own["values"][i]
        jobs.write_table("grid.h5", grid)
        np.testing.assert_allclose(
            own["prediction"], jobs.predict("grid.h5")["trees/prediction"].reshape(-1, 240).mean(1))

    def test_the_summary_has_the_shap_values_of_predict(self):
        self.make(400)
        jobs.run(MODELS + "input.target=y")
        sizes = np.abs(jobs.predict("part.h5", "--shap")["trees/shap"][:, :3]).mean(0)
        figure = re.search('aria-label="SHAP values".*?</svg>', report(), re.DOTALL)[0]
        found = re.findall(r'(?s)"name end"[^>]*>(\w+).*?<text class="end"[^>]*>(.*?)<', figure)
        self.assertEqual(found, [(name, f"{size:.3g}")
                                 for name, size in zip(["a", "b", "town"], sizes)])

    def test_each_class_has_its_area(self):
        self.make(600)
        jobs.run(MODELS + "input.target=kind linear.ridge=1")
        predictions = jobs.predict()
        models = predictions["trees/prediction"], predictions["linear/prediction"]
        expected = [f"{roc_auc_score(self.table['kind'] == str(k), scores[:, k]):.3f}"
                    for scores in models for k in range(3)]
        self.assertEqual(re.findall(r"AUC ([\d.]+)", report()), expected)

    def test_a_long_table_keeps_its_rare_class_on_any_layout(self):
        self.make(150000)
        settings = MODELS + "input.target=rare trees.objective=logistic validation.where=held"
        whole = jobs.run(settings)
        target, weight, _ = whole["run/sample/trees/points"].T
        self.assertEqual(np.sum(target == 0), 2048)
        self.assertGreater(np.sum(target == 1), 100)
        self.assertAlmostEqual(np.average(target, weights=weight) / np.mean(self.table["rare"] > 0),
                               1, delta=0.2)
        self.assert_same_bits(sample_of(jobs.run(settings, ranks=2, threads=2)), sample_of(whole))

    def test_a_checkpoint_holds_the_sample_so_far(self):
        self.make(60000)
        settings = "job.stages=linear input.target=y input.features=a,b"
        whole = jobs.run(settings)
        self.forget()
        pieces = jobs.run_in_pieces(settings, [(1, 1), (2, 1)])
        self.assertGreater(len(pieces["resumed"]), 1)
        self.assertEqual(len(whole["run/sample/linear/points"]), 2048)
        self.assert_same_bits(sample_of(pieces), sample_of(whole))

    def test_a_sample_that_is_gone_or_edited(self):
        self.make(300)
        jobs.run(MODELS + "input.target=y")
        with h5py.File("results.h5", "a") as file:
            file["run/sample/trees/features"][:, 2] = 1e9
        self.assertIn("Dependence on town", report())
        with h5py.File("results.h5", "a") as file:
            del file["run/sample/linear/points"]
            file["run/sample/linear/points"] = np.ones((5, 2))
        self.assert_refused(report(2), "run/sample")
        with h5py.File("results.h5", "a") as file:
            del file["run/sample"]
        self.assertNotIn("SHAP", report())


if __name__ == "__main__":
    unittest.main()
