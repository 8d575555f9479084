"""[validation] folds for trees, and [output] predictions."""
import subprocess
import unittest
from os import environ
from pathlib import Path

from jobs import JobTest, job, np, predict, read, run, run_in_pieces, shardfit, write_table
from sklearn import metrics

close, equal = np.testing.assert_allclose, np.testing.assert_array_equal
TREES = "job.stages=trees input.target=y input.features=a,b,c trees.rounds=8 trees.max_depth=3 "
FOLDS = "validation.folds=3 output.predictions=held.h5 "


def printed(*arguments):
    return subprocess.run([environ["SHARDFIT"], *arguments], text=True, capture_output=True,
                          check=True).stdout


class TreeFolds(JobTest):
    def write(self, rows=3000, path="part.h5"):
        """The features have so few values that any large part of the rows has the same bins."""
        a, b = self.random.integers(0, 12, (2, rows))
        c = self.random.choice(["red", "green", "blue"], rows)
        y = np.sin(a) + (b > 5) * (c == "red") + self.random.normal(size=rows)
        table = {"a": a, "b": b, "c": c, "y": y, "w": self.random.uniform(0.5, 2, rows),
                 "o": self.random.normal(size=rows) / 4, "day": self.random.integers(0, 40, rows),
                 "kind": np.array(["x", "y", "z"])[np.digitize(y, [0, 2])], "high": y > 1.5,
                 "flag": (y > 1.5).astype(int)}
        write_table(path, table)
        return table

    def assert_same_model(self, results, plain):
        for path, value in plain.items():
            if path.startswith("trees/") and path != "trees/best_round":
                equal(results[path], value, path)

    def test_a_fold_whose_rows_lack_a_class_gives_it_half_a_row(self):
        table = self.write()
        table["kind"][7] = "q"
        write_table("part.h5", table)
        losses = run(TREES + "input.target=kind validation.folds=3")["trees/cv/logloss"]
        self.assertLess(np.ptp(losses), 0.05)

    def test_each_fold_is_a_job_on_its_rows(self):
        table = self.write()
        for model, kind in (("input.weight=w input.offset=o ", ""),
                            ("input.target=kind ", "validation.group=day"),
                            ("trees.objective=quantile ", "validation.order=day")):
            write_table("part.h5", table)
            results, held = run(TREES + model + FOLDS + kind), read("held.h5")
            folds = held["fold"]
            write_table("part.h5", {**table, "fold": folds})
            for k in range(3):
                rows = f"input.where=fold<={k} " if "order" in kind else ""
                alone = run(TREES + model + rows + f"validation.where=fold=={k}")
                metric = alone["trees/metric"]
                close(results[f"trees/cv/{metric}"][k], alone[f"trees/validation/{metric}"], 1e-6)
                close(held["trees/prediction"][folds == k],
                      predict()["trees/prediction"][folds == k], 1e-5, 1e-7)
            spans = [table["day"][folds == k] for k in range(-1, 3)]
            if "group" in kind:
                self.assertEqual(sum(len(set(days)) for days in spans), 40)
            if "order" in kind:
                self.assertTrue(all(a.max() < b.min() for a, b in zip(spans, spans[1:])))
                self.assertTrue(np.isnan(held["trees/prediction"][folds == -1]).all())

    def test_the_final_model_is_that_of_a_plain_job(self):
        self.write(40000)
        for extra in ("trees.subsample=0.5 input.weight=w ", "input.target=kind ",
                      "input.where=day>3 trees.subsample=0.7 input.offset=o "):
            self.assert_same_model(run(TREES + extra + FOLDS), run(TREES + extra))

    def test_the_mean_stops_early_and_test_files_choose_nothing(self):
        self.write(600)
        test = self.write(300, "test.h5")
        settings = TREES + "trees.learning_rate=0.5 trees.rounds=60 "
        curve = run(settings + FOLDS)["trees/history/cv"]
        grown = next(n for n in range(1, 61) if n > curve[:n].argmin() + 4)
        best = curve[:grown].argmin()
        settings += "validation.files=test.h5 "
        results = run(settings + FOLDS + "trees.early_stopping=4")
        equal(results["trees/history/cv"], curve[:grown])
        self.assertEqual((results["trees/best_round"], results["trees/chosen_by"]), (best, "cv"))
        close(results["trees/cv/rmse"].mean(), curve[best], 1e-12)
        close(results["trees/validation/rmse"],
              np.sqrt(np.mean((predict("test.h5")["trees/prediction"] - test["y"]) ** 2)), 1e-12)
        shown = printed("show", "results.h5")
        for words in ("Cross-validation", "folds also chose the rounds", "chose nothing"):
            self.assertIn(words, shown)
        self.assertIn("row,fold,trees\n", printed("show", "held.h5", "--csv", "predictions"))
        shardfit("report", "results.h5", "-o", "page.html")
        self.assertIn("mean of the folds", Path("page.html").read_text())
        self.assert_same_model(results, run(settings + f"trees.rounds={best + 1}"))

    def test_predictions_give_the_scores_of_both_models(self):
        table = self.write()
        both = TREES + FOLDS + "job.stages=linear,trees input.where=day>0 trees.metrics=auc "
        results, held = run(both + "input.target=high linear.family=binomial trees.objective="
                            "logistic linear.lambda=0.1,0.001"), read("held.h5")
        equal(held["fold"] == -1, table["day"] == 0)
        self.assertLessEqual(np.ptp(np.bincount(held["fold"][table["high"]] + 1)[1:]), 1)
        for model in ("linear", "trees"):
            for name, score in (("logloss", metrics.log_loss), ("auc", metrics.roc_auc_score)):
                close(results[f"{model}/cv/{name}"],
                      [score(table["high"][rows], held[f"{model}/prediction"][rows])
                       for rows in (held["fold"] == k for k in range(3))], 1e-4)

        results = run(both + "input.target=flag linear.family=binomial trees.metrics= "
                      "input.offset=o")
        held = read("held.h5")
        for model, folds in (("linear", held["linear/fold"]), ("trees", held["fold"])):
            squares = (table["flag"] - held[f"{model}/prediction"]) ** 2
            close(results[f"{model}/cv/rmse"] ** 2, [squares[folds == k].mean() for k in range(3)],
                  1e-9)

    def test_linear_models_take_a_test_set(self):
        self.write()
        self.write(500, "test.h5")
        settings = TREES + "job.stages=linear input.target=high linear.family=binomial "
        penalties = "linear.lambda=0.1,0.01,0.001 validation.folds=3 "
        alone = run(settings + penalties)
        results = run(settings + penalties + "validation.files=test.h5")
        for path in ("linear/path/score", "linear/cv/auc", "linear/coefficients"):
            equal(results[path], alone[path])
        plain = run(settings + f"linear.lambda={results['linear/lambda']} validation.files=test.h5")
        for name in ("logloss", "constant_logloss", "rows_used"):
            close(results[f"linear/validation/{name}"], plain[f"linear/validation/{name}"], 1e-5)

    def test_validation_rows_get_the_predictions_of_the_model(self):
        table = self.write()
        self.write(500, "test.h5")
        both = TREES + "job.stages=linear,trees input.offset=o "
        run(both + "validation.where=day>30")
        job(both + "validation.where=day>30 output.predictions=held.h5")
        held, rows = read("held.h5"), table["day"] > 30
        equal(held["fold"], np.where(rows, 0, -1))
        for path in ("linear/prediction", "trees/prediction"):
            equal(held[path], np.where(rows, predict()[path], np.nan))
        run(both + "validation.files=test.h5 output.predictions=held.h5")
        for path in ("linear/prediction", "trees/prediction"):
            equal(read("held.h5")[path], predict("test.h5")[path])

    def test_any_layout_and_any_restart_give_the_same_bits(self):
        self.write(20000)
        settings = (TREES + FOLDS + "validation.folds=2 trees.rounds=3 trees.early_stopping=1 "
                    "trees.subsample=0.8 ")
        for extra in ("input.target=kind", "validation.order=day"):
            whole, held = run(settings + extra), read("held.h5")
            self.assert_same_bits(run(settings + extra, ranks=3), whole)
            equal(read("held.h5")["trees/prediction"], held["trees/prediction"])
            self.forget()
            pieces = run_in_pieces(settings + extra + " output.predictions=", [(1, 2), (2, 1)])
            self.assert_same_bits(pieces, whole)
            self.assertTrue(any("folds" in activity for activity in pieces["resumed"]))
        run(settings + extra + " trees.rounds=2")
        job(settings + extra)
        self.assert_same_bits(read(), whole)

    def test_refusals(self):
        self.write(5)
        for settings, words in {
                "validation.folds=6": "6 folds need as many rows",
                "validation.folds=2 validation.order=c": "is text",
                "validation.folds=2 columns.u=a*0 validation.order=u": "has no row",
                "output.predictions=held.h5": "needs linear or trees, and [validation]",
                FOLDS + "output.predictions=./results.h5": "choose two paths",
                FOLDS + "output.predictions=part.h5": "one of the inputs"}.items():
            with self.subTest(settings):
                self.assert_refused(job(TREES + settings, status=2), words)


if __name__ == "__main__":
    unittest.main()
