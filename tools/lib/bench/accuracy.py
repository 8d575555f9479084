"""The validation loss of trees beside XGBoost's and LightGBM's, on the same splits."""
from argparse import Namespace
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, geometric_mean

from .. import markdown
from . import report
from .measure import (HELD_OUT, RESULTS, Request, ask_peer, is_absent, job, made, time_process,
                      values_of)
from .workloads import AWKWARD_TABLES, REAL_TABLES, Workload

SEEDS = range(5)
PEERS = ("XGBoost", "LightGBM")
WORST_MEAN_RATIO, WORST_RATIO = 1.005, 1.02
OTHER_BINS = (240, 244, 248, 252)


@dataclass(frozen=True)
class Comparison:
    losses: dict[str, float]  # for each program, the mean over the splits
    spread: list[float]  # XGBoost's losses at several counts of bins, if shardfit is far behind
    versions: dict[str, str]

    def ratio(self, program: str = "shardfit") -> float:
        return self.losses[program] / self.losses["XGBoost"]

    def is_met(self) -> bool:
        return self.ratio() <= WORST_RATIO or self.losses["shardfit"] <= max(self.spread)


def shardfit_loss(options: Namespace, workload: Workload, table: Path, seed: int) -> float:
    metric = {"RMSE": "rmse", "log loss": "logloss"}[workload.metric]
    with job(workload, table, validation={"fraction": HELD_OUT, "seed": seed}) as folder:
        time_process([options.shardfit, "run", "job.ini"], folder, options.threads)
        return float(next(values_of(folder / RESULTS, f"/trees/validation/{metric}")))


def compare(options: Namespace, workload: Workload) -> Comparison:
    versions: dict[str, str] = {}

    def peer_loss(peer: str, **changes: int) -> float:
        changed = replace(workload, settings={**workload.settings, **changes})
        versions[peer], losses = ask_peer(
            options, Request("validate", peer, changed, table, options.threads, SEEDS))
        return fmean(losses)

    with made(options, workload.table) as table:
        losses = {"shardfit": fmean(shardfit_loss(options, workload, table, s) for s in SEEDS),
                  **{peer: peer_loss(peer) for peer in PEERS}}
        spread = []
        if losses["shardfit"] > WORST_RATIO * losses["XGBoost"]:
            spread = [losses["XGBoost"], *(peer_loss("XGBoost", bins=n) for n in OTHER_BINS)]
    return Comparison(losses, spread, versions)


def row_of(name: str, workload: Workload, result: Comparison) -> list[str]:
    spread = [f"{min(result.spread):.5g} to {max(result.spread):.5g}"] if result.spread else []
    return [name, workload.metric, *(f"{loss:.5g}" for loss in result.losses.values()),
            f"{result.ratio():.4f}", f"{result.ratio('LightGBM'):.4f}",
            report.verdict(result.is_met()), *spread]


def section(options: Namespace, title: str, workloads: Mapping[str, Workload]) -> Iterator[str]:
    rows, results = [], []
    for name, workload in workloads.items():
        if is_absent(options, workload.table):
            rows.append([name, report.SKIPPED])
            continue
        results.append(compare(options, workload))
        rows.append(row_of(name, workload, results[-1]))
        report.progress(" | ".join(rows[-1]))
    if results:
        ours, lightgbm = (geometric_mean(result.ratio(program) for result in results)
                          for program in ("shardfit", "LightGBM"))
        rows.append(["Geometric mean", "", "", "", "", f"{ours:.4f}", f"{lightgbm:.4f}",
                     report.verdict(ours <= WORST_MEAN_RATIO)])
    versions = results[0].versions if results else {}
    headings = ["Table", "Loss", "shardfit",
                *(f"{peer} {versions.get(peer, '')}".strip() for peer in PEERS),
                "shardfit / XGBoost", "LightGBM / XGBoost", "Within bounds"]
    if any(result.spread for result in results):
        headings.append(f"XGBoost at {OTHER_BINS[0]} to 256 bins")
    yield f"### {title}"
    yield markdown.table(headings, rows, text_columns=2)


def run(options: Namespace) -> Iterator[str]:
    yield "## Accuracy"
    yield f"Validation loss, as the mean over {len(SEEDS)} splits."
    yield from section(options, "Real tables", REAL_TABLES)
    yield from section(options, "Awkward gradients", AWKWARD_TABLES)
