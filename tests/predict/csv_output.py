"""`predict -o OUT.csv` and `-o -`: the table of an HDF5 output, whole or absent."""
import os
import subprocess
import unittest
from pathlib import Path

import jobs
from displays import printed
from jobs import np

import pandas as pd

ROWS = 300000  # enough for several steps of spelling on each rank


def predict(output, *options, **how):
    return jobs.shardfit("predict", "results.h5", "part.h5", "-o", output, *options, **how)


class CsvOutput(jobs.JobTest):
    def fit(self, rows=200):
        x = self.random.normal(size=rows)
        self.table = {"id": np.arange(rows) + 2 ** 60, "x": np.where(x > 2, np.nan, x),
                      "town": self.random.choice(["a,b", 'say "c"', "d"], rows),
                      "y": x + self.random.normal(size=rows)}
        jobs.write_table("part.h5", self.table)
        jobs.run("job.stages=linear,trees input.target=y input.id=id trees.rounds=2")

    def test_it_holds_the_bits_of_an_hdf5_output(self):
        self.fit()
        options = "--keep", "town", "--where", "y > 0", "--shap"
        expected = jobs.predict("part.h5", *options)
        predict("out.CSV", *options)
        found = pd.read_csv("out.CSV", float_precision="round_trip")
        for name, path in {"row": "row", "id": "columns/id", "town": "columns/town",
                           "linear": "linear/prediction", "trees": "trees/prediction"}.items():
            np.testing.assert_array_equal(found[name], expected[path])
        np.testing.assert_array_equal(found["trees_shap_x"], expected["trees/shap"][:, 0])
        self.assertEqual(printed("predict", "results.h5", "part.h5", "-o", "-", *options),
                         Path("out.CSV").read_text())

    def test_a_missing_integer_is_an_empty_cell(self):
        Path("t.csv").write_text("x,n,y\n" + "".join(
            f"{i},{2 ** 60 + i if i else ''},{i % 7}\n" for i in range(40)))
        jobs.shardfit("import", "t.csv", "-o", "t")
        jobs.run("job.stages=linear input.files=t input.target=y input.features=x")
        lines = printed("predict", "results.h5", "t", "-o", "-", "--keep", "n").splitlines()
        self.assertEqual([line.split(",")[1] for line in lines[:3]], ["n", "", str(2 ** 60 + 1)])

    def test_layouts_and_stops_give_the_same_bytes(self):
        self.fit(ROWS)
        options = "--keep", "x,y,town", "--shap"
        predict("one.csv", *options)
        for attempt in range(100):
            log = predict("many.csv", *options, "--time-limit", "0.001s", status=None,
                          ranks=3 - attempt % 2, threads=1 + attempt % 2)
            if "wrote" in log:
                break
            self.assertFalse(Path("many.csv").exists())
        self.assertIn("resuming", log)
        self.assertTrue(Path("many.csv").read_bytes() == Path("one.csv").read_bytes())
        self.assertEqual(list(Path().glob("*many*")), [Path("many.csv")])

    def test_a_reader_that_stops_early_leaves_no_files(self):
        self.fit(20000)
        Path("tmp").mkdir()
        before = sorted(Path().iterdir())
        head = subprocess.run('"$SHARDFIT" predict results.h5 part.h5 -o - | head -n 1', shell=True,
                              env={**os.environ, "TMPDIR": "tmp"}, capture_output=True, text=True)
        self.assertEqual(head.stdout, "row,id,linear,trees\n")
        predict("-", "--keep", "nothing", status=2, TMPDIR="tmp")
        self.assertEqual(sorted(Path().iterdir()), before)
        self.assertEqual(list(Path("tmp").glob(".shardfit*")), [])
        self.assert_refused(predict("-", "--time-limit", "1h", status=2), "no checkpoints")

    def test_it_replaces_only_predictions(self):
        self.fit()
        predict("out.csv")
        predict("out.csv", "--keep", "y")
        self.assertIn("y", pd.read_csv("out.csv"))
        for text in "row,x,y\n0,1,2\n", "plot,trees\n0,1\n":
            Path("data.csv").write_text(text)
            self.assert_refused(predict("data.csv", status=2), "data.csv exists")
            self.assertEqual(Path("data.csv").read_text(), text)


if __name__ == "__main__":
    unittest.main()
