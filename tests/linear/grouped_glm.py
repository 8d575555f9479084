"""A generalised linear model for each group, against statsmodels and jobs without groups."""
import unittest

from grouped_models import GroupedTest, of_group, reasons
from jobs import job, np, predict, run, run_in_pieces, write_table
from numpy.testing import assert_allclose, assert_array_equal
import statsmodels.api as sm

LINEAR = "job.stages=linear input.target=y input.features=x*,shop "
BY = " groups.by=g"


class Families(GroupedTest):
    def table(self, sizes, family):
        """`y` follows the family, with a log link or a logit."""
        table = self.regression(sizes, 2)
        rows = len(table["y"])
        table.update(shop=self.random.choice(["a", "b", "c"], rows), held=self.random.random(rows),
                     o=self.random.normal(size=rows) / 3, w=self.random.choice([1.0, 2, 3], rows))
        mean = np.exp(table["g"] % 3 / 3 + (table["x0"] - table["x1"]) / 5 + table["o"]
                      + (table["shop"] == "b") / 3)
        table["y"] = {"binomial": lambda: 1.0 * (self.random.random(rows) < mean / (2 + mean)),
                      "poisson": lambda: self.random.poisson(mean),
                      "negative_binomial": lambda: self.random.poisson(self.random.gamma(2, mean)),
                      "tweedie": lambda: self.random.gamma(self.random.poisson(mean), 1),
                      "gamma": lambda: self.random.gamma(5, mean),
                      "gaussian": lambda: mean + self.random.normal(size=rows)}[family]()
        return table

    def test_each_group_has_what_statsmodels_gives(self):
        for family in sm.families.Poisson(), sm.families.Binomial():
            name = type(family).__name__.lower()
            table = self.table([20000, 300, 150], name)
            write_table("part.h5", table)
            results = run(LINEAR + f"linear.family={name} input.offset=o" + BY)
            predictions = predict()["linear/prediction"]
            x = np.column_stack([np.ones(20450), table["x0"], table["x1"], table["shop"] == "b",
                                 table["shop"] == "c"])
            for group in range(3):
                own, rows = of_group(results, "linear", group), table["g"] == group
                fit = sm.GLM(table["y"][rows], x[rows], family, table["o"][rows]).fit(tol=1e-13)
                assert_allclose([own["intercept"], *own["coefficients"]], fit.params, 1e-8)
                assert_allclose([own["intercept_std_error"], *own["std_error"]], fit.bse, 1e-6)
                assert_allclose([own["deviance"], own["null_deviance"], own["aic"]],
                                [fit.deviance, fit.null_deviance, fit.aic], 1e-9)
                assert_allclose(predictions[rows], fit.fittedvalues, 1e-8)

    def test_every_family_means_what_it_does_without_groups(self):
        for family, settings in (
                ("binomial", "linear.link=probit input.weight=w validation.where=held>0.7"),
                ("poisson", "linear.ridge=3 linear.standardize=true linear.incomplete=mean"),
                ("negative_binomial", "linear.terms=shop:x0"),
                ("gamma", "input.weight=w input.offset=o validation.where=held>0.7"),
                ("tweedie", "linear.intercept=false"),
                ("gaussian", "linear.link=log input.weight=w")):
            table = self.table([700] + [200] * 10, family)
            table["x1"][::23] = np.nan
            with self.subTest(family):
                self.assert_as_alone(table, LINEAR + f"linear.family={family} {settings}", "linear",
                                     [0], 1e-7, ["iterations", "validation/auc"])

    def test_a_text_target_and_a_distant_column(self):
        table = self.table([500] * 2, "binomial")
        table["x0"] = np.round(table["x0"] * 1024) / 1024
        write_table("part.h5", table)
        near = run(LINEAR + "linear.family=binomial" + BY)
        write_table("part.h5", {**table, "x0": table["x0"] + 2**33,
                                "y": np.where(table["y"], "yes", "no")})
        far = run(LINEAR + BY)
        for name in "coefficients", "std_error", "deviance":
            assert_allclose(far["groups/linear/" + name], near["groups/linear/" + name], 1e-10)
        assert_array_equal(predict()["linear/classes"], ["no", "yes"])

    def test_each_group_fails_on_its_own(self):
        x = np.arange(8.0)
        targets = [[0, 1, 0, 0, 1, 0, 1, 1], x > 3, x * 0, [0, 1, 0, 1, 1, 1, 1, 1]]
        write_table("part.h5", {"g": np.repeat(range(5), 8)[:33], "x": np.tile(x, 5)[:33],
                                "shop": [*"abababab" * 3, *"aaaabbbb", "a"],
                                "y": np.concatenate([*targets, [1]])})
        results = run(LINEAR + "linear.family=binomial" + BY)
        self.assertEqual(reasons(results), ["none", "separation", "degenerate target", "separation",
                                            "too few rows"])
        self.assertEqual(results["groups/linear/reason_column"][3], 1)
        assert_array_equal(np.isnan(results["groups/linear/intercept"]), [0, 1, 1, 1, 1])
        self.assertIn("2 of 5 groups get NaN for their linear model (separation)", results["log"])
        self.assertEqual(reasons(run(LINEAR + "linear.family=binomial linear.ridge=1" + BY))[:4],
                         ["none", "none", "degenerate target", "none"])

    def test_any_layout_and_any_stop_give_the_same_bits(self):
        write_table("part.h5", self.table([17000] + [60] * 40, "gamma"))
        settings = LINEAR + "linear.family=gamma input.offset=o validation.fraction=0.2" + BY
        first = run(settings)
        self.assert_same_bits(run(settings, ranks=4), first)
        self.forget()
        self.assert_same_bits(run_in_pieces(settings, [(1, 2), (1, 1), (2, 1)]), first)

    def test_what_groups_cannot_have_is_refused(self):
        write_table("part.h5", {**self.table([30] * 2, "gaussian"), "k": [*"abc"] * 20})
        for settings, part in (("linear.lambda=auto", "lambda"), ("validation.folds=3", "folds"),
                               ("input.target=k", "more than two classes"),
                               ("linear.link=log linear.ridge=1,2", "one ridge"),
                               ("linear.family=gamma", "column 'y', row")):
            self.assert_refused(job(LINEAR + settings + BY, status=2), part)


if __name__ == "__main__":
    unittest.main()
