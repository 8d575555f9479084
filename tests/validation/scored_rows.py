"""A score says which rows it rests on, and scores on different rows are never ranked."""
import gzip
import unittest
from pathlib import Path

import jobs
from displays import printed, table
from jobs import h5py, np

LINEAR = "job.stages=linear input.target=y "
LATE = "input.categorical=month validation.where=month>=11 "
UNRANKED = "No best is marked for linear validation rmse: the models are not known to be scored on"


class Validation(jobs.JobTest):
    def setUp(self):
        super().setUp()
        self.row = np.arange(1200)
        x, noise = self.random.normal(size=(2, 1200))
        self.columns = {"x": x, "month": 1 + self.row % 12, "y": 2 * x + noise}
        self.held = self.columns["month"] >= 11

    def write(self, path="part.h5", **more):
        jobs.write_table(path, {**self.columns, **more})

    def board(self, *settings, common=LINEAR + "validation.where=month>=11 "):
        names = [f"{i}.h5" for i in range(len(settings))]
        for name, own in zip(names, settings):
            Path(name).unlink(missing_ok=True)
            jobs.job(f"{common} {own} output.file={name}")
        return printed("show", *names)

    def test_a_score_over_no_rows_is_refused_with_its_cause(self):
        self.write(gone=np.where(self.held, np.nan, self.row % 5))
        for ridge in "0", "0,1,10":
            log = jobs.job(LINEAR + LATE + f"input.features=x,month linear.ridge={ridge}", ranks=2,
                           status=2)
            self.assert_refused(log, "in 200 of them, 'month' has a level that training never saw",
                                "[input] exclude", "incomplete = mean")
        log = jobs.job(LINEAR + "validation.where=month>=11 input.features=x,gone", status=2)
        self.assert_refused(log, "in 200 of them, 'gone' is missing")
        self.assertFalse(Path("results.h5").exists())

    def test_whole_shops_held_out_are_scored(self):
        self.write(shop=np.char.add("s", (self.row % 30).astype(str)))
        results = jobs.run(LINEAR + "validation.group=shop validation.fraction=0.3")
        self.assertEqual(results["linear/validation/rows_used"], results["rows/validation"])
        self.assertLess(results["linear/validation/rmse"], 1.2)

    def test_rows_that_take_a_mean_are_scored_and_counted(self):
        self.write()
        results = jobs.run(LINEAR + LATE + "input.features=x,month linear.incomplete=mean")
        self.assertEqual(results["linear/validation/rows_used"], 200)
        self.assertEqual(list(results["linear/validation/gaps/unseen"]), [200])
        self.assertIn("in 200 validation rows, 'month' has a level", results["log"])
        self.assertIn("scored with a feature's mean", printed("show", "results.h5"))

    def test_rows_left_out_are_counted_beside_the_score(self):
        missing, unseen = self.held & (self.row < 300), self.held & (self.row % 5 == 0)
        self.write(gappy=np.where(missing, np.nan, self.row % 7),
                   shop=np.where(unseen, "new", np.where(self.row % 2, "a", "b")))
        settings = LINEAR + "validation.where=month>=11 input.features=x,gappy,shop"
        results = jobs.run(settings)
        used, dropped = sum(self.held & ~missing & ~unseen), sum(missing | unseen)
        misses = (jobs.predict()["linear/prediction"] - self.columns["y"])[self.held]
        np.testing.assert_allclose(results["linear/validation/rmse"], np.nanmean(misses**2)**0.5)
        self.assertEqual([results[f"linear/validation/rows_{n}"] for n in ("used", "dropped")],
                         [used, dropped])
        self.assertIn(f"on {used} validation rows, with {dropped} left out", results["log"])
        shown = printed("show", "results.h5")
        jobs.shardfit("report", "results.h5", "-o", "report.html")
        for text in shown, Path("report.html").read_text():
            self.assertIn(f"on {used} rows, with {dropped} left out", text)
        self.assertEqual(table(shown, ["feature", "missing", "unseen level"]),
                         [["gappy", str(sum(missing)), "0"], ["shop", "0", str(sum(unseen))]])
        self.forget()
        self.assert_same_bits(jobs.run_in_pieces(settings, [(2, 1), (1, 2)]), results)

    def test_models_are_ranked_only_if_they_leave_out_the_same_rows(self):
        noise = self.random.normal(size=1200)
        self.write(early=np.where(self.row < 600, noise, np.nan), full=noise**2,
                   late=np.where(self.row >= 600, noise, np.nan))
        for others, rows in (("x", "on 200 rows"), ("x,late", "on 100 of 200 rows")):
            shown = self.board("input.features=x,early", f"input.features={others}")
            self.assertNotIn("*", shown)
            self.assertIn(UNRANKED, shown)
            self.assertRegex(shown, f"(?s)0.h5 .* on 100 of 200 rows\n1.h5 .* {rows}\n")
        shown = self.board("input.features=x,early", "input.features=early,full")
        self.assertRegex(shown, r"0.h5 .* \*[0-9.]+ on 100 of 200 rows")
        self.assertNotIn("No best", shown)

    def test_files_are_told_apart_by_their_rows_and_not_by_their_names(self):
        self.write()
        self.write("copy.h5")
        self.write("other.h5", y=self.columns["y"][::-1])
        jobs.write_table("short.h5", self.columns, slice(500))
        both = "job.stages=linear,trees trees.rounds=2 input.target=y"
        for key in "validation.files", "validation.fraction=0.3 input.files":
            shown = self.board(f"{key}=copy.h5", f"{key}=other.h5", common=both)
            self.assertNotIn("*", shown)
            self.assertIn(UNRANKED, shown)
            self.assertIn("No best is marked for trees validation rmse", shown)
        shown = self.board("validation.files=copy.h5",
                           "input.files=short.h5 validation.files=part.h5", common=both)
        self.assertEqual(shown.count("*"), 3, shown)  # one for each model, and the key

    def test_different_losses_are_not_ranked(self):
        self.write()
        shown = self.board("trees.alpha=0.1", "trees.alpha=0.5", common="job.stages=trees "
                           "input.target=y trees.rounds=2 trees.objective=quantile "
                           "validation.fraction=0.3")
        self.assertIn("pinball: the losses behind the scores differ", shown)

    def test_results_of_format_1_are_ranked_only_if_nothing_was_left_out(self):
        fixture = jobs.SOURCE / "tests/fixtures/format-1/results.h5.gz"
        for name in "a.h5", "b.h5":
            Path(name).write_bytes(gzip.decompress(fixture.read_bytes()))
        self.assertNotIn("No best", printed("show", "a.h5", "b.h5"))
        with h5py.File("b.h5", "r+") as results:
            results["linear/validation/rows_dropped"][()] = 1
        self.assertEqual(printed("show", "a.h5", "b.h5").count("No best"), 1)
        with h5py.File("b.h5", "r+") as results:
            results["run/input/stamps"][0] += 1
        self.assertNotIn("*", printed("show", "a.h5", "b.h5"))

    def test_trees_say_how_many_rows_they_scored_and_what_became_of_many_levels(self):
        self.write(shop=np.char.add("s", (self.row % 301).astype(str)))
        jobs.run("job.stages=trees input.target=y trees.rounds=2 validation.where=month>=11")
        shown = printed("show", "results.h5")
        self.assertIn("Scored on 200 validation rows, with 0 left out", shown)
        self.assertIn("The levels of shop outnumber the bins", shown)


if __name__ == "__main__":
    unittest.main()
