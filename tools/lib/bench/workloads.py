"""The tables and the jobs. A new workload is a new row."""
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

Settings = Mapping[str, str | float]

# The datasets of /stats in which all programs must agree on derived columns.
STATISTICS = ("count", "mean", "variance", "min", "max")


@dataclass(frozen=True)
class Matrix:
    """A table that is stored as the datasets X and y."""
    rows: int
    columns: int


@dataclass(frozen=True)
class FashionMnist(Matrix):
    """Its training images, with half of the pixels 0, in ten classes."""
    rows: int = 60_000
    columns: int = 784


FASHION_FOLDER = Path("/usr/share/datasets/fashion-mnist")  # from Debian's dataset-fashion-mnist


@dataclass(frozen=True)
class Synthetic(Matrix):
    type: str = "float64"
    model: str = "linear"
    target: str = "real"
    variant: str = ""  # a key of variants.VARIANTS


@dataclass(frozen=True)
class Public:
    file: str  # under tables/ in the folder of public data


@dataclass(frozen=True)
class Workload:
    # A stage; "predict", which scores the table with the trees of `settings`; or "expressions",
    # which takes the statistics of `columns`.
    task: str
    table: Matrix | Public
    settings: Settings = field(default_factory=dict)  # the stage's, and the peers'
    goal: float = 1  # for its speed against the fastest peer
    target: str = "y"
    weight: str = ""
    exclude: tuple[str, ...] = ()
    without: tuple[str, ...] = ()  # peers of the task that cannot take this table
    columns: Mapping[str, str] = field(default_factory=dict)  # derived; these are SQL too
    where: str = ""  # likewise
    shap: bool = False  # of "predict"

    @property
    def stage(self) -> str:
        return {"predict": "trees", "expressions": "stats"}.get(self.task, self.task)

    @property
    def metric(self) -> str:
        """Of a model, its loss; otherwise a digest of the answer, in which all should agree."""
        if self.stage == "trees":
            objective = str(self.settings["objective"])
            return {"squared": "RMSE", "absolute": "MAE"}.get(objective, "log loss")
        return {"linear": "RMSE", "quantiles": "mean size", "stats": "mean variance"}[self.stage]


def trees(objective: str, max_depth: int = 6, rounds: int = 100) -> Settings:
    """The defaults, spelled out for the peers."""
    return {"objective": objective, "max_depth": max_depth, "rounds": rounds, "bins": 256,
            "learning_rate": 0.1, "l2": 1, "min_child_weight": 1}


def public(file: str, target: str, objective: str, *exclude: str) -> Workload:
    return Workload("trees", Public(file), trees(objective), 3, target, exclude=exclude,
                    without=("oneDAL",))


TALL = Synthetic(2_000_000, 28, "float32", "nonlinear", "binary")
NUMERIC = Synthetic(500_000, 28, "float32", "nonlinear")
NARROW = Synthetic(8_000_000, 32)
LONG = Synthetic(16_000_000, 32)
FLIGHTS = public("flights.csv.gz", "arr_delay", "squared", "tailnum", "time_hour")
LETTER = public("letter.csv", "lettr", "softmax")

WORKLOADS = {
    "trees": Workload("trees", TALL, trees("logistic", 8), 4),
    "trees-wide": Workload("trees", Synthetic(200_000, 500, "float32", "nonlinear"),
                           trees("squared"), 3),
    "fashion": Workload("trees", FashionMnist(), trees("softmax", rounds=20), 3),
    "leaves": Workload("trees", NUMERIC, {**trees("squared", 0), "max_leaves": 127}, 3,
                       without=("oneDAL",)),
    "absolute": Workload("trees", NUMERIC, trees("absolute"), 3, without=("oneDAL",)),
    "flights": FLIGHTS,
    "letter": LETTER,
    "predict": Workload("predict", TALL, trees("logistic", 8), 2),
    "predict-depth-11": Workload("predict", TALL, trees("logistic", 11, 60), 2),
    "predict-depth-6": Workload("predict", TALL, trees("logistic", 6, 300), 2),
    "shap": Workload("predict", replace(TALL, rows=40_000), trees("logistic"), 10, shap=True),
    "linear": Workload("linear", NARROW, goal=3),
    "linear-256": Workload("linear", Synthetic(1_000_000, 256), goal=2),
    "linear-2048": Workload("linear", Synthetic(100_000, 2048), goal=1.2),
    "quantiles": Workload("quantiles", NARROW,
                          {"probabilities": "0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99"}, 5, ""),
    "stats": Workload("stats", LONG, goal=2, target=""),
    "expressions": Workload("expressions", Synthetic(20_000_000, 3, variant="lettered"), goal=2,
                            target="", columns={"r": "sqrt(a*a + b*b)", "e": "exp(c/4)*a"},
                            where="a > -1 and c < 1"),
}


def shape(table: Synthetic, max_depth: int = 8) -> Workload:
    return replace(WORKLOADS["trees"], table=table, settings=trees("logistic", max_depth), goal=3)


SHORT = replace(TALL, rows=300_000)

SHAPES = {
    "17-columns": shape(replace(SHORT, columns=17)),
    "90-columns": shape(replace(SHORT, rows=150_000, columns=90)),
    "depth-6": shape(SHORT, 6),
    "depth-10": shape(SHORT, 10),
    "float64": shape(replace(SHORT, type="float64")),
    "skewed": shape(replace(SHORT, variant="skewed")),
    "discrete": shape(replace(SHORT, variant="discrete")),
}


def awkward(variant: str, objective: str, weight: str = "") -> Workload:
    """With rows enough that gradients are packed wherever their sizes allow it."""
    return Workload("trees", Synthetic(200_000, 8, "float32", "nonlinear", variant=variant),
                    trees(objective), weight=weight)


REAL_TABLES = {
    "penguins": public("penguins.csv", "body_mass_g", "squared"),
    "diamonds": public("diamonds.csv", "price", "squared"),
    "adult": public("adult.csv", "income", "logistic"),
    "higgs": public("higgs_sample.csv", "label", "logistic"),
    "letter": LETTER,
    "bike": public("bike_hour.csv", "cnt", "squared", "casual", "registered"),
    "wine": public("winequality-white.csv", "quality", "squared"),
    "flights": FLIGHTS,
    "flights with tailnum": replace(FLIGHTS, exclude=("time_hour",)),
}

AWKWARD_TABLES = {
    "log-normal target": awkward("log-normal", "squared"),
    "1-in-1,000 class": awkward("rare", "logistic"),
    "weights from 1 to 10⁶": awkward("weighted", "squared", "w"),
}
