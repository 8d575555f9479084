"""A latency-and-bandwidth model of one boosting round, with one rank on each node.

Its collectives and bytes are those that `counts` and `rounds` check against real runs. Its seconds
are not measured: they follow from the constants of an assumed machine.
"""
from collections.abc import Iterator
from dataclasses import dataclass
from math import log2

from .. import markdown

BINS = 256
BATCH_COLLECTIVES = 2  # the histograms, and the best splits with the children's rows
FINDING_BYTES = 168  # for two siblings, in the second of those
ROUND_COLLECTIVES, ROUND_BYTES = 2, 248  # the losses, and the safe point
DEEPEST = 10  # deeper levels take several batches
FEWEST_PIECE_BINS, MOST_PIECE_BINS = 512, 4096  # in a message; see lib/runtime/scatter.c

# A bin of one row has these bits, with the gradients of `logistic` or `squared`. Within a rank, its
# two sums spread as the root of the rows. Across ranks they are taken to spread as the rows do.
ROW_BITS, STEP_BITS = 34, 2


@dataclass(frozen=True)
class Machine:
    cores: int
    row_seconds: float  # of one core, for a row in a round
    latency: float
    bandwidth: float  # bytes a second, each way
    adding: float  # bytes a second at which a rank adds what arrives


@dataclass(frozen=True)
class Tree:
    rows: float
    features: int
    depth: int
    row_bits: float = ROW_BITS


@dataclass(frozen=True)
class Traffic:
    steps: int  # messages that follow one another
    bytes: float  # of the busiest rank, as /run counts them
    unhidden_bytes: float  # of those, that do not travel while others are added

    def waiting(self, machine: Machine) -> float:
        return self.steps * machine.latency

    def moving(self, machine: Machine, overlaps: bool = True) -> float:
        slower, faster = sorted((machine.bandwidth, machine.adding))
        return self.bytes / slower + (self.unhidden_bytes if overlaps else self.bytes) / faster


def tree_steps(ranks: int) -> int:
    return (ranks - 1).bit_length()


def trades(rank: int, ranks: int, features: int) -> Iterator[tuple[int, int]]:
    """Of a rank in sf_team_sum_scatter: the step, and the features in the busier direction."""
    def start(part: int) -> int:
        return -(-features * part // ranks)

    first, parts, step = 0, ranks, 0
    while parts > 1:
        bit, lower = 1 << step, (parts + 1) // 2
        low, high = start(first + lower) - start(first), start(first + parts) - start(first + lower)
        yield step, max(low, high) if rank ^ bit < ranks else high
        if rank & bit and rank + bit < ranks <= rank + 2 * bit:
            yield step, high
        first, parts = (first + lower, parts - lower) if rank & bit else (first, lower)
        step += 1


def histogram_bytes(rank: int, ranks: int, tree: Tree, threads: int) -> tuple[float, float]:
    """All, and those in the first piece of each trade. A full tree has a batch for each level, and
    a histogram for the root and each split but the last level's."""
    total = first_pieces = 0.0
    for level in range(tree.depth):
        bin_rows = max(tree.rows / ranks / BINS / 2 ** level, 1)
        for step, features in trades(rank, ranks, tree.features):
            bins = features * BINS * 2 ** max(level - 1, 0)
            piece = min((bins // threads // FEWEST_PIECE_BINS + 1) * FEWEST_PIECE_BINS,
                        MOST_PIECE_BINS, bins)
            bin_bytes = (tree.row_bits + log2(bin_rows) + STEP_BITS * step) / 8
            total += bins * bin_bytes
            first_pieces += piece * bin_bytes
    return total, first_pieces


def round_collectives(depth: int) -> int:
    return BATCH_COLLECTIVES * depth + ROUND_COLLECTIVES


def round_traffic(ranks: int, tree: Tree, threads: int = 1) -> Traffic:
    if ranks == 1:
        return Traffic(0, 0, 0)
    total, first_pieces = max(histogram_bytes(rank, ranks, tree, threads) for rank in range(ranks))
    others = 2 ** (tree.depth - 1) * FINDING_BYTES + ROUND_BYTES
    return Traffic(round_collectives(tree.depth) * tree_steps(ranks), total + others,
                   first_pieces + others)


def report(machine: Machine, tree: Tree) -> Iterator[str]:
    yield (f"A model, not a measurement: one round on {tree.rows:,.0f} × {tree.features} at depth "
           f"{tree.depth}. A node has {machine.cores} cores, each taking "
           f"{machine.row_seconds * 1e9:g} ns a row; {machine.latency * 1e6:g} µs a message; "
           f"{machine.bandwidth / 1e9:g} GB/s; adding at {machine.adding / 1e9:g} GB/s.\n")
    lines = []
    for nodes in (1, 4, 16, 64, 256, 1024):
        compute = tree.rows * machine.row_seconds / (nodes * machine.cores)
        traffic = round_traffic(nodes, tree, machine.cores)
        total, in_turn = (compute + traffic.waiting(machine) + traffic.moving(machine, overlaps)
                          for overlaps in (True, False))
        lines.append([f"{nodes:,}", f"{traffic.bytes / 1e6:.1f}", f"{compute * 1e3:,.2f}",
                      f"{traffic.waiting(machine) * 1e3:.2f}",
                      f"{traffic.moving(machine) * 1e3:.2f}", f"{total * 1e3:,.2f}",
                      f"{compute / total:.0%}", f"{compute / in_turn:.0%}"])
    yield markdown.table(["Nodes", "MB a rank", "Compute, ms", "Latency, ms", "Transfer, ms",
                          "Round, ms", "Efficiency", "Without overlap"], lines, text_columns=0)
