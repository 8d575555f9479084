"""The test loss and CPU time of `preset = accurate` beside those of CatBoost's defaults."""
import json
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from .. import markdown
from ..commands import output_of
from . import report
from .measure import PREDICTIONS, RESULTS, is_absent, run_peers_python, time_process
from .workloads import Public

WORST_MEAN_RATIO, WORST_RATIO, WORST_TIME_RATIO = 0.99, 1.03, 1 / 3
TARGET, FIGURES = "TARGET", "figures.json"
JOB = (f"[job]\nstages = trees\n[input]\nfiles = train\ntarget = {TARGET}\n"
       f"[trees]\npreset = accurate\n[output]\nfile = {RESULTS}\n")


@dataclass(frozen=True)
class Source:
    file: str  # under tables/; without a suffix one of scikit-learn's tables, or of GENERATED
    target: str
    has_classes: bool = False
    sample: int = 0  # rows, or 0 for all
    exclude: tuple[str, ...] = ()


# Generators of scikit-learn, with their arguments.
GENERATED: dict[str, dict[str, float]] = {
    "classification": {"n_samples": 150_000, "n_features": 20, "n_informative": 12,
                       "n_redundant": 4, "n_clusters_per_class": 8, "flip_y": 0.05},
    "hastie_10_2": {"n_samples": 200_000},
}

# The preset's rules were made on the first tables, and then tried on the second.
DEVELOPMENT = {
    "diamonds, 600 rows": Source("diamonds.csv", "price", sample=600),
    "wine, 800 rows": Source("winequality-white.csv", "quality", sample=800),
    "higgs, 1,000 rows": Source("higgs_sample.csv", "label", True, 1000),
    "wine": Source("winequality-white.csv", "quality"),
    "higgs": Source("higgs_sample.csv", "label", True),
    "bike": Source("bike_hour.csv", "cnt", exclude=("casual", "registered")),
    "diamonds": Source("diamonds.csv", "price"),
    "penguins": Source("penguins.csv", "body_mass_g"),
    "diabetes": Source("diabetes", "target"),
    "breast cancer": Source("breast_cancer", "target", True),
    "digits": Source("digits", "target", True),
    "letter, 5,000 rows": Source("letter.csv", "lettr", True, 5000),
    "flights, 30,000 rows": Source("flights.csv.gz", "arr_delay", False, 30000,
                                   ("time_hour", "tailnum")),
    "adult": Source("adult.csv", "income", True),
}
CONFIRMATION = {
    "clusters, 150,000 rows": Source("classification", "target", True),
    "Hastie, 200,000 rows": Source("hastie_10_2", "target", True),
}


@dataclass(frozen=True)
class Comparison:
    loss: float
    peer_loss: float
    seconds: float
    peer_seconds: float


def compare(options: Namespace, name: str) -> Comparison:
    with tempfile.TemporaryDirectory(dir=options.work) as scratch:
        folder = Path(scratch)
        run_peers_python(options, 1, "peers.presets", "fit", name, folder, options.data / "tables")
        for part in ("train", "test"):
            output_of(options.shardfit, "import", folder / f"{part}.csv", "-o", folder / part)
        (folder / "job.ini").write_text(JOB)
        seconds = time_process([options.shardfit, "run", "job.ini"], folder, 1).cpu_seconds
        time_process([options.shardfit, "predict", RESULTS, "test", "-o", PREDICTIONS], folder, 1)
        run_peers_python(options, 1, "peers.presets", "score", name, folder)
        return Comparison(seconds=seconds, **json.loads((folder / FIGURES).read_text()))


def section(options: Namespace, title: str, sources: dict[str, Source]) -> Iterator[str]:
    rows, losses, times = [], [], []
    for name, source in sources.items():
        if Path(source.file).suffix and is_absent(options, Public(source.file)):
            rows.append([name, report.SKIPPED])
            continue
        result = compare(options, name)
        losses.append(result.loss / result.peer_loss)
        times.append(result.seconds / result.peer_seconds)
        rows.append([name, f"{result.loss:.5g}", f"{result.peer_loss:.5g}", f"{losses[-1]:.3f}",
                     f"{result.seconds:.2f}", f"{result.peer_seconds:.2f}", f"{times[-1]:.2f}",
                     report.verdict(losses[-1] <= WORST_RATIO)])
        report.progress(" | ".join(rows[-1]))
    if losses:
        loss, time = geometric_mean(losses), geometric_mean(times)
        rows.append(["Geometric mean", "", "", f"{loss:.3f}", "", "", f"{time:.2f}",
                     report.verdict(loss <= WORST_MEAN_RATIO and time <= WORST_TIME_RATIO)])
    yield f"### {title}"
    yield markdown.table(["Table", "shardfit's loss", "CatBoost's", "Ratio", "shardfit's seconds",
                          "CatBoost's", "Ratio", "Within bounds"], rows, text_columns=1)


def run(options: Namespace) -> Iterator[str]:
    yield "## The accurate preset"
    yield "Test loss and CPU time on one thread, beside CatBoost's defaults."
    yield from section(options, "Tables for development", DEVELOPMENT)
    yield from section(options, "Tables for confirmation", CONFIRMATION)
