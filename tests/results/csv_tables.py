"""`show --csv`: every result as one tidy table, which pandas reads back to the same bits."""
import csv
import io
import unittest

import jobs
import pandas as pd
from displays import mixed_columns, printed, wide_columns
from jobs import np
from numpy.testing import assert_array_equal


def frame(path, file="results.h5"):
    text = printed("show", file, "--csv", path)
    return pd.read_csv(io.StringIO(text), float_precision="round_trip")


def with_intercepts(results, prefix, name, intercept):
    return np.concatenate([results[f"{prefix}/{intercept}"][..., None],
                           results[f"{prefix}/{name}"]], axis=-1).ravel()


class Tables(jobs.JobTest):
    def setUp(self):
        super().setUp()
        self.columns = mixed_columns(self.random)
        jobs.write_table("part.h5", self.columns)

    def test_descriptions_have_a_row_for_each_combination_of_labels(self):
        results = jobs.run("job.stages=stats,quantiles,covariance covariance.components=2")
        stats = frame("stats")
        assert_array_equal(stats["column"], results["stats/columns"])
        self.assertEqual({f"stats/{name}" for name in stats.columns[1:]},
                         {path for path in results if path.startswith("stats/")}
                         - {"stats/columns"})
        for name in stats.columns[1:]:
            assert_array_equal(stats[name], results[f"stats/{name}"], name)
        names = results["stats/columns"]
        quantiles = frame("/quantiles/").pivot(index="column", columns="probability").loc[names]
        assert_array_equal(quantiles, results["quantiles/values"])
        pairs = frame("covariance").pivot(index="column", columns="with", values="correlation")
        assert_array_equal(pairs.loc[names, names], results["covariance/correlation"])
        components = frame("covariance/pca")
        assert_array_equal(components["component"], np.repeat([1, 2], len(names)))
        assert_array_equal(components["loading"], results["covariance/pca/components"].ravel())
        assert_array_equal(frame("quantiles/histogram")["high"],
                           results["quantiles/histogram/edges"][:, 1:].ravel())
        self.assertEqual(frame("level_counts").set_index(["column", "level"])["count"]["colour"]
                         .to_dict(), pd.Series(self.columns["colour"]).value_counts().to_dict())

    def test_coefficients_start_with_the_intercept(self):
        results = jobs.run("job.stages=linear input.target=y,z")
        table = frame("linear")
        features = ["(intercept)", *results["linear/features"]]
        assert_array_equal(table["feature"], 2 * features)
        assert_array_equal(table["target"], np.repeat(["y", "z"], len(features)))
        assert_array_equal(table["coefficient"],
                           with_intercepts(results, "linear", "coefficients", "intercept"))
        assert_array_equal(table["p_value"],
                           with_intercepts(results, "linear", "p_value", "intercept_p_value"))
        assert_array_equal(frame("linear/fit")["r2"], results["linear/r2"])

        results = jobs.run("job.stages=linear input.target=y linear.intercept=false")
        assert_array_equal(frame("linear")["coefficient"], results["linear/coefficients"])
        results = jobs.run("job.stages=linear input.target=y,z linear.ridge=1,10,100")
        assert_array_equal(frame("linear/path")["coefficient"],
                           with_intercepts(results, "linear/path", "coefficients", "intercept"))

    def test_classes_and_lambdas_label_the_path(self):
        results = jobs.run("job.stages=linear input.target=colour input.features=a,y "
                           "linear.family=multinomial linear.lambda=0.1,0.01")
        path = frame("linear/path")
        assert_array_equal(path["class"], np.repeat(results["linear/classes"], 6))
        assert_array_equal(path["lambda"][:6], np.repeat([0.1, 0.01], 3))
        assert_array_equal(path["coefficient"],
                           with_intercepts(results, "linear/path", "coefficients", "intercept"))
        assert_array_equal(frame("linear/fit")["deviance"], [results["linear/deviance"]])

    def test_any_other_group_or_dataset_is_a_plain_table(self):
        results = jobs.run("job.stages=trees input.target=y trees.rounds=4 validation.fraction=0.3")
        assert_array_equal(frame("trees")["gain"], results["trees/importance/gain"])
        assert_array_equal(frame("trees/history")[["round", "validation"]].T,
                           [[1, 2, 3, 4], results["trees/history/validation"]])
        assert_array_equal(frame("trees/validation")["rmse"], [results["trees/validation/rmse"]])
        assert_array_equal(frame("levels/starts")["starts"], results["levels/starts"])
        log = jobs.shardfit("show", "results.h5", "--csv", "linear", status=2)
        self.assert_refused(log, "no table 'linear'", "trees, trees/history")

    def test_a_matrix_that_stays_in_its_file(self):
        jobs.write_table("part.h5", wide_columns(self.random))
        results = jobs.run("job.stages=covariance")
        assert_array_equal(frame("covariance")["covariance"],
                           results["covariance/covariance"].ravel())

    def test_histograms_have_the_bounds_of_each_cell(self):
        results = jobs.run("job.stages=histograms input.weight=w "
                           "histograms.h=edges(a,-1,0,2),levels(colour)")
        table = frame("histograms/h")
        assert_array_equal(table["a_low"], np.repeat([-np.inf, -1, 0, 2], 3))
        assert_array_equal(table["a_high"], np.repeat([-1, 0, 2, np.inf], 3))
        assert_array_equal(table["colour"], 4 * ["blue", "green", "red"])
        assert_array_equal(table["count"], results["histograms/h/counts"].ravel())
        assert_array_equal(table["sum_weights"], results["histograms/h/sum_weights"].ravel())

    def test_many_groups_are_written_whole_and_in_order(self):
        rows = 150000
        jobs.write_table("part.h5", {"k": self.random.integers(0, 10**6, rows),
                                     "x": self.random.normal(size=rows)})
        results = jobs.run("job.stages=stats,quantiles groups.by=k quantiles.probabilities=0.1,0.5")
        stats = frame("groups/stats")
        assert_array_equal(stats["k"], results["groups/keys/k"])
        for name in "count", "mean", "std":
            assert_array_equal(stats[name], results[f"groups/stats/{name}"].ravel(), name)
        assert_array_equal(frame("groups/quantiles")["quantile"],
                           results["groups/quantiles/values"].ravel())
        assert_array_equal(frame("groups")["rows"], results["groups/rows"])

    def test_a_group_without_a_model_has_its_reason(self):
        jobs.write_table("part.h5", {**self.columns, "k": np.minimum(np.arange(300), 1)})
        results = jobs.run("job.stages=linear,covariance input.target=y input.features=a,b "
                           "groups.by=k")
        table = frame("groups/linear")
        assert_array_equal(table["coefficient"],
                           with_intercepts(results, "groups/linear", "coefficients", "intercept"))
        reason = results["groups/linear/reason_names"][results["groups/linear/reason"][0]]
        assert_array_equal(table["reason"][:3], 3 * [reason])
        assert_array_equal(frame("groups/linear/fit")["rows_used"], [1, 299])
        assert_array_equal(frame("groups/covariance")["correlation"],
                           results["groups/covariance/correlation"].ravel())
        self.assertIn(f"linear lacks results for 1 of 2 groups: {reason}",
                      printed("show", "results.h5"))

    def test_keys_keep_their_digits_and_times_are_dates(self):
        jobs.write_table("part.h5", {"id": 2**60 + np.arange(3), "x": [1, 2, 3],
                                     "day": [0, 59.5, 1],
                                     "column": np.float32([0.1, 0.7, np.nan])})
        with jobs.h5py.File("part.h5", "r+") as file:
            file["day"].attrs.update(units="days since 2000-01-01", calendar="360_day")
        jobs.run("job.stages=stats groups.by=id,day,column")
        lines = printed("show", "results.h5", "--csv", "groups/stats").splitlines()
        self.assertEqual([line.split(",")[:4] for line in lines], [
            ["id", "day", "column", "column_2"],
            [str(2**60), "2000-01-01 00:00:00", "0.1", "x"],
            [str(2**60 + 1), "2000-02-30 12:00:00", "0.7", "x"],
            [str(2**60 + 2), "2000-01-02 00:00:00", "", "x"]])

    def test_text_stays_text_in_a_spreadsheet(self):
        formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\tx"]
        others = ["-5", "a,b", 'say "hi"', "two\nlines", "a;=b", "plain"]
        jobs.write_table("part.h5", {"key": formulas + others, "=x": -np.arange(12.0)})
        jobs.run("job.stages=stats groups.by=key")
        text = printed("show", "results.h5", "--csv", "groups/stats")
        rows = list(csv.DictReader(io.StringIO(text)))
        self.assertCountEqual([row["key"] for row in rows], ["'" + f for f in formulas] + others)
        self.assertEqual({row["column"] for row in rows}, {"'=x"})
        self.assertIn("-11", [row["mean"] for row in rows])
        self.assertIn('"a;=b"', text)
        self.assertIn('\n"-5",', text)
        self.assertIn("18 texts have a leading apostrophe",
                      jobs.shardfit("show", "results.h5", "--csv", "groups/stats"))

    def test_predictions_have_their_copies_and_a_column_for_each_output(self):
        ids = np.uint64(2**64 - 1) - np.arange(300, dtype=np.uint64)
        jobs.write_table("part.h5", {**self.columns, "id": ids, "flag": self.columns["a"] > 0})
        jobs.run("job.stages=trees input.target=colour input.features=a,y input.id=id "
                 "trees.rounds=2")
        scores = jobs.predict("part.h5", "--keep", "colour,flag", "--shap", "--where", "w > 1")
        table = frame("predictions", "scores.h5")
        chosen = np.flatnonzero(self.columns["w"] > 1)
        assert_array_equal(table["row"], chosen)
        assert_array_equal(table["id"], ids[chosen])
        assert_array_equal(table["colour"], self.columns["colour"][chosen])
        assert_array_equal(table["flag"], self.columns["a"][chosen] > 0)
        assert_array_equal(table[["trees_blue", "trees_green", "trees_red"]],
                           scores["trees/prediction"])
        assert_array_equal(table[[f"trees_shap_green_{name}" for name in ("a", "y", "bias")]],
                           scores["trees/shap"][:, 1])
        self.assertNotIn("trees_shap_red_a", frame("trees/prediction", "scores.h5"))
        shown = printed("show", "scores.h5")
        self.assertIn("200 rows were scored where w > 1", shown)
        self.assertIn(f"{scores['trees/prediction'][-1, 2]:.6g}", shown)


if __name__ == "__main__":
    unittest.main()
