"""How trees grow: by leaf, on samples, within constraints, and until they stop helping."""
import unittest

from jobs import JobTest, job, np, predict, read, run, run_in_pieces, write_table
from numpy.testing import assert_allclose, assert_array_equal
import xgboost

TREES = "job.stages=trees input.target=y "


def trees_of(results, name):
    return np.split(results[f"trees/nodes/{name}"], results["trees/nodes/tree_starts"][1:-1])


class Growth(JobTest):
    def table(self, rows, columns=4, noise=1):
        """Columns have fewer values than bins, so that XGBoost tries the same splits."""
        x = self.random.integers(0, 30, (rows, columns)).astype(float)
        y = np.sin(x[:, 0] / 3) + x[:, 1] * x[:, 2] / 300 + noise * self.random.normal(size=rows)
        write_table("part.h5", {"X": x, "y": y})
        return x, y

    def assert_xgboost(self, x, y, settings, theirs, rounds=5):
        results = run(TREES + f"trees.rounds={rounds} {settings}")
        theirs = {"tree_method": "hist", "eta": 0.1, "base_score": y.mean(), "nthread": 1, **theirs}
        matrix = xgboost.DMatrix(x, y)
        model = xgboost.train(theirs, matrix, rounds)
        assert_allclose(predict()["trees/prediction"], model.predict(matrix), 0, 2e-5)
        return results, model

    def test_the_best_leaf_first_grows_the_trees_of_xgboost(self):
        x, y = self.table(3000)
        for leaves, depth in (2, 0), (13, 0), (40, 4):
            results, _ = self.assert_xgboost(
                x, y, f"trees.max_leaves={leaves} trees.max_depth={depth}",
                {"grow_policy": "lossguide", "max_leaves": leaves, "max_depth": depth})
            self.assertEqual(max(np.sum(tree < 0) for tree in trees_of(results, "left")),
                             min(leaves, 2 ** (depth or 30)))

    def test_constraints_and_counts_grow_the_trees_of_xgboost(self):
        x, y = self.table(3000)
        self.assert_xgboost(x, y, "trees.monotone=X_0:-1,X_1:+1 trees.max_depth=4 ",
                            {"monotone_constraints": "(-1,1,0,0)", "max_depth": 4})
        counts = self.random.poisson(np.exp(y / 3 + 3 * (x[:, 3] == 0))).astype(float)
        write_table("part.h5", {"X": x, "y": counts})
        run(TREES + "trees.rounds=5 trees.max_depth=3 trees.objective=poisson")
        theirs = xgboost.train({"tree_method": "hist", "eta": 0.1, "max_depth": 3, "nthread": 1,
                                "objective": "count:poisson", "base_score": counts.mean()},
                               xgboost.DMatrix(x, counts), 5).predict(xgboost.DMatrix(x))
        assert_allclose(predict()["trees/prediction"], theirs, 1e-5)

    def test_counted_gradients_grow_the_trees_of_xgboost(self):
        x, y = self.table(100000)
        results, model = self.assert_xgboost(x, y, "trees.max_depth=3", {"max_depth": 3})
        for ours, theirs in ("gain", "total_gain"), ("cover", "total_cover"), ("count", "weight"):
            scores = model.get_score(importance_type=theirs)
            assert_allclose(results[f"trees/importance/{ours}"],
                            [scores.get(f"f{f}", 0) for f in range(4)], 1e-4)

    def test_a_log_normal_target_is_fitted_as_well_as_by_xgboost(self):
        x = self.random.integers(0, 30, (100000, 3)).astype(float)
        signal = np.sin(x[:, 0] / 3) + x[:, 1] * x[:, 2] / 300
        y = np.exp(3 * (0.8 * (signal - signal.mean()) / signal.std()
                        + 0.6 * self.random.normal(size=len(x))))
        write_table("part.h5", {"X": x, "y": y})
        matrix = xgboost.DMatrix(x, y)
        run(TREES + "trees.rounds=10 trees.max_depth=4")
        theirs = xgboost.train({"tree_method": "hist", "eta": 0.1, "max_depth": 4, "nthread": 1,
                                "base_score": y.mean()}, matrix, 10).predict(matrix)
        assert_allclose(predict()["trees/prediction"], theirs, 1e-5)

    def test_loud_rows_do_not_erase_quiet_ones(self):
        loud, x = self.random.integers(0, 2, (2, 70000))
        noise = np.abs(self.random.normal(size=70000))
        for objective, scale in ("squared", 1e6), ("poisson", 1e7), ("gamma", 1e7):
            write_table("part.h5",
                        {"loud": loud, "x": x, "y": np.where(loud, scale * noise, 1 + x)})
            run(TREES + f"trees.objective={objective} trees.learning_rate=1 trees.max_depth=2 "
                "trees.rounds=50")
            assert_allclose(predict()["trees/prediction"][loud == 0], 1 + x[loud == 0], 0.01)

    def test_packed_gradients_grow_the_trees_of_xgboost(self):
        x, y = self.table(100000)
        write_table("part.h5", {"X": x, "y": y > 1})
        run(TREES + "trees.rounds=5 trees.max_depth=3")
        theirs = xgboost.train({"tree_method": "hist", "eta": 0.1, "max_depth": 3, "nthread": 1,
                                "objective": "binary:logistic", "base_score": np.mean(y > 1)},
                               xgboost.DMatrix(x, y > 1), 5).predict(xgboost.DMatrix(x))
        assert_allclose(predict()["trees/prediction"], theirs, 0, 2e-5)

    def test_leaves_that_give_up_their_histograms_find_the_same_splits(self):
        x = self.random.integers(0, 250, (1500, 1200)).astype(np.uint8)
        write_table("part.h5", {"X": x, "y": self.random.normal(size=1500)})
        settings = TREES + "trees.rounds=1 trees.max_depth=9 trees.min_child_weight=3 trees.l2=0 "
        by_level = run(settings)
        level_predictions = predict()["trees/prediction"]
        self.assertGreater(np.sum(by_level["trees/nodes/left"] < 0), 110)  # twice what fit
        run(settings + "trees.max_leaves=512", ranks=2)
        assert_array_equal(predict()["trees/prediction"], level_predictions)

    def test_a_rank_may_search_more_bins_than_all_those_before_it(self):
        x = self.random.normal(size=(2000, 12))
        x[:, 4] = x[:, 4] > 0  # the first rank gets four features, and the second five
        write_table("part.h5", {"X": x, "y": x.sum(1)})
        settings = TREES + "trees.rounds=2"
        self.assert_same_bits(run(settings, ranks=3), run(settings))

    def test_constraints_hold_on_a_grid_for_every_kind_of_leaf(self):
        x, y = self.table(4000, 3, 2)
        x[::9, 1] = np.nan
        grid = np.stack(np.meshgrid(*[np.arange(-1.0, 31)] * 3, indexing="ij"), -1)
        write_table("grid.h5", {"X": grid.reshape(-1, 3)})
        write_table("part.h5", {"X": x, "y": np.exp(y / 3)})
        for settings in ("objective=squared", "objective=absolute", "objective=huber",
                         "objective=gamma", "max_leaves=30", "subsample=0.5"):
            run(TREES + f"trees.rounds=15 trees.monotone=X_0:-1,X_1:+1 trees.{settings}")
            surface = predict("grid.h5")["trees/prediction"].reshape(32, 32, 32)
            steps = [np.diff(surface, axis=axis) for axis in range(3)]
            self.assertTrue(steps[0].max() == 0 > steps[0].min(), settings)
            self.assertTrue(steps[1].min() == 0 < steps[1].max(), settings)
            self.assertTrue(steps[2].min() < 0 < steps[2].max(), settings)

    def test_samples_have_their_share_and_change_with_the_seed(self):
        self.table(20000, 10)
        settings = TREES + "trees.rounds=12 trees.subsample=0.3 trees.colsample=0.25 "
        results = run(settings)
        rows = [cover[0] for cover in trees_of(results, "cover")]
        assert_allclose(rows, 6000, 0, 300)
        self.assertGreater(len(set(rows)), 8)
        used = [frozenset(features[features >= 0]) for features in trees_of(results, "feature")]
        self.assertEqual({len(features) for features in used}, {2})
        self.assertGreater(len(set(used)), 6)
        self.assertNotEqual(rows[0], run(settings + "trees.seed=1")["trees/nodes/cover"][0])

    def test_more_rounds_on_a_finished_model_give_the_bits_of_one_run(self):
        self.table(500, noise=3)
        for settings, first, all_rounds in [
                ("trees.subsample=0.5 trees.colsample=0.5", 2, 4),
                ("trees.objective=quantile validation.fraction=0.3 trees.metrics=rmse", 2, 4),
                ("validation.fraction=0.3 trees.early_stopping=10", 8, 60),
                ("validation.fraction=0.3 trees.early_stopping=3", 30, 60)]:
            whole = run(TREES + f"{settings} trees.rounds={all_rounds}")
            run(TREES + f"{settings} trees.rounds={first}")
            self.assertIn("adding rounds", job(TREES + f"{settings} trees.rounds={all_rounds}"))
            self.assert_same_bits(read(), whole)

    def test_early_stopping_keeps_the_best_round_across_stops(self):
        self.table(600, noise=2)
        settings = TREES + "validation.fraction=0.3 "
        scores = run(settings + "trees.rounds=40")["trees/history/validation"]
        last = next(k for k in range(40) if k - np.argmin(scores[:k + 1]) == 4)
        self.assertGreater(last, 4)
        run(settings + f"trees.rounds={last - 3}")
        wanted = predict()["trees/prediction"]
        self.forget()
        results = run_in_pieces(settings + "trees.early_stopping=4", [(1, 1), (2, 1)])
        self.assertEqual(results["trees/best_round"], last - 4)
        assert_array_equal(results["trees/history/validation"], scores[:last + 1])
        self.assertEqual(results["trees/validation/rmse"], scores[last - 4])
        assert_array_equal(predict()["trees/prediction"], wanted)

    def test_settings_that_cannot_hold_are_refused_before_any_row_is_read(self):
        write_table("part.h5", {"area": [1, 2], "town": ["a", "b"], "y": [0, 1]})
        for settings, cause in {
                "trees.monotone=aera:+1": "the nearest is 'area'", "trees.monotone=area": "a colon",
                "trees.monotone=area:2": "+1 or -1", "trees.monotone=town:1": "no order",
                "trees.monotone=area:1,area:-1": "another direction",
                "trees.early_stopping=3": "[validation]",
                "trees.max_depth=0": "max_leaves"}.items():
            self.assert_refused(job(TREES + settings, "check", status=2), cause)


