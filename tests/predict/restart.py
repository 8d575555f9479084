"""`predict` stops and carries on. tests/restart/faults.sh kills it at every write."""
import itertools
import os
import shutil
import unittest
from pathlib import Path

from jobs import JobTest, h5py, np, read, run, shardfit, write_table

BOTH = "job.stages=linear,trees input.target=y trees.rounds=2 "
ROWS = 3 * 16384 + 5
FOLDER = Path("scores.h5.ckpt/predict")


class Restarts(JobTest):
    def setUp(self):
        super().setUp()
        x = self.random.normal(size=ROWS)
        city = np.array(["oslo", "rome", "lima"])[np.arange(ROWS) % 3]
        write_table("part.h5", {"x": x, "city": city, "y": x * x}, slice(0, 900, 3))
        run(BOTH)
        x[::50] = np.nan
        write_table("new/a.h5", {"x": x, "city": city, "key": 2 ** 60 + np.arange(ROWS)})
        with h5py.File("new/a.h5", "a") as file:
            file.create_dataset("note", data=["n" * 999] + [str(row) for row in range(1, ROWS)],
                                dtype=h5py.string_dtype())
        self.arguments = ["results.h5", "new", "--keep", "key,note", "--shap"]

    def score(self, *options, **how):
        return shardfit("predict", *self.arguments, "-o", "scores.h5", *options, **how)

    def step(self, count=1, **how):
        """Each step is one block for each thread; the two passes have four blocks each."""
        for _ in range(count):
            log = self.score("--time-limit", "0.001s", status=75, **how)
            self.assertIn(f"stopped by the time limit, with a checkpoint in {FOLDER}", log)
            self.assertNotIn("starting over", log)

    def finishes(self, *parts, **how):
        """With what an undisturbed command gives."""
        log = self.score(**how)
        for part in parts:
            self.assertIn(part, log)
        self.assert_whole()

    def assert_whole(self):
        shardfit("predict", *self.arguments, "-o", "wanted.h5")
        self.assert_same_bits(read("scores.h5"), read("wanted.h5"))
        self.assertFalse([*Path().glob("*scores.h5.*")])

    def in_pieces(self, layouts):
        """Returns the activities that were resumed."""
        resumed = []
        for ranks, threads in itertools.islice(itertools.cycle(layouts), 50):
            log = self.score("--time-limit", "0.001s", ranks=ranks, threads=threads, status=None)
            resumed += [line.split("(")[1] for line in log.splitlines() if "resuming from" in line]
            self.assertNotIn("starting over", log)
            if "stopped by the time limit" not in log:
                break
            self.assertFalse(Path("scores.h5").exists())
        self.assert_whole()
        return resumed

    def test_it_resumes_at_every_safe_point_on_any_layout(self):
        resumed = self.in_pieces([(1, 1), (2, 1), (1, 1), (1, 2), (1, 1), (3, 2)])
        self.assertEqual(resumed, ["measuring text: 25%)", "measuring text: 75%)",
                                   "measuring text: 100%)", "predicting: 50%)", "predicting: 75%)"])

    def test_slow_shap_values_have_safe_points_inside_a_usual_block(self):
        x = self.random.normal(size=(16000, 2))
        write_table("part.h5", {"X": x, "y": self.random.normal(size=16000)})
        run("job.stages=trees input.target=y trees.rounds=120 trees.max_depth=10")
        self.arguments = ["results.h5", "part.h5", "--shap"]
        self.assertGreater(len(self.in_pieces([(1, 1), (2, 2)])), 1)
        scores = read("scores.h5")
        margins = scores["trees/shap"].sum(1)
        np.testing.assert_allclose(margins, scores["trees/prediction"], 0, 1e-12)

    def test_a_signal_to_any_rank_stops_it_with_a_checkpoint(self):
        os.symlink(Path(os.environ["SHARDFIT_BUILD"]) / "tests/libfaults.so", "libfaults.so")
        for signal in "USR1", "TERM", "INT":
            self.step(4)
            log = self.score(ranks=2, status=75, LD_PRELOAD="./libfaults.so",
                             ASAN_OPTIONS="verify_asan_link_order=0", FAULT=signal, FAULT_RANK="1",
                             FAULT_AT="1", FAULT_PATHS="*/.predictions.*")
            self.assert_refused(log, f"stopped by SIG{signal}, with a checkpoint")
            self.finishes("(predicting: 50%)")

    def test_moved_input_resumes_and_a_glob_passes_over_the_checkpoints(self):
        shutil.copy("new/a.h5", "scores.a")
        for files in ["scores.a", "scores.h5.ckpt"], ["scores.[ah]*"]:
            self.step(6)
            log = shardfit("predict", "results.h5", *files, *self.arguments[2:], "-o", "scores.h5")
            self.assertIn("(predicting: 50%)", log)
            self.assert_whole()

    def test_changed_input_is_never_mixed_in(self):
        for steps, column, value in ((6, "x", 7), (6, "key", 2 ** 60), (6, "note", "2"),
                                     (3, "note", "?" * 2000)):
            self.step(steps)
            before = Path("new/a.h5").stat()
            with h5py.File("new/a.h5", "a") as file:
                file[column][1] = value
            os.utime("new/a.h5", ns=(before.st_atime_ns, before.st_mtime_ns))
            self.finishes("starting over", "the rows of new/a.h5 have changed")

    def test_other_options_or_models_are_never_mixed_in(self):
        for arguments in ["--keep", "key,note"], ["--keep", "x,note"]:
            self.step(5)
            self.arguments[2:] = arguments
            self.finishes("starting over", "the options")
        self.step(5)
        run(BOTH + "trees.learning_rate=0.5")
        self.finishes("starting over", "the model")

    def test_a_damaged_draft_is_never_published(self):
        def scribble(draft, place):
            with h5py.File(draft, "r") as file:
                offset = file[place].id.get_offset() + 8 if place else 0
            with open(draft, "r+b") as file:
                file.seek(offset)
                file.write(b"oops")

        self.step(6)
        shutil.copytree(FOLDER, "saved")
        for harm in (lambda draft: scribble(draft, "trees/shap"),
                     lambda draft: scribble(draft, None),
                     lambda draft: os.truncate(draft, draft.stat().st_size - 1), Path.unlink):
            shutil.copytree("saved", FOLDER, dirs_exist_ok=True)
            harm(*FOLDER.glob(".*.partial"))
            self.finishes("starting over", "draft")

    def test_a_damaged_checkpoint_gives_way_to_the_one_before(self):
        self.step(6)
        os.truncate(max(FOLDER.glob("checkpoint-*")), 100)
        self.finishes("trying the one before", "(predicting: 25%)", ranks=2)

    def test_checkpoints_of_a_run_are_left_alone(self):
        Path("scores.h5.ckpt").mkdir()
        Path("scores.h5.ckpt/checkpoint-00000001.h5").write_text("of a run")
        self.step()
        self.score()
        self.assertEqual(os.listdir("scores.h5.ckpt"), ["checkpoint-00000001.h5"])


if __name__ == "__main__":
    unittest.main()
