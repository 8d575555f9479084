"""The short cuts of one rank grow the trees that several ranks grow without them."""
import unittest

from jobs import JobTest, np, run, run_in_pieces, write_table

TREES = "job.stages=trees input.target=y trees.rounds=2 "


class ShortCuts(JobTest):
    def columns(self, rows):
        """Dense, mostly 0, of few values, with missing values, and with levels."""
        x = self.random.normal(size=(rows, 36)).astype(np.float32)
        x[:, 4:16] *= self.random.random((rows, 12)) < 0.05
        x[:, 16:24] = np.round(x[:, 16:24])
        signal = x[:, 0] + x[:, 16] * x[:, 30] + self.random.normal(size=rows)
        x[self.random.random(rows) < 0.2, 30] = np.nan
        level = self.random.integers(0, 9, rows)
        return {"X": x, "level": np.array(list("abcdefghi"))[level]}, signal + level % 3

    def assert_same_on(self, settings, expected, *layouts):
        for layout in layouts:
            with self.subTest(settings=settings, layout=layout):
                self.assert_same_bits(run(settings, **layout), expected)

    def test_classes_grow_alike_together_and_on_a_thread_each(self):
        columns, signal = self.columns(10000)
        write_table("part.h5", {**columns, "y": np.digitize(signal, [-1, 0, 0.5, 1, 2, 3])})
        for more in "", "trees.colsample=0.7 trees.max_leaves=12":
            settings = TREES + "trees.objective=softmax trees.max_depth=4 " + more
            self.assert_same_on(settings, run(settings, ranks=2), {"threads": 2},
                                {"threads": 3, "SHARDFIT_KERNELS": "portable"})

    def test_roots_that_are_built_together_are_those_of_each_class_alone(self):
        """A share just below 1 takes every row, but has each root built by itself."""
        columns, signal = self.columns(20000)
        write_table("part.h5", {**columns, "y": np.digitize(signal, [-1, 0, 0.5, 1, 2, 3])})
        settings = TREES + "trees.objective=softmax trees.max_depth=2 "
        self.assert_same_on(settings, run(settings + "trees.subsample=0.999999999999"), {})

    def test_sums_are_alike_above_and_below_the_rows_that_a_word_holds(self):
        columns, signal = self.columns(70000)
        for y, more in (signal, "trees.max_leaves=40 trees.max_depth=0"), (
                signal > 1, "trees.objective=logistic trees.max_depth=6 trees.colsample=0.5"):
            write_table("part.h5", {**columns, "y": y.astype(float)})
            self.assert_same_on(TREES + more, run(TREES + more, ranks=2), {"threads": 2})

    def test_a_round_that_stops_before_its_trees_are_added_ends_alike(self):
        """17 outputs take two steps. Sampling uses up gradients, and refitting reads margins."""
        columns, signal = self.columns(600)
        classes = np.argsort(np.argsort(signal)) * 17 // 600
        write_table("part.h5", {**columns, "y": classes})
        alphas = ",".join(f"{k / 20}" for k in range(1, 18))
        for more in "trees.objective=softmax", f"trees.alpha={alphas}":
            settings = TREES + "trees.max_depth=3 trees.sampling=gradient trees.subsample=0.5 "
            expected = run(settings + more, threads=2)
            self.forget()
            pieces = run_in_pieces(settings + more, [(1, 2), (2, 1)])
            self.assertIn("trees: 47%; round 0", "".join(pieces["resumed"]))
            self.assert_same_bits(pieces, expected)


if __name__ == "__main__":
    unittest.main()
