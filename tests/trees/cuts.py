"""The cuts of trees depend on the order and the counts of a feature's values alone."""
import unittest

from jobs import JobTest, job, np, predict, read, run, write_table
from numpy.testing import assert_array_equal

TREES = "job.stages=trees input.target=y trees.rounds=3 trees.learning_rate=0.5 "

# The second is more than twice the rows that the sample holds.
SIZES = 2000, 300000


def cuts_of(results, feature):
    return results["trees/bins/cuts"][slice(*results["trees/bins/cut_starts"][feature:feature + 2])]


class Cuts(JobTest):
    def features(self, rows):
        """Continuous; mostly constant; with some values more than bins; and with few."""
        rare = self.random.random(rows) < 600 / rows
        return {"smooth": self.random.normal(size=rows),
                "sparse": np.where(rare, self.random.uniform(1, 3, rows), 0),
                "tied": self.random.integers(0, 400, rows) / 100,
                "few": self.random.integers(0, 5, rows) / 3}

    def target(self, x):
        return np.sin(5 * x["smooth"]) + 30 * x["sparse"] + np.cos(9 * x["tied"]) + x["few"]

    def test_a_rising_transform_changes_no_prediction_of_a_training_row(self):
        for rows in SIZES:
            x = self.features(rows)
            found = []
            for transform in np.positive, lambda v: 2 * v, lambda v: v / 2**20, np.exp:
                write_table("part.h5", {**{name: transform(values) for name, values in x.items()},
                                        "y": self.target(x)})
                run(TREES)
                found.append(predict()["trees/prediction"])
                assert_array_equal(found[-1], found[0])
            self.assertLess(np.var(found[0] - self.target(x)), 0.6 * np.var(self.target(x)))

    def test_a_power_of_two_scales_the_cuts_exactly(self):
        for rows in SIZES:
            x = self.features(rows)
            found = []
            for scale in 1, 2**-20:
                write_table("part.h5", {**{name: scale * values for name, values in x.items()},
                                        "y": self.target(x)})
                found.append(run(TREES + "validation.fraction=0.2")["trees/bins/cuts"] / scale)
            assert_array_equal(*found)

    def test_the_order_of_the_rows_of_a_small_table_moves_no_cut(self):
        x = self.features(2000)
        found = []
        for order in slice(None), np.argsort(x["smooth"]):
            write_table("part.h5", {**x, "y": self.target(x)}, order)
            found.append(run(TREES)["trees/bins/cuts"])
        assert_array_equal(*found)

    def test_values_that_the_sample_misses_get_bins(self):
        rows = SIZES[1]
        places = self.random.permutation(rows)
        few, many = np.zeros((2, rows))
        few[places[:254]] = np.arange(1, 255)
        many[places[:400]] = np.arange(1, 401)
        write_table("part.h5", {"few": few, "many": many, "y": few})
        results = run(TREES, ranks=2)
        assert_array_equal(cuts_of(results, 0), np.arange(254) + 0.5)
        self.assertEqual(len(cuts_of(results, 1)), 254)
        self.assertLess(np.diff(cuts_of(results, 1), prepend=0, append=400).max(), 10)
        assert_array_equal(results["trees/bins/cuts_are_values"], [0, 1])

    def test_a_long_tail_gets_more_bins_than_its_share_of_the_rows(self):
        """It has a fifth of the rows, which would be 8 bins of 40."""
        x = np.concatenate([np.repeat(np.arange(200), 5), np.arange(200, 450)])
        write_table("part.h5", {"x": x, "y": x})
        self.assertEqual(np.sum(cuts_of(run(TREES + "trees.bins=41"), 0) > 200), 10)

    def test_the_cuts_are_the_same_on_any_layout_and_after_stops(self):
        x = self.features(140000)
        write_table("part.h5", {**x, "y": self.target(x)})
        settings = TREES + "trees.rounds=1 validation.fraction=0.1"
        wanted = run(settings)
        self.assert_same_bits(run(settings, ranks=3, threads=2), wanted)
        self.forget()
        for ranks in 2, 1, 3:
            self.assertIn("stopped by", job(settings, options=["--time-limit", "0.001s"],
                                            ranks=ranks, status=None))
        self.assertIn("reading for rows, trees: ", job(settings))
        self.assert_same_bits(read(), wanted)


if __name__ == "__main__":
    unittest.main()
