"""Least squares for each group under weights of both signs, and with robust errors."""
import unittest

from grouped_models import GroupedTest, reasons
from jobs import job, np, read, run, run_in_pieces, write_table
from numpy.testing import assert_allclose
import statsmodels.api as sm

SIGNED = "job.stages=linear input.target=y input.weight=w input.signed_weights=true "
BY = " groups.by=g"


class Sandwich(GroupedTest):
    def table(self, sizes):
        table = self.regression(sizes, 2)
        table["w"] = self.random.choice([-0.5, 0, 1, 3], len(table["y"]), p=[0.1, 0.1, 0.4, 0.4])
        return table

    def test_errors_are_those_of_the_sandwich_also_far_from_zero(self):
        table = self.table([40, 20000, 300])
        table["x0"] = table["x0"] + 1e9 - 1e9
        write_table("part.h5", {**table, "x0": table["x0"] + 1e9})
        results = run(SIGNED + BY)
        for group in range(3):
            rows = (table["g"] == group) & (table["w"] != 0)
            w, y = table["w"][rows], table["y"][rows]
            x = np.column_stack([w ** 0, table["x0"][rows], table["x1"][rows]])
            pulls = np.linalg.solve(x.T * w @ x, x.T * w)
            squares = np.sum((pulls * (y - x @ (pulls @ y))) ** 2, 1)
            assert_allclose(results["groups/linear/std_error"][group],
                            np.sqrt(squares * len(y) / (len(y) - 3))[1:], 1e-10)
        self.assertTrue(np.isnan(results["groups/linear/f_value"]).all())
        self.forget()
        self.assert_same_bits(run_in_pieces(SIGNED + BY, [(2, 1), (1, 3)]), results)

    def test_each_group_has_what_it_would_alone(self):
        table = self.table([300] * 7)
        table.update(shop=self.random.choice(["a", "b", "c"], 2100), z=table["y"] ** 2,
                     held=self.random.random(2100))
        table["x1"][::13] = np.nan
        for settings in ("input.target=y,z linear.incomplete=mean validation.where=held>0.8",
                         "linear.intercept=false input.offset=z"):
            self.assert_as_alone(table, SIGNED + settings, "linear", [1], 1e-9)

    def test_robust_errors_are_those_of_statsmodels(self):
        table = self.regression([30, 5000, 200], 2)
        table["w"] = self.random.uniform(0.5, 2, len(table["y"]))
        write_table("part.h5", table)
        x = sm.add_constant(np.column_stack([table["x0"], table["x1"]]))
        for setting, w in ("weight", table["w"]), ("exclude", table["w"] ** 0):
            results = run(f"job.stages=linear input.target=y linear.errors=robust "
                          f"input.{setting}=w" + BY)
            for group in range(3):
                rows = table["g"] == group
                fit = sm.WLS(table["y"][rows], x[rows], w[rows]).fit(cov_type="HC1")
                assert_allclose([results["groups/linear/intercept_std_error"][group],
                                 *results["groups/linear/std_error"][group]], fit.bse, 1e-10)

    def test_a_target_may_have_a_negative_square(self):
        table = self.table([200] * 7)
        table["y"][table["w"] < 0] *= 100
        results = self.assert_as_alone(table, SIGNED, "linear", [0], 1e-9)
        self.assertTrue(np.isnan(results["groups/linear/rmse"]).all())

    def test_a_level_whose_weights_cancel_is_not_taken_for_absent(self):
        table = self.table([100, 100])
        table["shop"] = self.random.choice(["a", "b"], 200)
        pair = np.flatnonzero(table["g"] == 1)[:2]
        table["shop"][pair], table["w"][pair] = "c", [1, -1]
        write_table("part.h5", table)
        self.assertEqual(reasons(run(SIGNED + BY))[1], "negative weights outweigh the others")

    def test_updates_give_coefficients_without_tests(self):
        table = self.table([100] * 3)
        table["g"][:2], table["w"][:2] = 3, [1, -1]
        table["g"][-30:] = 3
        write_table("part0.h5", table, slice(150))
        run(SIGNED + BY)
        write_table("part1.h5", table, slice(150, None))
        self.assertIn("standard errors need the old rows", job(SIGNED + BY, "update"))
        updated = read()
        assert_allclose(updated["groups/linear/coefficients"][:3],
                        run(SIGNED + BY)["groups/linear/coefficients"][:3], 1e-11)
        self.assertTrue(np.isnan(updated["groups/linear/std_error"]).all())
        self.assertEqual(reasons(updated)[3], "too few digits")


if __name__ == "__main__":
    unittest.main()
