"""How peers score rows with the model that shardfit has exported."""
from importlib import import_module
from pathlib import Path
from typing import Any

import h5py  # type: ignore
import numpy  # type: ignore

from .table import Array

TOLERANCE = 1e-4  # the peers add in float32


def convert(peer: str, library: Any, exported: Path) -> Any:
    booster = import_module("xgboost").Booster(model_file=exported)
    booster.feature_names = None
    return library.mb.convert_model(booster) if peer == "oneDAL" else booster


def answer(peer: str, library: Any, model: Any, x: Array, shap: bool) -> Array:
    """The probabilities of the second class, or SHAP values."""
    if peer == "oneDAL":
        return model.predict(x, pred_contribs=True) if shap else model.predict_proba(x)[:, 1]
    if shap:
        return model.predict(library.DMatrix(x), pred_contribs=True)
    return model.inplace_predict(x)


def checked_probabilities(theirs: Array, predictions: Path, shap: bool) -> Array:
    """Fails unless every number of the answer is shardfit's."""
    with h5py.File(predictions) as file:
        ours = file["trees/shap" if shap else "trees/prediction"][:]
    numpy.testing.assert_allclose(theirs, ours, rtol=0, atol=TOLERANCE)
    return 1 / (1 + numpy.exp(-theirs.sum(1, dtype=numpy.float64))) if shap else theirs
