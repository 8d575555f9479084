"""The file of held-out predictions has the id columns that `predict` keeps."""
import unittest

from jobs import JobTest, np, predict, read, run, write_table

JOB = "job.stages=trees trees.rounds=2 input.target=y output.predictions=held.h5 "


def ids_of(predictions):
    return {path: value for path, value in predictions.items() if path.startswith("columns/")}


class Ids(JobTest):
    def write(self, rows, path="part.h5"):
        x, row = self.random.normal(size=rows), np.arange(rows)
        names = np.array([f"n{i}" if i else "n" * 300 for i in row])
        write_table(path, {"ID": 2 ** 60 + row, "name": names, "x": x, "y": x + row % 3})

    def assert_like_predict(self, names, files="part.h5"):
        held, expected = ids_of(read("held.h5")), ids_of(predict(files))
        self.assertEqual(set(held), {f"columns/{name}" for name in names})
        self.assert_same_bits(held, expected)

    def test_every_row_has_its_ids_on_any_layout(self):
        self.write(40000)
        run(JOB + "input.features=x validation.fraction=0.2")
        self.assert_like_predict(["ID"])
        run(JOB + "columns.tag=ID%7 input.id=name,tag input.features=x input.where=x>0 "
            "validation.folds=2", ranks=2, threads=2)
        self.assert_like_predict(["name", "tag"])

    def test_validation_files_give_their_own(self):
        self.write(100)
        self.write(30, "test.h5")
        run(JOB + "input.id=name,ID validation.files=test.h5")
        self.assert_like_predict(["name", "ID"], "test.h5")

    def test_a_feature_is_no_id(self):
        write_table("part.h5", dict(zip(["ID", "x", "y"], self.random.normal(size=(3, 100)))))
        run(JOB + "input.features=ID,x validation.folds=2")
        self.assert_like_predict([])


if __name__ == "__main__":
    unittest.main()
