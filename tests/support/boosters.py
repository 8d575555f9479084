"""What docs/other-libraries.md says of every library of trees, under the names that it gives."""
import re

from jobs import SOURCE, np, predict, run, write_table
from numpy.testing import assert_allclose

PAGE = (SOURCE / "docs/other-libraries.md").read_text()
LIBRARIES = "XGBoost", "LightGBM", "scikit-learn"

# Every setting in which the libraries' defaults differ.
COMMON = {"objective": "squared", "rounds": 5, "learning_rate": 0.1, "max_depth": 3, "l2": 1,
          "min_child_weight": 1}
PARAMETERS = {"huber": {"delta": 0.6}, "quantile": {"alpha": 0.3}, "tweedie": {"power": 1.3}}

FITTED = {}  # the libraries are compared with the same fits


def quoted(cell):
    return re.findall("`(.*?)`", cell)


def rows_under(heading):
    """The cells of the first table there, by the first name in each row."""
    table = re.search(rf"^## {heading}$.*?\n\n(\|.*?)\n\n", PAGE, re.S | re.M)[1]
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
    return {quoted(row[0])[0]: row for row in rows}


SETTINGS, OBJECTIVES, DATA = map(rows_under, ("Trees", "Objectives", "Data"))


def version_of(text):
    return tuple(int(number) for number in text.split(".")[:2])


def fit_shardfit(columns, settings, more=""):
    """The results, with the predictions for the training rows under "prediction"."""
    words = " ".join(f"trees.{name}={value}" for name, value in settings.items())
    key = words, more, *(values.tobytes() for values in columns.values())
    if key not in FITTED:
        write_table("part.h5", columns)
        results = run(f"job.stages=trees input.target=y {words} {more}")
        FITTED[key] = {**results, "prediction": predict()["trees/prediction"]}
    return FITTED[key]


def distance(ours, theirs):
    return np.abs(ours - theirs).max() / np.abs(ours).max()


