"""Cross-validates and searches with the peers, in their Python.

The arguments are a table's folder, "folds" or "search", a workload's name in tuning.py, the peer
and the threads. The answer goes beside that folder, in answer.json.
"""
import json
import sys
import time
from pathlib import Path
from typing import Any

import h5py  # type: ignore
import lightgbm  # type: ignore
import numpy  # type: ignore
import optuna  # type: ignore
import xgboost  # type: ignore

from .process import held_out, loss
from .table import Table
from .trees import lightgbm_data, lightgbm_parameters, xgboost_columns, xgboost_parameters
from ..tuning import FOLDED, FOLDS, SEARCHED, SEARCHED_ROWS, TRIALS

MOST_ROUNDS, EARLY_STOPPING = 3000, 40  # as in shardfit's built-in space


def mean_curve(history: Any) -> list[float]:
    return list(next(curve for name, curve in history.items()
                     if name.endswith("-mean") and not name.startswith("train")))


def cross_validate(table: Table, peer: str, threads: int) -> tuple[float, float]:
    settings: Any = {**table.workload.settings, "threads": threads}
    has_classes = settings["objective"] != "squared"
    start = time.perf_counter()
    rows = table.labelled()
    if peer == "xgboost.cv":
        matrix = xgboost.DMatrix(rows.x, rows.y, nthread=threads, **xgboost_columns(rows))
        history = xgboost.cv(xgboost_parameters(rows, settings), matrix, settings["rounds"],
                             nfold=FOLDS, stratified=has_classes, as_pandas=False)
    else:
        history = lightgbm.cv(lightgbm_parameters(rows, settings), lightgbm_data(lightgbm, rows),
                              settings["rounds"], nfold=FOLDS, stratified=has_classes,
                              metrics=None if has_classes else "rmse")
    return time.perf_counter() - start, float(mean_curve(history)[-1])


def write_split(table: Table, is_fitted: Any, is_test: Any) -> None:
    for name, chosen in ("fitted", is_fitted), ("test", is_test):
        table.folder.with_name(name).mkdir(exist_ok=True)
        with h5py.File(table.folder.with_name(name) / "part.h5", "w") as file:
            for column, values in table.columns().items():
                file[column] = values[chosen]


def suggest(trial: Any) -> dict[str, Any]:
    return {"learning_rate": trial.suggest_float("learning_rate", 0.02, 0.2, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 8, 256, log=True),
            "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 1, 100, log=True),
            "lambda_l2": trial.suggest_float("lambda_l2", 0.1, 30, log=True),
            "bagging_fraction": trial.suggest_float("bagging_fraction", 0.5, 1),
            "feature_fraction": trial.suggest_float("feature_fraction", 0.3, 1)}


def search(table: Table, most_rows: int, threads: int) -> list[tuple[float, float]]:
    """After each trial: the CPU seconds so far, with the best one's final fit, and its loss."""
    rows = table.whole()
    is_test = held_out(len(rows.y), 0)
    is_fitted = ~is_test & (numpy.random.default_rng(1).permutation(len(rows.y)) < most_rows)
    write_split(table, is_fitted, is_test)
    fitted, test = rows.subset(is_fitted), rows.subset(is_test)
    has_classes = table.workload.settings["objective"] != "squared"
    fixed = {"objective": "binary" if has_classes else "regression", "bagging_freq": 1,
             "num_threads": threads, "verbosity": -1, "feature_pre_filter": False}
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    steps, searching, fitting, test_loss = [], 0.0, 0.0, 0.0
    for _ in range(TRIALS):
        start = time.process_time()
        trial = study.ask()
        parameters = {**fixed, **suggest(trial)}
        curve = mean_curve(lightgbm.cv(
            parameters, lightgbm_data(lightgbm, fitted), MOST_ROUNDS, nfold=FOLDS,
            stratified=has_classes,
            callbacks=[lightgbm.early_stopping(EARLY_STOPPING, verbose=False)]))
        study.tell(trial, float(numpy.min(curve)))
        searching += time.process_time() - start
        if study.best_trial.number == trial.number:
            start = time.process_time()
            model = lightgbm.train(parameters, lightgbm_data(lightgbm, fitted), len(curve))
            test_loss = loss(table.workload.metric, test, model.predict(test.x))
            fitting = time.process_time() - start
        steps.append((searching + fitting, test_loss))
    return steps


def main(folder: str, group: str, name: str, peer: str, threads: str) -> None:
    table = Table(Path(folder), (FOLDED if group == "folds" else SEARCHED)[name])
    answer = (cross_validate(table, peer, int(threads)) if group == "folds"
              else search(table, SEARCHED_ROWS[name], int(threads)))
    Path(folder).with_name("answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
