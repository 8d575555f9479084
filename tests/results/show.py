"""`show` prints what the results hold, and `check` what a job needs."""
import json
import re
import unittest
from pathlib import Path

import jobs
from displays import AWKWARD_NAMES, mixed_columns, printed, table, wide_columns
from jobs import h5py, np


def numbers(rows, column):
    return np.array([float(row[column].strip("*%")) for row in rows])


class Show(jobs.JobTest):
    def setUp(self):
        super().setUp()
        self.columns = mixed_columns(self.random)
        jobs.write_table("part.h5", self.columns)

    def test_each_target_has_the_summary_of_its_least_squares_fit(self):
        jobs.run("job.stages=linear input.target=y,z input.features=a,b")
        parts = printed("show", "results.h5").split("Coefficients for ")[1:]
        design = np.column_stack([np.ones(300), self.columns["a"], self.columns["b"]])
        self.assertEqual([part[:2] for part in parts], ["y:", "z:"])
        for part in parts:
            estimates, (squares,), *_ = np.linalg.lstsq(design, self.columns[part[0]], rcond=None)
            errors = np.sqrt(squares / 297 * np.diag(np.linalg.inv(design.T @ design)))
            rows = table(part, ["feature", "estimate", "std. error", "t value", "Pr(>|t|)"])
            self.assertEqual([row[0] for row in rows], ["(intercept)", "a", "b"])
            np.testing.assert_allclose(numbers(rows, 1), estimates, 1e-5)
            np.testing.assert_allclose(numbers(rows, 2), errors, 1e-5)
            np.testing.assert_allclose(numbers(rows, 3), estimates / errors, atol=0.006)
            np.testing.assert_allclose(numbers(rows, 6), estimates + 1.967984 * errors, 1e-5)
            self.assertIn(f"standard error {np.sqrt(squares / 297):.6g} on 297 degrees", part)
            self.assertIn("on 2 and 297 degrees of freedom", part)
        self.assertEqual(table(parts[0], ["feature"])[1][4::3], ["<2e-16", "***"])

    def test_a_generalised_model_has_its_family_and_its_scores(self):
        jobs.write_table("part.h5", {**self.columns, "high": self.columns["y"] > 3})
        results = jobs.run("job.stages=linear input.target=high input.features=a,b "
                           "linear.family=binomial validation.fraction=0.3")
        text = printed("show", "results.h5")
        rows = table(text, ["feature", "estimate", "std. error", "z value", "Pr(>|z|)", "2.5%"])
        np.testing.assert_allclose(numbers(rows[1:], 5), results["linear/confidence_low"], 1e-5)
        for words in ("Family binomial with the link logit", f"AIC {results['linear/aic']:.8g}",
                      f"Validation auc {results['linear/validation/auc']:.6g}"):
            self.assertIn(words, text)

    def test_classes_have_coefficients_of_their_own_along_a_path(self):
        results = jobs.run("job.stages=linear input.target=colour input.features=a,b,y "
                           "linear.family=multinomial linear.lambda=auto")
        text = printed("show", "results.h5")
        red = dict(table(text.split("Coefficients for red")[1], ["feature"]))
        self.assertEqual(red["y"], f"{results['linear/coefficients'][2, 2]:.6g}")
        self.assertEqual([row[0] for row in table(text, ["lambda"]) if "chosen" in row],
                         [f"{results['linear/lambda']:.6g}"])
        self.assertIn(["logloss", "5", f"{results['linear/cv/logloss'].mean():.6g}"],
                      [row[:3] for row in table(text, ["metric"])])

    def test_linear_models_stand_side_by_side(self):
        fits = []
        for name, features in ("short", "a"), ("long", "b,a"):
            jobs.job(f"job.stages=linear input.target=y input.features={features} "
                     f"output.file={name}.h5")
            fits.append(jobs.read(f"{name}.h5"))
        rows = table(printed("show", "short.h5", "long.h5"),
                     ["linear model", "short.h5", "long.h5"])
        self.assertEqual(rows[4:6], [
            ["a", *(f"{fit['linear/coefficients'][-1]:.6g}" for fit in fits)],
            [f"({fit['linear/std_error'][-1]:.4g})" for fit in fits]])
        self.assertEqual(rows[6][0], "b")

    def test_every_stage_as_tables_and_as_json(self):
        results = jobs.run(
            "job.stages=stats,quantiles,covariance,linear,trees input.target=y input.weight=w "
            "stats.weighted=true covariance.components=2 linear.ridge=1e4,0,1 "
            "validation.fraction=0.3 trees.objective=quantile trees.alpha=0.7 trees.metrics=mae "
            "trees.early_stopping=3 trees.learning_rate=1")
        text = printed("show", "results.h5")
        for heading, column, expected in [
                (["column", "count", "missing", "weight"], 4, results["stats/mean"]),
                (["column", "1%"], 4, results["quantiles/values"][:, 3]),
                (["component"], 1, np.sqrt(results["covariance/pca/explained_variance"])),
                (["ridge"], 3, results["linear/path/score"])]:
            np.testing.assert_allclose(numbers(table(text, heading), column), expected, 1e-5)
        np.testing.assert_allclose(numbers(table(text, ["column", "a"]), 2),
                                   results["covariance/correlation"][1], atol=6e-4)
        self.assertIn(f"red ({np.sum(self.columns['colour'] == 'red')}), green", text)
        self.assertEqual([float(row[0]) for row in table(text, ["ridge"]) if "chosen" in row],
                         [results["linear/ridge"]])
        self.assertIn("objective quantile with alpha 0.7", text)
        kept = results["trees/best_round"] + 1
        self.assertIn(f"kept the best {kept} of {kept + 3} rounds", text)
        self.assertIn(f"pinball {results['trees/history/train'][kept - 1]:.6g} after", text)
        self.assertIn(["mae", f"{results['trees/validation/mae']:.6g}",
                       f"{results['trees/validation/constant_mae']:.6g}"], table(text, ["metric"]))
        self.assertEqual({row[0]: int(row[3]) for row in table(text, ["feature", "share of gain"])},
                         dict(zip(results["trees/features"], results["trees/importance/count"])))

        whole = json.loads(printed("show", "--json", "results.h5"))
        for path, value in results.items():
            if re.match("log|trees/nodes|trees/bins|run/(mergeable|contents|sample)", path):
                continue
            found = whole
            for name in path.split("/"):
                found = found[name]
            if np.asarray(value).dtype.kind == "f":
                found, value = np.array(found, float), np.where(np.isfinite(value), value, np.nan)
            np.testing.assert_array_equal(found, value, path)
        self.assertEqual(json.loads(printed("show", "--json", "results.h5", "results.h5")),
                         [whole, whole])

    def test_a_scoreboard_has_the_settings_that_differ_and_marks_the_best(self):
        for depth in 1, 3:
            jobs.job(f"job.stages=trees input.target=colour trees.rounds=5 trees.max_depth={depth} "
                     f"validation.fraction=0.3 trees.metrics=auc output.file={depth}.h5")
        rows = table(printed("show", "1.h5", "3.h5"),
                     ["file", "max_depth", "rounds kept", "training logloss", "validation logloss",
                      "validation auc"])
        self.assertEqual([row[:3] for row in rows], [["1.h5", "1", "5"], ["3.h5", "3", "5"]])
        for column, metric, best in (4, "logloss", min), (5, "auc", max):
            scores = [jobs.read(row[0])[f"trees/validation/{metric}"] for row in rows]
            self.assertEqual([row[column] for row in rows],
                             ["*" * int(s == best(scores)) + f"{s:.6g}" for s in scores])
        self.assertIn("3 classes: blue, green, red", printed("show", "1.h5"))
        jobs.job("job.stages=trees input.target=colour trees.rounds=5 validation.fraction=0.5")
        self.assertNotIn("*", printed("show", "1.h5", "results.h5"))  # on other rows

    def test_a_wide_matrix_is_read_in_pieces(self):
        jobs.write_table("part.h5", wide_columns(self.random))
        results = jobs.run("job.stages=covariance")
        strongest = table(printed("show", "results.h5"), ["column", "with"])
        self.assertEqual(strongest[0][:2], ["X_1090", "X_1107"])
        upper = np.abs(np.triu(results["covariance/correlation"], 1))
        np.testing.assert_allclose(np.abs(numbers(strongest, 2)),
                                   np.sort(upper, None)[:-16:-1], atol=6e-5)
        with h5py.File("results.h5", "r+") as file:  # a smaller one keeps the JSON short
            del file["covariance"]
            file["matrix"] = upper[:3]
            file["matrix"].attrs["bulk"] = 1
        np.testing.assert_array_equal(json.loads(printed("show", "--json", "results.h5"))["matrix"],
                                      upper[:3])

    def test_the_checkpoint_of_an_update_is_found(self):
        jobs.job("job.stages=stats", "update", ["--time-limit", "0.001s"], status=75)
        self.assertTrue(Path("results.h5.ckpt/update").is_dir())
        self.assertIn("The job is unfinished", printed("show", "results.h5.ckpt"))

    def test_names_cannot_steer_the_terminal(self):
        jobs.write_table("part.h5", {name: self.random.normal(size=30) for name in AWKWARD_NAMES})
        jobs.run("job.stages=stats,covariance,linear,trees input.target=gr* trees.rounds=2")
        for text in printed("show", "results.h5"), printed("check", "job.ini", "--set",
                                                           "job.stages=stats"):
            self.assertNotIn("\x1b", text)
            self.assertIn(r"red\x1b[31m\x0aline", text)
            self.assertIn("a&amp;b %s%n", text)

    def test_an_edited_file_is_refused_by_name(self):
        jobs.run("job.stages=linear input.target=y")
        with h5py.File("results.h5", "r+") as file:
            del file["linear/std_error"]
            file["linear/std_error"] = [1.0]
        for command in ["show"], ["report", "-o", "page.html"]:
            self.assert_refused(jobs.shardfit(*command, "results.h5", status=2), "results.h5",
                                "std_error' has the wrong size")
        self.assertEqual(list(Path().glob("page*")), [])

    def test_edges_have_the_digits_that_tell_them_apart(self):
        jobs.write_table("part.h5", {"x": [0.0]})
        jobs.run("job.stages=histograms histograms.near=regular(x,7,-1.3,2.9) "
                 "histograms.far=regular(x,4,1700000000,1700000001)")
        words = printed("show", "results.h5").split()
        self.assertIn("-0.7", words)
        self.assertIn("1700000000.25", words)

    def test_models_for_each_group_and_their_gaps_are_explained(self):
        x = np.arange(9.0)
        jobs.write_table("part.h5", {"k": x // 4, "x": x, "y": x * x})
        jobs.run("job.stages=linear input.target=y groups.by=k input.where=x>3")
        jobs.predict()
        text = printed("show", "scores.h5")
        self.assertIn("4 rows have keys that no group has", text)
        self.assertIn("5 rows have no prediction of the linear model", text)
        self.assertIn("not compared", printed("show", "results.h5", "results.h5"))
        self.assertEqual(printed("show", "results.h5", "--csv", "groups/keys"),
                         "k,rows\n1,4\n2,1\n")


class Check(jobs.JobTest):
    def run_starter(self, *arguments):
        Path("starter.ini").write_text(printed("check", *arguments))
        jobs.shardfit("run", "starter.ini")
        return jobs.read()

    def test_types_rows_and_options_that_hold_the_memory(self):
        with h5py.File("part.h5", "w") as file:
            for name, kind in ("x", "f4"), ("n", "u2"), ("y", "f8"):
                file.create_dataset(name, (10**9,), kind, chunks=(4096,))
        Path("job.ini").write_text("[job]\nstages = trees\n[input]\nfiles = part.h5\ntarget = y\n"
                                   "[output]\nfile = results.h5\n")
        text = printed("check", "job.ini", "--ranks", 2, "--threads", 8)
        self.assertCountEqual(table(text, ["column", "role", "kind", "type"]),
                              [["x", "feature", "number", "float32"],
                               ["n", "feature", "number", "uint16"],
                               ["y", "target", "number", "float64"]])
        self.assertIn("Input: 1000000000 rows in 1 file\n", text)
        layouts = table(text, ["ranks", "memory a rank", "sbatch options"])
        self.assertEqual([row[0] for row in layouts[:3]], ["2", "4", "8"])
        for ranks, need, options in layouts:
            amount, unit = re.fullmatch(f"--nodes={ranks} --ntasks-per-node=1 --cpus-per-task=8 "
                                        r"--mem=(\d+)([MG])", options).groups()
            granted = int(amount) << {"M": 20, "G": 30}[unit]
            needed = float(need[:-3]) * {"MB": 1e6, "GB": 1e9}[need[-2:]]
            self.assertTrue(1.15 * needed < granted < 2 * needed, (need, options))

    def test_a_starter_job_excludes_exactly_what_cannot_be_used(self):
        short = ["a, b", " padded ", "x ; y", "x #y", "it's \"so\", then", "k=v", "[z]", "a*",
                 "\xa0n", "two\nlines", *AWKWARD_NAMES]
        kept = ["ab", "two_lines", "x", "z", "order #"]
        with h5py.File("my data, 1 ;a.h5", "w", track_order=True) as file:
            for name in short:
                file[f"a run/{name}"] = [1.0]
            for name in kept:
                file[f"a run/{name}"] = self.random.normal(size=120)
        results = self.run_starter("my data, 1 ;a.h5", "--set", "Input.Target = order #",
                                   "--set", "trees.rounds=9", "--set", "trees.rounds=2")
        self.assertCountEqual(results["stats/columns"], kept)
        self.assertEqual(len(results["trees/history/validation"]), 2)
        self.assertNotIn("\x1b", Path("starter.ini").read_text())

    def test_a_starter_job_says_why_it_excludes_each_column(self):
        with h5py.File("part.h5", "w", track_order=True) as file:
            file["x"] = self.random.normal(size=120)
            file["short"] = [1.0, 2.0]
            file["cube"] = np.zeros((120, 2, 2))
            file["link"] = h5py.SoftLink("/a\n[job]\n" + "é" * 300)
            for number in range(40):
                file[f"scalar_{number}"] = [1.0]
        self.assertEqual(list(self.run_starter("part.h5")["stats/columns"]), ["x"])
        text = Path("starter.ini").read_text()
        for remark in ("'short' is excluded: it has 2 rows, and the other columns have 120.",
                       "'cube' is excluded: it has 3 dimensions",
                       "'link' is excluded: it is a link",
                       "3 more are excluded"):
            self.assertIn("\n; " + remark, text)

    def test_a_starter_job_keeps_derived_columns_as_they_were_typed(self):
        words = np.array([b"a;b", b"c", b"d"] * 2)
        jobs.write_table("part.h5", {"x": np.arange(6.0), "word": words})
        results = self.run_starter("part.h5", "--set", "Columns. Twice X = max(x, 1) * 2", "--set",
                                   "input.features=Twice X", "--set",
                                   "Input.Where=word in (\"a;b\", 'c')")
        self.assertEqual(list(results["stats/columns"]), ["Twice X"])
        self.assertEqual(list(results["stats/sum"]), [2 + 2 + 6 + 8])
        log = jobs.shardfit("check", "part.h5", "--set", "input.where=x >\n1", status=2)
        self.assert_refused(log, "line break")

    def test_a_starter_job_takes_a_folder_and_spares_earlier_results(self):
        for part in 0, 1:
            jobs.write_table(f"data/part-{part}.h5", mixed_columns(self.random))
        self.assertEqual(self.run_starter("data")["stats/count"][0], 600)
        self.assertIn("file = results-2.h5", printed("check", "data/part-0.h5", "data/part-1.h5"))
        self.assert_refused(jobs.shardfit("check", "results.h5", status=2), "shardfit show")
        self.assert_refused(jobs.shardfit("check", "data", "--set", "input.target=nothing", ranks=2,
                                          status=2), "no column 'nothing'")
        Path("table.csv").write_text("a,b\n1,2\n")
        self.assert_refused(jobs.shardfit("check", "table.csv", status=2), "shardfit import")

    def test_a_starter_job_leaves_out_text_that_could_have_too_many_levels(self):
        with h5py.File("part.h5", "w") as file:
            for name, kind in ("x", "f4"), ("code", "S2"), ("serial", "S12"):
                file.create_dataset(name, (2**20 + 1,), kind, chunks=(4096,))
        self.assertIn("\nexclude = serial\n", printed("check", "part.h5"))


if __name__ == "__main__":
    unittest.main()
