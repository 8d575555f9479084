"""`export --format c`: the file compiles without a warning, and gives the bits of `predict`."""
import itertools
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import expressions
import jobs
from jobs import h5py, np

import pandas as pd

MANUAL = (jobs.SOURCE / "docs/models-in-c.md").read_text()
RECIPE = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
WARNINGS = "-Wall", "-Wextra", "-pedantic", "-Werror"
LIBRARIES = (f"model{number}.so" for number in itertools.count())  # a name is loaded only once
ODD_TEXTS = ["*/ oops /*", "/*/", "what??/", '"quoted"', "back\\", "two\nlines", "%s%n",
             "caf\u00e9", "\x017", "x" * 5000]


def export(status=0, output="model.c"):
    return jobs.shardfit("export", "results.h5", "--format", "c", "-o", output, status=status)


def write_table(path, table):
    jobs.write_table(path, {name: np.char.encode(values) if values.dtype.kind == "U" else values
                            for name, values in table.items()})


def score_in_c(table, flags=("-std=c99",)):
    """By the manual's own lines."""
    export()
    library = next(LIBRARIES)
    subprocess.run(["cc", *flags, *WARNINGS, "-shared", "-fPIC", "model.c", "-o", library, "-lm"],
                   check=True)
    if shutil.which("clang"):
        subprocess.run(["clang", "-std=c99", *WARNINGS, "-fsyntax-only", "model.c"], check=True)
    scope = {"table": table}
    exec(RECIPE.replace("model.so", library), scope)
    return scope["predictions"]


