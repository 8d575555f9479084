"""CatBoost's side of presets.py, in the peers' Python.

`fit NAME FOLDER TABLES` splits a table into two CSV files and measures CatBoost on them, and
`score NAME FOLDER` adds the loss of shardfit's predictions to those figures.
"""
import json
import sys
import time
from pathlib import Path
from typing import Any

import catboost  # type: ignore
import h5py  # type: ignore
import numpy  # type: ignore
import pandas  # type: ignore
from sklearn import datasets, metrics  # type: ignore

from ..measure import PREDICTIONS, RESULTS
from ..presets import CONFIRMATION, DEVELOPMENT, FIGURES, GENERATED, TARGET, Source

TEST_SHARE = 0.25


def read(source: Source, tables: Path) -> Any:
    if Path(source.file).suffix:
        rows = pandas.read_csv(tables / source.file, skipinitialspace=True,
                               sep=";" if source.file.startswith("wine") else ",")
    elif source.file in GENERATED:
        x, y = getattr(datasets, f"make_{source.file}")(**GENERATED[source.file], random_state=0)
        rows = pandas.DataFrame(x).add_prefix("x").assign(target=y)
    else:
        rows = getattr(datasets, f"load_{source.file}")(as_frame=True).frame
    if source.sample:
        rows = rows.sample(source.sample, random_state=1)
    rows = rows.drop(columns=list(source.exclude)).dropna(subset=[source.target])
    rows = rows.rename(columns=lambda name: TARGET if name == source.target
                       else name.replace(" ", "_"))
    if source.has_classes:  # as text, which both programs take for classes
        rows[TARGET] = "c" + rows[TARGET].astype(str)
    return rows


def loss(targets: Any, predictions: Any, classes: Any) -> float:
    if classes is None:
        return float(metrics.mean_squared_error(targets, predictions) ** 0.5)
    return float(metrics.log_loss(targets, predictions, labels=classes))


def fit(source: Source, folder: Path, tables: Path) -> dict[str, float]:
    rows = read(source, tables)
    texts = [name for name in rows
             if name != TARGET and not pandas.api.types.is_numeric_dtype(rows[name])]
    rows = rows.fillna({name: "none" for name in texts})  # CatBoost refuses missing levels
    is_test = numpy.random.default_rng(0).random(len(rows)) < TEST_SHARE
    train, test = rows[~is_test], rows[is_test]
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)

    kind = catboost.CatBoostClassifier if source.has_classes else catboost.CatBoostRegressor
    model = kind(thread_count=1, verbose=0, allow_writing_files=False, cat_features=texts)
    start = time.process_time()
    model.fit(train.drop(columns=TARGET), train[TARGET])
    seconds = time.process_time() - start
    predict = model.predict_proba if source.has_classes else model.predict
    return {"peer_seconds": seconds,
            "peer_loss": loss(test[TARGET], predict(test.drop(columns=TARGET)),
                              model.classes_ if source.has_classes else None)}


def score(source: Source, folder: Path) -> dict[str, float]:
    with h5py.File(folder / RESULTS) as results, h5py.File(folder / PREDICTIONS) as predictions:
        classes = results["trees/classes"].asstr()[:] if source.has_classes else None
        ours = loss(pandas.read_csv(folder / "test.csv")[TARGET],
                    predictions["trees/prediction"][:], classes)
    return {**json.loads((folder / FIGURES).read_text()), "loss": ours}


def main(action: str, name: str, folder: str, tables: str = "") -> None:
    source, place = {**DEVELOPMENT, **CONFIRMATION}[name], Path(folder)
    figures = fit(source, place, Path(tables)) if action == "fit" else score(source, place)
    (place / FIGURES).write_text(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
