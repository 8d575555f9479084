"""Times five folds beside xgboost.cv and lightgbm.cv, and a search beside Optuna with LightGBM."""
import json
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from .. import markdown
from ..commands import require
from . import report
from .measure import (HELD_OUT, RESULTS, is_absent, job, made, run_peers_python, time_process,
                      values_of)
from .warming import warm_memory
from .workloads import FLIGHTS, REAL_TABLES, TALL, Settings, Workload, trees

FOLDS, TRIALS = 5, 30
MOST_FITS, FOLDS_GOAL, SEARCH_GOAL = 4.5, 4, 3
AGREEMENT = 0.03  # by which shardfit's loss may exceed a peer's, whose folds are others
FOLD_PEERS = ("xgboost.cv", "lightgbm.cv")
FOLDED = {"logistic": Workload("trees", replace(TALL, rows=300_000), trees("logistic", 8)),
          "flights": FLIGHTS}
# Optuna takes minutes on a whole table, so a search gets at most so many of its rows.
SEARCHED_ROWS = {"wine": 5000, "adult": 5000, "diamonds": 2000, "higgs": 2000}
SEARCHED = {name: REAL_TABLES[name] for name in SEARCHED_ROWS}


def ask(options: Namespace, threads: int, table: Path, *question: str) -> Any:
    run_peers_python(options, threads, "peers.tuning", table, *question, str(threads))
    return json.loads(table.with_name("answer.json").read_text())


def time_job(options: Namespace, threads: int, workload: Workload, table: Path, scores: str,
             **sections: Settings) -> tuple[float, float]:
    """The seconds, which on one thread are CPU time, and the mean of the losses in `scores`."""
    metric = {"RMSE": "rmse", "log loss": "logloss"}[workload.metric]
    with job(workload, table, **sections) as folder:
        warm_memory(table, holds_table=False)
        took = time_process([options.shardfit, "run", "job.ini"], folder, threads)
        return (took.seconds if threads > 1 else took.cpu_seconds,
                fmean(values_of(folder / RESULTS, f"/trees/{scores}/{metric}")))


def compare_folds(options: Namespace, name: str, table: Path) -> list[str]:
    workload, turns = FOLDED[name], range(options.repeats)
    threads = options.threads
    one, _ = min(time_job(options, threads, workload, table, "training") for _ in turns)
    ours, loss = min(time_job(options, threads, workload, table, "cv", validation={"folds": FOLDS})
                     for _ in turns)
    theirs = []
    for peer in FOLD_PEERS:
        took, their_loss = ask(options, threads, table, "folds", name, peer)
        report.progress(f"{name}: the loss is {loss:.5g}, and with {peer} {their_loss:.5g}")
        require(loss < (1 + AGREEMENT) * their_loss, f"shardfit is as accurate as {peer} on {name}")
        theirs.append(took)
    folds = ours - one  # the job also makes the final fit, which the peers do not
    speed = min(theirs) / ours
    return [name, *(f"{took:.2f}" for took in (one, ours, *theirs)), f"{folds / one:.2f}",
            report.verdict(folds <= MOST_FITS * one), f"{speed:.2f}×",
            report.verdict(speed >= FOLDS_GOAL)]


def compare_searches(options: Namespace, name: str, table: Path) -> list[str]:
    """The peer writes the test rows apart, and gives its time and test loss after each trial."""
    steps = ask(options, 1, table, "search", name, "optuna")
    workload = replace(SEARCHED[name], settings={"objective": SEARCHED[name].settings["objective"]})
    ours, loss = time_job(options, 1, workload, table.with_name("fitted"), "validation",
                          validation={"folds": FOLDS, "files": "../test"},
                          search={"trials": TRIALS})
    in_equal_time = [theirs for took, theirs in steps if took <= ours] or [steps[0][1]]
    final_time, final_loss = steps[-1]
    return [name, f"{ours:.1f}", f"{final_time:.1f}",
            *(f"{each:.5g}" for each in (loss, in_equal_time[-1], final_loss)),
            report.verdict(loss <= in_equal_time[-1]),
            report.verdict(loss <= final_loss and SEARCH_GOAL * ours <= final_time)]


def rows_of(options: Namespace, workloads: dict[str, Workload], compare: Any) -> list[list[str]]:
    rows = []
    for name, workload in workloads.items():
        if is_absent(options, workload.table):
            rows.append([name, report.SKIPPED])
            continue
        with made(options, workload.table) as table:
            rows.append(compare(options, name, table))
        report.progress(" | ".join(rows[-1]))
    return rows


def run_folds(options: Namespace) -> Iterator[str]:
    rows = rows_of(options, FOLDED, compare_folds)
    yield "## Cross-validation"
    yield (f"{FOLDS} folds should add at most {MOST_FITS} times the job without them, and the "
           f"whole job, with its final fit, should have {FOLDS_GOAL}× the speed of each peer.")
    yield markdown.table(["Table", "One fit, s", "With folds, s",
                          *(f"{peer}, s" for peer in FOLD_PEERS), "Fits added", "Met", "Speed",
                          "Met"], rows, 1)


def run_searches(options: Namespace) -> Iterator[str]:
    rows = rows_of(options, SEARCHED, compare_searches)
    yield "## Search"
    yield (f"Each program scores {TRIALS} trials by {FOLDS} folds, and its final fit is tested on "
           f"{HELD_OUT:.0%} of the rows. shardfit should be no worse in equal time, and reach "
           f"Optuna's final loss in 1/{SEARCH_GOAL} of its time. Times are CPU time on one thread.")
    yield markdown.table(["Table", "shardfit, s", "Optuna, s", "shardfit's loss",
                          "Optuna's in that time", "Optuna's final", "No worse", "Sooner"], rows, 1)
