"""Fixed effects, beside dense regressions on their dummies."""
import unittest

from displays import printed
from jobs import JobTest, job, np, predict, run, run_in_pieces, write_table
from regression import LINEAR
from sandwiches import covariance, inference, informative, is_nested, wald, with_dummies

MODEL = LINEAR + "input.features=a,b "


class Absorb(JobTest):
    def panel(self, rows=1200, workers=250, is_poisson=False):
        """Some workers are singletons, and with counts some have only zeros."""
        draw = self.random
        worker, firm = draw.integers(workers, size=rows), draw.integers(30, size=rows)
        table = {"worker": np.char.add("w", worker.astype(str)), "firm": firm, "state": firm // 3,
                 "year": 2000.5 + draw.integers(6, size=rows), "odd": draw.random(rows) < 0.5,
                 "a": draw.normal(size=rows) + firm / 10, "b": 1000 + draw.random(rows),
                 "w": draw.uniform(0.2, 3, rows), "o": draw.normal(0, 0.3, rows)}
        margin = (0.3 * table["a"] - 0.5 * (table["b"] - 1000) + table["o"]
                  + draw.normal(size=workers)[worker] + draw.normal(0, 0.3, 30)[firm])
        table["y"] = 1.0 * draw.poisson(np.exp(margin)) if is_poisson else draw.normal(margin)
        write_table("part.h5", table)
        return table

    def compare(self, whole, sets, errors, is_poisson=False):
        results = run(f"{MODEL} input.weight=w input.offset=o linear.absorb={sets} {errors} "
                      + "linear.family=poisson" * is_poisson)
        sets = sets.split(",")
        kept = informative([whole[name] for name in sets], whole["y"] if is_poisson else None)
        table, rows = {name: values[kept] for name, values in whole.items()}, kept.sum()
        y, w, levels = table["y"], table["w"], [table[name] for name in sets]
        self.assertEqual(results["linear/rows_used"], rows)
        zeros = results.get("linear/rows_of_zero_levels", 0)
        self.assertEqual(results["linear/singletons"] + zeros, len(kept) - rows)
        self.assertEqual(list(results["linear/absorbed_levels"]), [len(set(own)) for own in levels])

        x = np.column_stack([table["a"], table["b"] - 1000])
        estimates, means, working, within = with_dummies(y, x, levels, w, table["o"], is_poisson)
        hessian, squares = within.T * working @ within, w @ (y - means)**2
        clusters = [table[name] for name in results.get("linear/cluster", ())]
        parameters = 3 + sum(len(set(own)) - 1 for own in levels
                             if not any(is_nested(own, keys) for keys in clusters))
        matrix, freedom = covariance(hessian, within * (w * (y - means))[:, None], clusters,
                                     parameters)
        if not errors:
            matrix = np.linalg.inv(hessian) * (rows - 1 if is_poisson else squares) / freedom
        self.assertEqual(results["linear/degrees_of_freedom"], freedom)
        for name, values in inference(estimates, matrix, np.inf if is_poisson else freedom).items():
            np.testing.assert_allclose(results[f"linear/{name}"], values,
                                       1e-5 if name == "p_value" else 1e-8, err_msg=name)
        np.testing.assert_allclose(predict()["linear/prediction"][kept], means, 1e-7, 1e-8)
        if is_poisson:
            return
        plain = y - table["o"]
        np.testing.assert_allclose(
            [results[f"linear/{name}"] for name in ("r2", "within_r2", "f_value")],
            [1 - squares / (w @ (plain - np.average(plain, weights=w))**2),
             1 - squares / (squares + estimates @ hessian @ estimates),
             wald(estimates, matrix, freedom)[0]], 1e-8)

    def test_least_squares(self):
        table = self.panel()
        for sets, errors in (("worker", ""), ("odd", "linear.errors=robust"),
                             ("firm,worker", "linear.cluster=state"),
                             ("worker,firm,year", "linear.cluster=firm,worker"),
                             ("year,odd,worker,firm", "")):
            with self.subTest(sets):
                self.compare(table, sets, errors)

    def test_poisson(self):
        table = self.panel(800, 120, is_poisson=True)
        for sets, errors in (("worker", ""), ("firm,worker", "linear.cluster=worker"),
                             ("worker,firm,year", "linear.errors=robust")):
            with self.subTest(sets):
                self.compare(table, sets, errors, is_poisson=True)

    def chain(self, firms):
        """Each worker links a firm to the next, and one more closes a ring."""
        worker = np.arange(4 * firms) // 4
        firm = (worker + np.arange(4 * firms) % 2) % firms
        a, noise = self.random.normal(size=(2, 4 * firms))
        trend = np.cumsum(self.random.normal(size=firms))
        table = {"worker": worker, "firm": firm, "a": a + trend[firm], "b": trend[firm] + worker,
                 "y": 2 * a + noise + 3 * trend[firm]}
        write_table("part.h5", table)
        return table

    def test_a_chain_converges_and_its_explained_feature_is_named(self):
        table = self.chain(300)
        results = run(MODEL + "linear.absorb=worker,firm")
        sets = [table["worker"], table["firm"]]
        expected, means, _, _ = with_dummies(table["y"], table["a"][:, None], sets, np.ones(1200),
                                             0, False)
        np.testing.assert_allclose(results["linear/coefficients"], [expected[0], 0], 1e-10)
        np.testing.assert_allclose(predict()["linear/prediction"], means, 0, 1e-7)
        self.assertEqual(list(results["linear/explained"]), ["b"])
        self.assertTrue(np.isnan(results["linear/std_error"][1]))

    def test_singletons_are_dropped_until_none_is_left(self):
        write_table("part.h5", {"worker": [0, 0, 0, 0, 1, 1, 2, 2],
                                "firm": [0, 0, 0, 0, 0, 1, 1, 2],
                                "a": np.arange(8.0)**2, "y": np.arange(8.0)})
        results = run(LINEAR + "linear.absorb=worker,firm")
        self.assertEqual((results["linear/singletons"], results["linear/rows_used"]), (4, 4))
        self.assertEqual(list(results["linear/effects/worker/keys/worker"]), [0])
        scores = predict()
        self.assertEqual(list(np.isnan(scores["linear/prediction"])), [False] * 4 + [True] * 4)

    def test_terms_and_levels_are_as_without_absorbing(self):
        self.panel(workers=40)
        settings = (LINEAR + "input.categorical=year,firm linear.terms=spline(a,3),year:b "
                    "linear.errors=robust input.features=b,year")
        dummies, absorbed = run(settings + ",firm"), run(settings + " linear.absorb=firm")
        shared = np.isin(dummies["linear/features"], absorbed["linear/features"])
        for name in "coefficients", "std_error":
            np.testing.assert_allclose(absorbed[f"linear/{name}"],
                                       dummies[f"linear/{name}"][shared], 1e-5)

    def test_effects_may_separate_but_features_may_not(self):
        table = self.panel(600, 40, is_poisson=True)
        settings = MODEL + "linear.absorb=worker,firm linear.family=poisson"
        # Two new workers in a new firm, which has only zeros from the old ones.
        table["worker"][:10], table["firm"][:20] = ["n1", "n2"] * 5, 99
        table["y"][:10], table["y"][10:20] = 2, 0
        write_table("part.h5", table)
        limit = run(settings)["linear/coefficients"]
        write_table("part.h5", table, np.r_[0:10, 20:600])
        np.testing.assert_allclose(limit, run(settings)["linear/coefficients"], 1e-8)
        self.forget()
        write_table("part.h5", {**table, "b": 1.0 * ((table["y"] == 0) & table["odd"])})
        self.assert_refused(job(settings, status=2), "separated", " b ")

    def test_layouts_and_restarts_leave_no_trace(self):
        table = self.panel(50000, 4000, is_poisson=True)
        for family in "gaussian", "poisson":
            settings = (f"{MODEL} input.weight=w linear.absorb=firm,worker,year input.where=a<4 "
                        f"linear.cluster=state,worker linear.family={family}")
            whole = run(settings)
            self.assert_same_bits(run(settings, ranks=3), whole)
        self.assert_same_bits(run(settings, threads=3), whole)
        write_table("part.h5", table, slice(10000))
        settings += " linear.absorb=year,worker"
        whole = run(settings)
        self.forget()
        pieces = run_in_pieces(settings, [(1, 2), (2, 1)] + [(1, 1)] * 4)
        self.assertTrue(any("steps for the fixed effects" in each for each in pieces["resumed"]))
        self.assert_same_bits(pieces, whole)

    def test_show_and_check_name_the_effects(self):
        self.panel(workers=40)
        run(MODEL + "linear.absorb=worker,firm")
        shown = printed("show", "results.h5")
        self.assertIn("Fixed effects: worker (40 levels), firm (30 levels)", shown)
        self.assertIn("on 2 and 1129 degrees", shown)
        self.assertNotIn("(intercept)", shown)
        self.assertIn("holds its rows in memory", printed(
            "check", "job.ini", "--set", "job.stages=linear", "--set", "input.target=y",
            "--set", "linear.absorb=worker"))

    def test_refusals(self):
        self.panel()
        for settings, part in (("linear.absorb=worker,firm,year,odd,state", "at most 4"),
                               ("linear.absorb=o", "no row to fit"),
                               ("linear.family=gamma", "is for least squares"),
                               ("linear.family=poisson", "row"),
                               ("linear.ridge=1", "a penalty"),
                               ("linear.intercept=false", "intercept"),
                               ("validation.fraction=0.2", "[validation]"),
                               ("groups.by=year", "absorb")):
            with self.subTest(settings):
                log = job(f"{MODEL} linear.absorb=firm {settings}", options=["--fresh"], status=2)
                self.assert_refused(log, part)
        self.assert_refused(job(MODEL + "linear.absorb=firm", "update", status=2), "old ones")


if __name__ == "__main__":
    unittest.main()
