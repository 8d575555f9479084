"""[trees] preset = accurate: it chooses what the job leaves out, and is then a plain job."""
import re
import subprocess
import unittest
from os import environ

from jobs import JobTest, job, np, predict, run, run_in_pieces, shardfit, write_table

equal = np.testing.assert_array_equal
TREES = "job.stages=trees input.target=y "
PRESET = TREES + "trees.preset=accurate "


def printed(*arguments):
    return subprocess.run([environ["SHARDFIT"], *arguments], text=True, capture_output=True,
                          check=True).stdout


def spelled_out(results):
    paths = [f"preset/{key}" for key in ("rounds", "learning_rate", "max_depth", "random_cuts",
                                         "smoothing")]
    return " ".join(f"trees.{path.split('/')[-1]}={float(results['trees/' + path]):.17g}"
                    for path in paths + ["l2", "min_child_weight"])


class Preset(JobTest):
    def write(self, rows=600, path="part.h5", classes=False):
        a, b, c = self.random.uniform(0.5, 3, (3, rows))
        level = self.random.integers(5, size=rows)
        y = np.sin(2 * a) + a * b + level % 2 + self.random.normal(size=rows)
        c[::7] = np.nan
        write_table(path, {"a": a, "b": b, "c": c, "level": level.astype("S1"),
                           "y": np.digitize(y, [2.5, 4]).astype("S1") if classes else y})

    def test_it_is_the_job_that_it_names(self):
        self.write()
        for rows, chosen_by in (("", None), ("validation.fraction=0.3 ", "validation"),
                                ("validation.folds=2 ", "cv")):
            with self.subTest(rows):
                results = run(PRESET + rows)
                said = f"{results['trees/preset/rounds']}, learning_rate"
                self.assertIn(said, results["log"])
                shown = printed("show", "results.h5")
                self.assertIn(said, shown)
                self.assertEqual("also chose the settings" in shown, bool(rows))
                self.assertEqual(results.get("trees/chosen_by"), chosen_by)
                shardfit("report", "results.h5", "-o", "page.html")
                best = results["trees/preset/pilots/score"].argmin()
                self.assertEqual(results["trees/preset/max_depth"],
                                 results["trees/preset/pilots/max_depth"][best])
                for path, value in run(TREES + rows + spelled_out(results)).items():
                    if path.startswith("trees/"):
                        equal(results[path], value, path)

    def test_a_scoreboard_has_what_was_chosen(self):
        self.write()
        job(TREES + "trees.max_depth=1 trees.rounds=2 output.file=plain.h5")
        results = run(PRESET)
        names, _, chosen = printed("show", "plain.h5", "results.h5").splitlines()[1:4]
        self.assertNotIn("left_to_preset", names)
        for key in "max_depth", "random_cuts", "rounds":
            shown = chosen[names.index(key):].split()[0]
            self.assertEqual(shown, str(results[f"trees/preset/{key}"]))

    def test_it_beats_the_defaults_on_a_test_set(self):
        for classes, metric in ((False, "rmse"), (True, "logloss")):
            self.write(classes=classes)
            self.write(5000, "test.h5", classes)
            test, path = "validation.files=test.h5 ", f"trees/validation/{metric}"
            chosen = spelled_out(run(PRESET))
            self.assertLess(run(TREES + test + chosen)[path], 0.97 * run(TREES + test)[path])

    def test_it_leaves_what_the_job_sets(self):
        self.write()
        given = {"preset/rounds": 100, "preset/learning_rate": 0.1, "preset/max_depth": 5,
                 "preset/random_cuts": 0, "preset/smoothing": 0, "l2": 2}
        for path, value in given.items():
            results = run(PRESET + f"trees.{path.split('/')[-1]}={value}")
            self.assertEqual(results[f"trees/{path}"], value)
        slow, fast = (run(PRESET + f"trees.learning_rate={rate}")["trees/preset/rounds"]
                      for rate in (0.02, 0.2))
        self.assertAlmostEqual(slow, 10 * fast, delta=10)
        self.assert_refused(job(PRESET + "trees.learning_rate=0.2 trees.max_depth=9", status=2),
                            "left_to_preset")

    def test_any_layout_and_any_restart_give_the_same_bits(self):
        self.write(40000)
        settings = PRESET + "trees.rounds=3 input.where=a>2.9 "
        self.assert_same_bits(run(settings, ranks=3, threads=2), run(settings))
        # Noise ends the pilots soon, and each of their rounds may be a restart.
        write_table("part.h5", dict(zip("aby", self.random.normal(size=(3, 6000)))))
        whole = run(PRESET + "trees.rounds=3")
        self.forget()
        pieces = run_in_pieces(PRESET + "trees.rounds=3", [(1, 1)] * 9 + [(2, 1)])
        self.assert_same_bits(pieces, whole)
        self.assertGreater(sum("pilot 2" in activity for activity in pieces["resumed"]), 1)
        shares = [int(share) for activity in pieces["resumed"]
                  for share in re.findall(r"(\d+)%; pilot", activity)]
        self.assertEqual(shares, sorted(shares))
        self.assertGreater(len(set(shares)), 3)

    def test_smoothing_shrinks_each_step_by_the_rows_of_its_split(self):
        self.write(200)
        one = TREES + "trees.rounds=1 trees.max_depth=4 "
        raw, smooth = run(one), run(one + "trees.smoothing=40")
        values, covers = raw["trees/nodes/value"], raw["trees/nodes/cover"]
        expected = values.copy()
        for node in np.flatnonzero(raw["trees/nodes/feature"] >= 0):
            for child in raw["trees/nodes/left"][node] + np.arange(2):
                expected[child] = expected[node] + ((values[child] - values[node])
                                                    * covers[node] / (covers[node] + 40))
        np.testing.assert_allclose(smooth["trees/nodes/value"], expected, atol=1e-12)
        self.assert_refused(job(one + "trees.smoothing=1 trees.monotone=a:+1", status=2),
                            "remove one")
        self.assertEqual(run(PRESET + "trees.monotone=a:+1")["trees/preset/smoothing"], 0)

    def test_levels_of_few_rows_do_not_draw_it_into_noise(self):
        for path, rows in ("part.h5", 1500), ("test.h5", 5000):
            x, noise = self.random.normal(size=(2, rows))
            write_table(path, {"x": x, "town": self.random.integers(100, size=rows).astype("S2"),
                               "y": np.sin(3 * x) + noise / 2})
        without, with_them = (run(PRESET + f"validation.files=test.h5 input.features={features}")
                              ["trees/validation/rmse"] for features in ("x", "x,town"))
        self.assertLess(with_them, 1.03 * without)

    def test_random_cuts_fall_anywhere_and_obey_the_rules(self):
        x = np.repeat(np.arange(8.0), 10)
        write_table("part.h5", {"x": x, "y": x})
        stumps = TREES + "trees.max_depth=1 trees.learning_rate=0.0001 trees.rounds=100 "

        def cuts(settings):
            results = run(stumps + settings)
            is_split = results["trees/nodes/feature"] >= 0
            return len(set(results["trees/nodes/threshold"][is_split]))
        self.assertEqual(cuts(""), 1)
        self.assertEqual(cuts("trees.random_cuts=1"), 7)
        self.assertEqual(cuts("trees.random_cuts=1 trees.min_child_weight=30"), 3)
        self.assertEqual(cuts("trees.random_cuts=256"), 1)

    def test_a_random_cut_can_set_missing_values_apart(self):
        x = np.resize([1, 2, np.nan], 90)
        write_table("part.h5", {"x": x, "y": np.isnan(x) * 1.0})
        run(TREES + "trees.random_cuts=1 trees.max_depth=1 trees.rounds=300")
        np.testing.assert_allclose(predict()["trees/prediction"], np.isnan(x), atol=0.01)

    def test_refusals(self):
        self.write(50)
        for settings, words in {"search.trials=3 validation.folds=2": "remove [search]",
                                "trees.device=gpu": "random_cuts = 0",
                                "trees.early_stopping=5": "add [validation]",
                                "trees.preset=fast": "accurate"}.items():
            with self.subTest(settings):
                self.assert_refused(job(PRESET + settings, status=2), words)
        self.write(4)
        log = job(PRESET, status=2)
        self.assert_refused(log, "at least 5 rows", "remove it")
        self.assertNotIn("fold", log)


if __name__ == "__main__":
    unittest.main()
