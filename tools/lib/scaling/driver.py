"""Shows how shardfit scales past one machine, and prints Markdown.

Exits with status 1 if a claim of docs/scaling.md does not hold.
"""
import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..commands import add_program_options, reporting_failures
from . import counts, model, rounds, tcp
from .jobs import Runner


def parse_options() -> argparse.Namespace:
    def count(text: str) -> int:
        if int(text) < 1:
            raise ValueError
        return int(text)

    def amount(text: str) -> float:
        if not float(text) > 0:
            raise ValueError
        return float(text)

    parser = argparse.ArgumentParser(description=__doc__)
    add_program_options(parser)
    commands = parser.add_subparsers(dest="command", required=True)

    def add_command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary,
                                   formatter_class=argparse.ArgumentDefaultsHelpFormatter)

    add = add_command("counts", "count collectives, bytes and memory on this machine").add_argument
    add("--ranks", type=count, nargs="+", default=[1, 2, 3, 4, 8, 16, 32], help="the layouts")
    add("--rows", type=count, default=1 << 19, help="of the smaller table")

    add = add_command("tcp", "run across network namespaces; needs root").add_argument
    add("--hosts", type=count, default=4, help="each has one rank")

    def add_tree_command(name: str, summary: str) -> argparse.ArgumentParser:
        command = add_command(name, summary)
        command.add_argument("--features", type=count, default=28, help="each with 256 bins")
        command.add_argument("--depth", type=int, default=8, choices=range(1, model.DEEPEST + 1),
                             help="of a tree")
        return command

    add = add_tree_command("rounds", "count the model's round on this machine").add_argument
    add("--ranks", type=count, nargs="+", default=[32], help="the layouts")
    add("--rank-rows", type=count, default=10 ** 9 // 1024, help="on each rank")
    add("--rounds", type=count, default=100, help="of which it takes the mean")
    add("--objective", choices=["logistic", "squared"], default="logistic", help="of the trees")

    add = add_tree_command("model", "model a boosting round on up to 1,024 nodes").add_argument
    add("--rows", type=amount, default=1e10, help="of the table")
    add("--row-bits", type=amount, default=model.ROW_BITS,
        help="of the sums of a bin with one row")
    add("--cores", type=count, default=64, help="of a node")
    add("--row-ns", type=amount, default=100, help="of one core, for a row in a round")
    add("--latency-us", type=amount, default=2, help="of a message")
    add("--network-gb", type=amount, default=12.5, help="GB/s into a node")
    add("--adding-gb", type=amount, default=10, help="GB/s at which a rank adds what arrives")

    options = parser.parse_args()
    if options.command == "tcp" and not 2 <= options.hosts <= tcp.MOST_HOSTS:
        parser.error(f"--hosts must be from 2 to {tcp.MOST_HOSTS}")
    if options.command == "rounds" and min(options.ranks) < 2:
        parser.error("--ranks must be 2 or more")
    return options


def report(options: argparse.Namespace, runner: Runner) -> Iterator[str]:
    if options.command == "counts":
        return counts.report(runner, options.ranks, options.rows)
    if options.command == "tcp":
        return tcp.report(runner, options.hosts)
    if options.command == "rounds":
        return rounds.report(runner, options.ranks, options.rank_rows, options.features,
                             options.depth, options.objective, options.rounds)
    machine = model.Machine(options.cores, options.row_ns / 1e9, options.latency_us / 1e6,
                            options.network_gb * 1e9, options.adding_gb * 1e9)
    tree = model.Tree(options.rows, options.features, options.depth, options.row_bits)
    return model.report(machine, tree)


def main() -> None:
    options = parse_options()
    with reporting_failures("scaling"), tempfile.TemporaryDirectory() as folder:
        for line in report(options, Runner(options.shardfit, options.mpiexec, Path(folder))):
            print(line, flush=True)
