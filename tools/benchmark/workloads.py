"""The table of workloads. A new one is a new row."""
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Workload:
    stage: str
    rows: int
    columns: int
    peers: tuple[str, ...]  # keys of peers.PEERS
    metric: str  # a key of peer_process.METRICS, taken on the training rows
    score_dataset: str  # its last value is shardfit's score
    generate: tuple[str, ...] = ()  # further options of `shardfit generate`
    settings: dict[str, str | float] = field(default_factory=dict)  # the stage's, and the peers'


TREE_SETTINGS = {"rounds": 100, "bins": 256, "learning_rate": 0.1, "l2": 1, "min_child_weight": 1}

WORKLOADS = {
    "trees": Workload(
        stage="trees", rows=2_000_000, columns=28,
        generate=("--type", "float32", "--model", "nonlinear", "--target", "binary"),
        settings={**TREE_SETTINGS, "objective": "logistic", "max_depth": 8},
        peers=("XGBoost", "LightGBM", "LightGBM, quantized", "oneDAL trees"),
        metric="log loss", score_dataset="/trees/history/train"),
    "linear": Workload(
        stage="linear", rows=8_000_000, columns=32,
        peers=("oneDAL linear", "NumPy normal equations", "scikit-learn"),
        metric="RMSE", score_dataset="/linear/rmse"),
}
