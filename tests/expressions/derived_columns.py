"""[columns], against the same job on a table that stores them; and what results keep of them."""
import json
import os
import shutil
import subprocess
import unittest
from pathlib import Path

from expressions import mixed_table, options, refusal, run, without_expressions
from jobs import JobTest, h5py, job, np, predict, read, shardfit, write_table

ROWS = 20000
COLUMNS = {"ratio": "a / (w + 1)", "square": "ratio * ratio", "high": "y > 1", "light": "w / 2",
           "place": 'if(n > 4, "away", town)', "step": "n % 3", "key": "n * 1000 + 1",
           "grade": 'if(y > 2, "A", if(y > 0, "B", "C"))', "twice": "2 * y"}


def printed(*arguments):
    return subprocess.run([os.environ["SHARDFIT"], *arguments], capture_output=True, text=True,
                          check=True).stdout


class DerivedColumns(JobTest):
    def setUp(self):
        super().setUp()
        self.table = table = mixed_table(self.random, ROWS)
        write_table("part.h5", table)
        ratio, y = table["a"] / (table["w"] + 1), table["y"]
        self.derived = {
            "ratio": ratio, "square": ratio * ratio, "high": y > 1, "light": table["w"] / 2,
            "place": np.where(table["n"] > 4, "away", table["town"]), "step": table["n"] % 3,
            "key": table["n"] * 1000 + 1, "grade": np.array(list("CBA"))[(y > 0) * 1 + (y > 2)],
            "twice": 2 * y}

    def test_a_derived_column_stands_wherever_a_stored_one_can(self):
        write_table("stored.h5", self.table | self.derived)
        common = "trees.rounds=2 input.features=b,ratio,square,place,step,key "
        for settings in (
                "job.stages=stats,quantiles,covariance,linear,trees input.target=twice "
                "input.weight=light input.categorical=step input.id=key trees.monotone=ratio:+1 "
                "input.missing=step:2,place:Oslo validation.fraction=0.4 validation.group=place "
                "linear.incomplete=mean",
                "job.stages=trees input.target=high validation.fraction=0.5 validation.group=key",
                "job.stages=trees input.target=grade validation.where=step=1"):
            expected = run(common + settings + " input.files=stored.h5")
            scores = predict("stored.h5", "--keep", "high,place", "--shap")
            self.assert_same_bits(without_expressions(run(common + settings, COLUMNS)), expected)
            found = predict("part.h5", "--keep", "high,place", "--shap")
            if "missing" in settings:  # a stored cell is copied as it is
                scores["columns/place"][scores["columns/place"] == "Oslo"] = ""
            self.assert_same_bits({path: found[path] for path in scores}, scores)

    def test_missing_values_reach_formulas_but_only_named_ones_blank_their_results(self):
        write_table("part.h5", {"v": np.array([5, -1, 3, 4, 6])})
        results = run("job.stages=stats input.missing=-1,e:2",
                      {"d": "v - 4", "e": "v - 4", "f": "e + 10"})
        self.assertEqual(list(results["stats/missing"]), [1, 1, 2, 2])
        self.assertEqual(list(results["stats/sum"]), [18, 2, 0, 30])

    def test_what_gives_the_target_away_is_no_feature_unless_it_is_named(self):
        columns = {"half": "y / 2", "high": "half > 1", "low": "not high", "other": "y + a",
                   "fair": "a * b"}
        settings = "job.stages=linear input.target=high "
        results = run(settings, columns)
        self.assertEqual(list(results["levels/columns"]),
                         ["a", "b", "n", "town", "w", "fair", "high"])
        self.assertIn("names them: y, half, low, other", results["log"])
        results = run(settings + "input.features=*,other", columns)
        self.assertIn("other", results["levels/columns"])
        results = run("job.stages=linear input.target=y", columns)
        self.assertIn("names them: half, high, low, other", results["log"])

    def test_only_the_columns_that_are_needed_are_read(self):
        with h5py.File("part.h5", "a") as file:
            file.create_dataset("gone", (ROWS,), float, external=[("absent.bin", 0, 8 * ROWS)])
        write_table("part2.h5", {"a": self.table["a"]})
        results = run("job.stages=stats input.features=used", {"used": "a + 1", "idle": "gone * b"})
        self.assertEqual(list(results["stats/count"]), [2 * ROWS])

    def test_values_that_have_none_and_rounded_integers_are_counted_once(self):
        write_table("part.h5", {"x": np.arange(-3.0, 7), "id": 2**60 + np.arange(10)})
        results = run("job.stages=stats,quantiles",
                      {"l": "log(x)", "safe": "fill(l, 0)", "third": "id / 3", "near": "id - 2^60"})
        self.assertEqual(list(results["expressions/undefined"]), [3, 0, 0, 0])
        self.assertEqual(list(results["expressions/rounded"]), [0, 0, 9, 0])
        self.assertEqual(results["stats/sum"][-1], 45)
        self.assertEqual(results["log"].count("l has no value, as log(-1) has none, in 3 rows"), 1)

    def test_times_are_read_in_their_own_units_and_calendar(self):
        write_table("part.h5", {"t": np.arange(720.0), "y": self.table["y"][:720]})
        with h5py.File("part.h5", "a") as file:
            file["t"].attrs.update(units="days since 2001-01-01", calendar="360_day")
        results = run("job.stages=stats,linear input.target=y input.features=d", {"d": "day(t)"},
                      "month(t) == 2", "t >= 2002-01-01")
        self.assertEqual([results["stats/max"][0], results["rows/training"],
                          results["rows/validation"]], [30, 30, 30])
        with h5py.File("part.h5", "a") as file:
            file["t"].attrs["units"] = "hours"
        self.assert_refused(shardfit("predict", "results.h5", "part.h5", "-o", "p.h5", status=2),
                            "the column 't' has the units 'hours'")

    def test_other_definitions_are_refused_but_other_spellings_are_not(self):
        settings = "job.stages=stats input.features=r "
        run(settings, {"r": "a*(b+1)"}, "n>1")
        self.assertIn("is finished", job(settings, options=options({"r": "(a) * (b + 1.0)"},
                                                                   "n > 1")))
        write_table("other.h5", mixed_table(self.random, 50))
        for columns, where, reason in (
                ({"r": "a*b+1"}, "n>1", "[columns] r was 'a*(b+1)' and is now 'a*b+1'"),
                ({"r": "a*(b+1)", "s": "a"}, "n>1", "[columns] s is new"),
                ({"r": "a*(b+1)"}, None, "[input] where was 'n>1'")):
            for command in "run", "update":
                self.assert_refused(refusal(settings, columns, where, command=command), reason)
            job(settings + "input.files=other.h5 output.file=second.h5",
                options=[*options(columns, where), "--fresh"])
            self.assert_refused(
                shardfit("merge", "second.h5", "results.h5", "-o", "merged.h5", status=2),
                "another job", reason.split("]")[0])

    def test_random_numbers_cannot_be_updated(self):
        self.assert_refused(refusal("job.stages=stats", where="Random(1) < 0.5", command="update"),
                            "random() draws by a row's number")

    def test_a_split_that_began_in_format_1_keeps_its_rows(self):
        """Such results are imitated by editing new ones. There, 1970 was always 0."""
        write_table("part.h5", {"t": np.arange(-50.0, 150), "y": self.table["y"][:200],
                                "town": ["home", "away"] * 100, "home": ["away", "x"] * 100})
        with h5py.File("part.h5", "a") as file:
            file["t"].attrs["units"] = "seconds since 1969-12-31 23:59:00"
        settings = "job.stages=trees input.target=y trees.rounds="
        for typed, meant in ("t >= 1970-01-01", "t >= 0"), ("town == home", "town == 'home'"):
            expected = run(settings + "3", holdout=meant)
            run(settings + "2", holdout=meant)
            with h5py.File("results.h5", "a") as file:
                del file["run/input/columns/formulas"], file["run/input/columns/sources"]
                file["run/settings"][:] = [line.replace(meant, typed)
                                           for line in file["run/settings"].asstr()]
            job(settings + "3", options=options(holdout=typed))
            self.assert_same_bits(read(), expected)

    def test_a_change_in_a_source_or_in_a_row_that_is_left_out_is_noticed(self):
        settings = "job.stages=stats input.features=sign"
        given = options({"sign": "a > 0"}, "n > 1")
        job(settings, options=given)
        shutil.copy("part.h5", "original.h5")
        left_out = np.flatnonzero(self.table["n"] == 0)[0]
        for column in "a", "n":
            shutil.copy("original.h5", "part.h5")
            self.assertIn("is finished", job(settings, options=given))
            with h5py.File("part.h5", "a") as file:
                file[column][left_out] += 1
            self.assert_refused(job(settings, options=given, status=2), "have changed")

    def test_check_show_report_and_export_present_the_definitions(self):
        columns = {"root": "sqrt(b)", "more": "root + n", "hub": 'town in ("Oslo", "Bern")',
                   "idle": "n + 1", "high": "y > 1"}
        results = run("job.stages=trees input.target=high input.features=a,more,hub trees.rounds=2",
                      columns, "n > 0")
        undefined = ((self.table["b"] < 0) & (self.table["n"] > 0)).sum()
        listing = " ".join(printed(
            "check", "job.ini", "--set", "job.stages=stats", "--set", "input.features=more,hub",
            *options(columns, "n > 0")).split())
        self.assertIn("root number yes b more number yes b, n hub boolean yes town "
                      "idle integer no n high boolean no y [input] where boolean yes n", listing)
        shardfit("report", "results.h5", "-o", "page.html")
        for text in printed("show", "results.h5"), Path("page.html").read_text():
            for part in ("sqrt(b)", f"{results['rows/filtered']} rows were left out",
                         f"root has no value, as log(-1) has none, in {undefined} rows"):
                self.assertIn(part, text)
        self.assertIn("more = root + n", shardfit("export", "results.h5", "-o", "model.json"))
        attributes = json.loads(Path("model.json").read_text())["learner"]["attributes"]
        self.assertEqual(json.loads(attributes["definitions"]),
                         [f"{name} = {columns[name]}" for name in ("root", "more", "hub")])

    def test_a_job_without_expressions_keeps_its_layout(self):
        self.assertEqual({path.split("/")[0] for path in run("job.stages=quantiles")},
                         {"quantiles", "run", "log"})
        run("job.stages=linear input.target=y validation.where=n>4")
        self.assertEqual({path.split("/")[0] for path in read()},
                         {"linear", "levels", "rows", "run"})


if __name__ == "__main__":
    unittest.main()
