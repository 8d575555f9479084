"""Seeded random expressions, row by row against NumPy, pandas and Python's integers."""
import operator
import unittest

import pandas as pd

from expressions import run
from jobs import JobTest, h5py, np, predict, write_table

ROWS = 2500
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
               "==": operator.eq, "!=": operator.ne}
WORDS = ["Bern", "La Paz", "Oslo", "it's"]


def condition_of(truth, missing):
    return pd.arrays.BooleanArray(np.asarray(truth, bool), np.asarray(missing, bool))


def numbers_of(condition):
    return condition.to_numpy(float, na_value=np.nan)


class Author:
    """Each kind of expression comes as its text and its values. These round as NumPy does."""

    def __init__(self, random, table):
        self.random, self.table = random, table

    def pick(self, items):
        items = list(items)
        return items[self.random.integers(len(items))]

    def any_of(self, depth, leaf, *others):
        return leaf() if depth == 0 else self.pick(others)()

    def choice(self, kind, depth):
        (c, chosen), (a, first), (b, second) = self.condition(depth), kind(depth), kind(depth)
        return f"if({c}, {a}, {b})", np.where(numbers_of(chosen) == 1, first, second)

    def number(self, depth):
        def leaf():
            name = self.pick(["x", "wild", "single", "x", "wild", 2.5, -0.75, 3.0])
            if isinstance(name, float):
                return f"({name})", np.full(ROWS, name)
            return f"({name} * 1.5)" if name == "single" else name, (
                self.table[name].astype(float) * (1.5 if name == "single" else 1))

        def binary():
            (a, x), (b, y) = self.number(depth - 1), self.number(depth - 1)
            form, function = self.pick([
                ("({} + {})", np.add), ("({} - {})", np.subtract), ("({} * {})", np.multiply),
                ("({} / ({} + 0.1))", lambda x, y: x / (y + 0.1)), ("({} % {})", np.mod),
                ("min({}, {})", np.minimum), ("max({}, {})", np.maximum),
                ("fill({}, {})", lambda x, y: np.where(np.isnan(x), y, x))])
            return form.format(a, b), function(x, y)

        def unary():
            a, x = self.number(depth - 1)
            form, function = self.pick([
                ("abs({})", np.abs), ("sqrt({})", np.sqrt), ("floor({})", np.floor),
                ("ceil({})", np.ceil), ("round({})", np.round), ("(-{})", np.negative),
                ("clip({}, -1, 2)", lambda x: np.clip(x, -1, 2)),
                ("bin({}, -2, 0, 0.5, 9)", lambda x: np.asarray(pd.cut(
                    x, [-2, 0, 0.5, 9], right=False, labels=[-2, 0, 0.5]), float))])
            return form.format(a), function(x)

        def part_of_time():
            part = self.pick(["year", "month", "day", "hour", "weekday", "dayofyear"])
            return f"{part}(time)", np.asarray(getattr(self.times(), part), float)

        def truth():
            c, chosen = self.condition(depth - 1)
            return f"({c} * 1.5)", numbers_of(chosen) * 1.5

        return self.any_of(depth, leaf, binary, binary, binary, unary, unary, part_of_time, truth,
                           lambda: self.choice(self.number, depth - 1))

    def times(self):
        return pd.to_datetime(self.table["time"], unit="s")

    def integer(self, depth):
        """Near 2^53 and 2^58, so that three levels stay within an int64."""
        def leaf():
            name = self.pick(["big", "huge", "small", 2**53 + 1, 2**58 + 3])
            if isinstance(name, int):
                return str(name), np.full(ROWS, name, object)
            return name, self.table[name].astype(object)

        def binary():
            (a, x), (b, y) = self.integer(depth - 1), self.integer(depth - 1)
            form, function = self.pick([
                ("({} + {})", np.add), ("({} - {})", np.subtract), ("min({}, {})", np.minimum),
                ("({} % 1000003 * 7 + {})", lambda x, y: x % 1000003 * 7 + y)])
            return form.format(a, b), function(x, y)

        return self.any_of(depth, leaf, binary, binary,
                           lambda: self.choice(self.integer, depth - 1))

    def text(self, depth):
        def leaf():
            name = self.pick(["town", "home", "town", *WORDS[1:]])
            if name in WORDS:
                return f'"{name}"', np.full(ROWS, name, object)
            return name, self.table[name].astype(object)

        def fill():
            (a, x), (b, y) = self.text(depth - 1), self.text(depth - 1)
            return f"fill({a}, {b})", np.where(x == "", y, x)

        return self.any_of(depth, leaf, fill, lambda: self.choice(self.text, depth - 1))

    def condition(self, depth):
        def date():
            sign, day = self.pick(COMPARISONS), self.pick(["1969-12-31", "2024-02-29T12:30"])
            return f"(time {sign} {day})", condition_of(
                COMPARISONS[sign](self.times(), pd.Timestamp(day)), self.times().isna())

        def compare(kind, signs, lacks):
            (a, x), (b, y), sign = kind(depth - 1), kind(depth - 1), self.pick(signs)
            return f"({a} {sign} {b})", condition_of(COMPARISONS[sign](x, y), lacks(x) | lacks(y))

        def member():
            a, x = self.text(depth - 1)
            return f'({a} in ("Oslo", "La Paz"))', condition_of(np.isin(x, WORDS[1:3]), x == "")

        def missing():
            a, x = self.number(depth - 1)
            return f"missing({a})", condition_of(np.isnan(x), np.zeros(ROWS))

        def logic():
            (a, x), (b, y) = self.condition(depth - 1), self.condition(depth - 1)
            return self.pick([(f"({a} and {b})", x & y), (f"({a} or not {b})", x | ~y)])

        return self.any_of(
            depth, date, logic, logic, member, missing,
            lambda: compare(self.number, COMPARISONS, np.isnan),
            lambda: compare(self.integer, COMPARISONS, pd.isna),
            lambda: compare(self.text, ["==", "!="], lambda x: x == ""))


