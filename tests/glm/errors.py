"""Robust and clustered standard errors, beside dense sandwiches and statsmodels."""
import unittest

from displays import printed
from jobs import JobTest, job, np, run, run_in_pieces, write_table
from regression import LINEAR, NAMES, family_of, joined, sample, sm, with_ones
from sandwiches import covariance, inference, wald

MODEL = LINEAR + "input.features=a,b,c,shop "
ERRORS = {"linear.errors=robust": (), "linear.cluster=firm": ("firm",),
          "linear.cluster=firm,day": ("firm", "day")}


class Errors(JobTest):
    def write(self, family="gaussian", link="identity", rows=1500):
        table, design = sample(self.random, family, link, rows)
        table["firm"] = np.char.add("f", self.random.integers(60, size=rows).astype(str))
        table["day"] = 2**60 + self.random.integers(40, size=rows)
        write_table("part.h5", table)
        return table, with_ones(design)

    def assert_tests(self, results, expected):
        for name, values in expected.items():
            np.testing.assert_allclose(joined(results, name).ravel()[-len(values):], values,
                                       1e-5 if name == "p_value" else 1e-7, err_msg=name)

    def test_every_family_has_its_sandwich(self):
        for name, link in (("gaussian", "identity"), ("binomial", "logit"), ("binomial", "probit"),
                           ("poisson", "log"), ("negative_binomial", "log"), ("gamma", "log"),
                           ("tweedie", "log")):
            table, design = self.write(name, link)
            for setting, keys in ERRORS.items():
                with self.subTest(f"{name} {link} {setting}"):
                    results = run(f"{MODEL} input.weight=w input.offset=o linear.family={name} "
                                  f"linear.link={link} {setting}")
                    alpha = results["linear/dispersion"] if name == "negative_binomial" else 1.5
                    family = family_of(name, link, alpha)
                    estimates = joined(results, "coefficients")
                    means = family.link.inverse(design @ estimates + table["o"])
                    working = table["w"] * family.weights(means)
                    scores = working * (table["y"] - means) * family.link.deriv(means)
                    matrix, freedom = covariance(design.T * working @ design,
                                                 design * scores[:, None], [table[k] for k in keys])
                    self.assertEqual(results["linear/degrees_of_freedom"], freedom)
                    of_tests = freedom if name in ("gaussian", "gamma", "tweedie") else np.inf
                    self.assert_tests(results, inference(estimates, matrix, of_tests))
                    if name == "gaussian":
                        np.testing.assert_allclose(
                            [results["linear/f_value"], results["linear/f_p_value"]],
                            wald(estimates[:-1], matrix[:-1, :-1], freedom), 1e-6)

    def test_least_squares_agrees_with_statsmodels(self):
        table, design = self.write()
        model = sm.WLS(table["y"], design, table["w"])
        robust = run(MODEL + "input.weight=w linear.errors=robust")
        self.assertEqual(robust["linear/errors"], "robust")
        np.testing.assert_allclose(joined(robust, "std_error"), model.fit(cov_type="HC1").bse, 1e-8)
        theirs = model.fit(cov_type="cluster", cov_kwds={"groups": table["day"] % 64}, use_t=True)
        ours = run(LINEAR + "input.weight=w input.exclude=o,firm linear.cluster=day")
        self.assertEqual(list(ours["linear/features"]), NAMES)
        self.assertEqual(list(ours["linear/clusters"]), [40])
        self.assert_tests(ours, {"std_error": theirs.bse, "p_value": theirs.pvalues})

    def test_a_multinomial_has_a_score_for_each_class(self):
        table, design = self.write()
        classes = self.random.integers(3, size=1500)
        write_table("part.h5", {**table, "y": np.array(list("pqr"))[classes]})
        model = sm.MNLogit(classes, design)
        for setting, keys in ERRORS.items():
            results = run(MODEL + setting)
            estimates = joined(results, "coefficients")[1:].ravel()
            matrix, _ = covariance(-model.hessian(estimates), model.score_obs(estimates),
                                   [table[key] for key in keys])
            self.assert_tests(results, inference(estimates, matrix, np.inf))

    def test_rows_without_a_cluster_are_dropped_and_fills_are_scored(self):
        table, design = self.write()
        table["firm"][:100], table["shop"][200:300] = "", ""
        write_table("part.h5", table)
        results = run(MODEL + "linear.cluster=firm linear.incomplete=mean")
        self.assertEqual((results["linear/rows_used"], results["linear/rows_dropped"]), (1400, 100))
        self.assertIn("missing 'firm'", results["log"])
        design[200:300, 3:5] = results["linear/design/fill"][-2:]
        design, y = design[100:], table["y"][100:]
        estimates = np.linalg.lstsq(design, y, rcond=None)[0]
        matrix, freedom = covariance(design.T @ design, design * (y - design @ estimates)[:, None],
                                     [table["firm"][100:]])
        self.assert_tests(results, inference(estimates, matrix, freedom))

    def test_negative_eigenvalues_of_two_ways_become_zero(self):
        table, design = self.write()
        table["firm"], table["day"] = np.arange(1500) % 3, np.arange(1500) % 4
        write_table("part.h5", table)
        results = run(MODEL + "linear.cluster=firm,day")
        residuals = table["y"] - design @ joined(results, "coefficients")
        matrix, _ = covariance(design.T @ design, design * residuals[:, None],
                               [table["firm"], table["day"]])
        self.assertIn("negative eigenvalues", results["log"])
        self.assertTrue(np.isnan(results["linear/f_value"]))
        np.testing.assert_allclose(joined(results, "std_error"), np.sqrt(np.diag(matrix)), 1e-5)

    def test_windows_of_clusters_and_restarts_leave_no_trace(self):
        rows = 40000
        table = {"shop": self.random.integers(200, size=rows), "a": self.random.normal(size=rows),
                 "firm": self.random.integers(30000, size=rows), "y": self.random.normal(size=rows)}
        write_table("part.h5", table)
        settings = (LINEAR + "input.features=a,shop input.categorical=shop "
                    "linear.cluster=firm,shop ")
        whole = run(settings)
        tight = run(settings, threads=2, SLURM_MEM_PER_NODE="500")
        self.assertGreater(tight["log"].count("reading for"), whole["log"].count("reading for"))
        self.assert_same_bits(tight, whole)
        self.forget()
        self.assert_same_bits(run_in_pieces(settings, [(1, 2), (2, 1)]), whole)

    def test_show_and_check_name_the_errors(self):
        self.write()
        run(MODEL + "linear.cluster=firm,day")
        self.assertIn("clustered by firm (60 clusters), day (40 clusters)",
                      printed("show", "results.h5"))
        self.assertIn("on 5 and 39 degrees", printed("show", "results.h5"))

    def test_refusals(self):
        table, _ = self.write()
        write_table("part.h5", {**table, "one": np.ones(1500)})
        for settings, part in (("linear.errors=cluster", "needs one or two columns"),
                               ("linear.errors=robust linear.cluster=firm", "no use of"),
                               ("linear.cluster=firm,day,a", "at most 2"),
                               ("linear.cluster=firm,firm", "twice"),
                               ("linear.cluster=frim", "frim"),
                               ("linear.cluster=one", "at least two clusters"),
                               ("linear.errors=robust linear.ridge=1", "penalised"),
                               ("linear.errors=robust input.target=y,w", "one target"),
                               ("linear.cluster=firm groups.by=day", "clustered errors")):
            with self.subTest(settings):
                self.assert_refused(job(MODEL + settings, options=["--fresh"], status=2), part)
        self.assert_refused(job(MODEL + "linear.errors=robust", "update", status=2), "old ones")


if __name__ == "__main__":
    unittest.main()
