"""Each claim of docs/other-libraries.md on XGBoost and scikit-learn, in the versions that are here.
LightGBM, which Debian lacks, is in newer/."""
import inspect
import re
import unittest

from boosters import DATA, OBJECTIVES, PARAMETERS, SETTINGS, BoosterClaims, fit_shardfit, version_of
from jobs import JobTest, np, predict, run, write_table
from numpy.testing import assert_allclose
import sklearn
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.preprocessing import OneHotEncoder, StandardScaler
import xgboost


class XGBoost(BoosterClaims, JobTest):
    library, version = "XGBoost", version_of(xgboost.__version__)

    def train(self, matrix, parameters, **more):
        of_train = inspect.signature(xgboost.train).parameters
        own = {name: parameters.pop(name) for name in list(parameters) if name in of_train}
        if parameters["objective"] == "multi:softprob":
            parameters["num_class"] = 3
        return xgboost.train({"tree_method": "hist", "nthread": 1, **parameters}, matrix,
                             verbose_eval=False, **own, **more)

    def matrix(self, x, y, start, **data):
        margins = np.tile(start, (len(x), 1))
        if "enable_categorical" in data:
            data = {"enable_categorical": True, "feature_types": ["c"]}
        return xgboost.DMatrix(x, y, base_margin=margins, nthread=1, **data)

    def fit(self, x, y, parameters, start, **data):
        matrix = self.matrix(x, y, start, **data)
        return self.train(matrix, parameters).predict(matrix)

    def validate(self, x, y, parameters, **data):
        history = {}
        sets = {name: [(self.matrix(*held, y.mean()), "held")] for name, held in data.items()}
        model = self.train(self.matrix(x, y, y.mean()), parameters, evals_result=history, **sets)
        return history["held"]["rmse"], model.best_iteration

    def test_the_estimators_have_their_own_name_for_rounds(self):
        _, name = self.names(SETTINGS["rounds"])
        model = xgboost.XGBRegressor(n_jobs=1, **{name: 3}).fit(*self.table(50))
        self.assertEqual(model.get_booster().num_boosted_rounds(), 3)


class ScikitLearn(BoosterClaims, JobTest):
    library, version = "scikit-learn", version_of(sklearn.__version__)

    def estimator(self, parameters):
        loss = parameters.pop("objective")
        kind = HistGradientBoostingClassifier if loss == "log_loss" else (
            HistGradientBoostingRegressor)
        return kind(loss=loss, **{"min_samples_leaf": 1, "early_stopping": False, **parameters})

    def fit(self, x, y, parameters, start, categorical_features=None, **data):
        model = self.estimator({**parameters, "categorical_features": categorical_features})
        model.fit(x, y, **data)
        if not hasattr(model, "classes_"):
            return model.predict(x)
        return model.predict_proba(x)[:, 1 if len(model.classes_) == 2 else slice(None)]

    def validate(self, x, y, parameters, X_val):
        model = self.estimator({**parameters, "early_stopping": True,
                                "scoring": "neg_root_mean_squared_error"})
        scores = -model.fit(x, y, X_val=X_val[0], y_val=X_val[1]).validation_score_[1:]
        return scores, np.argmin(scores)

    def test_it_knows_every_name(self):
        names = {name for row in [*SETTINGS.values(), DATA["[validation] fraction"]]
                 for name in self.names(row)}
        self.assertLessEqual(names, HistGradientBoostingRegressor().get_params().keys())

    def test_the_advice_gives_its_default_trees(self):
        regressor = HistGradientBoostingRegressor
        self.assert_like_the_defaults(
            lambda x, y, rounds: regressor(max_iter=rounds).fit(x, y).predict(x))