class CExport(jobs.JobTest):
    def setUp(self):
        super().setUp()
        self.table, self.fresh = self.draw(1500), self.draw(400)
        self.fresh["town"][:20] = "Lima"
        self.fresh["n"][20:40] = 9
        self.fresh["a"][40:46] = np.inf, -np.inf, 1e300, -0.0, 1e7, np.nan
        self.fresh["w"][46] = np.nan

    def draw(self, rows):
        table = expressions.mixed_table(self.random, rows)
        table["a"][::50] = -99
        return {**table, "home": self.random.choice(["Bern", "Oslo", "Rome", "none"], rows),
                "dose": (self.random.integers(1, 5, rows) / 10).astype(np.float32),
                "time": self.random.integers(-2e9, 2e9, rows), "flag": table["y"] > 1,
                "count": self.random.poisson(np.exp(table["y"] / 9)),
                "size": np.exp(table["y"] / 9),
                "kind": np.array(["low", "mid", "high"])[np.digitize(table["y"], [0, 2])]}

    def fit(self, settings, columns=None, more=()):
        write_table("part.h5", self.table)
        Path("results.h5").unlink(missing_ok=True)
        options = [word for setting in more for word in ("--set", setting)]
        if "trees" in settings:
            settings = "trees.rounds=9 " + settings
        jobs.job(f"input.missing=a:-99,home:none {settings}",
                 options=expressions.options(columns) + options)

    def assert_matches(self, **how):
        write_table("fresh.h5", self.fresh)
        jobs.shardfit("predict", "results.h5", "fresh.h5", "-o", "expected.csv")
        expected = pd.read_csv("expected.csv", float_precision="round_trip").drop(columns="row")
        self.assertGreater(expected.notna().mean().min(), 0.3)
        self.assertGreater(expected.nunique().max(), 3)
        pd.testing.assert_frame_equal(score_in_c(self.fresh, **how), expected, check_exact=True)

    def test_several_quantiles_are_sorted(self):
        self.fit("job.stages=trees input.target=y input.features=a,n input.offset=dose "
                 "trees.alpha=0.49,0.5,0.51 trees.learning_rate=1")
        self.assert_matches()

    def test_trees_with_statistics_of_many_levels(self):
        for table in self.table, self.fresh:
            table["shop"] = np.char.add("s", (table["y"] * 3).round().astype(str))
        self.fit("job.stages=trees input.target=kind input.features=shop,n trees.bins=8")
        self.assertGreater(jobs.read()["trees/nodes/statistic"].max(), 0)
        self.assert_matches()

    def test_objectives_with_levels_and_an_offset(self):
        for objective, target in {"squared": "y", "logistic": "flag", "softmax": "kind",
                                  "poisson": "count", "gaussian": "y",
                                  "quantile trees.alpha=0.2": "y"}.items():
            with self.subTest(objective):
                self.fit(f"job.stages=trees trees.objective={objective} input.target={target} "
                         "input.features=a,b,n,town,home,dose input.categorical=n,dose "
                         + "input.offset=w" * (objective in ("poisson", "squared")))
                self.assert_matches()

    def test_families_and_terms(self):
        terms = "linear.terms=spline(b, 4), poly(w, 3), town:b, town:home, poly(w, 2):home"
        for family, target in {"gaussian": "y,size", "binomial": "flag", "multinomial": "kind",
                               "binomial linear.link=probit": "flag",
                               "binomial linear.link=cloglog linear.incomplete=mean": "flag",
                               "poisson input.offset=dose": "count",
                               "gaussian linear.incomplete=mean": "y"}.items():
            with self.subTest(family):
                self.fit(f"job.stages=linear linear.family={family} input.target={target} "
                         "linear.ridge=1 input.features=n,town,home input.categorical=n",
                         more=[terms])
                self.assert_matches()

    def test_fixed_effects(self):
        self.fit("job.stages=linear input.target=y input.features=a,b linear.absorb=town,dose,odd",
                 {"odd": "n % 3"})
        self.assert_matches()

    def test_every_function_of_expressions(self):
        unary = "abs sqrt exp log log10 log1p sin cos tan radians floor ceil round missing".split()
        parts = "year month day hour weekday dayofyear".split()
        texts = [f"{name}(a)" for name in unary] + [f"{name}(time)" for name in parts] + [
            "atan2(a, b)", "hypot(a, b)", "min(a, b, 1)", "max(a, b)", "clip(a, -1, b)", "a % b",
            "w ^ a", "-a / (n + 1)", "round(a, 1)", "fill(b, w)", "bin(a, -1, 0, 0.5, 2)",
            "n in (1, 4)",
            "a < b or not w >= 1 and n != 2", "dose == 0.1", "town == home", "time > 2001-02-03",
            'town not in ("Oslo", "Lima")', 'if(b > 0, town, "else")', "fill(home, town)",
            "n * n - 3", "sin(time)", "c0 + c9"]
        source = (jobs.SOURCE / "lib/rows/expression/functions.c").read_text()
        functions = set(re.findall(r'^    \{"(\w+)"', source, re.MULTILINE))
        self.assertEqual(functions - set(re.findall(r"(\w+)\(", " ".join(texts))), {"random"})
        self.table["a"] = np.abs(self.table["a"]) % 5 + 0.01  # so that every column has values
        self.fresh["a"][50:] = np.abs(self.fresh["a"][50:])
        self.fit("job.stages=linear,trees input.target=y input.features=c* input.exclude=count "
                 "linear.ridge=1 linear.incomplete=mean input.offset=shift "
                 "input.missing=a:-99,home:none,c12:1",
                 {"shift": "w / 2", **{f"c{i}": text for i, text in enumerate(texts)}})
        self.assert_matches(flags=["-O2", "-march=native"])

    def test_calendars(self):
        write_table("part.h5", self.table)
        with h5py.File("part.h5", "a") as file:
            file["n"].attrs.update(units="days since 2001-02-26", calendar="360_day")
        expressions.run("job.stages=linear input.target=y input.features=d", {"d": "day(n)"})
        np.testing.assert_array_equal(score_in_c(self.table)["linear"],
                                      jobs.predict()["linear/prediction"])
        self.assertIn('"n", /* in "days since 2001-02-26" */', Path("model.c").read_text())

    def test_names_and_levels_stay_text(self):
        name = 'x*??)"\\\u00e9'
        for table in self.table, self.fresh:
            table[name] = np.array(ODD_TEXTS + ["cafe\u0301"])[table["time"] % 11]
            table["kind"] = np.array(ODD_TEXTS)[np.digitize(table["y"], [0, 2])]
        self.fit("job.stages=linear,trees input.target=kind input.features=b,x*,is linear.ridge=1",
                 {"is": f'`{name}` == "*/ oops /*"'})
        self.assert_matches()
        self.assertTrue(Path("model.c").read_bytes().isascii())

    def test_a_row_whose_integers_lose_digits_is_not_scored(self):
        self.fit("job.stages=trees input.target=y input.features=h", {"h": "time * time % 7"})
        found = score_in_c(self.table)["trees"]
        is_exact = self.table["time"] ** 2 < 2 ** 53
        np.testing.assert_array_equal(found.notna(), is_exact)
        np.testing.assert_array_equal(found[is_exact], jobs.predict()["trees/prediction"][is_exact])

    def test_refusals(self):
        trees = "job.stages=trees input.target=y input.features=a,d"
        for settings, columns, reason in [
                (trees, {"d": "random(1)"}, "[columns] d: it needs random()"),
                (trees, {"d": "time < 9007199254740993"}, "beyond 2^53"),
                ("job.stages=stats", {}, "no model"),
                ("job.stages=linear input.target=y input.features=a groups.by=town", {},
                 "one for each group")]:
            self.fit(settings, columns)
            self.assert_refused(export(2), reason)
            self.assertFalse(Path("model.c").exists())
        self.fit(trees, {"d": "b", "unused": "random(1)"}, ["input.where=unused < 0.9"])
        Path("main.c").write_text("int main(void) { return 0; }\n")
        self.assert_refused(export(2, "main.c"), "exists and is not a model in C")
        self.assert_matches()


if __name__ == "__main__":
    unittest.main()