class BoosterClaims:
    """For a JobTest that has a `library`, its `version`, and these methods:

    fit(x, y, parameters, start, **data): the predictions for x. `start` is shardfit's first margin.
    validate(x, y, parameters, **data): the score after each round, and the index of the best."""

    def table(self, rows=2001, values=20):
        """Fewer values than bins, so that all libraries try the same splits."""
        x = self.random.integers(0, values, (rows, 4)).astype(float)
        return x, np.sin(x[:, 0] / 3) + x[:, 1] * x[:, 2] / 150 + self.random.normal(size=rows) / 2

    def target(self, objective, signal):
        counts = self.random.poisson(np.exp(signal))
        return 1.0 * {"logistic": signal > 1, "softmax": np.digitize(signal, [0, 1]),
                      "poisson": counts, "tweedie": counts,
                      "gamma": np.exp(signal)}.get(objective, signal)

    def names(self, row):
        """This library's names in a row of the page; none if this version lacks the setting."""
        cell = row[1 + LIBRARIES.index(self.library)]
        first = re.search(r"from (\d\.\d)", cell)
        return [] if first and self.version < version_of(first[1]) else quoted(cell)

    def translate(self, settings):
        theirs = {}
        for name in settings.keys() & SETTINGS.keys():
            own, *others = self.names(SETTINGS[name]) or [None]
            theirs.update({own: settings[name]} if own else {})
            theirs.update(other.split("=") for other in others if "=" in other)
        row = OBJECTIVES[settings["objective"]]
        theirs["objective"], *parameters = self.names(row)
        return {**theirs, **dict(zip(parameters, map(settings.get, quoted(row[0])[1:])))}

    def fit_both(self, x, y, settings):
        settings = {**COMMON, **settings}
        ours = fit_shardfit({"X": x, "y": y}, settings)
        theirs = self.fit(x, y, self.translate(settings), ours["trees/base_margin"])
        return ours["prediction"], theirs

    def objectives(self):
        for objective, row in OBJECTIVES.items():
            if self.names(row):
                yield objective, {"objective": objective, **PARAMETERS.get(objective, {})}

    def test_each_setting_changes_the_trees_in_the_same_way(self):
        x, y = self.table()
        plain, _ = self.fit_both(x, y, {})
        for name, value in {"rounds": 7, "learning_rate": 0.4, "max_depth": 4, "max_leaves": 5,
                            "l2": 90, "l1": 20, "min_child_weight": 250, "min_gain": 40}.items():
            if not self.names(SETTINGS[name]):
                continue
            with self.subTest(name):
                ours, theirs = self.fit_both(x, y, {name: value})
                self.assertGreater(distance(ours, plain), 0.01)
                self.assertLess(distance(ours, theirs), 1e-5)

    def test_the_trees_are_the_same_just_where_the_page_says(self):
        x, signal = self.table()
        for objective, settings in self.objectives():
            with self.subTest(objective):
                ours, theirs = self.fit_both(x, self.target(objective, signal), settings)
                same = self.library in OBJECTIVES[objective][-1]
                if (self.library, objective) == ("XGBoost", "absolute") and self.version > (2, 0):
                    same = self.version <= (3, 2)
                self.assertEqual(distance(ours, theirs) < 1e-5, same)

    def test_each_objective_has_the_same_minimum(self):
        """Of three groups with skewed targets, in which means, medians and quantiles lie apart."""
        x = np.arange(3003.0)[:, None] % 3
        signal = x[:, 0] / 3 + self.random.exponential(size=len(x)) - 0.8
        for objective, settings in self.objectives():
            with self.subTest(objective):
                ours, theirs = self.fit_both(x, self.target(objective, signal),
                                             {**settings, "rounds": 150, "learning_rate": 0.2})
                is_smoothed = self.library == "XGBoost" and self.version >= (3, 4)
                is_near = objective == "huber" or (objective == "absolute" and is_smoothed)
                self.assertLess(distance(ours, theirs), 0.2 if is_near else 0.01)

    def test_bins_count_the_missing_values(self):
        x = np.arange(600.0)[:, None]
        settings = {**COMMON, "rounds": 1, "max_depth": 10, "l2": 0}
        name, = self.names(SETTINGS["bins"])
        cell = SETTINGS["bins"][1 + LIBRARIES.index(self.library)]
        for gaps in False, True:
            seen = np.where(gaps & (x >= 500), np.nan, x)
            bins = 8 + ("plus 1" in cell and not (gaps and "if no value is missing" in cell))
            ours = fit_shardfit({"X": seen, "y": x[:, 0]}, {**settings, "bins": bins})
            theirs = self.fit(seen, x[:, 0], {**self.translate(settings), name: 8}, x.mean())
            self.assertEqual(len(set(ours["prediction"])), len(set(theirs)))

    def test_samples_follow_the_seed(self):
        """Each feature and each row alone tells something of the target."""
        x = np.eye(100)
        y = self.random.permutation(np.r_[1:51, -50:0]) + 0.0
        settings = {"rounds": 1, "max_depth": 64, "max_leaves": 101, "l2": 0, "learning_rate": 1}
        for name in "subsample", "colsample":
            if not self.names(SETTINGS[name]):
                continue
            first, again, other = (self.fit_both(x, y, {**settings, name: 0.3, "seed": seed})
                                   for seed in (1, 1, 2))
            for side in 0, 1:
                self.assertAlmostEqual(np.isclose(first[side], y).mean(), 0.3, delta=0.12)
                self.assertEqual(distance(first[side], again[side]), 0)
                self.assertGreater(distance(first[side], other[side]), 0.1)

    def test_constraints_hold_in_the_same_way(self):
        x, y = self.table()
        ours = fit_shardfit({"X": x, "y": y}, {**COMMON, "monotone": "X_0:-1,X_1:+1"})
        theirs = self.fit(x, y, self.translate({**COMMON, "monotone": (-1, 1, 0, 0)}), y.mean())
        for predictions in ours["prediction"], theirs:
            for row in x[:20]:
                beyond = (x[:, 0] >= row[0]) & (x[:, 1] <= row[1]) & (x[:, 2:] == row[2:]).all(1)
                self.assertLessEqual(predictions[beyond].max(),
                                     predictions[(x == row).all(1)].min())
        if self.library != "scikit-learn":
            self.assertLess(distance(ours["prediction"], theirs), 1e-5)

    def test_weights_and_given_penalties_keep_their_meaning(self):
        x, y = self.table()
        weights = self.random.integers(1, 8, len(y)) / 16
        ours = fit_shardfit({"X": x, "y": y, "w": weights}, COMMON, "input.weight=w")
        name, = self.names(DATA["[input] weight"])
        start = ours["trees/base_margin"]
        theirs = self.fit(x, y, self.translate(COMMON), start, **{name: weights})
        self.assertLess(distance(ours["prediction"], theirs), 1e-5)

    def test_missing_values_take_the_same_side(self):
        x, y = self.table()
        x[(x[:, 0] > 11) & (x[:, 3] > 9), 0] = -999
        ours = fit_shardfit({"X": x, "y": y}, COMMON, "input.missing=-999")
        marker = dict.fromkeys(self.names(DATA["[input] missing"]), -999)
        seen = x if marker else np.where(x == -999, np.nan, x)
        theirs = self.fit(seen, y, self.translate(COMMON), y.mean(), **marker)
        self.assertLess(distance(ours["prediction"], theirs), 1e-5)

    def test_one_split_parts_levels_in_any_order(self):
        x = np.arange(2000.0)[:, None] % 10
        y = x[:, 0] % 2
        settings = {**COMMON, "rounds": 1, "max_depth": 1, "learning_rate": 1}
        ours = fit_shardfit({"x": x[:, 0], "y": y}, settings, "input.categorical=x")
        name, = self.names(DATA["[input] categorical"])
        theirs = self.fit(x, y, self.translate(settings), 0.5, **{name: [0]})
        assert_allclose([ours["prediction"], theirs], [y, y], atol=0.01)

    def test_validation_gives_the_same_scores_and_the_same_best_round(self):
        (x, y), held = self.table(300), self.table(300)
        settings = {**COMMON, "rounds": 200, "learning_rate": 0.3, "early_stopping": 3}
        write_table("held.h5", {"X": held[0], "y": held[1]})
        for name in self.names(DATA["[validation] files"]):
            ours = fit_shardfit({"X": x, "y": y}, {**settings, "metrics": "mae"},
                                "validation.files=held.h5")
            scores, best = self.validate(x, y, self.translate({**settings, "metrics": "rmse"}),
                                         **{name: held})
            self.assertEqual(ours["trees/best_round"], best)
            self.assertEqual(len(ours["trees/nodes/tree_starts"]), best + 2)
            assert_allclose(ours["trees/history/validation"], scores, 0.01)

    def assert_like_the_defaults(self, predictions_of):
        x, y = self.table()
        advice = re.search("For trees like(.*?)\n-", PAGE, re.S)[1]
        settings = dict(re.findall(r"`(\w+) = (\d+)`", advice))
        ours = fit_shardfit({"X": x, "y": y}, {**settings, "rounds": 10})
        self.assertLess(distance(ours["prediction"], predictions_of(x, y, 10)), 1e-5)
