"""Runs one job on several numbers of ranks, and checks how its traffic and memory grow."""
import re
from collections.abc import Iterator, Sequence

from .. import markdown
from ..commands import require
from . import model
from .jobs import FEATURES, Phase, Run, Runner

DEPTH, ROUNDS, MORE_ROWS = 5, 2, 4

# Four times the rows give each of a bin's two sums at most two more bits, of about 17.
MOST_GROWTH = 1.15
# A pass is cut into slices by the clock, and each slice costs a few words.
SLICE_ALLOWANCE = 4096
# The solves and later passes for quantiles use more of a fixed budget of buckets for more values.
BUCKET_BYTES = 24 << 20
# The sample for quantiles has (8·rows)^⅔ rows, of the features and the target.
SAMPLE_BYTES_BY_ROWS = 8 * (FEATURES + 1) * 8 ** (2 / 3)
# Rank 0 alone writes the results.
WRITING_KIB = 8 << 10


def check_traffic(ranks: int, rows: int, few: Run, many: Run, shallow: Run) -> int:
    """Returns the collectives of a batch. `many` has the `rows`, `few` fewer, and `shallow`
    fewer batches."""
    batches = few.rounds.batches - shallow.rounds.batches
    each = model.BATCH_COLLECTIVES if ranks > 1 else 0
    require(batches > 0 and few.rounds.collectives - shallow.rounds.collectives == each * batches,
            f"on {ranks} ranks a batch takes {each} collectives")
    require(many.rounds.collectives == few.rounds.collectives
            and many.rounds.bytes <= MOST_GROWTH * few.rounds.bytes,
            f"on {ranks} ranks the rounds' traffic hardly grows with the rows")
    for name, phase in many.phases.items():
        if phase is many.rounds:
            continue
        narrows = re.match(r"(pass (?!1:)|solve).*quantiles", name)
        most = BUCKET_BYTES if narrows else few.phases.get(name, Phase(0, 0, 0)).bytes
        if name.startswith("pass 1:"):
            most += int(SAMPLE_BYTES_BY_ROWS * rows ** (2 / 3))
        require(phase.bytes <= most + SLICE_ALLOWANCE,
                f"on {ranks} ranks the bytes of '{name}' do not grow with the rows")
    for run, count in (few, rows // MORE_ROWS), (many, rows):
        modelled = ROUNDS * model.round_traffic(ranks, model.Tree(count, FEATURES, DEPTH)).bytes
        require(run.rounds.bytes <= modelled + SLICE_ALLOWANCE,
                f"on {ranks} ranks the rounds send no more than the model: {run.rounds.bytes:,} "
                f"bytes against {modelled:,.0f}")
    return each


def check_first_rank(ranks: int, run: Run) -> None:
    require(run.rank_bytes[0] <= 1.1 * max(run.rank_bytes[1:]),
            f"rank 0 of {ranks} has the traffic of the others")
    require(run.peak_kib[0] <= max(run.peak_kib[1:]) + WRITING_KIB,
            f"rank 0 of {ranks} has the memory of the others")


def report(runner: Runner, layouts: Sequence[int], rows: int) -> Iterator[str]:
    yield (f"{rows:,} and {MORE_ROWS * rows:,} rows of {FEATURES} features; every stage; "
           f"{ROUNDS} rounds of depth {DEPTH}. Each pair is for the smaller and the "
           "larger table.\n")
    lines = []
    first: list[Run] = []
    for ranks in layouts:
        runs = [runner.run(ranks, count, DEPTH, ROUNDS) for count in (rows, MORE_ROWS * rows)]
        shallow = runner.run(ranks, rows, DEPTH - 2, ROUNDS, "job.stages=trees")
        each = check_traffic(ranks, MORE_ROWS * rows, runs[0], runs[1], shallow)
        first = first or runs
        for run, reference in zip(runs, first):
            runner.require_same_results(run, reference)
        if ranks > 1:
            for run in (*runs, shallow):  # the quantiles' memory could hide that of the trees
                check_first_rank(ranks, run)
        pairs = zip(*((f"{run.rounds.bytes:,}", f"{run.rank_bytes[0] / 1e6:.2f}",
                       f"{max(run.rank_bytes[1:], default=0) / 1e6:.2f}",
                       f"{run.peak_kib[0] / 1024:.0f}",
                       f"{max(run.peak_kib[1:], default=0) / 1024:.0f}") for run in runs))
        lines.append([str(ranks), str(each), *(" / ".join(pair) for pair in pairs)])
    yield markdown.table(["Ranks", "Collectives a batch", "Bytes in the rounds",
                          "MB in the job, rank 0", "MB, busiest other", "Peak MiB, rank 0",
                          "Peak MiB, largest other"], lines, text_columns=0)
