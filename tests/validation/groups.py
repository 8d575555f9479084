"""The column of [validation] group keeps its groups whole, and is no feature unless named."""
import unittest

from jobs import JobTest, np, run, write_table

GROUPED = ("job.stages=linear,trees trees.rounds=2 input.target=y validation.group=shop "
           "validation.fraction=0.3 ")


class Groups(JobTest):
    def setUp(self):
        super().setUp()
        x = self.random.normal(size=600)
        self.columns = {"shop": np.char.add("s", (np.arange(600) % 40).astype(str)), "x": x,
                        "y": 2 * x + self.random.normal(size=600)}
        write_table("part.h5", self.columns)

    def test_a_glob_does_not_make_the_group_a_feature(self):
        results = run(GROUPED)
        self.assertIn("'shop' is the [validation] group, and no feature", results["log"])
        self.assertEqual(list(results["run/input/columns/names"]), ["x", "y"])
        self.assert_same_bits(run(GROUPED + "input.features=s*,x"), results)
        self.assert_same_bits(run(GROUPED + "input.exclude=shop"), results)

    def test_a_name_makes_it_one(self):
        results = run(GROUPED + "job.stages=trees input.features=*,shop")
        self.assertNotIn("no feature", results["log"])
        self.assertEqual(list(results["run/input/columns/names"]), ["shop", "x", "y"])

    def test_the_column_of_a_comparison_stays_a_feature(self):
        results = run("job.stages=linear input.target=y input.exclude=shop validation.where=x>1")
        self.assertEqual(list(results["run/input/columns/names"]), ["x", "y"])


if __name__ == "__main__":
    unittest.main()
