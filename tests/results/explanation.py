"""The sample that a run keeps for `report`, and the numbers that are made of it."""
import gzip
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

    def assert_sums_up(self, results, model, targets, predictions, bins):
        order = np.argsort(predictions)
        parts = [each[order].reshape(bins, -1) for each in (predictions, targets - predictions)]
        kept = f"run/sample/{model}/residuals/"
        np.testing.assert_allclose(results[kept + "bins"],
                                   [parts[0].mean(1), parts[1].mean(1), parts[1].std(1)])
        low, high = results[kept + "range"]
        counts = np.histogram(np.clip(targets - predictions, low, high), 40, (low, high))[0]
        np.testing.assert_allclose(results[kept + "shares"], counts / len(targets))

    def test_no_single_row_is_kept(self):
        self.make(900)
        for more in ("y validation.where=held", "y validation.folds=3", "kind linear.ridge=1"):
            results = jobs.run(MODELS + "input.target=" + more)
            self.assertFalse([path for path in results if path.endswith("points")])
            kept = np.concatenate([np.ravel(value) for path, value in sample_of(results).items()
                                   if np.asarray(value).dtype.kind == "f"
                                   and not path.endswith("dependence/values")])
            self.assertGreater(len(kept), 100)
            self.assertFalse(np.isin(kept, [self.table[name] for name in "aby"]).any())

    def test_too_few_rows_leave_no_means(self):
        self.make(21)
        self.assertEqual(set(sample_of(jobs.run(MODELS + "input.target=y validation.where=held"))),
                         {"sample/linear/rows", "sample/trees/rows"})
        self.assertNotIn("Residuals", report())
        results = jobs.run(MODELS + "input.target=y")
        self.assertEqual(results["run/sample/linear/residuals/bins"].shape, (3, 2))

    def test_residuals_are_those_of_the_held_out_rows(self):
        self.make(900)
        results = jobs.run(MODELS + "input.target=y validation.where=held")
        held = self.table["held"]
        self.assert_sums_up(results, "linear", self.table["y"][held],
                            jobs.predict()["linear/prediction"][held], 20)
        self.assertFalse([path for path in results if path.startswith("trees/dependence")])
        self.assertIn("a sample of 300 validation rows", report())

    def test_folds_give_out_of_fold_residuals_and_the_dependence(self):
        self.make(240)
        results = jobs.run(MODELS + "input.target=y validation.folds=3 output.predictions=oof.h5")
        residuals = self.table["y"] - jobs.read("oof.h5")["trees/prediction"]
        np.testing.assert_allclose(results["run/sample/trees/residuals/range"],
                                   residuals.mean() + np.array([-4, 4]) * residuals.std())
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
        results = jobs.run(MODELS + "input.target=y")
        values = jobs.predict("part.h5", "--shap")["trees/shap"][:, :3]
        np.testing.assert_allclose(results["run/sample/trees/shap/deviations"][2],
                                   [np.nan, np.nan, values[:, 2].std()])
        self.assertGreater(np.diff(results["run/sample/trees/shap/means"][0, :2]), 1)
        sizes = np.abs(values).mean(0)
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
        self.assertGreater(whole["run/sample/trees/count"], 2048 + 100)
        tenths = whole["run/sample/trees/classes/0/bins"]
        self.assertLess(tenths[1].mean(), 0.05)
        false_rates, true_rates = whole["run/sample/trees/classes/0/roc"]
        np.testing.assert_allclose([false_rates[-1], true_rates[-1]], 1)
        self.assertAlmostEqual(np.trapz(true_rates, false_rates),
                               whole["run/sample/trees/classes/0/auc"], delta=0.01)
        self.assert_same_bits(sample_of(jobs.run(settings, ranks=2, threads=2)), sample_of(whole))

    def test_a_checkpoint_holds_the_sample_so_far(self):
        self.make(60000)
        settings = "job.stages=linear input.target=y input.features=a,b"
        whole = jobs.run(settings)
        self.forget()
        pieces = jobs.run_in_pieces(settings, [(1, 1), (2, 1)])
        self.assertGreater(len(pieces["resumed"]), 1)
        self.assertEqual(whole["run/sample/linear/count"], 2048)
        self.assert_same_bits(sample_of(pieces), sample_of(whole))

    def test_the_rows_of_format_3_are_still_plotted(self):
        fixture = jobs.SOURCE / "tests/fixtures/format-3-folds/results.h5.gz"
        Path("results.h5").write_bytes(gzip.decompress(fixture.read_bytes()))
        with h5py.File("results.h5", "a") as file:
            file["run/sample/trees/features"][:, -1] = 1e9
        for part in "Residuals by prediction", "out-of-fold rows", "SHAP values", "Dependence on x":
            self.assertIn(part, report())
        with h5py.File("results.h5", "a") as file:
            del file["run/sample/linear/points"]
            file["run/sample/linear/points"] = np.ones((5, 2))
        self.assert_refused(report(2), "run/sample")

    def test_a_sample_that_is_gone_or_edited(self):
        self.make(300)
        for path in ("linear/residuals/bins", "linear/residuals/range", "trees/shap/means",
                     "trees/dependence/starts", "trees/dependence/prediction"):
            jobs.run(MODELS + "input.target=y")
            with h5py.File("results.h5", "a") as file:
                del file["run/sample/" + path]
                file["run/sample/" + path] = np.ones((5, 1))
            self.assert_refused(report(2))
        with h5py.File("results.h5", "a") as file:
            del file["run/sample"]
        self.assertNotIn("SHAP", report())


if __name__ == "__main__":
    unittest.main()
