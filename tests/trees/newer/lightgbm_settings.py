"""Each claim of docs/other-libraries.md on LightGBM. tools/newer-libraries runs this test."""
import unittest

from boosters import BoosterClaims, version_of
from jobs import JobTest
import lightgbm

QUIET = {"verbosity": -1, "num_threads": 1}


class LightGBM(BoosterClaims, JobTest):
    library, version = "LightGBM", version_of(lightgbm.__version__)

    def train(self, dataset, parameters, **more):
        classes = 3 if parameters["objective"] == "multiclass" else 1
        unlimited = {"min_data_in_leaf": 0, "min_data_in_bin": 1}
        return lightgbm.train({**QUIET, **unlimited, "num_class": classes, **parameters}, dataset,
                              **more)

    def fit(self, x, y, parameters, start, **data):
        return self.train(lightgbm.Dataset(x, y, **data), parameters).predict(x)

    def validate(self, x, y, parameters, **data):
        history = {}
        sets = {name: [lightgbm.Dataset(*held)] for name, held in data.items()}
        model = self.train(lightgbm.Dataset(x, y), parameters,
                           callbacks=[lightgbm.record_evaluation(history)], **sets)
        return history["valid_0"]["rmse"], model.best_iteration - 1

    def test_the_advice_gives_its_default_trees(self):
        self.assert_like_the_defaults(
            lambda x, y, rounds: lightgbm.train(QUIET, lightgbm.Dataset(x, y), rounds).predict(x))


if __name__ == "__main__":
    unittest.main()
