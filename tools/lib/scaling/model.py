"""A latency-and-bandwidth model of one boosting round, with one rank on each node.

Its collectives and bytes are those that `counts` checks against real runs. Its seconds are not
measured: they follow from the constants of an assumed machine.
"""
from collections.abc import Iterator
from dataclasses import dataclass

from .. import markdown

BINS, BIN_BYTES = 256, 16
BATCH_COLLECTIVES = 3  # the children's rows, the histograms, the best splits
ROW_COUNT_BYTES, SPLIT_BYTES = 8, 80
ROUND_COLLECTIVES, ROUND_BYTES = 4, 232  # three for the losses, and one for the safe point
DEEPEST = 10  # deeper levels take several batches


@dataclass(frozen=True)
class Machine:
    cores: int
    row_seconds: float  # of one core, for a row in a round
    latency: float
    bandwidth: float  # bytes a second, each way
    adding: float  # bytes a second at which a rank adds what arrives


@dataclass(frozen=True)
class Traffic:
    steps: int  # messages that follow one another
    bytes: int  # of the busiest rank, as /run counts them

    def waiting(self, machine: Machine) -> float:
        return self.steps * machine.latency

    def moving(self, machine: Machine) -> float:
        return self.bytes / machine.bandwidth + self.bytes / machine.adding


def tree_steps(ranks: int) -> int:
    return (ranks - 1).bit_length()


def halving(ranks: int, features: int) -> Traffic:
    """Of one histogram through sf_team_sum_scatter."""
    starts = [-(-features * part // ranks) for part in range(ranks + 1)]

    def traded(rank: int) -> int:
        first, parts, bit, total = 0, ranks, 1, 0
        while parts > 1:
            lower = (parts + 1) // 2
            low = starts[first + lower] - starts[first]
            high = starts[first + parts] - starts[first + lower]
            total += max(low, high) if rank ^ bit < ranks else high
            if rank & bit and rank + bit < ranks <= rank + 2 * bit:
                total += high
            first, parts = (first + lower, parts - lower) if rank & bit else (first, lower)
            bit *= 2
        return total

    return Traffic(tree_steps(ranks), max(map(traded, range(ranks))) * BINS * BIN_BYTES)


def direct(ranks: int, features: int) -> Traffic:
    """Of one histogram, if every rank sent each feature straight to its owner."""
    return Traffic(ranks - 1, (ranks - 1) * -(-features // ranks) * BINS * BIN_BYTES)


def round_traffic(ranks: int, features: int, depth: int, halved: bool = True) -> Traffic:
    """For a full tree: a batch for each level, and a histogram for the root and each split but the
    last level's. The root's batch has no rows to count."""
    if ranks == 1:
        return Traffic(0, 0)
    scatter = (halving if halved else direct)(ranks, features)
    histograms = 1 << (depth - 1)
    reductions = (BATCH_COLLECTIVES - 1) * depth - 1 + ROUND_COLLECTIVES
    return Traffic(depth * scatter.steps + reductions * tree_steps(ranks),
                   histograms * (scatter.bytes + 2 * SPLIT_BYTES)
                   + (histograms - 1) * ROW_COUNT_BYTES + ROUND_BYTES)


def report(machine: Machine, rows: float, features: int, depth: int) -> Iterator[str]:
    yield (f"A model, not a measurement: one round on {rows:,.0f} × {features} at depth {depth}. "
           f"A node has {machine.cores} cores, each taking {machine.row_seconds * 1e9:g} ns a row; "
           f"{machine.latency * 1e6:g} µs a message; {machine.bandwidth / 1e9:g} GB/s; adding at "
           f"{machine.adding / 1e9:g} GB/s.\n")
    lines = []
    for nodes in (1, 4, 16, 64, 256, 1024):
        compute = rows * machine.row_seconds / (nodes * machine.cores)
        own, other = (round_traffic(nodes, features, depth, halved) for halved in (True, False))
        total, other_total = (compute + traffic.waiting(machine) + traffic.moving(machine)
                              for traffic in (own, other))
        lines.append([f"{nodes:,}", f"{own.bytes / 1e6:.1f}", f"{compute * 1e3:,.1f}",
                      f"{own.waiting(machine) * 1e3:.2f}", f"{own.moving(machine) * 1e3:.1f}",
                      f"{total * 1e3:,.1f}", f"{compute / total:.0%}", f"{other.bytes / 1e6:.1f}",
                      f"{other_total * 1e3:,.1f}"])
    yield markdown.table(["Nodes", "MB a rank", "Compute, ms", "Latency, ms", "Transfer, ms",
                          "Round, ms", "Efficiency", "Direct: MB", "Direct: round, ms"], lines,
                         text_columns=0)
