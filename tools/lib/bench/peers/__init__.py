"""Which peers there are. A peer's name is that of its library, and perhaps a comma and a manner."""

# The module, and the package whose version is reported.
LIBRARIES = {
    "XGBoost": ("xgboost", "xgboost"),
    "LightGBM": ("lightgbm", "lightgbm"),
    "oneDAL": ("daal4py", "scikit-learn-intelex"),
    "NumPy": ("numpy", "numpy"),
    "scikit-learn": ("sklearn.linear_model", "scikit-learn"),
    "DuckDB": ("duckdb", "duckdb"),
    "Polars": ("polars", "polars"),
    "h5py": ("h5py", "h5py"),
}

PEERS_OF_TASK = {
    "trees": ("XGBoost", "LightGBM", "LightGBM, quantized", "oneDAL"),
    "predict": ("XGBoost", "oneDAL"),
    "linear": ("oneDAL", "oneDAL, in blocks", "NumPy", "NumPy, in blocks", "scikit-learn"),
    "quantiles": ("oneDAL", "NumPy"),
    "stats": ("oneDAL", "oneDAL, in blocks", "NumPy, in blocks"),
    "expressions": ("DuckDB", "Polars", "Polars, streaming"),
}


def library_of(peer: str) -> str:
    return peer.partition(",")[0]
