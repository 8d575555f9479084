"""`predict` on raw partitions, and with --where."""
import unittest
from pathlib import Path

from expressions import mixed_table, run
from jobs import JobTest, np, predict, read, shardfit, write_table

ROWS = 50000
COLUMNS = {"root": "sqrt(w - 0.6)", "more": "root + a", "high": "y > 1", "ticket": "2^60 + n"}


class PredictWhere(JobTest):
    def setUp(self):
        super().setUp()
        self.table = mixed_table(self.random, ROWS)
        write_table("part.h5", self.table)
        run("job.stages=linear,trees input.target=high input.features=more,town trees.rounds=2",
            COLUMNS, "b > 0")

    def refusal(self, *arguments):
        return shardfit("predict", "results.h5", *arguments, "-o", "scores.h5", status=2)

    def test_it_needs_only_the_features_sources_and_scores_every_row(self):
        expected = predict()
        self.assertEqual(len(expected["trees/prediction"]), ROWS)
        self.assertNotIn("row", expected)
        self.assertEqual(list(expected["counts/expressions"]), ["root", "more"])
        self.assertEqual(list(expected["counts/undefined"]), [(self.table["w"] < 0.6).sum()] * 2)
        raw = {name: self.table[name] for name in ("town", "w", "a")}
        write_table("raw.h5", raw | {"more": np.zeros(ROWS)})
        self.assert_same_bits(predict("raw.h5"), expected)
        self.assert_refused(self.refusal("raw.h5", "--keep", "high"), "there is no column 'y'")
        write_table("raw.h5", {name: raw[name] for name in ("town", "a")})
        self.assert_refused(self.refusal("raw.h5"), "raw.h5", "[columns] root", "no column 'w'")

    def test_it_writes_the_chosen_rows_with_their_numbers(self):
        row = np.arange(ROWS)
        note = np.where(row % 9000 == 7, "long" * 200, row.astype(str))
        table = self.table | {"id": row * 3, "note": note}
        write_table("new-0.h5", table, slice(20001))
        write_table("new-1.h5", table, slice(20001, None))
        given = ["--shap", "--keep", "note,town,ticket,high,root"]
        everything = predict("new-*.h5", *given)
        np.testing.assert_array_equal(everything["columns/ticket"], 2**60 + self.table["n"])

        given += ["--where", "(id < 9000 or id > 110000) and not high"]
        chosen = ((row < 3000) | (row > 36666)) & (self.table["y"] <= 1)
        scores = predict("new-*.h5", *given, ranks=2, threads=2)
        np.testing.assert_array_equal(scores["row"], row[chosen])
        for path in everything:
            if path.startswith("columns/") or path.endswith(("/prediction", "/shap")):
                np.testing.assert_array_equal(scores[path], everything[path][chosen], path)

        resumed = []
        for attempt in range(100):
            log = shardfit("predict", "results.h5", "new-*.h5", "-o", "pieces.h5", *given,
                           "--time-limit", "0.001s", ranks=1 + attempt % 2, status=None)
            self.assertNotIn("starting over", log)
            resumed += [line for line in log.splitlines() if "resuming from" in line]
            if "stopped by" not in log:
                break
        for activity in "choosing rows", "predicting":
            self.assertTrue(any(activity in line for line in resumed), resumed)
        self.assert_same_bits(read("pieces.h5"), scores)
        np.testing.assert_array_equal(read("pieces.h5")["row"], row[chosen])

    def test_work_under_another_condition_is_not_resumed(self):
        shardfit("predict", "results.h5", "part.h5", "-o", "scores.h5", "--where", "a > 0",
                 "--time-limit", "0.001s", status=75)
        scores = predict("part.h5", "--where", "a < 0")
        np.testing.assert_array_equal(scores["row"], np.flatnonzero(self.table["a"] < 0))

    def test_mistakes_and_a_condition_that_chooses_nothing_are_refused(self):
        self.assert_refused(self.refusal("part.h5", "--where", "a > 99"), "none of the 50000 rows")
        self.assert_refused(self.refusal("part.h5", "--where", "twon == 'Oslo'"), "--where",
                            "the nearest is 'town'")
        self.assert_refused(self.refusal("part.h5", "--where", "a >"), "--where")
        self.assertEqual(list(Path().glob("scores*")), [])


if __name__ == "__main__":
    unittest.main()
