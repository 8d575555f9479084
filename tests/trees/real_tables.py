"""Runs the job files in configs/ on public tables, beside XGBoost on the same split and settings.

Prints a Markdown table of the validation errors.
"""
import configparser
import os
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import h5py
    import numpy as np
    import xgboost
except ImportError as missing:
    print(f"SKIPPED: {missing}")
    sys.exit(77)

SOURCE = Path(os.environ["SHARDFIT_SOURCE"])
DATA = Path(os.environ.get("SHARDFIT_TEST_DATA", SOURCE.parent / "shared/data")).resolve()
SHARDFIT = os.environ["SHARDFIT"]
TABLES = {
    "diamonds": "tables/diamonds.csv",
    "adult": "tables/adult.csv",
    "higgs": "tables/higgs_sample.csv",
    "flights": "tables/flights.csv.gz",
    "lsst": "h5/columns_lsst_dc2.hdf5",
}
WORST_RATIO = 1.02


def shardfit(*arguments, ranks=1):
    launcher = [os.environ["MPIEXEC"], "-n", str(ranks)] if ranks > 1 else []
    subprocess.run([*launcher, SHARDFIT, *map(str, arguments)], check=True)


def held_out(rows, fraction):
    """The validation rows for the seed 0, by the formula in docs/methods.md."""
    x = np.arange(1, rows + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return ((x ^ x >> np.uint64(31)) >> np.uint64(11)) * 2.0**-53 < fraction


def read_column(job, name):
    """Returns numbers with NaN for missing, and whether they stand for levels."""
    files = Path(job["input"]["files"])
    parts = []
    for path in sorted(files.iterdir()) if files.is_dir() else [files]:
        with h5py.File(path) as partition:
            parts.append(partition[job["input"].get("path", "/")][name][()])
    values = np.concatenate(parts)
    if values.dtype.kind in "SO":
        present = values != b""
        codes = np.full(len(values), np.nan)
        codes[present] = np.unique(values[present], return_inverse=True)[1]
        return codes, True
    pattern, _, marker = job["input"].get("missing", ":").partition(":")
    values = values.astype(float)
    if pattern and Path(name).match(pattern):
        values[values == float(marker)] = np.nan
    return values, False


def error_of(metric, predictions, targets):
    if metric == "rmse":
        return np.sqrt(np.mean((predictions - targets) ** 2))
    return -np.mean(np.log(np.where(targets == 1, predictions, 1 - predictions)))


def xgboost_predictions(columns, targets, training, metric):
    features = np.column_stack([values for values, _ in columns])
    kinds = ["c" if has_levels else "q" for _, has_levels in columns]

    def matrix(rows):
        return xgboost.DMatrix(features[rows], targets[rows], feature_types=kinds,
                               enable_categorical=True)

    settings = {
        "objective": "reg:squarederror" if metric == "rmse" else "binary:logistic",
        "tree_method": "hist", "max_bin": 256, "max_depth": 6, "eta": 0.1, "lambda": 1,
        "min_child_weight": 1, "base_score": targets[training].mean(),
    }
    return xgboost.train(settings, matrix(training), 100).predict(matrix(~np.isnan(targets)))


def compare(name, table):
    config = SOURCE / "configs" / f"{name}.ini"
    job = configparser.ConfigParser()
    job.read(config)
    if table.suffix == ".hdf5":
        Path(table.name).symlink_to(table)
    else:
        shardfit("import", table, "-o", name, "--partitions", 3)
    shardfit("run", config, ranks=2)
    shardfit("predict", job["output"]["file"], job["input"]["files"], "-o", "scores.h5", ranks=2)

    with h5py.File(job["output"]["file"]) as results, h5py.File("scores.h5") as scores:
        metric = results["trees/metric"].asstr()[()]
        reported = results["trees/validation"][metric][()]
        columns = [read_column(job, feature) for feature in results["trees/features"].asstr()]
        predictions = scores["trees/prediction"][()]
    targets, _ = read_column(job, job["input"]["target"])
    known, held = ~np.isnan(targets), held_out(len(targets), job["validation"].getfloat("fraction"))

    ours = error_of(metric, predictions[known & held], targets[known & held])
    assert abs(ours - reported) < 1e-12 * ours, f"{name} reports {reported}, and scores {ours}"
    theirs = xgboost_predictions(columns, targets, known & ~held, metric).astype(float)
    return metric, ours, error_of(metric, theirs[held[known]], targets[known & held])


def main():
    if not DATA.is_dir():
        print(f"SKIPPED: no public test data in {DATA}; set SHARDFIT_TEST_DATA")
        return 77
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        errors = {name: compare(name, DATA / table) for name, table in TABLES.items()}
    print(f"| Table | Metric | shardfit | XGBoost {xgboost.__version__} | Ratio |")
    print("| --- | --- | ---: | ---: | ---: |")
    for name, (metric, ours, theirs) in errors.items():
        print(f"| {name} | {metric} | {ours:.5g} | {theirs:.5g} | {ours / theirs:.3f} |")
    return int(not all(ours <= WORST_RATIO * theirs for _, ours, theirs in errors.values()))


if __name__ == "__main__":
    sys.exit(main())
