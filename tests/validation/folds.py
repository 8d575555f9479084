"""[validation] folds, and the scores of generalised linear models."""
import unittest

from jobs import JobTest, job, np, predict, run, write_table
from regression import LINEAR, features, fit, sample, sm, with_ones
from sklearn import metrics
from sklearn.linear_model import Lasso
from sklearn.model_selection import TimeSeriesSplit

close = np.testing.assert_allclose


def class_scores(y, chances, weights):
    loss = metrics.log_loss(y, chances, sample_weight=weights)
    return {"logloss": loss, "deviance": 2 * loss,
            "auc": metrics.roc_auc_score(y, chances, sample_weight=weights),
            "error": np.average((chances > 0.5) != y, weights=weights)}


class Folds(JobTest):
    def test_held_out_scores_suit_the_family(self):
        for family in ("binomial", "poisson"):
            table, _ = sample(self.random, family, "logit" if family == "binomial" else "log")
            write_table("part.h5", table)
            results = run(LINEAR + f"input.weight=w linear.family={family} validation.where=o>0")
            held = table["o"] > 0
            y, w, means = table["y"][held], table["w"][held], predict()["linear/prediction"][held]
            constant = np.full(len(y), np.average(table["y"][~held], weights=table["w"][~held]))
            expected = class_scores(y, means, w) if family == "binomial" else {
                "deviance": metrics.mean_poisson_deviance(y, means, sample_weight=w),
                "constant_deviance": metrics.mean_poisson_deviance(y, constant, sample_weight=w)}
            for name, score in {**expected, "rows_used": held.sum()}.items():
                close(results[f"linear/validation/{name}"], score, 1e-10, err_msg=name)

    def test_groups_stay_whole(self):
        table, design = sample(self.random, "binomial", "logit")
        site = self.random.choice(["north", "east", "south", "west"], 1500)
        write_table("part.h5", {**table, "site": site})
        settings = LINEAR + "input.weight=w input.offset=o linear.family=binomial "
        results = run(settings + "validation.folds=4 validation.group=site")
        x, y, w, o = with_ones(design), table["y"], table["w"], table["o"]
        expected = []
        for held in (site == name for name in set(site)):
            peer = fit(y[~held], x[~held], sm.families.Binomial(), var_weights=w[~held],
                       offset=o[~held])
            expected.append(class_scores(y[held], peer.predict(x[held], offset=o[held]), w[held]))
        for name in expected[0]:
            close(sorted(results[f"linear/cv/{name}"]), sorted(one[name] for one in expected), 1e-8)
        whole = run(settings + "input.exclude=site")
        close(results["linear/coefficients"], whole["linear/coefficients"], 1e-10)

    def test_each_fold_is_scored_on_later_rows(self):
        table, x = features(self.random, 1003)
        day = self.random.permutation(1003)
        y = x[:, 0] + day / 300 + self.random.normal(size=1003)
        write_table("part.h5", {**table, "day": day, "y": y})
        x, y = np.insert(x, 3, table["shop"] == "A", 1)[day.argsort()], y[day.argsort()]
        splits = list(TimeSeriesSplit(4).split(x))
        settings = LINEAR + "input.exclude=day validation.folds=4 validation.order=day "
        close(run(settings)["linear/cv/rmse"],
              [np.sqrt(np.mean((y[held] - x[held] @ np.linalg.lstsq(x[own], y[own], None)[0]) ** 2))
               for own, held in splits], 1e-9)

        def error(strength, own, held):
            scaled = x / x[own].std(0)
            peer = Lasso(strength, tol=1e-13, max_iter=100000).fit(scaled[own], y[own])
            return np.mean((y[held] - peer.predict(scaled[held])) ** 2)

        close(run(settings + "linear.lambda=0.3,0.05")["linear/path/score"] ** 2,
              [np.mean([error(strength, *split) for split in splits]) for strength in (0.3, 0.05)],
              1e-8)

    def test_least_squares_keeps_its_model(self):
        table, _ = sample(self.random, "gaussian", "identity")
        write_table("part.h5", table)
        plain = run(LINEAR + "input.weight=w input.offset=o")
        results = run(LINEAR + "input.weight=w input.offset=o validation.folds=3")
        for path, value in plain.items():
            if path.startswith("linear/") and np.asarray(value).dtype.kind == "f":
                if path not in ("linear/digits", "linear/condition"):
                    close(results[path], value, 1e-8, 1e-300, err_msg=path)

    def test_as_many_folds_as_rows_leave_one_out(self):
        x, y = with_ones(self.random.normal(size=23)), self.random.normal(size=23)
        write_table("part.h5", {"x": x[:, 0], "y": y})
        hat = x @ np.linalg.pinv(x)
        close(sorted(run(LINEAR + "validation.folds=23")["linear/cv/rmse"]),
              sorted(abs(y - hat @ y) / (1 - hat.diagonal())), 1e-9)

    def test_classes_are_spread_evenly(self):
        y = np.zeros(40000)
        y[self.random.choice(40000, 10, replace=False)] = 1
        write_table("part.h5", {"x": self.random.normal(size=40000), "y": y})
        losses = []
        for seed in (0, 1):
            results = run(LINEAR + "linear.family=binomial validation.folds=5 "
                          f"validation.seed={seed}")
            np.testing.assert_array_equal(results["linear/cv/error"], 2 / 8000)
            losses.append(sorted(results["linear/cv/logloss"]))
        self.assertNotEqual(*losses)

    def test_refusals(self):
        write_table("part.h5", {"x": [1, 2, 4, 3, 9, 5], "y": [1, 0, 0, 0, 0, 0],
                                "g": list("aabbcc"), "t": [1, 1, 1, 1, 2, np.nan],
                                "u": [1, 1, 1, 1, 1, 2]})
        for settings, words in {
                "folds=1": "at least 2",
                "folds=7": "7 folds need as many rows",
                "folds=4 validation.group=g": "there are 3",
                "folds=2 validation.fraction=0.2": "takes one of",
                "folds=2 validation.group=g validation.order=t": "not both",
                "order=t": "order needs folds",
                "folds=2 validation.order=g": "is text",
                "folds=2 validation.order=t": "row 5",
                "folds=2 validation.order=u": "has no row",
                "folds=2 linear.family=binomial": "is fitted to: the target 'y' is the same",
        }.items():
            with self.subTest(settings):
                log = job(LINEAR + f"input.features=x validation.{settings}", status=2)
                self.assert_refused(log, words)


if __name__ == "__main__":
    unittest.main()
