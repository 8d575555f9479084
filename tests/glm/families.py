"""Every family and link agrees with statsmodels, and predicts on the scale of the target."""
import unittest

from jobs import JobTest, np, predict, run, write_table
from regression import LINEAR, NAMES, draw, family_of, features, fit, joined, sample, sm, with_ones
from scipy import optimize, special, stats

close = np.testing.assert_allclose
WEIGHTED = LINEAR + "input.weight=w input.offset=o "
PLAIN = LINEAR + "input.exclude=w,o "
OTHERS = ("log", "identity", "inverse")


class Families(JobTest):
    def assert_agrees(self, results, peer, has_scale, likelihood=True):
        close(joined(results, "coefficients"), peer.params, 1e-8, 1e-10)
        close(joined(results, "std_error"), peer.bse, 1e-8)
        close(joined(results, "t_value"), peer.tvalues, 1e-7, 1e-9)
        law = stats.t(peer.df_resid) if has_scale else stats.norm()
        close(joined(results, "p_value"), 2 * law.sf(abs(peer.tvalues)), 1e-5, 1e-300)
        reach = law.ppf(0.975) * peer.bse
        close(joined(results, "confidence_low"), peer.params - reach, 1e-7, 1e-9)
        close(joined(results, "confidence_high"), peer.params + reach, 1e-7, 1e-9)
        close(results["linear/deviance"], peer.deviance, 1e-10)
        close(results["linear/null_deviance"], peer.null_deviance, 1e-8)
        if likelihood:
            close(results["linear/log_likelihood"], peer.llf, 1e-10)

    def test_each_family_and_link(self):
        cases = {"gaussian": OTHERS, "poisson": OTHERS, "gamma": OTHERS, "tweedie": OTHERS,
                 "binomial": ("logit", "probit", "cloglog", "log", "identity")}
        for family, link in ((family, link) for family in cases for link in cases[family]):
            with self.subTest(family=family, link=link):
                table, design = sample(self.random, family, link)
                write_table("part.h5", table)
                results = run(WEIGHTED + f"linear.family={family} linear.link={link}")
                peer = fit(table["y"], with_ones(design), family_of(family, link),
                           var_weights=table["w"], offset=table["o"])
                self.assertEqual((results["linear/family"], results["linear/link"]), (family, link))
                self.assertEqual(list(results["linear/features"]), NAMES)
                self.assert_agrees(results, peer, family not in ("binomial", "poisson"),
                                   likelihood=family != "tweedie")
                close(results["linear/dispersion"], peer.scale, 1e-9)
                close(results["linear/aic"], 12 - 2 * results["linear/log_likelihood"], 1e-14)
                close(predict()["linear/prediction"], peer.mu, 1e-8)

    def test_a_link_that_fits_badly_still_converges(self):
        x = self.random.uniform(0.2, 3, 2000)
        y = 100 * x ** 3 * self.random.gamma(20, 1 / 20, 2000) + 1
        write_table("part.h5", {"x": x, "y": y})
        for family, power in (("poisson", 1), ("gamma", 2)):
            with self.subTest(family):
                run(LINEAR + f"linear.family={family} linear.link=identity")
                mean = predict()["linear/prediction"]
                terms = ((y - mean) / mean ** power)[:, None] * with_ones(x)
                close(terms.sum(0) / abs(terms).sum(0), 0, atol=1e-8)

    def test_tweedie_likelihood_is_the_sum_over_the_number_of_claims(self):
        table, _ = sample(self.random, "tweedie", "log", 300)
        table["w"][:5] = 300  # so that some rows have thousands of terms
        write_table("part.h5", table)
        results = run(WEIGHTED + "linear.family=tweedie linear.power=1.3")
        mean, y = predict()["linear/prediction"], table["y"]
        scale = results["linear/dispersion"] / table["w"]
        rate, size = mean ** 0.7 / (0.7 * scale), 0.3 * scale * mean ** 0.3
        claims = np.arange(1, 4000)[:, None]
        terms = stats.poisson.logpmf(claims, rate) + stats.gamma.logpdf(y, claims * 7 / 3, 0, size)
        close(results["linear/log_likelihood"],
              np.where(y > 0, special.logsumexp(terms, 0), -rate).sum(), 1e-10)

    def test_tweedie_powers_of_other_families(self):
        table, design = sample(self.random, "gamma", "log")
        write_table("part.h5", table)
        for power, family in ((1, sm.families.Poisson), (2, sm.families.Gamma),
                              (3, sm.families.InverseGaussian)):
            results = run(PLAIN + f"linear.family=tweedie linear.power={power}")
            peer = fit(table["y"], with_ones(design), family(sm.families.links.log()))
            close(joined(results, "coefficients"), peer.params, 1e-8)
            close(results["linear/deviance"], peer.deviance, 1e-10)
            close(results["linear/dispersion"], peer.pearson_chi2 / peer.df_resid, 1e-9)

    def test_negative_binomial_estimates_its_dispersion(self):
        for link, factor in (("log", 1), ("identity", 1), ("log", 30.5)):
            table, design = sample(self.random, "negative_binomial", link)
            y = table["y"] = factor * table["y"]
            write_table("part.h5", table)
            results = run(WEIGHTED + f"linear.family=negative_binomial linear.link={link}")
            alpha = results["linear/dispersion"]
            peer = fit(y, with_ones(design), family_of("negative_binomial", link, alpha),
                       var_weights=table["w"], offset=table["o"])
            self.assert_agrees(results, peer, False)
            close(results["linear/aic"], peer.aic + 2, 1e-10)

            def score(theta):
                return table["w"] @ (special.psi(y + theta) - special.psi(theta)
                                     - np.log1p(peer.mu / theta)
                                     + (peer.mu - y) / (theta + peer.mu))

            close(alpha, 1 / optimize.brentq(score, 0.01, 100, xtol=1e-14), 1e-8)

    def test_negative_binomial_with_means_far_above_the_counts(self):
        x = np.append(self.random.standard_t(3, 299), 150)
        y = draw(self.random, "poisson", np.exp(np.clip(10 * x, -9, 6)))
        write_table("part.h5", {"x": x, "y": y})
        alpha = run(LINEAR + "linear.family=negative_binomial")["linear/dispersion"]
        means = predict()["linear/prediction"]
        self.assertGreater(means.max(), 1e18)
        close((y - means) / (1 + alpha * means) @ with_ones(x), 0, atol=1e-9)

    def test_counts_that_vary_little_are_poisson(self):
        table, design = features(self.random, 500)
        y = self.random.binomial(6, special.expit(table["a"] / 3)).astype(float)
        write_table("part.h5", {**table, "y": y})
        results = run(LINEAR + "linear.family=negative_binomial")
        self.assertEqual(results["linear/dispersion"], 0)
        self.assertIn("no more than Poisson", results["log"])
        self.assert_agrees(results, fit(y, with_ones(design), sm.families.Poisson()), False)

    def test_shares_with_weights(self):
        table, design = features(self.random, 400)
        trials = self.random.integers(1, 30, 400)
        shares = self.random.binomial(trials, special.expit(table["a"])) / trials
        write_table("part.h5", {**table, "y": shares, "n": trials})
        results = run(LINEAR + "input.weight=n linear.family=binomial")
        peer = fit(shares, with_ones(design), sm.families.Binomial(), var_weights=trials)
        self.assert_agrees(results, peer, False)

    def test_text_targets_choose_their_family(self):
        table, design = features(self.random, 900)
        odds = np.exp((design - design.mean(0)) @ self.random.normal(size=(5, 3)) / 2)
        chances = odds.cumsum(1) / odds.sum(1)[:, None]
        classes = (self.random.random(900)[:, None] > chances).sum(1)
        write_table("part.h5", {**table, "y": np.array(["no", "yes", "yes"])[classes]})
        results = run(LINEAR)
        self.assertEqual(list(results["linear/classes"]), ["no", "yes"])
        peer = fit(1.0 * (classes > 0), with_ones(design), sm.families.Binomial())
        self.assert_agrees(results, peer, False)

        peer = sm.MNLogit(classes, with_ones(design)).fit(tol=1e-12, disp=False)
        for y, settings in ((np.array(["x", "y", "z"])[classes], ""),
                            (classes * 10, "linear.family=multinomial")):
            write_table("part.h5", {**table, "y": y})
            results = run(LINEAR + settings)
            self.assertFalse(joined(results, "coefficients")[0].any())
            close(joined(results, "coefficients")[1:], peer.params.T, 1e-8)
            close(joined(results, "std_error")[1:], peer.bse.T, 1e-8)
            close([results["linear/log_likelihood"], results["linear/aic"]], [peer.llf, peer.aic])
            close(results["linear/null_deviance"], -2 * peer.llnull, 1e-7)
            scores = predict()
            close(scores["linear/prediction"], peer.predict(), 1e-8)
            self.assertEqual(list(scores["linear/classes"]), [str(name) for name in np.unique(y)])

    def test_without_an_intercept(self):
        for family, link in (("binomial", "logit"), ("poisson", "identity"), ("gamma", "inverse")):
            table, design = sample(self.random, family, link)
            write_table("part.h5", table)
            results = run(PLAIN + f"linear.family={family} linear.link={link} linear.intercept=no")
            peer = fit(table["y"], np.insert(design, 3, table["shop"] == "A", 1),
                       family_of(family, link))
            close(results["linear/coefficients"], peer.params, 1e-8)
            close(results["linear/std_error"], peer.bse, 1e-8)

    def test_units_change_nothing_else(self):
        table, _ = sample(self.random, "poisson", "log")
        table["b"] = np.round(table["b"] * 64) / 64
        write_table("part.h5", table)
        usual = run(PLAIN + "linear.family=poisson")
        write_table("part.h5", {**table, "a": table["a"] * 1e-8, "b": table["b"] + 2.0 ** 33})
        results = run(PLAIN + "linear.family=poisson")
        for name in ("coefficients", "std_error"):
            close(results[f"linear/{name}"], usual[f"linear/{name}"] * [1e8, 1, 1, 1, 1], 1e-9)

    def test_steps_that_overshoot_are_shortened(self):
        x = self.random.standard_t(2, 2000)
        y = draw(self.random, "poisson", np.exp(np.clip(x, -9, 12)))
        write_table("part.h5", {"x": np.clip(x, -9, 12), "y": y})
        peer = fit(y, with_ones(np.clip(x, -9, 12)), sm.families.Poisson())
        self.assert_agrees(run(LINEAR + "linear.family=poisson"), peer, False)

    def test_dependent_columns_are_named(self):
        table, design = sample(self.random, "binomial", "logit")
        write_table("part.h5", {**table, "twin": table["a"] + 2, "seven": np.full(1500, 7.0)})
        results = run(PLAIN + "linear.family=binomial")
        peer = fit(table["y"], with_ones(design), sm.families.Binomial())
        self.assertEqual({"a", "twin", "seven"}, set(results["linear/dependent"]))
        self.assertEqual(results["linear/rank"], 5)
        close(results["linear/aic"], peer.aic, 1e-10)
        close(results["linear/std_error"][1:5], peer.bse[1:5], 1e-7)
        close(predict()["linear/prediction"], peer.mu, 1e-8)

    def test_terms_and_filled_gaps(self):
        table, design = sample(self.random, "poisson", "log")
        table["c"][::7], table["shop"][::11] = np.nan, ""
        write_table("part.h5", table)
        design[::7, 2] = np.nanmean(table["c"])
        design[::11, 3:] = design[table["shop"] != "", 3:].mean(0)
        design = np.column_stack([design, table["a"] * table["b"]])
        results = run(PLAIN + "linear.family=poisson linear.incomplete=mean linear.terms=a:b")
        peer = fit(table["y"], with_ones(design), sm.families.Poisson())
        self.assert_agrees(results, peer, False)

    def test_ridge_penalises_the_deviance(self):
        table, design = sample(self.random, "binomial", "logit")
        write_table("part.h5", table)
        design = np.insert(design, 3, table["shop"] == "A", 1)
        results = run(WEIGHTED + "linear.family=binomial linear.ridge=20")
        residuals = table["w"] * (table["y"] - predict()["linear/prediction"])
        close(residuals @ with_ones(design), [*20 * results["linear/coefficients"], 0], 1e-8, 1e-8)
        self.assertNotIn("linear/std_error", results)


if __name__ == "__main__":
    unittest.main()
