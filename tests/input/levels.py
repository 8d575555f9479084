"""One value is one level, however it is stored."""
import shutil
import unicodedata
import unittest
from pathlib import Path

import pandas as pd
from jobs import JobTest, h5py, job, np, predict, read, run, shardfit, write_table

COMPOSED = ["Zürich", "서울", "Hà Nội", "Oslo"]
DECOMPOSED = [unicodedata.normalize("NFD", name) for name in COMPOSED]
DOSES = [0.1, 1 / 3, 2.5, 1e11]
LINEAR = "job.stages=stats,linear input.target=y "
CODES = np.arange(40) % 4


def texts(names):
    return np.array(names, h5py.string_dtype())


def names(results):
    return list(results["levels/names"])


class Levels(JobTest):
    def write(self, path, levels, name="k"):
        """The target is the level's place, and a little noise."""
        columns = {name: levels[CODES], "y": CODES + self.random.normal(size=40) / 100}
        if isinstance(levels, pd.Categorical):
            pd.DataFrame(columns).to_hdf(path, key="t", mode="w", format="table")
        else:
            write_table(path, columns)

    def assert_scores(self, path, **options):
        np.testing.assert_allclose(predict(path, **options)["linear/prediction"], CODES, 0, 0.05)

    def assert_one_level_everywhere(self, first, second, expected, settings=""):
        settings = LINEAR + settings
        self.write("part0.h5", first)
        self.write("part1.h5", second)
        whole = run(settings, ranks=2)
        self.assertEqual(names(whole), expected)
        for own, other in (0, 1), (1, 0):
            run(settings + f" input.files=part{own}.h5")
            self.assert_scores(f"part{other}.h5")
            shutil.copy("results.h5", f"{own}.out")
            job(settings, "update")
            self.assert_alike(read(), whole, 1e-9, but=["linear/digits"])
        Path("merged.out").unlink(missing_ok=True)
        shardfit("merge", "0.out", "1.out", "-o", "merged.out")
        self.assert_alike(read("merged.out"), whole, 1e-9, but=["linear/digits"])
        return whole

    def test_float32_and_float64(self):
        whole = self.assert_one_level_everywhere(
            np.float32(DOSES), np.float64(DOSES), ["0.1", "0.33333334", "2.5", "100000000000"],
            "input.categorical=k")
        self.assertIn("equal in the coarsest are one level", whole["log"])

    def test_numbers_that_miss_a_decimal_only_by_rounding(self):
        tenths = np.int16([3, 7, 9, 13])
        for computed in tenths * 0.1, tenths * np.float32(0.1), (tenths + 50) * 0.1 - 5:
            self.assert_one_level_everywhere(computed, tenths / 10, ["0.3", "0.7", "0.9", "1.3"],
                                             "input.categorical=k")
        self.write("packed.h5", tenths)
        with h5py.File("packed.h5", "a") as file:
            file["k"].attrs["scale_factor"] = 0.1
        self.assert_scores("packed.h5")

    def test_numeric_classes_in_float32_and_float64(self):
        for i, kind in enumerate(["f4", "f8"]):
            write_table(f"part{i}.h5", {"x": CODES, "y": np.array([0.1, 0.2, 0.3, 1], kind)[CODES]})
        settings = "job.stages=trees input.target=y trees.objective=softmax trees.rounds="
        self.assertEqual(list(run(settings + "1")["trees/classes"]), ["0.1", "0.2", "0.3", "1"])
        self.assertIn("adding rounds", job(settings + "2"))

    def test_close_numbers_stay_apart(self):
        close = [0.1, 0.1 + 1e-12, 2**24, 2**24 + 1]
        self.write("part0.h5", np.float64(close))
        self.assertEqual([*map(float, names(run(LINEAR + "input.categorical=k")))], close)
        self.write("part1.h5", np.float32([1, 2, 3, 2**24]))
        job(LINEAR + "input.categorical=k", "update")
        self.assertEqual([*map(float, names(read()))], sorted([*close, 1, 2, 3]))
        self.assertEqual(read()["levels/counts"].sum(), 80)
        self.assertEqual(names(run(LINEAR + "input.categorical=k"))[-2:], ["16777216", "16777217"])

    def test_composed_and_decomposed_text(self):
        self.assert_one_level_everywhere(texts(DECOMPOSED), texts(COMPOSED), sorted(COMPOSED))

    def test_classes_and_settings_in_either_form(self):
        outcomes = []
        for stored, typed in (COMPOSED, COMPOSED), (DECOMPOSED, COMPOSED), (COMPOSED, DECOMPOSED):
            city, column = typed[0], typed[1]
            write_table("part.h5", {stored[1]: texts(stored)[CODES], "x": np.arange(40) % 7,
                                    "class": texts(stored)[np.arange(40) % 3]})
            for i, settings in enumerate([f"input.missing={column}:{city}",
                                          f"validation.where={column}=={city}",
                                          f"validation.group={column} validation.fraction=0.5"]):
                results = run("job.stages=trees trees.rounds=2 input.target=class "
                              f"input.features=x,{column}* {settings}")
                outcomes.append(results)
                self.assertEqual(list(results["trees/classes"]), sorted(COMPOSED[:3]))
                for path in "levels/names", "levels/counts", "trees/history/train":
                    np.testing.assert_array_equal(results[path], outcomes[i][path])
        self.assertEqual(names(outcomes[0]).count(COMPOSED[0]), 1)  # as a class

    def test_a_column_name_in_either_form(self):
        self.write("part0.h5", texts(COMPOSED), DECOMPOSED[0])
        self.write("part1.h5", texts(COMPOSED), COMPOSED[0])
        run(LINEAR + "input.files=part0.h5")
        self.assert_scores("part1.h5")
        job(LINEAR + "input.files=part1.h5", "update")
        self.assert_alike(read(), run(LINEAR), 1e-9, but=["linear/digits"])

    def test_a_group_is_whole_in_every_type(self):
        settings = ("job.stages=trees trees.rounds=1 input.target=y validation.group=k "
                    "validation.fraction=0.5 ")
        columns = {"k": np.arange(60) / 10, "x": np.arange(60), "y": np.arange(60) % 7}
        write_table("part0.h5", {**columns, "k": np.float32(columns["k"])})
        shutil.copy("part0.h5", "part1.h5")
        expected = run(settings)
        write_table("part1.h5", columns)
        self.assert_same_bits(run(settings), expected)

    def test_levels_that_look_alike_are_pointed_out_once(self):
        levels = ["St. Ives", "st ives", "ÉVRY", "évry\xa0", "1.5", "15", "Paris"]
        write_table("part.h5", {"k": texts(levels), "y": range(7)})
        results = run(LINEAR)
        self.assertEqual(names(results), sorted(levels))
        self.assertEqual(results["log"].count("stay apart"), 1)
        self.assertIn("stay apart: 'St. Ives' and 'st ives', 'ÉVRY' and 'évry\xa0'\n",
                      results["log"])

    def test_bytes_that_are_no_utf8_stay_as_they_are(self):
        write_table("part.h5", {"k": np.array([b"Z\xfcrich", b"Z\xe4rich", b"e\xcc"])})
        job("job.stages=stats")
        with h5py.File("results.h5") as file:
            self.assertEqual(list(file["level_counts/names"]),
                             [b"Z\xe4rich", b"Z\xfcrich", b"e\xcc"])

    def test_pandas_categories_of_float32_and_float64(self):
        doses = [0.1, 1 / 3, 2.5, 7]
        self.assert_one_level_everywhere(
            pd.Categorical(np.float32(doses)), pd.Categorical(doses),
            ["0.1", "0.33333334", "2.5", "7"], "input.path=/t")

    def test_pandas_categories_of_durations(self):
        spans = ["-1 days +23:00:00", "0 days 00:00:01.5", "1 days", "2 days 08:30:00"]
        self.write("part.h5", pd.Categorical(pd.to_timedelta(spans)))
        self.assertEqual(names(run(LINEAR + "input.path=/t")), spans)
        self.assert_scores("part.h5")

    def test_pandas_categories_of_dates(self):
        days = ["1969-12-31 23:59:59.25", "2020-01-01", "2020-01-01 08:30:00", "2020-02-29"]
        frame = pd.DataFrame({"k": pd.Categorical([pd.Timestamp(day) for day in days])[CODES],
                              "y": CODES})
        frame.to_hdf("part.h5", key="t", format="table")
        self.assertEqual(names(run(LINEAR + "input.path=/t")), days)
        self.assert_scores("part.h5")
        self.assertEqual(names(run(LINEAR + "input.path=/t input.missing=k:2020-02-29")), days[:3])


if __name__ == "__main__":
    unittest.main()
