"""[search]: its trials are the jobs that they name, on any layout."""
import subprocess
import unittest
from os import environ
from pathlib import Path

from jobs import JobTest, job, np, read, run, run_in_pieces, shardfit, write_table

equal = np.testing.assert_array_equal
TREES = "job.stages=trees input.target=y trees.rounds=10 trees.max_depth=3 "
HELD = TREES + "validation.fraction=0.3 "


def printed(*arguments):
    return subprocess.run([environ["SHARDFIT"], *arguments], text=True, capture_output=True,
                          check=True).stdout


def values(results, key):
    return np.array([float(dict(item.split("=") for item in text.split(", "))[f"trees.{key}"])
                     for text in results["search/settings"]])


class Search(JobTest):
    def write(self, rows=1500):
        a, b, c, w = self.random.uniform(0.5, 3, (4, rows))
        y = np.sin(2 * a) + a * b + self.random.normal(size=rows) / 2
        site = np.char.add("s", (100 * a).astype(int).astype(str))
        write_table("part.h5", {"a": a, "b": b, "c": c, "w": w, "y": y, "site": site})

    def test_each_trial_is_the_job_that_it_names(self):
        self.write()
        for rows, use in ((HELD, "validation"), (TREES + "validation.folds=3 ", "cv")):
            rows += "trees.early_stopping=2 input.weight=w "
            results = run(rows + "search.trees.max_depth=2,5 search.trees.learning_rate=0.3,0.9")
            self.assertEqual(list(results["search/settings"]),
                             [f"trees.learning_rate={rate}, trees.max_depth={depth}"
                              for rate in (0.3, 0.9) for depth in (2, 5)])
            shown = printed("show", "results.h5")
            self.assertIn(f"settings of trial {results['search/best']}", shown)
            self.assertIn("also chose the settings and the rounds", shown)
            self.assertEqual(len(printed("show", "results.h5", "--csv", "search").splitlines()), 5)
            shardfit("report", "results.h5", "-o", "page.html")
            self.assertIn("Trials of the search", Path("page.html").read_text())
            alone = [run(rows + text.replace(",", "")) for text in results["search/settings"]]
            scores = [np.mean(each[f"trees/{use}/rmse"]) for each in alone]
            np.testing.assert_allclose(results["search/scores"], scores, 1e-12)
            self.assertEqual(results["search/best"], np.argmin(scores))
            self.assertEqual(results["trees/chosen_by"], use)
            for path, value in alone[np.argmin(scores)].items():
                if path.startswith("trees/"):
                    equal(results[path], value, path)

    def test_ranges_are_searched_and_poor_trials_dropped(self):
        self.write()
        settings = (HELD + "trees.rounds=64 search.trials=24 search.trees.max_depth=1..4 "
                    "search.trees.learning_rate=0.001..0.5 ")
        results = run(settings)
        rates, dropped = values(results, "learning_rate"), results["search/dropped"] == 1
        self.assertEqual(len(set(results["search/settings"])), 24)
        self.assertEqual(set(values(results, "max_depth")), {1, 2, 3, 4})
        self.assertTrue(rates[0] == 0.1 and 0.001 <= rates.min() < 0.01 and rates.max() <= 0.5)
        self.assertGreater(np.median(rates[8:]), np.median(rates[:8]))
        self.assertTrue(dropped.any() and not dropped[:8].any())
        equal(results["search/rounds"] < 64, dropped)
        self.assertEqual(results["search/best"], results["search/scores"].argmin())
        self.assert_same_bits(run(settings, ranks=2), results)
        self.assertNotEqual(list(run(settings + "search.seed=1")["search/settings"]),
                            list(results["search/settings"]))

    def test_the_built_in_space_leaves_what_the_job_sets(self):
        self.write(400)
        results = run("job.stages=trees input.target=y validation.fraction=0.3 search.trials=3 "
                      "trees.max_depth=6")
        self.assertIn("trees.rounds=3000", results["run/settings"])
        self.assertTrue(all("colsample" in text and "depth" not in text
                            for text in results["search/settings"]))
        self.assertIn("trees.rounds=100", run(HELD + "search.trials=2 trees.rounds=100")[
            "run/settings"])
        self.assertIn("is finished", job(HELD + "search.trials=2 trees.rounds=100"))
        self.assert_refused(job(HELD + "search.trials=3 trees.rounds=100", status=2), "[search]")

    def test_any_layout_and_any_restart_give_the_same_bits(self):
        self.write(20000)
        settings = (TREES + "trees.rounds=2 validation.folds=2 trees.subsample=0.7 trees.bins=64 "
                    "input.weight=w input.where=c>1 search.trees.max_depth=4,9 ")
        whole = run(settings)
        teams = run(settings, ranks=3)
        self.assertIn("2 teams", teams["log"])
        self.assert_same_bits(teams, whole)
        self.forget()
        pieces = run_in_pieces(settings, [(1, 1), (3, 1), (1, 1), (2, 1)])
        self.assert_same_bits(pieces, whole)
        self.assertGreater(sum("0 of 2 trials" in activity for activity in pieces["resumed"]), 1)
        run(settings + "trees.rounds=1")
        job(settings)
        self.assert_same_bits(read(), whole)

    def test_refusals(self):
        self.write(50)
        many = ",".join(map(str, range(1, 41)))
        for settings, words in {
                "search.trials=3 validation.fraction=0": "add [validation]",
                "search.trials=3 job.stages=linear": "lambda or ridge",
                "search.trials=1001": "at most 1000",
                "search.trees.bins=8,16": "cannot be searched",
                "search.trees.subsample=0.5..2": "at most 1",
                "search.trees.l2=3..1": "to a greater",
                "search.trees.l2=auto..1": "to a greater",
                "search.trees.max_depth=2,2.0": "twice",
                "search.trees.max_depth=0,2": "needs max_leaves",
                f"search.trees.l1={many} search.trees.l2={many}": "1600 combinations"}.items():
            with self.subTest(settings):
                self.assert_refused(job(HELD + settings, status=2), words)


if __name__ == "__main__":
    unittest.main()
