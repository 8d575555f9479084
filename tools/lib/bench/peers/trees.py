"""How each peer fits and applies trees, with settings equal to shardfit's.

A peer is handed its library, already imported, so that importing stays out of its time. Its
predictions are values, the probabilities of the second class, or those of all classes.
"""
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from .table import Array, Rows

# The workload's settings, "threads", and perhaps "own": more parameters, in the peer's words.
Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Booster:
    fit: Callable[[Any, Rows, Settings], Any]
    predict: Callable[[Any, Any, Array, Settings], Array]


def classes(rows: Rows, settings: Settings) -> dict[str, int]:
    return {"num_class": int(rows.y.max()) + 1} if settings["objective"] == "softmax" else {}


def xgboost_columns(rows: Rows) -> dict[str, Any]:
    return {"feature_types": ["c" if levels else "q" for levels in rows.has_levels] or None,
            "enable_categorical": True}


def xgboost_parameters(rows: Rows, settings: Settings) -> dict[str, Any]:
    return {
        "objective": {"squared": "reg:squarederror", "logistic": "binary:logistic",
                      "softmax": "multi:softprob",
                      "absolute": "reg:absoluteerror"}[settings["objective"]],
        "tree_method": "hist",
        "max_depth": settings["max_depth"],
        "max_leaves": settings.get("max_leaves", 0),
        "grow_policy": "lossguide" if "max_leaves" in settings else "depthwise",
        "max_bin": settings["bins"],
        "learning_rate": settings["learning_rate"],
        "lambda": settings["l2"],
        "min_child_weight": settings["min_child_weight"],
        "nthread": settings["threads"],
        **classes(rows, settings),
        **settings.get("own", {}),
    }


def xgboost_fit(xgboost: Any, rows: Rows, settings: Settings) -> Any:
    matrix = xgboost.QuantileDMatrix(rows.x, rows.y, weight=rows.weights, max_bin=settings["bins"],
                                     nthread=settings["threads"], **xgboost_columns(rows))
    return xgboost.train(xgboost_parameters(rows, settings), matrix, settings["rounds"])


def xgboost_predict(_: Any, model: Any, x: Array, __: Settings) -> Array:
    return model.inplace_predict(x)


def lightgbm_data(lightgbm: Any, rows: Rows) -> Any:
    with_levels = [column for column, levels in enumerate(rows.has_levels) if levels]
    return lightgbm.Dataset(rows.x, rows.y, weight=rows.weights, categorical_feature=with_levels)


def lightgbm_parameters(rows: Rows, settings: Settings, quantized: bool = False) -> dict[str, Any]:
    return {
        "objective": {"squared": "regression", "logistic": "binary",
                      "softmax": "multiclass", "absolute": "l1"}[settings["objective"]],
        "max_depth": settings["max_depth"],
        "num_leaves": settings.get("max_leaves", 2 ** settings["max_depth"]),
        "max_bin": settings["bins"] - 1,  # `bins` counts the bin of missing values
        "learning_rate": settings["learning_rate"],
        "lambda_l2": settings["l2"],
        "min_sum_hessian_in_leaf": settings["min_child_weight"],
        "min_data_in_leaf": 1,
        "use_quantized_grad": quantized,
        "num_threads": settings["threads"],
        "verbosity": -1,
        **classes(rows, settings),
        **settings.get("own", {}),
    }


def lightgbm_fit(lightgbm: Any, rows: Rows, settings: Settings, quantized: bool = False) -> Any:
    return lightgbm.train(lightgbm_parameters(rows, settings, quantized),
                          lightgbm_data(lightgbm, rows), settings["rounds"],
                          keep_training_booster=True)  # or it is rebuilt from its text


def lightgbm_predict(_: Any, model: Any, x: Array, settings: Settings) -> Array:
    return model.predict(x, num_threads=settings["threads"])


def onedal_precision(x: Array) -> str:
    return "float" if x.itemsize == 4 else "double"


def onedal_fit(daal: Any, rows: Rows, settings: Settings) -> Any:
    training = {"squared": daal.gbt_regression_training,
                "logistic": partial(daal.gbt_classification_training, nClasses=2),
                "softmax": partial(daal.gbt_classification_training,
                                   nClasses=int(rows.y.max()) + 1)}
    return training[settings["objective"]](
        fptype=onedal_precision(rows.x),
        splitMethod="inexact",
        maxIterations=settings["rounds"],
        maxTreeDepth=settings["max_depth"],
        maxBins=settings["bins"],
        shrinkage=settings["learning_rate"],
        lambda_=settings["l2"],
        minObservationsInLeafNode=1,  # oneDAL has no least weight, only a least count
    ).compute(rows.x, rows.y.reshape(-1, 1)).model


def onedal_predict(daal: Any, model: Any, x: Array, settings: Settings) -> Array:
    precision = onedal_precision(x)
    if settings["objective"] == "squared":
        return daal.gbt_regression_prediction(fptype=precision).compute(x, model).prediction[:, 0]
    count = max(model.NumberOfTrees // settings["rounds"], 2)
    scorer = daal.gbt_classification_prediction(
        nClasses=count, fptype=precision, resultsToEvaluate="computeClassProbabilities")
    probabilities = scorer.compute(x, model).probabilities
    return probabilities if count > 2 else probabilities[:, 1]


BOOSTERS = {
    "XGBoost": Booster(xgboost_fit, xgboost_predict),
    "LightGBM": Booster(lightgbm_fit, lightgbm_predict),
    "LightGBM, quantized": Booster(partial(lightgbm_fit, quantized=True), lightgbm_predict),
    "oneDAL": Booster(onedal_fit, onedal_predict),
}
