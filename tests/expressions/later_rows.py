"""An expression means for later partitions and attempts what it meant for the first."""
import unittest

from jobs import JobTest, h5py, job, np, predict, read, run, shardfit, write_table
from numpy.testing import assert_allclose, assert_array_equal

DERIVED = ("job.stages=stats,linear input.target=y input.features=m,high columns.m=month(time) "
           "columns.high=dose>0.1 ")


def write_days(path, units, precision):
    month = np.arange(120) % 12
    dose = np.float32([0.1, 0.3, 0.1, 0.1, 0.2] * 24)
    write_table(path, {"time": 30.0 * month, "dose": dose.astype(precision),
                       "y": month + 10 * (dose > np.float32(0.1))})
    if units:
        with h5py.File(path, "r+") as partition:
            partition["time"].attrs.update(units="days since 1900-01-01", calendar="360_day")


class LaterRows(JobTest):
    def test_new_partitions_take_the_units_and_the_precision_of_the_old(self):
        write_days("part-0.h5", True, np.float32)
        job(DERIVED)
        write_days("part-1.h5", False, np.float64)
        assert_array_equal(predict("part-1.h5")["linear/prediction"],
                           predict("part-0.h5")["linear/prediction"])
        job(DERIVED, "update")
        self.assertEqual(read()["rows/training"], 240)
        assert_allclose(read()["linear/coefficients"], [1, 10], 1e-10)

    def test_units_that_come_too_late_are_refused(self):
        settings = "job.stages=stats input.features=m columns.m=month(time) "
        write_days("part-0.h5", False, np.float64)
        job(settings)
        write_days("part-1.h5", True, np.float64)
        self.assert_refused(job(settings, "update", status=2), "'time'", "read without them")
        job(settings + "input.files=part-1.h5 output.file=other.h5")
        for parts in ("results.h5", "other.h5"), ("other.h5", "results.h5"):
            self.assert_refused(shardfit("merge", *parts, "-o", "out.h5", status=2), "'time'")

    def test_random_rows_of_validation_files_do_not_depend_on_the_features(self):
        for name in "part.h5", "held.h5":
            write_table(name, {"X": self.random.normal(size=(900, 300)), "y": np.arange(900.0)})
        settings = ("job.stages=trees trees.rounds=1 input.target=y validation.files=held.h5 "
                    "input.where=random(1)<0.5 ")
        few, many = run(settings + "input.features=X_0"), run(settings)
        self.assertEqual(few["trees/validation/constant_rmse"],
                         many["trees/validation/constant_rmse"])


class LooseConditions(JobTest):
    MODEL = "job.stages=linear input.target=y input.features=x "

    def setUp(self):
        super().setUp()
        write_table("part.h5", {"code": np.array(["1", "1.0", "a and b", "c", "c"] * 20),
                                "x": np.arange(100.0), "y": np.arange(100.0) % 7})

    def hold_out(self, where, **how):
        return job(self.MODEL, options=["--set", f"validation.where={where}"], **how)

    def test_another_spelling_of_a_number_is_another_text(self):
        self.hold_out("code == 1.0")
        self.assert_refused(self.hold_out("code == 1", status=2), "is from another job")

    def test_a_second_condition_is_not_taken_for_text(self):
        self.assert_refused(self.hold_out("code != c and not missing(x)", status=2),
                            "'c'", "quotes")
        self.hold_out("code == a and b")
        self.assertEqual(read()["rows/validation"], 20)

    def test_a_formula_in_quotes_is_not_taken_for_text(self):
        self.assert_refused(job('job.stages=stats columns.a="2*x"', status=2), "a is in quotes")
        self.assertIn("north-east", run('job.stages=stats columns.a="north-east"')[
            "level_counts/names"])

    def test_a_column_that_is_defined_too_late_is_named(self):
        self.assert_refused(job("job.stages=stats columns.a=speed+1 columns.speed=x", status=2),
                            "'speed' is defined further down")


if __name__ == "__main__":
    unittest.main()
