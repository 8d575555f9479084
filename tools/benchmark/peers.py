"""How each peer fits a workload, with settings equal to shardfit's.

A peer is handed its library, already imported, so that importing stays out of its time.
"""
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

Array = Any  # NumPy exists only in the peers' environment
Settings = Mapping[str, Any]  # the workload's settings, and "threads"
Predictor = Callable[[Array], Array]


@dataclass(frozen=True)
class Peer:
    module: str
    distribution: str  # the package whose version is reported
    fit: Callable[[Any, Array, Array, Settings], Predictor]


def xgboost_trees(xgboost: Any, x: Array, y: Array, settings: Settings) -> Predictor:
    rows = xgboost.QuantileDMatrix(x, y, max_bin=settings["bins"], nthread=settings["threads"])
    model = xgboost.train({
        "objective": {"logistic": "binary:logistic"}[settings["objective"]],
        "tree_method": "hist",
        "max_depth": settings["max_depth"],
        "max_bin": settings["bins"],
        "learning_rate": settings["learning_rate"],
        "lambda": settings["l2"],
        "min_child_weight": settings["min_child_weight"],
        "nthread": settings["threads"],
    }, rows, settings["rounds"])
    return lambda x: model.inplace_predict(x)


def lightgbm_trees(lightgbm: Any, x: Array, y: Array, settings: Settings,
                   quantized: bool = False) -> Predictor:
    model = lightgbm.train({
        "objective": {"logistic": "binary"}[settings["objective"]],
        "max_depth": settings["max_depth"],
        "num_leaves": 2 ** settings["max_depth"],
        "max_bin": settings["bins"] - 1,  # `bins` counts the bin of missing values
        "learning_rate": settings["learning_rate"],
        "lambda_l2": settings["l2"],
        "min_sum_hessian_in_leaf": settings["min_child_weight"],
        "min_data_in_leaf": 1,
        "use_quantized_grad": quantized,
        "num_threads": settings["threads"],
        "verbosity": -1,
    }, lightgbm.Dataset(x, y), settings["rounds"])
    return lambda x: model.predict(x)


def onedal_precision(x: Array) -> str:
    return "float" if x.itemsize == 4 else "double"


def onedal_trees(daal: Any, x: Array, y: Array, settings: Settings) -> Predictor:
    daal.daalinit(settings["threads"])
    common = {"nClasses": {"logistic": 2}[settings["objective"]], "fptype": onedal_precision(x)}
    model = daal.gbt_classification_training(
        splitMethod="inexact",
        maxIterations=settings["rounds"],
        maxTreeDepth=settings["max_depth"],
        maxBins=settings["bins"],
        shrinkage=settings["learning_rate"],
        lambda_=settings["l2"],
        minObservationsInLeafNode=1,  # oneDAL has no least weight, only a least count
        **common,
    ).compute(x, y[:, None]).model
    scorer = daal.gbt_classification_prediction(
        resultsToEvaluate="computeClassProbabilities", **common)
    return lambda x: scorer.compute(x, model).probabilities[:, 1]


def onedal_linear(daal: Any, x: Array, y: Array, settings: Settings) -> Predictor:
    daal.daalinit(settings["threads"])
    training = daal.linear_regression_training(fptype=onedal_precision(x), interceptFlag=True)
    beta = training.compute(x, y[:, None]).model.Beta[0].copy()
    return lambda x: x @ beta[1:] + beta[0]


def numpy_linear(numpy: Any, x: Array, y: Array, _: Settings) -> Predictor:
    # The Gram matrix is centred, which spares a centred copy of x. BLAS beats x.mean(axis=0).
    mean = numpy.ones_like(y) @ x / len(x)
    gram = x.T @ x - len(x) * numpy.outer(mean, mean)
    beta = numpy.linalg.solve(gram, y @ x - y.sum() * mean)
    intercept = y.mean() - mean @ beta
    return lambda x: x @ beta + intercept


def sklearn_linear(linear_model: Any, x: Array, y: Array, _: Settings) -> Predictor:
    # Its fastest way to least squares: LinearRegression takes an SVD of the whole table.
    model = linear_model.Ridge(alpha=0, solver="cholesky").fit(x, y)
    return lambda x: model.predict(x)


PEERS = {
    "XGBoost": Peer("xgboost", "xgboost", xgboost_trees),
    "LightGBM": Peer("lightgbm", "lightgbm", lightgbm_trees),
    "LightGBM, quantized": Peer("lightgbm", "lightgbm", partial(lightgbm_trees, quantized=True)),
    "oneDAL trees": Peer("daal4py", "scikit-learn-intelex", onedal_trees),
    "oneDAL linear": Peer("daal4py", "scikit-learn-intelex", onedal_linear),
    "NumPy normal equations": Peer("numpy", "numpy", numpy_linear),
    "scikit-learn": Peer("sklearn.linear_model", "scikit-learn", sklearn_linear),
}
