"""Times trees on samples by gradients until they reach the validation loss of each peer."""
import json
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from .. import markdown
from ..commands import output_of, require
from . import report
from .measure import RESULTS, job, made, run_peers_python, scaled_rows, time_process, values_of
from .peers import library_of
from .warming import warm_memory
from .workloads import TALL, Settings, Workload, trees

TABLE = replace(TALL, rows=10_000_000)
WORKLOAD = Workload("trees", TABLE, trees("logistic", 8), goal=8)
SHARE = 0.1  # of the rows, in every program's samples
VALIDATION, VALIDATION_ROWS = "validation", 300_000
MOST_ROUNDS = 160

# What each peer adds to the workload's settings, in its own words.
PEERS: dict[str, Settings] = {
    "oneDAL": {},  # its observationsPerTreeFraction makes it slower
    "LightGBM, GOSS": {"data_sample_strategy": "goss", "top_rate": SHARE / 2,
                       "other_rate": SHARE / 2},
    "LightGBM, bagging": {"bagging_fraction": SHARE, "bagging_freq": 1},
    "XGBoost, by gradients": {"sampling_method": "gradient_based", "subsample": SHARE},
}


def sampled(rounds: int) -> Workload:
    return replace(WORKLOAD, settings={**WORKLOAD.settings, "rounds": rounds,
                                       "sampling": "gradient", "subsample": SHARE})


def validation_curve(options: Namespace, table: Path) -> list[float]:
    """Not timed. A job without the validation files grows the same trees."""
    with job(sampled(MOST_ROUNDS), table, validation={"files": f"../{VALIDATION}"}) as folder:
        time_process([options.shardfit, "run", "job.ini"], folder, options.threads)
        return list(values_of(folder / RESULTS, "/trees/history/validation"))


def compare(options: Namespace, table: Path) -> Iterator[tuple[list[str], float]]:
    """For each peer, its row and shardfit's speed against it."""
    @cache
    def seconds_for(rounds: int) -> float:
        with job(sampled(rounds), table) as folder:
            warm_memory(table, holds_table=False)
            return time_process([options.shardfit, "run", "job.ini"], folder,
                                options.threads).seconds

    curve = validation_curve(options, table)
    for peer in (peer for peer in PEERS if library_of(peer) in options.against):
        run_peers_python(options, options.threads, "peers.sampling", table, peer,
                         str(options.threads))
        theirs, their_loss = json.loads(table.with_name("answer.json").read_text())
        rounds = next((done for done, loss in enumerate(curve, 1) if loss <= their_loss), 0)
        # Samples of a small table are too noisy to match a fit to all of its rows.
        require(rounds > 0 or options.scale < 1, f"shardfit reaches the loss of {peer}")
        row = [peer, f"{theirs:.2f}", f"{their_loss:.5f}", "never", "", "", ""]
        speed = theirs / seconds_for(rounds) if rounds else 0
        if rounds:
            row[3:] = (str(rounds), f"{curve[rounds - 1]:.5f}", f"{seconds_for(rounds):.2f}",
                       f"{speed:.2f}×")
        report.progress(" | ".join(row))
        yield row, speed


def run(options: Namespace) -> Iterator[str]:
    with made(options, TABLE) as table:
        if not table.with_name(VALIDATION).exists():
            output_of(options.shardfit, "generate", "-o", table.with_name(VALIDATION), "--seed=1",
                      f"--rows={VALIDATION_ROWS}", f"--columns={TABLE.columns}",
                      f"--type={TABLE.type}", f"--model={TABLE.model}", f"--target={TABLE.target}")
        results = list(compare(options, table))
    yield "## Sampling by gradients"
    yield (f"Each peer grows {WORKLOAD.settings['rounds']} trees on "
           f"{scaled_rows(options, TABLE):,} × {TABLE.columns}, and samples {SHARE:.0%} of the "
           f"rows if its name says how. shardfit grows trees until its loss on "
           f"{VALIDATION_ROWS:,} other rows is as low. Nobody is timed for scoring those.")
    yield markdown.table(["Peer", "Peer, s", "Its loss", "shardfit's rounds", "Its loss",
                          "shardfit, s", "Speed"], [row for row, _ in results], 1)
    if results:
        least = min(speed for _, speed in results)
        yield (f"The least speed is {least:.2f}×. Does it meet the target of {WORKLOAD.goal:g}×: "
               f"{report.verdict(least >= WORKLOAD.goal)}.")
