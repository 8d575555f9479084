"""Counts the traffic of the model's own boosting round, with as many rows on a rank as it has."""
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .. import markdown
from ..commands import require
from . import model
from .jobs import Runner

SET_UP_COLLECTIVES = 3  # that count among the rounds, once in a job


def report(runner: Runner, layouts: Sequence[int], rank_rows: int, features: int, depth: int,
           objective: str, count: int) -> Iterator[str]:
    yield (f"{rank_rows:,} rows of {features} features on each rank; `{objective}`; the mean of "
           f"{count} rounds of depth {depth}.\n")
    runner = replace(runner, features=features, patience=1800,
                     table_options=("--model=nonlinear", "--target=binary"))
    lines, holds = [], True
    for ranks in layouts:
        tree = model.Tree(ranks * rank_rows, features, depth)
        rounds = runner.run(ranks, ranks * rank_rows, depth, count, "job.stages=trees",
                            f"trees.objective={objective}").rounds
        collectives = (rounds.collectives - SET_UP_COLLECTIVES) / count
        measured, modelled = rounds.bytes / count, model.round_traffic(ranks, tree).bytes
        lines.append([str(ranks), f"{collectives:g}", str(model.round_collectives(depth)),
                      f"{measured / 1e6:.2f}", f"{modelled / 1e6:.2f}"])
        holds &= collectives <= model.round_collectives(depth)
        holds &= measured <= modelled
    yield markdown.table(["Ranks", "Collectives a round", "In the model", "MB a round",
                          "In the model"], lines, text_columns=0)
    require(holds, "the rounds take no more collectives and bytes than the model has")