class RandomExpressions(JobTest):
    def setUp(self):
        super().setUp()
        random = self.random
        wild = random.choice([np.nan, np.inf, -np.inf, 0, 1e300, -1e-300, 2.5, -3, 0.5], ROWS)
        time = random.choice([-86400, 1709209800, 0], ROWS) + np.where(
            random.random(ROWS) < 0.7, random.integers(-2 * 10**9, 2 * 10**9, ROWS), 0)
        self.table = {
            "x": random.normal(size=ROWS) * 3, "wild": wild,
            "single": random.normal(size=ROWS).astype(np.float32),
            "big": 2**53 + random.integers(-3, 4, ROWS),
            "huge": 2**58 + random.integers(0, 7, ROWS),
            "small": random.integers(-5, 5, ROWS).astype(np.int8),
            "town": random.choice(WORDS + [""], ROWS), "home": random.choice(WORDS + [""], ROWS),
            "time": np.where(random.random(ROWS) < 0.05, np.nan, time), "y": random.random(ROWS)}
        for part, rows in enumerate([slice(700), slice(700, None)]):
            write_table(f"part-{part}.h5", self.table, rows)
            with h5py.File(f"part-{part}.h5", "a") as file:
                file["time"].attrs["units"] = "seconds since 1970-01-01"
        self.author = Author(random, self.table)
        self.addCleanup(np.seterr, **np.seterr(all="ignore"))

    def compute(self, cases, **how):
        """Each expression's values, as predictions keep them."""
        run("job.stages=linear input.target=y input.features=x",
            {f"e{i}": text for i, (text, _) in enumerate(cases)})
        scores = predict("part-*.h5", "--keep", "e*", **how)
        return [scores[f"columns/e{i}"] for i in range(len(cases))]

    def test_exact_operations_agree_in_every_row_with_every_kernel_set(self):
        author = self.author
        cases = [kind(1 + i % 3) for i in range(100)
                 for kind in (author.number, author.condition, author.integer, author.text)]
        for how in {}, {"SHARDFIT_KERNELS": "portable", "ranks": 2}:
            for (text, expected), found in zip(cases, self.compute(cases, **how)):
                if isinstance(expected, pd.arrays.BooleanArray):
                    self.assertEqual(found.dtype == bool, not expected.isna().any(), text)
                    expected = numbers_of(expected)
                elif expected.dtype == object:
                    found = found.astype(object)
                np.testing.assert_array_equal(found, expected, text)

    def test_elementary_functions_agree_but_for_the_last_bits(self):
        functions = {"exp({})": np.exp, "log({})": np.log, "log10({})": np.log10,
                     "log1p({})": np.log1p, "sin({})": np.sin, "cos({})": np.cos,
                     "tan({})": np.tan, "radians({})": np.radians,
                     "atan2({}, x)": lambda v: np.arctan2(v, self.table["x"]),
                     "hypot({}, x)": lambda v: np.hypot(v, self.table["x"]),
                     "abs(x) ^ {}": lambda v: np.abs(self.table["x"]) ** v}
        cases = []
        for form, function in list(functions.items()) * 4:
            text, values = self.author.number(2)
            # The sum makes one of the two zeros, which atan2 tells apart.
            cases.append((form.format(f"({text} + 0.5 - 0.5)"), function(values + 0.5 - 0.5)))
        for (text, expected), found in zip(cases, self.compute(cases)):
            np.testing.assert_allclose(found, expected, 1e-15, 1e-320, err_msg=text)

    def test_a_filter_chooses_the_rows_whose_condition_is_true(self):
        tried = 0
        while tried < 8:
            text, truth = self.author.condition(3)
            chosen = numbers_of(truth) == 1
            if not 0 < chosen.sum() < ROWS:
                continue
            tried += 1
            results = run("job.stages=stats input.features=y", where=text)
            self.assertEqual(results["rows/filtered"], ROWS - chosen.sum(), text)
            self.assertAlmostEqual(results["stats/sum"][0], self.table["y"][chosen].sum(), 9, text)


if __name__ == "__main__":
    unittest.main()