class Validation(JobTest):
    MODELS = "job.stages=stats,linear,trees input.target=y trees.rounds=1 "

    def setUp(self):
        super().setUp()
        rows = 20000
        self.columns = {
            "month": self.random.integers(1, 13, rows), "y": self.random.normal(size=rows),
            "dose": self.random.choice([0.1, 0.2, np.nan], rows).astype(np.float32),
            "town": self.random.choice(["Bern", "La Paz", ""], rows),
            "day": 1.7e9 + 600 * np.arange(rows), "id": self.random.integers(0, 200, rows)}
        self.columns["half"] = self.columns["dose"].astype(np.float16)
        write_table("part.h5", self.columns)

    def test_where_tells_apart_integers_that_round_alike(self):
        for start, kind in (2**60, np.int64), (-2**62, np.int64), (2**63 + 2**20, np.uint64):
            write_table("part.h5", {"x": np.arange(100) % 7, "y": self.random.normal(size=100),
                                    "t": np.array([start + i for i in range(100)], kind)})
            for sign, held in {"==": 1, "<": 30, ">=": 70}.items():
                results = run("job.stages=linear input.target=y input.features=x "
                              f"validation.where=t{sign}{start + 30}")
                self.assertEqual(results["rows/validation"], held)

    def test_where_holds_out_the_rows_that_satisfy_it(self):
        month, dose, town, day, y = (self.columns[name] for name in "month dose town day y".split())
        for where, held in {
                "month >= 11": month >= 11, "month<3": month < 3, "'month' = 4": month == 4,
                "dose <= 0.1": dose < 0.15, "dose != 0.1": dose > 0.15, "half=0.2": dose > 0.15,
                'town == "La Paz"': town == "La Paz", "town != La Paz": town == "Bern",
                "day > 2024-01-01": day > 1704067200}.items():
            results = run(self.MODELS + "input.features=month",
                          options=["--set", f"validation.where={where}"])
            self.assertEqual(results["rows/validation"], held.sum(), where)
            self.assertEqual(list(results["stats/columns"]), ["month", "y"])
            for model in "linear", "trees":
                assert_allclose(results[f"{model}/validation/constant_rmse"],
                                np.sqrt(np.mean((y[held] - y[~held].mean()) ** 2)), 1e-12)

    def test_groups_stay_whole(self):
        group = self.columns["id"]
        for values in group, np.char.add("site ", group.astype(str)):
            write_table("part.h5", {"id": values, "code": group, "y": self.columns["y"]})
            settings = (self.MODELS + "input.categorical=code validation.group=id "
                        "validation.fraction=0.25 linear.incomplete=mean")
            results = run(settings)
            trained = results["levels/names"].astype(int)
            assert_array_equal(results["levels/counts"], np.bincount(group)[trained])
            self.assertTrue(130 < len(trained) < 170)
            self.assertEqual(results["rows/training"], results["levels/counts"].sum())
            self.assert_same_bits(run(settings, ranks=2), results)

    def test_what_cannot_be_compared_is_refused(self):
        for settings, cause in {
                "where=month": "a condition is needed", "where=1<month<": "[validation] where",
                "where=moth>3": "the nearest is 'month'", "where=town>B": "only by == and !=",
                "where=month>May": "no column 'May'", "where=month>12": "holds no row",
                "group=id": "needs a fraction",
                "where=month>3 validation.fraction=0.1": "one of"}.items():
            self.assert_refused(job(self.MODELS + f"validation.{settings}", status=2), cause)


if __name__ == "__main__":
    unittest.main()