class Defaults(JobTest):
    def test_the_defaults_are_those_in_brackets(self):
        def in_brackets(rows):
            return dict(re.findall(r"`(\w+)` \(([\d.]+)\)", " ".join(row[0] for row in rows)))

        x = self.random.normal(size=(400, 2))
        columns = {"X": x, "y": 1.0 * (x.sum(1) + self.random.normal(size=400) > 0)}
        plain = fit_shardfit(columns, {})
        self.assertEqual(plain["trees/objective"], "squared")
        assert_allclose(plain["trees/base_margin"], columns["y"].mean())
        self.assert_same_bits(fit_shardfit(columns, in_brackets(SETTINGS.values())), plain)
        for objective in PARAMETERS:
            results = fit_shardfit(columns, {"objective": objective, "rounds": 1})
            value, = in_brackets([OBJECTIVES[objective]]).values()
            self.assertEqual(results["trees/parameter"], float(value))


class Linear(JobTest):
    def setUp(self):
        super().setUp()
        self.x = self.random.normal(size=(200, 3)) * [1, 10, 0.1] + [3, -20, 1]
        self.y = self.x @ [1, 0.2, 5] + 4 + self.random.normal(size=200)

    def assert_predicts(self, settings, columns, model, design, weights=None):
        write_table("part.h5", {**columns, "y": self.y})
        results = run(f"job.stages=linear input.target=y {settings}")
        theirs = model.fit(design, self.y, sample_weight=weights).predict(design)
        assert_allclose(predict()["linear/prediction"], theirs, 1e-9)
        return results["linear/coefficients"]

    def test_ridges_intercepts_and_scalers(self):
        for weights in None, self.random.uniform(0.5, 3, 200):
            columns = {"X": self.x} if weights is None else {"X": self.x, "w": weights}
            for intercept in True, False:
                settings = f"linear.intercept={intercept} " + "input.weight=w " * ("w" in columns)
                ridge = Ridge(alpha=30, fit_intercept=intercept)
                self.assert_predicts(settings, columns, LinearRegression(fit_intercept=intercept),
                                     self.x, weights)
                self.assert_predicts(settings + "linear.ridge=30", columns, ridge, self.x, weights)
                scaler = StandardScaler(with_mean=intercept).fit(self.x, sample_weight=weights)
                ours = self.assert_predicts(settings + "linear.ridge=30 linear.standardize=true",
                                            columns, ridge, scaler.transform(self.x), weights)
                assert_allclose(ours, ridge.coef_ / scaler.scale_, 1e-9)

    def test_a_constant_column_stands_in_for_the_intercept(self):
        self.assert_predicts("linear.intercept=false linear.ridge=30 linear.standardize=true",
                             {"X": self.x, "one": np.ones(200)}, Ridge(alpha=30),
                             StandardScaler().fit_transform(self.x))

    def test_missing_values_get_the_mean(self):
        self.x[::7, 0], self.x[::5, 2] = np.nan, np.nan
        self.assert_predicts("linear.incomplete=mean", {"X": self.x}, LinearRegression(),
                             SimpleImputer().fit_transform(self.x))

    def test_levels_are_coded_one_hot(self):
        town = self.random.choice(["c", "a", "b", "d"], 200)
        for settings, drop, model in [("", "first", LinearRegression()),
                                      ("linear.intercept=false", None,
                                       LinearRegression(fit_intercept=False)),
                                      ("linear.ridge=30", None, Ridge(alpha=30))]:
            coded = OneHotEncoder(drop=drop).fit_transform(town[:, None]).toarray()
            design = np.hstack([self.x, coded])
            ours = self.assert_predicts(settings, {"X": self.x, "town": town}, model, design)
            assert_allclose(ours, model.coef_, 1e-8)
        self.assert_predicts("linear.ridge=30 linear.standardize=true", {"X": self.x, "town": town},
                             model, StandardScaler().fit_transform(design))

    def test_components(self):
        x = self.x @ self.random.normal(size=(3, 3))
        write_table("part.h5", {"X": x})
        results = run("job.stages=covariance covariance.components=2")
        ours, theirs = results["covariance/pca/components"], PCA(n_components=2).fit(x)
        signs = np.sign(np.sum(ours * theirs.components_, 1, keepdims=True))
        assert_allclose(ours, signs * theirs.components_, 1e-9)
        assert_allclose(results["covariance/pca/explained_variance"], theirs.explained_variance_)


if __name__ == "__main__":
    unittest.main()
