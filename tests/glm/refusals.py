"""What has no fit is refused, with the cause."""
import os
import unittest

from jobs import JobTest, job, np, run, shardfit, write_table
from regression import LINEAR, features, sample


class Refusals(JobTest):
    def refuse(self, table, settings, *words, command="run"):
        write_table("part.h5", table)
        log = job(LINEAR + settings, command, status=2)
        self.assert_refused(log, *words)
        self.assertFalse(os.path.exists("results.h5"))
        return log.splitlines()[-1]

    def test_a_column_that_separates_all_rows(self):
        table, _ = features(self.random, 2000)
        for link in ("logit", "probit", "cloglog"):
            self.refuse({**table, "y": table["b"] > 101},
                        f"linear.family=binomial linear.link={link}",
                        "separation", "by 'b'. Add a penalty")
        for penalty in ("ridge=1", "lambda=0.001"):
            results = run(LINEAR + f"linear.family=binomial linear.{penalty}")
            self.assertEqual(abs(results["linear/coefficients"]).argmax(), 1)

    def test_columns_that_separate_together(self):
        table, _ = features(self.random, 2000)
        self.refuse({**table, "y": table["a"] > table["c"]}, "linear.family=binomial", "'a'", "'c'")

    def test_a_level_that_separates_a_few_rows(self):
        for family, link in (("binomial", "logit"), ("binomial", "probit"), ("poisson", "log"),
                             ("negative_binomial", "log"), ("tweedie", "log")):
            for level in "0Z":  # the first is the reference
                with self.subTest(family=family, link=link, level=level):
                    table, _ = sample(self.random, family, link, 5000)
                    table["shop"][:2], table["y"][:2] = level, 0
                    self.refuse(table, f"linear.family={family} linear.link={link}",
                                f"by 'shop={level}'.")

    def test_a_class_that_a_level_never_has(self):
        table, _ = features(self.random, 600)
        y = self.random.choice(list("xyz"), 600)
        y[(table["shop"] == "C") & (y == "z")] = "x"
        self.refuse({**table, "y": y}, "", "by 'shop=C'.")

    def test_a_narrow_overlap_is_no_separation(self):
        x = np.linspace(-1, 1, 2000)
        y = x > 0
        y[[999, 1000]] = True, False
        write_table("part.h5", {"x": x, "y": y})
        slope = run(LINEAR + "linear.family=binomial")["linear/coefficients"][0]
        self.assertAlmostEqual((y - (1 + np.tanh(slope * x / 2)) / 2) @ x, 0, 12)

    def test_a_fit_that_does_not_converge(self):
        x = np.linspace(0, 1, 200)
        self.refuse({"x": x, "y": np.where(x > 0.5, np.round(50 * x ** 4), 0)},
                    "linear.family=poisson linear.link=identity", "does not converge", "link = log")

    def test_targets_that_the_family_does_not_take(self):
        for family, y, words in (("binomial", [0, 1, 2, 1], "row 2"),
                                 ("poisson", [0, -1, 2, 1], "row 1"),
                                 ("gamma", [1, 1, 2, 0], "row 3"),
                                 ("poisson", [0, 0, 0, 0], "the same in every"),
                                 ("binomial", [1, 1, 1, 1], "two classes"),
                                 ("multinomial", [3, 3, 3, 3], "two classes"),
                                 ("binomial", list("abca"), "family = multinomial"),
                                 ("gaussian", list("abab"), "needs numbers")):
            self.refuse({"x": [1, 2, 3, 4], "y": y}, f"linear.family={family}", words)

    def test_settings_that_conflict(self):
        table = {"x": [1, 2, 3, 4], "y": [0, 1, 0, 1], "z": [1, 2, 1, 2]}
        for settings, words in {
                "family=poisson linear.link=logit": "takes identity, log, inverse",
                "lambda=auto linear.ridge=1": "not both",
                "l1_ratio=0.5": "there is none",
                "choose=1se": "to choose from",
                "power=1.2": "only for family = tweedie",
                "lambda=-1": "or auto",
                "family=poisson input.target=y,z": "one target",
                "family=multinomial input.offset=z": "all classes",
                "family=poisson input.weight=z input.signed_weights=true": "signed"}.items():
            self.refuse(table, f"linear.{settings}", words, command="check")

    def test_update_and_merge(self):
        table, _ = sample(self.random, "binomial", "logit", 200)
        texts = {**table, "y": np.where(table["y"], "yes", "no")}
        for own, settings in ((table, "linear.family=binomial"), (table, "linear.lambda=0.1"),
                              (table, "validation.folds=2"), (texts, "")):
            for name, rows in (("second", slice(100)), ("first", slice(100, None))):
                write_table(f"{name}/part.h5", own, rows)
                job(LINEAR + f"{settings} input.files={name} output.file={name}.h5",
                    options=["--fresh"])
            log = job(LINEAR + f"{settings} input.files=first,second output.file=first.h5",
                      "update", status=2)
            self.assert_refused(log, "do not read", "use 'shardfit run'")
            log = shardfit("merge", "first.h5", "second.h5", "-o", "both.h5", status=2)
            self.assert_refused(log, "do not read", "use 'shardfit run'")


if __name__ == "__main__":
    unittest.main()
